// Internal. What the methods of the weight gradient share.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_LOWER_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_LOWER_H

#include <oriel/device/backward/stepped.h>
#include <oriel/grid/backward/weight_sums.h>

namespace oriel {
namespace internal {

// The weights of one output channel, and its bias.
inline int64_t weight_row(const oriel_problem &p) {
    return count_boxes(weights_of_channel(p), {1, 1, 1}, 1) + 1;
}

// Of each sum.
inline int64_t weight_terms(const oriel_problem &p) {
    return p.samples * oriel_out_volume(&p);
}

template <class T>
void lower(const oriel_problem &p, WeightTerms<T> &terms, Bindings &launch) {
    lower_stepped(ORIEL_INPUT, p.input, terms.input, launch);
    lower_stepped(ORIEL_GRAD, p.output, terms.grad, launch);
    lower_axes(p, terms.axis);
    lower_maps(p, terms.maps);
    terms.pad_value = Real<T>(p.pad_value);
}

template <class T>
void lower(const oriel_problem &p, WeightSums<T> &sums, Bindings &launch) {
    launch.bind(sums.weights, ORIEL_OUTPUT);
    launch.bind(sums.bias, ORIEL_BIAS_GRAD);
    sums.strides = p.weight;
    sums.are_real = p.gradient_dtype != p.result_dtype;
    sums.are_packed = p.aligned && p.weight.channel == 1 &&
                      oriel_strides_divide(&p.weight, &p.weight.channel, full_pack<Real<T>>());
}

// What the tuned kernels all need.
inline const char *refuse_weight_sums(const oriel_problem &p) {
    if (weight_terms(p) == 0)
        return "a batch that is not empty";
    if (const char *reason = refuse_long_steps(p))
        return reason;
    for (const oriel_axis &axis : p.axis)
        if (axis.stride * axis.dilation > 1 << 18)
            return "a stride times a dilation up to 2^18";
    return most(double(p.out_channels) * double(weight_row(p)), double(p.samples)) > 1 << 28
               ? "under 2^28 weights and samples"
               : nullptr;
}

} // namespace internal
} // namespace oriel

#endif
