// Internal. How `weights_channels` shares out a problem, and how long that should take.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_CHANNELS_LAYOUT_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_CHANNELS_LAYOUT_H

#include <oriel/device/conv_bwd_weight/spaced_runs.h>
#include <oriel/device/conv_bwd_weight/team_tray.h>
#include <oriel/device/core/tile_search.h>
#include <oriel/grid/backward/gridwise_weights_channels.h>

namespace oriel {
namespace internal {

// A TapLineTile, for code that is compiled once.
struct TapLineShape {
    int shorter, longer, resident_threads;
};

// A problem whose axis `along` has become W, and whose longer other axis has become H.
struct TapLineProblem : oriel_problem {
    TapLineShape tile;
    SpacedAxis spaced_axis[ORIEL_AXES];
    int pack_channels, line_taps, run;

    TapLineProblem(const oriel_problem &given, int along, const TapLineShape &shape)
        : oriel_problem(renamed(given, along)), tile(shape),
          pack_channels(channel_pack_bytes / int(oriel_facts_of(dtype).bytes)) {
        for (int a = 0; a < ORIEL_W; a++)
            spaced_axis[a] = {{axis[a].window, 1}, {axis[a].out, 1}, 0};
        const SpacedAxis &row = spaced_axis[ORIEL_W] = spaced(axis[ORIEL_W]);
        const int64_t taps = oriel_even_part(row.taps.longest_phase(), tile.longer);
        line_taps = taps > tile.shorter ? tile.longer : tile.shorter;
        run = int(oriel_even_part(row.outputs.longest_phase(), longest_grad_run));
    }

    int64_t packs() const { return in_channels / pack_channels; }
    int64_t lines() const {
        return axis[ORIEL_D].window * axis[ORIEL_H].window *
               spaced_axis[ORIEL_W].taps.count_runs(line_taps);
    }

    // In elements, along a run.
    int64_t input_step() const { return input.axis[ORIEL_W] * spaced_axis[ORIEL_W].spacing; }
    int64_t grad_step() const { return output.axis[ORIEL_W] * spaced_axis[ORIEL_W].outputs.step; }

  private:
    static oriel_problem renamed(oriel_problem p, int along) {
        oriel_swap_axes(&p, along, ORIEL_W);
        if (p.axis[ORIEL_D].out > p.axis[ORIEL_H].out)
            oriel_swap_axes(&p, ORIEL_D, ORIEL_H);
        return with_rows(p, false);
    }
};

// These are counted from the code, and not fitted to any times.
struct TapLineCosts {
    static constexpr double slide = 200, row = 40, product = 1; // instructions
    static constexpr double load = 2.5, widened = 4;            // likewise, for a pack
    static constexpr double l1_line = 1;                        // clocks
    static constexpr double wait = 1.2, l2_byte = 1;
};

struct TapLineLayout {
    // A block's packs of channels and lines of taps, the threads that share each, and the rows of a
    // slide.
    enum { packs, lines, team, rows, side_count };

    const TapLineProblem *p;
    int sides[side_count];
    int64_t splits;
    double time;

    ORIEL_OUTLINED static TapLineLayout choose(const TapLineProblem &p) {
        return grown(TapLineLayout{&p, {1, 1, 1, 1}, 1, INFINITY});
    }

    int64_t whole(int side) const {
        const int64_t wholes[] = {p->packs(), p->lines(), slides(), p->axis[ORIEL_H].out};
        return wholes[side];
    }

    int64_t groups(int side) const { return oriel_ceil_div(whole(side), sides[side]); }
    int64_t owners() const { return groups(packs) * groups(lines); } // the blocks of one split
    int teams() const { return sides[packs] * sides[lines]; }
    int threads() const { return int(oriel_round_up(teams() * sides[team], p->device.wave_size)); }

    int64_t slides() const {
        return p->samples * p->axis[ORIEL_D].out *
               oriel_ceil_div(p->axis[ORIEL_H].out, sides[rows]) *
               p->spaced_axis[ORIEL_W].outputs.count_runs(p->run);
    }

    TeamTray team_tray() const {
        return {threads(), teams(), sides[team], teams(), (1 + p->line_taps) * p->pack_channels};
    }

    BlockTurns turns() const { return {work_of_slide(), groups(team), owners(), team_tray()}; }

    ORIEL_OUTLINED bool measure() {
        if (teams() * sides[team] > most_tap_line_threads || sides[rows] > longest_slide ||
            team_tray().bytes() > p->tuning.block_shared_bytes)
            return false;
        time = turns().split(*p, splits);
        return true;
    }

  private:
    // At each row, a block's lines read so many runs of the input that are not yet in the L1.
    double fresh_runs() const {
        const oriel_axis &column = p->axis[ORIEL_H];
        const double readers = double(column.window) / double(column.stride);
        return most(sides[lines] / most(readers, 1.0), 1.0);
    }

    Work work_of_slide() const {
        typedef TapLineCosts Costs;
        const int span = p->run + p->line_taps - 1, loads = span + p->run;
        const double row = Costs::row +
                           (Costs::load + (p->pack_channels > 2) * Costs::widened) * loads +
                           Costs::product * p->run * p->line_taps * p->pack_channels;
        const Traffic place = Footprint(channel_pack_bytes).add(sides[packs], 1).traffic();
        Work work = {0, threads(), team_tray().bytes(), p->tile.resident_threads, 0, 0, 0, 0, 0};
        work.add_loop(work.threads, row, p->device.wave_size);
        work.waits = Costs::wait;
        work.l1_clocks = Costs::l1_line * place.lines * loads * sides[lines] * sides[team];
        work.l2_bytes = Costs::l2_byte * place.bytes * (p->run + span * fresh_runs()) * sides[team];
        work.repeat(sides[rows]);
        work.add_loop(work.threads, Costs::slide, p->device.wave_size);
        return work;
    }
};

} // namespace internal
} // namespace oriel

#endif
