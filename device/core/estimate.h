// Internal. How long a launch should take, from counts of what it does. Methods compare their
// possible tiles by it, and selection compares methods.
//
// What is counted, such as a window's loads, follows from the problem. What each of those costs is
// a property of the kernel, and stands in a struct named `...Costs` beside its method. Those
// figures are fitted to Hopper's times for drawn problems, each under many tiles, so a figure also
// stands for what the model leaves out. The rates of the GPU itself are in its tuning record.
#ifndef ORIEL_DEVICE_CORE_ESTIMATE_H
#define ORIEL_DEVICE_CORE_ESTIMATE_H

#include <oriel/device/core/footprint.h>
#include <oriel/device/core/sizing.h>

namespace oriel {
namespace internal {

// The input and the results, which must all pass through memory once.
inline double memory_bytes(const oriel_problem &p) {
    const auto bytes = [](oriel_dtype dtype) { return double(oriel_facts_of(dtype).bytes); };
    return double(p.samples * p.in_channels * oriel_in_volume(&p)) * bytes(p.dtype) +
           double(oriel_outputs(&p)) * (bytes(p.result_dtype) + bytes(p.index_dtype));
}

// The time of two things that overlap, but not perfectly.
inline double overlapped(double a, double b) {
    return sqrt(sqrt(a * a * a * a + b * b * b * b));
}

// What a launch does.
struct Work {
    double blocks;
    int threads, shared_bytes;
    int resident_threads; // that a compute unit's registers hold

    // Of one block.
    double instructions; // that its waves issue
    double longest;      // that its busiest thread goes through
    double waits;        // for global memory, one after another
    double l1_clocks;    // of shared memory and the L1
    double l2_bytes;

    // Counts `each` instructions for each of `items`, which the threads take in turn.
    void add_loop(double items, double each, int lanes) {
        instructions += ceil(items / lanes) * each;
        longest += turns(items) * each;
    }
    double turns(double items) const { return ceil(items / threads); }

    // A block does all that has been counted so many times.
    void repeat(double times) {
        instructions *= times;
        longest *= times;
        waits *= times;
        l1_clocks *= times;
        l2_bytes *= times;
    }
};

// The blocks whose shared memory a compute unit holds at once. It keeps some for each.
inline int blocks_by_memory(int shared_bytes, const oriel_tuning &t) {
    return most(least(t.unit_shared_bytes / (shared_bytes + 1024), 32), 1);
}

// Likewise, with regard to its registers too.
inline int resident_blocks(const Work &work, const oriel_tuning &t) {
    return least(most(work.resident_threads / work.threads, 1),
                 blocks_by_memory(work.shared_bytes, t));
}

// Whether such blocks would leave a compute unit too few waves to hide its waits.
inline bool starves(int threads, int shared_bytes, const oriel_problem &p) {
    return blocks_by_memory(shared_bytes, p.tuning) * threads <
           p.tuning.fewest_waves * p.device.wave_size;
}

// A block with at least `busy` threads, for a kernel whose registers may allow only the fewest
// waves that a compute unit should have. Whole blocks add up to those.
inline int threads_for(int busy, const oriel_problem &p) {
    int waves = ceil_div(busy, p.device.wave_size);
    while (waves < p.tuning.fewest_waves && p.tuning.fewest_waves % waves != 0)
        waves++;
    return waves * p.device.wave_size;
}

// Memory, the L2, the schedulers, the L1 and latency each set a floor. They overlap, but not
// perfectly, so the estimate is the norm of those.
inline double microseconds(const Work &work, const oriel_problem &p) {
    constexpr double block_start_clocks = 220, l1_overlap = 0.82, starving_penalty = 8;
    const oriel_tuning &t = p.tuning;
    const double units = p.device.compute_units, clock = t.clocks_per_microsecond;
    const int resident = resident_blocks(work, t);
    const double turns = ceil(work.blocks / units);
    const double rounds = turns <= resident ? 1 : turns / resident + 1;
    const double latency =
        block_start_clocks + work.waits * t.wait_clocks + work.longest * t.instruction_clocks;
    const double floors[] = {memory_bytes(p) / (units * t.bytes_per_microsecond),
                             work.blocks * work.l2_bytes / (units * t.l2_bytes_per_microsecond),
                             turns * work.instructions / (t.instructions_per_clock * clock),
                             turns * work.l1_clocks * l1_overlap / clock, rounds * latency / clock};
    double sum = 0;
    for (const double floor : floors)
        sum += floor * floor * floor;
    const double first_load_and_last_store = 2 * t.wait_clocks / clock;
    return (t.launch_microseconds + first_load_and_last_store + cbrt(sum)) *
           (starves(work.threads, work.shared_bytes, p) ? starving_penalty : 1);
}

} // namespace internal
} // namespace oriel

#endif
