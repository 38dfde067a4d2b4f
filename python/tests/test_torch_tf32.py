"""Convolutions follow PyTorch's TF32 setting.

The emulator has a TF32 unit, so there a CPU tensor is passed off as a GPU's, and the results show
whether the operands were rounded.
"""

import contextlib
from types import SimpleNamespace

import pytest
import torch
from devices import DEVICE, emulator_only

from oriel.torch import _math, functional

pytestmark = pytest.mark.filterwarnings("error:.*(TF32|tf32|fp32_precision)")

cudnn = torch.backends.cudnn
# In a smaller layer, an exact kernel may be the quickest.
CHANNELS, SIDE = (64, 16) if DEVICE == "cpu" else (256, 32)
NEAR_ONE = 1 + 2.0**-12  # TF32 rounds it to 1.
ROUNDED, EXACT = [True] * 3, [False] * 3


@pytest.fixture
def on_gpu(monkeypatch):
    if DEVICE == "cpu":
        monkeypatch.setattr(_math, "is_on_gpu", lambda _: True)
    elif torch.version.hip or torch.cuda.get_device_capability() < (8, 0):
        pytest.skip("This GPU may have no TF32.")


def allow_tf32(allowed):
    return cudnn.flags(enabled=True, allow_tf32=allowed)


def rounded(convolve, backward_setting=contextlib.nullcontext):
    """For the output and both gradients, whether it was computed from rounded operands."""
    x = torch.full((1, CHANNELS, SIDE, SIDE), NEAR_ONE, device=DEVICE, requires_grad=True)
    weight = torch.full((CHANNELS, CHANNELS, 1, 1), NEAR_ONE, device=DEVICE, requires_grad=True)
    y = convolve(x, weight)
    with backward_setting():
        results = (y, *torch.autograd.grad(y, (x, weight), torch.full_like(y, NEAR_ONE)))
    answers = []
    for result, terms in zip(results, (CHANNELS, CHANNELS, SIDE**2), strict=True):
        answers.append(bool((result == terms).all()))
        assert answers[-1] or ((result / terms - NEAR_ONE**2).abs() < 2.0**-18).all()
    return answers


@pytest.mark.parametrize("convolve", [functional.conv2d, functional.conv_transpose2d])
def test_each_call_follows_the_setting_and_not_an_earlier_plan(convolve, on_gpu):
    for allowed in (True, False, True):
        with allow_tf32(allowed):
            assert rounded(convolve) == [allowed] * 3
    with allow_tf32(True):
        assert rounded(convolve, lambda: allow_tf32(False)) == [True, False, False]


def test_compiled_code_follows_a_change(on_gpu):
    compiled = torch.compile(functional.conv2d, backend="aot_eager", fullgraph=True)
    for allowed in (True, False):
        with allow_tf32(allowed):
            assert rounded(compiled) == [allowed] * 3


@pytest.mark.parametrize(("precision", "expected"), [("tf32", ROUNDED), ("ieee", EXACT)])
def test_the_newer_setting_wins_where_the_two_differ(precision, expected, on_gpu):
    with allow_tf32(precision != "tf32"):
        before, cudnn.conv.fp32_precision = cudnn.conv.fp32_precision, precision
        try:
            assert rounded(functional.conv2d) == expected
        finally:
            cudnn.conv.fp32_precision = before


@pytest.mark.parametrize("allowed", [True, False])
def test_an_older_pytorch_has_only_allow_tf32(allowed, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(torch, "backends", SimpleNamespace(cudnn=SimpleNamespace(allow_tf32=allowed)))
        assert _math.allows_tf32() == allowed


@emulator_only
def test_a_cpu_tensor_stays_exact():
    with allow_tf32(True):
        assert rounded(functional.conv2d) == EXACT
