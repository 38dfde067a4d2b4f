"""The layers that `convert` puts in a model. Each is the `torch.nn` class of the same name, with
its constructor, parameters and state, and a `forward` that runs Oriel."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, is_grad_enabled, nn
from torch.compiler import is_compiling

from .._abi import Boundary
from . import _calls, _fusion

__all__ = [
    "AdaptiveAvgPool1d",
    "AdaptiveAvgPool2d",
    "AdaptiveAvgPool3d",
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3d",
    "AvgPool1d",
    "AvgPool2d",
    "AvgPool3d",
    "Conv1d",
    "Conv2d",
    "Conv3d",
    "ConvTranspose1d",
    "ConvTranspose2d",
    "ConvTranspose3d",
    "MaxPool1d",
    "MaxPool2d",
    "MaxPool3d",
    "MaxUnpool1d",
    "MaxUnpool2d",
    "MaxUnpool3d",
    "Sequential",
]

# PyTorch's reflect is Oriel's too. SciPy calls it mirror.
_BOUNDARIES = {
    "zeros": int(Boundary.ZERO),
    "reflect": int(Boundary.REFLECT),
    "replicate": int(Boundary.REPLICATE),
    "circular": int(Boundary.WRAP),
}


class _Layer:
    _axes: int

    def _get_name(self) -> str:
        """A printed model shows which layers are converted."""
        name = type(self).__name__
        return f"oriel.{name}" if type(self).__module__ == __name__ else name


class _Conv(_Layer):
    def _options(self: Any) -> tuple[Any, ...]:
        return self.stride, self.padding, self.dilation, self.groups, _BOUNDARIES[self.padding_mode]

    def _conv_forward(self: Any, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return _calls.conv(self._axes, input, weight, bias, *self._options())

    def _forward_with(self: Any, input: Any, after: list[nn.Module]) -> tuple[Tensor, int]:
        """Gives the output, and how many of the layers `after` this one it includes."""
        if isinstance(input, Tensor) and self._is_plain():
            operands = (input, self.weight, self.bias)
            if call := _calls.direct_conv(self._axes, operands, self._options()):
                return _fusion.run(call, operands, after)
        return self(input), 0

    def _is_plain(self: Any) -> bool:
        """A subclass or a hook may do more than a convolution."""
        return (
            type(self).forward in (nn.Conv1d.forward, nn.Conv2d.forward, nn.Conv3d.forward)
            and getattr(self._conv_forward, "__func__", None) is _Conv._conv_forward
            and _fusion.is_unobserved(self)
        )


def _may_fuse(layer: nn.Module, following: nn.Module) -> bool:
    return isinstance(layer, _Conv) and _fusion.may_follow(following)


class Sequential(_Layer, nn.Sequential):
    """With gradients off, a convolution does the batch normalization and activation after it."""

    def forward(self, input: Any) -> Any:
        if is_grad_enabled() or is_compiling():
            return super().forward(input)
        layers: list[Any] = list(self)
        while layers:
            layer = layers.pop(0)
            if layers and _may_fuse(layer, layers[0]):
                input, taken = layer._forward_with(input, layers)
                del layers[:taken]
            else:
                input = layer(input)
        return input


class _ConvTranspose(_Layer):
    def forward(self: Any, input: Tensor, output_size: list[int] | None = None) -> Tensor:
        window = (self.stride, self.padding, self.kernel_size, self._axes, self.dilation)
        output_padding = self._output_padding(input, output_size, *window)
        geometry = (self.stride, self.padding, output_padding, self.groups, self.dilation)
        return _calls.conv_transpose(self._axes, input, self.weight, self.bias, *geometry)


class _MaxPool(_Layer):
    def forward(self: Any, input: Tensor) -> Any:
        window = (self.kernel_size, self.stride, self.padding, self.dilation)
        return _calls.max_pool(self._axes, input, *window, self.ceil_mode, self.return_indices)


class _AvgPool(_Layer):
    def forward(self: Any, input: Tensor) -> Tensor:
        window = (self.kernel_size, self.stride, self.padding, self.ceil_mode)
        divisor = self.divisor_override if self._axes > 1 else None
        return _calls.avg_pool(self._axes, input, *window, self.count_include_pad, divisor)


class _AdaptiveMaxPool(_Layer):
    def forward(self: Any, input: Tensor) -> Any:
        return _calls.adaptive_max_pool(self._axes, input, self.output_size, self.return_indices)


class _AdaptiveAvgPool(_Layer):
    def forward(self: Any, input: Tensor) -> Tensor:
        return _calls.adaptive_avg_pool(self._axes, input, self.output_size)


class _MaxUnpool(_Layer):
    def forward(
        self: Any, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None
    ) -> Tensor:
        window = (self.kernel_size, self.stride, self.padding)
        return _calls.max_unpool(self._axes, input, indices, *window, output_size)


class Conv1d(_Conv, nn.Conv1d):
    _axes = 1


class Conv2d(_Conv, nn.Conv2d):
    _axes = 2


class Conv3d(_Conv, nn.Conv3d):
    _axes = 3


class ConvTranspose1d(_ConvTranspose, nn.ConvTranspose1d):
    _axes = 1


class ConvTranspose2d(_ConvTranspose, nn.ConvTranspose2d):
    _axes = 2


class ConvTranspose3d(_ConvTranspose, nn.ConvTranspose3d):
    _axes = 3


class MaxPool1d(_MaxPool, nn.MaxPool1d):
    _axes = 1


class MaxPool2d(_MaxPool, nn.MaxPool2d):
    _axes = 2


class MaxPool3d(_MaxPool, nn.MaxPool3d):
    _axes = 3


class AvgPool1d(_AvgPool, nn.AvgPool1d):
    _axes = 1


class AvgPool2d(_AvgPool, nn.AvgPool2d):
    _axes = 2


class AvgPool3d(_AvgPool, nn.AvgPool3d):
    _axes = 3


class AdaptiveMaxPool1d(_AdaptiveMaxPool, nn.AdaptiveMaxPool1d):
    _axes = 1


class AdaptiveMaxPool2d(_AdaptiveMaxPool, nn.AdaptiveMaxPool2d):
    _axes = 2


class AdaptiveMaxPool3d(_AdaptiveMaxPool, nn.AdaptiveMaxPool3d):
    _axes = 3


class AdaptiveAvgPool1d(_AdaptiveAvgPool, nn.AdaptiveAvgPool1d):
    _axes = 1


class AdaptiveAvgPool2d(_AdaptiveAvgPool, nn.AdaptiveAvgPool2d):
    _axes = 2


class AdaptiveAvgPool3d(_AdaptiveAvgPool, nn.AdaptiveAvgPool3d):
    _axes = 3


class MaxUnpool1d(_MaxUnpool, nn.MaxUnpool1d):
    _axes = 1


class MaxUnpool2d(_MaxUnpool, nn.MaxUnpool2d):
    _axes = 2


class MaxUnpool3d(_MaxUnpool, nn.MaxUnpool3d):
    _axes = 3
