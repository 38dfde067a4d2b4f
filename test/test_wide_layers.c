/* Hopper's kernels for wide layers and for weight gradients, on problems too large
 * for the families of test_instances.c: they have code for each size of tile, and a block takes
 * many boxes. */
#include "support/chance.h"
#include "support/large.h"
#include "support/run.h"
#include "support/suite.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { LAYERS = 160, LONG = 65600 };
static const double MOST_TAPS = 3e7;

static test_problem layer(int64_t inputs, int64_t outputs) {
    return (test_problem){
        .conv = {.input = {.dtype = ORIEL_F16,
                           .layout = ORIEL_CHANNELS_LAST,
                           .lengths = {1, inputs, 1, 1, 1}},
                 .weight = {.layout = ORIEL_CHANNELS_LAST, .lengths = {outputs, inputs, 1, 1, 1}}}};
}

static const char *factor_name(const test_problem *problem) {
    const oriel_dtype dtype = problem->conv.input.dtype;
    return dtype == ORIEL_F32 ? "tf32" : oriel_dtype_name(dtype);
}

static const char *instance_for(const test_problem *problem) {
    static char name[64];
    snprintf(name, sizeof name, "conv_wide_sm90_%s%s", factor_name(problem),
             problem->conv.weight.layout == ORIEL_CHANNELS_LAST ? "" : "_turned");
    return name;
}

static const char *gradient_instance_for(const test_problem *forward) {
    static char name[64];
    snprintf(name, sizeof name, "conv_bwd_wide_sm90_%s", factor_name(forward));
    return name;
}

static void check_layer(const test_problem *problem, run_options options) {
    test_trial trial = trial_exact(problem, test_seed());
    check_instance(&trial, instance_for(problem), options);
    trial_destroy(&trial);
}

static test_problem draw_layer(ref_random *random) {
    const int64_t inputs = PICK(random, 8, 8, 8, 16, 56, 64, 72, 200);
    test_problem problem = layer(inputs, PICK(random, 8, 8, 8, 24, 64, 72, 128, 136, 264));
    oriel_conv_desc *desc = &problem.conv;
    desc->input.dtype = (oriel_dtype)PICK(random, ORIEL_F16, ORIEL_BF16, ORIEL_F32);
    desc->math = ORIEL_MATH_TF32;
    desc->has_scale = chance(random, 30);
    desc->has_residual = chance(random, 30);
    desc->input.lengths[0] = PICK(random, 1, 2, 5, 40, 300);
    desc->activation = (oriel_activation)ref_random_int(random, 0, ORIEL_ACTIVATION_HARDSWISH);
    problem.has_bias = chance(random, 50);
    for (int64_t axis = ref_random_int(random, 0, 1); axis < REF_SPATIAL_AXES; axis++) {
        const int64_t window = PICK(random, 1, 1, 2, 3, 3, 3, 7);
        desc->weight.lengths[REF_FIRST_SPATIAL + axis] = window;
        desc->stride[axis] = PICK(random, 1, 1, 1, 1, 1, 2, 3, 8);
        desc->dilation[axis] = PICK(random, 1, 1, 1, 1, 1, 2, 5, 60);
        const int64_t reach = (window - 1) * desc->dilation[axis];
        desc->pad_before[axis] = ref_random_int(random, 0, reach + 1);
        desc->pad_after[axis] = reach + 1 - desc->pad_before[axis];
        desc->input.lengths[REF_FIRST_SPATIAL + axis] =
            ref_random_int(random, 1, PICK(random, 6, 20, 20, 70, 600));
    }
    return problem;
}

/* The kernel reads these as they lie. */
static test_problem draw_channels_first(ref_random *random) {
    test_problem problem = draw_layer(random);
    oriel_conv_desc *desc = &problem.conv;
    const int last = REF_SPATIAL_AXES - 1;
    desc->input.layout = ORIEL_CHANNELS_FIRST;
    desc->input.lengths[REF_RANK - 1] = 8 * ref_random_int(random, 1, PICK(random, 9, 70));
    desc->weight.lengths[0] -= ref_random_int(random, 0, 7);
    desc->weight.lengths[REF_RANK - 1] = desc->stride[last] = 1;
    desc->pad_before[last] = desc->pad_after[last] = 0;
    return problem;
}

/* The weights must be packed, and the tensors are turned if their channels are first. */
static test_problem draw_turned(ref_random *random) {
    test_problem problem = draw_layer(random);
    oriel_conv_desc *desc = &problem.conv;
    desc->weight.layout = ORIEL_CHANNELS_FIRST;
    desc->input.layout = chance(random, 80) ? ORIEL_CHANNELS_FIRST : ORIEL_CHANNELS_LAST;
    if (desc->input.layout == ORIEL_CHANNELS_FIRST && chance(random, 50)) { /* not whole packs */
        desc->weight.lengths[0] -= ref_random_int(random, 0, 6);
        desc->weight.lengths[1] = desc->input.lengths[1] -= ref_random_int(random, 0, 6);
    }
    desc->weight.lengths[REF_RANK - 1] = desc->pad_after[REF_SPATIAL_AXES - 1] = 3;
    desc->stride[REF_SPATIAL_AXES - 1] = desc->dilation[REF_SPATIAL_AXES - 1] = 1;
    if (chance(random, 40)) {
        desc->weight.lengths[REF_RANK - 2] = 1;
        desc->stride[1] = 2;
        desc->pad_before[1] = desc->pad_after[1] = 0;
    }
    return problem;
}

static bool is_quick(const test_problem *problem) {
    const ref_problem full = problem_reference(problem);
    return count_products(&full) <= MOST_TAPS &&
           10 * (double)(ref_count(&full.input) + ref_count(&full.output)) <= MOST_TAPS;
}

static test_problem (*const DRAWS[])(ref_random *) = {draw_layer, draw_turned, draw_channels_first,
                                                      draw_layer};

START_TEST(random_layers_match_the_reference) {
    ref_random random = {test_seed()};
    for (int left = skips_hopper() ? 0 : test_rounds(LAYERS); left > 0;) {
        const test_problem problem = DRAWS[left % COUNT_OF(DRAWS)](&random);
        if (is_quick(&problem)) {
            test_trial trial = trial_random(&problem, ref_random_bits(&random));
            check_instance(&trial, instance_for(&problem), (run_options){0});
            trial_destroy(&trial);
            left--;
        }
    }
}

static test_problem data_gradient_of(test_problem problem) {
    problem.operation = &CONV_BWD_DATA;
    problem.has_bias = problem.conv.has_scale = problem.conv.has_residual = false;
    problem.conv.activation = ORIEL_ACTIVATION_NONE;
    return problem;
}

/* It leads back to the layer's input. */
static test_problem transpose_of(const test_problem *problem) {
    const oriel_conv_desc *conv = &problem->conv;
    oriel_conv_transposed_desc desc = {.input = conv->input,
                                       .weight = conv->weight,
                                       .math = conv->math,
                                       .has_scale = conv->has_scale,
                                       .has_residual = conv->has_residual,
                                       .activation = conv->activation};
    memcpy(desc.input.lengths, problem_reference(problem).output.lengths,
           sizeof desc.input.lengths);
    for (int i = 0; i < REF_SPATIAL_AXES; i++) {
        const int64_t window = conv->weight.lengths[REF_FIRST_SPATIAL + i];
        const int64_t spare = conv->input.lengths[REF_FIRST_SPATIAL + i] + conv->pad_before[i] +
                              conv->pad_after[i] - ((window - 1) * conv->dilation[i]) - 1;
        desc.stride[i] = conv->stride[i];
        desc.dilation[i] = conv->dilation[i];
        desc.pad_before[i] = conv->pad_before[i];
        desc.pad_after[i] = conv->pad_after[i];
        desc.output_padding[i] = conv->stride[i] > 0 ? spare % conv->stride[i] : 0;
    }
    return (test_problem){
        .operation = &CONV_TRANSPOSED, .transposed = desc, .has_bias = problem->has_bias};
}

START_TEST(random_data_gradients_match_the_reference) {
    ref_random random = {test_seed()};
    for (int left = skips_hopper() ? 0 : test_rounds(LAYERS); left > 0;) {
        test_problem forward = DRAWS[left % COUNT_OF(DRAWS)](&random);
        /* The channels along the rows of the gradient's weights must be whole packs. */
        int64_t *channels = forward.conv.weight.lengths;
        if (forward.conv.input.dtype == ORIEL_F32)
            channels[0] += -channels[0] & 3;
        else
            forward.conv.input.lengths[1] = channels[1] += -channels[1] & 7;
        if (!is_quick(&forward))
            continue;
        const test_problem problem =
            chance(&random, 50) ? data_gradient_of(forward) : transpose_of(&forward);
        run_options options = {.is_in_place = chance(&random, 50)};
        options.shifts[BUFFER_WEIGHT] = chance(&random, 20);
        test_trial trial = trial_random(&problem, ref_random_bits(&random));
        check_instance(&trial, gradient_instance_for(&forward), options);
        trial_destroy(&trial);
        left--;
    }
}

static test_problem draw_for_weight_gradient(ref_random *random) {
    const int64_t groups = PICK(random, 1, 1, 1, 1, 1, 1, 2, 12);
    const int64_t inputs = groups > 2 ? PICK(random, 4, 8) : PICK(random, 3, 24, 54, 64, 136, 520);
    const int64_t outputs = groups > 2 ? inputs : PICK(random, 8, 30, 64, 96, 128, 192, 256);
    test_problem problem = layer(inputs, groups * outputs);
    problem.has_bias = chance(random, 50);
    oriel_conv_desc *desc = &problem.conv;
    desc->groups = groups;
    desc->input.dtype = chance(random, 50) ? ORIEL_F16 : ORIEL_BF16;
    desc->input.layout = chance(random, 50) ? ORIEL_CHANNELS_FIRST : ORIEL_CHANNELS_LAST;
    desc->input.lengths[0] = PICK(random, 1, 2, 5);
    desc->input.lengths[1] *= groups;
    const int64_t window = PICK(random, 1, 2, 3, 3, 3, 5), stride = PICK(random, 1, 1, 1, 2);
    for (int64_t axis = ref_random_int(random, 0, 1); axis < REF_SPATIAL_AXES; axis++) {
        desc->weight.lengths[REF_FIRST_SPATIAL + axis] = window;
        desc->stride[axis] = stride;
        desc->pad_before[axis] = desc->pad_after[axis] = window / 2;
        desc->input.lengths[REF_FIRST_SPATIAL + axis] = PICK(random, 2, 4, 7, 8, 14, 20, 32, 72);
    }
    return problem;
}

START_TEST(random_weight_gradients_match_the_reference) {
    ref_random random = {test_seed()};
    for (int left = skips_hopper() ? 0 : test_rounds(LAYERS); left > 0;) {
        test_problem problem = draw_for_weight_gradient(&random);
        if (is_quick(&problem)) {
            problem.operation = &CONV_BWD_WEIGHT;
            const bool is_f16 = problem.conv.input.dtype == ORIEL_F16;
            test_trial trial = trial_random(&problem, ref_random_bits(&random));
            check_instance(&trial,
                           is_f16 ? "conv_bwd_matrix_sm90_f16" : "conv_bwd_matrix_sm90_bf16",
                           (run_options){.no_workspace = chance(&random, 20)});
            trial_destroy(&trial);
            left--;
        }
    }
}

/* With channels first, there is a window along W only if the tensors are to be turned. */
static test_problem draw_for_wide_weights(ref_random *random, bool is_turned) {
    test_problem problem =
        layer(PICK(random, 8, 24, 64, 72, 200, 256), PICK(random, 8, 24, 64, 72, 128, 264));
    problem.has_bias = chance(random, 50);
    oriel_conv_desc *desc = &problem.conv;
    desc->input.dtype = (oriel_dtype)PICK(random, ORIEL_F16, ORIEL_BF16, ORIEL_F32);
    desc->math = ORIEL_MATH_TF32;
    desc->input.lengths[0] = PICK(random, 1, 2, 5, 40);
    problem.gradient.output.layout =
        chance(random, 70) ? ORIEL_CHANNELS_LAST : ORIEL_CHANNELS_FIRST;
    problem.gradient.output.dtype = chance(random, 30) ? ORIEL_F32 : desc->input.dtype;
    int axes = REF_SPATIAL_AXES;
    if (is_turned || chance(random, 30)) {
        desc->input.layout = ORIEL_CHANNELS_FIRST;
        desc->input.lengths[REF_RANK - 1] = 8 * ref_random_int(random, 1, 20);
        axes -= !is_turned;
    }
    const int64_t first_axis = ref_random_int(random, 0, 1);
    for (int64_t axis = first_axis; axis < axes; axis++) {
        const int64_t window = PICK(random, 1, 1, 2, 3, 3);
        desc->weight.lengths[REF_FIRST_SPATIAL + axis] = window;
        desc->stride[axis] = PICK(random, 1, 1, 1, 2, 2, 3, 8);
        desc->dilation[axis] = PICK(random, 1, 1, 1, 2, first_axis == 0 ? 4 : 20);
        const int64_t reach = (window - 1) * desc->dilation[axis];
        desc->pad_before[axis] = ref_random_int(random, 0, reach + 1);
        desc->pad_after[axis] = reach + 1 - desc->pad_before[axis];
        desc->input.lengths[REF_FIRST_SPATIAL + axis] = PICK(random, 2, 4, 7, 14, 33);
    }
    return problem;
}

START_TEST(wide_weight_gradients_match_the_reference) {
    ref_random random = {test_seed()};
    for (int left = skips_hopper() ? 0 : test_rounds(LAYERS); left > 0;) {
        const bool is_turned = left % 4 == 0;
        test_problem problem = draw_for_wide_weights(&random, is_turned);
        if (is_quick(&problem)) {
            problem.operation = &CONV_BWD_WEIGHT;
            char name[64];
            snprintf(name, sizeof name, "conv_bwd_panels_sm90_%s%s", factor_name(&problem),
                     is_turned ? "_turned" : "");
            test_trial trial = trial_random(&problem, ref_random_bits(&random));
            check_instance(&trial, name, (run_options){.no_workspace = chance(&random, 30)});
            trial_destroy(&trial);
            left--;
        }
    }
}

static void check_both_ways(const test_problem *problem) {
    check_layer(problem, (run_options){0});
    const test_problem gradient = data_gradient_of(*problem);
    test_trial trial = trial_exact(&gradient, test_seed());
    check_instance(&trial, gradient_instance_for(problem), (run_options){0});
    trial_destroy(&trial);
}

/* With a row for each compute unit, the quickest box is a row. */
START_TEST(every_size_of_box_is_multiplied) {
    if (skips_hopper())
        return;
    oriel_device_info device = {0};
    expect_ok(oriel_get_device_info(&device));
    test_problem problem = layer(8, 8);
    problem.conv.input.lengths[0] = device.compute_units;
    problem.conv.math = ORIEL_MATH_TF32;
    for (int64_t places = 16; places <= 256; places += 8) {
        problem.conv.input.lengths[REF_RANK - 1] = places;
        test_problem tf32 = problem, first = problem;
        tf32.conv.input.dtype = ORIEL_F32;
        first.conv.input.layout = ORIEL_CHANNELS_FIRST;
        check_both_ways(&problem);
        if (places % 64 == 0)
            check_both_ways(&first);
        if (places <= 160)
            check_both_ways(&tf32);
        tf32.conv.input.layout = ORIEL_CHANNELS_FIRST;
        if (places <= 160 && places % 32 == 0)
            check_both_ways(&tf32);
    }
}

START_TEST(any_axis_may_pass_65535) {
    if (skips_hopper())
        return;
    for (int axis = 0; axis < REF_RANK; axis++) {
        test_problem problem = layer(axis == 1 ? LONG : 8, 8);
        problem.conv.input.lengths[axis] = LONG;
        check_layer(&problem, (run_options){0});
    }
    const test_problem problem = layer(8, LONG);
    check_layer(&problem, (run_options){0});
}

START_TEST(tensors_may_have_billions_of_elements) {
    if (skips_hopper())
        return;
    for (int axis = 0; axis <= REF_FIRST_SPATIAL; axis += REF_FIRST_SPATIAL) {
        test_problem problem = layer(64, 64);
        for (int i = 0; i < REF_SPATIAL_AXES; i++) {
            problem.conv.input.lengths[REF_FIRST_SPATIAL + i] = 32;
            problem.conv.weight.lengths[REF_FIRST_SPATIAL + i] = 3;
            problem.conv.pad_before[i] = problem.conv.pad_after[i] = 1;
        }
        problem.conv.input.lengths[axis] *= 2200; /* Past 2^32. */
        check_large(&problem, instance_for(&problem));
    }
}

START_TEST(any_tensor_may_be_unaligned) {
    if (skips_hopper())
        return;
    test_problem problem = layer(64, 128);
    problem.conv.input.lengths[REF_RANK - 1] = 40;
    problem.has_bias = true;
    test_problem turned = problem;
    turned.conv.input.layout = turned.conv.weight.layout = ORIEL_CHANNELS_FIRST;
    turned.conv.weight.lengths[REF_RANK - 1] = turned.conv.input.lengths[REF_RANK - 2] = 3;
    turned.conv.stride[1] = 2;
    for (int role = 0; role <= BUFFER_OUTPUT; role++) {
        run_options options = {0};
        options.shifts[role] = 1;
        check_layer(&problem, options);
        check_layer(&turned, options);
    }
}

START_TEST(tensors_are_copied_only_within_the_callers_allowance) {
    if (skips_hopper())
        return;
    oriel_conv_desc desc = {.input = {.dtype = ORIEL_F16, .lengths = {1, 64, 1, 7, 7}},
                            .weight.lengths = {32, 64, 1, 1, 1},
                            .selection.instance = "conv_wide_sm90_f16_turned"};
    const size_t copies = (size_t)2 * 49 * (64 + 32);
    oriel_plan *plan = NULL;
    ck_assert_int_eq(oriel_plan_conv(&desc, &plan), ORIEL_UNSUPPORTED);
    desc.selection.copy_bytes = copies - 1;
    ck_assert_int_eq(oriel_plan_conv(&desc, &plan), ORIEL_UNSUPPORTED);
    desc.selection.copy_bytes = copies;
    expect_ok(oriel_plan_conv(&desc, &plan));
    oriel_plan_destroy(plan);
}

static void *run_once(void *argument) {
    const test_run *run = argument;
    return oriel_run(run->plan, &run->buffers, NULL) == ORIEL_OK ? argument : NULL;
}

/* The driver describes the tensors, and a new thread has no context in it yet. */
START_TEST(a_run_may_be_the_first_call_of_a_thread) {
    if (skips_hopper())
        return;
    const test_problem problem = layer(8, 8);
    test_trial trial = trial_exact(&problem, test_seed());
    oriel_plan *plan = problem_plan(&problem, instance_for(&problem));
    test_run run = run_prepare(&trial, plan, (run_options){0});
    pthread_t thread;
    void *succeeded = NULL;
    ck_assert_int_eq(pthread_create(&thread, NULL, run_once, &run), 0);
    ck_assert_int_eq(pthread_join(thread, &succeeded), 0);
    ck_assert_ptr_nonnull(succeeded);
    expect_ok(oriel_synchronize(NULL));
    run_check(&run);
    run_destroy(&run);
    oriel_plan_destroy(plan);
    trial_destroy(&trial);
}

int main(void) {
    return RUN_TESTS(
        "wide layers", random_layers_match_the_reference, random_data_gradients_match_the_reference,
        random_weight_gradients_match_the_reference, wide_weight_gradients_match_the_reference,
        every_size_of_box_is_multiplied, any_axis_may_pass_65535,
        tensors_may_have_billions_of_elements, any_tensor_may_be_unaligned,
        tensors_are_copied_only_within_the_callers_allowance,
        a_run_may_be_the_first_call_of_a_thread);
}
