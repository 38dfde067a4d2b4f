// Internal. What the parts of gridwise_weights_sm90.h share: the tile, the parameters, and which
// sums a block has.
#ifndef ORIEL_GRID_BACKWARD_WEIGHTS_SM90_H
#define ORIEL_GRID_BACKWARD_WEIGHTS_SM90_H

#include <oriel/grid/backward/box_copies_sm90.h>
#include <oriel/grid/backward/weight_sums.h>

namespace oriel {
namespace internal {

// A block has two warpgroups of consumers, and one or two of producers, which get the registers
// that are left. Planning chooses its columns.
struct HopperWeightsTile {
    static constexpr int producer_threads = 2 * warpgroup_threads, fewest_columns = 32;
    static constexpr int first_registers = 128, consumer_registers = 208, producer_registers = 48;
};

constexpr int column_unit = 32, most_weights_columns = 128;
constexpr int most_consumer_patches = 7; // Twice that holds 27 taps of 32 channels.

// The most patches of a consumer, each of which is the 64 rows of one product. The operands start
// at register 24, and a thread's last two cannot be used.
ORIEL_HOST_DEVICE constexpr int consumer_patches(int columns, int registers) {
    return least((registers - 26) / (columns / 2 + 4), most_consumer_patches);
}

constexpr int patch_rows = 64, product_places = 16;
constexpr int consumer_threads = warpgroups * warpgroup_threads;

// After the barriers comes a slice of zeros, which the places past the end of `grad` read. Then
// come the tables.
constexpr int most_row_slices = warpgroups * most_consumer_patches * patch_rows / 8;
constexpr int zeros_at = Pipeline::barrier_bytes, row_table_at = zeros_at + 16,
              place_tables_at = row_table_at + most_row_slices * int(sizeof(int));

// When the sums leave, each column has its rows in shared memory, and then the parts of its bias.
// This many spare floats also put the columns of a matrix in different banks.
constexpr int spare_rows = 12;

ORIEL_HOST_DEVICE constexpr int column_pitch(int patches) {
    return warpgroups * patches * patch_rows + spare_rows;
}

enum { HALO_COPY, GRAD_COPY, WEIGHTS_COPIES };

// A bundle is some small groups that are multiplied as one, or else one group.
template <class T>
struct HopperWeightsParams {
    BoxCopy<T> copies[WEIGHTS_COPIES];
    WeightSums<T> sums;
    const char *wanted_bias; // the caller's pointer, even if the sums go to the workspace

    // A block's number is, from the fastest digit: its rows, its columns, its bundle and its split.
    Numbering row_boxes; // boxes of input channels and taps; its samples are the other digits
    Divider column_blocks, bundles;
    int columns, splits, bundle_inputs, bundle_outputs, group_outputs;
    Divider group_inputs;
    int window[ORIEL_AXES], dilation[ORIEL_AXES];

    // A block's rows go through the channels of each tap in turn.
    Numbering row_slices, stored_rows; // The second is in the order of the weights in memory.
    Divider rows;
    int patches, column_pitch, tap_rows[ORIEL_AXES];

    Numbering boxes, box_places; // of `grad`, with the samples as channels
    int places;                  // of a box, in whole products

    // In bytes of the halo: to the first window, and to the next sample, output and tap.
    int first_window, sample_bytes, output_bytes[ORIEL_AXES], tap_bytes[ORIEL_AXES];
    int window_table_at, windows_at; // The second is in a slot.
    Pipeline pipeline;
};

struct WeightsJob {
    Place first; // weight, whose channel counts within the bundle
    int split, first_input, inputs, columns;

    template <class T>
    ORIEL_DEVICE explicit WeightsJob(const HopperWeightsParams<T> &p) {
        int number = block_in_grid();
        compute_now(number); // A job is worked out where it is needed, since registers are short.
        first = p.row_boxes.place(number);
        split = first.sample;
        const int column = p.column_blocks.take_digit(split) * p.columns;
        const int bundle = p.bundles.take_digit(split);
        first.sample = bundle * p.bundle_outputs + column;
        first_input = bundle * p.bundle_inputs + first.channel;
        inputs = p.bundle_inputs - first.channel;
        columns = least(p.bundle_outputs - column, p.columns);
    }

    // Of the blocks that stage the same columns, the first adds them up for the bias.
    ORIEL_DEVICE bool has_bias() const {
        return (first.channel | first.at[ORIEL_D] | first.at[ORIEL_H] | first.at[ORIEL_W]) == 0;
    }
};

} // namespace internal
} // namespace oriel

#endif
