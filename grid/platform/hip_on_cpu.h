/* The HIP runtime names that Oriel uses, for the emulator. Device memory is the heap, and all work
 * is done by the time its call returns; there are no events or graphs. Include hip.h. */
#ifndef ORIEL_GRID_PLATFORM_HIP_ON_CPU_H
#define ORIEL_GRID_PLATFORM_HIP_ON_CPU_H

#include <oriel/grid/platform/cpu_device.h>

#include <stdio.h>
#include <unistd.h>

typedef oriel_cpu_error hipError_t;
#define hipSuccess ORIEL_CPU_SUCCESS

static inline const char *hipGetErrorString(hipError_t error) {
    return oriel_cpu_message(error);
}

/* ---- The device ------------------------------------------------------------------------------ */

typedef struct hipDeviceProp_t {
    char name[256];
    int multiProcessorCount;
    int warpSize;
    int l2CacheSize;
} hipDeviceProp_t;

static inline hipError_t hipGetDeviceCount(int *count) {
    *count = 1;
    return hipSuccess;
}

static inline hipError_t hipGetDevice(int *device) {
    *device = 0;
    return hipSuccess;
}

static inline hipError_t hipSetDevice(int device) {
    return device == 0 ? hipSuccess : ORIEL_CPU_BAD_DEVICE;
}

static inline hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device) {
    oriel_cpu_settings settings;
    const hipError_t error = device ? ORIEL_CPU_BAD_DEVICE : oriel_cpu_read_settings(&settings);
    if (error)
        return error;
    snprintf(properties->name, sizeof properties->name, "CPU emulation of a GPU");
    properties->multiProcessorCount = ORIEL_CPU_COMPUTE_UNITS;
    properties->warpSize = settings.wave_size;
    properties->l2CacheSize = 0;
    return hipSuccess;
}

static inline hipError_t hipDeviceSynchronize(void) {
    return hipSuccess;
}

/* ---- Streams --------------------------------------------------------------------------------- */

typedef struct oriel_cpu_stream *hipStream_t;
enum { hipStreamNonBlocking = 1 };

/* A stream is a byte of heap, so that a leak checker sees one that is never destroyed. */
static inline hipError_t hipStreamCreate(hipStream_t *stream) {
    *stream = (hipStream_t)malloc(1);
    return *stream ? hipSuccess : ORIEL_CPU_OUT_OF_MEMORY;
}

static inline hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
    (void)flags;
    return hipStreamCreate(stream);
}

static inline hipError_t hipStreamDestroy(hipStream_t stream) {
    free(stream);
    return hipSuccess;
}

static inline hipError_t hipStreamSynchronize(hipStream_t stream) {
    (void)stream;
    return hipSuccess;
}

/* ---- Memory ---------------------------------------------------------------------------------- */

typedef enum hipMemcpyKind {
    hipMemcpyHostToDevice = 1,
    hipMemcpyDeviceToHost,
    hipMemcpyDeviceToDevice,
    hipMemcpyDefault
} hipMemcpyKind;

static inline size_t oriel_cpu_memory_bytes(int which_pages) {
    return (size_t)sysconf(which_pages) * (size_t)sysconf(_SC_PAGESIZE);
}

static inline hipError_t hipMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    *free_bytes = oriel_cpu_memory_bytes(_SC_AVPHYS_PAGES);
    *total_bytes = oriel_cpu_memory_bytes(_SC_PHYS_PAGES);
    return hipSuccess;
}

/* Like a GPU, and unlike the host, it never promises more memory than there is. */
static inline hipError_t hipMalloc(void **pointer, size_t bytes) {
    const int possible = bytes > 0 && bytes <= oriel_cpu_memory_bytes(_SC_PHYS_PAGES);
    *pointer = possible ? malloc(bytes) : NULL;
    return *pointer || bytes == 0 ? hipSuccess : ORIEL_CPU_OUT_OF_MEMORY;
}

static inline hipError_t hipFree(void *pointer) {
    free(pointer);
    return hipSuccess;
}

static inline hipError_t hipMemcpy(void *to, const void *from, size_t bytes, hipMemcpyKind kind) {
    (void)kind;
    if (bytes > 0)
        memcpy(to, from, bytes);
    return hipSuccess;
}

static inline hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes,
                                        hipMemcpyKind kind, hipStream_t stream) {
    (void)stream;
    return hipMemcpy(to, from, bytes, kind);
}

static inline hipError_t hipMemset(void *to, int value, size_t bytes) {
    if (bytes > 0)
        memset(to, value, bytes);
    return hipSuccess;
}

static inline hipError_t hipMemsetAsync(void *to, int value, size_t bytes, hipStream_t stream) {
    (void)stream;
    return hipMemset(to, value, bytes);
}

#endif
