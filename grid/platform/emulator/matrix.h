// The cpu side of matrix_instructions.h. Each instruction gathers its matrices from the lanes, by
// the vendor's formulas for where element [i][k] lies: those of NVIDIA's PTX manual, and of AMD's
// matrix instruction calculator. The kernels work the other way, from a lane to its elements.
#ifndef ORIEL_GRID_PLATFORM_EMULATOR_MATRIX_H
#define ORIEL_GRID_PLATFORM_EMULATOR_MATRIX_H

#include <oriel/grid/platform/emulator/matrix_arithmetic.h>

namespace oriel {
namespace internal {
namespace cpu {

// A lane, and an element among those that it holds.
struct Seat {
    int lane, item;
};

// `left` takes a row and a depth, `right` a column and a depth, and `sum` a row and a column.
struct MmaSeats {
    static constexpr int lanes = 32, columns = 8, copies = 1;
    static Seat left(int i, int k) {
        return {i % 8 * 4 + k % 8 / 2, k % 2 + i / 8 * 2 + k / 8 * 4};
    }
    static Seat right(int j, int k) { return {j * 4 + k % 8 / 2, k % 2 + k / 8 * 2}; }
    static Seat sum(int i, int j) { return {i % 8 * 4 + j / 2, j % 2 + i / 8 * 2}; }
};

struct MfmaSeats {
    static constexpr int lanes = 64, columns = 16, copies = 1;
    static Seat left(int i, int k) { return {k / 4 * 16 + i, k % 4}; }
    static Seat right(int j, int k) { return left(j, k); }
    static Seat sum(int i, int j) { return {i / 4 * 16 + j, i % 4}; }
};

// Both halves of the wave must hold the operands.
struct Wmma3Seats {
    static constexpr int lanes = 32, columns = 16, copies = 2;
    static Seat left(int i, int k) { return {i, k}; }
    static Seat right(int j, int k) { return left(j, k); }
    static Seat sum(int i, int j) { return {i % 2 * 16 + j, i / 2}; }
};

struct Wmma4Seats {
    static constexpr int lanes = 32, columns = 16, copies = 1;
    static Seat left(int i, int k) { return {k / 4 % 2 * 16 + i, k / 8 * 4 + k % 4}; }
    static Seat right(int j, int k) { return left(j, k); }
    static Seat sum(int i, int j) { return {i / 8 * 16 + j, i % 8}; }
};

struct ProductOperands {
    float *sums;
    const uint32_t *sides[2];
};

// Where each element lies, once the lanes' operands have been put end to end.
struct SeatNumbers {
    int lanes, columns, copies;
    int sides[2][16][16], sums[16][16];

    template <class Seats>
    explicit SeatNumbers(Seats)
        : lanes(Seats::lanes), columns(Seats::columns), copies(Seats::copies) {
        const auto number = [](Seat seat, int items) { return seat.lane * items + seat.item; };
        for (int i = 0; i < 16; i++) {
            for (int k = 0; k < 16; k++) {
                sides[0][i][k] = number(Seats::left(i, k), lane_factors(0));
                sides[1][i][k] = number(Seats::right(i % columns, k), lane_factors(1));
                sums[i][k] = number(Seats::sum(i, k % columns), lane_sums());
            }
        }
    }
    int lane_factors(int side) const { return (side == 0 ? 16 : columns) * 16 * copies / lanes; }
    int lane_sums() const { return 16 * columns / lanes; }
};

struct WaveOperands {
    uint32_t sides[2][256];
    float sums[256];
};

ORIEL_CPU_UNSANITIZED ORIEL_OUTLINED void multiply_seated(const SeatNumbers &seats, Factor kind,
                                                          void (*add)(MatrixProduct &),
                                                          WaveOperands &wave) {
    MatrixProduct product;
    product.has_f16 = kind == Factor::f16;
    product.columns = seats.columns;
    for (int i = 0; i < 16; i++) {
        for (int k = 0; k < 16; k++) {
            const int left = seats.sides[0][i][k], right = seats.sides[1][i][k];
            product.left[i][k] = factor_in(wave.sides[0][left >> 1], left & 1, kind);
            product.right[i][k] = factor_in(wave.sides[1][right >> 1], right & 1, kind);
            product.sums[i][k] = wave.sums[seats.sums[i][k]];
        }
    }
    add(product);
    for (int i = 0; i < 16; i++)
        for (int j = 0; j < seats.columns; j++)
            wave.sums[seats.sums[i][j]] = product.sums[i][j];
}

ORIEL_OUTLINED void multiply_wave(const SeatNumbers &seats, Factor kind,
                                  void (*add)(MatrixProduct &), void *const *operands, int lanes) {
    if (lanes != seats.lanes)
        fault("a matrix instruction in a wave of the wrong size");
    const int words[] = {seats.lane_factors(0) / 2, seats.lane_factors(1) / 2},
              sums = seats.lane_sums();
    WaveOperands wave;
    for (int lane = 0; lane < lanes; lane++) {
        const ProductOperands &own = *static_cast<const ProductOperands *>(operands[lane]);
        for (int side = 0; side < 2; side++)
            memcpy(wave.sides[side] + lane * words[side], own.sides[side],
                   words[side] * sizeof(uint32_t));
        memcpy(wave.sums + lane * sums, own.sums, sums * sizeof(float));
    }
    for (const auto &side : wave.sides)
        if (seats.copies > 1 && memcmp(side, side + 128, sizeof side / 2) != 0)
            fault("the halves of a wave give a matrix instruction different operands");
    multiply_seated(seats, kind, add, wave);
    for (int lane = 0; lane < lanes; lane++)
        memcpy(static_cast<ProductOperands *>(operands[lane])->sums, wave.sums + lane * sums,
               sums * sizeof(float));
}

template <class Seats, class Adder, class T>
void multiply_lanes(void *const *operands, int lanes) {
    static const SeatNumbers seats{Seats()};
    multiply_wave(seats, factor_of<T>(), accumulate<Adder>, operands, lanes);
}

// `multiply_all` is the `multiply_lanes` of the instruction and the GPU.
ORIEL_OUTLINED void multiply(void (*multiply_all)(void *const *, int), float *sums,
                             const uint32_t *left, const uint32_t *right) {
    ProductOperands operands = {sums, {left, right}};
    execute_in_wave(multiply_all, &operands);
}

// Lane `16 k + i` has element [i][k] of each side, and a lane's sums lie down one column.
ORIEL_CPU_UNSANITIZED inline void multiply_floats(void *const *operands, int lanes) {
    if (lanes != MfmaSeats::lanes)
        fault("a matrix instruction in a wave of the wrong size");
    float sides[2][MfmaSeats::lanes];
    for (int lane = 0; lane < lanes; lane++)
        for (int side = 0; side < 2; side++)
            sides[side][lane] =
                float_of(*static_cast<ProductOperands *>(operands[lane])->sides[side]);
    for (int cell = 0; cell < 16 * 16; cell += 4) {
        const int first_row = cell / 64 * 4, j = cell / 4 % 16;
        const Seat seat = MfmaSeats::sum(first_row, j);
        float *sums = static_cast<ProductOperands *>(operands[seat.lane])->sums + seat.item;
        for (int k = 0; k < 4; k++)
            for (int i = 0; i < 4; i++)
                sums[i] = fmaf(sides[0][16 * k + first_row + i], sides[1][16 * k + j], sums[i]);
    }
}

struct MatrixLoadOperands {
    uint32_t *words;
    const uint32_t *row;
};

template <bool TRANSPOSED>
void load_matrices_in_lanes(void *const *operands, int lanes) {
    const auto of = [&](int lane) { return static_cast<MatrixLoadOperands *>(operands[lane]); };
    for (int lane = 0; lane < lanes; lane++) {
        require_aligned(of(lane)->row, 16);
        for (int matrix = 0; matrix < 4; matrix++) {
            const auto word = [&](int row, int w) { return of(matrix * 8 + row)->row[w]; };
            of(lane)->words[matrix] =
                TRANSPOSED ? pick_halves(word(lane % 4 * 2, lane / 8),
                                         word(lane % 4 * 2 + 1, lane / 8), lane / 4 % 2 != 0)
                           : word(lane / 4, lane % 4);
        }
    }
}

} // namespace cpu

ORIEL_DEVICE oriel_matrix_unit matrix_unit() {
    return cpu::this_block().settings.matrix_unit;
}
ORIEL_HOST_DEVICE constexpr bool may_have(oriel_matrix_unit) {
    return true;
}

template <class T>
ORIEL_DEVICE void load_matrices(uint32_t (&words)[4], const void *row) {
    cpu::MatrixLoadOperands operands = {words, static_cast<const uint32_t *>(row)};
    cpu::execute_in_wave(cpu::load_matrices_in_lanes<false>, &operands);
}
template <class T>
ORIEL_DEVICE void load_transposed_matrices(uint32_t (&words)[4], const void *row) {
    cpu::MatrixLoadOperands operands = {words, static_cast<const uint32_t *>(row)};
    cpu::execute_in_wave(cpu::load_matrices_in_lanes<true>, &operands);
}

template <class T>
ORIEL_DEVICE void mma(float *sums, const uint32_t *left, const uint32_t *right) {
    cpu::multiply(cpu::this_block().settings.is_hopper
                      ? cpu::multiply_lanes<cpu::MmaSeats, cpu::HopperAdder, T>
                      : cpu::multiply_lanes<cpu::MmaSeats, cpu::AmpereAdder, T>,
                  sums, left, right);
}
template <class T>
ORIEL_DEVICE void mfma(float *sums, const uint32_t *left, const uint32_t *right) {
    cpu::multiply(cpu::this_block().settings.is_cdna2
                      ? cpu::multiply_lanes<cpu::MfmaSeats, cpu::Cdna2Adder, T>
                      : cpu::multiply_lanes<cpu::MfmaSeats, cpu::Cdna3Adder, T>,
                  sums, left, right);
}
template <class T>
ORIEL_DEVICE void mfma_f32(float *sums, T left, T right) {
    const uint32_t words[] = {bits_of(left), bits_of(right)};
    cpu::multiply(cpu::multiply_floats, sums, words, words + 1);
}
template <class T>
ORIEL_DEVICE void wmma3(float *sums, const uint32_t *left, const uint32_t *right) {
    cpu::multiply(cpu::multiply_lanes<cpu::Wmma3Seats, cpu::Rdna3Adder, T>, sums, left, right);
}
template <class T>
ORIEL_DEVICE void wmma4(float *sums, const uint32_t *left, const uint32_t *right) {
    cpu::multiply(cpu::multiply_lanes<cpu::Wmma4Seats, cpu::Rdna4Adder, T>, sums, left, right);
}

} // namespace internal
} // namespace oriel

#endif
