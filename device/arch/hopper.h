/* Internal. The tuning record of NVIDIA's Hopper, from measurements on an H100 with 132 compute
 * units. */
#ifndef ORIEL_DEVICE_ARCH_HOPPER_H
#define ORIEL_DEVICE_ARCH_HOPPER_H

#include <oriel/device/arch/record.h>

static inline oriel_tuning oriel_hopper_tuning(void) {
    oriel_tuning t;
    t.name = "Hopper";
    t.is_measured = true;

    /* A compute unit has 228 KB, and keeps 1 KB for each block. */
    t.block_shared_bytes = 55 * 1024;  /* four blocks */
    t.large_shared_bytes = 110 * 1024; /* two */
    t.staged_shared_bytes = 40 * 1024; /* four, with their filters */
    t.dense_stage_bytes = 100 * 1024;  /* two, which is all that registers allow */

    t.last_cache_bytes = 0;
    t.reused_plane_bytes = 8 << 20; /* Short runs slow down beyond this, in an L2 of 50 MB. */

    t.bytes_per_microsecond = 3.0e6 / 132; /* a large copy */
    t.flops_per_microsecond = 52e6 / 132;  /* a large matrix product */
    t.launch_microseconds = 1;             /* a copy of a few KB, in a graph */
    t.clocks_per_microsecond = 1755;
    t.instructions_per_clock = 4; /* one from each scheduler */
    t.unit_shared_bytes = 228 * 1024;

    /* Fitted to the times of drawn problems under many tiles. */
    t.l2_bytes_per_microsecond = 5.3e6 / 132;
    t.instruction_clocks = 2.1;
    t.wait_clocks = 600;

    t.small_output_bytes = 16384; /* Moving so much takes about as long as a launch. */
    t.march_threads = 512;        /* 64 K registers, at about 128 for a thread */
    t.deep_march_threads = 64;    /* two waves */
    t.fewest_waves = 0;           /* The estimates know what fewer cost. */
    t.gather_blocks = 16;         /* twice the 8 blocks of 256 threads that fit at once */
    return t;
}

#endif
