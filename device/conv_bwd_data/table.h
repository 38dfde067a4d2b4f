// Internal. The instances of the data gradient and of transposed convolution. `FORWARD` gives those
// of forward convolution, for the same type and epilogue.
#ifndef ORIEL_DEVICE_CONV_BWD_DATA_TABLE_H
#define ORIEL_DEVICE_CONV_BWD_DATA_TABLE_H

#include <oriel/device/conv_bwd_data/conv_patches.h>
#include <oriel/device/conv_bwd_data/conv_phases.h>
#include <oriel/device/conv_bwd_data/conv_spread.h>
#include <oriel/device/core/march_tiles.h>
#include <oriel/device/core/table.h>

namespace oriel {
namespace internal {

// With tf32 there are the kernels for float too.
template <oriel_table_fn FORWARD, class Given, class Epilogue>
struct DataGradientTable {
    typedef Exact<Given> T;
    static constexpr bool tuned = is_tuned<T>();
    // `conv_patches` does not tell an epilogue where its outputs are.
    static constexpr bool patches = tuned && !takes_position<T, Epilogue>(),
                          tf32s = patches && is_tf32(Given());

    template <class Factor>
    using Patches = ConvPatchesMethod<Factor, Epilogue>;

    template <class Tile>
    using Gathering = ConvGatherMethod<Tile, T, Epilogue>;

    template <int STRIDE, int RUN>
    using Spreading = ConvSpreadMethod<ConvSpreadTile<STRIDE, RUN>, T, Epilogue>;

    // In the order of preference (selection.h).
    // clang-format off
    typedef Table<
        If<tf32s,   Patches<tf32>>,
        Fallback<Gathering<ConvGatherTile>>,
        If<tuned,   Fallback<Spreading<2, 32>>>,
        If<tuned,   Fallback<Spreading<1, 16>>>,
        If<patches, Fallback<Patches<T>>>,
        ConvPhasesMethod<FORWARD, Gathering<ConvGatherTile>, T, Epilogue>,
        NaiveDataGradient<T, Epilogue>
    > Rows;
    // clang-format on
};

template <oriel_table_fn FORWARD, class T, class Epilogue = Activation<Real<T>>>
oriel_instance_list data_gradient_instances() {
    return instances_of<typename DataGradientTable<FORWARD, T, Epilogue>::Rows>();
}

} // namespace internal
} // namespace oriel

#endif
