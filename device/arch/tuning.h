/* Internal. Finds the tuning record of a device. */
#ifndef ORIEL_DEVICE_ARCH_TUNING_H
#define ORIEL_DEVICE_ARCH_TUNING_H

#include <oriel/device/arch/cdna.h>
#include <oriel/device/arch/hopper.h>
#include <oriel/device/arch/nvidia.h>
#include <oriel/device/arch/rdna.h>

static inline oriel_tuning oriel_family_tuning(const oriel_device_limits *device) {
    switch (device->family) {
    case ORIEL_GPU_HOPPER:
        return oriel_hopper_tuning();
    case ORIEL_GPU_CDNA:
        return oriel_cdna_tuning();
    case ORIEL_GPU_RDNA:
        return oriel_rdna_tuning();
    case ORIEL_GPU_OTHER_NVIDIA:
        break;
    }
    return oriel_nvidia_tuning(device->shared_bytes);
}

/* Its family's record, with budgets within the device's own limit, and the last cache filled in. */
static inline oriel_tuning oriel_tuning_of(const oriel_device_limits *device) {
    oriel_tuning t = oriel_family_tuning(device);
    int *const budgets[] = {&t.block_shared_bytes, &t.large_shared_bytes, &t.staged_shared_bytes,
                            &t.dense_stage_bytes};
    for (size_t i = 0; i < sizeof budgets / sizeof *budgets; i++)
        if (*budgets[i] > device->shared_bytes)
            *budgets[i] = device->shared_bytes;
    if (t.last_cache_bytes == 0)
        t.last_cache_bytes = device->l2_bytes;
    return t;
}

#endif
