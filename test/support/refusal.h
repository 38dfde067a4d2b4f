/* What a call that fails should report. */
#ifndef ORIEL_TEST_REFUSAL_H
#define ORIEL_TEST_REFUSAL_H

#include <oriel/oriel.h>

/* The status, and the phrases that the message must hold. */
typedef struct refusal {
    oriel_status status;
    const char *phrases[4];
} refusal;

#define INVALID(...) ((refusal){ORIEL_INVALID, {__VA_ARGS__}})
#define UNSUPPORTED(...) ((refusal){ORIEL_UNSUPPORTED, {__VA_ARGS__}})

void expect_refused(oriel_status status, refusal want);

#endif
