// Internal. The host side of gridwise_pool_gather.h: how many threads share a window.
#ifndef ORIEL_DEVICE_POOL_FWD_POOL_GATHER_H
#define ORIEL_DEVICE_POOL_FWD_POOL_GATHER_H

#include <oriel/device/core/estimate.h>
#include <oriel/device/core/splits.h>
#include <oriel/device/pool_fwd/lower.h>
#include <oriel/grid/pool/gridwise_pool_gather.h>

namespace oriel {
namespace internal {

// How many windows an input lies in, on average.
inline double overlap_of(const oriel_problem &p) {
    return double(oriel_out_volume(&p)) * double(oriel_taps(&p)) / double(oriel_in_volume(&p));
}

// See estimate.h. They count instructions, unless their names give another unit.
struct GatherCosts {
    static constexpr double thread = 230, row_thread = 180, store = 4.2, team_step = 5.1, load = 31;
    static constexpr double tap = 1.8, narrow_tap = 2.9, tap_with_index = 19;
    static constexpr double batch_waits = 0.28, line_clocks = 0.86, load_l2_share = 0.71;
    static constexpr double own_line_share = 0.85; // of the places whose lines a wave looks up
    static constexpr double split_microseconds = 2;
};

// A GatherTile's members, and what follows from them.
struct GatherKernel {
    int pack, channels, outer, batch, element_bytes;
    bool is_adaptive;

    int load_bytes() const { return pack * channels * element_bytes; }

    ORIEL_OUTLINED const char *refusal(const oriel_problem &p) const {
        const oriel_axis &row = p.axis[ORIEL_W];
        if (is_adaptive && !p.is_adaptive)
            return "adaptive windows that differ in size";
        if (const char *reason = is_adaptive ? refuse_long_axes(p) : refuse_boundary(p))
            return reason;
        for (int a = 0; a < outer; a++)
            if (p.axis[a].window > 1)
                return "a window within one row";
        if (pack > 1 && (!oriel_rows_pack(&p, pack) || row.dilation > 1 || row.window % pack != 0 ||
                         row.pad_before % pack != 0 || (row.out > 1 && row.stride % pack != 0)))
            return "windows whose rows are whole aligned packs";
        if (channels > 1 && (!oriel_channels_pack(&p, &p.input, channels) ||
                             !oriel_channels_pack(&p, &p.output, channels) ||
                             (oriel_has_indices(&p) && p.indices.channel != 1)))
            return "channels last, in whole aligned packs";
        return oriel_outputs(&p) / channels > most_threads ? "under 2^31 threads" : nullptr;
    }

    struct Sharing {
        int box_channels, spacing;
        int64_t items, loads[ORIEL_AXES];
        int parts[ORIEL_AXES], team;
        int split_axis, splits;

        int64_t share(int a) const { return oriel_ceil_div(loads[a], parts[a]); }
        int64_t thread_loads() const { return share(ORIEL_D) * share(ORIEL_H) * share(ORIEL_W); }
        int64_t blocks() const { return oriel_ceil_div(items, team_block_threads / team); }

        int longest_share() const {
            const int a = share(ORIEL_H) > share(ORIEL_W) ? ORIEL_H : ORIEL_W;
            return share(ORIEL_D) > share(a) ? int(ORIEL_D) : a;
        }
        void halve(int a) {
            parts[a] *= 2;
            team *= 2;
        }
    };

    ORIEL_OUTLINED Sharing share(const oriel_problem &p) const {
        Sharing s = {};
        s.box_channels = oriel_is_channels_last(&p) || channels > 1 ? channels : 0;
        s.items = oriel_outputs(&p) / channels;
        s.spacing =
            s.box_channels ? next_power_of_two(int(oriel_min(p.out_channels / channels, 16))) : 1;
        s.team = s.splits = 1;
        for (int a = 0; a < ORIEL_AXES; a++) {
            s.loads[a] = oriel_min(p.axis[a].window, p.axis[a].in) / (a == ORIEL_W ? pack : 1);
            s.parts[a] = 1;
        }

        // Enough loads to outweigh the start of a thread.
        const int least_loads = (outer == ORIEL_W ? 2 : 4) * batch;

        // Neighbouring lanes should read neighbouring bytes, so they share a long row first.
        const int64_t most_launched = p.device.most_grid_threads - team_block_threads;
        while (2 * s.team * s.items <= most_launched && !s.box_channels && s.team < 32 &&
               s.share(ORIEL_W) * load_bytes() > 16 && s.share(ORIEL_W) > 1 &&
               s.thread_loads() > least_loads)
            s.halve(ORIEL_W);

        // Then teams grow, and then windows split, until the threads fill the GPU a few times over.
        const int64_t enough_blocks = int64_t(p.device.compute_units) * p.tuning.gather_blocks;
        while (s.blocks() < enough_blocks && s.team * s.spacing < team_block_threads &&
               s.thread_loads() >= 2 * least_loads)
            s.halve(s.longest_share());
        s.split_axis = s.longest_share();
        const int64_t splits =
            oriel_min(oriel_min(enough_blocks / s.blocks(), s.share(s.split_axis)),
                      s.thread_loads() / least_loads);
        // Little overlap keeps the workspace under the input.
        if (splits >= 4 && overlap_of(p) <= 2 && !is_adaptive)
            s.splits = int(oriel_ceil_div(s.share(s.split_axis),
                                          oriel_ceil_div(s.share(s.split_axis), splits)));
        return s;
    }

    // The cache lines that one load of a wave touches.
    double lines_at_once(const oriel_problem &p, const Sharing &s) const {
        const oriel_axis &row = p.axis[ORIEL_W];
        const double lanes = p.device.wave_size;
        const double places =
            s.box_channels ? lanes * channels / double(p.out_channels) : lanes / s.parts[ORIEL_W];
        const double step_bytes =
            double(row.stride) * double(p.input.axis[ORIEL_W]) * element_bytes;
        const double spread =
            places * (row.out > 1 ? step_bytes / 128 : 1) + places / double(row.out);
        return most(lanes * load_bytes() / 128, 1.0) +
               least(least(spread, places) * GatherCosts::own_line_share, lanes);
    }

    // It rereads an input for each window that holds it, mostly from the L1.
    ORIEL_OUTLINED double estimate(const oriel_problem &p) const {
        typedef GatherCosts Cost;
        const Sharing s = share(p);
        const oriel_axis &row = p.axis[ORIEL_W];
        const int lanes = p.device.wave_size;
        const double loads =
            double(oriel_round_up(oriel_ceil_div(s.thread_loads(), s.splits), batch));
        const double tap = oriel_has_indices(&p) ? +Cost::tap_with_index
                           : element_bytes < 4   ? +Cost::narrow_tap
                                                 : +Cost::tap;
        const double each = (outer == ORIEL_W ? +Cost::row_thread : +Cost::thread) +
                            channels * (Cost::store + log2(s.team) * Cost::team_step) +
                            loads * (Cost::load + pack * channels * tap);
        const double row_overlap = most(double(row.window) / double(row.stride), 1.0);

        Work work = {};
        work.blocks = double(s.blocks() * s.splits);
        work.threads = team_block_threads;
        work.resident_threads = team_block_threads * (oriel_has_indices(&p) ? 3
                                                      : channels > 1        ? 4
                                                                            : 5);
        work.add_loop(work.threads, each, lanes);
        work.waits = loads / batch * Cost::batch_waits;
        work.l1_clocks = loads * lines_at_once(p, s) * Cost::line_clocks * work.threads / lanes;
        work.l2_bytes = work.threads * loads * load_bytes() / row_overlap * Cost::load_l2_share;
        return microseconds(work, p) + (s.splits > 1) * Cost::split_microseconds;
    }
};

template <class Tile, class T, class Reducer>
struct PoolGatherMethod : Method {
    typedef Pooling<T, Reducer> Operands;

    static void label(Label &name) {
        name.start<T, Reducer>(Tile::adaptive ? "pool_adaptive" : "pool_gather");
        if (Tile::outer == ORIEL_W)
            name.add("_row");
        if (Tile::pack > 1)
            name.add("_pack", Tile::pack);
        if (Tile::channels > 1)
            name.add("_last", Tile::channels);
    }

    static GatherKernel kernel() {
        return {Tile::pack,  Tile::channels, Tile::outer,
                Tile::batch, int(sizeof(T)), Tile::adaptive};
    }
    static const char *refusal(const oriel_problem &p) { return kernel().refusal(p); }
    static double estimate(const oriel_problem &p) { return kernel().estimate(p); }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        const GatherKernel::Sharing s = kernel().share(p);
        const Splits<Operands> splits(p, s.splits, schedule);
        Launch<GatherParams<Operands>> launch(schedule);
        launch.may_start_early();
        auto &params = launch.params;
        lower(p, params.op, launch);
        splits.lower_partials(params.partials, launch);
        params.items = number_boxes(p, {1, 1, 1}, s.box_channels);
        params.spacing = divider(s.spacing);
        for (int a = 0; a < ORIEL_AXES; a++)
            params.parts[a] = divider(s.parts[a]);
        params.team = s.team;
        params.block_items = team_block_threads / s.team;
        params.split_axis = s.split_axis;
        launch.add(pool_gather<Tile, T, Reducer>, s.blocks() * splits.count(), team_block_threads,
                   gather_shared_bytes<Tile, Reducer>(s.thread_loads()));
        splits.finish();
    }
};

} // namespace internal
} // namespace oriel

#endif
