// The nvidia side of sm90.h, which documents these functions and includes this file.
#ifndef ORIEL_GRID_PLATFORM_NVIDIA_SM90_H
#define ORIEL_GRID_PLATFORM_NVIDIA_SM90_H

// `has_sm90_body` knows a kernel with none by its bounds.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define ORIEL_HAS_SM90A 1
#define ORIEL_SM90_LAUNCH_BOUNDS(threads) __launch_bounds__(threads, 1)
#define ORIEL_SM90_IN_PLACE __grid_constant__ // a parameter whose address is taken
#else
#define ORIEL_SM90_LAUNCH_BOUNDS(threads) __launch_bounds__(1)
#define ORIEL_SM90_IN_PLACE
#endif

namespace oriel {
namespace internal {

template <class Params>
bool has_sm90_body(void (*kernel)(Params)) {
    cudaFuncAttributes attributes;
    if (cudaFuncGetAttributes(&attributes, reinterpret_cast<const void *>(kernel)) == cudaSuccess)
        return attributes.maxThreadsPerBlock > 1;
    (void)cudaGetLastError(); // The error is dealt with, so it must not stay for the caller.
    return false;
}

ORIEL_DEVICE void assume(bool fact) {
    __builtin_assume(fact);
}

ORIEL_DEVICE bool leads_wave() {
    uint32_t leads = 0;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; @p mov.u32 %0, 1; }" : "+r"(leads));
    return leads != 0;
}

template <int FROM, int TO>
ORIEL_DEVICE void change_registers() {
    if (TO < FROM)
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(TO));
    else
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(TO));
}

template <int THREADS>
ORIEL_DEVICE void sync_some(int barrier) {
    asm volatile("bar.sync %0, %1;" ::"r"(barrier), "n"(THREADS) : "memory");
}

template <int BYTES>
ORIEL_DEVICE void copy_or_zero(uint32_t to, const void *from, bool wanted) {
#define ORIEL_COPY_OR_ZERO(cache)                                                                  \
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %3, 0; cp.async." cache                           \
                 ".shared.global [%0], [%1], %2, p; }" ::"r"(to),                                  \
                 "l"(from), "n"(BYTES), "r"(uint32_t(wanted))                                      \
                 : "memory")
    if (BYTES == 16) // Only this size can bypass the L1.
        ORIEL_COPY_OR_ZERO("cg");
    else
        ORIEL_COPY_OR_ZERO("ca");
#undef ORIEL_COPY_OR_ZERO
}

ORIEL_DEVICE void create_barrier(uint32_t barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

ORIEL_DEVICE void arrive_at(uint32_t barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

ORIEL_DEVICE void wait_at(uint32_t barrier, uint32_t parity) {
    asm volatile("{ .reg .pred is_past;\n"
                 "AGAIN: mbarrier.try_wait.parity.shared::cta.b64 is_past, [%0], %1;\n"
                 "@!is_past bra AGAIN; }" ::"r"(barrier),
                 "r"(parity)
                 : "memory");
}

ORIEL_DEVICE void expect_bytes(uint32_t barrier, int bytes) {
    asm volatile("mbarrier.expect_tx.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

ORIEL_DEVICE void arrive_expecting(uint32_t barrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

ORIEL_DEVICE void expect_copies(uint32_t barrier) {
    asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

ORIEL_DEVICE void copy_bulk(uint32_t to, const void *from, int bytes, uint32_t barrier) {
    expect_bytes(barrier, bytes);
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1], %2, [%3];" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(barrier)
                 : "memory");
}

ORIEL_DEVICE void publish_shared_writes() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

template <bool TRANSPOSED>
ORIEL_DEVICE void store_matrices(void *row, const uint32_t (&words)[4]) {
#define ORIEL_STORE_MATRICES(option)                                                               \
    asm volatile("stmatrix.sync.aligned.m8n8.x4" option                                            \
                 ".shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(shared_address(row)),                 \
                 "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])                        \
                 : "memory")
    if (TRANSPOSED)
        ORIEL_STORE_MATRICES(".trans");
    else
        ORIEL_STORE_MATRICES("");
#undef ORIEL_STORE_MATRICES
}

ORIEL_DEVICE void store_global_if(bool wanted, void *to, const uint32_t (&words)[4]) {
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.v4.u32 [%1], {%2, %3, %4, %5}; }" ::"r"(
            uint32_t(wanted)),
        "l"(to), "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]));
}

ORIEL_DEVICE void begin_products() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

ORIEL_DEVICE void commit_products() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int PENDING>
ORIEL_DEVICE void wait_products() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

template <int COUNT>
ORIEL_DEVICE void finish_products(float *sums) {
    wait_products<0>();
    ORIEL_UNROLL
    for (int i = 0; i < COUNT; i++)
        asm volatile("" : "+f"(sums[i])::"memory");
}

// The sums are operands 3 and up. These lists have all but the first, which needs no comma.
// clang-format off
#define ORIEL_SUMS_16(X) X(4) X(5) X(6) X(7) X(8) X(9) X(10)
#define ORIEL_SUMS_32(X) ORIEL_SUMS_16(X) X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(18)
#define ORIEL_SUMS_48(X) ORIEL_SUMS_32(X) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26)
#define ORIEL_SUMS_64(X) ORIEL_SUMS_48(X) X(27) X(28) X(29) X(30) X(31) X(32) X(33) X(34)
#define ORIEL_SUMS_80(X) ORIEL_SUMS_64(X) X(35) X(36) X(37) X(38) X(39) X(40) X(41) X(42)
#define ORIEL_SUMS_96(X) ORIEL_SUMS_80(X) X(43) X(44) X(45) X(46) X(47) X(48) X(49) X(50)
#define ORIEL_SUMS_112(X) ORIEL_SUMS_96(X) X(51) X(52) X(53) X(54) X(55) X(56) X(57) X(58)
#define ORIEL_SUMS_128(X) ORIEL_SUMS_112(X) X(59) X(60) X(61) X(62) X(63) X(64) X(65) X(66)
#define ORIEL_SUMS_136(X) ORIEL_SUMS_128(X) X(67) X(68) X(69) X(70)
#define ORIEL_SUMS_144(X) ORIEL_SUMS_136(X) X(71) X(72) X(73) X(74)
#define ORIEL_SUMS_152(X) ORIEL_SUMS_144(X) X(75) X(76) X(77) X(78)
#define ORIEL_SUMS_160(X) ORIEL_SUMS_152(X) X(79) X(80) X(81) X(82)
#define ORIEL_SUMS_168(X) ORIEL_SUMS_160(X) X(83) X(84) X(85) X(86)
#define ORIEL_SUMS_176(X) ORIEL_SUMS_168(X) X(87) X(88) X(89) X(90)
#define ORIEL_SUMS_184(X) ORIEL_SUMS_176(X) X(91) X(92) X(93) X(94)
#define ORIEL_SUMS_192(X) ORIEL_SUMS_184(X) X(95) X(96) X(97) X(98)
#define ORIEL_SUMS_200(X) ORIEL_SUMS_192(X) X(99) X(100) X(101) X(102)
#define ORIEL_SUMS_208(X) ORIEL_SUMS_200(X) X(103) X(104) X(105) X(106)
#define ORIEL_SUMS_216(X) ORIEL_SUMS_208(X) X(107) X(108) X(109) X(110)
#define ORIEL_SUMS_224(X) ORIEL_SUMS_216(X) X(111) X(112) X(113) X(114)
#define ORIEL_SUMS_232(X) ORIEL_SUMS_224(X) X(115) X(116) X(117) X(118)
#define ORIEL_SUMS_240(X) ORIEL_SUMS_232(X) X(119) X(120) X(121) X(122)
#define ORIEL_SUMS_248(X) ORIEL_SUMS_240(X) X(123) X(124) X(125) X(126)
#define ORIEL_SUMS_256(X) ORIEL_SUMS_248(X) X(127) X(128) X(129) X(130)
#define ORIEL_SUM_NAME(operand) ", %" #operand
#define ORIEL_SUM_VALUE(operand) , "+f"(sums[(operand) - 3])

#define ORIEL_WGMMA(columns, depth, type, transposes)                                    \
    asm volatile("{ .reg .pred adds; setp.ne.u32 adds, %2, 0;\n"                         \
                 "wgmma.mma_async.sync.aligned.m64n" #columns "k" #depth ".f32."         \
                 type "." type " {%3" ORIEL_SUMS_##columns(ORIEL_SUM_NAME) "},"          \
                 " %0, %1, adds, 1, 1" transposes "; }"                                  \
                 : "+l"(left), "+l"(right), "+r"(adds),                                  \
                   "+f"(sums[0]) ORIEL_SUMS_##columns(ORIEL_SUM_VALUE))

#define ORIEL_WGMMA_16(columns, left, right)                                             \
    if (is_f16(T())) ORIEL_WGMMA(columns, 16, "f16", ", " #left ", " #right);            \
    else             ORIEL_WGMMA(columns, 16, "bf16", ", " #left ", " #right)

#define ORIEL_PRODUCT(columns)                                                           \
    template <>                                                                          \
    struct Product<columns> {                                                            \
        template <class T, bool TRANSPOSES_LEFT, bool TRANSPOSES_RIGHT = false>          \
        ORIEL_DEVICE static void start(float *sums, uint64_t left, uint64_t right,       \
                                       uint32_t adds) {                                  \
            if (is_tf32(T()))          ORIEL_WGMMA(columns, 8, "tf32", "");              \
            else if (TRANSPOSES_LEFT && TRANSPOSES_RIGHT) ORIEL_WGMMA_16(columns, 1, 1); \
            else if (TRANSPOSES_LEFT)  ORIEL_WGMMA_16(columns, 1, 0);                    \
            else if (TRANSPOSES_RIGHT) ORIEL_WGMMA_16(columns, 0, 1);                    \
            else                       ORIEL_WGMMA_16(columns, 0, 0);                    \
        }                                                                                \
    };

ORIEL_PRODUCT(16) ORIEL_PRODUCT(32) ORIEL_PRODUCT(48) ORIEL_PRODUCT(64)
ORIEL_PRODUCT(80) ORIEL_PRODUCT(96) ORIEL_PRODUCT(112) ORIEL_PRODUCT(128)
ORIEL_PRODUCT(136) ORIEL_PRODUCT(144) ORIEL_PRODUCT(152) ORIEL_PRODUCT(160) ORIEL_PRODUCT(168)
ORIEL_PRODUCT(176) ORIEL_PRODUCT(184) ORIEL_PRODUCT(192) ORIEL_PRODUCT(200) ORIEL_PRODUCT(208)
ORIEL_PRODUCT(216) ORIEL_PRODUCT(224) ORIEL_PRODUCT(232) ORIEL_PRODUCT(240) ORIEL_PRODUCT(248)
ORIEL_PRODUCT(256)

// `word` and `descriptor` are the numbers of the two operands after the sums.
#define ORIEL_REGISTER_WGMMA(columns, word, descriptor, type)                            \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32." type "." type   \
                 " {%3" ORIEL_SUMS_##columns(ORIEL_SUM_NAME) "},"                        \
                 " {%0, %1, %2, %" #word "}, %" #descriptor ", 1, 1, 1, 1;"              \
                 : "+r"(left[0]), "+r"(left[1]), "+r"(left[2]),                          \
                   "+f"(sums[0]) ORIEL_SUMS_##columns(ORIEL_SUM_VALUE)                   \
                 : "r"(left[3]), "l"(right))

#define ORIEL_REGISTER_PRODUCT(columns, word, descriptor)                                \
    template <>                                                                          \
    struct RegisterProduct<columns> {                                                    \
        template <class T>                                                               \
        ORIEL_DEVICE static void start(float *sums, uint32_t *left, uint64_t right) {    \
            if (is_f16(T())) ORIEL_REGISTER_WGMMA(columns, word, descriptor, "f16");     \
            else             ORIEL_REGISTER_WGMMA(columns, word, descriptor, "bf16");    \
        }                                                                                \
    };

ORIEL_REGISTER_PRODUCT(32, 19, 20) ORIEL_REGISTER_PRODUCT(64, 35, 36)
ORIEL_REGISTER_PRODUCT(96, 51, 52) ORIEL_REGISTER_PRODUCT(128, 67, 68)
// clang-format on

} // namespace internal
} // namespace oriel

#endif
