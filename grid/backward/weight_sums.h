// Internal. What every kernel for the gradient of the weights reads, and where its sums go. The
// gradient of a channel's bias is the sum of that channel of `grad`.
#ifndef ORIEL_GRID_BACKWARD_WEIGHT_SUMS_H
#define ORIEL_GRID_BACKWARD_WEIGHT_SUMS_H

#include <oriel/grid/backward/stepped.h>
#include <oriel/grid/common/boundary.h>
#include <oriel/grid/common/team.h>

namespace oriel {
namespace internal {

// The tuned kernels' operands.
template <class T>
struct WeightTerms {
    Stepped<const T> input;
    Stepped<const Summed<T>> grad;
    Axis axis[ORIEL_AXES];
    AxisMap maps[ORIEL_AXES];
    Real<T> pad_value;
};

// The gradients themselves, or a copy of both in the workspace for each split of the sums. Offsets
// and strides count elements.
template <class T>
struct WeightSums {
    char *weights, *bias;
    oriel_strides strides;
    int64_t split_stride;
    bool are_real;   // They are stored as Real<T>, and not as T.
    bool are_packed; // The input channels lie in whole, aligned packs of Real<T>'s length.

    template <class Int>
    ORIEL_DEVICE int64_t offset(int split, const PlaceOf<Int> &weight) const {
        return split * split_stride + offset_of(strides, weight);
    }
    ORIEL_DEVICE void put_weight(int64_t at, Real<T> sum) const { put<1>(weights, at, &sum); }

    // The sums of neighbouring input channels.
    template <int COUNT>
    ORIEL_DEVICE void put_weights(int64_t at, const Pack<Real<T>, COUNT> &pack) const {
        Real<T> sums[COUNT];
        ORIEL_UNROLL
        for (int i = 0; i < COUNT; i++)
            sums[i] = pack[i];
        if (are_packed)
            return put<COUNT>(weights, at, sums);
        ORIEL_UNROLL
        for (int i = 0; i < COUNT; i++)
            put_weight(at + i * strides.channel, sums[i]);
    }

    ORIEL_DEVICE void put_bias(int split, int64_t channel, Real<T> sum) const {
        if (bias)
            put<1>(bias, split * split_stride + channel, &sum);
    }

  private:
    template <int COUNT>
    ORIEL_DEVICE void put(char *to, int64_t at, const Real<T> *sums) const {
        if (sizeof(T) == sizeof(Real<T>) || are_real)
            store_packs<COUNT, COUNT>(Global(), reinterpret_cast<Real<T> *>(to) + at, sums);
        else
            store_packs<COUNT, COUNT>(Global(), reinterpret_cast<T *>(to) + at, sums);
    }
};

} // namespace internal
} // namespace oriel

#endif
