// Internal. The tensors of gridwise_weights_wide_sm90.h, as TMA takes them.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_WIDE_MAPS_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_WIDE_MAPS_H

#include <oriel/device/conv_bwd_weight/lower.h>
#include <oriel/grid/backward/wide_weights.h>

namespace oriel {
namespace internal {

inline bool has_one_plane(const oriel_problem &p) {
    return p.axis[ORIEL_D].in == 1 && oriel_is_pointwise(&p.axis[ORIEL_D]);
}

// The input or `grad`, and the windows that its panels go through.
struct PanelMap {
    TensorMapShape shape;
    Corner first_window;
    bool has_channels_first, is_planar;

    static PanelMap of_input(const oriel_problem &p) {
        return of(p, p.axis, p.input, p.in_channels);
    }

    static PanelMap of_grad(const oriel_problem &p) {
        oriel_axis axes[ORIEL_AXES];
        for (int a = 0; a < ORIEL_AXES; a++)
            axes[a] = oriel_plain_axis(p.axis[a].out);
        return of(p, axes, p.output, p.out_channels);
    }

    // Its rows are whole, aligned packs.
    bool is_valid() const {
        const uint64_t bytes = tma_row_bytes / shape.spans[0];
        for (int i = 1; i < tma_rank; i++) {
            const uint64_t stride = shape.strides[i];
            if (shape.lengths[i] > 1 && (stride == 0 || stride % ORIEL_PACK_BYTES != 0 ||
                                         stride >= uint64_t(tma_stride_limit)))
                return false;
        }
        return shape.strides[0] == bytes && shape.lengths[0] * bytes % ORIEL_PACK_BYTES == 0;
    }

    int encode(TensorMap &map, const void *data) const {
        return has_channels_first ? encode_tensor_map(map, data, shape)
                                  : encode_im2col_map(map, data, shape, first_window, is_planar);
    }

  private:
    // The axes are in the order of `in_map_order`. With channels first, a box is one panel.
    static PanelMap of(const oriel_problem &p, const oriel_axis *axes, const oriel_strides &strides,
                       int64_t channels) {
        const int bytes = int(oriel_facts_of(p.dtype).bytes), side = tma_row_bytes / bytes;
        PanelMap map = {{}, {}, p.input.channel != 1, has_one_plane(p)};
        map.shape.element = bytes == 2 ? MapElement::BITS_16 : MapElement::TF32;
        map.set_axis(map.has_channels_first ? 1 : 0, channels, strides.channel * bytes, side);
        for (int a = ORIEL_W, i = 1; a >= 0; a--, i++) {
            const oriel_axis &axis = axes[a];
            const int64_t stride = strides.axis[a] * bytes;
            map.first_window.at[i] = -int(axis.pad_before);
            if (!map.has_channels_first)
                map.set_axis(i, axis.in, stride, (axis.out - 1) * axis.stride + 1, axis.stride);
            else if (a == ORIEL_W)
                map.set_axis(0, axis.in, stride, side);
            else
                map.set_axis(i, axis.in, stride);
        }
        map.set_axis(tma_rank - 1, p.samples, strides.sample * bytes);
        return map;
    }

    void set_axis(int i, int64_t length, int64_t stride, int64_t span = 1, int64_t step = 1) {
        shape.lengths[i] = length;
        shape.strides[i] = length > 1 ? stride : 0;
        shape.spans[i] = uint32_t(span);
        shape.steps[i] = uint32_t(step);
    }
};

inline bool is_within_reach(const oriel_axis &axis, int reach) {
    const int64_t last = (axis.out - 1) * axis.stride - axis.pad_before - (axis.in - 1);
    return axis.pad_before <= reach && last >= -reach && last <= reach &&
           oriel_extent(&axis) - 1 <= 2 * reach && axis.stride <= longest_box_step;
}

inline const char *refuse_panels(const oriel_problem &p) {
    if (oriel_has_boundary(&p))
        return "padding with zeros";
    if (weight_terms(p) > ORIEL_COORDINATE_LIMIT)
        return "under 2^30 places in all the samples";
    if (!p.aligned || !PanelMap::of_input(p).is_valid() || !PanelMap::of_grad(p).is_valid() ||
        p.in_channels % full_pack<float>() != 0)
        return "tensors of one layout in whole aligned packs, and a multiple of 4 input channels";
    if (p.input.channel != 1)
        return oriel_is_pointwise(&p.axis[ORIEL_W]) ? nullptr
                                                    : "channels last, or no window along W";
    for (const oriel_axis &axis : p.axis)
        if (!is_within_reach(axis, im2col_reach(has_one_plane(p))))
            return "strides up to 8, and windows that start within 127 places of each end, or 15 "
                   "in 3D";
    return nullptr;
}

// A launch's hook. A map holds its tensor's address, so each run encodes its own.
struct PanelMaps {
    PanelMap input, grad;

    static PanelMaps of(const oriel_problem &p) {
        return {PanelMap::of_input(p), PanelMap::of_grad(p)};
    }

    template <class Params>
    int operator()(Params &params, int64_t /*piece*/) const {
        const int error = input.encode(params.input_map, params.input);
        return error ? error : grad.encode(params.grad_map, params.grad);
    }
};

} // namespace internal
} // namespace oriel

#endif
