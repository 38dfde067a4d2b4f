// Internal. The tile of gridwise_conv_sheets.h: its staging, and what it costs.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_SHEETS_LAYOUT_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_SHEETS_LAYOUT_H

#include <oriel/device/conv_fwd/filter/lines_shape.h>

namespace oriel {
namespace internal {

// See estimate.h. They count instructions, unless their names give another unit.
struct SheetsCosts {
    // What each unit of `unevenness` and of `block_share` adds.
    static constexpr double uneven_share = 0.22, tail_share = 0.13;

    // Once for a block, and for each of its turns.
    static constexpr double thread = 310, route = 56, turn = 120;
    static constexpr double weights = 57, weights_waits = 0.44, weights_clocks = 1; // of a pack

    // Staging a sheet.
    static constexpr double sheet = 110, sheet_waits = 0.2, item = 25, item_waits = 1.8, load = 5.1;
    static constexpr double load_clocks = 1.6, load_line_clocks = 1.1;
    static constexpr double sheet_l2_share = 1.2, load_l2_share = 0.092;

    // Sums. A window is one line's taps for one open window.
    static constexpr double go = 65, line = 9.1, window = 6.4, multiply_add = 0.83;
    static constexpr double line_latency = 9.2, window_latency = 12; // which issue nothing
    static constexpr double overlapped_share = 0.28; // of the sums', which add no latency
    static constexpr double skipped_column_share = 0.65;
    static constexpr double read_clocks = 1.3, conflicting_read_clocks = 1.8;
    static constexpr double own_weight_clocks = 0.7, shared_weight_clocks = 0.36;

    // Stores.
    static constexpr double run = 110, store = 5.5, move = 1.8;
    static constexpr double store_line_clocks = 1, store_l2_share = 1, store_line_bytes = 27;
};

struct SheetsLayout : LinesShape {
    typedef SheetsCosts Cost;

    // The windows along H that are open at once.
    int64_t open() const {
        return oriel_min(oriel_ceil_div(band[ORIEL_H], p->phased[ORIEL_H].step), sides[ROWS]);
    }

    // ---- Shared memory

    int line_length() const { return strands() * strand_pitch(); }
    int segment() const {
        return int(oriel_round_up(oriel_even_part(line_length(), p->kernel.batch), 4));
    }
    int segments() const { return ceil_div(line_length(), segment()); }

    // Where the tables start, and where they end.
    double depths_offset() const { return 4 * staged_numbers(); }
    double routes_offset() const { return depths_offset() + 4.0 * segments() * segment(); }
    double shared_bytes() const { return routes_offset() + 8 * double(lines()); }

    // The routes of the lines fit in 32 bits.
    bool has_near_lines() const {
        const oriel_strides &strides = p->input;
        return double(sides[SAMPLES] - 1) * double(strides.sample) +
                   double(sides[CHANNELS] - 1) * double(strides.channel) +
                   double(p->axis[ORIEL_W].in - 1) * double(strides.axis[ORIEL_W]) <=
               INT32_MAX;
    }

    // ---- Cost. Each count is of one march.

    double mean_rows() const { return double(p->axis[ORIEL_H].out) / double(tiles(ORIEL_H)); }

    // Those in zero padding are skipped.
    double sheets() const {
        const oriel_axis &axis = p->axis[ORIEL_H];
        const PhasedAxis &phased = p->phased[ORIEL_H];
        const double all =
            (mean_rows() - 1) * double(oriel_min(phased.step, axis.window)) + double(axis.window);
        const double padding = double(axis.pad_before + oriel_reach_after(&axis)) *
                               double(phased.phases) / double(phased.spacing);
        return axis.boundary != ORIEL_BOUNDARY_ZERO
                   ? all
                   : most(all - padding / double(tiles(ORIEL_H)), 1.0);
    }

    void count_staging(Work &work) const {
        const int lanes = p->device.wave_size;
        const int64_t segment_step =
            p->phased[ORIEL_D].spacing * p->input.axis[ORIEL_D] * segment();
        const Traffic at_once = input_footprint(lanes).add(segments(), segment_step).traffic();
        const double items = double(lines()) * segments();
        const double loads = double(lines()) * strands() * strand_length() / lanes;
        work.add_loop(work.threads, Cost::sheet, lanes);
        work.add_loop(items, Cost::item + segment() * Cost::load, lanes);
        work.waits = Cost::sheet_waits + work.turns(items) * Cost::item_waits;
        work.l1_clocks = loads * (Cost::load_clocks + at_once.lines * Cost::load_line_clocks);
        work.l2_bytes = input_footprint().traffic().bytes * Cost::sheet_l2_share +
                        loads * at_once.bytes * Cost::load_l2_share;
        work.repeat(sheets());
    }

    void count_sums(Work &work) const {
        const int run = p->kernel.run, lanes = p->device.wave_size;
        const double taps = band[ORIEL_D], reads = goes() * (run - 1) + taps;
        const double columns =
            band[ORIEL_W] * (1 - share_skipped(ORIEL_W) * Cost::skipped_column_share);
        const double lines_read = sheets() * columns;
        const double windows = mean_rows() * band[ORIEL_H] * p->share_inside(ORIEL_H) * columns;
        const double each = sheets() * goes() * Cost::go +
                            lines_read * (goes() * Cost::line + reads / 4) +
                            windows * (goes() * Cost::window + taps * run * Cost::multiply_add);
        work.add_loop(work.threads, each, lanes);
        work.longest +=
            goes() * (lines_read * Cost::line_latency + windows * Cost::window_latency) -
            each * Cost::overlapped_share;

        const double read = has_conflicts() ? +Cost::conflicting_read_clocks : +Cost::read_clocks;
        const double weight =
            inner_channels() > 1 ? +Cost::own_weight_clocks : +Cost::shared_weight_clocks;
        work.l1_clocks +=
            double(work.threads) / lanes *
            (lines_read * reads * read + windows * strands() * weight_packs() * 4 * weight);
    }

    void count_stores(Work &work) const {
        const int run = p->kernel.run, lanes = p->device.wave_size;
        const int moves = run * p->kernel.open;
        const Traffic at_once = store_traffic();
        const double stores = mean_rows() * work.threads / lanes * run;
        const double lines = stores * at_once.lines;
        work.add_loop(
            work.threads,
            Cost::turn + mean_rows() * (Cost::run + run * Cost::store + moves * Cost::move), lanes);
        work.l1_clocks += lines * Cost::store_line_clocks;
        work.l2_bytes +=
            stores * at_once.bytes * Cost::store_l2_share + lines * Cost::store_line_bytes;
    }

    void count_start(Work &work) const {
        const int lanes = p->device.wave_size;
        const double packs = double(sides[CHANNELS]) * filter_numbers() / pack();
        work.add_loop(work.threads, Cost::thread, lanes);
        work.add_loop(double(lines()), Cost::route, lanes);
        work.add_loop(packs, Cost::weights, lanes);
        work.waits += work.turns(packs) * Cost::weights_waits;
        work.l1_clocks += packs * Cost::weights_clocks;
    }

    double estimate() const {
        Work work = empty_work(tiles(), shared_bytes());
        count_staging(work);
        count_sums(work);
        count_stores(work);
        work.repeat(turns());
        count_start(work);
        work.instructions *= 1 + unevenness() * Cost::uneven_share;
        return microseconds(work, *p) * (1 + block_share(work) * Cost::tail_share);
    }

    // Its threads have so many registers that blocks which do not fill them leave too few waves.
    bool has_enough_waves() const {
        const int resident = p->kernel.threads * p->kernel.resident_blocks / threads();
        return resident * threads() >= p->tuning.fewest_waves * p->device.wave_size;
    }

    // Sets `time`, which is infinite if the tile does not fit.
    bool measure() {
        time = INFINITY;
        if (busy_threads() > p->kernel.threads || open() > p->kernel.open || !is_countable() ||
            shared_bytes() > shared_budget() || !has_near_lines() || !has_enough_waves())
            return false;
        time = estimate();
        return true;
    }

    static SheetsLayout choose(const LinesProblem &p) {
        SheetsLayout smallest = {};
        smallest.start(p);
        for (int a = 0; a < ORIEL_AXES; a++)
            smallest.band[a] = int(p.axis[a].window);
        return p.has_near_runs(p.phased[ORIEL_D]) ? grown(smallest) : smallest;
    }
};

} // namespace internal
} // namespace oriel

#endif
