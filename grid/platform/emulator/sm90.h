// The cpu side of sm90.h, which documents these functions and includes this file. A bulk copy lands
// as early as it could, and a product reads its operands as late, so a slot given back too soon
// shows. A missing `publish_shared_writes` does not.
#ifndef ORIEL_GRID_PLATFORM_EMULATOR_SM90_H
#define ORIEL_GRID_PLATFORM_EMULATOR_SM90_H

#define ORIEL_HAS_SM90A 1
#define ORIEL_SM90_LAUNCH_BOUNDS(threads)
#define ORIEL_SM90_IN_PLACE

namespace oriel {
namespace internal {
namespace cpu {

inline char *shared_range(uint32_t address, int bytes) {
    char *first = static_cast<char *>(this_block().shared) + address;
    require_shared(this_block(), first, bytes);
    return first;
}

// The 128-byte swizzle, on an address in slices.
inline uint32_t swizzled(uint32_t slice) {
    return slice ^ slice / 8 % 8;
}

// ---- Barriers -----------------------------------------------------------------------------------

struct Barrier {
    int32_t awaited_bytes;
    uint32_t awaited : 15, arrivals : 15, parity : 1;

    static Barrier &at(uint32_t address) {
        return *reinterpret_cast<Barrier *>(shared_range(address, sizeof(Barrier)));
    }

    void end_phase_if_complete() {
        if (awaited == 0 && awaited_bytes == 0) {
            awaited = arrivals;
            parity ^= 1;
        }
    }
    void arrive() {
        if (awaited == 0)
            fault("more arrivals than a barrier was created for");
        --awaited;
        end_phase_if_complete();
    }
    void receive(int bytes) {
        awaited_bytes -= bytes;
        end_phase_if_complete();
    }
};

// The lanes meet first, so that all of them find the barrier in one state.
ORIEL_OUTLINED void wait_for_some(int barrier, int threads) {
    int &arrivals = block_of_host_thread()->some_arrivals[barrier];
    const int complete = (arrivals++ / threads + 1) * threads;
    sync_wave();
    wait_until([&] { return arrivals >= complete; });
}

// ---- Stores -------------------------------------------------------------------------------------

struct MatrixStoreOperands {
    const uint32_t *words;
    uint16_t *row;
};

template <bool TRANSPOSED>
void store_matrices_in_lanes(void *const *operands, int lanes) {
    const auto of = [&](int lane) { return static_cast<MatrixStoreOperands *>(operands[lane]); };
    for (int lane = 0; lane < lanes; lane++) {
        require_aligned(of(lane)->row, 16);
        for (int place = 0; place < 8; place++) {
            const Seat seat =
                TRANSPOSED ? MmaSeats::sum(place, lane % 8) : MmaSeats::sum(lane % 8, place);
            of(lane)->row[place] = uint16_t(of(seat.lane)->words[lane / 8] >> seat.item * 16);
        }
    }
}

// ---- Products -----------------------------------------------------------------------------------

// Element [i][k] of an operand, by the descriptor's fields and layouts in NVIDIA's PTX manual.
inline uint32_t operand_at(uint64_t descriptor, Factor factor, bool is_transposed, int i, int k) {
    const auto field = [&](int bit) { return int(descriptor >> bit & 0x3fff); };
    const int start = field(0), leading = field(16), stride = field(32);
    const bool is_swizzled = descriptor >> 62 == 1;
    const int run = start + i / 64 * leading + k / 8 * stride + k % 8 * 8;
    const uint32_t slice = is_transposed ? swizzled(run + i % 64 / 8)
                           : is_swizzled ? swizzled(start + i / 8 * stride + i % 8 * 8 + k / 8)
                                         : start + i / 8 * stride + i % 8 + k / 8 * leading;
    const int element = (is_transposed ? i : k) % 8;
    return factor_in(reinterpret_cast<const uint32_t *>(shared_range(16 * slice, 16))[element / 2],
                     element % 2, factor);
}

// This wave's 16 rows of the product that is `number` in each lane's queue.
inline void multiply_in_wave(void *const *threads, int number) {
    const auto thread = [&](int lane) { return static_cast<Thread *>(threads[lane]); };
    const AsyncProduct &p = thread(0)->products.items[number];
    const int first_row = int(thread(0) - this_block().threads) / MmaSeats::lanes % 4 * 16;
    const auto sum_at = [&](int i, int j) -> float & {
        const Seat seat = MmaSeats::sum(i, j % 8);
        return thread(seat.lane)->products.items[number].sums[j / 8 * 4 + seat.item];
    };
    const auto left_at = [&](int i, int k) {
        if (!p.left_words)
            return operand_at(p.left, p.factor, p.transposes_left, first_row + i, k);
        const uint32_t *words = thread(i % 8 * 4 + k % 8 / 2)->products.items[number].left_words;
        return factor_in(words[i / 8 + k / 8 * 2], k % 2, p.factor);
    };
    MatrixProduct product;
    product.has_f16 = p.factor == Factor::f16;
    for (int i = 0; i < 16; i++)
        for (int k = 0; k < 16; k++)
            product.left[i][k] = left_at(i, k);
    for (int first = 0; first < p.columns; first += 16) {
        product.columns = p.columns - first < 16 ? p.columns - first : 16;
        for (int j = 0; j < product.columns; j++)
            for (int k = 0; k < 16; k++)
                product.right[j][k] =
                    operand_at(p.right, p.factor, p.transposes_right, first + j, k);
        for (int i = 0; i < 16; i++)
            for (int j = 0; j < product.columns; j++)
                product.sums[i][j] = p.adds ? sum_at(i, first + j) : 0;
        accumulate<HopperAdder>(product);
        for (int i = 0; i < 16; i++)
            for (int j = 0; j < product.columns; j++)
                sum_at(i, first + j) = product.sums[i][j];
    }
}

template <int PENDING>
void finish_products_in_lanes(void *const *threads, int lanes) {
    const int due = static_cast<Thread *>(threads[0])->products.due(PENDING);
    for (int number = 0; number < due; number++)
        multiply_in_wave(threads, number);
    for (int lane = 0; lane < lanes; lane++)
        static_cast<Thread *>(threads[lane])->products.drop(due);
}

ORIEL_OUTLINED void start_product(const AsyncProduct &product) {
    running_thread().products.append() = product;
}

} // namespace cpu

template <class Params>
bool has_sm90_body(void (*)(Params)) {
    return true;
}

ORIEL_DEVICE void assume(bool fact) {
    if (!fact)
        cpu::fault("what it assumes is false");
}

ORIEL_DEVICE uint32_t shared_address(const void *pointer) {
    return uint32_t(static_cast<const char *>(pointer) - shared_memory<char>());
}

ORIEL_DEVICE bool leads_wave() {
    return threadIdx.x % wave_size() == 0;
}

template <int FROM, int TO>
ORIEL_DEVICE void change_registers() {}

template <int THREADS>
ORIEL_DEVICE void sync_some(int barrier) {
    cpu::wait_for_some(barrier, THREADS);
}

template <int BYTES>
ORIEL_DEVICE void copy_or_zero(uint32_t to, const void *from, bool wanted) {
    alignas(16) static const char zeros[16] = {};
    copy_async<BYTES>(cpu::shared_range(to, BYTES), wanted ? from : zeros, true);
}

ORIEL_DEVICE void create_barrier(uint32_t barrier, int arrivals) {
    cpu::Barrier::at(barrier) = {0, uint32_t(arrivals), uint32_t(arrivals), 0};
}

ORIEL_DEVICE void arrive_at(uint32_t barrier) {
    cpu::Barrier::at(barrier).arrive();
}

ORIEL_DEVICE void wait_at(uint32_t barrier, uint32_t parity) {
    cpu::wait_until([&] { return cpu::Barrier::at(barrier).parity != parity; });
}

ORIEL_DEVICE void expect_bytes(uint32_t barrier, int bytes) {
    cpu::Barrier::at(barrier).awaited_bytes += bytes;
}

ORIEL_DEVICE void arrive_expecting(uint32_t barrier, int bytes) {
    expect_bytes(barrier, bytes);
    arrive_at(barrier);
}

ORIEL_DEVICE void expect_copies(uint32_t) {
    commit_copies();
    wait_copies<0>();
}

ORIEL_DEVICE void copy_bulk(uint32_t to, const void *from, int bytes, uint32_t barrier) {
    expect_bytes(barrier, bytes);
    cpu::require_aligned(from, 16);
    memcpy(cpu::shared_range(to, bytes), from, size_t(bytes));
    cpu::Barrier::at(barrier).receive(bytes);
}

ORIEL_DEVICE void publish_shared_writes() {}

template <bool TRANSPOSED>
ORIEL_DEVICE void store_matrices(void *row, const uint32_t (&words)[4]) {
    cpu::MatrixStoreOperands operands = {words, static_cast<uint16_t *>(row)};
    cpu::execute_in_wave(cpu::store_matrices_in_lanes<TRANSPOSED>, &operands);
}

ORIEL_DEVICE void store_global_if(bool wanted, void *to, const uint32_t (&words)[4]) {
    if (wanted)
        store_global(to, words);
}

template <int COLUMNS>
struct Product {
    template <class T, bool TRANSPOSES_LEFT, bool TRANSPOSES_RIGHT = false>
    static void start(float *sums, uint64_t left, uint64_t right, bool adds) {
        cpu::start_product({sums, left, right, COLUMNS, cpu::factor_of<T>(), TRANSPOSES_LEFT,
                            TRANSPOSES_RIGHT, adds, nullptr});
    }
};

template <int COLUMNS>
struct RegisterProduct {
    template <class T>
    static void start(float *sums, const uint32_t *left, uint64_t right) {
        cpu::start_product({sums, 0, right, COLUMNS, cpu::factor_of<T>(), false, true, true, left});
    }
};

ORIEL_DEVICE void begin_products() {}

ORIEL_DEVICE void commit_products() {
    cpu::running_thread().products.close_group();
}

template <int PENDING>
ORIEL_DEVICE void wait_products() {
    cpu::execute_in_wave(cpu::finish_products_in_lanes<PENDING>, &cpu::running_thread());
}

template <int COUNT>
ORIEL_DEVICE void finish_products(float *) {
    wait_products<0>();
}

} // namespace internal
} // namespace oriel

#endif
