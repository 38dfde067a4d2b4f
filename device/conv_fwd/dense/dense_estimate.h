// Internal. What the estimates of the dense methods share. As in estimate.h, the counts follow from
// the problem, and the figures in each struct named `...Costs` are fitted to Hopper's times. They
// are clocks unless they say otherwise.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_DENSE_ESTIMATE_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_DENSE_ESTIMATE_H

#include <oriel/device/conv_fwd/dense/dense_problem.h>
#include <oriel/device/core/estimate.h>

namespace oriel {
namespace internal {

struct DenseCosts {
    static constexpr double f32_store = 1.9, tf32_slices = 1.6; // over the same in 16 bits
    static constexpr double short_row = 1.6; // the stores of such a tile, over those of another
    static constexpr double packing = 2200, packed_slice = 2.1;
};

// A stride skips whole rows, or whole places if channels are last, but not parts of a row.
inline double memory_clocks(const oriel_problem &p) {
    double inputs = double(p.samples * p.in_channels);
    double weights = double(p.out_channels) * double(p.in_channels) / double(p.groups);
    for (int a = 0; a < ORIEL_AXES; a++) {
        const oriel_axis &axis = p.axis[a];
        const bool skips = a != ORIEL_W || p.input.channel == 1;
        inputs *= least(double(axis.in), skips ? double(axis.out) * double(axis.window) : INFINITY);
        weights *= double(axis.window);
    }
    const double bytes =
        (inputs + weights + double(oriel_outputs(&p))) * double(oriel_facts_of(p.dtype).bytes);
    return roofline(p, bytes, 0, 0) * p.tuning.clocks_per_microsecond;
}

inline double packing_clocks(const oriel_problem &p, int64_t slices) {
    return DenseCosts::packing + DenseCosts::packed_slice * double(slices) / p.device.compute_units;
}

} // namespace internal
} // namespace oriel

#endif
