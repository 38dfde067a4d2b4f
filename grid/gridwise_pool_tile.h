// Internal. Pooling with any window, one axis at a time. A block owns a tile (tile.h) and marches
// along D. For each plane it reduces runs along W into shared memory; then each thread reduces a
// few rows of one column along H, and adds them to the windows that are open along D, which it
// keeps in registers. Runs share the taps that their windows have in common, so an output costs
// about a tenth of the window's sides, not its volume. Shared memory bounds it.
#ifndef ORIEL_GRID_GRIDWISE_POOL_TILE_H
#define ORIEL_GRID_GRIDWISE_POOL_TILE_H

#include <oriel/grid/tile.h>

namespace oriel {
namespace internal {

struct PoolTile {
    static constexpr int columns = 64, rows = 32, channels = 1; // of a block
    static constexpr int thread_rows = 8;
    static constexpr int run = 9;   // along W; odd, so that neighbouring runs use different banks
    static constexpr int slots = 1; // the windows that can be open along D
    static constexpr bool deepest = false; // no tile of its layout has more slots
    static constexpr int resident_blocks = 1;
};

template <class Tile>
struct PoolTileShape {
    static constexpr int width = Tile::columns * Tile::channels;
    static constexpr int threads = width * Tile::rows / Tile::thread_rows;
    static constexpr int runs = ceil_div(Tile::columns, Tile::run);
    // An odd number of units, so that eight neighbouring rows start in different banks.
    static constexpr int unit = most(Tile::channels, 4);
    static constexpr int pitch = (ceil_div(runs * Tile::run * Tile::channels, unit) | 1) * unit;
};

template <class Operands>
struct PoolTileParams {
    Operands op;
    Numbering tiles;
    TileAxis tiling[ORIEL_AXES];
    Spread spread;
    bool packs; // the input can be copied 16 bytes at a time
    int channels;
    int pitch;        // of a staged plane
    int second_plane; // bytes into shared memory; the first is at 0
    int reduced_plane;
};

// COUNT neighbouring windows of at least COUNT taps. All of them hold taps COUNT - 1 to
// `window - 1`; each adds a suffix of the taps before those, and a prefix of the taps after.
template <int COUNT, class Reducer, class Tap, class Value>
ORIEL_DEVICE void reduce_overlapping(const Reducer &reducer, const Tap &tap, int first, int window,
                                     Value *out) {
    Value run = tap(first + COUNT - 1);
    for (int i = COUNT; i < window; i++)
        run = combine(reducer, run, tap(first + i));
    out[COUNT - 1] = run;
    ORIEL_UNROLL
    for (int i = COUNT - 2; i >= 0; i--)
        out[i] = combine(reducer, tap(first + i), out[i + 1]);
    ORIEL_UNROLL
    for (int i = 1; i < COUNT; i++) {
        const Value next = tap(first + window - 1 + i);
        run = i == 1 ? next : combine(reducer, run, next);
        out[i] = combine(reducer, out[i], run);
    }
}

// COUNT windows along a line, of which `tap(i)` is element i.
template <int COUNT, class Reducer, class Tap, class Value>
ORIEL_DEVICE void reduce_line(const Reducer &reducer, const Tap &tap, int window, int stride,
                              Value *out) {
    constexpr int half = (COUNT + 1) / 2;
    if (stride == 1 && window >= COUNT) {
        reduce_overlapping<COUNT>(reducer, tap, 0, window, out);
    } else if (stride == 1 && window >= half) {
        reduce_overlapping<half>(reducer, tap, 0, window, out);
        reduce_overlapping<COUNT - half>(reducer, tap, half, window, out + half);
    } else {
        ORIEL_UNROLL
        for (int i = 0; i < COUNT; i++)
            out[i] = tap(i * stride);
        ORIEL_NO_UNROLL
        for (int t = 1; t < window; t++) {
            ORIEL_UNROLL
            for (int i = 0; i < COUNT; i++)
                out[i] = combine(reducer, out[i], tap(i * stride + t));
        }
    }
}

template <class Tile, class T, class Reducer>
struct PoolTileBlock {
    typedef ValueOf<Reducer> Value;
    typedef PoolTileShape<Tile> Shape;
    typedef Value Column[Tile::thread_rows];

    // One band of the window in one plane, which is what shared memory holds at a time.
    struct Piece {
        int depth;
        Extent rows, columns;
        int lead; // the columns staged before the first, to start on a whole pack
        bool is_inside, ends_plane;
    };

    const PoolTileParams<Pooling<T, Reducer>> &p;
    Place tile;
    Extent planes;

    ORIEL_DEVICE Piece piece(int number) const {
        const int column_band = p.tiling[ORIEL_W].bands.take_digit(number);
        const int row_band = p.tiling[ORIEL_H].bands.take_digit(number);
        Piece piece;
        piece.depth = planes.first_input + number * p.op.axis[ORIEL_D].dilation;
        piece.rows = extent_of(p.op.axis[ORIEL_H], p.tiling[ORIEL_H], tile.at[ORIEL_H], row_band);
        piece.columns =
            extent_of(p.op.axis[ORIEL_W], p.tiling[ORIEL_W], tile.at[ORIEL_W], column_band);
        piece.lead =
            p.packs && Tile::channels == 1 ? piece.columns.first_input & (full_pack<T>() - 1) : 0;
        piece.is_inside = number < planes.inputs && is_within(piece.depth, p.op.axis[ORIEL_D].in);
        piece.ends_plane = column_band + 1 == p.tiling[ORIEL_W].bands.value() &&
                           row_band + 1 == p.tiling[ORIEL_H].bands.value();
        return piece;
    }

    template <int PACK>
    ORIEL_DEVICE void stage_packs(const Piece &piece, T *buffer) const {
        const Axis &axis = p.op.axis[ORIEL_W];
        const oriel_strides &strides = p.op.input.strides;
        const T *plane =
            p.op.input.volume(tile.sample, tile.channel) + piece.depth * strides.axis[ORIEL_D];
        const PlaneStager<T, T> stager = {p.op.axis[ORIEL_H],    piece.rows,
                                          strides.axis[ORIEL_H], p.pitch,
                                          ORIEL_BOUNDARY_ZERO,   p.op.reducer.padding()};
        const int elements = (piece.lead + piece.columns.inputs) * Tile::channels;
        stager.template stage<PACK>(
            p.spread, ceil_div(elements, PACK), [&](int i, T *&to, const T *&from) {
                const int c = i * PACK % Tile::channels;
                const int w = piece.columns.first_input +
                              (i * PACK / Tile::channels - piece.lead) * axis.dilation;
                const bool inside = is_within(w, axis.in) && tile.channel + c < p.channels;
                to = buffer + i * PACK;
                from = inside ? plane + w * strides.axis[ORIEL_W] + c * strides.channel : nullptr;
            });
    }

    ORIEL_DEVICE void stage(const Piece &piece, T *buffer) const {
        if (piece.is_inside && p.packs)
            stage_packs<full_pack<T>()>(piece, buffer);
        else if (piece.is_inside)
            stage_packs<1>(piece, buffer);
        commit_copies();
    }

    // Lanes go through the channels, then eight rows, then the runs of those rows.
    ORIEL_DEVICE void reduce_across(const Piece &piece, const T *staged, Value *reduced) const {
        const Pooling<T, Reducer> &op = p.op;
        const int step = p.tiling[ORIEL_W].step;
        const uint32_t items =
            uint32_t(ceil_div(piece.rows.inputs, 8) * 8 * Shape::runs * Tile::channels);
        ORIEL_NO_UNROLL
        for (uint32_t item = threadIdx.x; item < items; item += Shape::threads) {
            const uint32_t line = item / Tile::channels;
            const int c = int(item % Tile::channels),
                      first = int(line / 8 % Shape::runs) * Tile::run;
            const int row = int(line / (8 * Shape::runs) * 8 + line % 8);
            if (row >= piece.rows.inputs || first >= piece.columns.outputs)
                continue;
            const T *from =
                staged + row * p.pitch + (piece.lead + first * step) * Tile::channels + c;
            const auto tap = [&](int i) {
                const int h = piece.rows.first_input + row * op.axis[ORIEL_H].dilation;
                const int w =
                    piece.columns.first_input + (first * step + i) * op.axis[ORIEL_W].dilation;
                const bool inside =
                    is_within(h, op.axis[ORIEL_H].in) && is_within(w, op.axis[ORIEL_W].in);
                return lift(op.reducer, load_one(Shared(), from + i * Tile::channels),
                            inside ? op.position(piece.depth, h, w) : nowhere<uint32_t>());
            };
            Value run[Tile::run];
            reduce_line<Tile::run>(op.reducer, tap, piece.columns.taps, step, run);
            ORIEL_UNROLL
            for (int i = 0; i < Tile::run; i++)
                reduced[row * Shape::pitch + (first + i) * Tile::channels + c] = run[i];
        }
    }

    ORIEL_DEVICE static int my_element() { return int(threadIdx.x % Shape::width); }
    ORIEL_DEVICE static int my_row() { return int(threadIdx.x / Shape::width) * Tile::thread_rows; }

    ORIEL_DEVICE void reduce_down(const Piece &piece, const Value *reduced, Column &plane) const {
        if (my_row() >= piece.rows.outputs)
            return;
        const int step = p.tiling[ORIEL_H].step;
        const Value *from = reduced + my_row() * step * Shape::pitch + my_element();
        Column column;
        reduce_line<Tile::thread_rows>(
            p.op.reducer, [&](int i) { return from[i * Shape::pitch]; }, piece.rows.taps, step,
            column);
        const bool is_first = piece.rows.first_tap + piece.columns.first_tap == 0;
        ORIEL_UNROLL
        for (int r = 0; r < Tile::thread_rows; r++)
            plane[r] = is_first ? column[r] : combine(p.op.reducer, plane[r], column[r]);
    }

    ORIEL_DEVICE void emit(const Piece &piece, int output, const Column &values) const {
        const int column = my_element() / Tile::channels;
        Place place = {tile.sample,
                       tile.channel + my_element() % Tile::channels,
                       {planes.first_output + output * p.tiling[ORIEL_D].phases.value(),
                        piece.rows.first_output + my_row() * p.tiling[ORIEL_H].phases.value(),
                        piece.columns.first_output + column * p.tiling[ORIEL_W].phases.value()}};
        if (column >= piece.columns.outputs || place.channel >= p.channels)
            return;
        T *to = p.op.output.at(place);
        const int apart = p.tiling[ORIEL_H].phases.value();
        ORIEL_UNROLL
        for (int r = 0; r < Tile::thread_rows; r++) {
            if (my_row() + r < piece.rows.outputs) {
                store_one(Global(), to, finish(p.op.reducer, values[r], p.op.divisor(place)));
                p.op.template store_indices<1>(place, values + r, 1);
            }
            place.at[ORIEL_H] += apart;
            to += apart * p.op.output.strides.axis[ORIEL_H];
        }
    }

    ORIEL_DEVICE void clear(Column &column) const {
        ORIEL_UNROLL
        for (int r = 0; r < Tile::thread_rows; r++)
            column[r] = identity(p.op.reducer);
    }

    ORIEL_DEVICE void add(Column &to, const Column &before, const Column &plane) const {
        ORIEL_UNROLL
        for (int r = 0; r < Tile::thread_rows; r++)
            to[r] = combine(p.op.reducer, before[r], plane[r]);
    }

    ORIEL_DEVICE void run() const {
        const int step = p.tiling[ORIEL_D].step;
        Column open[Tile::slots], plane; // the oldest window first; unused slots hold the identity
        ORIEL_UNROLL
        for (int s = 0; s < Tile::slots; s++)
            clear(open[s]);
        clear(plane);

        Piece next = piece(0);
        stage(next, shared_at<T>(0));
        int depth = 0, begun = 0, ended = 0;
        ORIEL_NO_UNROLL
        for (int number = 0; ended < planes.outputs; number++) {
            const Piece now = next;
            next = piece(number + 1);
            wait_copies<0>();
            sync_block();
            stage(next, shared_at<T>(number % 2 == 0 ? p.second_plane : 0));
            if (now.is_inside) {
                reduce_across(now, shared_at<T>(number % 2 == 0 ? 0 : p.second_plane),
                              shared_at<Value>(p.reduced_plane));
                sync_block();
                reduce_down(now, shared_at<Value>(p.reduced_plane), plane);
            } else {
                clear(plane);
            }
            if (!now.ends_plane)
                continue;

            begun += begun < planes.outputs && depth == begun * step;
            const int count = begun - ended;
            if (++depth == ended * step + planes.taps) {
                add(open[0], open[0], plane);
                emit(now, ended++, open[0]);
                ORIEL_UNROLL
                for (int s = 0; s < Tile::slots; s++) {
                    if (s + 1 >= Tile::slots || s + 1 >= count) {
                        clear(open[s]);
                        break;
                    }
                    add(open[s], open[least(s + 1, Tile::slots - 1)], plane);
                }
            } else {
                ORIEL_UNROLL
                for (int s = 0; s < Tile::slots; s++)
                    if (s < count)
                        add(open[s], open[s], plane);
            }
        }
    }
};

template <class Tile, class T, class Reducer>
__global__ void ORIEL_LAUNCH_BOUNDS(PoolTileShape<Tile>::threads, Tile::resident_blocks)
    pool_tile(const PoolTileParams<Pooling<T, Reducer>> p) {
    const Place tile = p.tiles.place(block_in_grid());
    const PoolTileBlock<Tile, T, Reducer> block = {
        p, tile, extent_of(p.op.axis[ORIEL_D], p.tiling[ORIEL_D], tile.at[ORIEL_D], 0)};
    if (block.planes.outputs > 0) // the last tile of a phase may be empty
        block.run();
}

} // namespace internal
} // namespace oriel

#endif
