// Internal. The instances of backward pooling. `FORWARD` gives those of forward averages and sums.
#ifndef ORIEL_DEVICE_POOL_BWD_TABLE_H
#define ORIEL_DEVICE_POOL_BWD_TABLE_H

#include <oriel/device/core/table.h>
#include <oriel/device/pool_bwd/pool_as_forward.h>
#include <oriel/device/pool_bwd/pool_repeat.h>
#include <oriel/device/pool_bwd/pool_scatter.h>
#include <oriel/device/pool_bwd/pool_spread.h>
#include <oriel/device/pool_bwd/pool_unfold.h>

namespace oriel {
namespace internal {

// The tiles stand outside the table, or its function would be part of every kernel's name.
template <class T>
struct RepeatChannels : RepeatTile {
    static constexpr int channels = full_pack<T>();
};
template <class T>
struct RepeatRun : RepeatTile {
    static constexpr int run = full_pack<T>();
};
// With 16 bits, its stores are so narrow that unfolding is faster.
struct RepeatSingle : RepeatTile {
    static constexpr int rows = 8;
};

template <oriel_table_fn FORWARD, class T>
struct PoolBwdTable {
    // In the order of preference (selection.h).
    // clang-format off
    typedef Table<
        PoolScatterMethod<T>,
        If<(sizeof(T) < 8), PoolRepeatMethod<RepeatChannels<T>, T>>,
        If<(sizeof(T) < 8), PoolRepeatMethod<RepeatRun<T>, T>>,
        If<sizeof(T) == 4, PoolRepeatMethod<RepeatSingle, T>>,
        PoolAsForwardMethod<FORWARD, T>,
        PoolUnfoldMethod<T>,
        PoolSpreadMethod<T>,
        NaivePoolGradient<T>
    > Rows;
    // clang-format on
};

template <oriel_table_fn FORWARD, class T>
oriel_instance_list pool_bwd_instances() {
    return instances_of<typename PoolBwdTable<FORWARD, T>::Rows>();
}

} // namespace internal
} // namespace oriel

#endif
