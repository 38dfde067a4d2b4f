// Internal. An average's divisor is a product over the axes, so its gradient can apply one factor
// with each axis.
#ifndef ORIEL_GRID_BACKWARD_PORTION_H
#define ORIEL_GRID_BACKWARD_PORTION_H

#include <oriel/grid/backward/holders.h>

namespace oriel {
namespace internal {

// One axis's factor in the part of its gradient that a window gives each tap.
template <class Real>
struct Portion {
    Real usual;
    Range<int> inner;   // A window that lies within this has the usual one.
    Range<int> counted; // Any other divides by its taps within this.

    ORIEL_DEVICE Real of(const Holders &axis, const Range<int> &window) const {
        if (window.begin >= inner.begin && window.end <= inner.end)
            return usual;
        const int taps =
            axis.taps_under(window, counted.end) - axis.taps_under(window, counted.begin);
        return quotient(Real(1), Real(most(taps, 1)));
    }
};

} // namespace internal
} // namespace oriel

#endif
