// Internal. From a tile of grid/pool/tile.h to the parameters that describe it.
#ifndef ORIEL_DEVICE_POOL_FWD_TILING_H
#define ORIEL_DEVICE_POOL_FWD_TILING_H

#include <oriel/device/pool_fwd/lower.h>
#include <oriel/device/pool_fwd/tile_shape.h>

namespace oriel {
namespace internal {

template <class Int>
DimensionSteps<Int> lower_steps(const SeparableProblem &p, const Dimension &dimension) {
    return {Int(dimension.input * p.kernel.input_bytes),
            Int(dimension.output * p.kernel.element_bytes), Int(dimension.indices * p.index_bytes),
            uint32_t(dimension.position)};
}

inline Bands lower_bands(const TileShape &layout, int d) {
    const int taps = int(layout.band_taps(d)), count = layout.bands[d];
    return {divider(count), taps, int(layout.axis(d).window) - (taps - 1) * count};
}

inline void lower_dimensions(const TileShape &layout, PoolTiling &params) {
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
    params.has_constant = oriel_has_constant(layout.p);
}

inline void lower_passes(const TileShape &layout, const TileShape::Passes &passes,
                         PoolTiling &params) {
    params.fetched = passes.fetched;
    params.finished = passes.finished;
    params.pass_count = passes.count - layout.gathered;
    for (int i = 0; i < params.pass_count; i++) {
        Pass &pass = params.passes[i] = passes.of[i];
        pass.across = small_divider(pass.across.value());
        pass.groups = small_divider(pass.groups.value());
    }
    params.second_buffer = passes.buffer_parts[0] * layout.p->kernel.part_bytes;
}

// The last buffer still has all its inputs along the dimensions that are gathered. Gives the
// bundles that it holds.
inline int lower_gathering(const TileShape &layout, const TileShape::Passes &passes,
                           PoolTiling &params) {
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
    return step;
}

template <class Tiling, class T, class Reducer>
void lower_operands(const TileShape &layout, Address input, Address output,
                    Launch<PoolTileParams<Tiling, T, Reducer>> &launch) {
    const SeparableProblem &p = *layout.p;
    auto &params = launch.params;
    launch.bind(params.input, input);
    launch.bind(params.output, output);
    lower_functor(p, params.reducer, launch);
    const auto taps = [&](int d) { return Real<T>(p.divisor != 0 ? 1 : p.of[d].divided.window); };
    params.divisor = given_divisor<T>(p);
    for (int d = 0; d < tile_rank; d++)
        if (d != layout.along && !p.varies(d))
            params.divisor *= taps(d);
    params.bundled_taps = taps(layout.along);
    params.pad_value = Real<T>(p.pad_value);
}

} // namespace internal
} // namespace oriel

#endif
