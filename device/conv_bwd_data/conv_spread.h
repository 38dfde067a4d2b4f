// Internal. The host side of gridwise_conv_spread.h.
#ifndef ORIEL_DEVICE_CONV_BWD_DATA_CONV_SPREAD_H
#define ORIEL_DEVICE_CONV_BWD_DATA_CONV_SPREAD_H

#include <oriel/device/backward/holders.h>
#include <oriel/device/conv_bwd_data/edges.h>
#include <oriel/device/conv_bwd_data/spread_layout.h>

namespace oriel {
namespace internal {

ORIEL_OUTLINED void lower_tiling(const ConvSpreadLayout &layout, ConvSpreadTiling &tiling) {
    const oriel_problem &p = *layout.p;
    lower_axes(p, tiling.axis);
    for (int a = 0; a < ORIEL_AXES; a++) {
        tiling.strides[a] = divider(p.axis[a].stride);
        tiling.lead[a] = layout.lead(a);
        tiling.sides[a] = layout.inputs(a);
    }
    const int64_t *steps = p.input.axis;
    order_digits<ORIEL_AXES + 2>(
        {layout.tiles(ORIEL_D), layout.tiles(ORIEL_H), layout.tiles(ORIEL_W),
         layout.tiles(layout.channels), p.samples},
        {steps[ORIEL_D], steps[ORIEL_H], steps[ORIEL_W], p.input.channel, p.input.sample},
        tiling.tiles);
    tiling.channels = int(p.in_channels);
    tiling.group_inputs = divider(p.in_channels / p.groups);
    tiling.group_outputs = int(p.out_channels / p.groups);

    const int channels = layout.sides[layout.channels];
    tiling.inner_channels = small_divider(oriel_is_channels_last(&p) ? channels : 1);
    tiling.columns = small_divider(layout.sides[ORIEL_W]);
    tiling.runs = small_divider(layout.sides[ORIEL_H]);
    tiling.planes = small_divider(layout.sides[ORIEL_D]);
    tiling.outer_channels = small_divider(oriel_is_channels_last(&p) ? 1 : channels);
    tiling.own_planes = layout.sides[layout.own_planes];
    tiling.output_step = int(steps[ORIEL_H] * oriel_facts_of(p.dtype).bytes);

    const LinesBox &weights = layout.weights;
    tiling.weight_packs = small_divider(weights.length() / line_pack);
    tiling.weight_columns = small_divider(weights.sides[ORIEL_W]);
    tiling.weight_planes = small_divider(weights.sides[ORIEL_D]);
    tiling.first_tap = layout.first_tap();
    tiling.weight_items = weights.lines() * weights.length() / line_pack;
    tiling.weight_pitches = weights.pitches;
}

template <class Tile, class T, class Epilogue>
struct ConvSpreadMethod : Method {
    static void label(Label &name) {
        name.start<T, Epilogue>("conv_bwd_spread").add("_s", Tile::stride).add("_", Tile::run);
    }

    static const char *refusal(const oriel_problem &p) {
        for (const oriel_axis &axis : p.axis)
            if (axis.dilation > 1)
                return "no dilation";
        if (p.axis[ORIEL_D].stride != Tile::stride && p.axis[ORIEL_H].stride != Tile::stride)
            return "its stride along D or H";
        if (p.samples * p.out_channels > INT32_MAX)
            return "under 2^31 volumes";
        return refuse_to_gather(p);
    }

    // Nearly all of a run would be idle in a problem that is one row, and a huge window leaves no
    // room for a tile.
    static bool fills_tiles(const oriel_problem &p) {
        const int64_t taps = count_boxes(weights_of_channel(p), {1, 1, 1}, 1);
        return p.samples * p.axis[ORIEL_D].in * p.axis[ORIEL_H].in >= 4 &&
               taps * int64_t(sizeof(float)) <= p.tuning.large_shared_bytes / 4;
    }

    // The forward kernels take a launch for each phase. Without a multiplier, they are quicker if
    // there is one phase, or two that each write whole sectors, or if the window is huge.
    static bool prefers_phases(const oriel_problem &p) {
        double phases = 1, taps = 1;
        for (const oriel_axis &axis : p.axis) {
            phases *= double(axis.stride);
            taps *= double(axis.window);
        }
        const bool has_whole_sectors = oriel_is_channels_last(&p) && p.in_channels % 16 == 0;
        return p.out_channels == p.groups &&
               (phases <= (has_whole_sectors ? 2 : 1) || taps > 512 * phases);
    }

    static bool suits(const oriel_problem &p) {
        return p.in_channels / p.groups * (p.out_channels / p.groups) <= 4 && !prefers_phases(p) &&
               fills_tiles(p);
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        const ConvSpreadShape shape = {Tile::stride, Tile::run};
        const LinesForm form = quicker_form<ConvSpreadLayout, Tile>(p, shape);
        const StagedProblem<ConvSpreadShape> lined(p, form.is_swapped, shape);
        const ConvSpreadLayout layout = best_tile<ConvSpreadLayout, Tile>(p, lined);
        if (layout.time == INFINITY)
            return schedule.refuse("a window that fits in shared memory");
        if (layout.blocks() > INT32_MAX)
            return schedule.refuse("under 2^31 blocks");
        Launch<ConvSpreadParams<T, Epilogue>> launch(schedule);
        auto &params = launch.params;
        lower_tiling(layout, params);
        lower_output_stage(oriel_reversed(&lined), params.stage, launch);
        lower_segments(lined, layout.grad, params.grad);
        lower_stepped(grad_role(p), lined.output, params.grad.tensor, launch);
        lower_stepped(ORIEL_WEIGHT, lined.weight, params.weight, launch);
        launch.may_start_early();
        launch.add(conv_spread<Tile, T, Epilogue>, int64_t(layout.blocks()), layout.threads(),
                   layout.shared_bytes());
        redo_edges<T, Epilogue>(p, schedule);
    }
};

} // namespace internal
} // namespace oriel

#endif
