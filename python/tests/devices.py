"""The tests run on the device that the library was built for."""

import contextlib
from unittest import mock

import pytest
import torch

import oriel
from oriel._library import library
from oriel._sharing import require_platform
from oriel._torch_device import device_of
from oriel.torch._direct import CALLS

DEVICE = "cpu" if oriel.platform() == "cpu" else "cuda"

emulator_only = pytest.mark.skipif(DEVICE != "cpu", reason="It passes host memory for a GPU's.")
gpu_only = pytest.mark.skipif(DEVICE == "cpu", reason="It needs a GPU.")


def operators(function, *arguments):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        function(*arguments)
    return {event.name for event in profile.events()}


@contextlib.contextmanager
def as_platform(platform):
    def forget():
        require_platform.cache_clear()
        device_of.cache_clear()
        CALLS.clear()

    forget()
    try:
        with mock.patch.object(library(), "platform", platform):
            yield
    finally:
        forget()
