// The device headers with integer inputs, with a boundary under a reducer of the caller's own, and
// with such an epilogue after a transposed convolution. This runs on the emulator alone, whose
// memory is the host's.
#include <oriel/device/device_conv3d_bwd_weight.h>
#include <oriel/device/device_conv3d_fwd.h>
#include <oriel/device/device_conv3d_transposed.h>
#include <oriel/device/device_pool3d_fwd.h>

#include <initializer_list>

extern "C" {
#include "support/suite.h"
}

namespace {

const uint8_t row[] = {200, 100, 3};

template <class Desc>
Desc over_the_row() {
    Desc desc = {};
    desc.spatial_axes = 1;
    desc.input.lengths[0] = desc.input.lengths[1] = 1;
    desc.input.lengths[2] = 3;
    desc.stride[0] = 1;
    desc.padding = ORIEL_PADDING_SAME;
    desc.boundary = ORIEL_BOUNDARY_SYMMETRIC;
    return desc;
}

template <class Operation, class Desc, class Result>
void expect_results(const Desc &desc, const void *weight, const Result (&wanted)[3]) {
    Operation operation;
    const oriel::Result planned = operation.plan(desc);
    ck_assert_msg(planned.ok(), "%s", planned.message());
    Result got[3] = {};
    oriel_buffers buffers = {};
    buffers.input = row;
    buffers.weight = weight;
    buffers.output = got;
    ck_assert(operation.run(buffers, nullptr, {}).ok());
    for (int i = 0; i < 3; i++)
        ck_assert_double_eq(got[i], wanted[i]);
}

START_TEST(sums_and_filters_of_bytes_are_floats) {
    oriel_pool_desc pool = over_the_row<oriel_pool_desc>();
    pool.op = ORIEL_POOL_SUM;
    pool.window[0] = 3;
    expect_results<oriel::Pool3dFwd<uint8_t, oriel::Sum<>>>(pool, nullptr, {500.F, 303.F, 106.F});

    oriel_conv_desc filter = over_the_row<oriel_conv_desc>();
    filter.separable[0] = 2;
    const float weights[] = {0.5, 2};
    expect_results<oriel::Conv3dFwd<uint8_t>>(filter, weights, {300.F, 56.F, 7.5F});
}
END_TEST

START_TEST(weight_gradient_of_bytes_is_floats) {
    oriel_conv_bwd_desc desc = {};
    desc.forward = over_the_row<oriel_conv_desc>();
    desc.forward.weight = desc.forward.input;
    oriel::Conv3dBwdWeight<uint8_t> operation;
    ck_assert(operation.plan(desc).ok());
    const float grad[] = {0.5, 0, -1}, wanted[] = {0, 97, 47};
    float got[3] = {};
    oriel_buffers buffers = {};
    buffers.input = row;
    buffers.grad = grad;
    buffers.output = got;
    ck_assert(operation.run(buffers, nullptr).ok());
    for (int i = 0; i < 3; i++)
        ck_assert_float_eq(got[i], wanted[i]);
}
END_TEST

struct Count {
    typedef float Value;
    float padding() const { return 0; }
    Value lift(float x) const { return x != 0; }
    Value combine(Value a, Value b) const { return a + b; }
    float finish(Value count, float) const { return count; }
};

// The descriptor's `op` is max, which could do without the taps that the boundary repeats.
START_TEST(own_reducer_gets_every_tap_and_keeps_its_type) {
    typedef oriel::Pool3dFwd<uint8_t, Count> Counting;
    oriel_pool_desc desc = over_the_row<oriel_pool_desc>();
    desc.window[0] = 3;
    const uint8_t wanted[] = {3, 3, 3};
    expect_results<Counting>(desc, nullptr, wanted);
    desc.op = ORIEL_POOL_SUM;
    ck_assert(!Counting().plan(desc).ok());
}
END_TEST

struct Tabled {
    typedef float Value;
    float weights[800];

    float padding() const { return 0; }
    Value lift(float x) const { return weights[int(x)]; }
    Value combine(Value a, Value b) const { return a + b; }
    float finish(Value sum, float) const { return sum; }
};

// A reducer shares the 4 KB of a kernel's parameters.
START_TEST(own_reducer_may_bring_a_table_of_3200_bytes) {
    oriel_pool_desc desc = over_the_row<oriel_pool_desc>();
    desc.boundary = ORIEL_BOUNDARY_DEFAULT;
    desc.window[0] = 3;
    oriel::Pool3dFwd<float, Tabled> operation;
    ck_assert(operation.plan(desc).ok());
    Tabled reducer = {};
    for (int i = 0; i < 800; i++)
        reducer.weights[i] = float(2 * i);
    const float input[] = {799, 10, 1}, wanted[] = {1618, 1620, 22};
    float got[3] = {};
    oriel_buffers buffers = {};
    buffers.input = input;
    buffers.output = got;
    ck_assert(operation.run(buffers, nullptr, reducer).ok());
    for (int i = 0; i < 3; i++)
        ck_assert_float_eq(got[i], wanted[i]);
}
END_TEST

struct Shift {
    double by;
    double operator()(double x) const { return x + by; }
};

// No tap reaches the middle output, so in phases it has a launch of its own.
START_TEST(own_epilogue_is_applied_once_to_each_output_of_a_transposed_convolution) {
    oriel_conv_transposed_desc desc = {};
    desc.spatial_axes = 1;
    desc.input.lengths[0] = desc.input.lengths[1] = 1;
    desc.input.lengths[2] = 2;
    desc.weight = desc.input;
    desc.stride[0] = 3;
    for (const char *instance :
         {"naive", "conv_bwd_gather_f64_custom", "conv_bwd_phases_f64_custom"}) {
        desc.selection.instance = instance;
        oriel::Conv3dTransposed<double, Shift> operation;
        const oriel::Result planned = operation.plan(desc);
        ck_assert_msg(planned.ok(), "%s", planned.message());
        const double pair[] = {1, 2}, wanted[] = {101, 102, 100, 102, 104};
        double got[5] = {};
        alignas(16) char workspace[1024];
        oriel_buffers buffers = {};
        buffers.input = buffers.weight = pair;
        buffers.output = got;
        buffers.workspace = workspace;
        buffers.workspace_bytes = sizeof workspace;
        ck_assert(operation.run(buffers, nullptr, Shift{100}).ok());
        for (int i = 0; i < 5; i++)
            ck_assert_double_eq(got[i], wanted[i]);
    }
}
END_TEST

} // namespace

int main() {
    const TTest *const tests[] = {
        sums_and_filters_of_bytes_are_floats,
        weight_gradient_of_bytes_is_floats,
        own_reducer_gets_every_tap_and_keeps_its_type,
        own_reducer_may_bring_a_table_of_3200_bytes,
        own_epilogue_is_applied_once_to_each_output_of_a_transposed_convolution,
        nullptr};
    return run_tests("header_types", tests);
}
