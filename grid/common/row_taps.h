// Internal. The inner loop of the convolutions whose rows and weights lie in shared memory.
#ifndef ORIEL_GRID_COMMON_ROW_TAPS_H
#define ORIEL_GRID_COMMON_ROW_TAPS_H

#include <oriel/grid/common/memory.h>

namespace oriel {
namespace internal {

// Stores one pack of numbers, from single elements as they were loaded.
template <class Number, class Loaded>
ORIEL_DEVICE void store_widened(Number *to, const Loaded *elements) {
    constexpr int pack = full_pack<Number>();
    Number values[pack];
    ORIEL_UNROLL
    for (int i = 0; i < pack; i++)
        values[i] = elements[i][0];
    store(Shared(), to, pack_of<Number, pack>(values));
}

// It reads whole aligned packs, and so a little past COUNT.
template <int COUNT, class Number>
ORIEL_DEVICE void read_run(Number *to, const Number *from) {
    constexpr int pack = full_pack<Number>();
    ORIEL_UNROLL
    for (int first = 0; first < COUNT; first += pack) {
        const Pack<Number, pack> values = load<pack>(Shared(), from + first);
        ORIEL_UNROLL
        for (int i = 0; i < least(pack, COUNT - first); i++)
            to[first + i] = values[i];
    }
}

// Slides a row of weights along `inputs`, which are in registers.
template <int TAPS, class Number, int COLUMNS>
ORIEL_DEVICE void add_taps(Number (&sums)[COLUMNS], const Number *inputs, const Number *weights) {
    Number w[TAPS];
    read_run<TAPS>(w, weights);
    ORIEL_UNROLL
    for (int i = 0; i < TAPS * COLUMNS; i++)
        sums[i % COLUMNS] += inputs[i % COLUMNS + i / COLUMNS] * w[i / COLUMNS];
}

} // namespace internal
} // namespace oriel

#endif
