// Internal. The host side of gridwise_pool_march.h.
#ifndef ORIEL_DEVICE_POOL_FWD_POOL_MARCH_H
#define ORIEL_DEVICE_POOL_FWD_POOL_MARCH_H

#include <oriel/device/core/march.h>
#include <oriel/device/pool_fwd/lower.h>
#include <oriel/grid/pool/gridwise_pool_march.h>

namespace oriel {
namespace internal {

template <class Tile, class T, class Reducer>
struct PoolMarchMethod : Method {
    typedef March<Tile, T> Walk;
    static_assert(!Walk::bounded || !has_indices<Reducer>(), "a march maps no positions");

    static void label(Label &name) { Walk::label(name.start<T, Reducer>("pool_march")); }

    static const char *refusal(const oriel_problem &p) {
        const oriel_axis &depth = p.axis[ORIEL_D];
        const bool has_depth = depth.window == (depth.window > 1 ? int(Tile::depth) : 1);
        if (!has_window(p.axis[ORIEL_H], Tile::window, Tile::stride) ||
            !has_window(p.axis[ORIEL_W], Tile::window, Tile::stride) || depth.dilation > 1 ||
            !has_depth || depth.stride > depth.window)
            return "the window and stride that its name gives, and along D that window or 1";
        if (const char *reason = Walk::refuse_padding(p))
            return reason;
        if (const char *reason = Walk::refuse_layout(p))
            return reason;
        for (const oriel_axis &axis : p.axis)
            if (oriel_has_indices(&p) &&
                (axis.pad_before >= axis.window ||
                 (axis.out - 1) * axis.stride >= axis.in + axis.pad_before))
                return "a tap inside the input in every window";
        return Walk::refuse_size(p);
    }

    static MarchLayout lay_out(const oriel_problem &p) {
        const oriel_axis &depth = p.axis[ORIEL_D];
        const bool overlaps = depth.window > depth.stride;
        // Short runs count on the L2 for the planes that they share.
        const bool fits_cache = p.input.axis[ORIEL_D] <=
                                p.tuning.reused_plane_bytes / (depth.window * int64_t(sizeof(T)));
        const int run = Walk::run_length(p, !overlaps && !Tile::staged ? 1
                                            : fits_cache               ? Tile::run
                                                                       : most(int(Tile::run), 16));
        return Walk::lay_out(p, run, 0);
    }

    // With indices, only what it shares along D puts it ahead of pool_taps.
    static bool suits(const oriel_problem &p) {
        return (!has_indices<Reducer>() || p.axis[ORIEL_D].window > 1) &&
               Walk::suits(p, lay_out(p));
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        const MarchLayout layout = lay_out(p);
        Launch<MarchParams<Pooling<T, Reducer>>> launch(schedule);
        launch.may_start_early();
        lower(p, launch.params.op, launch);
        launch.params.grid = layout.grid;
        launch.add(pool_march<Tile, T, Reducer>, layout.blocks, layout.threads,
                   layout.shared_bytes);
    }
};

} // namespace internal
} // namespace oriel

#endif
