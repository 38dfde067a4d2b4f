/* Tensors past the sizes at which 32-bit offsets wrap. Only a GPU runs them; every platform checks
 * that each kind of kernel accepts them. */
#include "support/large.h"
#include "support/suite.h"

#include <string.h>

/* ---- Cases that broke other libraries -------------------------------------------------------- */

START_TEST(every_sample_of_a_huge_batch_is_pooled) {
    check_large(&(test_problem){.pool = {.op = ORIEL_POOL_AVG,
                                         .spatial_axes = 2,
                                         .input.lengths = {196608, 1, 1, 512},
                                         .window = {1, 2}}},
                NULL);
}

START_TEST(pooling_reaches_past_two_to_the_31_elements) {
    check_large(
        &(test_problem){.pool = {.input = {.dtype = ORIEL_F16, .lengths = {70, 32, 100, 100, 100}},
                                 .window = {5, 5, 5}}},
        NULL);
}

START_TEST(convolution_reaches_past_two_to_the_31_bytes) {
    test_problem problem = {
        .conv = {.input = {.dtype = ORIEL_BF16, .lengths = {1, 16, 124, 1282, 722}},
                 .weight.lengths = {16, 16, 1, 3, 3}}};
    check_large(&problem, NULL);

    problem.conv.groups = 16; /* Depthwise, which has other kernels. */
    problem.conv.weight.lengths[1] = 1;
    check_large(&problem, NULL);
}

/* ---- Each kind of kernel --------------------------------------------------------------------- */

/* A problem in f16 for the first instance whose name has `method` and `variant`. The input's length
 * of 0 grows until the tensor is large enough. The first conv_matrix is Hopper's, where there is
 * one. */
typedef struct growing_case {
    const char *method, *variant;
    int64_t lengths[REF_RANK];
    int64_t window, stride, pad;
} growing_case;

static const char PLAIN[] = "", STAGED[] = "_staged", LAST[] = "_last", INDICES[] = "_indices";
static const char PACKS[] = "_pack"; /* of channels, so those are last */
static const char ALSO_LAST[] = "";  /* The one instance takes both layouts. */

static const growing_case MANY_SMALL_VOLUMES[] = {
    {"pool_march", PLAIN, {0, 4, 4, 32, 64}, 3, 1, 1},
    {"pool_march", STAGED, {0, 4, 8, 14, 14}, 3, 1, 1},
    {"pool_march", LAST, {0, 32, 4, 16, 16}, 3, 2, 1},
    {"pool_march", INDICES, {0, 4, 4, 32, 64}, 3, 2, 1},
    {"pool_taps", PLAIN, {0, 4, 4, 32, 64}, 3, 1, 1},
    {"pool_taps", PACKS, {0, 32, 4, 16, 16}, 3, 2, 1},
    {"pool_taps", INDICES, {0, 4, 4, 32, 64}, 2, 2, 0},
    {"pool_separable", PLAIN, {0, 4, 4, 32, 64}, 3, 1, 1},
    {"pool_separable", PACKS, {0, 32, 4, 16, 16}, 3, 1, 1},
    {"pool_separable", INDICES, {0, 4, 8, 14, 14}, 3, 2, 1},
    {"pool_volumes", PLAIN, {0, 4, 4, 32, 64}, 3, 1, 1},
    {"pool_two_passes", PLAIN, {0, 4, 8, 14, 14}, 3, 1, 1},
    {"pool_gather", PLAIN, {0, 4, 8, 16, 16}, 8, 8, 0},
    {"pool_gather", LAST, {0, 32, 4, 16, 16}, 2, 2, 0},
    {"pool_rows", PLAIN, {0, 4, 8, 7, 7}, 7, 1, 0},
    {"conv_march", PLAIN, {0, 4, 4, 32, 64}, 3, 1, 1},
    {"conv_march", STAGED, {0, 4, 8, 14, 14}, 3, 1, 1},
    {"conv_march", LAST, {0, 32, 4, 16, 16}, 3, 1, 1},
    {"conv_lines", PLAIN, {0, 4, 4, 32, 64}, 3, 1, 1},
    {"conv_direct", PLAIN, {0, 4, 16, 16, 16}, 16, 1, 0},
    {"conv_channels", LAST, {0, 32, 4, 16, 16}, 4, 1, 1},
    {"conv_matrix", PLAIN, {0, 16, 4, 16, 32}, 3, 1, 1},
    {"conv_matrix_f16", PLAIN, {0, 16, 4, 16, 32}, 3, 1, 1}};

/* Staged kernels hold whole volumes in shared memory, so they have no such case. */
static const growing_case ONE_HUGE_VOLUME[] = {
    {"pool_march", PLAIN, {1, 1, 0, 1000, 1024}, 3, 1, 1},
    {"pool_march", LAST, {1, 8, 0, 500, 512}, 3, 2, 1},
    {"pool_taps", PLAIN, {1, 1, 0, 1000, 1024}, 3, 1, 1},
    {"pool_separable", PLAIN, {1, 1, 0, 1000, 1024}, 3, 1, 1},
    {"pool_separable", PACKS, {1, 8, 0, 500, 512}, 3, 1, 1},
    {"pool_volumes", PLAIN, {1, 1, 0, 1000, 1024}, 3, 1, 1},
    {"pool_two_passes", PLAIN, {1, 1, 0, 1000, 1024}, 3, 1, 1},
    {"pool_gather", PLAIN, {1, 1, 0, 1000, 1024}, 8, 8, 0},
    {"pool_gather", LAST, {1, 8, 0, 500, 512}, 2, 2, 0},
    {"conv_march", PLAIN, {1, 1, 0, 1000, 1024}, 3, 1, 1},
    {"conv_march", LAST, {1, 8, 0, 500, 512}, 3, 1, 1},
    {"conv_lines", PLAIN, {1, 1, 0, 1000, 1024}, 3, 1, 1},
    {"conv_direct", PLAIN, {1, 1, 0, 16, 16}, 16, 16, 0},
    {"conv_channels", LAST, {1, 8, 0, 500, 512}, 4, 1, 1},
    {"conv_matrix", PLAIN, {1, 16, 0, 250, 512}, 3, 1, 1},
    {"conv_matrix_f16", PLAIN, {1, 16, 0, 250, 512}, 3, 1, 1}};

/* The input has a sixteenth more than `elements`, so that a few stretches lie past that. */
static oriel_tensor grown_input(const growing_case *test, int64_t elements) {
    const bool is_last =
        test->variant == LAST || test->variant == PACKS || test->variant == ALSO_LAST;
    oriel_tensor input = {.dtype = ORIEL_F16,
                          .layout = is_last ? ORIEL_CHANNELS_LAST : ORIEL_CHANNELS_FIRST};
    int64_t missing = elements + (elements / 16);
    for (int i = 0; i < REF_RANK; i++)
        missing /= test->lengths[i] ? test->lengths[i] : 1;
    for (int i = 0; i < REF_RANK; i++)
        input.lengths[i] = test->lengths[i] ? test->lengths[i] : missing;
    return input;
}

static test_problem grown(const growing_case *test, int64_t elements) {
    const oriel_tensor input = grown_input(test, elements);
    test_problem problem = {.pool.input = input, .conv.input = input};
    axis_arrays axes = POOL_AXES(&problem.pool);
    if (strstr(test->method, "conv")) {
        axes = CONV_AXES(&problem.conv);
        problem.conv.groups = strstr(test->method, "matrix") ? 1 : input.lengths[1];
        problem.conv.weight.lengths[0] = input.lengths[1];
        problem.conv.weight.lengths[1] = input.lengths[1] / problem.conv.groups;
    }
    if (test->variant == INDICES)
        problem.pool.indices.dtype = ORIEL_I64;
    for (int i = 0; i < REF_SPATIAL_AXES; i++) {
        axes.window[i] = test->window;
        axes.stride[i] = test->stride;
        axes.pad_before[i] = axes.pad_after[i] = test->pad;
    }
    return problem;
}

static bool is_of_kind(const char *name, const growing_case *test) {
    const bool is_plain = !strstr(name, STAGED) && !strstr(name, LAST);
    return strstr(name, test->method) &&
           (test->variant == PLAIN ? is_plain : strstr(name, test->variant) != NULL);
}

static void check_kind(const test_problem *problem, const growing_case *test) {
    oriel_plan *plan = problem_plan(problem, NULL);
    const char *name = NULL;
    for (int number = 0; (name = oriel_plan_candidate(plan, number)) != NULL; number++)
        if (is_of_kind(name, test))
            break;
    if (!name) {
        problem_print(problem);
        ck_abort_msg("no %s%s instance supports the problem", test->method, test->variant);
    }
    check_large(problem, name);
    oriel_plan_destroy(plan);
}

static void check_grown(const growing_case *test, int64_t elements) {
    const test_problem problem = grown(test, elements);
    check_kind(&problem, test);
}

/* In f16 these are 2^31 bytes, 2^31 elements and 2^32 elements. */
static void check_each_size(const growing_case *tests, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (int power = 30; power <= 32; power++)
            check_grown(&tests[i], INT64_C(1) << power);
}

START_TEST(every_kind_of_kernel_takes_billions_of_elements_in_small_volumes) {
    check_each_size(MANY_SMALL_VOLUMES, COUNT_OF(MANY_SMALL_VOLUMES));
}

START_TEST(every_kind_of_kernel_takes_billions_of_elements_in_one_volume) {
    check_each_size(ONE_HUGE_VOLUME, COUNT_OF(ONE_HUGE_VOLUME));
}

/* In each way of loading and storing, 7 channels span 2^31 bytes and 16 span 2^31 elements, as do
 * the first two of a stem. */
START_TEST(dense_layers_step_over_billions_of_elements_between_channels) {
    const oriel_tensor deep = {.dtype = ORIEL_F16, .lengths = {1, 24, 150, 1024, 1024}};
    const oriel_tensor stem = {.dtype = ORIEL_F16, .lengths = {1, 3, 1040, 1024, 1024}};
    const oriel_conv_desc layers[] = {
        {.input = deep, .weight.lengths = {24, 24, 1, 1, 1}},
        {.input = deep, .weight.lengths = {24, 24, 1, 1, 1}, .activation = ORIEL_ACTIVATION_SILU},
        {.input = stem, .weight.lengths = {4, 3, 1, 10, 7}, .stride = {1, 2, 2}},
        {.input = stem, .weight.lengths = {2, 3, 1, 1, 1}, .stride = {1, 1, 3}}};
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        check_large(&(test_problem){.conv = layers[i]}, NULL);
}

/* Tuned kernels keep a position in 32 bits with no sign, and leave larger volumes to `naive`. */
START_TEST(indices_pass_two_to_the_31_and_two_to_the_32) {
    static const char *const methods[] = {"pool_march", "pool_gather"};
    growing_case test = {NULL, INDICES, {1, 1, 0, 1000, 1024}, 3, 2, 1};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        test.method = methods[i];
        check_grown(&test, INT64_C(1) << 31);
    }
    const test_problem problem = grown(&test, INT64_C(1) << 32);
    check_large(&problem, NULL);
}

/* ---- Gradients, transposed convolution and adaptive pooling ---------------------------------- */

/* Each kernel has many small volumes, and then one huge one. The scattering kernel leaves a volume
 * of 2^31 inputs to `naive`, so its huge tensor has eight channels. */
static const struct {
    const test_operation *operation;
    growing_case test;
} GRADIENTS[] = {{&POOL_BWD, {"pool_bwd_scatter", PLAIN, {0, 4, 4, 32, 64}, 3, 2, 1}},
                 {&POOL_BWD, {"pool_bwd_scatter", ALSO_LAST, {1, 8, 0, 500, 512}, 2, 2, 0}},
                 {&POOL_BWD, {"pool_bwd_spread", PLAIN, {0, 4, 4, 32, 64}, 3, 2, 1}},
                 {&POOL_BWD, {"pool_bwd_spread", ALSO_LAST, {1, 8, 0, 500, 512}, 3, 2, 1}},
                 {&POOL_BWD, {"pool_bwd_repeat", PLAIN, {0, 4, 4, 32, 64}, 2, 2, 0}},
                 {&POOL_BWD, {"pool_bwd_repeat", PLAIN, {1, 1, 0, 1000, 1024}, 2, 2, 0}},
                 {&POOL_BWD, {"pool_bwd_unfold", PLAIN, {0, 4, 4, 32, 64}, 3, 2, 1}},
                 {&POOL_BWD, {"pool_bwd_unfold", ALSO_LAST, {1, 8, 0, 500, 512}, 3, 2, 1}},
                 {&POOL_BWD, {"pool_bwd_forward", PLAIN, {0, 4, 4, 32, 64}, 3, 1, 0}},
                 {&POOL_BWD, {"pool_bwd_forward", PLAIN, {1, 1, 0, 1000, 1024}, 3, 1, 0}},
                 {&CONV_BWD_DATA, {"conv_bwd_gather", PLAIN, {0, 4, 4, 32, 64}, 3, 2, 1}},
                 {&CONV_BWD_DATA, {"conv_bwd_spread", PLAIN, {0, 4, 4, 32, 64}, 3, 2, 1}},
                 {&CONV_BWD_DATA, {"conv_bwd_spread", PLAIN, {1, 1, 0, 1000, 1024}, 3, 1, 1}},
                 {&CONV_BWD_DATA, {"conv_bwd_phases", PLAIN, {0, 4, 4, 32, 64}, 3, 1, 1}},
                 {&CONV_BWD_DATA, {"conv_bwd_phases", ALSO_LAST, {1, 8, 0, 500, 512}, 3, 2, 1}},
                 {&CONV_BWD_WEIGHT, {"conv_bwd_filter", PLAIN, {0, 4, 4, 32, 64}, 3, 1, 1}},
                 {&CONV_BWD_WEIGHT, {"conv_bwd_filter", ALSO_LAST, {1, 8, 0, 100, 128}, 3, 1, 1}},
                 {&CONV_BWD_WEIGHT, {"conv_bwd_taps", PLAIN, {0, 4, 4, 32, 64}, 3, 1, 1}},
                 {&CONV_BWD_WEIGHT, {"conv_bwd_taps", ALSO_LAST, {1, 8, 0, 100, 128}, 3, 2, 1}},
                 {&CONV_BWD_WEIGHT, {"conv_bwd_squares", PLAIN, {0, 4, 4, 32, 64}, 3, 1, 1}},
                 {&CONV_BWD_WEIGHT, {"conv_bwd_channels", ALSO_LAST, {1, 8, 0, 100, 128}, 3, 2, 1}},
                 {&CONV_BWD_WEIGHT, {"conv_bwd_matrix", PLAIN, {0, 16, 4, 16, 32}, 3, 1, 1}},
                 {&CONV_BWD_WEIGHT, {"conv_bwd_matrix", ALSO_LAST, {1, 16, 0, 100, 128}, 3, 1, 1}}};

START_TEST(every_kind_of_gradient_kernel_takes_billions_of_elements) {
    for (size_t i = 0; i < COUNT_OF(GRADIENTS); i++) {
        for (int power = 30; power <= 32; power++) {
            test_problem problem = grown(&GRADIENTS[i].test, INT64_C(1) << power);
            problem.operation = GRADIENTS[i].operation;
            if (strstr(GRADIENTS[i].test.method, "scatter"))
                problem.pool.indices.dtype = power == 31 ? ORIEL_I64 : ORIEL_U8;
            else
                problem.pool.op = ORIEL_POOL_AVG;
            if (problem.operation == &CONV_BWD_WEIGHT)
                problem.gradient.output.dtype = ORIEL_F32;
            check_kind(&problem, &GRADIENTS[i].test);
        }
    }
}

START_TEST(gradient_of_a_maximum_follows_indices_past_two_to_the_32) {
    const growing_case test = {"pool", INDICES, {1, 1, 0, 1000, 1024}, 2, 2, 0};
    test_problem problem = grown(&test, INT64_C(1) << 32);
    problem.operation = &POOL_BWD;
    check_large(&problem, NULL);
}

START_TEST(transposed_convolution_writes_past_two_to_the_31_elements) {
    test_problem problem = {
        .transposed = {.input = {.dtype = ORIEL_F16, .lengths = {1, 8, 270, 256, 256}},
                       .weight.lengths = {8, 16, 2, 2, 2},
                       .stride = {2, 2, 2}}};
    check_large(&problem, NULL);
    problem.transposed.input.layout = ORIEL_CHANNELS_LAST;
    check_large(&problem, NULL);
}

START_TEST(adaptive_pooling_reaches_past_two_to_the_31_elements) {
    test_problem problem = {
        .operation = &POOL_FWD,
        .pool = {.op = ORIEL_POOL_AVG,
                 .input = {.dtype = ORIEL_F16, .lengths = {1, 1, 2200, 1000, 1024}},
                 .adaptive = {300, 301, 302}}};
    check_large(&problem, NULL);
    problem.operation = &POOL_BWD;
    check_large(&problem, NULL);
}

int main(void) {
    return RUN_TESTS("large", every_sample_of_a_huge_batch_is_pooled,
                     pooling_reaches_past_two_to_the_31_elements,
                     convolution_reaches_past_two_to_the_31_bytes,
                     every_kind_of_kernel_takes_billions_of_elements_in_small_volumes,
                     every_kind_of_kernel_takes_billions_of_elements_in_one_volume,
                     dense_layers_step_over_billions_of_elements_between_channels,
                     indices_pass_two_to_the_31_and_two_to_the_32,
                     every_kind_of_gradient_kernel_takes_billions_of_elements,
                     gradient_of_a_maximum_follows_indices_past_two_to_the_32,
                     transposed_convolution_writes_past_two_to_the_31_elements,
                     adaptive_pooling_reaches_past_two_to_the_31_elements);
}
