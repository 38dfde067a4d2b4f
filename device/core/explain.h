/* Internal. Says why a plan has its instance. */
#ifndef ORIEL_DEVICE_CORE_EXPLAIN_H
#define ORIEL_DEVICE_CORE_EXPLAIN_H

#include <oriel/device/core/plan.h>

/* Text that is cut off at the end of its buffer, as snprintf's is. */
typedef struct oriel_text {
    char *start;
    size_t size, length; /* The length counts what did not fit too. */
} oriel_text;

__attribute__((format(printf, 2, 3))) static inline void oriel_print(oriel_text *text,
                                                                     const char *format, ...) {
    const size_t room = text->length < text->size ? text->size - text->length : 0;
    va_list arguments;
    va_start(arguments, format);
    text->length +=
        (size_t)vsnprintf(room ? text->start + text->length : NULL, room, format, arguments);
    va_end(arguments);
}

static inline const char *oriel_ground_text(oriel_ground ground) {
    switch (ground) {
    case ORIEL_BY_SUITING:
        return "it is the first that suits the problem";
    case ORIEL_BY_ESTIMATE:
        return "none of its kind suits the problem, and it has the lowest estimate of those";
    case ORIEL_BY_FALLING_BACK:
        return "none suits the problem or has an estimate, and it is the last fallback";
    case ORIEL_BY_NAME:
        return "selection.instance names it";
    case ORIEL_BY_TIMING:
        return "it was the fastest when timed";
    case ORIEL_BY_LAST_RESORT:
        break;
    }
    return "none suits the problem, has an estimate or is a fallback";
}

static inline void oriel_print_verdict(oriel_text *text, const oriel_instance *instance,
                                       const oriel_problem *p) {
    const char *refusal = oriel_refusal_of(instance, p);
    if (refusal) {
        oriel_print(text, "  %s: needs %s\n", instance->name, refusal);
        return;
    }
    const bool suits = instance->suits && instance->suits(p);
    oriel_print(text, "  %s: %s", instance->name, suits ? "suits" : "supports");
    if (instance->estimate)
        oriel_print(text, ", estimated at %.1f us", instance->estimate(p));
    oriel_print(text, "%s\n", instance->is_fallback ? ", and is a fallback" : "");
}

/* As `oriel_plan_explain`. */
static inline size_t oriel_print_choice(const oriel_plan *plan, char *start, size_t size) {
    oriel_text text = {start, start ? size : 0, 0};
    if (text.size > 0)
        *start = 0;
    if (!plan)
        return 0;
    const oriel_problem *p = &plan->description.problem;
    oriel_print(&text, "%s was chosen: %s.\nThe tuning is for %s GPUs, and is %s.\n",
                plan->choice.instance->name, oriel_ground_text(plan->choice.ground), p->tuning.name,
                p->tuning.is_measured ? "measured" : "reasoned, not measured");
    for (int i = 0; i < oriel_instance_count(&plan->table); i++)
        oriel_print_verdict(&text, oriel_instance_at(&plan->table, i), p);
    return text.length;
}

#endif
