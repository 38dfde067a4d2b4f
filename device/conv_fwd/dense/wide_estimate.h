// Internal. How long gridwise_conv_wide_sm90.h should take, and the layout for which that is least.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_WIDE_ESTIMATE_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_WIDE_ESTIMATE_H

#include <oriel/device/conv_fwd/dense/dense_estimate.h>
#include <oriel/device/conv_fwd/dense/wide_layout.h>

namespace oriel {
namespace internal {

inline double wide_microseconds(const WideProblem &p, const WideLayout &l) {
    double steps = double(p.chunks()), longest = steps;
    for (int a = 0; a < ORIEL_AXES; a++) {
        steps *= double(p.axis[a].window) / double(p.phased[a].phases);
        longest *= double(p.phased[a].taps);
    }
    const double inputs = double(l.input_places(p)) / l.band;
    const double products = l.consumers * most(2.0 * l.places(), 64.0 + l.places()) + 0.6 * inputs;
    const double fetch = 2 * (l.weight_rows(p) + inputs);
    const double busy = overlapped(products, fetch);
    const double step = overlapped(busy, most(170.0, 1000.0 / (l.weight_slots - 1)));
    const double store = 900 + 2.5 * l.consumers * l.places() * p.element_bytes / 2;
    const double jobs = double(l.boxes(p) * p.phases);
    const double rounds = ceil(jobs / double(l.blocks(p))),
                 turns = ceil(jobs / p.device.compute_units);
    const double all = overlapped(most(rounds * (steps * step + store), longest * step + store),
                                  l.resident_blocks > 1 ? turns * steps * busy : 0);
    const double start =
        3100 + (l.resident_blocks == 1 && 2 * jobs > p.device.compute_units) * 1500;
    return (start + all * 0.1 + overlapped(all * 0.9, memory_clocks(p))) /
           p.tuning.clocks_per_microsecond;
}

// Smaller boxes may share the work more evenly, and narrower ones share more inputs.
inline void try_wide_boxes(const WideProblem &p, WideLayout layout, WideLayout &best) {
    for (int limit = WideTile::most_places(p.element_bytes); limit > 0;
         limit -= limit > 64 ? 32 : 16) {
        for (int64_t width = layout.narrower(p, limit + 1); width > 0;
             width = width > 8 ? layout.narrower(p, width) : 0) {
            if (!layout.grow_from(p, width, limit))
                continue;
            layout.time = wide_microseconds(p, layout);
            if (layout.time < best.time)
                best = layout;
        }
    }
}

inline WideLayout choose_wide_layout(const WideProblem &p) {
    WideLayout best = {};
    best.time = INFINITY;
    if (p.out_channels > WideTile::warpgroup_channels)
        try_wide_boxes(p, {warpgroups, 1, {}, 0, 0, 0}, best);
    try_wide_boxes(p, {1, 2, {}, 0, 0, 0}, best);
    try_wide_boxes(p, {1, 1, {}, 0, 0, 0}, best);
    return best;
}

} // namespace internal
} // namespace oriel

#endif
