// Internal. The shape of a tile of lines (lines.h), and what its accesses touch.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_LINES_SHAPE_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_LINES_SHAPE_H

#include <oriel/device/conv_fwd/filter/oriented.h>

namespace oriel {
namespace internal {

// What a layout needs to know of its kernel.
struct LinesKernel {
    int run, longest, batch, threads, resident_blocks;
    int number_bytes; // in shared memory
    int open;         // the windows that a march along H keeps open, or 0 with no march
    bool splits;      // several blocks share out each window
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

struct LinesShape {
    // Up to TEAM, these are a block's threads, except that a march's ROWS are its outputs along H.
    // SPLITS blocks share out a window, and a block that marches takes so many TURNS along D.
    enum Side { RUNS = ORIEL_D, ROWS, COLUMNS, CHANNELS, SAMPLES, TEAM, SPLITS, TURNS };
    static constexpr int side_count = TURNS + 1;

    const LinesProblem *p;
    int sides[side_count];
    int band[ORIEL_AXES];
    double time;

    // The smallest tile, not yet measured.
    void start(const LinesProblem &problem) {
        p = &problem;
        for (int &side : sides)
            side = 1;
        time = INFINITY;
    }

    bool marches() const { return p->kernel.open > 0; }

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
            return marches() ? 1 : p->axis[ORIEL_W].window;
        case SPLITS:
            return p->kernel.splits ? p->axis[ORIEL_H].window : 1;
        case TURNS:
            break;
        }
        return marches() ? oriel_ceil_div(p->phased[ORIEL_D].outputs, length(ORIEL_D)) : 1;
    }

    // ---- Outputs

    int unit(int a) const { return a == ORIEL_D ? p->kernel.run : 1; }
    int length(int a) const { return sides[a] * unit(a); }
    int turns() const {
        return sides[TURNS] == 1 ? 1 : int(oriel_even_part(whole(TURNS), sides[TURNS]));
    }
    int64_t tile_length(int a) const { return int64_t(length(a)) * (a == ORIEL_D ? turns() : 1); }
    int64_t tiles(int a) const {
        return p->phased[a].phases * oriel_ceil_div(p->phased[a].outputs, tile_length(a));
    }
    int64_t channel_tiles() const { return oriel_ceil_div(p->out_channels, sides[CHANNELS]); }
    int64_t sample_tiles() const { return oriel_ceil_div(p->samples, sides[SAMPLES]); }
    int64_t tiles() const {
        return sample_tiles() * channel_tiles() * tiles(ORIEL_D) * tiles(ORIEL_H) * tiles(ORIEL_W);
    }

    int threads_along(int side) const { return side == ROWS && marches() ? 1 : sides[side]; }
    int busy_threads() const {
        int count = 1;
        for (int side = 0; side <= TEAM; side++)
            count *= threads_along(side);
        return count;
    }
    int threads() const { return int(oriel_round_up(busy_threads(), p->device.wave_size)); }
    int inner_channels() const { return p->has_inner_channels ? sides[CHANNELS] : 1; }

    // ---- Shared memory, in numbers

    int pack() const { return 16 / p->kernel.number_bytes; }
    int64_t bands(int a) const { return oriel_ceil_div(p->axis[a].window, band[a]); }
    int64_t span(int a) const {
        if (a == ORIEL_H && marches())
            return 1;
        return (length(a) - 1) * p->phased[a].step + (band[a] - 1) * p->phased[a].tap_step + 1;
    }

    // Threads skip the lines along H and W that lie in such padding. If one band of one tile covers
    // the axis, those are always the same lines, and are not staged either.
    bool skips_padding(int a) const {
        return p->axis[a].boundary == ORIEL_BOUNDARY_ZERO && p->axis[a].dilation == 1;
    }
    bool trims(int a) const {
        return (marches() ? a == ORIEL_W : a != ORIEL_D) && skips_padding(a) &&
               length(a) >= p->axis[a].out && band[a] == p->axis[a].window;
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

    // The taps along D that a thread takes at once are a go.
    int goes() const {
        const int longest = p->kernel.longest;
        return strands() * (1 + ceil_div(most(strand_taps() - longest, 0), longest / 4 * 4));
    }

    // A pitch for so many numbers, with which neighbouring lanes start in different banks.
    int spread(int numbers) const {
        const int words = p->kernel.number_bytes / 4;
        return odd_pitch(numbers * words) / words;
    }
    int pitch() const { return spread(strands() * strand_pitch()); }

    int weight_packs() const { return ceil_div(strand_taps(), pack()); }
    int filter_numbers() const {
        return band[ORIEL_W] * band[ORIEL_H] * strands() * weight_packs() * pack();
    }
    int filter_pitch() const { return spread(filter_numbers()); }

    double staged_numbers() const {
        return double(lines()) * pitch() + double(sides[CHANNELS]) * filter_pitch();
    }

    // Whether the coordinates and the lines of a band can be counted in 32 bits.
    bool is_countable() const {
        for (int a = 0; a < ORIEL_AXES; a++) {
            const double reach = (double(tile_length(a)) + band[a]) * double(p->phased[a].phases) *
                                 double(p->axis[a].stride + p->axis[a].dilation);
            if (reach > 1 << 28 || (a != ORIEL_D && span(a) > 1 << 20))
                return false;
        }
        return true;
    }

    int shared_budget() const {
        const bool is_large = 2 * busy_threads() > p->kernel.threads;
        return is_large ? p->tuning.large_shared_bytes : p->tuning.block_shared_bytes;
    }

    // ---- Traffic

    // The inputs that are staged together. With `lanes`, those that a wave loads at once.
    Footprint input_footprint(double lanes = INFINITY) const {
        const int64_t inputs = oriel_ceil_div(sides[CHANNELS], p->out_channels / p->groups);
        int64_t box[ORIEL_MAX_RANK] = {0, 0, 0, inputs, sides[SAMPLES]}, spacing[ORIEL_AXES];
        for (int a = 0; a < ORIEL_AXES; a++) {
            spacing[a] = p->phased[a].spacing;
            box[a] = oriel_min(span(a), oriel_ceil_div(p->axis[a].in, spacing[a]));
        }
        if (lanes < INFINITY)
            box[ORIEL_D] = 1;
        return p->footprint(p->input, box, spacing, lanes);
    }

    // What a wave stores at once.
    Traffic store_traffic() const {
        int64_t box[ORIEL_MAX_RANK] = {0, 0, 0, sides[CHANNELS], sides[SAMPLES]},
                spacing[ORIEL_AXES];
        for (int a = 0; a < ORIEL_AXES; a++) {
            spacing[a] = p->phased[a].phases * unit(a);
            box[a] = threads_along(a);
        }
        return p->footprint(p->output, box, spacing, p->device.wave_size).traffic();
    }

    // The share of its taps along H or W that a wave skips: only those that all its lanes skip.
    double share_skipped(int a) const {
        const double together = inner_channels() * (a == ORIEL_H ? sides[COLUMNS] : 1);
        return (1 - p->share_inside(a)) * least(together / p->device.wave_size, 1.0);
    }

    // Whether neighbouring lanes read their lines from the same banks.
    bool has_conflicts() const { return inner_channels() < 8 && p->phased[ORIEL_W].step % 4 == 0; }

    // At a barrier, a block waits for the scheduler that has the most of its waves. This is by how
    // much that one exceeds the mean.
    double unevenness() const {
        const double waves = double(threads()) / p->device.wave_size;
        const double each = waves / p->tuning.instructions_per_clock;
        return each > 1 ? ceil(each) / each - 1 : 0;
    }

    // The share of a launch's time that one block lasts. The last blocks leave units partly idle.
    double block_share(const Work &work) const {
        return least(p->device.compute_units * resident_blocks(work, p->tuning) / work.blocks, 1.0);
    }

    // A block's Work before anything is counted.
    Work empty_work(int64_t blocks, double shared_bytes) const {
        Work work = {};
        work.blocks = double(blocks);
        work.threads = threads();
        work.shared_bytes = int(shared_bytes);
        work.resident_threads = p->kernel.threads * p->kernel.resident_blocks;
        return work;
    }
};

} // namespace internal
} // namespace oriel

#endif
