// See first.hip. This one has the user's own runtime header before Oriel's, runs the other's plan,
// and compiles the same pooling kernels again.
#include "own_runtime.h"

#include <oriel/device/device_conv3d_fwd.h>
#include <oriel/device/device_pool3d_fwd.h>

// `memory` has four inputs, and room for their two maxima and for the sum of those squared.
bool pool_then_convolve(const oriel::Pool3dFwd<double> &pool, double *memory, hipStream_t stream) {
    oriel_buffers pooling = {}, convolution = {};
    pooling.input = memory;
    convolution.input = convolution.weight = pooling.output = memory + 4;
    convolution.output = memory + 6;

    oriel_conv_desc desc = {};
    desc.spatial_axes = 1;
    desc.input = desc.weight = pool.info().output;
    oriel::Conv3dFwd<double> conv;
    const bool refuses_no_window = !oriel::Pool3dFwd<double>().plan(oriel_pool_desc()).ok();
    return refuses_no_window && conv.plan(desc).ok() && pool.run(pooling, stream).ok() &&
           conv.run(convolution, stream).ok();
}
