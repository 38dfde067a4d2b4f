// Internal. Turns a batch normalization into the scale and the bias of an output stage. A thread
// owns one channel, and the launch bounds the speed.
#ifndef ORIEL_GRID_COMMON_GRIDWISE_FOLD_NORM_H
#define ORIEL_GRID_COMMON_GRIDWISE_FOLD_NORM_H

#include <oriel/grid/common/memory.h>
#include <oriel/grid/common/place.h>
#include <oriel/oriel.h>

namespace oriel {
namespace internal {

constexpr int folding_threads = 256;

struct FoldingParams {
    oriel_batch_norm norm;
    void *scale, *bias;
};

// A vector that is not given is all `otherwise`.
template <class T>
ORIEL_DEVICE double value_or(const void *vector, int channel, double otherwise) {
    return vector ? load_one(Global(), static_cast<const T *>(vector) + channel) : otherwise;
}

template <class T, class Result>
__global__ void __launch_bounds__(folding_threads) fold_norm(const FoldingParams p) {
    if (!follow_previous_kernel())
        return;
    const oriel_batch_norm &norm = p.norm;
    const int k = block_in_grid() * folding_threads + thread_in_block();
    if (k >= norm.channels)
        return;
    const double deviation = sqrt(value_or<T>(norm.variance, k, 1) + norm.epsilon);
    const double mean = value_or<T>(norm.mean, k, 0) - value_or<T>(norm.conv_bias, k, 0);
    const Real<Result> exact = Real<Result>(value_or<T>(norm.weight, k, 1) / deviation);

    // The bias comes from the scale as it is stored, so that the mean still cancels.
    const Pack<Result, 1> scale = pack_of<Result, 1>(&exact);
    const double bias = value_or<T>(norm.bias, k, 0) - mean * scale[0];
    store(Global(), static_cast<Result *>(p.scale) + k, scale);
    store_one(Global(), static_cast<Result *>(p.bias) + k, Real<Result>(bias));
}

} // namespace internal
} // namespace oriel

#endif
