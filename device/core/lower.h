// Internal. Lowering turns a problem into the parts that many kernels' parameters share.
#ifndef ORIEL_DEVICE_CORE_LOWER_H
#define ORIEL_DEVICE_CORE_LOWER_H

#include <oriel/device/core/schedule.h>
#include <oriel/grid/common/boundary.h>
#include <oriel/grid/common/operands.h>

namespace oriel {
namespace internal {

template <class Int>
AxisOf<Int> lower_axis(const oriel_axis &axis) {
    return {Int(axis.in),     Int(axis.out),      Int(axis.window),
            Int(axis.stride), Int(axis.dilation), Int(axis.pad_before)};
}

template <class Int>
ORIEL_OUTLINED void lower_axes(const oriel_problem &p, AxisOf<Int> (&axes)[ORIEL_AXES]) {
    for (int a = 0; a < ORIEL_AXES; a++)
        axes[a] = lower_axis<Int>(p.axis[a]);
}

ORIEL_OUTLINED AxisMap lower_map(const oriel_axis &axis) {
    const int length = int(axis.in), before = int(axis.pad_before);
    int lowest = -before, highest = length - 1 + int(axis.pad_after);
    int period = length, mirror = INT32_MAX;
    switch (axis.boundary) {
    case ORIEL_BOUNDARY_ZERO:
    case ORIEL_BOUNDARY_CONSTANT:
        return {};
    case ORIEL_BOUNDARY_REPLICATE:
        lowest = 0;
        highest = length - 1;
        break;
    case ORIEL_BOUNDARY_REFLECT:
        mirror = period = most(2 * length - 2, 1);
        break;
    case ORIEL_BOUNDARY_SYMMETRIC:
        period = 2 * length;
        mirror = period - 1;
        break;
    case ORIEL_BOUNDARY_WRAP:
        break;
    }
    return {true, lowest, highest, int(oriel_round_up(before, period)), divider(period), mirror};
}

inline void lower_maps(const oriel_problem &p, AxisMap (&maps)[ORIEL_AXES]) {
    for (int a = 0; a < ORIEL_AXES; a++)
        maps[a] = lower_map(p.axis[a]);
}

// `where` is an Address, or the role of one of the problem's own buffers.
template <class T, class Where>
void lower_tensor(Where where, const oriel_strides &strides, Tensor<T> &tensor, Bindings &launch) {
    tensor.strides = strides;
    launch.bind(tensor.data, where);
}

// A reducer or an epilogue comes from the caller at each run. An operation overloads this for its
// built-in ones, which follow the descriptor.
template <class Functor>
void lower_functor(const oriel_problem &, Functor &functor, Bindings &launch) {
    launch.bind_functor(functor);
}

// The lengths of a tensor, or of part of one. A problem stands for its output.
struct Lengths {
    int64_t samples, channels, lengths[ORIEL_AXES];

    Lengths(int64_t n, int64_t c, int64_t d, int64_t h, int64_t w)
        : samples(n), channels(c), lengths{d, h, w} {}
    Lengths(const oriel_problem &p)
        : Lengths(p.samples, p.out_channels, p.axis[ORIEL_D].out, p.axis[ORIEL_H].out,
                  p.axis[ORIEL_W].out) {}
};

// The weights of one output channel.
inline Lengths weights_of_channel(const oriel_problem &p) {
    return {1, p.in_channels / p.groups, p.axis[ORIEL_D].window, p.axis[ORIEL_H].window,
            p.axis[ORIEL_W].window};
}

// The boxes of `box` places that cover a shape. With `box_channels` 0 the channels are the slow
// digit, one to a box.
ORIEL_OUTLINED int64_t count_boxes(const Lengths &shape, const int (&box)[ORIEL_AXES],
                                   int box_channels) {
    int64_t count = shape.samples * oriel_ceil_div(shape.channels, most(box_channels, 1));
    for (int a = 0; a < ORIEL_AXES; a++)
        count *= oriel_ceil_div(shape.lengths[a], box[a]);
    return count;
}

ORIEL_OUTLINED Numbering number_boxes(const Lengths &shape, const int (&box)[ORIEL_AXES],
                                      int box_channels) {
    Numbering numbering;
    numbering.inner_channels =
        divider(box_channels ? oriel_ceil_div(shape.channels, box_channels) : 1);
    numbering.outer_channels = divider(box_channels ? 1 : shape.channels);
    numbering.box_channels = box_channels;
    for (int a = 0; a < ORIEL_AXES; a++) {
        numbering.boxes[a] = divider(oriel_ceil_div(shape.lengths[a], box[a]));
        numbering.box[a] = box[a];
    }
    numbering.count = int(count_boxes(shape, box, box_channels));
    return numbering;
}

} // namespace internal
} // namespace oriel

#endif
