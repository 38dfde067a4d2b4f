// Internal. The host side of gridwise_conv_flat.h, and what Hopper's flat product shares with it.
// A run packs the weights if they cannot be read as they lie, multiplies, and adds up the splits if
// there are any.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_CONV_FLAT_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_CONV_FLAT_H

#include <oriel/device/conv_fwd/dense/flat_layout.h>
#include <oriel/device/conv_fwd/lower.h>
#include <oriel/device/core/remembered.h>
#include <oriel/grid/dense/flat_weights.h>
#include <oriel/grid/dense/gridwise_conv_flat.h>

namespace oriel {
namespace internal {

inline const char *refuse_flat(const oriel_problem &p, int widest_group) {
    const int64_t bytes = int64_t(oriel_facts_of(p.dtype).bytes), inputs = p.in_channels / p.groups;
    int64_t input_span = (p.samples - 1) * p.input.sample + (p.in_channels - 1) * p.input.channel;
    int64_t weight_span = (p.out_channels - 1) * p.weight.sample + (inputs - 1) * p.weight.channel;
    int64_t sides = 0;
    double packed = double(p.out_channels) * double(inputs + widest_group);
    for (int a = 0; a < ORIEL_AXES; a++) {
        const oriel_axis &axis = p.axis[a];
        input_span += (axis.in - 1) * p.input.axis[a];
        weight_span += (axis.window - 1) * p.weight.axis[a];
        packed *= double(axis.window);
        sides += axis.window;
    }
    if (oriel_has_boundary(&p))
        return "padding with zeros";
    if (sides > 31)
        return "a window whose sides add up to at most 31";
    return oriel_max(input_span, weight_span) >= INT32_MAX / bytes ||
                   packed >= double(INT32_MAX / bytes) ||
                   p.samples * oriel_out_volume(&p) > ORIEL_COORDINATE_LIMIT
               ? "an input and weights under 2 GB, and under 2^30 places"
               : nullptr;
}

inline ShortStrides in_bytes(const oriel_strides &strides, int element_bytes) {
    const auto bytes = [&](int64_t stride) { return uint32_t(stride) * uint32_t(element_bytes); };
    return {bytes(strides.sample),
            bytes(strides.channel),
            {bytes(strides.axis[0]), bytes(strides.axis[1]), bytes(strides.axis[2])}};
}

inline FlatNumbering number_flatly(const oriel_problem &p, int64_t oriel_axis::*length,
                                   int64_t count) {
    return {{divider(p.axis[0].*length), divider(p.axis[1].*length), divider(p.axis[2].*length)},
            int(count)};
}

inline FlatTiling lower_tiling(const FlatProblem &p, const FlatLayout &layout) {
    FlatTiling tiling;
    tiling.patches = layout.patches;
    tiling.columns = layout.columns;
    tiling.splits = divider(layout.splits);
    tiling.group_blocks = divider(layout.group_blocks(p));
    tiling.group_count = divider(p.merged_groups());
    tiling.groups = p.lower_groups();
    tiling.stages = int(p.stages);
    tiling.split_stages = int(layout.split_stages(p));
    tiling.jobs = int(layout.jobs(p));
    return tiling;
}

template <class T, class Epilogue>
void lower_rows(const FlatProblem &p, FlatParams<T, Epilogue> &params) {
    params.places = number_flatly(p, &oriel_axis::out, p.places);
    params.taps = number_flatly(p, &oriel_axis::window, p.taps);
    params.tap_slices = divider(p.tap_slices);
    params.input_strides = params.tap_strides = in_bytes(p.input, sizeof(T));
    params.weight_strides = in_bytes(p.packs_weights ? p.packed_strides() : p.weight, sizeof(T));
    for (int a = 0, bit = 0; a < ORIEL_AXES; bit += int(p.axis[a++].window)) {
        params.dilations[a] = divider(p.axis[a].dilation);
        params.first_bits[a] = bit;
        params.tap_strides.axis[a] *= uint32_t(p.axis[a].dilation);
    }
    params.loading = p.loading;
    params.lanes_along_channels = p.input.channel == 1;
    params.is_padded = p.is_padded();
    params.piece_places = p.piece_places;
}

// Gives the place of the packed weights.
template <class T>
Address pack_flatly(const FlatProblem &p, Schedule &schedule) {
    const Address packed = schedule.reserve_packed_weight(p.packed_bytes());
    const int64_t pairs = oriel_ceil_div(p.tap_slices, 2);
    Launch<FlatPackingParams<T>> launch(schedule);
    auto &params = launch.params;
    lower_tensor(ORIEL_WEIGHT, p.weight, params.weights, launch);
    launch.bind(params.packed, packed);
    params.taps = number_flatly(p, &oriel_axis::window, p.taps);
    params.tap_count = divider(p.taps);
    params.pairs = divider(pairs);
    params.tap_slices = int(p.tap_slices);
    params.groups = p.lower_groups();
    params.group_outputs = divider(p.group_outputs);
    params.threads = int(p.out_channels * p.taps * pairs * 2);
    launch.packs_weights();
    launch.may_start_early();
    launch.add(pack_flat_weights<T>, ceil_div(params.threads, packing_threads), packing_threads, 0);
    return packed;
}

// `Kernel` is a struct like FlatKernel. A run with weights that are not aligned, or with nowhere to
// pack them, takes the `Portable` method. Groups are merged as far as WIDEST_GROUP channels.
template <class Kernel, class Portable, class T, class Epilogue,
          int WIDEST_GROUP = widest_merged_group>
struct FlatMethod : Method {
    typedef FlatParams<T, Epilogue> Params;
    typedef Portable Substitute;

    static FlatProblem rewritten(const oriel_problem &p) {
        return {p, Kernel::transposes, WIDEST_GROUP};
    }

    static void label(Label &name) { name.start<T, Epilogue>(Kernel::name()); }

    static const char *refusal(const oriel_problem &p) {
        const char *reason = Portable::refusal(p);
        reason = reason ? reason : refuse_flat(p, WIDEST_GROUP);
        return reason ? reason : Kernel::refusal(p);
    }

    static FlatLayout lay_out(const oriel_problem &given, const FlatProblem &p) {
        return remembered(given, [&] { return Kernel::choose(p); });
    }

    static double estimate(const oriel_problem &given) {
        const FlatProblem p = rewritten(given);
        return lay_out(given, p).template microseconds<typename Kernel::Costs>(p);
    }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        const FlatProblem p = rewritten(given);
        if (!p.packs_weights && !schedule.has_aligned_weight())
            return schedule.refuse("aligned weights");
        FlatLayout layout = lay_out(given, p);
        if (layout.splits > 1 && !schedule.has_workspace())
            layout.splits = 1;

        Launch<Params> launch(schedule);
        Params &params = launch.params;
        lower(p, params.op, launch);
        if (p.packs_weights)
            launch.bind(params.op.weight.data, pack_flatly<T>(p, schedule));
        lower_rows(p, params);
        params.tiling = lower_tiling(p, layout);
        params.runs = p.runs;
        const int rounds = rounds_of(params.tiling);
        if (layout.splits > 1)
            launch.bind(params.partials, schedule.reserve(layout.jobs(p) * layout.patches * rounds *
                                                          round_sums * int64_t(sizeof(float))));
        launch.may_start_early();
        Kernel::add(p, layout, launch);
        if (layout.splits > 1)
            launch.add(finish_flat_splits<T, Epilogue>, {{layout.tiles(p), rounds, layout.patches},
                                                         {round_runs * warpgroup_threads, 1, 1},
                                                         0});
    }
};

struct FlatCosts {
    static constexpr double start = 2800, job = 170, padded_job = 280, product = 7.9, weights = 2;
    static constexpr double slices = 170, ragged_slices = 230, pieces = 150, piece = 500;
    static constexpr double elements_first = 430, elements_apart = 530, elements_last = 800;
    static constexpr double whole = 550, single_first = 610, single_last = 480, partial = 160;
    static constexpr double stage = 1100, wait = 390, round = 290, crowding = 0.12;
    static constexpr double lone_load = 1.8, lone_product = 1, lone_weights = 2, lone_job = 3,
                            lone_store = 1.1;
    static constexpr double adding = 2100, added = 1000, split = 89;
};

template <class T, class Epilogue>
struct FlatKernel {
    typedef FlatCosts Costs;
    static constexpr bool transposes = false;

    static const char *name() { return "conv_flat"; }
    static const char *refusal(const oriel_problem &p) {
        return p.tuning.dense_stage_bytes < FlatTile::shared_bytes ? "more shared memory" : nullptr;
    }

    static FlatLayout choose(const FlatProblem &p) {
        FlatLayout layout = {FlatTile::patches, FlatTile::columns, 1, 1}, best = layout;
        double lowest = INFINITY;
        layout.compete<Costs>(p, FlatTile::resident_blocks, best, lowest);
        return best;
    }

    static void add(const FlatProblem &p, const FlatLayout &layout,
                    Launch<FlatParams<T, Epilogue>> &launch) {
        launch.add(conv_flat<T, Epilogue>, layout.jobs(p), FlatTile::threads,
                   FlatTile::shared_bytes);
    }
};

} // namespace internal
} // namespace oriel

#endif
