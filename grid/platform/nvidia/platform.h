// The nvidia side of platform.h, which documents these functions and includes this file.
#ifndef ORIEL_GRID_PLATFORM_NVIDIA_PLATFORM_H
#define ORIEL_GRID_PLATFORM_NVIDIA_PLATFORM_H

// Asynchronous copies, max.NaN and the paired conversions came with Ampere.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define ORIEL_HAS_SM80 1
#endif

namespace oriel {
namespace internal {

ORIEL_DEVICE int wave_size() {
    return 32;
}

ORIEL_DEVICE void sync_block() {
    __syncthreads();
}

ORIEL_DEVICE void sync_wave() {
    __syncwarp();
}

ORIEL_DEVICE uint32_t shuffle_xor(uint32_t value, int lane_mask) {
    return __shfl_xor_sync(0xffffffffu, value, lane_mask);
}

// A reduction is the one instruction that writes a uniform register from the lanes.
ORIEL_DEVICE uint32_t wave_uniform(uint32_t value) {
#ifdef ORIEL_HAS_SM80
    return __reduce_or_sync(0xffffffffu, value);
#else
    return value;
#endif
}

template <class T>
ORIEL_DEVICE T *shared_memory() {
    extern __shared__ uint4 oriel_shared_memory[];
    return reinterpret_cast<T *>(oriel_shared_memory);
}

// What PTX takes for a pointer into shared memory.
ORIEL_DEVICE uint32_t shared_address(const void *pointer) {
    return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

template <int WORDS>
struct WordVector;
template <>
struct WordVector<1> {
    typedef uint32_t Type;
};
template <>
struct WordVector<2> {
    typedef uint2 Type;
};
template <>
struct WordVector<4> {
    typedef uint4 Type;
};

template <int WORDS>
ORIEL_DEVICE void load_global(uint32_t (&words)[WORDS], const void *from) {
    typedef typename WordVector<WORDS>::Type Vector;
    const Vector vector = __ldg(static_cast<const Vector *>(from));
    ORIEL_UNROLL
    for (int i = 0; i < WORDS; ++i)
        words[i] = reinterpret_cast<const uint32_t *>(&vector)[i];
}

template <int WORDS>
ORIEL_DEVICE void store_global(void *to, const uint32_t (&words)[WORDS]) {
    typedef typename WordVector<WORDS>::Type Vector;
    Vector vector;
    ORIEL_UNROLL
    for (int i = 0; i < WORDS; ++i)
        reinterpret_cast<uint32_t *>(&vector)[i] = words[i];
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(to));
#endif
    *static_cast<Vector *>(to) = vector;
}

// The four sizes of a predicated load from one space. Operand 4 is the predicate, 5 the address.
#define ORIEL_LOAD_IF(space, address)                                                              \
    uint32_t w[4] = {};                                                                            \
    __builtin_memcpy(w, words, sizeof words);                                                      \
    if (BYTES == 2)                                                                                \
        ORIEL_PREDICATED(space ".u16 %0", address);                                                \
    else if (BYTES == 4)                                                                           \
        ORIEL_PREDICATED(space ".u32 %0", address);                                                \
    else if (BYTES == 8)                                                                           \
        ORIEL_PREDICATED(space ".v2.u32 {%0, %1}", address);                                       \
    else                                                                                           \
        ORIEL_PREDICATED(space ".v4.u32 {%0, %1, %2, %3}", address);                               \
    __builtin_memcpy(words, w, sizeof words)
#define ORIEL_PREDICATED(load, address)                                                            \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %4, 0; @p ld." load ", [%5]; }"                   \
                 : "+r"(w[0]), "+r"(w[1]), "+r"(w[2]), "+r"(w[3])                                  \
                 : "r"(wanted), address)

template <int BYTES>
ORIEL_DEVICE void load_global_if(uint32_t wanted, uint32_t (&words)[(BYTES + 3) / 4],
                                 const void *from) {
    ORIEL_LOAD_IF("global.nc", "l"(from));
}

template <int BYTES>
ORIEL_DEVICE void load_shared_if(uint32_t wanted, uint32_t (&words)[(BYTES + 3) / 4],
                                 const void *from) {
    ORIEL_LOAD_IF("shared", "r"(shared_address(from)));
}

#undef ORIEL_PREDICATED
#undef ORIEL_LOAD_IF

template <class Params>
ORIEL_DEVICE const Params &read_when_needed(const Params &params) {
    return params;
}

ORIEL_DEVICE void compute_now(float &) {}
ORIEL_DEVICE void compute_now(uint64_t &) {}

ORIEL_DEVICE void compute_now(int &value) {
    asm volatile("" : "+r"(value));
}

ORIEL_DEVICE void use_whole_word(uint32_t word) {
    *shared_memory<volatile uint32_t>() = word;
}

ORIEL_DEVICE const char *step_global(const char *start, int count, int bytes) {
    const char *end;
    // The assembler makes one instruction of this pair, but three of `mad.wide`.
    asm("{ .reg .b32 low, high; mov.b64 {low, high}, %3; mad.lo.cc.s32 low, %1, %2, low; "
        "madc.hi.s32 high, %1, %2, high; mov.b64 %0, {low, high}; }"
        : "=l"(end)
        : "r"(count), "r"(bytes), "l"(start));
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(end));
#endif
    return end;
}

ORIEL_DEVICE void prefetch_global(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

template <int BYTES, bool IS_CACHED>
ORIEL_DEVICE void copy_async(void *shared, const void *global, bool wanted) {
    static_assert(BYTES == 4 || BYTES == 8 || BYTES == 16, "a copy is 4, 8 or 16 bytes");
#ifdef ORIEL_HAS_SM80
    const uint32_t to = shared_address(shared);
    if (BYTES == 16 && !IS_CACHED)
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.cg.shared.global [%0], "
                     "[%1], 16; }" ::"r"(to),
                     "l"(global), "r"(uint32_t(wanted))
                     : "memory");
    else
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.ca.shared.global [%0], "
                     "[%1], %3; }" ::"r"(to),
                     "l"(global), "r"(uint32_t(wanted)), "n"(BYTES)
                     : "memory");
#else
    typedef typename WordVector<BYTES / 4>::Type Vector;
    if (wanted)
        *static_cast<Vector *>(shared) = __ldg(static_cast<const Vector *>(global));
#endif
}

// Turing has no asynchronous copies, but no registers to spare either.
ORIEL_DEVICE bool stages_through_registers() {
    return false;
}

ORIEL_DEVICE void finish_loads() {}

ORIEL_DEVICE void commit_copies() {
#ifdef ORIEL_HAS_SM80
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

template <int PENDING>
ORIEL_DEVICE void wait_copies() {
#ifdef ORIEL_HAS_SM80
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

ORIEL_DEVICE uint32_t bits_of(float value) {
    return __float_as_uint(value);
}
ORIEL_DEVICE float float_of(uint32_t bits) {
    return __uint_as_float(bits);
}
ORIEL_DEVICE uint32_t mul_high(uint32_t a, uint32_t b) {
    return __umulhi(a, b);
}

ORIEL_DEVICE uint32_t pick_halves(uint32_t first, uint32_t second, bool high) {
    return __byte_perm(first, second, high ? 0x7632 : 0x5410);
}

ORIEL_DEVICE float reciprocal(float x) {
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
    return inverse;
}

ORIEL_DEVICE float max_or_nan(float a, float b) {
#ifdef ORIEL_HAS_SM80
    float greater;
    asm("max.NaN.f32 %0, %1, %2;" : "=f"(greater) : "f"(a), "f"(b));
    return greater;
#else
    return a > b || a != a ? a : b;
#endif
}

ORIEL_DEVICE float low_f16(uint32_t word) {
    float value;
    asm("{ .reg .b16 low, high; mov.b32 {low, high}, %1; cvt.f32.f16 %0, low; }"
        : "=f"(value)
        : "r"(word));
    return value;
}

ORIEL_DEVICE float high_f16(uint32_t word) {
    float value;
    asm("{ .reg .b16 low, high; mov.b32 {low, high}, %1; cvt.f32.f16 %0, high; }"
        : "=f"(value)
        : "r"(word));
    return value;
}

ORIEL_DEVICE uint32_t pack_f16(float low, float high) {
    uint32_t word;
#ifdef ORIEL_HAS_SM80
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
#else
    asm("{ .reg .b16 low, high; cvt.rn.f16.f32 low, %1; cvt.rn.f16.f32 high, %2;"
        "  mov.b32 %0, {low, high}; }"
        : "=r"(word)
        : "f"(low), "f"(high));
#endif
    return word;
}

ORIEL_DEVICE uint32_t pack_bf16(float low, float high) {
#ifdef ORIEL_HAS_SM80
    uint32_t word;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    return word;
#else
    return round_to_bf16(low) | round_to_bf16(high) << 16;
#endif
}

ORIEL_DEVICE bool follow_previous_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
    return clock64() >= 0;
#else
    return true;
#endif
}

// The limit belongs to the kernel, not to the launch. Always raising it to the device's maximum
// means that no thread can lower it under another's launch.
inline cudaError_t allow_all_shared_memory(const void *kernel) {
    int device = 0, bytes = 0;
    cudaError_t error = cudaGetDevice(&device);
    if (error == cudaSuccess)
        error = cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
    if (error == cudaSuccess)
        error = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    return error;
}

template <class Params>
int launch(void (*kernel)(Params), dim3 grid, dim3 block, size_t shared_bytes, void *stream,
           const Params &params, bool starts_early) {
    const size_t default_shared_limit = 48 * 1024;
    const void *function = reinterpret_cast<const void *>(kernel);
    void *arguments[] = {const_cast<Params *>(&params)};
    cudaLaunchAttribute early = {};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config = {grid,         block,
                                       shared_bytes, static_cast<cudaStream_t>(stream),
                                       &early,       starts_early ? 1U : 0U};
    const auto queue = [&] { return cudaLaunchKernelExC(&config, function, arguments); };
    // Planning has raised the kernel's limit, but a reset of the device lowers it again.
    const cudaError_t error = queue();
    if (error != cudaErrorInvalidValue || shared_bytes <= default_shared_limit)
        return error;
    (void)cudaGetLastError();
    const cudaError_t refusal = allow_all_shared_memory(function);
    return refusal != cudaSuccess ? refusal : queue();
}

} // namespace internal
} // namespace oriel

#endif
