// Internal. Dense convolution as a matrix product that is never written out. Its rows are output
// places, its columns are output channels, and its depth is the taps and the input channels.
//
// A block owns a tile: a box of patches, each of 64 places, by one block of columns. It goes
// through the depth in stages, each a few channels under a band of the window. A stage's inputs lie
// in shared memory once, as slices of channels (matrix.h), so a tap is only an offset.
//
// With few channels, the taps along W are folded into the depth, channel after channel, which
// wastes less of a slice. Dead taps, whose inputs and weights are 0, may fill a channel's slice.
#ifndef ORIEL_GRID_DENSE_DENSE_H
#define ORIEL_GRID_DENSE_DENSE_H

#include <oriel/grid/common/team.h>
#include <oriel/grid/dense/groups.h>
#include <oriel/grid/dense/matrix.h>

namespace oriel {
namespace internal {

// A warpgroup is the 128 threads that multiply a patch together: four waves of 32 lanes, or two
// of 64. A block has two, each with its own patches.
constexpr int patch_places = 64, warpgroup_threads = 128, warpgroups = 2;

// The first of the rows of a patch that a thread's wave owns.
ORIEL_DEVICE int first_row_of_wave(unsigned thread) {
    return int(thread % warpgroup_threads / wave_size()) * tile_rows();
}

// The sizes of the tables in a kernel's parameters.
constexpr int most_patches = 16, most_steps = 64, most_folded_depth = 64;

struct DenseTile {
    static constexpr int patches = 2;  // of a warpgroup; a power of two
    static constexpr int columns = 64; // a multiple of 16
};

// Only the narrowest tiles merge groups (groups.h).
template <class Tile>
ORIEL_HOST_DEVICE constexpr bool merges_groups() {
    return Tile::columns == tile_columns;
}

template <class Tile>
using Accumulators = float[Tile::patches][Tile::columns / tile_columns][tile_sums];

// A chunk is the channels of one step.
template <class T>
ORIEL_HOST_DEVICE constexpr int chunk_depth() {
    return step_slices * Slice<T>::depth;
}

// Where a stage or a step starts.
struct Tap {
    int chunk, at[ORIEL_AXES];
};

// Numbers the stages of a tile, or the steps of a stage.
struct TapNumbering {
    Divider chunks, along[ORIEL_AXES];

    ORIEL_DEVICE Tap tap(int number) const {
        Tap tap;
        tap.chunk = chunks.take_digit(number);
        ORIEL_UNROLL
        for (int a = ORIEL_AXES - 1; a >= 0; a--)
            tap.at[a] = along[a].take_digit(number);
        return tap;
    }
};

// How the product's depth and columns are cut. It alone fixes the order of packed weights.
struct DenseCut {
    TapNumbering stages, steps;
    Divider stage_count;
    int step_count;
    Divider folded_taps; // 1 if there is no folding
    Range<int> live_taps;
    Divider columns, group_blocks;
    Groups groups;

    ORIEL_DEVICE Tap start_of(int stage) const {
        Tap start = stages.tap(stage);
        start.chunk *= steps.chunks.value();
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            start.at[a] *= steps.along[a].value();
        return start;
    }
    ORIEL_HOST_DEVICE int depth() const { return groups.inputs * folded_taps.value(); }
    ORIEL_HOST_DEVICE int stage_slices() const {
        return step_count * step_slices * columns.value();
    }
};

struct ColumnBlock {
    int number, group;
    int first, count; // output channels

    ORIEL_DEVICE static ColumnBlock of(const DenseCut &cut, int number) {
        int group = number;
        const int skipped = cut.group_blocks.take_digit(group) * cut.columns.value();
        return {number, group, group * cut.groups.outputs + skipped,
                least(cut.groups.outputs_of(group) - skipped, cut.columns.value())};
    }
};

// What a block works on at a time: one tile, or one split of its stages (split-K).
struct Job {
    int sample, at[ORIEL_AXES];
    ColumnBlock columns;
    int split;
    Range<int> stages;
};

struct DenseTiling {
    Divider column_blocks, tiles[ORIEL_AXES];
    int lengths[ORIEL_AXES];
    int first_job, jobs; // `first_job` is where this launch starts among them all
    int split_stages;

    // A patch is 8 rows of 8 places, or one of 64.
    bool square_patches;
    int patch_at[most_patches][ORIEL_AXES];

    // Jobs that share inputs are neighbours. A row of tiles fits in the L2 where a plane may not,
    // so D comes before H.
    ORIEL_DEVICE Job job(const DenseCut &cut, const Divider &splits, int number) const {
        Job job;
        job.split = splits.take_digit(number);
        job.columns = ColumnBlock::of(cut, column_blocks.take_digit(number));
        job.at[ORIEL_W] = tiles[ORIEL_W].take_digit(number) * lengths[ORIEL_W];
        job.at[ORIEL_D] = tiles[ORIEL_D].take_digit(number) * lengths[ORIEL_D];
        job.at[ORIEL_H] = tiles[ORIEL_H].take_digit(number) * lengths[ORIEL_H];
        job.sample = number;
        job.stages = {job.split * split_stages,
                      least((job.split + 1) * split_stages, cut.stage_count.value())};
        return job;
    }
};

} // namespace internal
} // namespace oriel

#endif
