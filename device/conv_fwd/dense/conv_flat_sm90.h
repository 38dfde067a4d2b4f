// Internal. The host side of gridwise_conv_flat_sm90.h.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_CONV_FLAT_SM90_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_CONV_FLAT_SM90_H

#include <oriel/device/conv_fwd/dense/conv_flat.h>
#include <oriel/device/conv_fwd/dense/conv_matrix_sm90.h>
#include <oriel/grid/dense/gridwise_conv_flat_sm90.h>

namespace oriel {
namespace internal {

struct HopperFlatCosts {
    static constexpr double start = 2300, job = 470, padded_job = 580, product = 4.1,
                            weights = 0.42;
    static constexpr double slices = 350, ragged_slices = 380, pieces = 62, piece = 2200;
    static constexpr double elements_first = 730, elements_apart = 780, elements_last = 800;
    static constexpr double whole = 330, single_first = 360, single_last = 420, partial = 59;
    static constexpr double stage = 540, wait = 1700, round = 130, crowding = 0.025;
    static constexpr double lone_load = 0.35, lone_product = 5.7, lone_weights = 0.29,
                            lone_job = 1.5, lone_store = 3.1;
    static constexpr double adding = 2400, added = 920, split = 62;
};

template <class T, class Epilogue>
struct HopperFlatKernel {
    typedef HopperFlatCosts Costs;
    typedef FlatParams<T, Epilogue> Params;
    static constexpr bool transposes = sizeof(T) == 2;

    static const char *name() { return "conv_flat_sm90"; }

    static const char *refusal(const oriel_problem &p) {
        return refuse_all_but_hopper<Params, conv_flat_sm90<T, Epilogue>>(p);
    }

    // Each tile's columns are an even share of a group's. Registers hold four warpgroups.
    static FlatLayout choose(const FlatProblem &p) {
        FlatLayout layout = {}, best = layout;
        double lowest = INFINITY;
        const int most_columns = p.merged > 1 ? widest_merged_group : HopperFlatTile::most_columns;
        for (int limit = round_columns; limit <= most_columns; limit += round_columns) {
            layout.columns =
                int(oriel_round_up(oriel_even_part(p.group_outputs, limit), tile_columns));
            for (layout.patches = 1; layout.patches <= HopperFlatTile::most_patches;
                 layout.patches *= 2)
                layout.compete<Costs>(p, HopperFlatTile::most_patches / layout.patches, best,
                                      lowest);
        }
        return best;
    }

    static int64_t blocks(const FlatProblem &p, const FlatLayout &layout) {
        return oriel_min(layout.jobs(p), int64_t(p.device.compute_units) * layout.resident_blocks);
    }

    // Loads that pass through registers are waited for at once, so more slots would gain nothing.
    static int slots(const FlatProblem &p, const FlatLayout &layout) {
        if (p.loading == FlatLoading::ELEMENTS || is_tf32(T()))
            return 2;
        const int room = least(p.tuning.unit_shared_bytes / layout.resident_blocks - 1024,
                               p.device.shared_bytes);
        const int64_t stages =
            oriel_ceil_div(layout.jobs(p), blocks(p, layout)) * layout.split_stages(p);
        return int(oriel_min(stages + 1,
                             least(room / layout.slot_bytes(), int(HopperFlatTile::most_slots))));
    }

    static void add(const FlatProblem &p, const FlatLayout &layout, Launch<Params> &launch) {
        launch.params.slots = slots(p, layout);
        launch.params.slot_bytes = layout.slot_bytes();
        launch.add(conv_flat_sm90<T, Epilogue>, blocks(p, layout),
                   layout.patches * warpgroup_threads, launch.params.slots * layout.slot_bytes());
    }
};

} // namespace internal
} // namespace oriel

#endif
