// Internal. The gradient of the weights with plain multiply-adds, for groups with few channels. A
// thread keeps the sums of a tile of taps in one plane of one window. It takes a few columns of
// `grad` at a time and slides down them, holding the rows of the input that its taps cover. A team
// (team.h) then adds up its threads' sums. Its instructions bound it.
//
// The taps of a tile, and the outputs of a slide, are spaced as spaced_runs.h says.
#ifndef ORIEL_GRID_BACKWARD_GRIDWISE_WEIGHTS_SLIDE_H
#define ORIEL_GRID_BACKWARD_GRIDWISE_WEIGHTS_SLIDE_H

#include <oriel/grid/backward/spaced_runs.h>
#include <oriel/grid/backward/weight_sums.h>

namespace oriel {
namespace internal {

// So many taps along H and W, and so many columns of `grad`.
template <int ROWS, int COLUMNS, int RUN>
struct SlideTile {
    static constexpr int rows = ROWS, columns = COLUMNS, run = RUN, span = COLUMNS + RUN - 1;
};

template <class T>
struct SlideParams {
    WeightTerms<T> terms;
    WeightSums<Summed<T>> sums;
    SpacedRuns taps[ORIEL_AXES], outputs[ORIEL_AXES];
    int spacing[ORIEL_AXES];
    // A thread's number is, from the fastest digit: its output channel within `lanes`, its place in
    // its team, its taps, its input channel within the group, the rest of its output channel, and
    // its split.
    Divider lanes, team, group_inputs, channel_blocks, group_outputs;
    int channels, slides, splits;
};

// What a thread's number says.
struct SlideJob {
    Place weight; // its first
    int input_channel, split, member;
    bool exists;

    template <class T>
    ORIEL_DEVICE explicit SlideJob(const SlideParams<T> &p) {
        int number = block_in_grid() * team_block_threads + thread_in_block();
        compute_now(
            number); // So the kernel can make a job again, and need not keep it in registers.
        const int lane = p.lanes.take_digit(number);
        member = p.team.take_digit(number);
        ORIEL_UNROLL
        for (int a = ORIEL_AXES - 1; a >= 0; a--)
            weight.at[a] = p.taps[a].take(number);
        weight.channel = p.group_inputs.take_digit(number);
        weight.sample = p.channel_blocks.take_digit(number) * p.lanes.value() + lane;
        split = number;
        input_channel =
            p.group_outputs.quotient(weight.sample) * p.group_inputs.value() + weight.channel;
        exists = split < p.splits && weight.sample < p.channels;
    }
};

template <class Tile, class T>
class Slide {
  public:
    typedef Real<T> Value;
    static constexpr int bias = Tile::rows * Tile::columns; // the last of a thread's sums

    ORIEL_DEVICE Slide(const SlideParams<T> &params, const SlideJob &job, int number)
        : p(params), column_bits(0) {
        const Axis(&axis)[ORIEL_AXES] = p.terms.axis;
        Place first;
        int starts[ORIEL_AXES];
        ORIEL_UNROLL
        for (int a = ORIEL_AXES - 1; a >= 0; a--) {
            first.at[a] = p.outputs[a].take(number);
            starts[a] = axis[a].start(first.at[a]) + job.weight.at[a] * axis[a].dilation;
        }
        first.sample = number;
        first.channel = job.weight.sample;
        grad = p.terms.grad.at(first);
        first_row = starts[ORIEL_H];
        rows = p.outputs[ORIEL_H].count_before(axis[ORIEL_H].out, first.at[ORIEL_H]);
        columns = p.outputs[ORIEL_W].count_before(axis[ORIEL_W].out, first.at[ORIEL_W]);

        const int d = p.terms.maps[ORIEL_D].source(starts[ORIEL_D]);
        plane = p.terms.input.at(
            Place{first.sample, job.input_channel, {clamped(d, axis[ORIEL_D].in), 0, 0}});
        ORIEL_UNROLL
        for (int i = 0; i < Tile::span; i++)
            sources[i] = starts[ORIEL_W] + i * p.spacing[ORIEL_W];
        if (p.terms.maps[ORIEL_W].is_mapped) {
            ORIEL_UNROLL
            for (int &source : sources)
                source = p.terms.maps[ORIEL_W].folded(source);
        }
        ORIEL_UNROLL
        for (int i = 0; i < Tile::span; i++) {
            column_bits |= uint32_t(is_within(sources[i], axis[ORIEL_W].in)) << i;
            sources[i] = clamped(sources[i], axis[ORIEL_W].in);
        }
        column_bits = is_within(d, axis[ORIEL_D].in) ? column_bits : 0;
    }

    // A step loads a row of the input, and the row of `grad` whose last taps meet that one. While
    // they are on their way, it multiplies what the step before it loaded.
    ORIEL_DEVICE void add_to(Value (&sums)[bias + 1]) const {
        constexpr int last = Tile::rows - 1;
        if (rows == 0 || columns == 0) // A short phase may lack its last run.
            return;
        Value inputs[Tile::rows][Tile::span] = {}, grads[Tile::run] = {};
        ORIEL_NO_UNROLL
        for (int step = 0; step <= rows + last; step++) {
            const Row next = fetch(step);
            ORIEL_UNROLL
            for (int c = 0; c < Tile::run; c++) {
                if (step <= last || c >= columns) // Zero times a NaN would not do.
                    break;
                sums[bias] += grads[c];
                ORIEL_UNROLL
                for (int tap = 0; tap < bias; tap++)
                    sums[tap] += grads[c] * inputs[tap / Tile::columns][tap % Tile::columns + c];
            }
            ORIEL_UNROLL
            for (int i = 0; i < last * Tile::span; i++)
                inputs[i / Tile::span][i % Tile::span] = inputs[i / Tile::span + 1][i % Tile::span];
            ORIEL_UNROLL
            for (int i = 0; i < Tile::span; i++)
                inputs[last][i] =
                    (next.inside >> i & 1) != 0 ? next.inputs[i][0] : p.terms.pad_value;
            ORIEL_UNROLL
            for (int c = 0; c < Tile::run; c++)
                grads[c] = next.grads[c][0];
        }
    }

  private:
    struct Row {
        Pack<T, 1> inputs[Tile::span];
        Pack<Summed<T>, 1> grads[Tile::run];
        uint32_t inside; // a bit for each of `inputs` that is not padding
    };

    const SlideParams<T> &p;
    const T *plane;
    const Summed<T> *grad;
    int rows, columns; // of `grad`
    int first_row, sources[Tile::span];
    uint32_t column_bits; // of the columns that are in the input

    // What lies outside a tensor loads the nearest element inside.
    ORIEL_DEVICE Row fetch(int step) const {
        const int height = p.terms.axis[ORIEL_H].in;
        const int h = p.terms.maps[ORIEL_H].source(first_row + step * p.spacing[ORIEL_H]);
        const T *inputs = p.terms.input.along(ORIEL_H, clamped(h, height), plane);
        const int grad_row =
            clamped(step - (Tile::rows - 1), rows) * p.outputs[ORIEL_H].step.value();
        const Summed<T> *grads = p.terms.grad.along(ORIEL_H, grad_row, grad);
        Row row;
        row.inside = is_within(h, height) ? column_bits : 0;
        ORIEL_UNROLL
        for (int i = 0; i < Tile::span; i++)
            row.inputs[i] = load<1>(Global(), p.terms.input.along(ORIEL_W, sources[i], inputs));
        ORIEL_UNROLL
        for (int c = 0; c < Tile::run; c++)
            row.grads[c] = load<1>(
                Global(),
                p.terms.grad.along(ORIEL_W, least(c, columns - 1) * p.outputs[ORIEL_W].step.value(),
                                   grads));
        return row;
    }
};

template <class Tile, class T>
__global__ void ORIEL_LAUNCH_BOUNDS(team_block_threads, sizeof(T) == 8 ? 1 : 2)
    weights_slide(const SlideParams<T> params) {
    if (!follow_previous_kernel())
        return;
    const auto &p = read_when_needed(params);
    constexpr int bias = Slide<Tile, T>::bias;
    const int team = p.team.value();
    const SlideJob start(p);
    Real<T> sums[bias + 1] = {};
    ORIEL_NO_UNROLL
    for (int slide = start.exists ? start.split * team + start.member : p.slides; slide < p.slides;
         slide += p.splits * team)
        Slide<Tile, T>(p, SlideJob(p), slide).add_to(sums);
    combine_team<bias + 1>(Sum<Real<T>>(), sums, team, p.lanes.value());

    const SlideJob job(p);
    const Place &weight = job.weight;
    if (!job.exists || job.member != 0)
        return;
    if ((weight.channel | weight.at[ORIEL_D] | weight.at[ORIEL_H] | weight.at[ORIEL_W]) == 0)
        p.sums.put_bias(job.split, weight.sample, sums[bias]);
    ORIEL_UNROLL
    for (int i = 0; i < bias; i++) {
        Place tap = weight;
        tap.at[ORIEL_H] += i / Tile::columns * p.taps[ORIEL_H].step.value();
        tap.at[ORIEL_W] += i % Tile::columns * p.taps[ORIEL_W].step.value();
        if (tap.at[ORIEL_H] < p.terms.axis[ORIEL_H].window &&
            tap.at[ORIEL_W] < p.terms.axis[ORIEL_W].window)
            p.sums.put_weight(p.sums.offset(job.split, tap), sums[i]);
    }
}

} // namespace internal
} // namespace oriel

#endif
