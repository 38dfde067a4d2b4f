// Internal. The host side of gridwise_pool_repeat.h.
#ifndef ORIEL_DEVICE_POOL_BWD_POOL_REPEAT_H
#define ORIEL_DEVICE_POOL_BWD_POOL_REPEAT_H

#include <oriel/device/backward/holders.h>
#include <oriel/device/pool_bwd/lower.h>
#include <oriel/grid/backward/gridwise_pool_repeat.h>

namespace oriel {
namespace internal {

template <class Tile, class T>
struct PoolRepeatMethod : Method {
    static void label(Label &name) {
        name.start<T>("pool_bwd_repeat")
            .add(Tile::channels > 1 ? "_channels" : "_run", Tile::channels * Tile::run);
    }

    static const char *refusal(const oriel_problem &p) {
        if (oriel_has_indices(&p) || p.is_adaptive || uniform_divisor(p) == 0)
            return "an average or a sum whose windows all have one size and divisor";
        for (const oriel_axis &axis : p.axis)
            if (most_holders(p, axis) > 1 || axis.dilation > 1)
                return "windows that do not overlap, and no dilation";
        if (Tile::channels > 1 && !(oriel_channels_pack(&p, &p.input, Tile::channels) &&
                                    oriel_channels_pack(&p, &p.output, Tile::channels)))
            return "aligned packs of channels";
        if (Tile::run > 1 && !oriel_rows_pack(&p, Tile::run))
            return "rows of aligned packs";
        return refuse_to_gather(p);
    }

    static bool suits(const oriel_problem &) { return true; }

    static DisjointAxis lower_disjoint(const oriel_axis &axis) {
        return {divider(oriel_max(axis.stride, axis.window)), int(axis.pad_before),
                int(axis.window), int(axis.out - 1)};
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        const bool is_last = Tile::channels > 1 || oriel_is_channels_last(&p);
        const oriel_problem rows = with_rows(p, !is_last && p.in_channels > 1);
        Lengths first_rows = oriel_reversed(&rows);
        first_rows.lengths[ORIEL_H] = oriel_ceil_div(rows.axis[ORIEL_H].in, Tile::rows);
        const int box[] = {1, 1, Tile::run}, box_channels = is_last ? Tile::channels : 0;
        const int64_t items = count_boxes(first_rows, box, box_channels);
        if (items > most_threads)
            return schedule.refuse("under 2^31 threads");

        Launch<RepeatParams<T>> launch(schedule);
        auto &params = launch.params;
        lower_pool_gradients(rows, params, launch);
        for (int a = 0; a < ORIEL_AXES; a++)
            params.axis[a] = lower_disjoint(rows.axis[a]);
        params.items = number_boxes(first_rows, box, box_channels);
        params.height = int(rows.axis[ORIEL_H].in);
        params.row_spacing = int(first_rows.lengths[ORIEL_H]);
        params.portion = Real<T>(1 / uniform_divisor(p));
        launch.may_start_early();
        launch.add(pool_repeat<Tile, T>, oriel_ceil_div(items, gathering_threads),
                   gathering_threads, 0);
        NaivePoolGradient<T>::redo_edges(p, schedule);
    }
};

} // namespace internal
} // namespace oriel

#endif
