// Internal. The tile of gridwise_conv_lines.h: its shape, its bands, and what it costs.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_LINES_LAYOUT_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_LINES_LAYOUT_H

#include <oriel/device/conv_fwd/filter/oriented.h>

namespace oriel {
namespace internal {

// What a layout needs to know of its kernel.
struct LinesKernel {
    int run, longest, batch, threads, resident_blocks;
    int number_bytes; // in shared memory
};

struct LinesProblem : OrientedFilter {
    LinesKernel kernel;
    PhasedAxis phased[ORIEL_AXES];

    LinesProblem(const OrientedFilter &given, const LinesKernel &own)
        : OrientedFilter(given), kernel(own) {
        for (int a = 0; a < ORIEL_AXES; a++)
            phased[a] = PhasedAxis::of(axis[a]);
        const bool has_long_places = has_inner_channels && out_channels * element_bytes >= 32;
        if (!has_long_places && oriel_extent(&axis[ORIEL_W]) <= 128)
            phased[ORIEL_W] = PhasedAxis::whole(axis[ORIEL_W]);
    }
};

// See estimate.h. They count instructions, unless their names give another unit.
struct LinesCosts {
    // Staging.
    static constexpr double locate = 87, segment = 40, segment_latency = 200, load = 6.5,
                            segment_waits = 1.9, load_line_clocks = 0.87;
    static constexpr double tile_l2_share = 1.2, load_l2_share = 0.1, strands_l2_share = 0.5;
    static constexpr double weights = 78, weights_waits = 0.5, weights_clocks = 1.1; // of a pack

    // Sums. A go is the taps along D that a thread takes at once.
    static constexpr double band = 75, go = 38, column = 14, line = 4.1, multiply_add = 1.1;
    static constexpr double overlapped_share = 0.26; // of those, which add no latency
    static constexpr double skipped_row_share = 0.77, skipped_column_share = 0.69;
    static constexpr double read_clocks = 1.1, conflicting_read_clocks = 1.6;
    static constexpr double own_weight_clocks = 0.64, shared_weight_clocks = 0.3;

    // Stores.
    static constexpr double thread = 390, run = 35, store = 7.2, member = 1.5, team_waits = 0.21;
    static constexpr double store_line_clocks = 1.2, store_l2_share = 0.88, store_line_bytes = 23;
};

struct LinesLayout {
    typedef LinesCosts Cost;

    // A block's threads along each of these.
    enum Side { RUNS = ORIEL_D, ROWS, COLUMNS, CHANNELS, SAMPLES, TEAM };
    static constexpr int side_count = TEAM + 1;

    const LinesProblem *p;
    int sides[side_count];
    int band[ORIEL_AXES];
    int sharers; // of the staging of a line
    double time;

    // ---- Outputs

    int unit(int a) const { return a == ORIEL_D ? p->kernel.run : 1; }
    int length(int a) const { return sides[a] * unit(a); }
    int64_t tiles(int a) const {
        return p->phased[a].phases * oriel_ceil_div(p->phased[a].outputs, length(a));
    }
    int64_t channel_tiles() const { return oriel_ceil_div(p->out_channels, sides[CHANNELS]); }
    int64_t sample_tiles() const { return oriel_ceil_div(p->samples, sides[SAMPLES]); }
    int64_t blocks() const {
        return sample_tiles() * channel_tiles() * tiles(ORIEL_D) * tiles(ORIEL_H) * tiles(ORIEL_W);
    }
    int busy_threads() const {
        int count = 1;
        for (const int side : sides)
            count *= side;
        return count;
    }
    int threads() const { return int(oriel_round_up(busy_threads(), p->device.wave_size)); }
    int inner_channels() const { return p->has_inner_channels ? sides[CHANNELS] : 1; }

    // ---- Shared memory, in numbers

    int pack() const { return 16 / p->kernel.number_bytes; }
    int64_t bands(int a) const { return oriel_ceil_div(p->axis[a].window, band[a]); }
    int64_t span(int a) const {
        return (length(a) - 1) * p->phased[a].step + (band[a] - 1) * p->phased[a].tap_step + 1;
    }

    // Threads skip the lines along H and W that lie in such padding. If one band of one tile covers
    // the axis, those are always the same lines, and are not staged either.
    bool skips_padding(int a) const {
        return p->axis[a].boundary == ORIEL_BOUNDARY_ZERO && p->axis[a].dilation == 1;
    }
    bool trims(int a) const {
        return a != ORIEL_D && skips_padding(a) && length(a) >= p->axis[a].out &&
               band[a] == p->axis[a].window;
    }
    int64_t skipped(int a) const {
        return trims(a) ? oriel_min(p->axis[a].pad_before, span(a) - 1) : 0;
    }
    int64_t staged(int a) const {
        return trims(a) ? oriel_min(span(a) - skipped(a), p->axis[a].in) : span(a);
    }
    bool deals_columns() const { return inner_channels() < 8 && p->phased[ORIEL_W].step % 2 == 0; }

    int64_t lines() const {
        return staged(ORIEL_H) * staged(ORIEL_W) * sides[CHANNELS] * sides[SAMPLES];
    }
    int strands() const { return int(oriel_min(p->phased[ORIEL_D].step, band[ORIEL_D])); }
    int strand_taps() const { return ceil_div(band[ORIEL_D], strands()); }
    int strand_length() const { return length(ORIEL_D) + strand_taps() - 1; }
    int strand_pitch() const { return ceil_div(strand_length(), 4) * 4; }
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

    // An odd number of packs, so that neighbouring lanes start in different banks.
    int odd_pitch(int numbers) const { return (numbers / pack() | 1) * pack(); }
    int pitch() const { return odd_pitch(strands() * strand_pitch()); }

    int weight_packs() const { return ceil_div(strand_taps(), pack()); }
    int filter_numbers() const {
        return band[ORIEL_W] * band[ORIEL_H] * strands() * weight_packs() * pack();
    }

    double shared_bytes() const {
        const double staged =
            double(lines()) * pitch() + double(sides[CHANNELS]) * odd_pitch(filter_numbers());
        const double team_sums = sides[TEAM] > 1 ? busy_threads() * p->kernel.run : 0;
        return most(staged, team_sums) * p->kernel.number_bytes;
    }

    // As much of the window as fits. Each halving is along the axis where it frees the most.
    bool choose_bands() {
        for (int a = 0; a < ORIEL_AXES; a++) {
            band[a] = int(oriel_even_part(p->axis[a].window, 128));
            if (double(length(a) + band[a]) * double(p->phased[a].phases) *
                        double(p->axis[a].stride + p->axis[a].dilation) >
                    1 << 28 ||
                (a != ORIEL_D && span(a) > 1 << 20))
                return false;
        }
        const bool is_large = 2 * busy_threads() > p->kernel.threads;
        const int budget = is_large ? p->tuning.large_shared_bytes : p->tuning.block_shared_bytes;
        while (shared_bytes() > budget) {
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
        const int64_t inputs = oriel_ceil_div(sides[CHANNELS], p->out_channels / p->groups);
        int64_t box[ORIEL_MAX_RANK] = {0, 0, 0, inputs, sides[SAMPLES]}, spacing[ORIEL_AXES];
        for (int a = 0; a < ORIEL_AXES; a++) {
            spacing[a] = p->phased[a].spacing;
            box[a] = oriel_min(span(a), oriel_ceil_div(p->axis[a].in, spacing[a]));
        }
        work.l2_bytes += p->footprint(p->input, box, spacing).traffic().bytes * Cost::tile_l2_share;
        box[ORIEL_D] = 1;
        const int64_t strand_step = spacing[ORIEL_D] * p->input.axis[ORIEL_D];
        const int64_t segment_step = strand_step * p->phased[ORIEL_D].step * p->kernel.batch;
        const Traffic at_once = p->footprint(p->input, box, spacing, lanes)
                                    .add(sharers > 1 ? strands() : 1, strand_step)
                                    .add(sharers > 1 ? segments() : 1, segment_step)
                                    .traffic();

        const double items = double(lines()) * strands() * segments();
        const double loads = double(strand_pitch()) / segments();
        const double shares = double(lines()) * sharers, own = items / shares;
        work.add_loop(shares, Cost::locate + own * (Cost::segment + loads * Cost::load), lanes);
        work.waits += work.turns(shares) * own * Cost::segment_waits;
        work.l1_clocks += items / lanes * loads * (at_once.lines * Cost::load_line_clocks + 1);
        // With many strands, a sector has left the L1 before the last of them wants it.
        work.l2_bytes += items / lanes * loads * at_once.bytes *
                         (strands() > 3 ? +Cost::strands_l2_share : +Cost::load_l2_share);

        const double packs = double(sides[CHANNELS]) * filter_numbers() / pack();
        work.add_loop(packs, Cost::weights, lanes);
        work.waits += work.turns(packs) * Cost::weights_waits;
        work.l1_clocks += packs * Cost::weights_clocks;
    }

    // The share of its lines that a wave reads. It skips only those that all its lanes skip.
    double share_read() const {
        const double lanes = p->device.wave_size;
        const double rows =
            (1 - p->share_inside(ORIEL_H)) * least(inner_channels() * sides[COLUMNS] / lanes, 1.0);
        const double columns =
            (1 - p->share_inside(ORIEL_W)) * least(inner_channels() / lanes, 1.0);
        return (1 - rows * Cost::skipped_row_share) * (1 - columns * Cost::skipped_column_share);
    }

    double mean_band(int a) const { return double(p->axis[a].window) / double(bands(a)); }

    void count_sums(Work &work) const {
        const int run = p->kernel.run, lanes = p->device.wave_size;
        const double taps = mean_band(ORIEL_D);
        const double goes = strands() * ceil_div(strand_taps(), p->kernel.longest);
        const double reads = goes * (run - 1) + taps;
        const double columns = ceil_div(band[ORIEL_W], sides[TEAM]);
        const double lines_read = share_read() * columns * mean_band(ORIEL_H);
        const double line =
            goes * Cost::line + (reads + taps) / pack() + taps * run * Cost::multiply_add;
        const double each =
            Cost::band + goes * (Cost::go + columns * Cost::column) + lines_read * line;
        work.add_loop(work.threads, each, lanes);
        work.longest -= each * Cost::overlapped_share;

        const bool conflicts = inner_channels() < 8 && p->phased[ORIEL_W].step % 4 == 0;
        const double read = conflicts ? +Cost::conflicting_read_clocks : +Cost::read_clocks;
        const double weight =
            inner_channels() > 1 ? +Cost::own_weight_clocks : +Cost::shared_weight_clocks;
        work.l1_clocks +=
            double(work.threads) / lanes * lines_read * (reads * read + taps * weight);
    }

    void count_stores(Work &work) const {
        const int lanes = p->device.wave_size, team = sides[TEAM];
        int64_t box[ORIEL_MAX_RANK] = {0, 0, 0, sides[CHANNELS], sides[SAMPLES]},
                spacing[ORIEL_AXES];
        for (int a = 0; a < ORIEL_AXES; a++) {
            spacing[a] = p->phased[a].phases * unit(a);
            box[a] = sides[a];
        }
        const int outputs = p->kernel.run, owners = busy_threads() / team;
        const Traffic at_once = p->footprint(p->output, box, spacing, lanes).traffic();
        const double stores = ceil_div(owners, lanes) * outputs, lines = stores * at_once.lines;
        work.add_loop(work.threads, Cost::thread, lanes);
        work.add_loop(owners, outputs * (Cost::store + (team - 1) * Cost::member) + Cost::run,
                      lanes);
        work.waits += (team > 1) * Cost::team_waits;
        work.l1_clocks += lines * Cost::store_line_clocks;
        work.l2_bytes +=
            stores * at_once.bytes * Cost::store_l2_share + lines * Cost::store_line_bytes;
    }

    double estimate() const {
        Work work = {};
        work.blocks = double(blocks());
        work.threads = threads();
        work.shared_bytes = int(shared_bytes());
        work.resident_threads = p->kernel.threads * p->kernel.resident_blocks;
        count_staging(work);
        count_sums(work);
        work.repeat(double(bands(ORIEL_D)) * double(bands(ORIEL_H)) * double(bands(ORIEL_W)));
        count_stores(work);
        return microseconds(work, *p);
    }

    // Sets the bands, the sharers and `time`, which is infinite if the tile does not fit.
    bool measure() {
        time = INFINITY;
        if (busy_threads() > p->kernel.threads || !choose_bands())
            return false;
        choose_sharers();
        time = estimate();
        return true;
    }

    int64_t whole(int side) const {
        switch (Side(side)) {
        case RUNS:
        case ROWS:
        case COLUMNS:
            return oriel_ceil_div(p->phased[side].outputs, unit(side));
        case CHANNELS:
            return p->out_channels;
        case SAMPLES:
            return p->samples;
        case TEAM:
            break;
        }
        return p->axis[ORIEL_W].window;
    }

    static LinesLayout choose(const LinesProblem &p) {
        const LinesLayout smallest = {&p, {1, 1, 1, 1, 1, 1}, {}, 1, INFINITY};
        return p.has_near_runs(p.phased[ORIEL_D]) ? grown(smallest) : smallest;
    }
};

} // namespace internal
} // namespace oriel

#endif
