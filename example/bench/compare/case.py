"""One row's tensors on the GPU, and what PyTorch and Oriel make of them."""

from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional

from . import oriel
from .table import Workload
from .timing import Call

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16, "f64": torch.float64}

# Of the largest output. Both sides round, and cuDNN may pick Winograd's algorithm or an FFT.
TOLERANCES = {"f32": 2e-4, "f16": 4e-3, "bf16": 2e-2, "f64": 1e-11}


def configure_torch() -> None:
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.cuda.set_stream(torch.cuda.Stream())  # The default stream cannot be captured.


def empty(row: Workload, shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    """A tensor in the row's layout."""
    if not row.channels_last:
        return torch.empty(shape, dtype=dtype, device="cuda")
    return torch.empty((shape[0], *shape[2:], shape[1]), dtype=dtype, device="cuda").movedim(-1, 1)


def random(row: Workload, shape: tuple[int, ...], seed: int) -> torch.Tensor:
    generator = torch.Generator("cuda").manual_seed(seed)
    return empty(row, shape, DTYPES[row.dtype]).uniform_(-1, 1, generator=generator)


@dataclass
class Case:
    row: Workload
    inputs: list[torch.Tensor]  # One of each for every copy in the rotation.
    outputs: list[torch.Tensor]
    indices: list[torch.Tensor]
    weight: torch.Tensor  # Empty for pooling.

    @staticmethod
    def make(row: Workload, output_shape: tuple[int, ...], copies: int) -> "Case":
        dtype = DTYPES[row.dtype]
        return Case(
            row,
            inputs=[random(row, row.shape, seed) for seed in range(copies)],
            outputs=[empty(row, output_shape, dtype).fill_(torch.nan) for _ in range(copies)],
            indices=[empty(row, output_shape, torch.int64) for _ in range(copies * row.indices)],
            weight=random(row, row.weight_shape, copies) if row.is_conv else torch.empty(0),
        )


def pool(row: Workload, x: torch.Tensor) -> Any:
    if row.op == "avg" and row.window == x.shape[2:] and not any(row.pad):
        # What users call for a global average, and far faster than avg_pool.
        return x.mean(tuple(range(2, x.dim())), keepdim=True)
    if row.op in ("avg", "sum"):
        if row.is_dilated:
            raise ValueError("PyTorch has no dilated average")
        divisor = {"divisor_override": 1} if row.op == "sum" else {}
        average = getattr(functional, f"avg_pool{row.axes}d")
        return average(x, row.window, row.stride, row.pad, count_include_pad=False, **divisor)

    maximum = getattr(functional, f"max_pool{row.axes}d")
    signed = x if row.op == "max" else -x
    found = maximum(
        signed, row.window, row.stride, row.pad, row.dilation, return_indices=row.indices
    )
    if row.op == "max":
        return found
    return (-found[0], found[1]) if row.indices else -found


def eager(case: Case) -> Call:
    row = case.row
    if not row.is_conv:
        return lambda copy: pool(row, case.inputs[copy])
    convolve = getattr(functional, f"conv{row.axes}d")
    return lambda copy: convolve(
        case.inputs[copy], case.weight, None, row.stride, row.pad, row.dilation, row.groups
    )


def run_oriel(case: Case, plan: oriel.Plan) -> Call:
    workspace = torch.empty(plan.workspace_bytes, dtype=torch.uint8, device="cuda")

    def call(copy: int) -> None:
        buffers = oriel.Buffers(
            input=case.inputs[copy].data_ptr(),
            output=case.outputs[copy].data_ptr(),
            indices=case.indices[copy].data_ptr() if case.indices else None,
            weight=case.weight.data_ptr(),
            workspace=workspace.data_ptr(),
            workspace_bytes=plan.workspace_bytes,
        )
        plan.run(buffers, torch.cuda.current_stream().cuda_stream)

    return call


def agrees_with_torch(case: Case) -> bool:
    """Compares the whole of the first output, and its indices."""
    row, got = case.row, case.outputs[0]
    wanted = eager(case)(0)
    if row.indices:
        return bool(torch.equal(got, wanted[0]) and torch.equal(case.indices[0], wanted[1]))
    if row.op in ("max", "min"):
        return bool(torch.equal(got, wanted))
    if got.shape != wanted.shape:
        return False
    error = float((got - wanted).abs_().max())  # NaN if an element was never written.
    return error <= TOLERANCES[row.dtype] * float(wanted.abs().max())
