/* Convolution's rules, and cases that broke other libraries, with their answers written out. */
#include "support/example.h"
#include "support/run.h"

#include <math.h>

/* One row of `length` elements, and one filter of `taps`. */
#define ROW(length, taps)                                                                          \
    .spatial_axes = 1, .input.lengths = {1, 1, (length)}, .weight.lengths = {1, 1, (taps)}

START_TEST(kernel_as_large_as_the_volume_gives_one_output) {
    check_example(&(test_example){
        .conv = {.input.lengths = {1, 1, 2, 2, 2}, .weight.lengths = {1, 1, 2, 2, 2}},
        .input.formula = counting,
        .weight = VALUES(1, 0, 0, 1, 0, 1, 1, 0),
        .output = VALUES(18)});
}

START_TEST(kernel_need_not_be_a_cube) {
    check_example(&(test_example){
        .conv = {.input.lengths = {1, 1, 2, 3, 3}, .weight.lengths = {1, 1, 1, 2, 2}},
        .input.formula = counting,
        .weight = VALUES(1),
        .output = VALUES(12, 16, 24, 28, 48, 52, 60, 64)});
    check_example(&(test_example){
        .conv = {.spatial_axes = 2, .input.lengths = {1, 1, 2, 3}, .weight.lengths = {1, 1, 1, 2}},
        .input.formula = counting,
        .weight = VALUES(1),
        .output = VALUES(3, 5, 9, 11)});
}

START_TEST(kernel_is_not_flipped) {
    check_example(&(test_example){
        .conv = {.spatial_axes = 2, .input.lengths = {1, 1, 3, 3}, .weight.lengths = {1, 1, 2, 2}},
        .input.formula = counting,
        .weight = VALUES(1, 0, 0, -1),
        .output = VALUES(-4, -4, -4, -4)});
}

START_TEST(stride_dilation_and_causal_padding_combine) {
    check_example(
        &(test_example){.conv = {ROW(7, 2), .stride = {2}, .dilation = {3}, .pad_before = {3}},
                        .input.formula = counting,
                        .weight = VALUES(10, 1),
                        .output = VALUES(1, 3, 25, 47)});
}

START_TEST(each_group_reads_its_own_channels) {
    check_example(&(test_example){.conv = {.spatial_axes = 1,
                                           .input.lengths = {1, 4, 1},
                                           .weight.lengths = {4, 2, 1},
                                           .groups = 2},
                                  .input.formula = counting,
                                  .weight = VALUES(10, 1, 1, 10, 10, 1, 1, 10),
                                  .output = VALUES(12, 21, 34, 43)});
}

/* A filter of one tap shows the padded row itself. */
static void check_padded_row(oriel_boundary boundary, int64_t length, example_values padded) {
    check_example(&(test_example){
        .conv = {ROW(length, 1), .boundary = boundary, .pad_before = {5}, .pad_after = {4}},
        .input.formula = counting,
        .weight = VALUES(1),
        .output = padded});
}

START_TEST(padding_is_zero_by_default) {
    check_padded_row(0, 3, (example_values)VALUES(0, 0, 0, 0, 0, 1, 2, 3, 0, 0, 0, 0));
}

START_TEST(replicate_repeats_the_edge) {
    check_padded_row(ORIEL_BOUNDARY_REPLICATE, 3,
                     (example_values)VALUES(1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3));
}

START_TEST(reflect_mirrors_as_often_as_needed_without_repeating_the_edge) {
    check_padded_row(ORIEL_BOUNDARY_REFLECT, 3,
                     (example_values)VALUES(2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3));
    check_padded_row(ORIEL_BOUNDARY_REFLECT, 1, (example_values)VALUES(1));
}

/* The activation sees -1, 0, 2 and NaN, if the bias comes first. */
static void check_activation(oriel_activation activation, double slope, example_values output) {
    check_example(
        &(test_example){.conv = {ROW(4, 1), .activation = activation, .leaky_slope = slope},
                        .input = VALUES(1, 2, 4, NAN),
                        .weight = VALUES(1),
                        .bias = VALUES(-2),
                        .output = output});
}

START_TEST(activation_follows_bias_and_keeps_nan) {
    check_activation(ORIEL_ACTIVATION_NONE, 0, (example_values)VALUES(-1, 0, 2, NAN));
    check_activation(ORIEL_ACTIVATION_RELU, 0, (example_values)VALUES(0, 0, 2, NAN));
    check_activation(ORIEL_ACTIVATION_LEAKY_RELU, 0, (example_values)VALUES(-0.01, 0, 2, NAN));
    check_activation(ORIEL_ACTIVATION_LEAKY_RELU, 1.5, (example_values)VALUES(-1.5, 0, 2, NAN));
    check_activation(ORIEL_ACTIVATION_SILU, 0,
                     (example_values)VALUES(-0.26894142137, 0, 1.76159415596, NAN));
    check_activation(ORIEL_ACTIVATION_GELU, 0,
                     (example_values)VALUES(-0.15865525393, 0, 1.95449973610, NAN));
    check_activation(ORIEL_ACTIVATION_SIGMOID, 0, LIST(0.26894142137, 0.5, 0.88079707798, NAN));
    check_activation(ORIEL_ACTIVATION_RELU6, 0, LIST(0, 0, 2, NAN));
    check_activation(ORIEL_ACTIVATION_HARDSWISH, 0, LIST(-1.0 / 3, 0, 5.0 / 3, NAN));
}

START_TEST(activations_level_off_at_both_ends) {
    test_example example = {.conv = {ROW(4, 1), .activation = ORIEL_ACTIVATION_SIGMOID},
                            .input = VALUES(-0x1p100, -200, 200, INFINITY),
                            .weight = VALUES(1),
                            .output = VALUES(0, 0, 1, 1)};
    check_example(&example);
    example.conv.activation = ORIEL_ACTIVATION_RELU6;
    example.output = LIST(0, 0, 6, 6);
    check_example(&example);
    example.conv.activation = ORIEL_ACTIVATION_HARDSWISH;
    example.output = LIST(0, 0, 200, INFINITY);
    check_example(&example);
}

START_TEST(f32_keeps_bits_that_tf32_would_drop) {
    check_example(&(test_example){
        .conv = {.input.lengths = {1, 32, 8, 8, 8}, .weight.lengths = {2, 32, 3, 3, 3}},
        .input = VALUES(2049),
        .weight = VALUES(1),
        .output = VALUES(1770336)});
}

START_TEST(any_axis_may_exceed_a_grid_axis) {
    for (int axis = REF_FIRST_SPATIAL; axis < REF_RANK; axis++) {
        test_example example = {.conv = {.input.lengths = {1, 1, 1, 1, 1},
                                         .weight.lengths = {1, 1, 1, 1, 1},
                                         .output.lengths = {1, 1, 1, 1, 1}},
                                .input = VALUES(1),
                                .weight = VALUES(1),
                                .output = VALUES(7)};
        example.conv.input.lengths[axis] = 176006;
        example.conv.weight.lengths[axis] = 7;
        example.conv.output.lengths[axis] = 176000;
        check_example(&example);
    }
}

static void check_every_shift(int64_t channels, int64_t filters, int64_t groups) {
    const test_problem problem = {
        .conv = {.spatial_axes = 2,
                 .input = {.dtype = ORIEL_F16,
                           .layout = ORIEL_CHANNELS_LAST,
                           .lengths = {1, channels, 5, 6}},
                 .weight = {.layout = ORIEL_CHANNELS_LAST,
                            .lengths = {filters, channels / groups, 3, 3}},
                 .groups = groups},
        .has_bias = true};
    for (int role = BUFFER_INPUT; role <= BUFFER_OUTPUT; role++) {
        run_options options = {0};
        for (options.shifts[role] = 1; options.shifts[role] <= 7; options.shifts[role]++)
            check_on_random_values(&problem, options);
    }
}

START_TEST(pointers_need_only_their_elements_alignment) {
    check_every_shift(8, 45, 1);
    check_every_shift(16, 16, 16);
}

static void check_groups_stay_apart(oriel_dtype dtype, oriel_layout layout, int64_t channels) {
    const test_problem problem = {
        .conv = {
            .input = {.dtype = dtype, .layout = layout, .lengths = {1, 2 * channels, 1, 4, 12}},
            .weight.lengths = {10, channels, 1, 3, 3},
            .groups = 2}};
    test_trial trial = trial_random(&problem, test_seed());
    host_tensor_set(&trial.input, (channels * 4 * 12) + 5, NAN); /* In the second group's first. */
    trial_compute(&trial);
    check_every_instance(&trial, (run_options){0});
    trial_destroy(&trial);
}

/* A dense kernel pads a group's channels with zero weights, which must not meet the next group's
 * inputs. These counts have the taps folded in, fill whole slices, and do neither. */
START_TEST(special_value_stays_local_in_a_dense_layer) {
    static const int64_t channels[] = {3, 24, 27};
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        for (int layout = ORIEL_CHANNELS_FIRST; layout <= ORIEL_CHANNELS_LAST; layout++) {
            check_groups_stay_apart(ORIEL_F32, (oriel_layout)layout, channels[i]);
            check_groups_stay_apart(ORIEL_BF16, (oriel_layout)layout, channels[i]);
        }
    }
}

/* Narrow groups share a matrix tile. Five do not fill their last, and the window has a stage for
 * each tap along H. */
START_TEST(special_value_stays_local_in_merged_groups) {
    for (int variant = 0; variant < 4; variant++) {
        const oriel_layout layout = variant % 2 ? ORIEL_CHANNELS_LAST : ORIEL_CHANNELS_FIRST;
        const int64_t width = variant / 2 ? 8 : 4;
        const test_problem problem = {.conv = {.input = {.dtype = ORIEL_F16,
                                                         .layout = layout,
                                                         .lengths = {2, 5 * width, 1, 4, 8}},
                                               .weight.lengths = {5 * width, width, 1, 2, 3},
                                               .dilation = {1, 400, 1},
                                               .pad_before = {0, 400, 1},
                                               .pad_after = {0, 0, 1},
                                               .groups = 5},
                                      .has_bias = true};
        test_trial trial = trial_exact(&problem, test_seed());
        host_tensor_set(&trial.input, (width * 4 * 8) + 11, NAN);
        host_tensor_set(&trial.input, (9 * width * 4 * 8) - 1, INFINITY);
        trial_compute(&trial);
        check_every_instance(&trial, (run_options){.packs_weight = true});
        check_every_instance(&trial, (run_options){.no_workspace = true});
        trial_destroy(&trial);
    }
}

/* Seven taps are staged as eight. Column 4 lies just before a padded window, and column 7 just
 * after one that is not. */
START_TEST(special_value_stays_local_in_a_stem) {
    for (int pad = 0; pad <= 3; pad += 3) {
        const test_problem problem = {
            .conv = {.input = {.dtype = ORIEL_F16, .lengths = {1, 3, 1, 1, 20}},
                     .weight.lengths = {8, 3, 1, 1, 7},
                     .stride = {1, 1, 2},
                     .pad_before = {0, 0, pad}}};
        test_trial trial = trial_create(&problem);
        for (int64_t i = 0; i < ref_count(&trial.input.shape); i++)
            host_tensor_set(&trial.input, i, i == (pad ? 4 : 7) ? NAN : 1);
        for (int64_t i = 0; i < ref_count(&trial.weight.shape); i++)
            host_tensor_set(&trial.weight, i, 1);
        trial_compute(&trial);
        check_every_instance(&trial, (run_options){0});
        check_every_instance(&trial, (run_options){.shifts[BUFFER_INPUT] = 1});
        trial_destroy(&trial);
    }
}

START_TEST(packed_weights_serve_runs_with_any_alignment_and_no_workspace) {
    const test_problem problem = {
        .conv = {.input = {.dtype = ORIEL_BF16, .lengths = {1, 64, 1, 6, 8}},
                 .weight.lengths = {24, 64, 1, 3, 3}}};
    for (int variant = 0; variant < 4; variant++)
        check_on_random_values(&problem, (run_options){.packs_weight = true,
                                                       .no_workspace = variant / 2,
                                                       .shifts[BUFFER_INPUT] = variant % 2});
}

int main(void) {
    return RUN_TESTS(
        "conv rules", kernel_as_large_as_the_volume_gives_one_output, kernel_need_not_be_a_cube,
        kernel_is_not_flipped, stride_dilation_and_causal_padding_combine,
        each_group_reads_its_own_channels, padding_is_zero_by_default, replicate_repeats_the_edge,
        reflect_mirrors_as_often_as_needed_without_repeating_the_edge,
        activation_follows_bias_and_keeps_nan, activations_level_off_at_both_ends,
        f32_keeps_bits_that_tf32_would_drop, any_axis_may_exceed_a_grid_axis,
        pointers_need_only_their_elements_alignment, special_value_stays_local_in_a_stem,
        special_value_stays_local_in_a_dense_layer, special_value_stays_local_in_merged_groups,
        packed_weights_serve_runs_with_any_alignment_and_no_workspace);
}
