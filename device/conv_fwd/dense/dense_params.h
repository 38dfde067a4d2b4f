// Internal. Turns a dense layout into the parameters of its kernels.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_DENSE_PARAMS_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_DENSE_PARAMS_H

#include <oriel/device/conv_fwd/dense/dense_layout.h>
#include <oriel/grid/dense/dense_results.h>

namespace oriel {
namespace internal {

inline DenseCut lower_cut(const DenseLayout &layout) {
    DenseCut cut = {};
    cut.stages.chunks = divider(layout.chunk_stages());
    cut.steps.chunks = divider(layout.chunks);
    for (int a = 0; a < ORIEL_AXES; a++) {
        cut.stages.along[a] = divider(layout.bands(a));
        cut.steps.along[a] = divider(layout.band[a]);
    }
    cut.stage_count = divider(layout.stages());
    cut.step_count = int(layout.steps());
    cut.folded_taps = divider(layout.p->folded_taps);
    cut.live_taps = layout.p->live_taps;
    cut.columns = divider(layout.kernel.columns);
    cut.group_blocks = divider(layout.group_blocks());
    cut.groups = layout.p->lower_groups();
    return cut;
}

inline bool has_whole_slices(const DenseLayout &layout, const oriel_strides &strides) {
    return layout.p->has_whole_slices(strides, layout.kernel.chunk / step_slices);
}

template <class T>
void lower_weights(const DenseLayout &layout, Address packed, DenseWeights<T> &weights,
                   Bindings &launch) {
    const oriel_strides &strides = layout.p->weight;
    lower_tensor(ORIEL_WEIGHT, strides, weights.tensor, launch);
    launch.bind(weights.packed, packed);
    weights.has_whole_slices = layout.p->merged == 1 && has_whole_slices(layout, strides);
    weights.inner_steps = divider(strides.channel == 1 ? 1 : layout.steps());
}

// The hook of a launch with DenseWeights. Whole slices load at once only from an aligned tensor.
struct CheckWeightAlignment {
    template <class Params>
    int operator()(Params &params, int64_t /*piece*/) const {
        if (uintptr_t(params.weights.tensor.data) % ORIEL_PACK_BYTES != 0)
            params.weights.has_whole_slices = false;
        return 0;
    }
};

// Counts through a box, along W first.
inline void locate_in_box(int64_t number, const int64_t (&box)[ORIEL_AXES],
                          int64_t (&at)[ORIEL_AXES]) {
    for (int a = ORIEL_AXES - 1; a >= 0; number /= box[a--])
        at[a] = number % box[a];
}

inline void locate_patch(const DenseLayout &layout, int patch, int64_t (&at)[ORIEL_AXES]) {
    locate_in_box(patch, layout.patches, at);
    for (int a = 0; a < ORIEL_AXES; a++)
        at[a] *= layout.patch_length(a);
}

inline void lower_tiling(const DenseLayout &layout, int splits, DenseTiling &tiling) {
    tiling.column_blocks = divider(layout.column_blocks());
    tiling.jobs = int(layout.tiles() * splits);
    tiling.split_stages = int(splits > 1 ? layout.split_stages() : layout.stages());
    tiling.square_patches = layout.square_patches;
    for (int a = 0; a < ORIEL_AXES; a++) {
        tiling.tiles[a] = divider(layout.tiles(a));
        tiling.lengths[a] = int(layout.length(a));
    }
    for (int patch = 0; patch < layout.kernel.patches; patch++) {
        int64_t at[ORIEL_AXES];
        locate_patch(layout, patch, at);
        for (int a = 0; a < ORIEL_AXES; a++)
            tiling.patch_at[patch][a] = int(at[a]);
    }
}

inline Loading choose_loading(const DenseLayout &layout) {
    const DenseProblem &p = *layout.p;
    const Loading single = p.depth() <= few_elements ? Loading::FEW : Loading::ELEMENTS;
    if (oriel_has_constant(&p)) // The other loadings fill only with zeros.
        return single;
    if (p.aligned && has_whole_slices(layout, p.input))
        return Loading::SLICES;
    if (p.aligned && p.has_tap_slices)
        return Loading::TAPS;
    const oriel_axis &row = p.axis[ORIEL_W];
    if (oriel_facts_of(p.dtype).bytes == 2 && oriel_rows_pack(&p, 2) && !oriel_is_mapped(&row) &&
        p.folded_taps == 1 && layout.spacing(ORIEL_W) == 1)
        return layout.may_transpose() && row.pad_before % 8 == 0 && oriel_rows_pack(&p, 8)
                   ? Loading::RUNS
                   : Loading::PAIRS;
    return single;
}

// A line that fits the threads badly is taken in parts. Starting a part costs about as much as
// one more line.
inline int threads_across(int line_loads, int lines, int threads) {
    const int fewest_parts = ceil_div(line_loads, threads);
    int best = 0, lowest = INT32_MAX;
    for (int parts = fewest_parts; parts < fewest_parts + 3; parts++) {
        const int across = ceil_div(line_loads, parts);
        const int cost = parts * (ceil_div(lines, threads / across) + 1);
        if (cost < lowest) {
            lowest = cost;
            best = across;
        }
    }
    return best;
}

// The value is finite, and the type holds it exactly.
inline uint32_t bits_of_element(double value, oriel_dtype dtype) {
    // Scaled so, a float has the exponent of an f16, and also its subnormals.
    const float single = float(dtype == ORIEL_F16 ? ldexp(value, -112) : value);
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    if (dtype == ORIEL_F16)
        return (bits >> 16 & 0x8000) | (bits >> 13 & 0x7fff);
    return dtype == ORIEL_BF16 ? bits >> 16 : bits;
}

// `threads` stage a halo together.
inline void lower_loads(const DenseLayout &layout, int threads, Halo &halo) {
    const DenseProblem &p = *layout.p;
    const int width = int(layout.span(ORIEL_W));
    const bool may_start_odd = p.axis[ORIEL_W].pad_before % 2 != 0 || layout.bands(ORIEL_W) > 1;
    halo.loading = choose_loading(layout);
    halo.line_loads = halo.loading == Loading::PAIRS    ? ceil_div(width + may_start_odd, 2)
                      : halo.loading == Loading::SLICES ? width * step_slices
                                                        : width;
    const bool takes_all = halo.loading == Loading::SLICES || halo.loading == Loading::RUNS ||
                           halo.loading == Loading::TAPS;
    halo.line_chunks = int(takes_all ? layout.chunks : 1);
    halo.lines =
        int(layout.chunks / halo.line_chunks * layout.span(ORIEL_H) * layout.span(ORIEL_D));
    halo.across = divider(threads_across(halo.line_loads, halo.lines, threads));
    halo.down = threads / halo.across.value();
    halo.thread_lines = ceil_div(halo.lines, halo.down);
    halo.rows = divider(layout.span(ORIEL_H));
    halo.planes = divider(layout.span(ORIEL_D));
    halo.width = width;
    halo.depth = int(p.depth());
    lower_maps(p, halo.maps);
    halo.fill = bits_of_element(p.pad_value, p.dtype);
    for (int a = 0; a < ORIEL_AXES; a++)
        halo.spacing[a] = int(layout.spacing(a));
}

// Where a line of the cache holds several places, copies through the L1 are up to a quarter quicker
// if a stride scatters them or they straddle sectors. Elsewhere they are up to a quarter slower.
inline bool caches_slices(const DenseLayout &layout) {
    const int64_t place_bytes =
        layout.p->input.axis[ORIEL_W] * int64_t(oriel_facts_of(layout.p->dtype).bytes);
    return place_bytes < 128 && (layout.stride(ORIEL_W) > 1 || place_bytes % 32 != 0);
}

inline void lower_steps(const DenseLayout &layout, Halo &halo) {
    const DenseProblem &p = *layout.p;
    const uint64_t bytes = oriel_facts_of(p.dtype).bytes, taps = p.folded_taps;
    for (int a = 0; a < ORIEL_AXES; a++)
        halo.steps[a] = p.input.axis[a] * bytes;
    halo.is_folded = p.folded_taps > 1;
    halo.caches_slices = caches_slices(layout);
    halo.channel_step = p.input.channel * bytes;
    halo.chunk_step = halo.is_folded ? 0 : layout.kernel.chunk * halo.channel_step;
    halo.next_channel = halo.channel_step - (taps - 1) * halo.steps[ORIEL_W];
    for (int i = 0; i < oriel_min(p.depth(), most_folded_depth); i++) {
        halo.first_taps |= uint64_t(i % taps == 0) << i;
        if (i % layout.kernel.chunk == 0)
            halo.folded_chunks[i / layout.kernel.chunk] =
                i / taps * halo.channel_step + i % taps * halo.steps[ORIEL_W];
    }
}

inline void lower_halo(const DenseLayout &layout, int threads, Halo &halo) {
    lower_loads(layout, threads, halo);
    lower_steps(layout, halo);
    halo.start = int(layout.halo_start());
    halo.phases = divider(layout.stride(ORIEL_W));
    halo.phase_pitch = int(layout.phase_pitch());
    halo.row_pitch = int(layout.row_pitch());
    halo.plane_pitch = int(layout.plane_pitch());
    halo.slice_pitch = int(layout.slice_pitch());
    halo.eight_rows = layout.square_patches ? layout.offset({0, 1, 0}, {}) : 8;

    int64_t at[ORIEL_AXES];
    for (int patch = 0; patch < layout.kernel.patches; patch++) {
        locate_patch(layout, patch, at);
        halo.patch_offsets[patch] = layout.offset(at, {});
    }
    for (int step = 0; step < layout.steps(); step++) {
        locate_in_box(step / layout.chunks, layout.band, at);
        halo.step_offsets[step] =
            layout.offset({}, at) + int(step % layout.chunks) * step_slices * halo.slice_pitch;
    }
}

// For results with these strides, whose first `is_aligned` to a slice or not.
inline void lower_runs(const DenseLayout &layout, const oriel_strides &strides, bool is_aligned,
                       Runs &runs) {
    const int pack = layout.kernel.chunk / step_slices;
    const bool is_last = strides.channel == 1;
    const int64_t &unit = is_last ? strides.channel : strides.axis[ORIEL_W];
    runs.are_aligned = is_aligned && unit == 1 && oriel_strides_divide(&strides, &unit, pack) &&
                       (!is_last || layout.p->groups == 1 || layout.p->group_outputs % pack == 0);
    runs.along_channels = runs.are_aligned == is_last;
    runs.are_whole = runs.are_aligned && (is_last ? layout.p->outputs_divide(pack)
                                                  : layout.p->axis[ORIEL_W].out % pack == 0);
    runs.step = runs.along_channels ? strides.channel : strides.axis[ORIEL_W];
    for (int patch = 0; patch < layout.kernel.patches; patch++) {
        int64_t at[ORIEL_AXES];
        locate_patch(layout, patch, at);
        runs.patch_offsets[patch] = 0;
        for (int a = 0; a < ORIEL_AXES; a++)
            runs.patch_offsets[patch] += oriel_min(at[a], layout.p->axis[a].out) * strides.axis[a];
    }
}

} // namespace internal
} // namespace oriel

#endif
