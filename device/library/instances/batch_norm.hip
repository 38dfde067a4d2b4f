#include <oriel/device/library/instances.h>
#include <oriel/grid/common/gridwise_fold_norm.h>

namespace oriel {
namespace internal {

typedef void (*FoldingKernel)(FoldingParams);

template <class T>
static FoldingKernel folding_to(oriel_dtype result) {
    return result == ORIEL_F16    ? fold_norm<T, f16>
           : result == ORIEL_BF16 ? fold_norm<T, bf16>
           : result == ORIEL_F64  ? fold_norm<T, double>
                                  : fold_norm<T, float>;
}

static FoldingKernel folding(const oriel_batch_norm &norm) {
    return norm.dtype == ORIEL_F16    ? folding_to<f16>(norm.result_dtype)
           : norm.dtype == ORIEL_BF16 ? folding_to<bf16>(norm.result_dtype)
           : norm.dtype == ORIEL_F64  ? folding_to<double>(norm.result_dtype)
                                      : folding_to<float>(norm.result_dtype);
}

} // namespace internal
} // namespace oriel

int oriel_launch_folding(const oriel_batch_norm *norm, void *scale, void *bias,
                         oriel_stream stream) {
    using namespace oriel::internal;
    const dim3 grid(unsigned(ceil_div<int64_t>(norm->channels, folding_threads)));
    return launch(folding(*norm), grid, dim3(folding_threads), 0, stream,
                  FoldingParams{*norm, scale, bias});
}
