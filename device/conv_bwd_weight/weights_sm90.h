// Internal. The host side of gridwise_weights_sm90.h.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHTS_SM90_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHTS_SM90_H

#include <oriel/device/conv_bwd_weight/sm90_layout.h>
#include <oriel/device/conv_bwd_weight/weights_matrix.h>
#include <oriel/device/conv_fwd/dense/conv_matrix_sm90.h>
#include <oriel/device/core/remembered.h>
#include <oriel/grid/backward/gridwise_weights_sm90.h>

namespace oriel {
namespace internal {

template <class T>
void lower_copy(const MergedProblem &p, const CopiedBox &box, int table_at, BoxCopy<T> &copy) {
    for (int a = 0; a < ORIEL_AXES; a++) {
        copy.axis[a].length = box.lengths[a];
        copy.axis[a].spacing = box.spacings[a];
    }
    copy.samples = box.samples;
    copy.tensor_samples = int(p.samples);
    copy.piece = box.piece;
    copy.pieces = number_boxes({1, box.samples, box.lengths[0], box.lengths[1], box.lengths[2]},
                               {1, 1, most(box.piece, 1)}, 0);
    copy.listed = box.listed();
    copy.table_at = table_at;
    copy.slices = divider(box.slices);
    copy.slice_pairs = divider(ceil_div(box.slices, 2));
    copy.spacing = copying_threads / box.slices;
}

template <class T>
void lower_copies(const MergedProblem &p, const HopperWeightsLayout &layout,
                  Launch<HopperWeightsParams<T>> &launch) {
    BoxCopy<T> &halo = launch.params.copies[HALO_COPY], &grad = launch.params.copies[GRAD_COPY];
    const auto after = [](const BoxCopy<T> &copy) {
        return copy.table_at + copy.listed * int(sizeof(ListedPlace));
    };
    lower_stepped(ORIEL_INPUT, p.input, halo.tensor, launch);
    lower_stepped(ORIEL_GRAD, p.output, grad.tensor, launch);
    lower_copy(p, layout.halo, place_tables_at, halo);
    lower_copy(p, layout.grad, after(halo), grad);
    launch.params.window_table_at = after(grad);
    for (int a = 0; a < ORIEL_AXES; a++) {
        halo.axis[a].stride = int(p.axis[a].stride);
        halo.axis[a].start = -int(p.axis[a].pad_before) - (a == ORIEL_W ? layout.shift : 0);
        halo.axis[a].tensor_length = int(p.axis[a].in);
        grad.axis[a].stride = 1;
        grad.axis[a].tensor_length = int(p.axis[a].out);
    }
    halo.start = layout.halo_at(p);
    halo.place_bytes = layout.place_bytes();
    halo.eight_slices_bytes = grad.place_bytes = 128;
    grad.eight_slices_bytes = layout.grad.staged() * 128;
    grad.swizzle = 7;
    grad.spacing -= grad.spacing % 8;
}

// The rows of a block, and where they lie in the halo.
template <class T>
void lower_rows(const MergedProblem &p, const HopperWeightsLayout &layout,
                HopperWeightsParams<T> &params) {
    const int *taps = layout.taps, channels = layout.slices * 8;
    const Lengths shape = {1, channels, taps[ORIEL_D], taps[ORIEL_H], taps[ORIEL_W]};
    params.row_boxes = number_boxes(weights_of_channel(p), layout.taps, channels);
    params.row_slices = number_boxes(shape, {1, 1, 1}, 8);
    params.stored_rows = number_boxes(shape, {1, 1, 1}, params.sums.strides.channel == 1);
    params.rows = divider(params.stored_rows.count);
    params.tiers = layout.tiers();
    params.column_pitch = column_pitch(p.most_tiers / warpgroups);

    int bytes = layout.place_bytes();
    params.first_window = layout.halo_at(p) + layout.shift * bytes;
    for (int a = ORIEL_W, rows = channels; a >= 0;
         rows *= taps[a], bytes *= layout.halo.lengths[a--]) {
        const HaloAxis axis = layout.halo_axis(p, a);
        const int pitch = axis.spacing / layout.halo.spacings[a] * bytes;
        params.output_bytes[a] = axis.step * pitch;
        params.tap_bytes[a] = axis.tap_step * pitch;
        params.tap_rows[a] = rows;
        params.window[a] = int(p.axis[a].window);
        params.dilation[a] = int(p.axis[a].dilation);
    }
    params.sample_bytes = bytes;
}

// Which block has which sums, and the boxes that it goes through.
template <class T>
void lower_jobs(const MergedProblem &p, int64_t own_groups, const HopperWeightsLayout &layout,
                HopperWeightsParams<T> &params) {
    const int *box = layout.box;
    params.columns = p.columns;
    params.column_blocks = divider(p.column_blocks());
    params.groups = divider(p.groups);
    params.group_inputs = int(p.inputs());
    params.group_outputs = int(p.outputs());
    params.own_inputs = divider(p.in_channels / own_groups);
    params.own_outputs = int(p.out_channels / own_groups);
    params.boxes = number_boxes(layout.grad_shape(p), layout.box, layout.samples);
    params.box_places =
        number_boxes({1, layout.samples, box[ORIEL_D], box[ORIEL_H], box[ORIEL_W]}, {1, 1, 1}, 0);
    params.places = layout.places();
    params.windows_at = layout.windows_at(p);
    params.pipeline = {layout.slots_at(), layout.slots, layout.slot_bytes(p)};
}

template <class T>
struct WeightsSm90Method : Method {
    typedef HopperWeightsParams<T> Params;

    static void label(Label &name) { name.start<T>("conv_bwd_matrix_sm90"); }

    static const char *refusal(const oriel_problem &p) {
        if (const char *reason = WeightsMatrix<T>::refusal(p))
            return reason;
        if (oriel_has_boundary(&p))
            return "padding with zeros";
        return refuse_all_but_hopper<Params, weights_sm90<T>>(p);
    }

    static HopperWeightsLayout layout_of(const oriel_problem &p) {
        return remembered(p, [&] { return HopperWeightsLayout::choose(p); });
    }

    static double estimate(const oriel_problem &p) { return layout_of(p).microseconds; }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        const HopperWeightsLayout layout = layout_of(given);
        const MergedProblem p(given, layout.columns);
        if (layout.boxes(p) > ORIEL_COORDINATE_LIMIT)
            return schedule.refuse("under 2^30 boxes");
        const WeightSplits<T> splits(given, layout.splits, weight_terms(p), schedule);

        Launch<Params> launch(schedule);
        Params &params = launch.params;
        splits.lower_sums(params.sums, launch);
        launch.bind(params.wanted_bias, ORIEL_BIAS_GRAD);
        params.splits = splits.count();
        lower_copies(p, layout, launch);
        lower_rows(p, layout, params);
        lower_jobs(p, given.groups, layout, params);
        launch.may_start_early();
        const int sums_end = zeros_at + p.columns * params.column_pitch * int(sizeof(float));
        launch.add(weights_sm90<T>, layout.blocks(p) * splits.count(),
                   consumer_threads + copying_threads, most(params.pipeline.end(), sums_end));
        splits.finish();
    }
};

} // namespace internal
} // namespace oriel

#endif
