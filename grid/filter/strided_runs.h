// Internal. A thread's loads and stores that lie a fixed number of bytes apart.
#ifndef ORIEL_GRID_FILTER_STRIDED_RUNS_H
#define ORIEL_GRID_FILTER_STRIDED_RUNS_H

#include <oriel/grid/common/team.h>

namespace oriel {
namespace internal {

// Loads the elements whose bit is set in `wanted`. The others keep their values.
template <int COUNT, class T, int N, class Step>
ORIEL_DEVICE void load_strided(Pack<T, N> *to, const T *from, Step step, uint32_t wanted) {
    ORIEL_UNROLL
    for (int i = 0; i < COUNT; i++)
        load_if(Global(), wanted & 1U << i, to[i], stepped(from, i, step));
}

// Stores the first `count` of the values.
template <class T, class Step, int COUNT>
ORIEL_DEVICE void store_strided(T *to, Step step, const Real<T> (&values)[COUNT], int count) {
    if (count >= COUNT) {
        ORIEL_UNROLL
        for (int i = 0; i < COUNT; i++)
            store_one(Global(), stepped(to, i, step), values[i]);
    } else {
        ORIEL_UNROLL
        for (int i = 0; i < COUNT - 1; i++, to = moved(to, 1, step))
            if (i < count)
                store_one(Global(), to, values[i]);
    }
}

// Ends a loop of multiply-adds. AMD's compiler otherwise reorders it to suit the rounding that
// follows, and runs out of registers.
template <int COUNT, class Number>
ORIEL_DEVICE void settle_sums(Number *sums) {
    ORIEL_UNROLL
    for (int i = 0; i < COUNT; i++)
        compute_now(sums[i]);
}

// Takes the sums of a run of outputs in one channel through the whole output stage. The first
// goes `to`.
template <class T, class Epilogue, class Step, int COUNT>
ORIEL_DEVICE void finish_run(const OutputStage<T, Epilogue> &stage, const OutputRun &run, T *to,
                             Step step, Real<T> (&sums)[COUNT]) {
    settle_sums<COUNT>(sums);
    if (stage.has_initial_sums()) {
        const Real<T> initial = stage.initial_sum(run.first.channel);
        ORIEL_UNROLL
        for (Real<T> &sum : sums)
            sum += initial;
    }
    if (stage.is_long)
        stage.template scale_and_add<COUNT, 1>(sums, run.first.channel, to, step, run.count);
    stage.template finish<COUNT>(sums, run);
    store_strided(to, step, sums, run.count);
}

template <class T, class Epilogue, class Step, int COUNT>
ORIEL_DEVICE void finish_run(const OutputStage<T, Epilogue> &stage, const OutputRun &run, Step step,
                             Real<T> (&sums)[COUNT]) {
    finish_run(stage, run, stage.output.at(run.first), step, sums);
}

// Puts a split's sums of a run along D in the workspace.
template <class Number, int COUNT>
ORIEL_DEVICE void store_partial_run(const Partials<Number> &partials, int split,
                                    const OutputRun &run, const Number (&sums)[COUNT]) {
    store_column<COUNT>(partials.of(split, run.first),
                        run.spacing * partials.first.strides.axis[ORIEL_D], sums, run.count);
}

} // namespace internal
} // namespace oriel

#endif
