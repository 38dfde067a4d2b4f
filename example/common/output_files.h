/* Writes a set of files all or nothing. Each is drafted beside its destination and then renamed
 * over it, so a full disk or an interrupt leaves no partial file and harms no existing one. */
#ifndef EXAMPLE_OUTPUT_FILES_H
#define EXAMPLE_OUTPUT_FILES_H

#include "failure.h"

#include <stdio.h>

enum { MAX_OUTPUT_FILES = 2 };

typedef struct output_file {
    const char *path; /* NULL for a file that is not wanted. */
    void (*write)(const void *context, FILE *stream);
    const void *context;
} output_file;

/* Finds what can be known to fail before the work is done. Changes nothing. */
bool output_files_check(const output_file *files, int count, failure *why);

bool output_files_write(const output_file *files, int count, failure *why);

/* The same in steps, for one file that several processes fill. `output_draft_begin` makes an empty
 * draft and gives its path, or NULL. `output_draft_end` publishes it if it is `complete`, and
 * otherwise removes it. */
const char *output_draft_begin(const char *path, failure *why);
bool output_draft_end(const char *path, bool complete, failure *why);

/* Refuses `path` for the error number's reason. Always false. */
bool unwritable(const char *path, int error, failure *why);

#endif
