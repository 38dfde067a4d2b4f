/* NumPy's .npy format: versions 1 to 3, either byte order, C or Fortran order, and every bool,
 * integer and float type. Parsing works on memory and allocates nothing. */
#ifndef EXAMPLE_NPY_H
#define EXAMPLE_NPY_H

#include "text.h"

#include <stdio.h>

enum { NPY_MAX_HEADER_BYTES = 1 << 16, NPY_MAX_COUNT_LOG2 = 48 };

typedef struct npy_type {
    const char *name; /* As NumPy calls it. */
    char kind;        /* b, i, u or f. */
    size_t size;
    oriel_dtype dtype; /* The library's type for it; the default if there is none. */
} npy_type;

typedef struct npy_array {
    const npy_type *type;
    bool swapped; /* Its byte order is not the host's. */
    bool fortran_order;
    numbers shape;
    int64_t count;
    const unsigned char *data; /* Points into the parsed bytes, and need not be aligned. */
} npy_array;

/* Succeeds only if all `count` elements lie within `bytes`. */
bool npy_parse(const void *bytes, size_t size, npy_array *array, failure *why);

/* Element `number` in C order, whatever the file's order. */
long double npy_value(const npy_array *array, int64_t number);

/* Starts a file whose elements will follow in C order and the host's byte order. */
void npy_write_header(FILE *stream, oriel_dtype dtype, const numbers *shape);

#endif
