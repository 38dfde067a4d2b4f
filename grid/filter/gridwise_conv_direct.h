// Internal. Single-channel and depthwise convolution straight from global memory, for problems that
// staging does not pay for: small ones, and those whose windows barely overlap. Planning renames
// the axes, so that D is the one that suits this kernel best.
//
// A thread owns a run of outputs along D. In each step it takes a few taps along D, at one tap
// along H and W, with all their loads in flight at once. Where outputs are few, a team of threads
// shares out the steps, and then several blocks do. The launch bounds small problems, and the L1
// the others.
#ifndef ORIEL_GRID_FILTER_GRIDWISE_CONV_DIRECT_H
#define ORIEL_GRID_FILTER_GRIDWISE_CONV_DIRECT_H

#include <oriel/grid/common/boundary.h>
#include <oriel/grid/common/dispatch.h>
#include <oriel/grid/common/team.h>
#include <oriel/grid/filter/strided_runs.h>

namespace oriel {
namespace internal {

struct DirectConvTile {
    static constexpr int run = 4;                            // outputs
    static constexpr int longest = 8;                        // the taps in a step
    static constexpr int threads = 512, resident_blocks = 2; // at most
    static constexpr bool bounded = false;
};

template <class Operands>
struct DirectConvParams {
    Operands op;
    Numbering runs;
    Divider block_runs; // a power of two, as is the team; the fastest digit of a thread's number
    int team;
    Partials<typename Operands::Value> partials;
    int sharers; // of a run: the members of its team in every split

    // The taps along D are dealt out into strands. Those of one strand lie a stride apart, so that
    // neighbouring outputs share inputs. A step takes `step_taps` of one strand, or what is left.
    Divider columns, rows, strands, stride;
    int steps, step_taps;
    int64_t input_step, weight_step, output_step; // bytes along a strand, and along a run

    // Only a Bounded tile reads these.
    AxisMap maps[ORIEL_AXES];
    int64_t depth_step; // bytes
};

template <class Tile, class T, class Epilogue>
struct DirectConvThread {
    typedef DirectConvParams<Convolution<T, Epilogue>> Params;
    typedef Real<T> Sums[Tile::run];

    struct Step {
        const T *inputs, *weights;
        uint32_t wanted; // inputs
        int taps;
        int first;      // the coordinate along D of `inputs`
        bool is_mapped; // some of the inputs lie in padding along D that reads others
    };

    template <int COUNT>
    ORIEL_DEVICE static void load_mapped(const Params &p, const Step &step,
                                         Pack<T, 1> (&x)[COUNT]) {
        ORIEL_UNROLL
        for (int i = 0; i < COUNT; i++) {
            const int at = p.maps[ORIEL_D].folded(step.first + i * p.stride.value());
            x[i] = load<1>(Global(), moved(step.inputs, at - step.first, p.depth_step));
        }
    }

    // TAPS is the same for all steps, so that a wave never diverges.
    template <int TAPS>
    struct AddSteps {
        ORIEL_DEVICE static void run(const Params &p, const Place &place, int sharer, Sums &sums) {
            ORIEL_NO_UNROLL
            for (int number = sharer; number < p.steps; number += p.sharers) {
                const Step step = locate(p, place, number, TAPS);
                Pack<T, 1> x[Tile::run + TAPS - 1] = {}, w[TAPS] = {};
                if (Tile::bounded && step.is_mapped)
                    load_mapped(p, step, x);
                else
                    load_strided<Tile::run + TAPS - 1>(x, step.inputs, p.input_step, step.wanted);
                load_strided<TAPS>(w, step.weights, p.weight_step, (1U << step.taps) - 1);
                ORIEL_UNROLL
                for (int i = 0; i < TAPS * Tile::run; i++) {
                    const int t = i / Tile::run, r = i % Tile::run;
                    if (t < step.taps) // or a NaN beyond the window would meet a weight of 0
                        sums[r] += x[r + t][0] * w[t][0];
                }
            }
        }
    };

    ORIEL_DEVICE static Step locate(const Params &p, const Place &place, int number, int taps) {
        const Convolution<T, Epilogue> &op = p.op;
        Place tap = {place.channel, 0, {}};
        tap.at[ORIEL_W] = p.columns.take_digit(number);
        tap.at[ORIEL_H] = p.rows.take_digit(number);
        tap.at[ORIEL_D] = p.strands.take_digit(number);
        tap.at[ORIEL_D] += number * taps * p.strands.value();

        Place source = {place.sample, op.input_channel(place.channel), {}};
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            source.at[a] = op.axis[a].start(place.at[a]) + tap.at[a] * op.axis[a].dilation;
        ORIEL_UNROLL
        for (int a = ORIEL_H; a < ORIEL_AXES && Tile::bounded; a++)
            source.at[a] = p.maps[a].source(source.at[a]);
        const int left = op.axis[ORIEL_D].window - tap.at[ORIEL_D];
        const bool is_inside = is_within(source.at[ORIEL_H], op.axis[ORIEL_H].in) &&
                               is_within(source.at[ORIEL_W], op.axis[ORIEL_W].in);
        const int first = source.at[ORIEL_D], count = Tile::run + taps - 1;
        const uint32_t wanted =
            is_inside ? bits_within(first, p.stride, op.axis[ORIEL_D].in, count) : 0;
        return {op.input.at(source),
                op.weight.at(tap),
                wanted,
                least(p.strands.quotient(left + p.strands.value() - 1), taps),
                first,
                is_inside && p.maps[ORIEL_D].is_mapped && wanted != (1U << count) - 1};
    }

    // The first member of each team gets the team's sums. The whole block calls.
    ORIEL_DEVICE static void gather_team(const Params &p, Sums &sums) {
        const int runs = p.block_runs.value(), spacing = most(runs, wave_size());
        combine_team<Tile::run>(p.op.reducer, sums, least(p.block_runs.quotient(spacing), p.team),
                                runs);
        if (spacing >= block_threads())
            return;
        Real<T> *mine = shared_memory<Real<T>>() + thread_in_block();
        ORIEL_UNROLL
        for (int r = 0; r < Tile::run; r++)
            mine[r * block_threads()] = sums[r];
        sync_block();
        const int end = thread_in_block() < runs ? block_threads() : 0;
        for (int other = spacing; other < end; other += spacing) {
            ORIEL_UNROLL
            for (int r = 0; r < Tile::run; r++)
                sums[r] += mine[r * block_threads() + other];
        }
    }
};

template <class Tile, class T, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(Tile::threads, Tile::resident_blocks)
    conv_direct(const DirectConvParams<Convolution<T, Epilogue>> params) {
    if (!follow_previous_kernel())
        return;
    typedef DirectConvThread<Tile, T, Epilogue> Thread;
    const auto &p = read_when_needed(params);
    int block = block_in_grid(), member = thread_in_block();
    const int split = p.partials.splits.take_digit(block);
    const int run = block * p.block_runs.value() + p.block_runs.take_digit(member);
    const Place place = p.runs.place(least(run, p.runs.count - 1));

    typename Thread::Sums sums = {};
    dispatch<Thread::template AddSteps, 1, Tile::longest>(p.step_taps, p, place,
                                                          split * p.team + member, sums);
    if (p.team > 1)
        Thread::gather_team(p, sums);
    if (member > 0 || run >= p.runs.count)
        return;

    const OutputRun outputs = {place, ORIEL_D, p.op.axis[ORIEL_D].out - place.at[ORIEL_D], 1};
    if (p.partials.are_used())
        return store_partial_run(p.partials, split, outputs, sums);
    finish_run(p.op, outputs, p.output_step, sums);
}

} // namespace internal
} // namespace oriel

#endif
