// A kernel that no_scratch.py must reject: its array cannot live in registers.
#include <oriel/grid/platform/platform.h>

__global__ void uses_scratch(int *data) {
    int table[1024];
    ORIEL_NO_UNROLL
    for (int i = 0; i < 1024; ++i)
        table[i] = data[i];
    data[threadIdx.x] = table[data[threadIdx.x]];
}
