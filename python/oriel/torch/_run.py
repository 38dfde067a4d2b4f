"""Runs a plan on tensors: on their device and its current stream, with PyTorch's allocator."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch

from .. import _abi as abi
from .._errors import UnsupportedError
from .._plan import Plan, cached_plan
from .._torch_device import Place, device_of, require_same_device

DTYPES = {
    torch.float32: abi.Dtype.F32,
    torch.float16: abi.Dtype.F16,
    torch.bfloat16: abi.Dtype.BF16,
    torch.float64: abi.Dtype.F64,
    torch.uint8: abi.Dtype.U8,
    torch.int8: abi.Dtype.I8,
    torch.uint16: abi.Dtype.U16,
    torch.int16: abi.Dtype.I16,
    torch.int32: abi.Dtype.I32,
    torch.int64: abi.Dtype.I64,
}
TORCH_DTYPES = {int(ours): theirs for theirs, ours in DTYPES.items()}

# All that a plan knows of a tensor: its type, lengths and strides.
Form = tuple[torch.dtype, tuple[int, ...], tuple[int, ...]]
Allocation = tuple[tuple[int, ...], tuple[int, ...], torch.dtype]


def form_of(tensor: torch.Tensor) -> Form:
    return tensor.dtype, tensor.shape, tensor.stride()


def c_dtype(name: str, dtype: torch.dtype) -> abi.Dtype:
    if dtype not in DTYPES:
        raise UnsupportedError(f"{name}.dtype is {dtype}, which Oriel does not have")
    return DTYPES[dtype]


def strided(name: str, form: Form) -> abi.Tensor:
    dtype, lengths, strides = form
    return abi.Tensor(c_dtype(name, dtype), abi.Layout.STRIDED, tuple(lengths), strides)


def layout(channels_last: bool) -> abi.Layout:
    return abi.Layout.CHANNELS_LAST if channels_last else abi.Layout.CHANNELS_FIRST


def packed(dtype: torch.dtype, lengths: Sequence[int], channels_last: bool) -> abi.Tensor:
    return abi.Tensor(c_dtype("grad", dtype), layout(channels_last), tuple(lengths))


def is_channels_last(tensor: torch.Tensor) -> bool:
    """As PyTorch guesses it from the strides, which tell even where there is one channel."""
    strides = tensor.stride()
    return bool(
        len(strides) > 3 and strides[1] == 1 and strides[-1] >= tensor.shape[1] and strides[0] > 1
    )


def memory_format(rank: int, channels_last: bool) -> torch.memory_format:
    if not channels_last:
        return torch.contiguous_format
    return torch.channels_last if rank == 4 else torch.channels_last_3d


def in_layout(tensor: torch.Tensor, channels_last: bool) -> torch.Tensor:
    """A crop or a slice is read in place. Kernels are fast only if the innermost axis is whole."""
    innermost = 1 if channels_last else -1
    if tensor.stride(innermost) == 1:
        return tensor
    return tensor.contiguous(memory_format=memory_format(tensor.ndim, channels_last))


def is_cast(tensor: torch.Tensor | None, dtype: torch.dtype | None) -> bool:
    """Whether autocast changes the tensor. `dtype` is autocast's type, or None where it is off."""
    if tensor is None or dtype is None or not tensor.is_floating_point():
        return False
    return bool(tensor.dtype != dtype and tensor.dtype != torch.float64)


def cast(tensor: Any, dtype: torch.dtype | None) -> Any:
    return tensor.to(dtype) if is_cast(tensor, dtype) else tensor


def cast_input(input: torch.Tensor, dtype: torch.dtype | None, channels_last: bool) -> torch.Tensor:
    """One copy gives it both its type and its layout."""
    if not is_cast(input, dtype):
        return input
    return input.to(dtype, memory_format=memory_format(input.ndim, channels_last))


def fake(
    like: torch.Tensor,
    shape: Sequence[int],
    channels_last: bool,
    dtype: torch.dtype | None = None,
) -> torch.Tensor:
    """What `run` would return, for tracing."""
    return torch.empty(
        shape,
        dtype=dtype or like.dtype,
        device=like.device,
        memory_format=memory_format(len(shape), channels_last),
    )


def allocation(tensor: abi.Tensor, rank: int) -> Allocation:
    return tuple(tensor.lengths[:rank]), tuple(tensor.strides[:rank]), TORCH_DTYPES[tensor.dtype]


class TensorPlan(Plan):
    """A plan that allocates what it writes: the output, and maybe indices or a bias's gradient."""

    def __init__(self, operation: str, desc: abi.Struct, rank: int, has_bias: bool = False) -> None:
        super().__init__(operation, desc)
        self.output = lengths, _, dtype = allocation(self.info.output, rank)
        self.workspace = ((self.workspace_bytes,), (1,), torch.uint8)
        self.second: tuple[str, Allocation] | None = None  # With its field in `oriel_buffers`.
        if has_bias:
            self.second = ("bias_grad", (lengths[:1], (1,), dtype))
        elif operation == "pool" and self.info.indices.dtype:
            self.second = ("indices", allocation(self.info.indices, rank))

    def compute(
        self,
        place: Place,
        input: torch.Tensor | None = None,
        weight: torch.Tensor | None = None,
        bias: torch.Tensor | None = None,
        grad: torch.Tensor | None = None,
        indices: torch.Tensor | None = None,
        scale: torch.Tensor | None = None,
    ) -> tuple[torch.Tensor, torch.Tensor | None]:
        """The device must be current. The operands have the names of `oriel_buffers`."""
        buffers, output, second = abi.Buffers(), place.empty(*self.output), None
        buffers.output = output.data_ptr()
        if input is not None:
            buffers.input = input.data_ptr()
        if weight is not None:
            buffers.weight = weight.data_ptr()
        if bias is not None:
            buffers.bias = bias.data_ptr()
        if grad is not None:
            buffers.grad = grad.data_ptr()
        if indices is not None:
            buffers.indices = indices.data_ptr()
        if scale is not None:
            buffers.scale = scale.data_ptr()
        if self.second:
            second = place.empty(*self.second[1])
            setattr(buffers, self.second[0], second.data_ptr())
        if self.workspace_bytes:
            # The allocator reuses it only for later work on this stream, so it may go at once.
            workspace = place.empty(*self.workspace)
            buffers.workspace, buffers.workspace_bytes = workspace.data_ptr(), self.workspace_bytes
        self.run(buffers, place.stream())
        return output, second


def planned(device: torch.device, make: Callable[..., TensorPlan], *problem: Any) -> TensorPlan:
    """The plan `make(*problem)` for this device."""
    plan = device_of(device).call(cached_plan, device, make, *problem)
    assert isinstance(plan, TensorPlan)
    return plan


def run(
    make: Callable[..., TensorPlan],
    problem: tuple[Hashable, ...],
    device: torch.device,
    **operands: torch.Tensor | None,
) -> tuple[torch.Tensor, torch.Tensor | None]:
    """Plans and computes, for an operator."""
    for name, tensor in operands.items():
        require_same_device(name, tensor, device)
    place, plan = device_of(device), planned(device, make, *problem)
    return place.call(lambda: plan.compute(place, **operands))
