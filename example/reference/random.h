/* Seeded random numbers that are the same on every machine. */
#ifndef ORIEL_REFERENCE_RANDOM_H
#define ORIEL_REFERENCE_RANDOM_H

#include <stdint.h>

/* Any seed will do: `ref_random random = {seed};`. Neighbouring seeds give unrelated numbers, so
 * seeding with a position gives a value that can be recomputed instead of kept. */
typedef struct ref_random {
    uint64_t state;
} ref_random;

uint64_t ref_random_bits(ref_random *random);
int64_t ref_random_int(ref_random *random, int64_t low, int64_t high); /* Both ends included. */
double ref_random_real(ref_random *random, double low, double high);

#endif
