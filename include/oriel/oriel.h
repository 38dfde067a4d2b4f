/* Oriel: pooling and convolution on the GPU, in 3D and 2D.
 *
 * Describe a problem, plan it once, run it as often as you like:
 *
 *     oriel_pool_desc desc = {.input.lengths = {1, 1, 64, 64, 64}, .window = {2, 2, 2}};
 *     oriel_plan *plan;
 *     oriel_plan_pool(&desc, &plan);
 *     oriel_run(plan, &(oriel_buffers){.input = x, .output = y}, stream);
 *
 * In every struct zero means the default. Later releases put new fields in the `reserved` words,
 * so start from a zeroed struct (any initialiser does that) and never name them.
 *
 * This header is C99 and C++, and needs no HIP or CUDA header. docs/api.md has the semantics. */
#ifndef ORIEL_ORIEL_H
#define ORIEL_ORIEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ORIEL_VERSION_MAJOR 0
#define ORIEL_VERSION_MINOR 1
#define ORIEL_VERSION_PATCH 0

#ifdef __GNUC__
#define ORIEL_API __attribute__((visibility("default")))
#else
#define ORIEL_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The version of the library that is linked, such as "0.1.0". */
ORIEL_API const char *oriel_version(void);

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum oriel_status {
    ORIEL_OK = 0,
    ORIEL_INVALID = 1,       /* The request makes no sense. */
    ORIEL_UNSUPPORTED = 2,   /* It makes sense, but this release or this instance cannot do it. */
    ORIEL_RUNTIME_ERROR = 3, /* The GPU runtime failed. */
    ORIEL_NO_DEVICE = 4,     /* This is a GPU build, and there is no GPU or no driver. */
    ORIEL_OUT_OF_MEMORY = 5
} oriel_status;

/* Why the calling thread's latest failed call failed: a sentence that names the field and its
 * value. It lasts until that thread's next failure. */
ORIEL_API const char *oriel_last_error(void);

/* ---- Tensors --------------------------------------------------------------------------------- */

/* Outputs, weights and bias have the input's type. The exception is that they are f32 where u8, i8,
 * u16 or i16 inputs are averaged, summed or filtered. */
typedef enum oriel_dtype {
    ORIEL_DTYPE_DEFAULT = 0, /* Input: f32. Output and weight: as above. Indices: none. */
    ORIEL_F32 = 1,
    ORIEL_F16 = 2,
    ORIEL_BF16 = 3,
    ORIEL_F64 = 4,
    ORIEL_U8 = 5,
    ORIEL_I8 = 6,
    ORIEL_U16 = 7,
    ORIEL_I16 = 8,
    ORIEL_I32 = 9, /* For indices, and for max and min pooling. */
    ORIEL_I64 = 10 /* For indices. */
} oriel_dtype;

/* Bytes in one element, and a name such as "f16". Zero and NULL for what is not a type. */
ORIEL_API size_t oriel_dtype_size(oriel_dtype dtype);
ORIEL_API const char *oriel_dtype_name(oriel_dtype dtype);

typedef enum oriel_layout {
    /* Strided if any stride is set. Otherwise packed, channels first; but an output is channels
     * last if the input's layout says so, and indices are if the output is. */
    ORIEL_LAYOUT_DEFAULT = 0,
    ORIEL_CHANNELS_FIRST = 1, /* Packed N,C,D,H,W. */
    ORIEL_CHANNELS_LAST = 2,  /* Packed N,D,H,W,C. */
    ORIEL_STRIDED = 3         /* As `strides` says, even if they are all zero. */
} oriel_layout;

/* Lengths and strides are in logical order whatever the layout: N,C,D,H,W, or N,C,H,W for a
 * problem with two spatial axes. Strides count elements, and are not negative. */
typedef struct oriel_tensor {
    oriel_dtype dtype;
    oriel_layout layout;
    int64_t lengths[5];
    int64_t strides[5];
    int64_t reserved[4];
} oriel_tensor;

/* ---- Problems -------------------------------------------------------------------------------- */

/* How planning picks an instance, which is a kernel with its compile-time choices.
 *
 * Timing allocates memory and waits for the device. That breaks a graph capture that another thread
 * has under way in the default (global) mode, so make timed plans before any capture starts. */
typedef struct oriel_selection {
    const char *instance; /* Use the instance of this name. Names may change between releases. */
    bool timed;           /* Time the candidates on scratch buffers, and keep the fastest. */
    /* The most workspace that a convolution may take for copies of its input and its output in
     * another layout, where that is faster. */
    size_t copy_bytes;
    int64_t reserved[3];
} oriel_selection;

/* What a window reads outside the input. Each goes on as far as needed, also where the padding is
 * longer than the axis. */
typedef enum oriel_boundary {
    ORIEL_BOUNDARY_DEFAULT = 0,   /* Nothing: zeros for a convolution, and pooling ignores it. */
    ORIEL_BOUNDARY_ZERO = 0,      /* The same. To pool real zeros, use the constant. */
    ORIEL_BOUNDARY_REPLICATE = 1, /* a a | a b c | c c */
    ORIEL_BOUNDARY_REFLECT = 2,   /* c b | a b c | b a: PyTorch's reflect, and SciPy's mirror. */
    ORIEL_BOUNDARY_SYMMETRIC = 3, /* b a | a b c | c b: SciPy's reflect. */
    ORIEL_BOUNDARY_WRAP = 4,      /* b c | a b c | a b */
    ORIEL_BOUNDARY_CONSTANT = 5   /* v v | a b c | v v, where v is `pad_value`. */
} oriel_boundary;

typedef enum oriel_padding {
    ORIEL_PADDING_GIVEN = 0, /* As `pad_before` and `pad_after` say. */
    /* Enough to make the output `in / stride` long, rounded up; an odd pad's extra goes after.
     * Leave `pad_before` and `pad_after` at zero. */
    ORIEL_PADDING_SAME = 1
} oriel_padding;

typedef enum oriel_pool_op {
    ORIEL_POOL_MAX = 0,
    ORIEL_POOL_MIN = 1,
    ORIEL_POOL_AVG = 2,
    ORIEL_POOL_SUM = 3
} oriel_pool_op;

/* Per-axis arrays hold D,H,W; with two spatial axes H,W; with one, W. */
typedef struct oriel_pool_desc {
    oriel_pool_op op;
    int32_t spatial_axes; /* 3 (the default), 2 or 1. */
    oriel_tensor input;
    oriel_tensor output; /* Planning works out the lengths, and checks them if you give them. */
    /* Max and min: set dtype to get them. ORIEL_I64 and ORIEL_I32 give the winner's position in its
     * volume. ORIEL_U8 and ORIEL_U16 are compact: they give its number in its window. */
    oriel_tensor indices;
    int64_t window[3];   /* Required, unless it is adaptive. */
    int64_t stride[3];   /* Default: the window. */
    int64_t dilation[3]; /* Default: 1. */
    int64_t pad_before[3];
    int64_t pad_after[3];
    bool ceil_mode; /* Round output lengths up. */
    bool count_pad; /* Average: the divisor counts taps in the padding too. */
    oriel_selection selection;
    oriel_padding padding;
    oriel_boundary boundary;
    oriel_boundary axis_boundary[3]; /* Default: `boundary`. */
    double pad_value; /* For the constant boundary. It is rounded to the input's type. */
    double divisor;   /* Average: divide by this. Default: by the number of taps. */
    /* Set any of these for adaptive pooling: the output's length, or 0 to keep the input's. Window
     * i goes from floor(i * in / out) up to ceil((i + 1) * in / out). Leave the window, stride,
     * dilation, padding and boundaries at zero. */
    int64_t adaptive[3];
    int64_t reserved[8];
} oriel_pool_desc;

typedef enum oriel_activation {
    ORIEL_ACTIVATION_NONE = 0,
    ORIEL_ACTIVATION_RELU = 1,
    ORIEL_ACTIVATION_LEAKY_RELU = 2,
    ORIEL_ACTIVATION_SILU = 3,
    ORIEL_ACTIVATION_GELU = 4, /* The exact form, with erf. */
    ORIEL_ACTIVATION_SIGMOID = 5,
    ORIEL_ACTIVATION_RELU6 = 6,
    ORIEL_ACTIVATION_HARDSWISH = 7
} oriel_activation;

typedef enum oriel_math {
    ORIEL_MATH_EXACT = 0,
    /* A dense f32 layer may round its operands to 11 significant bits, and use a matrix unit. Sums
     * stay in f32. Other problems, and GPUs with no such unit, stay exact. */
    ORIEL_MATH_TF32 = 1
} oriel_math;

/* Cross-correlation, and then `activation(scale[k] * sum + bias[k] + residual)`. There is a bias if
 * the run is given one. */
typedef struct oriel_conv_desc {
    oriel_boundary boundary;
    int32_t spatial_axes; /* 3 (the default), 2 or 1. */
    oriel_tensor input;
    oriel_tensor weight; /* K, C/groups, then the window. */
    oriel_tensor output; /* Planning works out the lengths, and checks them if you give them. */
    int64_t stride[3];   /* Default: 1. */
    int64_t dilation[3]; /* Default: 1. */
    int64_t pad_before[3];
    int64_t pad_after[3];
    int64_t groups; /* Default: 1. */
    oriel_activation activation;
    double leaky_slope; /* Default: 0.01. */
    oriel_selection selection;
    oriel_padding padding;
    oriel_boundary axis_boundary[3]; /* Default: `boundary`. */
    double pad_value; /* For the constant boundary. It is rounded to the input's type. */
    /* Set any of these for a separable filter: the taps of each axis's vector, or 0 for none. The
     * weights are then those vectors one after another, and every channel is filtered alone by the
     * same ones. Leave `weight` and `groups` at zero. */
    int64_t separable[3];
    oriel_math math;
    bool has_scale;    /* Every run is given `buffers.scale`. */
    bool has_residual; /* Likewise `buffers.residual`. */
    int64_t reserved[9];
} oriel_conv_desc;

/* Each input adds its weighted window to the output; then comes the output stage, as above. An
 * axis's output is `(in - 1) * stride + dilation * (window - 1) + 1` long, less its padding and
 * plus its `output_padding`. */
typedef struct oriel_conv_transposed_desc {
    oriel_activation activation;
    int32_t spatial_axes; /* 3 (the default), 2 or 1. */
    oriel_tensor input;
    oriel_tensor weight; /* C, K/groups, then the window: PyTorch's order. */
    oriel_tensor output; /* Planning works out the lengths, and checks them if you give them. */
    int64_t stride[3];   /* Default: 1. */
    int64_t dilation[3]; /* Default: 1. */
    int64_t pad_before[3];
    int64_t pad_after[3];
    int64_t output_padding[3]; /* Less than the stride or the dilation. */
    int64_t groups;            /* Default: 1. */
    double leaky_slope;        /* Default: 0.01. */
    oriel_selection selection;
    oriel_math math;
    bool has_scale;    /* Every run is given `buffers.scale`. */
    bool has_residual; /* Likewise `buffers.residual`. */
    int64_t reserved[15];
} oriel_conv_transposed_desc;

/* ---- Gradients ------------------------------------------------------------------------------- */

/* A backward descriptor holds the forward one, whose `selection` it ignores. A run reads `grad`,
 * the gradient of the forward output, and writes every element of `output`, the gradient that is
 * asked for. Both have the forward output's type, which must be a float. Their lengths are worked
 * out, and checked if you give them. By default each is packed, and is channels last if the layout
 * of its forward tensor says so. */

/* `output` is the gradient of the input. Max and min need `forward.indices`, which a run reads:
 * each gradient goes to the input that its index names, if that is in its window. */
typedef struct oriel_pool_bwd_desc {
    oriel_pool_desc forward;
    oriel_tensor grad;
    oriel_tensor output;
    bool unpool; /* Max and min: of the values that go to one input, keep the last, not the sum. */
    oriel_selection selection;
    int64_t reserved[16];
} oriel_pool_bwd_desc;

/* `output` is the gradient of the input or of the weights, as the planning function says. That of
 * the weights may also be f32 for f16 and bf16. `forward` has no activation, scale or residual, and
 * is not separable. */
typedef struct oriel_conv_bwd_desc {
    oriel_conv_desc forward;
    oriel_tensor grad;
    oriel_tensor output;
    oriel_selection selection;
    int64_t reserved[16];
} oriel_conv_bwd_desc;

/* ---- Planning -------------------------------------------------------------------------------- */

/* A validated problem and its instance, for the device that was current when it was made. It
 * never changes, so many threads may run it at once. It cannot be stored or sent elsewhere. */
typedef struct oriel_plan oriel_plan;

/* On failure `*plan` is NULL. A bad descriptor is reported as such even with no device. */
ORIEL_API oriel_status oriel_plan_pool(const oriel_pool_desc *desc, oriel_plan **plan);
ORIEL_API oriel_status oriel_plan_conv(const oriel_conv_desc *desc, oriel_plan **plan);
ORIEL_API oriel_status oriel_plan_conv_transposed(const oriel_conv_transposed_desc *desc,
                                                  oriel_plan **plan);
ORIEL_API oriel_status oriel_plan_pool_bwd(const oriel_pool_bwd_desc *desc, oriel_plan **plan);
ORIEL_API oriel_status oriel_plan_conv_bwd_data(const oriel_conv_bwd_desc *desc, oriel_plan **plan);
ORIEL_API oriel_status oriel_plan_conv_bwd_weight(const oriel_conv_bwd_desc *desc,
                                                  oriel_plan **plan);
ORIEL_API void oriel_plan_destroy(oriel_plan *plan); /* NULL is allowed. */

typedef struct oriel_plan_info {
    oriel_tensor output;    /* With type, layout, lengths and strides all filled in. */
    oriel_tensor indices;   /* Likewise; zeroed if there are none. */
    size_t input_bytes;     /* Each tensor's span, from its first element to its last. */
    size_t weight_bytes;    /* This and the input's are zero if a run does not read it. */
    size_t output_bytes;    /* Zero for an empty batch, but for a weight gradient. */
    size_t indices_bytes;   /* Zero if there are none. */
    size_t workspace_bytes; /* Usually zero, but for dense layers, large windows and passes. */
    const char *instance;
    size_t packed_weight_bytes; /* Zero if the instance reads the weights as they are. */
    size_t grad_bytes;          /* Zero unless the plan is for a gradient. */
    int64_t reserved[14];
} oriel_plan_info;

/* The result lasts as long as the plan. */
ORIEL_API const oriel_plan_info *oriel_plan_get_info(const oriel_plan *plan);

/* The name of each instance that supports the plan's problem, counting from 0; then NULL. */
ORIEL_API const char *oriel_plan_candidate(const oriel_plan *plan, int number);

/* Likewise for every instance in the library. Each operation and type has one called "naive". */
ORIEL_API const char *oriel_instance_name(int number);

/* Says why the plan has its instance, and then, on a line for each instance, what that one needs,
 * whether it suits the problem, or its estimate. The words are for people, and may change. As
 * snprintf does, it writes at most `size` bytes and returns the length of the whole text. */
ORIEL_API size_t oriel_plan_explain(const oriel_plan *plan, char *text, size_t size);

/* ---- Parts of a problem that is too large for one call --------------------------------------- */

/* A range along each spatial axis, in the order of a descriptor's per-axis arrays. */
typedef struct oriel_box {
    int64_t start[3];
    int64_t lengths[3]; /* Default: from `start` to the end of the axis. */
    int64_t reserved[4];
} oriel_box;

/* Take the whole problem's descriptor, give it the spatial lengths of `input` and this padding
 * (with ORIEL_PADDING_GIVEN), and change no other option. Run on that box of the input, it gives
 * the box `output` of the whole result: exactly for max and min, and otherwise from the same terms,
 * perhaps in another order.
 *
 * `output` is the box that was wanted, or a larger one if its windows alone would not reach the
 * input that they depend on: where they lie wholly in the padding, or reflect data beyond them.
 * Windows that wrap round an end of an axis need all of it, so their part has that whole axis.
 *
 * Indices count within `input`; add `input.start` to the coordinates of each that is not -1.
 * Axes are independent, so a caller may cut along some and leave the others as they were. */
typedef struct oriel_part {
    oriel_box input;
    oriel_box output;
    int64_t pad_before[3];
    int64_t pad_after[3];
    int64_t reserved[16];
} oriel_part;

/* What it takes to compute the box `wanted` of the output. These need no device. */
ORIEL_API oriel_status oriel_pool_part(const oriel_pool_desc *whole, const oriel_box *wanted,
                                       oriel_part *part);
ORIEL_API oriel_status oriel_conv_part(const oriel_conv_desc *whole, const oriel_box *wanted,
                                       oriel_part *part);

/* ---- Running --------------------------------------------------------------------------------- */

/* A hipStream_t or cudaStream_t. NULL is the default stream. */
typedef void *oriel_stream;

/* Device pointers, each aligned to its element. Some instances need 16 bytes; given less, a run
 * takes the best instance that does not. */
typedef struct oriel_buffers {
    const void *input; /* Of the gradients, only that of the weights reads it. */
    void *output;
    void *indices;      /* Pooling, if the plan has them. Backward pooling only reads them. */
    const void *weight; /* Convolution, but for the gradient of the weights. */
    const void *bias;   /* Convolution, optional: K packed values of the output's type. */
    void *workspace;    /* Aligned to 16 bytes, one for each run in flight. NULL works, slower. */
    size_t workspace_bytes;
    const void *packed_weight; /* Convolution, optional: from `oriel_pack_weight`. */
    const void *grad;          /* Gradients: that of the forward output. */
    void *bias_grad; /* With the gradient of the weights, optional: K packed values of its type. */
    const void *scale; /* With `has_scale`: K packed values of the output's type. */
    const void
        *residual; /* With `has_residual`: like the output, strides too. It may be `output`. */
    int64_t reserved[3];
} oriel_buffers;

/* Queues the work on `stream`. It never allocates or synchronises, so a graph can capture it. */
ORIEL_API oriel_status oriel_run(const oriel_plan *plan, const oriel_buffers *buffers,
                                 oriel_stream stream);

/* Most dense convolutions rearrange their weights at every run. If they are fixed, this queues that
 * work once, into `packed_weight_bytes` of device memory aligned to 16 bytes. A run of the same
 * plan that is given the result does not read `weight`. It is not for storing, or for another plan.
 *
 * If `packed_weight_bytes` is zero this does nothing, and a run ignores `packed_weight`. */
ORIEL_API oriel_status oriel_pack_weight(const oriel_plan *plan, const void *weight,
                                         void *packed_weight, oriel_stream stream);

/* A batch normalisation in inference: `weight * (x - mean) / sqrt(variance + epsilon) + bias`,
 * where x is a convolution's sum plus `conv_bias`. Each vector is `channels` packed values on the
 * device. */
typedef struct oriel_batch_norm {
    oriel_dtype dtype;        /* Of the vectors: f32 (the default), f16, bf16 or f64. */
    oriel_dtype result_dtype; /* That of the convolution's output. Default: `dtype`. */
    int64_t channels;
    const void *mean;
    const void *variance;
    const void *weight;    /* Optional, like the next two. Default: ones. */
    const void *bias;      /* Default: zeros. */
    const void *conv_bias; /* Likewise. */
    double epsilon;        /* Zero adds nothing. */
    int64_t reserved[8];
} oriel_batch_norm;

/* Queues the work of writing the `scale` and `bias` with which a convolution's run does `norm` too.
 * Like a run, it can be captured in a graph. */
ORIEL_API oriel_status oriel_fold_batch_norm(const oriel_batch_norm *norm, void *scale, void *bias,
                                             oriel_stream stream);

/* ---- The GPU runtime, for programs that include no HIP header -------------------------------- */

typedef struct oriel_device_info {
    char name[256];
    char platform[16]; /* "amd", "nvidia" or "cpu". */
    int32_t device;    /* Its number, and how many there are. */
    int32_t device_count;
    int32_t compute_units;
    int32_t wave_size;
    size_t cache_bytes; /* The L2. */
    size_t memory_bytes;
    size_t free_memory_bytes;
    /* The cache next to memory: the L2, or on AMD the Infinity Cache of the family's top card. */
    size_t last_cache_bytes;
    /* Such as "gfx942" or "sm_90". For the emulator, a GPU with its matrix unit, or "" for none. */
    char architecture[32];
    int64_t reserved[11];
} oriel_device_info;

/* Each thread has a current device, at first number 0. */
ORIEL_API oriel_status oriel_get_device_info(oriel_device_info *info);
ORIEL_API oriel_status oriel_set_device(int device);

/* Device memory. Zero bytes gives NULL, and freeing NULL does nothing. */
ORIEL_API oriel_status oriel_malloc(void **pointer, size_t bytes);
ORIEL_API oriel_status oriel_free(void *pointer);

/* Likewise for pinned host memory, which a copy needs if it is to overlap other work. */
ORIEL_API oriel_status oriel_host_malloc(void **pointer, size_t bytes);
ORIEL_API oriel_status oriel_host_free(void *pointer);

/* Either side may be host or device memory. `oriel_copy` follows the work on the default stream,
 * and returns when the copy is done. */
ORIEL_API oriel_status oriel_copy(void *to, const void *from, size_t bytes);
ORIEL_API oriel_status oriel_copy_async(void *to, const void *from, size_t bytes,
                                        oriel_stream stream);

/* A stream made here does not wait for the default stream. */
ORIEL_API oriel_status oriel_stream_create(oriel_stream *stream);
ORIEL_API oriel_status oriel_stream_destroy(oriel_stream stream);
ORIEL_API oriel_status oriel_synchronize(oriel_stream stream);

/* Queues call number `call` of the work to be timed. */
typedef oriel_status (*oriel_enqueue_fn)(void *context, int call, oriel_stream stream);

/* Captures calls 0 to `calls - 1` in a graph, replays it, and gives the median time of one call.
 * On the cpu platform it is the time the emulation took. */
ORIEL_API oriel_status oriel_time(oriel_enqueue_fn enqueue, void *context, int calls,
                                  double *milliseconds);

#ifdef __cplusplus
}
#endif

#endif
