"""cuDNN's pooling, called directly in the copy of the library that PyTorch loads."""

import ctypes
import functools
from ctypes import byref, c_double, c_float, c_int, c_void_p

import torch

from .case import Case
from .timing import Call

DATA_TYPES = {"f32": 0, "f64": 1, "f16": 2, "bf16": 9}
POOLING_MODES = {"max": 0, "avg": 2}  # The average that leaves padding out of its divisor.
PROPAGATE_NAN = 1


@functools.cache
def library() -> ctypes.CDLL:
    version = torch.backends.cudnn.version() or 0  # Asking loads it, so the bare name is found.
    return ctypes.CDLL(f"libcudnn.so.{version // 10000}")


def invoke(function: str, *arguments: object) -> None:
    status = getattr(library(), function)(*arguments)
    if status != 0:
        raise RuntimeError(f"{function} gave status {status}")


def create(function: str) -> c_void_p:
    """A handle or a descriptor. They are few and small, so they last until the process ends."""
    created = c_void_p()
    invoke(function, byref(created))
    return created


@functools.cache
def handle() -> c_void_p:
    return create("cudnnCreate")


def ints(*values: int) -> ctypes.Array[c_int]:
    return (c_int * len(values))(*values)


def describe(tensor: torch.Tensor, dtype: str) -> c_void_p:
    descriptor = create("cudnnCreateTensorDescriptor")
    layout = (tensor.dim(), ints(*tensor.shape), ints(*tensor.stride()))
    invoke("cudnnSetTensorNdDescriptor", descriptor, DATA_TYPES[dtype], *layout)
    return descriptor


def pooling(case: Case) -> Call:
    row = case.row
    window = create("cudnnCreatePoolingDescriptor")
    geometry = (row.axes, ints(*row.window), ints(*row.pad), ints(*row.stride))
    invoke("cudnnSetPoolingNdDescriptor", window, POOLING_MODES[row.op], PROPAGATE_NAN, *geometry)
    invoke("cudnnSetStream", handle(), c_void_p(torch.cuda.current_stream().cuda_stream))
    source, target = describe(case.inputs[0], row.dtype), describe(case.outputs[0], row.dtype)
    scalar = c_double if row.dtype == "f64" else c_float

    def call(copy: int) -> None:
        x = (byref(scalar(1)), source, c_void_p(case.inputs[copy].data_ptr()))
        y = (byref(scalar(0)), target, c_void_p(case.outputs[copy].data_ptr()))
        invoke("cudnnPoolingForward", handle(), window, *x, *y)

    return call
