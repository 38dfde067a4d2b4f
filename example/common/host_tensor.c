#include "host_tensor.h"

#include "reference/element.h"
#include "reference/random.h"

#include <inttypes.h>
#include <math.h>

size_t host_tensor_bytes(const host_tensor *tensor) {
    return (size_t)ref_count(&tensor->form) * oriel_dtype_size(tensor->form.dtype);
}

ref_tensor vector_form(oriel_dtype dtype, int64_t length) {
    return ref_tensor_from(&(oriel_tensor){.dtype = dtype, .lengths = {1, length, 1, 1, 1}}, 3);
}

static bool create(host_tensor *tensor, const ref_tensor *form, failure *why) {
    tensor->form = *form;
    tensor->data = allocate((size_t)ref_count(form), oriel_dtype_size(form->dtype), why);
    return tensor->data != NULL;
}

static double random_value(ref_random *random, oriel_dtype dtype, init_method init) {
    const double lowest = ref_lowest(dtype);
    if (init == INIT_INTEGERS)
        return (double)ref_random_int(random, lowest < 0 ? -4 : 0, 4);
    return ref_is_float(dtype) ? ref_random_real(random, -1, 1)
                               : ref_random_real(random, lowest, ref_highest(dtype));
}

bool host_tensor_generate(host_tensor *tensor, const ref_tensor *form, init_method init,
                          uint64_t seed, failure *why) {
    if (!create(tensor, form, why))
        return false;
    if (init == INIT_ZEROS)
        return true;
    /* Drawing in logical order gives both layouts the same values. */
    ref_random random = {seed};
    int64_t at[REF_RANK] = {0};
    for (bool more = ref_count(form) > 0; more; more = ref_advance(form, at))
        ref_store(form->dtype, tensor->data, ref_offset(form, at),
                  random_value(&random, form->dtype, init));
    return true;
}

static bool converts(oriel_dtype dtype, long double value, double stored, bool may_round) {
    if (stored == value || (isnan(stored) && isnan(value)))
        return true;
    return may_round && ref_is_float(dtype) && isfinite(stored);
}

bool host_tensor_load(host_tensor *tensor, const ref_tensor *form, const npy_array *array,
                      bool may_round, failure *why) {
    if (!create(tensor, form, why))
        return false;
    int64_t at[REF_RANK] = {0};
    for (int64_t number = 0; number < array->count; number++, ref_advance(form, at)) {
        const long double value = npy_value(array, number);
        const int64_t offset = ref_offset(form, at);
        ref_store(form->dtype, tensor->data, offset, (double)value);
        if (!converts(form->dtype, value, ref_load(form->dtype, tensor->data, offset), may_round))
            return REFUSE(why,
                          "element %" PRId64 " is the %s value %.20Lg, which %s cannot hold; "
                          "choose a type with --dtype (f64 holds the most, and any float rounds)",
                          number, array->type->name, value, oriel_dtype_name(form->dtype));
    }
    return true;
}

void host_tensor_save(const host_tensor *tensor, const numbers *shape, FILE *stream) {
    const ref_tensor *form = &tensor->form;
    const oriel_dtype saved = form->dtype == ORIEL_BF16 ? ORIEL_F32 : form->dtype;
    npy_write_header(stream, saved, shape);

    const size_t size = oriel_dtype_size(form->dtype);
    int64_t at[REF_RANK] = {0};
    for (bool more = ref_count(form) > 0; more && !ferror(stream); more = ref_advance(form, at)) {
        const char *element = (const char *)tensor->data + ((size_t)ref_offset(form, at) * size);
        if (saved == form->dtype)
            fwrite(element, size, 1, stream);
        else
            fwrite(&(float){(float)ref_load(form->dtype, element, 0)}, sizeof(float), 1, stream);
    }
}
