// Internal. The flat product (flat.h) on any GPU. A block owns two patches by 64 columns, and a
// wave one matrix tile's rows of that. The next stage is loaded into registers while this one is
// multiplied. The wait for those loads bounds it.
#ifndef ORIEL_GRID_DENSE_GRIDWISE_CONV_FLAT_H
#define ORIEL_GRID_DENSE_GRIDWISE_CONV_FLAT_H

#include <oriel/grid/dense/flat_results.h>
#include <oriel/grid/dense/flat_rows.h>

namespace oriel {
namespace internal {

struct FlatTile {
    static constexpr int patches = 2, columns = 64, threads = patches * warpgroup_threads;
    static constexpr int resident_blocks = 2;
    // From a row's slice to its next, in both operands. It is odd, to spread the banks.
    static constexpr int slice_pitch = patch_places + 1;
    static constexpr int shared_bytes = (patches + 1) * flat_patch_bytes;
};

// `Loaded` is a thread's inputs for one stage.
template <class Loaded, class T, class Epilogue>
class FlatStaging {
  public:
    ORIEL_DEVICE FlatStaging(const FlatParams<T, Epilogue> &params, const FlatJob &own)
        : p(params), job(own) {
        rows.locate(p, job);
    }

    ORIEL_DEVICE void fetch(int stage) {
        const Seat seat = Seat::along_channels(threadIdx.x);
        const Place tap = tap_of(p, stage, seat.slice);
        ORIEL_UNROLL
        for (int i = 0; i < weight_rows; i++) {
            const int column = seat.row + i * weight_spacing;
            held_weights[i] = {};
            load_if(Global(), tap.sample == 0 && column < job.columns, held_weights[i],
                    p.weight(job.first_column + column, tap));
        }
        rows.fetch(p, tap_of(p, stage, rows.seat(p).slice), held_inputs);
    }

    ORIEL_DEVICE void put(Slice<T> *inputs, Slice<T> *weights) const {
        const auto index = [](Seat seat) { return seat.slice * FlatTile::slice_pitch + seat.row; };
        weights += index(Seat::along_channels(threadIdx.x));
        ORIEL_UNROLL
        for (int i = 0; i < weight_rows; i++, weights += weight_spacing)
            store(Shared(), weights->values, held_weights[i]);
        rows.put(inputs + index(rows.seat(p)), rows.spacing, held_inputs);
    }

  private:
    static constexpr int weight_spacing = FlatTile::threads / flat_stage_slices,
                         weight_rows = FlatTile::columns / weight_spacing;

    const FlatParams<T, Epilogue> &p;
    const FlatJob &job;
    InputRows<T> rows;
    Loaded held_inputs;
    Pack<T, Slice<T>::depth> held_weights[weight_rows];
};

template <class Loaded, class T, class Epilogue, class Sums>
ORIEL_DEVICE void multiply_flat(const FlatParams<T, Epilogue> &p, const FlatJob &job,
                                Slice<T> *inputs, Sums &sums) {
    Slice<T> *weights = shared_at<Slice<T>>(FlatTile::patches * flat_patch_bytes);
    const Operand<T> left = {inputs, 8, FlatTile::slice_pitch, 0},
                     right = {weights, 8, FlatTile::slice_pitch, 0};
    const int offsets[] = {first_row_of_wave(threadIdx.x)};
    FlatStaging<Loaded, T, Epilogue> staging(p, job);
    staging.fetch(job.stages.begin);
    ORIEL_NO_UNROLL
    for (int stage = job.stages.begin; stage < job.stages.end; stage++) {
        staging.put(inputs, weights);
        finish_loads();
        sync_block();
        if (stage + 1 < job.stages.end)
            staging.fetch(stage + 1);
        ORIEL_NO_UNROLL
        for (int slice = 0; slice < flat_stage_slices; slice += step_slices)
            with_form<T>(TileStep<T, 1, FlatTile::columns / tile_columns>{
                sums, offsets, left.moved(slice * FlatTile::slice_pitch),
                right.moved(slice * FlatTile::slice_pitch)});
        sync_block();
    }
}

template <class T, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(FlatTile::threads, FlatTile::resident_blocks)
    conv_flat(const FlatParams<T, Epilogue> params) {
    typedef FlatResults<FlatTile::columns, T, Epilogue> Results;
    if (!follow_previous_kernel())
        return;
    const auto &p = read_when_needed(params);
    const FlatJob job = p.tiling.job(block_in_grid());
    const int patch_start = int(threadIdx.x / warpgroup_threads) * flat_patch_bytes;
    const Pack<T, 1> bias = Results::fetch_bias(p, job);

    typename Results::Sums sums[1] = {};
    if (p.loading == FlatLoading::SLICES)
        multiply_flat<typename InputRows<T>::Slices>(p, job, shared_at<Slice<T>>(patch_start),
                                                     sums);
    else
        multiply_flat<typename InputRows<T>::Elements>(p, job, shared_at<Slice<T>>(patch_start),
                                                       sums);
    Results::store(p, job, sums[0], bias[0], shared_at<float>(patch_start), [] { sync_block(); });
}

} // namespace internal
} // namespace oriel

#endif
