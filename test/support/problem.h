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

ref_problem problem_reference(const test_problem *problem);
int problem_spatial_axes(const test_problem *problem);

/* A NULL instance leaves the choice to the descriptor. A failure fails the test. */
oriel_plan *problem_plan(const test_problem *problem, const char *instance);

/* Everything about it, on standard error. */
void problem_print(const test_problem *problem);

#endif
