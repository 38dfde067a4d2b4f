// The runtime as a user's program has it: the vendor's own header, with no help from Oriel. On the
// emulator it is a stand-in whose names would clash with any that the device headers let out.
#ifndef CONSUMER_OWN_RUNTIME_H
#define CONSUMER_OWN_RUNTIME_H

#include <stdlib.h>

#if defined(__HIP__)

#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#elif defined(__CUDACC__)

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

// A mapping of its own, as portable programs have.
typedef cudaStream_t hipStream_t;
#define hipFree(pointer) cudaFree(pointer)
#define hipMallocManaged(pointer, bytes) cudaMallocManaged(pointer, bytes)
#define hipStreamCreate(stream) cudaStreamCreate(stream)
#define hipStreamDestroy(stream) cudaStreamDestroy(stream)
#define hipStreamSynchronize(stream) cudaStreamSynchronize(stream)

#else

typedef void *hipStream_t;
#define hipFree(pointer) (free(pointer), 0)
#define hipMallocManaged(pointer, bytes) (!(*(pointer) = malloc(bytes)))
#define hipStreamCreate(stream) (*(stream) = nullptr, 0)
#define hipStreamDestroy(stream) 0
#define hipStreamSynchronize(stream) 0

#endif

#endif
