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

const char *reason_to_skip_hopper(void) {
    const oriel_tensor layer = {
        .dtype = ORIEL_F16, .layout = ORIEL_CHANNELS_LAST, .lengths = {8, 8, 1, 1, 1}};
    const test_problem problem = {.conv = {.input = layer, .weight = layer}};
    oriel_plan *plan = NULL;
    const oriel_status status = problem_try_plan(&problem, "conv_wide_sm90_f16", &plan);
    oriel_plan_destroy(plan);
    return status == ORIEL_OK ? NULL : oriel_last_error();
}

bool skips_hopper(void) {
    const char *reason = reason_to_skip_hopper();
    if (reason)
        report_skip(reason);
    return reason != NULL;
}
