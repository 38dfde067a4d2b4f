// Internal. The host side of gridwise_pool_separable.h.
#ifndef ORIEL_DEVICE_POOL_FWD_POOL_SEPARABLE_H
#define ORIEL_DEVICE_POOL_FWD_POOL_SEPARABLE_H

#include <oriel/device/pool_fwd/separable_tiling.h>

namespace oriel {
namespace internal {

template <class Tile, class T, class Reducer>
struct PoolSeparableMethod : Method {
    typedef SeparableBlock<Tile, T, Reducer> Block;
    typedef SeparableParams<T, Reducer> Params;

    static void label(Label &name) {
        name.start<T, Reducer>("pool_separable").add("_", Tile::bundle).add("x", Tile::longest);
        if (Tile::pack > 1)
            name.add("_pack", Tile::pack);
        name.add(Tile::banded ? "_banded" : Tile::bounded ? "_bounded" : "");
    }

    // The caller's own reducer ignores `op`, and may always want the divisor.
    static bool divides(const oriel_problem &p) {
        return p.op != ORIEL_POOL_SUM || !ReducerTraits<Reducer>::is_built_in;
    }

    static SeparableProblem problem(const oriel_problem &p, const oriel_axis *divided) {
        // An instruction combines a word, and each word of a tap takes one to lift.
        constexpr int part_words = sizeof(typename Block::Piece) / 4;
        constexpr int tap_words = Tile::pack > 1 ? part_words : 1;
        SeparableKernel kernel;
        kernel.bundle = Tile::bundle;
        kernel.batch = Tile::batch;
        kernel.longest = Tile::longest;
        kernel.threads = Tile::threads;
        kernel.resident_blocks = Tile::resident_blocks;
        kernel.banded = Tile::banded;
        kernel.pack = Tile::pack;
        kernel.input_bytes = Tile::pack * sizeof(T);
        kernel.element_bytes = Tile::pack * sizeof(ResultOf<T, Reducer>);
        kernel.parts = Block::parts;
        kernel.part_bytes = sizeof(typename Block::Piece);
        kernel.combine = has_indices<Reducer>() ? part_words * 5 / 2 : part_words;
        kernel.lift = tap_words + (has_indices<Reducer>() ? 8 : 2);
        return {p, kernel, divided, !is_exact<Reducer>() && divides(p)};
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
        if (Tile::pack > 1 && !(p.aligned && Dimensions(p, divided).can_pack(Tile::pack)))
            return "whole aligned packs along a dimension that the window ignores";
        return problem(p, divided).is_near ? nullptr
                                           : "steps under 2^31 bytes along all but one dimension";
    }

    static double estimate(const oriel_problem &p) {
        return remembered(p, [&] { return SeparableLayout::choose(problem(p, p.axis)).time; });
    }

    static void lower_divisor(const SeparableLayout &layout, Params &params) {
        const SeparableProblem &p = *layout.p;
        const auto taps = [&](int d) {
            return Real<T>(p.divisor != 0 ? 1 : p.of[d].divided.window);
        };
        params.divisor = given_divisor<T>(p);
        for (int d = 0; d < tile_rank; d++)
            if (d != layout.along && !p.varies(d))
                params.divisor *= taps(d);
        params.bundled_taps = taps(layout.along);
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
        launch.bind(params.input, input);
        launch.bind(params.output, output);
        if (p.index_dtype == ORIEL_I64)
            launch.bind(params.indices64, ORIEL_INDICES);
        if (p.index_dtype == ORIEL_I32)
            launch.bind(params.indices32, ORIEL_INDICES);
        lower_functor(p, params.reducer, launch);

        const SeparableLayout::Passes passes = layout.passes();
        lower_tiling(layout, passes, params);
        lower_divisor(layout, params);
        params.pad_value = Real<T>(p.pad_value);
        launch.add(pool_separable<Tile, T, Reducer>, layout.blocks(), layout.threads(passes),
                   layout.shared_bytes(passes));
    }
};

} // namespace internal
} // namespace oriel

#endif
