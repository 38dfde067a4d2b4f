// Internal. The host side of gridwise_weights_slide.h.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHTS_SLIDE_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHTS_SLIDE_H

#include <oriel/device/conv_bwd_weight/lower.h>
#include <oriel/device/conv_bwd_weight/spaced_runs.h>
#include <oriel/device/core/estimate.h>
#include <oriel/grid/backward/gridwise_weights_slide.h>

namespace oriel {
namespace internal {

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
            splits =
                oriel_min(oriel_ceil_div(threads, team), WeightSplits<Summed<T>>::most_parts(p));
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

    // The instructions are counted from sm_90 code, and have not been fitted to a GPU's times.
    static double estimate(const oriel_problem &given) {
        const oriel_problem p = with_rows(given, false);
        constexpr double step = Tile::rows * (Tile::columns * Tile::run + Tile::span) +
                                5 * (Tile::span + Tile::run) + 40;
        constexpr double start = 300 + 12 * Tile::span;
        const Layout layout = lay_out(p);
        const double each = start + step * double(layout.rows() + Tile::rows);
        const double waves = double(layout.tiles) * double(layout.slides) / p.device.wave_size;
        return roofline(p, memory_bytes(p), 0, layout.splits > 1 ? 2 : 1) +
               waves * each /
                   (p.tuning.instructions_per_clock * p.tuning.clocks_per_microsecond *
                    p.device.compute_units);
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
