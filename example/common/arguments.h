/* Reads a command line against a table of options, with no global state and no exit. */
#ifndef EXAMPLE_ARGUMENTS_H
#define EXAMPLE_ARGUMENTS_H

#include "failure.h"

typedef struct option_spec {
    const char *name;  /* Without the dashes. */
    const char *value; /* What the help calls its value. NULL for a flag. */
    const char *help;
} option_spec;

enum { POSITIONAL = -1 };

/* Takes one argument: `option` is its row in the table or POSITIONAL, and a flag's value is "". */
typedef bool (*argument_fn)(void *context, int option, const char *value, failure *why);

/* Accepts "--name value" and "--name=value", with the name in any case, and "-h" for "--help". */
bool arguments_parse(int argc, char *const argv[], const option_spec *specs, int spec_count,
                     argument_fn take, void *context, failure *why);

void arguments_print_help(const option_spec *specs, int spec_count);

#endif
