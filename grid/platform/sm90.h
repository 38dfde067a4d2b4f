// What only Hopper has. nvidia/ defines it for code compiled for sm_90a, and emulator/ for
// the emulator. Addresses are `shared_address`es.
#ifndef ORIEL_GRID_PLATFORM_SM90_H
#define ORIEL_GRID_PLATFORM_SM90_H

#include <oriel/grid/platform/matrix_instructions.h>

namespace oriel {
namespace internal {

// A kernel for Hopper alone has a body only where ORIEL_HAS_SM90A is defined.
template <class Params>
bool has_sm90_body(void (*kernel)(Params));

ORIEL_DEVICE void assume(bool fact);

// The whole wave calls this, and it is true in one lane. The compiler knows that, and so needs no
// loop over the lanes around a copy that follows.
ORIEL_DEVICE bool leads_wave();

// The four waves of a warpgroup give up or claim registers together.
template <int FROM, int TO>
ORIEL_DEVICE void change_registers();

// A barrier for some of a block's waves. Barrier 0 is `sync_block`'s.
template <int THREADS>
ORIEL_DEVICE void sync_some(int barrier);

// As `copy_async`, but a copy that is not wanted reads nothing and writes zeros.
template <int BYTES>
ORIEL_DEVICE void copy_or_zero(uint32_t to, const void *from, bool wanted);

// ---- Barriers in shared memory, 8 bytes each ----------------------------------------------------

ORIEL_DEVICE void create_barrier(uint32_t barrier, int arrivals);
ORIEL_DEVICE void arrive_at(uint32_t barrier);

// Returns when the barrier is past the phase of this parity. A new one is past a phase of parity 1.
ORIEL_DEVICE void wait_at(uint32_t barrier, uint32_t parity);

// The barrier's phase also waits for copies of so many bytes. The thread must not have arrived yet.
ORIEL_DEVICE void expect_bytes(uint32_t barrier, int bytes);

// That, and then `arrive_at`, in one instruction.
ORIEL_DEVICE void arrive_expecting(uint32_t barrier, int bytes);

// As `expect_bytes`, for all the `copy_async`s that this thread has started.
ORIEL_DEVICE void expect_copies(uint32_t barrier);

ORIEL_DEVICE void copy_bulk(uint32_t to, const void *from, int bytes, uint32_t barrier);

// Lets bulk copies and products see what this thread has written to shared memory, or has waited
// for at a barrier.
ORIEL_DEVICE void publish_shared_writes();

// ---- Stores -------------------------------------------------------------------------------------

// The reverse of `load_matrices`. If TRANSPOSED, the rows in memory are the matrices' columns.
template <bool TRANSPOSED>
ORIEL_DEVICE void store_matrices(void *row, const uint32_t (&words)[4]);

// With no branch, so that the loads before it need not wait their turn.
ORIEL_DEVICE void store_global_if(bool wanted, void *to, const uint32_t (&words)[4]);

// ---- Products by a warpgroup, which are asynchronous --------------------------------------------

// An operand as matrix.h lays it out, which to the hardware is K-major with no swizzle. All three
// count slices, and so does whatever is added to `start`.
struct Descriptor {
    uint32_t start, eight_rows;

    ORIEL_DEVICE static Descriptor of(uint32_t first, int eight_rows, int next_slice) {
        return {first | uint32_t(next_slice) << 16, uint32_t(eight_rows)};
    }
    // For a product that transposes, which is M-major with the 128-byte swizzle. A slice is then 8
    // rows of one depth, and slice s of depth k lies at 8 k + (s ^ k). All three are multiples of
    // 64, as the start of shared memory is.
    ORIEL_DEVICE static Descriptor of_runs(uint32_t first, int next_8_depths,
                                           int next_64_rows = 64) {
        return of(first, next_8_depths | 1 << 30, next_64_rows);
    }
    // Likewise for more than 64 rows or columns, where each 64 have their depths together.
    ORIEL_DEVICE static Descriptor of_many_runs(uint32_t first, int next_64) {
        return of(first, 64 | 1 << 30, next_64);
    }
    // K-major with that swizzle: a row is 8 slices, and slice s of row r lies at 8 r + (s ^ r % 8).
    // Rows count from the start of shared memory, so `first` may be that of any.
    ORIEL_DEVICE static Descriptor of_rows(uint32_t first) { return of(first, 64 | 1 << 30, 1); }

    ORIEL_DEVICE uint64_t moved(int slices) const {
        return uint64_t(eight_rows) << 32 | (start + uint32_t(slices));
    }
};

// `start` multiplies 64 x 16 by 16 x COLUMNS. A wave gets 16 of the rows, in the cells of the MMA
// form, and a thread COLUMNS / 2 sums. Unless `adds`, the product replaces them. In tf32 it is
// half as deep, and can transpose neither operand.
template <int COLUMNS>
struct Product;

// Likewise for 16-bit types, with the left operand in registers, as the MMA form holds it. Those
// must not change until the product has been waited for. It transposes the right one, and adds.
template <int COLUMNS>
struct RegisterProduct;

// Products are started between the first two, and are waited for in groups, as copies are.
ORIEL_DEVICE void begin_products();
ORIEL_DEVICE void commit_products();
template <int PENDING>
ORIEL_DEVICE void wait_products();

// Waits for them all, and keeps the compiler from reading their sums before that.
template <int COUNT>
ORIEL_DEVICE void finish_products(float *sums);

} // namespace internal
} // namespace oriel

#ifdef ORIEL_PLATFORM_NVIDIA
#include <oriel/grid/platform/nvidia/sm90.h>
#else
#include <oriel/grid/platform/emulator/sm90.h>
#endif

#endif
