/* Internal. A schedule while it is being planned. Methods write it through schedule.h. */
#ifndef ORIEL_DEVICE_CORE_DRAFT_H
#define ORIEL_DEVICE_CORE_DRAFT_H

#include <oriel/device/core/launch.h>

/* What only a run can tell. A plan has a schedule for every combination of these. */
enum {
    ORIEL_IS_ALIGNED = 1,         /* The large tensors start on ORIEL_PACK_BYTES. */
    ORIEL_HAS_ALIGNED_WEIGHT = 2, /* So do the weights. */
    ORIEL_HAS_WORKSPACE = 4,
    ORIEL_HAS_PACKED_WEIGHT = 8, /* The caller's, or a workspace to pack them into. */
    ORIEL_ALL_CONDITIONS = 15
};

/* Where the problem that is being scheduled has each of its buffers. A problem that is derived
 * from the caller's may have its input or its output in the workspace. */
typedef struct oriel_routes {
    oriel_address of[ORIEL_ROLES];
} oriel_routes;

typedef struct oriel_draft {
    oriel_launch_store *store; /* NULL if the launches are only to be checked */
    size_t stored_bytes;
    oriel_schedule schedule;
    oriel_routes routes;
    unsigned conditions; /* those that hold */
    unsigned consulted;  /* those that the schedule depends on */
    int later_runs;      /* the most schedules that the plan may need after this one */
    bool is_repeating;
    const char *refusal; /* the first thing that the schedule needs and does not have */
} oriel_draft;

/* An empty schedule that follows `launches` launches and `stored_bytes` bytes in the store. */
static inline oriel_draft oriel_start_draft(oriel_launch_store *store, int launches,
                                            size_t stored_bytes, unsigned conditions) {
    oriel_draft draft;
    memset(&draft, 0, sizeof draft);
    draft.store = store;
    draft.stored_bytes = stored_bytes;
    draft.schedule.first = draft.schedule.end = launches;
    draft.conditions = conditions;
    draft.later_runs = (int)conditions; /* They are planned in falling order. */
    draft.consulted = ORIEL_IS_ALIGNED; /* Methods read it from the problem, unseen. */
    for (int role = 0; role < ORIEL_ROLES; role++)
        draft.routes.of[role].role = (oriel_role)role;
    return draft;
}

static inline void oriel_refuse(oriel_draft *draft, const char *need) {
    if (!draft->refusal)
        draft->refusal = need;
}

/* A launch before it is known to be within the device's limits. */
typedef struct oriel_launch_size {
    int64_t grid[3], block[3], shared_bytes;
} oriel_launch_size;

/* The one check of a launch against the device's limits. */
static inline const char *oriel_refuse_size(const oriel_launch_size *size,
                                            const oriel_device_limits *device) {
    if (size->block[0] * size->block[1] * size->block[2] > 1024)
        return "at most 1024 threads in a block";
    if (size->grid[0] > INT32_MAX || size->grid[1] > 65535 || size->grid[2] > 65535)
        return "under 2^31 blocks in a launch";
    if (size->grid[0] * size->block[0] > device->most_grid_threads)
        return "under 2^32 threads in a launch";
    return size->shared_bytes > device->shared_bytes ? "more shared memory than a block has" : NULL;
}

/* Whether a launch that stores `bytes` would leave room for `naive` in every later run. */
static inline bool oriel_has_room(const oriel_draft *draft, size_t bytes) {
    const size_t naive_bytes = 768;
    return draft->schedule.end + draft->later_runs < ORIEL_MOST_LAUNCHES &&
           draft->stored_bytes + bytes + draft->later_runs * naive_bytes <= ORIEL_MOST_STORED_BYTES;
}

/* Appends a launch of this size, and gives the `bytes` bytes in which to store the rest of it.
 * Gives NULL if the draft is refused or has no store. */
static inline unsigned char *oriel_append_launch(oriel_draft *draft, oriel_launch launch,
                                                 const oriel_launch_size *size, size_t bytes,
                                                 const oriel_device_limits *device) {
    oriel_refuse(draft, oriel_refuse_size(size, device));
    if (!oriel_has_room(draft, bytes))
        oriel_refuse(draft, "more launches than a plan holds");
    if (draft->refusal)
        return NULL;
    for (int i = 0; i < 3; i++) {
        launch.grid[i] = (unsigned)size->grid[i];
        launch.block[i] = (unsigned)size->block[i];
    }
    launch.shared_bytes = (int)size->shared_bytes;
    launch.sequence = 1;
    launch.pieces = 1;
    launch.stored_at = draft->stored_bytes;
    draft->stored_bytes += bytes;
    draft->schedule.end++;
    if (!draft->store)
        return NULL;
    draft->store->launches[draft->schedule.end - 1] = launch;
    return draft->store->bytes + launch.stored_at;
}

#endif
