// Internal. A run of sums along W goes through the output stage.
#ifndef ORIEL_GRID_BACKWARD_ROW_RESULTS_H
#define ORIEL_GRID_BACKWARD_ROW_RESULTS_H

#include <oriel/grid/common/output_stage.h>

namespace oriel {
namespace internal {

// The run starts at `place`, in a row of `width` outputs.
template <int RUN, class T, class Epilogue>
ORIEL_DEVICE void store_along_row(const OutputStage<T, Epilogue> &stage, const Place &place,
                                  int width, Real<T> *sums) {
    const Real<T> initial = stage.initial_sum(place.channel);
    ORIEL_UNROLL
    for (int i = 0; i < RUN; i++)
        sums[i] += initial;
    const int columns = least(RUN, width - place.at[ORIEL_W]);
    const int64_t step = stage.output.strides.axis[ORIEL_W];
    T *to = stage.output.at(place);
    if (stage.is_long)
        stage.template scale_and_add<RUN, 1>(sums, place.channel, to, step * int64_t(sizeof(T)),
                                             columns);
    stage.template finish<RUN>(sums, OutputRun{place, ORIEL_W, columns, 1});
    store_row<RUN>(to, step, sums, columns);
}

} // namespace internal
} // namespace oriel

#endif
