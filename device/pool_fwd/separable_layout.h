// Internal. The tile of gridwise_pool_separable.h: its bundles and bands, and what it costs.
#ifndef ORIEL_DEVICE_POOL_FWD_SEPARABLE_LAYOUT_H
#define ORIEL_DEVICE_POOL_FWD_SEPARABLE_LAYOUT_H

#include <oriel/device/pool_fwd/tile_shape.h>

namespace oriel {
namespace internal {

// See estimate.h. They count instructions, unless their names give another unit.
struct SeparableCosts : PassCosts {
    // The fetch. A go is the taps of one window that a thread takes at once.
    static constexpr double bundle = 53, go = 13, lift = 1.1, edge_load = 1.5, combine = 1.5;
    static constexpr double mapped_load = 9; // counted in the code, and not fitted
    static constexpr double band_part = 30, go_waits = 1.9, load_line_clocks = 0.95;
    static constexpr double tile_l2_share = 0.64, load_l2_share = 0.071;

    // The stores.
    static constexpr double finish = 190, store = 3.9, index = 6.4, own_divisor = 12, divide = 2.5;
    static constexpr double store_line_clocks = 1.4, store_l2_share = 0.96, store_line_bytes = 39;
};

struct SeparableLayout : TileShape {
    typedef SeparableCosts Cost;
    static constexpr int thread_limit = tile_rank, side_count = tile_rank + 1;

    // Outputs from one to the next within a bundle.
    int64_t spacing() const { return slides ? 1 : sides[along]; }

    // A stride deals a window's taps out into strands that slide. Dilated taps each make their own.
    int64_t strands() const {
        const oriel_axis &a = axis(along);
        return !slides ? 1 : a.dilation > 1 ? a.window : oriel_min(a.stride, a.window);
    }
    int64_t fetched_taps() const { return slides ? axis(along).window : 1; }

    bool has_middles() const {
        return p->kernel.middle_taps > 0 && fetched_taps() > strands() * p->kernel.longest;
    }

    // Of a strand of that many taps.
    int goes(int taps) const {
        const SeparableKernel &kernel = p->kernel;
        return has_middles() ? 1 + ceil_div(taps - kernel.bundle + 1, kernel.middle_taps)
                             : ceil_div(taps, kernel.longest);
    }

    // What one bundle takes. A combine is of two parts.
    struct Fetch {
        double goes, loads, combines;
    };
    Fetch bundle_fetch() const {
        const SeparableKernel &kernel = p->kernel;
        const int longest = int(oriel_ceil_div(fetched_taps(), strands())), end = kernel.bundle - 1;
        const double taps = double(fetched_taps()), count = double(strands());
        const double all = count * goes(longest);
        if (!has_middles())
            return {all, all * end + taps, kernel.parts * least(taps, 3.5 * all)};
        const double middle = count * double(oriel_round_up(longest - end, kernel.middle_taps / 2));
        return {all, count * 2 * end + middle,
                kernel.parts * (2.5 * count + all) + middle / kernel.part_cells};
    }

    int shared_bytes(const Passes &all) const {
        const int second = gathered < all.count ? all.buffer_parts[1] : 0;
        const int totals = p->kernel.banded ? all.finished * p->kernel.parts : 0;
        return (all.buffer_parts[0] + second + totals) * p->kernel.part_bytes;
    }

    int threads(const Passes &all) const {
        const int64_t busy =
            oriel_even_part(ceil_div(all.fetched, p->kernel.batch), sides[thread_limit]);
        return int(oriel_round_up(busy, p->device.wave_size));
    }

    // Offsets within a bundle, and coordinates within a tile, must keep to 32 bits.
    bool is_bounded() const {
        double bundles = 1;
        for (int d = 0; d < tile_rank; d++)
            bundles *= double(fetched(d));
        const Dimension &dimension = p->of[along];
        const int64_t apart = spacing() * p->phases[along];
        const double reach = double(apart * axis(along).stride);
        return bundles * p->kernel.parts * p->kernel.part_bytes <= p->device.shared_bytes &&
               span(along, tile_outputs(along) + 2 * p->kernel.longest) <
                   ORIEL_COORDINATE_LIMIT / 2 / p->phases[along] &&
               reach * double(dimension.input) * p->kernel.widest_bytes() <= INT32_MAX &&
               apart * oriel_max(dimension.output * p->kernel.element_bytes,
                                 dimension.indices * 8) <=
                   INT32_MAX;
    }

    bool fits(const Passes &all) const { return shared_bytes(all) <= p->tuning.large_shared_bytes; }

    // Gathering as many passes as can be takes the least memory.
    bool can_fit() {
        if (!is_bounded())
            return false;
        const Passes all = passes();
        gathered = most_gathered(all);
        return fits(all);
    }

    // As much of the window as fits. Each cut is along the dimension where it frees the most.
    bool choose_bands() {
        for (int &count : bands)
            count = 1;
        while (!can_fit()) {
            int longest = 0;
            double most_freed = 0;
            for (int d = 0; d < tile_rank && p->kernel.banded; d++) {
                const double freed = 1 - double(sides[d] * axis(d).stride) / double(fetched(d));
                if (!is_slid(d) && band_taps(d) > 3 && freed > most_freed) {
                    most_freed = freed;
                    longest = d;
                }
            }
            if (most_freed == 0)
                return false;
            bands[longest] += ceil_div(bands[longest], 2);
        }
        return band_count() <= INT32_MAX;
    }
    int64_t band_count() const {
        int64_t count = 1;
        for (const int own : bands)
            count *= own;
        return count;
    }

    // The share of bundles that reach past an end of the bundled dimension.
    double share_at_edges() const {
        const int64_t bundles = phase_tiles(along) * (slides ? sides[along] : 1);
        const bool overhangs = axis(along).out % tile_outputs(along) != 0;
        const int ends = (axis(along).pad_before > 0) + (axis(along).pad_after > 0 || overhangs);
        return least(ends / double(bundles), 1.0);
    }

    void count_fetch(const Passes &all, Work &work) const {
        const SeparableKernel &kernel = p->kernel;
        Footprint tile(kernel.input_bytes), wave(kernel.input_bytes, p->device.wave_size);
        for (int k = tile_rank - 1; k >= 0; k--) {
            const int d = dimension(k);
            tile.add(oriel_min(span(d, tile_outputs(d)), axis(d).in), input_step(d));
            wave.add(oriel_min(fetched(d), axis(d).in),
                     input_step(d) * (is_slid(d) ? kernel.bundle * axis(d).stride : 1));
        }
        const Traffic at_once = wave.traffic();
        const Fetch own = bundle_fetch();
        const double at_edge =
            share_at_edges() *
            (oriel_is_mapped(&axis(along)) ? +Cost::mapped_load : +Cost::edge_load);
        const double each = Cost::bundle + own.goes * Cost::go +
                            own.loads * (kernel.lift * Cost::lift + at_edge) +
                            own.combines * kernel.combine * Cost::combine;
        const double batches = ceil(double(all.fetched) / (kernel.batch * work.threads));
        const double waves = batches * kernel.batch * work.threads / p->device.wave_size;
        work.instructions += waves * each;
        work.longest += batches * kernel.batch * each;
        work.waits += batches * own.goes * Cost::go_waits;
        work.l1_clocks +=
            waves * (own.loads * Cost::load_line_clocks * at_once.lines + 4 * kernel.parts);
        work.l2_bytes += tile.traffic().bytes * Cost::tile_l2_share +
                         waves * own.loads * at_once.bytes * Cost::load_l2_share;
    }

    void count_stores(const Passes &all, Work &work) const {
        const SeparableKernel &kernel = p->kernel;
        Footprint wave(kernel.element_bytes, p->device.wave_size);
        for (int k = tile_rank - 1; k >= 0; k--) {
            const int d = dimension(k);
            wave.add(sides[d], output_step(d) * (is_slid(d) ? kernel.bundle : 1));
        }
        const Traffic at_once = wave.traffic();
        const double each = Cost::store + (p->index_bytes ? Cost::index : 0) +
                            (p->varies(along) ? Cost::own_divisor * share_at_edges() : 0) +
                            (p->divides ? Cost::divide * kernel.pack : 0);
        work.add_loop(all.finished, Cost::finish + kernel.bundle * each, p->device.wave_size);
        const double tensors = 1 + double(p->index_bytes) / kernel.element_bytes;
        const double accesses = ceil(double(all.finished) / p->device.wave_size) * kernel.bundle;
        const double lines = accesses * at_once.lines;
        work.l1_clocks += lines * Cost::store_line_clocks;
        work.l2_bytes += tensors * accesses * at_once.bytes * Cost::store_l2_share +
                         lines * Cost::store_line_bytes;
    }

    Work fetch_work(const Passes &all) const {
        Work work = {};
        work.blocks = double(blocks());
        work.threads = threads(all);
        work.resident_threads = p->kernel.threads * p->kernel.resident_blocks;
        count_fetch(all, work);
        return work;
    }

    // `work` is that of the fetch.
    double time_with(const Passes &all, Work work) const {
        work.shared_bytes = shared_bytes(all);
        count_passes<Cost>(all, work);
        if (p->kernel.banded) {
            work.add_loop(all.finished * p->kernel.parts, Cost::band_part, p->device.wave_size);
            work.repeat(double(band_count()));
        }
        count_gathering<Cost>(all, work);
        count_stores(all, work);
        return microseconds(work, *p);
    }

    // Sets the bands, what is gathered, and `time`, which is infinite if the tile does not fit.
    bool measure() {
        time = INFINITY;
        for (int d = 0; d < tile_rank; d++)
            if (p->must_cover(d) && tiles(d) > 1)
                return false;
        if (!choose_bands())
            return false;
        const Passes all = passes();
        const Work work = fetch_work(all);
        int best = gathered;
        for (; gathered >= 0 && fits(all); gathered--) {
            const double own = time_with(all, work);
            if (own >= time)
                break;
            time = own;
            best = gathered;
        }
        gathered = best;
        return true;
    }

    int64_t whole(int side) const {
        return side == thread_limit
                   ? p->kernel.threads
                   : oriel_ceil_div(axis(side).out, side == along ? p->kernel.bundle : 1);
    }

    static SeparableLayout smallest(const SeparableProblem &p, int along, bool slides) {
        SeparableLayout layout;
        layout.start(p, along, slides);
        layout.sides[thread_limit] = p.kernel.threads / 2;
        return layout;
    }

    // Tries each dimension as the bundled one, and with a window there, both kinds of bundle.
    static SeparableLayout choose(const SeparableProblem &p) {
        SeparableLayout best = smallest(p, 0, false);
        for (int d = 0; d < tile_rank; d++) {
            for (int slides = 0; slides < 2; slides++) {
                if (slides ? p.of[d].is_pointwise() : d > 0 && p.of[d].axis.out == 1)
                    continue;
                SeparableLayout layout = smallest(p, d, slides == 1);
                for (int side = 0; side < tile_rank; side++)
                    if (p.must_cover(side))
                        layout.sides[side] = int(layout.whole(side));
                layout = grown(layout);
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
