// Internal. The last step of a dense kernel: a run of sums that one lane has taken from a tray goes
// through the output stage to memory.
#ifndef ORIEL_GRID_DENSE_RUNS_H
#define ORIEL_GRID_DENSE_RUNS_H

#include <oriel/grid/common/output_stage.h>

namespace oriel {
namespace internal {

constexpr int run_length = 8;

// If the output is aligned, a lane's run lies along the contiguous one of W and the channels, and
// is one store. If not, it lies along the other, so that neighbouring lanes store neighbouring
// outputs.
struct RunShape {
    bool are_aligned, along_channels;
    int64_t step; // in the output

    template <class Result>
    ORIEL_DEVICE void write(Result *to, const float *values, int count) const {
        if (are_aligned && count >= run_length)
            store_packs<full_pack<Result>(), run_length>(Global(), to, values);
        else
            store_column<run_length>(to, step, values, count);
    }

    // The values have their initial sums. The first belongs to `first`, which is `offset` into the
    // output, and `count` of them exist.
    template <class T, class Epilogue>
    ORIEL_DEVICE void finish(const OutputStage<T, Epilogue> &stage, const Place &first,
                             int64_t offset, float *values, int count) const {
        T *to = stage.output.data + offset;
        if (stage.is_long)
            scale_and_add(stage, values, first.channel, to, count);
        const int axis = along_channels ? channel_axis : int(ORIEL_W);
        stage.template finish<run_length>(values, OutputRun{first, axis, count, 1});
        write(to, values, count);
    }

  private:
    template <class T, class Epilogue>
    ORIEL_DEVICE void scale_and_add(const OutputStage<T, Epilogue> &stage, float *values,
                                    int channel, const T *to, int count) const {
        if (along_channels) {
            ORIEL_UNROLL
            for (int i = 0; i < run_length; i++)
                if (i < count)
                    values[i] = stage.affine_of(int64_t(channel) + i)(values[i]);
        } else {
            apply<run_length>(stage.affine_of(channel), values);
        }
        if (are_aligned && count >= run_length)
            stage.template add_residuals<run_length, full_pack<T>()>(
                values, to, full_pack<T>() * sizeof(T), run_length);
        else
            stage.template add_residuals<run_length, 1>(values, to, step * int64_t(sizeof(T)),
                                                        count);
    }
};

} // namespace internal
} // namespace oriel

#endif
