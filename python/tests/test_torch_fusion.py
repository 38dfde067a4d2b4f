"""A converted Sequential, which runs a convolution with the layers after it in inference."""

import copy
import pickle

import pytest
import torch
from devices import DEVICE, operators
from torch import nn
from torch.testing import assert_close

import oriel.torch
from oriel.torch import convert

ACTIVATIONS = {
    "relu": nn.ReLU(),
    "leaky_relu": nn.LeakyReLU(0.3),
    "silu": nn.SiLU(),
    "gelu": nn.GELU(),
    "sigmoid": nn.Sigmoid(),
    "hardtanh": nn.ReLU6(),
    "hardswish": nn.Hardswish(),
}
UNFUSED = {"aten::batch_norm", "aten::relu"}


@pytest.fixture(autouse=True)
def inference():
    with torch.no_grad():
        yield


def trained_norm(axes=2, channels=4):
    norm = getattr(nn, f"BatchNorm{axes}d")(channels, eps=0.1)
    for tensor in (norm.running_mean, norm.weight, norm.bias):
        tensor.uniform_(-3, 3)
    norm.running_var.uniform_(0, 2)
    return norm


def pair(*layers, kind=nn.Sequential, dtype=torch.float64):
    stock = kind(*layers).to(DEVICE, dtype).eval()
    return convert(copy.deepcopy(stock)), stock


def block(**options):
    return pair(nn.Conv2d(2, 4, 3), trained_norm(), nn.ReLU(), **options)


def noise(axes=2, dtype=torch.float64):
    return 3 * torch.randn(2, 2, *[5] * axes, dtype=dtype, device=DEVICE)


@pytest.mark.parametrize("has_norm", [False, True])
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_each_activation_is_done_by_the_convolution(name, has_norm):
    converted, stock = pair(nn.Conv2d(2, 4, 3), *[trained_norm()] * has_norm, ACTIVATIONS[name])
    x = noise()
    x[0, 0, 0, 0] = torch.nan
    assert_close(converted(x), stock(x), equal_nan=True)
    assert f"aten::{name}" in operators(stock, x) - operators(converted, x)
    assert "aten::batch_norm" not in operators(converted, x)


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("options", [{"bias": False}, {"groups": 2, "padding_mode": "reflect"}])
def test_a_normalization_is_fused_alone_and_other_layers_follow(axes, options):
    convolution = getattr(nn, f"Conv{axes}d")(2, 4, 3, padding=1, **options)
    converted, stock = pair(nn.Tanh(), convolution, trained_norm(axes), nn.Tanh(), nn.ReLU())
    x = noise(axes)
    assert_close(converted(x), stock(x))
    assert UNFUSED & operators(converted, x) == {"aten::relu"}


def test_autocast_and_the_memory_format_are_followed():
    converted, stock = block(dtype=torch.float32)
    x = noise(dtype=torch.float32).contiguous(memory_format=torch.channels_last)
    with torch.autocast(DEVICE, torch.bfloat16):
        found = converted(x)
        assert not UNFUSED & operators(converted, x)
    assert found.dtype == torch.bfloat16 and found.is_contiguous(memory_format=torch.channels_last)
    assert (found - stock(x)).norm() < 2**-6 * stock(x).norm()


def test_a_change_of_the_statistics_is_followed():
    converted, stock = block()
    before = converted(x := noise())
    for model in (converted, stock):
        model[1].running_var.data.mul_(4)
    assert_close(converted(x), stock(x))
    assert not torch.equal(converted(x), before)


@pytest.mark.parametrize(
    "layer",
    [
        nn.LeakyReLU(0),
        nn.GELU("tanh"),
        nn.BatchNorm2d(4, track_running_stats=False),
    ],
    ids=str,
)
def test_a_layer_that_the_output_stage_lacks_still_runs(layer):
    converted, stock = pair(nn.Conv2d(2, 4, 3), layer)
    assert_close(converted(x := noise()), stock(x))


def test_training_and_gradients_take_the_layers_one_by_one():
    converted, stock = block()
    x = noise().requires_grad_()
    with torch.enable_grad():
        assert_close(*(torch.autograd.grad(model(x).sum(), x) for model in (converted, stock)))
    assert_close(converted.train()(x), stock.train()(x))
    assert_close(converted.state_dict(), stock.state_dict())


@pytest.mark.parametrize("watched", [0, 1, 2])
def test_a_hook_sees_its_own_layers_output(watched):
    x, seen = noise(), []
    for model in block():
        with model[watched].register_forward_hook(lambda *call: seen.append(call[-1].clone())):
            model(x)
    assert len(seen) == 2
    assert_close(*seen)


def test_a_subclass_of_a_converted_layer_keeps_its_forward():
    class Doubled(oriel.torch.nn.Conv2d):
        def forward(self, x):
            return 2 * super().forward(x)

    model = oriel.torch.nn.Sequential(Doubled(2, 4, 3), nn.ReLU()).to(DEVICE, torch.float64)
    assert_close(model(x := noise()), model[0](x).relu())


def test_a_normalization_of_other_channels_raises_its_own_error():
    converted, _ = pair(nn.Conv2d(2, 4, 3), trained_norm(channels=1))
    with pytest.raises(RuntimeError, match="running_mean"):
        converted(noise())


def test_a_normalization_may_lack_weights_or_have_another_type():
    converted, stock = pair(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4, affine=False))
    assert_close(converted(x := noise()), stock(x))
    assert not UNFUSED & operators(converted, x)

    converted, stock = block(dtype=torch.float32)
    converted[0].half()
    found, expected = converted(x.half()), stock(x.float())
    assert found.dtype == torch.float16 and (found - expected).norm() < 2**-9 * expected.norm()


class Block(nn.Sequential):
    """As torchvision's do, it has no forward of its own."""


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


def test_only_a_sequential_with_something_to_fuse_is_converted():
    def is_converted(kind, *layers, **options):
        return isinstance(convert(kind(*layers), **options), oriel.torch.nn.Sequential)

    assert is_converted(Block, nn.Conv1d(1, 1, 1), nn.ReLU())
    assert not is_converted(Block, nn.Conv1d(1, 1, 1), nn.ReLU(), fuse=False)
    assert not is_converted(Block, nn.ReLU(), nn.Conv1d(1, 1, 1))
    assert not is_converted(Residual, nn.Conv1d(1, 1, 1), nn.ReLU())


@pytest.mark.parametrize("kind", [nn.Sequential, Block])
def test_it_can_be_converted_again_saved_and_compiled(kind):
    converted, stock = block(kind=kind)
    loaded, x = pickle.loads(pickle.dumps(convert(converted))), noise()
    assert isinstance(loaded, kind) and not UNFUSED & operators(loaded, x)
    assert_close(loaded(x), stock(x))
    assert_close(torch.compile(loaded, fullgraph=True, backend="aot_eager")(x), stock(x))
