/* Internal. Planning, shared by the library and by the device headers. */
#ifndef ORIEL_DEVICE_CORE_PLAN_H
#define ORIEL_DEVICE_CORE_PLAN_H

#include <oriel/device/core/operation.h>
#include <oriel/device/core/selection.h>

/* It points to nothing that it owns, so it may be copied. */
struct oriel_plan {
    oriel_description description;
    oriel_table table;
    oriel_choice choice;
    oriel_schedule schedules[ORIEL_ALL_CONDITIONS + 1]; /* by the conditions that hold in a run */
    oriel_launch_store store;
};

static inline oriel_status oriel_explain_runtime(oriel_reason *why, const char *what, int error) {
    if (error == 0)
        return ORIEL_OK;
    (void)oriel_take_pending_error();
    return oriel_explain(why, oriel_runtime_status(error), "%s: %s", what,
                         oriel_runtime_message(error));
}

/* A run that has a workspace always has somewhere to pack its weights. */
static inline bool oriel_can_occur(unsigned conditions) {
    return !(conditions & ORIEL_HAS_WORKSPACE) || (conditions & ORIEL_HAS_PACKED_WEIGHT);
}

/* The one place where a run that lacks something is provided for. It gets the plan's choice if that
 * can serve it, or else the choice's substitute, or else what the selection rule takes. */
static inline const oriel_instance *oriel_schedule_run(const oriel_plan *plan, oriel_draft *draft) {
    const oriel_instance *choice = plan->choice.instance;
    oriel_problem problem = plan->description.problem;
    problem.aligned = (draft->conditions & ORIEL_IS_ALIGNED) != 0;
    if (!choice->refusal(&problem) && !oriel_try_instance(choice, &problem, draft))
        return choice;
    /* No other instance could read the weights that the caller has had this one pack. */
    if (plan->description.info.packed_weight_bytes > 0 &&
        (draft->conditions & ORIEL_HAS_PACKED_WEIGHT))
        return NULL;
    return oriel_select(&plan->table, &problem, draft).instance;
}

/* Fills in the schedules for lesser runs, given the finished draft for a run that lacks nothing.
 * Runs share a schedule if they differ only in conditions that it did not consult. */
static inline bool oriel_schedule_all_runs(oriel_plan *plan, oriel_draft draft) {
    bool is_done[ORIEL_ALL_CONDITIONS + 1] = {false};
    for (int run = ORIEL_ALL_CONDITIONS; run >= 0; run--) {
        if (is_done[run] || !oriel_can_occur(run))
            continue;
        if (run != ORIEL_ALL_CONDITIONS) {
            draft = oriel_start_draft(&plan->store, draft.schedule.end, draft.stored_bytes, run);
            const oriel_instance *instance = oriel_schedule_run(plan, &draft);
            if (!instance)
                return false;
            draft.schedule.instance = instance->name;
        }
        for (int other = 0; other <= run; other++) {
            if (!is_done[other] && ((other ^ run) & draft.consulted) == 0) {
                plan->schedules[other] = draft.schedule;
                is_done[other] = true;
            }
        }
        size_t *workspace_bytes = &plan->description.info.workspace_bytes;
        const size_t bytes = oriel_scratch_start(&draft.schedule) + draft.schedule.scratch_bytes;
        *workspace_bytes = bytes > *workspace_bytes ? bytes : *workspace_bytes;
    }
    const oriel_device_limits *device = &plan->description.problem.device;
    for (int i = 0; i < draft.schedule.end; i++) {
        oriel_launch *launch = &plan->store.launches[i];
        oriel_allow_shared_bytes(launch->kernel, launch->shared_bytes, device);
        launch->starts_early =
            launch->starts_early && oriel_may_start_early(launch->kernel, device);
    }
    return true;
}

/* Schedules every run of a plan. With no instance in `wanted`, the selection rule chooses. */
static inline oriel_status oriel_plan_adopt(oriel_plan *plan, oriel_choice wanted,
                                            oriel_reason *why) {
    const oriel_problem *problem = &plan->description.problem;
    oriel_draft draft = oriel_start_draft(&plan->store, 0, 0, ORIEL_ALL_CONDITIONS);
    if (wanted.instance) {
        const char *refusal = wanted.instance->refusal(problem);
        if (!refusal)
            refusal = oriel_try_instance(wanted.instance, problem, &draft);
        if (refusal)
            return oriel_explain(why, ORIEL_UNSUPPORTED,
                                 "selection.instance is \"%s\", which needs %s",
                                 wanted.instance->name, refusal);
    }
    plan->choice = wanted.instance ? wanted : oriel_select(&plan->table, problem, &draft);
    if (!plan->choice.instance)
        return oriel_explain(why, ORIEL_UNSUPPORTED, "no instance supports this problem");

    oriel_plan_info *info = &plan->description.info;
    info->instance = draft.schedule.instance = plan->choice.instance->name;
    info->packed_weight_bytes = draft.schedule.packed_bytes;
    info->workspace_bytes = 0;
    if (!oriel_schedule_all_runs(plan, draft))
        return oriel_explain(why, ORIEL_UNSUPPORTED,
                             "nothing can stand in for %s in a run that it does not serve",
                             info->instance);
    return ORIEL_OK;
}

/* Completes a plan whose description is filled in. */
static inline oriel_status oriel_plan_choose(oriel_plan *plan, const oriel_operation *operation,
                                             const oriel_selection *selection, oriel_reason *why) {
    ORIEL_TRY(
        oriel_check_reserved("selection", selection->reserved, sizeof selection->reserved, why));
    oriel_problem *problem = &plan->description.problem;
    plan->table = operation->table(problem);
    oriel_choice forced = {NULL, ORIEL_BY_NAME};
    if (selection->instance) {
        forced.instance = oriel_find_instance(&plan->table, selection->instance);
        if (!forced.instance)
            return oriel_explain(why, ORIEL_INVALID,
                                 "selection.instance is \"%.100s\", but this operation has no "
                                 "instance of that name for %s",
                                 selection->instance, oriel_facts_of(problem->dtype).name);
    }
    ORIEL_TRY(
        oriel_explain_runtime(why, "no GPU can be used", oriel_query_device(&problem->device)));
    problem->tuning = oriel_tuning_of(&problem->device);
    problem->copy_bytes = selection->copy_bytes;
    problem->aligned = true;
    problem->samples = oriel_max(problem->samples, 1); /* an empty batch is never launched */
    return oriel_plan_adopt(plan, forced, why);
}

/* Instance `number` of those that support the plan's problem, or NULL. */
static inline const oriel_instance *oriel_plan_supporter(const oriel_plan *plan, int number) {
    for (int i = 0; i < oriel_instance_count(&plan->table); i++) {
        const oriel_instance *instance = oriel_instance_at(&plan->table, i);
        if (!oriel_refusal_of(instance, &plan->description.problem) && number-- == 0)
            return instance;
    }
    return NULL;
}

#endif
