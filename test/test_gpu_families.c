/* Planning as each family of GPU sees it, on an emulator that looks like one of its cards. Nothing
 * here is run: it reads the launches that the plans hold. */
#include "support/family.h"
#include "support/suite.h"

#include <oriel/device/core/plan.h>

#include <stdlib.h>

enum { DRAWS_PER_FAMILY = 20, KB = 1024 };

static const char *const CARDS[] = {"h100", "mi300x", "rx7900xtx"};
enum { H100, FIRST_AMD, CARD_COUNT = COUNT_OF(CARDS) };

static oriel_plan *plan_on(int card, const test_problem *problem) {
    ck_assert_int_eq(setenv("ORIEL_CPU_GPU", CARDS[card], 1), 0);
    oriel_plan *plan = problem_plan(problem, NULL);
    unsetenv("ORIEL_CPU_GPU");
    return plan;
}

/* The most that any run of the plan takes. */
typedef struct demand {
    int64_t shared_bytes, threads;
} demand;

static demand demand_on(int card, const test_problem *problem) {
    oriel_plan *plan = plan_on(card, problem);
    demand most = {0, 0};
    for (int run = 0; run <= ORIEL_ALL_CONDITIONS; run++) {
        if (!oriel_can_occur(run))
            continue;
        for (int i = plan->schedules[run].first; i < plan->schedules[run].end; i++) {
            const oriel_launch *launch = &plan->store.launches[i];
            most.shared_bytes = oriel_max(most.shared_bytes, launch->shared_bytes);
            most.threads = oriel_max(most.threads, (int64_t)launch->grid[0] * launch->block[0]);
        }
    }
    oriel_plan_destroy(plan);
    return most;
}

static bool instance_has(int card, const test_problem *problem, const char *word) {
    oriel_plan *plan = plan_on(card, problem);
    const bool has = strstr(oriel_plan_get_info(plan)->instance, word) != NULL;
    oriel_plan_destroy(plan);
    return has;
}

static const test_problem DENSE = {
    .conv = {.input = {.dtype = ORIEL_F16, .lengths = {4, 64, 32, 32, 32}},
             .weight.lengths = {64, 64, 3, 3, 3}}};

START_TEST(each_card_gets_its_familys_record) {
    const char *const names[] = {"Hopper", "CDNA", "RDNA"};
    const int64_t last_cache_megabytes[] = {50, 256, 96};
    for (int card = 0; card < CARD_COUNT; card++) {
        oriel_plan *plan = plan_on(card, &DENSE);
        const oriel_tuning *tuning = &plan->description.problem.tuning;
        ck_assert_str_eq(tuning->name, names[card]);
        ck_assert_int_eq(tuning->last_cache_bytes, last_cache_megabytes[card] << 20);
        ck_assert_int_eq(tuning->is_measured, card == H100);
        oriel_plan_destroy(plan);
    }
}

START_TEST(selection_follows_the_card) {
    /* One volume and its results take 32 KB, which only Hopper's budget for staging allows. */
    const test_problem small_planes = {.conv = {.input.lengths = {8, 64, 20, 14, 14},
                                                .weight.lengths = {64, 1, 3, 3, 3},
                                                .groups = 64,
                                                .pad_before = {1, 1, 1},
                                                .pad_after = {1, 1, 1}}};
    for (int card = 0; card < CARD_COUNT; card++) {
        ck_assert_int_eq(instance_has(card, &DENSE, "sm90"), card == H100);
        ck_assert_int_eq(instance_has(card, &small_planes, "staged"), card == H100);
    }
}

static void expect_two_blocks_fit_on_amd(const test_problem *problem) {
    for (int card = FIRST_AMD; card < CARD_COUNT; card++) {
        const int64_t bytes = demand_on(card, problem).shared_bytes;
        if (bytes > 32 * KB) {
            problem_print(problem);
            ck_abort_msg("a block takes %" PRId64 " bytes on the %s", bytes, CARDS[card]);
        }
    }
}

START_TEST(large_windows_take_more_shared_memory_on_hopper_than_on_amd) {
    const test_problem problems[] = {
        DENSE,
        {.pool = {.input.lengths = {1, 1, 128, 512, 512},
                  .window = {3, 61, 61},
                  .stride = {1, 1, 1}}},
        {.conv = {.input.lengths = {1, 1, 256, 256, 256}, .weight.lengths = {1, 1, 21, 21, 21}}}};
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        ck_assert_int_gt(demand_on(H100, &problems[i]).shared_bytes, 32 * KB);
        expect_two_blocks_fit_on_amd(&problems[i]);
    }
}

START_TEST(two_blocks_of_any_drawn_problem_share_a_compute_unit_on_amd) {
    ref_random random = {test_seed()};
    for (int draw = test_rounds(DRAWS_PER_FAMILY) * FAMILY_COUNT; draw > 0; draw--) {
        const test_problem problem = draw_problem(&FAMILIES[draw % FAMILY_COUNT], &random);
        expect_two_blocks_fit_on_amd(&problem);
    }
}

/* The first shares each window among many threads, and the second gives each volume a block. */
START_TEST(no_launch_on_amd_has_more_threads_than_32_bits_count) {
    const test_problem problems[] = {{.pool = {.spatial_axes = 2,
                                               .input.lengths = {1, 1, 40000, 40000},
                                               .window = {64, 128},
                                               .stride = {9, 1}}},
                                     {.pool = {.spatial_axes = 2,
                                               .input.lengths = {1 << 13, 1 << 13, 45, 45},
                                               .window = {43, 43},
                                               .stride = {1, 1}}}};
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        for (int card = FIRST_AMD; card < CARD_COUNT; card++) {
            ck_assert_int_le(demand_on(card, &problems[i]).threads, UINT32_MAX);
            ck_assert(!instance_has(card, &problems[i], "naive"));
        }
    }
}

static void expect_bounded_workspace(const oriel_conv_desc *layer) {
    test_problem problem = {.operation = &CONV_BWD_WEIGHT, .conv = *layer};
    const ref_tensor weight = problem_reference(&problem).output;
    const int64_t most = oriel_max(256 << 20, 2 * ref_count(&weight) * (int64_t)sizeof(float));
    for (int card = 0; card < CARD_COUNT; card++) {
        oriel_plan *usual = plan_on(card, &problem);
        for (int n = 0; (problem.gradient.selection.instance = oriel_plan_candidate(usual, n));
             n++) {
            oriel_plan *plan = plan_on(card, &problem);
            const oriel_plan_info *info = oriel_plan_get_info(plan);
            if ((int64_t)info->workspace_bytes > most) {
                problem_print(&problem);
                ck_abort_msg("%s takes %zu bytes on the %s", info->instance, info->workspace_bytes,
                             CARDS[card]);
            }
            oriel_plan_destroy(plan);
        }
        oriel_plan_destroy(usual);
    }
}

/* Many terms call for many splits, and each split has its own copy of the weights. */
START_TEST(workspace_of_a_weight_gradient_is_at_most_256_mb_or_twice_the_weights) {
    static const oriel_conv_desc layers[] = {
        {.input.lengths = {8, 32, 128, 128, 128}, .weight.lengths = {32, 32, 3, 3, 3}},
        {.input.lengths = {16, 320, 32, 32, 32}, .weight.lengths = {320, 320, 3, 3, 3}},
        {.input.lengths = {64, 1024, 16, 16, 16}, .weight.lengths = {1024, 1024, 3, 3, 3}},
        {.input.lengths = {256, 8192, 1, 32, 32}, .weight.lengths = {16384, 8192, 1, 1, 1}},
        {.input.lengths = {32, 3, 32, 224, 224},
         .weight.lengths = {64, 3, 7, 7, 7},
         .stride = {2, 2, 2}},
        {.input.lengths = {64, 2048, 1, 96, 96},
         .weight.lengths = {2048, 1, 1, 31, 31},
         .groups = 2048},
        {.input.lengths = {8, 512, 64, 64, 64}, .weight.lengths = {512, 1, 7, 7, 7}, .groups = 512},
        {.input.lengths = {4, 1, 512, 512, 512}, .weight.lengths = {1, 1, 128, 128, 128}}};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        for (int variant = 0; variant < 4; variant++) {
            oriel_conv_desc layer = layers[i];
            layer.input.dtype = variant % 2 ? ORIEL_F16 : ORIEL_F32;
            layer.input.layout = layer.weight.layout =
                variant / 2 ? ORIEL_CHANNELS_LAST : ORIEL_CHANNELS_FIRST;
            expect_bounded_workspace(&layer);
        }
    }
}

static const void *first_kernel_of(const test_problem *problem, const char *instance) {
    oriel_plan *plan = problem_plan(problem, instance);
    const void *kernel = plan->store.launches[0].kernel;
    oriel_plan_destroy(plan);
    return kernel;
}

static void expect_only_matrix_products(int card, const test_problem *problem, unsigned run) {
    const char *const plain[] = {"conv_bwd_gather_f16", "conv_bwd_spread_f16_s1_16",
                                 "conv_bwd_spread_f16_s2_32", "naive"};
    const test_problem filter = {.operation = &CONV_BWD_DATA,
                                 .conv = {.input = {.dtype = ORIEL_F16, .lengths = {1, 1, 9, 9, 9}},
                                          .weight.lengths = {1, 1, 3, 3, 3},
                                          .stride = {1, 2, 1}}};
    oriel_plan *plan = plan_on(card, problem);
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        const void *kernel = first_kernel_of(&filter, plain[i]);
        for (int j = plan->schedules[run].first; j < plan->schedules[run].end; j++) {
            if (plan->store.launches[j].kernel == kernel) {
                problem_print(problem);
                ck_abort_msg("run %u launches %s on the %s", run, plain[i], CARDS[card]);
            }
        }
    }
    oriel_plan_destroy(plan);
}

/* Those would take a hundred times as long. */
START_TEST(no_dense_data_gradient_falls_to_plain_multiply_adds) {
    static const struct {
        int64_t window, stride, dilation;
        oriel_boundary boundary;
    } layers[] = {{1, 1, 1, ORIEL_BOUNDARY_ZERO},    {1, 2, 1, ORIEL_BOUNDARY_ZERO},
                  {1, 8, 1, ORIEL_BOUNDARY_ZERO},    {2, 3, 1, ORIEL_BOUNDARY_ZERO},
                  {3, 2, 1, ORIEL_BOUNDARY_ZERO},    {3, 2, 2, ORIEL_BOUNDARY_ZERO},
                  {4, 4, 1, ORIEL_BOUNDARY_ZERO},    {7, 5, 1, ORIEL_BOUNDARY_ZERO},
                  {3, 1, 1, ORIEL_BOUNDARY_REFLECT}, {3, 2, 1, ORIEL_BOUNDARY_WRAP}};
    for (size_t i = 0; i < 2 * COUNT_OF(layers); i++) {
        const int64_t window = layers[i / 2].window, pad = (window - 1) / 2;
        const test_problem problem = {
            .operation = &CONV_BWD_DATA,
            .conv = {.spatial_axes = 2,
                     .input = {.dtype = ORIEL_F16,
                               .layout = i % 2 ? ORIEL_CHANNELS_FIRST : ORIEL_CHANNELS_LAST,
                               .lengths = {16, 128, 56, 56}},
                     .weight.lengths = {256, 128, window, window},
                     .stride = {layers[i / 2].stride, layers[i / 2].stride},
                     .dilation = {layers[i / 2].dilation, layers[i / 2].dilation},
                     .pad_before = {pad, pad},
                     .pad_after = {pad, pad},
                     .boundary = layers[i / 2].boundary}};
        for (int card = 0; card < CARD_COUNT; card++) {
            expect_only_matrix_products(card, &problem, ORIEL_ALL_CONDITIONS);
            expect_only_matrix_products(card, &problem, 0);
        }
    }
}

int main(void) {
    unsetenv("ORIEL_CPU_WAVE_SIZE"); /* Each card has its own of these. */
    unsetenv("ORIEL_CPU_MATRIX_UNIT");
    return RUN_TESTS("GPU families", each_card_gets_its_familys_record, selection_follows_the_card,
                     large_windows_take_more_shared_memory_on_hopper_than_on_amd,
                     two_blocks_of_any_drawn_problem_share_a_compute_unit_on_amd,
                     no_launch_on_amd_has_more_threads_than_32_bits_count,
                     workspace_of_a_weight_gradient_is_at_most_256_mb_or_twice_the_weights,
                     no_dense_data_gradient_falls_to_plain_multiply_adds);
}
