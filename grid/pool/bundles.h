// Internal. The bundles of gridwise_pool_separable.h: its parameters, and the types in which a
// thread holds its few outputs.
#ifndef ORIEL_GRID_POOL_BUNDLES_H
#define ORIEL_GRID_POOL_BUNDLES_H

#include <oriel/grid/pool/tile.h>

namespace oriel {
namespace internal {

// Coordinates along the bundled dimension: between bundles, and between the outputs of one.
struct BundleSteps {
    int between, within;
};

struct SeparableTiling : PoolTiling {
    BundleSteps input_steps, output_steps;

    // The taps that the fetch reduces, as strands whose taps lie `input_steps.within` apart. The
    // first `long_strands` have `strand_taps` of them, and the others one fewer.
    Divider strands;
    int long_strands, strand_taps, strand_step;
    int goes;            // each takes some taps of one strand, and the strands take turns
    Divider tap_spacing; // that distance
    int tap_bytes;

    int pass_dimensions[ORIEL_AXES], bands;
    int totals;    // bytes into shared memory, of the results of the bands so far
    int part_step; // in the last buffer

    int64_t *indices64; // at most one of these two is set
    uint32_t *indices32;
};

template <class T, class Reducer>
using SeparableParams = PoolTileParams<SeparableTiling, T, Reducer>;

template <class Tile, class T, class Reducer>
struct Bundles {
    typedef CellsOf<T, Reducer, Tile::pack> Ops;

    // Cell i of a bundle has output i, and if it has two, output i + `cells`.
    static constexpr int cells = Tile::bundle / Ops::outputs;
    typedef Part<typename Ops::Cell, cells> Piece;
    static constexpr int parts = cells / Piece::size;

    // Where a strand is too long for one go, the windows of a bundle differ only in the few inputs
    // at its two ends. The first go takes those, and each other one a piece of the middle.
    static constexpr int end_taps = Tile::bundle - 1, middle_taps = end_taps + Tile::longest;
    static constexpr bool has_middles = Tile::longest >= end_taps;
};

} // namespace internal
} // namespace oriel

#endif
