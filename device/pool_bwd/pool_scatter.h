// Internal. The host side of gridwise_pool_scatter.h.
#ifndef ORIEL_DEVICE_POOL_BWD_POOL_SCATTER_H
#define ORIEL_DEVICE_POOL_BWD_POOL_SCATTER_H

#include <oriel/device/pool_bwd/scatter_layout.h>

namespace oriel {
namespace internal {

template <class T>
struct PoolScatterMethod : Method {
    static void label(Label &name) { name.start<T>("pool_bwd_scatter"); }

    static const char *refusal(const oriel_problem &p) {
        if (!oriel_has_indices(&p))
            return "a max or a min";
        if (oriel_in_volume(&p) >= INT32_MAX)
            return "volumes under 2^31";
        if (oriel_has_compact_indices(&p) &&
            p.weight.axis[ORIEL_W] > 1) // Trimmed axes were joined.
            return "taps that are numbered along its rows first";
        if (p.unpools && most_holders(p) > 1)
            return "windows that do not overlap, in order to unpool";
        return refuse_to_gather(p);
    }

    // Long dilations make it go through far more windows than have a tap on its box.
    static bool suits(const oriel_problem &p) {
        const BoxProblem boxed(p);
        const ScatterLayout layout = best_tile<ScatterLayout, void>(p, boxed);
        const double taps = double(layout.inputs().size()) * double(oriel_taps(&p));
        return p.is_adaptive || layout.steps() <= most(taps / 8, 256.0);
    }

    static void lower_index(const oriel_problem &p, ScatterParams<T> &params) {
        const auto tap_step = [&](int a) {
            return p.weight.axis[a] > 0 ? p.weight.axis[a] : 1 << 16;
        };
        const bool is_compact = oriel_has_compact_indices(&p);
        const int64_t row = p.axis[ORIEL_W].in;
        params.plane = divider(is_compact ? tap_step(ORIEL_D) : row * p.axis[ORIEL_H].in);
        params.row = divider(is_compact ? tap_step(ORIEL_H) : row);
        params.index_bytes = int(oriel_facts_of(p.index_dtype).bytes);
        int64_t taps = 1;
        for (int a = ORIEL_AXES - 1; a >= 0; a--)
            taps = p.weight.axis[a] > 0 ? p.weight.axis[a] * p.axis[a].window : taps;
        params.taps = uint32_t(taps);
    }

    static void lower_shares(const ScatterLayout &layout, ScatterParams<T> &params) {
        Lengths windows = layout.shares.lengths();
        for (int a = 0; a < ORIEL_AXES; a++)
            windows.lengths[a] *= layout.share[a];
        params.shares = number_boxes(windows, layout.share, layout.p->is_channels_last);
        params.share_width = divider(layout.share[ORIEL_W]);
        params.beat_period = divider(int64_t(layout.share[ORIEL_W]) * layout.beats);
        params.beats = most_holders(*layout.p) > 1 ? layout.beats : 0;
        params.may_meet = layout.may_meet;
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        const BoxProblem boxed(p);
        const ScatterLayout layout = best_tile<ScatterLayout, void>(p, boxed);
        Launch<ScatterParams<T>> launch(schedule);
        auto &params = launch.params;
        layout.lower(params, launch);
        lower_index(p, params);
        lower_stepped(ORIEL_INDICES, p.indices, params.indices, launch, params.index_bytes);
        lower_shares(layout, params);
        for (int a = 0; a < box_axes; a++)
            params.pitches[a] = int(layout.inputs().pitch(boxed, a) * boxed.tally_bytes);
        params.tallies = int(layout.inputs().size());
        params.is_regular = is_regular(p);
        launch.may_start_early();
        launch.add(pool_scatter<T>, layout.blocks(), layout.threads, layout.shared_bytes);
        NaivePoolGradient<T>::redo_edges(p, schedule);
    }
};

} // namespace internal
} // namespace oriel

#endif
