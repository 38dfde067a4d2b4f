// Internal. The host side of gridwise_weights_wide_sm90.h.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHTS_WIDE_SM90_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHTS_WIDE_SM90_H

#include <oriel/device/conv_bwd_weight/wide_layout.h>
#include <oriel/device/conv_bwd_weight/wide_maps.h>
#include <oriel/device/conv_fwd/dense/conv_matrix_sm90.h>
#include <oriel/device/core/remembered.h>
#include <oriel/grid/backward/gridwise_weights_wide_sm90.h>

namespace oriel {
namespace internal {

template <class T>
struct WeightsWideMethod : Method {
    typedef WideWeightsParams<T> Params;
    typedef WideWeightsTile Tile;

    static void label(Label &name) { name.start<T>("conv_bwd_panels_sm90"); }

    static const char *refusal(const oriel_problem &p) {
        if (p.groups > 1)
            return "one group";
        const char *reason = refuse_inexact<T>(p);
        reason = reason ? reason : refuse_weight_sums(p);
        reason = reason ? reason : refuse_panels(p);
        return reason ? reason : refuse_all_but_tma<Params, weights_wide_sm90<T>>(p);
    }

    static WideWeightsLayout lay_out(const oriel_problem &p) {
        WideWeightsLayout layout = remembered(p, [&] { return WideWeightsLayout::choose(p); });
        layout.p = &p;
        return layout;
    }

    static double estimate(const oriel_problem &p) { return lay_out(p).time; }

    static void lower_layout(const WideWeightsLayout &layout, Params &params) {
        const oriel_problem &p = *layout.p;
        lower_axes(p, params.axis);
        params.in_channels = int(p.in_channels);
        params.out_channels = int(p.out_channels);
        params.has_channels_first = layout.has_channels_first();
        params.is_planar = has_one_plane(p);
        params.column_blocks = divider(layout.column_blocks());
        params.row_blocks = divider(layout.row_blocks());
        params.row_units = layout.row_units();
        params.column_units = layout.column_units;
        params.panels = number_boxes(weights_of_channel(p), {1, 1, 1}, layout.side());
        params.boxes = number_boxes(layout.places(), {1, 1, layout.box_width()}, 0);
        params.stages = int(layout.stages());
        params.stage_boxes = layout.stage_boxes();
        const int slot_bytes = (params.row_units + params.column_units) * Tile::unit_bytes;
        const int slots = (p.device.shared_bytes - Tile::slots_at) / slot_bytes;
        params.pipeline = {Tile::slots_at, least(slots, int(Pipeline::most_slots)), slot_bytes};
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        const WideWeightsLayout layout = lay_out(p);
        const WeightSplits<Exact<T>> splits(p, layout.splits, weight_terms(p), schedule);
        Launch<Params> launch(schedule);
        Params &params = launch.params;
        launch.bind(params.input, ORIEL_INPUT);
        launch.bind(params.grad, ORIEL_GRAD);
        launch.bind(params.wanted_bias, ORIEL_BIAS_GRAD);
        splits.lower_sums(params.sums, launch);
        params.splits = splits.count();
        lower_layout(layout, params);
        launch.may_start_early();
        launch.add(weights_wide_sm90<T>, layout.owners() * splits.count(), Tile::threads,
                   params.pipeline.end(), PanelMaps::of(p));
        splits.finish();
    }
};

} // namespace internal
} // namespace oriel

#endif
