/* Turns a fuzzer's bytes into a descriptor, which may be invalid in any way. */
#ifndef ORIEL_TEST_FUZZ_DECODE_H
#define ORIEL_TEST_FUZZ_DECODE_H

#include "support/problem.h"

test_problem decode_problem(const uint8_t *data, size_t size);

#endif
