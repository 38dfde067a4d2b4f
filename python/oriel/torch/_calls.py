"""PyTorch's arguments, checked and turned into direct calls or operators, for any number of axes.

The compiler traces this file. It checks only what the C library cannot see or would take for a
default, such as a stride of 0, and leaves the rest to that library.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .._abi import PoolOp
from .._errors import InvalidError, UnsupportedError
from . import _pool, _unpool
from ._direct import facts_of, find, keep
from ._direct_conv import ORDINARY, TRANSPOSED, Convolution, Kind
from ._direct_pool import Pool
from ._math import math_for
from ._run import cast, cast_input, is_channels_last

Ints = int | Sequence[int]
Lengths = int | Sequence[int | None]

MAX, AVG = int(PoolOp.MAX), int(PoolOp.AVG)
NO_BOUNDARY = 0


def per_axis(name: str, value: Any, axes: int, least: int = 1) -> list[int]:
    values = list(value) if isinstance(value, (tuple, list)) else [value]
    if len(values) == 1:
        values = values * axes
    if len(values) != axes:
        raise InvalidError(f"{name} is {value}, but must be one number or {axes}")
    for axis, each in enumerate(values):
        if not isinstance(each, (int, torch.SymInt)):
            values[axis] = operator.index(each)
        if each < least:
            raise InvalidError(f"{name} is {value}, but must be at least {least}")
    return values


def is_unbatched(input: Tensor, axes: int) -> bool:
    """Every function's checks start here."""
    if forward_ad._current_level >= 0:  # PyTorch would drop the tangents, and say nothing.
        raise UnsupportedError("Oriel has no forward-mode derivatives")
    if input.ndim != axes + 1 and input.ndim != axes + 2:
        raise InvalidError(
            f"input has the shape {tuple(input.shape)}, but must have {axes + 2} axes, or "
            f"{axes + 1} with no batch"
        )
    return bool(input.ndim == axes + 1)


def require_float(input: Tensor) -> None:
    if not input.is_floating_point():
        raise UnsupportedError(f"input.dtype is {input.dtype}, but this function takes real floats")


# ---- Convolution ---------------------------------------------------------------------------------


Reader = Callable[..., tuple[Any, ...]]  # It turns a convolution's options into its geometry.


def autocast_dtype(input: Tensor) -> torch.dtype | None:
    device = "cuda" if input.is_cuda else "cpu"
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else None


def geometry_of(
    read: Reader, axes: int, input: Tensor, weight: Tensor, options: tuple[Any, ...]
) -> tuple[Any, ...]:
    require_float(input)
    if weight.ndim != axes + 2:
        raise InvalidError(f"weight has the shape {tuple(weight.shape)}, but needs {axes + 2} axes")
    return (*read(axes, weight, *options), is_channels_last(input) or is_channels_last(weight))


def direct_call(
    kind: Kind, read: Reader, axes: int, operands: tuple[Any, Any, Any], options: tuple[Any, ...]
) -> Convolution | None:
    """None if the operands need the operators, or have no batch axis."""
    if not (facts := facts_of(*operands)):
        return None
    input, weight, _ = operands
    dtype = autocast_dtype(input)
    facts = (read, axes, facts, dtype, math_for(input, dtype))
    call: Convolution | None = find(facts, options)
    if call or is_unbatched(input, axes):
        return call
    geometry = geometry_of(read, axes, input, weight, options)
    return keep(Convolution(kind, operands, dtype, geometry), facts, options)


def convolve(
    kind: Kind,
    read: Reader,
    axes: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    *options: Any,
) -> Tensor:
    if call := direct_call(kind, read, axes, (input, weight, bias), options):
        return call.run(input, weight, bias)
    if is_unbatched(input, axes):
        return convolve(kind, read, axes, input.unsqueeze(0), weight, bias, *options).squeeze(0)
    geometry, dtype = geometry_of(read, axes, input, weight, options), autocast_dtype(input)
    input = cast_input(input, dtype, geometry[-1])
    output: Tensor = kind.operator(input, cast(weight, dtype), cast(bias, dtype), *geometry)
    return output


def checked_groups(groups: int) -> int:
    return per_axis("groups", groups, 1)[0]


def read_conv(
    axes: int,
    weight: Tensor,
    stride: Ints,
    padding: Ints | str,
    dilation: Ints,
    groups: int,
    boundary: int = NO_BOUNDARY,
) -> tuple[Any, ...]:
    stride, dilation = per_axis("stride", stride, axes), per_axis("dilation", dilation, axes)
    if not isinstance(padding, str):
        before = after = per_axis("padding", padding, axes, 0)
    elif padding == "valid":
        before = after = [0] * axes
    elif padding == "same" and max(stride) == 1:
        totals = [d * (k - 1) for d, k in zip(dilation, weight.shape[2:], strict=False)]
        before, after = [total // 2 for total in totals], [(total + 1) // 2 for total in totals]
    else:
        raise InvalidError(
            f"padding is '{padding}', but must be numbers, 'valid', or 'same' with a stride of 1"
        )
    return stride, dilation, before, after, checked_groups(groups), boundary


def read_conv_transpose(
    axes: int,
    weight: Tensor,
    stride: Ints,
    padding: Ints,
    output_padding: Ints,
    groups: int,
    dilation: Ints,
) -> tuple[Any, ...]:
    return (
        per_axis("stride", stride, axes),
        per_axis("dilation", dilation, axes),
        per_axis("padding", padding, axes, 0),
        per_axis("output_padding", output_padding, axes, 0),
        checked_groups(groups),
    )


conv = partial(convolve, ORDINARY, read_conv)
direct_conv = partial(direct_call, ORDINARY, read_conv)
conv_transpose = partial(convolve, TRANSPOSED, read_conv_transpose)

# ---- Pooling -------------------------------------------------------------------------------------


class Request(NamedTuple):
    """`lists` are the first five fields of a `Pooling`."""

    lists: tuple[list[int], ...]
    op: int
    return_indices: bool = False
    ceil_mode: bool = False
    count_pad: bool = False
    divisor: int = 0


def pool(read: Callable[..., Request], axes: int, input: Tensor, *options: Any) -> Any:
    is_trained = input.requires_grad and torch.is_grad_enabled()
    if facts := facts_of(input):
        facts = (read, axes, facts, is_trained)
        if call := find(facts, options):
            return call.run(input)

    unbatched = is_unbatched(input, axes)
    lists, op, return_indices, ceil_mode, count_pad, divisor = read(axes, input, *options)
    index_dtype = None
    if op == AVG:
        require_float(input)
    elif return_indices:
        index_dtype = torch.int64
    elif is_trained:
        index_dtype = _pool.training_indices(lists[0])
    channels_last = not unbatched and is_channels_last(input)
    arguments = (*lists, op, ceil_mode, count_pad, divisor, channels_last)
    if facts and not unbatched:
        return keep(Pool(input, index_dtype, arguments, return_indices), facts, options).run(input)
    batch = input.unsqueeze(0) if unbatched else input
    output, indices = _pool.pool(batch, index_dtype, *arguments)
    if not return_indices:
        return output.squeeze(0) if unbatched else output
    return (output.squeeze(0), indices.squeeze(0)) if unbatched else (output, indices)


def sliding(
    axes: int, kernel_size: Ints, stride: Ints | None, padding: Ints, dilation: Ints = 1
) -> tuple[list[int], ...]:
    window = per_axis("kernel_size", kernel_size, axes)
    has_stride = stride is not None and not (isinstance(stride, (tuple, list)) and not stride)
    steps = per_axis("stride", stride, axes) if has_stride else window
    dilation, padding = per_axis("dilation", dilation, axes), per_axis("padding", padding, axes, 0)
    return window, steps, dilation, padding, []


def windows(axes: int, *arguments: Any) -> tuple[list[int], ...]:
    lists = sliding(axes, *arguments)
    window, _, _, padding, _ = lists
    for size, pad in zip(window, padding, strict=True):
        if pad > size // 2:
            raise InvalidError(f"padding is {padding}, which is over half of the window {window}")
    return lists


def adaptive(axes: int, input: Tensor, output_size: Lengths) -> tuple[list[int], ...]:
    if isinstance(output_size, (tuple, list)) and len(output_size) == axes:
        kept = zip(output_size, input.shape[-axes:], strict=True)
        output_size = [length if size is None else size for size, length in kept]
    return [], [], [], [], per_axis("output_size", output_size, axes)


def read_max(
    axes: int,
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None,
    padding: Ints,
    dilation: Ints,
    ceil_mode: bool,
    return_indices: bool,
) -> Request:
    lists = windows(axes, kernel_size, stride, padding, dilation)
    return Request(lists, MAX, return_indices, ceil_mode)


def read_avg(
    axes: int,
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None,
    padding: Ints,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None = None,
) -> Request:
    if divisor_override is not None and divisor_override <= 0:
        error = UnsupportedError if divisor_override else InvalidError
        raise error(f"divisor_override is {divisor_override}, but must be positive")
    lists = windows(axes, kernel_size, stride, padding)
    divisor = 0 if divisor_override is None else divisor_override
    return Request(lists, AVG, False, ceil_mode, count_include_pad, divisor)


def read_adaptive_max(
    axes: int, input: Tensor, output_size: Lengths, return_indices: bool
) -> Request:
    return Request(adaptive(axes, input, output_size), MAX, return_indices)


def read_adaptive_avg(axes: int, input: Tensor, output_size: Lengths) -> Request:
    return Request(adaptive(axes, input, output_size), AVG)


max_pool = partial(pool, read_max)
avg_pool = partial(pool, read_avg)
adaptive_max_pool = partial(pool, read_adaptive_max)
adaptive_avg_pool = partial(pool, read_adaptive_avg)


def max_unpool(
    axes: int,
    input: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None,
    padding: Ints,
    output_size: Sequence[int] | None,
) -> Tensor:
    unbatched = is_unbatched(input, axes)
    require_float(input)
    if indices.dtype != torch.int64 or indices.shape != input.shape:
        raise InvalidError(
            f"indices are {indices.dtype} of shape {tuple(indices.shape)}, but must be torch.int64 "
            f"of the input's shape, {tuple(input.shape)}"
        )
    window, stride, _, padding, _ = sliding(axes, kernel_size, stride, padding)
    geometry = zip(input.shape[-axes:], window, stride, padding, strict=True)
    usual = [(count - 1) * step + size - 2 * pad for count, size, step, pad in geometry]
    if output_size is not None and len(output_size) != axes and len(output_size) != axes + 2:
        raise InvalidError(f"output_size is {output_size}, but needs {axes} or {axes + 2} lengths")
    lengths = per_axis("output_size", usual if output_size is None else output_size[-axes:], axes)
    for length, middle, step in zip(lengths, usual, stride, strict=True):
        if not middle - step < length < middle + step:
            raise InvalidError(f"output_size is {output_size}, a stride or more from {usual}")
    channels_last = not unbatched and is_channels_last(input)
    if unbatched:
        input, indices = input.unsqueeze(0), indices.unsqueeze(0)
    output: Tensor = _unpool.unpool(input, indices, lengths, window, stride, padding, channels_last)
    return output.squeeze(0) if unbatched else output
