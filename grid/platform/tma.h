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

// ---- Im2col, for tensors whose axes are the channels, three spatial ones and the samples --------

// Along a spatial axis, the first window may start so far from the tensor's first place, and the
// last window from its last. A tap may lie twice as far into its window. A planar map leaves out
// the third spatial axis, which must have one place and one tap.
constexpr int im2col_reach(bool is_planar) {
    return is_planar ? 127 : 15;
}

// Such a map lists the windows of all the samples. Along each spatial axis they start at `first`,
// and at every `steps`th place of those that they `span` from there.
inline int encode_im2col_map(TensorMap &map, const void *data, const TensorMapShape &shape,
                             const Corner &first, bool is_planar);

// A row for each window, from the one that starts at `corner` on, with the channels that lie `tap`
// places into it. There are as many rows as a row has channels. The barrier must `expect_bytes`.
ORIEL_DEVICE void im2col_load(uint32_t to, const TensorMap &map, bool is_planar,
                              const Corner &corner, const Corner &tap, uint32_t barrier);

} // namespace internal
} // namespace oriel

#ifdef ORIEL_PLATFORM_NVIDIA
#include <oriel/grid/platform/nvidia/tma.h>
#else
#include <oriel/grid/platform/emulator/tma.h>
#endif

#endif
