// Internal. In the gradient of the weights, a run of taps and a run of outputs are spaced so that
// both are the same distance apart in the input. Every stride and dilation then looks like a stride
// of 1.
#ifndef ORIEL_GRID_BACKWARD_SPACED_RUNS_H
#define ORIEL_GRID_BACKWARD_SPACED_RUNS_H

#include <oriel/grid/common/place.h>

namespace oriel {
namespace internal {

// Cuts taps, or outputs, into runs of `length` that lie `step` apart.
struct SpacedRuns {
    Divider count, phases, step;
    int length;

    // Takes a run's number off `number`, and gives where the run starts.
    ORIEL_DEVICE int take(int &number) const {
        int run = count.take_digit(number);
        const int phase = phases.take_digit(run);
        return phase + run * length * step.value();
    }

    // How many points of the run from `first` lie before `end`.
    ORIEL_DEVICE int count_before(int end, int first) const {
        return least(step.quotient(most(end - first, 0) + step.value() - 1), length);
    }
};

} // namespace internal
} // namespace oriel

#endif
