// Internal. The tile of gridwise_conv_planes.h: its shape, and what it costs.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_PLANES_LAYOUT_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_PLANES_LAYOUT_H

#include <oriel/device/conv_fwd/filter/vectors.h>
#include <oriel/device/core/simplify.h>
#include <oriel/grid/filter/gridwise_conv_planes.h>

namespace oriel {
namespace internal {

// An equal problem with no vector along D. The given one must not have both that and one along H.
struct PlanesProblem : VectorsProblem {
    template <class Tile>
    PlanesProblem(const oriel_problem &given, Tile tile) : VectorsProblem(given, tile) {
        if (!has_vector[ORIEL_D])
            return;
        has_vector[ORIEL_D] = false;
        has_vector[ORIEL_H] = true;
        if (!has_vector[ORIEL_W] && oriel_can_join_rows(this, false))
            oriel_join_rows(this);
        else
            oriel_swap_axes(this, ORIEL_D, ORIEL_H);
    }

    int64_t inner_channels() const { return output.channel == 1 ? out_channels : 1; }
    int64_t outer_channels() const { return out_channels / inner_channels(); }
    int64_t planes() const { return samples * outer_channels() * axis[ORIEL_D].out; }
    int warming_steps() const { return ceil_div(last_term(ORIEL_H), planes_run); }
};

// See estimate.h. They count instructions, unless their names give another unit.
struct PlanesCosts {
    static constexpr double thread = 340, start_waits = 1.2;
    static constexpr double fetch = 110, step_waits = 0.6, store = 89;
    static constexpr double pass = 24, multiply_add = 1.2, turn = 200;
    static constexpr double line_clocks = 1.1;
};

struct PlanesLayout {
    typedef PlanesCosts Cost;
    static constexpr int run = planes_run;
    static constexpr int most_steps = 64; // Each takes shared memory for the sources of its rows.

    enum Side { CHANNELS, RUNS, STEPS, PLANES };
    static constexpr int side_count = PLANES + 1;

    const PlanesProblem *p;
    int sides[side_count];
    double time;

    int64_t whole(int side) const {
        switch (Side(side)) {
        case CHANNELS:
            return p->inner_channels();
        case RUNS:
            return oriel_ceil_div(p->axis[ORIEL_W].out, run);
        case STEPS:
            return oriel_ceil_div(p->axis[ORIEL_H].out, run);
        case PLANES:
            break;
        }
        return p->planes();
    }

    int64_t tiles(int side) const { return oriel_ceil_div(whole(side), sides[side]); }
    int64_t blocks() const { return tiles(CHANNELS) * tiles(RUNS) * tiles(STEPS) * tiles(PLANES); }

    int columns() const { return sides[RUNS] * run; }
    int staged_columns() const { return columns() + p->last_term(ORIEL_W); }
    int sheets() const { return sides[CHANNELS] * sides[PLANES]; }
    int threads() const { return p->block_threads(sheets() * staged_columns()); }

    // ---- Shared memory, in words

    int tray() const { return 2 * p->vector_words() + (p->warming_steps() + sides[STEPS]) * run; }
    int tray_row_pitch() const { return odd_pitch(sheets() * p->row_words(columns())); }
    int shared_bytes() const {
        return 4 * (tray() + (p->has_vector[ORIEL_W] ? run * tray_row_pitch() : 0));
    }

    // ---- Cost

    double pass_instructions(int a) const {
        return Cost::pass + double(p->axis[a].window) * run * Cost::multiply_add;
    }

    bool measure() {
        time = INFINITY;
        if (sides[STEPS] > most_steps || threads() > p->most_threads ||
            shared_bytes() > p->tuning.block_shared_bytes)
            return false;
        const int lanes = p->device.wave_size, owners = sheets() * columns();
        const double steps = sides[STEPS], fetches = steps + p->warming_steps();
        Work work = {};
        work.blocks = double(blocks());
        work.threads = threads();
        work.shared_bytes = shared_bytes();
        work.resident_threads = p->most_threads * p->resident_blocks;
        work.add_loop(work.threads, Cost::thread + fetches * (Cost::fetch + p->longest), lanes);
        work.add_loop(work.threads, steps * pass_instructions(ORIEL_H), lanes);
        if (p->has_vector[ORIEL_W])
            work.add_loop(owners, steps * (Cost::turn + pass_instructions(ORIEL_W)), lanes);
        work.add_loop(owners, steps * Cost::store, lanes);
        work.waits = Cost::start_waits + fetches * Cost::step_waits;

        const double rows = steps * run, input_rows = rows + double(p->axis[ORIEL_H].window - 1);
        const int channels = sides[CHANNELS];
        work.l2_bytes =
            sides[PLANES] * (input_rows * p->input_traffic(channels, staged_columns()).bytes +
                             rows * p->output_traffic(channels, columns()).bytes);
        work.l1_clocks = Cost::line_clocks * work.threads / lanes *
                         (input_rows * p->input_traffic(channels, staged_columns(), lanes).lines +
                          rows * p->output_traffic(channels, columns(), lanes).lines);
        time = microseconds(work, *p);
        return true;
    }

    static PlanesLayout choose(const PlanesProblem &p) {
        return grown(PlanesLayout{&p, {1, 1, 1, 1}, INFINITY});
    }
};

} // namespace internal
} // namespace oriel

#endif
