// Internal. The walk that the march kernels share. A thread owns a small patch of outputs and
// carries it along the depth, so each plane is loaded once and partial results stay in registers.
// Threads are numbered flat, so odd sizes leave none idle, and they never exchange data.
#ifndef ORIEL_GRID_COMMON_MARCH_H
#define ORIEL_GRID_COMMON_MARCH_H

#include <oriel/grid/common/boundary.h>
#include <oriel/grid/common/flat_copy.h>
#include <oriel/grid/common/operands.h>
#include <oriel/grid/march_tile.h>

namespace oriel {
namespace internal {

struct MarchGrid {
    Numbering patches;
    int early_planes; // how many planes after its first a thread prefetches
    // Only where the tile is staged:
    Divider volume_patches;
    int volumes, block_volumes, in_volume, out_volume;
    int input_buffer, output_buffer; // bytes into shared memory
    // Only where the tile is Bounded:
    AxisMap maps[ORIEL_AXES];
};

// MarchTile is public, and so has no member that says this.
template <class Tile>
struct IsBounded {
    static constexpr bool bounded = false;
};
template <class Tile>
struct IsBounded<Bounded<Tile>> {
    static constexpr bool bounded = true;
};

template <class Operands>
struct MarchParams {
    Operands op;
    MarchGrid grid;
};

// One channel of one sample; or, with channels last, a few neighbouring ones. Offsets within a
// patch fit in 32 bits, which makes each of its addresses one instruction.
template <class T, class Space>
struct Volume {
    typedef typename Space::Offset Offset;
    T *data;
    Offset stride[ORIEL_AXES];

    ORIEL_DEVICE int near_stride(int a) const { return static_cast<int>(stride[a]); }
};

template <class Space, class T>
ORIEL_DEVICE Volume<T, Space> volume_at(T *data, const oriel_strides &strides) {
    Volume<T, Space> volume = {data, {}};
    ORIEL_UNROLL
    for (int a = 0; a < ORIEL_AXES; a++)
        volume.stride[a] = static_cast<typename Space::Offset>(strides.axis[a]);
    return volume;
}

template <class Tile>
using SpaceOf = typename Choose<Tile::staged, Shared, Global>::Type;

// The shape of a thread's patch, and of the rows of inputs under it.
template <class Tile>
struct Patch {
    static constexpr int channels = most(Tile::channels, 1);
    static constexpr int width = Tile::columns * channels; // the outputs in one row
    static constexpr int span = (Tile::columns - 1) * Tile::stride + Tile::window; // its inputs

    // A row of inputs is an aligned body, and a halo on each side that takes shorter loads.
    static constexpr int body = Tile::pack > 1 ? Tile::columns *Tile::stride : span;
    static constexpr int left = Tile::pad, right = most(span - left - body, 0);
    static_assert(body % Tile::pack == 0, "a thread's columns must be whole packs");
};

// At least COLUMNS neighbouring columns of a row, as they were loaded: up to WIDEST at a time.
template <class T, class Tile, int COLUMNS, int WIDEST>
struct Segment {
    static constexpr int channels = Patch<Tile>::channels;
    static constexpr int pack = least(next_power_of_two(COLUMNS), WIDEST);
    static constexpr int packs = ceil_div(COLUMNS, pack), columns = packs * pack;
    Pack<T, pack * channels> data[most(packs, 1)];

    // Calls `visit(pack, column)` for each pack, given the segment's first column.
    template <class Visit>
    ORIEL_DEVICE void each(int first, const Visit &visit) {
        ORIEL_UNROLL
        for (int i = 0; i < packs; i++)
            visit(data[i], first + i * pack);
    }

    ORIEL_DEVICE Real<T> at(int column, int channel) const {
        return data[column / pack][column % pack * channels + channel];
    }
};

// The inputs that a patch's rows and columns read, counted from the start of its first row's body.
template <class Tile, int ROWS, bool = IsBounded<Tile>::bounded>
struct PatchSources {
    ORIEL_DEVICE PatchSources(const AxisMap *, const int (&)[ORIEL_AXES]) {}

    ORIEL_DEVICE int plane(int at) const { return at; }
    ORIEL_DEVICE int row(int r) const { return r; }
    ORIEL_DEVICE int column(int c) const { return c; }

    template <class T>
    ORIEL_DEVICE const T *address(const T *row, int c, int step) const {
        return row + c * step;
    }
};

// With a boundary, they are worked out once. A body that is loaded in packs must lie inside the
// input, and so needs no map.
template <class Tile, int ROWS>
struct PatchSources<Tile, ROWS, true> {
    typedef Patch<Tile> Shape;
    static_assert(!Tile::staged, "its addresses are those of global memory");

    const AxisMap &depth;
    int rows[ROWS], columns[Shape::span];

    ORIEL_DEVICE PatchSources(const AxisMap *maps, const int (&first)[ORIEL_AXES])
        : depth(maps[ORIEL_D]) {
        ORIEL_UNROLL
        for (int r = 0; r < ROWS; r++)
            rows[r] = maps[ORIEL_H].source(first[ORIEL_H] + r) - first[ORIEL_H];
        ORIEL_UNROLL
        for (int i = 0; i < Shape::span; i++)
            columns[i] = maps[ORIEL_W].source(first[ORIEL_W] + i) - first[ORIEL_W] - Shape::left;
    }

    ORIEL_DEVICE int plane(int at) const { return depth.source(at); }
    ORIEL_DEVICE int row(int r) const { return rows[r]; }
    ORIEL_DEVICE int column(int c) const { return is_fixed(c) ? c : columns[c + Shape::left]; }

    // With a plain sum, the compiler would keep the offset of every load in registers.
    template <class T>
    ORIEL_DEVICE const T *address(const T *row, int c, int step) const {
        return is_fixed(c) ? row + c * step : stepped(row, column(c), step * int(sizeof(T)));
    }

    ORIEL_DEVICE static bool is_fixed(int c) { return Tile::pack > 1 && c >= 0 && c < Shape::body; }
};

// The inputs under a patch in one plane after another. Which loads fall in the padding is the same
// in every plane, so their registers are filled once and the loads skipped.
template <class T, class Tile, int ROWS>
struct PlaneReader {
    typedef SpaceOf<Tile> Space;
    typedef Patch<Tile> Shape;
    static constexpr bool bounded = IsBounded<Tile>::bounded;
    static constexpr int halo_pack = bounded ? 1 : Tile::pack;
    struct Row {
        Segment<T, Tile, Shape::left, halo_pack> left;
        Segment<T, Tile, Shape::body, Tile::pack> body;
        Segment<T, Tile, Shape::right, halo_pack> right;
    };
    static constexpr int row_loads =
        decltype(Row::left)::packs + decltype(Row::body)::packs + decltype(Row::right)::packs;
    struct Mask {
        uint32_t words[ceil_div(ROWS * row_loads, 32)];
    };

    Row rows[ROWS];
    Mask inside;                   // a bit for each load
    Volume<const T, Space> volume; // `data` is the body of the current plane's first row
    int first[ORIEL_AXES];         // that plane, its first row, and the first column of the span
    int length[ORIEL_AXES];
    PatchSources<Tile, ROWS> sources;
    int plane; // that the current one reads
    Filler<T> padding;

    struct Fill {
        Filler<T> padding;
        template <int N>
        ORIEL_DEVICE void operator()(Pack<T, N> &pack, int) const {
            pack = shortened<N>(padding);
        }
    };
    struct Mark {
        const PlaneReader &reader;
        int row, &load;
        Mask &inside;
        template <int N>
        ORIEL_DEVICE void operator()(Pack<T, N> &, int column) const {
            const int h = reader.first[ORIEL_H] + reader.sources.row(row);
            const int w = reader.first[ORIEL_W] + Tile::pad + reader.sources.column(column);
            const bool has_row = is_within(h, reader.length[ORIEL_H]);
            const bool has_column = is_within(w, reader.length[ORIEL_W]);
            inside.words[load / 32] |= uint32_t(has_row && has_column) << load % 32;
            load++;
        }
    };
    struct Load {
        const PatchSources<Tile, ROWS> &sources;
        const T *row;
        int step, &load;
        const Mask &wanted;
        template <int N>
        ORIEL_DEVICE void operator()(Pack<T, N> &pack, int column) const {
            load_if(Space(), wanted.words[load / 32] & 1U << load % 32, pack,
                    sources.address(row, column, step));
            load++;
        }
    };

    // Columns count from the start of the body.
    template <class Visit>
    ORIEL_DEVICE static void each(Row &row, const Visit &visit) {
        row.body.each(0, visit);
        row.left.each(-row.left.columns, visit);
        row.right.each(row.body.columns, visit);
    }

    ORIEL_DEVICE PlaneReader(const Volume<const T, Space> &input, const Axis (&axis)[ORIEL_AXES],
                             const AxisMap *maps, const Place &place, Real<T> padding_value)
        : inside(), volume(input),
          first{axis[ORIEL_D].start(place.at[ORIEL_D]), axis[ORIEL_H].start(place.at[ORIEL_H]),
                axis[ORIEL_W].start(place.at[ORIEL_W])},
          sources(maps, first), plane(sources.plane(first[ORIEL_D])),
          padding(filler_of<T>(padding_value)) {
        if (Tile::channels == 0)
            volume.stride[ORIEL_W] = 1;
        const int start[] = {plane, first[ORIEL_H], first[ORIEL_W] + Tile::pad};
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++) {
            length[a] = axis[a].in;
            volume.data += start[a] * volume.stride[a];
        }
        int load = 0;
        ORIEL_UNROLL
        for (int r = 0; r < ROWS; r++)
            each(rows[r], Mark{*this, r, load, inside});
        fill();
    }

    ORIEL_DEVICE bool is_inside() const { return is_within(plane, length[ORIEL_D]); }

    ORIEL_DEVICE void advance(int planes) {
        first[ORIEL_D] += planes;
        const int next = sources.plane(first[ORIEL_D]);
        volume.data += (bounded ? next - plane : planes) * volume.stride[ORIEL_D];
        plane = next;
    }

    ORIEL_DEVICE void fill() {
        ORIEL_UNROLL
        for (int r = 0; r < ROWS; r++)
            each(rows[r], Fill{padding});
    }

    // Loads the current plane, or if it is not `wanted`, keeps what the last one left.
    ORIEL_DEVICE void read(bool wanted) {
        ORIEL_UNROLL
        for (int r = 0; r < ROWS; r++)
            read_row(r, wanted);
    }

    ORIEL_DEVICE void read_row(int r, bool wanted) {
        const Mask mask = wanted ? inside : Mask();
        int load = r * row_loads;
        each(rows[r], Load{sources, volume.data + sources.row(r) * volume.near_stride(ORIEL_H),
                           volume.near_stride(ORIEL_W), load, mask});
    }

    // Asks for the next planes early. With few threads, each would otherwise wait for memory in
    // turn.
    ORIEL_DEVICE void prefetch(int planes) const {
        ORIEL_NO_UNROLL
        for (int d = 1; d <= planes; d++) {
            const T *later = volume.data + d * volume.stride[ORIEL_D];
            ORIEL_UNROLL
            for (int r = 0; r < ROWS; r++)
                if (is_within(plane + d, length[ORIEL_D]) &&
                    is_within(first[ORIEL_H] + r, length[ORIEL_H]) &&
                    is_within(first[ORIEL_W] + Tile::pad, length[ORIEL_W]))
                    prefetch_global(later + r * volume.near_stride(ORIEL_H));
        }
    }

    // Keeps each lone 16-bit input in a register of its own. Call it after the last plane.
    struct Use {
        template <int N>
        ORIEL_DEVICE void operator()(Pack<T, N> &pack, int) const {
            if (Pack<T, N>::bytes < 4)
                use_whole_word(pack.words[0]);
        }
    };
    ORIEL_DEVICE void keep_words_whole() {
        if (length[ORIEL_H] >= 0) // Always, but the compiler cannot know it.
            return;
        ORIEL_UNROLL
        for (int r = 0; r < ROWS; r++)
            each(rows[r], Use());
    }

    // The input in row `r`, at `column` counted from the start of the span.
    ORIEL_DEVICE Real<T> at(int r, int column, int channel) const {
        const Row &row = rows[r];
        const int i = column - Shape::left;
        if (i < 0)
            return row.left.at(row.left.columns + i, channel);
        return i < Shape::body ? row.body.at(i, channel) : row.right.at(i - Shape::body, channel);
    }
};

// The outputs of a patch in one plane after another.
template <class T, class Tile>
struct PlaneWriter {
    typedef SpaceOf<Tile> Space;
    Volume<T, Space> volume; // `data` is the next plane's first output
    int count[ORIEL_AXES];   // the outputs from there to the end of the tensor, or of the run
    RunStore<T, Tile::columns> run_store;

    ORIEL_DEVICE PlaneWriter(const Volume<T, Space> &output, const Axis (&axis)[ORIEL_AXES],
                             const Place &place, int run)
        : volume(output), run_store(output.data + place.at[ORIEL_W],
                                    uint32_t(output.stride[ORIEL_D] | output.stride[ORIEL_H]),
                                    axis[ORIEL_W].out - place.at[ORIEL_W]) {
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++) {
            count[a] = axis[a].out - place.at[a];
            volume.data += place.at[a] * volume.stride[a];
        }
        count[ORIEL_D] = least(count[ORIEL_D], run);
    }

    // The output of result `i` in the `plane`th plane of the run that starts at `first`.
    ORIEL_DEVICE Output output_of(const Place &first, int plane, int i) const {
        constexpr int channels = Patch<Tile>::channels, width = Patch<Tile>::width;
        const int row = i / width, column = i % width / channels;
        return {{first.sample,
                 first.channel + i % channels,
                 {first.at[ORIEL_D] + plane, first.at[ORIEL_H] + row, first.at[ORIEL_W] + column}},
                row < count[ORIEL_H] && column < count[ORIEL_W]};
    }

    // `results` is [rows][columns][channels].
    ORIEL_DEVICE void write(const Real<T> *results) {
        constexpr int channels = Patch<Tile>::channels;
        const int row_step = volume.near_stride(ORIEL_H);
        if (Tile::channels == 0) {
            run_store.template write<Tile::rows>(Space(), volume.data, row_step, results,
                                                 count[ORIEL_H]);
        } else {
            ORIEL_UNROLL
            for (int i = 0; i < Tile::rows * Tile::columns; i++) {
                const int r = i / Tile::columns, c = i % Tile::columns;
                if ((r == 0 || r < count[ORIEL_H]) && (c == 0 || c < count[ORIEL_W]))
                    store(Space(), volume.data + (r * row_step + c * volume.near_stride(ORIEL_W)),
                          pack_of<T, channels>(results + i * channels));
            }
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

} // namespace internal
} // namespace oriel

#endif
