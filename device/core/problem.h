/* Internal. A validated problem with every default filled in, and what instances ask about it. */
#ifndef ORIEL_DEVICE_CORE_PROBLEM_H
#define ORIEL_DEVICE_CORE_PROBLEM_H

#include <oriel/device/arch/tuning.h>
#include <oriel/device/core/tensor.h>

/* The widest access that a kernel makes. */
enum { ORIEL_PACK_BYTES = 16 };

/* What a buffer is to a run: one for each pointer of `oriel_buffers`. */
typedef enum oriel_role {
    ORIEL_OUTPUT,
    ORIEL_INDICES,
    ORIEL_WORKSPACE,
    ORIEL_INPUT,
    ORIEL_WEIGHT,
    ORIEL_PACKED_WEIGHT,
    ORIEL_BIAS,
    ORIEL_GRAD,
    ORIEL_BIAS_GRAD,
    ORIEL_SCALE,
    ORIEL_RESIDUAL,
    ORIEL_NO_BUFFER, /* always NULL */
    ORIEL_ROLES
} oriel_role;

/* The problem of a gradient is the forward one. Each tensor that it reads or writes takes the
 * strides of the forward tensor of the same shape, so `grad` has those of `output`. */
typedef struct oriel_problem {
    oriel_dtype dtype, result_dtype; /* of the input; and of the output, the weights and the bias */
    int64_t samples, in_channels, out_channels;
    int64_t groups; /* one for each channel, if channels do not mix */
    oriel_axis axis[ORIEL_AXES];
    oriel_strides input, output, indices;
    oriel_strides callers_output; /* before any rewriting of the problem */
    oriel_strides weight;         /* for compact indices, what a step of a tap adds to its number */
    double pad_value;             /* 0 unless an axis has the constant boundary */

    /* An operation sets the options that its descriptor has, and leaves the others 0. */
    oriel_pool_op op;
    oriel_dtype index_dtype;
    bool count_pad;
    double divisor;
    bool is_adaptive; /* The windows vary, and an axis's `window` is only the longest. */
    bool unpools;
    bool has_vector[ORIEL_AXES]; /* if any axis has, the filter is separable */
    oriel_activation activation;
    double leaky_slope;
    bool has_scale, has_residual;
    oriel_math math;
    bool is_transposed;         /* It is a data gradient whose `grad` is the caller's input. */
    oriel_dtype gradient_dtype; /* of the weights' gradient */

    size_t copy_bytes; /* as the selection allows */
    bool aligned;      /* as ORIEL_IS_ALIGNED says (draft.h) */

    /* The tensors are copies whose channels are last, and are filled out with zeros to whole packs.
     * So are the weights, unless the problem is transposed. */
    bool has_filled_packs;

    oriel_device_limits device;
    oriel_tuning tuning;
} oriel_problem;

static inline int64_t oriel_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t oriel_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t oriel_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t oriel_round_up(int64_t a, int64_t multiple) {
    return oriel_ceil_div(a, multiple) * multiple;
}

/* The length of the equal parts when `length` is cut into the fewest parts of at most `most`. */
static inline int64_t oriel_even_part(int64_t length, int64_t most) {
    return oriel_ceil_div(length, oriel_ceil_div(length, most));
}

static inline int64_t oriel_common_divisor(int64_t a, int64_t b) {
    while (b != 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* From a window's first tap to its last. */
static inline int64_t oriel_extent(const oriel_axis *axis) {
    return axis->dilation * (axis->window - 1) + 1;
}

/* How far the last window reaches past the input. */
static inline int64_t oriel_reach_after(const oriel_axis *axis) {
    const int64_t end = (axis->out - 1) * axis->stride - axis->pad_before + oriel_extent(axis);
    return oriel_max(end - axis->in, 0);
}

/* Some tap lies outside the input. */
static inline bool oriel_is_padded(const oriel_axis *axis) {
    return axis->pad_before > 0 || oriel_reach_after(axis) > 0;
}

/* Its taps outside the input read other inputs. */
static inline bool oriel_is_mapped(const oriel_axis *axis) {
    switch (axis->boundary) {
    case ORIEL_BOUNDARY_ZERO:
    case ORIEL_BOUNDARY_CONSTANT:
        return false;
    case ORIEL_BOUNDARY_REPLICATE:
    case ORIEL_BOUNDARY_REFLECT:
    case ORIEL_BOUNDARY_SYMMETRIC:
    case ORIEL_BOUNDARY_WRAP:
        break;
    }
    return true;
}

/* Some tap outside the input counts for something. */
static inline bool oriel_has_boundary(const oriel_problem *p) {
    for (int a = 0; a < ORIEL_AXES; a++)
        if (p->axis[a].boundary != ORIEL_BOUNDARY_ZERO)
            return true;
    return false;
}

static inline bool oriel_has_constant(const oriel_problem *p) {
    for (int a = 0; a < ORIEL_AXES; a++)
        if (p->axis[a].boundary == ORIEL_BOUNDARY_CONSTANT)
            return true;
    return false;
}

/* Each output is the input at the same place. */
static inline bool oriel_is_pointwise(const oriel_axis *axis) {
    return axis->window == 1 && axis->stride == 1 && axis->pad_before == 0 && axis->out == axis->in;
}

/* One window, which is the whole axis. */
static inline bool oriel_is_whole(const oriel_axis *axis) {
    return axis->window == axis->in && axis->dilation == 1 && axis->pad_before == 0 &&
           axis->out == 1;
}

static inline int64_t oriel_in_volume(const oriel_problem *p) {
    return p->axis[ORIEL_D].in * p->axis[ORIEL_H].in * p->axis[ORIEL_W].in;
}

static inline int64_t oriel_out_volume(const oriel_problem *p) {
    return p->axis[ORIEL_D].out * p->axis[ORIEL_H].out * p->axis[ORIEL_W].out;
}

/* A volume is one channel of one sample. */
static inline int64_t oriel_out_volumes(const oriel_problem *p) {
    return p->samples * p->out_channels;
}

static inline int64_t oriel_outputs(const oriel_problem *p) {
    return oriel_out_volumes(p) * oriel_out_volume(p);
}

/* The most taps that one window has inside the input. */
static inline int64_t oriel_taps(const oriel_problem *p) {
    int64_t taps = 1;
    for (int a = 0; a < ORIEL_AXES; a++)
        taps *= oriel_min(p->axis[a].window, p->axis[a].in);
    return taps;
}

static inline bool oriel_is_separable(const oriel_problem *p) {
    return p->has_vector[ORIEL_D] || p->has_vector[ORIEL_H] || p->has_vector[ORIEL_W];
}

static inline bool oriel_has_scale_or_residual(const oriel_problem *p) {
    return p->has_scale || p->has_residual;
}

static inline bool oriel_has_indices(const oriel_problem *p) {
    return p->index_dtype != ORIEL_DTYPE_DEFAULT;
}

static inline bool oriel_has_compact_indices(const oriel_problem *p) {
    return p->index_dtype == ORIEL_U8 || p->index_dtype == ORIEL_U16;
}

/* Tuned kernels keep coordinates in 32 bits, with room to step past the end by a tile. Offsets,
 * and so the size of a tensor, are not limited. */
#define ORIEL_COORDINATE_LIMIT (INT64_C(1) << 30)

static inline bool oriel_has_small_coordinates(const oriel_problem *p) {
    for (int a = 0; a < ORIEL_AXES; a++) {
        const oriel_axis *axis = &p->axis[a];
        /* A map adds up to a period, which is twice the length. */
        const int64_t limit = ORIEL_COORDINATE_LIMIT / (oriel_is_mapped(axis) ? 2 : 1);
        if (axis->in + axis->pad_before + axis->pad_after + axis->stride > limit ||
            (p->is_adaptive && axis->in * axis->out > limit))
            return false;
    }
    return oriel_out_volumes(p) <= INT32_MAX;
}

/* Every stride is a multiple of `count`, but for the one that `unit` points to. */
static inline bool oriel_strides_divide(const oriel_strides *strides, const int64_t *unit,
                                        int64_t count) {
    const int64_t *all[] = {&strides->sample, &strides->channel, &strides->axis[ORIEL_D],
                            &strides->axis[ORIEL_H], &strides->axis[ORIEL_W]};
    for (int i = 0; i < ORIEL_MAX_RANK; i++)
        if (all[i] != unit && *all[i] % count != 0)
            return false;
    return true;
}

/* Input rows are contiguous, and consist of whole packs of `count` elements. */
static inline bool oriel_rows_could_pack(const oriel_problem *p, int64_t count) {
    const int64_t *unit = &p->input.axis[ORIEL_W];
    return *unit == 1 && p->axis[ORIEL_W].in % count == 0 &&
           oriel_strides_divide(&p->input, unit, count);
}

/* Input rows are contiguous, and consist of whole aligned packs of `count` elements. */
static inline bool oriel_rows_pack(const oriel_problem *p, int64_t count) {
    if (count == 1)
        return p->input.axis[ORIEL_W] == 1 || p->axis[ORIEL_W].in == 1;
    return p->aligned && oriel_rows_could_pack(p, count);
}

/* The channels of one place are contiguous, and consist of whole aligned packs of `count`. */
static inline bool oriel_channels_pack(const oriel_problem *p, const oriel_strides *strides,
                                       int64_t count) {
    return strides->channel == 1 && (p->aligned || count == 1) && p->in_channels % count == 0 &&
           oriel_strides_divide(strides, &strides->channel, count);
}

static inline bool oriel_is_channels_last(const oriel_problem *p) {
    return p->input.channel == 1 && oriel_in_volume(p) > 1;
}

/* The strides of a packed output, for a pass that leaves it in the workspace. */
static inline oriel_strides oriel_packed_output(const oriel_problem *p, bool is_last) {
    oriel_strides strides;
    int64_t stride = is_last ? p->out_channels : 1;
    for (int a = ORIEL_AXES - 1; a >= 0; stride *= p->axis[a--].out)
        strides.axis[a] = stride;
    strides.channel = is_last ? 1 : stride;
    strides.sample = is_last ? stride : stride * p->out_channels;
    return strides;
}

/* Input and output are both packed and channels first, so volumes follow one another. */
static inline bool oriel_is_packed(const oriel_problem *p) {
    int64_t in = 1, out = 1;
    for (int a = ORIEL_AXES - 1; a >= 0; a--) {
        if ((p->axis[a].in > 1 && p->input.axis[a] != in) ||
            (p->axis[a].out > 1 && p->output.axis[a] != out))
            return false;
        in *= p->axis[a].in;
        out *= p->axis[a].out;
    }
    return (p->in_channels == 1 || p->input.channel == in) &&
           (p->out_channels == 1 || p->output.channel == out) &&
           (p->samples == 1 ||
            (p->input.sample == in * p->in_channels && p->output.sample == out * p->out_channels));
}

#endif
