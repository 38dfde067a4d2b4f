"""Direct calls of convolutions, and of their gradients.

Autocast's copies of the weights and the bias are made inside the autograd function. So autograd
records no casts, and the library writes the gradients of f32 weights as f32.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from torch import Tensor, is_grad_enabled
from torch.autograd import profiler

from .._torch_device import device_of, require_same_device
from . import _conv
from ._direct import facts_of, find, keep, recorded
from ._math import math_for
from ._operator import Gradients
from ._run import (
    Allocation,
    TensorPlan,
    cast,
    cast_input,
    form_of,
    in_layout,
    is_channels_last,
    planned,
)


class Kind(NamedTuple):
    """An ordinary convolution, or a transposed one."""

    operator: Callable[..., Any]
    plan: Callable[..., TensorPlan]
    differentiate: Callable[..., Gradients]
    apply: Callable[..., Any]
    is_transposed: bool


def copy_of(given: Tensor | None, needed: Tensor | None) -> Allocation | None:
    if needed is None or needed is given:
        return None
    return tuple(needed.shape), needed.stride(), needed.dtype


class Convolution:
    """It serves all operands that have the types, lengths, strides and device of the first."""

    def __init__(
        self,
        kind: Kind,
        operands: tuple[Tensor, Tensor, Tensor | None],
        autocast_dtype: torch.dtype | None,
        geometry: tuple[Any, ...],
    ) -> None:
        _conv.require_one_device(*operands)
        self.kind, self.autocast_dtype, self.geometry = kind, autocast_dtype, geometry
        self.device, self.channels_last = operands[0].device, geometry[-1]
        self.place = device_of(self.device)
        with torch.no_grad():
            input, weight = self.adapted(operands[0]), cast(operands[1], autocast_dtype)
            self.problem = (form_of(input), form_of(weight), _conv.settings_of(input, geometry))
            self.plan = planned(self.device, kind.plan, *self.problem)
            channels = self.plan.output[0][1]
            bias = _conv.checked_bias(cast(operands[2], autocast_dtype), input, channels)
        self.input_copy, self.weight_copy, self.bias_copy = map(
            copy_of, operands, (input, weight, bias)
        )
        self.shapes = (tuple(input.shape), tuple(weight.shape))
        self.weight_is_channels_last = is_channels_last(weight)
        self.gradient_dtype = torch.float32 if operands[1].dtype == torch.float32 else weight.dtype
        self.has_surplus = kind.is_transposed and any(_conv.untransposed(geometry)[1])

    def adapted(self, input: Tensor) -> Tensor:
        input = cast_input(input, self.autocast_dtype, self.channels_last)
        return in_layout(input, self.channels_last)

    def run(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if self.input_copy:  # Autograd records this, and keeps the copy in place of the input.
            input = self.adapted(input)
        output: Tensor
        if is_grad_enabled() or profiler._is_profiler_enabled:
            output, _ = self.kind.apply(input, weight, bias, self)
        else:
            output, _ = self.place.call(self.compute, input, weight, bias)
        return output

    def copied(self, tensor: Any, copy: Allocation | None) -> Any:
        return self.place.empty(*copy).copy_(tensor) if copy else tensor

    def compute(self, input: Tensor, weight: Tensor, bias: Any) -> tuple[Tensor, Tensor]:
        """Gives the output, and the weights as they were read."""
        weight, bias = self.copied(weight, self.weight_copy), self.copied(bias, self.bias_copy)
        return self.plan.compute(self.place, input, weight, bias)[0], weight


class Backward:
    """The gradients that a convolution needs, for one form of `grad` and of the saved tensors."""

    def __init__(self, layer: Convolution, needs: tuple[bool, ...], *operands: Any) -> None:
        for name, tensor in zip(("grad", "input", "weight"), operands, strict=True):
            require_same_device(name, tensor, layer.device)
        self.layer, self.is_transposed = layer, layer.kind.is_transposed
        grad, input = self.adapted(*operands[:2])
        self.copies = grad is not operands[0] or input is not operands[1]
        geometry = _conv.untransposed(layer.geometry)[0] if self.is_transposed else layer.geometry
        self.settings = _conv.settings_of(grad, geometry)
        # An ordinary convolution's weight gradient brings the bias's with it.
        self.sums_bias = needs[2] and (self.is_transposed or not needs[1])
        has_bias = needs[2] and not self.sums_bias
        self.data = self.plan_data(grad, operands[2]) if needs[0] else None
        self.weights = self.plan_weights(grad, input, has_bias) if needs[1] else None

    def adapted(self, grad: Tensor, input: Any) -> tuple[Tensor, Any]:
        grad = in_layout(grad, self.layer.channels_last)
        return grad, None if input is None else in_layout(input, self.layer.channels_last)

    def plan_data(self, grad: Tensor, weight: Tensor) -> TensorPlan:
        device, forms = self.layer.device, (form_of(grad), form_of(weight))
        if self.is_transposed:
            return planned(device, _conv.plan_forward, *forms, self.settings)
        return planned(device, _conv.plan_data, *forms, self.layer.shapes[0], self.settings)

    def plan_weights(self, grad: Tensor, input: Tensor, has_bias: bool) -> TensorPlan:
        layer = self.layer
        tensors = (input, grad) if self.is_transposed else (grad, input)
        result = (layer.shapes[1], layer.weight_is_channels_last, has_bias, layer.gradient_dtype)
        problem = (*map(form_of, tensors), *result, self.settings)
        return planned(layer.device, _conv.plan_weight, *problem)

    def compute(self, grad: Any, input: Any, weight: Any) -> Gradients:
        if self.copies:
            grad, input = self.adapted(grad, input)
        place, input_grad, weight_grad, bias_grad = self.layer.place, None, None, None
        # In the convolution that leads back from a transposed one's output, `grad` is the input.
        read, incoming = (grad, input) if self.is_transposed else (input, grad)
        if self.data and self.is_transposed:
            input_grad, _ = self.data.compute(place, grad, weight)
        elif self.data:
            input_grad, _ = self.data.compute(place, weight=weight, grad=grad)
        if self.weights:
            weight_grad, bias_grad = self.weights.compute(place, read, grad=incoming)
        if self.sums_bias:
            bias_grad = _conv.channel_sums(grad, self.layer.gradient_dtype)
        return input_grad, weight_grad, bias_grad, None


def forward(
    ctx: Any, input: Tensor, weight: Tensor, bias: Tensor | None, layer: Convolution
) -> tuple[Tensor, Tensor | None]:
    """A saved copy of the weights is a second output, by which second derivatives reach them."""
    output, weight = layer.place.call(layer.compute, input, weight, bias)
    needs_input, needs_weight, _, _ = ctx.needs_input_grad
    ctx.layer = layer
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(input if needs_weight else None, weight if needs_input else None)
    return output, weight if layer.weight_copy and needs_input and needs_weight else None


def backward(ctx: Any, grad: Tensor | None, copy_grad: Tensor | None) -> Gradients:
    layer, needs, saved = ctx.layer, ctx.needs_input_grad, ctx.saved_tensors
    if grad is None:
        return None, copy_grad, None, None
    is_plain = copy_grad is None and not is_grad_enabled() and not layer.has_surplus
    if not (is_plain and (facts := facts_of(grad, *saved))):
        return by_operators(layer, needs, saved, grad, copy_grad)
    key = (layer, needs, facts, math_for(grad))
    call = find(key) or keep(Backward(layer, needs, grad, *saved), key)
    gradients: Gradients = layer.place.call(call.compute, grad, *saved)
    return gradients


def by_operators(
    layer: Convolution,
    needs: tuple[bool, ...],
    saved: tuple[Any, ...],
    grad: Tensor,
    copy_grad: Tensor | None,
) -> Gradients:
    ctx = SimpleNamespace(
        saved_tensors=saved,
        needs_input_grad=needs,
        shapes=layer.shapes,
        second_is_channels_last=layer.weight_is_channels_last,
        arguments=layer.geometry,
    )
    input_grad, weight_grad, bias_grad = layer.kind.differentiate(ctx, grad)
    if copy_grad is not None:
        weight_grad = copy_grad + weight_grad
    return input_grad, weight_grad, bias_grad, None


ORDINARY = Kind(
    _conv.conv,
    _conv.plan_forward,
    _conv.differentiate_forward,
    recorded("oriel::conv", forward, backward),
    is_transposed=False,
)
TRANSPOSED = Kind(
    _conv.conv_transposed,
    _conv.plan_transposed,
    _conv.differentiate_transposed,
    recorded("oriel::conv_transposed", forward, backward),
    is_transposed=True,
)
