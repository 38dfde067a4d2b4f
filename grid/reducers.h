// Reducers: what a pooling kernel does with the taps of a window. A reducer is a small struct,
// passed to the kernel by value, with these members (`Real` is double for f64 and i32,
// else float):
//
//     typedef ... Value;                     a partial result: plain data, a multiple of 4 bytes
//     Real padding() const;                  an input that changes no result
//     Value lift(Real x) const;              the partial result of one tap
//     Value combine(Value a, Value b) const; associative and commutative
//     Real finish(Value v, Real taps) const; `taps`, at least 1, is an average's divisor
//
// That contract is public, as are the names outside `internal`.
#ifndef ORIEL_GRID_REDUCERS_H
#define ORIEL_GRID_REDUCERS_H

#include <oriel/grid/common/element.h>

namespace oriel {

// Max or min, as the descriptor says. Min is the max of the negated values: one multiply on a
// unit that pooling leaves idle, for half as many kernels.
template <class Real = float>
struct MinMax {
    typedef Real Value;
    Real sign;

    ORIEL_DEVICE Real padding() const { return sign * -Real(INFINITY); }
    ORIEL_DEVICE Value lift(Real x) const { return sign * x; }
    ORIEL_DEVICE Value combine(Value a, Value b) const { return internal::max_or_nan(a, b); }
    ORIEL_DEVICE Real finish(Value value, Real) const { return sign * value; }
};

// The same, with indices. Its partial results are `internal::Located`.
template <class Real = float>
struct MinMaxIndices {
    Real sign;

    ORIEL_DEVICE Real padding() const { return sign * -Real(INFINITY); }
};

// Sum or average, as the descriptor says.
template <class Real = float>
struct Sum {
    typedef Real Value;
    bool average;

    ORIEL_DEVICE Real padding() const { return 0; }
    ORIEL_DEVICE Value lift(Real x) const { return x; }
    ORIEL_DEVICE Value combine(Value a, Value b) const { return a + b; }
    ORIEL_DEVICE Real finish(Value sum, Real taps) const {
        return internal::quotient(sum, average ? taps : 1);
    }
};

namespace internal {

// Kernels reach a reducer only through the functions below, which carry positions along for
// MinMaxIndices and drop them for every other.

// A position is unsigned and flat within its volume. All ones means that there is none.
template <class Real, class Position>
struct Located {
    Real x;
    Position position;
};

template <class Position>
ORIEL_DEVICE constexpr Position nowhere() {
    return ~Position(0);
}

template <class Reducer, class Position>
struct Reduction {
    typedef typename Reducer::Value Value;
    static constexpr bool has_indices = false;
};
template <class Real, class Position>
struct Reduction<MinMaxIndices<Real>, Position> {
    typedef Located<Real, Position> Value;
    static constexpr bool has_indices = true;
};

template <class Reducer, class Position = uint32_t>
using ValueOf = typename Reduction<Reducer, Position>::Value;

template <class Reducer>
ORIEL_HOST_DEVICE constexpr bool has_indices() {
    return Reduction<Reducer, uint32_t>::has_indices;
}

// The type of the outputs when a reducer pools T.
template <class T, class Reducer>
struct Pooled {
    typedef T Type;
};
template <class T, class Real>
struct Pooled<T, Sum<Real>> : SumType<T> {};

// A sum whose outputs have another type than usual: the two halves of a sum of 16-bit floats, which
// keeps its partial results in f32 between them.
template <class Result>
struct SumInto : Sum<float> {};
template <class T, class Result>
struct Pooled<T, SumInto<Result>> {
    typedef Result Type;
};

template <class T, class Reducer>
using ResultOf = typename Pooled<T, Reducer>::Type;

// Whether `combine` is known never to round, so that the order of the taps costs no accuracy.
template <class Reducer>
struct Exactness {
    static constexpr bool is_exact = has_indices<Reducer>();
};
template <class Real>
struct Exactness<MinMax<Real>> {
    static constexpr bool is_exact = true;
};

template <class Reducer>
ORIEL_HOST_DEVICE constexpr bool is_exact() {
    return Exactness<Reducer>::is_exact;
}

template <class Reducer, class Real, class Position>
ORIEL_DEVICE typename Reducer::Value lift(const Reducer &reducer, Real x, Position) {
    return reducer.lift(x);
}
template <class Real, class Position>
ORIEL_DEVICE Located<Real, Position> lift(const MinMaxIndices<Real> &reducer, Real x,
                                          Position position) {
    return {reducer.sign * x, position};
}

// The partial result of no taps.
template <class Position = uint32_t, class Reducer>
ORIEL_DEVICE ValueOf<Reducer, Position> identity(const Reducer &reducer) {
    return lift(reducer, reducer.padding(), nowhere<Position>());
}

// Combines two partial results. With indices, the first of equal values wins, and the last NaN.
template <class Reducer, class Value>
ORIEL_DEVICE Value combine(const Reducer &reducer, Value a, Value b) {
    return reducer.combine(a, b);
}
template <class Real, class Position>
ORIEL_DEVICE Located<Real, Position> combine(const MinMaxIndices<Real> &, Located<Real, Position> a,
                                             Located<Real, Position> b) {
    const bool b_first = b.position < a.position;
    const bool b_wins = b.x != b.x ? a.x == a.x || !b_first : b.x > a.x || (b.x == a.x && b_first);
    return {b_wins ? b.x : a.x, b_wins ? b.position : a.position};
}

// The same in half the instructions, if every tap of `earlier` precedes those of `later` and
// neither is the identity.
template <class Reducer, class Value>
ORIEL_DEVICE Value append(const Reducer &reducer, Value earlier, Value later) {
    return reducer.combine(earlier, later);
}
template <class Real, class Position>
ORIEL_DEVICE Located<Real, Position> append(const MinMaxIndices<Real> &,
                                            Located<Real, Position> earlier,
                                            Located<Real, Position> later) {
    const bool later_wins = later.x > earlier.x || later.x != later.x;
    return {later_wins ? later.x : earlier.x, later_wins ? later.position : earlier.position};
}

template <class Reducer, class Value, class Real>
ORIEL_DEVICE Real finish(const Reducer &reducer, Value value, Real taps) {
    return reducer.finish(value, taps);
}
template <class Real, class Position>
ORIEL_DEVICE Real finish(const MinMaxIndices<Real> &reducer, Located<Real, Position> value, Real) {
    return reducer.sign * value.x;
}

template <class Value>
ORIEL_DEVICE void move_position(Value &, uint32_t) {}
template <class Real>
ORIEL_DEVICE void move_position(Located<Real, uint32_t> &value, uint32_t distance) {
    value.position += distance;
}

template <class Value>
ORIEL_DEVICE int64_t index_of(Value) {
    return -1;
}
template <class Real, class Position>
ORIEL_DEVICE int64_t index_of(Located<Real, Position> value) {
    return value.position == nowhere<Position>() ? -1 : static_cast<int64_t>(value.position);
}

} // namespace internal
} // namespace oriel

#endif
