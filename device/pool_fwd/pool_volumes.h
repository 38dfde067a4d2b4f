// Internal. The host side of gridwise_pool_volumes.h.
#ifndef ORIEL_DEVICE_POOL_FWD_POOL_VOLUMES_H
#define ORIEL_DEVICE_POOL_FWD_POOL_VOLUMES_H

#include <oriel/device/pool_fwd/tiling.h>
#include <oriel/device/pool_fwd/volumes_layout.h>
#include <oriel/grid/pool/gridwise_pool_volumes.h>

namespace oriel {
namespace internal {

template <class Tile, class T, class Reducer>
struct PoolVolumesMethod : Method {
    static void label(Label &name) {
        name.start<T, Reducer>("pool_volumes").add("_", Tile::fetches).add("x", Tile::finishes);
        name.add("_taps", Tile::longest);
    }

    static SeparableProblem problem(const oriel_problem &p) {
        SeparableKernel kernel = {};
        kernel.bundle = Planes<T, Reducer>::count;
        kernel.batch = Tile::fetches;
        kernel.finishes = Tile::finishes;
        kernel.longest = Tile::longest;
        kernel.threads = Tile::threads;
        kernel.resident_blocks = Tile::resident_blocks;
        kernel.pack = kernel.parts = 1;
        kernel.input_bytes = sizeof(T);
        kernel.element_bytes = sizeof(ResultOf<T, Reducer>);
        kernel.part_bytes = sizeof(typename Planes<T, Reducer>::Piece);
        kernel.combine = kernel.part_cells = Planes<T, Reducer>::cells;
        return {p, kernel, p.axis, may_divide<Reducer>(p)};
    }

    static const char *refusal(const oriel_problem &p) {
        if (const char *reason = refuse_huge(p))
            return reason;
        return problem(p).refusal();
    }

    static double estimate(const oriel_problem &p) {
        return remembered(p, [&] { return PoolVolumesLayout::choose(problem(p)).time; });
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        const SeparableProblem own = problem(p);
        const PoolVolumesLayout layout = best_tile<PoolVolumesLayout, PoolVolumesMethod>(p, own);
        if (layout.time == INFINITY)
            return schedule.refuse("a dimension to march along, and a window that fits a tile");
        Launch<PoolVolumesParams<T, Reducer>> launch(schedule);
        launch.may_start_early();
        lower_operands(layout, schedule.buffer(ORIEL_INPUT), schedule.buffer(ORIEL_OUTPUT), launch);

        const TileShape::Passes passes = layout.passes();
        lower_dimensions(layout, launch.params);
        lower_passes(layout, passes, launch.params);
        lower_gathering(layout, passes, launch.params);
        launch.params.finishers = layout.finishers(passes);
        launch.add(pool_volumes<Tile, T, Reducer>, layout.blocks(), layout.threads(passes),
                   layout.shared_bytes(passes));
    }
};

} // namespace internal
} // namespace oriel

#endif
