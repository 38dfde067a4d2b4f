// Internal. The host side of gridwise_conv_wide_sm90.h.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_CONV_WIDE_SM90_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_CONV_WIDE_SM90_H

#include <oriel/device/conv_fwd/dense/conv_matrix_sm90.h>
#include <oriel/device/conv_fwd/dense/wide_estimate.h>
#include <oriel/device/conv_fwd/dense/wide_maps.h>
#include <oriel/device/core/remembered.h>
#include <oriel/grid/dense/gridwise_conv_wide_sm90.h>

namespace oriel {
namespace internal {

inline const char *refuse_wide(const oriel_problem &p) {
    for (const oriel_axis &axis : p.axis)
        if (axis.stride > longest_box_step)
            return "strides up to 8";
    if (oriel_has_boundary(&p))
        return "padding with zeros";
    const char *reason = refuse_dense(p, WideTile::warpgroup_channels);
    return reason ? reason : refuse_maps(WideProblem(p));
}

inline const char *refuse_wide_groups(const WideProblem &p) {
    if (p.groups == 1 || p.has_channels_first())
        return "several groups, and channels last";
    const bool fills_rows = p.group_inputs % p.row_elements == 0 &&
                            p.in_channels * p.element_bytes % ORIEL_PACK_BYTES == 0;
    return fills_rows && p.keeps_to_a_group(WideTile::warpgroup_channels)
               ? nullptr
               : "channels in whole packs, and groups that merge into multiples of 64";
}

inline WideLayout wide_layout(const oriel_problem &given) {
    return remembered(given, [&] { return choose_wide_layout(WideProblem(given)); });
}

inline void lower_phases(const oriel_axis &axis, WidePhase (&phases)[1]) {
    phases[0] = {0, -int(axis.pad_before), 0, int(axis.window)};
}

inline void lower_phases(const oriel_axis &transposed, WidePhase (&phases)[longest_box_step]) {
    oriel_axis axis = transposed;
    axis.in = transposed.out;
    axis.out = transposed.in;
    for (int first = 0; first < oriel_min(axis.stride, axis.in); first++) {
        const Phase phase(axis, first);
        int i = first;
        for (; i > 0 && phases[i - 1].taps < phase.forward.window; i--)
            phases[i] = phases[i - 1];
        phases[i] = {first, int(phase.skipped - phase.forward.pad_before),
                     int(axis.window - 1 - phase.first_tap), int(phase.forward.window)};
    }
}

inline void lower_groups(const WideProblem &, const WideLayout &, OneWideGroup &, Bindings &) {}

template <class T>
void lower_groups(const WideProblem &p, const WideLayout &layout, WideGroups<T> &groups,
                  Bindings &launch) {
    groups.channels = p.lower_groups();
    groups.group_outputs = divider(p.group_outputs);
    groups.box_width = divider(layout.box[ORIEL_W]);
    groups.box_depth = divider(layout.box[ORIEL_D]);
    groups.box_places = layout.box_places();
    lower_tensor(ORIEL_INPUT, p.input, groups.op.input, launch);
    lower_tensor(ORIEL_WEIGHT, p.weight, groups.op.weight, launch);
    lower_axes(p, groups.op.axis);
}

template <class T, class Epilogue, WideForm FORM>
struct WideMethod : Method {
    typedef WideParams<T, Epilogue, FORM> Params;

    static const char *device_refusal(const oriel_problem &p) {
        const char *reason = refuse_inexact<T>(p);
        return reason ? reason : refuse_all_but_tma<Params, conv_wide_sm90<T, Epilogue, FORM>>(p);
    }

    static const char *refusal(const oriel_problem &p) {
        if (const char *reason = device_refusal(p))
            return reason;
        if (!Params::is_grouped)
            return p.groups > 1 ? "one group" : refuse_wide(p);
        const char *reason = refuse_wide(p);
        return reason ? reason : refuse_wide_groups(WideProblem(p));
    }

    static double estimate(const oriel_problem &p) { return wide_layout(p).time; }

    static void lay_out_memory(const WideProblem &p, const WideLayout &layout, Params &params) {
        const int input_bytes = layout.input_rows(p) * tma_row_bytes;
        const int across = p.has_channels_first() ? layout.box[ORIEL_W] / p.row_elements : 1;
        const int deep = p.has_channels_first() ? 1 : WideTile::warpgroup_channels / p.row_elements;
        params.weights = {layout.weights(p),
                          0,
                          {p.transposes_weights() ? layout.consumers : 1,
                           WideTile::warpgroup_channels * tma_row_bytes,
                           layout.weight_rows(p) * tma_row_bytes}};
        params.inputs = {layout.inputs(p),
                         WideTile::pipeline_barrier_bytes,
                         {across, input_bytes / across, input_bytes}};
        params.trays = layout.trays(p);
        params.output_panels = {across * deep, params.trays.slot_bytes / (across * deep),
                                layout.box_places() * WideTile::warpgroup_channels *
                                    p.element_bytes};
    }

    static void lower_jobs(const WideProblem &p, const WideLayout &layout, Params &params) {
        const int64_t boxes = layout.boxes(p), blocks = layout.blocks(p);
        params.boxes = number_boxes(p.largest_phase(), layout.box, layout.channels());
        params.jobs = int(boxes * p.phases);
        params.full_sweeps = int(boxes / blocks);
        params.sweep_jobs = divider(blocks * p.phases);
        params.sweep_boxes = divider(blocks);
        params.last_sweep_boxes = divider(oriel_max(boxes % blocks, 1));
        for (int a = 0; a < ORIEL_AXES; a++) {
            const AxisPhases &axis = p.phased[a];
            params.axis[a] = {int(axis.output_step), int(axis.input_step), int(axis.dilation),
                              int(axis.tap_step),    divider(axis.phases), {}};
            lower_phases(p.axis[a], params.axis[a].phases);
        }
    }

    static void lower_steps(const WideProblem &p, const WideLayout &layout, Params &params) {
        params.out_channels = int(p.out_channels);
        params.chunks = int(p.chunks());
        params.consumers = layout.consumers;
        params.places = layout.places();
        params.has_channels_first = p.has_channels_first();
        params.keeps_weights = layout.keeps_weights;
        params.is_banded = layout.band > 1;
        params.tap_slices = params.is_banded ? int(p.phased[ORIEL_H].dilation) *
                                                   layout.row_places() * WideTile::row_slices
                                             : 0;
    }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        if (!schedule.has_aligned_weight())
            return schedule.refuse("aligned weights");
        const WideProblem p(given);
        const WideLayout layout = wide_layout(given);
        if (layout.boxes(p) * p.phases > ORIEL_COORDINATE_LIMIT)
            return schedule.refuse("under 2^30 boxes");
        Launch<Params> launch(schedule);
        Params &params = launch.params;
        launch.bind(params.input_data, ORIEL_INPUT);
        launch.bind(params.weight_data, ORIEL_WEIGHT);
        lower_output_stage(p, params.stage, launch);
        lower_jobs(p, layout, params);
        lower_steps(p, layout, params);
        lower_groups(p, layout, params.groups, launch);
        lay_out_memory(p, layout, params);
        launch.may_start_early();
        launch.add(conv_wide_sm90<T, Epilogue, FORM>, layout.blocks(p),
                   layout.consumers * warpgroup_threads + WideTile::producer_threads,
                   params.inputs.slots.end(), WideMaps::of(p, layout));
    }
};

// Weights that are not aligned, which only a run can tell, take the `Portable` method.
template <class Portable, class T, class Epilogue>
struct ConvWideSm90Method : WideMethod<T, Epilogue, WideForm::FORWARD> {
    typedef Portable Substitute;

    static void label(Label &name) { name.start<T, Epilogue>("conv_wide_sm90"); }
};

} // namespace internal
} // namespace oriel

#endif
