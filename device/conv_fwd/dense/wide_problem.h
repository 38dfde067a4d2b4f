// Internal. A convolution as gridwise_conv_wide_sm90.h sees it, whatever the box. If it
// `is_transposed`, its input is what the windows are spread from, and its weights' `sample` is
// still the stride of the output channels.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_WIDE_PROBLEM_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_WIDE_PROBLEM_H

#include <oriel/device/backward/phases.h>
#include <oriel/device/conv_fwd/dense/dense_problem.h>
#include <oriel/grid/dense/wide.h>

namespace oriel {
namespace internal {

// An axis as phases (WidePhase), of which the largest has so many places and taps.
struct AxisPhases {
    int64_t phases, read_phases, places, taps;
    int64_t output_step, input_step, dilation, tap_step;

    static AxisPhases forward(const oriel_axis &axis) {
        return {1, 1, axis.out, axis.window, 1, axis.stride, axis.dilation, 1};
    }

    // Later inputs meet earlier taps.
    static AxisPhases transposed(const oriel_axis &axis) {
        const int64_t common = oriel_common_divisor(axis.stride, axis.dilation);
        const int64_t phases = oriel_min(axis.stride, axis.out), apart = axis.stride / common;
        return {phases,
                oriel_min(phases, internal::read_phases(axis)),
                oriel_ceil_div(axis.out, axis.stride),
                oriel_ceil_div(axis.window, apart),
                axis.stride,
                1,
                axis.dilation / common,
                -apart};
    }
};

// A map has no place for folded taps. The weights are those of the merged groups.
struct WideProblem : DenseProblem {
    AxisPhases phased[ORIEL_AXES];
    int element_bytes, row_elements;
    int64_t phases;

    explicit WideProblem(const oriel_problem &given)
        : DenseProblem(given, unfolded, WideTile::warpgroup_channels),
          element_bytes(int(oriel_facts_of(dtype).bytes)),
          row_elements(tma_row_bytes / element_bytes), phases(1) {
        for (int a = 0; a < ORIEL_AXES; a++) {
            phased[a] =
                is_transposed ? AxisPhases::transposed(axis[a]) : AxisPhases::forward(axis[a]);
            phases *= phased[a].phases;
        }
    }

    bool has_channels_first() const { return input.channel != 1; }
    bool transposes_weights() const { return is_transposed && element_bytes == 2; }
    int64_t contiguous_weights() const {
        return transposes_weights() ? out_channels : group_inputs;
    }
    int64_t chunks() const { return oriel_ceil_div(group_inputs, row_elements); }

    // Whether a block of so many output channels needs the inputs of only one group.
    bool keeps_to_a_group(int channels) const {
        return groups == 1 || group_outputs % channels == 0;
    }

    // What the boxes cover.
    Lengths largest_phase() const {
        return {samples, out_channels, phased[ORIEL_D].places, phased[ORIEL_H].places,
                phased[ORIEL_W].places};
    }
};

} // namespace internal
} // namespace oriel

#endif
