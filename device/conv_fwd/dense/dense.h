// Internal. What the dense methods share. A run packs the weights unless the caller has,
// multiplies, and adds up the splits if there are any.
//
// `Kernel` is a struct like the one in conv_matrix.h.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_DENSE_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_DENSE_H

#include <oriel/device/conv_fwd/dense/halo_estimate.h>
#include <oriel/device/conv_fwd/lower.h>
#include <oriel/device/core/splits.h>

namespace oriel {
namespace internal {

inline const char *refuse_dense(const oriel_problem &p, int columns) {
    const int64_t group_inputs = p.in_channels / p.groups,
                  group_outputs = p.out_channels / p.groups;
    if (const char *reason = refuse_filter(p))
        return reason;
    if (!oriel_has_small_coordinates(&p) || p.samples > ORIEL_COORDINATE_LIMIT ||
        p.in_channels > ORIEL_COORDINATE_LIMIT || p.out_channels > ORIEL_COORDINATE_LIMIT)
        return "each padded axis under 2^30 long, or 2^29 with a boundary";
    if (!__builtin_isfinite(p.pad_value))
        return "a finite pad_value";

    // Bounds for any layout, which pads a stage's channels by less than half.
    const double blocks = double(p.groups) * double(oriel_ceil_div(group_outputs, columns));
    double slices = blocks * columns * double(group_inputs + 16) / 2;
    double tiles = blocks * double(p.samples);
    for (int a = 0; a < ORIEL_AXES; a++) {
        const oriel_axis &axis = p.axis[a];
        if (axis.stride > 1 << 16)
            return "strides up to 2^16";
        slices *= double(axis.window);
        tiles *= double(oriel_ceil_div(axis.out, a == ORIEL_W ? 8 : 1));
    }
    return slices > ORIEL_COORDINATE_LIMIT || tiles > ORIEL_COORDINATE_LIMIT
               ? "under 2^30 tiles, and slices of weights"
               : nullptr;
}

template <class Kernel, class Tile, class T, class Epilogue>
struct DenseMethod : Method {
    typedef Convolution<T, Epilogue> Operands;

    static void label(Label &name) {
        name.start<T, Epilogue>(Kernel::name())
            .add("_", warpgroups * Tile::patches * patch_places)
            .add("x", Tile::columns);
    }

    static const char *refusal(const oriel_problem &p) {
        const char *reason = refuse_inexact<T>(p);
        reason = reason ? reason : refuse_dense(p, Tile::columns);
        return reason ? reason : Kernel::refusal(p);
    }

    static DenseProblem rewritten(const oriel_problem &p) {
        return {p, chunk_depth<T>(), merges_groups<Tile>() ? Tile::columns : 1};
    }

    static double estimate(const oriel_problem &given) {
        const DenseProblem p = rewritten(given);
        return Kernel::microseconds(lay_out(p));
    }

    // Patches are rows if the stores of squares alone would take longer.
    static DenseLayout lay_out(const DenseProblem &p) {
        const DenseKernel kernel = {
            warpgroups * Tile::patches,     Tile::columns,           chunk_depth<T>(),
            Kernel::stage_bytes(p),         Kernel::resident_blocks, Kernel::transposes,
            sizeof(T) == 4 && !is_tf32(T())};
        const DenseLayout layout = DenseLayout::choose(p, kernel, true);
        const double torn = torn_clocks<typename Kernel::Costs>(layout);
        if (torn == 0)
            return layout;
        DenseProblem aligned = p;
        aligned.aligned = true;
        DenseLayout rows = DenseLayout::choose(aligned, kernel, false);
        const double clocks = Kernel::microseconds(rows) * p.tuning.clocks_per_microsecond;
        rows.p = &p;
        return clocks < torn ? rows : layout;
    }

    // Gives the place of the packed weights.
    static Address pack(const DenseLayout &layout, Schedule &schedule) {
        const Address packed =
            schedule.reserve_packed_weight(layout.packed_slices() * int64_t(sizeof(Slice<T>)));
        Launch<PackingParams<T>> launch(schedule);
        auto &params = launch.params;
        params.cut = lower_cut(layout);
        lower_weights(layout, no_buffer(), params.weights, launch);
        launch.bind(params.packed, packed);
        params.stage_slices = divider(layout.weight_slices());
        params.slices = int(layout.packed_slices());
        launch.packs_weights();
        launch.may_start_early();
        launch.add(pack_weights<T>, ceil_div(params.slices, packing_threads), packing_threads, 0,
                   CheckWeightAlignment());
        return packed;
    }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        const bool packs = schedule.has_packed_weight();
        if (!packs && Kernel::needs_packed_weight)
            return schedule.refuse("a workspace or packed weights");
        const DenseProblem p = rewritten(given);
        const DenseLayout layout = lay_out(p);
        const Address packed = packs ? pack(layout, schedule) : no_buffer();

        // Partial sums are laid out for the given problem, whose kernel adds them up.
        const Splits<Operands> splits(given, layout.splits(), schedule);
        const bool is_split = splits.count() > 1;

        Launch<typename Kernel::Params> launch(schedule);
        auto &params = launch.params;
        lower(p, params.op, launch);
        splits.lower_partials(params.partials, launch);
        if (is_split) {
            params.op.output.strides = p.recast(params.partials.first.strides);
            launch.bind(params.op.bias, no_buffer());
        }
        params.cut = lower_cut(layout);
        lower_weights(layout, packed, params.weights, launch);
        lower_tiling(layout, splits.count(), params.tiling);
        lower_runs(layout, params.op.output.strides,
                   is_split ? params.partials.outputs % 4 == 0 : p.aligned, params.runs);
        params.runs.are_whole &= !is_split;
        launch.may_start_early();
        Kernel::add(layout, launch);
        splits.finish();
    }
};

} // namespace internal
} // namespace oriel

#endif
