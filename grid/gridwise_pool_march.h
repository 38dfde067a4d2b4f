// Internal. Pooling with a small square window that the compiler knows. A thread owns a patch of
// outputs (march.h), reduces each plane along W and then H, and keeps the windows that are still
// open along D in registers. Memory bounds it.
#ifndef ORIEL_GRID_GRIDWISE_POOL_MARCH_H
#define ORIEL_GRID_GRIDWISE_POOL_MARCH_H

#include <oriel/grid/march.h>

namespace oriel {
namespace internal {

// COUNT windows along one line of registers, whose elements lie STEP apart. Where windows overlap,
// a group of them shares a pivot, and each is a suffix up to the pivot plus a prefix after it.
template <int WINDOW, int STRIDE, int COUNT, int STEP, class Reducer, class Value>
ORIEL_DEVICE void slide(const Reducer &reducer, const Value *in, Value *out) {
    constexpr int group = STRIDE == 1 ? most(WINDOW - 1, 1) : 1;
    ORIEL_UNROLL
    for (int first = 0; first < COUNT; first += group) {
        const int start = first * STRIDE, pivot = start + WINDOW - 1;
        const int windows = least(group, COUNT - first);
        Value run = in[pivot * STEP];
        ORIEL_UNROLL
        for (int i = WINDOW - 1; i >= 0; i--) {
            if (i < WINDOW - 1)
                run = append(reducer, in[(start + i) * STEP], run);
            if (i < windows)
                out[(first + i) * STEP] = run;
        }
        ORIEL_UNROLL
        for (int i = 1; i < group; i++) {
            if (i >= windows)
                break;
            run = i == 1 ? in[(pivot + 1) * STEP] : append(reducer, run, in[(pivot + i) * STEP]);
            out[(first + i) * STEP] = append(reducer, out[(first + i) * STEP], run);
        }
    }
}

template <class Tile, class T, class Reducer>
struct PoolMarch {
    typedef SpaceOf<Tile> Space;
    typedef ValueOf<Reducer> Value;
    static constexpr int channels = Patch<Tile>::channels, width = Patch<Tile>::width;
    static constexpr int span = Patch<Tile>::span, outputs = Tile::rows * width;
    static constexpr int in_rows = (Tile::rows - 1) * Tile::stride + Tile::window;

    const Pooling<T, Reducer> &op;
    int run;

    // A tap in the padding takes the position of the nearest input. It wins only if every tap ties
    // with it, and then that input is the window's first, so `append` needs no special case.
    ORIEL_DEVICE void reduce_plane(const PlaneReader<T, Tile, Space> &reader, Value *plane) const {
        InputRow<T, Tile> rows[in_rows];
        reader.read(rows, !has_indices<Reducer>() || reader.is_inside());
        const auto nearest = [&](int a, int i) {
            return clamped(reader.first[a] + i, reader.length[a]);
        };

        Value across[in_rows * width];
        ORIEL_UNROLL
        for (int r = 0; r < in_rows; r++) {
            Value taps[span * channels];
            ORIEL_UNROLL
            for (int i = 0; i < span * channels; i++) {
                const uint32_t position = op.position(nearest(ORIEL_D, 0), nearest(ORIEL_H, r),
                                                      nearest(ORIEL_W, i / channels));
                taps[i] = lift(op.reducer, rows[r].at(i / channels, i % channels), position);
            }
            ORIEL_UNROLL
            for (int c = 0; c < channels; c++)
                slide<Tile::window, Tile::stride, Tile::columns, channels>(op.reducer, taps + c,
                                                                           across + r * width + c);
        }
        ORIEL_UNROLL
        for (int i = 0; i < width; i++)
            slide<Tile::window, Tile::stride, Tile::rows, width>(op.reducer, across + i, plane + i);
    }

    // `open[i]` is the window that ends i planes from now. The one that ends now goes to `plane`.
    ORIEL_DEVICE void reduce_depth(Value (*open)[outputs], Value *plane) const {
        const int window = op.axis[ORIEL_D].window;
        if (Tile::depth == 1 || window == 1)
            return;
        Value latest[outputs];
        ORIEL_UNROLL
        for (int i = 0; i < outputs; i++) {
            latest[i] = plane[i];
            plane[i] = append(op.reducer, open[0][i], latest[i]);
        }
        ORIEL_UNROLL
        for (int slot = 0; slot < Tile::depth - 1; slot++) {
            const bool is_newest = slot + 2 >= Tile::depth || slot + 2 >= window;
            ORIEL_UNROLL
            for (int i = 0; i < outputs; i++)
                open[slot][i] =
                    is_newest ? latest[i] : append(op.reducer, open[slot + 1][i], latest[i]);
        }
    }

    ORIEL_DEVICE void emit(PlaneWriter<T, Tile, Space> &writer, const Place &place,
                           const Value *plane) const {
        constexpr int index_run = Tile::channels == 0 ? width : channels;
        Real<T> results[Tile::rows][width];
        ORIEL_UNROLL
        for (int i = 0; i < outputs; i++) {
            Place here = place;
            const int r = i / width, c = i % width / channels;
            here.at[ORIEL_H] += r;
            here.at[ORIEL_W] += c;
            Real<T> taps = 1;
            ORIEL_UNROLL
            for (int a = ORIEL_AXES - 1; a >= 0; a--)
                taps *= op.counted_taps(a, here.at[a], 1);
            results[r][i % width] = finish(op.reducer, plane[i], taps);

            if (i % index_run == 0 && r < writer.count[ORIEL_H] && c < writer.count[ORIEL_W])
                op.template store_indices<index_run>(
                    here, plane + i, Tile::channels == 0 ? writer.count[ORIEL_W] : index_run);
        }
        writer.write(results);
    }

    ORIEL_DEVICE void operator()(const Volume<const T, Space> &input,
                                 const Volume<T, Space> &output, Place place) const {
        PlaneReader<T, Tile, Space> reader(input, op.axis, place, op.reducer.padding());
        PlaneWriter<T, Tile, Space> writer(output, op.axis, place, run);
        Value open[most(Tile::depth - 1, 1)][outputs] = {};
        int planes_to_go = op.axis[ORIEL_D].window;
        ORIEL_NO_UNROLL
        for (; !writer.is_done(); reader.advance()) {
            Value plane[outputs];
            if (has_indices<Reducer>() || reader.is_inside()) {
                reduce_plane(reader, plane);
            } else {
                ORIEL_UNROLL
                for (int i = 0; i < outputs; i++)
                    plane[i] = identity(op.reducer);
            }
            reduce_depth(open, plane);
            if (--planes_to_go == 0) {
                emit(writer, place, plane);
                place.at[ORIEL_D]++;
                planes_to_go = op.axis[ORIEL_D].stride;
            }
        }
    }
};

template <class Tile, class T, class Reducer>
__global__ void ORIEL_LAUNCH_BOUNDS(Tile::threads, Tile::resident_blocks)
    pool_march(const MarchParams<Pooling<T, Reducer>> p) {
    const PoolMarch<Tile, T, Reducer> march = {p.op, p.grid.patches.box[ORIEL_D]};
    walk<Tile>(SpaceOf<Tile>(), p, march);
}

} // namespace internal
} // namespace oriel

#endif
