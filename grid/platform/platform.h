// What a kernel may ask of the hardware. Everything that differs between vendors is behind these
// declarations; amd/, nvidia/ and emulator/ each define all of them. C++11, and header-only.
#ifndef ORIEL_GRID_PLATFORM_PLATFORM_H
#define ORIEL_GRID_PLATFORM_PLATFORM_H

#include <oriel/grid/platform/language.h>

namespace oriel {

// Storage only: arithmetic is done in f32.
struct f16 {
    uint16_t bits;
};
struct bf16 {
    uint16_t bits;
};

// An f32 in memory, of which a matrix unit takes only the 11 leading bits.
struct tf32 {
    float value;
};

namespace internal {

template <class T>
ORIEL_HOST_DEVICE constexpr bool is_tf32(T) {
    return false;
}
ORIEL_HOST_DEVICE constexpr bool is_tf32(tf32) {
    return true;
}

// ---- Waves and blocks ---------------------------------------------------------------------------

// 32 or 64. It folds to a constant on a GPU, but the cpu platform chooses it at run time.
ORIEL_DEVICE int wave_size();

ORIEL_DEVICE void sync_block();

// Likewise for the lanes of one wave, which may then read what the others wrote to shared memory.
ORIEL_DEVICE void sync_wave();

// The value of the lane whose number is this lane's xor `lane_mask`. The whole wave takes part.
ORIEL_DEVICE uint32_t shuffle_xor(uint32_t value, int lane_mask);

// `value`, which every lane of the wave has and passes. On a GPU the result can stay in the wave's
// own registers, which leaves the lanes' registers and their ports free.
ORIEL_DEVICE uint32_t wave_uniform(uint32_t value);

// ---- Memory -------------------------------------------------------------------------------------

// The block's dynamic shared memory, aligned to 16 bytes. Kernels use no other.
template <class T>
ORIEL_DEVICE T *shared_memory();

// If `wanted`, starts a copy of 4, 8 or 16 bytes, aligned at both ends. `commit_copies` makes a
// group of the copies this thread has started, and `wait_copies` returns when at most its latest
// PENDING groups are unfinished. Other threads may read the data after the next `sync_block`.
// A copy of 16 bytes bypasses the L1 unless it `IS_CACHED`.
template <int BYTES, bool IS_CACHED = false>
ORIEL_DEVICE void copy_async(void *shared, const void *global, bool wanted = true);
ORIEL_DEVICE void commit_copies();
template <int PENDING>
ORIEL_DEVICE void wait_copies();

// Whether `copy_async` would wait for each load in turn, as it does on AMD. A kernel should then
// load a batch into registers and store it afterwards (PackBatch in memory.h). Like the wave size,
// this is a constant on a GPU.
ORIEL_DEVICE bool stages_through_registers();

// There, waits for all of this thread's loads. The compiler cannot tell that a conditional load has
// been used, and would otherwise wait for it in the middle of the next batch.
ORIEL_DEVICE void finish_loads();

// One aligned access of 1, 2 or 4 words. A kernel must not load this way what it has written.
template <int WORDS>
ORIEL_DEVICE void load_global(uint32_t (&words)[WORDS], const void *from);
template <int WORDS>
ORIEL_DEVICE void store_global(void *to, const uint32_t (&words)[WORDS]);

// One aligned load of 2 to 16 bytes, or if `wanted` is 0, nothing: `words` keep their values.
// It is one instruction where loads can be predicated. A compiler left to itself branches instead,
// or repeats the address arithmetic under each predicate.
template <int BYTES>
ORIEL_DEVICE void load_global_if(uint32_t wanted, uint32_t (&words)[(BYTES + 3) / 4],
                                 const void *from);
template <int BYTES>
ORIEL_DEVICE void load_shared_if(uint32_t wanted, uint32_t (&words)[(BYTES + 3) / 4],
                                 const void *from);

// The global address `count` steps of `bytes` on from `start`, as one multiply-add. NVIDIA's
// compiler otherwise gathers the offsets of several such steps, and adds them up again at every
// load.
ORIEL_DEVICE const char *step_global(const char *start, int count, int bytes);

// Starts bringing a line into the L2, on hardware that can.
ORIEL_DEVICE void prefetch_global(const void *address);

// The kernel's one parameter, for a kernel that reads much of it in a long loop. AMD's compiler
// otherwise loads it all at the start, runs out of scalar registers, and reserves scratch for them.
// Nothing that is read through the result is loaded before the call.
template <class Params>
ORIEL_DEVICE const Params &read_when_needed(const Params &params);

// Has `value` computed by here. AMD's compiler otherwise puts off a long chain of arithmetic, and
// runs out of registers for its operands.
ORIEL_DEVICE void compute_now(float &value);
ORIEL_DEVICE void compute_now(uint64_t &value);
ORIEL_DEVICE void compute_now(double &) {} // No kernel has enough of them to matter.

// Likewise on every GPU. Nor can what depends on `value` be moved out of a loop, into registers.
ORIEL_DEVICE void compute_now(int &value);

// NVIDIA's assembler keeps two lone f16 values in one register, which costs an instruction at each
// load. This use of a whole register stops it. Call it only in a branch that is never taken.
ORIEL_DEVICE void use_whole_word(uint32_t word);

// Stops the compiler from merging the branch it is in with others, into selects or into an indexed
// read that would move an array out of the registers. It costs no instruction.
template <int NUMBER>
ORIEL_DEVICE void keep_branch() {
    asm volatile("" ::"n"(NUMBER));
}

// ---- Numbers ------------------------------------------------------------------------------------

ORIEL_DEVICE uint32_t bits_of(float value);
ORIEL_DEVICE float float_of(uint32_t bits);

// The upper half of the 64-bit product.
ORIEL_DEVICE uint32_t mul_high(uint32_t a, uint32_t b);

// The low halves of two words, or else the high halves, as one word with the first's half low.
ORIEL_DEVICE uint32_t pick_halves(uint32_t first, uint32_t second, bool high);

// 1 / x to within 2 units in the last place. Results too small to be normal may be 0.
ORIEL_DEVICE float reciprocal(float x);

// The greater value, or a NaN if either is one. Of two zeros it may give either.
ORIEL_DEVICE float max_or_nan(float a, float b);
ORIEL_DEVICE double max_or_nan(double a, double b) {
    return a > b || a != a ? a : b;
}

// The two f16 values in a word.
ORIEL_DEVICE float low_f16(uint32_t word);
ORIEL_DEVICE float high_f16(uint32_t word);

// Two values in a word, rounded to nearest even. A NaN stays one, and overflow gives infinity.
ORIEL_DEVICE uint32_t pack_f16(float low, float high);
ORIEL_DEVICE uint32_t pack_bf16(float low, float high);

// For hardware with no such instruction.
ORIEL_DEVICE uint32_t round_to_bf16(float value) {
    const uint32_t bits = bits_of(value);
    const uint32_t odd = (bits >> 16) & 1;
    return value != value ? 0x7fff : (bits + 0x7fff + odd) >> 16;
}

// ---- Launching ----------------------------------------------------------------------------------

// On Hopper and later a kernel may start while the one before it in the stream is still running,
// which hides the time between the two. Such a kernel begins with
//
//     if (!follow_previous_kernel())
//         return;
//
// That waits until the earlier kernel's writes can be seen, and lets the next one start likewise.
// It is always true, but no compiler knows that, so none can move a load ahead of the wait.
ORIEL_DEVICE bool follow_previous_kernel();

// Queues a kernel, and returns the runtime's error code for this launch alone: 0 for success. It
// may be captured in a graph, and called from many threads.
template <class Params>
int launch(void (*kernel)(Params), dim3 grid, dim3 block, size_t shared_bytes, void *stream,
           const Params &params, bool starts_early = false);

} // namespace internal
} // namespace oriel

#if defined(ORIEL_PLATFORM_AMD)
#include <oriel/grid/platform/amd/platform.h>
#elif defined(ORIEL_PLATFORM_NVIDIA)
#include <oriel/grid/platform/nvidia/platform.h>
#else
#include <oriel/grid/platform/emulator/platform.h>
#endif

#endif
