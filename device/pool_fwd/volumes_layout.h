// Internal. The tile and the runs of gridwise_pool_volumes.h, and what they cost.
#ifndef ORIEL_DEVICE_POOL_FWD_VOLUMES_LAYOUT_H
#define ORIEL_DEVICE_POOL_FWD_VOLUMES_LAYOUT_H

#include <oriel/device/pool_fwd/tile_shape.h>

namespace oriel {
namespace internal {

// See estimate.h. They count instructions, unless their names give another unit.
struct PoolVolumesCosts {
    static constexpr double start = 230, start_place = 36, start_waits = 0.82;

    // A step's fetch.
    static constexpr double step = 43, load = 9.3, edge_load = 5.8, step_waits = 0.38;
    static constexpr double load_line_clocks = 0.92, tile_l2_share = 0.63, load_l2_share = 0.066;

    // Its passes, and the taps that it gathers.
    static constexpr double group = 54, group_tap = 2.3, strided_tap = 11, group_output = 3,
                            group_combine = 1.7;
    static constexpr double part_clocks = 0.34, barrier_waits = 0.14;
    static constexpr double gathered_row = 3, gathered_tap = 2.1, gathered_part = 2.1,
                            gathered_combine = 1.8;
    static constexpr double gathered_clocks = 0.12, conflict_share = 1.9, gathered_latency = 7.9;

    // Four planes of its open windows, and their stores.
    static constexpr double advance = 40, combine = 1.8, store = 2.5, divide = 4.4,
                            own_divisor = 11;
    static constexpr double store_line_clocks = 1, store_l2_share = 0.82, store_line_bytes = 32;
};

// The bundle is the run, and a tile has one.
struct PoolVolumesLayout : TileShape {
    typedef PoolVolumesCosts Cost;
    static constexpr int side_count = tile_rank, cells = 4;

    int planes() const { return p->kernel.bundle; } // in a step
    double steps() const { return double(oriel_ceil_div(span(along, bundle), planes())); }

    int finishers(const Passes &all) const {
        return int(oriel_round_up(ceil_div(all.finished, p->kernel.finishes), p->device.wave_size));
    }
    int threads(const Passes &all) const {
        return threads_for(most(ceil_div(all.fetched, p->kernel.batch), finishers(all)), *p);
    }
    int shared_bytes(const Passes &all) const { return 2 * all.fetched * p->kernel.part_bytes; }

    bool is_bounded() const {
        double places = 1;
        for (int d = 0; d < tile_rank; d++)
            places *= double(fetched(d));
        return places <= p->kernel.batch * p->kernel.threads &&
               2 * places * p->kernel.part_bytes <= p->tuning.large_shared_bytes;
    }

    void count_fetch(Work &work) const {
        const SeparableKernel &kernel = p->kernel;
        Footprint tile(kernel.input_bytes), wave(kernel.input_bytes, p->device.wave_size);
        tile.add(planes(), input_step(along));
        for (int k = tile_rank - 1; k > bundled; k--) {
            const int d = dimension(k);
            tile.add(oriel_min(fetched(d), axis(d).in), input_step(d));
            wave.add(oriel_min(fetched(d), axis(d).in), input_step(d));
        }
        const Traffic at_once = wave.traffic();
        const double loads = kernel.batch * planes(),
                     waves = work.threads / double(p->device.wave_size);
        const double at_edge = least(2.0 * planes() / double(axis(along).in), 1.0);
        work.add_loop(work.threads, Cost::step + loads * (Cost::load + at_edge * Cost::edge_load),
                      p->device.wave_size);
        work.waits += Cost::step_waits;
        work.l1_clocks +=
            waves * (loads * Cost::load_line_clocks * at_once.lines + 4 * kernel.batch);
        work.l2_bytes += tile.traffic().bytes * Cost::tile_l2_share +
                         waves * loads * at_once.bytes * Cost::load_l2_share;
    }

    void count_stores(const Passes &all, Work &work) const {
        const SeparableKernel &kernel = p->kernel;
        Footprint wave(kernel.element_bytes, p->device.wave_size);
        for (int k = tile_rank - 1; k > bundled; k--)
            wave.add(sides[dimension(k)], output_step(dimension(k)));
        const Traffic at_once = wave.traffic();
        const double stores = double(planes()) / double(axis(along).stride);
        const double combines = axis(along).window > 1 ? double(axis(along).window + cells) : 0;
        const double advance = Cost::advance + kernel.finishes * combines * Cost::combine;
        const double store = kernel.finishes * (Cost::store + (p->divides ? Cost::divide : 0)) +
                             (p->varies(along) ? Cost::own_divisor : 0);
        work.add_loop(finishers(all), advance * planes() / cells + stores * store,
                      p->device.wave_size);
        const double accesses = ceil(double(all.finished) / p->device.wave_size) * stores;
        work.l1_clocks += accesses * at_once.lines * Cost::store_line_clocks;
        work.l2_bytes += accesses * (at_once.bytes * Cost::store_l2_share +
                                     at_once.lines * Cost::store_line_bytes);
    }

    Work step_work(const Passes &all) const {
        Work work = {};
        work.threads = threads(all);
        work.shared_bytes = shared_bytes(all);
        work.resident_threads = p->kernel.threads * p->kernel.resident_blocks;
        count_fetch(work);
        count_passes<Cost>(all, work);
        count_gathering<Cost>(all, work);
        count_stores(all, work);
        return work;
    }

    // `work` is that of a step.
    double time_with(Work work) const {
        work.blocks = double(blocks());
        work.repeat(steps());
        work.add_loop(work.threads,
                      Cost::start + (p->kernel.batch + p->kernel.finishes) * Cost::start_place,
                      p->device.wave_size);
        work.waits += Cost::start_waits;
        return microseconds(work, *p);
    }

    // Makes the runs as short as so many of them allow, but for filling their last step.
    void cut_into(int64_t runs) {
        const oriel_axis &a = axis(along);
        bundle = int(oriel_ceil_div(a.out, oriel_max(runs, 1)));
        const int64_t spare = oriel_round_up(span(along, bundle), planes()) - span(along, bundle);
        bundle = int(oriel_min(bundle + spare / a.stride, a.out));
    }

    // Of the runs whose blocks fill the GPU a few times over, takes the quickest.
    void choose_runs(const Work &step) {
        cut_into(1);
        const int64_t tiles = blocks();
        const int64_t at_once = int64_t(p->device.compute_units) * resident_blocks(step, p->tuning);
        const int rounds[] = {1, 2, 4, 8};
        int best = 0;
        time = INFINITY;
        for (const int count : rounds) {
            const int before = bundle;
            cut_into(count * at_once / tiles);
            const double own = best == 0 || bundle != before ? time_with(step) : INFINITY;
            if (own < time) {
                time = own;
                best = bundle;
            }
        }
        bundle = best;
    }

    // Sets what is gathered, the runs, and `time`, which is infinite if the tile does not fit.
    bool measure() {
        time = INFINITY;
        if (!is_bounded())
            return false;
        const Passes all = passes();
        if (threads(all) > p->kernel.threads)
            return false;
        PoolVolumesLayout trial = *this;
        for (trial.gathered = most_gathered(all); trial.gathered >= 0; trial.gathered--) {
            trial.choose_runs(trial.step_work(all));
            if (trial.time >= time)
                break;
            *this = trial;
        }
        return true;
    }

    int64_t whole(int side) const { return side == along ? 1 : axis(side).out; }

    // Tries marching along each dimension but the fastest, along which the lanes lie.
    static PoolVolumesLayout choose(const SeparableProblem &p) {
        PoolVolumesLayout best, layout;
        best.start(p, 0, true);
        for (int d = 1; d < tile_rank; d++) {
            const oriel_axis &axis = p.dense[d];
            if (axis.in == 1 || axis.window > p.kernel.longest || axis.dilation > 1)
                continue;
            layout.start(p, d, true);
            layout = grown(layout);
            if (layout.time < best.time)
                best = layout;
        }
        return best;
    }
};

} // namespace internal
} // namespace oriel

#endif
