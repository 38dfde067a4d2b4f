// Internal. A tile of outputs that a block reduces one axis at a time in shared memory: what
// gridwise_pool_separable.h and gridwise_pool_volumes.h have in common.
#ifndef ORIEL_GRID_POOL_TILE_H
#define ORIEL_GRID_POOL_TILE_H

#include <oriel/grid/common/boundary.h>
#include <oriel/grid/common/operands.h>
#include <oriel/grid/pool/cells.h>
#include <oriel/grid/pool/passes.h>

namespace oriel {
namespace internal {

// A tile has these dimensions: the bundled one, and then three from the slowest to the fastest.
constexpr int tile_rank = 4, bundled = 0;

// The bytes between neighbours along a dimension, and what such a step adds to an index.
template <class Int>
struct DimensionSteps {
    Int input, output, indices;
    uint32_t position;
};

// A window's taps along one dimension, in bands. The first `full` have `taps`, and the others one
// fewer.
struct Bands {
    Divider count;
    int taps, full;
};

struct TileDimension {
    Axis axis;
    Axis divided;       // the window that an average divides by
    Range<int> counted; // and the coordinates that it counts
    Divider divided_dilation;
    bool divisor_varies;
    DimensionSteps<int> steps;
    Divider phases; // interleaved tiles, and so the distance between a tile's coordinates
    int tile_outputs;
    SmallDivider fetched, finished; // a tile's bundles along it, at the start and at the end
    int buffer_step;                // parts between the first taps of those, in the last buffer
    Bands bands;

    // Whether the windows of all the outputs from `first` to `last` have the whole divisor.
    ORIEL_DEVICE bool counts_every_tap(int first, int last) const {
        return !divisor_varies ||
               (divided.start(first) >= counted.begin &&
                divided.start(last) + (divided.window - 1) * divided.dilation < counted.end);
    }

    // An output beyond the end of the tensor gets a number of no meaning.
    template <bool IS_DILATED>
    ORIEL_DEVICE int counted_taps(int at) const {
        const auto taps_over = [&](uint32_t distance) {
            const int over = most(int(distance + (IS_DILATED ? divided.dilation - 1 : 0)), 0);
            return uint32_t(IS_DILATED ? divided_dilation.quotient(over) : over);
        };
        const uint32_t first = uint32_t(at) * divided.stride - divided.pad;
        const uint32_t end = first + (divided.window - 1) * divided.dilation + 1;
        const uint32_t lost = taps_over(counted.begin - first) + taps_over(end - counted.end);
        return most(int(divided.window - lost), 1);
    }
};

// The taps along one dimension that a finishing thread gathers from the last buffer.
struct GatheredTaps {
    int count, step;
};

// The parameters that are the same for every type and reducer.
struct PoolTiling {
    TileDimension dimensions[tile_rank];
    DimensionSteps<int64_t> outermost; // a fifth dimension, along which a tile has one output
    Digit tiles[tile_rank + 1];
    bool has_phases;

    int fetched, finished; // bundles
    int pass_count;
    Pass passes[ORIEL_AXES];
    int second_buffer; // bytes into shared memory
    GatheredTaps rows, columns;

    AxisMap maps[tile_rank];
    bool has_constant;
};

template <class Tiling, class T, class Reducer>
struct PoolTileParams : Tiling {
    const T *input;
    ResultOf<T, Reducer> *output;
    Reducer reducer;

    // An average's divisor has a factor for each dimension. These are the product of those that
    // never vary, but for the bundled one; and that one where no tap is left out.
    Real<T> divisor, bundled_taps;
    Real<T> pad_value;

    // All but the bundled dimension's factor.
    ORIEL_DEVICE Real<T> divisor_at(const int (&at)[tile_rank]) const {
        Real<T> product = divisor;
        ORIEL_UNROLL
        for (int d = bundled + 1; d < tile_rank; d++)
            if (!is_exact<Reducer>() && this->dimensions[d].divisor_varies)
                product *= Real<T>(this->dimensions[d].template counted_taps<true>(at[d]));
        return product;
    }
};

// Where the block's tile lies.
struct TileCorner {
    int first_output[tile_rank], outermost;

    ORIEL_DEVICE explicit TileCorner(const PoolTiling &p) {
        ORIEL_UNROLL
        for (int d = 0; d < tile_rank; d++)
            first_output[d] = p.tiles[d].of(block_in_grid());
        if (p.has_phases) {
            ORIEL_UNROLL
            for (int d = 0; d < tile_rank; d++) {
                const TileDimension &along = p.dimensions[d];
                const int phase = along.phases.take_digit(first_output[d]);
                first_output[d] =
                    first_output[d] * along.tile_outputs * along.phases.value() + phase;
            }
        } else {
            ORIEL_UNROLL
            for (int d = 0; d < tile_rank; d++)
                first_output[d] *= p.dimensions[d].tile_outputs;
        }
        outermost = p.tiles[tile_rank].of(block_in_grid());
    }
};

// Where a finished bundle lies, along all but the bundled dimension.
struct FinishedPlace {
    int at[tile_rank];
    int first_tap; // in the last buffer
    bool is_inside;

    // What is left of `number` counts along the bundled dimension.
    ORIEL_DEVICE FinishedPlace(const PoolTiling &p, const TileCorner &corner, int &number)
        : at(), first_tap(0), is_inside(true) {
        ORIEL_UNROLL
        for (int d = tile_rank - 1; d > bundled; d--) {
            const TileDimension &along = p.dimensions[d];
            const int digit = along.finished.take_digit(number);
            first_tap += digit * along.buffer_step;
            at[d] = corner.first_output[d] + digit * along.phases.value();
            is_inside &= at[d] < along.axis.out;
        }
    }
};

// Reduces the taps that no pass has, for several parts at once. Part i's first is `row[firsts[i]]`.
template <class Ops, class Piece, int COUNT>
ORIEL_DEVICE void gather_parts(const Ops &ops, const PoolTiling &p, const Piece *row,
                               const int (&firsts)[COUNT], Piece (&pieces)[COUNT]) {
    ORIEL_UNROLL
    for (int i = 0; i < COUNT; i++)
        pieces[i] = row[firsts[i]];
    ORIEL_NO_UNROLL
    for (int r = 0, c = 1; r < p.rows.count; r++, c = 0, row += p.rows.step) {
        ORIEL_NO_UNROLL
        for (; c < p.columns.count; c++) {
            ORIEL_UNROLL
            for (int i = 0; i < COUNT; i++)
                pieces[i] = combined(ops, pieces[i], Piece(row[c * p.columns.step + firsts[i]]));
        }
    }
}

} // namespace internal
} // namespace oriel

#endif
