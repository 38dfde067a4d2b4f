// Internal. Writes the part of a data gradient that no tap reads, as sums of no terms. A thread
// owns a pack of channels if it can, or else a run along W. Memory bounds it.
#ifndef ORIEL_GRID_BACKWARD_GRIDWISE_CONV_FILL_H
#define ORIEL_GRID_BACKWARD_GRIDWISE_CONV_FILL_H

#include <oriel/grid/backward/row_results.h>

namespace oriel {
namespace internal {

constexpr int filling_threads = 256;

template <class T, class Epilogue>
struct FillingParams {
    static constexpr int share = 16 / sizeof(T);

    OutputStage<T, Epilogue> stage;
    Numbering items;
    int width;
    bool packs_channels;
};

template <class T, class Epilogue>
__global__ void __launch_bounds__(filling_threads) conv_fill(const FillingParams<T, Epilogue> p) {
    constexpr int share = FillingParams<T, Epilogue>::share;
    const int item = block_in_grid() * filling_threads + thread_in_block();
    if (!follow_previous_kernel() || item >= p.items.count)
        return;
    const Place place = p.items.place(item);
    Real<T> sums[share] = {};
    if (p.packs_channels)
        return p.stage.template store<share>(place, sums);
    store_along_row<share>(p.stage, place, p.width, sums);
}

} // namespace internal
} // namespace oriel

#endif
