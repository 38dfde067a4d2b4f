// Internal. The host side of gridwise_conv_matrix_sm90.h.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_CONV_MATRIX_SM90_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_CONV_MATRIX_SM90_H

#include <oriel/device/conv_fwd/dense/conv_matrix.h>
#include <oriel/grid/dense/gridwise_conv_matrix_sm90.h>
#include <oriel/grid/platform/tma.h>

namespace oriel {
namespace internal {

template <class Params, void (*KERNEL)(Params)>
const char *refuse_all_but_hopper(const oriel_problem &p) {
    if (p.device.architecture != 90)
        return "a Hopper GPU";
    // Only a yes is remembered, since a no may come from a query that failed.
    static bool is_compiled = false;
    if (__atomic_load_n(&is_compiled, __ATOMIC_RELAXED))
        return nullptr;
    if (!has_sm90_body(KERNEL))
        return "code for sm_90a";
    __atomic_store_n(&is_compiled, true, __ATOMIC_RELAXED);
    return nullptr;
}

// Likewise for a kernel that copies by TMA.
template <class Params, void (*KERNEL)(Params)>
const char *refuse_all_but_tma(const oriel_problem &p) {
    const char *reason = refuse_all_but_hopper<Params, KERNEL>(p);
    return reason || can_encode_tensor_maps() ? reason : "a driver as new as the CUDA runtime";
}

struct PipelineCosts {
    static constexpr double start = 6100, job = 1200, stage = 82, line = 0.6, weight_slice = 0.035;
    static constexpr double slices = 2.8, pairs = 2.5, taps = 1.4, runs = 1.1, few = 1.1,
                            folded = 3.4;
    static constexpr double elements_first = 3.7, elements_last = 5.6;
    static constexpr double column = 0.45, step = 12, narrow_column = 0.29, filling = 0.16,
                            beside = 0.6;
    // A tile with over 64 sums to a thread stages channels-first inputs this much more slowly.
    static constexpr double large_tile = 1.2;
    // So does a single producer where taps are folded, since their stages are mostly waits.
    static constexpr double lone_taps = 1.4;
    static constexpr double whole_last = 6.8, whole_square = 9.8, whole_row = 6.3, partial = 9.4;
    static constexpr double single_last = 30, single_square = 25, single_row = 19;
    static constexpr double halved_output = 0.78, torn_output = 1.5;
    static constexpr double adding = 1700, added = 0.7, stored = 1.2, scattered = 2.6;
};

inline int pipeline_bytes(const oriel_problem &p) {
    return p.device.shared_bytes - pipeline_start;
}

inline int slots_of(const DenseLayout &layout) {
    return least(pipeline_bytes(*layout.p) / int(layout.stage_bytes()), int(Pipeline::most_slots));
}

// A short stage is mostly the wait for its loads, so several should be under way.
inline int producers_of(const DenseLayout &layout) {
    return slots_of(layout) >= 3 ? 2 : 1;
}

inline double pipeline_microseconds(const DenseLayout &layout) {
    const HaloClocks<PipelineCosts> job(layout);
    const int64_t turns = oriel_ceil_div(layout.tiles() * layout.splits(), layout.blocks_at_once());
    const bool is_large = layout.kernel.patches * layout.kernel.columns > 256;
    const bool has_lone_taps = producers_of(layout) == 1 && choose_loading(layout) == Loading::TAPS;
    const double staging =
        job.staging * (is_large && layout.p->input.channel != 1 ? +PipelineCosts::large_tile : 1) *
        (has_lone_taps ? +PipelineCosts::lone_taps : 1);
    const double each =
        overlapped(staging, job.products + job.results + PipelineCosts::beside * staging);
    const double first_stage = PipelineCosts::filling * job.staging / double(layout.split_stages());
    return halo_microseconds<PipelineCosts>(layout, first_stage + double(turns) * each);
}

template <class Tile, class T, class Epilogue>
struct PipelineKernel {
    typedef PipelineParams<T, Epilogue> Params;
    typedef PipelineCosts Costs;
    static constexpr int resident_blocks = 1;
    static constexpr bool transposes = sizeof(T) == 2, needs_packed_weight = true;

    static const char *name() { return "conv_matrix_sm90"; }

    static const char *refusal(const oriel_problem &p) {
        return refuse_all_but_hopper<Params, conv_matrix_sm90<Tile, T, Epilogue>>(p);
    }

    static double microseconds(const DenseLayout &layout) { return pipeline_microseconds(layout); }

    static int stage_bytes(const oriel_problem &p) { return pipeline_bytes(p) / 2; }

    static void add(const DenseLayout &layout, Launch<Params> &launch) {
        const oriel_problem &p = *layout.p;
        Params &params = launch.params;
        const int producers = producers_of(layout);
        params.pipeline = {pipeline_start, slots_of(layout), int(layout.stage_bytes())};
        params.producers = producers;
        params.producer_threads = divider(all_producer_threads / producers);
        lower_halo(layout, all_producer_threads / producers, params.halo);
        launch.add(conv_matrix_sm90<Tile, T, Epilogue>,
                   least(params.tiling.jobs, p.device.compute_units), 2 * all_producer_threads,
                   params.pipeline.end());
    }
};

// The kernel needs packed weights. A run with nowhere to put them takes the portable one.
template <class Tile, class T, class Epilogue>
struct ConvMatrixSm90Method : DenseMethod<PipelineKernel<Tile, T, Epilogue>, Tile, T, Epilogue> {
    typedef ConvMatrixMethod<typename Tile::Portable, T, Epilogue> Substitute;
};

} // namespace internal
} // namespace oriel

#endif
