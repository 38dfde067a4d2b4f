// Internal. The teams and steps of gridwise_conv_direct.h, and what they cost.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_DIRECT_LAYOUT_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_DIRECT_LAYOUT_H

#include <oriel/device/conv_fwd/filter/oriented.h>

namespace oriel {
namespace internal {

// See estimate.h. They count instructions, unless their names give another unit.
struct DirectConvCosts {
    static constexpr double thread = 250, store = 3.2, step = 85, load = 9.3, multiply_add = 1.5;
    static constexpr double shuffle = 17, member = 1.5; // for each output of a team
    static constexpr double thread_waits = 0.31, step_waits = 0.13, team_waits = 0.18;
    static constexpr double input_line_clocks = 0.35, weight_line_clocks = 0.42,
                            store_line_clocks = 2.7;
    static constexpr double load_l2_share = 0.32, store_l2_share = 0.74, weight_line_bytes = 26;
    static constexpr double split_microseconds = 1.3;
};

struct DirectConvLayout {
    typedef DirectConvCosts Cost;

    int run, longest, resident_threads; // of the kernel
    int team, threads, splits;
    double time;

    // Dilated taps share no inputs with those of the next output, so each is a strand of its own.
    static int64_t strands(const oriel_problem &p) {
        const oriel_axis &depth = p.axis[ORIEL_D];
        return depth.dilation > 1 ? depth.window : oriel_min(depth.stride, depth.window);
    }
    static int64_t strand_taps(const oriel_problem &p) {
        return oriel_ceil_div(p.axis[ORIEL_D].window, strands(p));
    }
    int step_taps(const oriel_problem &p) const {
        return int(oriel_even_part(strand_taps(p), longest));
    }
    int64_t steps(const oriel_problem &p) const {
        return p.axis[ORIEL_W].window * p.axis[ORIEL_H].window * strands(p) *
               oriel_ceil_div(strand_taps(p), step_taps(p));
    }
    int64_t runs(const oriel_problem &p) const { return count_boxes(p, {run, 1, 1}, 0); }
    int64_t blocks(const oriel_problem &p) const { return oriel_ceil_div(runs(p), threads / team); }

    // A wave's first lanes take runs, and the others taps.
    int wave_runs(const oriel_problem &p) const {
        return least(threads / team, p.device.wave_size);
    }

    // What one access touches, by the lanes that differ in their runs.
    Traffic runs_at_once(const OrientedFilter &p, const oriel_strides &strides,
                         bool is_input) const {
        int64_t box[ORIEL_MAX_RANK] = {0, 0, 0, p.out_channels, p.samples}, spacing[ORIEL_AXES];
        for (int a = 0; a < ORIEL_AXES; a++) {
            const int outputs = a == ORIEL_D ? run : 1;
            box[a] = oriel_ceil_div(p.axis[a].out, outputs);
            spacing[a] = outputs * (is_input ? p.axis[a].stride : 1);
        }
        return p.footprint(strides, box, spacing, wave_runs(p)).traffic();
    }

    // And the cache lines, by those that differ in their taps.
    double tap_lines(const OrientedFilter &p, const oriel_strides &strides) const {
        const int64_t box[] = {oriel_ceil_div(p.axis[ORIEL_D].window, longest),
                               p.axis[ORIEL_H].window, p.axis[ORIEL_W].window, 1, 1};
        const int members = p.device.wave_size / wave_runs(p);
        return p.footprint(strides, box, {longest, 1, 1}, members).traffic().lines;
    }

    double weight_lines(const OrientedFilter &p) const {
        const int64_t filters = p.has_inner_channels ? oriel_min(p.out_channels, wave_runs(p)) : 1;
        return Footprint(p.element_bytes).add(filters, p.weight.sample).traffic().lines *
               tap_lines(p, p.weight);
    }

    void measure(const OrientedFilter &p) {
        const int lanes = p.device.wave_size, taps = step_taps(p), loads = run + taps - 1;
        const double turns = double(oriel_ceil_div(steps(p), team * splits)),
                     waves = double(threads) / lanes;
        const double step =
            Cost::step + (loads + taps) * Cost::load + run * taps * Cost::multiply_add;
        Work work = {};
        work.blocks = double(blocks(p)) * splits;
        work.threads = threads;
        work.resident_threads = resident_threads;
        work.add_loop(threads, Cost::thread + run * Cost::store + turns * step, lanes);
        work.waits = Cost::thread_waits + turns * Cost::step_waits;
        if (team > 1) {
            work.longest +=
                run * (Cost::shuffle * log2(team) + Cost::member * least<double>(team, waves));
            work.waits += Cost::team_waits;
        }

        const Traffic inputs = runs_at_once(p, p.input, true),
                      outputs = runs_at_once(p, p.output, false);
        const double member_lines = tap_lines(p, p.input), stores = most(waves / team, 1.0) * run;
        const double step_clocks = loads * inputs.lines * member_lines * Cost::input_line_clocks +
                                   taps * weight_lines(p) * Cost::weight_line_clocks;
        work.l1_clocks =
            waves * turns * step_clocks + stores * outputs.lines * Cost::store_line_clocks;
        // The L1 catches what the next tap along W reads again, but seldom what other rows do.
        const double fresh_loads = waves * turns * loads / double(p.axis[ORIEL_W].window);
        work.l2_bytes = fresh_loads * inputs.bytes * member_lines * Cost::load_l2_share +
                        stores * outputs.bytes * Cost::store_l2_share;
        // Lanes with filters of their own read a sector for each weight, if the L1 cannot hold
        // them.
        const double filter_bytes = double(steps(p)) * taps * double(p.element_bytes);
        if (p.has_inner_channels &&
            2 * filter_bytes * double(p.out_channels) > p.tuning.unit_shared_bytes)
            work.l2_bytes += waves * turns * taps * weight_lines(p) * Cost::weight_line_bytes;
        time = microseconds(work, p) + (splits > 1) * Cost::split_microseconds;
    }

    // The quickest team and block with this many splits. Teams grow until they are clearly too
    // large.
    DirectConvLayout with_best_team(const OrientedFilter &p, int thread_limit) const {
        constexpr int fewest_threads = 128;
        DirectConvLayout best = *this, trial = *this;
        best.time = INFINITY;
        for (trial.team = splits > 1 ? 32 : 1;
             trial.team * splits < 2 * steps(p) && trial.team <= thread_limit; trial.team *= 2) {
            for (trial.threads = most(trial.team, fewest_threads); trial.threads <= thread_limit;
                 trial.threads *= 2) {
                trial.measure(p);
                if (trial.time < best.time)
                    best = trial;
            }
            if (best.time < trial.time / 2)
                break;
        }
        return best;
    }
};

} // namespace internal
} // namespace oriel

#endif
