// Internal. The vectors of a separable filter, whose lengths only a run's parameters tell.
//
// A kernel has code for the longest that it takes, and leaves that code early: zero weights would
// spread a NaN. The code has a term for each tap. Term 0 stands alone, and an even length skips it.
// The others come in pairs, so that there is one test for two taps.
#ifndef ORIEL_GRID_FILTER_VECTORS_H
#define ORIEL_GRID_FILTER_VECTORS_H

#include <oriel/grid/common/boundary.h>
#include <oriel/grid/common/operands.h>
#include <oriel/grid/common/row_taps.h>
#include <oriel/grid/filter/any_input.h>
#include <oriel/grid/filter/strided_runs.h>

namespace oriel {
namespace internal {

struct FilterVector {
    int start; // among the weights, or -1 if the axis has none, which is as a single 1
    int taps;
    int last_term; // an even number

    ORIEL_HOST_DEVICE bool exists() const { return start >= 0; }
    ORIEL_HOST_DEVICE int first_term() const { return last_term + 1 - taps; }
};

// A vector in shared memory, from word `at` on.
template <int LONGEST>
struct StagedVector {
    static_assert(LONGEST % 4 == 1, "the terms after 0 go in whole packs");
    static constexpr int lead = 3; // so that term 1 starts a pack
    static constexpr int words = lead + LONGEST;

    const FilterVector &vector;
    int at;

    // Each of a block's first LONGEST threads stages one term. The terms of a reversed vector go
    // from its last tap to its first.
    ORIEL_DEVICE float fetch_term(const float *weights, bool is_reversed) const {
        const int term = thread_in_block();
        const int tap = is_reversed ? vector.last_term - term : term - vector.first_term();
        return load_one(Global(), weights + most(vector.start, 0) + clamped(tap, vector.taps));
    }
    ORIEL_DEVICE void put_term(float weight) const {
        if (thread_in_block() < LONGEST)
            shared_memory<float>()[at + lead + thread_in_block()] = vector.exists() ? weight : 1;
    }

    ORIEL_DEVICE float lone_weight() const { return shared_memory<float>()[at + lead]; }

    template <int>
    struct From {};

    // Calls `visit(term, weight)` from term FIRST on, and `prepare(term)` before each pack. It is
    // not a loop, since clang does not unroll a long one that may end early.
    template <class Prepare, class Visit, int FIRST = 1>
    ORIEL_DEVICE void for_paired_terms(const Prepare &prepare, const Visit &visit,
                                       From<FIRST> = {}) const {
        if (vector.last_term < FIRST)
            return;
        prepare(FIRST);
        const Pack<float, 4> weights =
            load<4>(Shared(), shared_memory<float>() + at + lead + FIRST);
        visit(FIRST, weights[0]);
        visit(FIRST + 1, weights[1]);
        if (vector.last_term < FIRST + 2)
            return;
        visit(FIRST + 2, weights[2]);
        visit(FIRST + 3, weights[3]);
        for_paired_terms(prepare, visit, From<FIRST + 4>());
    }
    template <class Prepare, class Visit>
    ORIEL_DEVICE void for_paired_terms(const Prepare &, const Visit &, From<LONGEST>) const {}

    // Makes each sum that of its `input(i, term)`, weighted.
    template <int RUN, class Prepare, class Input>
    ORIEL_DEVICE void slide(float (&sums)[RUN], const Prepare &prepare, const Input &input) const {
        const float lone = lone_weight();
        ORIEL_UNROLL
        for (int i = 0; i < RUN; i++)
            sums[i] = input(i, 0) * lone;
        if (vector.first_term() > 0) {
            keep_branch<0>();
            ORIEL_UNROLL
            for (float &sum : sums)
                sum = 0;
        }
        for_paired_terms(prepare, [&](int term, float weight) ORIEL_INLINED {
            ORIEL_UNROLL
            for (int i = 0; i < RUN; i++)
                sums[i] += input(i, term) * weight;
            // Or AMD's compiler pairs up the sums, and keeps a second copy of the inputs.
            if (term % 2 == 0)
                settle_sums<RUN>(sums);
        });
    }

    // For inputs that are in registers.
    template <int RUN, class Input>
    ORIEL_DEVICE void slide(float (&sums)[RUN], const Input &input) const {
        slide(sums, [](int) {}, input);
    }

    // For a row in shared memory, which it reads in whole aligned packs.
    template <int RUN>
    ORIEL_DEVICE void slide_along(float (&sums)[RUN], const float *row) const {
        float line[RUN + LONGEST - 1];
        read_run<RUN>(line, row);
        slide(
            sums, [&](int term) { read_run<4>(line + RUN + term - 1, row + RUN + term - 1); },
            [&](int i, int term) { return line[i + term]; });
    }
};

// What the kernels that apply vectors are given. No axis has a stride or a dilation, and the
// input's strides count bytes.
template <class Epilogue>
struct VectorOperands : Convolution<uint8_t, Epilogue> {
    AnyInput element;
    int input_step, output_step; // bytes from row to row
    FilterVector vectors[ORIEL_AXES];
    AxisMap maps[ORIEL_AXES];
    float pad_value;

    ORIEL_DEVICE bool is_padding(int a, int at) const {
        return !maps[a].is_mapped && !is_within(at, this->axis[a].in);
    }

    // The input that coordinate `at` reads. There always is one, so loads need no condition. Beyond
    // the windows of the `outputs` it is the last of theirs, which is in the cache.
    ORIEL_DEVICE int source(int a, int at, Range<int> outputs) const {
        const Axis &along = this->axis[a];
        const int first = outputs.begin - along.pad;
        const int last = outputs.end - along.pad + along.window - 2;
        return clamped(maps[a].source(least(most(at, first), last)), along.in);
    }

    ORIEL_DEVICE const char *input_at(const Place &place) const {
        return reinterpret_cast<const char *>(this->input.at(place));
    }

    // Starts loading a column's inputs from the rows that `sources` lists, in shared memory.
    template <int COUNT>
    ORIEL_DEVICE void fetch_rows(uint32_t (&words)[COUNT], const char *column,
                                 const uint32_t *sources) const {
        uint32_t rows[COUNT];
        read_run<COUNT>(rows, sources);
        element.fetch(words, [&](int i) { return step_global(column, int(rows[i]), input_step); });
    }
};

} // namespace internal
} // namespace oriel

#endif
