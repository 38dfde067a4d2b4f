// Internal. A pooling problem as the kernels that reduce one axis at a time take it.
#ifndef ORIEL_DEVICE_POOL_FWD_SEPARABLE_PROBLEM_H
#define ORIEL_DEVICE_POOL_FWD_SEPARABLE_PROBLEM_H

#include <oriel/device/pool_fwd/dimensions.h>
#include <oriel/grid/pool/tile.h>

namespace oriel {
namespace internal {

// What a layout needs to know of its kernel.
struct SeparableKernel {
    int bundle, batch, longest, threads, resident_blocks;
    int middle_taps; // as in bundles.h, or 0 if it has no middles
    int finishes;    // only pool_volumes has a fixed number for each thread
    bool banded;
    int pack;                       // a layout counts a pack as one element
    int input_bytes, element_bytes; // the second is an output's
    int parts, part_cells, part_bytes;
    int combine; // the instructions that combine two parts
    int lift;    // and that load one element and make it a partial result

    int widest_bytes() const { return most(input_bytes, element_bytes); }
};

// It has `tile_rank` dimensions from the fastest, and one beyond.
struct SeparableProblem : oriel_problem {
    Dimension of[tile_rank], outermost;
    int64_t phases[tile_rank];   // of a dilation, where a tile keeps to one of them
    oriel_axis dense[tile_rank]; // the axis of one phase
    SeparableKernel kernel;
    int index_bytes;
    bool is_near, divides;
    bool is_in_place; // A block must then have every output of the windows that it reads.

    SeparableProblem(const oriel_problem &p, const SeparableKernel &given,
                     const oriel_axis *divided, bool wants_divisors)
        : oriel_problem(p), outermost(plain_dimension(1, 0, 0, 0)), kernel(given),
          index_bytes(int(oriel_facts_of(p.index_dtype).bytes)), is_near(true),
          divides(wants_divisors), is_in_place(false) {
        Dimensions all(p, divided);
        all.count_in_packs(kernel.pack);
        int slowest = all.count - 1;
        while (slowest >= 0 && !all.of[slowest].is_plain())
            slowest--;
        if (all.count > tile_rank ||
            (slowest >= 0 && !all.of[slowest].is_near(kernel.widest_bytes())))
            outermost = all.remove(slowest);
        for (int d = 0; d < tile_rank; d++) {
            of[d] = d < all.count ? all.of[d] : plain_dimension(1, 0, 0, 0);
            is_near &=
                of[d].is_near(kernel.widest_bytes()) && of[d].axis.in <= ORIEL_COORDINATE_LIMIT;
            split_into_phases(d);
        }
    }

    const char *refusal() const {
        return is_near ? nullptr : "steps under 2^31 bytes along all but one dimension";
    }

    // A dilated axis is several interleaved dense ones, whose windows share more of their taps.
    // Neighbours within one sector of the caches are better kept together.
    void split_into_phases(int d) {
        const oriel_axis &whole = dense[d] = of[d].axis;
        const bool splits = whole.stride == 1 && whole.dilation <= oriel_min(whole.out, 1024) &&
                            of[d].input * kernel.input_bytes >= 32;
        phases[d] = splits ? whole.dilation : 1;
        dense[d].in = oriel_ceil_div(whole.in, phases[d]);
        dense[d].out = oriel_ceil_div(whole.out, phases[d]);
        dense[d].dilation /= phases[d];
    }

    void work_in_place() {
        is_in_place = true;
        for (int d = 0; d < tile_rank; d++) {
            phases[d] = 1;
            dense[d] = of[d].axis;
        }
    }
    bool must_cover(int d) const { return is_in_place && !of[d].is_pointwise(); }

    bool varies(int d) const { return divides && of[d].divisor_varies(*this); }
};

} // namespace internal
} // namespace oriel

#endif
