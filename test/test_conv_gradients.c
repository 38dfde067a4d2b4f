/* The rules of a convolution's gradients, and cases that broke other libraries, with their answers
 * written out. */
#include "support/example.h"
#include "support/run.h"

#include <math.h>

/* One row of `length` elements, and one filter of `taps`. */
#define ROW(length, taps)                                                                          \
    .spatial_axes = 1, .input.lengths = {1, 1, (length)}, .weight.lengths = {1, 1, (taps)}
#define PADDED(pad) .pad_before = {pad}, .pad_after = {pad}

static void check_as(const test_operation *operation, test_example example, example_values output) {
    example.operation = operation;
    example.output = output;
    check_example(&example);
}

START_TEST(inputs_that_no_window_reads_get_zeros) {
    check_as(&CONV_BWD_DATA,
             (test_example){.conv = {.spatial_axes = 2,
                                     .input.lengths = {1, 1, 4, 4},
                                     .weight.lengths = {1, 1, 1, 1},
                                     .stride = {2, 2}},
                            .weight = VALUES(3),
                            .grad.formula = counting},
             LIST(3, 0, 6, 0, 0, 0, 0, 0, 9, 0, 12, 0, 0, 0, 0, 0));
}

START_TEST(input_left_over_by_the_stride_adds_no_tap) {
    check_as(&CONV_BWD_WEIGHT,
             (test_example){.conv = {ROW(6, 3), .stride = {2}},
                            .input.formula = counting,
                            .grad.formula = counting},
             LIST(7, 10, 13));
}

/* A sum of ones that is kept in f16 stops at 2048. */
START_TEST(half_precision_gradients_are_summed_in_f32) {
    test_example example = {.conv = {.spatial_axes = 2,
                                     .input = {.dtype = ORIEL_F16, .lengths = {4, 2, 34, 34}},
                                     .weight.lengths = {2, 1, 3, 3},
                                     .groups = 2},
                            .input = VALUES(1),
                            .grad = VALUES(1),
                            .bias_grad = VALUES(4096)};
    check_as(&CONV_BWD_WEIGHT, example, LIST(4096));
    example.conv.input.layout = ORIEL_CHANNELS_LAST;
    check_as(&CONV_BWD_WEIGHT, example, LIST(4096));
}

/* Neither sum fits the 8 bits of bf16. */
START_TEST(weight_and_bias_gradients_may_be_written_as_f32) {
    check_as(&CONV_BWD_WEIGHT,
             (test_example){.conv = {ROW(259, 3), .input.dtype = ORIEL_BF16},
                            .gradient.output.dtype = ORIEL_F32,
                            .input = VALUES(3),
                            .grad = VALUES(1),
                            .bias_grad = VALUES(257)},
             LIST(771));
}

START_TEST(reflected_taps_add_to_the_inputs_that_they_read) {
    check_as(&CONV_BWD_DATA,
             (test_example){.conv = {.spatial_axes = 2,
                                     .input.lengths = {1, 1, 3, 3},
                                     .weight.lengths = {1, 1, 5, 5},
                                     .pad_before = {2, 2},
                                     .pad_after = {2, 2},
                                     .boundary = ORIEL_BOUNDARY_REFLECT},
                            .weight = VALUES(1),
                            .grad = VALUES(1)},
             LIST(16, 28, 16, 28, 49, 28, 16, 28, 16));
}

START_TEST(gradients_wrap_round_as_the_windows_do) {
    const test_example example = {.conv = {ROW(4, 3), PADDED(1), .boundary = ORIEL_BOUNDARY_WRAP},
                                  .input.formula = counting,
                                  .weight.formula = counting,
                                  .grad.formula = counting};
    check_as(&CONV_FWD, example, LIST(12, 14, 20, 14));
    check_as(&CONV_BWD_DATA, example, LIST(16, 10, 16, 18));
    check_as(&CONV_BWD_WEIGHT, example, LIST(24, 30, 24));
}

START_TEST(constant_padding_counts_in_the_weight_gradient_alone) {
    const test_example example = {
        .conv = {ROW(2, 3), PADDED(1), .boundary = ORIEL_BOUNDARY_CONSTANT, .pad_value = 100},
        .input.formula = counting,
        .weight.formula = counting,
        .grad.formula = counting};
    check_as(&CONV_BWD_DATA, example, LIST(4, 7));
    check_as(&CONV_BWD_WEIGHT, example, LIST(102, 5, 202));
}

START_TEST(gradients_of_a_dense_layer_take_every_boundary) {
    for (oriel_boundary boundary = 0; boundary <= ORIEL_BOUNDARY_CONSTANT; boundary++) {
        test_problem problem = {.conv = {.spatial_axes = 2,
                                         .input = {.dtype = ORIEL_F16, .lengths = {1, 3, 4, 5}},
                                         .weight.lengths = {4, 3, 3, 4},
                                         .padding = ORIEL_PADDING_SAME,
                                         .boundary = boundary,
                                         .pad_value = boundary == ORIEL_BOUNDARY_CONSTANT ? 5 : 0}};
        for (int pass = 0; pass < 2; pass++) {
            problem.operation = pass == 0 ? &CONV_BWD_DATA : &CONV_BWD_WEIGHT;
            test_trial trial = trial_exact(&problem, test_seed());
            check_every_instance(&trial, (run_options){0});
            trial_destroy(&trial);
        }
    }
}

/* With whole chunks of output channels, the edges are matrix products. */
START_TEST(edges_of_a_deep_layer_take_every_boundary) {
    for (oriel_boundary boundary = 0; boundary <= ORIEL_BOUNDARY_CONSTANT; boundary++) {
        for (int is_last = 0; is_last < 2; is_last++) {
            const test_problem problem = {
                .operation = &CONV_BWD_DATA,
                .conv = {.input = {.dtype = is_last ? ORIEL_F16 : ORIEL_F32,
                                   .layout = is_last ? ORIEL_CHANNELS_LAST : ORIEL_CHANNELS_FIRST,
                                   .lengths = {2, 24, 2, 9, 12}},
                         .weight.lengths = {16, 24, 1, 3, 2},
                         .stride = {1, 2, 1},
                         .dilation = {1, 1, 2},
                         .pad_before = {3, 1, 2},
                         .pad_after = {0, 2, 1},
                         .boundary = boundary}};
            test_trial trial = trial_exact(&problem, test_seed());
            check_instance(&trial, NULL, (run_options){0});
            check_instance(&trial, NULL, (run_options){.no_workspace = true});
            trial_destroy(&trial);
        }
    }
}

START_TEST(each_filter_of_a_multiplier_adds_to_the_gradient) {
    check_as(&CONV_BWD_DATA,
             (test_example){.conv = {.spatial_axes = 1,
                                     .input.lengths = {1, 2, 3},
                                     .weight.lengths = {4, 1, 2},
                                     .dilation = {2},
                                     .groups = 2},
                            .weight.formula = counting,
                            .grad = VALUES(1, 10, 100, 1000)},
             LIST(31, 0, 42, 7500, 0, 8600));
}

/* The gradient of a sum of the outputs comes like this. */
START_TEST(every_stride_of_grad_may_be_zero) {
    const test_example example = {.conv = {ROW(4, 2)},
                                  .gradient.grad.layout = ORIEL_STRIDED,
                                  .input.formula = counting,
                                  .weight.formula = counting,
                                  .grad = VALUES(1)};
    check_as(&CONV_BWD_DATA, example, LIST(1, 3, 3, 2));
    check_as(&CONV_BWD_WEIGHT, example, LIST(6, 9));
}

START_TEST(each_group_has_its_own_gradients) {
    test_example example = {.conv = {.spatial_axes = 1,
                                     .input.lengths = {1, 4, 1},
                                     .weight.lengths = {4, 2, 1},
                                     .groups = 2},
                            .input = VALUES(1, 10, 100, 1000),
                            .weight = VALUES(10, 1, 1, 10, 10, 1, 1, 10),
                            .grad.formula = counting};
    check_as(&CONV_BWD_DATA, example, LIST(12, 21, 34, 43));
    example.bias_grad = example.grad = LIST(1, 2, 3, 4);
    check_as(&CONV_BWD_WEIGHT, example, LIST(1, 10, 2, 20, 300, 3000, 400, 4000));
}

START_TEST(filter_of_bytes_has_float_gradients) {
    const test_example example = {.conv = {ROW(3, 2), .input.dtype = ORIEL_U8},
                                  .input = VALUES(200, 100, 3),
                                  .weight = VALUES(0.5, -2),
                                  .grad = VALUES(-1, 0.5)};
    check_as(&CONV_BWD_DATA, example, LIST(-0.5, 2.25, -1));
    check_as(&CONV_BWD_WEIGHT, example, LIST(-150, -98.5));
}

/* Zeros put beside the weights or the gradients, to fill a tile, would spread these. */
START_TEST(value_that_is_not_finite_reaches_only_the_gradients_that_use_it) {
    test_example example = {.conv = {ROW(8, 3), .stride = {2}},
                            .input = VALUES(1, INFINITY, 1, 1, 1, 1, 1, NAN),
                            .weight = VALUES(1),
                            .grad = VALUES(1)};
    check_as(&CONV_BWD_WEIGHT, example, LIST(3, INFINITY, 3));
    example.grad = LIST(1, NAN, 1);
    check_as(&CONV_BWD_DATA, example, LIST(1, 1, NAN, NAN, NAN, 1, 1, 0));
}

static double nan_in_two_corners(int64_t number) {
    return number % 16 == 0 || number % 16 == 15 ? NAN : 1;
}

/* Only the window's other two corners read neither. */
static double gradient_under_those_corners(int64_t number) {
    return number % 9 == 2 || number % 9 == 6 ? 9 : NAN;
}

START_TEST(nan_at_the_edge_of_a_padded_layer_reaches_only_the_taps_that_read_it) {
    for (int variant = 0; variant < 4; variant++) {
        const int64_t groups = variant % 2 ? 8 : 1;
        const oriel_layout layout = variant / 2 ? ORIEL_CHANNELS_LAST : ORIEL_CHANNELS_FIRST;
        const test_example example = {
            .conv = {.spatial_axes = 2,
                     .input = {.dtype = ORIEL_F16, .layout = layout, .lengths = {1, 8, 4, 4}},
                     .weight.lengths = {8, 8 / groups, 3, 3},
                     .groups = groups,
                     .padding = ORIEL_PADDING_SAME},
            .input.formula = nan_in_two_corners,
            .grad = VALUES(1)};
        check_as(&CONV_BWD_WEIGHT, example,
                 (example_values){.formula = gradient_under_those_corners});
    }
}

START_TEST(empty_batch_has_weight_and_bias_gradients_of_zero) {
    test_example example = {.conv = {.input = {.dtype = ORIEL_F16, .lengths = {0, 16, 4, 8, 8}},
                                     .weight.lengths = {16, 16, 3, 3, 3}},
                            .bias_grad = VALUES(0)};
    check_as(&CONV_BWD_WEIGHT, example, LIST(0));
    example.conv.groups = 16;
    example.conv.weight.lengths[1] = 1;
    check_as(&CONV_BWD_WEIGHT, example, LIST(0));
}

int main(void) {
    return RUN_TESTS(
        "conv gradients", inputs_that_no_window_reads_get_zeros,
        input_left_over_by_the_stride_adds_no_tap, half_precision_gradients_are_summed_in_f32,
        weight_and_bias_gradients_may_be_written_as_f32,
        reflected_taps_add_to_the_inputs_that_they_read, gradients_wrap_round_as_the_windows_do,
        constant_padding_counts_in_the_weight_gradient_alone,
        gradients_of_a_dense_layer_take_every_boundary, edges_of_a_deep_layer_take_every_boundary,
        each_filter_of_a_multiplier_adds_to_the_gradient, every_stride_of_grad_may_be_zero,
        each_group_has_its_own_gradients, filter_of_bytes_has_float_gradients,
        value_that_is_not_finite_reaches_only_the_gradients_that_use_it,
        nan_at_the_edge_of_a_padded_layer_reaches_only_the_taps_that_read_it,
        empty_batch_has_weight_and_bias_gradients_of_zero);
}
