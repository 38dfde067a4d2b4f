// Internal. The data gradient on the forward kernels: one launch reverses the weights into the
// workspace, and then each phase (phases.h) is a forward convolution of its own.
#ifndef ORIEL_DEVICE_CONV_BWD_DATA_CONV_PHASES_H
#define ORIEL_DEVICE_CONV_BWD_DATA_CONV_PHASES_H

#include <oriel/device/conv_bwd_data/edges.h>
#include <oriel/device/conv_bwd_data/reversed_weights.h>
#include <oriel/device/conv_fwd/operation.h>
#include <oriel/grid/backward/gridwise_conv_fill.h>

namespace oriel {
namespace internal {

struct PhasesCosts {
    // Launches that each write parts of every line of the cache, over what the forward estimates
    // expect.
    static constexpr double interleaved = 1.4;
};

template <oriel_table_fn FORWARD, class T, class Epilogue>
struct ConvPhasesMethod : Method {
    static void label(Label &name) { name.start<T, Epilogue>("conv_bwd_phases"); }

    static int64_t phases(const oriel_axis &axis) { return oriel_min(axis.stride, axis.in); }

    // One pass over the whole output writes whole sectors. But it would spoil a residual there, and
    // an epilogue that reads by position should be called once for each output.
    static bool fills_all(const oriel_problem &p) {
        return !p.has_residual && !takes_position<T, Epilogue>();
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
        if (const char *reason = refuse_to_reverse(p))
            return reason;
        double all = 1, launched = 1;
        for (const oriel_axis &axis : p.axis) {
            all *= double(axis.stride);
            launched *= double(fills_all(p) ? read_phases(axis) : axis.stride);
        }
        return launched > (p.aligned ? 16 : 4) || all > 4096
                   ? "at most 16 phases, or 4 with unaligned pointers"
                   : nullptr;
    }

    // A filter with a multiplier is a sum of plain ones. Each can add to the output of the last, if
    // that was not rounded to 16 bits or put through an output stage.
    static bool adds_filters(const oriel_problem &p) {
        const int64_t multiplier = p.out_channels / p.groups;
        return sizeof(T) >= 4 && !p.is_transposed && p.in_channels == p.groups && multiplier > 1 &&
               multiplier <= 4 &&
               p.axis[ORIEL_D].stride * p.axis[ORIEL_H].stride * p.axis[ORIEL_W].stride == 1;
    }

    // Otherwise a few output channels for one input would leave the matrix kernels nearly idle.
    static bool suits(const oriel_problem &p) {
        const int64_t outputs = p.out_channels / p.groups;
        return (outputs == 1 || adds_filters(p) || p.in_channels / p.groups * outputs > 4) &&
               idle_taps(p) <= most_idle_taps;
    }

    // For a dense layer, whose forward instances all have estimates.
    static double microseconds(const oriel_problem &p) {
        double sum = reversing_microseconds(p);
        bool are_all_read = true;
        each_phase(p, [&](const int64_t (&first)[ORIEL_AXES]) {
            PhaseProblem forward(p, first, reversed_strides(p), Routes());
            are_all_read &= forward.is_read;
            if (!forward.is_read)
                return;
            oriel_simplify_conv(&forward);
            const oriel_table table = FORWARD(&forward);
            const oriel_bid bid = oriel_next_bid(&table, &forward, {0, -1});
            sum += bid.number < 0 ? INFINITY : bid.microseconds;
        });
        const double bytes = double(p.samples * p.in_channels * oriel_in_volume(&p)) * sizeof(T);
        sum += are_all_read ? 0 : roofline(p, bytes, 0);
        const bool has_whole_lines = p.input.channel == 1 && p.in_channels * sizeof(T) % 128 == 0;
        const bool interleaves = p.axis[ORIEL_W].stride > 1 && !has_whole_lines;
        return interleaves ? PhasesCosts::interleaved * sum : sum;
    }

    // Writes the output of a forward problem as sums of no terms.
    struct Filling : Method {
        static const char *refusal(const oriel_problem &) { return nullptr; }

        static void schedule(const oriel_problem &p, Schedule &schedule) {
            typedef FillingParams<T, Epilogue> Params;
            Launch<Params> launch(schedule);
            const bool packs = p.aligned && p.output.channel == 1 &&
                               p.out_channels % Params::share == 0 &&
                               oriel_strides_divide(&p.output, &p.output.channel, Params::share);
            const int box[] = {1, 1, packs ? 1 : Params::share};
            const int box_channels = packs ? Params::share : p.output.channel == 1;
            const int64_t items = count_boxes(p, box, box_channels);
            if (items > most_threads)
                return schedule.refuse("under 2^31 threads");
            lower_output_stage(p, launch.params.stage, launch);
            launch.params.items = number_boxes(p, box, box_channels);
            launch.params.width = int(p.axis[ORIEL_W].out);
            launch.params.packs_channels = packs;
            launch.may_start_early();
            launch.add(conv_fill<T, Epilogue>, oriel_ceil_div(items, filling_threads),
                       filling_threads, 0);
        }
    };

    static void add_filters(const PhaseProblem &all, Schedule &schedule) {
        const int64_t multiplier = all.in_channels / all.groups;
        oriel_problem one = all;
        one.in_channels = one.groups;
        one.input.channel *= one.groups > 1 ? multiplier : 0;
        one.weight.channel = 0;
        Routes where = all.where;
        where.of[ORIEL_RESIDUAL] = where.of[ORIEL_OUTPUT];
        for (int64_t i = 0; i < multiplier; i++, one.has_residual = true) {
            schedule.append_best(FORWARD(&one), one, where);
            where.of[ORIEL_INPUT].offset += all.input.channel * int64_t(sizeof(T));
            where.of[ORIEL_WEIGHT].offset += all.weight.channel * int64_t(sizeof(T));
        }
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        Routes routes = schedule.routes();
        routes.of[ORIEL_WEIGHT] = reverse<T>(p, schedule.buffer(ORIEL_WEIGHT), schedule);
        const oriel_strides strides = reversed_strides(p);

        bool are_all_read = true;
        each_phase(p, [&](const int64_t (&first)[ORIEL_AXES]) {
            are_all_read &= PhaseProblem(p, first, strides, routes).is_read;
        });
        if (!are_all_read && fills_all(p))
            schedule.append<Filling>(oriel_reversed(&p), routes);
        each_phase(p, [&](const int64_t (&first)[ORIEL_AXES]) {
            PhaseProblem forward(p, first, strides, routes);
            if (!forward.is_read)
                return fills_all(p) ? void() : schedule.append<Filling>(forward, forward.where);
            oriel_simplify_conv(&forward);
            if (adds_filters(p))
                return add_filters(forward, schedule);
            schedule.append_best(FORWARD(&forward), forward, forward.where);
        });
        redo_edges<T, Epilogue>(p, schedule);
    }
};

} // namespace internal
} // namespace oriel

#endif
