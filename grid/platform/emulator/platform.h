// The cpu side of platform.h, which documents these functions and includes this file.
#ifndef ORIEL_GRID_PLATFORM_EMULATOR_PLATFORM_H
#define ORIEL_GRID_PLATFORM_EMULATOR_PLATFORM_H

#include <oriel/grid/platform/emulator/instructions.h>
#include <oriel/grid/platform/emulator/launch.h>

namespace oriel {
namespace internal {

ORIEL_DEVICE int wave_size() {
    return cpu::this_block().settings.wave_size;
}

ORIEL_DEVICE void sync_block() {
    cpu::wait_at_barrier();
}

ORIEL_DEVICE void sync_wave() {
    cpu::shuffle(0, 0);
}

ORIEL_DEVICE uint32_t shuffle_xor(uint32_t value, int lane_mask) {
    return cpu::shuffle(value, lane_mask);
}

ORIEL_DEVICE uint32_t wave_uniform(uint32_t value) {
    return value;
}

template <class T>
ORIEL_DEVICE T *shared_memory() {
    return static_cast<T *>(cpu::this_block().shared);
}

template <int BYTES, bool IS_CACHED>
ORIEL_DEVICE void copy_async(void *shared, const void *global, bool wanted) {
    static_assert(BYTES == 4 || BYTES == 8 || BYTES == 16, "a copy is 4, 8 or 16 bytes");
    if (wanted)
        cpu::start_copy<BYTES>(shared, global);
}

// With no card named, the two wave sizes test one way each.
ORIEL_DEVICE bool stages_through_registers() {
    return wave_size() == 64 || cpu::this_block().settings.family == ORIEL_CPU_RDNA;
}

ORIEL_DEVICE void finish_loads() {}

ORIEL_DEVICE void commit_copies() {
    cpu::close_copy_group();
}

template <int PENDING>
ORIEL_DEVICE void wait_copies() {
    cpu::land_copies(PENDING);
}

template <int WORDS>
ORIEL_DEVICE void load_global(uint32_t (&words)[WORDS], const void *from) {
    static_assert(WORDS == 1 || WORDS == 2 || WORDS == 4, "an access is 1, 2 or 4 words");
    cpu::require_aligned(from, sizeof words);
    memcpy(words, from, sizeof words);
}

template <int WORDS>
ORIEL_DEVICE void store_global(void *to, const uint32_t (&words)[WORDS]) {
    static_assert(WORDS == 1 || WORDS == 2 || WORDS == 4, "an access is 1, 2 or 4 words");
    cpu::require_aligned(to, sizeof words);
    memcpy(to, words, sizeof words);
}

template <class Params>
ORIEL_DEVICE const Params &read_when_needed(const Params &params) {
    return params; // NOLINT(bugprone-return-const-ref-from-parameter): it outlives the kernel
}

ORIEL_DEVICE void compute_now(float &) {}
ORIEL_DEVICE void compute_now(uint64_t &) {}
ORIEL_DEVICE void compute_now(int &) {}

ORIEL_DEVICE void use_whole_word(uint32_t) {}

ORIEL_DEVICE const char *step_global(const char *start, int count, int bytes) {
    return start + int64_t(count) * bytes;
}

ORIEL_DEVICE void prefetch_global(const void *) {}

template <int BYTES>
ORIEL_DEVICE void load_shared_if(uint32_t wanted, uint32_t (&words)[(BYTES + 3) / 4],
                                 const void *from) {
    if (wanted) {
        cpu::require_aligned(from, BYTES);
        words[0] = 0;
        memcpy(words, from, BYTES);
    }
}

template <int BYTES>
ORIEL_DEVICE void load_global_if(uint32_t wanted, uint32_t (&words)[(BYTES + 3) / 4],
                                 const void *from) {
    load_shared_if<BYTES>(wanted, words, from);
}

ORIEL_DEVICE uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

ORIEL_DEVICE float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

ORIEL_DEVICE uint32_t mul_high(uint32_t a, uint32_t b) {
    return static_cast<uint32_t>(static_cast<uint64_t>(a) * b >> 32);
}

ORIEL_DEVICE uint32_t pick_halves(uint32_t first, uint32_t second, bool high) {
    return high ? first >> 16 | (second & 0xffff0000U) : (first & 0xffffU) | second << 16;
}

ORIEL_DEVICE float reciprocal(float x) {
    return 1 / x;
}

ORIEL_DEVICE float max_or_nan(float a, float b) {
    return a > b || a != a ? a : b;
}

ORIEL_DEVICE float low_f16(uint32_t word) {
    return cpu::widen_f16(word & 0xffff);
}
ORIEL_DEVICE float high_f16(uint32_t word) {
    return cpu::widen_f16(word >> 16);
}

ORIEL_DEVICE uint32_t pack_f16(float low, float high) {
    return cpu::round_to_f16(low) | cpu::round_to_f16(high) << 16;
}

ORIEL_DEVICE uint32_t pack_bf16(float low, float high) {
    return round_to_bf16(low) | round_to_bf16(high) << 16;
}

ORIEL_DEVICE bool follow_previous_kernel() {
    return true;
}

template <class Params>
int launch(void (*kernel)(Params), dim3 grid, dim3 block, size_t shared_bytes, void * /*stream*/,
           const Params &params, bool /*starts_early*/) {
    static_assert(sizeof(Params) <= ORIEL_CPU_MAX_PARAMS_BYTES, "too large for a GPU's kernel");
    const cpu::KernelCall<Params> call = {kernel, params};
    const oriel_cpu_error error =
        cpu::run_launch({cpu::KernelCall<Params>::run, &call, grid, block, shared_bytes});
    if (error)
        oriel_cpu_thread.launch_error = error;
    return error;
}

} // namespace internal
} // namespace oriel

#endif
