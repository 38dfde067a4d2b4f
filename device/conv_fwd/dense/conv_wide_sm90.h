// Internal. The host side of gridwise_conv_wide_sm90.h.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_CONV_WIDE_SM90_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_CONV_WIDE_SM90_H

#include <oriel/device/conv_fwd/dense/conv_matrix_sm90.h>
#include <oriel/device/conv_fwd/dense/wide_layout.h>

namespace oriel {
namespace internal {

// One of a convolution's tensors, and the boxes in which it is copied.
struct MappedTensor {
    int64_t lengths[tma_rank], strides[tma_rank];

    MappedTensor(const oriel_problem &p, const oriel_strides &given, int64_t samples,
                 int64_t channels, int64_t oriel_axis::*length) {
        order_for_tma(samples, channels, {p.axis[0].*length, p.axis[1].*length, p.axis[2].*length},
                      lengths);
        order_for_tma(given.sample, given.channel, given.axis, strides);
    }
    static MappedTensor input(const oriel_problem &p) {
        return {p, p.input, p.samples, p.in_channels, &oriel_axis::in};
    }
    static MappedTensor weight(const oriel_problem &p) {
        return {p, p.weight, p.out_channels, p.in_channels, &oriel_axis::window};
    }
    static MappedTensor output(const oriel_problem &p) {
        return {p, p.output, p.samples, p.out_channels, &oriel_axis::out};
    }

    bool can_be_mapped() const {
        for (int i = 1; i < tma_rank; i++)
            if (lengths[i] > 1 &&
                (strides[i] == 0 || strides[i] % 8 != 0 || strides[i] >= tma_stride_limit / 2))
                return false;
        return strides[0] == 1 && lengths[0] % 8 == 0;
    }

    TensorMapShape shape_of(int samples, const int (&box)[ORIEL_AXES],
                            const int (&steps)[ORIEL_AXES] = {1, 1, 1}) const {
        int ordered_box[tma_rank], ordered_steps[tma_rank];
        order_for_tma(samples, int(WideTile::depth), box, ordered_box);
        order_for_tma(1, 1, steps, ordered_steps);
        TensorMapShape shape;
        for (int i = 0; i < tma_rank; i++) {
            shape.lengths[i] = lengths[i];
            shape.strides[i] = 2 * strides[i];
            shape.spans[i] = (ordered_box[i] - 1) * ordered_steps[i] + 1;
            shape.steps[i] = ordered_steps[i];
        }
        return shape;
    }
};

// Weights that are not aligned, which only a run can tell, take the `Portable` method.
template <class Portable, class T, class Epilogue>
struct ConvWideSm90Method : Method {
    typedef WideParams<T, Epilogue> Params;
    typedef Portable Substitute;

    static constexpr int unfolded = DenseProblem::unfolded; // A map has no place for folded taps.

    static void label(Label &name) { name.start<T, Epilogue>("conv_wide_sm90"); }

    static const char *refusal(const oriel_problem &given) {
        if (const char *reason = Portable::refusal(given))
            return reason;
        if (const char *reason = refuse_long_stage(given))
            return reason;
        if (given.groups > 1)
            return "one group";
        for (const oriel_axis &axis : given.axis) {
            if (axis.stride > longest_box_step)
                return "strides up to 8";
            if (axis.boundary != ORIEL_BOUNDARY_ZERO)
                return "padding with zeros";
        }
        const DenseProblem p(given, unfolded);
        if (!p.aligned || !MappedTensor::input(p).can_be_mapped() ||
            !MappedTensor::weight(p).can_be_mapped() || !MappedTensor::output(p).can_be_mapped())
            return "channels last in the weights too, in whole aligned packs";
        if (const char *reason = refuse_all_but_hopper<Params, conv_wide_sm90<T, Epilogue>>(p))
            return reason;
        return can_encode_tensor_maps() ? nullptr : "a driver as new as the CUDA runtime";
    }

    static double estimate(const oriel_problem &given) {
        const DenseProblem p(given, unfolded);
        return WideLayout::choose(p).microseconds();
    }

    // As many steps under way as fit, with a slot of inputs for each stage that they can touch.
    // All start on a multiple of 8 rows, the period of the swizzle.
    static void lay_out_pipelines(const WideLayout &layout, Params &params) {
        const auto bytes = [](int64_t rows, int unit) {
            return int(oriel_round_up(rows, unit)) * tma_row_bytes;
        };
        params.trays = {1024, warpgroups, bytes(layout.places(), tile_columns)};
        for (int slots = Pipeline::most_slots;; slots--) {
            params.weights = {params.trays.end(), slots, WideTile::weight_bytes};
            params.inputs = {params.weights.end(), ceil_div(slots - 1, layout.band) + 1,
                             bytes(layout.input_places(), 8)};
            if (params.inputs.end() <= layout.p->device.shared_bytes)
                return;
        }
    }

    // The launch's hook. A map holds its tensor's address, so each run encodes its own.
    struct MapTensors {
        TensorMapShape input, weight, output;

        int operator()(Params &params, int64_t /*piece*/) const {
            if (const int error = encode_tensor_map(params.input, params.op.input.data, input))
                return error;
            if (const int error = encode_tensor_map(params.weight, params.op.weight.data, weight))
                return error;
            return encode_tensor_map(params.output, params.op.output.data, output);
        }
    };

    static MapTensors shape_boxes(const WideLayout &layout, Params &params) {
        const DenseProblem &p = *layout.p;
        int inputs[ORIEL_AXES], steps[ORIEL_AXES];
        for (int a = 0; a < ORIEL_AXES; a++) {
            inputs[a] = layout.box[a] + (a == ORIEL_H ? int(layout.extra_rows()) : 0);
            steps[a] = int(p.axis[a].stride);
        }
        params.input_bytes = layout.row_places() * inputs[ORIEL_H] * tma_row_bytes;
        return {MappedTensor::input(p).shape_of(1, inputs, steps),
                MappedTensor::weight(p).shape_of(WideTile::channels, {1, 1, 1}),
                MappedTensor::output(p).shape_of(1, layout.box)};
    }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        if (!schedule.has_aligned_weight())
            return schedule.refuse("aligned weights");
        const DenseProblem p(given, unfolded);
        const WideLayout layout = WideLayout::choose(p);
        Launch<Params> launch(schedule);
        Params &params = launch.params;
        lower(p, params.op, launch);
        params.out_channels = int(p.out_channels);
        params.boxes = number_boxes(p, layout.box, WideTile::channels);
        params.places = layout.places();
        params.stages.chunks = divider(layout.chunks());
        for (int a = 0; a < ORIEL_AXES; a++)
            params.stages.along[a] = divider(layout.bands(a));
        params.stage_count = int(layout.stages());
        params.band = layout.band;
        params.tap_slices = layout.band == 1 ? 0
                                             : int(p.axis[ORIEL_H].dilation) * layout.row_places() *
                                                   WideTile::row_slices;
        lay_out_pipelines(layout, params);
        const MapTensors hook = shape_boxes(layout, params);
        launch.may_start_early();
        launch.add(conv_wide_sm90<T, Epilogue>, least(params.boxes.count, p.device.compute_units),
                   WideTile::threads, params.inputs.end(), hook);
    }
};

} // namespace internal
} // namespace oriel

#endif
