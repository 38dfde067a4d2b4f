"""What only a real GPU can show: streams, graphs, several devices, and CuPy."""

import threading

import numpy as np
import pytest
import torch
from devices import gpu_only
from scipy import ndimage as scipy_ndimage
from torch import nn
from unets import UNet, assert_training_repeats, labels_of

import oriel
from oriel import ndimage
from oriel.torch import convert, functional

pytestmark = gpu_only
LONG_WAIT = 200_000_000  # Cycles.
AVERAGES = [lambda x: functional.avg_pool2d(x, 2), lambda x: ndimage.uniform_filter(x, 2)]


@pytest.mark.parametrize("average", AVERAGES)
def test_work_follows_the_current_stream(average):
    x = torch.zeros(1, 1, 64, 64, device="cuda")
    average(x)  # Loading a kernel waits for the device, which would hide a wrong stream.
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(LONG_WAIT)
        y = average(x.fill_(3))
    torch.cuda.synchronize()
    assert (y == 3).all()


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="It needs two GPUs.")
@pytest.mark.parametrize("average", AVERAGES)
def test_a_tensor_on_another_device_runs_there(average):
    for number in (0, 1):
        y = average(torch.full((1, 1, 8, 8), 3.0, device=number))
        assert y.device.index == number and (y == 3).all() and torch.cuda.current_device() == 0


def test_operands_on_the_host_are_refused():
    with pytest.raises(oriel.InvalidError, match="weight is on cpu"):
        functional.conv1d(torch.ones(1, 1, 4, device="cuda"), torch.ones(1, 1, 2))


def test_the_first_call_of_a_thread_may_be_oriels():
    layer = convert(
        nn.Conv2d(128, 128, 3).to("cuda", torch.half, memory_format=torch.channels_last)
    )
    x = torch.randn(8, 128, 32, 32).to("cuda", torch.half, memory_format=torch.channels_last)
    expected, found = layer(x), []
    layer(x)  # The thread then gets its memory from the allocator's cache, with no call of CUDA's.
    thread = threading.Thread(target=lambda: found.append(layer(x)))
    thread.start()
    thread.join()
    assert torch.equal(*found, expected)


def network():
    layers = nn.Conv2d(8, 16, 3), nn.MaxPool2d(2), nn.ConvTranspose2d(16, 8, 2, 2), nn.AvgPool2d(2)
    return convert(nn.Sequential(*layers).cuda())


def step(model, x):
    y = model(x)
    return y.detach(), *torch.autograd.grad(y.square().sum(), list(model.parameters()))


def test_a_graph_replays_a_training_step():
    model, x = network(), torch.randn(2, 8, 18, 18, device="cuda")
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        step(model, x)
    with torch.cuda.graph(graph, stream=stream):
        captured = step(model, x)
    x.normal_()
    graph.replay()
    torch.testing.assert_close(captured, step(model, x), rtol=0, atol=0)


def test_the_compilers_graphs_replay():
    model = network()
    compiled = torch.compile(model, mode="reduce-overhead", fullgraph=True)
    with torch.no_grad():
        for _ in range(4):
            x = torch.randn(2, 8, 18, 18, device="cuda")
            assert torch.equal(compiled(x), model(x))


LOSS_SCALE = 4096  # As a gradient scaler's, it keeps f16 gradients from underflowing.


class HalfUNet(UNet):
    def forward(self, x):
        with torch.autocast("cuda", torch.float16):
            scores = super().forward(x).float()
        scores.register_hook(lambda grad: LOSS_SCALE * grad)
        return scores


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last_3d])
def test_a_full_unet_under_autocast_gives_the_same_bits(layout):
    torch.manual_seed(0)
    model = convert(HalfUNet().to("cuda", memory_format=layout))
    x = torch.randn(2, 1, 128, 128, 128, device="cuda")
    assert_training_repeats(model, x, labels_of(x), rate=0.05 / LOSS_SCALE)


def test_cupy_arrays_and_their_views():
    cupy = pytest.importorskip("cupy")
    volume = np.random.default_rng(0).integers(0, 200, (9, 10, 11), np.uint8)
    x = cupy.asarray(volume)
    for view in (x, x.T, x[:, ::2, ::-1]):
        for name, argument in (
            ("grey_opening", 3),
            ("correlate1d", [1, -2]),
            ("uniform_filter", 3),
        ):
            expected = getattr(scipy_ndimage, name)(view.get(), argument)
            np.testing.assert_array_equal(getattr(ndimage, name)(view, argument).get(), expected)


def test_work_follows_cupys_current_stream():
    cupy = pytest.importorskip("cupy")
    x = cupy.empty((64, 64), "float32")
    x.fill(0)
    ndimage.maximum_filter(x, 2)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(LONG_WAIT)
        x.fill(3)
        y = ndimage.maximum_filter(x, 2)
        stream.synchronize()
    assert (y == 3).all()
