// Internal. Pooling with a small square window that the compiler knows. A thread owns a patch of
// outputs (march.h), reduces each plane along W and then H, and keeps the windows that are still
// open along D in registers. Memory bounds it.
#ifndef ORIEL_GRID_POOL_GRIDWISE_POOL_MARCH_H
#define ORIEL_GRID_POOL_GRIDWISE_POOL_MARCH_H

#include <oriel/grid/common/march.h>
#include <oriel/grid/pool/slide.h>

namespace oriel {
namespace internal {

template <class Tile, class T, class Reducer>
struct PoolMarch {
    typedef SpaceOf<Tile> Space;
    typedef ValueOf<Reducer> Value;
    static constexpr int channels = Patch<Tile>::channels, width = Patch<Tile>::width;
    static constexpr int span = Patch<Tile>::span, outputs = Tile::rows * width;
    static constexpr int in_rows = (Tile::rows - 1) * Tile::stride + Tile::window;

    typedef PlaneReader<T, Tile, in_rows> Reader;

    const Pooling<T, Reducer> &op;
    const MarchGrid &grid;

    // A tap in the padding takes the position of the nearest input. It wins only if every tap ties
    // with it, and then that input is the window's first, so `append` needs no special case.
    ORIEL_DEVICE void reduce_plane(const Reader &reader, Value *plane) const {
        const auto nearest = [&](int a, int i) {
            return clamped(reader.first[a] + i, reader.length[a]);
        };
        Value across[in_rows * width];
        ORIEL_UNROLL
        for (int r = 0; r < in_rows; r++) {
            Value taps[span * channels], *row = across + r * width;
            ORIEL_UNROLL
            for (int i = 0; i < span * channels; i++)
                taps[i] = lift(op.reducer, reader.at(r, i / channels, i % channels),
                               uint32_t(nearest(ORIEL_W, i / channels)));
            ORIEL_UNROLL
            for (int c = 0; c < channels; c++)
                slide<Tile::window, Tile::stride, Tile::columns, channels>(op.reducer, taps + c,
                                                                           row + c);
            ORIEL_UNROLL
            for (int i = 0; i < width; i++)
                move_position(row[i], op.position(nearest(ORIEL_D, 0), nearest(ORIEL_H, r), 0));
        }
        ORIEL_UNROLL
        for (int i = 0; i < width; i++)
            slide<Tile::window, Tile::stride, Tile::rows, width>(op.reducer, across + i, plane + i);
    }

    // `open[i]` is the window that ends i + 1 planes from now. The one that ends now goes to
    // `plane`.
    ORIEL_DEVICE void reduce_depth(Value (*open)[outputs], Value *plane) const {
        constexpr int newest = most(Tile::depth - 2, 0);
        ORIEL_UNROLL
        for (int i = 0; i < outputs; i++) {
            const Value latest = plane[i];
            plane[i] = append(op.reducer, open[0][i], latest);
            ORIEL_UNROLL
            for (int later = 0; later < newest; later++)
                open[later][i] = append(op.reducer, open[later + 1][i], latest);
            open[newest][i] = latest;
        }
    }

    ORIEL_DEVICE void store_indices(const Place &place, const int *count,
                                    const Value *plane) const {
        constexpr int together = Tile::channels == 0 ? width : channels;
        ORIEL_UNROLL
        for (int i = 0; i < outputs; i += together) {
            const int r = i / width, c = i % width / channels;
            Place here = place;
            here.at[ORIEL_H] += r;
            here.at[ORIEL_W] += c;
            if (r < count[ORIEL_H] && c < count[ORIEL_W])
                op.indices.template store<together, Tile::channels == 0>(
                    op.axis, here, plane + i, Tile::channels == 0 ? count[ORIEL_W] : together);
        }
    }

    ORIEL_DEVICE void operator()(const Volume<const T, Space> &input,
                                 const Volume<T, Space> &output, Place place) const {
        Reader reader(input, op.axis, grid.maps, place, op.reducer.padding());
        PlaneWriter<T, Tile> writer(output, op.axis, place, grid.patches.box[ORIEL_D]);
        if (Tile::depth > 1 && !Tile::staged)
            reader.prefetch(grid.early_planes);
        Real<T> row_taps[Tile::rows], column_taps[Tile::columns];
        ORIEL_UNROLL
        for (int r = 0; r < Tile::rows; r++)
            row_taps[r] = op.given_divisor * op.counted_taps(ORIEL_H, place.at[ORIEL_H] + r, 1);
        ORIEL_UNROLL
        for (int c = 0; c < Tile::columns; c++)
            column_taps[c] = op.counted_taps(ORIEL_W, place.at[ORIEL_W] + c, 1);

        const int window = Tile::depth == 1 ? 1 : op.axis[ORIEL_D].window;
        Value open[most(Tile::depth - 1, 1)][outputs] = {};
        ORIEL_NO_UNROLL
        for (int planes_to_go = window; !writer.is_done(); reader.advance(1)) {
            Value plane[outputs];
            reader.read(reader.is_inside());
            if (has_indices<Reducer>() && !reader.is_inside())
                reader.fill();
            if (has_indices<Reducer>() || reader.is_inside()) {
                reduce_plane(reader, plane);
            } else {
                ORIEL_UNROLL
                for (int i = 0; i < outputs; i++)
                    plane[i] = identity(op.reducer);
            }
            if (window > 1)
                reduce_depth(open, plane);
            if (--planes_to_go > 0)
                continue;

            const Real<T> depth_taps = op.counted_taps(ORIEL_D, place.at[ORIEL_D], 1);
            Real<T> results[outputs];
            ORIEL_UNROLL
            for (int i = 0; i < outputs; i++)
                results[i] =
                    finish(op.reducer, plane[i],
                           depth_taps * row_taps[i / width] * column_taps[i % width / channels]);
            store_indices(place, writer.count, plane);
            writer.write(results);
            place.at[ORIEL_D]++;
            planes_to_go = op.axis[ORIEL_D].stride;
        }
        if (Tile::depth > 1)
            reader.keep_words_whole();
    }
};

template <class Tile, class T, class Reducer>
__global__ void ORIEL_LAUNCH_BOUNDS(Tile::threads, Tile::resident_blocks)
    pool_march(const MarchParams<Pooling<T, Reducer>> p) {
    if (!follow_previous_kernel())
        return;
    const PoolMarch<Tile, T, Reducer> march = {p.op, p.grid};
    walk<Tile>(SpaceOf<Tile>(), p, march);
}

} // namespace internal
} // namespace oriel

#endif
