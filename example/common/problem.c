#include "problem.h"

#include <string.h>

const char *const pool_op_names[] = {"max", "min", "avg", "sum", NULL};
const char *const boundary_names[] = {"zero", "replicate", "reflect", NULL};
const char *const activation_names[] = {"none", "relu", "leaky_relu", "silu", "gelu", NULL};

bool parse_layout(const char *text, oriel_layout *layout, failure *why) {
    static const char *const names[] = {"first", "last", NULL};
    int last = 0;
    if (!parse_choice(text, names, &last, why))
        return false;
    *layout = last ? ORIEL_CHANNELS_LAST : ORIEL_CHANNELS_FIRST;
    return true;
}

const char *spatial_axis_names(int axes) {
    static const char *const names[] = {"W", "H,W", "D,H,W"};
    return names[axes - 1];
}

static void copy_numbers(int64_t *to, const numbers *from) {
    memcpy(to, from->values, (size_t)from->count * sizeof *to);
}

oriel_tensor problem_input(const problem *task) {
    oriel_tensor input = {.dtype = task->dtype, .layout = task->layout};
    copy_numbers(input.lengths, &task->shape);
    return input;
}

oriel_tensor problem_weight(const problem *task) {
    const int64_t channels = task->shape.values[1];
    const int64_t groups = task->groups ? task->groups : 1;
    /* Rounding up leaves it to planning to say that the channels do not divide. */
    const int64_t group_channels = (channels / groups) + (channels % groups != 0);
    oriel_tensor weight = {
        .dtype = task->dtype,
        .layout = task->layout,
        .lengths = {task->out_channels ? task->out_channels : channels,
                    task->filter_channels ? task->filter_channels : group_channels}};
    copy_numbers(weight.lengths + 2, &task->window);
    return weight;
}

static oriel_pool_desc pool_desc(const problem *task, const char *instance) {
    oriel_pool_desc desc = {.op = task->op,
                            .spatial_axes = problem_axes(task),
                            .input = problem_input(task),
                            .indices.dtype = task->indices ? ORIEL_I64 : ORIEL_DTYPE_DEFAULT,
                            .ceil_mode = task->ceil_mode,
                            .count_pad = task->count_pad,
                            .selection.instance = instance};
    copy_numbers(desc.window, &task->window);
    copy_numbers(desc.stride, &task->stride);
    copy_numbers(desc.dilation, &task->dilation);
    copy_numbers(desc.pad_before, &task->pad_before);
    copy_numbers(desc.pad_after, &task->pad_after);
    return desc;
}

static oriel_conv_desc conv_desc(const problem *task, const char *instance) {
    oriel_conv_desc desc = {.boundary = task->boundary,
                            .spatial_axes = problem_axes(task),
                            .input = problem_input(task),
                            .weight = problem_weight(task),
                            .groups = task->groups,
                            .activation = task->activation,
                            .selection.instance = instance};
    copy_numbers(desc.stride, &task->stride);
    copy_numbers(desc.dilation, &task->dilation);
    copy_numbers(desc.pad_before, &task->pad_before);
    copy_numbers(desc.pad_after, &task->pad_after);
    return desc;
}

bool problem_make_plan(const problem *task, const char *instance, oriel_plan **plan, failure *why) {
    if (task->convolution) {
        const oriel_conv_desc desc = conv_desc(task, instance);
        return succeeded(oriel_plan_conv(&desc, plan), why);
    }
    const oriel_pool_desc desc = pool_desc(task, instance);
    return succeeded(oriel_plan_pool(&desc, plan), why);
}

bool problem_find_part(const problem *task, const oriel_box *wanted, oriel_part *part,
                       failure *why) {
    if (task->convolution) {
        const oriel_conv_desc desc = conv_desc(task, NULL);
        return succeeded(oriel_conv_part(&desc, wanted, part), why);
    }
    const oriel_pool_desc desc = pool_desc(task, NULL);
    return succeeded(oriel_pool_part(&desc, wanted, part), why);
}

ref_problem problem_model(const problem *task) {
    if (task->convolution) {
        const oriel_conv_desc desc = conv_desc(task, NULL);
        return ref_conv_problem(&desc);
    }
    const oriel_pool_desc desc = pool_desc(task, NULL);
    return ref_pool_problem(&desc);
}

double problem_taps(const ref_problem *model) {
    double taps = model->is_conv ? (double)model->weight.lengths[1] : 1;
    for (int axis = 0; axis < REF_SPATIAL_AXES; axis++)
        taps *= (double)model->axes[axis].window;
    return taps;
}

double problem_operations(const ref_problem *model) {
    return (model->is_conv ? 2 : 1) * problem_taps(model) * (double)ref_count(&model->output);
}

size_t problem_bytes(const oriel_plan_info *info) {
    return info->input_bytes + info->weight_bytes + info->output_bytes + info->indices_bytes;
}
