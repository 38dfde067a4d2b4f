// Internal. Depthwise convolution with channels last, at any window, stride and dilation. Planning
// renames the axes, so that D is the one that suits this kernel best.
//
// A block keeps to a few packs of channels, and holds their filters in shared memory. A thread owns
// one pack, in a run of outputs along D. For each tap along H and W it loads a line of inputs along
// D, straight from global memory, and slides a row of weights along it. Neighbouring threads find
// most of their lines in the L1. Issuing instructions bounds it: about 1.6 for each multiply-add.
#ifndef ORIEL_GRID_FILTER_GRIDWISE_CONV_CHANNELS_H
#define ORIEL_GRID_FILTER_GRIDWISE_CONV_CHANNELS_H

#include <oriel/grid/common/boundary.h>
#include <oriel/grid/common/dispatch.h>
#include <oriel/grid/common/operands.h>
#include <oriel/grid/filter/strided_runs.h>

namespace oriel {
namespace internal {

struct ChannelsTile {
    static constexpr int channels = 4, run = 8; // a thread's outputs
    static constexpr int longest = 7;           // the taps along D that it takes in one go
    static constexpr int threads = 256, resident_blocks = 2; // at most
    static constexpr bool bounded = false;
};

template <class Operands>
struct ChannelsParams {
    Operands op;
    int channels;

    // The fastest digit of a block's number is its packs, and that of a thread's is its own pack.
    Divider pack_groups;
    SmallDivider packs;
    int runs, block_runs, turns; // a block takes `block_runs` at a time

    // A run's number. Its fastest digit is the row within a strip of rows along H.
    Divider strip, phases;        // `phases` is also the distance between the outputs of a run
    Digit digits[ORIEL_AXES + 1]; // the axes, and then the sample

    // A stride along D deals the taps out into strands, whose inputs lie `spacing` apart.
    Divider strands, spacing;
    int input_step, output_step, column_step; // bytes: along a strand, a run, and the taps along W

    // The filters are [D][H][W][channel], with `tap_pitch` floats for each tap.
    SmallDivider window[ORIEL_AXES];
    int weight_items, tap_pitch;

    // Only a Bounded tile reads these.
    AxisMap maps[ORIEL_AXES];
    int depth_step, width_step; // bytes
};

template <class Tile, class T, class Epilogue>
struct ChannelsThread {
    typedef ChannelsParams<Convolution<T, Epilogue>> Params;
    typedef float Sums[Tile::run][Tile::channels];

    // An item is one tap of one pack. Gives its place in shared memory.
    ORIEL_DEVICE static int load_item(const Params &p, int first_channel, int item,
                                      float (&weights)[Tile::channels]) {
        int pack = item, tap = 0, spacing = 1;
        Place place = {};
        ORIEL_UNROLL
        for (int a = ORIEL_AXES - 1; a >= 0; spacing *= p.window[a--].value()) {
            place.at[a] = p.window[a].take_digit(pack);
            tap += place.at[a] * spacing;
        }
        place.sample = least(first_channel + pack * Tile::channels, p.channels - Tile::channels);
        const T *from = p.op.weight.at(place);
        ORIEL_UNROLL
        for (int c = 0; c < Tile::channels; c++)
            weights[c] = load_one(Global(), from + c * p.op.weight.strides.sample);
        return tap * p.tap_pitch + pack * Tile::channels;
    }

    // A thread with too few items for a batch takes its first one again.
    ORIEL_DEVICE static void stage_weights(const Params &p, int first_channel) {
        constexpr int batch = ceil_div(4, +Tile::channels);
        ORIEL_NO_UNROLL
        for (int first = thread_in_block(); first < p.weight_items;
             first += batch * block_threads()) {
            float weights[batch][Tile::channels];
            int places[batch];
            ORIEL_UNROLL
            for (int b = 0; b < batch; b++) {
                const int item = first + b * block_threads();
                places[b] =
                    load_item(p, first_channel, item < p.weight_items ? item : first, weights[b]);
            }
            ORIEL_UNROLL
            for (int b = 0; b < batch; b++)
                store(Shared(), shared_memory<float>() + places[b],
                      pack_of<float, Tile::channels>(weights[b]));
        }
    }

    // Some taps of one strand, from the first taps along H and W that count.
    struct Go {
        Place source; // of the first tap
        const float *weights;
        int rows, columns; // those taps
    };

    template <int TAPS>
    struct AddLines {
        static constexpr int length = Tile::run + TAPS - 1;
        typedef Pack<T, Tile::channels> Line[length];

        ORIEL_DEVICE static void add_line(const Line &line, const float *weights, int step,
                                          Sums &sums) {
            Pack<float, Tile::channels> w[TAPS];
            ORIEL_UNROLL
            for (int t = 0; t < TAPS; t++)
                w[t] = load<Tile::channels>(Shared(), weights + t * step);
            ORIEL_UNROLL
            for (int i = 0; i < length * Tile::channels; i++) {
                const int at = i / Tile::channels, c = i % Tile::channels;
                const float x = line[at][c];
                ORIEL_UNROLL
                for (int t = 0; t < TAPS; t++)
                    if (at - t >= 0 && at - t < Tile::run)
                        sums[at - t][c] += x * w[t][c];
            }
        }

        // `load(w, line)` loads the line at tap `w` of the current row. The same loads fall in the
        // padding on every line, so their registers keep their zeros.
        template <class Load, class NextRow>
        ORIEL_DEVICE static void add_lines(const Params &p, Go go, Sums &sums, const Load &load,
                                           const NextRow &next_row) {
            const int row_pitch = p.window[ORIEL_W].value() * p.tap_pitch;
            const int step = p.strands.value() * p.window[ORIEL_H].value() * row_pitch;
            Line line = {};
            ORIEL_NO_UNROLL
            for (; go.rows > 0; go.rows--, go.weights += row_pitch) {
                ORIEL_NO_UNROLL
                for (int w = 0; w < go.columns; w++) {
                    load(w, line);
                    add_line(line, go.weights + w * p.tap_pitch, step, sums);
                }
                next_row();
            }
        }

        ORIEL_DEVICE static void run(const Params &p, Go go, Sums &sums) {
            const Axis(&axis)[ORIEL_AXES] = p.op.axis;
            const uint32_t wanted =
                bits_within(go.source.at[ORIEL_D], p.spacing, axis[ORIEL_D].in, length);
            if (Tile::bounded)
                return add_mapped(p, go, wanted, sums);
            const T *row = p.op.input.at(go.source);
            add_lines(
                p, go, sums,
                [&](int w, Line &line) {
                    load_strided<length>(line, stepped(row, w, p.column_step), p.input_step,
                                         wanted);
                },
                [&] { row += axis[ORIEL_H].dilation * p.op.input.strides.axis[ORIEL_H]; });
        }

        // A line's sources along D are the same for every line, so it keeps them.
        ORIEL_DEVICE static void add_mapped(const Params &p, Go go, uint32_t wanted, Sums &sums) {
            const oriel_strides &strides = p.op.input.strides;
            int sources[length], h = go.source.at[ORIEL_H];
            ORIEL_UNROLL
            for (int i = 0; i < length; i++)
                sources[i] = go.source.at[ORIEL_D] + i * p.spacing.value();
            if (p.maps[ORIEL_D].is_mapped && wanted != (1U << length) - 1) {
                wanted = ~0U;
                ORIEL_UNROLL
                for (int &source : sources)
                    source = p.maps[ORIEL_D].folded(source);
            }
            const T *volume = p.op.input.volume(go.source.sample, go.source.channel);
            const T *row = volume + p.maps[ORIEL_H].source(h) * strides.axis[ORIEL_H];
            const auto load_line = [&](int w, Line &line) {
                const int column = go.source.at[ORIEL_W] + w * p.op.axis[ORIEL_W].dilation;
                const T *zero = stepped(row, p.maps[ORIEL_W].source(column), p.width_step);
                ORIEL_UNROLL
                for (int i = 0; i < length; i++)
                    load_if(Global(), wanted & 1U << i, line[i],
                            stepped(zero, sources[i], p.depth_step));
            };
            add_lines(p, go, sums, load_line, [&] {
                h += p.op.axis[ORIEL_H].dilation;
                row = volume + p.maps[ORIEL_H].source(h) * strides.axis[ORIEL_H];
            });
        }
    };

    ORIEL_DEVICE static void add_window(const Params &p, const Place &place, int pack, Sums &sums) {
        const Axis &depth = p.op.axis[ORIEL_D];
        Place source = place;
        int first_tap = 0, counts[ORIEL_AXES];
        ORIEL_UNROLL
        for (int a = ORIEL_H; a < ORIEL_AXES; a++) {
            const Axis &axis = p.op.axis[a];
            const Range<int> taps = Tile::bounded && p.maps[a].is_mapped
                                        ? Range<int>{0, axis.window}
                                        : axis.taps_inside(place.at[a]);
            source.at[a] = axis.start(place.at[a]) + taps.begin * axis.dilation;
            first_tap = first_tap * axis.window + taps.begin;
            counts[a] = taps.end - taps.begin;
        }
        const int strands = p.strands.value();
        const int plane_taps = p.op.axis[ORIEL_H].window * p.op.axis[ORIEL_W].window;
        ORIEL_NO_UNROLL
        for (int strand = 0; strand < strands; strand++) {
            ORIEL_NO_UNROLL
            for (int d = strand; d < depth.window; d += Tile::longest * strands) {
                source.at[ORIEL_D] = depth.start(place.at[ORIEL_D]) + d * depth.dilation;
                const Go go = {source,
                               shared_memory<float>() + (d * plane_taps + first_tap) * p.tap_pitch +
                                   pack * Tile::channels,
                               counts[ORIEL_H], counts[ORIEL_W]};
                dispatch<AddLines, 1, Tile::longest>(
                    p.strands.quotient(depth.window - d + strands - 1), p, go, sums);
            }
        }
    }

    ORIEL_DEVICE static void store_sums(const Params &p, const Place &place, Sums &sums) {
        const int phases = p.phases.value();
        const int count =
            p.phases.quotient(p.op.axis[ORIEL_D].out - place.at[ORIEL_D] + phases - 1);
        const OutputRun run = {place, ORIEL_D, count, phases};
        settle_sums<Tile::run * Tile::channels>(sums[0]);
        if (p.op.is_long)
            p.op.template scale_and_add<Tile::run * Tile::channels, Tile::channels>(
                sums[0], place.channel, p.op.output.at(place), p.output_step,
                count * Tile::channels);
        p.op.template finish<Tile::run * Tile::channels>(sums[0], [&](int i) -> Output {
            Output output = run(i / Tile::channels);
            output.place.channel += i % Tile::channels;
            return output;
        });
        T *to = p.op.output.at(place);
        ORIEL_UNROLL
        for (int r = 0; r < Tile::run; r++)
            if (r == 0 || r < count)
                store(Global(), stepped(to, r, p.output_step), pack_of<T, Tile::channels>(sums[r]));
    }

    ORIEL_DEVICE static void convolve_run(const Params &p, int number, int channel, int pack) {
        compute_now(channel); // or the bias's address would be kept from run to run
        const int row = p.strip.take_digit(number);
        int group = p.digits[ORIEL_D].of(number);
        const int phase = p.phases.take_digit(group);
        const Place place = {p.digits[ORIEL_AXES].of(number),
                             channel,
                             {group * Tile::run * p.phases.value() + phase,
                              p.digits[ORIEL_H].of(number) * p.strip.value() + row,
                              p.digits[ORIEL_W].of(number)}};
        if (place.at[ORIEL_D] >= p.op.axis[ORIEL_D].out ||
            place.at[ORIEL_H] >= p.op.axis[ORIEL_H].out)
            return;
        Sums sums;
        ORIEL_UNROLL
        for (int i = 0; i < Tile::run * Tile::channels; i++)
            sums[i / Tile::channels][i % Tile::channels] =
                i < Tile::channels ? p.op.initial_sum(channel + i) : sums[0][i % Tile::channels];
        add_window(p, place, pack, sums);
        store_sums(p, place, sums);
    }
};

template <class Tile, class T, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(Tile::threads, Tile::resident_blocks)
    conv_channels(const ChannelsParams<Convolution<T, Epilogue>> params) {
    if (!follow_previous_kernel())
        return;
    typedef ChannelsThread<Tile, T, Epilogue> Thread;
    const auto &p = read_when_needed(params);
    int block = block_in_grid(), run = thread_in_block();
    const int first_channel = p.pack_groups.take_digit(block) * p.packs.value() * Tile::channels;
    Thread::stage_weights(p, first_channel);
    sync_block();

    const int pack = p.packs.take_digit(run), channel = first_channel + pack * Tile::channels;
    if (run >= p.block_runs || channel >= p.channels)
        return;
    const int end = least((block + 1) * p.turns * p.block_runs, p.runs);
    ORIEL_NO_UNROLL
    for (run += block * p.turns * p.block_runs; run < end; run += p.block_runs)
        Thread::convolve_run(p, run, channel, pack);
}

} // namespace internal
} // namespace oriel

#endif
