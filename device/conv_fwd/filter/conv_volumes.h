// Internal. The host side of gridwise_conv_volumes.h.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_CONV_VOLUMES_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_CONV_VOLUMES_H

#include <oriel/device/conv_fwd/filter/volumes_layout.h>

namespace oriel {
namespace internal {

// All but the label is the same for every type of input.
template <class Tile, class Epilogue>
struct ConvVolumesOfAnyInput : Method {
    static VectorsProblem problem(const oriel_problem &p) { return {p, Tile()}; }

    static const char *refusal(const oriel_problem &p) {
        if (!p.has_vector[ORIEL_D] || !p.has_vector[ORIEL_H])
            return "vectors along D and H";
        return problem(p).refusal();
    }

    static VolumesLayout layout_of(const oriel_problem &given, const VectorsProblem &p) {
        return best_tile<VolumesLayout, ConvVolumesOfAnyInput>(given, p);
    }

    static double estimate(const oriel_problem &p) { return layout_of(p, problem(p)).time; }

    static void schedule_tiles(const VolumesLayout &layout, Schedule &schedule) {
        if (layout.time == INFINITY)
            return schedule.refuse("a tile that fits in shared memory");
        Launch<VolumesParams<Epilogue>> launch(schedule);
        launch.may_start_early();
        VolumesParams<Epilogue> &params = launch.params;
        layout.p->lower_operands(params.op, launch);
        params.tiles = number_boxes(
            *layout.p, {layout.length(ORIEL_D), layout.length(ORIEL_H), layout.length(ORIEL_W)},
            oriel_is_channels_last(layout.p) ? 1 : 0);
        params.staged_columns = small_divider(layout.staged_columns());
        params.runs = small_divider(layout.sides[ORIEL_W]);
        params.staged_rows = layout.staged_rows();
        params.staged_planes = layout.staged_planes();
        params.column_tray = layout.column_tray();
        params.column_pitch = layout.column_pitch();
        params.row_tray = layout.row_tray();
        params.row_pitch = layout.row_pitch();
        params.squares = layout.squares();
        launch.add(conv_volumes<Tile, Epilogue>, layout.blocks(), layout.threads(),
                   layout.shared_bytes());
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        schedule_tiles(layout_of(p, problem(p)), schedule);
    }
};

template <class Tile, class T, class Epilogue>
struct ConvVolumesMethod : ConvVolumesOfAnyInput<Tile, Epilogue> {
    static void label(Label &name) {
        name.start<T, Epilogue>("conv_volumes").add("_taps", Tile::longest);
    }
};

} // namespace internal
} // namespace oriel

#endif
