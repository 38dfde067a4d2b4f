#include "settings.h"

#include "common/arguments.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { GROUP, ROWS, INSTANCE, SWEEP, NAIVE, ONCE, TSV, F32, F16, BF16, HELP, OPTION_COUNT };

static const option_spec specs[OPTION_COUNT] = {
    [GROUP] = {"group", "A,B", "Only the rows in these groups"},
    [ROWS] = {"rows", "A,B", "Only the rows with these names"},
    [INSTANCE] = {"instance", "NAME", "Run this instance, on the rows that it supports"},
    [SWEEP] = {"sweep", NULL, "Run every instance of each row, and list them fastest first"},
    [NAIVE] = {"naive", NULL, "Let a sweep include the naive instance"},
    [ONCE] = {"once", NULL, "Run and check each once, untimed: for profilers and sanitizers"},
    [TSV] = {"tsv", "FILE", "Also write each measurement to a file, as it is made"},
    [F32] = {"f32-tflops", "RATE", "The matrix rate in f32 (default 52)"},
    [F16] = {"f16-tflops", "RATE", "In f16 (default 759)"},
    [BF16] = {"bf16-tflops", "RATE", "In bf16 (default 788); the defaults are an H100's"},
    [HELP] = {"help", NULL, "Print this, and stop"},
};

static bool parse_rate(const char *text, double *rate, failure *why) {
    char *end = NULL;
    *rate = strtod(text, &end);
    return (*end == '\0' && *rate > 0 && isfinite(*rate)) ||
           REFUSE(why, "'%s' is not a positive number", text);
}

static bool take_argument(void *context, int option, const char *value, failure *why) {
    settings *parsed = context;
    const char **texts[OPTION_COUNT] = {[GROUP] = &parsed->groups,
                                        [ROWS] = &parsed->rows,
                                        [INSTANCE] = &parsed->instance,
                                        [TSV] = &parsed->tsv_path};
    bool *flags[OPTION_COUNT] = {[SWEEP] = &parsed->sweep,
                                 [NAIVE] = &parsed->naive,
                                 [ONCE] = &parsed->once,
                                 [HELP] = &parsed->help};
    double *rates[OPTION_COUNT] = {
        [F32] = &parsed->f32_tflops, [F16] = &parsed->f16_tflops, [BF16] = &parsed->bf16_tflops};

    if (option == POSITIONAL && parsed->table_path)
        return REFUSE(why, "unexpected argument '%s' after the table", value);
    if (option == POSITIONAL)
        parsed->table_path = value;
    else if (texts[option])
        *texts[option] = value;
    else if (flags[option])
        *flags[option] = true;
    else
        return parse_rate(value, rates[option], why);
    return true;
}

bool settings_parse(int argc, char *const argv[], settings *parsed, failure *why) {
    *parsed = (settings){.f32_tflops = 52, .f16_tflops = 759, .bf16_tflops = 788};
    if (!arguments_parse(argc, argv, specs, OPTION_COUNT, take_argument, parsed, why))
        return false;
    if (parsed->sweep && parsed->instance)
        return REFUSE(why, "--sweep runs every instance and --instance runs one; give either");
    if (parsed->once && parsed->tsv_path)
        return REFUSE(why, "--once measures nothing for --tsv to write");
    return true;
}

void settings_print_help(void) {
    puts("Usage: oriel_bench [table.tsv] [options]\n\n"
         "Checks and times each row of a table of workloads; by default, Oriel's own.\n"
         "A row's floor is the larger of the time of a device copy that moves the same bytes,\n"
         "and its operations over the matrix rate. Its score is the floor over its time.\n");
    arguments_print_help(specs, OPTION_COUNT);
    puts("\nExit status: 0 done, 1 wrong result, 2 bad usage or input, 3 device error.");
}
