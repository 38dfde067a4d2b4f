// Launching on the emulator: a GPU's limits, and the memory that a launch needs. The kernel runs
// at once on the calling thread, so streams have nothing to order.
#ifndef ORIEL_GRID_PLATFORM_EMULATOR_LAUNCH_H
#define ORIEL_GRID_PLATFORM_EMULATOR_LAUNCH_H

#include <oriel/grid/platform/emulator/scheduler.h>
#include <oriel/grid/platform/emulator/state.h>

#include <pthread.h>

namespace oriel {
namespace internal {
namespace cpu {

inline bool within(uint64_t length, uint64_t limit) {
    return length >= 1 && length <= limit;
}

inline oriel_cpu_error check_limits(const Launch &launch, const oriel_cpu_settings &settings) {
    const dim3 &grid = launch.grid, &block = launch.block;
    if (!within(block.x, ORIEL_CPU_MAX_THREADS) || !within(block.y, ORIEL_CPU_MAX_THREADS) ||
        !within(block.z, ORIEL_CPU_MAX_BLOCK_Z) ||
        block.x * block.y * block.z > ORIEL_CPU_MAX_THREADS)
        return ORIEL_CPU_BAD_BLOCK;
    if (!within(grid.x, ORIEL_CPU_MAX_GRID_X) || !within(grid.y, ORIEL_CPU_MAX_GRID_YZ) ||
        !within(grid.z, ORIEL_CPU_MAX_GRID_YZ))
        return ORIEL_CPU_BAD_GRID;
    // AMD counts each axis in threads, in 32 bits. Only x can pass that.
    if (static_cast<uint64_t>(grid.x) * block.x > UINT32_MAX)
        return ORIEL_CPU_BAD_GRID;
    if (launch.shared_bytes > static_cast<size_t>(oriel_cpu_shared_bytes(&settings)))
        return ORIEL_CPU_BAD_SHARED_BYTES;
    return ORIEL_CPU_SUCCESS;
}

// Blocks that no launch is using. There are as many as there have been launches at one time.
struct SpareBlocks {
    pthread_mutex_t mutex;
    Block *first;
};

inline SpareBlocks &spare_blocks() {
    static SpareBlocks spares = {PTHREAD_MUTEX_INITIALIZER, nullptr};
    return spares;
}

inline Block *borrow_block() {
    SpareBlocks &spares = spare_blocks();
    pthread_mutex_lock(&spares.mutex);
    Block *block = spares.first;
    if (block)
        spares.first = block->next_spare;
    pthread_mutex_unlock(&spares.mutex);
    return block ? block : static_cast<Block *>(calloc(1, sizeof(Block)));
}

inline void return_block(Block *block) {
    SpareBlocks &spares = spare_blocks();
    pthread_mutex_lock(&spares.mutex);
    block->next_spare = spares.first;
    spares.first = block;
    pthread_mutex_unlock(&spares.mutex);
}

ORIEL_OUTLINED oriel_cpu_error run_launch(const Launch &launch) {
    oriel_cpu_settings settings;
    if (const oriel_cpu_error error = oriel_cpu_read_settings(&settings))
        return error;
    if (const oriel_cpu_error error = check_limits(launch, settings))
        return error;
    if (const oriel_cpu_error error = oriel_cpu_admit_launch())
        return error;

    // Exactly the size asked for, so that AddressSanitizer sees the first byte too many.
    void *shared = nullptr;
    if (launch.shared_bytes > 0 && posix_memalign(&shared, 16, launch.shared_bytes) != 0)
        return ORIEL_CPU_OUT_OF_MEMORY;
    Block *block = borrow_block();
    if (block) {
        block->launch = launch;
        block->settings = settings;
        block->shared = shared;
        run_grid(*block);
        return_block(block);
    }
    free(shared);
    return block ? ORIEL_CPU_SUCCESS : ORIEL_CPU_OUT_OF_MEMORY;
}

template <class Params>
struct KernelCall {
    void (*kernel)(Params);
    const Params &params;

    static void run(const void *closure) {
        const KernelCall &call = *static_cast<const KernelCall *>(closure);
        call.kernel(call.params);
    }
};

} // namespace cpu
} // namespace internal
} // namespace oriel

#endif
