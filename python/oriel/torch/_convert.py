"""Swaps a model's layers for Oriel's."""

import functools
import itertools
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch.nn.modules.lazy import LazyModuleMixin
from torch.nn.utils.parametrize import is_parametrized

from . import nn

Model = TypeVar("Model", bound=torch.nn.Module)

TWINS = {getattr(torch.nn, name): getattr(nn, name) for name in nn.__all__}
LAYERS = [name for name in nn.__all__ if name != "Sequential"]
STOCK, CONVERTED = tuple(getattr(torch.nn, name) for name in LAYERS), tuple(TWINS.values())

# Poolings that Oriel does not have.
LACKING = ("LPPool", "FractionalMaxPool")


class ConversionWarning(UserWarning):
    """`convert` left some convolution or pooling layers alone. The message says which, and why."""


def stock_class(kind: type) -> type:
    return next(base for base in kind.__mro__ if base in TWINS)


@functools.cache
def converted_class(kind: type) -> Any:
    """A user's subclass keeps all that it adds, and gets Oriel's layer as its base."""
    if kind in TWINS:
        return TWINS[kind]

    def reduce(layer: Any, protocol: int) -> tuple[Any, ...]:
        """Pickle cannot find this class by its name, so it is told how to make it again."""
        return (new_layer, (kind,), *object.__reduce_ex__(layer, 2)[2:])

    members = {"__module__": nn.__name__, "__reduce_ex__": reduce}
    return type(kind.__name__, (kind, TWINS[stock_class(kind)]), members)


def new_layer(kind: type) -> Any:
    """Pickled models name this function, so it must stay where it is."""
    return object.__new__(converted_class(kind))


def has_its_own(layer: torch.nn.Module, method: str) -> bool:
    stock = stock_class(type(layer))
    return method in vars(layer) or getattr(type(layer), method, 0) != getattr(stock, method, 0)


def obstacle(layer: torch.nn.Module) -> str | None:
    """Why this module stays as it is, if the user may have expected otherwise."""
    kind = type(layer).__name__
    if isinstance(layer, torch.jit.ScriptModule):
        name = getattr(layer, "original_name", "")
        return "it is compiled by TorchScript" if name in LAYERS else None
    if kind.startswith(LACKING):
        return f"Oriel has no {kind}"
    if not isinstance(layer, STOCK) or isinstance(layer, CONVERTED):
        return None
    # PyTorch changes the class of these two later, and expects to find its own.
    if isinstance(layer, LazyModuleMixin):
        return "it is lazy; convert it after its first call"
    if is_parametrized(layer):
        return "it is parametrized; convert it before that is done"
    for method in ("forward", "_conv_forward"):
        if has_its_own(layer, method):
            return f"it has a {method} of its own"
    if any(parameter.is_complex() for parameter in layer.parameters()):
        return "its weights are complex"
    return None


def has_layers_to_fuse(layer: torch.nn.Module) -> bool:
    return (
        isinstance(layer, torch.nn.Sequential)
        and not has_its_own(layer, "forward")
        and not is_parametrized(layer)
        and any(nn._may_fuse(*pair) for pair in itertools.pairwise(layer))
    )


def swap_class(layer: torch.nn.Module) -> None:
    kind: Any = type(layer)
    layer.__class__ = converted_class(kind)


def convert(
    model: Model,
    *,
    where: Callable[[str, torch.nn.Module], bool] | None = None,
    fuse: bool = True,
) -> Model:
    """Makes the model's convolution and pooling layers run Oriel, in place, and returns the model.

    Each layer stays the same object, so its parameters, hooks and `state_dict` keys do too, and an
    optimizer that was made earlier still works. If `where` is given, only the modules for which
    `where(name, module)` is true are looked at. One `ConversionWarning` lists the convolution and
    pooling layers among them that had to be left alone.

    With `fuse`, a `Sequential` in which a batch normalization or an activation follows a converted
    convolution becomes `oriel.torch.nn.Sequential`, which runs them as one in inference.
    """
    chosen = [each for each in model.named_modules() if not where or where(*each)]
    left = []
    for name, layer in chosen:
        if reason := obstacle(layer):
            left.append(f"\n  {name or 'the model itself'}: {reason}")
        elif isinstance(layer, STOCK) and not isinstance(layer, CONVERTED):
            swap_class(layer)
    for _, layer in chosen:
        if fuse and has_layers_to_fuse(layer):
            swap_class(layer)
    if left:
        message = f"Oriel left these layers alone:{''.join(left)}"
        warnings.warn(message, ConversionWarning, stacklevel=2)
    return model
