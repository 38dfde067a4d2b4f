// The emulator's scheduler: which GPU thread runs next, and on which fiber.
//
// Blocks run one after another. Within a block, one wave runs all the way to the next barrier
// before another starts, and within a wave, one lane runs all the way to the next wave-wide
// instruction. That is the least forgiving schedule a GPU could choose, so a missing barrier shows.
//
// A fiber runs thread after thread until one has to wait, and only then is another fiber needed.
#ifndef ORIEL_GRID_PLATFORM_EMULATOR_SCHEDULER_H
#define ORIEL_GRID_PLATFORM_EMULATOR_SCHEDULER_H

#include <oriel/grid/platform/emulator/device.h>
#include <oriel/grid/platform/emulator/fiber.h>
#include <oriel/grid/platform/emulator/queues.h>

#include <stdio.h>

struct dim3 {
    uint32_t x, y, z;
    constexpr dim3(uint32_t along_x = 1, uint32_t along_y = 1, uint32_t along_z = 1)
        : x(along_x), y(along_y), z(along_z) {}
};

namespace oriel {
namespace internal {
namespace cpu {

const int POISON = 0xff; // A NaN in every floating type.

struct Launch {
    void (*call)(const void *closure); // Runs the kernel as the current thread.
    const void *closure;
    dim3 grid, block;
    size_t shared_bytes;
};

// An instruction that a whole wave executes at once, such as a shuffle or a matrix product. It
// gets each lane's operands, and leaves the results there.
typedef void (*WaveInstruction)(void *const *operands, int lanes);

struct Thread {
    dim3 index;
    bool finished;
    Fiber *fiber; // Null until it starts.
    Queue<AsyncCopy> copies;
    Queue<AsyncProduct> products;
    Queue<AsyncStore> stores;
};

// Big and costly to set up, so it serves every block of a launch, and later launches too.
struct Block {
    Launch launch;
    oriel_cpu_settings settings;
    dim3 index;
    void *shared;

    int thread_count, wave_count;
    Thread threads[ORIEL_CPU_MAX_THREADS];
    Thread *running;
    int at_barrier;

    // For `wait_until`: what threads have done in this round, and in the last.
    bool is_polling, has_moved, was_polling;
    int some_arrivals[16]; // At each of Hopper's barriers for some of the waves.

    // The wave whose turn it is.
    int wave_turn, lane_turn;
    int wave_order[ORIEL_CPU_MAX_THREADS / 32], lane_order[ORIEL_CPU_MAX_WAVE_SIZE];
    uint32_t random;
    WaveInstruction instruction;
    void *operands[ORIEL_CPU_MAX_WAVE_SIZE];
    int at_instruction;

    Fiber host;
    Fiber fibers[ORIEL_CPU_MAX_THREADS];
    Fiber *idle_fibers[ORIEL_CPU_MAX_THREADS];
    int fiber_count, idle_count;

    Block *next_spare;
};

inline Block *&block_of_host_thread() {
    static __thread Block *block;
    return block;
}

// Constant while a GPU thread lives, so the compiler may merge the calls.
__attribute__((const)) ORIEL_OUTLINED const Block &this_block() {
    return *block_of_host_thread();
}
__attribute__((const)) ORIEL_OUTLINED const Thread &this_thread() {
    return *block_of_host_thread()->running;
}

inline Thread &running_thread() {
    return *block_of_host_thread()->running;
}

// Ends the program for what would be a fault, a hang or undefined on a GPU.
[[noreturn]] ORIEL_OUTLINED void fault(const char *what) {
    const Block &block = *block_of_host_thread();
    const dim3 &thread = block.running->index;
    fprintf(stderr, "oriel: emulated kernel, block (%u, %u, %u), thread (%u, %u, %u): %s\n",
            block.index.x, block.index.y, block.index.z, thread.x, thread.y, thread.z, what);
    abort();
}

// ---- Whose turn it is ---------------------------------------------------------------------------

// Counts through `lengths` with x fastest. False when it wraps round to zero.
inline bool advance(dim3 &index, const dim3 &lengths) {
    if (++index.x < lengths.x)
        return true;
    index.x = 0;
    if (++index.y < lengths.y)
        return true;
    index.y = 0;
    if (++index.z < lengths.z)
        return true;
    index.z = 0;
    return false;
}

inline void choose_order(Block &block, int *order, int count) {
    for (int i = 0; i < count; ++i)
        order[i] = block.settings.order == ORIEL_CPU_REVERSE ? count - 1 - i : i;
    if (block.settings.order != ORIEL_CPU_SHUFFLED)
        return;
    for (int i = 1; i < count; ++i) {
        block.random = block.random * 1664525u + 1013904223u;
        const uint32_t other = (block.random >> 16) % static_cast<uint32_t>(i + 1);
        order[i] = order[other];
        order[other] = i;
    }
}

// A round takes every thread from one barrier to the next.
inline void begin_round(Block &block) {
    if (block.is_polling && !block.has_moved)
        fault("deadlock: threads wait at a barrier that nothing is left to complete");
    block.was_polling = block.is_polling;
    block.is_polling = block.has_moved = false;
    choose_order(block, block.wave_order, block.wave_count);
    choose_order(block, block.lane_order, block.settings.wave_size);
    block.wave_turn = block.lane_turn = block.at_barrier = 0;
}

inline void begin_block(Block &block) {
    for (int i = 0; i < block.thread_count; ++i) {
        Thread &thread = block.threads[i];
        thread.finished = false;
        thread.fiber = nullptr;
        thread.copies.count = thread.products.count = thread.stores.count = 0;
    }
    memset(block.some_arrivals, 0, sizeof block.some_arrivals);
    if (block.shared)
        memset(block.shared, POISON, block.launch.shared_bytes);
    begin_round(block);
}

// Null once every lane has finished or reached the barrier.
inline Thread *next_in_wave(Block &block) {
    const int size = block.settings.wave_size;
    const int first = block.wave_order[block.wave_turn] * size;
    const int lanes = block.thread_count - first < size ? block.thread_count - first : size;
    for (;;) {
        while (block.lane_turn < size) {
            const int lane = block.lane_order[block.lane_turn++];
            if (lane < lanes && !block.threads[first + lane].finished)
                return &block.threads[first + lane];
        }
        block.lane_turn = 0;
        if (block.at_instruction == 0)
            return nullptr;
        if (block.at_instruction != lanes)
            fault("deadlock: part of the wave waits at a wave-wide instruction, and the rest has "
                  "returned or waits at a barrier");
        block.instruction(block.operands, lanes);
        block.at_instruction = 0;
    }
}

// Null once the grid is done. As on a GPU, a barrier does not wait for threads that have returned.
inline Thread *next_in_grid(Block &block) {
    for (;;) {
        for (; block.wave_turn < block.wave_count; ++block.wave_turn)
            if (Thread *thread = next_in_wave(block))
                return thread;
        if (block.at_barrier > 0)
            begin_round(block);
        else if (advance(block.index, block.launch.grid))
            begin_block(block);
        else
            return nullptr;
    }
}

// ---- Threads on fibers --------------------------------------------------------------------------

inline void run_threads(Fiber &self);

inline Fiber *take_fiber(Block &block) {
    if (block.idle_count > 0)
        return block.idle_fibers[--block.idle_count];
    Fiber &fiber = block.fibers[block.fiber_count++];
    if (!create_fiber(fiber, run_threads))
        fault("no memory for its stack");
    return &fiber;
}

// Leaves `self` for the next thread's fiber, or for the host when the grid is done.
inline void pass_turn(Block &block, Fiber &self) {
    Thread *next = block.running = next_in_grid(block);
    if (next && !next->fiber)
        next->fiber = take_fiber(block);
    Fiber &target = next ? *next->fiber : block.host;
    if (&target != &self)
        switch_fiber(self, target);
}

// A fiber that has just gone idle is the first to be taken, so a thread that never waits costs no
// switch.
inline void run_threads(Fiber &self) {
    Block &block = *block_of_host_thread();
    for (;;) {
        block.launch.call(block.launch.closure);
        if (block.running->stores.count > 0)
            fault("it returned while a box was being stored");
        block.running->finished = true;
        block.idle_fibers[block.idle_count++] = &self;
        pass_turn(block, self);
    }
}

inline void wait_for_next_round(Block &block) {
    ++block.at_barrier;
    pass_turn(block, *block.running->fiber);
}

// A thread that polled in the last round has yet to come here.
ORIEL_OUTLINED void wait_at_barrier() {
    Block &block = *block_of_host_thread();
    do
        wait_for_next_round(block);
    while (block.was_polling);
}

// For barriers that only some threads use. The thread runs on for as long as it can.
template <class Condition>
void wait_until(const Condition &holds) {
    Block &block = *block_of_host_thread();
    block.has_moved = true;
    while (!holds()) {
        block.is_polling = true;
        wait_for_next_round(block);
    }
    block.has_moved = true;
}

// Returns when every lane of the wave has come here, and the instruction has run.
inline void execute_in_wave(WaveInstruction instruction, void *operands) {
    Block &block = *block_of_host_thread();
    if (block.at_instruction++ > 0 && block.instruction != instruction)
        fault("deadlock: the lanes of a wave wait at different wave-wide instructions");
    block.instruction = instruction;
    block.operands[(block.running - block.threads) % block.settings.wave_size] = operands;
    pass_turn(block, *block.running->fiber);
}

// Runs the whole of `block.launch`, which is within the device's limits.
inline void run_grid(Block &block) {
    const dim3 &lengths = block.launch.block;
    block.thread_count = static_cast<int>(lengths.x * lengths.y * lengths.z);
    block.wave_count = (block.thread_count - 1) / block.settings.wave_size + 1;
    dim3 index(0, 0, 0);
    for (int i = 0; i < block.thread_count; ++i, advance(index, lengths))
        block.threads[i].index = index;
    block.index = dim3(0, 0, 0);
    block.random = 1; // The same shuffles each time, so that a failure can be repeated.

    block_of_host_thread() = &block;
    begin_block(block);
    pass_turn(block, block.host);
    block_of_host_thread() = nullptr;
}

} // namespace cpu
} // namespace internal
} // namespace oriel

#endif
