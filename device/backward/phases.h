// Internal. The inputs of an axis that lie a stride apart make a phase. The same taps read them
// all, so their gradient is a forward problem of stride 1 over `grad`, with those taps reversed.
#ifndef ORIEL_DEVICE_BACKWARD_PHASES_H
#define ORIEL_DEVICE_BACKWARD_PHASES_H

#include <oriel/device/backward/describe.h>
#include <oriel/device/core/method.h>

namespace oriel {
namespace internal {

struct Phase {
    oriel_axis forward;          // Its window is 0 if no tap reads the phase.
    int64_t skipped;             // the elements of `grad` before those that it reads
    int64_t first_tap, tap_step; // in the reversed window

    // The phase that starts at input `first`.
    Phase(const oriel_axis &axis, int64_t first)
        : forward(oriel_plain_axis(oriel_ceil_div(axis.in - first, axis.stride))), skipped(0),
          first_tap(0), tap_step(axis.stride / oriel_common_divisor(axis.stride, axis.dilation)) {
        const auto distance = [&](int64_t reversed_tap) {
            return first + axis.pad_before - (axis.window - 1 - reversed_tap) * axis.dilation;
        };
        const int64_t tried = oriel_min(tap_step, axis.window);
        while (first_tap < tried && distance(first_tap) % axis.stride != 0)
            first_tap++;
        forward.window = first_tap < tried ? oriel_ceil_div(axis.window - first_tap, tap_step) : 0;
        if (forward.window == 0)
            return;
        forward.dilation = forward.window > 1 ? axis.dilation * tap_step / axis.stride : 1;
        const int64_t begin = distance(first_tap) / axis.stride;
        const int64_t end = begin + forward.out - 1 + oriel_extent(&forward);
        skipped = oriel_max(begin, 0);
        forward.in = oriel_min(end, axis.out) - skipped;
        forward.pad_before = skipped - begin;
        forward.pad_after = end - skipped - forward.in;
        if (forward.in <= 0)
            forward.window = 0;
    }

    bool is_read() const { return forward.window > 0; }
};

// At most so many of an axis's phases have taps.
inline int64_t read_phases(const oriel_axis &axis) {
    return oriel_min(axis.window, axis.stride / oriel_common_divisor(axis.stride, axis.dilation));
}

// How many times more taps a phase's windows have along an axis than there are gradients for them.
inline double idle_taps(const oriel_axis &axis) {
    return most(double(oriel_ceil_div(axis.window, axis.stride)) / double(axis.out), 1.0);
}

inline double idle_taps(const oriel_problem &p) {
    return idle_taps(p.axis[ORIEL_D]) * idle_taps(p.axis[ORIEL_H]) * idle_taps(p.axis[ORIEL_W]);
}

// Up to about this, a convolution's forward kernels should still beat gathering, whose terms each
// take some tens of instructions.
constexpr double most_idle_taps = 32;

// Weights whose input and output channels have changed places.
inline oriel_strides with_channels_swapped(oriel_strides weight) {
    const int64_t kept = weight.sample;
    weight.sample = weight.channel;
    weight.channel = kept;
    return weight;
}

// The buffer that holds the gradient of the forward output.
inline oriel_role grad_role(const oriel_problem &p) {
    return p.is_transposed ? ORIEL_INPUT : ORIEL_GRAD;
}

// One phase of each axis, as a forward problem and the places of its buffers. Its weights are the
// whole reversed window, with the strides `reversed`. If no tap reads it, only its output means
// anything.
struct PhaseProblem : oriel_problem {
    Routes where;
    bool is_read;

    PhaseProblem(const oriel_problem &p, const int64_t (&first)[ORIEL_AXES],
                 const oriel_strides &reversed, const Routes &routes)
        : oriel_problem(oriel_reversed(&p)), where(routes), is_read(true) {
        const int64_t bytes = int64_t(oriel_facts_of(dtype).bytes);
        where.of[ORIEL_INPUT] = routes.of[grad_role(p)];
        weight = reversed;
        pad_value = 0;
        is_transposed = false;
        for (int a = 0; a < ORIEL_AXES; a++) {
            const Phase phase(p.axis[a], first[a]);
            axis[a] = phase.forward;
            where.of[ORIEL_OUTPUT].offset += first[a] * output.axis[a] * bytes;
            where.of[ORIEL_RESIDUAL].offset += first[a] * output.axis[a] * bytes;
            output.axis[a] *= axis[a].out > 1 ? p.axis[a].stride : 0;
            is_read &= phase.is_read();
            if (!is_read)
                continue;
            where.of[ORIEL_INPUT].offset += phase.skipped * input.axis[a] * bytes;
            where.of[ORIEL_WEIGHT].offset += phase.first_tap * weight.axis[a] * bytes;
            input.axis[a] *= axis[a].in > 1;
            weight.axis[a] *= axis[a].window > 1 ? phase.tap_step : 0;
        }
    }
};

} // namespace internal
} // namespace oriel

#endif
