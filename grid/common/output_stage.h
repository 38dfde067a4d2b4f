// Internal. The one path from a convolution's sums to its outputs. A kernel does these things:
//
//  1. It adds `initial_sum(channel)` to each sum: before the taps or after them, as suits it.
//  2. If the stage `is_long`, it passes the sums through `scale_and_add`. A kernel may leave
//     this out, and its method then refuses such problems.
//  3. It calls `finish`, and says which output each of the values belongs to.
//  4. It rounds and stores the values. `store` does all four steps.
//
// No kernel reads the bias or calls the epilogue itself. Partial sums that go to the workspace skip
// all the steps, and take them when they have been added up.
#ifndef ORIEL_GRID_COMMON_OUTPUT_STAGE_H
#define ORIEL_GRID_COMMON_OUTPUT_STAGE_H

#include <oriel/grid/common/memory.h>
#include <oriel/grid/common/positions.h>

namespace oriel {
namespace internal {

// The output that a value belongs to. Its axes are those of the kernel's own problem, in which
// planning may have joined or swapped some. A tile that overhangs the tensor has values with none.
template <class Int>
struct OutputOf {
    PlaceOf<Int> place;
    bool exists;
};
typedef OutputOf<int> Output;

// In place of an axis, for a run that goes through the channels.
constexpr int channel_axis = ORIEL_AXES;

// The first `count` of some values belong to outputs that lie `spacing` apart along one axis.
template <class Int>
struct OutputRunOf {
    PlaceOf<Int> first;
    int axis, count, spacing;

    ORIEL_DEVICE OutputOf<Int> operator()(int i) const {
        PlaceOf<Int> place = first;
        place.channel += axis == channel_axis ? i * spacing : 0;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            place.at[a] += axis == a ? i * spacing : 0;
        return {place, i < count};
    }
};
typedef OutputRunOf<int> OutputRun;

template <class T, class Epilogue>
ORIEL_HOST_DEVICE constexpr bool takes_position() {
    return EpilogueCalls<Epilogue, Real<T>>::takes_position;
}

template <class T, class Epilogue>
struct OutputStage : Positions<T, takes_position<T, Epilogue>()> {
    const T *bias; // or null
    Tensor<T> output;
    Epilogue epilogue;

    // Any of these may be null. A long stage's bias is `late_bias`, since the scale must not reach
    // it.
    const T *scale, *late_bias, *residual;
    bool is_long;

    // If not, every `initial_sum` is 0.
    ORIEL_DEVICE bool has_initial_sums() const { return bias != nullptr; }

    ORIEL_DEVICE Real<T> initial_sum(int64_t channel) const {
        return bias ? load_one(Global(), bias + channel) : 0;
    }

    // The same with no branch, where `has_initial_sums`. It is 0 unless `wanted`.
    ORIEL_DEVICE Real<T> initial_sum_if(bool wanted, int64_t channel) const {
        Pack<T, 1> value = {};
        load_if(Global(), wanted, value, bias + channel);
        return value[0];
    }

    // What a long stage has for one channel.
    struct Affine {
        Real<T> scale, bias;

        ORIEL_DEVICE Real<T> operator()(Real<T> sum) const { return sum * scale + bias; }
    };

    ORIEL_DEVICE Affine affine_of(int64_t channel) const {
        return {scale ? load_one(Global(), scale + channel) : 1,
                late_bias ? load_one(Global(), late_bias + channel) : -Real<T>(0)};
    }

    // Adds the residuals of the first `count` of COUNT values, which are to be stored at `to` in
    // aligned packs that lie `step` bytes apart. The residual may be the output, so these are plain
    // loads.
    template <int COUNT, int PACK>
    ORIEL_DEVICE void add_residuals(Real<T> *values, const T *to, int64_t step, int count) const {
        if (!residual)
            return;
        const T *from = residual + (to - output.data);
        Pack<T, PACK> packs[COUNT / PACK];
        ORIEL_UNROLL
        for (int i = 0; i < COUNT / PACK; i++)
            packs[i] = load<PACK>(Shared(), moved(from, i * PACK < count ? i : 0, step));
        ORIEL_UNROLL
        for (int i = 0; i < COUNT; i++)
            values[i] += packs[i / PACK][i % PACK];
    }

    // Step 2, for packs of CHANNELS channels from `channel` on that lie `step` bytes apart.
    template <int COUNT, int CHANNELS>
    ORIEL_DEVICE void scale_and_add(Real<T> *values, int64_t channel, const T *to, int64_t step,
                                    int count) const {
        ORIEL_UNROLL
        for (int c = 0; c < CHANNELS; c++) {
            const Affine affine = affine_of(channel + c);
            ORIEL_UNROLL
            for (int i = c; i < COUNT; i += CHANNELS)
                values[i] = affine(values[i]);
        }
        add_residuals<COUNT, CHANNELS>(values, to, step, count);
    }

    // Turns COUNT sums into results. `output_of(i)` gives the Output of `values[i]`. It is inlined,
    // so whatever this stage does not ask of it costs nothing. A kernel that passes `nullptr`
    // is not compiled for an epilogue that takes a position.
    template <int COUNT, class OutputOfValue>
    ORIEL_DEVICE void finish(Real<T> *values, const OutputOfValue &output_of) const {
        apply_at<COUNT>(*this, values, output_of);
    }

    // Step 3, if the epilogue `is_rectifier`. It has so little code that a kernel can repeat it for
    // every accumulator that a thread has.
    template <int COUNT>
    ORIEL_DEVICE void finish_briefly(Real<T> *values) const {
        apply_rectifier<COUNT>(epilogue, values);
    }

    // All the steps, for the sums of CHANNELS neighbouring channels that make one aligned access.
    template <int CHANNELS, class Int>
    ORIEL_DEVICE void store(const PlaceOf<Int> &place, const Real<T> *sums) const {
        Real<T> values[CHANNELS];
        ORIEL_UNROLL
        for (int c = 0; c < CHANNELS; c++)
            values[c] = sums[c] + initial_sum(place.channel + c);
        if (is_long)
            scale_and_add<CHANNELS, CHANNELS>(values, place.channel, output.at(place), 0, CHANNELS);
        finish<CHANNELS>(values, OutputRunOf<Int>{place, channel_axis, CHANNELS, 1});
        store_packs<CHANNELS, CHANNELS>(Global(), output.at(place), values);
    }

  private:
    template <int COUNT, class OutputOfValue>
    ORIEL_DEVICE void apply_at(const Positions<T, false> &, Real<T> *values,
                               const OutputOfValue &) const {
        apply<COUNT>(epilogue, values);
    }

    template <int COUNT, class OutputOfValue>
    ORIEL_DEVICE void apply_at(const Positions<T, true> &positions, Real<T> *values,
                               const OutputOfValue &output_of) const {
        ORIEL_UNROLL
        for (int i = 0; i < COUNT; i++) {
            const auto own = output_of(i);
            if (!own.exists)
                continue;
            OutputPosition at = positions.callers.position_of(output.at(own.place));
            at.channel = own.place.channel; // An epilogue that wants only this needs no division.
            values[i] = epilogue(values[i], at);
        }
    }
};

} // namespace internal
} // namespace oriel

#endif
