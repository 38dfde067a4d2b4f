/* A descriptor of any operation, so that one test can serve them all.
 *
 * To add an operation, give `test_problem` its descriptor, write its `test_operation` in a file
 * like pool_fwd.c, and give it families in family.c. */
#ifndef ORIEL_TEST_PROBLEM_H
#define ORIEL_TEST_PROBLEM_H

#include "reference/random.h"
#include "reference/reference.h"

typedef enum buffer_role {
    BUFFER_INPUT,
    BUFFER_WEIGHT,
    BUFFER_BIAS,
    BUFFER_OUTPUT,
    BUFFER_INDICES,
    BUFFER_GRAD,
    BUFFER_BIAS_GRAD,
    BUFFER_SCALE,
    BUFFER_RESIDUAL,
    BUFFER_WORKSPACE,
    BUFFER_PACKED_WEIGHT,
    BUFFER_ROLES
} buffer_role;

typedef enum buffer_use { USE_NONE, USE_READ, USE_WRITTEN } buffer_use;

typedef struct test_operation test_operation;
typedef struct problem_sketch problem_sketch;

/* What a backward descriptor has besides its forward one. */
typedef struct gradient_fields {
    oriel_tensor grad, output;
    bool unpool;
    oriel_selection selection;
} gradient_fields;

typedef struct test_problem {
    const test_operation *operation; /* Default: the one whose descriptor has a window. */
    oriel_pool_desc pool;
    oriel_conv_desc conv;
    oriel_conv_transposed_desc transposed;
    gradient_fields gradient; /* With `pool` or `conv`, and an operation that is named. */
    bool has_bias;            /* A weight gradient then has the bias's too. */
} test_problem;

/* Where a descriptor keeps its per-axis values. */
typedef struct axis_arrays {
    int64_t *window, *stride, *dilation, *pad_before, *pad_after;
} axis_arrays;

#define AXES_WITH(window, desc)                                                                    \
    ((axis_arrays){window, (desc)->stride, (desc)->dilation, (desc)->pad_before, (desc)->pad_after})
#define POOL_AXES(desc) AXES_WITH((desc)->window, desc)
#define SEPARABLE_AXES(desc) AXES_WITH((desc)->separable, desc)
#define CONV_AXES(desc) AXES_WITH((desc)->weight.lengths + REF_FIRST_SPATIAL, desc)

/* The members that every descriptor has, wherever this operation's keeps them. */
typedef struct descriptor_view {
    int32_t *spatial_axes;
    axis_arrays axes;
    oriel_selection *selection;
    oriel_tensor *tensors[BUFFER_WORKSPACE]; /* By role; NULL for one that it does not describe. */
} descriptor_view;

struct test_operation {
    const char *prefix; /* Of the names of its instances, but for "naive". */
    bool has_weight;
    buffer_use uses[BUFFER_WORKSPACE]; /* By role, for a problem that has such a tensor. */
    descriptor_view (*view)(test_problem *problem);

    /* Gives a sketch its type, options and strides. The result may be invalid, or slow. */
    test_problem (*draw)(ref_random *random, const problem_sketch *sketch);
    oriel_status (*plan)(const test_problem *problem, oriel_plan **plan);
    oriel_status (*part)(const test_problem *whole, const oriel_box *wanted, oriel_part *part);
    ref_problem (*reference)(const test_problem *problem);
    void (*print_options)(const test_problem *problem);
};

#define CONV_USES                                                                                  \
    {[BUFFER_INPUT] = USE_READ, [BUFFER_WEIGHT] = USE_READ,   [BUFFER_BIAS] = USE_READ,            \
     [BUFFER_SCALE] = USE_READ, [BUFFER_RESIDUAL] = USE_READ, [BUFFER_OUTPUT] = USE_WRITTEN}

extern const test_operation POOL_FWD, CONV_FWD, SEPARABLE_FWD, CONV_TRANSPOSED;
extern const test_operation POOL_BWD, CONV_BWD_DATA, CONV_BWD_WEIGHT;

const test_operation *problem_operation(const test_problem *problem);
descriptor_view problem_view(test_problem *problem);
ref_problem problem_reference(const test_problem *problem);
int problem_spatial_axes(const test_problem *problem);

/* The tensors that a run reads or writes, by role. The others are zeroed. */
typedef struct tensor_set {
    ref_tensor of[BUFFER_WORKSPACE];
} tensor_set;

tensor_set problem_tensors(const test_problem *problem);
bool problem_reads(const test_problem *problem, buffer_role role);

/* Bytes from a tensor's first element to its last. */
size_t span_bytes(const ref_tensor *tensor);

/* A role's name in oriel_buffers. */
const char *role_name(buffer_role role);

/* Pointers by role, as a run takes them and as the reference does. */
oriel_buffers buffers_of(void *const pointers[BUFFER_ROLES], size_t workspace_bytes);
ref_operands operands_of(void *const pointers[BUFFER_ROLES]);

/* A NULL instance leaves the choice to the descriptor. */
oriel_status problem_try_plan(const test_problem *problem, const char *instance, oriel_plan **plan);

/* Likewise, but a failure fails the test. */
oriel_plan *problem_plan(const test_problem *problem, const char *instance);

/* The multiply-adds of a forward convolution, those in its padding too. */
double count_products(const ref_problem *problem);

/* Why this device cannot run the library's instances for Hopper, or NULL if it can. */
const char *reason_to_skip_hopper(void);

/* Whether there is such a reason, which it then reports as a skip. */
bool skips_hopper(void);

/* Everything about it, on standard error. */
void problem_print(const test_problem *problem);

#endif
