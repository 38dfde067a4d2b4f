// Internal. What the methods of backward pooling share.
#ifndef ORIEL_DEVICE_POOL_BWD_LOWER_H
#define ORIEL_DEVICE_POOL_BWD_LOWER_H

#include <oriel/device/backward/naive_inputs.h>
#include <oriel/device/backward/stepped.h>
#include <oriel/device/pool_bwd/operation.h>
#include <oriel/device/pool_fwd/lower.h>
#include <oriel/grid/backward/portion.h>

namespace oriel {
namespace internal {

// The divisor of every window, or 0 if they differ.
inline double uniform_divisor(const oriel_problem &p) {
    if (p.op != ORIEL_POOL_AVG || p.divisor != 0)
        return p.divisor != 0 ? p.divisor : 1;
    double taps = p.is_adaptive ? 0 : 1;
    for (const oriel_axis &axis : p.axis) {
        const Range<int64_t> counted = counted_range<int64_t>(p, axis);
        const bool counts_all =
            counted.begin <= -axis.pad_before && axis.in + oriel_reach_after(&axis) <= counted.end;
        taps *= counts_all ? double(axis.window) : 0;
    }
    return taps;
}

// A divisor that all windows have goes with the axis `dividing`.
template <class T>
Portion<Real<T>> lower_portion(const oriel_problem &p, int a, int dividing) {
    const Range<int> counted = counted_range<int>(p, p.axis[a]), all = {INT32_MIN, INT32_MAX};
    if (const double divisor = uniform_divisor(p))
        return {Real<T>(a == dividing ? 1 / divisor : 1), all, all};
    return {Real<T>(1 / double(p.axis[a].window)), p.is_adaptive ? Range<int>{} : counted, counted};
}

// For parameters that have a `grad` and an `output`.
template <class Params>
void lower_pool_gradients(const oriel_problem &p, Params &params, Bindings &launch) {
    lower_stepped(ORIEL_GRAD, p.output, params.grad, launch);
    lower_stepped(ORIEL_OUTPUT, p.input, params.output, launch);
}

template <class T>
struct PoolGradientLowering {
    typedef PoolGradient<T> Operands;

    static void lower(oriel_problem p, Operands &op, Bindings &launch) {
        lower_tensor(ORIEL_GRAD, p.output, op.grad, launch);
        lower_tensor(ORIEL_OUTPUT, p.input, op.output, launch);
        lower_tensor(ORIEL_INDICES, p.indices, op.indices, launch);
        op.index_bytes = int(oriel_facts_of(p.index_dtype).bytes);
        memcpy(op.tap_steps, p.weight.axis, sizeof op.tap_steps);
        op.unpools = p.unpools;
        if (p.op != ORIEL_POOL_AVG)
            p.divisor = 1;
        lower_windows(p, op);
    }
};

template <class T>
using NaivePoolGradient = NaiveInputs<PoolGradientLowering<T>>;

} // namespace internal
} // namespace oriel

#endif
