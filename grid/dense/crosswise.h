// Internal. The matrix tiles of matrix.h, for operands whose slices run across their rows or
// columns and not along the depth. Each step of the depth may then lie anywhere in shared memory.
#ifndef ORIEL_GRID_DENSE_CROSSWISE_H
#define ORIEL_GRID_DENSE_CROSSWISE_H

#include <oriel/grid/dense/matrix.h>

namespace oriel {
namespace internal {

// For a form: the `rows` and `columns` of a tile that a lane loads, and the `steps` of the form's
// depth that it loads of each. `left(at)` and `right(at)` load them, from the addresses
// `at(line, step)`.
template <class Form>
struct Crosswise;

template <class T, int ROWS, int COLUMNS, int STEPS>
struct ByElements {
    static constexpr int rows = ROWS, columns = COLUMNS, steps = STEPS;

    template <class Share, class At>
    ORIEL_DEVICE static Share left(const At &at) {
        return load_lines<Share, ROWS>(at);
    }
    template <class Share, class At>
    ORIEL_DEVICE static Share right(const At &at) {
        return load_lines<Share, COLUMNS>(at);
    }

  private:
    template <class Share, int LINES, class At>
    ORIEL_DEVICE static Share load_lines(const At &at) {
        constexpr int per_word = 4 / sizeof(T);
        uint32_t words[LINES * STEPS / per_word];
        ORIEL_UNROLL
        for (int i = 0; i < LINES * STEPS; i++) {
            const uint32_t element = load<1>(Shared(), at(i / STEPS, i % STEPS)).words[0];
            uint32_t &word = words[i / per_word];
            word = i % per_word == 0 ? element : word | element << 16;
        }
        Share share;
        __builtin_memcpy(&share, words, sizeof share);
        return share;
    }
};

// One load takes all of a lane's lines at a step, so its columns are neighbours, unlike the form's.
template <class T>
struct Crosswise<Form<ORIEL_MATRIX_NONE, T>> {
    static constexpr int rows = 1, columns = 1, steps = 4;

    ORIEL_DEVICE static int row(int lane, int) { return lane / 4 * 2; }
    ORIEL_DEVICE static int column(int lane, int) { return lane % 4 * 4; }
    ORIEL_DEVICE static int left_step(int, int i) { return i; }
    ORIEL_DEVICE static int right_step(int, int i) { return i; }

    template <class Share, class At>
    ORIEL_DEVICE static Share left(const At &at) {
        constexpr int lines = sizeof(Share) / sizeof(Pack<T, steps>);
        float values[lines][steps];
        ORIEL_UNROLL
        for (int i = 0; i < steps; i++) {
            const Pack<T, lines> pack = load<lines>(Shared(), at(0, i));
            ORIEL_UNROLL
            for (int line = 0; line < lines; line++)
                values[line][i] = pack[line];
        }
        Share share;
        ORIEL_UNROLL
        for (int line = 0; line < lines; line++)
            share.lines[line] = pack_of<T, steps>(values[line]);
        return share;
    }
    template <class Share, class At>
    ORIEL_DEVICE static Share right(const At &at) {
        return left<Share>(at);
    }
};

template <class T>
struct Crosswise<Form<ORIEL_MATRIX_MMA, T>> {
    static constexpr int rows = 1, columns = 1, steps = 1;

    ORIEL_DEVICE static int row(int lane, int) { return lane / 8 % 2 * 8; }
    ORIEL_DEVICE static int column(int lane, int) { return lane / 16 * 8; }
    ORIEL_DEVICE static int left_step(int lane, int) { return lane % 8 + lane / 16 * 8; }
    ORIEL_DEVICE static int right_step(int lane, int) { return lane % 16; }

    template <class Share, class At>
    ORIEL_DEVICE static Share left(const At &at) {
        Share share;
        load_transposed_matrices<T>(share.words, at(0, 0));
        return share;
    }
    template <class Share, class At>
    ORIEL_DEVICE static Share right(const At &at) {
        return left<Share>(at);
    }
};

// Its transposing load moves only halves. The instruction's first two words are in different rows.
template <>
struct Crosswise<Form<ORIEL_MATRIX_MMA, tf32>> : ByElements<tf32, 2, 2, 2> {
    ORIEL_DEVICE static int row(int lane, int line) { return lane / 4 + line * 8; }
    ORIEL_DEVICE static int column(int lane, int line) { return row(lane, line); }
    ORIEL_DEVICE static int left_step(int lane, int i) { return lane % 4 * 2 + i; }
    ORIEL_DEVICE static int right_step(int lane, int i) { return left_step(lane, i); }

    template <class Share, class At>
    ORIEL_DEVICE static Share left(const At &at) {
        return right<Share>([&](int i, int line) { return at(line, i); });
    }
};

// In AMD's forms, lanes 16 apart have the same line, and the next STEPS of the DEPTH.
template <class T, int ROWS, int STEPS, int DEPTH>
struct BySixteens : ByElements<T, ROWS, 1, STEPS> {
    ORIEL_DEVICE static int row(int lane, int line) { return lane % 16 + line * 16; }
    ORIEL_DEVICE static int column(int lane, int) { return lane % 16; }
    ORIEL_DEVICE static int left_step(int lane, int i) { return lane / 16 * STEPS % DEPTH + i; }
    ORIEL_DEVICE static int right_step(int lane, int i) { return left_step(lane, i); }
};

template <class T>
struct Crosswise<Form<ORIEL_MATRIX_MFMA, T>>
    : BySixteens<T, 2, Form<ORIEL_MATRIX_MFMA, T>::share, Form<ORIEL_MATRIX_MFMA, T>::depth> {};
template <class T>
struct Crosswise<Form<ORIEL_MATRIX_WMMA3, T>> : BySixteens<T, 1, 16, 16> {};
template <class T>
struct Crosswise<Form<ORIEL_MATRIX_WMMA4, T>> : BySixteens<T, 1, 8, 16> {};

struct CrosswiseCellLookup {
    Cell &cell;
    int sum;

    template <class Form>
    ORIEL_DEVICE void operator()(Form form) const {
        CellLookup{cell, sum}(form);
    }
    template <class T>
    ORIEL_DEVICE void operator()(Form<ORIEL_MATRIX_NONE, T> form) const {
        CellLookup{cell, sum}(form);
        cell.column = Crosswise<decltype(form)>::column(lane_in_wave(), 0) + sum % 4;
    }
};

// As `cell_of`, for a product of such operands.
template <class T>
ORIEL_DEVICE Cell crosswise_cell_of(int sum) {
    Cell cell = {};
    with_form<T>(CrosswiseCellLookup{cell, sum});
    return cell;
}

} // namespace internal
} // namespace oriel

#endif
