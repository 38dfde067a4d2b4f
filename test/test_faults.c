/* When the emulated device fails, the error comes back, nothing leaks, and the next call works.
 * grid/platform/emulator/state.h has the faults. Leaks of host memory are for the sanitizer to
 * find. */
#include "support/refusal.h"
#include "support/run.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>

#define NO_MEMORY ((refusal){ORIEL_OUT_OF_MEMORY, {"out of memory"}})
#define FAILED_LAUNCH ((refusal){ORIEL_RUNTIME_ERROR, {"launch failed"}})
#define NO_DEVICE ((refusal){ORIEL_NO_DEVICE, {"GPU"}})

static const char ALLOCATION[] = "ORIEL_CPU_FAIL_ALLOCATION";
static const char LAUNCH[] = "ORIEL_CPU_FAIL_LAUNCH";
static const char DEVICES[] = "ORIEL_CPU_DEVICES";

static const test_problem SMALL = {
    .pool = {.input.lengths = {1, 1, 4, 4, 4}, .indices.dtype = ORIEL_I32, .window = {2, 2, 2}}};

/* Its window is split between blocks, which takes a workspace and a second launch. */
static const test_problem SPLIT = {
    .conv = {.input.lengths = {1, 1, 40, 40, 40}, .weight.lengths = {1, 1, 40, 40, 40}}};

static void set_fault(const char *variable, int number) {
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    ck_assert_int_eq(setenv(variable, text, 1), 0);
}

static size_t free_memory(void) {
    oriel_device_info device;
    expect_ok(oriel_get_device_info(&device));
    return device.free_memory_bytes;
}

/* Fails the first call, then the second, and so on until `attempt` gets through. Gives how many
 * calls it makes. */
static int fail_each_call(const char *variable, oriel_status (*attempt)(const void *context),
                          const void *context, refusal want) {
    const size_t before = free_memory();
    for (int victim = 1;; victim++) {
        set_fault(variable, victim);
        const oriel_status status = attempt(context);
        unsetenv(variable);
        ck_assert_msg(free_memory() == before, "%s=%d leaks", variable, victim);
        if (status == ORIEL_OK)
            return victim - 1;
        expect_refused(status, want);
    }
}

static oriel_status plan_by_timing(const void *problem) {
    test_problem timed = *(const test_problem *)problem;
    timed.pool.selection.timed = timed.conv.selection.timed = true;
    oriel_plan *plan = NULL;
    const oriel_status status = problem_try_plan(&timed, NULL, &plan);
    ck_assert((plan != NULL) == (status == ORIEL_OK));
    oriel_plan_destroy(plan);
    return status;
}

static oriel_status run_once(const void *run) {
    return oriel_run(((const test_run *)run)->plan, &((const test_run *)run)->buffers, NULL);
}

/* Calls `test` with a run that is ready, then checks that the run still works. */
static void with_run(const test_problem *problem, void (*test)(const test_run *run)) {
    test_trial trial = trial_exact(problem, test_seed());
    oriel_plan *plan = problem_plan(problem, NULL);
    const test_run run = run_prepare(&trial, plan, (run_options){0});
    test(&run);
    expect_ok(run_once(&run));
    run_check(&run);
    run_destroy(&run);
    oriel_plan_destroy(plan);
    trial_destroy(&trial);
}

START_TEST(leak_of_memory_or_of_a_stream_would_show) {
    const size_t before = free_memory();
    oriel_stream stream = NULL;
    expect_ok(oriel_stream_create(&stream));
    const size_t with_stream = free_memory();
    void *byte = NULL;
    expect_ok(oriel_malloc(&byte, 1));
    ck_assert(free_memory() < with_stream && with_stream < before);
    expect_ok(oriel_free(byte));
    expect_ok(oriel_stream_destroy(stream));
    ck_assert_uint_eq(free_memory(), before);
}

/* Fails each of the first calls in turn, and gives how many of those plans were refused. */
static int refusals_of_timing(const char *variable, const test_problem *problem, refusal want) {
    const size_t before = free_memory();
    int refusals = 0;
    for (int victim = 1; victim <= 12; victim++) {
        set_fault(variable, victim);
        const oriel_status status = plan_by_timing(problem);
        unsetenv(variable);
        ck_assert_msg(free_memory() == before, "%s=%d leaks", variable, victim);
        if (status != ORIEL_OK) {
            expect_refused(status, want);
            refusals++;
        }
    }
    return refusals;
}

/* It cannot do without its three tensors. A workspace or a stream belongs to one candidate. */
START_TEST(timed_selection_reports_a_failed_allocation_of_a_tensor_and_frees_the_rest) {
    ck_assert_int_eq(refusals_of_timing(ALLOCATION, &SMALL, NO_MEMORY), 3);
    ck_assert_int_eq(refusals_of_timing(ALLOCATION, &SPLIT, NO_MEMORY), 3);
}

START_TEST(timed_selection_survives_a_candidate_whose_launch_fails) {
    ck_assert_int_eq(refusals_of_timing(LAUNCH, &SMALL, FAILED_LAUNCH), 0);
}

/* Only one tuned instance takes a dense layer of f64, so its failure leaves `naive`. */
START_TEST(timed_selection_considers_the_naive_instance) {
    const oriel_conv_desc desc = {.input = {.dtype = ORIEL_F64, .lengths = {1, 8, 4, 4, 4}},
                                  .weight.lengths = {8, 8, 1, 1, 1},
                                  .selection.timed = true};
    oriel_plan *plan = NULL;
    set_fault(LAUNCH, 1);
    const oriel_status status = oriel_plan_conv(&desc, &plan);
    unsetenv(LAUNCH);
    expect_ok(status);
    ck_assert(oriel_plan_candidate(plan, 1) && !oriel_plan_candidate(plan, 2));
    ck_assert_str_eq(oriel_plan_get_info(plan)->instance, "naive");
    oriel_plan_destroy(plan);
}

static void expect_no_allocation(const test_run *run) {
    ck_assert_int_eq(fail_each_call(ALLOCATION, run_once, run, NO_MEMORY), 0);
}

START_TEST(running_allocates_nothing) {
    with_run(&SPLIT, expect_no_allocation);
}

static void fail_both_launches(const test_run *run) {
    ck_assert_int_eq(fail_each_call(LAUNCH, run_once, run, FAILED_LAUNCH), 2);
}

START_TEST(either_launch_of_a_split_window_may_fail) {
    with_run(&SPLIT, fail_both_launches);
}

static void run_with_fault(const test_run *run, const char *variable, int number, refusal want) {
    set_fault(variable, number);
    const oriel_status status = run_once(run);
    unsetenv(variable);
    expect_refused(status, want);
    run_check_unwritten(run);
}

static void fail_first_launch(const test_run *run) {
    const char *instance = oriel_plan_get_info(run->plan)->instance;
    run_with_fault(run, LAUNCH, 1, (refusal){ORIEL_RUNTIME_ERROR, {instance, "launch failed"}});
}

START_TEST(failed_launch_names_the_instance_and_writes_nothing) {
    with_run(&SMALL, fail_first_launch);
    with_run(&SPLIT, fail_first_launch);
}

static void lose_the_device(const test_run *run) {
    run_with_fault(run, DEVICES, 0, NO_DEVICE);
}

START_TEST(run_with_no_device_writes_nothing) {
    with_run(&SMALL, lose_the_device);
}

START_TEST(missing_device_is_reported_by_each_call_but_after_a_bad_descriptor) {
    oriel_plan *plan = NULL;
    void *memory = NULL;
    set_fault(DEVICES, 0);
    expect_refused(oriel_plan_pool(&SMALL.pool, &plan), NO_DEVICE);
    expect_refused(oriel_plan_conv(&SPLIT.conv, &plan), NO_DEVICE);
    expect_refused(oriel_get_device_info(&(oriel_device_info){0}), NO_DEVICE);
    expect_refused(oriel_set_device(0), NO_DEVICE);
    expect_refused(oriel_malloc(&memory, 1), NO_DEVICE);
    expect_refused(oriel_stream_create(&memory), NO_DEVICE);
    expect_refused(oriel_plan_pool(&(oriel_pool_desc){.spatial_axes = 9}, &plan),
                   INVALID("spatial_axes is 9"));
    unsetenv(DEVICES);
    ck_assert(!plan && !memory);
}

static void run_on_another_device(const test_run *run) {
    set_fault(DEVICES, 2);
    expect_refused(oriel_set_device(2), INVALID("device is 2"));
    expect_ok(oriel_set_device(1));
    const oriel_status status = run_once(run);
    expect_ok(oriel_set_device(0));
    unsetenv(DEVICES);
    expect_refused(status, INVALID("for device 0", "current device is 1"));
    run_check_unwritten(run);
}

START_TEST(plan_runs_only_on_the_device_it_was_made_for) {
    with_run(&SMALL, run_on_another_device);
}

int main(void) {
    return RUN_TESTS("faults", leak_of_memory_or_of_a_stream_would_show,
                     timed_selection_reports_a_failed_allocation_of_a_tensor_and_frees_the_rest,
                     timed_selection_survives_a_candidate_whose_launch_fails,
                     timed_selection_considers_the_naive_instance, running_allocates_nothing,
                     either_launch_of_a_split_window_may_fail,
                     failed_launch_names_the_instance_and_writes_nothing,
                     run_with_no_device_writes_nothing,
                     missing_device_is_reported_by_each_call_but_after_a_bad_descriptor,
                     plan_runs_only_on_the_device_it_was_made_for);
}
