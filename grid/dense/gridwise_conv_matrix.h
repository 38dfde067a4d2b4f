// Internal. Dense convolution (dense.h) on any GPU. A wave owns one matrix tile's rows in each of
// its warpgroup's patches, and all the block's columns. The whole block stages and then multiplies
// (dense_staging.h). The matrix unit bounds it.
#ifndef ORIEL_GRID_DENSE_GRIDWISE_CONV_MATRIX_H
#define ORIEL_GRID_DENSE_GRIDWISE_CONV_MATRIX_H

#include <oriel/grid/dense/dense_staging.h>

namespace oriel {
namespace internal {

constexpr int matrix_threads = warpgroups * warpgroup_threads, matrix_resident_blocks = 2;

template <class Tile, class T, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(matrix_threads, matrix_resident_blocks)
    conv_matrix(const DenseParams<T, Epilogue> params) {
    if (!follow_previous_kernel())
        return;
    const auto &p = read_when_needed(params);
    // Saying that the job's number is uniform spares each lane a register or two.
    const int number = p.tiling.first_job + block_in_grid();
    const Job job = p.tiling.job(p.cut, p.partials.splits, int(wave_uniform(number)));
    const int thread = thread_in_block(), warpgroup = int(wave_uniform(thread / warpgroup_threads));
    Slice<T> *weights = shared_memory<Slice<T>>(), *inputs = weights + p.halo.start;
    const Operand<T> left = {inputs + first_row_of_wave(thread) / 8 * p.halo.eight_rows,
                             p.halo.eight_rows, p.halo.slice_pitch, 0};
    const Operand<T> right = {weights, 8, Tile::columns, 0};

    int offsets[Tile::patches];
    ORIEL_UNROLL
    for (int i = 0; i < Tile::patches; i++)
        offsets[i] = p.halo.patch_offsets[warpgroup * Tile::patches + i];

    Accumulators<Tile> sums = {};
    BlockStaging<matrix_threads, T, Epilogue>{p, job, thread, weights, inputs}.each_stage([&] {
        ORIEL_NO_UNROLL
        for (int step = 0; step < p.cut.step_count; step++)
            with_form<T>(TileStep<T, Tile::patches, Tile::columns / tile_columns>{
                sums, offsets, left.moved(p.halo.step_offsets[step]),
                right.moved(step * step_slices * Tile::columns)});
    });

    // The job is worked out again, since NVIDIA has no registers to keep all of it in.
    const Job done = p.tiling.job(p.cut, p.partials.splits, int(wave_uniform(number)));
    prefetch_residuals<Tile>(p, done, warpgroup);
    keep_groups_apart<Tile>(p, done, sums, warpgroup);
    store_results<Tile>(p, done, sums, warpgroup, 0);
}

} // namespace internal
} // namespace oriel

#endif
