// Internal. The host side of gridwise_conv_lines.h.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_CONV_LINES_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_CONV_LINES_H

#include <oriel/device/conv_fwd/filter/lines_tiling.h>

namespace oriel {
namespace internal {

template <class Tile, class T, class Epilogue>
struct ConvLinesMethod : Method {
    typedef LinesParams<Convolution<T, Epilogue>> Params;

    static void label(Label &name) { name.start<T, Epilogue>("conv_lines").add("_", Tile::run); }

    static const char *refusal(const oriel_problem &p) { return refuse_huge_filter(p); }

    static LinesProblem problem(const OrientedFilter &p) {
        return {p,
                {Tile::run, Tile::longest, Tile::batch, Tile::threads, Tile::resident_blocks,
                 sizeof(Real<T>)}};
    }

    static Orientation orient(const oriel_problem &p) {
        return quickest_orientation(p, [](const OrientedFilter &oriented) {
            return LinesLayout::choose(problem(oriented)).time;
        });
    }

    static double estimate(const oriel_problem &p) { return orient(p).time; }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        const LinesProblem oriented = problem({p, orient(p).number});
        const LinesLayout layout = best_tile<LinesLayout, ConvLinesMethod>(p, oriented);
        if (layout.time == INFINITY)
            return schedule.refuse("strides and dilations that a tile can span");
        Launch<Params> launch(schedule);
        launch.may_start_early();
        oriented.lower_operands(launch.params.op, launch);
        lower_tiling(layout, launch.params);
        launch.params.pad_value = Real<T>(p.pad_value);
        launch.add(conv_lines<Tile, T, Epilogue>, layout.blocks(), layout.threads(),
                   int64_t(layout.shared_bytes()));
    }
};

} // namespace internal
} // namespace oriel

#endif
