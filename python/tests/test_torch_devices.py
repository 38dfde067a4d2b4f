"""Devices and streams, with a stand-in for PyTorch's GPU calls. test_gpu.py has the real thing."""

import contextlib
import threading

import pytest
import torch
from devices import as_platform, emulator_only

import oriel
from oriel import _sharing
from oriel._library import library
from oriel._plan import Plan
from oriel._torch_device import Gpu, device_of
from oriel.torch import _direct, _direct_conv, _direct_pool, _run, functional

GPU = torch.device("cuda", 1)


@pytest.fixture
def events(monkeypatch):
    """CPU tensors pass for those of GPU 1. This lists what is done, and on which device."""
    found, current, gpu = [], [0], Gpu(1)

    @contextlib.contextmanager
    def guard(number):
        found.append(f"enter {number}")
        current.append(number)
        try:
            yield
        finally:
            current.pop()

    def noted(name, real):
        return lambda *arguments: found.append(f"{name} on {current[-1]}") or real(*arguments)

    for module in (_run, _direct_conv, _direct_pool):
        monkeypatch.setattr(module, "device_of", lambda _: gpu)
    monkeypatch.setattr(_direct, "CALLS", {})
    monkeypatch.setattr(_run, "cached_plan", noted("plan", _run.cached_plan))
    monkeypatch.setattr(gpu, "empty", noted("allocate", device_of(torch.device("cpu")).empty))
    monkeypatch.setattr(torch.cuda, "device", guard)
    monkeypatch.setattr(torch._C, "_cuda_getDevice", lambda: current[-1], raising=False)
    monkeypatch.setattr(torch._C, "_cuda_getCurrentRawStream", lambda n: 100 + n, raising=False)
    monkeypatch.setattr(library(), "oriel_set_device", lambda n: found.append(f"bind {n}"))
    monkeypatch.setattr(Plan, "run", lambda _, buffers, stream: noted(f"run {stream}", int)())
    yield found
    assert current == [0]


@emulator_only
@pytest.mark.parametrize("way", [contextlib.nullcontext, lambda: torch.device("cpu")])
def test_planning_and_running_happen_on_the_tensors_device_and_stream(way, events):
    """The second way is a function mode, and so takes the operators."""
    x, weight = (torch.ones(1, 1, n, requires_grad=True) for n in (4, 1))
    with way():
        with torch.autocast("cpu"):
            y = functional.max_pool1d(functional.conv1d(x, weight), 2)
        y.sum().backward()
        with pytest.raises(oriel.InvalidError):
            functional.max_pool1d(x, 5)
    assert set(events) == {"enter 1", "bind 1", "plan on 1", "allocate on 1", "run 101 on 1"}
    assert events.count("run 101 on 1") == 5


@emulator_only
def test_a_device_that_is_current_is_bound_once_on_each_thread(events):
    def work():
        for _ in range(3):
            functional.max_pool1d(torch.ones(1, 1, 4), 2)

    with torch.cuda.device(1):
        work()
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    assert (events.count("bind 1"), events.count("run 101 on 1")) == (2, 6)


@pytest.mark.parametrize(("hip", "needed"), [(None, "nvidia"), ("7.0", "amd")])
def test_a_gpu_needs_a_build_for_its_vendor(hip, needed, monkeypatch):
    monkeypatch.setattr(torch.version, "hip", hip)
    with as_platform(needed):
        assert device_of(GPU).number == 1
    for other in {"cpu", "nvidia", "amd"} - {needed}:
        with as_platform(other), pytest.raises(oriel.InvalidError, match=f"platform '{needed}'"):
            device_of(GPU)


def test_a_gpu_is_never_given_host_memory():
    with as_platform("nvidia"), pytest.raises(oriel.InvalidError, match="input is on cpu"):
        functional.max_pool1d(torch.ones(1, 4), 2)
    with pytest.raises(oriel.InvalidError, match="weight is on cpu, but input is on cuda:1"):
        _run.run(None, (), GPU, weight=torch.ones(1))


def test_two_hip_runtimes_are_refused(tmp_path, monkeypatch):
    maps = tmp_path / "maps"
    monkeypatch.setattr(_sharing, "MAPPED_FILES", maps)
    line = "7f00-7f01 r-xp 00000000 08:01 12   /{}/lib/libamdhip64.so\n"
    maps.write_text(2 * line.format("torch"))
    with as_platform("amd"):
        _sharing.require_platform("amd", "cuda:0")
    maps.write_text(line.format("torch") + line.format("rocm"))
    with (
        as_platform("amd"),
        pytest.raises(oriel.Error, match=r"/rocm/\S+ and /torch/"),
    ):
        _sharing.require_platform("amd", "cuda:0")
