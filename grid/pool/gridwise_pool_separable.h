// Internal. Pooling with any window, stride, dilation and layout, one axis at a time.
//
// A block owns a tile of outputs. A thread handles a bundle: a few outputs that differ only along
// one dimension, the bundled one. Lanes lie along the others, so every access to global memory is
// of neighbouring single elements, whatever the alignment, and every access to shared memory is of
// 16 bytes, whatever the axis.
//
//  1. The fetch loads bundles to shared memory. If their outputs are neighbours along an axis of
//     the window, it reduces that axis on the way.
//  2. A pass for each other axis of the window reduces one buffer into the other.
//  3. The last buffer is finished and stored. Where the fastest axes have few taps, or windows
//     that do not overlap, this step gathers those taps itself and their passes are left out.
//
// A banded tile repeats the first two steps for each band of a window that would not fit.
//
// Memory bounds it while windows are small. Large ones make tiles overlap, and then the L2 and the
// issuing of instructions do.
#ifndef ORIEL_GRID_POOL_GRIDWISE_POOL_SEPARABLE_H
#define ORIEL_GRID_POOL_GRIDWISE_POOL_SEPARABLE_H

#include <oriel/grid/common/boundary.h>
#include <oriel/grid/common/dispatch.h>
#include <oriel/grid/common/operands.h>
#include <oriel/grid/pool/cells.h>
#include <oriel/grid/pool/passes.h>
#include <oriel/grid/pool/slide.h>

namespace oriel {
namespace internal {

struct SeparableTile {
    static constexpr int pack = 1;    // neighbours taken as one, where the window is 1 long
    static constexpr int bundle = 8;  // outputs
    static constexpr int batch = 2;   // the bundles that a thread fetches at once
    static constexpr int longest = 7; // the taps of one window that it fetches at once
    static constexpr int threads = 512, resident_blocks = 2; // at most
    static constexpr bool banded = false, bounded = false;
};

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
};

// The taps along one dimension that a finishing thread gathers from the last buffer.
struct GatheredTaps {
    int count, step;
};

// Coordinates along the bundled dimension: between bundles, and between the outputs of one.
struct BundleSteps {
    int between, within;
};

// The parameters that are the same for every type and reducer.
struct SeparableTiling {
    TileDimension dimensions[tile_rank];
    DimensionSteps<int64_t> outermost; // a fifth dimension, along which a tile has one output
    Digit tiles[tile_rank + 1];
    bool has_phases;
    BundleSteps input_steps, output_steps;

    // The taps that the fetch reduces, as strands whose taps lie `input_steps.within` apart. The
    // first `long_strands` have `strand_taps` of them, and the others one fewer.
    Divider strands;
    int long_strands, strand_taps, strand_step;
    int goes; // each takes up to `longest` taps of one strand, and the strands take turns
    Divider tap_spacing; // that distance
    int tap_bytes;

    int fetched, finished; // bundles
    int pass_count;
    Pass passes[ORIEL_AXES];
    int pass_dimensions[ORIEL_AXES], bands;
    int second_buffer, totals; // bytes into shared memory; the last is for the bands so far
    GatheredTaps rows, columns;
    int part_step; // in the last buffer

    // Only a Bounded tile reads these.
    AxisMap maps[tile_rank];
    bool has_constant;
};

template <class T, class Reducer>
struct SeparableParams : SeparableTiling {
    const T *input;
    ResultOf<T, Reducer> *output;
    int64_t *indices64; // at most one of these two is set
    uint32_t *indices32;
    Reducer reducer;

    // An average's divisor has a factor for each dimension. These are the product of those that
    // never vary, but for the bundled one; and that one where no tap is left out.
    Real<T> divisor, bundled_taps;
    Real<T> pad_value;
};

template <class Tile, class T, class Reducer>
struct SeparableBlock {
    typedef
        typename Choose<Tile::pack == 1, Cells<T, Reducer>, PackCells<T, Reducer, Tile::pack>>::Type
            Ops;
    typedef Pack<T, Tile::pack> Tap;
    typedef typename Ops::Cell Cell;

    // Cell i of a bundle has output i, and if it has two, output i + `cells`.
    static constexpr int cells = Tile::bundle / Ops::outputs;
    typedef Part<Cell, cells> Piece;
    static constexpr int parts = cells / Piece::size;

    const SeparableParams<T, Reducer> &p;
    const Ops ops;
    const int (&first_output)[tile_rank];
    int outermost;
    int skipped[tile_rank]; // coordinates, from the window's first tap to the band's
    uint32_t short_bands;   // a bit for each dimension

    ORIEL_DEVICE const TileDimension &along(int d) const { return p.dimensions[d]; }

    ORIEL_DEVICE bool has_constant() const { return Tile::bounded && p.has_constant; }
    ORIEL_DEVICE int source(int d, int at) const {
        return Tile::bounded ? p.maps[d].source(at) : at;
    }

    ORIEL_DEVICE static Tap tap_of(Real<T> value) {
        Real<T> values[Tile::pack];
        ORIEL_UNROLL
        for (Real<T> &each : values)
            each = value;
        return pack_of<T, Tile::pack>(values);
    }
    ORIEL_DEVICE Cell identity() const {
        const Tap nothing = tap_of(p.reducer.padding());
        return ops.lift(nothing, nothing, nowhere<uint32_t>());
    }

    ORIEL_DEVICE void start_band(int number) {
        short_bands = 0;
        ORIEL_UNROLL
        for (int d = 0; d < tile_rank; d++) {
            const Bands &bands = along(d).bands;
            const int band = bands.count.take_digit(number);
            skipped[d] = (band * bands.taps - most(band - bands.full, 0)) * along(d).axis.dilation;
            short_bands |= uint32_t(band >= bands.full) << d;
        }
    }
    ORIEL_DEVICE int first_input(int d) const {
        return along(d).axis.start(first_output[d]) + skipped[d];
    }

    // ---- The fetch

    // The inputs under a bundle lie on one line along the bundled dimension.
    struct Line {
        const T *zero; // coordinate 0 of that line
        uint32_t position;
        int start; // the coordinate of the bundle's first tap
        bool is_padding;
        Cell totals[cells];
    };

    ORIEL_DEVICE void locate(Line &line, int number) const {
        const T *corner = moved(p.input, outermost, p.outermost.input);
        line.zero = corner;
        line.position = 0;
        line.is_padding = false;
        ORIEL_UNROLL
        for (int d = tile_rank - 1; d > bundled; d--) {
            const int digit = along(d).fetched.take_digit(number);
            const int at = source(d, first_input(d) + digit * along(d).phases.value());
            line.is_padding |= !is_within(at, along(d).axis.in);
            line.zero = stepped(line.zero, at, along(d).steps.input);
            line.position += uint32_t(at) * along(d).steps.position;
        }
        line.position += uint32_t(outermost) * p.outermost.position;
        line.start = first_input(bundled) + number * p.input_steps.between;
        // Reading a real line, and dropping the result, is cheaper than a test at each load.
        line.zero = line.is_padding ? corner : line.zero;
        ORIEL_UNROLL
        for (Cell &total : line.totals)
            total = identity();
    }

    template <int COUNT>
    ORIEL_DEVICE void load_taps(Tap (&taps)[COUNT], const Line &line, int offset) const {
        const int first = line.start + offset, step = p.input_steps.within;
        const int length = along(bundled).axis.in;
        const T *from = stepped(line.zero, first, along(bundled).steps.input);
        const bool is_constant = has_constant() && line.is_padding;
        if (first >= 0 && first + (COUNT - 1) * step < length && !is_constant) {
            ORIEL_UNROLL
            for (int i = 0; i < COUNT; i++)
                taps[i] = load<Tile::pack>(Global(), stepped(from, i, p.tap_bytes));
        } else if (Tile::bounded && p.maps[bundled].is_mapped && !is_constant) {
            ORIEL_UNROLL
            for (int i = 0; i < COUNT; i++)
                taps[i] = load<Tile::pack>(
                    Global(), stepped(line.zero, p.maps[bundled].folded(first + i * step),
                                      along(bundled).steps.input));
        } else {
            const uint32_t wanted =
                is_constant ? 0 : bits_within(first, p.tap_spacing, length, COUNT);
            ORIEL_UNROLL
            for (int i = 0; i < COUNT; i++) {
                taps[i] = tap_of(has_constant() ? p.pad_value : p.reducer.padding());
                load_if(Global(), wanted & 1U << i, taps[i], stepped(from, i, p.tap_bytes));
            }
        }
    }

    // Adds TAPS taps of one strand, from `offset` on, to each window of a batch of bundles.
    template <int TAPS>
    struct AddTaps {
        ORIEL_DEVICE static void run(const SeparableBlock &block, Line (&lines)[Tile::batch],
                                     int offset) {
            const TileDimension &dimension = block.along(bundled);
            Tap taps[Tile::batch][Tile::bundle + TAPS - 1];
            ORIEL_UNROLL
            for (int b = 0; b < Tile::batch; b++)
                block.load_taps(taps[b], lines[b], offset);
            ORIEL_UNROLL
            for (int b = 0; b < Tile::batch; b++) {
                Cell lifted[cells + TAPS - 1], windows[cells];
                ORIEL_UNROLL
                for (int i = 0; i < cells + TAPS - 1; i++) {
                    const int at = block.source(bundled, lines[b].start + offset +
                                                             i * block.p.input_steps.within);
                    lifted[i] = block.ops.lift(taps[b][i], taps[b][i + Tile::bundle - cells],
                                               is_within(at, dimension.axis.in)
                                                   ? lines[b].position +
                                                         uint32_t(at) * dimension.steps.position
                                                   : nowhere<uint32_t>());
                }
                slide<TAPS, 1, cells, 1>(block.ops, lifted, windows);
                ORIEL_UNROLL
                for (int i = 0; i < cells; i++)
                    lines[b].totals[i] = block.ops.combine(lines[b].totals[i], windows[i]);
            }
        }
    };

    ORIEL_DEVICE void add_windows(Line (&lines)[Tile::batch]) const {
        ORIEL_NO_UNROLL
        for (int go = 0; go < p.goes; go++) {
            int turn = go;
            const int strand = p.strands.take_digit(turn), done = turn * Tile::longest;
            const int offset = strand * p.strand_step + done * p.input_steps.within;
            const int left = p.strand_taps - (strand >= p.long_strands) - done;
            if (left == 1)
                AddTaps<1>::run(*this, lines, offset);
            else
                dispatch<AddTaps, 2, Tile::longest>(left, *this, lines, offset);
        }
    }

    // A buffer holds the first part of every bundle, then the second, and so on.
    ORIEL_DEVICE void fetch() const {
        ORIEL_NO_UNROLL
        for (int first = thread_in_block(); first < p.fetched;
             first += Tile::batch * block_threads()) {
            Line lines[Tile::batch];
            ORIEL_UNROLL
            for (int b = 0; b < Tile::batch; b++)
                locate(lines[b], least(first + b * block_threads(), p.fetched - 1));
            add_windows(lines);
            compute_now(first); // or the addresses below are held in registers meanwhile
            ORIEL_UNROLL
            for (int i = 0; i < Tile::batch * parts; i++) {
                const int b = i / parts, part = i % parts, number = first + b * block_threads();
                Piece piece;
                ORIEL_UNROLL
                for (int c = 0; c < Piece::size; c++)
                    piece.cells[c] = lines[b].is_padding && !has_constant()
                                         ? identity()
                                         : lines[b].totals[part * Piece::size + c];
                if (b == 0 || number < p.fetched)
                    shared_memory<Piece>()[part * p.fetched + number] = piece;
            }
        }
    }

    // ---- The passes

    // Reduces the window, or the band, under each of the tile's outputs, and gives their buffer.
    ORIEL_DEVICE const Piece *reduce() const {
        const auto input_of = [&](int pass) {
            return shared_at<Piece>((pass & 1) * p.second_buffer);
        };
        fetch();
        sync_block();
        ORIEL_NO_UNROLL
        for (int i = 0; i < p.pass_count; i++) {
            const int missing = int(short_bands >> p.pass_dimensions[i] & 1);
            run_pass(ops, p.passes[i], missing, input_of(i), input_of(i + 1));
            sync_block();
        }
        return input_of(p.pass_count);
    }

    ORIEL_DEVICE const Piece *reduce_bands() {
        Piece *totals = shared_at<Piece>(p.totals);
        ORIEL_NO_UNROLL
        for (int band = 0; band < p.bands; band++) {
            start_band(band);
            const Piece *results = reduce();
            ORIEL_NO_UNROLL
            for (int i = thread_in_block(); i < p.finished * parts; i += block_threads())
                totals[i] =
                    band == 0 ? results[i] : combined(ops, Piece(totals[i]), Piece(results[i]));
            sync_block();
        }
        return totals;
    }

    // ---- The stores

    // An output beyond the end of the tensor gets a number of no meaning.
    template <bool IS_DILATED>
    ORIEL_DEVICE Real<T> counted_taps(int d, int at) const {
        const TileDimension &dimension = along(d);
        const Axis &axis = dimension.divided;
        const auto taps_over = [&](uint32_t distance) {
            const int over = most(int(distance + (IS_DILATED ? axis.dilation - 1 : 0)), 0);
            return uint32_t(IS_DILATED ? dimension.divided_dilation.quotient(over) : over);
        };
        const uint32_t first = uint32_t(at) * axis.stride - axis.pad;
        const uint32_t end = first + (axis.window - 1) * axis.dilation + 1;
        const uint32_t lost =
            taps_over(dimension.counted.begin - first) + taps_over(end - dimension.counted.end);
        return Real<T>(most(int(axis.window - lost), 1));
    }

    // Whether every window of a bundle counts all its taps along the bundled dimension.
    ORIEL_DEVICE bool has_whole_windows(int first) const {
        const Axis &axis = along(bundled).divided;
        const int last =
            least(first + (Tile::bundle - 1) * p.output_steps.within, along(bundled).axis.out - 1);
        return axis.start(first) >= along(bundled).counted.begin &&
               axis.start(last) + (axis.window - 1) * axis.dilation < along(bundled).counted.end;
    }

    // Calls `store(i)` for each output of a bundle that lies inside the tensor.
    template <class Store>
    ORIEL_DEVICE void each_output(int first, const Store &store) const {
        const int room = along(bundled).axis.out - first;
        if ((Tile::bundle - 1) * p.output_steps.within < room) {
            ORIEL_UNROLL
            for (int i = 0; i < Tile::bundle; i++)
                store(i);
        } else {
            ORIEL_UNROLL
            for (int i = 0; i < Tile::bundle - 1; i++)
                if (i * p.output_steps.within < room)
                    store(i);
        }
    }

    template <class Index>
    ORIEL_DEVICE void store_indices(Index *to, const int (&at)[tile_rank],
                                    const Cell (&bundle)[cells]) const {
        to = moved(to, outermost, p.outermost.indices);
        ORIEL_UNROLL
        for (int d = 0; d < tile_rank; d++)
            to = stepped(to, at[d], along(d).steps.indices);
        const int step = p.output_steps.within * along(bundled).steps.indices;
        each_output(at[bundled], [&](int i) {
            store_one(Global(), stepped(to, i, step), Index(index_of(bundle[i % cells])));
        });
    }

    typedef Pack<ResultOf<T, Reducer>, Tile::pack> Result;

    ORIEL_DEVICE void finish_bundle(const int (&at)[tile_rank], const Cell (&bundle)[cells],
                                    Result (&results)[Tile::bundle]) const {
        Real<T> divisor = p.divisor;
        ORIEL_UNROLL
        for (int d = bundled + 1; d < tile_rank; d++)
            if (!is_exact<Reducer>() && along(d).divisor_varies)
                divisor *= counted_taps<true>(d, at[d]);
        if (is_exact<Reducer>() || !along(bundled).divisor_varies ||
            has_whole_windows(at[bundled])) {
            ORIEL_UNROLL
            for (int i = 0; i < Tile::bundle; i++)
                results[i] = ops.finish(bundle[i % cells], i / cells, divisor * p.bundled_taps);
            return;
        }
        Real<T> taps[Tile::bundle];
        if (along(bundled).divided.dilation == 1)
            count_each<false>(at[bundled], taps);
        else
            count_each<true>(at[bundled], taps);
        ORIEL_UNROLL
        for (int i = 0; i < Tile::bundle; i++)
            results[i] = ops.finish(bundle[i % cells], i / cells, divisor * taps[i]);
    }

    template <bool IS_DILATED>
    ORIEL_DEVICE void count_each(int first, Real<T> (&taps)[Tile::bundle]) const {
        ORIEL_UNROLL
        for (int i = 0; i < Tile::bundle; i++)
            taps[i] = counted_taps<IS_DILATED>(bundled, first + i * p.output_steps.within);
    }

    ORIEL_DEVICE void store_bundle(const int (&at)[tile_rank], const Cell (&bundle)[cells]) const {
        Result results[Tile::bundle];
        finish_bundle(at, bundle, results);
        ResultOf<T, Reducer> *to = moved(p.output, outermost, p.outermost.output);
        ORIEL_UNROLL
        for (int d = 0; d < tile_rank; d++)
            to = stepped(to, at[d], along(d).steps.output);
        const int step = p.output_steps.within * along(bundled).steps.output;
        each_output(at[bundled], [&](int i) { store(Global(), stepped(to, i, step), results[i]); });
        if (has_indices<Reducer>() && p.indices64)
            store_indices(p.indices64, at, bundle);
        else if (has_indices<Reducer>())
            store_indices(p.indices32, at, bundle);
    }

    ORIEL_DEVICE void gather(const Piece *row, Cell (&bundle)[cells]) const {
        Piece pieces[parts];
        ORIEL_UNROLL
        for (int part = 0; part < parts; part++)
            pieces[part] = row[part * p.part_step];
        ORIEL_NO_UNROLL
        for (int r = 0, c = 1; r < p.rows.count; r++, c = 0, row += p.rows.step) {
            ORIEL_NO_UNROLL
            for (; c < p.columns.count; c++) {
                ORIEL_UNROLL
                for (int part = 0; part < parts; part++)
                    pieces[part] = combined(ops, pieces[part],
                                            Piece(row[c * p.columns.step + part * p.part_step]));
            }
        }
        ORIEL_UNROLL
        for (int i = 0; i < cells; i++)
            bundle[i] = pieces[i / Piece::size].cells[i % Piece::size];
    }

    ORIEL_DEVICE void store_tile(const Piece *buffer) const {
        ORIEL_NO_UNROLL
        for (int number = thread_in_block(); number < p.finished; number += block_threads()) {
            int rest = number, first_tap = 0, at[tile_rank];
            bool is_inside = true;
            ORIEL_UNROLL
            for (int d = tile_rank - 1; d > bundled; d--) {
                const int digit = along(d).finished.take_digit(rest);
                first_tap += digit * along(d).buffer_step;
                at[d] = first_output[d] + digit * along(d).phases.value();
                is_inside &= at[d] < along(d).axis.out;
            }
            at[bundled] = first_output[bundled] + rest * p.output_steps.between;
            if (!is_inside || at[bundled] >= along(bundled).axis.out)
                continue;
            Cell bundle[cells];
            gather(buffer + first_tap + rest * along(bundled).buffer_step, bundle);
            store_bundle(at, bundle);
        }
    }
};

template <class Tile, class T, class Reducer>
__global__ void ORIEL_LAUNCH_BOUNDS(Tile::threads, Tile::resident_blocks)
    pool_separable(const SeparableParams<T, Reducer> params) {
    if (!follow_previous_kernel())
        return;
    typedef SeparableBlock<Tile, T, Reducer> Block;
    const auto &p = read_when_needed(params);

    int first_output[tile_rank];
    ORIEL_UNROLL
    for (int d = 0; d < tile_rank; d++)
        first_output[d] = p.tiles[d].of(block_in_grid());
    if (p.has_phases) {
        ORIEL_UNROLL
        for (int d = 0; d < tile_rank; d++) {
            const TileDimension &along = p.dimensions[d];
            const int phase = along.phases.take_digit(first_output[d]);
            first_output[d] = first_output[d] * along.tile_outputs * along.phases.value() + phase;
        }
    } else {
        ORIEL_UNROLL
        for (int d = 0; d < tile_rank; d++)
            first_output[d] *= p.dimensions[d].tile_outputs;
    }
    Block block = {
        p, typename Block::Ops(p.reducer), first_output, p.tiles[tile_rank].of(block_in_grid()), {},
        0};
    block.store_tile(Tile::banded ? block.reduce_bands() : block.reduce());
}

} // namespace internal
} // namespace oriel

#endif
