// Internal. The data gradient on the forward kernels: one launch reverses the weights into the
// workspace, and then each phase (phases.h) is a forward convolution of its own.
#ifndef ORIEL_DEVICE_CONV_BWD_DATA_CONV_PHASES_H
#define ORIEL_DEVICE_CONV_BWD_DATA_CONV_PHASES_H

#include <oriel/device/conv_bwd_data/conv_gather.h>
#include <oriel/device/conv_fwd/operation.h>
#include <oriel/grid/backward/gridwise_reverse_weights.h>

namespace oriel {
namespace internal {

// `Filling` is the ConvGatherMethod that writes the phases which no tap reads.
template <oriel_table_fn FORWARD, class Filling, class T, class Epilogue>
struct ConvPhasesMethod : Method {
    static void label(Label &name) { name.start<T, Epilogue>("conv_bwd_phases"); }

    static int64_t phases(const oriel_axis &axis) { return oriel_min(axis.stride, axis.in); }

    // The reversed weights. Their samples are their output channels.
    static Lengths reversed_lengths(const oriel_problem &p) {
        return {p.in_channels, p.out_channels / p.groups, p.axis[ORIEL_D].window,
                p.axis[ORIEL_H].window, p.axis[ORIEL_W].window};
    }

    // Calls `visit(first)` with the first input of each phase.
    template <class Visit>
    static void each_phase(const oriel_problem &p, const Visit &visit) {
        for (int64_t d = 0; d < phases(p.axis[ORIEL_D]); d++)
            for (int64_t h = 0; h < phases(p.axis[ORIEL_H]); h++)
                for (int64_t w = 0; w < phases(p.axis[ORIEL_W]); w++) {
                    const int64_t first[] = {d, h, w};
                    visit(first);
                }
    }

    // A phase may take three launches, and a plan must hold those for unaligned pointers too.
    static const char *refusal(const oriel_problem &p) {
        if (const char *reason = refuse_long_axes(p))
            return reason;
        if (count_boxes(reversed_lengths(p), {1, 1, 1}, 1) > most_threads)
            return "under 2^31 weights";
        int64_t count = 1;
        for (const oriel_axis &axis : p.axis)
            count *= oriel_min(axis.stride, 17);
        return count > (p.aligned ? 16 : 4) ? "at most 16 phases, or 4 with unaligned pointers"
                                            : nullptr;
    }

    // A few output channels for one input would leave the matrix kernels nearly idle.
    static bool suits(const oriel_problem &p) {
        const int64_t outputs = p.out_channels / p.groups;
        return (outputs == 1 || p.in_channels / p.groups * outputs > 4) &&
               idle_taps(p) <= most_idle_taps;
    }

    static Address reverse(const oriel_problem &p, Schedule &schedule) {
        Launch<ReversingParams<T>> launch(schedule);
        auto &params = launch.params;
        params.rows = int(p.out_channels);
        params.columns = number_boxes(weights_of_channel(p), {1, 1, 1}, p.weight.channel == 1);
        params.column_tiles = divider(oriel_ceil_div(params.columns.count, ReversingTile::columns));
        params.group_outputs = divider(p.out_channels / p.groups);
        const Address reversed =
            schedule.reserve(p.out_channels * params.columns.count * int64_t(sizeof(T)));
        lower_tensor(ORIEL_WEIGHT, p.weight, params.weight, launch);
        launch.bind(params.reversed, reversed);
        launch.may_start_early();
        launch.add(reverse_weights<T>,
                   oriel_ceil_div(params.rows, ReversingTile::rows) * params.column_tiles.value(),
                   ReversingTile::threads, sizeof(ReversingRoom<T>));
        return reversed;
    }

    static oriel_strides reversed_strides(const oriel_problem &p) {
        const Lengths shape = reversed_lengths(p);
        oriel_strides strides = {0, shape.channels > 1, {}};
        int64_t stride = shape.channels;
        for (int a = ORIEL_AXES - 1; a >= 0; stride *= shape.lengths[a--])
            strides.axis[a] = stride;
        strides.sample = shape.samples > 1 ? stride : 0;
        return strides;
    }

    // Writes the output of `forward` as sums of no terms.
    static void fill(oriel_problem forward, const Routes &where, Schedule &schedule) {
        for (oriel_axis &axis : forward.axis)
            axis = oriel_plain_axis(axis.out);
        forward.axis[ORIEL_D].in = 0;
        schedule.append<Filling>(oriel_reversed(&forward), where);
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        Routes routes = schedule.routes();
        routes.of[ORIEL_WEIGHT] = reverse(p, schedule);
        const oriel_strides strides = reversed_strides(p);

        bool are_all_read = true;
        each_phase(p, [&](const int64_t (&first)[ORIEL_AXES]) {
            are_all_read &= PhaseProblem(p, first, strides, routes).is_read;
        });
        // One pass over the whole output writes whole sectors. But it would spoil a residual there,
        // and an epilogue that reads by position should be called once for each output.
        const bool fills_all = !p.has_residual && !takes_position<T, Epilogue>();
        if (!are_all_read && fills_all)
            fill(oriel_reversed(&p), schedule.routes(), schedule);
        each_phase(p, [&](const int64_t (&first)[ORIEL_AXES]) {
            PhaseProblem forward(p, first, strides, routes);
            if (!forward.is_read)
                return fills_all ? void() : fill(forward, forward.where, schedule);
            oriel_simplify_conv(&forward);
            schedule.append_best(FORWARD(&forward), forward, forward.where);
        });
        NaiveDataGradient<T, Epilogue>::redo_edges(p, schedule);
    }
};

} // namespace internal
} // namespace oriel

#endif
