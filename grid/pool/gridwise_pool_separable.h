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

#include <oriel/grid/common/dispatch.h>
#include <oriel/grid/pool/separable_stores.h>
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

template <class Tile, class T, class Reducer>
struct SeparableBlock {
    typedef Bundles<Tile, T, Reducer> Bundle;
    typedef typename Bundle::Ops Ops;
    typedef typename Ops::Cell Cell;
    typedef typename Bundle::Piece Piece;
    typedef Pack<T, Tile::pack> Tap;
    static constexpr int cells = Bundle::cells, parts = Bundle::parts;

    const SeparableParams<T, Reducer> &p;
    const Ops &ops;
    const TileCorner &corner;
    int skipped[tile_rank]; // coordinates, from the window's first tap to the band's
    uint32_t short_bands;   // a bit for each dimension

    ORIEL_DEVICE const TileDimension &along(int d) const { return p.dimensions[d]; }

    ORIEL_DEVICE bool has_constant() const { return Tile::bounded && p.has_constant; }
    ORIEL_DEVICE int source(int d, int at) const {
        return Tile::bounded ? p.maps[d].source(at) : at;
    }

    ORIEL_DEVICE Cell identity() const {
        const Tap nothing = repeated<T, Tile::pack>(p.reducer.padding());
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
        return along(d).axis.start(corner.first_output[d]) + skipped[d];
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
        const T *origin = moved(p.input, corner.outermost, p.outermost.input);
        line.zero = origin;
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
        line.position += uint32_t(corner.outermost) * p.outermost.position;
        line.start = first_input(bundled) + number * p.input_steps.between;
        // Reading a real line, and dropping the result, is cheaper than a test at each load.
        line.zero = line.is_padding ? origin : line.zero;
        ORIEL_UNROLL
        for (Cell &total : line.totals)
            total = identity();
    }

    template <int COUNT>
    ORIEL_DEVICE void load_taps(Tap *taps, const Line &line, int offset) const {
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
                taps[i] =
                    repeated<T, Tile::pack>(has_constant() ? p.pad_value : p.reducer.padding());
                load_if(Global(), wanted & 1U << i, taps[i], stepped(from, i, p.tap_bytes));
            }
        }
    }

    // `first` lies `offset` along the line.
    ORIEL_DEVICE Cell lift(const Tap &first, const Tap &second, const Line &line,
                           int offset) const {
        const int at = source(bundled, line.start + offset);
        return ops.lift(first, second,
                        is_within(at, along(bundled).axis.in)
                            ? line.position + uint32_t(at) * along(bundled).steps.position
                            : nowhere<uint32_t>());
    }

    // Adds TAPS taps of one strand, from `offset` on, to each window of a batch of bundles. The
    // last AFTER inputs lie `gap` further on.
    template <int TAPS, int AFTER>
    ORIEL_DEVICE void add_sliding(Line (&lines)[Tile::batch], int offset, int gap) const {
        constexpr int before = Tile::bundle + TAPS - 1 - AFTER;
        const int step = p.input_steps.within;
        Tap taps[Tile::batch][before + AFTER];
        ORIEL_UNROLL
        for (int b = 0; b < Tile::batch; b++) {
            load_taps<before>(taps[b], lines[b], offset);
            if (AFTER > 0)
                load_taps<AFTER>(taps[b] + before, lines[b], offset + before * step + gap);
        }
        ORIEL_UNROLL
        for (int b = 0; b < Tile::batch; b++) {
            Cell lifted[cells + TAPS - 1], windows[cells];
            ORIEL_UNROLL
            for (int i = 0; i < cells + TAPS - 1; i++)
                lifted[i] = lift(taps[b][i], taps[b][i + Tile::bundle - cells], lines[b],
                                 offset + i * step + (i < before ? 0 : gap));
            slide<TAPS, 1, cells, 1>(ops, lifted, windows);
            ORIEL_UNROLL
            for (int i = 0; i < cells; i++)
                lines[b].totals[i] = ops.combine(lines[b].totals[i], windows[i]);
        }
    }

    template <int TAPS>
    struct AddTaps {
        ORIEL_DEVICE static void run(const SeparableBlock &block, Line (&lines)[Tile::batch],
                                     int offset) {
            block.template add_sliding<TAPS, 0>(lines, offset, 0);
        }
    };

    // Adds `count` inputs, or at most MOST, that all the windows of a bundle hold.
    template <int MOST>
    ORIEL_DEVICE void add_common(Line (&lines)[Tile::batch], int offset, int count) const {
        Tap taps[Tile::batch][MOST];
        ORIEL_UNROLL
        for (int b = 0; b < Tile::batch; b++)
            load_taps<MOST>(taps[b], lines[b], offset);
        ORIEL_UNROLL
        for (int b = 0; b < Tile::batch; b++) {
            Cell common = lift(taps[b][0], taps[b][0], lines[b], offset);
            ORIEL_UNROLL
            for (int i = 1; i < MOST; i++) {
                const Cell own =
                    lift(taps[b][i], taps[b][i], lines[b], offset + i * p.input_steps.within);
                if (i < count)
                    common = ops.combine(common, own);
            }
            ORIEL_UNROLL
            for (Cell &total : lines[b].totals)
                total = ops.combine(total, common);
        }
    }

    // One go of a strand of `taps` that has a middle.
    ORIEL_DEVICE void add_part(Line (&lines)[Tile::batch], int offset, int taps, int turn) const {
        constexpr int end = Bundle::end_taps, piece = Bundle::middle_taps;
        const int step = p.input_steps.within, done = end + (turn - 1) * piece;
        if (turn == 0)
            add_sliding<end, end>(lines, offset, (taps - end) * step);
        ORIEL_ELSE (turn == 0) {
            const int left = taps - done;
            if (left > piece / 2)
                add_common<piece>(lines, offset + done * step, left);
            ORIEL_ELSE (left > piece / 2)
                add_common<piece / 2>(lines, offset + done * step, left);
        }
    }

    ORIEL_DEVICE void add_windows(Line (&lines)[Tile::batch]) const {
        ORIEL_NO_UNROLL
        for (int go = 0; go < p.goes; go++) {
            int turn = go;
            const int strand = p.strands.take_digit(turn), done = turn * Tile::longest;
            const int first = strand * p.strand_step, offset = first + done * p.input_steps.within;
            const int taps = p.strand_taps - (strand >= p.long_strands);
            if (Bundle::has_middles && p.strand_taps > Tile::longest)
                add_part(lines, first, taps, turn);
            else if (taps - done == 1)
                AddTaps<1>::run(*this, lines, offset);
            else
                dispatch<AddTaps, 2, Tile::longest>(taps - done, *this, lines, offset);
        }
    }

    // A buffer holds the first part of every bundle, then the second, and so on.
    ORIEL_DEVICE void fetch() const {
        ORIEL_NO_UNROLL
        for (int first = thread_in_block(); first < p.fetched;
             first += Tile::batch * block_threads()) {
            Line lines[Tile::batch];
            int padding = 0; // a bit for each line, so that all take one register
            ORIEL_UNROLL
            for (int b = 0; b < Tile::batch; b++) {
                locate(lines[b], least(first + b * block_threads(), p.fetched - 1));
                padding |= int(lines[b].is_padding && !has_constant()) << b;
            }
            compute_now(padding);
            add_windows(lines);
            compute_now(first); // or the addresses below are held in registers meanwhile
            ORIEL_UNROLL
            for (int i = 0; i < Tile::batch * parts; i++) {
                const int b = i / parts, part = i % parts, number = first + b * block_threads();
                Piece piece;
                ORIEL_UNROLL
                for (int c = 0; c < Piece::size; c++)
                    piece.cells[c] = (padding >> b & 1) != 0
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
        const auto input_of = [&](int pass) { return (pass & 1) * p.second_buffer; };
        fetch();
        sync_block();
        ORIEL_NO_UNROLL
        for (int i = 0; i < p.pass_count; i++) {
            const int missing = int(short_bands >> p.pass_dimensions[i] & 1);
            run_pass<Piece>(ops, p.passes[i], missing, input_of(i), input_of(i + 1));
            sync_block();
        }
        return shared_at<Piece>(input_of(p.pass_count));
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
};

template <class Tile, class T, class Reducer>
__global__ void ORIEL_LAUNCH_BOUNDS(Tile::threads, Tile::resident_blocks)
    pool_separable(const SeparableParams<T, Reducer> params) {
    if (!follow_previous_kernel())
        return;
    const auto &p = read_when_needed(params);
    const typename Bundles<Tile, T, Reducer>::Ops ops(p.reducer);
    const TileCorner corner(p);
    SeparableBlock<Tile, T, Reducer> block = {p, ops, corner, {}, 0};
    const SeparableStores<Tile, T, Reducer> stores = {p, ops, corner};
    stores.store_tile(Tile::banded ? block.reduce_bands() : block.reduce());
}

} // namespace internal
} // namespace oriel

#endif
