/* Hopper's wide kernel on layers with groups: narrow ones that merge into one or several, with a
 * last that has fewer, and wide ones that stay as they are. */
#include "support/chance.h"
#include "support/run.h"
#include "support/suite.h"

#include <math.h>

enum { LAYERS = 120 };
static const double MOST_TAPS = 1e7;

typedef struct grouping {
    int64_t groups, inputs, outputs; /* The channels are those of one group. */
} grouping;

static const grouping GROUPINGS[] = {{8, 8, 8},    {40, 2, 2},  {18, 4, 4},  {32, 4, 4},
                                     {21, 8, 8},   {9, 16, 16}, {5, 32, 32}, {3, 64, 64},
                                     {2, 128, 64}, {2, 64, 128}};

static test_problem layer(grouping channels) {
    return (test_problem){
        .conv = {.input = {.dtype = ORIEL_F16,
                           .layout = ORIEL_CHANNELS_LAST,
                           .lengths = {1, channels.groups * channels.inputs, 1, 1, 1}},
                 .weight.lengths = {channels.groups * channels.outputs, channels.inputs, 1, 1, 1},
                 .groups = channels.groups}};
}

static void set_axis(oriel_conv_desc *desc, int64_t axis, int64_t length, int64_t window) {
    desc->input.lengths[REF_FIRST_SPATIAL + axis] = length;
    desc->weight.lengths[REF_FIRST_SPATIAL + axis] = window;
    desc->pad_before[axis] = desc->pad_after[axis] = window / 2;
}

static const char *instance_for(const test_problem *problem) {
    return problem->conv.input.dtype == ORIEL_F16 ? "conv_wide_sm90_f16_grouped"
                                                  : "conv_wide_sm90_bf16_grouped";
}

static test_problem draw_layer(ref_random *random) {
    test_problem problem = layer(GROUPINGS[ref_random_int(random, 0, COUNT_OF(GROUPINGS) - 1)]);
    oriel_conv_desc *desc = &problem.conv;
    desc->input.dtype = chance(random, 50) ? ORIEL_F16 : ORIEL_BF16;
    desc->input.layout = chance(random, 20) ? ORIEL_CHANNELS_FIRST : ORIEL_CHANNELS_LAST;
    desc->weight.layout = chance(random, 50) ? ORIEL_CHANNELS_FIRST : ORIEL_CHANNELS_LAST;
    desc->input.lengths[0] = PICK(random, 1, 2, 5, 40);
    desc->has_scale = chance(random, 30);
    desc->has_residual = chance(random, 30);
    desc->activation = (oriel_activation)ref_random_int(random, 0, ORIEL_ACTIVATION_HARDSWISH);
    problem.has_bias = chance(random, 50);
    for (int64_t axis = ref_random_int(random, 0, 1); axis < REF_SPATIAL_AXES; axis++) {
        set_axis(desc, axis, ref_random_int(random, 5, PICK(random, 8, 20, 70)),
                 PICK(random, 1, 2, 3, 3, 3));
        desc->stride[axis] = PICK(random, 1, 1, 2, 3);
        desc->dilation[axis] = PICK(random, 1, 1, 1, 2);
    }
    return problem;
}

START_TEST(random_groups_match_the_reference) {
    ref_random random = {test_seed()};
    for (int left = skips_hopper() ? 0 : test_rounds(LAYERS); left > 0;) {
        const test_problem problem = draw_layer(&random);
        const ref_problem full = problem_reference(&problem);
        if (count_products(&full) > MOST_TAPS)
            continue;
        run_options options = {.packs_weight = chance(&random, 30)};
        options.is_in_place = chance(&random, 50);
        test_trial trial = trial_random(&problem, ref_random_bits(&random));
        check_instance(&trial, instance_for(&problem), options);
        trial_destroy(&trial);
        left--;
    }
}

/* There is one in the first merged group, and one in the channels that the last two share. A run
 * that is not aligned, or has nowhere to turn its tensors, gives the packed weights to the flat
 * kernel. */
START_TEST(special_value_stays_in_its_group) {
    enum { VOLUME = 3 * 5 * 7 };
    for (int variant = 0; variant < 4 && !skips_hopper(); variant++) {
        test_problem problem = layer((grouping){21, 8, 8});
        problem.conv.input.layout = variant / 2 ? ORIEL_CHANNELS_FIRST : ORIEL_CHANNELS_LAST;
        for (int axis = 0; axis < REF_SPATIAL_AXES; axis++)
            set_axis(&problem.conv, axis, 3 + (2 * axis), 3);
        test_trial trial = trial_exact(&problem, test_seed());
        host_tensor_set(&trial.input, (43 * VOLUME) + 52, NAN);
        host_tensor_set(&trial.input, (121 * VOLUME) - 1, INFINITY);
        trial_compute(&trial);
        run_options options = {.packs_weight = true, .no_workspace = variant == 3};
        options.shifts[BUFFER_INPUT] = variant == 1;
        check_instance(&trial, instance_for(&problem), options);
        trial_destroy(&trial);
    }
}

START_TEST(many_boxes_share_a_block) {
    if (skips_hopper())
        return;
    oriel_device_info device = {0};
    expect_ok(oriel_get_device_info(&device));
    test_problem problem = layer((grouping){32, 4, 4});
    problem.conv.input.lengths[0] = 2 * (int64_t)device.compute_units;
    for (int axis = 1; axis < REF_SPATIAL_AXES; axis++)
        set_axis(&problem.conv, axis, 18, 3);
    test_trial trial = trial_exact(&problem, test_seed());
    check_instance(&trial, instance_for(&problem), (run_options){0});
    trial_destroy(&trial);
}

int main(void) {
    return RUN_TESTS("wide groups", random_groups_match_the_reference,
                     special_value_stays_in_its_group, many_boxes_share_a_block);
}
