/* Internal. An instance is a method with its compile-time choices, as C sees it. method.h says
 * what each of its functions does. */
#ifndef ORIEL_DEVICE_CORE_INSTANCE_H
#define ORIEL_DEVICE_CORE_INSTANCE_H

#include <oriel/device/core/draft.h>

typedef struct oriel_instance {
    char name[64];
    const char *(*refusal)(const oriel_problem *);
    bool (*suits)(const oriel_problem *);      /* NULL if it suits nothing */
    double (*estimate)(const oriel_problem *); /* NULL if it gives none */
    void (*schedule)(const oriel_problem *, oriel_draft *);
    void (*schedule_substitute)(const oriel_problem *, oriel_draft *); /* NULL if it has none */
    bool is_fallback;
} oriel_instance;

typedef struct oriel_instance_list {
    const oriel_instance *items;
    int count;
} oriel_instance_list;

enum { ORIEL_TABLE_PARTS = 4 };

/* The instances for one operation and type in the order of preference, with `naive` last. Each
 * part is one kind of kernel, whose estimates are compared only with each other. It may come from a
 * translation unit of its own, and may be empty. */
typedef struct oriel_table {
    oriel_instance_list parts[ORIEL_TABLE_PARTS];
} oriel_table;

static inline int oriel_instance_count(const oriel_table *table) {
    int count = 0;
    for (int part = 0; part < ORIEL_TABLE_PARTS; part++)
        count += table->parts[part].count;
    return count;
}

/* `number` is under the table's count. */
static inline const oriel_instance *oriel_instance_at(const oriel_table *table, int number) {
    const oriel_instance_list *part = table->parts;
    for (; number >= part->count; part++)
        number -= part->count;
    return &part->items[number];
}

static inline const oriel_instance *oriel_find_instance(const oriel_table *table,
                                                        const char *name) {
    for (int i = 0; i < oriel_instance_count(table); i++)
        if (strcmp(oriel_instance_at(table, i)->name, name) == 0)
            return oriel_instance_at(table, i);
    return NULL;
}

#endif
