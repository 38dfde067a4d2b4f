/* Internal. Which instance a problem gets. */
#ifndef ORIEL_DEVICE_CORE_SELECTION_H
#define ORIEL_DEVICE_CORE_SELECTION_H

#include <oriel/device/core/instance.h>

/* Why an instance was chosen. */
typedef enum oriel_ground {
    ORIEL_BY_SUITING,
    ORIEL_BY_ESTIMATE,
    ORIEL_BY_FALLING_BACK,
    ORIEL_BY_LAST_RESORT,
    ORIEL_BY_NAME,
    ORIEL_BY_TIMING
} oriel_ground;

typedef struct oriel_choice {
    const oriel_instance *instance; /* NULL if there is none */
    oriel_ground ground;
} oriel_choice;

/* Appends what `schedule` writes, under `conditions`. If that is refused, the draft is left as it
 * was and the reason comes back. */
static inline const char *oriel_attempt(void (*schedule)(const oriel_problem *, oriel_draft *),
                                        const oriel_problem *p, unsigned conditions,
                                        oriel_draft *draft) {
    oriel_draft attempt = *draft;
    attempt.conditions = conditions;
    schedule(p, &attempt);
    attempt.conditions = draft->conditions;
    draft->consulted = attempt.consulted;
    if (!attempt.refusal)
        *draft = attempt;
    return attempt.refusal;
}

/* Appends the launches of an instance whose `refusal` is NULL, or else those of its substitute if
 * the run lacks something. Gives the reason if it can do neither. */
static inline const char *oriel_try_instance(const oriel_instance *instance, const oriel_problem *p,
                                             oriel_draft *draft) {
    const unsigned memory = ORIEL_HAS_WORKSPACE | ORIEL_HAS_PACKED_WEIGHT;
    const char *refusal = oriel_attempt(instance->schedule, p, draft->conditions, draft);
    if (refusal && instance->schedule_substitute && (draft->consulted & ~draft->conditions) != 0)
        return oriel_attempt(instance->schedule_substitute, p, draft->conditions & ~memory, draft);
    return refusal;
}

/* NULL if the instance supports the problem, in a run that lacks nothing; else what it needs. */
static inline const char *oriel_refusal_of(const oriel_instance *instance, const oriel_problem *p) {
    oriel_draft draft = oriel_start_draft(NULL, 0, 0, ORIEL_ALL_CONDITIONS);
    const char *refusal = instance->refusal(p);
    return refusal ? refusal : oriel_try_instance(instance, p, &draft);
}

/* An instance's estimate, and its number in the table, which breaks a tie. */
typedef struct oriel_bid {
    double microseconds;
    int number;
} oriel_bid;

/* The lowest bid above `floor`. Its number is -1 if there is none. */
static inline oriel_bid oriel_next_bid(const oriel_table *table, const oriel_problem *p,
                                       oriel_bid floor) {
    oriel_bid best = {0, -1};
    for (int i = 0; i < oriel_instance_count(table); i++) {
        const oriel_instance *instance = oriel_instance_at(table, i);
        if (!instance->estimate || instance->refusal(p))
            continue;
        const oriel_bid bid = {instance->estimate(p), i};
        const bool is_above = bid.microseconds > floor.microseconds ||
                              (bid.microseconds == floor.microseconds && i > floor.number);
        if (is_above && (best.number < 0 || bid.microseconds < best.microseconds))
            best = bid;
    }
    return best;
}

static inline oriel_choice oriel_chosen(const oriel_instance *instance, oriel_ground ground) {
    const oriel_choice choice = {instance, ground};
    return choice;
}

/* Of a list's instances that support the problem, the first that suits it, or else the one with the
 * lowest estimate. It appends the chosen launches. */
static inline oriel_choice oriel_select_among(oriel_instance_list list, const oriel_problem *p,
                                              oriel_draft *draft) {
    for (int i = 0; i < list.count; i++) {
        const oriel_instance *row = &list.items[i];
        if (row->suits && !row->refusal(p) && row->suits(p) && !oriel_try_instance(row, p, draft))
            return oriel_chosen(row, ORIEL_BY_SUITING);
    }
    const oriel_table table = {{list}};
    for (oriel_bid bid = {0, -1}; (bid = oriel_next_bid(&table, p, bid)).number >= 0;)
        if (!oriel_try_instance(&list.items[bid.number], p, draft))
            return oriel_chosen(&list.items[bid.number], ORIEL_BY_ESTIMATE);
    return oriel_chosen(NULL, ORIEL_BY_ESTIMATE);
}

/* The whole selection rule. It takes the choice of the first part of the table that has one; or
 * else the last fallback; or else the last row, which is `naive`. */
static inline oriel_choice oriel_select(const oriel_table *table, const oriel_problem *p,
                                        oriel_draft *draft) {
    for (int part = 0; part < ORIEL_TABLE_PARTS; part++) {
        const oriel_choice choice = oriel_select_among(table->parts[part], p, draft);
        if (choice.instance)
            return choice;
    }
    const int count = oriel_instance_count(table);
    for (int i = count - 1; i >= 0; i--) {
        const oriel_instance *row = oriel_instance_at(table, i);
        if (row->is_fallback && !row->refusal(p) && !oriel_try_instance(row, p, draft))
            return oriel_chosen(row, ORIEL_BY_FALLING_BACK);
    }
    const oriel_instance *last = oriel_instance_at(table, count - 1);
    const bool serves = !last->refusal(p) && !oriel_try_instance(last, p, draft);
    return oriel_chosen(serves ? last : NULL, ORIEL_BY_LAST_RESORT);
}

#endif
