// Internal. What the filters that stage their inputs as lines share. Planning renames the axes, so
// that D is the one along the lines.
//
// A block owns a tile of outputs, which may span several channels and samples. A thread owns a run
// of outputs along D. It reads each line under them into registers, and slides a row of weights
// along it. Lanes lie along the channels and W, so global accesses are of neighbouring single
// elements, whatever the alignment.
#ifndef ORIEL_GRID_FILTER_LINES_H
#define ORIEL_GRID_FILTER_LINES_H

#include <oriel/grid/common/boundary.h>
#include <oriel/grid/common/operands.h>
#include <oriel/grid/common/row_taps.h>
#include <oriel/grid/filter/strided_runs.h>

namespace oriel {
namespace internal {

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
    int samples, channels;

    // A tile's channels are the fastest digit of a line's or a thread's number if they are last in
    // memory, and otherwise a slow one. The other divider is 1.
    SmallDivider inner_channels, outer_channels, tile_samples;

    // Threads: along W, H and D; the members of a team, and the threads between those.
    SmallDivider columns, rows, runs;
    uint16_t team, team_spacing;

    // Lines. A stride along D deals each out into dense strands, and the weights likewise. Pitches
    // count the numbers in shared memory.
    SmallDivider staged_columns, staged_rows, strands;
    Divider strand_taps;
    int lines, strand_length, strand_pitch, pitch, column_pitch, row_pitch;
    int tap_columns; // from one tap along W to the next
    int depth_step;  // bytes between neighbouring inputs along D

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

    // Where a column lies in its staged row.
    ORIEL_DEVICE int slot_of(int column) const {
        return (column >> deals_columns) + (column & deals_columns) * first_odd;
    }

    // The first output of a tile.
    ORIEL_DEVICE Place corner_of(int number) const {
        Place corner;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++) {
            int tile = tiles[a].of(number);
            const int phase = tiling[a].phases.take_digit(tile);
            corner.at[a] = tile * tiling[a].length * tiling[a].phases.value() + phase;
        }
        corner.channel =
            tiles[ORIEL_AXES].of(number) * inner_channels.value() * outer_channels.value();
        corner.sample = tiles[ORIEL_AXES + 1].of(number) * tile_samples.value();
        return corner;
    }
};

// The taps that are staged together.
struct LinesBand {
    int first[ORIEL_AXES], count[ORIEL_AXES];
};

// What a thread owns.
struct LinesShare {
    Place first;         // output
    int inputs, weights; // where its first line and its filter are staged
    int member;          // of its team
};

// Some taps along D that a thread takes at once, in each of the lines along W that it reads.
template <class Number>
struct LinesGo {
    const Number *inputs, *weights;
    int taps;
    int column, columns; // the first, as it is staged, and the taps from there on
};

// `Params` is a LinesTiling with the operands `op`.
template <class Tile, class T, class Params>
struct LinesBlock {
    typedef Real<T> Number;
    typedef Number Sums[Tile::run];
    static constexpr int pack = full_pack<Number>();

    const Params &p;
    const Place &corner; // the tile's first output
    const LinesBand &band;

    // ---- Staging

    // The input coordinate of a staged position, which may be in the padding.
    ORIEL_DEVICE int coordinate(int a, int position) const {
        const Axis &axis = p.op.axis[a];
        return axis.start(corner.at[a]) + band.first[a] * axis.dilation +
               position * p.tiling[a].spacing;
    }

    // The input that it reads, which is outside only where the padding is a constant.
    ORIEL_DEVICE int source(int a, int position) const {
        return p.maps[a].source(coordinate(a, position));
    }

    struct Line {
        Place source;   // but with 0 along D, and its staged position along H
        bool is_inside; // as far as the samples, the channels and W go
        int start;      // in shared memory
    };

    // Takes the number of a line off `item`, as its lowest digit.
    ORIEL_DEVICE Line take_line(int &item) const {
        const int whole = item;
        int channel = p.inner_channels.take_digit(item);
        const int column = p.staged_columns.take_digit(item);
        Line line = {};
        line.source.at[ORIEL_W] = source(ORIEL_W, column + p.tiling[ORIEL_W].skipped);
        line.source.at[ORIEL_H] = p.staged_rows.take_digit(item) + p.tiling[ORIEL_H].skipped;
        channel += corner.channel + p.outer_channels.take_digit(item);
        line.source.sample = corner.sample + p.tile_samples.take_digit(item);
        line.source.channel = p.op.input_channel(channel);
        line.is_inside = channel < p.channels && line.source.sample < p.samples &&
                         is_within(line.source.at[ORIEL_W], p.op.axis[ORIEL_W].in);
        line.start =
            (whole - item * p.lines) * p.pitch + (p.slot_of(column) - column) * p.column_pitch;
        return line;
    }

    // A filter is [W][H][strand][D] in shared memory. An item is one pack of it.
    ORIEL_DEVICE void stage_weight_pack(int item) const {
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

    // It starts from the last threads, which have the fewest inputs to stage.
    ORIEL_DEVICE void stage_weights() const {
        ORIEL_NO_UNROLL
        for (int item = block_threads() - 1 - thread_in_block(); item < p.weight_items;
             item += block_threads())
            stage_weight_pack(item);
    }

    // ---- Sums

    ORIEL_DEVICE LinesShare my_share() const {
        int rest = thread_in_block();
        compute_now(rest); // or all that follows would be kept in registers from call to call
        const int inner = p.inner_channels.take_digit(rest), column = p.columns.take_digit(rest);
        const int row = p.rows.take_digit(rest);
        const int depth = p.runs.take_digit(rest) * Tile::run;
        const int outer = p.outer_channels.take_digit(rest),
                  sample = p.tile_samples.take_digit(rest);

        LinesShare share;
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

    ORIEL_DEVICE bool has_outputs(const LinesShare &share) const {
        bool has = share.member < p.team && share.first.sample < p.samples &&
                   share.first.channel < p.channels;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            has &= share.first.at[a] < p.op.axis[a].out;
        return has;
    }

    // The band's taps along H or W whose lines are not only zeros.
    ORIEL_DEVICE Range<int> useful_taps(const LinesShare &share, int a) const {
        const Axis &axis = p.op.axis[a];
        if (!p.skips_padding[a])
            return {0, band.count[a]};
        return points_within(axis.start(share.first.at[a]) + band.first[a], band.count[a], 1,
                             {0, axis.in});
    }

    // Where a thread's goes start. It has no taps yet.
    ORIEL_DEVICE LinesGo<Number> origin_of(const LinesShare &share) const {
        Range<int> columns = useful_taps(share, ORIEL_W);
        columns.begin += share.member;
        const Number *shared = shared_memory<Number>();
        return {shared + share.inputs,
                shared + share.weights + columns.begin * p.weight_column_pitch, 0,
                columns.begin * p.tap_columns - p.tiling[ORIEL_W].skipped,
                columns.end - columns.begin};
    }

    // The go that starts at `tap`, which moves on to the next go, or to the band's end. The strands
    // come in turn.
    ORIEL_DEVICE LinesGo<Number> take_go(LinesGo<Number> go, int &tap) const {
        constexpr int usual = Tile::longest / 4 * 4;
        const int taps = band.count[ORIEL_D], stride = p.strand_taps.value();
        int first = tap;
        const int strand = p.strand_taps.take_digit(first);
        // A go starts on a whole pack, and the last one should not be a sliver.
        const int left = p.strand_taps.quotient(taps - tap + stride - 1);
        go.taps = left <= Tile::longest ? left : usual - (left < usual + 4 ? 4 : 0);
        tap = go.taps < left ? tap + go.taps * stride : strand + 1 < stride ? strand + 1 : taps;
        go.inputs += strand * p.strand_pitch + first;
        go.weights += strand * p.weight_packs.value() * pack + first;
        return go;
    }

    // ---- Results

    ORIEL_DEVICE OutputRun run_from(const Place &first) const {
        const Divider &phases = p.tiling[ORIEL_D].phases;
        const int count =
            phases.quotient(p.op.axis[ORIEL_D].out - first.at[ORIEL_D] + phases.value() - 1);
        return {first, ORIEL_D, count, phases.value()};
    }
};

} // namespace internal
} // namespace oriel

#endif
