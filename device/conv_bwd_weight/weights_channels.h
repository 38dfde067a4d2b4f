// Internal. The host side of gridwise_weights_channels.h.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHTS_CHANNELS_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHTS_CHANNELS_H

#include <oriel/device/conv_bwd_weight/channels_layout.h>

namespace oriel {
namespace internal {

ORIEL_OUTLINED const char *refuse_weights_channels(const oriel_problem &p) {
    if (const char *reason = refuse_boundary(p))
        return reason;
    const int64_t pack = channel_pack_bytes / int64_t(oriel_facts_of(p.dtype).bytes);
    const auto has_packs = [&](const oriel_strides &strides) {
        return strides.channel == 1 && oriel_strides_divide(&strides, &strides.channel, pack);
    };
    if (!p.aligned || p.out_channels != p.in_channels || p.in_channels % pack != 0 ||
        !has_packs(p.input) || !has_packs(p.output))
        return "one output for each channel, and channels last in aligned packs of 8 bytes";
    if (const char *reason = refuse_weight_sums(p))
        return reason;
    for (int a = 0; a < ORIEL_AXES; a++) {
        const SpacedAxis axis = spaced(p.axis[a]);
        if (!is_short_step(p.input.axis[a] * axis.spacing, p.dtype) ||
            !is_short_step(p.output.axis[a] * axis.outputs.step, p.dtype))
            return "taps and outputs that lie under 2^31 bytes apart";
    }
    return nullptr;
}

ORIEL_OUTLINED void lower_tiling(const TapLineLayout &layout, int splits, TapLineTiling &tiling) {
    const TapLineProblem &p = *layout.p;
    const int taps[] = {1, 1, p.line_taps}, outputs[] = {1, layout.sides[layout.rows], p.run};
    lower_axes(p, tiling.axis);
    for (int a = 0; a < ORIEL_AXES; a++) {
        tiling.taps[a] = p.spaced_axis[a].taps.runs(taps[a]);
        tiling.outputs[a] = p.spaced_axis[a].outputs.runs(outputs[a]);
    }
    tiling.spacing = divider(p.spaced_axis[ORIEL_W].spacing);
    tiling.packs = small_divider(layout.sides[layout.packs]);
    tiling.lines = small_divider(layout.sides[layout.lines]);
    tiling.pack_groups = divider(layout.groups(layout.packs));
    tiling.line_groups = divider(layout.groups(layout.lines));
    tiling.all_packs = int(p.packs());
    tiling.all_lines = int(p.lines());
    tiling.slides = int(layout.slides());
    tiling.splits = splits;
    tiling.teams = layout.team_tray().lowered();
}

template <class T>
ORIEL_OUTLINED void schedule_weights_channels(const TapLineLayout &layout,
                                              void (*kernel)(WeightsChannelsParams<T>),
                                              Schedule &schedule) {
    const TapLineProblem &p = *layout.p;
    if (layout.slides() > ORIEL_COORDINATE_LIMIT)
        return schedule.refuse("under 2^30 slides");
    const int64_t terms = layout.groups(layout.team) * layout.sides[layout.rows] * p.run;
    const WeightSplits<T> splits(p, layout.splits, terms, schedule);
    Launch<WeightsChannelsParams<T>> launch(schedule);
    auto &params = launch.params;
    lower_tiling(layout, splits.count(), params);
    lower_stepped(ORIEL_INPUT, p.input, params.input, launch);
    lower_stepped(ORIEL_GRAD, p.output, params.grad, launch);
    params.input_step = int(p.input_step() * sizeof(T));
    params.grad_step = int(p.grad_step() * sizeof(T));
    splits.lower_sums(params.sums, launch);
    launch.bind(params.wanted_bias, ORIEL_BIAS_GRAD);
    launch.may_start_early();
    launch.add(kernel, layout.owners() * splits.count(), layout.threads(),
               layout.team_tray().bytes());
    splits.finish();
}

template <class Tile, class T>
struct WeightsChannelsMethod : Method {
    static void label(Label &name) { name.start<T>("conv_bwd_channels").add("_", Tile::longer); }

    static const char *refusal(const oriel_problem &p) { return refuse_weights_channels(p); }

    static TapLineProblem lined(const oriel_problem &p, int along) {
        return {p, along, {Tile::shorter, Tile::longer, Tile::resident_threads}};
    }

    struct Form {
        int along;
        double time;
    };

    static Form quickest_form(const oriel_problem &p) {
        return remembered(p, [&] {
            Form best = {ORIEL_W, INFINITY};
            for (int a = ORIEL_W; a >= 0; a--) {
                const double time = TapLineLayout::choose(lined(p, a)).time;
                if (time < best.time)
                    best = {a, time};
            }
            return best;
        });
    }

    static double estimate(const oriel_problem &p) { return quickest_form(p).time; }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        const TapLineProblem p = lined(given, quickest_form(given).along);
        schedule_weights_channels<T>(best_tile<TapLineLayout, WeightsChannelsMethod>(given, p),
                                     weights_channels<Tile, T>, schedule);
    }
};

} // namespace internal
} // namespace oriel

#endif
