/* Tensors as the reference sees them: always N,C,D,H,W, with explicit strides. */
#ifndef ORIEL_REFERENCE_TENSOR_H
#define ORIEL_REFERENCE_TENSOR_H

#include <oriel/oriel.h>

enum { REF_RANK = 5, REF_SPATIAL_AXES = 3, REF_FIRST_SPATIAL = REF_RANK - REF_SPATIAL_AXES };

/* A spatial axis that the problem lacks has length 1. */
typedef struct ref_tensor {
    oriel_dtype dtype;
    int64_t lengths[REF_RANK];
    int64_t strides[REF_RANK];
} ref_tensor;

/* Fills in the defaults of a public tensor whose lengths are given. */
ref_tensor ref_tensor_from(const oriel_tensor *tensor, int spatial_axes);

/* The same type and lengths, packed channels first or channels last. */
ref_tensor ref_packed(const ref_tensor *tensor, oriel_layout layout);

/* How many elements it has, and how many lie in memory from its first to its last. */
int64_t ref_count(const ref_tensor *tensor);
int64_t ref_span(const ref_tensor *tensor);

/* The coordinates of element `number` in logical order, and where coordinates lie in memory. */
void ref_coordinates(const ref_tensor *tensor, int64_t number, int64_t at[REF_RANK]);
int64_t ref_offset(const ref_tensor *tensor, const int64_t at[REF_RANK]);

/* Steps to the next element in logical order. After the last it gives false, and all zeros. */
bool ref_advance(const ref_tensor *tensor, int64_t at[REF_RANK]);

#endif
