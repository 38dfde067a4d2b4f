"""Inference of a convolution in one kernel with the batch normalization and activation after it.

The normalization's scale and bias are worked out at each call, so that a CUDA graph follows a
change of the weights or the statistics as it does without fusion.
"""

import math
from typing import Any

from torch import Tensor, nn
from torch.nn.modules import module as modules

from .._abi import Activation, BatchNorm
from .._library import library
from . import _conv
from ._direct import facts_of, find, keep
from ._direct_conv import Convolution
from ._run import DTYPES, Form, TensorPlan, form_of, planned, strided

NORMS = {nn.BatchNorm1d: 3, nn.BatchNorm2d: 4, nn.BatchNorm3d: 5}  # With their inputs' ranks.
ACTIVATIONS = {
    nn.ReLU: Activation.RELU,
    nn.LeakyReLU: Activation.LEAKY_RELU,
    nn.SiLU: Activation.SILU,
    nn.GELU: Activation.GELU,
    nn.Sigmoid: Activation.SIGMOID,
    nn.ReLU6: Activation.RELU6,
    nn.Hardswish: Activation.HARDSWISH,
}

Epilogue = tuple[Activation, float]  # With the slope of a leaky one.
NO_EPILOGUE = (Activation.NONE, 0.0)


def is_unobserved(layer: nn.Module) -> bool:
    """Whether calling the layer does nothing but what its class's `forward` does."""
    return not (
        layer._forward_hooks
        or layer._forward_pre_hooks
        or modules._global_forward_hooks
        or modules._global_forward_pre_hooks
        or "forward" in vars(layer)
    )


def epilogue_of(layer: Any) -> Epilogue | None:
    """What the output stage would do in place of this layer, if it can."""
    activation = ACTIVATIONS.get(type(layer))
    if activation is None or not is_unobserved(layer):
        return None
    if activation == Activation.LEAKY_RELU:
        slope = layer.negative_slope  # The library would take 0 for its default.
        return (activation, slope) if slope and math.isfinite(slope) else None
    is_exact = activation != Activation.GELU or layer.approximate == "none"
    return (activation, 0.0) if is_exact else None


def vectors_of(layer: Any, rank: int) -> tuple[Any, ...]:
    """The mean, variance, weight and bias of a normalization that can be fused, or else nothing."""
    if NORMS.get(type(layer)) != rank or layer.training or not is_unobserved(layer):
        return ()
    mean, variance = layer.running_mean, layer.running_var
    is_known = mean is not None and variance is not None and 0 < layer.eps < math.inf
    return (mean, variance, layer.weight, layer.bias) if is_known else ()


def plan_fused(
    input: Form, weight: Form, settings: tuple[Any, ...], epilogue: Epilogue, has_scale: bool
) -> TensorPlan:
    desc = _conv.describe(strided("input", input), strided("weight", weight), settings)
    desc.activation, desc.leaky_slope = epilogue
    desc.has_scale = has_scale
    return TensorPlan("conv", desc, len(input[1]))


class Fused:
    """It serves the operands that `call` does, with vectors of the forms of the first."""

    def __init__(self, call: Convolution, vectors: tuple[Any, ...], epilogue: Epilogue) -> None:
        lengths, _, dtype = call.plan.output
        self.call, self.result = call, (lengths[1:2], (1,), dtype)
        self.dtype = vectors[0].dtype if vectors else dtype
        form = (self.dtype, lengths[1:2], (1,))
        self.is_possible = (
            self.dtype.is_floating_point
            and self.dtype in DTYPES
            and all(
                each is None or (form_of(each), each.device) == (form, call.device)
                for each in vectors
            )
        )
        self.plan = planned(call.device, plan_fused, *call.problem, epilogue, bool(vectors))

    def fold(self, conv_bias: Any, epsilon: float, *vectors: Any) -> tuple[Tensor, Tensor]:
        place, (lengths, _, dtype) = self.call.place, self.result
        if conv_bias is not None:
            conv_bias = conv_bias.to(self.dtype).contiguous()
        addresses = [None if each is None else each.data_ptr() for each in (*vectors, conv_bias)]
        norm = BatchNorm(DTYPES[self.dtype], DTYPES[dtype], *lengths, *addresses, epsilon)
        scale, bias = place.empty(*self.result), place.empty(*self.result)
        library().oriel_fold_batch_norm(norm, scale.data_ptr(), bias.data_ptr(), place.stream())
        return scale, bias

    def compute(self, input: Tensor, weight: Tensor, bias: Any, *norm: Any) -> Tensor:
        call, scale = self.call, None
        if call.input_copy:
            input = call.adapted(input)
        weight = call.copied(weight, call.weight_copy)
        if norm:
            scale, bias = self.fold(bias, *norm)
        else:
            bias = call.copied(bias, call.bias_copy)
        return self.plan.compute(call.place, input, weight, bias, scale=scale)[0]


def may_follow(layer: Any) -> bool:
    return type(layer) in NORMS or type(layer) in ACTIVATIONS


def run(call: Convolution, operands: tuple[Any, ...], after: list[Any]) -> tuple[Tensor, int]:
    """Gives the output, and how many of the layers `after` the convolution it includes."""
    vectors = vectors_of(after[0], operands[0].ndim)
    facts = facts_of(*vectors)
    taken = int(bool(vectors))
    epilogue = epilogue_of(after[taken]) if taken < len(after) else None
    taken += bool(epilogue)
    if not taken or facts is None:
        return call.run(*operands), 0
    key = (call, facts, epilogue)
    fused = find(key) or keep(Fused(call, vectors, epilogue or NO_EPILOGUE), key)
    if not fused.is_possible:  # The normalization then says what is wrong.
        return call.run(*operands), 0
    norm = (after[0].eps, *vectors) if vectors else ()
    return call.place.call(fused.compute, *operands, *norm), taken
