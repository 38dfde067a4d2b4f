// Internal. Single-channel and depthwise convolution with any window, stride, dilation, boundary
// and layout. Planning renames the axes, so that D is the one that suits this kernel best.
//
// A block owns a tile of outputs, which may span several channels and samples. It stages the inputs
// under it as lines along D. A thread owns a run of outputs along D. It reads each line under them
// into registers, and slides a row of weights along it. Lanes lie along the channels and W, so
// global accesses are of neighbouring single elements, whatever the alignment.
//
// A window too large for shared memory is taken in bands. Where outputs are few, a team of threads
// shares out the taps along W. Multiply-adds bound it from about 100 taps; below that, staging
// does.
#ifndef ORIEL_GRID_FILTER_GRIDWISE_CONV_LINES_H
#define ORIEL_GRID_FILTER_GRIDWISE_CONV_LINES_H

#include <oriel/grid/common/boundary.h>
#include <oriel/grid/common/dispatch.h>
#include <oriel/grid/common/operands.h>
#include <oriel/grid/common/row_taps.h>
#include <oriel/grid/filter/strided_runs.h>

namespace oriel {
namespace internal {

struct LinesTile {
    static constexpr int run = 16;     // a thread's outputs
    static constexpr int longest = 12; // the taps along D that a thread takes in one go
    static constexpr int batch = 20;   // loads in flight while staging; a multiple of 4
    static constexpr int threads = 512, resident_blocks = 2; // at most
};

// A tile along one axis. Its output i starts at staged position `i * step`.
struct LinesAxis {
    Divider bands;
    Divider phases;   // interleaved tiles, and so the distance between a tile's outputs
    int length, band; // outputs and taps
    int step;
    int spacing; // in the input, between staged positions
    int skipped; // the first positions, which lie in padding that no thread reads
};

// The parameters that are the same for every type and epilogue.
struct LinesTiling {
    LinesAxis tiling[ORIEL_AXES];
    Digit tiles[ORIEL_AXES + 2]; // the axes, the channels and the samples
    int samples, channels, bands;

    // A tile's channels are the fastest digit of a line's or a thread's number if they are last in
    // memory, and otherwise a slow one. The other divider is 1.
    SmallDivider inner_channels, outer_channels, tile_samples;

    // Threads: along W, H and D; the members of a team, and the threads between those.
    SmallDivider columns, rows, runs;
    uint16_t team, team_spacing;

    // Lines. A stride along D deals each out into dense strands, and the weights likewise. A thread
    // stages one segment of a strand at a time, and `sharers` threads share out a line's segments.
    // Pitches count the numbers in shared memory.
    SmallDivider staged_columns, staged_rows, strands;
    Divider strand_taps, strand_spacing;
    int lines, segment, segments, sharers;
    int strand_length, strand_pitch, pitch, column_pitch, row_pitch;
    int tap_columns; // from one tap along W to the next
    int input_step;  // bytes between the elements of a strand

    // If 1, a row's even columns are staged before its odd ones, which start at `first_odd`. Lanes
    // whose windows start two columns apart then read from different banks.
    int deals_columns, first_odd;

    // Weights, which follow the lines.
    SmallDivider weight_packs, band_rows, band_columns;
    int weight_items;
    int weight_row_pitch, weight_column_pitch, filter_pitch, filter_gap;

    int output_step; // bytes between the outputs of a run

    AxisMap maps[ORIEL_AXES];
    bool skips_padding[ORIEL_AXES]; // it is zeros, and the taps are neighbours

    ORIEL_HOST_DEVICE int first_weight() const { return lines * pitch; }
};

template <class Operands>
struct LinesParams : LinesTiling {
    Operands op;
    typename Operands::Value pad_value;
};

template <class Tile, class T, class Epilogue>
struct LinesBlock {
    typedef Real<T> Number;
    static constexpr int pack = full_pack<Number>();

    const LinesParams<Convolution<T, Epilogue>> &p;
    const Place &corner; // the tile's first output

    // The taps of one band.
    struct Band {
        int first[ORIEL_AXES], count[ORIEL_AXES];
    };

    ORIEL_DEVICE Band band_of(int number) const {
        Band band;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++) {
            band.first[a] = p.tiling[a].bands.take_digit(number) * p.tiling[a].band;
            band.count[a] = least(p.tiling[a].band, p.op.axis[a].window - band.first[a]);
        }
        return band;
    }

    // The input coordinate of a staged position, which may be in the padding.
    ORIEL_DEVICE int coordinate(const Band &band, int a, int position) const {
        const Axis &axis = p.op.axis[a];
        return axis.start(corner.at[a]) + band.first[a] * axis.dilation +
               position * p.tiling[a].spacing;
    }

    // Where a column lies in its staged row.
    ORIEL_DEVICE static int slot_of(const LinesTiling &p, int column) {
        return (column >> p.deals_columns) + (column & p.deals_columns) * p.first_odd;
    }

    // ---- Staging

    // Stages again those parts of a segment that reach beyond the ends of their line.
    ORIEL_DEVICE void extend_segment(Number *to, const T *line, int first, int step,
                                     int count) const {
        constexpr int batch = 4;
        const int length = p.op.axis[ORIEL_D].in;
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
                loaded[i] = load<1>(Global(), line + sources[i] * p.op.input.strides.axis[ORIEL_D]);
            ORIEL_UNROLL
            for (int i = 0; i < batch; i += pack)
                if (i == 0 || done + i < count)
                    store_widened(to + done + i, loaded + i);
        }
    }

    template <int PACKS>
    struct CopySegment {
        ORIEL_DEVICE static void run(const LinesParams<Convolution<T, Epilogue>> &p, Number *to,
                                     const T *from, uint32_t wanted) {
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

    ORIEL_DEVICE void stage_line(const Band &band, int item) const {
        int rest = item;
        Place source = {};
        int channel = p.inner_channels.take_digit(rest);
        const int column = p.staged_columns.take_digit(rest);
        source.at[ORIEL_W] = coordinate(band, ORIEL_W, column + p.tiling[ORIEL_W].skipped);
        source.at[ORIEL_H] =
            coordinate(band, ORIEL_H, p.staged_rows.take_digit(rest) + p.tiling[ORIEL_H].skipped);
        channel += corner.channel + p.outer_channels.take_digit(rest);
        source.sample = corner.sample + p.tile_samples.take_digit(rest);
        source.channel = p.op.input_channel(channel);
        Number *line = shared_memory<Number>() + (item - rest * p.lines) * p.pitch +
                       (slot_of(p, column) - column) * p.column_pitch;

        bool is_inside = channel < p.channels && source.sample < p.samples;
        ORIEL_UNROLL
        for (int a = ORIEL_H; a < ORIEL_AXES; a++) {
            source.at[a] = p.maps[a].source(source.at[a]);
            is_inside &= is_within(source.at[a], p.op.axis[a].in);
        }
        const T *zero = p.op.input.at(source);
        ORIEL_NO_UNROLL
        for (; rest < p.segments; rest += p.sharers) {
            int number = rest;
            const int strand = p.strands.take_digit(number), skipped = number * p.segment;
            const int first = coordinate(band, ORIEL_D, strand + skipped * p.tiling[ORIEL_D].step);
            const int count = least(p.segment, p.strand_length - skipped);
            const uint32_t wanted =
                bits_within(first, p.strand_spacing, is_inside ? p.op.axis[ORIEL_D].in : 0, count);
            Number *to = line + strand * p.strand_pitch + skipped;
            dispatch<CopySegment, 1, Tile::batch / 4>(
                (count + 3) >> 2, p, to, zero + first * p.op.input.strides.axis[ORIEL_D], wanted);
            if (p.maps[ORIEL_D].is_mapped && is_inside && wanted != (1U << count) - 1)
                extend_segment(to, zero, first, p.strand_spacing.value(), count);
        }
    }

    // A filter is [W][H][strand][D] in shared memory. An item is one pack of it.
    ORIEL_DEVICE void stage_weights(const Band &band, int item) const {
        int channel = item;
        const int skipped = p.weight_packs.take_digit(channel) * pack;
        const int strands = p.tiling[ORIEL_D].step;
        const int d = p.strands.take_digit(channel) + skipped * strands;
        const int h = p.band_rows.take_digit(channel), w = p.band_columns.take_digit(channel);
        const Place tap = {
            corner.channel + channel,
            0,
            {band.first[ORIEL_D] + d, band.first[ORIEL_H] + h, band.first[ORIEL_W] + w}};
        const bool exists =
            tap.sample < p.channels && h < band.count[ORIEL_H] && w < band.count[ORIEL_W];
        const Summed<T> *from = p.op.weight.at(tap);
        Pack<Summed<T>, 1> loaded[pack] = {};
        ORIEL_UNROLL
        for (int i = 0; i < pack; i++, from += strands * p.op.weight.strides.axis[ORIEL_D])
            load_if(Global(), exists && d + i * strands < band.count[ORIEL_D], loaded[i], from);
        store_widened(shared_memory<Number>() + p.first_weight() + item * pack +
                          channel * p.filter_gap,
                      loaded);
    }

    // ---- Sums

    // What a thread owns.
    struct Share {
        Place first;         // output
        int inputs, weights; // where its first line and its filter are staged
        int member;          // of its team
    };

    // It is worked out again at each use, which is cheaper than the registers to keep it in.
    ORIEL_DEVICE Share my_share() const {
        int rest = thread_in_block();
        compute_now(rest);
        const int inner = p.inner_channels.take_digit(rest), column = p.columns.take_digit(rest);
        const int row = p.rows.take_digit(rest);
        const int depth = p.runs.take_digit(rest) * Tile::run;
        const int outer = p.outer_channels.take_digit(rest),
                  sample = p.tile_samples.take_digit(rest);

        Share share;
        share.member = rest;
        share.first = {
            corner.sample + sample, corner.channel + inner + outer, {depth, row, column}};
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            share.first.at[a] = corner.at[a] + share.first.at[a] * p.tiling[a].phases.value();
        const int plane = sample * p.outer_channels.value() + outer;
        share.inputs =
            (plane * p.staged_rows.value() + row * p.tiling[ORIEL_H].step) * p.row_pitch +
            (column * p.tiling[ORIEL_W].step >> p.deals_columns) * p.column_pitch +
            inner * p.pitch + depth;
        share.weights = p.first_weight() + (inner + outer) * p.filter_pitch;
        return share;
    }

    ORIEL_DEVICE bool has_outputs(const Share &share) const {
        bool has = share.member < p.team && share.first.sample < p.samples &&
                   share.first.channel < p.channels;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            has &= share.first.at[a] < p.op.axis[a].out;
        return has;
    }

    typedef Number Sums[Tile::run];

    // Some taps along D, in the lines that a thread reads.
    struct Go {
        const Number *inputs, *weights;
        int rows;
        int column, columns; // the first, as it is staged, and the taps from there on
    };

    template <int TAPS>
    struct AddLines {
        ORIEL_DEVICE static void run(const LinesParams<Convolution<T, Epilogue>> &p, Go go,
                                     Sums &sums) {
            ORIEL_NO_UNROLL
            for (; go.columns > 0; go.columns -= p.team) {
                const Number *line = go.inputs + slot_of(p, go.column) * p.column_pitch;
                const Number *weights = go.weights;
                ORIEL_NO_UNROLL
                for (int row = 0; row < go.rows; row++) {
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

    // The band's taps along H or W whose lines are not only zeros.
    ORIEL_DEVICE Range<int> useful_taps(const Band &band, const Share &share, int a) const {
        const Axis &axis = p.op.axis[a];
        if (!p.skips_padding[a])
            return {0, band.count[a]};
        return points_within(axis.start(share.first.at[a]) + band.first[a], band.count[a], 1,
                             {0, axis.in});
    }

    ORIEL_DEVICE void add_band(const Band &band, const Share &share, Sums &sums) const {
        const Range<int> rows = useful_taps(band, share, ORIEL_H);
        Range<int> columns = useful_taps(band, share, ORIEL_W);
        columns.begin += share.member;
        const Number *shared = shared_memory<Number>();
        const Number *inputs =
            shared + (share.inputs + (rows.begin - p.tiling[ORIEL_H].skipped) * p.row_pitch);
        const Number *weights = shared + share.weights + rows.begin * p.weight_row_pitch +
                                columns.begin * p.weight_column_pitch;
        const int taps = band.count[ORIEL_D], stride = p.strand_taps.value();
        // It takes the strands in turn. `tap` is the first of a go, and the loop's only state.
        ORIEL_NO_UNROLL
        for (int tap = 0; tap < taps;) {
            int first = tap;
            const int strand = p.strand_taps.take_digit(first);
            // A go starts on a whole pack, and the last one should not be a sliver.
            const int left = p.strand_taps.quotient(taps - tap + stride - 1);
            const int count =
                left <= Tile::longest ? left : Tile::longest - (left < Tile::longest + 4 ? 4 : 0);
            tap = count < left ? tap + count * stride : strand + 1 < stride ? strand + 1 : taps;
            const Go go = {inputs + strand * p.strand_pitch + first,
                           weights + strand * p.weight_packs.value() * pack + first,
                           rows.end - rows.begin,
                           columns.begin * p.tap_columns - p.tiling[ORIEL_W].skipped,
                           columns.end - columns.begin};
            dispatch<AddLines, 1, Tile::longest>(count, p, go, sums);
        }
    }

    // ---- Results

    // The first member of each team adds the others' sums to its own, in a fixed order.
    ORIEL_DEVICE void gather_team(const Share &share, bool is_busy, Number *sums) const {
        Number *mine = shared_memory<Number>() + thread_in_block() * pack;
        const int spacing = p.team_spacing * pack, pitch = p.team * spacing;
        sync_block();
        ORIEL_UNROLL
        for (int i = 0; i < Tile::run; i += pack)
            if (is_busy)
                store(Shared(), mine + i / pack * pitch, pack_of<Number, pack>(sums + i));
        sync_block();
        const int members = is_busy && share.member == 0 ? p.team : 0;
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

    ORIEL_DEVICE void store_sums(const Place &first, Sums &sums) const {
        const Divider &phases = p.tiling[ORIEL_D].phases;
        const int count =
            phases.quotient(p.op.axis[ORIEL_D].out - first.at[ORIEL_D] + phases.value() - 1);
        finish_run(p.op, OutputRun{first, ORIEL_D, count, phases.value()}, p.output_step, sums);
    }
};

template <class Tile, class T, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(Tile::threads, Tile::resident_blocks)
    conv_lines(const LinesParams<Convolution<T, Epilogue>> params) {
    if (!follow_previous_kernel())
        return;
    typedef LinesBlock<Tile, T, Epilogue> Block;
    const auto &p = read_when_needed(params);
    Place corner;
    ORIEL_UNROLL
    for (int a = 0; a < ORIEL_AXES; a++) {
        const LinesAxis &tiling = p.tiling[a];
        int tile = p.tiles[a].of(block_in_grid());
        const int phase = tiling.phases.take_digit(tile);
        corner.at[a] = tile * tiling.length * tiling.phases.value() + phase;
    }
    corner.channel = p.tiles[ORIEL_AXES].of(block_in_grid()) * p.inner_channels.value() *
                     p.outer_channels.value();
    corner.sample = p.tiles[ORIEL_AXES + 1].of(block_in_grid()) * p.tile_samples.value();

    typename Block::Sums sums = {};
    ORIEL_NO_UNROLL
    for (int i = 0;;) {
        const Block block = {read_when_needed(params), corner};
        const typename Block::Band band = block.band_of(i);
        // The last threads have the fewest inputs to stage.
        ORIEL_NO_UNROLL
        for (int item = block_threads() - 1 - thread_in_block(); item < p.weight_items;
             item += block_threads())
            block.stage_weights(band, item);
        ORIEL_NO_UNROLL
        for (int item = thread_in_block(); item < p.lines * p.sharers; item += block_threads())
            block.stage_line(band, item);
        sync_block();
        const typename Block::Share share = block.my_share();
        if (block.has_outputs(share))
            block.add_band(band, share, sums);
        if (++i == p.bands)
            break;
        sync_block(); // before the next band overwrites this one
    }
    const Block block = {read_when_needed(params), corner};
    const typename Block::Share share = block.my_share();
    const bool is_busy = block.has_outputs(share);
    if (p.team > 1)
        block.gather_team(share, is_busy, sums);
    if (is_busy && share.member == 0)
        block.store_sums(share.first, sums);
}

} // namespace internal
} // namespace oriel

#endif
