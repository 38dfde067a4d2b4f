// Internal. The gradient of the weights of single-channel and depthwise convolution, with any
// window, stride, dilation, boundary and layout. Runs of taps and of outputs are spaced as
// spaced_runs.h says, except that a block stages all the strands of a short stride along D or W.
//
// A block owns a band of taps in some channels. It goes through its part of the tiles of `grad`,
// and stages each, and the inputs under it, as lines along H. A thread keeps the sums of a few
// taps. In each tile it takes four rows of one plane and slides along them, with the inputs that
// its taps cover in registers. At the end the block adds up the threads that have the same taps.
// Its instructions bound it. Multiply-adds are a third of them with 27 taps, and 60% with 49.
#ifndef ORIEL_GRID_BACKWARD_GRIDWISE_WEIGHTS_LINES_H
#define ORIEL_GRID_BACKWARD_GRIDWISE_WEIGHTS_LINES_H

#include <oriel/grid/backward/spaced_runs.h>
#include <oriel/grid/backward/staged_lines.h>
#include <oriel/grid/backward/tap_tiles.h>
#include <oriel/grid/backward/team_sums.h>
#include <oriel/grid/backward/weight_sums.h>

namespace oriel {
namespace internal {

constexpr int weights_segment_packs = 7;

// The parameters that are the same for every type.
struct TapsTiling {
    Axis axis[ORIEL_AXES];
    SpacedRuns bands[ORIEL_AXES], tiles[ORIEL_AXES];
    int channels, tile_count, splits;
    Divider channel_blocks, multiplier;

    // A thread's digits, from the fastest. Its channel is one of the two, and the other divider is
    // 1. The three digits between those make its place in its team, and the slowest two its taps.
    SmallDivider inner_channels, runs, planes, slides, outer_channels, tap_columns;
    int slide; // a thread's columns

    // A thread's TapTile: its number among those of the kernel, and its sides.
    int tap_tile;
    SmallDivider taps[ORIEL_AXES];

    // A thread's taps, and the inputs of neighbouring outputs, lie so many staged positions apart.
    SmallDivider strands[ORIEL_AXES];
    LinePitches strand_pitches;

    TeamSums teams;

    ORIEL_DEVICE int block_channels() const {
        return inner_channels.value() * outer_channels.value();
    }
};

template <class T>
struct WeightsLinesParams : TapsTiling {
    StagedLines<T, weights_segment_packs, sizeof(T) == 2, true> input;
    StagedLines<T, weights_segment_packs, sizeof(T) == 2, false> grad;
    WeightSums<T> sums;
};

// What a block owns: its first channel and tap, and its split.
struct TapsBand {
    int channel, first[ORIEL_AXES], split;

    ORIEL_DEVICE explicit TapsBand(const TapsTiling &p) {
        int number = block_in_grid();
        compute_now(number); // It is cheaper to work this out again than to keep it in registers.
        ORIEL_UNROLL
        for (int a = ORIEL_AXES - 1; a >= 0; a--)
            first[a] = p.bands[a].take(number);
        channel = p.channel_blocks.take_digit(number) * p.block_channels();
        split = number;
    }
};

// What a thread owns. Its channel and its first output count from the tile's, and its first tap
// from the band's.
struct TapsThread {
    int channel, output[ORIEL_AXES], tap[ORIEL_AXES];

    ORIEL_DEVICE TapsThread(const TapsTiling &p, int thread) {
        compute_now(thread);
        channel = p.inner_channels.take_digit(thread);
        output[ORIEL_H] = p.runs.take_digit(thread) * line_pack;
        output[ORIEL_D] = p.planes.take_digit(thread);
        output[ORIEL_W] = p.slides.take_digit(thread) * p.slide;
        channel += p.outer_channels.take_digit(thread);
        tap[ORIEL_H] = 0;
        tap[ORIEL_W] = first_tap(p.tap_columns.take_digit(thread), p.strands[ORIEL_W],
                                 p.taps[ORIEL_W].value());
        tap[ORIEL_D] = first_tap(thread, p.strands[ORIEL_D], p.taps[ORIEL_D].value());
    }

    // Of run number `run`, where each has `taps` of one strand.
    ORIEL_DEVICE static int first_tap(int run, const SmallDivider &strands, int taps) {
        const int strand = strands.take_digit(run);
        return strand + run * taps * strands.value();
    }
};

template <class Tiles, class T>
struct TapsBlock {
    const WeightsLinesParams<T> &p;

    // The first output of a tile.
    ORIEL_DEVICE Place corner_of(int tile) const {
        Place corner;
        ORIEL_UNROLL
        for (int a = ORIEL_AXES - 1; a >= 0; a--)
            corner.at[a] = p.tiles[a].take(tile);
        corner.sample = tile;
        return corner;
    }

    ORIEL_DEVICE void stage(Place corner) const {
        const TapsBand band(p);
        corner.channel = band.channel;
        p.grad.stage(corner, p.channels, [](int channel) { return channel; });
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            corner.at[a] = p.axis[a].start(corner.at[a]) + band.first[a] * p.axis[a].dilation;
        p.input.stage(corner, p.channels,
                      [&](int channel) { return p.multiplier.quotient(channel); });
    }

    ORIEL_DEVICE void add_tile(const Place &corner, float *sums) const {
        const TapsThread mine(p, thread_in_block());
        int left[ORIEL_AXES];
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            left[a] = p.tiles[a].count_before(p.axis[a].out, corner.at[a]) - mine.output[a];
        if (thread_in_block() >= p.teams.threads ||
            least(left[ORIEL_D], least(left[ORIEL_H], left[ORIEL_W])) <= 0)
            return;
        const int plane = mine.output[ORIEL_D], column = mine.output[ORIEL_W];
        const float *run = shared_memory<float>() + mine.output[ORIEL_H];
        const LinePitches &input = p.input.pitches, &grad = p.grad.pitches;
        const float *inputs =
            run + input.offset(mine.channel, mine.tap[ORIEL_D], mine.tap[ORIEL_W]);
        const StagedSlide slide = {inputs + p.strand_pitches.offset(0, plane, column),
                                   run + grad.offset(mine.channel, plane, column),
                                   p.strand_pitches,
                                   grad.column,
                                   left[ORIEL_H],
                                   least(left[ORIEL_W], p.slide)};
        Tiles::add(p.tap_tile, slide, sums);
    }

    // Sum number `sum` of the team whose first thread this is.
    ORIEL_DEVICE void store(int thread, int sum, float total) const {
        const TapsBand band(p);
        const TapsThread mine(p, thread);
        const bool is_bias = sum == 0;
        int rest = most(sum - 1, 0);
        Place weight = {band.channel + mine.channel, 0, {}};
        bool exists = weight.sample < p.channels;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++) {
            const int own = p.taps[a].take_digit(rest);
            const int tap = mine.tap[a] + own * p.strands[a].value();
            weight.at[a] = band.first[a] + tap * p.bands[a].step.value();
            exists &= weight.at[a] < (is_bias ? 1 : p.axis[a].window);
        }
        if (exists && is_bias)
            p.sums.put_bias(band.split, weight.sample, total);
        else if (exists)
            p.sums.put_weight(p.sums.offset(band.split, weight), total);
    }
};

// A compute unit's registers hold RESIDENT threads.
template <int RESIDENT, class Tiles, class T>
__global__ void ORIEL_LAUNCH_BOUNDS(RESIDENT / 2, 2)
    weights_lines(const WeightsLinesParams<T> params) {
    if (!follow_previous_kernel())
        return;
    typedef TapsBlock<Tiles, T> Block;
    float sums[Tiles::sums] = {};
    ORIEL_NO_UNROLL
    for (int tile = TapsBand(params).split; tile < params.tile_count; tile += params.splits) {
        const Block block = {read_when_needed(params)};
        const Place corner = block.corner_of(tile);
        block.stage(corner);
        sync_block();
        block.add_tile(corner, sums);
        sync_block(); // before the next tile, or the tray, overwrites this one
    }
    const Block block = {read_when_needed(params)};
    block.p.teams.add_up(sums, block);
}

} // namespace internal
} // namespace oriel

#endif
