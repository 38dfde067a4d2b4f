"""Whether a convolution may use TF32, as PyTorch's setting for its own convolutions says.

Each run asks again, as those of PyTorch's convolutions do. So a gradient follows the setting of the
backward pass, and compiled code follows a change without being compiled again.
"""

from typing import Any

import torch

from .._abi import Math


def is_on_gpu(tensor: torch.Tensor) -> bool:
    return bool(tensor.is_cuda)


def allows_tf32() -> bool:
    """Setting `allow_tf32` sets the newer `fp32_precision` too, so reading that is always right.
    Reading `allow_tf32` raises an exception once a program has made the two differ."""
    cudnn: Any = torch.backends.cudnn
    if hasattr(cudnn, "conv"):
        return bool(cudnn.conv.fp32_precision == "tf32")
    return bool(cudnn.allow_tf32)


def math_for(tensor: torch.Tensor, autocast_dtype: torch.dtype | None = None) -> Math:
    is_f32 = (autocast_dtype or tensor.dtype) == torch.float32
    return Math.TF32 if is_f32 and is_on_gpu(tensor) and allows_tf32() else Math.EXACT
