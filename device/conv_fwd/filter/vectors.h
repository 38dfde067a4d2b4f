// Internal. What the methods that apply a separable filter's vectors share.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_VECTORS_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_VECTORS_H

#include <oriel/device/conv_fwd/lower.h>
#include <oriel/device/core/tile_search.h>
#include <oriel/grid/filter/vectors.h>

namespace oriel {
namespace internal {

// A problem, and what a layout needs to know of its kernel.
struct VectorsProblem : oriel_problem {
    int longest, most_threads, resident_blocks;

    template <class Tile>
    VectorsProblem(const oriel_problem &given, Tile)
        : oriel_problem(given), longest(Tile::longest), most_threads(Tile::threads),
          resident_blocks(Tile::resident_blocks) {}

    const char *refusal() const {
        for (const oriel_axis &along : axis) {
            if (along.stride != 1 || along.dilation != 1)
                return "no stride and no dilation";
            if (along.window > longest)
                return "shorter vectors";
        }
        if (oriel_max(input.axis[ORIEL_H], output.axis[ORIEL_H]) > INT32_MAX / 4)
            return "rows under 2^29 elements apart";
        return refuse_huge(*this);
    }

    int last_term(int a) const { return int(axis[a].window / 2 * 2); }

    // Each term needs a thread, too.
    int block_threads(int busy) const { return threads_for(most(busy, longest), *this); }

    int vector_words() const { return longest + 3; }

    // The words that `slide_along` reads for so many outputs.
    int row_words(int columns) const {
        return columns + int(oriel_round_up(last_term(ORIEL_W), 4));
    }

    // What the caches move for a row of inputs, or of outputs.
    Traffic input_traffic(int64_t channels, int64_t columns, double lanes = INFINITY) const {
        return Footprint(int64_t(oriel_facts_of(dtype).bytes), lanes)
            .add(channels, input.channel)
            .add(oriel_min(columns, axis[ORIEL_W].in), input.axis[ORIEL_W])
            .traffic();
    }
    Traffic output_traffic(int64_t channels, int64_t columns, double lanes = INFINITY) const {
        return Footprint(sizeof(float), lanes)
            .add(channels, output.channel)
            .add(oriel_min(columns, axis[ORIEL_W].out), output.axis[ORIEL_W])
            .traffic();
    }

    template <class Epilogue>
    void lower_operands(VectorOperands<Epilogue> &to, Bindings &launch) const {
        lower(*this, to, launch);
        const int bytes = int(oriel_facts_of(dtype).bytes);
        to.element = AnyInput::of(bytes, dtype == ORIEL_I8 || dtype == ORIEL_I16);
        to.input.strides.sample *= bytes;
        to.input.strides.channel *= bytes;
        int start = 0;
        for (int a = 0; a < ORIEL_AXES; a++) {
            to.input.strides.axis[a] *= bytes;
            to.vectors[a] = {has_vector[a] ? start : -1, int(axis[a].window), last_term(a)};
            start += has_vector[a] ? to.vectors[a].taps : 0;
        }
        to.input_step = int(to.input.strides.axis[ORIEL_H]);
        to.output_step = int(output.axis[ORIEL_H] * int64_t(sizeof(float)));
        lower_maps(*this, to.maps);
        to.pad_value = float(pad_value);
    }
};

} // namespace internal
} // namespace oriel

#endif
