// Internal. The portable dense kernel's loop over its stages, in which the whole block brings a
// stage to shared memory and then multiplies it. A GPU with no asynchronous copies loads the start
// of the next stage into registers meanwhile.
#ifndef ORIEL_GRID_DENSE_DENSE_STAGING_H
#define ORIEL_GRID_DENSE_DENSE_STAGING_H

#include <oriel/grid/dense/dense_loadings.h>
#include <oriel/grid/dense/dense_results.h>

namespace oriel {
namespace internal {

template <int THREADS, class T, class Epilogue>
struct BlockStaging {
    static constexpr int held_slices = 4; // as many registers as a line takes in the other loadings

    const DenseParams<T, Epilogue> &p;
    const Job &job;
    int thread;
    Slice<T> *weights, *inputs;

    ORIEL_DEVICE HaloStaging<T> halo(int stage) const {
        return halo_of(p.op, p.cut, p.halo, job, stage, inputs);
    }

    // Packed weights are copied as a run of elements, in which a thread's slices lie a step apart.
    static constexpr int weight_step = THREADS * Slice<T>::depth;
    ORIEL_DEVICE int first_weight() const { return thread * Slice<T>::depth; }
    ORIEL_DEVICE int weights_end() const { return p.cut.stage_slices() * Slice<T>::depth; }
    ORIEL_DEVICE const T *packed(int stage) const {
        return p.weights.packed_stage(p.cut, job, stage)->values;
    }

    // This thread's share of the weights, but for the first `batches_done` of packed ones.
    ORIEL_DEVICE void stage_weights(int stage, int batches_done) const {
        if (stages_through_registers() && p.weights.packed)
            copy_in_batches(weights->values, packed(stage),
                            first_weight() + batches_done * PackBatch<T>::size * weight_step,
                            weights_end(), weight_step);
        else
            p.weights.template stage<THREADS>(p.cut, job, stage, thread, weights);
    }

    // The other blocks of the compute unit fill the time that this one waits for its copies.
    template <class Multiply>
    ORIEL_DEVICE void copy_then_multiply(const Multiply &multiply) const {
        ORIEL_NO_UNROLL
        for (int stage = job.stages.begin; stage < job.stages.end; stage++) {
            stage_weights(stage, 0);
            const HaloStaging<T> staging = halo(stage);
            if ((stages_through_registers() || is_tf32(T())) && p.halo.loading == Loading::SLICES)
                staging.template stage<HeldSliceLoading<T>, held_slices>(thread);
            else if (p.halo.loading == Loading::SLICES)
                copy_slices(staging, thread);
            else if (sizeof(T) == 2 && p.halo.loading == Loading::PAIRS)
                staging.template stage<PairLoading<T>, 1>(thread);
            else if (sizeof(T) == 2 && p.halo.loading == Loading::TAPS)
                staging.template stage<TapLoading<T>, 1>(thread);
            else
                staging.template stage<ElementLoading<T>, 1>(thread);
            commit_copies();
            wait_copies<0>();
            sync_block();
            multiply();
            sync_block();
        }
    }

    // A thread's first batch of a stage's packed weights, and its first of the stage's inputs.
    template <class Kind, int LINES>
    struct Prefetched {
        PackBatch<T> weights;
        typename Kind::Loaded inputs[LINES];
        int offsets[LINES];
    };

    // Calls `use(kind, line)` for this thread's first load from the halo, if it has one.
    template <class Kind, class Use>
    ORIEL_DEVICE void with_first_load(const HaloStaging<T> &staging, const Use &use) const {
        int line = thread;
        compute_now(line);
        const int load = p.halo.across.take_digit(line);
        if (line < least(p.halo.down, Kind::lines(p.halo)))
            use(Kind(staging, load), line);
    }

    ORIEL_DEVICE bool has_packed_weights() const {
        return p.weights.packed && first_weight() < weights_end();
    }

    template <class Kind, int LINES>
    ORIEL_DEVICE Prefetched<Kind, LINES> prefetch(int stage) const {
        Prefetched<Kind, LINES> held = {};
        if (has_packed_weights())
            held.weights.fetch(packed(stage), first_weight(), weights_end(), weight_step);
        const HaloStaging<T> staging = halo(stage);
        with_first_load<Kind>(staging, [&](const Kind &kind, int line) {
            staging.fetch(kind, line, held.inputs, held.offsets);
        });
        return held;
    }

    // Stores what was prefetched, and then loads and stores the rest of the stage.
    template <class Kind, int LINES>
    ORIEL_DEVICE void complete(int stage, const Prefetched<Kind, LINES> &held) const {
        const HaloStaging<T> staging = halo(stage);
        with_first_load<Kind>(staging, [&](const Kind &kind, int line) {
            staging.put(kind, line, held.inputs, held.offsets);
        });
        if (has_packed_weights())
            held.weights.put(weights->values, first_weight(), weights_end(), weight_step);
        stage_weights(stage, 1);
        staging.template stage<Kind, LINES>(thread, 1);
    }

    // The next stage's first loads are in flight while this one is multiplied. A thread holds up to
    // 32 registers of them, which is 32 KB of a stage for the block.
    template <class Kind, int LINES, class Multiply>
    ORIEL_DEVICE void prefetch_while_multiplying(const Multiply &multiply) const {
        Prefetched<Kind, LINES> held = prefetch<Kind, LINES>(job.stages.begin);
        ORIEL_NO_UNROLL
        for (int stage = job.stages.begin; stage < job.stages.end; stage++) {
            complete(stage, held);
            finish_loads();
            sync_block();
            if (stage + 1 < job.stages.end)
                held = prefetch<Kind, LINES>(stage + 1);
            multiply();
            sync_block();
        }
    }

    // Calls `multiply()` with each of the job's stages in shared memory in turn. Plain
    // multiply-adds leave too few registers to prefetch.
    template <class Multiply>
    ORIEL_DEVICE void each_stage(const Multiply &multiply) const {
        if (!stages_through_registers() || sizeof(T) != 2 || matrix_unit() == ORIEL_MATRIX_NONE)
            copy_then_multiply(multiply);
        else if (p.halo.loading == Loading::SLICES)
            prefetch_while_multiplying<HeldSliceLoading<T>, held_slices>(multiply);
        else if (p.halo.loading == Loading::PAIRS)
            prefetch_while_multiplying<PairLoading<T>, 1>(multiply);
        else if (p.halo.loading == Loading::TAPS)
            prefetch_while_multiplying<TapLoading<T>, 1>(multiply);
        else
            prefetch_while_multiplying<ElementLoading<T>, 1>(multiply);
    }
};

} // namespace internal
} // namespace oriel

#endif
