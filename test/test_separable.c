/* Separable filters and integer inputs, with answers worked out by hand. */
#include "support/example.h"
#include "support/refusal.h"
#include "support/run.h"

#include <math.h>

#define IMAGE .spatial_axes = 2, .input.lengths = {1, 1, 2, 3}

START_TEST(the_weights_are_the_vectors_one_after_another) {
    check_example(&(test_example){.conv = {IMAGE, .separable = {2, 2}},
                                  .input.formula = counting,
                                  .weight = VALUES(1, 10, 1, 100),
                                  .bias = VALUES(0.5),
                                  .output = VALUES(5241.5, 6352.5)});
}

START_TEST(an_axis_with_no_vector_is_only_strided) {
    check_example(&(test_example){.conv = {IMAGE, .separable = {2, 0}, .stride = {1, 2}},
                                  .input.formula = counting,
                                  .weight = VALUES(1, 10),
                                  .output = VALUES(41, 63)});
}

/* The first pass gives 2 for each column; a padded image under the whole window would give 12. */
START_TEST(each_pass_pads_with_the_constant) {
    check_example(&(test_example){.conv = {IMAGE, .separable = {2, 2}, .pad_before = {0, 1},
                                           .boundary = ORIEL_BOUNDARY_CONSTANT, .pad_value = 5},
                                  .input = VALUES(1),
                                  .weight = VALUES(1),
                                  .output = VALUES(7, 4, 4)});
}

/* A pass along H before that along D would round 2^24 + 1. */
START_TEST(the_passes_go_from_d_to_w) {
    check_example(
        &(test_example){.conv = {.input.lengths = {1, 1, 2, 2, 1}, .separable = {2, 2, 1}},
                        .input = VALUES(8388608, 8388609, 8388608, 8388608),
                        .weight = VALUES(1, -1, 1, 1, 1),
                        .output = VALUES(1)});
}

/* Kernels have code for an odd number of taps, and an even vector must leave one out. */
START_TEST(a_nan_reaches_only_the_windows_that_hold_it) {
    for (int axis = 0; axis < REF_SPATIAL_AXES; axis++) {
        test_example example = {.conv = {.input.lengths = {1, 1, 1, 1, 1}, .separable = {1, 1, 1}},
                                .input = VALUES(1, 2, 3, NAN, 5, 6, 7),
                                .weight = VALUES(1),
                                .output = VALUES(3, 5, NAN, NAN, 11, 13)};
        example.conv.input.lengths[REF_FIRST_SPATIAL + axis] = 7;
        example.conv.separable[axis] = 2;
        check_example(&example);
    }
}

/* Each is longer than any tile along the axis that a kernel marches or slides along. */
START_TEST(tiles_meet_without_a_seam) {
    static const oriel_conv_desc filters[] = {
        {.input = {ORIEL_I8, .lengths = {1, 1, 530, 3, 5}}, .separable = {9, 2, 3}},
        {.input = {ORIEL_U16, .lengths = {1, 2, 3, 75, 70}}, .separable = {2, 8, 9}},
        {.input = {ORIEL_I16, .lengths = {1, 1, 1, 1040, 7}}, .separable = {0, 18, 4}},
        {.input = {ORIEL_U8, ORIEL_CHANNELS_LAST, {1, 3, 2, 3, 530}}, .separable = {3, 0, 17}}};
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        test_problem problem = {.operation = &SEPARABLE_FWD, .conv = filters[i], .has_bias = true};
        problem.conv.padding = ORIEL_PADDING_SAME;
        problem.conv.boundary = ORIEL_BOUNDARY_SYMMETRIC;
        check_on_random_values(&problem, (run_options){0});
    }
}

START_TEST(sums_of_integers_are_f32) {
    check_example(&(test_example){
        .pool = {.op = ORIEL_POOL_AVG, IMAGE, .input.dtype = ORIEL_U8, .window = {2, 1}},
        .input = VALUES(255, 0, 1, 254, 1, 1),
        .output = VALUES(254.5, 0.5, 1)});
    check_example(
        &(test_example){.conv = {IMAGE, .input.dtype = ORIEL_I16, .weight.lengths = {1, 1, 2, 3}},
                        .input = VALUES(-32768),
                        .weight = VALUES(0.5),
                        .bias = VALUES(0.25),
                        .output = VALUES(-98303.75)});
}

START_TEST(labels_above_2_to_the_24_stay_exact) {
    test_example example = {
        .pool = {IMAGE, .input.dtype = ORIEL_I32, .window = {2, 1}},
        .input = VALUES(16777217, INT32_MIN, INT32_MAX, 16777216, INT32_MIN + 1, INT32_MAX - 1),
        .output = VALUES(16777217, INT32_MIN + 1, INT32_MAX)};
    check_example(&example);
    example.pool.op = ORIEL_POOL_MIN;
    example.output = (example_values)VALUES(16777216, INT32_MIN, INT32_MAX - 1);
    check_example(&example);
}

START_TEST(the_workspace_of_a_smoothing_is_at_most_twice_the_output) {
    const test_problem smoothing = {
        .conv = {.input = {.dtype = ORIEL_U8, .lengths = {1, 1, 512, 512, 512}},
                 .separable = {49, 49, 49},
                 .padding = ORIEL_PADDING_SAME,
                 .boundary = ORIEL_BOUNDARY_SYMMETRIC}};
    oriel_plan *plan = problem_plan(&smoothing, NULL);
    const oriel_plan_info *info = oriel_plan_get_info(plan);
    ck_assert_str_ne(info->instance, "naive");
    ck_assert_uint_eq(info->weight_bytes, sizeof(float[3][49]));
    ck_assert_uint_le(info->workspace_bytes, 2 * info->output_bytes);
    oriel_plan_destroy(plan);
}

#define REFUSE(want, ...)                                                                          \
    expect_refused(oriel_plan_conv(&(oriel_conv_desc){IMAGE, __VA_ARGS__}, &(oriel_plan *){NULL}), \
                   want)

START_TEST(mistakes_are_refused_by_name) {
    REFUSE(INVALID("separable[1] is -1"), .separable = {1, -1});
    REFUSE(INVALID("separable[2] is 1"), .separable = {1, 1, 1});
    REFUSE(INVALID("separable[0] is 0", "padded"), .separable = {0, 1}, .pad_after = {1});
    REFUSE(INVALID("separable is set"), .separable = {1, 1}, .weight.lengths = {1, 1, 1, 1});
    REFUSE(INVALID("overflows"), .separable = {INT64_MAX});
    REFUSE(UNSUPPORTED("input.dtype is f16"), .separable = {1}, .input.dtype = ORIEL_F16);
    REFUSE(UNSUPPORTED("weight.dtype is u8"), .separable = {1}, .input.dtype = ORIEL_U8,
           .weight.dtype = ORIEL_U8);
}

int main(void) {
    return RUN_TESTS(
        "separable", the_weights_are_the_vectors_one_after_another,
        an_axis_with_no_vector_is_only_strided, each_pass_pads_with_the_constant,
        the_passes_go_from_d_to_w, a_nan_reaches_only_the_windows_that_hold_it,
        tiles_meet_without_a_seam, sums_of_integers_are_f32, labels_above_2_to_the_24_stay_exact,
        the_workspace_of_a_smoothing_is_at_most_twice_the_output, mistakes_are_refused_by_name);
}
