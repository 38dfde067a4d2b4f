// HIP's kernel language (__global__, threadIdx, dim3 and so on) on each platform, and Oriel's
// additions to it.
#ifndef ORIEL_GRID_PLATFORM_LANGUAGE_H
#define ORIEL_GRID_PLATFORM_LANGUAGE_H

#include <oriel/grid/platform/detect.h>

// For what hundreds of instances call on the host, which compile faster if it is not inlined.
#define ORIEL_OUTLINED __attribute__((noinline)) inline

#if defined(ORIEL_PLATFORM_AMD)

#ifndef __HIP__
#error "Oriel's kernels for the amd platform need hipcc, or clang with -x hip"
#endif
#include <hip/hip_runtime.h>
// AMD's second argument counts waves on a SIMD, not blocks on a compute unit.
#define ORIEL_LAUNCH_BOUNDS(threads, resident_blocks) __launch_bounds__((threads))

#elif defined(ORIEL_PLATFORM_NVIDIA)

#ifndef __CUDACC__
#error "Oriel's kernels for the nvidia platform need nvcc, with -x cu for a .hip file"
#endif
#include <cuda_runtime.h>
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 750 // whose multiprocessors hold only 1024 threads
#define ORIEL_LAUNCH_BOUNDS(threads, resident_blocks)                                              \
    __launch_bounds__(threads,                                                                     \
                      (resident_blocks) < 1024 / (threads) ? (resident_blocks) : 1024 / (threads))
#else
#define ORIEL_LAUNCH_BOUNDS(threads, resident_blocks) __launch_bounds__(threads, resident_blocks)
#endif

#else

#include <oriel/grid/platform/emulator/scheduler.h>
#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define ORIEL_LAUNCH_BOUNDS(threads, resident_blocks)
#define threadIdx (::oriel::internal::cpu::this_thread().index)
#define blockIdx (::oriel::internal::cpu::this_block().index)
#define blockDim (::oriel::internal::cpu::this_block().launch.block)
#define gridDim (::oriel::internal::cpu::this_block().launch.grid)

#endif

#define ORIEL_DEVICE __device__ __forceinline__
#define ORIEL_HOST_DEVICE __host__ __device__ __forceinline__

// For a long lambda in a kernel. If clang left it out of line, what it captures would be in
// scratch.
#ifdef ORIEL_PLATFORM_AMD
#define ORIEL_INLINED __attribute__((always_inline))
#else
#define ORIEL_INLINED
#endif

// Each goes before a loop. Unrolling for the emulator would only cost compile time.
#if defined(__CUDA_ARCH__) || defined(__HIP__)
#define ORIEL_UNROLL _Pragma("unroll")
#define ORIEL_NO_UNROLL _Pragma("unroll 1")
#else
#define ORIEL_UNROLL
#define ORIEL_NO_UNROLL
#endif

// The `else` of `if (condition)`. AMD's compiler keeps what an `else` reads alive through the whole
// `if`, which doubles the registers of an array that both change. There it is a second `if`.
#if defined(ORIEL_PLATFORM_AMD)
#define ORIEL_ELSE(condition) if (::oriel::internal::otherwise(condition))
#else
#define ORIEL_ELSE(condition) else
#endif

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#endif
