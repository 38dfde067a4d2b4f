// Internal. The tile of gridwise_conv_lines.h: its bands, its staging, and what it costs.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_LINES_LAYOUT_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_LINES_LAYOUT_H

#include <oriel/device/conv_fwd/filter/lines_shape.h>

namespace oriel {
namespace internal {

// See estimate.h. They count instructions, unless their names give another unit.
struct LinesCosts {
    // What each unit of `unevenness` and of `block_share` adds.
    static constexpr double uneven_share = 0.089, tail_share = 0.11;

    // Staging.
    static constexpr double locate = 73, segment = 42, segment_latency = 200, load = 9.2,
                            segment_waits = 2.6, load_line_clocks = 1;
    static constexpr double mapped_end = 180, mapped_end_waits = 0.62;
    static constexpr double tile_l2_share = 1.6, load_l2_share = 0.099, strands_l2_share = 0.47;
    static constexpr double weights = 58, weights_waits = 0.36, weights_clocks = 1.1; // of a pack

    // Sums. A go is the taps along D that a thread takes at once.
    static constexpr double band = 70, go = 50, column = 15, line = 4.2, multiply_add = 0.97;
    static constexpr double overlapped_share = 0.23; // of those, which add no latency
    static constexpr double skipped_row_share = 1.2, skipped_column_share = 0.71;
    static constexpr double read_clocks = 1.3, conflicting_read_clocks = 1.6;
    static constexpr double own_weight_clocks = 0.58, shared_weight_clocks = 0.28;

    // Stores.
    static constexpr double thread = 270, run = 31, store = 8.6, member = 0.96, team_waits = 0.16;
    static constexpr double store_line_clocks = 1.5, store_l2_share = 0.68, store_line_bytes = 20;
    static constexpr double split_microseconds = 1.1, part_microseconds = 0.00029;
};

struct LinesLayout : LinesShape {
    typedef LinesCosts Cost;
    static constexpr int most_splits = 64;

    int sharers; // of the staging of a line

    int64_t all_bands() const { return bands(ORIEL_D) * bands(ORIEL_H) * bands(ORIEL_W); }
    int splits() const { return sides[SPLITS]; }
    int64_t blocks() const { return tiles() * splits(); }

    int segment() const {
        return int(oriel_round_up(oriel_even_part(strand_length(), p->kernel.batch), 4));
    }
    int segments() const { return ceil_div(strand_length(), segment()); }

    // One thread stages all of a line's segments, unless that leaves many threads idle.
    void choose_sharers() {
        const int all = strands() * segments();
        const double each = Cost::segment + segment() * Cost::load + Cost::segment_latency;
        const auto cost = [&](int count) {
            return ceil(double(lines()) * count / threads()) *
                   (Cost::locate + ceil_div(all, count) * each);
        };
        sharers = cost(1) <= cost(all) ? 1 : all;
    }

    double shared_bytes() const {
        const double team_sums = sides[TEAM] > 1 ? busy_threads() * p->kernel.run : 0;
        return most(staged_numbers(), team_sums) * p->kernel.number_bytes;
    }

    // As much of a split's part of the window as fits. Each halving is along the axis where it
    // frees the most.
    bool choose_bands() {
        for (int a = 0; a < ORIEL_AXES; a++) {
            const int64_t window = p->axis[a].window, own = window / (a == ORIEL_H ? splits() : 1);
            band[a] = int(oriel_even_part(window, oriel_min(own, 128)));
        }
        if (!is_countable())
            return false;
        while (shared_bytes() > shared_budget()) {
            int longest = ORIEL_D;
            double most_freed = 0;
            for (int a = 0; a < ORIEL_AXES; a++) {
                const double freed = (band[a] - 1) / double(span(a));
                if (freed > most_freed) {
                    most_freed = freed;
                    longest = a;
                }
            }
            if (most_freed == 0)
                return false;
            band[longest] = int(oriel_even_part(p->axis[longest].window, (band[longest] + 1) / 2));
        }
        return true;
    }

    // ---- Cost

    void count_staging(Work &work) const {
        const int lanes = p->device.wave_size;
        work.l2_bytes += input_footprint().traffic().bytes * Cost::tile_l2_share;
        const int64_t strand_step = p->phased[ORIEL_D].spacing * p->input.axis[ORIEL_D];
        const int64_t segment_step = strand_step * p->phased[ORIEL_D].step * p->kernel.batch;
        const Traffic at_once = input_footprint(lanes)
                                    .add(sharers > 1 ? strands() : 1, strand_step)
                                    .add(sharers > 1 ? segments() : 1, segment_step)
                                    .traffic();

        const double items = double(lines()) * strands() * segments();
        const double loads = double(strand_pitch()) / segments();
        const double shares = double(lines()) * sharers, own = items / shares;
        work.add_loop(shares, Cost::locate + own * (Cost::segment + loads * Cost::load), lanes);
        work.waits += work.turns(shares) * own * Cost::segment_waits;
        if (oriel_is_mapped(&p->axis[ORIEL_D])) { // the ends of the lines are staged again
            const double ends = 2 * double(p->phased[ORIEL_D].phases) / double(tiles(ORIEL_D));
            work.add_loop(double(lines()) * strands(), ends * Cost::mapped_end, lanes);
            work.waits += work.turns(double(lines()) * strands()) * ends * Cost::mapped_end_waits;
        }
        work.l1_clocks += items / lanes * loads * (at_once.lines * Cost::load_line_clocks + 1);
        // With many strands, a sector has left the L1 before the last of them wants it.
        work.l2_bytes += items / lanes * loads * at_once.bytes *
                         (strands() > 3 ? +Cost::strands_l2_share : +Cost::load_l2_share);

        const double packs = double(sides[CHANNELS]) * filter_numbers() / pack();
        work.add_loop(packs, Cost::weights, lanes);
        work.waits += work.turns(packs) * Cost::weights_waits;
        work.l1_clocks += packs * Cost::weights_clocks;
    }

    // The share of its lines that a wave reads.
    double share_read() const {
        return (1 - share_skipped(ORIEL_H) * Cost::skipped_row_share) *
               (1 - share_skipped(ORIEL_W) * Cost::skipped_column_share);
    }

    double mean_band(int a) const { return double(p->axis[a].window) / double(bands(a)); }

    void count_sums(Work &work) const {
        const int run = p->kernel.run, lanes = p->device.wave_size;
        const double taps = mean_band(ORIEL_D);
        const double reads = goes() * (run - 1) + taps;
        const double columns = ceil_div(band[ORIEL_W], sides[TEAM]);
        const double lines_read = share_read() * columns * mean_band(ORIEL_H);
        const double line =
            goes() * Cost::line + (reads + taps) / pack() + taps * run * Cost::multiply_add;
        const double each =
            Cost::band + goes() * (Cost::go + columns * Cost::column) + lines_read * line;
        work.add_loop(work.threads, each, lanes);
        work.longest -= each * Cost::overlapped_share;

        const double read = has_conflicts() ? +Cost::conflicting_read_clocks : +Cost::read_clocks;
        const double weight =
            inner_channels() > 1 ? +Cost::own_weight_clocks : +Cost::shared_weight_clocks;
        work.l1_clocks +=
            double(work.threads) / lanes * lines_read * (reads * read + taps * weight);
    }

    void count_stores(Work &work) const {
        const int lanes = p->device.wave_size, team = sides[TEAM];
        const int outputs = p->kernel.run, owners = busy_threads() / team;
        const Traffic at_once = store_traffic();
        const double stores = ceil_div(owners, lanes) * outputs, lines = stores * at_once.lines;
        work.add_loop(work.threads, Cost::thread, lanes);
        work.add_loop(owners, outputs * (Cost::store + (team - 1) * Cost::member) + Cost::run,
                      lanes);
        work.waits += (team > 1) * Cost::team_waits;
        work.l1_clocks += lines * Cost::store_line_clocks;
        work.l2_bytes +=
            stores * at_once.bytes * Cost::store_l2_share + lines * Cost::store_line_bytes;
    }

    // Of the launch that adds up the splits.
    double finishing_microseconds() const {
        const double parts = double(oriel_outputs(p)) * splits() / p->device.compute_units;
        return splits() > 1 ? Cost::split_microseconds + parts * Cost::part_microseconds : 0;
    }

    double estimate() const {
        Work work = empty_work(blocks(), shared_bytes());
        count_staging(work);
        count_sums(work);
        work.repeat(double(oriel_ceil_div(all_bands(), splits())));
        count_stores(work);
        work.instructions *= 1 + unevenness() * Cost::uneven_share;
        return microseconds(work, *p) * (1 + block_share(work) * Cost::tail_share) +
               finishing_microseconds();
    }

    // Sets the bands, the sharers and `time`, which is infinite if the tile does not fit.
    bool measure() {
        time = INFINITY;
        if (busy_threads() > p->kernel.threads || splits() > most_splits || !choose_bands())
            return false;
        choose_sharers();
        time = estimate();
        return true;
    }

    // With splits, the search starts from the most of them.
    static LinesLayout choose(const LinesProblem &p) {
        LinesLayout smallest = {};
        smallest.start(p);
        smallest.sides[SPLITS] = int(oriel_even_part(smallest.whole(SPLITS), most_splits));
        return p.has_near_runs(p.phased[ORIEL_D]) ? grown(smallest) : smallest;
    }
};

} // namespace internal
} // namespace oriel

#endif
