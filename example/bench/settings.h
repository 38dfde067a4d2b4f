/* The benchmark's command line. */
#ifndef BENCH_SETTINGS_H
#define BENCH_SETTINGS_H

#include "common/failure.h"

typedef struct settings {
    const char *table_path; /* NULL for the built-in table. */
    const char *groups;
    const char *rows;
    const char *instance;
    const char *tsv_path;
    bool sweep;
    bool naive;
    bool once;
    bool help;
    double f32_tflops, f16_tflops, bf16_tflops; /* The rates of a large matrix product. */
} settings;

bool settings_parse(int argc, char *const argv[], settings *parsed, failure *why);
void settings_print_help(void);

#endif
