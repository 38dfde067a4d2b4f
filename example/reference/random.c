#include "random.h"

/* SplitMix64 (Steele, Lea and Flood, 2014). */
uint64_t ref_random_bits(ref_random *random) {
    random->state += 0x9e3779b97f4a7c15U;
    uint64_t bits = random->state;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

int64_t ref_random_int(ref_random *random, int64_t low, int64_t high) {
    return low + (int64_t)(ref_random_bits(random) % (uint64_t)(high - low + 1));
}

double ref_random_real(ref_random *random, double low, double high) {
    const double fraction = (double)(ref_random_bits(random) >> 11) * 0x1p-53;
    return low + (fraction * (high - low));
}
