#include "reference.h"

#include <float.h>
#include <math.h>

enum { DEPTH, HEIGHT, WIDTH };

static double read_source(const ref_source *source, oriel_dtype dtype, int64_t offset) {
    return source->read ? source->read(source->context, offset)
                        : ref_load(dtype, source->array, offset);
}

/* ---- Windows --------------------------------------------------------------------------------- */

/* Along one axis, tap t lies at `start + t * dilation`. Taps `first` to `end - 1` count. */
typedef struct tap_range {
    int64_t start;
    int64_t dilation;
    int64_t first;
    int64_t end;
} tap_range;

/* How many of a window's taps lie before a position. */
static int64_t taps_before(const ref_axis *axis, int64_t start, int64_t position) {
    if (position <= start)
        return 0;
    const int64_t distance = position - start;
    const int64_t taps = axis->dilation == 1 ? distance : ((distance - 1) / axis->dilation) + 1;
    return taps < axis->window ? taps : axis->window;
}

/* The taps of the output at `at`: those inside the input, or those in its padding too. */
static tap_range find_taps(const ref_problem *problem, const int64_t at[REF_RANK], int spatial,
                           bool with_padding) {
    const ref_axis *axis = &problem->axes[spatial];
    const int64_t length = problem->input.lengths[REF_FIRST_SPATIAL + spatial];
    const int64_t start = (at[REF_FIRST_SPATIAL + spatial] * axis->stride) - axis->pad_before;
    return (tap_range){
        .start = start,
        .dilation = axis->dilation,
        .first = with_padding ? 0 : taps_before(axis, start, 0),
        .end = taps_before(axis, start, with_padding ? length + axis->pad_after : length)};
}

/* The position in the input that a tap reads. */
static int64_t tap_position(const tap_range *taps, int64_t tap, int64_t length,
                            oriel_boundary boundary) {
    const int64_t position = taps->start + (tap * taps->dilation);
    if (position >= 0 && position < length)
        return position;
    if (boundary == ORIEL_BOUNDARY_REPLICATE || length == 1)
        return position < 0 ? 0 : length - 1;

    const int64_t period = 2 * (length - 1);
    const int64_t phase = (position < 0 ? -position : position) % period;
    return phase < length ? phase : period - phase;
}

/* ---- Reductions ------------------------------------------------------------------------------ */

typedef struct reduction {
    double value;
    int64_t index;    /* Max and min: where the value came from. */
    double terms;     /* Sums: how many terms, */
    double magnitude; /* the sum of their absolute values, */
    bool fractional;  /* and whether any was not a whole number. */
} reduction;

static void add_term(reduction *sum, double term) {
    sum->value += term;
    sum->terms += 1;
    sum->magnitude += fabs(term);
    sum->fractional = sum->fractional || term != trunc(term);
}

static void keep_extreme(reduction *best, oriel_pool_op op, double value, int64_t index) {
    const bool better = op == ORIEL_POOL_MAX ? value > best->value : value < best->value;
    if (better || isnan(value) || best->index < 0) {
        best->value = value;
        best->index = index;
    }
}

static bool is_extreme(const ref_problem *problem) {
    return !problem->is_conv && (problem->op == ORIEL_POOL_MAX || problem->op == ORIEL_POOL_MIN);
}

/* Folds in the window over one channel, whose volume and filter start at the given offsets. */
static void reduce_window(const ref_problem *problem, const ref_operands *operands,
                          const tap_range taps[REF_SPATIAL_AXES], int64_t volume, int64_t filter,
                          reduction *total) {
    const int64_t *lengths = &problem->input.lengths[REF_FIRST_SPATIAL];
    const int64_t *strides = &problem->input.strides[REF_FIRST_SPATIAL];
    const int64_t *filter_strides = &problem->weight.strides[REF_FIRST_SPATIAL];

    for (int64_t i = taps[DEPTH].first; i < taps[DEPTH].end; i++) {
        const int64_t d = tap_position(&taps[DEPTH], i, lengths[DEPTH], problem->boundary);
        for (int64_t j = taps[HEIGHT].first; j < taps[HEIGHT].end; j++) {
            const int64_t h = tap_position(&taps[HEIGHT], j, lengths[HEIGHT], problem->boundary);
            const int64_t row = volume + (d * strides[DEPTH]) + (h * strides[HEIGHT]);
            const int64_t row_index = ((d * lengths[HEIGHT]) + h) * lengths[WIDTH];
            const int64_t filter_row =
                filter + (i * filter_strides[DEPTH]) + (j * filter_strides[HEIGHT]);

            for (int64_t k = taps[WIDTH].first; k < taps[WIDTH].end; k++) {
                const int64_t w = tap_position(&taps[WIDTH], k, lengths[WIDTH], problem->boundary);
                double value =
                    read_source(&operands->input, problem->input.dtype, row + (w * strides[WIDTH]));
                if (problem->is_conv)
                    value *= read_source(&operands->weight, problem->weight.dtype,
                                         filter_row + (k * filter_strides[WIDTH]));
                if (is_extreme(problem))
                    keep_extreme(total, problem->op, value, row_index + w);
                else
                    add_term(total, value);
            }
        }
    }
}

/* ---- Tolerances ------------------------------------------------------------------------------ */

/* The relative error of one rounding in the type that sums are kept in. For f64 it is doubled,
 * since the reference rounds just as the kernel does. */
static double roundoff(const ref_problem *problem) {
    return problem->input.dtype == ORIEL_F64 ? DBL_EPSILON : FLT_EPSILON / 2;
}

/* Whole numbers add exactly in any order while they fit, so with those one lost tap shows however
 * large the window. Otherwise each term costs at most one rounding of the whole magnitude. In a
 * long sum the errors mostly cancel and grow as a square root; the worst case would hide a tap. */
static ref_result finish_sum(const ref_problem *problem, const reduction *sum) {
    const double unit = roundoff(problem);
    const bool exact = !sum->fractional && sum->magnitude * unit <= 1;
    if (exact || !isfinite(sum->value))
        return (ref_result){.value = sum->value};

    const double roundings = fmin(sum->terms, 4 * sqrt(sum->terms));
    const double underflow = problem->input.dtype == ORIEL_F64 ? DBL_MIN : FLT_MIN;
    return (ref_result){.value = sum->value,
                        .tolerance = (roundings * unit * sum->magnitude) + underflow};
}

bool ref_matches(oriel_dtype dtype, ref_result want, double got) {
    if (got == want.value)
        return true;
    if (isnan(want.value))
        return isnan(got);
    return isfinite(want.value) && got >= ref_round(dtype, want.value - want.tolerance) &&
           got <= ref_round(dtype, want.value + want.tolerance);
}

/* ---- Pooling --------------------------------------------------------------------------------- */

static ref_result average(const ref_problem *problem, const int64_t at[REF_RANK], ref_result sum) {
    double divisor = 1;
    for (int axis = 0; axis < REF_SPATIAL_AXES; axis++) {
        const tap_range taps = find_taps(problem, at, axis, problem->count_pad);
        divisor *= (double)(taps.end - taps.first);
    }
    if (divisor == 0)
        return sum;

    /* Enough for a kernel that multiplies by a rounded reciprocal for each axis. */
    const double roundings = 2 * REF_SPATIAL_AXES;
    const double tolerance = sum.tolerance + (roundings * roundoff(problem) * fabs(sum.value));
    return (ref_result){.value = sum.value / divisor, .tolerance = tolerance / divisor};
}

static ref_result pool_output(const ref_problem *problem, const ref_operands *operands,
                              const tap_range taps[REF_SPATIAL_AXES], const int64_t at[REF_RANK]) {
    const ref_tensor *input = &problem->input;
    reduction total = {.index = -1};
    if (problem->op == ORIEL_POOL_MAX)
        total.value = ref_lowest(input->dtype);
    if (problem->op == ORIEL_POOL_MIN)
        total.value = ref_highest(input->dtype);

    const int64_t volume = (at[0] * input->strides[0]) + (at[1] * input->strides[1]);
    reduce_window(problem, operands, taps, volume, 0, &total);
    if (is_extreme(problem))
        return (ref_result){.value = total.value, .index = total.index};

    const ref_result sum = finish_sum(problem, &total);
    return problem->op == ORIEL_POOL_AVG ? average(problem, at, sum) : sum;
}

/* ---- Convolution ----------------------------------------------------------------------------- */

static ref_result activate(const ref_problem *problem, ref_result sum) {
    const double x = sum.value;
    double value = 0;
    double steepest = 1.13; /* The greatest slope of GELU; SiLU's is 1.10. */
    double roundings = 8;   /* Each of 1 + erf and 1 + exp is good to a few roundings of 1. */
    switch (problem->activation) {
    case ORIEL_ACTIVATION_NONE:
        return sum;
    case ORIEL_ACTIVATION_RELU:
        return (ref_result){.value = x < 0 ? 0 : x, .tolerance = sum.tolerance};
    case ORIEL_ACTIVATION_LEAKY_RELU:
        value = x < 0 ? x * problem->leaky_slope : x;
        steepest = fmax(1, fabs(problem->leaky_slope));
        roundings = 2;
        break;
    case ORIEL_ACTIVATION_SILU:
        value = x / (1 + exp(-x));
        break;
    case ORIEL_ACTIVATION_GELU:
        value = x * erfc(-x / sqrt(2)) / 2;
        break;
    }
    const double tolerance = sum.tolerance + (roundings * roundoff(problem) * fabs(x));
    return (ref_result){.value = value, .tolerance = steepest * tolerance};
}

static ref_result conv_output(const ref_problem *problem, const ref_operands *operands,
                              const tap_range taps[REF_SPATIAL_AXES], const int64_t at[REF_RANK]) {
    const ref_tensor *input = &problem->input;
    const ref_tensor *weight = &problem->weight;
    const int64_t group_channels = weight->lengths[1];
    const int64_t group = at[1] / (weight->lengths[0] / problem->groups);

    reduction sum = {0};
    for (int64_t c = 0; c < group_channels; c++) {
        const int64_t channel = (group * group_channels) + c;
        const int64_t volume = (at[0] * input->strides[0]) + (channel * input->strides[1]);
        const int64_t filter = (at[1] * weight->strides[0]) + (c * weight->strides[1]);
        reduce_window(problem, operands, taps, volume, filter, &sum);
    }
    if (operands->bias.array || operands->bias.read)
        add_term(&sum, read_source(&operands->bias, input->dtype, at[1]));
    return activate(problem, finish_sum(problem, &sum));
}

ref_result ref_output(const ref_problem *problem, const ref_operands *operands,
                      const int64_t at[REF_RANK]) {
    tap_range taps[REF_SPATIAL_AXES];
    for (int axis = 0; axis < REF_SPATIAL_AXES; axis++)
        taps[axis] = find_taps(problem, at, axis, problem->boundary != ORIEL_BOUNDARY_ZERO);
    return problem->is_conv ? conv_output(problem, operands, taps, at)
                            : pool_output(problem, operands, taps, at);
}
