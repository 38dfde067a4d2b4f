// Internal. The instances of the data gradient and of transposed convolution. `FORWARD` gives those
// of forward convolution, for the same type and epilogue.
#ifndef ORIEL_DEVICE_CONV_BWD_DATA_TABLE_H
#define ORIEL_DEVICE_CONV_BWD_DATA_TABLE_H

#include <oriel/device/conv_bwd_data/conv_gather.h>
#include <oriel/device/conv_bwd_data/conv_patches.h>
#include <oriel/device/conv_bwd_data/conv_phases.h>
#include <oriel/device/conv_bwd_data/conv_spread.h>
#include <oriel/device/core/march_tiles.h>
#include <oriel/device/core/table.h>

#ifdef ORIEL_MAY_HAVE_SM90A
#include <oriel/device/conv_bwd_data/conv_wide_sm90.h>
#endif

namespace oriel {
namespace internal {

// With tf32 there are the kernels for float too.
template <oriel_table_fn FORWARD, class Given, class Epilogue>
struct DataGradientTable {
    typedef Exact<Given> T;
    static constexpr bool tuned = is_tuned<T>();
    static constexpr bool products = has_products<T, Epilogue>(),
                          tf32s = products && is_tf32(Given());
    static constexpr bool rounded = tf32s || (products && sizeof(T) == 2);

    template <class Factor>
    using Patches = ConvPatchesMethod<Factor, Epilogue>;

    template <int STRIDE, int RUN>
    using Spreading = ConvSpreadMethod<ConvSpreadTile<STRIDE, RUN>, T, Epilogue>;

    typedef ConvPhasesMethod<FORWARD, T, Epilogue> Phases;

    // What the rows after Hopper's would take for a dense layer.
    static double portable_microseconds(const oriel_problem &p) {
        if (!Patches<Given>::refusal(p) && Patches<Given>::suits(p))
            return Patches<Given>::microseconds(p);
        return Phases::refusal(p) || !Phases::suits(p) ? INFINITY : Phases::microseconds(p);
    }

#ifdef ORIEL_MAY_HAVE_SM90A
    struct HopperWide : WideGradientMethod<Given, Epilogue> {
        static bool suits(const oriel_problem &p) {
            return p.in_channels * p.out_channels > 4 && remembered(p, [&] {
                       return HopperWide::microseconds(p) <= portable_microseconds(p);
                   });
        }
    };
#else
    typedef Table<> HopperWide;
#endif

    // In the order of preference (selection.h).
    // clang-format off
    typedef Table<
        If<rounded,  HopperWide>,
        If<tf32s,    Patches<tf32>>,
        Fallback<ConvGatherMethod<ConvGatherTile, T, Epilogue>>,
        If<tuned,    Fallback<Spreading<2, 32>>>,
        If<tuned,    Fallback<Spreading<1, 16>>>,
        If<products, Fallback<TiledGradientMethod<T, Epilogue>>>,
        If<products, Fallback<Patches<T>>>,
        Phases,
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
