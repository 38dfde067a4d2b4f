/* Pooling's rules, and cases that broke other libraries, with their answers written out. */
#include "support/example.h"
#include "support/run.h"

#include <math.h>
#include <string.h>

/* One row of `length` elements, with a window that moves `step` at a time. */
#define ROW(length, taps, step)                                                                    \
    .spatial_axes = 1, .input.lengths = {1, 1, (length)}, .window = {(taps)}, .stride = {(step)}

static const oriel_dtype FLOATS[] = {ORIEL_F32, ORIEL_F16, ORIEL_BF16, ORIEL_F64};

static void check_in_every_float(test_example example) {
    for (size_t i = 0; i < COUNT_OF(FLOATS); i++) {
        example.pool.input.dtype = FLOATS[i];
        check_example(&example);
    }
}

/* Different kernels serve max and min with and without indices. */
static void check_with_and_without_indices(test_example example) {
    static const oriel_dtype index_types[] = {ORIEL_DTYPE_DEFAULT, ORIEL_I32, ORIEL_I64};
    for (size_t i = 0; i < COUNT_OF(index_types); i++) {
        example.pool.indices.dtype = index_types[i];
        check_example(&example);
    }
}

/* ---- Geometry -------------------------------------------------------------------------------- */

START_TEST(stride_defaults_to_the_window) {
    check_in_every_float(
        (test_example){.pool = {.spatial_axes = 2, .input.lengths = {1, 1, 4, 4}, .window = {2, 2}},
                       .input.formula = counting,
                       .output = VALUES(6, 8, 14, 16)});
}

START_TEST(windows_may_overlap) {
    check_in_every_float((test_example){.pool = {.spatial_axes = 2,
                                                 .input.lengths = {1, 1, 3, 3},
                                                 .window = {2, 2},
                                                 .stride = {1, 1}},
                                        .input.formula = counting,
                                        .output = VALUES(5, 6, 8, 9)});
}

START_TEST(dilated_window_skips_taps_in_the_padding) {
    check_with_and_without_indices(
        (test_example){.pool = {ROW(9, 2, 1), .dilation = {2}, .pad_before = {1}, .pad_after = {1}},
                       .input = VALUES(1, 9, 2, 8, 3, 7, 4, 6, 5),
                       .output = VALUES(9, 2, 9, 3, 8, 4, 7, 5, 6),
                       .indices = VALUES(1, 2, 1, 4, 3, 6, 5, 8, 7)});
}

START_TEST(ceil_mode_keeps_a_partial_last_window) {
    check_example(&(test_example){.pool = {ROW(5, 2, 2), .ceil_mode = true},
                                  .input.formula = counting,
                                  .output = VALUES(2, 4, 5)});
}

START_TEST(ceil_mode_drops_a_window_that_starts_past_the_input) {
    check_example(&(test_example){.pool = {.spatial_axes = 2,
                                           .input.lengths = {1, 1, 6, 7},
                                           .output.lengths = {1, 1, 3, 4},
                                           .window = {1, 1},
                                           .stride = {2, 2},
                                           .ceil_mode = true},
                                  .input.formula = counting,
                                  .output = VALUES(1, 3, 5, 7, 15, 17, 19, 21, 29, 31, 33, 35)});
    check_example(&(test_example){.pool = {ROW(4, 2, 2), .pad_after = {1}, .ceil_mode = true},
                                  .input.formula = counting,
                                  .output = VALUES(2, 4)});
}

START_TEST(huge_dilation_does_not_overflow) {
    check_example(&(test_example){.pool = {.spatial_axes = 2,
                                           .input.lengths = {5, 10, 24, 24},
                                           .window = {1, 1},
                                           .dilation = {INT32_MAX, INT32_MAX},
                                           .ceil_mode = true},
                                  .input.formula = counting,
                                  .output.formula = counting});
    check_example(
        &(test_example){.pool = {ROW(3, 2, 1), .dilation = {INT32_MAX}, .pad_after = {INT32_MAX}},
                        .input = VALUES(3, 1, 2),
                        .output = VALUES(3, 1, 2)});
}

START_TEST(huge_window_visits_only_the_input) {
    check_with_and_without_indices((test_example){
        .pool = {ROW(3, INT32_MAX, 1), .pad_before = {INT32_MAX / 2}, .pad_after = {INT32_MAX / 2}},
        .input = VALUES(1, 3, 2),
        .output = VALUES(3, 3, 3),
        .indices = VALUES(1, 1, 1)});
}

START_TEST(ceil_mode_window_may_overhang_by_any_amount) {
    check_with_and_without_indices(
        (test_example){.pool = {ROW(3, UINT32_MAX, INT64_C(1) << 33), .ceil_mode = true},
                       .input = VALUES(1, 3, 2),
                       .output = VALUES(3),
                       .indices = VALUES(1)});
}

START_TEST(channels_may_exceed_a_block) {
    check_on_random_values(&(test_problem){.pool = {.spatial_axes = 2,
                                                    .input = {.dtype = ORIEL_F16,
                                                              .layout = ORIEL_CHANNELS_LAST,
                                                              .lengths = {2, 257, 28, 28}},
                                                    .window = {2, 2}}},
                           (run_options){0});
}

/* ---- Max and min ----------------------------------------------------------------------------- */

START_TEST(nan_at_any_tap_reaches_its_window_alone) {
    enum { SIDE = 4, VOLUME = SIDE * SIDE * SIDE, OUTPUTS = 8 };
    for (int place = 0; place < VOLUME; place++) {
        double input[VOLUME];
        for (int i = 0; i < VOLUME; i++)
            input[i] = i == place ? NAN : counting(i);
        double output[OUTPUTS] = {22, 24, 30, 32, 54, 56, 62, 64};
        const int d = place / (SIDE * SIDE);
        const int h = place / SIDE % SIDE;
        const int w = place % SIDE;
        output[(d / 2 * 4) + (h / 2 * 2) + (w / 2)] = NAN;
        check_example(&(test_example){
            .pool = {.input.lengths = {1, 1, SIDE, SIDE, SIDE}, .window = {2, 2, 2}},
            .input = {.list = input, .count = VOLUME},
            .output = {.list = output, .count = OUTPUTS}});
    }
}

static void check_one_square(oriel_pool_op op, example_values input, double output, double index) {
    for (size_t i = 0; i < COUNT_OF(FLOATS); i++)
        check_with_and_without_indices(
            (test_example){.pool = {.op = op,
                                    .spatial_axes = 2,
                                    .input = {.dtype = FLOATS[i], .lengths = {1, 1, 2, 2}},
                                    .window = {2, 2}},
                           .input = input,
                           .output = VALUES(output),
                           .indices = VALUES(index)});
}

START_TEST(window_of_losing_infinities_stays_infinite) {
    check_one_square(ORIEL_POOL_MAX, (example_values)VALUES(-INFINITY), -INFINITY, 0);
    check_one_square(ORIEL_POOL_MIN, (example_values)VALUES(INFINITY), INFINITY, 0);
}

START_TEST(first_of_equal_values_gives_the_index) {
    check_one_square(ORIEL_POOL_MAX, (example_values)VALUES(1), 1, 0);
    check_one_square(ORIEL_POOL_MAX, (example_values)VALUES(-1, -0.0, 0.0, -1), 0, 1);
    check_one_square(ORIEL_POOL_MIN, (example_values)VALUES(3, 2, 2, 2), 2, 1);
}

START_TEST(last_nan_gives_the_index) {
    check_one_square(ORIEL_POOL_MAX, (example_values)VALUES(1, NAN, NAN, INFINITY), NAN, 2);
    check_one_square(ORIEL_POOL_MIN, (example_values)VALUES(NAN, NAN, -INFINITY, 0), NAN, 1);
}

START_TEST(indices_follow_logical_order_not_memory) {
    check_with_and_without_indices(
        (test_example){.pool = {.spatial_axes = 2,
                                .input = {.lengths = {1, 1, 2, 4}, .strides = {8, 8, 1, 2}},
                                .window = {2, 2}},
                       .input = VALUES(0, 1, 0, 0, 1, 0, 5, 0),
                       .output = VALUES(1, 5),
                       .indices = VALUES(1, 6)});
}

START_TEST(padding_never_wins) {
    check_in_every_float((test_example){.pool = {ROW(3, 2, 1), .pad_before = {1}, .pad_after = {1}},
                                        .input = VALUES(-3, -1, -2),
                                        .output = VALUES(-3, -1, -1, -2)});
    check_in_every_float((test_example){
        .pool = {ROW(3, 2, 1), .op = ORIEL_POOL_MIN, .pad_before = {1}, .pad_after = {1}},
        .input = VALUES(3, 1, 2),
        .output = VALUES(3, 1, 1, 2)});
}

/* The first and last windows have no tap inside; the others hold the ends of the type's range. */
static void check_range(oriel_dtype dtype, double low, double high) {
    test_example example = {
        .pool = {ROW(6, 2, 2), .input.dtype = dtype, .pad_before = {2}, .pad_after = {2}},
        .input = VALUES(low, low, low, high, high, high),
        .output = VALUES(low, low, high, high, low),
        .indices = VALUES(-1, 0, 3, 4, -1)};
    check_with_and_without_indices(example);

    example.pool.op = ORIEL_POOL_MIN;
    example.output = (example_values)VALUES(high, low, low, high, high);
    example.indices = (example_values)VALUES(-1, 0, 2, 4, -1);
    check_with_and_without_indices(example);
}

START_TEST(empty_window_gives_the_losing_extreme_and_no_index) {
    for (size_t i = 0; i < COUNT_OF(FLOATS); i++)
        check_range(FLOATS[i], -INFINITY, INFINITY);
    check_range(ORIEL_U8, 0, 255);
    check_range(ORIEL_I8, -128, 127);
    check_range(ORIEL_U16, 0, 65535);
    check_range(ORIEL_I16, -32768, 32767);
}

START_TEST(dilated_window_that_straddles_the_input_is_empty) {
    check_with_and_without_indices(
        (test_example){.pool = {ROW(1, 2, 1), .dilation = {2}, .pad_before = {1}, .pad_after = {1}},
                       .input = VALUES(5),
                       .output = VALUES(-INFINITY),
                       .indices = VALUES(-1)});
}

/* ---- Average and sum ------------------------------------------------------------------------- */

START_TEST(average_divides_by_the_taps_inside) {
    check_in_every_float((test_example){
        .pool = {ROW(4, 3, 1), .op = ORIEL_POOL_AVG, .pad_before = {1}, .pad_after = {1}},
        .input.formula = counting,
        .output = VALUES(1.5, 2, 3, 3.5)});
}

START_TEST(count_pad_counts_the_padding_but_not_the_ceil_overhang) {
    check_in_every_float(
        (test_example){.pool = {ROW(9, 7, 3), .op = ORIEL_POOL_AVG, .pad_before = {3},
                                .pad_after = {3}, .ceil_mode = true, .count_pad = true},
                       .input.formula = counting,
                       .output = VALUES(10.0 / 7, 4, 39.0 / 7, 4)});
}

START_TEST(empty_window_averages_and_sums_to_zero) {
    test_example example = {
        .pool = {ROW(2, 2, 2), .op = ORIEL_POOL_AVG, .pad_before = {2}, .pad_after = {2}},
        .input = VALUES(5, 7),
        .output = VALUES(0, 6, 0)};
    check_in_every_float(example);
    example.pool.count_pad = true;
    check_in_every_float(example);

    example.pool.op = ORIEL_POOL_SUM;
    example.output = (example_values)VALUES(0, 12, 0);
    check_in_every_float(example);
}

START_TEST(f16_average_of_many_ones_is_exactly_one) {
    check_example(
        &(test_example){.pool = {.op = ORIEL_POOL_AVG,
                                 .spatial_axes = 2,
                                 .input = {.dtype = ORIEL_F16, .lengths = {1, 3, 255, 255}},
                                 .window = {255, 255}},
                        .input = VALUES(1),
                        .output = VALUES(1, 1, 1)});
}

/* Each 1 is lost if it is added to the large value in anything narrower than is promised. */
static void check_ones_survive(oriel_dtype dtype, double large) {
    check_example(
        &(test_example){.pool = {ROW(3, 3, 1), .op = ORIEL_POOL_SUM, .input.dtype = dtype},
                        .input = VALUES(1, large, 1),
                        .output = VALUES(large + 2)});
}

START_TEST(sums_are_rounded_once) {
    check_ones_survive(ORIEL_F16, 2048);
    check_ones_survive(ORIEL_BF16, 256);
    check_ones_survive(ORIEL_F64, 0x1p40);
}

static void check_banded(const test_problem *problem) {
    oriel_plan *plan = problem_plan(problem, NULL);
    const char *name = oriel_plan_candidate(plan, 0);
    for (int number = 1; name && !strstr(name, "_banded"); number++)
        name = oriel_plan_candidate(plan, number);
    ck_assert_ptr_nonnull(name);
    test_trial trial = trial_exact(problem, test_seed());
    check_instance(&trial, name, (run_options){.no_workspace = true});
    trial_destroy(&trial);
    oriel_plan_destroy(plan);
}

/* The second pass then reads and writes the output, so no tile may cut the slowest axis. */
START_TEST(two_passes_work_in_place_with_no_workspace) {
    static const struct {
        oriel_pool_op op;
        oriel_boundary boundary;
        double pad_value;
    } cases[] = {{ORIEL_POOL_MAX, ORIEL_BOUNDARY_DEFAULT, 0},
                 {ORIEL_POOL_AVG, ORIEL_BOUNDARY_DEFAULT, 0},
                 {ORIEL_POOL_SUM, ORIEL_BOUNDARY_WRAP, 0},
                 {ORIEL_POOL_SUM, ORIEL_BOUNDARY_CONSTANT, 3}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const test_problem problem = {.pool = {.op = cases[i].op,
                                               .input.lengths = {1, 2, 150, 9, 21},
                                               .window = {9, 4, 5},
                                               .stride = {1, 1, 2},
                                               .dilation = {2, 1, 1},
                                               .padding = ORIEL_PADDING_SAME,
                                               .boundary = cases[i].boundary,
                                               .pad_value = cases[i].pad_value}};
        test_trial trial = trial_exact(&problem, test_seed());
        check_instance(&trial,
                       cases[i].op == ORIEL_POOL_MAX ? "pool_two_passes_f32_minmax"
                                                     : "pool_two_passes_f32_sum",
                       (run_options){.no_workspace = true});
        trial_destroy(&trial);
    }
}

/* Partial sums in f32 take twice the input's bytes, so the passes take a few samples at a time, or
 * a few planes of the only one. Each piece must find its own padding and divisors. */
START_TEST(two_passes_of_a_16_bit_sum_work_in_pieces) {
    static const oriel_pool_desc cases[] = {
        {.op = ORIEL_POOL_AVG},
        {.op = ORIEL_POOL_AVG, .count_pad = true, .ceil_mode = true},
        {.op = ORIEL_POOL_AVG, .boundary = ORIEL_BOUNDARY_REFLECT},
        {.op = ORIEL_POOL_SUM, .boundary = ORIEL_BOUNDARY_WRAP},
        {.op = ORIEL_POOL_SUM, .boundary = ORIEL_BOUNDARY_CONSTANT, .pad_value = 3}};
    for (size_t i = 0; i < 4 * COUNT_OF(cases); i++) {
        const oriel_pool_desc *own = &cases[i / 4];
        const test_problem problem = {
            .pool = {.op = own->op,
                     .input = {.dtype = ORIEL_F16,
                               .layout = i & 1 ? ORIEL_CHANNELS_LAST : ORIEL_CHANNELS_FIRST,
                               .lengths = {i & 2 ? 5 : 1, 4, 23, 9, 10}},
                     .window = {10, 4, 5},
                     .stride = {i & 4 ? 2 : 1, 2, 1},
                     .pad_before = {4, 1, 2},
                     .pad_after = {4, 1, 2},
                     .ceil_mode = own->ceil_mode,
                     .count_pad = own->count_pad,
                     .boundary = own->boundary,
                     .pad_value = own->pad_value}};
        test_trial trial = trial_random(&problem, test_seed());
        check_instance(&trial, "pool_two_passes_f16_sum", (run_options){0});
        trial_destroy(&trial);
    }
}

/* The sum along either axis is beyond f16. */
START_TEST(partial_sums_of_an_average_do_not_overflow) {
    check_example(&(test_example){.pool = {.op = ORIEL_POOL_AVG,
                                           .spatial_axes = 2,
                                           .input = {.dtype = ORIEL_F16, .lengths = {1, 1, 2, 2}},
                                           .window = {2, 2}},
                                  .input = VALUES(60000, 60000, 60000, 60000),
                                  .output = VALUES(60000)});
}

/* The ends of a long window and the pieces of its middle must meet, whatever is left over. Each
 * input counts once in a sum, and an index shows where a winner was found. */
START_TEST(long_windows_of_every_length_take_each_tap_once) {
    for (int64_t window = 4; window <= 78; window++) {
        const bool sums = window % 3 != 0;
        const test_problem problem = {
            .pool = {.op = sums ? ORIEL_POOL_SUM : ORIEL_POOL_MAX,
                     .spatial_axes = 1,
                     .input = {.layout = ORIEL_CHANNELS_LAST, .lengths = {1, 32, 150}},
                     .indices.dtype = sums ? ORIEL_DTYPE_DEFAULT : ORIEL_I32,
                     .window = {window},
                     .stride = {window % 5 == 0 ? 2 : 1},
                     .padding = ORIEL_PADDING_SAME}};
        test_trial trial = trial_exact(&problem, test_seed());
        check_every_instance(&trial, (run_options){0});
        trial_destroy(&trial);
    }
}

/* No two sides of it fit in shared memory. They are primes, so that the bands are uneven. */
START_TEST(huge_window_is_taken_in_bands) {
    test_problem problem = {.pool = {.input.lengths = {1, 1, 30, 60, 70},
                                     .window = {89, 83, 97},
                                     .stride = {7, 2, 1},
                                     .dilation = {1, 2, 1},
                                     .pad_before = {60, 70, 20},
                                     .pad_after = {10, 45, 18}}};
    problem.pool.indices.dtype = ORIEL_I32;
    check_banded(&problem);
    problem.pool.indices.dtype = ORIEL_DTYPE_DEFAULT;
    problem.pool.op = ORIEL_POOL_SUM;
    check_banded(&problem);
    problem.pool.op = ORIEL_POOL_AVG;
    check_banded(&problem);
    problem.pool.op = ORIEL_POOL_MIN;
    problem.pool.input.dtype = ORIEL_U8;
    check_banded(&problem);

    /* Now every tap counts, so no band can begin or end unseen in the padding. */
    problem.pool.op = ORIEL_POOL_SUM;
    problem.pool.input.dtype = ORIEL_F32;
    problem.pool.boundary = ORIEL_BOUNDARY_WRAP;
    problem.pool.stride[2] = 6;
    check_banded(&problem);
}

/* Each length of window along a block's march has code of its own. The line is long and the planes
 * are small, so that runs take many steps and no other dimension can be marched along. */
START_TEST(march_of_a_block_takes_every_window_up_to_its_longest) {
    static const struct {
        oriel_pool_op op;
        oriel_dtype dtype;
        const char *instance;
    } kinds[] = {{ORIEL_POOL_AVG, ORIEL_F32, "pool_volumes_f32_sum_4x2_taps21"},
                 {ORIEL_POOL_MIN, ORIEL_I8, "pool_volumes_i8_minmax_3x2_taps21"}};
    for (int64_t window = 1; window <= 21; window++) {
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            const test_problem problem = {
                .pool = {.op = kinds[i].op,
                         .spatial_axes = 2,
                         .input = {.dtype = kinds[i].dtype, .lengths = {1, 1, 600, 37}},
                         .window = {window, 1 + (window % 9)},
                         .stride = {window % 4 == 0 ? 3 : 1, 1},
                         .dilation = {window % 4 == 1 ? 2 : 1, 1},
                         .padding = ORIEL_PADDING_SAME,
                         .boundary =
                             window % 3 == 0 ? ORIEL_BOUNDARY_WRAP : ORIEL_BOUNDARY_DEFAULT}};
            test_trial trial = trial_exact(&problem, test_seed());
            check_instance(&trial, kinds[i].instance, (run_options){0});
            trial_destroy(&trial);
        }
    }
}

int main(void) {
    return RUN_TESTS(
        "pool rules", stride_defaults_to_the_window, windows_may_overlap,
        dilated_window_skips_taps_in_the_padding, ceil_mode_keeps_a_partial_last_window,
        ceil_mode_drops_a_window_that_starts_past_the_input, huge_dilation_does_not_overflow,
        huge_window_visits_only_the_input, ceil_mode_window_may_overhang_by_any_amount,
        channels_may_exceed_a_block, nan_at_any_tap_reaches_its_window_alone,
        window_of_losing_infinities_stays_infinite, first_of_equal_values_gives_the_index,
        last_nan_gives_the_index, indices_follow_logical_order_not_memory, padding_never_wins,
        empty_window_gives_the_losing_extreme_and_no_index,
        dilated_window_that_straddles_the_input_is_empty, average_divides_by_the_taps_inside,
        count_pad_counts_the_padding_but_not_the_ceil_overhang,
        empty_window_averages_and_sums_to_zero, f16_average_of_many_ones_is_exactly_one,
        sums_are_rounded_once, two_passes_work_in_place_with_no_workspace,
        two_passes_of_a_16_bit_sum_work_in_pieces, partial_sums_of_an_average_do_not_overflow,
        long_windows_of_every_length_take_each_tap_once, huge_window_is_taken_in_bands,
        march_of_a_block_takes_every_window_up_to_its_longest);
}
