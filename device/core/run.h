/* Internal. Running a plan: check the buffers, take the schedule that fits them, and queue it. */
#ifndef ORIEL_DEVICE_CORE_RUN_H
#define ORIEL_DEVICE_CORE_RUN_H

#include <oriel/device/core/buffers.h>
#include <oriel/device/core/plan.h>

static inline oriel_status oriel_check_device(const oriel_plan *plan, oriel_reason *why) {
    const int planned = plan->description.problem.device.device;
    int device;
    ORIEL_TRY(oriel_explain_runtime(why, "no GPU can be used", oriel_current_device(&device)));
    if (device != planned)
        return oriel_explain(why, ORIEL_INVALID,
                             "the plan is for device %d, but the current device is %d", planned,
                             device);
    return ORIEL_OK;
}

static inline unsigned oriel_conditions_of(const oriel_call *call) {
    const void *const *b = call->buffers;
    unsigned conditions = 0;
    const uintptr_t starts = (uintptr_t)b[ORIEL_INPUT] | (uintptr_t)b[ORIEL_OUTPUT] |
                             (uintptr_t)b[ORIEL_RESIDUAL] | (uintptr_t)b[ORIEL_GRAD] |
                             (uintptr_t)b[ORIEL_INDICES];
    if (starts % ORIEL_PACK_BYTES == 0)
        conditions |= ORIEL_IS_ALIGNED;
    if ((uintptr_t)b[ORIEL_WEIGHT] % ORIEL_PACK_BYTES == 0)
        conditions |= ORIEL_HAS_ALIGNED_WEIGHT;
    if (b[ORIEL_WORKSPACE])
        conditions |= ORIEL_HAS_WORKSPACE;
    if (b[ORIEL_WORKSPACE] || b[ORIEL_PACKED_WEIGHT])
        conditions |= ORIEL_HAS_PACKED_WEIGHT;
    return conditions;
}

static inline oriel_status oriel_plan_launch(const oriel_plan *plan, const oriel_buffers *given,
                                             const void *functor, oriel_stream stream,
                                             oriel_reason *why) {
    if (!plan || !given)
        return oriel_explain(why, ORIEL_INVALID, "%s is NULL", plan ? "buffers" : "plan");
    ORIEL_TRY(oriel_check_reserved("buffers", given->reserved, sizeof given->reserved, why));
    if (plan->description.info.output_bytes == 0)
        return ORIEL_OK;
    oriel_call call = {{NULL}, functor, stream, 0};
    ORIEL_TRY(oriel_take_buffers(&plan->description, given, call.buffers, why));
    ORIEL_TRY(oriel_check_device(plan, why));

    const oriel_schedule *schedule = &plan->schedules[oriel_conditions_of(&call)];
    const char *workspace = (const char *)call.buffers[ORIEL_WORKSPACE];
    unsigned kinds = ORIEL_COMPUTING;
    if (!call.buffers[ORIEL_PACKED_WEIGHT]) {
        call.buffers[ORIEL_PACKED_WEIGHT] = workspace;
        kinds |= ORIEL_PACKING;
    }
    if (workspace)
        call.buffers[ORIEL_WORKSPACE] = workspace + oriel_scratch_start(schedule);
    return oriel_explain_runtime(why, schedule->instance,
                                 oriel_queue(&plan->store, schedule, kinds, &call));
}

static inline oriel_status oriel_plan_pack(const oriel_plan *plan, const void *weight, void *packed,
                                           oriel_stream stream, oriel_reason *why) {
    if (!plan)
        return oriel_explain(why, ORIEL_INVALID, "plan is NULL");
    if (plan->description.info.packed_weight_bytes == 0)
        return ORIEL_OK;
    ORIEL_TRY(oriel_check_packing(&plan->description, weight, packed, why));
    ORIEL_TRY(oriel_check_device(plan, why));

    oriel_call call = {{NULL}, NULL, stream, 0};
    call.buffers[ORIEL_WEIGHT] = weight;
    call.buffers[ORIEL_PACKED_WEIGHT] = packed;
    const oriel_schedule *schedule = &plan->schedules[oriel_conditions_of(&call)];
    return oriel_explain_runtime(why, schedule->instance,
                                 oriel_queue(&plan->store, schedule, ORIEL_PACKING, &call));
}

#endif
