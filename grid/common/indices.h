// Internal. How a pooling stores its indices, in any of their four types.
#ifndef ORIEL_GRID_COMMON_INDICES_H
#define ORIEL_GRID_COMMON_INDICES_H

#include <oriel/grid/common/memory.h>
#include <oriel/grid/common/place.h>
#include <oriel/grid/reducers.h>

namespace oriel {
namespace internal {

// As Divider, for the naive kernels.
struct LongDivider {
    int64_t divisor;

    ORIEL_DEVICE int64_t quotient(int64_t n) const { return n / divisor; }
    ORIEL_DEVICE int64_t take_digit(int64_t &n) const {
        const int64_t digit = n % divisor;
        n /= divisor;
        return digit;
    }
};

inline void set_divider(Divider &to, int64_t divisor) {
    to = divider(divisor);
}
inline void set_divider(LongDivider &to, int64_t divisor) {
    to = {divisor};
}

// From a tap's position in its volume to its number in its window, for compact indices.
template <class Int>
struct TapNumbers {
    typedef typename Choose<sizeof(Int) == 4, Divider, LongDivider>::Type Division;

    Division lengths[ORIEL_AXES], dilations[ORIEL_AXES];
    int steps[ORIEL_AXES];

    // `starts` are those of the window. No position gives infinity, which is stored as all ones.
    ORIEL_DEVICE float of(int64_t position, const Int (&starts)[ORIEL_AXES]) const {
        if (position < 0)
            return INFINITY;
        Int rest = Int(position), number = 0;
        ORIEL_UNROLL
        for (int a = ORIEL_AXES - 1; a >= 0; a--) {
            const Int at = a == ORIEL_D ? rest : lengths[a].take_digit(rest);
            number += dilations[a].quotient(at - starts[a]) * steps[a];
        }
        return float(int(number));
    }
};

// A negative index has all its bits set.
template <class Index, int N>
ORIEL_DEVICE Pack<Index, N> pack_indices(const int *indices) {
    constexpr int bytes = sizeof(Index), bits = 8 * least(bytes, 4);
    Pack<Index, N> pack = {};
    ORIEL_UNROLL
    for (int i = 0; i < N; i++) {
        pack.words[i * bytes / 4] |= (uint32_t(indices[i]) & ~0U >> (32 - bits))
                                     << i * bytes % 4 * 8;
        if (bytes == 8)
            pack.words[i * bytes / 4 + bytes / 8] = indices[i] < 0 ? ~0U : 0;
    }
    return pack;
}

// Where a pooling's indices go. A kernel without them has no such parameters.
template <class Int, bool WANTED>
struct IndexOutput {
    Tensor<char> tensor; // its strides count indices
    int bytes;           // of an index
    TapNumbers<Int> taps;

    // The first `count` of COUNT outputs that are neighbours in memory: along W or the channels.
    template <int COUNT, bool ALONG_W, class Value>
    ORIEL_DEVICE void store(const AxisOf<Int> (&axis)[ORIEL_AXES], const PlaceOf<Int> &place,
                            const Value *values, int count) const {
        const int64_t offset = offset_of(tensor.strides, place);
        if (bytes == 8)
            return store_positions<COUNT, int64_t>(offset, values, count);
        if (bytes == 4)
            return store_positions<COUNT, uint32_t>(offset, values, count);
        float numbers[COUNT];
        ORIEL_UNROLL
        for (int i = 0; i < COUNT; i++) {
            const Int column = place.at[ORIEL_W] + (ALONG_W ? least(i, count - 1) : 0);
            numbers[i] = taps.of(index_of(values[i]), {axis[ORIEL_D].start(place.at[ORIEL_D]),
                                                       axis[ORIEL_H].start(place.at[ORIEL_H]),
                                                       axis[ORIEL_W].start(column)});
        }
        if (bytes == 2)
            store_run<COUNT>(Global(), data<uint16_t>() + offset, numbers, count);
        else
            store_run<COUNT>(Global(), data<uint8_t>() + offset, numbers, count);
    }

  private:
    template <class Index>
    ORIEL_DEVICE Index *data() const {
        return reinterpret_cast<Index *>(tensor.data);
    }

    template <int COUNT, class Index, class Value>
    ORIEL_DEVICE void store_positions(int64_t offset, const Value *values, int count) const {
        Index positions[COUNT];
        ORIEL_UNROLL
        for (int i = 0; i < COUNT; i++)
            positions[i] = static_cast<Index>(index_of(values[i]));
        store_run<COUNT>(Global(), data<Index>() + offset, positions, count);
    }
};
template <class Int>
struct IndexOutput<Int, false> {
    template <int COUNT, bool ALONG_W, class Value>
    ORIEL_DEVICE void store(const AxisOf<Int> (&)[ORIEL_AXES], const PlaceOf<Int> &, const Value *,
                            int) const {}
};

} // namespace internal
} // namespace oriel

#endif
