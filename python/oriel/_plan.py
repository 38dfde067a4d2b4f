"""Plans that free themselves, and the cache that keeps the latest ones."""

import ctypes
import functools
import itertools
import weakref
from collections.abc import Callable, Hashable

from . import _abi as abi
from ._library import library

CACHED_PLANS = 2048
COPY_BYTES = 2**29  # See oriel_selection.


def names(lookup: Callable[[int], bytes | None]) -> list[str]:
    found = itertools.takewhile(bool, map(lookup, itertools.count()))
    return [name.decode() for name in found if name]


def instance_names() -> list[str]:
    return names(library().oriel_instance_name)


class Plan:
    """A problem planned for the current device. Many threads may run it at once."""

    def __init__(self, operation: str, desc: abi.Struct) -> None:
        """`operation` ends the name of the planning function, as "pool" or "conv_bwd_data" do."""
        self.handle = ctypes.c_void_p()
        desc.selection.copy_bytes = COPY_BYTES
        getattr(library(), f"oriel_plan_{operation}")(desc, self.handle)
        # At exit a daemon thread may still be running the plan, so it is left to the system then.
        weakref.finalize(self, library().oriel_plan_destroy, self.handle).atexit = False
        self.info = abi.PlanInfo.from_buffer_copy(library().oriel_plan_get_info(self.handle)[0])
        self.instance: str = (self.info.instance or b"").decode()
        self.workspace_bytes: int = self.info.workspace_bytes

    def run(self, buffers: abi.Buffers, stream: int | None = None) -> None:
        library().oriel_run(self.handle, buffers, stream)

    def candidates(self) -> list[str]:
        return names(lambda number: library().oriel_plan_candidate(self.handle, number))

    def explain(self) -> str:
        text = ctypes.create_string_buffer(library().oriel_plan_explain(self.handle, None, 0) + 1)
        library().oriel_plan_explain(self.handle, text, len(text))
        return text.value.decode()


@functools.lru_cache(maxsize=CACHED_PLANS)
def cached_plan(device: Hashable, make: Callable[..., Plan], *arguments: Hashable) -> Plan:
    """`make(*arguments)`, or the plan that it gave before. `device` names the current device.

    A plan that the cache drops lives on for as long as a thread still holds it.
    """
    return make(*arguments)
