// Internal. The data gradient of a convolution whose groups have few channels, in one launch for
// all the phases of its strides. It takes no dilation, and its stride along H is the tile's.
//
// A block owns a tile of inputs. For each output channel of their groups, it stages the weights,
// and the windows that hold the tile as lines along H. A thread owns a run of inputs along H in
// each of a few planes, and takes those one by one. It reads only the lines that hold a run, and
// spreads each over it. Its instructions bound it, or with few taps its stores.
#ifndef ORIEL_GRID_BACKWARD_GRIDWISE_CONV_SPREAD_H
#define ORIEL_GRID_BACKWARD_GRIDWISE_CONV_SPREAD_H

#include <oriel/grid/backward/staged_lines.h>

namespace oriel {
namespace internal {

constexpr int conv_spread_segment_packs = 5, conv_spread_threads = 320,
              conv_spread_resident_blocks = 2;

// A thread's run is so many inputs.
template <int STRIDE, int RUN>
struct ConvSpreadTile {
    static constexpr int stride = STRIDE, run = RUN;
};

// The parameters that are the same for every type and epilogue.
struct ConvSpreadTiling {
    Axis axis[ORIEL_AXES];
    Divider strides[ORIEL_AXES];
    int lead[ORIEL_AXES]; // the staged windows before the last that holds a tile's first input
    Digit tiles[ORIEL_AXES + 2]; // the axes, the channels and the samples
    int sides[ORIEL_AXES], channels, group_outputs;
    Divider group_inputs;

    // A thread's digits, from the fastest. Its channel is one of the two, and the other divider is
    // 1.
    SmallDivider inner_channels, columns, runs, planes, outer_channels;
    int own_planes;
    int output_step; // bytes between the inputs of a run

    // The weights are staged as lines too. Along H they count from `first_tap`, which is 0 or less,
    // as if the padding were a multiple of the stride.
    SmallDivider weight_packs, weight_columns, weight_planes;
    int first_tap, weight_items;
    LinePitches weight_pitches;
};

template <class T, class Epilogue>
struct ConvSpreadParams : ConvSpreadTiling {
    OutputStage<T, Epilogue> stage;
    StagedLines<T, conv_spread_segment_packs, false, false> grad;
    Stepped<const T> weight;
};

template <class Tile, class T, class Epilogue>
struct ConvSpreadBlock {
    static constexpr int run_windows = Tile::run / Tile::stride, go = line_pack * Tile::stride;
    typedef float Sums[Tile::run];

    const ConvSpreadParams<T, Epilogue> &p;
    const Place &corner; // the tile's first input

    ORIEL_DEVICE int first_window(int a) const {
        return p.strides[a].quotient(corner.at[a] + p.axis[a].pad) - p.lead[a];
    }

    ORIEL_DEVICE void stage_weights(int k, int item) const {
        const int first = p.weight_packs.take_digit(item) * line_pack;
        const int w = p.weight_columns.take_digit(item), d = p.weight_planes.take_digit(item);
        int group = least(corner.channel + item, p.channels - 1);
        const int channel = p.group_inputs.take_digit(group);
        const T *line = p.weight.at(Place{group * p.group_outputs + k, channel, {d, 0, w}});
        Pack<T, 1> loaded[line_pack];
        ORIEL_UNROLL
        for (int i = 0; i < line_pack; i++) {
            const int h = clamped(p.first_tap + first + i, p.axis[ORIEL_H].window);
            loaded[i] = load<1>(Global(), p.weight.along(ORIEL_H, h, line));
        }
        store_widened(shared_memory<float>() + p.weight_pitches.offset(item, d, w) + first, loaded);
    }

    // For output channel `k` of each group. The last threads have the fewest lines to stage.
    ORIEL_DEVICE void stage(int k) const {
        ORIEL_NO_UNROLL
        for (int item = block_threads() - 1 - thread_in_block(); item < p.weight_items;
             item += block_threads())
            stage_weights(k, item);
        const Place first = {corner.sample,
                             corner.channel,
                             {first_window(ORIEL_D), first_window(ORIEL_H), first_window(ORIEL_W)}};
        p.grad.stage(first, p.channels, [&](int channel) {
            return p.group_inputs.quotient(channel) * p.group_outputs + k;
        });
    }

    // The first input in one of a thread's planes. It is worked out again at each use, which is
    // cheaper than the registers to keep it in. False if the thread has none.
    ORIEL_DEVICE bool find_run(int own_plane, Place &first) const {
        int rest = thread_in_block();
        compute_now(rest);
        first = corner;
        first.channel += p.inner_channels.take_digit(rest);
        first.at[ORIEL_W] += p.columns.take_digit(rest);
        first.at[ORIEL_H] += p.runs.take_digit(rest) * Tile::run;
        first.at[ORIEL_D] += p.planes.take_digit(rest) * p.own_planes + own_plane;
        first.channel += p.outer_channels.take_digit(rest);
        bool exists = rest == 0 && first.channel < p.channels;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            exists &= first.at[a] < p.axis[a].in;
        return exists;
    }

    // Input i of the run meets tap `i % stride + j * stride` of the window that lies `i / stride -
    // j` after the run's own. This adds the first `taps` of a go, but for `skipped` at the start.
    ORIEL_DEVICE static void add_go(const float *line, const float *weights, int skipped, int taps,
                                    Sums &sums) {
        float grads[run_windows + line_pack - 1], factors[go];
        read_run<run_windows + line_pack - 1>(grads, line);
        read_run<go>(factors, weights);
        ORIEL_UNROLL
        for (int tap = 0; tap < go; tap++) {
            if (tap >= Tile::stride - 1 || tap >= skipped) { // Zero times a NaN would not do.
                ORIEL_UNROLL
                for (int i = 0; i < run_windows; i++)
                    sums[i * Tile::stride + tap % Tile::stride] +=
                        factors[tap] * grads[i + line_pack - 1 - tap / Tile::stride];
            }
            if (tap + 1 >= taps)
                break;
        }
    }

    ORIEL_DEVICE void add_lines(const Place &first, Sums &sums) const {
        const int channel = first.channel - corner.channel;
        int plane = first.at[ORIEL_D] + p.axis[ORIEL_D].pad;
        int column = first.at[ORIEL_W] + p.axis[ORIEL_W].pad;
        const int first_d = p.strides[ORIEL_D].take_digit(plane);
        const int first_w = p.strides[ORIEL_W].take_digit(column);
        const float *shared = shared_memory<float>();
        const float *plane_lines = shared +
                                   (first.at[ORIEL_H] - corner.at[ORIEL_H]) / Tile::stride +
                                   p.grad.pitches.offset(channel, plane - first_window(ORIEL_D),
                                                         column - first_window(ORIEL_W));
        const int taps = p.axis[ORIEL_H].window - p.first_tap;
        ORIEL_NO_UNROLL
        for (int done = 0; done < taps; done += go) {
            const int later_goes = uint32_t(taps - done - 1) / go;
            const float *lines = plane_lines + later_goes * line_pack;
            ORIEL_NO_UNROLL
            for (int d = first_d; d < p.axis[ORIEL_D].window; d += p.axis[ORIEL_D].stride) {
                const float *line = lines;
                const float *weights = shared + p.weight_pitches.offset(channel, d, 0) + done;
                ORIEL_NO_UNROLL
                for (int w = first_w; w < p.axis[ORIEL_W].window; w += p.axis[ORIEL_W].stride) {
                    add_go(line, weights + w * p.weight_pitches.column, -p.first_tap - done,
                           taps - done, sums);
                    line -= p.grad.pitches.column;
                }
                lines -= p.grad.pitches.plane;
            }
        }
    }

    // If a group has one output channel, what is staged for the first plane serves them all.
    ORIEL_DEVICE void add_channels(int own_plane, Sums &sums) const {
        ORIEL_NO_UNROLL
        for (int k = 0; k < p.group_outputs; k++) {
            if (own_plane == 0 || p.group_outputs > 1) {
                stage(k);
                sync_block();
            }
            Place first;
            if (find_run(own_plane, first))
                add_lines(first, sums);
            if (p.group_outputs > 1)
                sync_block(); // before the next channel overwrites this one
        }
    }

    // The sums move up by a pack at a time, so that there is little code for the output stage.
    ORIEL_DEVICE void finish_in_packs(OutputRun run, Sums &sums) const {
        run.count = least(run.count, +Tile::run);
        ORIEL_NO_UNROLL
        for (; run.count > 0; run.count -= line_pack, run.first.at[ORIEL_H] += line_pack) {
            float pack[line_pack];
            ORIEL_UNROLL
            for (int i = 0; i < line_pack; i++)
                pack[i] = sums[i];
            ORIEL_UNROLL
            for (int i = line_pack; i < Tile::run; i++)
                sums[i - line_pack] = sums[i];
            finish_run(p.stage, run, p.output_step, pack);
        }
    }

    ORIEL_DEVICE void store_sums(int own_plane, Sums &sums) const {
        Place first;
        if (!find_run(own_plane, first))
            return;
        const int count = p.axis[ORIEL_H].in - first.at[ORIEL_H];
        settle_sums<Tile::run>(sums);
        if (p.stage.is_long || !is_rectifier(p.stage.epilogue))
            return finish_in_packs({first, ORIEL_H, count, 1}, sums);
        if (p.stage.has_initial_sums()) {
            const float initial = p.stage.initial_sum(first.channel);
            ORIEL_UNROLL
            for (float &sum : sums)
                sum += initial;
        }
        p.stage.template finish_briefly<Tile::run>(sums);
        store_strided(p.stage.output.at(first), p.output_step, sums, count);
    }
};

template <class Tile, class T, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(conv_spread_threads, conv_spread_resident_blocks)
    conv_spread(const ConvSpreadParams<T, Epilogue> params) {
    if (!follow_previous_kernel())
        return;
    typedef ConvSpreadBlock<Tile, T, Epilogue> Block;
    const auto &p = read_when_needed(params);
    Place corner;
    ORIEL_UNROLL
    for (int a = 0; a < ORIEL_AXES; a++)
        corner.at[a] = p.tiles[a].of(block_in_grid()) * p.sides[a];
    corner.channel = p.tiles[ORIEL_AXES].of(block_in_grid()) * p.inner_channels.value() *
                     p.outer_channels.value();
    corner.sample = p.tiles[ORIEL_AXES + 1].of(block_in_grid());

    ORIEL_NO_UNROLL
    for (int own_plane = 0; own_plane < p.own_planes; own_plane++) {
        typename Block::Sums sums = {};
        Block{read_when_needed(params), corner}.add_channels(own_plane, sums);
        Block{read_when_needed(params), corner}.store_sums(own_plane, sums);
    }
}

} // namespace internal
} // namespace oriel

#endif
