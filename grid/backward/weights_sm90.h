// Internal. What the parts of gridwise_weights_sm90.h share: the sizes, the parameters, and which
// sums a block has.
#ifndef ORIEL_GRID_BACKWARD_WEIGHTS_SM90_H
#define ORIEL_GRID_BACKWARD_WEIGHTS_SM90_H

#include <oriel/grid/backward/box_copies_sm90.h>
#include <oriel/grid/backward/weight_sums.h>

namespace oriel {
namespace internal {

// A block has two warpgroups of consumers. Its producers get the registers that those leave.
struct WeightsRegisters {
    static constexpr int first = 128, consumer = 208, producer = 48;
};

// Planning chooses a block's columns.
constexpr int column_unit = 32, most_weights_columns = 128;
constexpr int most_consumer_tiers = 7; // Twice that holds 27 taps of 32 channels.

// The most tiers of a consumer, each of which is the 64 rows of one product. The operands start at
// register 24, and a thread's last two cannot be used.
ORIEL_HOST_DEVICE constexpr int consumer_tiers(int columns) {
    return least((WeightsRegisters::consumer - 26) / (columns / 2 + 4), most_consumer_tiers);
}

constexpr int tier_rows = 64, product_places = 16;
constexpr int consumer_threads = warpgroups * warpgroup_threads;

// After the barriers comes a slice of zeros, which the places past the end of `grad` read. Then
// come the tables.
constexpr int most_row_slices = warpgroups * most_consumer_tiers * tier_rows / 8;
constexpr int zeros_at = Pipeline::barrier_bytes, row_table_at = zeros_at + 16,
              place_tables_at = row_table_at + most_row_slices * int(sizeof(int));

// When the sums leave, each column has its rows in shared memory, and then the parts of its bias.
// This many spare floats also put the columns of a matrix in different banks.
constexpr int spare_rows = 12;

ORIEL_HOST_DEVICE constexpr int column_pitch(int tiers) {
    return warpgroups * tiers * tier_rows + spare_rows;
}

enum { HALO_COPY, GRAD_COPY, WEIGHTS_COPIES };

// Narrow groups are merged, and the sums from one's inputs to another's outputs are thrown away. As
// in grid/dense/groups.h, a group is what the product sees, and an own group what the caller gave.
template <class T>
struct HopperWeightsParams {
    BoxCopy<T> copies[WEIGHTS_COPIES];
    WeightSums<T> sums;
    const char *wanted_bias; // the caller's pointer, even if the sums go to the workspace

    // A block's number is, from the fastest digit: its rows, its columns, its group and its split.
    Numbering row_boxes; // boxes of input channels and taps; its samples are the other digits
    Divider column_blocks, groups;
    int columns, splits, group_inputs, group_outputs, own_outputs;
    Divider own_inputs;
    int window[ORIEL_AXES], dilation[ORIEL_AXES];

    // A block's rows go through the channels of each tap in turn.
    Numbering row_slices, stored_rows; // The second is in the order of the weights in memory.
    Divider rows;
    int tiers, column_pitch, tap_rows[ORIEL_AXES];

    Numbering boxes, box_places; // of `grad`, with the samples as channels
    int places;                  // of a box, in whole products

    // In bytes of the halo: to the first window, and to the next sample, output and tap.
    int first_window, sample_bytes, output_bytes[ORIEL_AXES], tap_bytes[ORIEL_AXES];
    int window_table_at, windows_at; // The second is in a slot.
    Pipeline pipeline;
};

struct WeightsJob {
    Place first; // weight, whose channel counts within the group
    int split, first_input, inputs, columns;

    template <class T>
    ORIEL_DEVICE explicit WeightsJob(const HopperWeightsParams<T> &p) {
        int number = block_in_grid();
        compute_now(number); // A job is worked out where it is needed, since registers are short.
        first = p.row_boxes.place(number);
        split = first.sample;
        const int column = p.column_blocks.take_digit(split) * p.columns;
        const int group = p.groups.take_digit(split);
        first.sample = group * p.group_outputs + column;
        first_input = group * p.group_inputs + first.channel;
        inputs = p.group_inputs - first.channel;
        columns = least(p.group_outputs - column, p.columns);
    }

    // Of the blocks that stage the same columns, the first adds them up for the bias.
    ORIEL_DEVICE bool has_bias() const {
        return (first.channel | first.at[ORIEL_D] | first.at[ORIEL_H] | first.at[ORIEL_W]) == 0;
    }
};

} // namespace internal
} // namespace oriel

#endif
