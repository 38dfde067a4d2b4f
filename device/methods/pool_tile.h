// Internal. The host side of gridwise_pool_tile.h: the largest tile that fits in shared memory.
#ifndef ORIEL_DEVICE_METHODS_POOL_TILE_H
#define ORIEL_DEVICE_METHODS_POOL_TILE_H

#include <oriel/device/methods/tile.h>
#include <oriel/grid/gridwise_pool_tile.h>

namespace oriel {
namespace internal {

template <class Tile, class T, class Reducer>
struct PoolTileMethod : WithoutWorkspace {
    typedef PoolTileShape<Tile> Shape;
    static constexpr int box_channels = Tile::channels > 1 ? Tile::channels : 0;

    static void label(Label &name) {
        name.start<T, Reducer>("pool_tile")
            .add("_", Tile::slots)
            .add("x", Tile::rows)
            .add("x", Tile::columns);
        if (Tile::channels > 1) name.add("_last", Tile::channels);
name.add(Tile::banded ? "_banded" : "");
    }

    struct Layout {
        Tiling tiling;
        bool packs;
        int64_t staged_columns, pitch, plane_bytes, planes, bytes;

        void measure(const oriel_problem &p) {
            // Where a tile's first input falls within a pack varies only if tiles or bands are cut
            // oddly.
            const AxisTiling &row = tiling[ORIEL_W];
            const int64_t pack = packs ? full_pack<T>() : 1;
            const bool is_regular =
                row.bands() == 1 && (row.tiles() == 1 || row.length * row.step % pack == 0);
            const int64_t lead = Tile::channels > 1 ? 0
                                 : is_regular       ? -p.axis[ORIEL_W].pad_before & (pack - 1)
                                                    : pack - 1;
            staged_columns = oriel_ceil_div((lead + row.span()) * Tile::channels, pack);
            pitch = odd_pitch((lead + tiling[ORIEL_W].span(Tile::run)) * Tile::channels,
                              most(full_pack<T>(), int(Tile::channels)));
            plane_bytes = tiling[ORIEL_H].span() * pitch * int64_t(sizeof(T));
            planes =
                tiling[ORIEL_D].span() > 1 && !Tile::banded ? 2 : 1;
            bytes = planes * plane_bytes + tiling[ORIEL_H].span(Tile::thread_rows) * Shape::pitch *
                                               int64_t(sizeof(ValueOf<Reducer>));
        }

        // Halves what makes the longer side long: its outputs or its taps.
        bool shrink() {
            const bool tall = staged_columns <= Shape::threads &&
                              tiling[ORIEL_H].span() >= tiling[ORIEL_W].span();
            AxisTiling &side = tiling[tall ? ORIEL_H : ORIEL_W];
            if (side.span() == 1)
                return false;
            if (side.band > (side.length - 1) * side.step)
                side.limit_band((side.band + 1) / 2);
            else
                side.length = (side.length + 1) / 2;
            return true;
        }
    };

    // Two blocks of this size share a compute unit on an H100. AMD's limit is lower.
    static int budget(const oriel_problem &p) { return least(p.device.shared_bytes, 110 * 1024); }

    static bool fits(const oriel_problem &p, const Layout &layout) {
        return layout.bytes <= budget(p) && layout.staged_columns <= Shape::threads;
    }

    static int64_t open_windows(const AxisTiling &depth) {
        return oriel_ceil_div(depth.window, depth.step);
    }

    // A run reads the planes at its ends twice, so longer is better while the blocks fill the GPU.
    static void choose_run(const oriel_problem &p, Tiling &tiling) {
        AxisTiling &depth = tiling[ORIEL_D];
        const int64_t overlap = open_windows(depth) - 1;
        depth.limit_length(overlap == 0            ? 1
                           : overlap < Tile::slots ? KNOB(0, 8 * overlap)
                                                   : Tile::slots);
        while (depth.length > 1 && tiling.blocks(p, box_channels) < p.device.compute_units)
            depth.limit_length((depth.length + 1) / 2);
    }

    static Layout lay_out(const oriel_problem &p) {
        const bool packs = Tile::channels > 1 ? oriel_channels_pack(&p, &p.input, full_pack<T>())
                                              : oriel_rows_pack(&p, full_pack<T>()) &&
                                                    p.axis[ORIEL_W].dilation == 1;
        Layout layout = {Tiling(p), packs, 0, 0, 0, 0, 0};
        Tiling &tiling = layout.tiling;
        tiling[ORIEL_H].length = oriel_min(tiling[ORIEL_H].outputs, Tile::rows);
        tiling[ORIEL_W].length = oriel_min(tiling[ORIEL_W].outputs, Tile::columns);
        tiling[ORIEL_H].limit_band(1024);
        tiling[ORIEL_W].limit_band(1024);
        choose_run(p, tiling);
        do
            layout.measure(p);
        while (!fits(p, layout) && layout.shrink());
        return layout;
    }

    static const char *refusal(const oriel_problem *p) {
        if (const char *reason = refuse_tiling(*p))
            return reason;
        if (Tile::channels > 1 && !oriel_is_channels_last(p))
            return "channels last";
        const Layout layout = lay_out(*p);
        const Tiling &tiling = layout.tiling;
        if (!fits(*p, layout))
            return "a tile that fits in shared memory";
        if (tiling[ORIEL_H].bands() * tiling[ORIEL_W].bands() > (Tile::banded ? INT32_MAX : 1))
            return "a window that fits in shared memory";
return refuse_blocks(tiling.blocks(*p, box_channels), Shape::threads);
    }

    // The tile with the fewest slots that keeps every open window, or else the one with the most.
    static bool suits(const oriel_problem *p) {
        const bool wants_channels = oriel_is_channels_last(p) && p->in_channels > 2;
        return wants_channels == (Tile::channels > 1) &&
               (Tile::deepest || open_windows(Tiling(*p)[ORIEL_D]) <= Tile::slots);
    }

    static int launch(const oriel_call *call) {
        const oriel_problem &p = *call->problem;
        const Layout layout = lay_out(p);
        PoolTileParams<Pooling<T, Reducer>> params = {};
        lower(*call, params.op);
        params.tiles = layout.tiling.lower(p, box_channels, params.tiling);
        params.spread = spread_over(layout.staged_columns, Shape::threads, layout.pitch, p.axis[ORIEL_H].dilation * p.input.axis[ORIEL_H]);
        params.packs = layout.packs;
        params.channels = int(p.out_channels);
        
        params.second_plane = int((layout.planes - 1) * layout.plane_bytes);
        params.reduced_plane = int(layout.planes * layout.plane_bytes);
        return launch_flat(pool_tile<Tile, T, Reducer>, params.tiles.count, Shape::threads,
                           int(layout.bytes), *call, params);
    }
};

} // namespace internal
} // namespace oriel

#endif
