// Internal. Element types, and packs of them that move in one memory access. A pack stays as raw
// words until it is used, so data in flight takes no more registers than it has bytes.
#ifndef ORIEL_GRID_COMMON_ELEMENT_H
#define ORIEL_GRID_COMMON_ELEMENT_H

#include <oriel/grid/platform/platform.h>

namespace oriel {
namespace internal {

template <bool CONDITION, class Then, class Else>
struct Choose {
    typedef Then Type;
};
template <class Then, class Else>
struct Choose<false, Then, Else> {
    typedef Else Type;
};

template <class N>
ORIEL_HOST_DEVICE constexpr N least(N a, N b) {
    return a < b ? a : b;
}

template <class N>
ORIEL_HOST_DEVICE constexpr N most(N a, N b) {
    return a > b ? a : b;
}

template <class N>
ORIEL_HOST_DEVICE constexpr N ceil_div(N a, N b) {
    return (a + b - 1) / b;
}

__host__ __device__ constexpr int next_power_of_two(int n) {
    return n <= 1 ? 1 : 2 * next_power_of_two((n + 1) / 2);
}

// `a / b` for a whole number `b`, without the branches of a full division: one correction of the
// estimate makes it exact whenever the quotient is representable.
ORIEL_DEVICE float quotient(float a, float b) {
    const float inverse = reciprocal(b), estimate = a * inverse;
    // An infinity leaves a remainder of NaN, which this makes finite.
    return fmaf(fmaxf(fmaf(-estimate, b, a), -3e38F), inverse, estimate);
}
ORIEL_DEVICE double quotient(double a, double b) {
    return a / b;
}

// How a type is held in words. `Real` is what arithmetic on it is done in. `read` takes element i
// from an array of words, and `write` makes word w from `count` values.
template <class T>
struct Element;

template <>
struct Element<float> {
    typedef float Real;
    ORIEL_DEVICE static float read(const uint32_t *words, int i) { return float_of(words[i]); }
    ORIEL_DEVICE static uint32_t write(const float *values, int, int w) {
        return bits_of(values[w]);
    }
};

template <>
struct Element<tf32> : Element<float> {};

template <>
struct Element<f16> {
    typedef float Real;
    ORIEL_DEVICE static float read(const uint32_t *words, int i) {
        return i % 2 == 0 ? low_f16(words[i / 2]) : high_f16(words[i / 2]);
    }
    ORIEL_DEVICE static uint32_t write(const float *values, int count, int w) {
        return pack_f16(values[2 * w], count > 1 ? values[2 * w + 1] : 0);
    }
};

template <>
struct Element<bf16> {
    typedef float Real;
    ORIEL_DEVICE static float read(const uint32_t *words, int i) {
        return float_of(i % 2 == 0 ? words[i / 2] << 16 : words[i / 2] & 0xffff0000U);
    }
    ORIEL_DEVICE static uint32_t write(const float *values, int count, int w) {
        return pack_bf16(values[2 * w], count > 1 ? values[2 * w + 1] : 0);
    }
};

// A type that is its own `Real` and fills whole words: f64, and the indices.
template <class T>
struct PlainElement {
    typedef T Real;
    static constexpr int size = sizeof(T) / 4;
    ORIEL_DEVICE static T read(const uint32_t *words, int i) {
        T value;
        __builtin_memcpy(&value, words + size * i, sizeof value);
        return value;
    }
    ORIEL_DEVICE static uint32_t write(const T *values, int, int w) {
        uint32_t words[size];
        __builtin_memcpy(words, values + w / size, sizeof words);
        return words[w % size];
    }
};

// Every value of these is exact in f32. Infinities saturate, which gives the type's extremes.
template <class T, int LOWEST, int HIGHEST>
struct SmallInteger {
    typedef float Real;
    static constexpr int bits = 8 * sizeof(T), per_word = 4 / sizeof(T);
    ORIEL_DEVICE static float read(const uint32_t *words, int i) {
        return static_cast<T>(words[i / per_word] >> (i % per_word * bits));
    }
    ORIEL_DEVICE static uint32_t write(const float *values, int count, int w) {
        uint32_t word = 0;
        ORIEL_UNROLL
        for (int i = 0; i < least(count, per_word); i++) {
            const float value =
                least<float>(most<float>(values[w * per_word + i], LOWEST), HIGHEST);
            word |= static_cast<uint32_t>(static_cast<int>(value) & ((1 << bits) - 1))
                    << (i * bits);
        }
        return word;
    }
};

// Labels, which f32 cannot hold.
template <>
struct Element<int32_t> {
    typedef double Real;
    ORIEL_DEVICE static double read(const uint32_t *words, int i) { return int32_t(words[i]); }
    ORIEL_DEVICE static uint32_t write(const double *values, int, int w) {
        return uint32_t(int32_t(least<double>(most<double>(values[w], INT32_MIN), INT32_MAX)));
    }
};

// clang-format off
template <> struct Element<double> : PlainElement<double> {};
template <> struct Element<uint32_t> : PlainElement<uint32_t> {};
template <> struct Element<int64_t> : PlainElement<int64_t> {};
template <> struct Element<uint8_t> : SmallInteger<uint8_t, 0, UINT8_MAX> {};
template <> struct Element<int8_t> : SmallInteger<int8_t, INT8_MIN, INT8_MAX> {};
template <> struct Element<uint16_t> : SmallInteger<uint16_t, 0, UINT16_MAX> {};
template <> struct Element<int16_t> : SmallInteger<int16_t, INT16_MIN, INT16_MAX> {};
// clang-format on

template <class T>
using Real = typename Element<T>::Real;

// The type in which sums of T are stored, and which weights have.
template <class T>
struct SumType {
    typedef T Type;
};
// clang-format off
template <> struct SumType<uint8_t> : SumType<float> {};
template <> struct SumType<int8_t> : SumType<float> {};
template <> struct SumType<uint16_t> : SumType<float> {};
template <> struct SumType<int16_t> : SumType<float> {};
// clang-format on

template <class T>
using Summed = typename SumType<T>::Type;

template <class T>
ORIEL_HOST_DEVICE constexpr bool is_small_integer() {
    return sizeof(Summed<T>) != sizeof(T);
}

// The type for the kernels that never round their operands.
template <class T>
using Exact = typename Choose<is_tf32(T()), float, T>::Type;

// How many elements the longest access, of 16 bytes, holds.
template <class T>
ORIEL_HOST_DEVICE constexpr int full_pack() {
    return 16 / static_cast<int>(sizeof(T));
}

template <class T, int N>
struct Pack {
    static constexpr int bytes = N * static_cast<int>(sizeof(T)), size = (bytes + 3) / 4;
    uint32_t words[size];

    ORIEL_DEVICE Real<T> operator[](int i) const { return Element<T>::read(words, i); }
};

template <class T, int N>
ORIEL_DEVICE Pack<T, N> pack_of(const Real<T> *values) {
    Pack<T, N> pack;
    ORIEL_UNROLL
    for (int w = 0; w < pack.size; w++)
        pack.words[w] = Element<T>::write(values, N, w);
    return pack;
}

// N times `value`. As in a pack that was loaded, the spare bits of its word are 0.
template <class T, int N>
ORIEL_DEVICE Pack<T, N> repeated(Real<T> value) {
    Real<T> values[N];
    ORIEL_UNROLL
    for (int i = 0; i < N; i++)
        values[i] = value;
    return pack_of<T, N>(values);
}

// A pack of `value` over and over, whose first words are also any shorter such pack.
template <class T>
using Filler = Pack<T, full_pack<T>()>;

template <class T>
ORIEL_DEVICE Filler<T> filler_of(Real<T> value) {
    return repeated<T, full_pack<T>()>(value);
}

template <int N, class T, int LONGER>
ORIEL_DEVICE Pack<T, N> shortened(const Pack<T, LONGER> &longer) {
    Pack<T, N> pack;
    ORIEL_UNROLL
    for (int w = 0; w < pack.size; w++)
        pack.words[w] = longer.words[w];
    return pack;
}

} // namespace internal
} // namespace oriel

#endif
