// Internal. The host side of gridwise_weights_slide.h.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHTS_SLIDE_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHTS_SLIDE_H

#include <oriel/device/conv_bwd_weight/spaced_runs.h>
#include <oriel/device/conv_bwd_weight/weight_splits.h>
#include <oriel/device/core/estimate.h>
#include <oriel/grid/backward/gridwise_weights_slide.h>

namespace oriel {
namespace internal {

struct SlideCosts {
    static constexpr double slide = 350, step = 37, product = 0.78, load = 4.4; // instructions
    static constexpr double finish = 1700;
    static constexpr double l1_line = 0.56; // clocks
    static constexpr double wait = 0.75, l2_byte = 0.9;
};

template <class Tile, class T>
struct WeightsSlideMethod : Method {
    static void label(Label &name) {
        name.start<T>("conv_bwd_filter").add("_", Tile::rows).add("x", Tile::columns);
    }

    struct Layout {
        SpacedRuns taps[ORIEL_AXES], outputs[ORIEL_AXES];
        int spacing[ORIEL_AXES], lanes, team;
        int64_t tiles, slides, splits; // `tiles` counts the lanes that have no channel too

        Layout(const oriel_problem &p, int64_t most_rows) : slides(p.samples) {
            const bool is_last = p.output.channel == 1 && oriel_out_volume(&p) > 1;
            lanes = is_last ? next_power_of_two(int(oriel_min(p.out_channels, 32))) : 1;
            tiles = oriel_round_up(p.out_channels, lanes) * (p.in_channels / p.groups);
            for (int a = 0; a < ORIEL_AXES; a++) {
                SpacedAxis axis = spaced(p.axis[a]);
                if (a == ORIEL_D) // A thread has one plane of each.
                    axis.taps.step = axis.outputs.step = 1;
                const int64_t tile[] = {1, Tile::rows, Tile::columns};
                const int64_t run[] = {1, oriel_even_part(axis.outputs.longest_phase(), most_rows),
                                       Tile::run};
                taps[a] = axis.taps.runs(tile[a]);
                outputs[a] = axis.outputs.runs(run[a]);
                spacing[a] = int(axis.spacing);
                tiles *= taps[a].count.value();
                slides *= outputs[a].count.value();
            }
            // A team is as wide as a wave if it can be, so that its loads are neighbours.
            const int64_t wanted = oriel_ceil_div(enough_threads(p), tiles);
            const int64_t threads =
                oriel_min(oriel_max(wanted, p.device.wave_size / lanes), slides);
            team = next_power_of_two(int(oriel_min(threads, team_block_threads / lanes)));
            splits = oriel_min(oriel_ceil_div(threads, team), most_weight_parts(p));
            splits = oriel_ceil_div(slides, oriel_ceil_div(slides, splits * team) * team);
        }

        int64_t rows() const { return outputs[ORIEL_H].length; }
    };

    // Several rounds of them, so that a thin last round costs little.
    static int64_t enough_threads(const oriel_problem &p) {
        return int64_t(p.device.compute_units) * p.tuning.gather_blocks * team_block_threads / 2;
    }

    // Long slides load fewer rows twice, but there must be enough of them.
    static Layout lay_out(const oriel_problem &p) {
        int64_t rows = 64;
        for (; rows > 8; rows /= 2) {
            const Layout layout(p, rows);
            if (double(layout.tiles) * double(layout.slides) >= double(enough_threads(p)))
                break;
        }
        return {p, rows};
    }

    static const char *refusal(const oriel_problem &p) {
        if (const char *reason = refuse_weight_sums(p))
            return reason;
        return lay_out(with_rows(p, false)).slides > ORIEL_COORDINATE_LIMIT ? "under 2^30 slides"
                                                                            : nullptr;
    }

    // What one load of a team in one wave touches, where neighbouring outputs lie `spacing` apart.
    static Traffic load_traffic(const oriel_problem &p, const Layout &layout,
                                const oriel_strides &strides,
                                const int64_t (&spacing)[ORIEL_AXES]) {
        Footprint load(sizeof(T), least(layout.lanes * layout.team, p.device.wave_size));
        load.add(layout.lanes, strides.channel);
        for (int a = ORIEL_AXES - 1; a >= 0; a--) {
            const SpacedRuns &runs = layout.outputs[a];
            const int64_t step = strides.axis[a] * spacing[a];
            load.add(runs.phases.value(), step);
            load.add(runs.count.value() / runs.phases.value(),
                     step * runs.length * runs.step.value());
        }
        return load.add(p.samples, strides.sample).traffic();
    }

    static Work work_of_slide(const oriel_problem &p, const Layout &layout) {
        typedef SlideCosts Costs;
        constexpr int threads = team_block_threads;
        constexpr double step = Costs::step + Costs::load * (Tile::span + Tile::run) +
                                Costs::product * Tile::rows * Tile::columns * Tile::run;
        const double steps = double(layout.rows() + Tile::rows);
        const double fetches =
            steps * threads / least(layout.lanes * layout.team, p.device.wave_size);
        const Traffic input =
            load_traffic(p, layout, p.input,
                         {p.axis[ORIEL_D].stride, p.axis[ORIEL_H].stride, p.axis[ORIEL_W].stride});
        const Traffic grad = load_traffic(p, layout, p.output, {1, 1, 1});
        Work work = {0, threads, 0, 2 * threads, 0, 0, Costs::wait * steps, 0, 0};
        work.add_loop(threads, Costs::slide + steps * step, p.device.wave_size);
        work.l1_clocks =
            Costs::l1_line * fetches * (Tile::span * input.lines + Tile::run * grad.lines);
        work.l2_bytes = Costs::l2_byte * fetches * (input.bytes + grad.bytes);
        return work;
    }

    static double estimate(const oriel_problem &given) {
        const oriel_problem p = with_rows(given, false);
        const Layout layout = lay_out(p);
        Work work = work_of_slide(p, layout);
        work.repeat(double(oriel_ceil_div(layout.slides, layout.splits * layout.team)));
        work.add_loop(work.threads, SlideCosts::finish, p.device.wave_size);
        work.blocks =
            ceil(double(layout.tiles) * layout.team * double(layout.splits) / work.threads);
        return microseconds(work, p) + adding_microseconds(p, layout.splits);
    }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        const oriel_problem p = with_rows(given, false);
        Layout layout = lay_out(p);
        if (layout.splits > 1 && !schedule.has_workspace())
            layout.team = team_block_threads / layout.lanes;
        const WeightSplits<Summed<T>> splits(
            p, layout.splits,
            oriel_ceil_div(layout.slides, layout.team) * layout.rows() * Tile::run, schedule);
        const int64_t threads = layout.tiles * layout.team * splits.count();
        if (threads > most_threads)
            return schedule.refuse("under 2^31 threads");

        Launch<SlideParams<T>> launch(schedule);
        auto &params = launch.params;
        lower(p, params.terms, launch);
        splits.lower_sums(params.sums, launch);
        memcpy(params.taps, layout.taps, sizeof params.taps);
        memcpy(params.outputs, layout.outputs, sizeof params.outputs);
        memcpy(params.spacing, layout.spacing, sizeof params.spacing);
        params.lanes = divider(layout.lanes);
        params.team = divider(layout.team);
        params.group_inputs = divider(p.in_channels / p.groups);
        params.channel_blocks = divider(oriel_ceil_div(p.out_channels, layout.lanes));
        params.group_outputs = divider(p.out_channels / p.groups);
        params.channels = int(p.out_channels);
        params.slides = int(layout.slides);
        params.splits = splits.count();
        launch.may_start_early();
        launch.add(weights_slide<Tile, T>, oriel_ceil_div(threads, team_block_threads),
                   team_block_threads, team_block_threads * sizeof(Real<T>));
        splits.finish();
    }
};

} // namespace internal
} // namespace oriel

#endif
