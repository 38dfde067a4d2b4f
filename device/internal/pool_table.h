// Internal. The pooling instances.
#ifndef ORIEL_DEVICE_INTERNAL_POOL_TABLE_H
#define ORIEL_DEVICE_INTERNAL_POOL_TABLE_H

#include <oriel/device/methods/naive.h>
#include <oriel/device/methods/pool_brick.h>
#include <oriel/device/methods/pool_gather.h>
#include <oriel/device/methods/pool_march.h>
#include <oriel/device/methods/pool_tile.h>

namespace oriel {
namespace internal {

template <int K, int S>
struct Scalar : MarchTile {
    static constexpr int window = K, stride = S, depth = K < 5 ? K : 1;
};
template <int K, int S, int PAD, int PACK>
struct Packed : Scalar<K, S> {
    static constexpr int pad = PAD, pack = PACK, columns = PACK / S, rows = 2;
};
template <int K, int S>
struct Staged : Scalar<K, S> {
    static constexpr int rows = 7, threads = 256;
    static constexpr bool staged = true;
};
template <int K, int S, int C>
struct Last : Scalar<K, S> {
    static constexpr int channels = C, columns = 2, rows = 1;
};
template <int P>
struct GatherRows : GatherTile {
    static constexpr int pack = P;
};
template <int P>
struct GatherChannels : GatherTile {
    static constexpr int channels = P;
};
struct BandedTile : PoolTile { static constexpr int slots = 4; static constexpr bool banded = true, deepest = true; };
struct DeepTile : PoolTile {
    static constexpr int columns = 32, slots = 15;
    static constexpr bool deepest = true;
};
template <int C>
struct LastTile : PoolTile {
    static constexpr int columns = 16, rows = 16, channels = C, run = 8, slots = 5;
    static constexpr bool deepest = true;
};

template <class T, class Reducer>
struct PoolTable {
    static constexpr int pack = full_pack<T>();
    template <class Tile>
    using Marching = PoolMarchMethod<Tile, T, Reducer>;

    typedef Table<Marching<Packed<2, 2, 0, pack>>, Marching<Packed<3, 2, 1, pack>>,
                  Marching<Packed<3, 1, 1, pack>>,
                  If<!has_indices<Reducer>(), Marching<Staged<3, 1>>>, Marching<Scalar<3, 1>>,
                  Marching<Scalar<2, 2>>, Marching<Last<3, 2, pack>>>
        Marches;
    typedef Table<If<sizeof(T) == 4 || (sizeof(T) == 2 && dtype_of((T *)0) < ORIEL_F64), Marches>,
                  PoolGatherMethod<GatherRows<pack>, T, Reducer>,
                  PoolGatherMethod<GatherChannels<pack>, T, Reducer>, PoolBrickMethod<T, Reducer>,
                  PoolGatherMethod<GatherTile, T, Reducer>, PoolTileMethod<PoolTile, T, Reducer>,
                  PoolTileMethod<DeepTile, T, Reducer>, PoolTileMethod<BandedTile, T, Reducer>,
                  PoolTileMethod<LastTile<most(pack, 8)>, T, Reducer>,
                  Naive<Pooling<T, Reducer, int64_t>>>
        Rows;
};

template <class T>
oriel_instance_list pool_instances(oriel_family family) {
    switch (family) {
    case ORIEL_FAMILY_MINMAX:
        return instances_of<typename PoolTable<T, MinMax<Real<T>>>::Rows>();
    case ORIEL_FAMILY_MINMAX_INDICES:
        return instances_of<typename PoolTable<T, MinMaxIndices<Real<T>>>::Rows>();
    default:
        return instances_of<typename PoolTable<T, Sum<Real<T>>>::Rows>();
    }
}

} // namespace internal
} // namespace oriel

#endif
