"""oriel.torch.functional: the cases that broke other libraries, layouts, autocast and compiling."""

import inspect
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from devices import DEVICE
from torch.nn import functional as stock
from torch.testing import assert_close

import oriel
from oriel._plan import Plan
from oriel._torch_device import device_of
from oriel.torch import functional as ours

LAST = torch.channels_last


def row(*values):
    return torch.tensor([[values]], dtype=torch.float32, device=DEVICE, requires_grad=True)


def whole(*shape, dtype=torch.float32, layout=torch.contiguous_format):
    """Small whole numbers, whose sums are exact."""
    values = torch.randint(-3, 4, shape, device=DEVICE)
    return values.to(dtype, memory_format=layout).requires_grad_(dtype.is_floating_point)


def counting_backward(y):
    y.backward(torch.arange(1.0, y.numel() + 1).to(y).view(y.shape))


def flat(tensor):
    return tensor.flatten().tolist()


def test_a_maximum_gets_the_gradient_of_each_window_that_it_wins():
    x = row(1, 5, 2, 4, 3)
    counting_backward(ours.max_pool1d(x, 3, 1, 1))
    assert flat(x.grad) == [0, 6, 0, 9, 0]


def test_the_first_of_equal_values_gets_the_gradient():
    x = torch.zeros(1, 3, 3, device=DEVICE, requires_grad=True)
    counting_backward(ours.max_pool2d(x, 2, 1))
    assert flat(x.grad) == [1, 2, 0, 3, 4, 0, 0, 0, 0]


def test_an_average_does_not_count_the_overhang_of_ceil_mode():
    x = row(*[0] * 6)
    ours.avg_pool1d(x, 3, 2, ceil_mode=True).sum().backward()
    assert flat(6 * x.grad) == pytest.approx([2, 2, 4, 2, 5, 3])


def test_a_gradient_may_have_every_stride_0():
    x, weight = row(1, 2, 3, 4), row(1, 2)
    ours.conv1d(x, weight).sum().backward()
    assert (flat(x.grad), flat(weight.grad)) == ([1, 3, 3, 2], [6, 9])


def test_a_half_precision_gradient_is_added_in_float32():
    shapes = ((4, 2, 34, 34), (2, 1, 3, 3), (2,))
    x, weight, bias = (torch.ones(s, device=DEVICE).half().requires_grad_() for s in shapes)
    ours.conv2d(x, weight, bias, groups=2).sum().backward()
    assert {*flat(weight.grad), *flat(bias.grad)} == {4096}


def test_transposed_convolution_with_dilation_and_output_padding():
    y = ours.conv_transpose1d(row(*[1] * 6), row(1, 1, 1), None, 2, 1, 1, dilation=2)
    assert flat(y) == [0, 2, 0, 3, 0, 3, 0, 3, 0, 3, 0, 2, 0, 1]


def test_adaptive_windows_overlap():
    x = row(*[0] * 5)
    counting_backward(ours.adaptive_avg_pool1d(x, 3))
    assert flat(6 * x.grad) == pytest.approx([3, 7, 4, 13, 9])


def test_the_last_value_wins_an_unpooling():
    indices = torch.tensor([[[1, 1, 3]]], device=DEVICE)
    assert flat(ours.max_unpool1d(row(10, 20, 30), indices, 3, 1)) == [0, 20, 0, 30, 0]


@pytest.mark.parametrize("size", [(5, 7), (6, 8), (7, 9)])
def test_an_index_of_an_unpooling_may_lie_outside_its_window(size):
    x = whole(1, 1, 3, 4)
    indices = torch.randperm(size[0] * size[1], device=DEVICE)[:12].view(x.shape)
    expected = stock.max_unpool2d(x, indices, 2, output_size=size)
    assert torch.equal(ours.max_unpool2d(x, indices, 2, output_size=size), expected)


def test_max_pooling_takes_integers_exactly():
    labels = torch.tensor([[2**24 + 1, 2**24, 2**24 + 3]], dtype=torch.int32, device=DEVICE)
    assert flat(ours.max_pool1d(labels, 2, 1)) == [2**24 + 1, 2**24 + 3]


LAYERS = {
    "conv": lambda f, x, w: f.conv2d(x, w, w[0, :, 0, 0], 2, (1, 2)),
    "same": lambda f, x, w: f.conv2d(x, w[:, :2, 1:], padding="same", groups=2),
    "transposed": lambda f, x, w: f.conv_transpose2d(x, w, w[0, :, 0, 0], 2, 1, 1),
    "long_output_padding": lambda f, x, w: f.conv_transpose2d(x, w, None, 1, 1, (2, 0), 1, 3),
    "max": lambda f, x, w: f.max_pool2d(x, 3, 2, 1, (1, 2), ceil_mode=True),
    "avg": lambda f, x, w: f.avg_pool2d(x, 2, 2, 1, ceil_mode=True),
    "global": lambda f, x, w: f.avg_pool2d(x, x.shape[2:], divisor_override=4),
    "adaptive": lambda f, x, w: f.adaptive_max_pool2d(x, (3, None)),
    "unpool": lambda f, x, w: f.max_unpool2d(
        *f.max_pool2d(x, 2, return_indices=True), 2, output_size=x.shape
    ),
}


def derivatives(function, *inputs, order=2):
    """The result, the gradients of its sum of squares, and then those of theirs."""
    found = latest = [function(*inputs)]
    for remaining in reversed(range(order)):
        loss = sum(each.square().sum() for each in latest)
        grads = torch.autograd.grad(loss, inputs, create_graph=remaining > 0, allow_unused=True)
        latest = [grad for grad in grads if grad is not None]
        found = found + latest
    return found


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("layout", [torch.contiguous_format, LAST], ids=["first", "last"])
def test_a_crop_keeps_its_memory_format_and_has_second_derivatives(name, layout):
    x = whole(2, 4, 9, 8, dtype=torch.float64, layout=layout)[:, :, 2:, 1:]
    weight = whole(4, 4, 3, 3, dtype=torch.float64, layout=layout)
    found = derivatives(lambda *inputs: LAYERS[name](ours, *inputs), x, weight)
    # On a GPU, PyTorch 2.11's gradient of a padded channels-last average differs from the CPU's.
    expected = derivatives(lambda *inputs: LAYERS[name](stock, *inputs), x.cpu(), weight.cpu())
    assert_close(found, expected, check_device=False)
    assert found[0].is_contiguous(memory_format=layout)
    assert found[1].is_contiguous(memory_format=layout)


def test_one_input_channel_takes_the_format_of_the_weights():
    weight = whole(4, 1, 3, 3).detach().to(memory_format=LAST)
    assert ours.conv2d(whole(2, 1, 5, 5), weight).stride() == (36, 1, 12, 4)
    assert ours.conv2d(whole(2, 1, 5, 5), whole(4, 1, 1, 1)).is_contiguous()


@pytest.mark.parametrize(("size", "index_dtype"), [(15, torch.uint8), (16, torch.int64)])
def test_training_keeps_only_the_indices_and_in_bytes_if_it_can(size, index_dtype):
    x, saved = whole(1, 2, 17, 17), []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        y = ours.max_pool2d(x, size, 1)
    assert [tensor.dtype for tensor in saved] == [index_dtype]
    expected = stock.max_pool2d(x, size, 1)
    assert_close(*(torch.autograd.grad(each.sum(), x) for each in (y, expected)))


@pytest.mark.parametrize("trained", range(3))
def test_any_one_operand_may_be_trained(trained):
    operands = [whole(*shape).detach() for shape in ((2, 3, 5), (3, 3, 2), (3,))]
    wanted = operands[trained].requires_grad_()
    for name in ("conv1d", "conv_transpose1d"):
        losses = (getattr(module, name)(*operands).square().sum() for module in (ours, stock))
        assert_close(*(torch.autograd.grad(loss, wanted) for loss in losses))


def test_an_empty_batch_has_gradients_of_zero():
    weight, bias = whole(2, 3, 2), whole(2)
    ours.max_pool1d(ours.conv1d(whole(0, 3, 5), weight, bias), 2).sum().backward()
    assert {*flat(weight.grad), *flat(bias.grad)} == {0}


@pytest.mark.parametrize("name", ["conv2d", "conv_transpose2d"])
def test_autocast_narrows_the_result_and_not_the_weights_gradient(name):
    x, weight, bias = whole(1, 2, 4, 4), whole(2, 2, 2, 2), whole(2)
    with torch.autocast(DEVICE, torch.bfloat16):
        y = getattr(ours, name)(x, weight, bias)
        assert getattr(ours, name)(x.double(), weight.double()).dtype == torch.float64
    expected = getattr(stock, name)(x, weight, bias)
    assert_close(y, expected.bfloat16())
    assert_close(*(torch.autograd.grad(each.sum(), (x, weight, bias)) for each in (y, expected)))


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("name", LAYERS)
def test_one_graph_serves_every_size(name):
    torch.compiler.reset()

    def layer(x, weight):
        return LAYERS[name](ours, x, weight)

    compiled = torch.compile(layer, fullgraph=True, dynamic=True, backend="aot_eager")
    weight = whole(4, 4, 3, 3, layout=LAST)
    for shape, stance in (((2, 4, 7, 9), "default"), ((5, 4, 10, 8), "fail_on_recompile")):
        x = whole(*shape, layout=LAST)
        with torch.compiler.set_stance(stance):
            found = derivatives(compiled, x, weight, order=1)
        assert_close(found, derivatives(layer, x, weight, order=1))


def test_the_strides_that_inductor_traces_are_the_real_ones():
    """It checks them after each call. With nothing between the calls, it has no C++ to compile."""

    def layers(x, weight):
        return ours.max_pool2d(ours.conv_transpose2d(x, weight, stride=2), 2, 1)

    x, weight = whole(2, 4, 3, 1, layout=LAST), whole(4, 3, 2, 2)
    found = derivatives(torch.compile(layers, fullgraph=True), x, weight, order=1)
    assert_close(found, derivatives(layers, x, weight, order=1), check_stride=True)


def test_a_window_that_holds_no_input_has_no_derivatives():
    x, grad = row(1, 2), row(1)
    (first,) = torch.autograd.grad(ours.max_pool1d(x, 2, 1, 1, 3), x, grad, create_graph=True)
    assert (flat(first), flat(*torch.autograd.grad(first.sum(), grad))) == ([0, 0], [0])


def test_threads_get_their_own_results():
    def work(turn):
        x, weight = whole(1, 2, 4 + turn % 5), whole(3, 2, 2)
        assert_close(*(derivatives(f.conv1d, x, weight, order=1) for f in (ours, stock)))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(40)))


def test_a_workspace_is_a_tensor_of_the_plans_size(monkeypatch):
    place = device_of(whole(1).device)
    runs, made, empty = [], {}, place.empty

    def record(*arguments):
        tensor = empty(*arguments)
        made[tensor.data_ptr()] = tensor.nbytes
        return tensor

    monkeypatch.setattr(place, "empty", record)
    monkeypatch.setattr(Plan, "run", lambda plan, buffers, stream: runs.append((plan, buffers)))
    ours.conv2d(whole(1, 16, 8, 8), whole(16, 16, 3, 3))
    ((plan, buffers),) = runs
    assert made[buffers.workspace] == buffers.workspace_bytes == plan.workspace_bytes > 0


@pytest.mark.parametrize("name", [name for name in ours.__all__ if "unpool" in name])
def test_the_parameters_are_pytorchs(name):
    """The others' are built in, or hidden by a wrapper. PyTorch's samples pass those by name."""
    found, expected = (inspect.signature(getattr(f, name)).parameters for f in (ours, stock))
    assert [(p.name, p.default) for p in found.values()] == [
        (p.name, p.default) for p in expected.values()
    ]


def indices(*values):
    return torch.tensor([[values] * 2], device=DEVICE)


MISTAKES = {
    r"weight.lengths\[1\] is 3, but 2 input channels": lambda x, w: ours.conv1d(x, whole(2, 3, 2)),
    "weight.dtype is f64": lambda x, w: ours.conv1d(x, w.double()),
    "along W": lambda x, w: ours.max_pool1d(x, 9),
    r"output_padding\[0\] is 2": lambda x, w: ours.conv_transpose1d(x, w, output_padding=2),
    "input.dtype is i64": lambda x, w: ours.max_pool1d(x.long(), 2),
    "input.dtype is torch.bool": lambda x, w: ours.max_pool1d(x > 0, 2),
    "input.dtype is torch.complex64": lambda x, w: ours.conv1d(x * 1j, w * 1j),
    "input.dtype is torch.uint8": lambda x, w: ours.avg_pool1d(x.byte(), 2),
    r"bias is torch.float32 of shape \(1,\)": lambda x, w: ours.conv1d(x, w, whole(1)),
    "bias is torch.float16": lambda x, w: ours.conv_transpose1d(x, w, whole(2).half()),
    "weight is on meta": lambda x, w: ours.conv1d(x, w.to("meta")),
    "bias is on meta": lambda x, w: ours.conv_transpose1d(x, w, whole(2).to("meta")),
    "indices is on meta": lambda x, w: ours.max_unpool1d(x, x.long().to("meta"), 2),
    "input has the shape": lambda x, w: ours.max_pool3d(x, 2),
    "weight has the shape": lambda x, w: ours.conv1d(x, w[0], padding="same"),
    "stride is 0": lambda x, w: ours.conv1d(x, w, stride=0),
    "groups is 0": lambda x, w: ours.conv1d(x, w, groups=0),
    "padding is 'same'": lambda x, w: ours.conv1d(x, w, stride=2, padding="same"),
    "divisor_override is 0": lambda x, w: ours.avg_pool2d(x, 1, divisor_override=0),
    "output_size is 0": lambda x, w: ours.adaptive_avg_pool1d(x, 0),
    "indices go from 0 to 8": lambda x, w: ours.max_unpool1d(x, indices(0, 2, 4, 8), 2),
    "indices are torch.int64 of shape": lambda x, w: ours.max_unpool1d(x, indices(0, 2), 2),
    "forward-mode": lambda x, w: torch.func.jvp(lambda x: ours.conv1d(x, w), (x,), (x,)),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_raises_and_is_named(message):
    with pytest.raises(oriel.Error, match=message):
        MISTAKES[message](whole(1, 2, 4), whole(2, 2, 2))
