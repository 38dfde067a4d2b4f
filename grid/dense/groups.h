// Internal. The groups of a dense convolution. Narrow ones would leave a matrix unit nearly idle,
// so several are merged into one, whose weights are 0 from each group's inputs to the others'
// outputs. Finite inputs give the same sums. A NaN or an infinity turns the other groups' sums into
// NaN, so any sum that comes out as NaN is taken again, from its own group alone.
#ifndef ORIEL_GRID_DENSE_GROUPS_H
#define ORIEL_GRID_DENSE_GROUPS_H

#include <oriel/grid/common/operands.h>

namespace oriel {
namespace internal {

// The most channels that a tile of the flat product (flat.h) keeps apart. The halo kernels merge
// one matrix tile's, and the wide one a warpgroup's.
constexpr int widest_merged_group = 32;

struct Groups {
    int inputs, outputs; // the channels of a group, as the product sees it
    int last_input;      // where the last starts, which is early if it has fewer to merge
    int all_outputs;
    int own_inputs; // and those of a group as the caller gave it
    Divider own_outputs;
    Numbering own_weights; // of one output channel, if groups are merged

    ORIEL_DEVICE bool are_merged() const { return own_inputs < inputs; }
    ORIEL_DEVICE int first_input(int group) const { return least(group * inputs, last_input); }
    ORIEL_DEVICE int outputs_of(int group) const {
        return least(outputs, all_outputs - group * outputs);
    }

    // How many of a merged group's inputs come before those that belong to one of its outputs.
    ORIEL_DEVICE int skipped_by(int group, int output) const {
        return own_outputs.quotient(output) * own_inputs - first_input(group);
    }
};

// The same parameters, at an address that the compiler cannot know. AMD's would otherwise load all
// that a loop reads before it starts, and run out of scalar registers.
template <class Params>
ORIEL_DEVICE const Params &read_afresh(const Params &params) {
    int nowhere = 0;
    compute_now(nowhere);
    return *moved(&params, stages_through_registers() ? nowhere : 0, 1);
}

// One output's sum by plain multiply-adds, under a padding of zeros. The parameters give their
// `groups()`, and `own_weight` for a tap whose channel counts within the output's own group.
template <class Params, class Job>
ORIEL_DEVICE float sum_alone(const Params &params, const Job &job, Place output) {
    float sum = 0;
    ORIEL_NO_UNROLL
    for (int number = 0; number < params.groups().own_weights.count; number++) {
        const Params &p = read_afresh(params);
        compute_now(
            output.channel); // Nothing is kept from turn to turn, since registers are short.
        const int first_input =
            p.groups().own_outputs.quotient(output.channel) * p.groups().own_inputs;
        const Place tap = p.groups().own_weights.place(number);
        Place input = {output.sample, first_input + tap.channel, {}};
        bool is_inside = true;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++) {
            compute_now(output.at[a]);
            input.at[a] = p.op.axis[a].start(output.at[a]) + tap.at[a] * p.op.axis[a].dilation;
            is_inside &= is_within(input.at[a], p.op.axis[a].in);
        }
        sum += (is_inside ? load_one(Global(), p.op.input.at(input)) : 0) *
               load_one(Global(), p.own_weight(job, output.channel, tap));
    }
    return sum;
}

// Takes each NaN among a thread's sums again. `output_of(i)` gives the Output of `sums[i]`. The
// sums go round one place at each turn, so that there is only one copy of that code.
template <int COUNT, class Params, class Job, class OutputOfSum>
ORIEL_DEVICE void retake_nans(const Params &p, const Job &job, float *sums,
                              const OutputOfSum &output_of) {
    if (!p.groups().are_merged())
        return;
    float all = 0;
    ORIEL_UNROLL
    for (int i = 0; i < COUNT; i++)
        all += sums[i];
    if (!__builtin_isnan(all))
        return;
    ORIEL_NO_UNROLL
    for (int i = 0; i < COUNT; i++) {
        const Output output = output_of(i);
        const float sum =
            output.exists && __builtin_isnan(sums[0]) ? sum_alone(p, job, output.place) : sums[0];
        ORIEL_UNROLL
        for (int j = 1; j < COUNT; j++)
            sums[j - 1] = sums[j];
        sums[COUNT - 1] = sum;
    }
}

} // namespace internal
} // namespace oriel

#endif
