#include "tensor.h"

static bool has_strides(const oriel_tensor *tensor) {
    bool any = false;
    for (int axis = 0; axis < REF_RANK; axis++)
        any |= tensor->strides[axis] != 0;
    return tensor->layout == ORIEL_STRIDED || (tensor->layout == ORIEL_LAYOUT_DEFAULT && any);
}

ref_tensor ref_tensor_from(const oriel_tensor *tensor, int spatial_axes) {
    ref_tensor full = {.dtype = tensor->dtype ? tensor->dtype : ORIEL_F32,
                       .lengths = {1, 1, 1, 1, 1}};
    const int missing = spatial_axes ? REF_SPATIAL_AXES - spatial_axes : 0;
    for (int given = 0; given < REF_RANK - missing; given++) {
        const int axis = given < REF_FIRST_SPATIAL ? given : given + missing;
        full.lengths[axis] = tensor->lengths[given];
        full.strides[axis] = tensor->strides[given];
    }
    return has_strides(tensor) ? full : ref_packed(&full, tensor->layout);
}

ref_tensor ref_packed(const ref_tensor *tensor, oriel_layout layout) {
    static const int channels_first[REF_RANK] = {4, 3, 2, 1, 0};
    static const int channels_last[REF_RANK] = {1, 4, 3, 2, 0};
    const int *inner_to_outer = layout == ORIEL_CHANNELS_LAST ? channels_last : channels_first;

    ref_tensor packed = *tensor;
    int64_t stride = 1;
    for (int i = 0; i < REF_RANK; i++) {
        packed.strides[inner_to_outer[i]] = stride;
        stride *= packed.lengths[inner_to_outer[i]];
    }
    return packed;
}

int64_t ref_count(const ref_tensor *tensor) {
    int64_t count = 1;
    for (int axis = 0; axis < REF_RANK; axis++)
        count *= tensor->lengths[axis];
    return count;
}

int64_t ref_span(const ref_tensor *tensor) {
    int64_t last = 0;
    for (int axis = 0; axis < REF_RANK; axis++)
        last += (tensor->lengths[axis] - 1) * tensor->strides[axis];
    return ref_count(tensor) > 0 ? last + 1 : 0;
}

void ref_coordinates(const ref_tensor *tensor, int64_t number, int64_t at[REF_RANK]) {
    for (int axis = REF_RANK - 1; axis >= 0; axis--) {
        at[axis] = number % tensor->lengths[axis];
        number /= tensor->lengths[axis];
    }
}

int64_t ref_offset(const ref_tensor *tensor, const int64_t at[REF_RANK]) {
    int64_t offset = 0;
    for (int axis = 0; axis < REF_RANK; axis++)
        offset += at[axis] * tensor->strides[axis];
    return offset;
}

bool ref_advance(const ref_tensor *tensor, int64_t at[REF_RANK]) {
    for (int axis = REF_RANK - 1; axis >= 0; axis--) {
        if (++at[axis] < tensor->lengths[axis])
            return true;
        at[axis] = 0;
    }
    return false;
}
