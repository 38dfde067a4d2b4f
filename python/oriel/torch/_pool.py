"""Pooling and its gradient, as PyTorch operators."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import _abi as abi
from ._operator import define
from ._run import Form, TensorPlan, c_dtype, fake, form_of, in_layout, layout, packed, run, strided

Ints = Sequence[int]

MOST_TAPS_IN_A_BYTE = 255


class Pooling(NamedTuple):
    """The arguments that end both schemas. Either `adaptive` is empty, or the other lists are."""

    window: Ints
    stride: Ints
    dilation: Ints
    padding: Ints
    adaptive: Ints
    op: int
    ceil_mode: bool
    count_pad: bool
    divisor: int
    channels_last: bool


POOLING = (
    "SymInt[] window, SymInt[] stride, SymInt[] dilation, SymInt[] padding, SymInt[] adaptive, "
    "int op, bool ceil_mode, bool count_pad, SymInt divisor, bool channels_last"
)


def hashable(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*map(tuple, arguments[:5]), *arguments[5:])


def describe(input: abi.Tensor, indices: abi.Tensor, pooling: Pooling) -> abi.PoolDesc:
    return abi.PoolDesc(
        op=pooling.op,
        spatial_axes=len(pooling.window or pooling.adaptive),
        input=input,
        output=abi.Tensor(layout=layout(pooling.channels_last)),
        indices=indices,
        window=pooling.window,
        stride=pooling.stride,
        dilation=pooling.dilation,
        pad_before=pooling.padding,
        pad_after=pooling.padding,
        adaptive=pooling.adaptive,
        ceil_mode=pooling.ceil_mode,
        count_pad=pooling.count_pad,
        divisor=pooling.divisor,
    )


def training_indices(window: Ints) -> torch.dtype:
    """The type of the indices that only the gradient reads. Bytes number the taps of a window."""
    return torch.uint8 if window and math.prod(window) <= MOST_TAPS_IN_A_BYTE else torch.int64


def along(values: Tensor, axis: int, axes: int) -> Tensor:
    """A vector, shaped to broadcast along this spatial axis."""
    return values.view(-1, *[1] * (axes - 1 - axis))


def positions(indices: Tensor, shape: Ints, pooling: Pooling) -> Tensor:
    """The input's position in its volume for each index, or -1 where a window has no input."""
    if indices.dtype != torch.uint8:
        return indices
    axes, found = len(pooling.window), torch.zeros_like(indices, dtype=torch.int64)
    for axis, length in enumerate(shape[2:]):
        tap = indices.long() // math.prod(pooling.window[axis + 1 :]) % pooling.window[axis]
        outputs = along(torch.arange(indices.shape[2 + axis], device=indices.device), axis, axes)
        start = outputs * pooling.stride[axis] - pooling.padding[axis]
        found = found * length + start + tap * pooling.dilation[axis]
    return found.masked_fill(indices == MOST_TAPS_IN_A_BYTE, -1)


def pick(values: Tensor, at: Tensor) -> Tensor:
    """The value at each position of its volume, and 0 for the position -1."""
    picked = values.flatten(2).gather(2, at.flatten(2).clamp(min=0)).view(at.shape)
    return picked.masked_fill(at < 0, 0)


# ---- Forward -------------------------------------------------------------------------------------


def plan_forward(input: Form, index_dtype: torch.dtype | None, *arguments: Any) -> TensorPlan:
    indices = abi.Tensor(c_dtype("indices", index_dtype)) if index_dtype else abi.Tensor()
    desc = describe(strided("input", input), indices, Pooling(*arguments))
    return TensorPlan("pool", desc, len(input[1]))


def run_forward(
    input: Tensor, index_dtype: torch.dtype | None, *arguments: Any
) -> tuple[Tensor, Tensor]:
    input = in_layout(input, arguments[-1])
    problem = (form_of(input), index_dtype, *hashable(arguments))
    output, indices = run(plan_forward, problem, input.device, input=input)
    return output, input.new_empty(0, dtype=torch.int64) if indices is None else indices


def pooled_length(length: int, axis: int, pooling: Pooling) -> int:
    stride, pad = pooling.stride[axis], pooling.padding[axis]
    room = length + 2 * pad - pooling.dilation[axis] * (pooling.window[axis] - 1) - 1
    if not pooling.ceil_mode:
        return room // stride + 1
    last: int = torch.sym_min((room + stride - 1) // stride, (length + pad - 1) // stride)
    return last + 1


def fake_forward(
    input: Tensor, index_dtype: torch.dtype | None, *arguments: Any
) -> tuple[Tensor, Tensor]:
    pooling = Pooling(*arguments)
    lengths = pooling.adaptive or [
        pooled_length(length, axis, pooling) for axis, length in enumerate(input.shape[2:])
    ]
    shape = (*input.shape[:2], *lengths)
    output = fake(input, shape, pooling.channels_last)
    if index_dtype is None:
        return output, input.new_empty(0, dtype=torch.int64)
    return output, fake(input, shape, pooling.channels_last, index_dtype)


def save_forward(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    input, index_dtype, *arguments = inputs
    ctx.shape, ctx.pooling = input.shape, Pooling(*arguments)
    # A graph that was exported for inference asks for no indices, but may still be trained.
    lacks_indices = ctx.pooling.op == abi.PoolOp.MAX and index_dtype is None
    ctx.save_for_backward(output[1] if index_dtype else None, input if lacks_indices else None)


def differentiate_forward(ctx: Any, grad: Tensor | None, _: Any) -> tuple[Tensor | None, ...]:
    if grad is None:
        return ()
    indices, input = ctx.saved_tensors
    if input is not None:
        _, indices = pool(input.detach(), training_indices(ctx.pooling.window), *ctx.pooling)
    return (pool_bwd(grad, indices, ctx.shape, *ctx.pooling),)


pool = define(
    f"pool(Tensor input, ScalarType? index_dtype, {POOLING}) -> (Tensor, Tensor)",
    run_forward,
    fake_forward,
    save_forward,
    differentiate_forward,
)

# ---- The gradient --------------------------------------------------------------------------------


def plan_backward(grad: Form, indices: Form | None, shape: Ints, *arguments: Any) -> TensorPlan:
    pooling = Pooling(*arguments)
    input = packed(grad[0], shape, pooling.channels_last)
    forward = describe(input, strided("indices", indices) if indices else abi.Tensor(), pooling)
    desc = abi.PoolBwdDesc(forward=forward, grad=strided("grad", grad))
    return TensorPlan("pool_bwd", desc, len(shape))


def run_backward(grad: Tensor, indices: Tensor | None, shape: Ints, *arguments: Any) -> Tensor:
    grad = in_layout(grad, arguments[-1])
    index_form = None if indices is None else form_of(indices)
    problem = (form_of(grad), index_form, tuple(shape), *hashable(arguments))
    return run(plan_backward, problem, grad.device, grad=grad, indices=indices)[0]


def fake_backward(grad: Tensor, indices: Tensor | None, shape: Ints, *arguments: Any) -> Tensor:
    return fake(grad, shape, arguments[-1])


def save_backward(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(inputs[1])
    ctx.pooling = Pooling(*inputs[3:])


def differentiate_backward(ctx: Any, outer: Tensor) -> tuple[Tensor]:
    (indices,) = ctx.saved_tensors
    if indices is None:
        return (pool(outer, None, *ctx.pooling)[0],)
    return (pick(outer, positions(indices, outer.shape, ctx.pooling)),)


pool_bwd = define(
    f"pool_bwd(Tensor grad, Tensor? indices, SymInt[] input_shape, {POOLING}) -> Tensor",
    run_backward,
    fake_backward,
    save_backward,
    differentiate_backward,
)
