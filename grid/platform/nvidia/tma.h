// The nvidia side of tma.h, which documents these functions and includes this file.
#ifndef ORIEL_GRID_PLATFORM_NVIDIA_TMA_H
#define ORIEL_GRID_PLATFORM_NVIDIA_TMA_H

#include <cuda.h> // for its types: nothing links to the driver

namespace oriel {
namespace internal {

struct TensorMap {
    CUtensorMap encoded;
};

typedef decltype(&cuTensorMapEncodeTiled) TensorMapEncoder;

inline TensorMapEncoder find_tensor_map_encoder() {
    const char *name = "cuTensorMapEncodeTiled";
    void *function = nullptr;
#if CUDART_VERSION >= 12050
    const cudaError_t error =
        cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault);
#else
    const cudaError_t error = cudaGetDriverEntryPoint(name, &function, cudaEnableDefault);
#endif
    if (error != cudaSuccess) // Planning does without, so the error must not stay for the caller.
        (void)cudaGetLastError();
    return reinterpret_cast<TensorMapEncoder>(function);
}

// Null if the driver has none.
inline TensorMapEncoder tensor_map_encoder() {
    static const TensorMapEncoder encoder = find_tensor_map_encoder();
    return encoder;
}

inline bool can_encode_tensor_maps() {
    return tensor_map_encoder() != nullptr;
}

inline int encode_tensor_map(TensorMap &map, const void *data, const TensorMapShape &shape) {
    const CUtensorMapDataType types[] = {CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                         CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
                                         CU_TENSOR_MAP_DATA_TYPE_TFLOAT32};
    const auto encode = [&] {
        return tensor_map_encoder()(&map.encoded, types[int(shape.element)], tma_rank,
                                    const_cast<void *>(data), shape.lengths, shape.strides + 1,
                                    shape.spans, shape.steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                    CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                                    CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    };
    if (encode() == CUDA_SUCCESS)
        return cudaSuccess;
    size_t unused; // The driver needs a context, and any such call gives a new thread one.
    if (const cudaError_t error = cudaDeviceGetLimit(&unused, cudaLimitStackSize))
        return error;
    return encode() == CUDA_SUCCESS ? cudaSuccess : cudaErrorInvalidValue;
}

ORIEL_DEVICE void prefetch_map(const TensorMap &map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

#define ORIEL_TMA_OPERANDS(map, corner)                                                            \
    "l"(&(map)), "r"((corner).at[0]), "r"((corner).at[1]), "r"((corner).at[2]),                    \
        "r"((corner).at[3]), "r"((corner).at[4])

ORIEL_DEVICE void tma_load(uint32_t to, const TensorMap &map, const Corner &corner,
                           uint32_t barrier) {
    asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%6], [%0, {%1, %2, %3, %4, %5}], [%7];" ::ORIEL_TMA_OPERANDS(map, corner),
                 "r"(to), "r"(barrier)
                 : "memory");
}

ORIEL_DEVICE void tma_store(const TensorMap &map, const Corner &corner, uint32_t from) {
    asm volatile("cp.async.bulk.tensor.5d.global.shared::cta.bulk_group "
                 "[%0, {%1, %2, %3, %4, %5}], [%6];\n"
                 "cp.async.bulk.commit_group;" ::ORIEL_TMA_OPERANDS(map, corner),
                 "r"(from)
                 : "memory");
}

#undef ORIEL_TMA_OPERANDS

ORIEL_DEVICE void wait_tma_stores() {
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

} // namespace internal
} // namespace oriel

#endif
