// What only Hopper has, and only in code compiled for sm_90a. Addresses are `shared_address`es.
#ifndef ORIEL_GRID_PLATFORM_NVIDIA_SM90_H
#define ORIEL_GRID_PLATFORM_NVIDIA_SM90_H

#include <oriel/grid/platform/matrix_instructions.h>

// A kernel for Hopper alone has no body elsewhere, and `has_sm90_body` knows it by its bounds.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define ORIEL_HAS_SM90A 1
#define ORIEL_SM90_LAUNCH_BOUNDS(threads) __launch_bounds__(threads, 1)
#else
#define ORIEL_SM90_LAUNCH_BOUNDS(threads) __launch_bounds__(1)
#endif

namespace oriel {
namespace internal {

template <class Params>
bool has_sm90_body(void (*kernel)(Params)) {
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, reinterpret_cast<const void *>(kernel)) ==
               cudaSuccess &&
           attributes.maxThreadsPerBlock > 1;
}

// ---- Registers, which the four waves of a crew give up or claim together ------------------------

template <int REGISTERS>
ORIEL_DEVICE void lower_registers_to() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

template <int REGISTERS>
ORIEL_DEVICE void raise_registers_to() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

// ---- Barriers in shared memory, 8 bytes each ----------------------------------------------------

ORIEL_DEVICE void create_barrier(uint32_t barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

ORIEL_DEVICE void arrive_at(uint32_t barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

// Returns when the barrier is past the phase of this parity. A new one is past a phase of parity 1.
ORIEL_DEVICE void wait_at(uint32_t barrier, uint32_t parity) {
    asm volatile("{ .reg .pred is_past;\n"
                 "AGAIN: mbarrier.try_wait.parity.shared::cta.b64 is_past, [%0], %1;\n"
                 "@!is_past bra AGAIN; }" ::"r"(barrier),
                 "r"(parity)
                 : "memory");
}

// The barrier's phase also waits for this copy. The thread must not have arrived yet.
ORIEL_DEVICE void copy_bulk(uint32_t to, const void *from, int bytes, uint32_t barrier) {
    asm volatile("mbarrier.expect_tx.shared::cta.b64 [%3], %2;\n"
                 "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1], %2, [%3];" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(barrier)
                 : "memory");
}

// Lets bulk copies and products see what this thread has written to shared memory.
ORIEL_DEVICE void publish_shared_writes() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// ---- Stores -------------------------------------------------------------------------------------

// The reverse of `load_matrices`. If TRANSPOSED, the rows in memory are the matrices' columns.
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

// With no branch, so that the loads before it need not wait their turn.
ORIEL_DEVICE void store_global_if(bool wanted, void *to, const uint32_t (&words)[4]) {
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.v4.u32 [%1], {%2, %3, %4, %5}; }" ::"r"(
            uint32_t(wanted)),
        "l"(to), "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]));
}

// ---- Products by a crew, which run in the background --------------------------------------------

// An operand as matrix.h lays it out, which to the hardware is K-major with no swizzle. All three
// count slices, and so does whatever is added to `start`.
struct Descriptor {
    uint32_t start, eight_rows;

    ORIEL_DEVICE static Descriptor of(uint32_t first, int eight_rows, int next_slice) {
        return {first | uint32_t(next_slice) << 16, uint32_t(eight_rows)};
    }
    // For a product that transposes, which is M-major with the 128-byte swizzle. A slice is then 8
    // rows of one depth, and slice s of depth k lies at 8 k + (s ^ k). `first` and `next_8_depths`
    // are multiples of 64, as the start of shared memory is.
    ORIEL_DEVICE static Descriptor of_runs(uint32_t first, int next_8_depths) {
        return of(first, next_8_depths | 1 << 30, next_8_depths);
    }
    ORIEL_DEVICE uint64_t moved(int slices) const {
        return uint64_t(eight_rows) << 32 | (start + uint32_t(slices));
    }
};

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

// Keeps the compiler from reading `sum` before the wait that precedes this.
ORIEL_DEVICE void claim_sum(float &sum) {
    asm volatile("" : "+f"(sum)::"memory");
}

// `start_product` multiplies 64 x 16 by 16 x COLUMNS. A wave gets 16 of the rows, in the cells of
// the MMA form. Unless `adds`, the product replaces the sums. The sums are the last operands, so
// that each list is the start of the next.
// clang-format off
#define ORIEL_NAMES_16 "%3, %4, %5, %6, %7, %8, %9, %10"
#define ORIEL_NAMES_32 ORIEL_NAMES_16 ", %11, %12, %13, %14, %15, %16, %17, %18"
#define ORIEL_NAMES_64 ORIEL_NAMES_32 ", %19, %20, %21, %22, %23, %24, %25, %26" \
                                      ", %27, %28, %29, %30, %31, %32, %33, %34"
#define ORIEL_NAMES_96 ORIEL_NAMES_64 ", %35, %36, %37, %38, %39, %40, %41, %42" \
                                      ", %43, %44, %45, %46, %47, %48, %49, %50"
#define ORIEL_NAMES_128 ORIEL_NAMES_96 ", %51, %52, %53, %54, %55, %56, %57, %58" \
                                       ", %59, %60, %61, %62, %63, %64, %65, %66"
#define ORIEL_NAMES_144 ORIEL_NAMES_128 ", %67, %68, %69, %70, %71, %72, %73, %74"

#define ORIEL_TILE(t) "+f"(sums[t][0]), "+f"(sums[t][1]), "+f"(sums[t][2]), "+f"(sums[t][3]), \
                      "+f"(sums[t][4]), "+f"(sums[t][5]), "+f"(sums[t][6]), "+f"(sums[t][7])
#define ORIEL_SUMS_16 ORIEL_TILE(0)
#define ORIEL_SUMS_32 ORIEL_SUMS_16, ORIEL_TILE(1)
#define ORIEL_SUMS_64 ORIEL_SUMS_32, ORIEL_TILE(2), ORIEL_TILE(3)
#define ORIEL_SUMS_96 ORIEL_SUMS_64, ORIEL_TILE(4), ORIEL_TILE(5)
#define ORIEL_SUMS_128 ORIEL_SUMS_96, ORIEL_TILE(6), ORIEL_TILE(7)
#define ORIEL_SUMS_144 ORIEL_SUMS_128, ORIEL_TILE(8)

#define ORIEL_WGMMA(columns, type, transposes)                                             \
    asm volatile("{ .reg .pred adds; setp.ne.u32 adds, %2, 0;\n"                           \
                 "wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32." type "." type     \
                 " {" ORIEL_NAMES_##columns "}, %0, %1, adds, 1, 1, " #transposes ", 0; }" \
                 : "+l"(left), "+l"(right), "+r"(adds), ORIEL_SUMS_##columns)

#define ORIEL_START_PRODUCT(columns)                                                       \
    template <class T, bool TRANSPOSES>                                                    \
    ORIEL_DEVICE void start_product(float (&sums)[(columns) / 16][8], uint64_t left,       \
                                    uint64_t right, uint32_t adds) {                       \
        if (is_f16(T()) && TRANSPOSES) ORIEL_WGMMA(columns, "f16", 1);                     \
        else if (is_f16(T()))          ORIEL_WGMMA(columns, "f16", 0);                     \
        else if (TRANSPOSES)           ORIEL_WGMMA(columns, "bf16", 1);                    \
        else                           ORIEL_WGMMA(columns, "bf16", 0);                    \
    }

ORIEL_START_PRODUCT(16)
ORIEL_START_PRODUCT(32)
ORIEL_START_PRODUCT(64)
ORIEL_START_PRODUCT(96)
ORIEL_START_PRODUCT(128)
ORIEL_START_PRODUCT(144)
// clang-format on

} // namespace internal
} // namespace oriel

#endif
