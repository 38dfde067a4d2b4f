// Internal. The gradient of the weights of depthwise convolution with channels last, at any window,
// stride and dilation. Planning renames the axes, so that W is the one that suits this kernel best.
//
// A thread keeps the sums of one pack of channels, at a line of taps along W. It takes a run of
// `grad` along W and slides down the rows, loading that run and the inputs under it straight from
// global memory. A block's threads have neighbouring lines, so they find most of those in the L1.
// By count, memory bounds it with up to about 9 taps, and then its instructions.
//
// The taps of a line, and the outputs of a run, are spaced as spaced_runs.h says.
#ifndef ORIEL_GRID_BACKWARD_GRIDWISE_WEIGHTS_CHANNELS_H
#define ORIEL_GRID_BACKWARD_GRIDWISE_WEIGHTS_CHANNELS_H

#include <oriel/grid/backward/spaced_runs.h>
#include <oriel/grid/backward/team_sums.h>
#include <oriel/grid/backward/weight_sums.h>
#include <oriel/grid/filter/strided_runs.h>

namespace oriel {
namespace internal {

// The two lengths of line that a kernel has code for, and the threads that a compute unit should
// hold.
template <int SHORTER, int LONGER, int RESIDENT_THREADS>
struct TapLineTile {
    static constexpr int shorter = SHORTER, longer = LONGER, resident_threads = RESIDENT_THREADS;
};

constexpr int channel_pack_bytes = 8, longest_grad_run = 8, most_tap_line_threads = 256;

// The parameters that are the same for every type.
struct TapLineTiling {
    Axis axis[ORIEL_AXES];
    SpacedRuns taps[ORIEL_AXES], outputs[ORIEL_AXES];
    Divider spacing; // along W, of the inputs under a run

    // A thread's digits, from the fastest, are its pack, its line and its place in its team. A
    // block's are its lines, its packs and its split.
    SmallDivider packs, lines;
    Divider line_groups, pack_groups;
    int all_packs, all_lines, slides, splits;
    TeamSums teams;
};

template <class T>
struct WeightsChannelsParams : TapLineTiling {
    Stepped<const T> input, grad;
    int input_step, grad_step; // along a run, in bytes
    WeightSums<T> sums;
    const char *wanted_bias; // the caller's pointer, even if the sums go to the workspace
};

// What a thread's number says.
struct TapLineJob {
    int pack, line, first_tap[ORIEL_AXES], first_slide, split;
    bool exists;

    ORIEL_DEVICE TapLineJob(const TapLineTiling &p, int thread) : split(block_in_grid()) {
        compute_now(thread); // It is cheaper to work this out again than to keep it in registers.
        pack = p.packs.take_digit(thread);
        line = p.lines.take_digit(thread);
        line += p.line_groups.take_digit(split) * p.lines.value();
        pack += p.pack_groups.take_digit(split) * p.packs.value();
        first_slide = split * p.teams.team + thread;
        exists = pack < p.all_packs && line < p.all_lines && thread < p.teams.team;
        int rest = line;
        ORIEL_UNROLL
        for (int a = ORIEL_AXES - 1; a >= 0; a--)
            first_tap[a] = p.taps[a].take(rest);
    }
};

// A thread's first sums are those of its bias, and then come those of each tap.
template <class T>
class TapLineSlide {
  public:
    static constexpr int channels = channel_pack_bytes / sizeof(T);

    ORIEL_DEVICE TapLineSlide(const WeightsChannelsParams<T> &params, const TapLineJob &job,
                              int number)
        : p(params), adds_bias(p.wanted_bias && job.line == 0) {
        Place first, source;
        ORIEL_UNROLL
        for (int a = ORIEL_AXES - 1; a >= 0; a--) {
            first.at[a] = p.outputs[a].take(number);
            source.at[a] = p.axis[a].start(first.at[a]) + job.first_tap[a] * p.axis[a].dilation;
        }
        first.sample = source.sample = number;
        first.channel = source.channel = job.pack * channels;
        grad = p.grad.at(first);
        input = p.input.at(source);
        input_row = source.at[ORIEL_H];
        height = is_within(source.at[ORIEL_D], p.axis[ORIEL_D].in) ? p.axis[ORIEL_H].in : 0;
        rows = p.outputs[ORIEL_H].count_before(p.axis[ORIEL_H].out, first.at[ORIEL_H]);
        columns = p.outputs[ORIEL_W].count_before(p.axis[ORIEL_W].out, first.at[ORIEL_W]);
        input_bits = bits_within(source.at[ORIEL_W], p.spacing, p.axis[ORIEL_W].in,
                                 columns + p.taps[ORIEL_W].length - 1);
    }

    // The same loads fall in the padding on every row, so their registers keep their zeros.
    template <int TAPS>
    ORIEL_DEVICE void add_to(float *sums) {
        constexpr int span = longest_grad_run + TAPS - 1;
        Pack<T, channels> inputs[span] = {}, grads[longest_grad_run] = {};
        ORIEL_NO_UNROLL
        for (; rows > 0; rows--) {
            const bool is_inside = is_within(input_row, height);
            load_strided<longest_grad_run>(grads, grad, p.grad_step, (1U << columns) - 1);
            load_strided<span>(inputs, input, p.input_step, is_inside ? input_bits : 0);
            if (is_inside)
                add_products<TAPS>(inputs, grads, sums + channels);
            if (adds_bias)
                add_bias(grads, sums);
            grad = p.grad.along(ORIEL_H, 1, grad);
            input = p.input.along(ORIEL_H, p.axis[ORIEL_H].stride, input);
            input_row += p.axis[ORIEL_H].stride;
        }
    }

  private:
    const WeightsChannelsParams<T> &p;
    const T *input, *grad;
    int rows, columns;     // of `grad`
    int input_row, height; // The height is 0 for a plane of padding.
    uint32_t input_bits;   // of the columns that are in the input
    bool adds_bias;

    // Those of the run's columns from W on. It stops at the last, since zero times a NaN would not
    // do.
    template <int TAPS, int W = 0>
    ORIEL_DEVICE void add_products(const Pack<T, channels> *inputs, const Pack<T, channels> *grads,
                                   float *sums) const {
        if (W >= columns)
            return;
        ORIEL_UNROLL
        for (int i = 0; i < TAPS * channels; i++)
            sums[i] += grads[W][i % channels] * inputs[W + i / channels][i % channels];
        if (W + 1 < longest_grad_run)
            add_products<TAPS, least(W + 1, longest_grad_run - 1)>(inputs, grads, sums);
    }

    ORIEL_DEVICE static void add_bias(const Pack<T, channels> *grads, float *sums) {
        ORIEL_UNROLL
        for (int i = 0; i < longest_grad_run * channels; i++)
            sums[i % channels] += grads[i / channels][i % channels];
    }
};

template <class T>
struct TapLineThread {
    static constexpr int channels = TapLineSlide<T>::channels;

    const WeightsChannelsParams<T> &p;

    template <class Tile>
    ORIEL_DEVICE void add_slides(float *sums) const {
        const TapLineJob job(p, thread_in_block());
        if (!job.exists)
            return;
        ORIEL_NO_UNROLL
        for (int number = job.first_slide; number < p.slides; number += p.splits * p.teams.team) {
            TapLineSlide<T> slide(p, TapLineJob(p, thread_in_block()), number);
            if (p.taps[ORIEL_W].length == Tile::shorter)
                slide.template add_to<Tile::shorter>(sums);
            else
                slide.template add_to<Tile::longer>(sums);
        }
    }

    // Sum number `sum` of the team whose first thread this is.
    ORIEL_DEVICE void store(int thread, int sum, float total) const {
        const TapLineJob job(p, thread);
        const int tap = sum / channels - 1, *first = job.first_tap;
        const Place weight = {
            job.pack * channels + sum % channels,
            0,
            {first[ORIEL_D], first[ORIEL_H], first[ORIEL_W] + tap * p.taps[ORIEL_W].step.value()}};
        if (job.exists && tap < 0 && job.line == 0)
            p.sums.put_bias(job.split, weight.sample, total);
        if (job.exists && tap >= 0 && weight.at[ORIEL_W] < p.axis[ORIEL_W].window)
            p.sums.put_weight(p.sums.offset(job.split, weight), total);
    }
};

template <class Tile, class T>
__global__ void ORIEL_LAUNCH_BOUNDS(most_tap_line_threads,
                                    Tile::resident_threads / most_tap_line_threads)
    weights_channels(const WeightsChannelsParams<T> params) {
    if (!follow_previous_kernel())
        return;
    const TapLineThread<T> thread = {read_when_needed(params)};
    float sums[(1 + Tile::longer) * TapLineSlide<T>::channels] = {};
    thread.template add_slides<Tile>(sums);
    thread.p.teams.add_up(sums, thread);
}

} // namespace internal
} // namespace oriel

#endif
