// Internal. The tensors of gridwise_conv_wide_sm90.h, as TMA takes them.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_WIDE_MAPS_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_WIDE_MAPS_H

#include <oriel/device/conv_fwd/dense/wide_layout.h>

namespace oriel {
namespace internal {

// One of a convolution's tensors, and the boxes in which it is copied.
class MappedTensor {
  public:
    static MappedTensor input(const WideProblem &p) {
        return {p,         p.has_channels_first(),   p.input,
                p.samples, filled(p, p.in_channels), &oriel_axis::in};
    }
    static MappedTensor weight(const WideProblem &p) {
        const int64_t inputs = p.is_transposed ? p.in_channels : filled(p, p.group_inputs);
        if (!p.transposes_weights())
            return {p, false, p.weight, p.out_channels, inputs, &oriel_axis::window};
        return {p,
                false,
                with_channels_swapped(p.weight),
                p.in_channels,
                p.out_channels,
                &oriel_axis::window};
    }
    static MappedTensor output(const WideProblem &p) {
        return {p,         p.has_channels_first(),    p.output,
                p.samples, filled(p, p.out_channels), &oriel_axis::out};
    }

    bool can_be_mapped() const {
        const int pack = ORIEL_PACK_BYTES / bytes;
        for (int i = 1; i < tma_rank; i++)
            if (lengths[i] > 1 && (strides[i] == 0 || strides[i] % pack != 0 ||
                                   strides[i] >= tma_stride_limit / bytes))
                return false;
        return strides[0] == 1 && lengths[0] % pack == 0;
    }

    // A copy takes one panel of a box of so many samples, channels and places.
    TensorMapShape shape_of(MapElement four_bytes, int samples, int channels,
                            const int (&box)[ORIEL_AXES],
                            const int (&steps)[ORIEL_AXES] = {1, 1, 1}) const {
        int ordered_box[tma_rank], ordered_steps[tma_rank];
        order_for_tma(is_first, samples, channels, box, ordered_box);
        order_for_tma(is_first, 1, 1, steps, ordered_steps);
        ordered_box[0] = tma_row_bytes / bytes;
        TensorMapShape shape;
        shape.element = bytes == 2 ? MapElement::BITS_16 : four_bytes;
        for (int i = 0; i < tma_rank; i++) {
            shape.lengths[i] = lengths[i];
            shape.strides[i] = bytes * strides[i];
            shape.spans[i] = (ordered_box[i] - 1) * ordered_steps[i] + 1;
            shape.steps[i] = ordered_steps[i];
        }
        return shape;
    }

  private:
    int bytes;
    bool is_first; // its channels
    int64_t lengths[tma_rank], strides[tma_rank];

    static int64_t filled(const WideProblem &p, int64_t channels) {
        return oriel_round_up(channels,
                              p.has_filled_packs ? ORIEL_PACK_BYTES / p.element_bytes : 1);
    }

    MappedTensor(const oriel_problem &p, bool has_channels_first, const oriel_strides &given,
                 int64_t samples, int64_t channels, int64_t oriel_axis::*length)
        : bytes(int(oriel_facts_of(p.dtype).bytes)), is_first(has_channels_first) {
        order_for_tma(is_first, samples, channels,
                      {p.axis[0].*length, p.axis[1].*length, p.axis[2].*length}, lengths);
        order_for_tma(is_first, given.sample, given.channel, given.axis, strides);
    }
};

inline const char *refuse_maps(const WideProblem &p) {
    if (p.has_channels_first() && !oriel_is_pointwise(&p.axis[ORIEL_W]))
        return "channels last, or no window along W";
    if (!p.aligned || !MappedTensor::input(p).can_be_mapped() ||
        !MappedTensor::output(p).can_be_mapped())
        return "an input and an output of one layout, in whole aligned packs";
    return MappedTensor::weight(p).can_be_mapped() ? nullptr
                                                   : "channels-last weights in whole packs";
}

// A launch's hook. A map holds its tensor's address, so each run encodes its own.
struct WideMaps {
    TensorMapShape input, weight, output;

    static WideMaps of(const WideProblem &p, const WideLayout &layout) {
        int inputs[ORIEL_AXES], input_steps[ORIEL_AXES], output_steps[ORIEL_AXES];
        for (int a = 0; a < ORIEL_AXES; a++) {
            inputs[a] = layout.box[a] + (a == ORIEL_H ? int(layout.extra_rows(p)) : 0);
            input_steps[a] = int(p.phased[a].input_step);
            output_steps[a] = int(p.phased[a].output_step);
        }
        const int row = p.row_elements;
        const int weight_rows = p.transposes_weights() ? row : layout.weight_rows(p);
        return {MappedTensor::input(p).shape_of(MapElement::TF32, 1, row, inputs, input_steps),
                MappedTensor::weight(p).shape_of(MapElement::TF32, weight_rows, row, {1, 1, 1}),
                MappedTensor::output(p).shape_of(MapElement::F32, 1, WideTile::warpgroup_channels,
                                                 layout.box, output_steps)};
    }

    template <class Params>
    int operator()(Params &params, int64_t /*piece*/) const {
        int error = encode_tensor_map(params.input, params.input_data, input);
        error = error ? error : encode_tensor_map(params.weight, params.weight_data, weight);
        error = error ? error : encode_tensor_map(params.output, params.stage.output.data, output);
        return error || !params.stage.residual
                   ? error
                   : encode_tensor_map(params.residual, params.stage.residual, output);
    }
};

} // namespace internal
} // namespace oriel

#endif
