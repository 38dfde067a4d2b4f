// Internal. The runs of gridwise_pool_taps.h, and what they cost.
#ifndef ORIEL_DEVICE_POOL_FWD_TAPS_LAYOUT_H
#define ORIEL_DEVICE_POOL_FWD_TAPS_LAYOUT_H

#include <oriel/device/core/estimate.h>
#include <oriel/device/pool_fwd/dimensions.h>
#include <oriel/grid/pool/listed_taps.h>

namespace oriel {
namespace internal {

// See estimate.h. They count instructions, unless their names give another unit.
struct PoolTapsCosts {
    static constexpr double start = 22, dimension = 32, padded_dimension = 21;
    static constexpr double bundle = 21, batch = 8.8, listed_tap = 1.6, batch_waits = 0.76;

    // One tap of one output, and each word of it.
    static constexpr double load = 2.9, padded_load = 1.3;
    static constexpr double combine = 1.6, add = 2.7, index_combine = 7.2;
    static constexpr double load_clocks = 1.9, line_clocks = 0.15;
    static constexpr double block_l2_share = 0.31, load_l2_share = 0.033;

    static constexpr double store = 14, index = 14, divide = 3.6;
    static constexpr double store_line_clocks = 1.2, store_l2_share = 0.36, store_line_bytes = 21;

    // Shares of the time, for each doubling of a run's bundles and of a window's batches.
    static constexpr double long_run = 0.025, eviction = 0.1;
};

// What a layout needs to know of its kernel.
struct PoolTapsKernel {
    int pack, bundle, batch, threads, resident_blocks;
    int input_bytes, output_bytes; // of a pack, which a layout counts as one element
    double words;                  // of partial results, that one tap is combined with
};

struct PoolTapsProblem : oriel_problem {
    Dimensions all;
    PoolTapsKernel kernel;
    int index_bytes;
    bool divides;

    PoolTapsProblem(const oriel_problem &p, const PoolTapsKernel &given, bool wants_divisors)
        : oriel_problem(p), all(p, p.axis), kernel(given),
          index_bytes(int(oriel_facts_of(p.index_dtype).bytes)), divides(wants_divisors) {
        all.count_in_packs(kernel.pack);
        if (all.count == 0)
            all.of[all.count++] = plain_dimension(1, 0, 0, 0);
    }

    int taps() const {
        return int(axis[ORIEL_D].window * axis[ORIEL_H].window * axis[ORIEL_W].window);
    }
    int batches() const { return ceil_div(taps(), kernel.batch); }
    bool is_padded() const {
        bool is = false;
        for (int d = 0; d < all.count; d++)
            is |= all.of[d].is_padded();
        return is;
    }
    bool divisor_varies(int d) const { return divides && all.of[d].divisor_varies(*this); }
    int64_t position(int d) const {
        return oriel_has_compact_indices(this) ? 0 : all.of[d].position;
    }
};

struct PoolTapsLayout {
    typedef PoolTapsCosts Cost;

    int along, length; // the dimension of the runs, and the outputs of one
    double time;

    int64_t outputs(int d) const { return d == along ? length : 1; } // of a thread
    int64_t threads_along(const PoolTapsProblem &p, int d) const {
        return oriel_ceil_div(p.all.of[d].axis.out, outputs(d));
    }
    int64_t runs(const PoolTapsProblem &p) const {
        int64_t count = 1;
        for (int d = 0; d < p.all.count; d++)
            count *= threads_along(p, d);
        return count;
    }

    // What a wave touches with one access to the tensor that has these strides.
    Traffic of_wave(const PoolTapsProblem &p, int64_t Dimension::*stride, int bytes) const {
        Footprint wave(bytes, p.device.wave_size);
        for (int d = 0; d < p.all.count; d++) {
            const Dimension &dimension = p.all.of[d];
            const int64_t step = stride == &Dimension::input ? dimension.axis.stride : 1;
            wave.add(threads_along(p, d), dimension.*stride * step * outputs(d));
        }
        return wave.traffic();
    }

    // The inputs under a block's windows.
    Traffic of_block(const PoolTapsProblem &p) const {
        Footprint block(p.kernel.input_bytes);
        int64_t left = p.kernel.threads;
        for (int d = 0; d < p.all.count; d++) {
            const oriel_axis &axis = p.all.of[d].axis;
            const int64_t threads = oriel_min(left, threads_along(p, d));
            const int64_t own = oriel_min(threads * outputs(d), axis.out);
            const int64_t span = (own - 1) * axis.stride + oriel_extent(&axis);
            block.add(oriel_min(oriel_min(span, own * axis.window), axis.in), p.all.of[d].input);
            left = oriel_ceil_div(left, threads);
        }
        return block.traffic();
    }

    double bundles(const PoolTapsProblem &p) const { return ceil_div(length, p.kernel.bundle); }

    double instructions(const PoolTapsProblem &p) const {
        const PoolTapsKernel &kernel = p.kernel;
        double start = Cost::start;
        for (int d = 0; d < p.all.count; d++)
            start += Cost::dimension + p.all.of[d].is_padded() * Cost::padded_dimension;
        const double combine = p.index_bytes ? +Cost::index_combine
                               : p.divides   ? +Cost::add
                                             : +Cost::combine;
        const double tap = Cost::load + p.is_padded() * Cost::padded_load + kernel.words * combine;
        const double store = Cost::store + kernel.pack * ((p.index_bytes ? Cost::index : 0) +
                                                          (p.divides ? Cost::divide : 0));
        return start + bundles(p) *
                           (Cost::bundle + p.batches() * Cost::batch + p.taps() * Cost::listed_tap +
                            kernel.bundle * (p.taps() * tap + store));
    }

    // Each wave comes back to its lines in later batches. Once those of all the waves fill a
    // quarter of the L1, some are gone by then.
    static double crowding(const PoolTapsProblem &p, const Traffic &loaded) {
        const PoolTapsKernel &kernel = p.kernel;
        const double waves = double(kernel.threads) * kernel.resident_blocks / p.device.wave_size;
        const double held = waves * kernel.bundle * loaded.lines * Footprint::line;
        return least(most(held / p.tuning.unit_shared_bytes - 0.25, 0.0), 0.5);
    }

    double microseconds(const PoolTapsProblem &p) const {
        const PoolTapsKernel &kernel = p.kernel;
        const double waves = double(kernel.threads) / p.device.wave_size;
        const Traffic loaded = of_wave(p, &Dimension::input, kernel.input_bytes);
        Traffic stored = of_wave(p, &Dimension::output, kernel.output_bytes);
        if (p.index_bytes) {
            const Traffic indices = of_wave(p, &Dimension::indices, kernel.pack * p.index_bytes);
            stored = {stored.bytes + indices.bytes, stored.lines + indices.lines};
        }

        Work work = {};
        work.blocks = double(oriel_ceil_div(runs(p), kernel.threads));
        work.threads = kernel.threads;
        work.resident_threads = kernel.threads * kernel.resident_blocks;
        work.add_loop(kernel.threads, instructions(p), p.device.wave_size);
        work.waits = bundles(p) * p.batches() * Cost::batch_waits;
        work.l1_clocks = waves * bundles(p) * kernel.bundle *
                         (p.taps() * (Cost::load_clocks + loaded.lines * Cost::line_clocks) +
                          stored.lines * Cost::store_line_clocks);
        work.l2_bytes =
            of_block(p).bytes * Cost::block_l2_share +
            waves * length *
                (p.taps() * loaded.bytes * Cost::load_l2_share +
                 stored.bytes * Cost::store_l2_share + stored.lines * Cost::store_line_bytes);
        return internal::microseconds(work, p) *
               (1 + Cost::long_run * log2(bundles(p)) +
                Cost::eviction * crowding(p, loaded) * log2(p.batches()));
    }

    // Tries each dimension, with runs of a few lengths.
    static PoolTapsLayout choose(const PoolTapsProblem &p) {
        PoolTapsLayout best = {0, 0, INFINITY};
        for (int d = 0; d < p.all.count; d++) {
            const int64_t bundles = oriel_ceil_div(p.all.of[d].axis.out, p.kernel.bundle);
            for (int64_t limit = 1; limit <= 8 && limit < 2 * bundles; limit *= 2) {
                PoolTapsLayout layout = {d, int(oriel_even_part(bundles, limit)) * p.kernel.bundle,
                                         0};
                layout.time = layout.runs(p) > most_threads ? INFINITY : layout.microseconds(p);
                if (layout.time < best.time)
                    best = layout;
            }
        }
        return best;
    }
};

} // namespace internal
} // namespace oriel

#endif
