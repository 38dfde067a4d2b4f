// Internal. The host side of gridwise_pool_unfold.h.
#ifndef ORIEL_DEVICE_POOL_BWD_POOL_UNFOLD_H
#define ORIEL_DEVICE_POOL_BWD_POOL_UNFOLD_H

#include <oriel/device/pool_bwd/unfold_layout.h>

namespace oriel {
namespace internal {

template <class T>
struct PoolUnfoldMethod : Method {
    static constexpr int tally_bytes = sizeof(Real<T>);

    static void label(Label &name) { name.start<T>("pool_bwd_unfold"); }

    // The last axis that has a pass, or -1.
    static int last_pass(const oriel_problem &p) {
        int a = ORIEL_AXES - 1;
        while (a >= 0 && ignores(p, a))
            a--;
        return a;
    }

    static const char *refusal(const oriel_problem &p) {
        if (oriel_has_indices(&p))
            return "an average or a sum";
        if (last_pass(p) < 0)
            return "a window of several taps";
        for (int a = 0; a < ORIEL_AXES; a++) {
            const oriel_axis &axis = p.axis[a];
            const int64_t shortest = p.is_adaptive ? axis.in / axis.out : axis.window;
            if (!ignores(p, a) && (shortest < unfolded_inputs - 1 || axis.dilation > 1))
                return "two taps or more and no dilation, along each axis that it pools";
        }
        return refuse_to_gather(p);
    }

    static bool suits(const oriel_problem &) { return true; }

    static UnfoldBuffer lower_buffer(const PassShape &shape, int start, int length) {
        UnfoldBuffer buffer = {{}, length * shape.inner * tally_bytes};
        const int step = shape.spreads_inside() ? tally_bytes : buffer.outer_step;
        for (int i = 0; i < unfolded_lines; i++)
            buffer.lines[i] = start + shape.start(i) * step;
        return buffer;
    }

    static UnfoldPass lower_pass(const PassShape &shape, int from, int to, int portions) {
        UnfoldPass pass = {};
        pass.items = shape.items();
        pass.spreads_inside = shape.spreads_inside();
        pass.inner = small_divider(pass.spreads_inside ? shape.spacing() : shape.inner);
        pass.groups = small_divider(shape.groups());
        pass.step = shape.inner * tally_bytes;
        pass.from = lower_buffer(shape, from, shape.windows);
        pass.to = lower_buffer(shape, to, shape.inputs);
        pass.portions = portions;
        for (int i = 0; i < unfolded_lines; i++)
            pass.first_positions[i] =
                (i * shape.spacing() - shape.start(i)) * (pass.spreads_inside ? tally_bytes : 1);
        return pass;
    }

    static void lower_passes(const UnfoldLayout &layout, UnfoldParams<T> &params) {
        int from = 0, portions = layout.portions;
        for (int a = 0; a < ORIEL_AXES; a++) {
            const PassShape &shape = layout.passes[a];
            if (shape.items() == 0)
                continue;
            const int to = layout.second_buffer - from;
            params.portions[a] = lower_portion<T>(*layout.p, a, last_pass(*layout.p));
            params.passes[a] = lower_pass(shape, from, to, portions);
            portions += shape.windows * tally_bytes;
            from = to;
        }
        params.results = from;
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        const BoxProblem boxed(p);
        const UnfoldLayout layout = best_tile<UnfoldLayout, void>(p, boxed);
        if (layout.time == INFINITY)
            return schedule.refuse("overlapping windows that fit in shared memory");
        Launch<UnfoldParams<T>> launch(schedule);
        auto &params = launch.params;
        layout.lower(params, launch);
        params.fetching = layout.fetching().lowered(p.output);
        lower_passes(layout, params);
        launch.may_start_early();
        launch.add(pool_unfold<T>, layout.blocks(), layout.threads, layout.shared_bytes);
        NaivePoolGradient<T>::redo_edges(p, schedule);
    }
};

} // namespace internal
} // namespace oriel

#endif
