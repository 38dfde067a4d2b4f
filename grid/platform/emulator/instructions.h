// The emulator's versions of GPU instructions. Where hardware may be kind to a wrong kernel, these
// are not.
#ifndef ORIEL_GRID_PLATFORM_EMULATOR_INSTRUCTIONS_H
#define ORIEL_GRID_PLATFORM_EMULATOR_INSTRUCTIONS_H

#include <oriel/grid/platform/emulator/scheduler.h>

#include <math.h>

namespace oriel {
namespace internal {
namespace cpu {

// ---- Shuffles -----------------------------------------------------------------------------------

struct ShuffleOperands {
    uint32_t value;
    int lane_mask;
    uint32_t result;
};

// A lane that the wave lacks gives poison.
inline void shuffle_lanes(void *const *operands, int lanes) {
    for (int lane = 0; lane < lanes; ++lane) {
        ShuffleOperands &own = *static_cast<ShuffleOperands *>(operands[lane]);
        const int source = lane ^ own.lane_mask;
        own.result = source >= 0 && source < lanes
                         ? static_cast<const ShuffleOperands *>(operands[source])->value
                         : UINT32_MAX;
    }
}

ORIEL_OUTLINED uint32_t shuffle(uint32_t value, int lane_mask) {
    ShuffleOperands operands = {value, lane_mask, 0};
    execute_in_wave(shuffle_lanes, &operands);
    return operands.result;
}

// ---- Memory -------------------------------------------------------------------------------------

inline void require_aligned(const void *address, int bytes) {
    if (reinterpret_cast<uintptr_t>(address) & static_cast<uintptr_t>(bytes - 1))
        fault("misaligned address");
}

inline void require_shared(const Block &block, const void *address, int bytes) {
    const size_t offset =
        reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(block.shared);
    const size_t size = block.launch.shared_bytes;
    if (offset >= size || size - offset < static_cast<size_t>(bytes))
        fault("an address outside the block's shared memory");
}

// The destination holds poison from now until the wait: the worst of landing early and late.
template <int BYTES>
ORIEL_OUTLINED void start_copy(void *shared, const void *global) {
    Block &block = *block_of_host_thread();
    require_aligned(global, BYTES);
    require_aligned(shared, BYTES);
    require_shared(block, shared, BYTES);

    AsyncCopy &copy = block.running->copies.append();
    copy.to = shared;
    copy.bytes = BYTES;
    memcpy(copy.data, global, BYTES);
    memset(shared, POISON, BYTES);
}

ORIEL_OUTLINED void close_copy_group() {
    running_thread().copies.close_group();
}

ORIEL_OUTLINED void land_copies(int pending_groups) {
    Queue<AsyncCopy> &copies = running_thread().copies;
    const int due = copies.due(pending_groups);
    for (int i = 0; i < due; ++i)
        memcpy(copies.items[i].to, copies.items[i].data,
               static_cast<size_t>(copies.items[i].bytes));
    copies.drop(due);
}

// ---- f16 ----------------------------------------------------------------------------------------

// f16 has 5 exponent bits biased by 15, and 10 of fraction; f32 has 8 biased by 127, and 23.
const uint32_t F16_SIGN = 0x8000, F16_INFINITY = 0x7c00, F16_NAN = 0x7fff, F16_LEAST_NORMAL = 0x400;
const uint32_t F16_REBIAS = (127 - 15) << 10;
const int F16_DROPPED_BITS = 23 - 10;
const float F16_SUBNORMAL_STEP = 1.0f / (1 << 24);

__attribute__((const)) ORIEL_OUTLINED float widen_f16(uint32_t half) {
    const uint32_t magnitude = half & ~F16_SIGN;
    float value;
    if (magnitude >= F16_INFINITY) {
        value = magnitude == F16_INFINITY ? INFINITY : NAN;
    } else if (magnitude >= F16_LEAST_NORMAL) {
        const uint32_t bits = (magnitude + F16_REBIAS) << F16_DROPPED_BITS;
        memcpy(&value, &bits, sizeof value);
    } else {
        value = static_cast<float>(magnitude) * F16_SUBNORMAL_STEP;
    }
    return half & F16_SIGN ? -value : value;
}

__attribute__((const)) ORIEL_OUTLINED uint32_t round_to_f16(float value) {
    if (value != value)
        return F16_NAN;
    const uint32_t sign = signbit(value) ? F16_SIGN : 0;
    const float magnitude = fabsf(value);
    if (magnitude < F16_LEAST_NORMAL * F16_SUBNORMAL_STEP)
        return sign | static_cast<uint32_t>(rintf(magnitude / F16_SUBNORMAL_STEP));

    uint32_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    const uint32_t odd = (bits >> F16_DROPPED_BITS) & 1;
    const uint32_t just_under_half = (1 << (F16_DROPPED_BITS - 1)) - 1;
    const uint32_t rounded = ((bits + just_under_half + odd) >> F16_DROPPED_BITS) - F16_REBIAS;
    return sign | (rounded < F16_INFINITY ? rounded : F16_INFINITY);
}

} // namespace cpu
} // namespace internal
} // namespace oriel

#endif
