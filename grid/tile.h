// Internal. The parts that the tile kernels share. A block owns a box of outputs, and brings the
// inputs under it to shared memory one plane at a time, with the padding filled in.
//
// Two rules make that general. A dilated axis is several interleaved dense ones, its phases, and a
// tile keeps to one of them. A window too large for shared memory is cut into bands.
#ifndef ORIEL_GRID_TILE_H
#define ORIEL_GRID_TILE_H

#include <oriel/grid/operands.h>

namespace oriel {
namespace internal {

struct TileAxis {
    int length;     // the outputs in a tile
    int step;       // the stride within a phase
    Divider phases; // also the distance between a tile's outputs
    int band;       // the taps in a band
    Divider bands;
};

// A tile's outputs along one axis, and the inputs under one band of their windows.
struct Extent {
    int first_output, outputs;
    int first_tap, taps;
    int first_input, inputs; // these lie one dilation apart
};

ORIEL_DEVICE Extent extent_of(const Axis &axis, const TileAxis &tiling, int tile, int band) {
    Extent e;
    const int phase = tiling.phases.take_digit(tile), phases = tiling.phases.value();
    e.first_output = tile * tiling.length * phases + phase;
    e.outputs = least(tiling.phases.quotient(most(axis.out - e.first_output, 0) + phases - 1),
                      tiling.length);
    e.first_tap = band * tiling.band;
    e.taps = least(tiling.band, axis.window - e.first_tap);
    e.first_input = axis.start(least(e.first_output, axis.out - 1)) + e.first_tap * axis.dilation;
    e.inputs = (e.outputs - 1) * tiling.step + e.taps;
    return e;
}

// How a block's threads spread over a plane: `across` its columns, and `down` its rows.
struct Spread {
    Divider across;
    int down;
};

// Brings columns of one plane to shared memory as `To`, which is T or Real<T>.
template <class To, class T>
struct PlaneStager {
    const Axis &axis; // H
    const Extent &rows;
    int64_t row_stride;
    int pitch; // in shared memory
    oriel_boundary boundary;
    Real<T> padding;

    // Copies that change nothing go round the registers, and need no waiting until the data is
    // used.
    template <int PACK>
    ORIEL_DEVICE static constexpr bool is_async() {
        return sizeof(To) == sizeof(T) && PACK * sizeof(T) >= 4;
    }

    template <int PACK>
    ORIEL_DEVICE static void keep(To *to, const Pack<T, PACK> &pack) {
        if (sizeof(To) == sizeof(T))
            store(Shared(), reinterpret_cast<T *>(to), pack);
        else
            store_one(Shared(), to, pack[0]);
    }

    template <int PACK>
    ORIEL_DEVICE static void copy(To *to, const T *from) {
        if (is_async<PACK>())
            copy_async<most<int>(PACK * sizeof(T), 4)>(to, from);
        else
            keep(to, load<PACK>(Global(), from));
    }

    // Rows from `row` up to `end`, which are all inside the input. Gives the next row.
    template <int PACK>
    ORIEL_DEVICE int copy_inside(To *to, const T *from, int row, int end, int down) const {
        constexpr int batch = 12; // loads in flight: a 36 x 36 plane by 128 threads in one round
        const int64_t from_step = row_stride * axis.dilation * down;
        from += (rows.first_input + int64_t(row) * axis.dilation) * row_stride;
        to += row * pitch;
        if (is_async<PACK>()) {
            for (; row < end; row += down, from += from_step, to += down * pitch)
                copy<PACK>(to, from);
            return row;
        }
        ORIEL_NO_UNROLL
        while (row < end) {
            Pack<T, PACK> packs[batch] = {};
            ORIEL_UNROLL
            for (int i = 0; i < batch; i++, from += from_step)
                if (row + i * down < end)
                    packs[i] = load<PACK>(Global(), from);
            ORIEL_UNROLL
            for (int i = 0; i < batch; i++, to += down * pitch)
                if (row < end) {
                    keep(to, packs[i]);
                    row += down;
                }
        }
        return row;
    }

    // Every `down`th row of one column of packs. `from` is its row 0, or NULL in constant padding.
    template <int PACK>
    ORIEL_DEVICE void column(To *to, const T *from, int row, int down) const {
        Range<int> inside = {0, 0};
        if (from)
            inside = points_within(rows.first_input, rows.inputs, axis.dilation, {0, axis.in});
        ORIEL_NO_UNROLL
        while (row < rows.inputs) {
            if (row >= inside.begin && row < inside.end) {
                row = copy_inside<PACK>(to, from, row, inside.end, down);
                continue;
            }
            const int h = source_of(rows.first_input + row * axis.dilation, axis.in, boundary);
            if (from && h >= 0)
                copy<PACK>(to + row * pitch, from + h * row_stride);
            else
                keep(to + row * pitch, shortened<PACK>(filler_of<T>(padding)));
            row += down;
        }
    }

    // `locate(i, to, from)` gives the two ends of column i, for each of `columns`.
    template <int PACK, class Locate>
    ORIEL_DEVICE void stage(const Spread &spread, int columns, const Locate &locate) const {
        int row = thread_in_block();
        const int first = spread.across.take_digit(row);
        ORIEL_NO_UNROLL
        for (int i = first; i < columns && row < spread.down; i += spread.across.value()) {
            To *to;
            const T *from;
            locate(i, to, from);
            column<PACK>(to, from, row, spread.down);
        }
    }
};

} // namespace internal
} // namespace oriel

#endif
