#include "problem.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Those that a problem need not name. */
static const test_operation *const OPERATIONS[] = {&POOL_FWD, &CONV_FWD, &SEPARABLE_FWD,
                                                   &CONV_TRANSPOSED, NULL};

const test_operation *problem_operation(const test_problem *problem) {
    if (problem->operation)
        return problem->operation;
    test_problem copy = *problem;
    for (const test_operation *const *operation = OPERATIONS; *operation; operation++)
        if ((*operation)->view(&copy).axes.window[0] != 0)
            return *operation;
    fputs("A test's problem has no window, and so must name its operation.\n", stderr);
    abort();
}

descriptor_view problem_view(test_problem *problem) {
    return problem_operation(problem)->view(problem);
}

ref_problem problem_reference(const test_problem *problem) {
    return problem_operation(problem)->reference(problem);
}

int problem_spatial_axes(const test_problem *problem) {
    test_problem copy = *problem;
    const int given = *problem_view(&copy).spatial_axes;
    return given ? given : REF_SPATIAL_AXES;
}

static ref_tensor one_for_each_channel(oriel_dtype dtype, const ref_tensor *tensor) {
    return (ref_tensor){
        .dtype = dtype, .lengths = {tensor->lengths[1], 1, 1, 1, 1}, .strides = {1}};
}

tensor_set problem_tensors(const test_problem *problem) {
    const test_operation *operation = problem_operation(problem);
    const ref_problem full = operation->reference(problem);
    tensor_set tensors = {{[BUFFER_INPUT] = full.input,
                           [BUFFER_WEIGHT] = full.weight,
                           [BUFFER_OUTPUT] = full.output,
                           [BUFFER_INDICES] = full.indices,
                           [BUFFER_GRAD] = full.grad}};
    if (problem->has_bias) {
        tensors.of[BUFFER_BIAS] = one_for_each_channel(full.output.dtype, &full.output);
        tensors.of[BUFFER_BIAS_GRAD] = one_for_each_channel(full.output.dtype, &full.grad);
    }
    if (full.has_scale)
        tensors.of[BUFFER_SCALE] = one_for_each_channel(full.output.dtype, &full.output);
    if (full.has_residual)
        tensors.of[BUFFER_RESIDUAL] = full.output;
    for (int role = 0; role < BUFFER_WORKSPACE; role++)
        if (operation->uses[role] == USE_NONE)
            tensors.of[role] = (ref_tensor){0};
    return tensors;
}

bool problem_reads(const test_problem *problem, buffer_role role) {
    return role < BUFFER_WORKSPACE && problem_operation(problem)->uses[role] == USE_READ;
}

size_t span_bytes(const ref_tensor *tensor) {
    return (size_t)ref_span(tensor) * oriel_dtype_size(tensor->dtype);
}

const char *role_name(buffer_role role) {
    static const char *const names[BUFFER_ROLES] = {
        "input",     "weight", "bias",     "output",    "indices",      "grad",
        "bias_grad", "scale",  "residual", "workspace", "packed_weight"};
    return names[role];
}

oriel_buffers buffers_of(void *const pointers[BUFFER_ROLES], size_t workspace_bytes) {
    return (oriel_buffers){.input = pointers[BUFFER_INPUT],
                           .weight = pointers[BUFFER_WEIGHT],
                           .bias = pointers[BUFFER_BIAS],
                           .output = pointers[BUFFER_OUTPUT],
                           .indices = pointers[BUFFER_INDICES],
                           .grad = pointers[BUFFER_GRAD],
                           .bias_grad = pointers[BUFFER_BIAS_GRAD],
                           .scale = pointers[BUFFER_SCALE],
                           .residual = pointers[BUFFER_RESIDUAL],
                           .workspace = pointers[BUFFER_WORKSPACE],
                           .workspace_bytes = workspace_bytes,
                           .packed_weight = pointers[BUFFER_PACKED_WEIGHT]};
}

ref_operands operands_of(void *const pointers[BUFFER_ROLES]) {
    return (ref_operands){.input.array = pointers[BUFFER_INPUT],
                          .weight.array = pointers[BUFFER_WEIGHT],
                          .bias.array = pointers[BUFFER_BIAS],
                          .scale.array = pointers[BUFFER_SCALE],
                          .residual.array = pointers[BUFFER_RESIDUAL],
                          .indices.array = pointers[BUFFER_INDICES],
                          .grad.array = pointers[BUFFER_GRAD]};
}

oriel_status problem_try_plan(const test_problem *problem, const char *instance,
                              oriel_plan **plan) {
    test_problem forced = *problem;
    oriel_selection *selection = problem_view(&forced).selection;
    selection->copy_bytes = SIZE_MAX;
    if (instance)
        selection->instance = instance;
    return problem_operation(problem)->plan(&forced, plan);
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
    static const char *const boundaries[] = {"default",   "replicate", "reflect",
                                             "symmetric", "wrap",      "constant"};
    const ref_problem full = problem_reference(problem);
    problem_operation(problem)->print_options(problem);
    fprintf(stderr, ", spatial_axes %d, pad_value %g\n", problem_spatial_axes(problem),
            full.pad_value);

    print_tensor("input", &full.input);
    print_tensor("weight", &full.weight);
    print_tensor("grad", &full.grad);
    print_tensor("output", &full.output);
    print_tensor("indices", &full.indices);
    for (int i = 0; i < REF_SPATIAL_AXES; i++) {
        const ref_axis *axis = &full.axes[i];
        if (axis->adaptive) {
            fprintf(stderr, "  %c: %" PRId64 " adaptive windows\n", axis_names[i], axis->adaptive);
            continue;
        }
        fprintf(stderr,
                "  %c: window %" PRId64 ", stride %" PRId64 ", dilation %" PRId64 ", pad %" PRId64
                " and %" PRId64 ", %s\n",
                axis_names[i], axis->window, axis->stride, axis->dilation, axis->pad_before,
                axis->pad_after, boundaries[axis->boundary]);
    }
}

double count_products(const ref_problem *problem) {
    const double places = (double)ref_count(&problem->output) / (double)problem->output.lengths[1];
    return places * (double)ref_count(&problem->weight);
}
