// Internal. Dense convolution (dense.h) on Hopper. A block stays on its multiprocessor and takes
// job after job. Half of its threads are producers, which only bring stages into a pipeline. The
// other half are two consumer warpgroups, whose products read both operands straight from a slot.
// The matrix unit bounds tiles of 64 columns or more, and shared memory bounds the others.
#ifndef ORIEL_GRID_DENSE_GRIDWISE_CONV_MATRIX_SM90_H
#define ORIEL_GRID_DENSE_GRIDWISE_CONV_MATRIX_SM90_H

#include <oriel/grid/dense/dense_loadings.h>
#include <oriel/grid/dense/dense_results_sm90.h>
#include <oriel/grid/dense/pipeline_sm90.h>

namespace oriel {
namespace internal {

// The consumers' trays lie between the pipeline's barriers and its slots.
constexpr int all_producer_threads = warpgroups * warpgroup_threads;
constexpr int pipeline_start =
    ceil_div(Pipeline::barrier_bytes + Pipeline::consumer_waves * tray_bytes(hopper_wave_size),
             1024) *
    1024;

template <class T, class Epilogue>
struct PipelineParams : DenseParams<T, Epilogue> {
    Pipeline pipeline;
    int producers; // Sets of threads that take the stages in turn. A power of two.
    Divider producer_threads;
};

// `stage_inputs(staging, thread)` brings a thread's share of a halo.
template <class T, class Epilogue, class StageInputs>
ORIEL_DEVICE void produce_by(const PipelineParams<T, Epilogue> &p, int producer,
                             const StageInputs &stage_inputs) {
    const int thread = thread_in_block() & (p.producer_threads.value() - 1);
    unsigned stages_seen = 0;
    PipelineState state = {};
    ORIEL_NO_UNROLL
    for (int number = block_in_grid(); number < p.tiling.jobs; number += int(gridDim.x)) {
        const Job job = p.tiling.job(p.cut, p.partials.splits, number);
        ORIEL_NO_UNROLL
        for (int stage = job.stages.begin; stage < job.stages.end;
             stage++, state.advance(p.pipeline)) {
            if (int(stages_seen++ & (p.producers - 1)) != producer)
                continue;
            Slice<T> *weights = state.contents<T>(p.pipeline), *inputs = weights + p.halo.start;
            wait_at(state.empty_barrier(), state.parity ^ 1);
            if (thread == p.producer_threads.value() - 1)
                copy_bulk(shared_address(weights), p.weights.packed_stage(p.cut, job, stage),
                          p.cut.stage_slices() * int(sizeof(Slice<T>)), state.full_barrier());
            stage_inputs(halo_of(p.op, p.cut, p.halo, job, stage, inputs), thread);
            commit_copies();
            wait_copies<0>();
            publish_shared_writes();
            arrive_at(state.full_barrier()); // By every lane, or Racecheck reports a race.
        }
    }
}

template <class Kind, int BATCH, class T, class Epilogue>
ORIEL_DEVICE void produce_with(const PipelineParams<T, Epilogue> &p, int producer) {
    produce_by(p, producer, [](const HaloStaging<T> &staging, int thread) {
        staging.template stage<Kind, BATCH>(thread);
    });
}

// BATCH is how many chunks of inputs a producer's thread has the registers for.
template <int BATCH, class T, class Epilogue>
ORIEL_DEVICE void produce(const PipelineParams<T, Epilogue> &p, int producer) {
    constexpr bool half = sizeof(T) == 2;
    if (!half && p.halo.loading == Loading::SLICES)
        produce_with<HeldSliceLoading<T>, 3 * BATCH>(p, producer);
    else if (p.halo.loading == Loading::SLICES)
        produce_by(p, producer,
                   [](const HaloStaging<T> &s, int thread) { copy_slices(s, thread); });
    else if (half && p.halo.loading == Loading::RUNS)
        produce_with<RunLoading<T>, 1>(p, producer);
    else if (half && p.halo.loading == Loading::PAIRS)
        produce_with<PairLoading<T>, BATCH>(p, producer);
    else if (half && p.halo.loading == Loading::TAPS)
        produce_with<TapLoading<T>, BATCH>(p, producer);
    else if (p.halo.loading == Loading::FEW)
        produce_with<ElementLoading<T, few_elements>, least(3 * BATCH, 7)>(p, producer);
    else
        produce_with<ElementLoading<T>, BATCH>(p, producer);
}

// A slot is given back only once the next one's first step is under way, so that the matrix unit
// always has work.
template <class Tile, bool TRANSPOSES, class T, class Epilogue>
ORIEL_DEVICE void multiply_job(const PipelineParams<T, Epilogue> &p, const Job &job, int warpgroup,
                               PipelineState &state, Accumulators<Tile> &sums) {
    PipelineState previous = state;
    assume(job.stages.begin < job.stages.end); // Without it, ptxas waits for each product.
    ORIEL_NO_UNROLL
    for (int stage = job.stages.begin; stage < job.stages.end; stage++, state.advance(p.pipeline)) {
        const uint32_t first = slice_address(state.contents<T>(p.pipeline));
        const Descriptor right = Descriptor::of(first, 8, Tile::columns);
        const Descriptor left =
            TRANSPOSES
                ? Descriptor::of_runs(first + p.halo.start, p.halo.slice_pitch)
                : Descriptor::of(first + p.halo.start, p.halo.eight_rows, p.halo.slice_pitch);
        const auto start_step = [&](int step, bool adds) {
            begin_products();
            ORIEL_UNROLL
            for (int i = 0; i < Tile::patches; i++)
                Product<Tile::columns>::template start<T, TRANSPOSES>(
                    sums[i][0],
                    left.moved(p.halo.step_offsets[step] +
                               p.halo.patch_offsets[warpgroup * Tile::patches + i]),
                    right.moved(step * step_slices * Tile::columns), adds);
            commit_products();
        };

        wait_at(state.full_barrier(), state.parity);
        start_step(0, stage != job.stages.begin);
        wait_products<1>();
        if (stage != job.stages.begin)
            arrive_as_wave(previous.empty_barrier());
        previous = state;
        ORIEL_NO_UNROLL
        for (int step = 1; step < p.cut.step_count; step++)
            start_step(step, true);
    }
    finish_products<sizeof sums / sizeof(float)>(sums[0][0]);
    arrive_as_wave(previous.empty_barrier());
}

template <class Tile, class T, class Epilogue>
ORIEL_DEVICE void consume(const PipelineParams<T, Epilogue> &p, int warpgroup) {
    PipelineState state = {};
    Accumulators<Tile> sums = {};
    ORIEL_NO_UNROLL
    for (int number = block_in_grid(); number < p.tiling.jobs; number += int(gridDim.x)) {
        const Job job = p.tiling.job(p.cut, p.partials.splits, number);
        prefetch_residuals<Tile>(p, job, warpgroup);
        if (sizeof(T) == 2 && p.halo.loading == Loading::RUNS)
            multiply_job<Tile, true>(p, job, warpgroup, state, sums);
        else
            multiply_job<Tile, false>(p, job, warpgroup, state, sums);
        keep_groups_apart<Tile>(p, job, sums, warpgroup);
        store_results_sm90<Tile>(p, job, sums, warpgroup, Pipeline::barrier_bytes);
    }
}

template <class Tile, class T, class Epilogue>
__global__ void ORIEL_SM90_LAUNCH_BOUNDS(2 * all_producer_threads)
    conv_matrix_sm90(const PipelineParams<T, Epilogue> p) {
#ifdef ORIEL_HAS_SM90A
    open_pipeline(p.pipeline, p.producer_threads.value());
    if (!follow_previous_kernel())
        return;

    // Every thread starts with 128 registers, and producers then give some to the consumers.
    constexpr int sums = Tile::patches * Tile::columns / 2;
    constexpr int consumer_registers = sums <= 64 ? 112 : most(sums + 40, 144);
    constexpr int batch = (256 - consumer_registers - 48) / 20;
    const int first_thread = first_thread_of_wave();
    const int warpgroup = first_thread / warpgroup_threads;
    if (warpgroup >= warpgroups) {
        change_registers<128, 256 - consumer_registers>();
        const int producer = p.producer_threads.quotient(first_thread - all_producer_threads);
        produce<batch>(p, producer);
    } else {
        change_registers<128, consumer_registers>();
        consume<Tile>(p, warpgroup);
    }
#else
    (void)p;
#endif
}

} // namespace internal
} // namespace oriel

#endif
