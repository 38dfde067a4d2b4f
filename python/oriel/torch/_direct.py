"""Direct calls, which go from a layer to `oriel_run` with no trip through PyTorch's dispatcher.

The host bounds the speed of most eager models. So a call's checks, plans and choices are made once,
and are kept under a key that has all that they depend on. The operators take every call that
something traces or intercepts. The functions here run for each layer of each step, where a
microsecond shows.
"""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch._C import (
    _are_functorch_transforms_active,
    _dispatch_isTensorSubclassLike,
    _has_torch_function,
    _is_tracing,
)
from torch.autograd import forward_ad
from torch.compiler import is_compiling

from .._plan import CACHED_PLANS

Call = TypeVar("Call")

CALLS: dict[Hashable, Any] = {}
CHANGING_CALLS = threading.Lock()


def facts_of(*tensors: Tensor | None) -> tuple[Any, ...] | None:
    """All that a direct call depends on in these tensors, or None if it needs the operators."""
    if (
        is_compiling()
        or _has_torch_function(tensors)  # A subclass, or a function mode.
        or _are_functorch_transforms_active()
        or _is_tracing()
        or forward_ad._current_level >= 0
    ):
        return None
    facts: tuple[Any, ...] = ()
    for tensor in tensors:
        if tensor is None:
            facts += (None,)
        # A dispatch mode is on, or the tensor's values are not simply those at its address.
        elif _dispatch_isTensorSubclassLike(tensor) or tensor.is_neg() or tensor._is_zerotensor():
            return None
        else:
            facts += (tensor.dtype, tensor.shape, tensor.stride(), tensor.device)
    return facts


def frozen(value: Any) -> Any:
    """A list, an array or a tensor may change later, so a key takes its numbers."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return tuple(map(frozen, value)) if isinstance(value, (list, tuple)) else value


def find(facts: Hashable, options: tuple[Any, ...] = ()) -> Any:
    """The call that was kept, or None. `options` are arguments as the user gave them."""
    try:
        return CALLS.get((facts, options))
    except TypeError:
        return CALLS.get((facts, frozen(options)))


def keep(call: Call, facts: Hashable, options: tuple[Any, ...] = ()) -> Call:
    key = (facts, frozen(options))
    with CHANGING_CALLS:
        if len(CALLS) >= CACHED_PLANS:
            del CALLS[next(iter(CALLS))]
        CALLS[key] = call
    return call


def recorded(name: str, forward: Callable[..., Any], backward: Callable[..., Any]) -> Any:
    """The `apply` of an autograd function, which profilers show under this name."""
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    function: Any = type(name, (torch.autograd.Function,), methods)
    # The `apply` that is written in Python adds only what functorch needs.
    return super(torch.autograd.Function, function).apply
