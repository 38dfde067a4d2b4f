/* The two gradients of a convolution, as the programs see them. They have the same descriptor. */
#include "conv_fwd.h"

static oriel_conv_bwd_desc describe(const problem *task, const char *instance) {
    return (oriel_conv_bwd_desc){.forward = conv_describe(task, NULL),
                                 .output.dtype = task->output_dtype,
                                 .selection = {.instance = instance, .copy_bytes = COPY_BYTES}};
}

static oriel_status plan_data(const problem *task, const char *instance, oriel_plan **plan) {
    const oriel_conv_bwd_desc desc = describe(task, instance);
    return oriel_plan_conv_bwd_data(&desc, plan);
}

static ref_problem model_data(const problem *task) {
    const oriel_conv_bwd_desc desc = describe(task, NULL);
    return ref_conv_bwd_data_problem(&desc);
}

static oriel_status plan_weight(const problem *task, const char *instance, oriel_plan **plan) {
    const oriel_conv_bwd_desc desc = describe(task, instance);
    return oriel_plan_conv_bwd_weight(&desc, plan);
}

static ref_problem model_weight(const problem *task) {
    const oriel_conv_bwd_desc desc = describe(task, NULL);
    return ref_conv_bwd_weight_problem(&desc);
}

const operation conv_bwd_data = {
    .name = "convolution's data gradient",
    .options = CONV_OPTIONS | OPTION_BIT(OPTION_GRAD),
    .has_weights = true,
    .computes = PASS_DATA,
    .forward = &conv_fwd,
    .plan = plan_data,
    .model = model_data,
};

const operation conv_bwd_weight = {
    .name = "convolution's weight gradient",
    .options = CONV_OPTIONS | OPTION_BIT(OPTION_GRAD) | OPTION_BIT(OPTION_BIAS_GRAD) |
               OPTION_BIT(OPTION_OUTPUT_DTYPE),
    .has_weights = true,
    .computes = PASS_WEIGHT,
    .forward = &conv_fwd,
    .plan = plan_weight,
    .model = model_weight,
};
