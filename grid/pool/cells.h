// Internal. A cell is the partial results that one instruction can combine: a reducer's Value, or
// for the max and min of 8-bit and 16-bit types, two keys in one word.
#ifndef ORIEL_GRID_POOL_CELLS_H
#define ORIEL_GRID_POOL_CELLS_H

#include <oriel/grid/platform/float_order.h>
#include <oriel/grid/platform/halves.h>
#include <oriel/grid/reducers.h>

namespace oriel {
namespace internal {

// The max or min of floats, as keys. Making one pays where a tap is combined several times.
struct KeyedMinMax {
    typedef FloatKey Value;
    MinMax<float> plain;

    ORIEL_DEVICE Value lift(float x) const { return key_of(plain.lift(x)); }
    ORIEL_DEVICE Value combine(Value a, Value b) const { return greater(a, b); }
    ORIEL_DEVICE float finish(Value key, float taps) const {
        return plain.finish(value_of(key), taps);
    }
};

template <class T, class Reducer, bool IS_NARROW = (sizeof(T) < 4)>
struct Cells {
    typedef ValueOf<Reducer> Cell;
    static constexpr int outputs = 1; // in a cell
    Reducer reducer;

    ORIEL_DEVICE explicit Cells(const Reducer &given) : reducer(given) {}

    // `second` is the tap of the cell's second output, if it has one.
    ORIEL_DEVICE Cell lift(Pack<T, 1> tap, Pack<T, 1> /* second */, uint32_t position) const {
        return internal::lift(reducer, tap[0], position);
    }
    ORIEL_DEVICE Cell combine(Cell a, Cell b) const { return internal::combine(reducer, a, b); }
    ORIEL_DEVICE Pack<ResultOf<T, Reducer>, 1> finish(Cell cell, int /* output */,
                                                      Real<T> taps) const {
        const Real<T> result = internal::finish(reducer, cell, taps);
        return pack_of<ResultOf<T, Reducer>, 1>(&result);
    }

    // A cell whose first output is that one of `cell`.
    ORIEL_DEVICE static Cell starting_with(Cell cell, int /* output */) { return cell; }

    // Cell `i` of a pack, and a pack from its cells.
    template <int N>
    ORIEL_DEVICE Cell lift_from(const Pack<T, N> &pack, int i) const {
        return internal::lift(reducer, pack[i], 0U);
    }
    template <int N>
    ORIEL_DEVICE Pack<ResultOf<T, Reducer>, N> finish_all(const Cell *cells, Real<T> taps) const {
        Real<T> results[N];
        ORIEL_UNROLL
        for (int i = 0; i < N; i++)
            results[i] = internal::finish(reducer, cells[i], taps);
        return pack_of<ResultOf<T, Reducer>, N>(results);
    }
};

template <>
struct Cells<float, MinMax<float>> : Cells<float, KeyedMinMax> {
    ORIEL_DEVICE explicit Cells(const MinMax<float> &given)
        : Cells<float, KeyedMinMax>(KeyedMinMax{given}) {}
};

// Labels are compared as they are. Inverting their bits reverses their order.
template <>
struct Cells<int32_t, MinMax<double>> {
    typedef int32_t Cell;
    static constexpr int outputs = 1;
    uint32_t flips;

    ORIEL_DEVICE explicit Cells(const MinMax<double> &reducer)
        : flips(reducer.sign < 0 ? ~0U : 0) {}

    ORIEL_DEVICE Cell lift(Pack<Cell, 1> tap, Pack<Cell, 1> /* second */,
                           uint32_t /* position */) const {
        return Cell(tap.words[0] ^ flips);
    }
    ORIEL_DEVICE Cell combine(Cell a, Cell b) const { return most(a, b); }
    ORIEL_DEVICE Pack<Cell, 1> finish(Cell cell, int /* output */, double /* taps */) const {
        return {{uint32_t(cell) ^ flips}};
    }
};

// A value, and its rank among equal ones: earlier positions rank higher. A NaN becomes an infinity
// that outranks the real ones, and whose later positions rank higher. One comparison of each member
// then settles which of two wins, in any order.
template <class Real>
struct Ranked {
    static constexpr uint32_t nan_bit = 1U << 31;
    Real x;
    uint32_t rank;
};

template <class Real>
ORIEL_DEVICE int64_t index_of(Ranked<Real> value) {
    const uint32_t position =
        value.rank ^ (value.rank < value.nan_bit ? ~value.nan_bit : value.nan_bit);
    return value.rank == 0 ? -1 : int(position);
}

template <class T, class Real, bool IS_NARROW>
struct Cells<T, MinMaxIndices<Real>, IS_NARROW> {
    typedef Ranked<Real> Cell;
    static constexpr int outputs = 1;
    Real sign;

    ORIEL_DEVICE explicit Cells(const MinMaxIndices<Real> &reducer) : sign(reducer.sign) {}

    ORIEL_DEVICE Cell lift(Pack<T, 1> tap, Pack<T, 1> /* second */, uint32_t position) const {
        const Real x = sign * tap[0];
        const bool is_nan = x != x; // NOLINT(misc-redundant-expression)
        return {is_nan ? Real(INFINITY) : x,
                is_nan ? position | Cell::nan_bit : ~position & ~Cell::nan_bit};
    }
    ORIEL_DEVICE Cell combine(Cell a, Cell b) const {
        const bool b_wins = (b.x > a.x) | ((b.x == a.x) & (b.rank > a.rank));
        return {b_wins ? b.x : a.x, b_wins ? b.rank : a.rank};
    }
    ORIEL_DEVICE Pack<T, 1> finish(Cell cell, int /* output */, Real /* taps */) const {
        const Real result = cell.rank < Cell::nan_bit ? sign * cell.x : Real(NAN);
        return pack_of<T, 1>(&result);
    }
};

template <class T>
struct Cells<T, MinMax<float>, true> {
    typedef uint32_t Cell;
    static constexpr int outputs = 2;

    // The bits to invert so that the wanted value has the greatest key.
    uint32_t flips;

    template <class Integer>
    ORIEL_DEVICE static uint32_t flips_of(const Integer *, bool is_min) {
        constexpr uint32_t sign = 1U << (8 * sizeof(Integer) - 1);
        return (Integer(-1) < Integer(1) ? sign : 0) ^ (is_min ? 2 * sign - 1 : 0);
    }
    ORIEL_DEVICE static uint32_t flips_of(const f16 *, bool is_min) { return is_min ? 0x8000 : 0; }
    ORIEL_DEVICE static uint32_t flips_of(const bf16 *, bool is_min) { return is_min ? 0x8000 : 0; }

    ORIEL_DEVICE explicit Cells(const MinMax<float> &reducer)
        : flips(flips_of(static_cast<const T *>(nullptr), reducer.sign < 0) * 0x10001) {}

    ORIEL_DEVICE Cell cell_of(uint32_t pair) const { return PairOrder<T>::key_of(pair ^ flips); }
    ORIEL_DEVICE uint32_t pair_of(Cell cell) const { return PairOrder<T>::pair_of(cell) ^ flips; }

    ORIEL_DEVICE Cell lift(Pack<T, 1> tap, Pack<T, 1> second, uint32_t /* position */) const {
        return cell_of(pick_halves(tap.words[0], second.words[0], false));
    }
    ORIEL_DEVICE Cell combine(Cell a, Cell b) const { return PairOrder<T>::greater(a, b); }
    ORIEL_DEVICE Pack<T, 1> finish(Cell cell, int output, float /* taps */) const {
        return {{pair_of(cell) >> (16 * output)}};
    }
    ORIEL_DEVICE static Cell starting_with(Cell cell, int output) { return cell >> (16 * output); }

    template <int N>
    ORIEL_DEVICE Cell lift_from(const Pack<T, N> &pack, int i) const {
        static_assert(sizeof(T) == 2, "each word of the pack must be a pair");
        return cell_of(pack.words[i]);
    }
    template <int N>
    ORIEL_DEVICE Pack<T, N> finish_all(const Cell *cells, float /* taps */) const {
        Pack<T, N> pack;
        ORIEL_UNROLL
        for (int i = 0; i < pack.size; i++)
            pack.words[i] = pair_of(cells[i]);
        return pack;
    }
};

// The same for taps that are packs of N elements, whose cell is the cells of all those. There are
// no indices, and if pairs are compared, their elements have 16 bits.
template <class T, class Reducer, int N>
struct PackCells {
    typedef Cells<T, Reducer> Inner;
    static constexpr int outputs = 1, size = N / Inner::outputs;
    struct Cell {
        typename Inner::Cell of[size];
    };
    Inner inner;

    ORIEL_DEVICE explicit PackCells(const Reducer &reducer) : inner(reducer) {}

    ORIEL_DEVICE Cell lift(const Pack<T, N> &tap, const Pack<T, N> &, uint32_t) const {
        Cell cell;
        ORIEL_UNROLL
        for (int i = 0; i < size; i++)
            cell.of[i] = inner.lift_from(tap, i);
        return cell;
    }
    ORIEL_DEVICE Cell combine(Cell a, const Cell &b) const {
        ORIEL_UNROLL
        for (int i = 0; i < size; i++)
            a.of[i] = inner.combine(a.of[i], b.of[i]);
        return a;
    }
    ORIEL_DEVICE Pack<ResultOf<T, Reducer>, N> finish(const Cell &cell, int /* output */,
                                                      Real<T> taps) const {
        return inner.template finish_all<N>(cell.of, taps);
    }
};

template <class T, class Reducer, int N>
using CellsOf = typename Choose<N == 1, Cells<T, Reducer>, PackCells<T, Reducer, N>>::Type;

// The same for a kernel that takes a window's taps in their order, which then settles ties.
template <class T, class Reducer, int N>
struct CellsInOrder : CellsOf<T, Reducer, N> {
    typedef CellsOf<T, Reducer, N> Base;

    ORIEL_DEVICE explicit CellsInOrder(const Reducer &given) : Base(given) {}

    ORIEL_DEVICE static uint32_t label_of(const typename Base::Cell &, int /* element */) {
        return 0;
    }
};

// A tap's position may then be any label.
template <class T, class Real, int N>
struct CellsInOrder<T, MinMaxIndices<Real>, N> {
    static constexpr int outputs = 1;
    struct Cell {
        Located<Real, uint32_t> of[N];
    };
    MinMaxIndices<Real> reducer;

    ORIEL_DEVICE explicit CellsInOrder(const MinMaxIndices<Real> &given) : reducer(given) {}

    ORIEL_DEVICE Cell lift(const Pack<T, N> &tap, const Pack<T, N> &, uint32_t label) const {
        Cell cell;
        ORIEL_UNROLL
        for (int i = 0; i < N; i++)
            cell.of[i] = internal::lift(reducer, tap[i], label);
        return cell;
    }
    ORIEL_DEVICE Cell combine(Cell earlier, const Cell &later) const {
        ORIEL_UNROLL
        for (int i = 0; i < N; i++)
            earlier.of[i] = append(reducer, earlier.of[i], later.of[i]);
        return earlier;
    }
    ORIEL_DEVICE Pack<T, N> finish(const Cell &cell, int /* output */, Real taps) const {
        Real results[N];
        ORIEL_UNROLL
        for (int i = 0; i < N; i++)
            results[i] = internal::finish(reducer, cell.of[i], taps);
        return pack_of<T, N>(results);
    }
    ORIEL_DEVICE static uint32_t label_of(const Cell &cell, int element) {
        return cell.of[element].position;
    }
};

} // namespace internal
} // namespace oriel

#endif
