/* A .npy file, mapped into memory so that a wrong one is refused at once whatever its size. */
#ifndef EXAMPLE_INPUT_FILE_H
#define EXAMPLE_INPUT_FILE_H

#include "npy.h"

typedef struct input_file {
    const char *path;
    npy_array array;
    void *mapping;
    size_t size;
} input_file;

/* A NULL path succeeds and opens nothing. Close the file whether or not this succeeds. */
bool input_file_open(input_file *file, const char *path, failure *why);
void input_file_close(input_file *file);

#endif
