// Internal. The instances of the weight gradient. They all bid by their estimates.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_TABLE_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_TABLE_H

#include <oriel/device/conv_bwd_weight/naive_weights.h>
#include <oriel/device/conv_bwd_weight/weights_lines.h>
#include <oriel/device/conv_bwd_weight/weights_matrix.h>
#include <oriel/device/conv_bwd_weight/weights_slide.h>
#include <oriel/device/core/march_tiles.h>
#include <oriel/device/core/table.h>

#ifdef ORIEL_MAY_HAVE_SM90A
#include <oriel/device/conv_bwd_weight/weights_sm90.h>
#endif

namespace oriel {
namespace internal {

// With tf32 there are the kernels for float too.
template <class Given>
struct WeightGradientTable {
    typedef Exact<Given> T;
    static constexpr bool tuned = is_tuned<T>(), tf32s = is_tf32(Given());

#ifdef ORIEL_MAY_HAVE_SM90A
    static constexpr bool hopper = tuned && sizeof(T) == 2;
    typedef WeightsSm90Method<T> Hopper;
#else
    static constexpr bool hopper = false;
    typedef Table<> Hopper;
#endif

    // clang-format off
    typedef Table<
        If<hopper, Hopper>,
        If<tf32s, WeightsMatrixMethod<64, tf32>>,
        If<tf32s, WeightsMatrixMethod<32, tf32>>,
        If<tuned, WeightsMatrixMethod<64, T>>,
        If<tuned, WeightsMatrixMethod<32, T>>,
        If<tuned, WeightsMatrixMethod<16, T>>,
        If<tuned, WeightsLinesRows<T, 640, TapTile<2, 2, 2>,
                                           TapTile<1, 1, 8>,
                                           TapTile<1, 12, 1>,
                                           TapTile<1, 3, 3>,
                                           TapTile<1, 4, 4>>>,
        If<tuned, WeightsLinesRows<T, 512, TapTile<3, 3, 3>,
                                           TapTile<1, 5, 5>,
                                           TapTile<1, 7, 4>,
                                           TapTile<1, 9, 3>>>,
        WeightsSlideMethod<SlideTile<3, 3, tuned && sizeof(T) == 2 ? 8 : 4>, T>,
        NaiveWeights<T>
    > Rows;
    // clang-format on
};

template <class T>
oriel_instance_list weight_gradient_instances() {
    return instances_of<typename WeightGradientTable<T>::Rows>();
}

} // namespace internal
} // namespace oriel

#endif
