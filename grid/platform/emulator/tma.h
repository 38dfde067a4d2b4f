// The cpu side of tma.h, which documents these functions and includes this file. A box is copied
// at once, and one that was stored must not change until it has been waited for.
#ifndef ORIEL_GRID_PLATFORM_EMULATOR_TMA_H
#define ORIEL_GRID_PLATFORM_EMULATOR_TMA_H

namespace oriel {
namespace internal {

struct TensorMap {
    char *data;
    TensorMapShape shape;
    Corner first_window; // of an im2col map
};

namespace cpu {

inline uint32_t element_bytes(const TensorMapShape &shape) {
    return shape.element == MapElement::BITS_16 ? 2 : 4;
}

inline void round_to_tf32(char *slice) {
    uint32_t words[4];
    memcpy(words, slice, sizeof words);
    for (uint32_t &word : words)
        word = (word & 0x7fffffff) > 0x7f800000 ? 0x7fc00000
                                                : (word + 0xfff + (word >> 13 & 1)) & 0xffffe000;
    memcpy(slice, words, sizeof words);
}

// Calls `copy(shared, global)` for each slice of a box, with no `global` outside the tensor. Gives
// the box's bytes.
template <class Copy>
int each_slice(const TensorMap &map, const Corner &corner, uint32_t address, const Copy &copy) {
    const TensorMapShape &shape = map.shape;
    const uint32_t bytes = element_bytes(shape);
    uint32_t counts[tma_rank] = {}, rows = 1;
    for (int i = 1; i < tma_rank; i++)
        rows *= counts[i] = (shape.spans[i] - 1) / shape.steps[i] + 1;
    for (uint32_t slice = 0; slice < 8 * rows; slice++) {
        const uint64_t first = uint64_t(corner.at[0]) + uint64_t(slice % 8) * 16 / bytes;
        bool is_inside = first < shape.lengths[0];
        uint64_t offset = bytes * first;
        for (uint32_t i = 1, rest = slice / 8; i < tma_rank; rest /= counts[i++]) {
            const uint64_t at =
                uint64_t(corner.at[i]) + uint64_t(rest % counts[i]) * shape.steps[i];
            is_inside = is_inside && at < shape.lengths[i];
            offset += at * shape.strides[i];
        }
        copy(shared_range(16 * swizzled(address / 16 + slice), 16),
             is_inside ? map.data + offset : nullptr);
    }
    return int(rows) * tma_row_bytes;
}

inline uint64_t checksum(uint32_t address, int bytes) {
    const char *data = shared_range(address, bytes);
    uint64_t sum = 0;
    for (int i = 0; i < bytes; i++)
        sum = sum * 257 + uint8_t(data[i]);
    return sum;
}

} // namespace cpu

inline bool can_encode_tensor_maps() {
    return true;
}

// It refuses what the driver does, and rows that are not whole slices.
inline int encode_tensor_map(TensorMap &map, const void *data, const TensorMapShape &shape) {
    const uint32_t bytes = cpu::element_bytes(shape);
    bool is_valid = reinterpret_cast<uintptr_t>(data) % 16 == 0 &&
                    bytes * shape.lengths[0] % 16 == 0 && bytes * shape.spans[0] == tma_row_bytes;
    for (int i = 1; i < tma_rank; i++)
        is_valid = is_valid && cpu::within(shape.lengths[i], uint64_t(1) << 32) &&
                   cpu::within(shape.spans[i], longest_box) &&
                   cpu::within(shape.steps[i], longest_box_step) && shape.strides[i] % 16 == 0 &&
                   shape.strides[i] < uint64_t(tma_stride_limit);
    map = {static_cast<char *>(const_cast<void *>(data)), shape, {}};
    return is_valid ? ORIEL_CPU_SUCCESS : ORIEL_CPU_BAD_BOX;
}

ORIEL_DEVICE void prefetch_map(const TensorMap &) {}

ORIEL_DEVICE void tma_load(uint32_t to, const TensorMap &map, const Corner &corner,
                           uint32_t barrier) {
    const int bytes = cpu::each_slice(map, corner, to, [&](char *shared, const char *global) {
        if (global)
            memcpy(shared, global, 16);
        else
            memset(shared, 0, 16);
        if (map.shape.element == MapElement::TF32)
            cpu::round_to_tf32(shared);
    });
    cpu::Barrier::at(barrier).receive(bytes);
}

ORIEL_DEVICE void tma_store(const TensorMap &map, const Corner &corner, uint32_t from) {
    const int bytes = cpu::each_slice(map, corner, from, [](const char *shared, char *global) {
        if (global)
            memcpy(global, shared, 16);
    });
    cpu::running_thread().stores.append() = {from, bytes, cpu::checksum(from, bytes)};
}

ORIEL_DEVICE void wait_tma_stores() {
    cpu::Queue<cpu::AsyncStore> &stores = cpu::running_thread().stores;
    for (int i = 0; i < stores.count; i++)
        if (cpu::checksum(stores.items[i].from, stores.items[i].bytes) != stores.items[i].checksum)
            cpu::fault("a box changed while it was being stored");
    stores.drop(stores.count);
}

namespace cpu {

// The same tensor, with boxes of one row.
inline TensorMapShape by_rows(TensorMapShape shape) {
    for (int i = 1; i < tma_rank; i++)
        shape.spans[i] = 1;
    return shape;
}

inline int reach_along(int axis, bool is_planar) {
    return is_planar && axis == 3 ? 0 : im2col_reach(is_planar);
}

inline void move_to_next_window(const TensorMap &map, Corner &window) {
    for (int i = 1; i < tma_rank - 1; i++) {
        window.at[i] += int(map.shape.steps[i]);
        if (window.at[i] - map.first_window.at[i] < int(map.shape.spans[i]))
            return;
        window.at[i] = map.first_window.at[i];
    }
    window.at[tma_rank - 1]++;
}

} // namespace cpu

inline int encode_im2col_map(TensorMap &map, const void *data, const TensorMapShape &shape,
                             const Corner &first, bool is_planar) {
    for (int i = 1; i < tma_rank - 1; i++) {
        const int64_t last = first.at[i] + int64_t(shape.spans[i]) - int64_t(shape.lengths[i]);
        const int reach = cpu::reach_along(i, is_planar);
        if (abs(first.at[i]) > reach || llabs(last) > reach)
            return ORIEL_CPU_BAD_BOX;
    }
    const int error = encode_tensor_map(map, data, cpu::by_rows(shape));
    map = {map.data, shape, first};
    return error;
}

ORIEL_DEVICE void im2col_load(uint32_t to, const TensorMap &map, bool is_planar,
                              const Corner &corner, const Corner &tap, uint32_t barrier) {
    const TensorMap rows = {map.data, cpu::by_rows(map.shape), {}};
    Corner window = corner;
    for (uint32_t row = 0; row < map.shape.spans[0]; row++) {
        Corner source = window;
        for (int i = 1; i < tma_rank - 1; i++) {
            if (tap.at[i] < 0 || tap.at[i] > 2 * cpu::reach_along(i, is_planar))
                cpu::fault("a tap beyond the reach of an im2col map");
            source.at[i] += tap.at[i];
        }
        tma_load(to + row * tma_row_bytes, rows, source, barrier);
        cpu::move_to_next_window(map, window);
    }
}

} // namespace internal
} // namespace oriel

#endif
