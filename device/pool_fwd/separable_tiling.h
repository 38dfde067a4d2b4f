// Internal. From a tile of gridwise_pool_separable.h to the parameters that describe it.
#ifndef ORIEL_DEVICE_POOL_FWD_SEPARABLE_TILING_H
#define ORIEL_DEVICE_POOL_FWD_SEPARABLE_TILING_H

#include <oriel/device/pool_fwd/lower.h>
#include <oriel/device/pool_fwd/separable_layout.h>

namespace oriel {
namespace internal {

template <class Int>
DimensionSteps<Int> lower_steps(const SeparableProblem &p, const Dimension &dimension) {
    return {Int(dimension.input * p.kernel.input_bytes),
            Int(dimension.output * p.kernel.element_bytes), Int(dimension.indices * p.index_bytes),
            uint32_t(dimension.position)};
}

inline Bands lower_bands(const SeparableLayout &layout, int d) {
    const int taps = int(layout.band_taps(d)), count = layout.bands[d];
    return {divider(count), taps, int(layout.axis(d).window) - (taps - 1) * count};
}

inline void lower_dimensions(const SeparableLayout &layout, SeparableTiling &params) {
    const SeparableProblem &p = *layout.p;
    int64_t tiles[tile_rank + 1], strides[tile_rank + 1];
    for (int k = 0; k < tile_rank; k++) {
        const int d = layout.dimension(k);
        params.dimensions[k] = {lower_axis<int>(p.of[d].axis),
                                lower_axis<int>(p.of[d].divided),
                                counted_range<int>(p, p.of[d].divided),
                                divider(p.of[d].divided.dilation),
                                p.varies(d),
                                lower_steps<int>(p, p.of[d]),
                                divider(p.phases[d]),
                                int(layout.tile_outputs(d)),
                                small_divider(layout.fetched(d)),
                                small_divider(layout.sides[d]),
                                0,
                                lower_bands(layout, d)};
        params.maps[k] = lower_map(p.of[d].axis);
        params.has_phases |= p.phases[d] > 1;
        tiles[k] = layout.tiles(d);
        strides[k] = p.of[d].input;
    }
    params.outermost = lower_steps<int64_t>(p, p.outermost);
    tiles[tile_rank] = p.outermost.axis.out;
    strides[tile_rank] = p.outermost.input;
    order_digits(tiles, strides, params.tiles);
}

inline void lower_bundles(const SeparableLayout &layout, SeparableTiling &params) {
    const SeparableKernel &kernel = layout.p->kernel;
    const oriel_axis &axis = layout.p->of[layout.along].axis;
    const int phases = int(layout.p->phases[layout.along]), stride = int(axis.stride);
    params.output_steps = {phases * (layout.slides ? kernel.bundle : 1),
                           phases * int(layout.spacing())};
    params.input_steps = {params.output_steps.between * (layout.slides ? stride : 1),
                          params.output_steps.within * stride};
    params.tap_spacing = divider(params.input_steps.within);
    params.tap_bytes = params.input_steps.within * params.dimensions[bundled].steps.input;

    const int taps = int(layout.fetched_taps()), strands = int(layout.strands());
    params.strands = divider(strands);
    params.strand_taps = ceil_div(taps, strands);
    params.long_strands = taps - (params.strand_taps - 1) * strands;
    params.goes =
        params.long_strands * ceil_div(params.strand_taps, kernel.longest) +
        (strands - params.long_strands) * ceil_div(params.strand_taps - 1, kernel.longest);
    params.strand_step = int(axis.dilation);
}

inline void lower_passes(const SeparableLayout &layout, const SeparableLayout::Passes &passes,
                         SeparableTiling &params) {
    const int part_bytes = layout.p->kernel.part_bytes;
    params.fetched = passes.fetched;
    params.finished = passes.finished;
    params.pass_count = passes.count - layout.gathered;
    for (int i = 0; i < params.pass_count; i++) {
        params.pass_dimensions[i] = passes.dimensions[i];
        Pass &pass = params.passes[i] = passes.of[i];
        pass.across = small_divider(pass.across.value());
        pass.groups = small_divider(pass.groups.value());
    }
    params.second_buffer = passes.buffer_parts[0] * part_bytes;
    params.totals = params.second_buffer + passes.buffer_parts[1] * part_bytes;
    params.bands = int(layout.band_count());
}

// The last buffer still has all its inputs along the dimensions that are gathered.
inline void lower_gathering(const SeparableLayout &layout, const SeparableLayout::Passes &passes,
                            SeparableTiling &params) {
    GatheredTaps taps[] = {{1, 0}, {1, 0}};
    int found = 0, step = 1;
    for (int k = tile_rank - 1; k >= 0; k--) {
        const int d = layout.dimension(k);
        const oriel_axis &axis = layout.axis(d);
        const bool is_gathered =
            found < layout.gathered && passes.dimensions[passes.count - 1 - found] == k;
        const bool has_steps = is_gathered && layout.sides[d] > 1;
        params.dimensions[k].buffer_step = step * (has_steps ? int(axis.stride) : 1);
        if (is_gathered)
            taps[found++] = {int(axis.window), step * int(axis.dilation)};
        step *= is_gathered ? int(layout.fetched(d)) : layout.sides[d];
    }
    params.columns = taps[0];
    params.rows = taps[1];
    params.part_step = step;
}

inline void lower_tiling(const SeparableLayout &layout, const SeparableLayout::Passes &passes,
                         SeparableTiling &params) {
    lower_dimensions(layout, params);
    lower_bundles(layout, params);
    lower_passes(layout, passes, params);
    lower_gathering(layout, passes, params);
    params.has_constant = oriel_has_constant(layout.p);
}

} // namespace internal
} // namespace oriel

#endif
