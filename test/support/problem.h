/* A pooling or a convolution descriptor, so that one test can serve both. */
#ifndef ORIEL_TEST_PROBLEM_H
#define ORIEL_TEST_PROBLEM_H

#include "reference/reference.h"

/* Fill in one of the two descriptors: it is a convolution if `conv` has a weight. */
typedef struct test_problem {
    oriel_pool_desc pool;
    oriel_conv_desc conv;
    bool has_bias;
} test_problem;

/* Where a descriptor keeps its per-axis values. */
typedef struct axis_arrays {
    int64_t *window, *stride, *dilation, *pad_before, *pad_after;
} axis_arrays;

#define AXES_WITH(window, desc)                                                                    \
    ((axis_arrays){window, (desc)->stride, (desc)->dilation, (desc)->pad_before, (desc)->pad_after})
#define POOL_AXES(desc) AXES_WITH((desc)->window, desc)
#define CONV_AXES(desc) AXES_WITH((desc)->weight.lengths + REF_FIRST_SPATIAL, desc)

bool problem_is_conv(const test_problem *problem);
ref_problem problem_reference(const test_problem *problem);
int problem_spatial_axes(const test_problem *problem);

/* A NULL instance leaves the choice to the descriptor. */
oriel_status problem_try_plan(const test_problem *problem, const char *instance, oriel_plan **plan);

/* Likewise, but a failure fails the test. */
oriel_plan *problem_plan(const test_problem *problem, const char *instance);

/* Why this device cannot run the library's instances for Hopper, or NULL if it can. */
const char *reason_to_skip_hopper(void);

/* Everything about it, on standard error. */
void problem_print(const test_problem *problem);

#endif
