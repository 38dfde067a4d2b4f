"""A PyTorch device as the C library needs it: made current, and with its current stream."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import torch

from ._errors import InvalidError, UnsupportedError
from ._library import library
from ._sharing import require_platform

Result = TypeVar("Result")


class Host:
    """CPU tensors, which only the emulator takes."""

    def __init__(self) -> None:
        self.empty = torch._C._dynamo.guards._empty_strided_cpu

    def current(self) -> AbstractContextManager[Any]:
        return contextlib.nullcontext()

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return function(*arguments)

    def stream(self) -> int:
        return 0

    def is_capturing(self) -> bool:
        return False


class Binding(threading.local):
    """On a new thread, such as autograd's, PyTorch may not have bound the GPU's context yet."""

    is_bound = False


class Gpu:
    """A GPU of either vendor: PyTorch calls AMD's `cuda` too.

    It gets tensors and streams as compiled graphs do, since the public calls take far longer.
    `empty(lengths, strides, dtype)` allocates on the current device.
    """

    def __init__(self, number: int) -> None:
        self.number = number
        self.thread = Binding()
        self.empty = torch._C._dynamo.guards._empty_strided_cuda

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        with torch.cuda.device(self.number):
            library().oriel_set_device(self.number)
            self.thread.is_bound = True
            yield

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Calls the function with this device current, which it nearly always is already."""
        if self.thread.is_bound and torch._C._cuda_getDevice() == self.number:
            return function(*arguments)
        with self.current():
            return function(*arguments)

    def stream(self) -> int:
        stream: int = torch._C._cuda_getCurrentRawStream(self.number)
        return stream

    def is_capturing(self) -> bool:
        with self.current():
            return bool(torch.cuda.is_current_stream_capturing())


Place = Host | Gpu


@functools.cache
def device_of(device: torch.device) -> Place:
    if device.type == "cpu":
        require_platform("cpu", str(device))
        return Host()
    if device.type == "cuda":
        require_platform("amd" if torch.version.hip else "nvidia", str(device))
        return Gpu(device.index)
    raise UnsupportedError(f"input is on {device}, but Oriel runs on AMD and NVIDIA GPUs")


def require_same_device(name: str, tensor: torch.Tensor | None, device: torch.device) -> None:
    if tensor is not None and tensor.device != device:
        raise InvalidError(f"{name} is on {tensor.device}, but input is on {device}")
