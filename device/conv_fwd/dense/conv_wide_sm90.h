// Internal. The host side of gridwise_conv_wide_sm90.h.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_CONV_WIDE_SM90_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_CONV_WIDE_SM90_H

#include <oriel/device/conv_fwd/dense/conv_matrix_sm90.h>
#include <oriel/device/conv_fwd/dense/wide_maps.h>
#include <oriel/device/core/remembered.h>
#include <oriel/grid/dense/gridwise_conv_wide_sm90.h>

namespace oriel {
namespace internal {

// A map has no place for folded taps.
inline DenseProblem wide_problem(const oriel_problem &given) {
    return {given, DenseProblem::unfolded};
}

inline const char *refuse_wide(const oriel_problem &p) {
    if (p.groups > 1)
        return "one group";
    for (const oriel_axis &axis : p.axis)
        if (axis.stride > longest_box_step)
            return "strides up to 8";
    return oriel_has_boundary(&p) ? "padding with zeros" : refuse_maps(wide_problem(p));
}

// `own` must be the `wide_problem` of `given`.
inline WideLayout wide_layout(const oriel_problem &given, const DenseProblem &own) {
    WideLayout layout = remembered(given, [&] { return WideLayout::choose(own); });
    layout.p = &own;
    return layout;
}

// Weights that are not aligned, which only a run can tell, take the `Portable` method.
template <class Portable, class T, class Epilogue>
struct ConvWideSm90Method : Method {
    typedef WideParams<T, Epilogue> Params;
    typedef Portable Substitute;

    static void label(Label &name) { name.start<T, Epilogue>("conv_wide_sm90"); }

    static const char *refusal(const oriel_problem &p) {
        const char *reason = Portable::refusal(p);
        reason = reason ? reason : refuse_wide(p);
        reason = reason ? reason : refuse_all_but_hopper<Params, conv_wide_sm90<T, Epilogue>>(p);
        return reason || can_encode_tensor_maps() ? reason : "a driver as new as the CUDA runtime";
    }

    static double estimate(const oriel_problem &p) {
        return wide_layout(p, wide_problem(p)).microseconds();
    }

    // Each panel starts on a multiple of 8 rows, the period of the swizzle.
    static void lay_out_panels(const WideLayout &layout, Params &params) {
        const int places = layout.row_places() * layout.box[ORIEL_H];
        const int inputs = places + int(layout.extra_rows()) * layout.row_places();
        const int across =
            layout.has_channels_first() ? layout.box[ORIEL_W] / WideTile::row_places : 1;
        const int deep = WideTile::warpgroup_channels / layout.depth();
        const int tray_rows = int(oriel_round_up(layout.places(), tile_columns));
        params.input_panels = {across, inputs / across * tma_row_bytes, inputs * tma_row_bytes};
        params.output_panels = {across * deep, tray_rows / across * tma_row_bytes,
                                places * deep * tma_row_bytes};
    }

    // As many steps under way as fit, with a slot of inputs for each stage that they can touch.
    static void lay_out_pipelines(const WideLayout &layout, Params &params) {
        params.trays = {1024, warpgroups, params.output_panels.count * params.output_panels.pitch};
        for (int slots = Pipeline::most_slots;; slots--) {
            params.weights = {params.trays.end(), slots, WideTile::channels * tma_row_bytes};
            params.inputs = {params.weights.end(), ceil_div(slots - 1, layout.band) + 1,
                             int(oriel_round_up(layout.input_places(), 8)) * tma_row_bytes};
            if (params.inputs.end() <= layout.p->device.shared_bytes)
                return;
        }
    }

    static void lower_stages(const WideLayout &layout, Params &params) {
        params.stages.chunks = divider(layout.chunks());
        for (int a = 0; a < ORIEL_AXES; a++)
            params.stages.along[a] = divider(layout.bands(a));
        params.stage_count = int(layout.stages());
        params.band = layout.band;
        params.weight_bytes = layout.weight_rows() * tma_row_bytes;
        params.tap_slices = layout.band == 1 ? 0
                                             : int(layout.p->axis[ORIEL_H].dilation) *
                                                   layout.row_places() * WideTile::row_slices;
    }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        if (!schedule.has_aligned_weight())
            return schedule.refuse("aligned weights");
        const DenseProblem p = wide_problem(given);
        const WideLayout layout = wide_layout(given, p);
        Launch<Params> launch(schedule);
        Params &params = launch.params;
        lower(p, params.op, launch);
        params.out_channels = int(p.out_channels);
        params.boxes = number_boxes(p, layout.box, WideTile::channels);
        params.places = layout.places();
        params.has_channels_first = layout.has_channels_first();
        lower_stages(layout, params);
        lay_out_panels(layout, params);
        lay_out_pipelines(layout, params);
        launch.may_start_early();
        launch.add(conv_wide_sm90<T, Epilogue>, least(params.boxes.count, p.device.compute_units),
                   WideTile::threads, params.inputs.end(), WideMaps::of(layout));
    }
};

} // namespace internal
} // namespace oriel

#endif
