// Internal. The host side of gridwise_conv_sheets.h.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_CONV_SHEETS_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_CONV_SHEETS_H

#include <oriel/device/conv_fwd/filter/lines_tiling.h>
#include <oriel/device/conv_fwd/filter/sheets_layout.h>
#include <oriel/grid/filter/gridwise_conv_sheets.h>

namespace oriel {
namespace internal {

inline void lower_staging(const SheetsLayout &layout, SheetsStaging &params) {
    const PhasedAxis(&phased)[ORIEL_AXES] = layout.p->phased;
    lower_tiling(layout, params);
    params.row_step = divider(phased[ORIEL_H].step);
    params.turn_length = int(layout.length(ORIEL_D) * phased[ORIEL_D].phases);
    params.turns = layout.turns();
    params.line_numbers = small_divider(layout.lines());
    params.strand_places = small_divider(layout.strand_pitch());
    params.items = params.lines * layout.segments();
    params.segment_packs = layout.segment() / 4;
    params.line_length = layout.line_length();
    params.depths = int(layout.depths_offset());
    params.depth_count = layout.segments() * layout.segment();
    params.routes = int(layout.routes_offset());
}

template <class Tile, class T, class Epilogue>
struct ConvSheetsMethod : Method {
    static constexpr int longest_window = 32;
    static_assert(sizeof(Real<T>) == 4, "sheets are staged in f32");

    static void label(Label &name) {
        name.start<T, Epilogue>("conv_sheets").add("_", Tile::open).add("x", Tile::run);
    }

    static const char *refusal(const oriel_problem &p) {
        if (const char *reason = refuse_huge_filter(p))
            return reason;
        for (const oriel_axis &axis : p.axis)
            if (axis.window > longest_window)
                return "a window of up to 32 along each axis";
        return refuse_constant(p);
    }

    static LinesProblem problem(const OrientedFilter &p) {
        return {p,
                {Tile::run, Tile::longest, Tile::batch, Tile::threads, Tile::resident_blocks,
                 sizeof(float), Tile::open, false}};
    }

    static Orientation orient(const oriel_problem &p) {
        return quickest_orientation(p, [](const OrientedFilter &oriented) {
            return SheetsLayout::choose(problem(oriented)).time;
        });
    }

    static double estimate(const oriel_problem &p) { return orient(p).time; }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        const LinesProblem p = problem({given, orient(given).number});
        const SheetsLayout layout = best_tile<SheetsLayout, ConvSheetsMethod>(given, p);
        if (layout.time == INFINITY)
            return schedule.refuse("strides and dilations that a tile can span, and a filter that "
                                   "fits in shared memory");
        Launch<SheetsParams<Convolution<T, Epilogue>>> launch(schedule);
        launch.may_start_early();
        p.lower_operands(launch.params.op, launch);
        lower_staging(layout, launch.params);
        launch.add(conv_sheets<Tile, T, Epilogue>, layout.tiles(), layout.threads(),
                   int64_t(layout.shared_bytes()));
    }
};

} // namespace internal
} // namespace oriel

#endif
