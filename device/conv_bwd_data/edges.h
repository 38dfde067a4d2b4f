// Internal. Most kernels for a data gradient leave out the taps in the padding. Where a boundary
// makes those read inputs, a second launch works those inputs out again.
#ifndef ORIEL_DEVICE_CONV_BWD_DATA_EDGES_H
#define ORIEL_DEVICE_CONV_BWD_DATA_EDGES_H

#include <oriel/device/conv_bwd_data/conv_tiled.h>
#include <oriel/device/conv_bwd_data/naive.h>
#include <oriel/device/core/march_tiles.h>

namespace oriel {
namespace internal {

// The listed products, and Hopper's, do not tell an epilogue where its outputs are.
template <class T, class Epilogue>
constexpr bool has_products() {
    return is_tuned<T>() && !takes_position<T, Epilogue>();
}

template <class T, class Epilogue>
void redo_edges(const oriel_problem &p, Schedule &schedule) {
    typedef NaiveDataGradient<T, Epilogue> Naive;
    typedef
        typename Choose<has_products<T, Epilogue>(), TiledGradientMethod<T, Epilogue>, Naive>::Type
            Dense;
    if (!oriel_has_boundary(&p))
        return;
    if (Dense::refusal(p))
        Naive::redo_edges(p, schedule);
    else
        Dense::redo_edges(p, schedule);
}

} // namespace internal
} // namespace oriel

#endif
