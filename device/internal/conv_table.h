// Internal. The convolution instances.
#ifndef ORIEL_DEVICE_INTERNAL_CONV_TABLE_H
#define ORIEL_DEVICE_INTERNAL_CONV_TABLE_H

#include <oriel/device/methods/conv_dot.h>
#include <oriel/device/methods/conv_march.h>
#include <oriel/device/methods/conv_tile.h>
#include <oriel/device/methods/naive.h>

namespace oriel {
namespace internal {

template <int K, int S, int PAD, int PACK, int DEPTH>
struct CP : MarchTile {
    static constexpr int window = K, stride = S, depth = DEPTH, pad = PAD, pack = PACK,
                         columns = PACK / S, rows = DEPTH == 1 ? 1 : 2;
};
struct CS : MarchTile {
    static constexpr int rows = 7;
    static constexpr bool staged = true;
};
template <int K, int DEPTH>
struct CL : MarchTile {
    static constexpr int window = K, depth = DEPTH, rows = DEPTH == 1 ? 1 : 2, columns = 4, channels = 2, down_rows = DEPTH == 1;
};

template <class T, class Epilogue>
struct ConvTable {
    static constexpr int pack = full_pack<T>();
    template <class Tile>
    using Marching = ConvMarchMethod<Tile, T, Epilogue>;
    typedef Table<
        If<sizeof(T) < 8, Marching<CP<3, 1, 1, pack, 3>>, Marching<CP<3, 2, 1, pack, 3>>,
           Marching<CP<5, 1, 0, pack, 1>>, Marching<CS>, Marching<CL<3, 3>>, Marching<CL<7, 1>>>,
        ConvDotMethod<DotTile, T, Epilogue>, ConvTileMethod<ConvTile, T, Epilogue>,
        Naive<Convolution<T, Epilogue, int64_t>>>
        Rows;
};

template <class T>
oriel_instance_list conv_instances() {
    return instances_of<typename ConvTable<T, Activation<Real<T>>>::Rows>();
}

} // namespace internal
} // namespace oriel

#endif
