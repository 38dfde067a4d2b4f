// Schedules and the selection rule, on tables of toy methods, and what the device headers report.
// This runs on the emulator alone, whose memory is the host's.
#include <oriel/device/conv_fwd/dense/conv_matrix_sm90.h>
#include <oriel/device/device_conv3d_fwd.h>
#include <oriel/device/device_pool3d_fwd.h>

extern "C" {
#include "support/suite.h"
}

namespace {

using namespace oriel::internal;

typedef oriel::Sum<double> Adding;
typedef Naive<Pooling<double, Adding, int64_t>> Plain;

// `naive` under another name, for the toys to derive from.
template <char NAME>
struct Named : Plain {
    static void label(Label &name) {
        const char text[] = {NAME, 0};
        name.add(text);
    }
};

template <char NAME>
struct Suiting : Named<NAME> {
    static bool suits(const oriel_problem &) { return true; }
};

template <char NAME, int MICROSECONDS>
struct Estimated : Named<NAME> {
    static double estimate(const oriel_problem &) { return MICROSECONDS; }
};

__global__ void do_nothing(int) {}

// A row whose launch has this size.
template <class Row, int64_t BLOCKS, int THREADS, int SHARED_BYTES = 0>
struct Sized : Row {
    static void schedule(const oriel_problem &, Schedule &schedule) {
        Launch<int>(schedule).add(do_nothing, BLOCKS, THREADS, SHARED_BYTES);
    }
};

// Takes `launches` launches, and only runs that have a workspace.
struct Crowding : Suiting<'c'> {
    static int launches;

    static void schedule(const oriel_problem &, Schedule &schedule) {
        if (!schedule.has_workspace())
            return schedule.refuse("a workspace");
        for (int i = 0; i < launches; i++)
            Launch<int>(schedule).add(do_nothing, 1, 1, 0);
    }
};
int Crowding::launches;

// Pools along W into the workspace and then along H, two samples at a time.
struct TwoPasses : Suiting<'p'> {
    static void schedule(const oriel_problem &whole, Schedule &schedule) {
        schedule.in_pieces(whole, 2, [&](const oriel_problem &p) {
            const int64_t height = p.axis[ORIEL_H].in, width = p.axis[ORIEL_W].out;
            const Address middle =
                schedule.reserve(p.samples * height * width * int64_t(sizeof(double)));
            oriel_problem rows = p, columns = p;
            rows.axis[ORIEL_H] = {height, height, 1, 1, 1, 0, 0, ORIEL_BOUNDARY_ZERO, 0};
            columns.axis[ORIEL_W] = {width, width, 1, 1, 1, 0, 0, ORIEL_BOUNDARY_ZERO, 0};
            rows.output = columns.input = {height * width, 0, {0, width, 1}};
            schedule.append<Plain>(rows, schedule.buffer(ORIEL_INPUT), middle);
            schedule.append_best(table_of<Plain>(), columns,
                                 schedule.between(middle, schedule.buffer(ORIEL_OUTPUT)));
        });
    }
};

struct TwoPassesOrElse : TwoPasses {
    typedef Named<'s'> Substitute;
};

constexpr int samples = 7, height = 4, width = 5, outputs = samples * (height - 1) * (width - 2);

// A sum over windows of 2 by 3, planned from these rows and `naive`.
template <class... Rows>
oriel_plan plan_from() {
    oriel_pool_desc desc = {};
    desc.op = ORIEL_POOL_SUM;
    desc.spatial_axes = 2;
    desc.input = {ORIEL_F64, ORIEL_LAYOUT_DEFAULT, {samples, 1, height, width}, {}, {}};
    desc.window[0] = 2;
    desc.window[1] = 3;
    desc.stride[0] = desc.stride[1] = 1;
    const oriel_operation operation =
        oriel_pool_fwd([](const oriel_problem *) { return table_of<Rows..., Plain>(); });
    oriel_plan plan = {};
    oriel_reason why = {};
    ck_assert_int_eq(oriel_describe(&operation, &desc, &plan.description, &why), ORIEL_OK);
    ck_assert_int_eq(oriel_plan_choose(&plan, &operation, &desc.selection, &why), ORIEL_OK);
    return plan;
}

void expect_choice(const oriel_plan &plan, const char *name, const char *words) {
    char text[1024];
    oriel_print_choice(&plan, text, sizeof text);
    ck_assert_str_eq(plan.description.info.instance, name);
    ck_assert_msg(strstr(text, words), "no '%s' in %s", words, text);
}

void expect_right_sums(const oriel_plan &plan, bool has_workspace) {
    double input[samples][height][width], output[outputs] = {};
    for (int i = 0; i < samples * height * width; i++)
        input[i / (height * width)][i / width % height][i % width] = i * i % 101;
    oriel_buffers buffers = {};
    buffers.input = input;
    buffers.output = output;
    buffers.workspace_bytes = plan.description.info.workspace_bytes;
    buffers.workspace = has_workspace ? allocate_filled(buffers.workspace_bytes, 0xff) : nullptr;
    oriel_reason why = {};
    ck_assert_int_eq(oriel_plan_launch(&plan, &buffers, nullptr, nullptr, &why), ORIEL_OK);
    free(buffers.workspace);

    for (int i = 0; i < outputs; i++) {
        const int w = i % (width - 2), h = i / (width - 2) % (height - 1);
        double sum = 0;
        for (int tap = 0; tap < 6; tap++)
            sum += input[i / (outputs / samples)][h + tap / 3][w + tap % 3];
        ck_assert_msg(output[i] == sum, "output %d is %g, not %g", i, output[i], sum);
    }
}

START_TEST(rule_takes_what_suits_then_the_cheapest_then_the_last_fallback_then_naive) {
    typedef Table<Fallback<Named<'e'>>, Fallback<Named<'f'>>, Named<'g'>> Fallbacks;
    typedef Table<Estimated<'a', 5>, Estimated<'b', 3>, Estimated<'c', 3>> Estimates;
    expect_choice(plan_from<Fallbacks, Estimates, Suiting<'x'>, Suiting<'y'>>(), "x", "y: suits");
    expect_choice(plan_from<Fallbacks, Estimates>(), "b", "a: supports, estimated at 5.0 us");
    expect_choice(plan_from<Fallbacks>(), "f", "e: supports, and is a fallback");
    expect_choice(plan_from<Named<'g'>>(), "naive", "g: supports\n");
}
END_TEST

START_TEST(earlier_part_of_a_table_chooses_before_a_later_one) {
    oriel_plan plan = plan_from<>();
    const oriel_table table = {{instances_of<Named<'g'>>(),
                                instances_of<Estimated<'a', 5>, Estimated<'b', 3>>(),
                                instances_of<Suiting<'x'>, Estimated<'c', 1>, Plain>()}};
    oriel_draft draft = oriel_start_draft(nullptr, 0, 0, ORIEL_ALL_CONDITIONS);
    ck_assert_str_eq(oriel_select(&table, &plan.description.problem, &draft).instance->name, "b");
}
END_TEST

START_TEST(instance_whose_launch_is_too_large_does_not_support_the_problem) {
    typedef Suiting<'x'> X;
    expect_choice(plan_from<Sized<X, (1 << 24) - 1, 256>>(), "x", "x: suits");
    expect_choice(plan_from<Sized<X, 1 << 24, 256>>(), "naive", "x: needs under 2^32 threads");
    expect_choice(plan_from<Sized<X, int64_t(1) << 31, 1>>(), "naive",
                  "x: needs under 2^31 blocks");
    expect_choice(plan_from<Sized<X, 1, 1025>>(), "naive", "x: needs at most 1024 threads");
    expect_choice(plan_from<Sized<Estimated<'a', 1>, 1, 1, 1 << 20>, Estimated<'b', 1>>(), "b",
                  "a: needs more shared memory");
}
END_TEST

START_TEST(long_schedule_leaves_room_for_the_runs_that_it_does_not_serve) {
    for (Crowding::launches = 1; Crowding::launches <= ORIEL_MOST_LAUNCHES; Crowding::launches++)
        expect_right_sums(plan_from<Crowding>(), false);
}
END_TEST

START_TEST(sequence_repeats_over_pieces_of_the_batch_and_is_stored_once) {
    const oriel_plan plan = plan_from<TwoPasses>();
    const oriel_schedule &schedule = plan.schedules[ORIEL_ALL_CONDITIONS];
    ck_assert_int_eq(schedule.end - schedule.first,
                     4); // two for three full pieces, two for the rest
    ck_assert_uint_eq(plan.description.info.workspace_bytes,
                      sizeof(double) * 2 * height * (width - 2));
    expect_right_sums(plan, true);
}
END_TEST

START_TEST(run_with_no_workspace_gets_the_substitute_or_else_the_rules_choice) {
    const oriel_plan declared = plan_from<TwoPassesOrElse, Suiting<'x'>>(),
                     open = plan_from<TwoPasses, Suiting<'x'>>();
    ck_assert_str_eq(declared.schedules[0].instance, "p");
    ck_assert_str_eq(open.schedules[0].instance, "x");
    expect_right_sums(declared, false);
    expect_right_sums(open, false);
}
END_TEST

// Nearly all that a kernel's parameters may hold, and more than a plan could store for each run.
struct Lookup {
    double table[400];

    double operator()(double x) const { return table[int(x)]; }
};

START_TEST(copy_of_a_plan_takes_each_runs_own_epilogue_and_warns_of_a_dropped_activation) {
    oriel_conv_desc desc = {};
    desc.spatial_axes = 1;
    desc.input = desc.weight = {ORIEL_F64, ORIEL_LAYOUT_DEFAULT, {1, 1, 1}, {}, {}};
    oriel::Conv3dFwd<double, Lookup> original;
    const oriel::Result planned = original.plan(desc);
    ck_assert_str_eq(planned.warning(), "");
    const oriel::Conv3dFwd<double, Lookup> copy = original;
    desc.input.lengths[2] = 9;
    desc.activation = ORIEL_ACTIVATION_RELU;
    const oriel::Result replanned = original.plan(desc);
    ck_assert(replanned.ok() && strstr(replanned.warning(), "activation is 1"));

    double input = 19, weight = 21, output = 0;
    oriel_buffers buffers = {};
    buffers.input = &input;
    buffers.weight = &weight;
    buffers.output = &output;
    Lookup lookup = {};
    for (int run = 1; run <= 2; run++) {
        lookup.table[19 * 21] = run;
        ck_assert(copy.run(buffers, nullptr, lookup).ok() && output == run);
    }
    char text[16];
    ck_assert_uint_gt(copy.explain(text, sizeof text), sizeof text);
}
END_TEST

START_TEST(default_result_is_initialised) {
    const oriel::Result
        result; // A constant with no initialiser compiles only if its members have one.
    ck_assert(result.ok() && !*result.message() && !*result.warning());
}
END_TEST

// The parameters of a kernel whose first query fails.
struct Flaky {};
int queries;

bool has_sm90_body(void (*)(Flaky)) {
    return ++queries > 1;
}

void flaky_kernel(Flaky) {}

START_TEST(failed_query_for_a_hopper_kernel_is_not_remembered) {
    oriel_problem p = {};
    p.device.architecture = 90;
    const auto refusal = refuse_all_but_hopper<Flaky, flaky_kernel>;
    ck_assert(refusal(p) && !refusal(p) && !refusal(p));
    ck_assert_int_eq(queries, 2);
}
END_TEST

} // namespace

int main() {
    const TTest *const tests[] = {
        rule_takes_what_suits_then_the_cheapest_then_the_last_fallback_then_naive,
        earlier_part_of_a_table_chooses_before_a_later_one,
        instance_whose_launch_is_too_large_does_not_support_the_problem,
        long_schedule_leaves_room_for_the_runs_that_it_does_not_serve,
        sequence_repeats_over_pieces_of_the_batch_and_is_stored_once,
        run_with_no_workspace_gets_the_substitute_or_else_the_rules_choice,
        copy_of_a_plan_takes_each_runs_own_epilogue_and_warns_of_a_dropped_activation,
        default_result_is_initialised,
        failed_query_for_a_hopper_kernel_is_not_remembered,
        nullptr};
    return run_tests("schedule", tests);
}
