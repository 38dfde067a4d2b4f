/* Forward convolution, as the programs see it. */
#include "conv_fwd.h"

#include <inttypes.h>
#include <string.h>

oriel_conv_desc conv_describe(const problem *task, const char *instance) {
    oriel_conv_desc desc = {.spatial_axes = problem_axes(task),
                            .input = problem_input(task),
                            .weight = problem_weight(task),
                            .groups = task->groups,
                            .math = task->math,
                            .has_scale = task->has_scale,
                            .has_residual = task->has_residual,
                            .activation = task->activation,
                            .padding = task->padding,
                            .pad_value = task->pad_value,
                            .selection = {.instance = instance, .copy_bytes = COPY_BYTES}};
    numbers_copy(desc.stride, &task->stride);
    numbers_copy(desc.dilation, &task->dilation);
    numbers_copy(desc.pad_before, &task->pad_before);
    numbers_copy(desc.pad_after, &task->pad_after);
    numbers_copy(desc.separable, &task->separable);
    if (task->separable.count) {
        desc.weight = (oriel_tensor){0};
        desc.groups = 0;
    }
    memcpy(desc.axis_boundary, task->boundary, sizeof desc.axis_boundary);
    return desc;
}

static oriel_status make_plan(const problem *task, const char *instance, oriel_plan **plan) {
    const oriel_conv_desc desc = conv_describe(task, instance);
    return oriel_plan_conv(&desc, plan);
}

static oriel_status find_part(const problem *task, const oriel_box *wanted, oriel_part *part) {
    const oriel_conv_desc desc = conv_describe(task, NULL);
    return oriel_conv_part(&desc, wanted, part);
}

static ref_problem model(const problem *task) {
    const oriel_conv_desc desc = conv_describe(task, NULL);
    return ref_conv_problem(&desc);
}

/* Single-channel and depthwise filters are no matrix product. */
arithmetic_units conv_units(const problem *task) {
    const oriel_tensor weight = problem_weight(task);
    const bool dense =
        weight.lengths[1] > 1 || (problem_groups(task) == 1 && weight.lengths[0] > 1);
    return dense ? UNITS_MATRIX : UNITS_VECTOR;
}

static bool takes_type(const problem *task) {
    if (task->separable.count)
        return task->dtype != ORIEL_F16;
    return ref_is_float(task->dtype) || conv_units(task) == UNITS_VECTOR;
}

static void print_title(const problem *task) {
    printf(task->separable.count ? "separable filter" : "convolution");
}

void conv_print_arithmetic(const problem *task, bool has_bias) {
    printf("%s%s%s%s activation %s", task->math == ORIEL_MATH_TF32 ? " math tf32" : "",
           task->has_scale ? " scale" : "", has_bias ? " bias" : "",
           task->has_residual ? " residual" : "", activation_names[task->activation]);
}

static void print_settings(const problem *task, bool has_bias) {
    printf(" groups %" PRId64, problem_groups(task));
    print_boundaries(task);
    conv_print_arithmetic(task, has_bias);
}

const operation conv_fwd = {
    .name = "convolution",
    .command = "conv",
    .options = CONV_OPTIONS | OPTION_BIT(OPTION_GAUSSIAN) | OUTPUT_STAGE_OPTIONS |
               OPTION_BIT(OPTION_TRANSPOSED),
    .has_weights = true,
    .transposed = &conv_transposed,
    .plan = make_plan,
    .part = find_part,
    .model = model,
    .operations_per_tap = 2, /* A multiply and an add. */
    .takes_type = takes_type,
    .units = conv_units,
    .print_title = print_title,
    .print_settings = print_settings,
};
