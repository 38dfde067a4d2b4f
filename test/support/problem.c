#include "problem.h"

#include <inttypes.h>
#include <stdio.h>

bool problem_is_conv(const test_problem *problem) {
    return problem->conv.weight.lengths[0] != 0;
}

ref_problem problem_reference(const test_problem *problem) {
    return problem_is_conv(problem) ? ref_conv_problem(&problem->conv)
                                    : ref_pool_problem(&problem->pool);
}

int problem_spatial_axes(const test_problem *problem) {
    const int given =
        problem_is_conv(problem) ? problem->conv.spatial_axes : problem->pool.spatial_axes;
    return given ? given : REF_SPATIAL_AXES;
}

oriel_status problem_try_plan(const test_problem *problem, const char *instance,
                              oriel_plan **plan) {
    test_problem forced = *problem;
    if (instance)
        forced.pool.selection.instance = forced.conv.selection.instance = instance;
    return problem_is_conv(problem) ? oriel_plan_conv(&forced.conv, plan)
                                    : oriel_plan_pool(&forced.pool, plan);
}

static void print_numbers(const char *label, const int64_t numbers[REF_RANK]) {
    fprintf(stderr, " %s ", label);
    for (int axis = 0; axis < REF_RANK; axis++)
        fprintf(stderr, "%s%" PRId64, axis ? "," : "", numbers[axis]);
}

static void print_tensor(const char *name, const ref_tensor *tensor) {
    if (!tensor->dtype)
        return;
    fprintf(stderr, "  %-7s %-4s", name, oriel_dtype_name(tensor->dtype));
    print_numbers("lengths", tensor->lengths);
    print_numbers("strides", tensor->strides);
    fputc('\n', stderr);
}

void problem_print(const test_problem *problem) {
    static const char axis_names[] = "DHW";
    static const char *const ops[] = {"max", "min", "avg", "sum"};
    static const char *const boundaries[] = {"zero", "replicate", "reflect"};
    static const char *const activations[] = {"none", "relu", "leaky_relu", "silu", "gelu"};

    const ref_problem full = problem_reference(problem);
    if (full.is_conv)
        fprintf(stderr, "Convolution, groups %" PRId64 ", boundary %s, bias %d, activation %s (%g)",
                full.groups, boundaries[full.boundary], problem->has_bias,
                activations[full.activation], full.leaky_slope);
    else
        fprintf(stderr, "Pooling, %s, ceil_mode %d, count_pad %d", ops[full.op], full.ceil_mode,
                full.count_pad);
    fprintf(stderr, ", spatial_axes %d\n", problem_spatial_axes(problem));

    print_tensor("input", &full.input);
    print_tensor("weight", &full.weight);
    print_tensor("output", &full.output);
    print_tensor("indices", &full.indices);
    for (int i = 0; i < REF_SPATIAL_AXES; i++) {
        const ref_axis *axis = &full.axes[i];
        fprintf(stderr,
                "  %c: window %" PRId64 ", stride %" PRId64 ", dilation %" PRId64 ", pad %" PRId64
                " and %" PRId64 "\n",
                axis_names[i], axis->window, axis->stride, axis->dilation, axis->pad_before,
                axis->pad_after);
    }
}
