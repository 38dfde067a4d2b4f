/* The Python dictionary at the start of a .npy file. */
#ifndef EXAMPLE_NPY_HEADER_H
#define EXAMPLE_NPY_HEADER_H

#include "text.h"

typedef struct npy_header {
    char descr[32]; /* Such as "<f4". */
    bool fortran_order;
    numbers shape;
} npy_header;

/* `text` need not end with a null character. */
bool npy_header_parse(const char *text, size_t length, npy_header *header, failure *why);

#endif
