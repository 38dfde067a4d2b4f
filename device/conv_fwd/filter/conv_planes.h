// Internal. The host side of gridwise_conv_planes.h.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_CONV_PLANES_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_CONV_PLANES_H

#include <oriel/device/conv_fwd/filter/planes_layout.h>

namespace oriel {
namespace internal {

// All but the label is the same for every type of input.
template <class Tile, class Epilogue>
struct ConvPlanesOfAnyInput : Method {
    typedef PlanesParams<Epilogue> Params;

    static PlanesProblem problem(const oriel_problem &p) { return {p, Tile()}; }

    static const char *refusal(const oriel_problem &given) {
        if (given.has_vector[ORIEL_D] && given.has_vector[ORIEL_H])
            return "no vector along D, or none along H";
        const PlanesProblem p = problem(given);
        if (oriel_max(p.planes(), p.inner_channels()) > ORIEL_COORDINATE_LIMIT)
            return "under 2^30 planes and channels";
        return p.refusal();
    }

    static PlanesLayout layout_of(const oriel_problem &given, const PlanesProblem &p) {
        return best_tile<PlanesLayout, ConvPlanesOfAnyInput>(given, p);
    }

    static double estimate(const oriel_problem &p) { return layout_of(p, problem(p)).time; }

    static void lower_planes(const PlanesProblem &p, Params &params) {
        Digit digits[3];
        order_digits({p.axis[ORIEL_D].out, p.outer_channels(), p.samples},
                     {p.output.axis[ORIEL_D], p.output.channel, p.output.sample}, digits);
        params.plane_depth = digits[0];
        params.plane_channel = digits[1];
        params.plane_sample = digits[2];
        params.inner_channels = int(p.inner_channels());
        params.planes = int(p.planes());
    }

    static void lower_tiles(const PlanesLayout &layout, Params &params) {
        Digit digits[PlanesLayout::side_count];
        order_digits({layout.tiles(PlanesLayout::CHANNELS), layout.tiles(PlanesLayout::RUNS),
                      layout.tiles(PlanesLayout::STEPS), layout.tiles(PlanesLayout::PLANES)},
                     {0, 1, 2, 3}, digits);
        params.channel_tile = digits[PlanesLayout::CHANNELS];
        params.column_tile = digits[PlanesLayout::RUNS];
        params.row_tile = digits[PlanesLayout::STEPS];
        params.plane_tile = digits[PlanesLayout::PLANES];
        params.tile_columns = layout.columns();
        params.tile_rows = layout.sides[PlanesLayout::STEPS] * planes_run;
        params.tile_planes = layout.sides[PlanesLayout::PLANES];
        params.tile_channels = small_divider(layout.sides[PlanesLayout::CHANNELS]);
        params.staged_columns = small_divider(layout.staged_columns());
        params.runs = small_divider(layout.sides[PlanesLayout::RUNS]);
        params.warming_rows = layout.p->warming_steps() * planes_run;
        params.tray = layout.tray();
        params.tray_row_pitch = layout.tray_row_pitch();
        params.tray_sheet_pitch = layout.p->row_words(layout.columns());
    }

    static void schedule_tiles(const PlanesLayout &layout, Schedule &schedule) {
        if (layout.time == INFINITY)
            return schedule.refuse("a tile that fits in shared memory");
        Launch<Params> launch(schedule);
        launch.may_start_early();
        layout.p->lower_operands(launch.params.op, launch);
        lower_planes(*layout.p, launch.params);
        lower_tiles(layout, launch.params);
        launch.add(conv_planes<Tile, Epilogue>, layout.blocks(), layout.threads(),
                   layout.shared_bytes());
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        schedule_tiles(layout_of(p, problem(p)), schedule);
    }
};

template <class Tile, class T, class Epilogue>
struct ConvPlanesMethod : ConvPlanesOfAnyInput<Tile, Epilogue> {
    static void label(Label &name) {
        name.start<T, Epilogue>("conv_planes").add("_taps", Tile::longest);
    }
};

} // namespace internal
} // namespace oriel

#endif
