// Internal. The tile of `weights_lines`, and how long it should take.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_LINES_LAYOUT_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_LINES_LAYOUT_H

#include <oriel/device/backward/staged_lines.h>
#include <oriel/device/conv_bwd_weight/spaced_runs.h>
#include <oriel/device/conv_bwd_weight/team_tray.h>
#include <oriel/grid/backward/gridwise_weights_lines.h>

namespace oriel {
namespace internal {

// A TapTile and its kernel, for code that is compiled once.
struct TapShape {
    int taps[ORIEL_AXES], number, resident_threads;

    int sums() const { return taps[ORIEL_D] * taps[ORIEL_H] * taps[ORIEL_W] + 1; }
};

struct TapsCosts {
    static constexpr double tile = 180, step = 15, product = 0.94; // instructions
    static constexpr double read = 7; // clocks of shared memory, for a pack in each of 32 lanes
};

struct TapsLayout {
    // A tile's channels, planes, runs of rows and columns; the slides that share its columns; and a
    // band's runs of taps along D and W, in each strand.
    enum { channels, planes, runs, columns, slides, tap_planes, tap_columns, side_count };

    const StagedProblem<TapShape> *p;
    SpacedAxis axis[ORIEL_AXES];
    int strands[ORIEL_AXES], sides[side_count];
    LinesBox input, grad;
    int64_t splits;
    double time;

    ORIEL_OUTLINED static TapsLayout choose(const StagedProblem<TapShape> &p) {
        TapsLayout layout = {};
        layout.p = &p;
        layout.time = INFINITY;
        for (int &side : layout.sides)
            side = 1;
        for (int a = 0; a < ORIEL_AXES; a++)
            layout.space_axis(a);
        return grown(layout);
    }

    int64_t whole(int side) const {
        const auto tap_tiles = [&](int a) {
            return oriel_ceil_div(axis[a].taps.longest_phase(),
                                  int64_t(p->tile.taps[a]) * strands[a]);
        };
        const int64_t wholes[] = {p->out_channels,
                                  axis[ORIEL_D].outputs.longest_phase(),
                                  oriel_ceil_div(axis[ORIEL_H].outputs.longest_phase(), line_pack),
                                  axis[ORIEL_W].outputs.longest_phase(),
                                  sides[columns],
                                  tap_tiles(ORIEL_D),
                                  tap_tiles(ORIEL_W)};
        return wholes[side];
    }

    int outputs(int a) const {
        return a == ORIEL_H ? sides[runs] * line_pack : sides[a == ORIEL_D ? planes : columns];
    }
    int tap_runs(int a) const {
        return a == ORIEL_H ? 1 : strands[a] * sides[a == ORIEL_D ? tap_planes : tap_columns];
    }
    int band(int a) const { return p->tile.taps[a] * tap_runs(a); }
    int slide() const { return ceil_div(sides[columns], sides[slides]); }
    int team() const { return sides[runs] * sides[planes] * sides[slides]; }
    int teams() const { return sides[channels] * tap_runs(ORIEL_D) * tap_runs(ORIEL_W); }
    int threads() const { return whole_units(team() * teams(), p->device.wave_size); }
    TeamTray team_tray() const {
        return {threads(), teams(), team(), has_inner_channels() ? sides[channels] : 1,
                p->tile.sums()};
    }
    int shared_bytes() const { return most(grad.end * int(sizeof(float)), team_tray().bytes()); }
    bool has_inner_channels() const { return input.is_last && sides[channels] >= 8; }

    double tiles() const {
        double count = double(p->samples);
        for (int a = 0; a < ORIEL_AXES; a++)
            count *= double(axis[a].outputs.count_runs(outputs(a)));
        return count;
    }

    // The blocks of one split.
    int64_t owners() const {
        int64_t count = oriel_ceil_div(p->out_channels, sides[channels]);
        for (int a = 0; a < ORIEL_AXES; a++)
            count *= axis[a].taps.count_runs(band(a));
        return count;
    }

    BlockTurns turns() const { return {work_of_tile(), int64_t(tiles()), owners(), team_tray()}; }

    ORIEL_OUTLINED bool measure() {
        if (team() * teams() > p->tile.resident_threads / 2 || tiles() > ORIEL_COORDINATE_LIMIT ||
            !place_boxes())
            return false;
        time = turns().split(*p, splits);
        return true;
    }

  private:
    // With every strand of a stride in one block, loads are neighbours and `grad` is staged once.
    // But a window with many taps in each phase gains more from a larger tile.
    void space_axis(int a) {
        double phase_taps = 1;
        for (const oriel_axis &each : p->axis)
            phase_taps *= double(each.window) / double(each.stride);
        const oriel_axis &given = p->axis[a];
        axis[a] = spaced(given);
        strands[a] = 1;
        if (a == ORIEL_H || phase_taps > 32 || given.dilation > 1 ||
            given.stride > oriel_min(given.window, 4))
            return;
        strands[a] = int(given.stride);
        axis[a].taps.step = axis[a].spacing = 1;
    }

    // Whether each of the runs starts an even number of points after the first.
    static bool start_evenly(const SpacedPoints &points, int length) {
        return length % 2 == 0 || points.count_runs(length) == 1;
    }

    void pair_loads() {
        input.width = grad.width = 1;
        input.early_columns = 0;
        if (oriel_facts_of(p->dtype).bytes != 2 || !p->aligned || oriel_has_boundary(p))
            return;
        if (p->out_channels % 2 == 0)
            grad.pair_channels();
        if (p->out_channels % 2 == 0 && p->out_channels == p->in_channels)
            input.pair_channels();
        const oriel_axis &row = p->axis[ORIEL_W];
        if (!start_evenly(axis[ORIEL_W].outputs, sides[columns]))
            return;
        if (row.out % 2 == 0)
            grad.pair_columns(0);
        if (row.in % 2 == 0 && start_evenly(axis[ORIEL_W].taps, band(ORIEL_W)))
            input.pair_columns(-row.pad_before);
    }

    bool place_boxes() {
        input.strides = p->input;
        grad.strides = p->output;
        input.channels = grad.channels = sides[channels];
        input.is_last = oriel_is_channels_last(p);
        grad.is_last = p->output.channel == 1 && oriel_out_volume(p) > 1;
        for (int a = 0; a < ORIEL_AXES; a++) {
            input.sides[a] = (outputs(a) - 1) * strands[a] + band(a);
            input.spacing[a] = axis[a].spacing;
            grad.sides[a] = outputs(a);
            grad.spacing[a] = axis[a].outputs.step;
        }
        pair_loads();
        const int budget = p->tuning.large_shared_bytes;
        if (input.numbers() * sizeof(float) > budget || !input.has_short_steps(p->dtype) ||
            !grad.has_short_steps(p->dtype))
            return false;
        input.place(0, ceil_div(sides[runs], strands[ORIEL_D]), team());
        grad.place(input.end, sides[runs], team());
        input.cut(threads(), weights_segment_packs);
        grad.cut(threads(), weights_segment_packs);
        return shared_bytes() <= budget;
    }

    Work work_of_tile() const {
        typedef TapsCosts Costs;
        const TapShape &tile = p->tile;
        Work work = {0, threads(), shared_bytes(), tile.resident_threads, 0, 0, 0, 0, 0};
        input.count_staging(*p, work);
        grad.count_staging(*p, work);
        const int line_reads = ceil_div(line_pack + tile.taps[ORIEL_H] - 1, +line_pack);
        const double reads =
            slide() + double(slide() + tile.taps[ORIEL_W] - 1) * tile.taps[ORIEL_D] * line_reads;
        const double step = Costs::step + Costs::product * line_pack * tile.sums();
        work.add_loop(work.threads, Costs::tile + reads + slide() * step, p->device.wave_size);
        work.l1_clocks += reads * Costs::read * work.threads / 32;
        return work;
    }
};

} // namespace internal
} // namespace oriel

#endif
