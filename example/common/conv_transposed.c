/* Transposed convolution, as the programs see it. */
#include "conv_fwd.h"

#include <inttypes.h>

/* The descriptor has only the output channels of one group, so planning cannot check these. */
static bool settle(problem *task, failure *why) {
    if (task->padding == ORIEL_PADDING_SAME)
        return REFUSE(why, "--pad same is not for a transposed convolution; give the padding");
    return problem_out_channels(task) % problem_groups(task) == 0 ||
           REFUSE(why, "the %" PRId64 " output channels do not divide into %" PRId64 " groups",
                  problem_out_channels(task), problem_groups(task));
}

static oriel_conv_transposed_desc describe(const problem *task, const char *instance) {
    oriel_conv_transposed_desc desc = {
        .spatial_axes = problem_axes(task),
        .input = problem_input(task),
        .weight = problem_weight(task),
        .groups = task->groups,
        .math = task->math,
        .has_scale = task->has_scale,
        .has_residual = task->has_residual,
        .activation = task->activation,
        .selection = {.instance = instance, .copy_bytes = COPY_BYTES}};
    numbers_copy(desc.stride, &task->stride);
    numbers_copy(desc.dilation, &task->dilation);
    numbers_copy(desc.pad_before, &task->pad_before);
    numbers_copy(desc.pad_after, &task->pad_after);
    numbers_copy(desc.output_padding, &task->output_padding);
    return desc;
}

static oriel_status make_plan(const problem *task, const char *instance, oriel_plan **plan) {
    const oriel_conv_transposed_desc desc = describe(task, instance);
    return oriel_plan_conv_transposed(&desc, plan);
}

static ref_problem model(const problem *task) {
    const oriel_conv_transposed_desc desc = describe(task, NULL);
    return ref_conv_transposed_problem(&desc);
}

static bool takes_type(const problem *task) {
    return ref_is_float(task->dtype);
}

static void print_title(const problem *task) {
    (void)task;
    printf("transposed convolution");
}

static void print_settings(const problem *task, bool has_bias) {
    printf(" output-padding %s groups %" PRId64,
           join(task->output_padding.values, problem_axes(task)).text, problem_groups(task));
    conv_print_arithmetic(task, has_bias);
}

const operation conv_transposed = {
    .name = "transposed convolution",
    .options = CONV_OPTIONS | OUTPUT_STAGE_OPTIONS | OPTION_BIT(OPTION_OUTPUT_PADDING),
    .has_weights = true,
    .settle = settle,
    .plan = make_plan,
    .model = model,
    .scatters = true,
    .operations_per_tap = 2,
    .takes_type = takes_type,
    .units = conv_units,
    .print_title = print_title,
    .print_settings = print_settings,
};
