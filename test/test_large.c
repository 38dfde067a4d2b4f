/* Problems too large to keep on the host. The input repeats a pattern whose length is prime, so
 * an offset that wraps at a power of two reads other values; the reference reads the same pattern,
 * and only some stretches of the output come back to be compared. */
#include "reference/random.h"
#include "support/buffer.h"
#include "support/suite.h"
#include "support/trial.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    PERIOD = 100003,
    STRETCHES = 40, /* Spread evenly, from the first output to the last. */
    STRETCH_LENGTH = 512,
    SPARE_MEMORY = 256 << 20
};

typedef struct large_trial {
    test_problem problem;
    ref_problem reference;
    void *pattern; /* PERIOD elements on the host; the weights are its start. */
    void *input;
    void *weight;
    void *output;
} large_trial;

static size_t element_size(const large_trial *trial) {
    return oriel_dtype_size(trial->reference.input.dtype);
}

static double read_pattern(void *context, int64_t offset) {
    const large_trial *trial = context;
    return ref_load(trial->reference.input.dtype, trial->pattern, offset % PERIOD);
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* One upload, then copies on the device that double what is filled. */
static void fill_repeating(char *device, size_t bytes, const void *pattern, size_t pattern_bytes) {
    expect_ok(oriel_copy(device, pattern, smaller(pattern_bytes, bytes)));
    for (size_t filled = pattern_bytes; filled < bytes; filled *= 2)
        expect_ok(oriel_copy(device + filled, device, smaller(filled, bytes - filled)));
}

static void *upload_pattern(const large_trial *trial, const ref_tensor *tensor) {
    void *device = NULL;
    expect_ok(oriel_malloc(&device, span_bytes(tensor)));
    if (device)
        fill_repeating(device, span_bytes(tensor), trial->pattern, PERIOD * element_size(trial));
    return device;
}

static int64_t stretch_start(const large_trial *trial, int stretch) {
    return (ref_count(&trial->reference.output) - STRETCH_LENGTH) * stretch / (STRETCHES - 1);
}

static void *stretch_address(const large_trial *trial, int stretch) {
    return (char *)trial->output + ((size_t)stretch_start(trial, stretch) * element_size(trial));
}

/* The output is packed channels first, so memory order is logical order. */
static void check_stretch(large_trial *trial, int stretch, const char *instance) {
    const ref_tensor *output = &trial->reference.output;
    const ref_source source = {.read = read_pattern, .context = trial};
    const ref_operands operands = {.input = source, .weight = source};
    void *values = allocate_filled(STRETCH_LENGTH * element_size(trial), 0);
    expect_ok(
        oriel_copy(values, stretch_address(trial, stretch), STRETCH_LENGTH * element_size(trial)));

    for (int i = 0; i < STRETCH_LENGTH; i++) {
        const int64_t number = stretch_start(trial, stretch) + i;
        int64_t at[REF_RANK];
        ref_coordinates(output, number, at);
        const ref_result want = ref_output(&trial->reference, &operands, at);
        const double got = ref_load(output->dtype, values, i);
        if (!ref_matches(output->dtype, want, got))
            ck_abort_msg("%s gives %g for output %" PRId64 ", not %g", instance, got, number,
                         want.value);
    }
    free(values);
}

static void check_large_instance(large_trial *trial, const char *instance) {
    void *poison = allocate_filled(PERIOD, OUTPUT_POISON);
    fill_repeating(trial->output, span_bytes(&trial->reference.output), poison, PERIOD);
    free(poison);

    oriel_plan *plan = problem_plan(&trial->problem, instance);
    const oriel_buffers buffers = {
        .input = trial->input, .weight = trial->weight, .output = trial->output};
    expect_ok(oriel_run(plan, &buffers, NULL));
    for (int stretch = 0; stretch < STRETCHES; stretch++)
        check_stretch(trial, stretch, instance);
    oriel_plan_destroy(plan);
}

static const char *reason_to_skip(const ref_problem *problem) {
    oriel_device_info device = {0};
    expect_ok(oriel_get_device_info(&device));
    if (strcmp(device.platform, "cpu") == 0)
        return "too large to emulate";
    const size_t bytes = span_bytes(&problem->input) + span_bytes(&problem->output);
    return bytes + SPARE_MEMORY > device.free_memory_bytes ? "the device is short of memory" : NULL;
}

static void check_large(const test_problem *problem) {
    large_trial trial = {.problem = *problem, .reference = problem_reference(problem)};
    const char *reason = reason_to_skip(&trial.reference);
    if (reason) {
        report_skip(reason);
        return;
    }

    ref_random random = {test_seed()};
    trial.pattern = allocate_filled(PERIOD * element_size(&trial), 0);
    for (int i = 0; i < PERIOD; i++)
        ref_store(trial.reference.input.dtype, trial.pattern, i, ref_random_real(&random, -1, 1));
    trial.input = upload_pattern(&trial, &trial.reference.input);
    trial.weight = upload_pattern(&trial, &trial.reference.weight);
    expect_ok(oriel_malloc(&trial.output, span_bytes(&trial.reference.output)));

    oriel_plan *plan = problem_plan(problem, NULL);
    for (int number = 0; oriel_plan_candidate(plan, number); number++)
        check_large_instance(&trial, oriel_plan_candidate(plan, number));
    oriel_plan_destroy(plan);

    expect_ok(oriel_free(trial.input));
    expect_ok(oriel_free(trial.weight));
    expect_ok(oriel_free(trial.output));
    free(trial.pattern);
}

START_TEST(every_sample_of_a_huge_batch_is_pooled) {
    check_large(&(test_problem){.pool = {.op = ORIEL_POOL_AVG,
                                         .spatial_axes = 2,
                                         .input.lengths = {196608, 1, 1, 512},
                                         .window = {1, 2}}});
}

START_TEST(pooling_reaches_past_two_to_the_31_elements) {
    check_large(
        &(test_problem){.pool = {.input = {.dtype = ORIEL_F16, .lengths = {70, 32, 100, 100, 100}},
                                 .window = {5, 5, 5}}});
}

START_TEST(convolution_reaches_past_two_to_the_31_bytes) {
    test_problem problem = {
        .conv = {.input = {.dtype = ORIEL_BF16, .lengths = {1, 16, 124, 1282, 722}},
                 .weight.lengths = {16, 16, 1, 3, 3}}};
    check_large(&problem);

    problem.conv.groups = 16; /* Depthwise, which has other kernels. */
    problem.conv.weight.lengths[1] = 1;
    check_large(&problem);
}

int main(void) {
    return RUN_TESTS("large", every_sample_of_a_huge_batch_is_pooled,
                     pooling_reaches_past_two_to_the_31_elements,
                     convolution_reaches_past_two_to_the_31_bytes);
}
