/* Defines one of ORIEL_PLATFORM_AMD, ORIEL_PLATFORM_NVIDIA and ORIEL_PLATFORM_CPU. A GPU compiler
 * speaks for itself; a host compiler means cpu unless the build says otherwise. C and C++. */
#ifndef ORIEL_GRID_PLATFORM_DETECT_H
#define ORIEL_GRID_PLATFORM_DETECT_H

#if !defined(ORIEL_PLATFORM_AMD) && !defined(ORIEL_PLATFORM_NVIDIA) && !defined(ORIEL_PLATFORM_CPU)
#if defined(__HIP__) || defined(__HIP_PLATFORM_AMD__)
#define ORIEL_PLATFORM_AMD 1
#elif defined(__CUDACC__) || defined(__HIP_PLATFORM_NVIDIA__)
#define ORIEL_PLATFORM_NVIDIA 1
#else
#define ORIEL_PLATFORM_CPU 1
#endif
#endif

#if defined(ORIEL_PLATFORM_AMD) + defined(ORIEL_PLATFORM_NVIDIA) + defined(ORIEL_PLATFORM_CPU) != 1
#error "Define at most one of ORIEL_PLATFORM_AMD, ORIEL_PLATFORM_NVIDIA and ORIEL_PLATFORM_CPU"
#endif

#if defined(ORIEL_PLATFORM_AMD)
#define ORIEL_PLATFORM_NAME "amd"
/* ROCm's headers need this, and hipcc defines it, but bare clang and C compilers do not. */
#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__ 1
#endif
#elif defined(ORIEL_PLATFORM_NVIDIA)
#define ORIEL_PLATFORM_NAME "nvidia"
#else
#define ORIEL_PLATFORM_NAME "cpu"
#endif

/* Whether this compiler can take Hopper's own kernels. Planning asks whether it did. */
#if defined(ORIEL_PLATFORM_CPU) || (defined(__CUDACC_VER_MAJOR__) && __CUDACC_VER_MAJOR__ >= 12)
#define ORIEL_MAY_HAVE_SM90A 1
#endif

#endif
