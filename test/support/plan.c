/* Apart from problem.c, which the fuzzers link without Check. */
#include "problem.h"
#include "suite.h"

oriel_plan *problem_plan(const test_problem *problem, const char *instance) {
    oriel_plan *plan = NULL;
    const oriel_status planning = problem_try_plan(problem, instance, &plan);
    if (planning != ORIEL_OK)
        problem_print(problem);
    expect_ok(planning);
    return plan;
}
