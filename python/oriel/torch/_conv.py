"""Convolution, transposed convolution and their gradients, as PyTorch operators.

Each is linear in both operands, so the gradients of each are made of the others, to any order.
The layout of a result is an argument, so that the strides that are traced are the real ones.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _abi as abi
from .._errors import InvalidError
from .._torch_device import require_same_device
from ._math import math_for
from ._operator import define
from ._run import (
    Form,
    TensorPlan,
    c_dtype,
    fake,
    form_of,
    in_layout,
    is_channels_last,
    layout,
    packed,
    run,
    strided,
)

Ints = Sequence[int]

# The arguments that end every schema. The last of them is `channels_last`.
GEOMETRY = (
    "SymInt[] stride, SymInt[] dilation, SymInt[] pad_before, SymInt[] pad_after, SymInt groups, "
    "int boundary, bool channels_last"
)
TRANSPOSED_GEOMETRY = (
    "SymInt[] stride, SymInt[] dilation, SymInt[] padding, SymInt[] output_padding, SymInt groups, "
    "bool channels_last"
)


def settings_of(operand: Tensor, geometry: tuple[Any, ...]) -> tuple[Any, ...]:
    """All that a plan depends on beside its tensors, as a key: the math mode, then the geometry."""
    return (math_for(operand), *map(tuple, geometry[:4]), *geometry[4:])


def describe(input: abi.Tensor, weight: abi.Tensor, settings: tuple[Any, ...]) -> abi.ConvDesc:
    math, stride, dilation, before, after, groups, boundary, channels_last = settings
    return abi.ConvDesc(
        spatial_axes=len(stride),
        input=input,
        weight=weight,
        output=abi.Tensor(layout=layout(channels_last)),
        stride=stride,
        dilation=dilation,
        pad_before=before,
        pad_after=after,
        groups=groups,
        boundary=boundary,
        math=math,
    )


def checked_bias(bias: Tensor | None, input: Tensor, channels: int) -> Tensor | None:
    """The library is given only its address, so it cannot check this itself."""
    if bias is None:
        return None
    if bias.shape != (channels,) or bias.dtype != input.dtype:
        raise InvalidError(
            f"bias is {bias.dtype} of shape {tuple(bias.shape)}, but the output is {input.dtype} "
            f"with {channels} channels"
        )
    return bias.contiguous()


def require_one_device(input: Tensor, weight: Tensor, bias: Tensor | None) -> None:
    """One meta tensor sends a call to the fake kernel, whose result would hold no values."""
    require_same_device("weight", weight, input.device)
    require_same_device("bias", bias, input.device)


def channel_sums(grad: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    return grad.sum([0, *range(2, grad.ndim)], dtype=dtype)


def save_operands(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    """Each of the first two arguments is needed only for the other's gradient."""
    first, second = inputs[:2]
    ctx.save_for_backward(
        first if second.requires_grad else None, second if first.requires_grad else None
    )
    ctx.shapes = (first.shape, second.shape)
    ctx.second_is_channels_last = is_channels_last(second)
    ctx.arguments = inputs[3:]


# ---- Forward -------------------------------------------------------------------------------------


def plan_forward(input: Form, weight: Form, settings: tuple[Any, ...]) -> TensorPlan:
    desc = describe(strided("input", input), strided("weight", weight), settings)
    return TensorPlan("conv", desc, len(input[1]))


def run_forward(input: Tensor, weight: Tensor, bias: Tensor | None, *geometry: Any) -> Tensor:
    input, bias = in_layout(input, geometry[-1]), checked_bias(bias, input, weight.shape[0])
    problem = (form_of(input), form_of(weight), settings_of(input, geometry))
    return run(plan_forward, problem, input.device, input=input, weight=weight, bias=bias)[0]


def fake_forward(input: Tensor, weight: Tensor, bias: Tensor | None, *geometry: Any) -> Tensor:
    require_one_device(input, weight, bias)
    axes = zip(input.shape[2:], weight.shape[2:], *geometry[:4], strict=True)
    lengths = [
        (n + before + after - d * (k - 1) - 1) // s + 1 for n, k, s, d, before, after in axes
    ]
    return fake(input, (input.shape[0], weight.shape[0], *lengths), geometry[-1])


def differentiate_forward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    (input, weight), (input_shape, weight_shape) = ctx.saved_tensors, ctx.shapes
    needs_input, needs_weight, needs_bias = ctx.needs_input_grad[:3]
    grad = in_layout(grad, ctx.arguments[-1])  # Once for both gradients.
    input_grad = weight_grad = bias_grad = None
    if needs_input:
        input_grad = conv_bwd_data(grad, weight, input_shape, *ctx.arguments)
    if needs_weight:
        result = (weight_shape, ctx.second_is_channels_last, needs_bias)
        weight_grad, bias_grad = conv_bwd_weight(grad, input, *result, *ctx.arguments)
    elif needs_bias:
        bias_grad = channel_sums(grad)
    return input_grad, weight_grad, bias_grad if needs_bias else None


conv = define(
    f"conv(Tensor input, Tensor weight, Tensor? bias, {GEOMETRY}) -> Tensor",
    run_forward,
    fake_forward,
    save_operands,
    differentiate_forward,
)

# ---- The gradient of the input -------------------------------------------------------------------


def plan_data(grad: Form, weight: Form, shape: Ints, settings: tuple[Any, ...]) -> TensorPlan:
    forward = describe(packed(grad[0], shape, settings[-1]), strided("weight", weight), settings)
    desc = abi.ConvBwdDesc(forward=forward, grad=strided("grad", grad))
    return TensorPlan("conv_bwd_data", desc, len(shape))


def run_data(grad: Tensor, weight: Tensor, shape: Ints, *geometry: Any) -> Tensor:
    grad = in_layout(grad, geometry[-1])
    problem = (form_of(grad), form_of(weight), tuple(shape), settings_of(grad, geometry))
    return run(plan_data, problem, grad.device, grad=grad, weight=weight)[0]


def fake_data(grad: Tensor, weight: Tensor, shape: Ints, *geometry: Any) -> Tensor:
    require_same_device("weight", weight, grad.device)
    return fake(grad, shape, geometry[-1])


def differentiate_data(ctx: Any, outer: Tensor) -> tuple[Tensor | None, ...]:
    grad, weight = ctx.saved_tensors
    needs_grad, needs_weight = ctx.needs_input_grad[:2]
    result = (ctx.shapes[1], ctx.second_is_channels_last, False)
    return (
        conv(outer, weight, None, *ctx.arguments) if needs_grad else None,
        conv_bwd_weight(grad, outer, *result, *ctx.arguments)[0] if needs_weight else None,
    )


conv_bwd_data = define(
    f"conv_bwd_data(Tensor grad, Tensor weight, SymInt[] input_shape, {GEOMETRY}) -> Tensor",
    run_data,
    fake_data,
    save_operands,
    differentiate_data,
)

# ---- The gradients of the weights and the bias ---------------------------------------------------


def plan_weight(
    grad: Form,
    input: Form,
    shape: Ints,
    channels_last: bool,
    has_bias: bool,
    dtype: torch.dtype,
    settings: tuple[Any, ...],
) -> TensorPlan:
    forward = describe(strided("input", input), packed(grad[0], shape, channels_last), settings)
    output = abi.Tensor(c_dtype("grad", dtype))
    desc = abi.ConvBwdDesc(forward=forward, grad=strided("grad", grad), output=output)
    return TensorPlan("conv_bwd_weight", desc, len(shape), has_bias)


def run_weight(
    grad: Tensor, input: Tensor, shape: Ints, channels_last: bool, has_bias: bool, *geometry: Any
) -> tuple[Tensor, Tensor]:
    grad, input = in_layout(grad, geometry[-1]), in_layout(input, geometry[-1])
    result = (tuple(shape), channels_last, has_bias, grad.dtype)
    problem = (form_of(grad), form_of(input), *result, settings_of(grad, geometry))
    weight_grad, bias_grad = run(plan_weight, problem, input.device, grad=grad, input=input)
    return weight_grad, grad.new_empty(0) if bias_grad is None else bias_grad


def fake_weight(
    grad: Tensor, input: Tensor, shape: Ints, channels_last: bool, has_bias: bool, *geometry: Any
) -> tuple[Tensor, Tensor]:
    require_same_device("input", input, grad.device)
    return fake(grad, shape, channels_last), grad.new_empty(shape[0] if has_bias else 0)


def differentiate_weight(
    ctx: Any, outer: Tensor | None, outer_bias: Tensor | None
) -> tuple[Tensor | None, ...]:
    (grad, input), (grad_shape, input_shape) = ctx.saved_tensors, ctx.shapes
    needs_grad, needs_input = ctx.needs_input_grad[:2]
    _, has_bias, *geometry = ctx.arguments
    bias = outer_bias if has_bias else None
    if outer is None:
        spatial = [1] * (len(grad_shape) - 2)
        return () if bias is None else (bias.view(-1, *spatial).expand(grad_shape),)
    return (
        conv(input, outer, bias, *geometry) if needs_grad else None,
        conv_bwd_data(grad, outer, input_shape, *geometry) if needs_input else None,
    )


conv_bwd_weight = define(
    "conv_bwd_weight(Tensor grad, Tensor input, SymInt[] weight_shape, bool weight_channels_last, "
    f"bool has_bias, {GEOMETRY}) -> (Tensor, Tensor)",
    run_weight,
    fake_weight,
    save_operands,
    differentiate_weight,
)

# ---- Transposed convolution ----------------------------------------------------------------------


def plan_transposed(input: Form, weight: Form, settings: tuple[Any, ...]) -> TensorPlan:
    math, stride, dilation, padding, output_padding, groups, channels_last = settings
    desc = abi.ConvTransposedDesc(
        spatial_axes=len(stride),
        input=strided("input", input),
        weight=strided("weight", weight),
        output=abi.Tensor(layout=layout(channels_last)),
        stride=stride,
        dilation=dilation,
        pad_before=padding,
        pad_after=padding,
        output_padding=output_padding,
        groups=groups,
        math=math,
    )
    return TensorPlan("conv_transposed", desc, len(input[1]))


def run_transposed(input: Tensor, weight: Tensor, bias: Tensor | None, *geometry: Any) -> Tensor:
    bias = checked_bias(bias, input, weight.shape[1] * geometry[4])
    input = in_layout(input, geometry[-1])
    problem = (form_of(input), form_of(weight), settings_of(input, geometry))
    return run(plan_transposed, problem, input.device, input=input, weight=weight, bias=bias)[0]


def fake_transposed(input: Tensor, weight: Tensor, bias: Tensor | None, *geometry: Any) -> Tensor:
    require_one_device(input, weight, bias)
    axes = zip(input.shape[2:], weight.shape[2:], *geometry[:4], strict=True)
    lengths = [(n - 1) * s + d * (k - 1) + 1 - 2 * pad + extra for n, k, s, d, pad, extra in axes]
    return fake(input, (input.shape[0], weight.shape[1] * geometry[4], *lengths), geometry[-1])


def untransposed(geometry: tuple[Any, ...]) -> tuple[tuple[Any, ...], list[int]]:
    """The geometry of the convolution that leads back from the output to the input, and how many
    outputs it has beyond the input's end. An output padding of a stride or more gives it some."""
    stride, dilation, padding, output_padding, groups, channels_last = geometry
    back = (stride, dilation, padding, padding, groups, int(abi.Boundary.ZERO), channels_last)
    return back, [extra // step for extra, step in zip(output_padding, stride, strict=True)]


def differentiate_transposed(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    (input, weight), (input_shape, weight_shape) = ctx.saved_tensors, ctx.shapes
    needs_input, needs_weight, needs_bias = ctx.needs_input_grad[:3]
    geometry, surplus = untransposed(ctx.arguments)
    grad = in_layout(grad, geometry[-1])
    input_grad = weight_grad = None
    if needs_input:
        input_grad = conv(grad, weight, None, *geometry)
        if any(surplus):
            input_grad = input_grad[tuple(map(slice, input_shape))].clone()
    if needs_weight:
        if any(surplus):
            input = torch.constant_pad_nd(input, [n for end in surplus[::-1] for n in (0, end)])
        result = (weight_shape, ctx.second_is_channels_last, False)
        weight_grad, _ = conv_bwd_weight(input, grad, *result, *geometry)
    return input_grad, weight_grad, channel_sums(grad) if needs_bias else None


conv_transposed = define(
    f"conv_transposed(Tensor input, Tensor weight, Tensor? bias, {TRANSPOSED_GEOMETRY}) -> Tensor",
    run_transposed,
    fake_transposed,
    save_operands,
    differentiate_transposed,
)
