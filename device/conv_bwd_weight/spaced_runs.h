// Internal. The host side of grid/backward/spaced_runs.h.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_SPACED_RUNS_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_SPACED_RUNS_H

#include <oriel/device/core/problem.h>
#include <oriel/grid/backward/spaced_runs.h>

namespace oriel {
namespace internal {

// Taps or outputs, dealt out into phases whose points lie `step` apart.
struct SpacedPoints {
    int64_t count, step;

    int64_t phases() const { return oriel_min(step, count); }
    int64_t longest_phase() const { return oriel_ceil_div(count, step); }
    int64_t count_runs(int64_t length) const {
        return phases() * oriel_ceil_div(longest_phase(), length);
    }
    SpacedRuns runs(int64_t length) const {
        return {divider(count_runs(length)), divider(phases()), divider(step), int(length)};
    }
};

struct SpacedAxis {
    SpacedPoints taps, outputs;
    int64_t spacing; // of both, in the input
};

inline SpacedAxis spaced(const oriel_axis &axis) {
    const int64_t common = oriel_common_divisor(axis.stride, axis.dilation);
    return {{axis.window, axis.stride / common},
            {axis.out, axis.dilation / common},
            axis.stride * axis.dilation / common};
}

} // namespace internal
} // namespace oriel

#endif
