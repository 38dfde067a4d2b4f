/* The rules of a convolution's scale and residual. */
#include "support/example.h"
#include "support/refusal.h"
#include "support/run.h"

/* Two channels of two elements, which a filter of one tap each doubles. */
#define DOUBLING                                                                                   \
    .spatial_axes = 1, .input.lengths = {1, 2, 2}, .weight.lengths = {2, 1, 1}, .groups = 2

START_TEST(scale_reaches_the_sum_but_not_the_bias_or_the_residual) {
    check_example(&(test_example){.conv = {DOUBLING, .has_scale = true, .has_residual = true},
                                  .input.formula = counting,
                                  .weight = VALUES(2),
                                  .scale = VALUES(10, 100),
                                  .bias = VALUES(1, 2),
                                  .residual = VALUES(0.25, 0.5, 0.75, 1),
                                  .output = VALUES(21.25, 41.5, 602.75, 803)});
}

START_TEST(activation_follows_the_residual) {
    check_example(&(test_example){
        .conv = {DOUBLING, .has_residual = true, .activation = ORIEL_ACTIVATION_RELU},
        .input.formula = counting,
        .weight = VALUES(2),
        .residual = VALUES(-5),
        .output = VALUES(0, 0, 1, 3)});
}

START_TEST(outputs_that_no_transposed_window_reaches_get_their_residual_once) {
    check_example(&(test_example){
        .transposed = {DOUBLING, .stride = {2}, .has_scale = true, .has_residual = true},
        .input.formula = counting,
        .weight = VALUES(2),
        .scale = VALUES(10, 100),
        .residual.formula = counting,
        .output = VALUES(21, 2, 43, 604, 5, 806)});
}

/* Hopper has a way of its own for outputs in whole packs. The channels end within a tile. */
START_TEST(dense_outputs_in_whole_packs_get_their_scale_and_residual) {
    for (int i = 0; i < 4; i++) {
        const test_problem problem = {
            .conv = {.spatial_axes = 2,
                     .input = {.dtype = i < 2 ? ORIEL_F16 : ORIEL_BF16,
                               .layout = i % 2 ? ORIEL_CHANNELS_LAST : ORIEL_CHANNELS_FIRST,
                               .lengths = {2, 16, 13, 26}},
                     .weight.lengths = {40, 16, 3, 3},
                     .activation = ORIEL_ACTIVATION_RELU,
                     .has_scale = i != 0,
                     .has_residual = true},
            .has_bias = i != 1};
        check_on_random_values(&problem, (run_options){.is_in_place = i >= 2});
    }
}

static const test_problem PLAIN = {.conv = {DOUBLING}};
static const test_problem WHOLE = {.conv = {DOUBLING, .has_scale = true, .has_residual = true}};

START_TEST(scale_and_residual_are_given_exactly_when_the_descriptor_says_so) {
    REFUSE_RUN(WHOLE, buffers->scale = NULL, INVALID("scale is NULL"));
    REFUSE_RUN(WHOLE, buffers->residual = NULL, INVALID("residual is NULL"));
    REFUSE_RUN(PLAIN, buffers->scale = buffers->weight, INVALID("scale is given"));
    REFUSE_RUN(PLAIN, buffers->residual = buffers->input, INVALID("residual is given"));
}

START_TEST(residual_may_overlap_the_output_only_by_being_it) {
    REFUSE_RUN(WHOLE, buffers->residual = past(buffers->output, 4),
               INVALID("output", "overlaps", "residual"));
    REFUSE_RUN(WHOLE, buffers->scale = buffers->output, INVALID("output", "overlaps", "scale"));
}

int main(void) {
    return RUN_TESTS("stage rules", scale_reaches_the_sum_but_not_the_bias_or_the_residual,
                     activation_follows_the_residual,
                     outputs_that_no_transposed_window_reaches_get_their_residual_once,
                     dense_outputs_in_whole_packs_get_their_scale_and_residual,
                     scale_and_residual_are_given_exactly_when_the_descriptor_says_so,
                     residual_may_overlap_the_output_only_by_being_it);
}
