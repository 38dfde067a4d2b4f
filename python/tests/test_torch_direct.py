"""A repeated call skips the dispatcher and its checks, and still notices all that has changed."""

import contextlib
import copy
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from devices import DEVICE
from torch import nn
from torch.nn import functional as stock
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

import oriel
from oriel.torch import _calls, _direct, _run, convert
from oriel.torch import functional as ours

LAST = torch.channels_last
CONVOLUTIONS = ["conv2d", "conv_transpose2d"]


def whole(*shape):
    """Small whole numbers, whose sums are exact."""
    return torch.randint(-1, 2, shape, device=DEVICE).float().requires_grad_()


def operands():
    return whole(2, 2, 4, 4), whole(2, 2, 2, 2), whole(2)


def network(f, x, weight, bias):
    return f.conv_transpose2d(f.max_pool2d(f.conv2d(x, weight, bias), 2, 1), weight, bias)


def outcome(y, *inputs):
    return y, torch.autograd.grad(y.sum(), [each for each in inputs if each.requires_grad])


def agree(function, *inputs):
    """`function(f, *inputs)` and its gradients are the same for our `f` and for PyTorch's."""
    assert_close(*(outcome(function(f, *inputs), *inputs) for f in (ours, stock)))


def half_precision(enabled=True):
    return torch.autocast(DEVICE, torch.float16, enabled, cache_enabled=False)


def test_a_second_call_has_no_checks_no_plans_and_no_operators(monkeypatch):
    def step():
        with half_precision():
            return outcome(ours.avg_pool2d(network(ours, *inputs), [2, 2]), *inputs)

    inputs = operands()
    first = step()
    monkeypatch.setattr(_calls, "is_unbatched", None)
    monkeypatch.setattr(_run, "cached_plan", None)
    assert_close(step(), first, rtol=0, atol=0)


CHANGES = {
    "shape": lambda x, w, b: (x[:, :, 1:], w, b),
    "strides": lambda x, w, b: (x.transpose(2, 3), w, b),
    "layout": lambda x, w, b: (x.to(memory_format=LAST), w, b),
    "weight_shape": lambda x, w, b: (x, w[:, :, 1:], b),
    "weight_strides": lambda x, w, b: (x, w.transpose(2, 3), b),
    "bias_strides": lambda x, w, b: (x, w, w[:, 0, 0, 0]),
    "type": lambda x, w, b: (x.double(), w.double(), b.double()),
    "frozen_input": lambda x, w, b: (x.detach(), w, b),
    "frozen_weight": lambda x, w, b: (x, w.detach(), b),
    "frozen_bias": lambda x, w, b: (x, w, b.detach()),
    "negated_view": lambda x, w, b: (torch._neg_view(x), torch._neg_view(w), b),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_changed_operand_is_noticed(name):
    inputs = operands()
    for each in (inputs, CHANGES[name](*inputs), inputs):
        agree(network, *(tensor.detach().requires_grad_(tensor.requires_grad) for tensor in each))


def test_a_mistake_after_a_good_call_is_still_named():
    x, weight, bias = operands()
    ours.conv2d(x, weight, bias)
    for wrong in (bias[:1], bias.double(), bias.to("meta")):
        with pytest.raises(oriel.InvalidError, match="bias is"):
            ours.conv2d(x, weight, wrong)


def test_a_changed_attribute_is_noticed():
    model = nn.Sequential(nn.Conv2d(2, 2, 2, padding=1), nn.MaxPool2d(2)).to(DEVICE, torch.float64)
    x, converted = whole(1, 2, 7, 7).double(), convert(copy.deepcopy(model))
    changes = [(0, "stride", (2, 1)), (0, "padding_mode", "reflect"), (0, "bias", None)]
    for layer, name, value in [*changes, (1, "kernel_size", 3), (1, "ceil_mode", True)]:
        converted(x)
        for each in (model, converted):
            setattr(each[layer], name, value)
        assert_close(outcome(converted(x), x), outcome(model(x), x))


@pytest.mark.parametrize("holder", [list, torch.tensor])
def test_an_option_that_is_changed_in_place_is_noticed(holder):
    x, held = whole(1, 1, 8), holder([1])
    for size in (1, 2, 3):
        held[0] = size
        assert_close(ours.max_pool1d(x, held), stock.max_pool1d(x, size))


def test_pooling_keeps_its_indices_once_it_is_trained():
    x = whole(1, 2, 5, 5)
    with torch.no_grad():
        ours.max_pool2d(x, 2)
    agree(lambda f, x: f.max_pool2d(x, 2), x)


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_a_changed_autocast_is_noticed(name):
    inputs = operands()
    expected = getattr(stock, name)(*inputs)
    for dtype in (torch.float32, torch.float16, torch.bfloat16, torch.float32):
        with torch.autocast(DEVICE, dtype, enabled=dtype != torch.float32):
            assert_close(getattr(ours, name)(*inputs), expected.to(dtype))


def test_weights_that_autocast_copies_are_read_at_each_call():
    x, weight, bias = operands()
    with half_precision(), torch.no_grad():
        for _ in range(2):
            weight.data += 1
            assert_close(ours.conv2d(x, weight, bias), stock.conv2d(x, weight, bias).half())


@pytest.mark.parametrize("name", ["conv1d", "conv_transpose1d"])
def test_f32_weights_get_gradients_that_were_never_rounded_to_autocasts_type(name):
    x, weight, bias = torch.ones(1, 1, 2049, device=DEVICE), whole(1, 1, 1), whole(1)
    with half_precision():
        y = getattr(ours, name)(x, weight, bias)
    y.sum().backward()
    assert (weight.grad.item(), bias.grad.item()) == (2049, 2049)


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_second_derivatives_reach_the_weights_that_autocast_copies(name):
    def penalties(f, narrow):
        with half_precision(narrow):
            y = getattr(f, name)(*inputs)
        (slope,) = torch.autograd.grad(y.sum(), inputs[0], create_graph=True)
        alone = torch.autograd.grad(slope.square().sum(), inputs[1], retain_graph=True)
        return alone, torch.autograd.grad(slope.square().sum() + y.sum(), inputs)

    inputs = operands()
    assert_close(penalties(ours, True), penalties(stock, False))


@pytest.mark.parametrize("changed", range(2))
def test_a_saved_operand_that_is_changed_in_place_raises(changed):
    inputs = operands()
    y = ours.conv2d(*inputs)
    inputs[changed].detach().add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_an_output_may_be_changed_in_place():
    agree(lambda f, *inputs: f.avg_pool2d(f.conv2d(*inputs).relu_(), 2).mul_(4), *operands())


def test_a_gradient_may_change_its_strides_or_have_no_memory():
    inputs = operands()
    for layer in (lambda f: f.conv2d(*inputs), lambda f: f.max_pool2d(inputs[0], 2, 1)):
        grad = whole(2, 2, 3, 3).detach()
        zeros = torch._efficientzerotensor(grad.shape, device=DEVICE)
        for each in (grad, grad.transpose(2, 3), grad.to(memory_format=LAST), zeros):
            assert_close(*(torch.autograd.grad(layer(f), inputs[0], each) for f in (ours, stock)))


def test_a_hook_may_give_back_a_saved_tensor_with_other_strides():
    inputs = operands()
    agree(network, *inputs)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.mT.contiguous(), lambda t: t.mT):
        found = outcome(network(ours, *inputs), *inputs)
    assert_close(found, outcome(network(stock, *inputs), *inputs))


def test_a_hook_may_not_give_back_a_saved_tensor_on_another_device():
    elsewhere = "meta" if DEVICE == "cpu" else "cpu"
    x, weight, _ = operands()
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.to(elsewhere), lambda t: t):
        y = ours.conv2d(x, weight)
    with pytest.raises(oriel.InvalidError, match=f"is on {elsewhere}"):
        y.sum().backward()


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_gives_the_same_bits(reentrant):
    def gradients(run):
        inputs = [each.detach().requires_grad_() for each in given]
        with half_precision():
            y = run(network, ours, *inputs)
        y.sum().backward()
        return [each.grad for each in inputs]

    given = operands()
    found = gradients(lambda *call: checkpoint(*call, use_reentrant=reentrant))
    assert_close(found, gradients(lambda function, *call: function(*call)), rtol=0, atol=0)


class Dispatches(TorchDispatchMode):
    def __init__(self, seen):
        super().__init__()
        self.seen = seen

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        self.seen.add(str(operator))
        return operator(*arguments, **(options or {}))


class Functions(TorchFunctionMode):
    def __init__(self, seen):
        self.seen = seen

    def __torch_function__(self, function, types, arguments=(), options=None):
        self.seen.add(str(function))
        return function(*arguments, **(options or {}))


@pytest.mark.parametrize("mode", [Dispatches, Functions])
def test_a_mode_sees_the_operators_of_a_repeated_call(mode):
    inputs, seen = operands(), set()
    expected = network(ours, *inputs)
    with mode(seen):
        assert_close(network(ours, *inputs), expected)
    assert {f"oriel.{name}.default" for name in ("conv", "pool", "conv_transposed")} <= seen


def test_a_mode_may_begin_after_the_forward_pass_of_a_checkpoint():
    inputs, seen = operands(), set()
    with half_precision():
        y = checkpoint(network, ours, *inputs, use_reentrant=False)
    with Dispatches(seen):
        found = outcome(y.float(), *inputs)
    assert_close(found, outcome(network(stock, *inputs), *inputs))
    assert {"oriel.conv_bwd_weight.default", "oriel.pool_bwd.default"} <= seen


def test_flops_are_counted_by_a_formula_that_the_user_gives():
    inputs = operands()
    ours.conv2d(*inputs)
    formulas = {torch.ops.oriel.conv: lambda *_, **__: 7}
    with FlopCounterMode(display=False, custom_mapping=formulas) as counter:
        ours.conv2d(*inputs).sum().backward()
    assert counter.get_total_flops() == 7


def test_a_subclass_keeps_its_class():
    class Scan(torch.Tensor):
        pass

    x, weight, bias = operands()
    expected = network(ours, x, weight, bias)
    found = network(ours, x.as_subclass(Scan), weight, bias)
    assert type(found) is Scan and torch.equal(found, expected)


def test_vmap_and_meta_tensors_follow_a_direct_call():
    x, weight, bias = (each.detach() for each in operands())
    expected = ours.conv2d(x, weight, bias)
    assert_close(torch.vmap(lambda x: ours.conv2d(x, weight, bias))(x[None]), expected[None])
    assert ours.conv2d(*(each.to("meta") for each in (x, weight, bias))).shape == expected.shape


@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.no_grad, torch.inference_mode])
def test_the_profiler_names_a_direct_call(mode):
    inputs = operands()
    activities = [torch.profiler.ProfilerActivity.CPU]
    with mode(), torch.profiler.profile(activities=activities) as profile:
        y = network(ours, *inputs)
    names = {event.name for event in profile.events()}
    assert {"oriel::conv", "oriel::pool", "oriel::conv_transposed"} <= names
    assert_close(y, network(stock, *inputs))


@pytest.mark.parametrize("layout", [torch.contiguous_format, LAST], ids=["first", "last"])
def test_a_step_copies_only_what_autocast_must(layout):
    def step():
        model.zero_grad()
        with half_precision():
            y = model(x)
        y.backward(y.detach())

    layers = nn.Conv2d(2, 4, 3), nn.MaxPool2d(2, 1), nn.Conv2d(4, 4, 1, groups=4, bias=False)
    model = convert(nn.Sequential(*layers)).to(DEVICE, memory_format=layout)
    x = whole(1, 2, 5, 5).detach()
    step()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        step()
    names = [event.name for event in profile.events()]
    assert names.count("aten::copy_") == len([x, *model.parameters()])


def test_compiled_autograd_takes_over_a_direct_call():
    inputs = operands()
    y = network(ours, *inputs)
    with torch._dynamo.compiled_autograd._enable(torch.compile(backend="eager")):
        found = outcome(y, *inputs)
    assert_close(found, outcome(network(stock, *inputs), *inputs))


def test_no_tensor_outlives_its_call():
    inputs = operands()
    with half_precision():
        y = network(ours, *inputs)
    y.sum().backward()
    watched = [weakref.ref(each) for each in (y, *inputs)]
    del y, inputs
    gc.collect()
    assert not any(each() is not None for each in watched)


def test_threads_get_their_own_results_while_calls_are_dropped(monkeypatch):
    monkeypatch.setattr(_direct, "CALLS", {})
    monkeypatch.setattr(_direct, "CACHED_PLANS", 3)

    def work(turn):
        agree(network, whole(1, 2, 3, 3 + turn % 5), *operands()[1:])

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(40)))
    assert len(_direct.CALLS) == 3
