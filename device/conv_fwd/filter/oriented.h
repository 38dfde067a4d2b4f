// Internal. A filter with its axes renamed, for kernels that treat D, H and W each in its own way.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_ORIENTED_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_ORIENTED_H

#include <oriel/device/conv_fwd/lower.h>
#include <oriel/device/core/simplify.h>
#include <oriel/device/core/tile_search.h>

namespace oriel {
namespace internal {

// A dilated axis is several interleaved dense ones, its phases, and a tile keeps to one of them.
struct PhasedAxis {
    int64_t phases, outputs; // the outputs are those of one phase
    int64_t step, tap_step, spacing;

    static PhasedAxis of(const oriel_axis &axis) {
        const int64_t common = oriel_common_divisor(axis.stride, axis.dilation);
        const int64_t phases = oriel_min(axis.dilation / common, axis.out);
        return {phases, oriel_ceil_div(axis.out, phases), axis.stride / common, 1, axis.dilation};
    }

    // The whole axis, with gaps between its taps. Its neighbours in memory stay together.
    static PhasedAxis whole(const oriel_axis &axis) {
        return {1, axis.out, axis.stride, axis.dilation, 1};
    }
};

// What the kernels that take an OrientedFilter all need.
inline const char *refuse_huge_filter(const oriel_problem &p) {
    if (const char *reason = refuse_huge(p))
        return reason;
    double taps = 1;
    for (const oriel_axis &axis : p.axis)
        taps *= double(axis.window);
    return most(taps, double(oriel_max(p.samples, p.out_channels))) > ORIEL_COORDINATE_LIMIT
               ? "under 2^30 taps, samples and channels"
               : nullptr;
}

// One of the six orders of the axes, and how long a kernel would take with it.
struct Orientation {
    int number;
    double time;
};

// An equal problem. It has no taps that only ever meet zero padding, and its samples have taken an
// axis that had no other use.
struct OrientedFilter : oriel_problem {
    int64_t skipped_weights;            // elements before the first tap that is left
    int64_t element_bytes, input_bytes; // of a result or a weight, and of an input
    bool has_inner_channels;            // they are faster in memory than any axis

    OrientedFilter(const oriel_problem &given, int orientation)
        : oriel_problem(given), skipped_weights(0),
          element_bytes(int64_t(oriel_facts_of(result_dtype).bytes)),
          input_bytes(int64_t(oriel_facts_of(dtype).bytes)),
          has_inner_channels(output.channel == 1 && oriel_out_volume(this) > 1) {
        for (int a = 0; a < ORIEL_AXES; a++)
            if (axis[a].boundary == ORIEL_BOUNDARY_ZERO)
                drop_idle_taps(a);
        move_samples_to_an_idle_axis();
        if (orientation % 2 == 1)
            oriel_swap_axes(this, ORIEL_D, ORIEL_H);
        if (orientation >= 2)
            oriel_swap_axes(this, orientation / 2 - 1, ORIEL_W);
    }

    bool is_idle(int a) const { return axis[a].in == 1 && oriel_is_pointwise(&axis[a]); }

    // The share of an axis's taps that a kernel cannot skip, roughly.
    double share_inside(int a) const {
        const oriel_axis &along = axis[a];
        if (along.boundary != ORIEL_BOUNDARY_ZERO)
            return 1;
        const double pad = double(along.pad_before),
                     taps = double(along.window) * double(along.out);
        const double outside = pad * (pad / double(along.dilation) + 1) / double(along.stride);
        return 1 - least(outside / taps, 0.5);
    }

    // The bytes between the inputs of a strand along D, and between the outputs of a run.
    int64_t input_step(const PhasedAxis &depth) const {
        return depth.step * depth.spacing * input.axis[ORIEL_D] * input_bytes;
    }
    int64_t output_step(const PhasedAxis &depth) const {
        return depth.phases * output.axis[ORIEL_D] * element_bytes;
    }

    // Those fit in 32 bits, as do the coordinates of a run that overhangs the tensor.
    bool has_near_runs(const PhasedAxis &depth) const {
        const int64_t stride = oriel_max(input.axis[ORIEL_D], output.axis[ORIEL_D]);
        const int64_t distance = depth.step * depth.spacing;
        return distance <= 1 << 22 && stride <= INT32_MAX / (distance * element_bytes);
    }

    // A box of places, channels and samples, in the order of the kernels' threads. Its places lie
    // `spacings` apart.
    Footprint footprint(const oriel_strides &strides, const int64_t (&counts)[ORIEL_MAX_RANK],
                        const int64_t (&spacings)[ORIEL_AXES], double lanes = INFINITY) const {
        Footprint box(&strides == &input ? input_bytes : element_bytes, lanes);
        box.add(has_inner_channels ? counts[ORIEL_AXES] : 1, strides.channel);
        for (int a = ORIEL_AXES - 1; a >= 0; a--)
            box.add(counts[a], int64_t(uint64_t(strides.axis[a]) * uint64_t(spacings[a])));
        box.add(has_inner_channels ? 1 : counts[ORIEL_AXES], strides.channel);
        return box.add(counts[ORIEL_AXES + 1], strides.sample);
    }

    template <class T, class Epilogue>
    void lower_operands(Convolution<T, Epilogue> &operands, Bindings &launch) const {
        lower(*this, operands, launch);
        launch.bind(operands.weight.data, advanced(launch.schedule.buffer(ORIEL_WEIGHT),
                                                   skipped_weights * element_bytes));
    }

  private:
    void drop_idle_taps(int a) {
        oriel_axis &along = axis[a];
        const int64_t last_start = (along.out - 1) * along.stride - along.pad_before;
        const int64_t first = oriel_ceil_div(oriel_max(-last_start, 0), along.dilation);
        const int64_t end =
            oriel_min(oriel_ceil_div(along.in + along.pad_before, along.dilation), along.window);
        if (first >= end || first * along.dilation > along.pad_before)
            return;
        along.window = end - first;
        along.pad_before -= first * along.dilation;
        skipped_weights += first * weight.axis[a];
        if (along.window == 1)
            along.dilation = 1;
    }

    void move_samples_to_an_idle_axis() {
        for (int a = ORIEL_AXES - 1; a >= 0 && samples <= ORIEL_COORDINATE_LIMIT; a--) {
            if (!is_idle(a))
                continue;
            axis[a].in = axis[a].out = samples;
            input.axis[a] = input.sample;
            output.axis[a] = output.sample;
            samples = 1;
            return;
        }
    }
};

// Runs along an axis with nothing on it would be mostly idle, and such an axis is as good as H as
// it is as W, so those orders are not tried. A single place has only the first order.
template <class TimeOf>
Orientation quickest_orientation(const oriel_problem &given, const TimeOf &time_of) {
    return remembered(given, [&] {
        Orientation best = {0, INFINITY};
        for (int number = 5; number >= 0; number--) {
            const OrientedFilter p(given, number);
            const bool is_tried =
                !p.is_idle(ORIEL_D) && (p.is_idle(ORIEL_H) || !p.is_idle(ORIEL_W));
            const double time =
                is_tried || (number == 0 && best.time == INFINITY) ? time_of(p) : INFINITY;
            if (time < best.time)
                best = {number, time};
        }
        return best;
    });
}

} // namespace internal
} // namespace oriel

#endif
