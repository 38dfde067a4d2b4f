// Internal. The host side of gridwise_weights_squares.h.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHTS_SQUARES_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHTS_SQUARES_H

#include <oriel/device/conv_bwd_weight/squares_layout.h>

namespace oriel {
namespace internal {

ORIEL_OUTLINED const char *refuse_weights_squares(const oriel_problem &p, int side) {
    for (int a = ORIEL_H; a < ORIEL_AXES; a++) {
        const oriel_axis &axis = p.axis[a];
        if (!has_window(axis, side, 1) || axis.pad_before != side / 2 || axis.out != axis.in)
            return "its own window along H and W, with a stride of 1 and half of it as padding";
    }
    if (const char *reason = refuse_boundary(p))
        return reason;
    const auto has_packs = [](const oriel_strides &strides) {
        const int64_t &step = strides.axis[ORIEL_W];
        return step == 1 && oriel_strides_divide(&strides, &step, square_columns);
    };
    if (!p.aligned || p.out_channels != p.in_channels || p.axis[ORIEL_W].in % square_columns != 0 ||
        !has_packs(p.input) || !has_packs(p.output))
        return "one output for each channel, and rows in aligned packs of 4";
    return refuse_weight_sums(p);
}

ORIEL_OUTLINED void lower_tiling(const SquareLayout &layout, int splits, SquaresTiling &tiling) {
    const SquareProblem &p = *layout.p;
    tiling.depth = lower_axis<int>(p.axis[ORIEL_D]);
    tiling.height = int(p.axis[ORIEL_H].in);
    tiling.width = int(p.axis[ORIEL_W].in);
    tiling.packs = divider(p.packs());
    tiling.planes = divider(p.axis[ORIEL_D].out);
    tiling.strip_turns = divider(layout.groups(layout.team));
    tiling.strip_rows = layout.rows();
    tiling.turns = int(layout.turns().turns);
    tiling.samples = int(p.samples);
    tiling.team = small_divider(layout.sides[layout.team]);
    tiling.tap_groups = divider(layout.groups(layout.tap_planes));
    tiling.channels = divider(p.out_channels);
    tiling.tap_planes = layout.sides[layout.tap_planes];
    tiling.splits = splits;
    tiling.teams = layout.team_tray().lowered();
}

template <class T>
ORIEL_OUTLINED void schedule_weights_squares(const SquareLayout &layout,
                                             void (*kernel)(WeightsSquaresParams<T>),
                                             Schedule &schedule) {
    const oriel_problem &p = *layout.p;
    if (layout.slides() * layout.strips() > ORIEL_COORDINATE_LIMIT)
        return schedule.refuse("under 2^30 slides");
    const int64_t terms = layout.turns().turns * layout.rows() * square_columns;
    const WeightSplits<T> splits(p, layout.splits, terms, schedule);
    Launch<WeightsSquaresParams<T>> launch(schedule);
    auto &params = launch.params;
    lower_tiling(layout, splits.count(), params);
    lower_stepped(ORIEL_INPUT, p.input, params.input, launch);
    lower_stepped(ORIEL_GRAD, p.output, params.grad, launch);
    splits.lower_sums(params.sums, launch);
    launch.may_start_early();
    launch.add(kernel, layout.owners() * splits.count(), layout.threads(),
               layout.team_tray().bytes());
    splits.finish();
}

template <class Tile, class T>
struct WeightsSquaresMethod : Method {
    static void label(Label &name) { name.start<T>("conv_bwd_squares").add("_k", Tile::side); }

    static const char *refusal(const oriel_problem &p) {
        return refuse_weights_squares(p, Tile::side);
    }

    static double estimate(const oriel_problem &p) {
        return remembered(p, [&] { return SquareLayout::choose({p, Tile()}).time; });
    }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        const SquareProblem p(given, Tile());
        schedule_weights_squares<T>(best_tile<SquareLayout, Tile>(given, p),
                                    weights_squares<Tile, T>, schedule);
    }
};

} // namespace internal
} // namespace oriel

#endif
