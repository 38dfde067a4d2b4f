// Internal. Dense convolution as a flat matrix product (an implicit GEMM). Its rows are the output
// places of all the samples, numbered straight through, so a tile is full whatever the batch and
// the plane. Its columns are output channels. Its depth is the taps, each with its input channels
// in whole slices (matrix.h), which is how channels-last weights lie.
//
// There is no halo: each tap loads its own inputs. That suits the layers whose windows overlap
// little, and those too small to fill the GPU with the tiles of dense.h.
#ifndef ORIEL_GRID_DENSE_FLAT_H
#define ORIEL_GRID_DENSE_FLAT_H

#include <oriel/grid/dense/dense.h>
#include <oriel/grid/dense/runs.h>

namespace oriel {
namespace internal {

// A stage is so many slices of the depth. A warpgroup's inputs for one take `patch_bytes`, which
// is also enough for the tray that replaces them after the last.
constexpr int flat_stage_slices = 8, flat_row_bytes = 128, flat_patch_bytes = 9 * 1024;

// How the inputs are loaded.
enum class FlatLoading {
    SLICES,   // where the channels are contiguous and aligned
    ELEMENTS, // one by one, wherever they lie
    PIECES    // a few places at once, which are left for Hopper's product to transpose
};

// Strides in bytes, for a tensor that spans under 2^31. Sums of them may wrap round on the way.
struct ShortStrides {
    uint32_t sample, channel, axis[ORIEL_AXES];

    ORIEL_DEVICE uint32_t to(const Place &place) const {
        uint32_t offset = uint32_t(place.sample) * sample + uint32_t(place.channel) * channel;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            offset += uint32_t(place.at[a]) * axis[a];
        return offset;
    }
};

template <class T>
ORIEL_DEVICE const T *bytes_on(const T *first, uint32_t bytes) {
    return moved(first, 1, bytes);
}

// Numbers the places of a box along W first. What is left of a number is the sample.
struct FlatNumbering {
    Divider lengths[ORIEL_AXES];
    int count;

    ORIEL_DEVICE Place place(int number, int channel) const {
        Place place;
        ORIEL_UNROLL
        for (int a = ORIEL_AXES - 1; a >= 0; a--)
            place.at[a] = lengths[a].take_digit(number);
        place.sample = number;
        place.channel = channel;
        return place;
    }
};

// One tile, or one split of its stages (split-K).
struct FlatJob {
    int tile, split, group;
    int first_place, first_input; // the latter is a channel
    int first_column, columns;    // output channels
    Range<int> stages;
};

struct FlatTiling {
    int patches, columns; // of a block, which has a warpgroup for each patch
    Divider splits, group_blocks, group_count;
    Groups groups;
    int stages, split_stages, jobs;

    // Jobs that share inputs are neighbours.
    ORIEL_DEVICE FlatJob job(int number) const {
        FlatJob job;
        job.split = splits.take_digit(number);
        job.tile = number;
        const int skipped = group_blocks.take_digit(number) * columns;
        const int group = job.group = group_count.take_digit(number);
        job.first_place = number * patches * patch_places;
        job.first_input = groups.first_input(group);
        job.first_column = group * groups.outputs + skipped;
        job.columns = least(groups.outputs_of(group) - skipped, columns);
        job.stages = {job.split * split_stages, least((job.split + 1) * split_stages, stages)};
        return job;
    }
};

template <class T, class Epilogue>
struct FlatParams {
    FlatTiling tiling;
    FlatNumbering places, taps;
    Divider tap_slices, dilations[ORIEL_AXES];
    int first_bits[ORIEL_AXES]; // of each axis, in a word with a bit for each tap along each
    ShortStrides input_strides, tap_strides, weight_strides;
    FlatLoading loading;
    bool lanes_along_channels, is_padded;
    int piece_places;
    int slots, slot_bytes;

    RunShape runs;
    float *partials;
    Convolution<T, Epilogue> op; // Its weights are the packed ones, if there are such.

    ORIEL_DEVICE const T *weight(int output, Place tap) const {
        tap.sample = output;
        return bytes_on(op.weight.data, weight_strides.to(tap));
    }

    ORIEL_DEVICE const Groups &groups() const { return tiling.groups; }
    ORIEL_DEVICE const T *own_weight(const FlatJob &job, int output, Place tap) const {
        tap.channel += groups().skipped_by(job.group, output);
        return weight(output, tap);
    }
};

} // namespace internal
} // namespace oriel

#endif
