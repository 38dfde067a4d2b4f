"""Direct calls of poolings, and of their gradients."""

from typing import Any

import torch
from torch import Tensor, is_grad_enabled
from torch.autograd import profiler

from .._torch_device import device_of, require_same_device
from . import _pool
from ._direct import facts_of, find, keep, recorded
from ._operator import Gradients
from ._run import form_of, in_layout, planned


class Pool:
    """It serves every input that has the type, lengths, strides and device of the first."""

    def __init__(
        self,
        input: Tensor,
        index_dtype: torch.dtype | None,
        arguments: tuple[Any, ...],
        returns_indices: bool,
    ) -> None:
        self.arguments, self.channels_last = _pool.hashable(arguments), arguments[-1]
        self.returns_indices, self.shape = returns_indices, tuple(input.shape)
        self.device, self.place = input.device, device_of(input.device)
        read = in_layout(input, self.channels_last)
        self.copies = read is not input
        problem = (form_of(read), index_dtype, *self.arguments)
        self.plan = planned(self.device, _pool.plan_forward, *problem)

    def run(self, input: Tensor) -> Any:
        if (input.requires_grad and is_grad_enabled()) or profiler._is_profiler_enabled:
            return apply(input, self)
        results = self.compute(input)
        return results if self.returns_indices else results[0]

    def compute(self, input: Tensor) -> tuple[Tensor, Tensor | None]:
        if self.copies:
            input = in_layout(input, self.channels_last)
        return self.place.call(self.plan.compute, self.place, input)


class Backward:
    def __init__(self, layer: Pool, grad: Tensor, indices: Tensor | None) -> None:
        require_same_device("grad", grad, layer.device)
        require_same_device("indices", indices, layer.device)
        self.place = layer.place
        forms = (form_of(grad), None if indices is None else form_of(indices))
        self.plan = planned(
            layer.device, _pool.plan_backward, *forms, layer.shape, *layer.arguments
        )

    def compute(self, grad: Tensor, indices: Tensor | None) -> Tensor:
        return self.plan.compute(self.place, grad=grad, indices=indices)[0]


def forward(ctx: Any, input: Tensor, layer: Pool) -> Any:
    output, indices = layer.compute(input)
    ctx.layer = layer
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(indices)
    return (output, indices) if layer.returns_indices else output


def backward(ctx: Any, grad: Tensor | None, *_: None) -> Gradients:
    if grad is None:
        return None, None
    layer, (indices,) = ctx.layer, ctx.saved_tensors
    grad = in_layout(grad, layer.channels_last)
    facts = None if is_grad_enabled() else facts_of(grad, indices)
    if facts is None:
        return _pool.pool_bwd(grad, indices, layer.shape, *layer.arguments), None
    key = (layer, facts)
    call = find(key) or keep(Backward(layer, grad, indices), key)
    return layer.place.call(call.compute, grad, indices), None


apply = recorded("oriel::pool", forward, backward)
