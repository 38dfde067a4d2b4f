// Internal. Turns a pooling problem into the operands that every pooling kernel takes.
#ifndef ORIEL_DEVICE_POOL_FWD_LOWER_H
#define ORIEL_DEVICE_POOL_FWD_LOWER_H

#include <oriel/device/core/method.h>
#include <oriel/device/pool_fwd/operation.h>

namespace oriel {
namespace internal {

// What the host needs to know of a reducer. This is for the caller's own.
template <class Reducer>
struct ReducerTraits {
    static constexpr bool is_built_in = false;
    static bool serves(oriel_reducer wanted) { return wanted != ORIEL_REDUCER_MINMAX_INDICES; }
};

template <oriel_reducer KIND>
struct BuiltInReducer {
    static constexpr bool is_built_in = true;
    static bool serves(oriel_reducer wanted) { return wanted == KIND; }
};

template <class Real>
struct ReducerTraits<MinMax<Real>> : BuiltInReducer<ORIEL_REDUCER_MINMAX> {};
template <class Real>
struct FunctorLabel<MinMax<Real>> {
    static const char *text() { return "_minmax"; }
};
template <class Real>
void lower_functor(const oriel_problem &p, MinMax<Real> &reducer, Bindings &) {
    reducer.sign = p.op == ORIEL_POOL_MIN ? -1 : 1;
}

template <class Real>
struct ReducerTraits<MinMaxIndices<Real>> : BuiltInReducer<ORIEL_REDUCER_MINMAX_INDICES> {};
template <class Real>
struct FunctorLabel<MinMaxIndices<Real>> {
    static const char *text() { return "_indices"; }
};
template <class Real>
void lower_functor(const oriel_problem &p, MinMaxIndices<Real> &reducer, Bindings &) {
    reducer.sign = p.op == ORIEL_POOL_MIN ? -1 : 1;
}

template <class Real>
struct ReducerTraits<Sum<Real>> : BuiltInReducer<ORIEL_REDUCER_SUM> {};
template <class Real>
struct FunctorLabel<Sum<Real>> {
    static const char *text() { return "_sum"; }
};
template <class Real>
void lower_functor(const oriel_problem &p, Sum<Real> &reducer, Bindings &) {
    reducer.average = p.op == ORIEL_POOL_AVG;
}

template <class Result>
struct ReducerTraits<SumInto<Result>> : ReducerTraits<Sum<float>> {};
template <class Result>
void lower_functor(const oriel_problem &p, SumInto<Result> &reducer, Bindings &launch) {
    lower_functor(p, static_cast<Sum<float> &>(reducer), launch);
}

// The coordinates along an axis that an average's divisor counts.
template <class Int>
Range<Int> counted_range(const oriel_problem &p, const oriel_axis &axis) {
    if (p.divisor != 0)
        return {0, 0};
    const bool counts_pad = p.count_pad || axis.boundary != ORIEL_BOUNDARY_ZERO;
    return {Int(counts_pad ? -axis.pad_before : 0),
            Int(axis.in + (counts_pad ? axis.pad_after : 0))};
}

// The caller's own reducer ignores `op`, and may always want the divisor.
template <class Reducer>
bool may_divide(const oriel_problem &p) {
    return !is_exact<Reducer>() && (p.op != ORIEL_POOL_SUM || !ReducerTraits<Reducer>::is_built_in);
}

// What multiplies the counts of the axes, each of which is at least 1.
template <class T>
Real<T> given_divisor(const oriel_problem &p) {
    return Real<T>(p.divisor != 0 ? p.divisor : 1);
}

template <class T, class Int>
void lower_windows(const oriel_problem &p, PoolWindows<T, Int> &windows) {
    lower_axes(p, windows.axis);
    for (int a = 0; a < ORIEL_AXES; a++)
        windows.counted[a] = counted_range<Int>(p, p.axis[a]);
    windows.given_divisor = given_divisor<T>(p);
}

template <class Int>
void lower_indices(const oriel_problem &, IndexOutput<Int, false> &, Bindings &) {}

template <class Int>
void lower_indices(const oriel_problem &p, IndexOutput<Int, true> &indices, Bindings &launch) {
    lower_tensor(ORIEL_INDICES, p.indices, indices.tensor, launch);
    indices.bytes = int(oriel_facts_of(p.index_dtype).bytes);
    for (int a = 0; a < ORIEL_AXES; a++) {
        set_divider(indices.taps.lengths[a], p.axis[a].in);
        set_divider(indices.taps.dilations[a], p.axis[a].dilation);
        indices.taps.steps[a] = int(p.weight.axis[a]);
    }
}

template <class T, class Reducer, class Int>
void lower(const oriel_problem &p, Pooling<T, Reducer, Int> &op, Bindings &launch) {
    lower_tensor(ORIEL_INPUT, p.input, op.input, launch);
    lower_tensor(ORIEL_OUTPUT, p.output, op.output, launch);
    lower_indices(p, op.indices, launch);
    lower_windows(p, op);
    lower_functor(p, op.reducer, launch);
}

} // namespace internal
} // namespace oriel

#endif
