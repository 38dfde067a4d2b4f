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

// How a block's threads spread over a plane: one for each of `across` columns, and `down` for each.
struct Spread {
    Divider across;
    int down;

    ORIEL_DEVICE int my_column() const { return across.remainder(thread_in_block()); }
    ORIEL_DEVICE int my_row() const { return across.quotient(thread_in_block()); }
};

// A thread's share in bringing planes to shared memory: every `down`th row of one column of packs.
// It is the same in every plane, so it is worked out once. `To` is T or Real<T>.
template <class To, class T>
struct StagedColumn {
    const T *from;    // the column in plane 0, at row 0 of the input; NULL in constant padding
    int to;           // the column in a buffer
    int first;        // this thread's first row, or the end if it has none
    Range<int> inner; // those of its rows that are inside the input

    ORIEL_DEVICE void plan(const Spread &spread, bool has_column, const Axis &axis,
                           const Extent &rows) {
        first = has_column && spread.my_row() < spread.down ? spread.my_row() : rows.inputs;
        inner =
            points_within(rows.first_input, rows.inputs, axis.dilation, {0, from ? axis.in : 0});
        int row = first;
        while (row < inner.begin)
            row += spread.down;
        inner = {row, from ? inner.end : 0};
    }

    // Calls `visit(row)` for its rows that are outside the input.
    template <class Visit>
    ORIEL_DEVICE void each_outer_row(const Extent &rows, int down, const Visit &visit) const {
        ORIEL_NO_UNROLL
        for (int row = first; row < rows.inputs; row += down)
            if (row < inner.begin || row >= inner.end)
                visit(row);
    }

    template <int PACK>
    ORIEL_DEVICE static void keep(To *place, const Pack<T, PACK> &pack) {
        if (sizeof(To) == sizeof(T))
            store(Shared(), reinterpret_cast<T *>(place), pack);
        else
            store_one(Shared(), place, pack[0]);
    }

    // Copies that change nothing go round the registers, and need no waiting until the data is
    // used.
    template <int PACK>
    ORIEL_DEVICE static constexpr bool is_async() {
        return sizeof(To) == sizeof(T) && PACK * sizeof(T) >= 4;
    }

    template <int PACK>
    ORIEL_DEVICE static void copy(To *place, const T *source) {
        if (is_async<PACK>())
            copy_async<most<int>(PACK * sizeof(T), 4)>(place, source);
        else
            keep(place, load<PACK>(Global(), source));
    }

    // `offset` leads from `from` to the tile's first row in the plane, and `step` to the next row.
    template <int PACK>
    ORIEL_DEVICE void copy_inner_rows(To *buffer, int pitch, int64_t offset, int64_t step,
                                      int down) const {
        constexpr int batch = is_async<PACK>() ? 4 : 12; // 12 is a 36 x 36 plane by 128 threads
        if (inner.begin >= inner.end)
            return;
        const T *source = from + offset + inner.begin * step;
        To *place = buffer + to + inner.begin * pitch;
        ORIEL_NO_UNROLL
        for (int left = inner.end - inner.begin; left > 0; left -= batch * down) {
            Pack<T, PACK> packs[batch] = {};
            ORIEL_UNROLL
            for (int i = 0; i < batch; i++, source += down * step) {
                if (!is_async<PACK>())
                    load_if(Global(), i * down < left, packs[i], source);
                else if (i * down < left)
                    copy<PACK>(place + i * down * pitch, source);
            }
            ORIEL_UNROLL
            for (int i = 0; i < batch; i++)
                if (!is_async<PACK>() && i * down < left)
                    keep(place + i * down * pitch, packs[i]);
            place += batch * down * pitch;
        }
    }
};

} // namespace internal
} // namespace oriel

#endif
