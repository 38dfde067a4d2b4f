// Internal. One matrix tile for every GPU. A wave multiplies `tile_rows()` rows by 16 columns, and
// each lane ends with 8 of the sums. Both operands come from shared memory, in slices.
#ifndef ORIEL_GRID_DENSE_MATRIX_H
#define ORIEL_GRID_DENSE_MATRIX_H

#include <oriel/grid/common/memory.h>
#include <oriel/grid/common/place.h>
#include <oriel/grid/platform/matrix_instructions.h>

namespace oriel {
namespace internal {

// 16 bytes of the depth of one row or column. A step of a product is two slices deep.
template <class T>
struct __attribute__((aligned(16))) Slice {
    static constexpr int depth = full_pack<T>();
    T values[depth];
};
constexpr int step_slices = 2;

// A slice as it is staged. A matrix unit cuts a tf32 short, which would shrink every sum, so half
// of its last place is added first. That must not carry out of a NaN.
template <class T, int N>
ORIEL_DEVICE Pack<T, N> as_operand(Pack<T, N> slice) {
    ORIEL_UNROLL
    for (int w = 0; w < (is_tf32(T()) ? N : 0); w++)
        slice.words[w] =
            __builtin_isnan(slice[w]) ? 0x7fc00000 : (slice.words[w] + 0x1000) & 0xffffe000;
    return slice;
}

// Joins elements that were loaded one by one into such a slice.
template <class T>
ORIEL_DEVICE Pack<T, Slice<T>::depth> joined(const Pack<T, 1> *elements) {
    Pack<T, Slice<T>::depth> slice;
    ORIEL_UNROLL
    for (int w = 0; w < slice.size; w++)
        slice.words[w] = sizeof(T) == 4 ? elements[w].words[0]
                                        : pick_halves(elements[2 * w].words[0],
                                                      elements[2 * w + 1].words[0], false);
    return as_operand(slice);
}

// The slices of 8 neighbouring rows (or columns) are contiguous, which no load finds conflicts in.
template <class T>
struct Operand {
    const Slice<T> *first;
    int eight_rows,
        next_slice; // the slices from a row to the eighth after it, and to its next slice
    int skipped;    // the depth within a slice

    ORIEL_DEVICE const T *at(int row, int slice) const {
        return first[row / 8 * eight_rows + row % 8 + slice * next_slice].values + skipped;
    }
    ORIEL_DEVICE Operand moved(int slices) const {
        return {first + slices, eight_rows, next_slice, skipped};
    }

    // What is left of a step after `parts` of DEPTH each.
    template <int DEPTH>
    ORIEL_DEVICE Operand after(int parts) const {
        constexpr int in_slice = most(Slice<T>::depth / DEPTH, 1);
        return {first + parts / in_slice * next_slice, eight_rows, next_slice,
                parts % in_slice * DEPTH};
    }
};

constexpr int tile_columns = 16, tile_sums = 8;

ORIEL_DEVICE int tile_rows() {
    return wave_size() / 2;
}

ORIEL_DEVICE int lane_in_wave() {
    return int(threadIdx.x % unsigned(wave_size()));
}

// A form is how one kind of matrix unit multiplies a tile. `left` and `right` load a lane's share
// of `depth`, in any order that is the same for both. `cell` is where the lane's ith sum belongs.
template <oriel_matrix_unit UNIT, class T>
struct Form;

struct Cell {
    int row, column;
};

// With plain multiply-adds, a lane has 2 rows and 4 columns.
template <class T>
struct Form<ORIEL_MATRIX_NONE, T> {
    static constexpr int depth = 4;
    template <int COUNT>
    struct Share {
        Pack<T, depth> lines[COUNT];
    };
    typedef Share<2> Left;
    typedef Share<4> Right;

    ORIEL_DEVICE static Cell cell(int lane, int i) {
        return {lane / 4 * 2 + i / 4, lane % 4 + i % 4 * 4};
    }
    ORIEL_DEVICE static Left left(const Operand<T> &from, int lane) {
        const T *first = from.at(cell(lane, 0).row, 0);
        return {{load<depth>(Shared(), first), load<depth>(Shared(), first + Slice<T>::depth)}};
    }
    ORIEL_DEVICE static Right right(const Operand<T> &from, int lane) {
        Right share;
        ORIEL_UNROLL
        for (int i = 0; i < 4; i++)
            share.lines[i] = load<depth>(Shared(), from.at(cell(lane, i).column, 0));
        return share;
    }
    ORIEL_DEVICE static void multiply(float *sums, const Left &left, const Right &right) {
        ORIEL_UNROLL
        for (int k = 0; k < depth; k++) {
            ORIEL_UNROLL
            for (int i = 0; i < tile_sums; i++)
                sums[i] += left.lines[i / 4][k] * right.lines[i % 4][k];
        }
    }
};

// NVIDIA's instruction makes 8 columns, so a tile takes two side by side.
template <class T>
struct Form<ORIEL_MATRIX_MMA, T> {
    static constexpr int depth = step_slices * Slice<T>::depth;
    typedef Pack<T, Slice<T>::depth> Left, Right;

    ORIEL_DEVICE static Cell cell(int lane, int i) {
        return {lane / 4 + i / 2 % 2 * 8, lane % 4 * 2 + i % 2 + i / 4 * 8};
    }
    ORIEL_DEVICE static Left left(const Operand<T> &from, int lane) {
        Left share;
        load_matrices<T>(share.words, from.at(lane % 16, lane / 16));
        return share;
    }
    ORIEL_DEVICE static Right right(const Operand<T> &from, int lane) {
        Right share;
        load_matrices<T>(share.words, from.at(lane % 8 + lane / 16 * 8, lane / 8 % 2));
        return share;
    }
    ORIEL_DEVICE static void multiply(float *sums, const Left &left, const Right &right) {
        mma<T>(sums, left.words, right.words);
        mma<T>(sums + 4, left.words, right.words + 2);
    }
};

// CDNA's instruction makes 16 rows, so a tile takes two, one above the other. A lane has half of a
// slice, which in f32 is enough for two instructions.
template <class T>
struct Form<ORIEL_MATRIX_MFMA, T> {
    static constexpr int depth = step_slices * Slice<T>::depth, share = depth / 4;
    typedef Pack<T, share> Right;
    struct Left {
        Right upper, lower;
    };

    ORIEL_DEVICE static Cell cell(int lane, int i) {
        return {lane / 16 * 4 + i % 4 + i / 4 * 16, lane % 16};
    }
    ORIEL_DEVICE static Right right(const Operand<T> &from, int lane) {
        return load<share>(Shared(), from.at(lane % 16, lane / 32) + lane / 16 % 2 * share);
    }
    ORIEL_DEVICE static Left left(const Operand<T> &from, int lane) {
        return {right(from, lane), right(from.moved(2 * from.eight_rows), lane)};
    }
    template <class Factor>
    ORIEL_DEVICE static void add(float *sums, const Pack<Factor, share> &left, const Right &right) {
        mfma<Factor>(sums, left.words, right.words);
    }
    ORIEL_DEVICE static void add(float *sums, const Pack<float, share> &left, const Right &right) {
        mfma_f32(sums, left[0], right[0]);
        mfma_f32(sums, left[1], right[1]);
    }
    ORIEL_DEVICE static void multiply(float *sums, const Left &left, const Right &right) {
        add(sums, left.upper, right);
        add(sums + 4, left.lower, right);
    }
};

template <class T>
struct Form<ORIEL_MATRIX_WMMA3, T> {
    static constexpr int depth = 16;
    typedef Pack<T, 16> Left, Right;

    ORIEL_DEVICE static Cell cell(int lane, int i) { return {2 * i + lane / 16, lane % 16}; }
    ORIEL_DEVICE static Left left(const Operand<T> &from, int lane) {
        const Pack<T, 8> near = load<8>(Shared(), from.at(lane % 16, 0)),
                         far = load<8>(Shared(), from.at(lane % 16, 1));
        Left share;
        ORIEL_UNROLL
        for (int w = 0; w < share.size; w++)
            share.words[w] = (w < near.size ? near : far).words[w % near.size];
        return share;
    }
    ORIEL_DEVICE static Right right(const Operand<T> &from, int lane) { return left(from, lane); }
    ORIEL_DEVICE static void multiply(float *sums, const Left &left, const Right &right) {
        wmma3<T>(sums, left.words, right.words);
    }
};

template <class T>
struct Form<ORIEL_MATRIX_WMMA4, T> {
    static constexpr int depth = 16;
    typedef Pack<T, 8> Left, Right;

    ORIEL_DEVICE static Cell cell(int lane, int i) { return {i + lane / 16 * 8, lane % 16}; }
    ORIEL_DEVICE static Left left(const Operand<T> &from, int lane) {
        return load<8>(Shared(), from.at(lane % 16, lane / 16));
    }
    ORIEL_DEVICE static Right right(const Operand<T> &from, int lane) { return left(from, lane); }
    ORIEL_DEVICE static void multiply(float *sums, const Left &left, const Right &right) {
        wmma4<T>(sums, left.words, right.words);
    }
};

// Only CDNA's matrix unit takes f32 without rounding the operands.
template <oriel_matrix_unit UNIT, class T>
using FormFor = Form<may_have(UNIT) && (sizeof(T) == 2 || UNIT == ORIEL_MATRIX_MFMA ||
                                        (is_tf32(T()) && UNIT == ORIEL_MATRIX_MMA))
                         ? UNIT
                         : ORIEL_MATRIX_NONE,
                     T>;

// Calls `action` with this GPU's form. Only the emulator has a choice to make at run time.
template <class T, class Action>
ORIEL_DEVICE void with_form(const Action &action) {
    switch (matrix_unit()) {
    case ORIEL_MATRIX_MMA:
        return action(FormFor<ORIEL_MATRIX_MMA, T>());
    case ORIEL_MATRIX_MFMA:
        return action(FormFor<ORIEL_MATRIX_MFMA, T>());
    case ORIEL_MATRIX_WMMA3:
        return action(FormFor<ORIEL_MATRIX_WMMA3, T>());
    case ORIEL_MATRIX_WMMA4:
        return action(FormFor<ORIEL_MATRIX_WMMA4, T>());
    case ORIEL_MATRIX_NONE:
    case ORIEL_MATRIX_UNITS:
        return action(Form<ORIEL_MATRIX_NONE, T>());
    }
}

// One step for a wave's ROWS by COLUMNS tiles. Tile r's rows start `offsets[r]` into `left`.
template <class T, int ROWS, int COLUMNS>
struct TileStep {
    float (&sums)[ROWS][COLUMNS][tile_sums];
    const int (&offsets)[ROWS];
    Operand<T> left, right;

    template <class Form>
    ORIEL_DEVICE void operator()(Form) const {
        const int lane = lane_in_wave();
        ORIEL_NO_UNROLL
        for (int part = 0; part < step_slices * Slice<T>::depth / Form::depth; part++) {
            const Operand<T> all_rows = left.template after<Form::depth>(part),
                             all_columns = right.template after<Form::depth>(part);
            typename Form::Left rows[ROWS];
            ORIEL_UNROLL
            for (int r = 0; r < ROWS; r++)
                rows[r] = Form::left(all_rows.moved(offsets[r]), lane);
            ORIEL_UNROLL
            for (int c = 0; c < COLUMNS; c++)
                multiply(Form(), c, rows,
                         Form::right(all_columns.moved(2 * c * right.eight_rows), lane));
        }
    }

  private:
    typedef Form<ORIEL_MATRIX_NONE, T> Plain;

    template <class Form>
    ORIEL_DEVICE void multiply(Form, int c, const typename Form::Left (&rows)[ROWS],
                               const typename Form::Right &columns) const {
        ORIEL_UNROLL
        for (int r = 0; r < ROWS; r++)
            Form::multiply(sums[r][c], rows[r], columns);
    }

    // Neighbouring multiply-adds share an operand, so that fewer wait for a bank of registers.
    ORIEL_DEVICE void multiply(Plain, int c, const typename Plain::Left (&rows)[ROWS],
                               const typename Plain::Right &columns) const {
        ORIEL_UNROLL
        for (int i = 0; i < Plain::depth * 4 * 2 * ROWS; i++) {
            const int k = i / (8 * ROWS), column = i / (2 * ROWS) % 4, turn = i % (2 * ROWS);
            const int row = column % 2 == 0 ? turn : 2 * ROWS - 1 - turn;
            sums[row / 2][c][row % 2 * 4 + column] +=
                rows[row / 2].lines[row % 2][k] * columns.lines[column][k];
        }
    }
};

struct CellLookup {
    Cell &cell;
    int sum;

    template <class Form>
    ORIEL_DEVICE void operator()(Form) const {
        cell = Form::cell(lane_in_wave(), sum);
    }
};

template <class T>
ORIEL_DEVICE Cell cell_of(int sum) {
    Cell cell = {};
    with_form<T>(CellLookup{cell, sum});
    return cell;
}

} // namespace internal
} // namespace oriel

#endif
