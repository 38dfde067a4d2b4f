// Internal. Inputs that are f32 or a small integer, as a run's parameters say. A kernel that reads
// each input once, in batches, loses nothing by that, and is compiled once for all five types.
#ifndef ORIEL_GRID_FILTER_ANY_INPUT_H
#define ORIEL_GRID_FILTER_ANY_INPUT_H

#include <oriel/grid/common/memory.h>

namespace oriel {
namespace internal {

struct AnyInput {
    int bytes;

    // The bits of an f32 near 2^23, where the last place is worth 1. Flipping those that are set in
    // an integer adds the integer to it. For a signed one it has the sign's bit set.
    uint32_t base;

    static AnyInput of(int size, bool is_signed_integer) {
        constexpr uint32_t two_to_the_23 = 0x4b000000;
        return {size, two_to_the_23 | uint32_t(is_signed_integer) << (8 * size - 1)};
    }

    // Starts loading the elements at `address_of(i)`.
    template <int COUNT, class AddressOf>
    ORIEL_DEVICE void fetch(uint32_t (&words)[COUNT], const AddressOf &address_of) const {
        if (bytes == 4)
            fetch_as<uint32_t>(words, address_of);
        else if (bytes == 2)
            fetch_as<uint16_t>(words, address_of);
        else
            fetch_as<uint8_t>(words, address_of);
    }

    template <int COUNT>
    ORIEL_DEVICE void widen(float *values, const uint32_t (&words)[COUNT]) const {
        ORIEL_UNROLL
        for (int i = 0; i < COUNT; i++)
            values[i] = float_of(words[i]);
        if (bytes == 4)
            return;
        keep_branch<0>();
        ORIEL_UNROLL
        for (int i = 0; i < COUNT; i++)
            values[i] = float_of(words[i] ^ base) - float_of(base);
    }

  private:
    template <class Bits, int COUNT, class AddressOf>
    ORIEL_DEVICE static void fetch_as(uint32_t (&words)[COUNT], const AddressOf &address_of) {
        ORIEL_UNROLL
        for (int i = 0; i < COUNT; i++)
            words[i] = load<1>(Global(), reinterpret_cast<const Bits *>(address_of(i))).words[0];
    }
};

} // namespace internal
} // namespace oriel

#endif
