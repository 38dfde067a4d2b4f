// Internal. How `weights_squares` shares out a problem, and how long that should take.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_SQUARES_LAYOUT_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_SQUARES_LAYOUT_H

#include <oriel/device/conv_bwd_weight/team_tray.h>
#include <oriel/device/core/tile_search.h>
#include <oriel/grid/backward/gridwise_weights_squares.h>

namespace oriel {
namespace internal {

// A problem and the figures of a SquareTile, for code that is compiled once.
struct SquareProblem : oriel_problem {
    int batch, resident_threads;

    template <class Tile>
    SquareProblem(const oriel_problem &p, Tile)
        : oriel_problem(p), batch(Tile::batch), resident_threads(Tile::resident_threads) {}

    int side() const { return int(axis[ORIEL_W].window); }
    int64_t packs() const { return axis[ORIEL_W].in / square_columns; }
};

// These are counted from the code, and not fitted to any times.
struct SquareCosts {
    static constexpr double slide = 150, row = 32, product = 1.1; // instructions
    static constexpr double l1_line = 1;                          // clocks
    static constexpr double wait = 1.2, l2_byte = 1;
};

struct SquareLayout {
    // A block's planes of taps, the threads that share each, and the batches of rows in a slide.
    enum { tap_planes, team, batches, side_count };

    const SquareProblem *p;
    int sides[side_count];
    int64_t splits;
    double time;

    ORIEL_OUTLINED static SquareLayout choose(const SquareProblem &p) {
        return grown(SquareLayout{&p, {1, 1, 1}, 1, INFINITY});
    }

    int64_t whole(int side) const {
        const int64_t wholes[] = {p->axis[ORIEL_D].window, slides(),
                                  oriel_ceil_div(p->axis[ORIEL_H].in, p->batch)};
        return wholes[side];
    }

    int64_t groups(int side) const { return oriel_ceil_div(whole(side), sides[side]); }
    int64_t owners() const {
        return groups(tap_planes) * p->out_channels;
    } // the blocks of one split
    int rows() const { return sides[batches] * p->batch; }
    int64_t strips() const { return oriel_ceil_div(p->axis[ORIEL_H].in, rows()); }
    int64_t slides() const { return p->samples * p->axis[ORIEL_D].out * p->packs(); } // of a strip
    int threads() const {
        return int(oriel_round_up(sides[tap_planes] * sides[team], p->device.wave_size));
    }

    TeamTray team_tray() const {
        return {threads(), sides[tap_planes], sides[team], 1, p->side() * p->side() + 1};
    }

    BlockTurns turns() const {
        return {work_of_slide(), groups(team) * strips(), owners(), team_tray()};
    }

    ORIEL_OUTLINED bool measure() {
        if (sides[tap_planes] * sides[team] > most_square_threads || rows() > longest_slide ||
            team_tray().bytes() > p->tuning.block_shared_bytes)
            return false;
        time = turns().split(*p, splits);
        return true;
    }

  private:
    // The planes of the input that a block reads, for each of `grad`.
    double input_planes() const {
        const oriel_axis &depth = p->axis[ORIEL_D];
        const double planes =
            least(most(double(sides[team]) / double(p->packs()), 1.0), double(depth.out));
        const double shared =
            double(depth.stride) + (sides[tap_planes] - 1) * double(depth.dilation) / planes;
        return least(shared, double(sides[tap_planes]));
    }

    Work work_of_slide() const {
        typedef SquareCosts Costs;
        const int lanes = p->device.wave_size, side = p->side();
        const int64_t bytes = square_columns * oriel_facts_of(p->dtype).bytes;
        const int64_t across = oriel_min(p->packs(), sides[team]);
        const Traffic row = Footprint(bytes).add(across, 1).traffic();
        const double team_rows = double(sides[team]) / double(across);
        Work work = {0, threads(), team_tray().bytes(), p->resident_threads, 0, 0, 0, 0, 0};
        work.add_loop(work.threads,
                      Costs::slide +
                          rows() * (Costs::row + Costs::product * square_columns * side * side),
                      lanes);
        work.waits = Costs::wait * (sides[batches] + 1);
        work.l1_clocks =
            Costs::l1_line * row.lines * team_rows * sides[tap_planes] * (4 * rows() + side - 1);
        work.l2_bytes =
            Costs::l2_byte * row.bytes * team_rows * (rows() * (1 + input_planes()) + side - 1);
        return work;
    }
};

} // namespace internal
} // namespace oriel

#endif
