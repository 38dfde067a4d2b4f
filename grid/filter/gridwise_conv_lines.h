// Internal. Single-channel and depthwise convolution with any window, stride, dilation, boundary
// and layout. A block stages all the lines under its tile (lines.h), and a thread owns one run.
//
// A window too large for shared memory is taken in bands. Where outputs are few, a team of threads
// shares out the taps along W, and several blocks may share out the bands. Multiply-adds bound it
// from about 100 taps; below that, staging does.
#ifndef ORIEL_GRID_FILTER_GRIDWISE_CONV_LINES_H
#define ORIEL_GRID_FILTER_GRIDWISE_CONV_LINES_H

#include <oriel/grid/common/dispatch.h>
#include <oriel/grid/common/team.h>
#include <oriel/grid/filter/lines.h>

namespace oriel {
namespace internal {

struct LinesTile {
    static constexpr int run = 16;     // a thread's outputs
    static constexpr int longest = 12; // the taps along D that a thread takes in one go
    static constexpr int batch = 20;   // loads in flight while staging; a multiple of 4
    static constexpr int threads = 512, resident_blocks = 2; // at most
    static constexpr bool can_split = false;
};

struct LinesStaging : LinesTiling {
    int bands;

    // A thread stages one segment of a strand at a time, and `sharers` threads share out a line's
    // segments.
    int segment, segments, sharers;
    Divider strand_spacing; // of the elements of a strand, in the input
    int input_step;         // the same in bytes
};

template <class Operands, bool CAN_SPLIT>
struct LinesParams : LinesStaging {
    Operands op;
    typename Operands::Value pad_value;

    ORIEL_DEVICE Partials<typename Operands::Value> partials() const { return {}; }
};

// These are apart, since a user's epilogue has what room the parameters leave.
template <class Operands>
struct LinesParams<Operands, true> : LinesParams<Operands, false> {
    Partials<typename Operands::Value> own_partials;

    ORIEL_DEVICE const Partials<typename Operands::Value> &partials() const { return own_partials; }
};

template <class Tile, class T, class Epilogue>
struct ConvLines {
    typedef LinesParams<Convolution<T, Epilogue>, Tile::can_split> Params;
    typedef LinesBlock<Tile, T, Params> Block;
    typedef Real<T> Number;
    typedef typename Block::Sums Sums;
    static constexpr int pack = Block::pack;

    ORIEL_DEVICE static LinesBand band_of(const Params &p, int number) {
        LinesBand band;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++) {
            band.first[a] = p.tiling[a].bands.take_digit(number) * p.tiling[a].band;
            band.count[a] = least(p.tiling[a].band, p.op.axis[a].window - band.first[a]);
        }
        return band;
    }

    // ---- Staging

    // Stages again those parts of a segment that reach beyond the ends of their line.
    ORIEL_DEVICE static void extend_segment(const Params &p, Number *to, const T *line, int first,
                                            int count) {
        constexpr int batch = 4;
        const int length = p.op.axis[ORIEL_D].in, step = p.strand_spacing.value();
        ORIEL_NO_UNROLL
        for (int done = 0; done < count; done += batch) {
            if (first + done * step >= 0 && first + (done + batch - 1) * step < length)
                continue;
            int sources[batch];
            ORIEL_UNROLL
            for (int i = 0; i < batch; i++)
                sources[i] = p.maps[ORIEL_D].folded(first + (done + i) * step);
            Pack<T, 1> loaded[batch];
            ORIEL_UNROLL
            for (int i = 0; i < batch; i++)
                loaded[i] = load<1>(Global(), stepped(line, sources[i], p.depth_step));
            ORIEL_UNROLL
            for (int i = 0; i < batch; i += pack)
                if (i == 0 || done + i < count)
                    store_widened(to + done + i, loaded + i);
        }
    }

    template <int PACKS>
    struct CopySegment {
        ORIEL_DEVICE static void run(const Params &p, Number *to, const T *from, uint32_t wanted) {
            Pack<T, 1> loaded[4 * PACKS];
            ORIEL_UNROLL
            for (Pack<T, 1> &element : loaded)
                element = pack_of<T, 1>(&p.pad_value);
            load_strided<4 * PACKS>(loaded, from, p.input_step, wanted);
            ORIEL_UNROLL
            for (int i = 0; i < 4 * PACKS; i += pack)
                store_widened(to + i, loaded + i);
        }
    };

    // What is left of `item` after its line is its first segment.
    ORIEL_DEVICE static void stage_line(const Block &block, int item) {
        const Params &p = block.p;
        typename Block::Line line = block.take_line(item);
        line.source.at[ORIEL_H] = block.source(ORIEL_H, line.source.at[ORIEL_H]);
        line.is_inside &= is_within(line.source.at[ORIEL_H], p.op.axis[ORIEL_H].in);
        const T *zero = p.op.input.at(line.source);
        ORIEL_NO_UNROLL
        for (; item < p.segments; item += p.sharers) {
            int number = item;
            const int strand = p.strands.take_digit(number), skipped = number * p.segment;
            const int first = block.coordinate(ORIEL_D, strand + skipped * p.tiling[ORIEL_D].step);
            const int count = least(p.segment, p.strand_length - skipped);
            const uint32_t wanted = bits_within(first, p.strand_spacing,
                                                line.is_inside ? p.op.axis[ORIEL_D].in : 0, count);
            Number *to = shared_memory<Number>() + line.start + strand * p.strand_pitch + skipped;
            dispatch<CopySegment, 1, Tile::batch / 4>((count + 3) >> 2, p, to,
                                                      stepped(zero, first, p.depth_step), wanted);
            if (p.maps[ORIEL_D].is_mapped && line.is_inside && wanted != (1U << count) - 1)
                extend_segment(p, to, zero, first, count);
        }
    }

    ORIEL_DEVICE static void stage_lines(const Block &block) {
        ORIEL_NO_UNROLL
        for (int item = thread_in_block(); item < block.p.lines * block.p.sharers;
             item += block_threads())
            stage_line(block, item);
    }

    // ---- Sums

    template <int TAPS>
    struct AddLines {
        ORIEL_DEVICE static void run(const Params &p, LinesGo<Number> go, int rows, Sums &sums) {
            ORIEL_NO_UNROLL
            for (; go.columns > 0; go.columns -= p.team) {
                const Number *line = go.inputs + p.slot_of(go.column) * p.column_pitch;
                const Number *weights = go.weights;
                ORIEL_NO_UNROLL
                for (int row = 0; row < rows; row++) {
                    Number x[Tile::run + TAPS - 1];
                    read_run<Tile::run + TAPS - 1>(x, line);
                    add_taps<TAPS>(sums, x, weights);
                    line += p.row_pitch;
                    weights += p.weight_row_pitch;
                }
                go.column += p.team * p.tap_columns;
                go.weights += p.team * p.weight_column_pitch;
            }
        }
    };

    ORIEL_DEVICE static void add_band(const Block &block, const LinesShare &share, Sums &sums) {
        const Params &p = block.p;
        const Range<int> rows = block.useful_taps(share, ORIEL_H);
        LinesGo<Number> origin = block.origin_of(share);
        origin.inputs += (rows.begin - p.tiling[ORIEL_H].skipped) * p.row_pitch;
        origin.weights += rows.begin * p.weight_row_pitch;
        ORIEL_NO_UNROLL
        for (int tap = 0; tap < block.band.count[ORIEL_D];) {
            const LinesGo<Number> go = block.take_go(origin, tap);
            dispatch<AddLines, 1, Tile::longest>(go.taps, p, go, rows.end - rows.begin, sums);
        }
    }

    // ---- Results

    // The first member of each team adds the others' sums to its own, in a fixed order.
    ORIEL_DEVICE static void gather_team(const Params &p, int own, bool is_busy, Number *sums) {
        Number *mine = shared_memory<Number>() + thread_in_block() * pack;
        const int spacing = p.team_spacing * pack, pitch = p.team * spacing;
        sync_block();
        ORIEL_UNROLL
        for (int i = 0; i < Tile::run; i += pack)
            if (is_busy)
                store(Shared(), mine + i / pack * pitch, pack_of<Number, pack>(sums + i));
        sync_block();
        const int members = is_busy && own == 0 ? p.team : 0;
        ORIEL_NO_UNROLL
        for (int member = 1; member < members; member++) {
            ORIEL_UNROLL
            for (int i = 0; i < Tile::run; i += pack) {
                const Pack<Number, pack> other =
                    load<pack>(Shared(), mine + member * spacing + i / pack * pitch);
                ORIEL_UNROLL
                for (int j = 0; j < pack; j++)
                    sums[i + j] += other[j];
            }
        }
    }

    ORIEL_DEVICE static void finish(const Block &block, int split, Sums &sums) {
        const Params &p = block.p;
        const LinesShare share = block.my_share();
        const bool is_busy = block.has_outputs(share);
        if (p.team > 1)
            gather_team(p, share.member, is_busy, sums);
        if (!is_busy || share.member > 0)
            return;
        const OutputRun run = block.run_from(share.first);
        if (Tile::can_split && p.partials().are_used())
            store_partial_run(p.partials(), split, run, sums);
        else
            finish_run(p.op, run, p.output_step, sums);
    }
};

template <class Tile, class T, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(Tile::threads, Tile::resident_blocks)
    conv_lines(const LinesParams<Convolution<T, Epilogue>, Tile::can_split> params) {
    if (!follow_previous_kernel())
        return;
    typedef ConvLines<Tile, T, Epilogue> Kernel;
    const auto &p = read_when_needed(params);
    int tile = block_in_grid();
    const int split = Tile::can_split ? p.partials().splits.take_digit(tile) : 0;
    const Place corner = p.corner_of(tile);

    typename Kernel::Sums sums = {};
    ORIEL_NO_UNROLL
    for (int i = split;;) {
        const auto &fresh = read_when_needed(params);
        const LinesBand band = Kernel::band_of(fresh, i);
        const typename Kernel::Block block = {fresh, corner, band};
        block.stage_weights();
        Kernel::stage_lines(block);
        sync_block();
        const LinesShare share = block.my_share();
        if (block.has_outputs(share))
            Kernel::add_band(block, share, sums);
        i += Tile::can_split ? p.partials().splits.value() : 1;
        if (i >= p.bands)
            break;
        sync_block(); // before the next band overwrites this one
    }
    Kernel::finish({read_when_needed(params), corner, {}}, split, sums);
}

} // namespace internal
} // namespace oriel

#endif
