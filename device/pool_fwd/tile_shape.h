// Internal. The shape of a tile of grid/pool/tile.h, its passes through shared memory, and what
// those cost.
#ifndef ORIEL_DEVICE_POOL_FWD_TILE_SHAPE_H
#define ORIEL_DEVICE_POOL_FWD_TILE_SHAPE_H

#include <oriel/device/core/tile_search.h>
#include <oriel/device/pool_fwd/separable_problem.h>

namespace oriel {
namespace internal {

// See estimate.h. They count instructions, unless their names give another unit.
struct PassCosts {
    static constexpr double group = 74, group_tap = 3.6, strided_tap = 15, group_output = 3,
                            group_combine = 2.8;
    static constexpr double part_clocks = 0.33, barrier_waits = 0.41;

    static constexpr double gathered_row = 6.1, gathered_tap = 3.6, gathered_part = 2,
                            gathered_combine = 2.3;
    static constexpr double gathered_clocks = 0.15, conflict_share = 1.3, gathered_latency = 7.2;
};

struct TileShape {
    const SeparableProblem *p;
    int along;   // the bundled dimension
    bool slides; // a bundle's outputs are neighbours, and the fetch reduces that dimension
    int bundle;  // outputs
    int sides[tile_rank + 1]; // the bundles along each dimension, and then the most threads
    int bands[tile_rank];     // that the window is cut into
    int gathered;             // of the last passes, those that the finishing threads take over
    double time;

    // One bundle, not yet measured.
    void start(const SeparableProblem &problem, int dimension, bool is_sliding) {
        *this = {&problem,        dimension,    is_sliding, problem.kernel.bundle,
                 {1, 1, 1, 1, 1}, {1, 1, 1, 1}, 0,          INFINITY};
    }

    const oriel_axis &axis(int d) const { return p->dense[d]; }
    bool is_slid(int d) const { return slides && d == along; }
    int64_t tile_outputs(int d) const { return int64_t(sides[d]) * (d == along ? bundle : 1); }
    int64_t phase_tiles(int d) const { return oriel_ceil_div(axis(d).out, tile_outputs(d)); }
    int64_t tiles(int d) const { return p->phases[d] * phase_tiles(d); }
    int64_t input_step(int d) const { return p->phases[d] * p->of[d].input; }
    int64_t output_step(int d) const { return p->phases[d] * p->of[d].output; }
    int64_t band_taps(int d) const {
        return bands[d] > 1 ? oriel_ceil_div(axis(d).window, bands[d]) : axis(d).window;
    }
    int64_t span(int d, int64_t outputs) const {
        return (outputs - 1) * axis(d).stride + (band_taps(d) - 1) * axis(d).dilation + 1;
    }
    int64_t fetched(int d) const { return is_slid(d) ? sides[d] : span(d, sides[d]); }

    int64_t blocks() const {
        int64_t count = p->outermost.axis.out;
        for (int d = 0; d < tile_rank; d++)
            count *= tiles(d);
        return count;
    }

    // The dimension that the kernel numbers `k`.
    int dimension(int k) const {
        return k == bundled ? along : tile_rank - 1 - k + (tile_rank - 1 - k >= along);
    }

    struct Passes {
        Pass of[ORIEL_AXES];
        int dimensions[ORIEL_AXES];
        int count, fetched, finished, buffer_parts[2];
    };

    Pass pass_along(int d, int rows, int inputs, int outputs, int inner) const {
        const int window = int(band_taps(d)), shortest = window - (bands[d] > 1);
        const int stride = int(axis(d).stride), dilation = int(axis(d).dilation);
        const bool overlaps = shortest > (small_group - 1) * stride && outputs > dilation &&
                              (stride == 1 || dilation == 1);
        const auto fills = [&](int group) {
            return stride == 1 && shortest >= group && outputs > (group - 2) * dilation;
        };
        const int group = !overlaps             ? 1
                          : fills(large_group)  ? large_group
                          : fills(middle_group) ? middle_group
                                                : small_group;
        const int phases = group > 1 ? dilation : 1, sets = ceil_div(outputs, group * phases);
        return {group,
                rows * sets * phases * inner * threads_of_group(group, p->kernel.part_cells),
                {-phases * inner, 0, 0},
                {-sets, 0, 0},
                inputs * inner,
                outputs * inner,
                window,
                stride,
                dilation * inner,
                group * phases * stride * inner};
    }

    int most_gathered(const Passes &all) const {
        return p->kernel.banded ? 0 : least(all.count, 2);
    }

    // The fastest dimension goes last, when its strides along shared memory have the least to move.
    // The dividers hold only their divisors.
    Passes passes() const {
        Passes all = {};
        int inner = 1;
        for (int d = 0; d < tile_rank; d++)
            inner *= int(fetched(d));
        all.fetched = inner;
        all.finished = 1;
        all.buffer_parts[0] = inner * p->kernel.parts;
        for (int k = 0; k < tile_rank; k++) {
            const int d = dimension(k), inputs = int(fetched(d));
            inner /= inputs;
            if (inputs > sides[d]) {
                const int rows = all.finished * p->kernel.parts;
                all.dimensions[all.count] = k;
                all.of[all.count++] = pass_along(d, rows, inputs, sides[d], inner);
                if (all.count == 1)
                    all.buffer_parts[1] = rows * sides[d] * inner;
            }
            all.finished *= sides[d];
        }
        return all;
    }

    template <class Cost>
    void count_passes(const Passes &all, Work &work) const {
        for (int i = 0; i < all.count - gathered; i++) {
            const Pass &pass = all.of[i];
            const int taps = pass.window + (pass.group - 1) * pass.stride;
            const int combines = taps + pass.group - 2;
            const double share = 1.0 / threads_of_group(pass.group, p->kernel.part_cells);
            const double tap = pass.stride > 1 ? +Cost::strided_tap : +Cost::group_tap;
            const double each = Cost::group + taps * tap + pass.group * Cost::group_output +
                                combines * p->kernel.combine * share * Cost::group_combine;
            work.add_loop(pass.items, each, p->device.wave_size);
            work.l1_clocks += Cost::part_clocks * pass.items * share * (taps + pass.group);
            work.waits += Cost::barrier_waits;
        }
    }

    template <class Cost>
    void count_gathering(const Passes &all, Work &work) const {
        const double rows = gathered > 1 ? all.of[all.count - 2].window : 1;
        const double taps = gathered > 0 ? rows * all.of[all.count - 1].window : 1;
        const double part = Cost::gathered_part + p->kernel.combine * Cost::gathered_combine;
        const double tap = Cost::gathered_tap + p->kernel.parts * part;
        work.add_loop(all.finished, rows * Cost::gathered_row + (taps - 1) * tap,
                      p->device.wave_size);
        work.longest += work.turns(all.finished) * taps * Cost::gathered_latency;

        // Lanes whose windows start an even number of parts apart meet in the same banks.
        const Pass &last = all.of[most(all.count - 1, 0)];
        const int ways =
            gathered > 0 ? most(least(last.stride & -last.stride, 8 / last.tap_step), 1) : 1;
        work.l1_clocks += all.finished * p->kernel.parts * taps * Cost::gathered_clocks *
                          (1 + (ways - 1) * Cost::conflict_share);
    }
};

} // namespace internal
} // namespace oriel

#endif
