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

inline void *find_in_driver(const char *name) {
    void *function = nullptr;
#if CUDART_VERSION >= 12050
    const cudaError_t error =
        cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault);
#else
    const cudaError_t error = cudaGetDriverEntryPoint(name, &function, cudaEnableDefault);
#endif
    if (error != cudaSuccess) // Planning does without, so the error must not stay for the caller.
        (void)cudaGetLastError();
    return function;
}

// Null if the driver has none.
inline TensorMapEncoder tensor_map_encoder() {
    static const auto encoder =
        reinterpret_cast<TensorMapEncoder>(find_in_driver("cuTensorMapEncodeTiled"));
    return encoder;
}

inline bool can_encode_tensor_maps() {
    return tensor_map_encoder() != nullptr;
}

inline CUtensorMapDataType data_type_of(MapElement element) {
    const CUtensorMapDataType types[] = {CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                         CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
                                         CU_TENSOR_MAP_DATA_TYPE_TFLOAT32};
    return types[int(element)];
}

// Calls the driver's `encode()`, and gives the runtime's error code.
template <class Encode>
int encode_in_context(const Encode &encode) {
    if (encode() == CUDA_SUCCESS)
        return cudaSuccess;
    size_t unused; // The driver needs a context, and any such call gives a new thread one.
    if (const cudaError_t error = cudaDeviceGetLimit(&unused, cudaLimitStackSize))
        return error;
    return encode() == CUDA_SUCCESS ? cudaSuccess : cudaErrorInvalidValue;
}

inline int encode_tensor_map(TensorMap &map, const void *data, const TensorMapShape &shape) {
    return encode_in_context([&] {
        return tensor_map_encoder()(&map.encoded, data_type_of(shape.element), tma_rank,
                                    const_cast<void *>(data), shape.lengths, shape.strides + 1,
                                    shape.spans, shape.steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                    CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                                    CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    });
}

inline TensorMapShape without_planes(TensorMapShape shape) {
    shape.lengths[3] = shape.lengths[4];
    shape.strides[3] = shape.strides[4];
    shape.steps[3] = shape.steps[4];
    return shape;
}

// A driver that has the other encoder has this one.
inline int encode_im2col_map(TensorMap &map, const void *data, const TensorMapShape &shape,
                             const Corner &first, bool is_planar) {
    static const auto encoder = reinterpret_cast<decltype(&cuTensorMapEncodeIm2col)>(
        find_in_driver("cuTensorMapEncodeIm2col"));
    Corner last; // counted from the tensor's last place
    for (int i = 0; i < tma_rank; i++)
        last.at[i] = int(first.at[i] + int64_t(shape.spans[i]) - int64_t(shape.lengths[i]));
    const TensorMapShape own = is_planar ? without_planes(shape) : shape;
    return encode_in_context([&] {
        return encoder(&map.encoded, data_type_of(own.element), tma_rank - is_planar,
                       const_cast<void *>(data), own.lengths, own.strides + 1, first.at + 1,
                       last.at + 1, own.spans[0], own.spans[0], own.steps,
                       CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                       CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    });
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

ORIEL_DEVICE void im2col_load(uint32_t to, const TensorMap &map, bool is_planar,
                              const Corner &corner, const Corner &tap, uint32_t barrier) {
#define ORIEL_IM2COL_LOAD(rank, coordinates, offsets)                                              \
    asm volatile("cp.async.bulk.tensor." rank ".shared::cluster.global.im2col"                     \
                 ".mbarrier::complete_tx::bytes [%6], [%0, " coordinates "], [%7], " offsets       \
                 ";" ::ORIEL_TMA_OPERANDS(map, corner),                                            \
                 "r"(to), "r"(barrier), "h"(uint16_t(tap.at[1])), "h"(uint16_t(tap.at[2])),        \
                 "h"(uint16_t(tap.at[3]))                                                          \
                 : "memory")
    if (is_planar)
        ORIEL_IM2COL_LOAD("4d", "{%1, %2, %3, %5}", "{%8, %9}");
    else
        ORIEL_IM2COL_LOAD("5d", "{%1, %2, %3, %4, %5}", "{%8, %9, %10}");
#undef ORIEL_IM2COL_LOAD
}

#undef ORIEL_TMA_OPERANDS

ORIEL_DEVICE void wait_tma_stores() {
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

} // namespace internal
} // namespace oriel

#endif
