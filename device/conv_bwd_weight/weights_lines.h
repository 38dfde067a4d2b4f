// Internal. The host side of gridwise_weights_lines.h.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHTS_LINES_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHTS_LINES_H

#include <oriel/device/conv_bwd_weight/lines_layout.h>
#include <oriel/device/core/table.h>

namespace oriel {
namespace internal {

ORIEL_OUTLINED void lower_tiling(const TapsLayout &layout, int splits, TapsTiling &tiling) {
    const oriel_problem &p = *layout.p;
    const int channels = layout.sides[layout.channels];
    lower_axes(p, tiling.axis);
    for (int a = 0; a < ORIEL_AXES; a++) {
        tiling.bands[a] = layout.axis[a].taps.runs(layout.band(a));
        tiling.tiles[a] = layout.axis[a].outputs.runs(layout.outputs(a));
        tiling.taps[a] = small_divider(layout.p->tile.taps[a]);
        tiling.strands[a] = small_divider(layout.strands[a]);
    }
    tiling.channels = int(p.out_channels);
    tiling.tile_count = int(layout.tiles());
    tiling.splits = splits;
    tiling.channel_blocks = divider(oriel_ceil_div(p.out_channels, channels));
    tiling.multiplier = divider(p.out_channels / p.groups);
    tiling.inner_channels = small_divider(layout.has_inner_channels() ? channels : 1);
    tiling.runs = small_divider(layout.sides[layout.runs]);
    tiling.planes = small_divider(layout.sides[layout.planes]);
    tiling.slides = small_divider(layout.sides[layout.slides]);
    tiling.outer_channels = small_divider(layout.has_inner_channels() ? 1 : channels);
    tiling.tap_columns = small_divider(layout.tap_runs(ORIEL_W));
    tiling.strand_pitches = {0, 0, layout.input.pitches.plane * layout.strands[ORIEL_D],
                             layout.input.pitches.column * layout.strands[ORIEL_W]};
    tiling.tap_tile = layout.p->tile.number;
    tiling.slide = layout.slide();
    tiling.teams = layout.team_tray().lowered();
}

template <class T>
ORIEL_OUTLINED void schedule_weights_lines(const TapsLayout &layout,
                                           void (*kernel)(WeightsLinesParams<T>),
                                           Schedule &schedule) {
    const oriel_problem &p = *layout.p;
    const WeightSplits<T> splits(p, layout.splits,
                                 int64_t(layout.tiles()) * layout.slide() * line_pack, schedule);
    Launch<WeightsLinesParams<T>> launch(schedule);
    auto &params = launch.params;
    lower_tiling(layout, splits.count(), params);
    lower_input_segments(p, layout.input, params.input);
    lower_segments(p, layout.grad, params.grad);
    lower_stepped(ORIEL_INPUT, p.input, params.input.tensor, launch);
    lower_stepped(ORIEL_GRAD, p.output, params.grad.tensor, launch);
    splits.lower_sums(params.sums, launch);
    launch.may_start_early();
    launch.add(kernel, layout.owners() * splits.count(), layout.threads(), layout.shared_bytes());
    splits.finish();
}

template <class Tile, int RESIDENT, class Tiles, class T>
struct WeightsLinesMethod : Method {
    static void label(Label &name) {
        name.start<T>("conv_bwd_taps").add("_", Tile::planes).add("x", Tile::rows);
        name.add("x", Tile::columns);
    }

    static const char *refusal(const oriel_problem &p) {
        const char *reason = refuse_weight_sums(p);
        return reason ? reason : refuse_huge(p);
    }

    static TapShape shape() {
        return {{Tile::planes, Tile::rows, Tile::columns}, Tiles::number_of(Tile()), RESIDENT};
    }

    static LinesForm form(const oriel_problem &p) {
        return quicker_form<TapsLayout, Tile>(p, shape());
    }

    static double estimate(const oriel_problem &p) { return form(p).time; }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        const StagedProblem<TapShape> lined(p, form(p).is_swapped, shape());
        const TapsLayout layout = best_tile<TapsLayout, Tile>(p, lined);
        if (layout.time == INFINITY)
            return schedule.refuse("strides and dilations that a tile can span");
        schedule_weights_lines<T>(layout, weights_lines<RESIDENT, Tiles, T>, schedule);
    }
};

// The instances of one kernel.
template <class T, int RESIDENT, class... Tiles>
using WeightsLinesRows = Table<WeightsLinesMethod<Tiles, RESIDENT, TapTiles<Tiles...>, T>...>;

} // namespace internal
} // namespace oriel

#endif
