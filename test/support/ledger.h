/* The library's instances that a test still owes a run. */
#ifndef ORIEL_TEST_LEDGER_H
#define ORIEL_TEST_LEDGER_H

#include <stdbool.h>

typedef struct run_ledger {
    struct ledger_entry {
        const char *name;
        int runs;
    } *entries;
    int count;
    int runs_each;
} run_ledger;

/* All the naive instances share one name, and so one entry. */
run_ledger ledger_create(int runs_each);
void ledger_destroy(const run_ledger *ledger);

/* Whether the instance was owed a run. If so, it is now owed one less. */
bool ledger_pay(run_ledger *ledger, const char *name);

#endif
