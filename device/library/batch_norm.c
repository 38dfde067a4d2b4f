/* oriel_fold_batch_norm, but for its kernel. */
#include <oriel/device/core/buffers.h>
#include <oriel/device/library/error.h>
#include <oriel/device/library/instances.h>

static oriel_status check_float(const char *name, oriel_dtype dtype, oriel_reason *why) {
    if (dtype == ORIEL_F32 || dtype == ORIEL_F16 || dtype == ORIEL_BF16 || dtype == ORIEL_F64)
        return ORIEL_OK;
    return oriel_explain(why, ORIEL_INVALID, "%s is %d, but must be f32, f16, bf16 or f64", name,
                         (int)dtype);
}

static oriel_status check_fields(const oriel_batch_norm *norm, oriel_reason *why) {
    ORIEL_TRY(oriel_check_reserved("norm", norm->reserved, sizeof norm->reserved, why));
    ORIEL_TRY(check_float("norm.dtype", norm->dtype, why));
    ORIEL_TRY(check_float("norm.result_dtype", norm->result_dtype, why));
    if (norm->channels < 1 || norm->channels > ORIEL_COORDINATE_LIMIT)
        return oriel_explain(why, ORIEL_INVALID,
                             "norm.channels is %" PRId64 ", but must be from 1 to 2^30",
                             norm->channels);
    if (!__builtin_isfinite(norm->epsilon) || norm->epsilon < 0)
        return oriel_explain(why, ORIEL_INVALID,
                             "norm.epsilon is %g, but must be finite and at least 0",
                             norm->epsilon);
    return ORIEL_OK;
}

static oriel_region read_vector(const char *name, const void *start, const oriel_batch_norm *norm,
                                bool is_optional) {
    const size_t size = oriel_dtype_size(norm->dtype);
    const size_t bytes = start || !is_optional ? (size_t)norm->channels * size : 0;
    return (oriel_region){name, start, bytes, size, NULL, false};
}

static oriel_status check_pointers(const oriel_batch_norm *norm, const void *scale,
                                   const void *bias, oriel_reason *why) {
    const size_t size = oriel_dtype_size(norm->result_dtype), bytes = (size_t)norm->channels * size;
    const oriel_region regions[] = {{"scale", scale, bytes, size, NULL, true},
                                    {"bias", bias, bytes, size, NULL, true},
                                    read_vector("norm.mean", norm->mean, norm, false),
                                    read_vector("norm.variance", norm->variance, norm, false),
                                    read_vector("norm.weight", norm->weight, norm, true),
                                    read_vector("norm.bias", norm->bias, norm, true),
                                    read_vector("norm.conv_bias", norm->conv_bias, norm, true)};
    return oriel_check_regions(regions, sizeof regions / sizeof *regions, why);
}

oriel_status oriel_fold_batch_norm(const oriel_batch_norm *norm, void *scale, void *bias,
                                   oriel_stream stream) {
    if (!norm)
        return oriel_fail(ORIEL_INVALID, "norm is NULL");
    oriel_batch_norm whole = *norm;
    whole.dtype = norm->dtype ? norm->dtype : ORIEL_F32;
    whole.result_dtype = norm->result_dtype ? norm->result_dtype : whole.dtype;
    oriel_reason why;
    ORIEL_TRY(oriel_report(check_fields(&whole, &why), &why));
    ORIEL_TRY(oriel_report(check_pointers(&whole, scale, bias, &why), &why));
    return oriel_check_runtime(oriel_launch_folding(&whole, scale, bias, stream),
                               "launching the kernel");
}
