"""include/oriel/oriel.h in ctypes: its enums, its structs and its functions' signatures.

`oriel_pool_desc` is `PoolDesc`, `ORIEL_POOL_MAX` is `PoolOp.MAX`, and fields keep their names.
"""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_void_p,
)
from enum import IntEnum
from typing import TYPE_CHECKING, Any


class Status(IntEnum):
    OK = 0
    INVALID = 1
    UNSUPPORTED = 2
    RUNTIME_ERROR = 3
    NO_DEVICE = 4
    OUT_OF_MEMORY = 5


class Dtype(IntEnum):
    DEFAULT = 0
    F32 = 1
    F16 = 2
    BF16 = 3
    F64 = 4
    U8 = 5
    I8 = 6
    U16 = 7
    I16 = 8
    I32 = 9
    I64 = 10


class Layout(IntEnum):
    DEFAULT = 0
    CHANNELS_FIRST = 1
    CHANNELS_LAST = 2
    STRIDED = 3


class Boundary(IntEnum):
    """`REFLECT` is PyTorch's reflect and SciPy's mirror. SciPy's reflect is `SYMMETRIC`."""

    DEFAULT = 0
    ZERO = 0
    REPLICATE = 1
    REFLECT = 2
    SYMMETRIC = 3
    WRAP = 4
    CONSTANT = 5


class Padding(IntEnum):
    GIVEN = 0
    SAME = 1


class PoolOp(IntEnum):
    MAX = 0
    MIN = 1
    AVG = 2
    SUM = 3


class Activation(IntEnum):
    NONE = 0
    RELU = 1
    LEAKY_RELU = 2
    SILU = 3
    GELU = 4
    SIGMOID = 5
    RELU6 = 6
    HARDSWISH = 7


class Math(IntEnum):
    EXACT = 0
    TF32 = 1


class Struct(Structure):
    """Refuses a misspelt field, which ctypes would keep as a plain attribute."""

    __slots__ = ()

    def __setattr__(self, name: str, value: Any) -> None:
        getattr(type(self), name)
        super().__setattr__(name, value)


c_enum = c_int32
PerAxis = c_int64 * 3
GEOMETRY = tuple((name, PerAxis) for name in ("stride", "dilation", "pad_before", "pad_after"))


class Tensor(Struct):
    _fields_ = (
        ("dtype", c_enum),
        ("layout", c_enum),
        ("lengths", c_int64 * 5),
        ("strides", c_int64 * 5),
        ("reserved", c_int64 * 4),
    )


class Selection(Struct):
    _fields_ = (
        ("instance", c_char_p),
        ("timed", c_bool),
        ("copy_bytes", c_size_t),
        ("reserved", c_int64 * 3),
    )


class PoolDesc(Struct):
    _fields_ = (
        ("op", c_enum),
        ("spatial_axes", c_int32),
        ("input", Tensor),
        ("output", Tensor),
        ("indices", Tensor),
        ("window", PerAxis),
        *GEOMETRY,
        ("ceil_mode", c_bool),
        ("count_pad", c_bool),
        ("selection", Selection),
        ("padding", c_enum),
        ("boundary", c_enum),
        ("axis_boundary", c_enum * 3),
        ("pad_value", c_double),
        ("divisor", c_double),
        ("adaptive", PerAxis),
        ("reserved", c_int64 * 8),
    )


class ConvDesc(Struct):
    _fields_ = (
        ("boundary", c_enum),
        ("spatial_axes", c_int32),
        ("input", Tensor),
        ("weight", Tensor),
        ("output", Tensor),
        *GEOMETRY,
        ("groups", c_int64),
        ("activation", c_enum),
        ("leaky_slope", c_double),
        ("selection", Selection),
        ("padding", c_enum),
        ("axis_boundary", c_enum * 3),
        ("pad_value", c_double),
        ("separable", PerAxis),
        ("math", c_enum),
        ("has_scale", c_bool),
        ("has_residual", c_bool),
        ("reserved", c_int64 * 9),
    )


class ConvTransposedDesc(Struct):
    _fields_ = (
        ("activation", c_enum),
        ("spatial_axes", c_int32),
        ("input", Tensor),
        ("weight", Tensor),
        ("output", Tensor),
        *GEOMETRY,
        ("output_padding", PerAxis),
        ("groups", c_int64),
        ("leaky_slope", c_double),
        ("selection", Selection),
        ("math", c_enum),
        ("has_scale", c_bool),
        ("has_residual", c_bool),
        ("reserved", c_int64 * 15),
    )


class PoolBwdDesc(Struct):
    _fields_ = (
        ("forward", PoolDesc),
        ("grad", Tensor),
        ("output", Tensor),
        ("unpool", c_bool),
        ("selection", Selection),
        ("reserved", c_int64 * 16),
    )


class ConvBwdDesc(Struct):
    _fields_ = (
        ("forward", ConvDesc),
        ("grad", Tensor),
        ("output", Tensor),
        ("selection", Selection),
        ("reserved", c_int64 * 16),
    )


class PlanInfo(Struct):
    _fields_ = (
        ("output", Tensor),
        ("indices", Tensor),
        ("input_bytes", c_size_t),
        ("weight_bytes", c_size_t),
        ("output_bytes", c_size_t),
        ("indices_bytes", c_size_t),
        ("workspace_bytes", c_size_t),
        ("instance", c_char_p),
        ("packed_weight_bytes", c_size_t),
        ("grad_bytes", c_size_t),
        ("reserved", c_int64 * 14),
    )


class Box(Struct):
    _fields_ = (("start", PerAxis), ("lengths", PerAxis), ("reserved", c_int64 * 4))


class Part(Struct):
    _fields_ = (
        ("input", Box),
        ("output", Box),
        ("pad_before", PerAxis),
        ("pad_after", PerAxis),
        ("reserved", c_int64 * 16),
    )


class Buffers(Struct):
    # One is filled in for every run, where the check of its names would double the cost.
    if not TYPE_CHECKING:
        __setattr__ = Structure.__setattr__

    _fields_ = (
        ("input", c_void_p),
        ("output", c_void_p),
        ("indices", c_void_p),
        ("weight", c_void_p),
        ("bias", c_void_p),
        ("workspace", c_void_p),
        ("workspace_bytes", c_size_t),
        ("packed_weight", c_void_p),
        ("grad", c_void_p),
        ("bias_grad", c_void_p),
        ("scale", c_void_p),
        ("residual", c_void_p),
        ("reserved", c_int64 * 3),
    )


class BatchNorm(Struct):
    if not TYPE_CHECKING:
        __setattr__ = Structure.__setattr__  # As for Buffers.

    _fields_ = (
        ("dtype", c_enum),
        ("result_dtype", c_enum),
        ("channels", c_int64),
        ("mean", c_void_p),
        ("variance", c_void_p),
        ("weight", c_void_p),
        ("bias", c_void_p),
        ("conv_bias", c_void_p),
        ("epsilon", c_double),
        ("reserved", c_int64 * 8),
    )


class DeviceInfo(Struct):
    _fields_ = (
        ("name", c_char * 256),
        ("platform", c_char * 16),
        ("device", c_int32),
        ("device_count", c_int32),
        ("compute_units", c_int32),
        ("wave_size", c_int32),
        ("cache_bytes", c_size_t),
        ("memory_bytes", c_size_t),
        ("free_memory_bytes", c_size_t),
        ("last_cache_bytes", c_size_t),
        ("architecture", c_char * 32),
        ("reserved", c_int64 * 11),
    )


EnqueueFn = CFUNCTYPE(c_enum, c_void_p, c_int, c_void_p)

# Each function's result, and then its parameters.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "oriel_version": (c_char_p,),
    "oriel_last_error": (c_char_p,),
    "oriel_dtype_size": (c_size_t, c_enum),
    "oriel_dtype_name": (c_char_p, c_enum),
    "oriel_plan_pool": (Status, POINTER(PoolDesc), POINTER(c_void_p)),
    "oriel_plan_conv": (Status, POINTER(ConvDesc), POINTER(c_void_p)),
    "oriel_plan_conv_transposed": (Status, POINTER(ConvTransposedDesc), POINTER(c_void_p)),
    "oriel_plan_pool_bwd": (Status, POINTER(PoolBwdDesc), POINTER(c_void_p)),
    "oriel_plan_conv_bwd_data": (Status, POINTER(ConvBwdDesc), POINTER(c_void_p)),
    "oriel_plan_conv_bwd_weight": (Status, POINTER(ConvBwdDesc), POINTER(c_void_p)),
    "oriel_plan_destroy": (None, c_void_p),
    "oriel_plan_get_info": (POINTER(PlanInfo), c_void_p),
    "oriel_plan_candidate": (c_char_p, c_void_p, c_int),
    "oriel_instance_name": (c_char_p, c_int),
    "oriel_plan_explain": (c_size_t, c_void_p, c_char_p, c_size_t),
    "oriel_pool_part": (Status, POINTER(PoolDesc), POINTER(Box), POINTER(Part)),
    "oriel_conv_part": (Status, POINTER(ConvDesc), POINTER(Box), POINTER(Part)),
    "oriel_run": (Status, c_void_p, POINTER(Buffers), c_void_p),
    "oriel_pack_weight": (Status, c_void_p, c_void_p, c_void_p, c_void_p),
    "oriel_fold_batch_norm": (Status, POINTER(BatchNorm), c_void_p, c_void_p, c_void_p),
    "oriel_get_device_info": (Status, POINTER(DeviceInfo)),
    "oriel_set_device": (Status, c_int),
    "oriel_malloc": (Status, POINTER(c_void_p), c_size_t),
    "oriel_free": (Status, c_void_p),
    "oriel_host_malloc": (Status, POINTER(c_void_p), c_size_t),
    "oriel_host_free": (Status, c_void_p),
    "oriel_copy": (Status, c_void_p, c_void_p, c_size_t),
    "oriel_copy_async": (Status, c_void_p, c_void_p, c_size_t, c_void_p),
    "oriel_stream_create": (Status, POINTER(c_void_p)),
    "oriel_stream_destroy": (Status, c_void_p),
    "oriel_synchronize": (Status, c_void_p),
    "oriel_time": (Status, EnqueueFn, c_void_p, c_int, POINTER(c_double)),
}
