/* A bad request gets the right status and a sentence that names the field and its value, and
 * changes nothing. */
#include "support/refusal.h"
#include "support/run.h"
#include "support/suite.h"

#include <math.h>

/* Valid, until a test changes them. */
static const oriel_pool_desc POOL = {.input.lengths = {2, 3, 8, 9, 10}, .window = {2, 2, 2}};
static const oriel_conv_desc CONV = {.input.lengths = {2, 6, 8, 9, 10},
                                     .weight.lengths = {4, 6, 3, 3, 3}};

static void expect_plan_refused(const oriel_pool_desc *pool, const oriel_conv_desc *conv,
                                refusal want) {
    oriel_plan *plan = (oriel_plan *)&want; /* Anything but NULL. */
    expect_refused(conv ? oriel_plan_conv(conv, &plan) : oriel_plan_pool(pool, &plan), want);
    ck_assert_ptr_null(plan);
}

/* Plans the valid descriptor with one change, which refers to it as `desc`. */
#define REFUSE_POOL(change, want)                                                                  \
    do {                                                                                           \
        oriel_pool_desc desc = POOL;                                                               \
        (change);                                                                                  \
        expect_plan_refused(&desc, NULL, want);                                                    \
    } while (0)

#define REFUSE_CONV(change, want)                                                                  \
    do {                                                                                           \
        oriel_conv_desc desc = CONV;                                                               \
        (change);                                                                                  \
        expect_plan_refused(NULL, &desc, want);                                                    \
    } while (0)

/* ---- Descriptors ----------------------------------------------------------------------------- */

START_TEST(window_and_lengths_must_be_positive) {
    REFUSE_POOL(desc.window[1] = 0, INVALID("window[1] is 0"));
    REFUSE_POOL(desc.input.lengths[3] = 0, INVALID("input.lengths[3] is 0"));
    REFUSE_CONV(desc.weight.lengths[0] = 0, INVALID("weight.lengths[0] is 0"));
    REFUSE_CONV(desc.weight.lengths[4] = 0, INVALID("weight.lengths[4] is 0"));
}

START_TEST(nothing_may_be_negative) {
    REFUSE_POOL(desc.stride[0] = -2, INVALID("stride[0] is -2"));
    REFUSE_POOL(desc.dilation[2] = -1, INVALID("dilation[2] is -1"));
    REFUSE_POOL(desc.pad_before[1] = -3, INVALID("pad_before[1] is -3"));
    REFUSE_POOL(desc.input.lengths[0] = -1, INVALID("input.lengths[0] is -1"));
    REFUSE_POOL(desc.input.strides[4] = -1, INVALID("input.strides[4] is -1"));
    REFUSE_CONV(desc.pad_after[2] = -4, INVALID("pad_after[2] is -4"));
    REFUSE_CONV(desc.groups = -2, INVALID("groups is -2"));
}

START_TEST(window_must_fit_the_padded_input) {
    REFUSE_POOL(desc.window[2] = 11, INVALID("window 11", "10"));
    REFUSE_POOL(desc.dilation[0] = 37, INVALID("dilation 37", "38"));
    REFUSE_CONV((desc.weight.lengths[3] = 14, desc.pad_before[1] = 4), INVALID("window 14", "13"));
}

START_TEST(given_output_lengths_must_be_right) {
    REFUSE_POOL(desc.output = ((oriel_tensor){.lengths = {2, 3, 4, 17, 5}}),
                INVALID("output.lengths[3] is 17", "4"));
    REFUSE_CONV(desc.output = ((oriel_tensor){.lengths = {2, 6, 6, 7, 8}}),
                INVALID("output.lengths[1] is 6", "4"));
}

START_TEST(entries_beyond_the_spatial_axes_must_be_zero) {
    REFUSE_POOL(desc.spatial_axes = 2, INVALID("input.lengths[4] is 10", "spatial_axes"));
}

START_TEST(integers_have_their_limits) {
    REFUSE_POOL(desc.input.dtype = ORIEL_I64, UNSUPPORTED("input.dtype is i64"));
    REFUSE_POOL((desc.op = ORIEL_POOL_AVG, desc.input.dtype = ORIEL_I32),
                UNSUPPORTED("input.dtype is i32"));
    REFUSE_POOL((desc.op = ORIEL_POOL_AVG, desc.input.dtype = desc.output.dtype = ORIEL_U8),
                UNSUPPORTED("output.dtype is u8", "must be f32"));
    REFUSE_CONV(desc.input.dtype = ORIEL_I16, UNSUPPORTED("input.dtype is i16", "each group"));
}

START_TEST(types_may_not_be_mixed) {
    REFUSE_POOL(desc.output.dtype = ORIEL_F16, UNSUPPORTED("output.dtype is f16", "f32"));
    REFUSE_CONV(desc.weight.dtype = ORIEL_BF16, UNSUPPORTED("weight.dtype is bf16", "f32"));
}

START_TEST(indices_have_one_of_four_types_and_are_for_max_and_min) {
    REFUSE_POOL(desc.indices.dtype = ORIEL_I16, INVALID("indices.dtype is i16"));
    REFUSE_POOL((desc.op = ORIEL_POOL_AVG, desc.indices.dtype = ORIEL_I64),
                INVALID("indices.dtype is i64", "max"));
}

START_TEST(i32_indices_must_hold_the_last_position) {
    oriel_pool_desc desc = {
        .input.lengths = {1, 1, 2048, 1024, 1024}, .indices.dtype = ORIEL_I32, .window = {2, 2, 2}};
    oriel_plan_destroy(problem_plan(&(test_problem){.pool = desc}, NULL));
    desc.input.lengths[2] = 2049;
    expect_plan_refused(&desc, NULL, INVALID("indices.dtype is i32", "2148532223"));
}

START_TEST(groups_must_divide_the_channels) {
    REFUSE_CONV(desc.groups = 4, INVALID("groups is 4", "6 input"));
    REFUSE_CONV((desc.groups = 3, desc.weight.lengths[1] = 2), INVALID("groups is 3", "4 output"));
}

START_TEST(weight_must_have_the_channels_of_one_group) {
    REFUSE_CONV(desc.groups = 2, INVALID("weight.lengths[1] is 6", "3"));
}

START_TEST(unknown_enum_values_are_invalid) {
    REFUSE_POOL(desc.op = (oriel_pool_op)4, INVALID("op is 4"));
    REFUSE_POOL(desc.spatial_axes = 4, INVALID("spatial_axes is 4"));
    REFUSE_POOL(desc.input.dtype = (oriel_dtype)11, INVALID("input.dtype is 11"));
    REFUSE_POOL(desc.output.layout = (oriel_layout)4, INVALID("output.layout is 4"));
    REFUSE_POOL(desc.indices.dtype = (oriel_dtype)-1, INVALID("indices.dtype is -1"));
    REFUSE_CONV(desc.weight.layout = (oriel_layout)-1, INVALID("weight.layout is -1"));
    REFUSE_CONV(desc.boundary = (oriel_boundary)6, INVALID("boundary is 6"));
    REFUSE_CONV(desc.activation = (oriel_activation)-1, INVALID("activation is -1"));
    REFUSE_CONV(desc.activation = (oriel_activation)8, INVALID("activation is 8"));
    REFUSE_CONV(desc.math = (oriel_math)2, INVALID("math is 2"));
}

START_TEST(leaky_slope_must_be_finite) {
    REFUSE_CONV(desc.leaky_slope = INFINITY, INVALID("leaky_slope is inf"));
}

START_TEST(given_strides_must_agree_with_a_packed_layout) {
    REFUSE_POOL((desc.input.layout = ORIEL_CHANNELS_LAST, desc.input.strides[0] = 7),
                INVALID("input.strides[0] is 7", "2160"));
}

START_TEST(fields_from_a_later_release_are_unsupported) {
    REFUSE_POOL(desc.reserved[7] = 7, UNSUPPORTED("reserved[7] is 7"));
    REFUSE_POOL(desc.indices.reserved[0] = 7, UNSUPPORTED("indices.reserved[0] is 7"));
    REFUSE_POOL(desc.selection.reserved[2] = 7, UNSUPPORTED("selection.reserved[2] is 7"));
    REFUSE_CONV(desc.reserved[0] = 7, UNSUPPORTED("reserved[0] is 7"));
    REFUSE_CONV(desc.weight.reserved[1] = 7, UNSUPPORTED("weight.reserved[1] is 7"));
}

START_TEST(sizes_that_overflow_are_invalid) {
    const char *const largest = "9223372036854775807";
    REFUSE_POOL(desc.input.lengths[0] = INT64_MAX, INVALID("input.lengths", "overflow"));
    REFUSE_POOL(desc.input.lengths[2] = desc.input.lengths[3] = INT64_C(1) << 32,
                INVALID("input.lengths", "overflow"));
    REFUSE_POOL(desc.input.strides[2] = INT64_MAX, INVALID(largest, "overflow"));
    REFUSE_POOL(desc.dilation[0] = INT64_MAX, INVALID(largest, "overflow"));
    REFUSE_POOL(desc.stride[2] = INT64_MAX, INVALID(largest, "overflow"));
    REFUSE_POOL(desc.output.strides[0] = INT64_MAX, INVALID("output", largest, "overflow"));
    REFUSE_CONV(desc.weight.strides[0] = INT64_MAX, INVALID("weight", largest, "overflow"));
    REFUSE_CONV(desc.pad_after[1] = INT64_MAX, INVALID(largest, "overflow"));
    REFUSE_CONV(desc.pad_after[1] = desc.pad_after[2] = INT64_C(1) << 40,
                INVALID("output.lengths", "overflow"));
}

START_TEST(results_may_not_overlap_themselves) {
    REFUSE_POOL(desc.indices = ((oriel_tensor){.dtype = ORIEL_I32, .layout = ORIEL_STRIDED}),
                INVALID("indices.strides", "overlap"));
    REFUSE_POOL(desc.output.layout = ORIEL_STRIDED, INVALID("output.strides", "overlap"));
    REFUSE_POOL(desc.output = ((oriel_tensor){.strides = {240, 80, 20, 4, 1}}),
                INVALID("output.strides[3] is 4", "overlap"));
}

START_TEST(forced_instance_must_exist) {
    REFUSE_POOL(desc.selection.instance = "fastest", INVALID("selection.instance", "fastest"));
}

START_TEST(forced_instance_that_cannot_do_the_problem_says_why) {
    oriel_plan *plan = problem_plan(&(test_problem){.pool = POOL}, NULL);
    const char *specialised = oriel_plan_candidate(plan, 0);
    ck_assert_str_ne(specialised, "naive");
    REFUSE_POOL((desc.selection.instance = specialised,
                 desc.dilation[2] = desc.pad_after[2] = INT64_C(1) << 40),
                UNSUPPORTED(specialised, "needs"));
    oriel_plan_destroy(plan);
}

START_TEST(null_arguments_are_invalid) {
    expect_plan_refused(NULL, NULL, INVALID("desc is NULL"));
    expect_refused(oriel_plan_conv(&CONV, NULL), INVALID("plan is NULL"));
    expect_refused(oriel_run(NULL, &(oriel_buffers){0}, NULL), INVALID("plan is NULL"));
    oriel_plan *plan = problem_plan(&(test_problem){.pool = POOL}, NULL);
    expect_refused(oriel_run(plan, NULL, NULL), INVALID("buffers is NULL"));
    oriel_plan_destroy(plan);
}

/* ---- Buffers --------------------------------------------------------------------------------- */

static const test_problem WITH_INDICES = {
    .pool = {.input.lengths = {1, 1, 4, 4, 4}, .indices.dtype = ORIEL_I64, .window = {2, 2, 2}}};
static const test_problem WITH_BIAS = {
    .conv = {.input.lengths = {1, 1, 4, 4, 4}, .weight.lengths = {2, 1, 3, 3, 3}},
    .has_bias = true};
static const test_problem WITH_PACKING = {
    .conv = {.input.lengths = {1, 2, 4, 4, 4}, .weight.lengths = {2, 2, 3, 3, 3}}};
static const test_problem WITH_WORKSPACE = {
    .pool = {.input.lengths = {1, 1, 64, 64, 64}, .window = {64, 64, 64}}};

START_TEST(needed_pointers_may_not_be_null) {
    REFUSE_RUN(WITH_INDICES, buffers->input = NULL, INVALID("input is NULL"));
    REFUSE_RUN(WITH_INDICES, buffers->output = NULL, INVALID("output is NULL"));
    REFUSE_RUN(WITH_INDICES, buffers->indices = NULL, INVALID("indices is NULL"));
    REFUSE_RUN(WITH_BIAS, buffers->weight = NULL, INVALID("weight is NULL"));
}

START_TEST(pointers_must_be_aligned_to_their_element) {
    REFUSE_RUN(WITH_INDICES, buffers->input = past(buffers->input, 2), INVALID("input", "4 bytes"));
    REFUSE_RUN(WITH_INDICES, buffers->indices = past(buffers->indices, 4),
               INVALID("indices", "8 bytes"));
    REFUSE_RUN(WITH_BIAS, buffers->output = past(buffers->output, 3), INVALID("output", "4 bytes"));
    REFUSE_RUN(WITH_BIAS, buffers->weight = past(buffers->weight, 2), INVALID("weight", "4 bytes"));
    REFUSE_RUN(WITH_BIAS, buffers->bias = past(buffers->bias, 1), INVALID("bias", "4 bytes"));
}

START_TEST(results_may_not_overlap_other_buffers) {
    REFUSE_RUN(WITH_INDICES, buffers->input = buffers->output,
               INVALID("output", "overlaps", "input"));
    REFUSE_RUN(WITH_INDICES, buffers->indices = past(buffers->output, 24),
               INVALID("output", "overlaps", "indices"));
    REFUSE_RUN(WITH_BIAS, buffers->bias = past(buffers->output, 60),
               INVALID("output", "overlaps", "bias"));
    REFUSE_RUN(WITH_BIAS, buffers->weight = past(buffers->output, 60),
               INVALID("output", "overlaps", "weight"));
    REFUSE_RUN(WITH_WORKSPACE, buffers->workspace = past(buffers->input, 1024),
               INVALID("workspace", "overlaps", "input"));
}

START_TEST(workspace_that_is_given_must_be_large_enough_and_aligned) {
    REFUSE_RUN(WITH_WORKSPACE, buffers->workspace_bytes = 1, INVALID("workspace_bytes is 1"));
    REFUSE_RUN(WITH_WORKSPACE, buffers->workspace = past(buffers->workspace, 8),
               INVALID("workspace", "16 bytes"));
}

START_TEST(packed_weights_must_be_aligned_and_apart) {
    REFUSE_RUN(WITH_PACKING, buffers->packed_weight = past(buffers->weight, 8),
               INVALID("packed_weight", "16 bytes"));
    REFUSE_RUN(WITH_PACKING, buffers->packed_weight = buffers->workspace,
               INVALID("workspace", "overlaps", "packed_weight"));

    oriel_plan *plan = problem_plan(&WITH_PACKING, NULL);
    void *memory = NULL;
    expect_ok(oriel_malloc(&memory, 64));
    expect_refused(oriel_pack_weight(NULL, memory, memory, NULL), INVALID("plan is NULL"));
    expect_refused(oriel_pack_weight(plan, NULL, memory, NULL), INVALID("weight is NULL"));
    expect_refused(oriel_pack_weight(plan, memory, NULL, NULL), INVALID("packed_weight is NULL"));
    expect_refused(oriel_pack_weight(plan, memory, past(memory, 4), NULL), INVALID("16 bytes"));
    expect_refused(oriel_pack_weight(plan, memory, past(memory, 16), NULL), INVALID("overlaps"));
    expect_ok(oriel_free(memory));
    oriel_plan_destroy(plan);
}

START_TEST(buffers_from_a_later_release_are_unsupported) {
    REFUSE_RUN(WITH_BIAS, buffers->reserved[2] = 5, UNSUPPORTED("buffers.reserved[2] is 5"));
}

int main(void) {
    return RUN_TESTS(
        "errors", window_and_lengths_must_be_positive, nothing_may_be_negative,
        window_must_fit_the_padded_input, given_output_lengths_must_be_right,
        entries_beyond_the_spatial_axes_must_be_zero, integers_have_their_limits,
        types_may_not_be_mixed, indices_have_one_of_four_types_and_are_for_max_and_min,
        i32_indices_must_hold_the_last_position, groups_must_divide_the_channels,
        weight_must_have_the_channels_of_one_group, unknown_enum_values_are_invalid,
        fields_from_a_later_release_are_unsupported, sizes_that_overflow_are_invalid,
        results_may_not_overlap_themselves, leaky_slope_must_be_finite,
        given_strides_must_agree_with_a_packed_layout, forced_instance_must_exist,
        forced_instance_that_cannot_do_the_problem_says_why, null_arguments_are_invalid,
        needed_pointers_may_not_be_null, pointers_must_be_aligned_to_their_element,
        results_may_not_overlap_other_buffers,
        workspace_that_is_given_must_be_large_enough_and_aligned,
        packed_weights_must_be_aligned_and_apart, buffers_from_a_later_release_are_unsupported);
}
