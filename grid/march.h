// Internal. The walk that the march kernels share. A thread owns a small patch of outputs and
// carries it along the depth, so each plane is loaded once and partial results stay in registers.
// Threads are numbered flat, so odd sizes leave none idle, and they never exchange data.
#ifndef ORIEL_GRID_MARCH_H
#define ORIEL_GRID_MARCH_H

#include <oriel/grid/flat_copy.h>
#include <oriel/grid/operands.h>

namespace oriel {

// A march kernel's compile-time choices. Derive from this, and name the members that differ.
struct MarchTile {
    static constexpr int window = 3, stride = 1; // along H and W

    // The outputs of one plane that a thread owns.
    static constexpr int columns = 1, rows = 4;
    static constexpr int channels = 0; // of a channels-last tensor; 0 for channels first

    // The columns in one load. With more than one, `pad_before` along W must equal `pad`.
    static constexpr int pack = 1, pad = 0;

    // Pooling: the largest window along D. Convolution: 1 for a 2D window, or else `window`.
    static constexpr int depth = 3;

    // A block first copies whole volumes to shared memory: for planes too small to load well.
    static constexpr bool staged = false;

    // Convolution: branch round the sums that a run has no use for at its two ends.
    static constexpr bool skip = false;

    static constexpr int threads = 128, resident_blocks = 1;
};

namespace internal {

struct MarchGrid {
    Numbering patches;
    // Only where the tile is staged:
    Divider volume_patches;
    int volumes, block_volumes, in_volume, out_volume;
    int input_buffer, output_buffer; // bytes into shared memory
};

template <class Operands>
struct MarchParams {
    Operands op;
    MarchGrid grid;
};

// One channel of one sample; or, with channels last, a few neighbouring ones.
template <class T, class Space>
struct Volume {
    typedef typename Space::Offset Offset;
    T *data;
    Offset stride[ORIEL_AXES];
};

template <class Space, class T>
ORIEL_DEVICE Volume<T, Space> volume_at(T *data, const oriel_strides &strides) {
    Volume<T, Space> volume = {data, {}};
    ORIEL_UNROLL
    for (int a = 0; a < ORIEL_AXES; a++)
        volume.stride[a] = static_cast<typename Space::Offset>(strides.axis[a]);
    return volume;
}

// What follows from a tile.
template <class Tile>
struct Patch {
    static constexpr int channels = most(Tile::channels, 1);
    static constexpr int width = Tile::columns * channels; // the outputs in one row
    static constexpr int span = (Tile::columns - 1) * Tile::stride + Tile::window; // its inputs

    // A row of inputs is an aligned body, and a halo on each side that is loaded more narrowly.
    static constexpr int body = Tile::pack > 1 ? Tile::columns *Tile::stride : span;
    static constexpr int left = Tile::pad, right = most(span - left - body, 0);
    static_assert(body % Tile::pack == 0, "a thread's columns must be whole packs");
};

// At least COLUMNS neighbouring columns of a row.
template <class T, class Tile, int COLUMNS>
struct Segment {
    static constexpr int channels = Patch<Tile>::channels;
    static constexpr int pack = least(next_power_of_two(COLUMNS), Tile::pack);
    static constexpr int packs = ceil_div(COLUMNS, pack), columns = packs * pack;
    Pack<T, pack * channels> data[most(packs, 1)];

    // `row` points to column `origin`, and the segment starts `first` columns from there.
    template <class Space>
    ORIEL_DEVICE void read(const T *row, typename Space::Offset step, bool row_inside, int origin,
                           int first, int width, const Filler<T> &padding) {
        ORIEL_UNROLL
        for (int i = 0; i < packs; i++) {
            const int column = first + i * pack;
            data[i] = shortened<pack * channels>(padding);
            if (row_inside && is_within(origin + column, width))
                data[i] = load<pack * channels>(Space(), row + column * step);
        }
    }

    ORIEL_DEVICE Real<T> at(int column, int channel) const {
        return data[column / pack][column % pack * channels + channel];
    }
};

// The inputs under one row of a patch, as they were loaded.
template <class T, class Tile>
struct InputRow {
    typedef Patch<Tile> Shape;
    Segment<T, Tile, Shape::left> left;
    Segment<T, Tile, Shape::body> body;
    Segment<T, Tile, Shape::right> right;

    ORIEL_DEVICE Real<T> at(int column, int channel) const {
        const int i = column - Shape::left;
        if (i < 0)
            return left.at(left.columns + i, channel);
        return i < Shape::body ? body.at(i, channel) : right.at(i - Shape::body, channel);
    }
};

// Reads the planes under a patch, one after another.
template <class T, class Tile, class Space>
struct PlaneReader {
    typedef typename Space::Offset Offset;
    Volume<const T, Space> volume; // `data` is the body of the next plane's first row
    int first[ORIEL_AXES];         // that plane, its first row, and the first column of the span
    int length[ORIEL_AXES];
    Filler<T> padding;

    ORIEL_DEVICE PlaneReader(const Volume<const T, Space> &input, const Axis (&axis)[ORIEL_AXES],
                             const Place &place, Real<T> padding_value)
        : volume(input), padding(filler_of<T>(padding_value)) {
        if (Tile::channels == 0)
            volume.stride[ORIEL_W] = 1;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++) {
            first[a] = axis[a].start(place.at[a]);
            length[a] = axis[a].in;
            volume.data += (first[a] + (a == ORIEL_W ? Tile::pad : 0)) * volume.stride[a];
        }
    }

    ORIEL_DEVICE bool is_inside() const { return is_within(first[ORIEL_D], length[ORIEL_D]); }

    ORIEL_DEVICE void advance() {
        first[ORIEL_D]++;
        volume.data += volume.stride[ORIEL_D];
    }

    // `wanted` false gives padding, and touches no memory.
    template <int ROWS>
    ORIEL_DEVICE void read(InputRow<T, Tile> (&rows)[ROWS], bool wanted) const {
        const int origin = first[ORIEL_W] + Tile::pad, width = length[ORIEL_W];
        const Offset step = volume.stride[ORIEL_W];
        const T *row = volume.data;
        ORIEL_UNROLL
        for (int r = 0; r < ROWS; r++, row += volume.stride[ORIEL_H]) {
            const bool inside = wanted && is_within(first[ORIEL_H] + r, length[ORIEL_H]);
            InputRow<T, Tile> &to = rows[r];
            to.body.template read<Space>(row, step, inside, origin, 0, width, padding);
            to.left.template read<Space>(row, step, inside, origin, -to.left.columns, width,
                                         padding);
            to.right.template read<Space>(row, step, inside, origin, to.body.columns, width,
                                          padding);
        }
    }
};

// Writes the planes of a patch, one after another.
template <class T, class Tile, class Space>
struct PlaneWriter {
    Volume<T, Space> volume; // `data` is the next plane's first output
    int count[ORIEL_AXES];   // the outputs from there to the end of the tensor, or of the run

    ORIEL_DEVICE PlaneWriter(const Volume<T, Space> &output, const Axis (&axis)[ORIEL_AXES],
                             const Place &place, int run)
        : volume(output) {
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++) {
            count[a] = axis[a].out - place.at[a];
            volume.data += place.at[a] * volume.stride[a];
        }
        count[ORIEL_D] = least(count[ORIEL_D], run);
    }

    ORIEL_DEVICE void write(const Real<T> (&results)[Tile::rows][Patch<Tile>::width]) {
        constexpr int channels = Patch<Tile>::channels;
        T *row = volume.data;
        ORIEL_UNROLL
        for (int r = 0; r < Tile::rows; r++, row += volume.stride[ORIEL_H]) {
            if (r > 0 && r >= count[ORIEL_H])
                continue;
            if (Tile::channels == 0) {
                store_run<Tile::columns>(Space(), row, results[r], count[ORIEL_W]);
                continue;
            }
            ORIEL_UNROLL
            for (int c = 0; c < Tile::columns; c++)
                if (c == 0 || c < count[ORIEL_W])
                    store(Space(), row + c * volume.stride[ORIEL_W],
                          pack_of<T, channels>(results[r] + c * channels));
        }
        volume.data += volume.stride[ORIEL_D];
        count[ORIEL_D]--;
    }

    ORIEL_DEVICE bool is_done() const { return count[ORIEL_D] == 0; }
};

// The number of the block's first patch.
template <class Tile>
ORIEL_DEVICE int first_patch(const MarchGrid &grid) {
    return block_in_grid() *
           (Tile::staged ? grid.block_volumes * grid.volume_patches.value() : block_threads());
}

// Calls `march(input, output, place)` for this thread's patch, on the tensors themselves.
template <class Tile, class Operands, class March>
ORIEL_DEVICE void walk(Global, const MarchParams<Operands> &p, const March &march) {
    const int patch = first_patch<Tile>(p.grid) + thread_in_block();
    if (patch >= p.grid.patches.count)
        return;
    const Operands &op = p.op;
    const Place place = p.grid.patches.place(patch);
    march(volume_at<Global>(op.input.volume(place.sample, op.input_channel(place.channel)),
                            op.input.strides),
          volume_at<Global>(op.output.volume(place.sample, place.channel), op.output.strides),
          place);
}

// The same, on copies of the block's volumes.
template <class Tile, class Operands, class March>
ORIEL_DEVICE void walk(Shared, const MarchParams<Operands> &p, const March &march) {
    typedef typename Operands::T T;
    const MarchGrid &grid = p.grid;
    const int first = block_in_grid() * grid.block_volumes;
    const int volumes = least(grid.block_volumes, grid.volumes - first);
    const T *input = p.op.input.data + int64_t(first) * grid.in_volume;
    T *output = p.op.output.data + int64_t(first) * grid.out_volume;
    T *in = twin_of(input, grid.input_buffer), *out = twin_of(output, grid.output_buffer);

    copy_to_shared(in, input, volumes * grid.in_volume);
    sync_block();
    ORIEL_NO_UNROLL
    for (int i = thread_in_block(); i < volumes * grid.volume_patches.value();
         i += block_threads()) {
        const int volume = grid.volume_patches.quotient(i);
        march(volume_at<Shared, const T>(in + volume * grid.in_volume, p.op.input.strides),
              volume_at<Shared>(out + volume * grid.out_volume, p.op.output.strides),
              grid.patches.place(first_patch<Tile>(grid) + i));
    }
    sync_block();
    copy_to_global(output, out, volumes * grid.out_volume);
}

template <class Tile>
using SpaceOf = typename Choose<Tile::staged, Shared, Global>::Type;

} // namespace internal
} // namespace oriel

#endif
