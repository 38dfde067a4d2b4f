// Internal. The instances of the weight gradient. They all bid by their estimates.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_TABLE_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_TABLE_H

#include <oriel/device/conv_bwd_weight/naive_weights.h>
#include <oriel/device/conv_bwd_weight/weights_channels.h>
#include <oriel/device/conv_bwd_weight/weights_lines.h>
#include <oriel/device/conv_bwd_weight/weights_matrix.h>
#include <oriel/device/conv_bwd_weight/weights_slide.h>
#include <oriel/device/conv_bwd_weight/weights_squares.h>
#include <oriel/device/core/march_tiles.h>
#include <oriel/device/core/table.h>

#ifdef ORIEL_MAY_HAVE_SM90A
#include <oriel/device/conv_bwd_weight/weights_sm90.h>
#include <oriel/device/conv_bwd_weight/weights_turned_sm90.h>
#endif

namespace oriel {
namespace internal {

// With tf32 there are the kernels for float too.
template <class Given>
struct WeightGradientTable {
    typedef Exact<Given> T;
    static constexpr bool tuned = is_tuned<T>(), tf32s = is_tf32(Given());

#ifdef ORIEL_MAY_HAVE_SM90A
    static constexpr bool halves = tuned && sizeof(T) == 2;
    typedef Table<If<halves, WeightsSm90Method<T>>,
                  If<halves || tf32s, WeightsWideMethod<Given>, WeightsTurnedMethod<Given>>>
        HopperRows;
#else
    typedef Table<> HopperRows;
#endif

    // clang-format off
    typedef Table<
        HopperRows,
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
        If<tuned, WeightsChannelsMethod<TapLineTile<2, 3, 768>, T>>,
        If<tuned, WeightsChannelsMethod<TapLineTile<5, 7, 512>, T>>,
        If<tuned, WeightsSquaresMethod<SquareTile<3, 4, 768>, T>>,
        If<tuned, WeightsSquaresMethod<SquareTile<5, 4, 512>, T>>,
        If<tuned, WeightsSquaresMethod<SquareTile<7, 2, 512>, T>>,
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
