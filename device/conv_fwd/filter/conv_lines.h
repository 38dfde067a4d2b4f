// Internal. The host side of gridwise_conv_lines.h.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_CONV_LINES_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_CONV_LINES_H

#include <oriel/device/conv_fwd/filter/lines_layout.h>
#include <oriel/device/conv_fwd/filter/lines_tiling.h>
#include <oriel/device/core/splits.h>
#include <oriel/grid/filter/gridwise_conv_lines.h>

namespace oriel {
namespace internal {

inline void lower_staging(const LinesLayout &layout, LinesStaging &params) {
    const PhasedAxis &depth = layout.p->phased[ORIEL_D];
    lower_tiling(layout, params);
    params.bands = int(layout.all_bands());
    params.team_spacing = uint16_t(layout.busy_threads() / params.team);
    params.segment = layout.segment();
    params.segments = layout.strands() * layout.segments();
    params.sharers = layout.sharers;
    params.strand_spacing = divider(depth.step * depth.spacing);
    params.input_step = int(layout.p->input_step(depth));
}

// With SPLITS, several blocks share out each window. That is an instance of its own, so that a run
// with no workspace gets a tile that was chosen for it.
template <class Tile, class T, class Epilogue, bool SPLITS = false>
struct ConvLinesMethod : Method {
    typedef Convolution<T, Epilogue> Operands;
    static_assert(Tile::can_split || !SPLITS, "the kernel must be compiled for splits");

    static void label(Label &name) {
        name.start<T, Epilogue>("conv_lines").add("_", Tile::run).add(SPLITS ? "_split" : "");
    }

    // Having few outputs also keeps the workspace small.
    static const char *refusal(const oriel_problem &p) {
        if (const char *reason = refuse_huge_filter(p))
            return reason;
        const int64_t taps =
            p.axis[ORIEL_D].window * p.axis[ORIEL_H].window * p.axis[ORIEL_W].window;
        const bool is_worth_splitting =
            taps >= 256 && oriel_outputs(&p) <= int64_t(p.device.compute_units) * 1024;
        return SPLITS && !is_worth_splitting ? "few outputs, and hundreds of taps" : nullptr;
    }

    static LinesProblem problem(const OrientedFilter &p) {
        return {p,
                {Tile::run, Tile::longest, Tile::batch, Tile::threads, Tile::resident_blocks,
                 sizeof(Real<T>), 0, SPLITS}};
    }

    static Orientation orient(const oriel_problem &p) {
        return quickest_orientation(p, [](const OrientedFilter &oriented) {
            return LinesLayout::choose(problem(oriented)).time;
        });
    }

    static double estimate(const oriel_problem &p) { return orient(p).time; }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        const LinesProblem p = problem({given, orient(given).number});
        const LinesLayout layout = best_tile<LinesLayout, ConvLinesMethod>(given, p);
        if (layout.time == INFINITY)
            return schedule.refuse("strides and dilations that a tile can span");
        if (SPLITS && !schedule.has_workspace())
            return schedule.refuse("a workspace");
        const Splits<Operands> splits(p, layout.splits(), schedule);
        Launch<LinesParams<Operands, Tile::can_split>> launch(schedule);
        launch.may_start_early();
        p.lower_operands(launch.params.op, launch);
        lower_staging(layout, launch.params);
        launch.params.pad_value = Real<T>(p.pad_value);
        lower_partials(splits, launch);
        launch.add(conv_lines<Tile, T, Epilogue>, layout.blocks(), layout.threads(),
                   int64_t(layout.shared_bytes()));
        finish(splits, Flag<SPLITS>());
    }

    static void lower_partials(const Splits<Operands> &splits,
                               Launch<LinesParams<Operands, true>> &launch) {
        splits.lower_partials(launch.params.own_partials, launch);
    }
    static void lower_partials(const Splits<Operands> &, Launch<LinesParams<Operands, false>> &) {}

    // Only a method that splits has the kernel for this compiled.
    template <bool>
    struct Flag {};
    static void finish(const Splits<Operands> &splits, Flag<true>) { splits.finish(); }
    static void finish(const Splits<Operands> &, Flag<false>) {}
};

} // namespace internal
} // namespace oriel

#endif
