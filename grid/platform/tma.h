// Hopper's tensor memory accelerator, which copies a box of a tensor to or from shared memory.
// There the box is packed, in the rows of `Descriptor::of_rows`. What lies outside the tensor is
// read as 0 and is not written. nvidia/ and emulator/ each define all of this.
#ifndef ORIEL_GRID_PLATFORM_TMA_H
#define ORIEL_GRID_PLATFORM_TMA_H

#include <oriel/grid/platform/sm90.h>

namespace oriel {
namespace internal {

constexpr int tma_rank = 5, tma_row_bytes = 128;
constexpr int longest_box = 256, longest_box_step = 8;
constexpr int64_t tma_stride_limit = int64_t(1) << 40;

// A load rounds f32 to tf32, if asked.
enum class MapElement { BITS_16, F32, TF32 };

// From the innermost axis out. That one has no stride, and the others' are in bytes, a multiple of
// 16. A box takes every `steps`th element of those that it `spans`.
struct TensorMapShape {
    uint64_t lengths[tma_rank], strides[tma_rank];
    uint32_t spans[tma_rank], steps[tma_rank];
    MapElement element;
};

struct Corner {
    int at[tma_rank];
};

// It must be an ORIEL_SM90_IN_PLACE parameter.
struct TensorMap;

inline bool can_encode_tensor_maps();

// Returns the runtime's error code.
inline int encode_tensor_map(TensorMap &map, const void *data, const TensorMapShape &shape);

// Starts reading the map itself, so that the first copy need not wait for that.
ORIEL_DEVICE void prefetch_map(const TensorMap &map);

// The barrier must `expect_bytes`.
ORIEL_DEVICE void tma_load(uint32_t to, const TensorMap &map, const Corner &corner,
                           uint32_t barrier);

ORIEL_DEVICE void tma_store(const TensorMap &map, const Corner &corner, uint32_t from);

// Until this thread's `tma_store`es have no more need of shared memory.
ORIEL_DEVICE void wait_tma_stores();

} // namespace internal
} // namespace oriel

#ifdef ORIEL_PLATFORM_NVIDIA
#include <oriel/grid/platform/nvidia/tma.h>
#else
#include <oriel/grid/platform/emulator/tma.h>
#endif

#endif
