// Internal. Packs weights that a flat product (flat.h) cannot read as they lie. They become
// channels last, with zeros up to a whole slice.
#ifndef ORIEL_GRID_DENSE_FLAT_WEIGHTS_H
#define ORIEL_GRID_DENSE_FLAT_WEIGHTS_H

#include <oriel/grid/dense/dense_weights.h>
#include <oriel/grid/dense/flat.h>

namespace oriel {
namespace internal {

template <class T>
struct FlatPackingParams {
    Tensor<const T> weights;
    Slice<T> *packed;
    FlatNumbering taps;
    Divider tap_count, pairs; // the pairs of slices in a tap
    Groups groups;
    Divider group_outputs;
    int tap_slices, threads;
};

// A thread for each slice. Two threads fill a sector, and the next two take the next tap, which is
// its neighbour in channels-first weights.
template <class T>
__global__ void __launch_bounds__(packing_threads) pack_flat_weights(const FlatPackingParams<T> p) {
    constexpr int depth = Slice<T>::depth;
    const int thread = block_in_grid() * packing_threads + thread_in_block();
    int column = thread / 2;
    const int tap = p.tap_count.take_digit(column);
    const int slice = 2 * p.pairs.take_digit(column) + thread % 2;
    if (!follow_previous_kernel() || thread >= p.threads || slice >= p.tap_slices)
        return;

    const int skipped = p.groups.skipped_by(p.group_outputs.quotient(column), column);
    Place first = p.taps.place(tap, slice * depth - skipped);
    first.sample = column;
    const T *from = p.weights.at(first);
    Pack<T, 1> elements[depth] = {};
    ORIEL_UNROLL
    for (int i = 0; i < depth; i++)
        load_if(Global(), is_within(first.channel + i, p.groups.own_inputs), elements[i],
                from + i * p.weights.strides.channel);
    store(Global(), p.packed[(column * p.taps.count + tap) * p.tap_slices + slice].values,
          joined(elements));
}

} // namespace internal
} // namespace oriel

#endif
