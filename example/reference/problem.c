/* From a public descriptor to a problem with nothing left to default. */
#include "reference.h"

static const ref_axis MISSING_AXIS = {.window = 1, .stride = 1, .dilation = 1};

static int64_t or_default(int64_t value, int64_t fallback) {
    return value ? value : fallback;
}

static int missing_axes(int spatial_axes) {
    return spatial_axes ? REF_SPATIAL_AXES - spatial_axes : 0;
}

int64_t ref_output_length(int64_t input_length, const ref_axis *axis, bool ceil_mode) {
    const int64_t extent = (axis->dilation * (axis->window - 1)) + 1;
    const int64_t room = input_length + axis->pad_before + axis->pad_after - extent;
    const int64_t rounded_room = ceil_mode ? room + axis->stride - 1 : room;
    if (rounded_room < 0)
        return 0;

    const int64_t last = rounded_room / axis->stride;
    const bool dropped = ceil_mode && last * axis->stride >= input_length + axis->pad_before;
    return dropped ? last : last + 1;
}

/* The type and layout that a tensor does not name come from the tensor it follows. */
static oriel_tensor inherit(oriel_tensor tensor, const oriel_tensor *followed) {
    bool strided = false;
    for (int axis = 0; axis < REF_RANK; axis++)
        strided |= tensor.strides[axis] != 0;
    if (!tensor.dtype)
        tensor.dtype = followed->dtype;
    if (!tensor.layout && !strided && followed->layout == ORIEL_CHANNELS_LAST)
        tensor.layout = ORIEL_CHANNELS_LAST;
    return tensor;
}

/* The output or the indices, with the lengths that the problem gives them. */
static ref_tensor result_tensor(const ref_problem *problem, oriel_tensor tensor, int spatial_axes) {
    const int missing = missing_axes(spatial_axes);
    tensor.lengths[0] = problem->input.lengths[0];
    tensor.lengths[1] = problem->is_conv ? problem->weight.lengths[0] : problem->input.lengths[1];
    for (int axis = missing; axis < REF_SPATIAL_AXES; axis++)
        tensor.lengths[REF_FIRST_SPATIAL + axis - missing] =
            ref_output_length(problem->input.lengths[REF_FIRST_SPATIAL + axis],
                              &problem->axes[axis], problem->ceil_mode);
    return ref_tensor_from(&tensor, spatial_axes);
}

ref_problem ref_pool_problem(const oriel_pool_desc *desc) {
    ref_problem problem = {.input = ref_tensor_from(&desc->input, desc->spatial_axes),
                           .axes = {MISSING_AXIS, MISSING_AXIS, MISSING_AXIS},
                           .op = desc->op,
                           .ceil_mode = desc->ceil_mode,
                           .count_pad = desc->count_pad};
    const int missing = missing_axes(desc->spatial_axes);
    for (int i = 0; i < REF_SPATIAL_AXES - missing; i++)
        problem.axes[missing + i] =
            (ref_axis){.window = desc->window[i],
                       .stride = or_default(desc->stride[i], desc->window[i]),
                       .dilation = or_default(desc->dilation[i], 1),
                       .pad_before = desc->pad_before[i],
                       .pad_after = desc->pad_after[i]};

    const oriel_tensor output = inherit(desc->output, &desc->input);
    problem.output = result_tensor(&problem, output, desc->spatial_axes);
    if (desc->indices.dtype)
        problem.indices =
            result_tensor(&problem, inherit(desc->indices, &output), desc->spatial_axes);
    return problem;
}

ref_problem ref_conv_problem(const oriel_conv_desc *desc) {
    ref_problem problem = {.is_conv = true,
                           .input = ref_tensor_from(&desc->input, desc->spatial_axes),
                           .axes = {MISSING_AXIS, MISSING_AXIS, MISSING_AXIS},
                           .weight = ref_tensor_from(&desc->weight, desc->spatial_axes),
                           .groups = or_default(desc->groups, 1),
                           .boundary = desc->boundary,
                           .activation = desc->activation,
                           .leaky_slope = desc->leaky_slope != 0 ? desc->leaky_slope : 0.01};
    if (!desc->weight.dtype)
        problem.weight.dtype = problem.input.dtype;
    const int missing = missing_axes(desc->spatial_axes);
    for (int i = 0; i < REF_SPATIAL_AXES - missing; i++)
        problem.axes[missing + i] =
            (ref_axis){.window = desc->weight.lengths[REF_FIRST_SPATIAL + i],
                       .stride = or_default(desc->stride[i], 1),
                       .dilation = or_default(desc->dilation[i], 1),
                       .pad_before = desc->pad_before[i],
                       .pad_after = desc->pad_after[i]};

    problem.output =
        result_tensor(&problem, inherit(desc->output, &desc->input), desc->spatial_axes);
    return problem;
}
