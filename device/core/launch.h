/* Internal. The finished launches that a plan holds, and how a run queues them. They refer to one
 * another by number, so that a plan can be copied as plain bytes. */
#ifndef ORIEL_DEVICE_CORE_LAUNCH_H
#define ORIEL_DEVICE_CORE_LAUNCH_H

#include <oriel/device/core/problem.h>

/* A pointer that is not known until a run: so many bytes into one of its buffers. It is NULL if
 * that buffer is. */
typedef struct oriel_address {
    oriel_role role;
    int64_t offset;
    int64_t step; /* added for each piece of a repeated sequence */
} oriel_address;

/* The pointer that lies `field` bytes into a kernel's parameters takes this address. */
typedef struct oriel_binding {
    size_t field;
    oriel_address address;
} oriel_binding;

/* What a run adds to its plan. */
typedef struct oriel_call {
    const void *buffers[ORIEL_ROLES];
    const void *functor; /* the caller's reducer or epilogue, if the plan has one */
    oriel_stream stream;
    int64_t piece; /* of the repeated sequence that is being queued */
} oriel_call;

typedef struct oriel_launch {
    /* Completes a copy of the stored parameters, and returns the runtime's error code. */
    int (*queue)(const struct oriel_launch *, const unsigned char *stored, const oriel_call *);
    const void *kernel;
    unsigned grid[3], block[3];
    int shared_bytes;
    bool packs_weights, starts_early;

    /* The `sequence` launches from this one on are queued once for each of `pieces`. */
    int sequence;
    int64_t pieces;

    /* Stored are the bindings, then the parameters without the caller's functor, then the hook. */
    size_t stored_at, binding_count, functor_at, functor_bytes;
} oriel_launch;

/* The most that a plan holds, over all its schedules. */
enum { ORIEL_MOST_LAUNCHES = 88, ORIEL_MOST_STORED_BYTES = 60 * 1024 };

typedef struct oriel_launch_store {
    oriel_launch launches[ORIEL_MOST_LAUNCHES];
    unsigned char bytes[ORIEL_MOST_STORED_BYTES];
} oriel_launch_store;

/* The launches of one run, from `first` up to `end`, and the memory that they need. A workspace
 * holds the packed weights, and then the scratch. */
typedef struct oriel_schedule {
    const char *instance;
    int first, end;
    size_t packed_bytes, scratch_bytes;
} oriel_schedule;

static inline size_t oriel_scratch_start(const oriel_schedule *schedule) {
    return (size_t)oriel_round_up((int64_t)schedule->packed_bytes, ORIEL_PACK_BYTES);
}

/* Which of a schedule's launches to queue. */
enum { ORIEL_PACKING = 1, ORIEL_COMPUTING = 2 };

static inline int oriel_queue_sequence(const oriel_launch_store *store, const oriel_launch *first,
                                       unsigned kinds, const oriel_call *call) {
    int error = 0;
    for (const oriel_launch *launch = first; launch < first + first->sequence && !error; launch++)
        if (kinds & (launch->packs_weights ? ORIEL_PACKING : ORIEL_COMPUTING))
            error = launch->queue(launch, store->bytes + launch->stored_at, call);
    return error;
}

/* Stops at the first launch that fails, and returns the runtime's error code. */
static inline int oriel_queue(const oriel_launch_store *store, const oriel_schedule *schedule,
                              unsigned kinds, oriel_call *call) {
    int error = 0;
    for (int i = schedule->first; i < schedule->end && !error; i += store->launches[i].sequence)
        for (call->piece = 0; call->piece < store->launches[i].pieces && !error; call->piece++)
            error = oriel_queue_sequence(store, &store->launches[i], kinds, call);
    return error;
}

#endif
