#include "ledger.h"

#include "problem.h"
#include "suite.h"

#include <stdlib.h>
#include <string.h>

static struct ledger_entry *find_entry(const run_ledger *ledger, const char *name) {
    for (int i = 0; i < ledger->count; i++)
        if (strcmp(ledger->entries[i].name, name) == 0)
            return &ledger->entries[i];
    return NULL;
}

run_ledger ledger_create(int runs_each) {
    run_ledger ledger = {.runs_each = runs_each};
    int total = 0;
    while (oriel_instance_name(total))
        total++;
    ledger.entries = allocate_filled((size_t)total * sizeof *ledger.entries, 0);
    const bool lacks_hopper = reason_to_skip_hopper() != NULL;
    for (int number = 0; number < total; number++) {
        const char *name = oriel_instance_name(number);
        if (!find_entry(&ledger, name) && !(lacks_hopper && strstr(name, "_sm90")))
            ledger.entries[ledger.count++].name = name;
    }
    return ledger;
}

void ledger_destroy(const run_ledger *ledger) {
    free(ledger->entries);
}

const char *ledger_pay_next(run_ledger *ledger, const oriel_plan *plan, int *next) {
    const char *name = NULL;
    while ((name = oriel_plan_candidate(plan, (*next)++)) != NULL) {
        struct ledger_entry *entry = find_entry(ledger, name);
        if (!entry)
            continue;
        if (++entry->runs == ledger->runs_each)
            *entry = ledger->entries[--ledger->count];
        break;
    }
    return name;
}
