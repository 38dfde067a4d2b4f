// With second.hip, one program from two translation units. This one has the user's own runtime
// header after Oriel's. The type is double because it has the fewest kernels to compile.
#include <oriel/device/device_pool3d_fwd.h>

#include "own_runtime.h"

bool pool_then_convolve(const oriel::Pool3dFwd<double> &pool, double *memory, hipStream_t stream);

int main() {
    oriel_pool_desc desc = {};
    desc.spatial_axes = 1;
    desc.input.lengths[0] = desc.input.lengths[1] = 1;
    desc.input.lengths[2] = 4;
    desc.window[0] = 2;

    oriel::Pool3dFwd<double> pool;
    void *memory = nullptr;
    hipStream_t stream;
    if (!pool.plan(desc).ok() || hipStreamCreate(&stream) != 0 ||
        hipMallocManaged(&memory, 7 * sizeof(double)) != 0) {
        fputs("There is no device to run on\n", stderr);
        return 3;
    }
    double *values = static_cast<double *>(memory);
    for (int i = 0; i < 4; i++)
        values[i] = i + 1;

    const bool right = pool_then_convolve(pool, values, stream) &&
                       hipStreamSynchronize(stream) == 0 && values[6] == 2 * 2 + 4 * 4;
    return hipFree(memory) == 0 && hipStreamDestroy(stream) == 0 && right ? 0 : 1;
}
