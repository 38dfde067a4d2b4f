/* A packed tensor in host memory, laid out exactly as it is on the device. */
#ifndef EXAMPLE_HOST_TENSOR_H
#define EXAMPLE_HOST_TENSOR_H

#include "npy.h"
#include "reference/tensor.h"

#include <stdio.h>

typedef struct host_tensor {
    ref_tensor form;
    void *data; /* NULL until it is made; then the owner frees it. */
} host_tensor;

typedef enum init_method { INIT_ZEROS, INIT_INTEGERS, INIT_REALS } init_method;

size_t host_tensor_bytes(const host_tensor *tensor);

/* A tensor that has only channels, such as a bias. */
ref_tensor vector_form(oriel_dtype dtype, int64_t length);

/* For an integer type, INIT_REALS draws from its whole range. */
bool host_tensor_generate(host_tensor *tensor, const ref_tensor *form, init_method init,
                          uint64_t seed, failure *why);

/* Converts an array with as many elements as `form`. A value that the type cannot hold exactly is
 * refused, unless the type is a float, `may_round` is set and the value is within its range. */
bool host_tensor_load(host_tensor *tensor, const ref_tensor *form, const npy_array *array,
                      bool may_round, failure *why);

/* Likewise for `count` elements of the array, from number `first`, into packed memory. */
bool load_elements(oriel_dtype dtype, void *elements, const npy_array *array, int64_t first,
                   int64_t count, bool may_round, failure *why);

/* The type that a file holds: NumPy has no bf16. */
oriel_dtype saved_dtype(oriel_dtype dtype);

/* Writes packed elements as their saved type. Errors are left in the stream. */
void save_elements(oriel_dtype dtype, const void *elements, int64_t count, FILE *stream);

/* Writes a .npy file of the given shape, in logical order. Errors are left in the stream. */
void host_tensor_save(const host_tensor *tensor, const numbers *shape, FILE *stream);

#endif
