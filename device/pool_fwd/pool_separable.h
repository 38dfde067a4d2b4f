// Internal. The host side of gridwise_pool_separable.h.
#ifndef ORIEL_DEVICE_POOL_FWD_POOL_SEPARABLE_H
#define ORIEL_DEVICE_POOL_FWD_POOL_SEPARABLE_H

#include <oriel/device/pool_fwd/separable_layout.h>
#include <oriel/device/pool_fwd/tiling.h>
#include <oriel/grid/pool/gridwise_pool_separable.h>

namespace oriel {
namespace internal {

inline void lower_bundles(const SeparableLayout &layout, SeparableTiling &params) {
    const SeparableKernel &kernel = layout.p->kernel;
    const oriel_axis &axis = layout.p->of[layout.along].axis;
    const int phases = int(layout.p->phases[layout.along]), stride = int(axis.stride);
    params.output_steps = {phases * (layout.slides ? kernel.bundle : 1),
                           phases * int(layout.spacing())};
    params.input_steps = {params.output_steps.between * (layout.slides ? stride : 1),
                          params.output_steps.within * stride};
    params.tap_spacing = divider(params.input_steps.within);
    params.tap_bytes = params.input_steps.within * params.dimensions[bundled].steps.input;

    const int taps = int(layout.fetched_taps()), strands = int(layout.strands());
    params.strands = divider(strands);
    params.strand_taps = ceil_div(taps, strands);
    params.long_strands = taps - (params.strand_taps - 1) * strands;
    params.goes = params.long_strands * layout.goes(params.strand_taps) +
                  (strands - params.long_strands) * layout.goes(params.strand_taps - 1);
    params.strand_step = int(axis.dilation);
}

inline void lower_tiling(const SeparableLayout &layout, const TileShape::Passes &passes,
                         SeparableTiling &params) {
    lower_dimensions(layout, params);
    lower_bundles(layout, params);
    lower_passes(layout, passes, params);
    params.part_step = lower_gathering(layout, passes, params);
    for (int i = 0; i < params.pass_count; i++)
        params.pass_dimensions[i] = passes.dimensions[i];
    params.bands = int(layout.band_count());
    params.totals = params.second_buffer + passes.buffer_parts[1] * layout.p->kernel.part_bytes;
}

template <class Tile, class T, class Reducer>
struct PoolSeparableMethod : Method {
    typedef Bundles<Tile, T, Reducer> Bundle;
    typedef SeparableParams<T, Reducer> Params;

    static void label(Label &name) {
        name.start<T, Reducer>("pool_separable").add("_", Tile::bundle).add("x", Tile::longest);
        if (Tile::pack > 1)
            name.add("_pack", Tile::pack);
        name.add(Tile::banded ? "_banded" : Tile::bounded ? "_bounded" : "");
    }

    static SeparableProblem problem(const oriel_problem &p, const oriel_axis *divided) {
        // An instruction combines a word, and each word of a tap takes one to lift.
        constexpr int part_words = sizeof(typename Bundle::Piece) / 4;
        constexpr int tap_words = Tile::pack > 1 ? part_words : 1;
        SeparableKernel kernel = {};
        kernel.bundle = Tile::bundle;
        kernel.batch = Tile::batch;
        kernel.longest = Tile::longest;
        kernel.middle_taps = Bundle::has_middles ? Bundle::middle_taps : 0;
        kernel.threads = Tile::threads;
        kernel.resident_blocks = Tile::resident_blocks;
        kernel.banded = Tile::banded;
        kernel.pack = Tile::pack;
        kernel.input_bytes = Tile::pack * sizeof(T);
        kernel.element_bytes = Tile::pack * sizeof(ResultOf<T, Reducer>);
        kernel.parts = Bundle::parts;
        kernel.part_cells = Bundle::Piece::size;
        kernel.part_bytes = sizeof(typename Bundle::Piece);
        kernel.combine = has_indices<Reducer>() ? part_words * 5 / 2 : part_words;
        kernel.lift = tap_words + (has_indices<Reducer>() ? 8 : 2);
        return {p, kernel, divided, may_divide<Reducer>(p)};
    }

    static const char *refusal(const oriel_problem &p) { return refusal(p, p.axis); }

    static const char *refusal(const oriel_problem &p, const oriel_axis *divided) {
        if (const char *reason = refuse_huge(p))
            return reason;
        if (const char *reason = Tile::banded ? nullptr : refuse_other_boundary<Tile>(p))
            return reason;
        if (has_indices<Reducer>() &&
            (oriel_has_compact_indices(&p) || oriel_in_volume(&p) >= INT32_MAX))
            return "indices of i32 or i64, under 2^31";
        double extent = 1;
        for (const oriel_axis &axis : p.axis) {
            if (axis.window > 16384) // One thread adds an axis up, and would lose accuracy.
                return "at most 16384 taps along an axis";
            extent *= double(oriel_extent(&axis));
        }
        if (Tile::banded && extent < 4096)
            return "a window that spans thousands of inputs";
        const char *reason =
            Tile::pack > 1 ? Dimensions(p, divided).refuse_packs(p, Tile::pack) : nullptr;
        return reason ? reason : problem(p, divided).refusal();
    }

    static double estimate(const oriel_problem &p) {
        return remembered(p, [&] { return SeparableLayout::choose(problem(p, p.axis)).time; });
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        const SeparableProblem separable = problem(p, p.axis);
        schedule_layout(best_tile<SeparableLayout, PoolSeparableMethod>(p, separable),
                        schedule.buffer(ORIEL_INPUT), schedule.buffer(ORIEL_OUTPUT), schedule);
    }

    static void schedule_layout(const SeparableLayout &layout, Address input, Address output,
                                Schedule &schedule) {
        const SeparableProblem &p = *layout.p;
        if (layout.time == INFINITY)
            return schedule.refuse("a window whose faster axes fit in shared memory");
        Launch<Params> launch(schedule);
        launch.may_start_early();
        Params &params = launch.params;
        lower_operands(layout, input, output, launch);
        if (p.index_dtype == ORIEL_I64)
            launch.bind(params.indices64, ORIEL_INDICES);
        if (p.index_dtype == ORIEL_I32)
            launch.bind(params.indices32, ORIEL_INDICES);

        const SeparableLayout::Passes passes = layout.passes();
        lower_tiling(layout, passes, params);
        launch.add(pool_separable<Tile, T, Reducer>, layout.blocks(), layout.threads(passes),
                   layout.shared_bytes(passes));
    }
};

} // namespace internal
} // namespace oriel

#endif
