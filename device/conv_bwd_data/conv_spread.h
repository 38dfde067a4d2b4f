// Internal. The host side of gridwise_conv_spread.h.
#ifndef ORIEL_DEVICE_CONV_BWD_DATA_CONV_SPREAD_H
#define ORIEL_DEVICE_CONV_BWD_DATA_CONV_SPREAD_H

#include <oriel/device/backward/holders.h>
#include <oriel/device/conv_bwd_data/naive.h>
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
    tiling.turns = layout.sides[layout.turns];
    tiling.output_step = int(steps[ORIEL_H] * oriel_facts_of(p.dtype).bytes);

    const LinesBox &weights = layout.weights;
    tiling.weight_packs = small_divider(weights.length() / line_pack);
    tiling.weight_columns = small_divider(weights.sides[ORIEL_W]);
    tiling.weight_planes = small_divider(weights.sides[ORIEL_D]);
    tiling.first_tap = layout.first_tap();
    tiling.weight_items = weights.lines() * weights.length() / line_pack;
    tiling.weight_pitches = weights.pitches;
}

// `Rival` is a tile for the same stride, which this one leaves a problem to if it is quicker.
template <class Tile, class Rival, class T, class Epilogue>
struct ConvSpreadMethod : Method {
    static void label(Label &name) {
        name.start<T, Epilogue>("conv_bwd_spread").add("_s", Tile::stride).add("_", Tile::run);
    }

    template <class Which>
    static Turning turning(const oriel_problem &p) {
        return quicker_turning<ConvSpreadLayout, Which>(p,
                                                        ConvSpreadShape{Which::stride, Which::run});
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

    // With a stride of 1 and no multiplier, the forward kernels take the problem in one launch.
    static bool suits(const oriel_problem &p) {
        const int64_t outputs = p.out_channels / p.groups;
        bool is_strided = false;
        for (const oriel_axis &axis : p.axis)
            is_strided |= axis.stride > 1;
        return p.in_channels / p.groups * outputs <= 4 && (is_strided || outputs > 1) &&
               fills_tiles(p) && turning<Tile>(p).time <= turning<Rival>(p).time;
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        const LinesJob<ConvSpreadShape> job(p, turning<Tile>(p).is_turned,
                                            {Tile::stride, Tile::run});
        const ConvSpreadLayout layout = best_tile<ConvSpreadLayout, Tile>(p, job);
        if (layout.time == INFINITY)
            return schedule.refuse("a window that fits in shared memory");
        if (layout.blocks() > INT32_MAX)
            return schedule.refuse("under 2^31 blocks");
        Launch<ConvSpreadParams<T, Epilogue>> launch(schedule);
        auto &params = launch.params;
        lower_tiling(layout, params);
        lower_output_stage(oriel_reversed(&job), params.stage, launch);
        lower_segments(job, layout.grad, params.grad);
        lower_stepped(grad_role(p), job.output, params.grad.tensor, launch);
        lower_stepped(ORIEL_WEIGHT, job.weight, params.weight, launch);
        launch.may_start_early();
        launch.add(conv_spread<Tile, T, Epilogue>, int64_t(layout.blocks()), layout.threads(),
                   layout.shared_bytes());
        NaiveDataGradient<T, Epilogue>::redo_edges(p, schedule);
    }
};

} // namespace internal
} // namespace oriel

#endif
