/* Internal. The tuning record of NVIDIA's GPUs other than Hopper. It is reasoned, not measured.
 * Their compute units are much like Hopper's. */
#ifndef ORIEL_DEVICE_ARCH_NVIDIA_H
#define ORIEL_DEVICE_ARCH_NVIDIA_H

#include <oriel/device/arch/hopper.h>

/* `shared_bytes` is the most that a block may have, which is 1 KB less than a compute unit has. */
static inline oriel_tuning oriel_nvidia_tuning(int shared_bytes) {
    oriel_tuning t = oriel_hopper_tuning();
    t.name = "other NVIDIA";
    t.is_measured = false;

    /* The published peaks of an A100 with 40 GB, which has 108 compute units. */
    t.bytes_per_microsecond = 1.555e6 / 108;
    t.flops_per_microsecond = 19.5e6 / 108;
    t.clocks_per_microsecond = 1410;
    t.unit_shared_bytes = 164 * 1024;

    /* Two blocks should share a compute unit, but the flat dense kernel needs 48 KB. */
    const int half = (shared_bytes - 1024) / 2, fewest = 48 * 1024;
    if (t.dense_stage_bytes > half)
        t.dense_stage_bytes = half > fewest ? half : fewest;
    return t;
}

#endif
