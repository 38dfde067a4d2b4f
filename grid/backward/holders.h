// Internal. An axis seen from its inputs: which windows hold each one, and at which tap. Adaptive
// windows and the usual ones differ only in the numbers here. Boundaries are left out.
#ifndef ORIEL_GRID_BACKWARD_HOLDERS_H
#define ORIEL_GRID_BACKWARD_HOLDERS_H

#include <oriel/grid/backward/stepped.h>

namespace oriel {
namespace internal {

// The block of a kernel in which each thread gathers for inputs of its own.
constexpr int gathering_threads = 256;

// A zero factor would not do in place of the condition, since the other may be a NaN.
template <class Real>
ORIEL_DEVICE void add_product_if(bool wanted, Real &sum, Real a, Real b) {
    const Real added = sum + a * b;
    sum = wanted ? added : sum;
}

// Takes a range of inputs to a range of windows, or back.
struct Rescaling {
    int times, low, high, shift;
    Divider over;

    ORIEL_DEVICE Range<int> of(int first, int last) const {
        return {over.quotient(most(first * times + low, 0)) - shift,
                over.quotient(last * times + high) - shift};
    }
};

struct Holders {
    Rescaling to_windows, to_inputs;
    Divider dilation;
    uint32_t tap_bits; // a bit at each multiple of the dilation
    int in, out;

    // The windows whose spans meet the inputs from `first` to `last`.
    ORIEL_DEVICE Range<int> of(int first, int last) const {
        const Range<int> windows = to_windows.of(first, last);
        return {windows.begin, least(windows.end, out)};
    }

    // From a window's first tap to just past its last, padding included.
    ORIEL_DEVICE Range<int> span(int window) const { return to_inputs.of(window, window); }

    // Likewise in fewer instructions, if the windows are not adaptive.
    ORIEL_DEVICE Range<int> regular_span(int window) const {
        const int start = window * to_inputs.times - to_inputs.shift;
        return {start, start + to_inputs.high};
    }

    // Calls `visit(window, tap)` for each window that has a tap on `input`. If the windows are
    // adaptive, `tap` means nothing.
    template <class Visit>
    ORIEL_DEVICE void each(int input, const Visit &visit) const {
        const Range<int> windows = of(input, input);
        int offset = input - span(windows.begin).begin;
        ORIEL_NO_UNROLL
        for (int window = windows.begin; window < windows.end;
             window++, offset -= to_inputs.times) {
            int tap = offset;
            if (dilation.value() == 1 || dilation.take_digit(tap) == 0)
                visit(window, tap);
        }
    }

    // How many taps of a window lie under `bound`.
    ORIEL_DEVICE int taps_under(const Range<int> &window, int bound) const {
        return dilation.quotient(most(least(bound, window.end) - window.begin, 0) +
                                 dilation.value() - 1);
    }

    // A bit for each of the RUN inputs from `first` on which a window has a tap.
    template <int RUN>
    ORIEL_DEVICE uint32_t held_bits(const Range<int> &window, int first) const {
        const int tap = window.begin + taps_under(window, first) * dilation.value();
        return (tap_bits << clamped(tap - first, RUN + 1)) &
               ((1U << clamped(window.end - first, RUN + 1)) - 1);
    }
};

} // namespace internal
} // namespace oriel

#endif
