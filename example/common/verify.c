#include "verify.h"

#include "text.h"

#include <inttypes.h>

int poison_byte(oriel_dtype dtype) {
    /* All ones is NaN in every float type, but the likeliest maximum of unsigned integers. */
    return ref_is_float(dtype) ? 0xff : 0x5a;
}

bool verify_element(oriel_dtype dtype, ref_result want, const void *output, const int64_t *indices,
                    int64_t offset, const int64_t at[REF_RANK], failure *why) {
    const double got = ref_load(dtype, output, offset);
    if (!ref_matches(dtype, want, got))
        return FAIL(why, EXIT_WRONG_RESULT, "the output at N,C,D,H,W = %s is %.9g, not %.9g",
                    join(at, REF_RANK).text, got, want.value);
    if (indices && indices[offset] != want.index)
        return FAIL(why, EXIT_WRONG_RESULT,
                    "the index at N,C,D,H,W = %s is %" PRId64 ", not %" PRId64,
                    join(at, REF_RANK).text, indices[offset], want.index);
    return true;
}

bool verify_all(const ref_problem *model, const ref_operands *sources, const void *output,
                const int64_t *indices, failure *why) {
    const ref_tensor *form = &model->output;
    int64_t wrong = 0;
    int64_t at[REF_RANK] = {0};
    failure later;
    for (bool more = ref_count(form) > 0; more; more = ref_advance(form, at))
        wrong += !verify_element(form->dtype, ref_output(model, sources, at), output, indices,
                                 ref_offset(form, at), at, wrong ? &later : why);
    return wrong == 0 ||
           FAIL_IN(why, "%" PRId64 " of %" PRId64 " outputs are wrong", wrong, ref_count(form));
}
