// The amd side of platform.h, which documents these functions and includes this file. It prefers
// clang's builtins to HIP's wrappers, so that old headers work with a new compiler.
#ifndef ORIEL_GRID_PLATFORM_AMD_PLATFORM_H
#define ORIEL_GRID_PLATFORM_AMD_PLATFORM_H

namespace oriel {
namespace internal {

// HIP runs RDNA in waves of 32, and the rest in waves of 64. Clang once had a macro for the size,
// and now has one for the family.
ORIEL_DEVICE int wave_size() {
#if defined(__GFX8__) || defined(__GFX9__)
    return 64;
#elif defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__)
    return 32;
#elif defined(__HIP_DEVICE_COMPILE__) && defined(__AMDGCN_WAVEFRONT_SIZE)
    return __AMDGCN_WAVEFRONT_SIZE;
#else
    return warpSize;
#endif
}

ORIEL_DEVICE void sync_block() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

ORIEL_DEVICE void sync_wave() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

ORIEL_DEVICE uint32_t shuffle_xor(uint32_t value, int lane_mask) {
    const uint32_t lane = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
    const int source_byte = (static_cast<int>(lane) ^ lane_mask) * 4;
    return __builtin_amdgcn_ds_bpermute(source_byte, static_cast<int>(value));
}

ORIEL_DEVICE uint32_t wave_uniform(uint32_t value) {
    return uint32_t(__builtin_amdgcn_readfirstlane(int(value)));
}

template <class T>
ORIEL_DEVICE T *shared_memory() {
    extern __shared__ __attribute__((aligned(16))) unsigned char oriel_shared_memory[];
    return reinterpret_cast<T *>(oriel_shared_memory);
}

// `value`, but the compiler no longer knows where it came from. It costs no instruction.
template <class Word>
ORIEL_DEVICE Word hidden(Word value) {
    asm("" : "+v"(value));
    return value;
}

template <int WORDS>
struct WordVector {
    static_assert(WORDS == 1 || WORDS == 2 || WORDS == 4, "an access is 1, 2 or 4 words");
    typedef uint32_t Type __attribute__((ext_vector_type(WORDS), may_alias));
    typedef Type __attribute__((address_space(1))) InGlobalMemory;
};

template <int WORDS>
ORIEL_DEVICE void load_global(uint32_t (&words)[WORDS], const void *from) {
    typedef WordVector<WORDS> Vector;
    const typename Vector::Type vector = *(const typename Vector::InGlobalMemory *)from;
    ORIEL_UNROLL
    for (int i = 0; i < WORDS; ++i)
        words[i] = vector[i];
}

template <int WORDS>
ORIEL_DEVICE void store_global(void *to, const uint32_t (&words)[WORDS]) {
    typedef WordVector<WORDS> Vector;
    typename Vector::Type vector = {};
    ORIEL_UNROLL
    for (int i = 0; i < WORDS; ++i)
        vector[i] = words[i];
    *(typename Vector::InGlobalMemory *)to = vector;
}

// Unoptimised code keeps the pointer in memory, from where it cannot return to a scalar register.
template <class Params>
ORIEL_DEVICE const Params &read_when_needed(const Params &params) {
#ifdef __OPTIMIZE__
    auto segment = __builtin_amdgcn_kernarg_segment_ptr(); // The first parameter is at its start.
    asm volatile("" : "+s"(segment));
    return *(decltype(&params))segment;
#else
    return params;
#endif
}

ORIEL_DEVICE void compute_now(float &value) {
    asm volatile("" : "+v"(value));
}

ORIEL_DEVICE void compute_now(uint64_t &value) {
    asm volatile("" : "+v"(value));
}

ORIEL_DEVICE void compute_now(int &value) {
    asm volatile("" : "+v"(value));
}

// `!condition`, hidden from the compiler. See ORIEL_ELSE.
ORIEL_DEVICE bool otherwise(bool condition) {
    int copy = condition;
    compute_now(copy);
    return !copy;
}

ORIEL_DEVICE void use_whole_word(uint32_t) {}

ORIEL_DEVICE const char *step_global(const char *start, int count, int bytes) {
    return start + int64_t(count) * bytes;
}

ORIEL_DEVICE void prefetch_global(const void *) {}

// The address space is named, since a pointer that was made from an integer would otherwise get a
// flat load, which every wait for shared memory also waits for. If the compiler knew what a lone
// 16-bit value is when it is not loaded, it would widen it inside the branch, and so wait there.
template <int BYTES>
ORIEL_DEVICE void load_global_if(uint32_t wanted, uint32_t (&words)[(BYTES + 3) / 4],
                                 const void *from) {
    typedef uint16_t __attribute__((address_space(1), may_alias)) HalfInGlobalMemory;
    if (BYTES == 2 && __builtin_constant_p(words[0]))
        words[0] = hidden(words[0]);
    if (wanted && BYTES == 2)
        words[0] = *(const HalfInGlobalMemory *)from;
    else if (wanted)
        load_global(words, from);
}

template <int BYTES>
ORIEL_DEVICE void load_shared_if(uint32_t wanted, uint32_t (&words)[(BYTES + 3) / 4],
                                 const void *from) {
    // Hoisted out of a loop, a large filter would not fit in the registers.
    asm volatile("" ::: "memory");
    if (wanted) {
        words[0] = 0;
        __builtin_memcpy(words, __builtin_assume_aligned(from, BYTES), BYTES);
    }
}

template <int BYTES, bool IS_CACHED>
ORIEL_DEVICE void copy_async(void *shared, const void *global, bool wanted) {
    static_assert(BYTES == 4 || BYTES == 8 || BYTES == 16, "a copy is 4, 8 or 16 bytes");
    typedef WordVector<BYTES / 4> Vector;
    if (wanted)
        *(typename Vector::Type *)shared = *(const typename Vector::InGlobalMemory *)global;
}

ORIEL_DEVICE bool stages_through_registers() {
    return true;
}

// Each operand is vmcnt(0), with every other counter at its greatest.
ORIEL_DEVICE void finish_loads() {
#if defined(__GFX9__)
    __builtin_amdgcn_s_waitcnt(0x0f70);
#elif defined(__GFX10__)
    __builtin_amdgcn_s_waitcnt(0x3f70);
#elif defined(__GFX11__)
    __builtin_amdgcn_s_waitcnt(0x03f7);
#endif
}

ORIEL_DEVICE void commit_copies() {}

template <int PENDING>
ORIEL_DEVICE void wait_copies() {}

ORIEL_DEVICE uint32_t bits_of(float value) {
    return __builtin_bit_cast(uint32_t, value);
}
ORIEL_DEVICE float float_of(uint32_t bits) {
    return __builtin_bit_cast(float, bits);
}

ORIEL_DEVICE uint32_t mul_high(uint32_t a, uint32_t b) {
    return static_cast<uint32_t>(static_cast<uint64_t>(a) * b >> 32);
}

// Bytes 0 to 3 are those of the builtin's second argument.
ORIEL_DEVICE uint32_t pick_halves(uint32_t first, uint32_t second, bool high) {
    return __builtin_amdgcn_perm(second, first, high ? 0x07060302 : 0x05040100);
}

ORIEL_DEVICE float reciprocal(float x) {
    return __builtin_amdgcn_rcpf(x);
}

ORIEL_DEVICE float max_or_nan(float a, float b) {
#if (defined(__gfx950__) || defined(__GFX12__)) && __has_builtin(__builtin_elementwise_maximum)
    return __builtin_elementwise_maximum(a, b); // One instruction on these.
#else
    return __builtin_isunordered(a, b) ? __builtin_nanf("") : __builtin_fmaxf(a, b);
#endif
}

typedef _Float16 HalfPair __attribute__((ext_vector_type(2)));

ORIEL_DEVICE float low_f16(uint32_t word) {
    return __builtin_bit_cast(HalfPair, word)[0];
}
ORIEL_DEVICE float high_f16(uint32_t word) {
    return __builtin_bit_cast(HalfPair, word)[1];
}

// Not v_cvt_pkrtz_f16_f32, which rounds towards zero. Given a product, the compiler would round it
// with a multiply-add whose addend is +0, which turns -0 into +0.
ORIEL_DEVICE uint32_t pack_f16(float low, float high) {
    const HalfPair pair = {static_cast<_Float16>(hidden(low)), static_cast<_Float16>(hidden(high))};
    return __builtin_bit_cast(uint32_t, pair);
}

ORIEL_DEVICE uint32_t pack_bf16(float low, float high) {
#ifdef __gfx950__ // One instruction there.
    typedef __bf16 Pair __attribute__((ext_vector_type(2)));
    return __builtin_bit_cast(uint32_t, Pair{static_cast<__bf16>(low), static_cast<__bf16>(high)});
#else
    return round_to_bf16(low) | round_to_bf16(high) << 16;
#endif
}

ORIEL_DEVICE bool follow_previous_kernel() {
    return true;
}

template <class Params>
int launch(void (*kernel)(Params), dim3 grid, dim3 block, size_t shared_bytes, void *stream,
           const Params &params, bool /*starts_early*/) {
    void *arguments[] = {const_cast<Params *>(&params)};
    return hipLaunchKernel(reinterpret_cast<const void *>(kernel), grid, block, arguments,
                           shared_bytes, static_cast<hipStream_t>(stream));
}

} // namespace internal
} // namespace oriel

#endif
