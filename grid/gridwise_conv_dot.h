// Internal. Single-channel and depthwise convolution with a huge window and few outputs, where
// only the taps can fill a GPU. A team of 32 lanes (team.h) owns a few rows of one column, and one
// split of the window. Lanes lie along the window's rows, so their loads are contiguous, and each
// slides down a few taps so that it uses an input for several rows. The L1 bounds it.
#ifndef ORIEL_GRID_GRIDWISE_CONV_DOT_H
#define ORIEL_GRID_GRIDWISE_CONV_DOT_H

#include <oriel/grid/team.h>

namespace oriel {
namespace internal {

struct DotTile {
    static constexpr int team = 32;
    static constexpr int rows = 8, taps = 8; // outputs and taps along H, for one lane at a time
};

template <class Operands>
struct DotParams {
    Operands op;
    Partials<typename Operands::Value> partials;
    Numbering columns;
    Divider window_columns, window_strips; // a strip is `Tile::taps` rows of the window
    int strips;                            // in the whole window
};

template <class Tile, class T, class Epilogue>
__global__ void __launch_bounds__(team_block_threads)
    conv_dot(const DotParams<Convolution<T, Epilogue>> p) {
    constexpr int span = Tile::rows + Tile::taps - 1;
    const Convolution<T, Epilogue> &op = p.op;
    int block = block_in_grid();
    const int split = p.partials.splits.take_digit(block), lane = thread_in_block() % Tile::team;
    const int number = (block * team_block_threads + thread_in_block()) / Tile::team;
    const bool has_column = number < p.columns.count;
    const Place place = p.columns.place(has_column ? number : 0);
    const int rows = least(op.axis[ORIEL_H].out - place.at[ORIEL_H], Tile::rows);

    Real<T> sums[Tile::rows] = {};
    ORIEL_NO_UNROLL
    for (int strip = split * Tile::team + lane; has_column && strip < p.strips;
         strip += p.partials.splits.value() * Tile::team) {
        Place tap = {place.channel, 0, {strip, 0, 0}};
        tap.at[ORIEL_W] = p.window_columns.take_digit(tap.at[ORIEL_D]);
        tap.at[ORIEL_H] = p.window_strips.take_digit(tap.at[ORIEL_D]) * Tile::taps;
        const int taps = least(op.axis[ORIEL_H].window - tap.at[ORIEL_H], Tile::taps);
        Place source = {place.sample, op.input_channel(place.channel), {}};
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            source.at[a] = op.axis[a].start(place.at[a]) + tap.at[a] * op.axis[a].dilation;
        if (!is_within(source.at[ORIEL_D], op.axis[ORIEL_D].in) ||
            !is_within(source.at[ORIEL_W], op.axis[ORIEL_W].in))
            continue;

        const T *input = op.input.at(source), *weight = op.weight.at(tap);
        Real<T> x[span], w[Tile::taps];
        ORIEL_UNROLL
        for (int i = 0; i < span; i++, input += op.input.strides.axis[ORIEL_H]) {
            const bool wanted =
                i < rows + taps - 1 && is_within(source.at[ORIEL_H] + i, op.axis[ORIEL_H].in);
            x[i] = wanted ? load_one(Global(), input) : 0;
        }
        ORIEL_UNROLL
        for (int t = 0; t < Tile::taps; t++, weight += op.weight.strides.axis[ORIEL_H])
            w[t] = t < taps ? load_one(Global(), weight) : 0;
        ORIEL_UNROLL
        for (int i = 0; i < Tile::taps * Tile::rows; i++)
            if (i / Tile::rows < taps) // zero times a NaN outside the window would let it in
                sums[i % Tile::rows] += x[i / Tile::rows + i % Tile::rows] * w[i / Tile::rows];
    }

    combine_team<Tile::rows>(op.reducer, sums, Tile::team, 1);
    if (!has_column || lane >= rows)
        return;
    Real<T> sum = 0;
    ORIEL_UNROLL
    for (int r = 0; r < Tile::rows; r++)
        sum = r == lane ? sums[r] : sum;
    Place output = place;
    output.at[ORIEL_H] += lane;
    if (p.partials.are_used())
        *p.partials.of(split, output) = sum;
    else
        op.template store<1>(output, &sum);
}

} // namespace internal
} // namespace oriel

#endif
