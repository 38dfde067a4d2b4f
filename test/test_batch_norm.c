/* oriel_fold_batch_norm. */
#include "reference/element.h"
#include "support/buffer.h"
#include "support/refusal.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>

enum { CHANNELS = 300 }; /* more than a block takes */
enum { MEAN, VARIANCE, WEIGHT, BIAS, CONV_BIAS, VECTORS };

/* Every type holds these exactly. With an epsilon of 1, the deviations are 1, 2 and 3. */
static double value_of(int vector, int k) {
    static const double VALUES[VECTORS][3] = {
        {3, -7, 96}, {0, 3, 8}, {5, -0.5, 1}, {1, 2, -4}, {0.5, 9, -2}};
    return VALUES[vector][k % 3] + (vector == BIAS ? k % 7 : 0);
}

typedef struct folding {
    oriel_batch_norm norm;
    device_buffer vectors[VECTORS], scale, bias;
} folding;

static folding folding_create(oriel_dtype dtype, oriel_dtype result) {
    folding own = {.scale = buffer_to_write(CHANNELS * oriel_dtype_size(result), 0, OUTPUT_POISON),
                   .bias = buffer_to_write(CHANNELS * oriel_dtype_size(result), 0, OUTPUT_POISON)};
    for (int vector = 0; vector < VECTORS; vector++) {
        double host[CHANNELS]; /* Room for any type. */
        for (int k = 0; k < CHANNELS; k++)
            ref_store(dtype, host, k, value_of(vector, k));
        own.vectors[vector] = buffer_to_read(host, CHANNELS * oriel_dtype_size(dtype), 0);
    }
    own.norm = (oriel_batch_norm){.dtype = dtype,
                                  .result_dtype = result,
                                  .channels = CHANNELS,
                                  .mean = own.vectors[MEAN].data,
                                  .variance = own.vectors[VARIANCE].data,
                                  .weight = own.vectors[WEIGHT].data,
                                  .bias = own.vectors[BIAS].data,
                                  .conv_bias = own.vectors[CONV_BIAS].data,
                                  .epsilon = 1};
    return own;
}

static void folding_destroy(const folding *own) {
    for (int vector = 0; vector < VECTORS; vector++)
        buffer_free(&own->vectors[vector]);
    buffer_free(&own->scale);
    buffer_free(&own->bias);
}

static void check_folding(const folding *own, oriel_dtype result) {
    expect_ok(oriel_fold_batch_norm(&own->norm, own->scale.data, own->bias.data, NULL));
    void *scales = NULL, *biases = NULL;
    ck_assert(buffer_download(&own->scale, &scales));
    ck_assert(buffer_download(&own->bias, &biases));
    for (int k = 0; k < CHANNELS; k++) {
        const double scale =
            ref_round(result, (own->norm.weight ? value_of(WEIGHT, k) : 1) / ((k % 3) + 1));
        const double mean = value_of(MEAN, k) - (own->norm.conv_bias ? value_of(CONV_BIAS, k) : 0);
        const double bias = (own->norm.bias ? value_of(BIAS, k) : 0) - (mean * scale);
        ck_assert_double_eq(ref_load(result, scales, k), scale);
        ck_assert_double_eq_tol(ref_load(result, biases, k), ref_round(result, bias), 1e-13);
    }
    free(scales);
    free(biases);
}

START_TEST(each_type_folds_to_each_with_the_bias_from_the_rounded_scale) {
    const oriel_dtype types[] = {ORIEL_F32, ORIEL_F16, ORIEL_BF16, ORIEL_F64};
    for (int i = 0; i < 16; i++) {
        const folding own = folding_create(types[i / 4], types[i % 4]);
        check_folding(&own, types[i % 4]);
        folding_destroy(&own);
    }
}

START_TEST(zero_means_the_default) {
    folding own = folding_create(ORIEL_F32, ORIEL_F32);
    own.norm.dtype = own.norm.result_dtype = ORIEL_DTYPE_DEFAULT;
    own.norm.weight = own.norm.bias = own.norm.conv_bias = NULL;
    check_folding(&own, ORIEL_F32);
    folding_destroy(&own);

    own = folding_create(ORIEL_BF16, ORIEL_BF16);
    own.norm.result_dtype = ORIEL_DTYPE_DEFAULT;
    check_folding(&own, ORIEL_BF16);
    folding_destroy(&own);
}

#define REFUSE(change, want)                                                                       \
    do {                                                                                           \
        oriel_batch_norm norm = own.norm;                                                          \
        (change);                                                                                  \
        expect_refused(oriel_fold_batch_norm(&norm, own.scale.data, own.bias.data, NULL), want);   \
    } while (0)

START_TEST(a_bad_argument_is_named_and_nothing_is_written) {
    const folding own = folding_create(ORIEL_F32, ORIEL_F16);
    REFUSE(norm.dtype = ORIEL_U8, INVALID("norm.dtype"));
    REFUSE(norm.result_dtype = ORIEL_I32, INVALID("norm.result_dtype"));
    REFUSE(norm.channels = 0, INVALID("norm.channels is 0"));
    REFUSE(norm.epsilon = -1, INVALID("norm.epsilon"));
    REFUSE(norm.epsilon = NAN, INVALID("norm.epsilon"));
    REFUSE(norm.reserved[7] = 1, UNSUPPORTED("reserved[7]"));
    REFUSE(norm.variance = NULL, INVALID("norm.variance is NULL"));
    REFUSE(norm.weight = past(norm.weight, 2), INVALID("norm.weight", "aligned"));
    REFUSE(norm.conv_bias = own.bias.data, INVALID("overlaps", "norm.conv_bias"));
    expect_refused(oriel_fold_batch_norm(NULL, own.scale.data, own.bias.data, NULL),
                   INVALID("norm is NULL"));
    expect_refused(oriel_fold_batch_norm(&own.norm, own.scale.data, NULL, NULL),
                   INVALID("bias is NULL"));
    void *scales = NULL;
    ck_assert(buffer_download(&own.scale, &scales));
    ck_assert(is_all_poison(scales, own.scale.bytes, OUTPUT_POISON));
    free(scales);
    folding_destroy(&own);
}

int main(void) {
    return RUN_TESTS("batch norm", each_type_folds_to_each_with_the_bias_from_the_rounded_scale,
                     zero_means_the_default, a_bad_argument_is_named_and_nothing_is_written);
}
