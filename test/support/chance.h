/* Random choices. Make each in a statement of its own: C leaves the order of several in one
 * expression open, and a seed should give the same problem with every compiler. */
#ifndef ORIEL_TEST_CHANCE_H
#define ORIEL_TEST_CHANCE_H

#include "reference/random.h"

#include <stdbool.h>

static inline bool chance(ref_random *random, int percent) {
    return ref_random_int(random, 1, 100) <= percent;
}

static inline int64_t pick(ref_random *random, const int64_t choices[], uint64_t bytes) {
    return choices[ref_random_bits(random) % (bytes / sizeof *choices)];
}

/* One of the listed numbers. Repeat one to make it likelier. */
#define PICK(random, ...)                                                                          \
    pick(random, (const int64_t[]){__VA_ARGS__}, sizeof((const int64_t[]){__VA_ARGS__}))

#endif
