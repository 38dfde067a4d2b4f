/* From a family's sketch to a descriptor: types, options and strides. */
#include "chance.h"
#include "family.h"

#include <math.h>
#include <string.h>

/* The reference and the emulation take about 10 ns a tap, and 100 ns an element. */
static const double MOST_TAPS = 2e6;
static const int64_t MOST_INPUTS = 250000;
static const int64_t MOST_OUTPUTS = 60000;

static problem_sketch draw_sketch(const problem_family *family, ref_random *random) {
    problem_sketch sketch = {.is_conv = family->is_conv, .group_inputs = 1};
    sketch.spatial_axes = (int)PICK(random, 3, 3, 3, 3, 3, 3, 3, 2, 2, 2, 2, 1);
    sketch.layout = chance(random, 40) ? ORIEL_CHANNELS_LAST : ORIEL_CHANNELS_FIRST;
    sketch.arrangement = chance(random, 15) ? ARRANGE_CROPPED : ARRANGE_PACKED;
    sketch.batch = PICK(random, 1, 1, 2, 3);
    sketch.channels = sketch.layout == ORIEL_CHANNELS_LAST
                          ? PICK(random, 2, 3, 4, 5, 6, 8, 8, 12, 16, 16, 24, 32, 33, 48, 72)
                          : PICK(random, 1, 1, 2, 3);
    sketch.group_outputs = chance(random, 15) ? ref_random_int(random, 2, 3) : 1;
    family->draw(random, &sketch);
    return sketch;
}

/* ---- Strides --------------------------------------------------------------------------------- */

static void swap(int *a, int *b) {
    const int kept = *a;
    *a = *b;
    *b = kept;
}

/* The axes from the innermost out. */
static void draw_order(ref_random *random, const problem_sketch *sketch, int order[REF_RANK]) {
    const int rank = REF_FIRST_SPATIAL + sketch->spatial_axes;
    const bool scrambled = sketch->arrangement == ARRANGE_SCRAMBLED;
    for (int i = 0; i < rank; i++)
        order[i] = rank - 1 - i;
    if (scrambled ? chance(random, 40) : sketch->layout == ORIEL_CHANNELS_LAST)
        for (int i = rank - 2; i > 0; i--)
            swap(&order[i], &order[i - 1]);
    while (scrambled && chance(random, 30)) {
        const int64_t first = ref_random_int(random, 0, rank - 1);
        swap(&order[first], &order[ref_random_int(random, 0, rank - 1)]);
    }
}

/* Lays out a tensor whose lengths are set. Only one that is just read may repeat its elements. */
static void arrange(ref_random *random, const problem_sketch *sketch, oriel_tensor *tensor,
                    bool read_only) {
    if (sketch->arrangement == ARRANGE_PACKED)
        return;
    int order[REF_RANK] = {0};
    draw_order(random, sketch, order);
    const bool scrambled = sketch->arrangement == ARRANGE_SCRAMBLED;
    const bool keeps_alignment = chance(random, 50);

    tensor->layout = ORIEL_STRIDED;
    int64_t stride = scrambled && chance(random, 15) ? 2 : 1;
    for (int i = 0; i < REF_FIRST_SPATIAL + sketch->spatial_axes; i++) {
        if (scrambled && read_only && chance(random, 8))
            continue;
        tensor->strides[order[i]] = stride;
        stride *= tensor->lengths[order[i]];
        if (chance(random, 40))
            stride += keeps_alignment ? 16 : ref_random_int(random, 1, 5);
    }
}

/* Copies the last `spatial_axes` of three. */
static void copy_spatial(const problem_sketch *sketch, int64_t *to, const int64_t *from) {
    memcpy(to, from + REF_SPATIAL_AXES - sketch->spatial_axes,
           (size_t)sketch->spatial_axes * sizeof *to);
}

static void arrange_result(ref_random *random, const problem_sketch *sketch, const ref_tensor *full,
                           oriel_tensor *result) {
    if (sketch->arrangement == ARRANGE_PACKED)
        return;
    memcpy(result->lengths, full->lengths, REF_FIRST_SPATIAL * sizeof *result->lengths);
    copy_spatial(sketch, result->lengths + REF_FIRST_SPATIAL, full->lengths + REF_FIRST_SPATIAL);
    arrange(random, sketch, result, false);
}

/* ---- Descriptors ----------------------------------------------------------------------------- */

static oriel_tensor describe_input(ref_random *random, const problem_sketch *sketch,
                                   bool allow_integers) {
    oriel_tensor input = {.layout = sketch->layout, .lengths = {sketch->batch, sketch->channels}};
    input.dtype = (oriel_dtype)(allow_integers && chance(random, 30)
                                    ? PICK(random, ORIEL_U8, ORIEL_I8, ORIEL_U16, ORIEL_I16)
                                    : PICK(random, ORIEL_F32, ORIEL_F32, ORIEL_F32, ORIEL_F16,
                                           ORIEL_F16, ORIEL_BF16, ORIEL_BF16, ORIEL_F64));
    copy_spatial(sketch, input.lengths + REF_FIRST_SPATIAL, sketch->lengths);
    arrange(random, sketch, &input, true);
    return input;
}

static void describe_axes(const problem_sketch *sketch, axis_arrays arrays) {
    for (int i = 0; i < sketch->spatial_axes; i++) {
        const ref_axis *axis = &sketch->axes[REF_SPATIAL_AXES - sketch->spatial_axes + i];
        arrays.window[i] = axis->window;
        arrays.stride[i] = axis->stride;
        arrays.dilation[i] = axis->dilation;
        arrays.pad_before[i] = axis->pad_before;
        arrays.pad_after[i] = axis->pad_after;
    }
}

static test_problem describe_pool(ref_random *random, const problem_sketch *sketch) {
    oriel_pool_desc desc = {.spatial_axes = sketch->spatial_axes};
    describe_axes(sketch, POOL_AXES(&desc));
    const bool sums = chance(random, 35);
    desc.op = (oriel_pool_op)(sums ? PICK(random, ORIEL_POOL_AVG, ORIEL_POOL_AVG, ORIEL_POOL_SUM)
                                   : PICK(random, ORIEL_POOL_MAX, ORIEL_POOL_MAX, ORIEL_POOL_MIN));
    desc.ceil_mode = chance(random, 25);
    desc.count_pad = desc.op == ORIEL_POOL_AVG && chance(random, 50);
    desc.input = describe_input(random, sketch, !sums);

    const ref_tensor output = ref_pool_problem(&desc).output;
    arrange_result(random, sketch, &output, &desc.output);
    if (!sums && chance(random, 40)) {
        desc.indices.dtype = chance(random, 50) ? ORIEL_I64 : ORIEL_I32;
        if (chance(random, 40))
            memcpy(desc.indices.strides, desc.output.strides, sizeof desc.indices.strides);
        else
            arrange_result(random, sketch, &output, &desc.indices);
    }
    return (test_problem){.pool = desc};
}

static test_problem describe_conv(ref_random *random, const problem_sketch *sketch) {
    oriel_conv_desc desc = {.spatial_axes = sketch->spatial_axes,
                            .groups = sketch->channels / sketch->group_inputs};
    describe_axes(sketch, CONV_AXES(&desc));
    if (chance(random, 40))
        desc.boundary = chance(random, 50) ? ORIEL_BOUNDARY_REPLICATE : ORIEL_BOUNDARY_REFLECT;
    if (chance(random, 35))
        desc.activation =
            (oriel_activation)ref_random_int(random, ORIEL_ACTIVATION_RELU, ORIEL_ACTIVATION_GELU);
    if (desc.activation == ORIEL_ACTIVATION_LEAKY_RELU && chance(random, 50))
        desc.leaky_slope = ref_random_real(random, -0.5, 2);
    desc.input = describe_input(random, sketch, false);

    desc.weight.lengths[0] = desc.groups * sketch->group_outputs;
    desc.weight.lengths[1] = sketch->group_inputs;
    desc.weight.layout = chance(random, 30) ? ORIEL_CHANNELS_LAST : ORIEL_LAYOUT_DEFAULT;
    if (chance(random, 50))
        arrange(random, sketch, &desc.weight, true);

    const ref_tensor output = ref_conv_problem(&desc).output;
    arrange_result(random, sketch, &output, &desc.output);
    return (test_problem){.conv = desc, .has_bias = chance(random, 40)};
}

static bool is_valid_and_quick(const test_problem *problem) {
    const ref_problem full = problem_reference(problem);
    const int64_t outputs = ref_count(&full.output);
    double taps = (double)outputs * fmax(1, (double)full.weight.lengths[1]);
    for (int axis = 0; axis < REF_SPATIAL_AXES; axis++)
        taps *= (double)full.axes[axis].window;
    return outputs > 0 && outputs <= MOST_OUTPUTS && taps <= MOST_TAPS &&
           ref_count(&full.input) <= MOST_INPUTS && ref_span(&full.input) <= 2 * MOST_INPUTS;
}

/* Takes away what matters least. Merely drawing again would all but rule out large windows. */
static bool shrink(ref_random *random, problem_sketch *sketch) {
    const bool channels_last = sketch->layout == ORIEL_CHANNELS_LAST;
    const int64_t groups = sketch->channels / sketch->group_inputs;
    const int64_t spare_depth = sketch->lengths[DEPTH] - sketch->axes[DEPTH].window;
    if (sketch->batch > 1)
        sketch->batch /= 2;
    else if (groups > (channels_last ? 16 : 1))
        sketch->channels = groups / 2 * sketch->group_inputs;
    else if (spare_depth > 0 && chance(random, 70))
        sketch->lengths[DEPTH] -= (spare_depth + 1) / 2;
    else
        return false;
    return true;
}

test_problem draw_problem(const problem_family *family, ref_random *random) {
    problem_sketch sketch = draw_sketch(family, random);
    for (;;) {
        const test_problem problem =
            sketch.is_conv ? describe_conv(random, &sketch) : describe_pool(random, &sketch);
        if (is_valid_and_quick(&problem))
            return problem;
        if (!shrink(random, &sketch))
            sketch = draw_sketch(family, random);
    }
}
