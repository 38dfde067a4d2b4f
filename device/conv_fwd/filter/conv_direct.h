// Internal. The host side of gridwise_conv_direct.h.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_CONV_DIRECT_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_CONV_DIRECT_H

#include <oriel/device/conv_fwd/filter/direct_layout.h>
#include <oriel/device/core/splits.h>
#include <oriel/grid/filter/gridwise_conv_direct.h>

namespace oriel {
namespace internal {

template <class Tile, class T, class Epilogue>
struct ConvDirectMethod : Method {
    static void label(Label &name) {
        name.start<T, Epilogue>("conv_direct")
            .add("_", Tile::run)
            .add(Tile::bounded ? "_bounded" : "");
    }

    static const char *refusal(const oriel_problem &p) {
        if (const char *reason = refuse_huge_filter(p))
            return reason;
        for (const oriel_axis &axis : p.axis)
            if (oriel_max(axis.stride, axis.dilation) > 1 << 24)
                return "strides and dilations up to 2^24";
        if (const char *reason = refuse_all_but_maps<Tile>(p))
            return reason;
        return oriel_outputs(&p) > most_threads ? "under 2^31 outputs" : nullptr;
    }

    // Windows are split only while compute units would be idle, which keeps the workspace small.
    static DirectConvLayout choose(const OrientedFilter &p, int most_splits = 32) {
        DirectConvLayout layout = {
            Tile::run, Tile::longest, Tile::threads * Tile::resident_blocks, 1, 1, 1, 0};
        DirectConvLayout best = layout.with_best_team(p, Tile::threads);
        for (layout.splits = 2;
             layout.splits <= most_splits && layout.steps(p) >= 256 * layout.splits &&
             layout.runs(p) * layout.splits <= 32 * p.device.compute_units;
             layout.splits *= 2) {
            const DirectConvLayout split = layout.with_best_team(p, Tile::threads);
            if (split.time < best.time)
                best = split;
        }
        return best;
    }

    static Orientation orient(const oriel_problem &p) {
        return quickest_orientation(
            p, [](const OrientedFilter &oriented) { return choose(oriented).time; });
    }

    static double estimate(const oriel_problem &p) { return orient(p).time; }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        const OrientedFilter p(given, orient(given).number);
        DirectConvLayout layout = remembered(given, [&] { return choose(p); });
        if (layout.splits > 1 && !schedule.has_workspace())
            layout = choose(p, 1);
        const Splits<Convolution<T, Epilogue>> splits(p, layout.splits, schedule);
        const oriel_axis &depth = p.axis[ORIEL_D];
        Launch<DirectConvParams<Convolution<T, Epilogue>>> launch(schedule);
        launch.may_start_early();
        auto &params = launch.params;
        p.lower_operands(params.op, launch);
        params.runs = number_boxes(p, {Tile::run, 1, 1}, p.has_inner_channels);
        params.block_runs = divider(layout.threads / layout.team);
        params.team = layout.team;
        splits.lower_partials(params.partials, launch);
        params.sharers = layout.team * layout.splits;
        params.columns = divider(p.axis[ORIEL_W].window);
        params.rows = divider(p.axis[ORIEL_H].window);
        params.strands = divider(layout.strands(p));
        params.stride = divider(depth.stride);
        params.steps = int(layout.steps(p));
        params.step_taps = layout.step_taps(p);
        params.input_step =
            int64_t(uint64_t(depth.stride) * uint64_t(p.input.axis[ORIEL_D] * p.element_bytes));
        params.weight_step = layout.strands(p) * p.weight.axis[ORIEL_D] * p.element_bytes;
        params.output_step = p.output.axis[ORIEL_D] * p.element_bytes;
        lower_maps(p, params.maps);
        params.depth_step = p.input.axis[ORIEL_D] * p.element_bytes;
        launch.add(conv_direct<Tile, T, Epilogue>, layout.blocks(p) * layout.splits, layout.threads,
                   layout.team > 1 ? layout.threads * Tile::run * int(sizeof(Real<T>)) : 0);
        splits.finish();
    }
};

} // namespace internal
} // namespace oriel

#endif
