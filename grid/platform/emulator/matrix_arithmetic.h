// How the emulated matrix units add, which is not as f32 does. A unit takes a few exact products at
// a time. It lines them and the accumulator up on one grid, a fixed number of bits below the
// largest, cuts off what falls below the grid, adds the rest as integers, and rounds once.
//
// The figures for NVIDIA and CDNA are from Xie et al., "MMA-Sim" (arXiv:2511.10909), and those for
// RDNA from ROCm/rocm-systems issue 12056 and AMD's simulator in that repository. CDNA and RDNA4
// line some terms up in two stages, which this leaves out: it errs as they do, not bit for bit.
#ifndef ORIEL_GRID_PLATFORM_EMULATOR_MATRIX_ARITHMETIC_H
#define ORIEL_GRID_PLATFORM_EMULATOR_MATRIX_ARITHMETIC_H

namespace oriel {
namespace internal {
namespace cpu {

enum class Cut {
    none, // The products are added in f32, one by one.
    toward_zero,
    down,
    // Toward zero, and then a product whose sign is not the accumulator's is negated by inverting
    // its bits. That is one step of the grid too far, even for a zero or a small whole number.
    ones_complement
};

// A product's exponent is the sum of its factors', and a subnormal factor has the least normal
// exponent. The grid is the coarser of those that the products and the accumulator ask for.
struct HopperAdder {
    static constexpr int products = 16, bits_below_product = 25, bits_below_sum = 25;
    static constexpr Cut cut = Cut::toward_zero;
    static constexpr bool rounds_toward_zero = true, flushes_f16 = false, flushes_bf16 = false;
};
struct AmpereAdder : HopperAdder {
    static constexpr int products = 8, bits_below_product = 24, bits_below_sum = 24;
};
struct Cdna3Adder : AmpereAdder {
    static constexpr int bits_below_sum = 30;
    static constexpr bool rounds_toward_zero = false;
};
struct Cdna2Adder : Cdna3Adder {
    static constexpr Cut cut = Cut::none;
    static constexpr bool flushes_f16 = true, flushes_bf16 = true;
};
struct Rdna4Adder : Cdna3Adder {
    static constexpr int products = 4, bits_below_sum = 26;
    static constexpr Cut cut = Cut::down;
};
struct Rdna3Adder : Rdna4Adder {
    static constexpr int products = 2;
    static constexpr Cut cut = Cut::ones_complement;
    static constexpr bool flushes_bf16 = true;
};

// The bits of the factors, by row or column and then by depth, and the sums that they are added to.
// All but f16 have the bits of an f32.
struct MatrixProduct {
    bool has_f16;
    int columns; // A multiple of 4.
    uint32_t left[16][16], right[16][16];
    float sums[16][16];
};

// The tests spend much of their time in the functions that have this, and those touch only the
// emulator's own arrays and the kernels' registers.
#define ORIEL_CPU_UNSANITIZED __attribute__((no_sanitize("address", "undefined")))

// Factor `half` of a word. A tf32 counts as the first of two, so a unit adds half as many at a
// time.
ORIEL_CPU_UNSANITIZED __attribute__((always_inline)) inline uint32_t
factor_in(uint32_t word, int half, Factor kind) {
    switch (kind) {
    case Factor::f16:
        break;
    case Factor::bf16:
        return word >> 16 * half << 16;
    case Factor::tf32:
        return half == 0 ? word & 0xffffe000 : 0;
    }
    return word >> 16 * half & 0xffff;
}

template <class T>
constexpr Factor factor_of() {
    return is_f16(T()) ? Factor::f16 : is_tf32(T()) ? Factor::tf32 : Factor::bf16;
}

// These work on four columns at once.
typedef float Floats __attribute__((vector_size(16), aligned(4), may_alias));
typedef int32_t Ints __attribute__((vector_size(16)));
typedef uint32_t Words __attribute__((vector_size(16)));
typedef double Doubles __attribute__((vector_size(32)));

constexpr float least_normal_f32 = 1.17549435e-38f, least_normal_f16 = 1.0f / (1 << 14);
constexpr int32_t f32_exponent_bits = 0x7f800000;

// The bits move to their places in an f32, and a multiplication makes up for its larger bias.
ORIEL_CPU_UNSANITIZED inline Floats widen_four_f16(Words bits) {
    const Ints moved = Ints((bits & 0x7fff) << 13);
    const Floats magnitudes = moved >= 0x7c00 << 13
                                  ? Floats(moved | f32_exponent_bits)
                                  : Floats(moved) * (least_normal_f16 / least_normal_f32);
    return Floats(Words(magnitudes) | (bits & 0x8000) << 16);
}

// Four factors, and 2 to the power of each one's exponent, which is 0 for a zero.
struct Factors {
    Floats values, scales;
};

template <class Adder>
ORIEL_CPU_UNSANITIZED inline Factors factors_of(Words bits, bool has_f16) {
    Floats values = has_f16 ? widen_four_f16(bits) : Floats(bits);
    const Floats zeros = {}, least = zeros + (has_f16 ? least_normal_f16 : least_normal_f32);
    const Floats scales = Floats(Ints(values) & f32_exponent_bits);
    if (has_f16 ? Adder::flushes_f16 : Adder::flushes_bf16)
        values = scales < least ? values * 0 : values;
    return {values, values == 0 ? zeros : scales < least ? least : scales};
}

// A term that has been scaled to the grid, as a whole number of its steps.
template <Cut CUT>
ORIEL_CPU_UNSANITIZED inline Words cut_to_grid(Floats term, Floats sum) {
    const Ints steps = __builtin_convertvector(term, Ints);
    switch (CUT) {
    case Cut::none:
    case Cut::toward_zero:
        break;
    case Cut::down:
        return Words(steps) + Words(__builtin_convertvector(steps, Floats) > term);
    case Cut::ones_complement:
        return Words(steps) + Words((Ints(term) ^ Ints(sum)) < 0 ? Ints(term) >> 31 | 1 : Ints());
    }
    return Words(steps);
}

// One step of the unit. Where a term is not finite or the grid would underflow, it adds as f32.
template <class Adder>
ORIEL_CPU_UNSANITIZED inline Floats add_products(Floats sum, const Factors *left,
                                                 const Factors *right) {
    Floats plain = sum, largest = {};
    for (int k = 0; k < Adder::products; k++) {
        plain += left[k].values * right[k].values;
        const Floats scale = left[k].scales * right[k].scales;
        largest = scale > largest ? scale : largest;
    }
    if (Adder::cut == Cut::none)
        return plain;

    const Floats for_products = largest * (1.0f / (1 << Adder::bits_below_product));
    const Floats for_sum =
        Floats(Ints(sum) & f32_exponent_bits) * (1.0f / (1 << Adder::bits_below_sum));
    const Floats grid = for_products > for_sum ? for_products : for_sum, to_grid = 1 / grid;
    Words steps = {};
    for (int k = 0; k < Adder::products; k++)
        steps += cut_to_grid<Adder::cut>(left[k].values * right[k].values * to_grid, sum);
    const Doubles total =
        __builtin_convertvector(Ints(steps), Doubles) +
        __builtin_convertvector(Ints(cut_to_grid<Adder::cut>(sum * to_grid, sum)), Doubles);

    Floats rounded = __builtin_convertvector(total, Floats);
    if (Adder::rounds_toward_zero) {
        const Floats excess =
            __builtin_convertvector(__builtin_convertvector(rounded, Doubles) - total, Floats);
        rounded = Floats(Ints(rounded) + (excess * rounded > 0)); // True is -1.
    }
    const Ints is_in_range = (plain * 0 == 0) & (grid >= least_normal_f32);
    return is_in_range ? rounded * grid : plain;
}

template <class Adder>
ORIEL_CPU_UNSANITIZED ORIEL_OUTLINED void accumulate(MatrixProduct &p) {
    Factors right[4][16], left[16];
    for (int j = 0; j < p.columns; j += 4)
        for (int k = 0; k < 16; k++)
            right[j / 4][k] = factors_of<Adder>(
                Words{p.right[j][k], p.right[j + 1][k], p.right[j + 2][k], p.right[j + 3][k]},
                p.has_f16);
    for (int i = 0; i < 16; i++) {
        for (int k = 0; k < 16; k += 4) {
            const uint32_t *bits = &p.left[i][k];
            const Factors four =
                factors_of<Adder>(Words{bits[0], bits[1], bits[2], bits[3]}, p.has_f16);
            for (int n = 0; n < 4; n++) {
                const float value = four.values[n], scale = four.scales[n];
                left[k + n] = {Floats{value, value, value, value},
                               Floats{scale, scale, scale, scale}};
            }
        }
        for (int k = 0; k < 16; k += Adder::products)
            for (int j = 0; j < p.columns; j += 4) {
                Floats &sums = *reinterpret_cast<Floats *>(&p.sums[i][j]);
                sums = add_products<Adder>(sums, left + k, right[j / 4] + k);
            }
    }
}

} // namespace cpu
} // namespace internal
} // namespace oriel

#endif
