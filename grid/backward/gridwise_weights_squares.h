// Internal. The gradient of the weights of a filter whose window is a small odd square along H and
// W, padded so as to keep their lengths, with channels first and rows of whole packs.
//
// A thread keeps the sums of one plane of taps in one channel. It takes a pack of columns and
// slides down the rows of the input, straight from global memory, with the rows of `grad` that they
// meet in registers. A block's threads have all the planes of taps, so they share rows in the L1.
// By count, memory bounds it with 9 taps, and otherwise its instructions.
#ifndef ORIEL_GRID_BACKWARD_GRIDWISE_WEIGHTS_SQUARES_H
#define ORIEL_GRID_BACKWARD_GRIDWISE_WEIGHTS_SQUARES_H

#include <oriel/grid/backward/team_sums.h>
#include <oriel/grid/backward/weight_sums.h>

namespace oriel {
namespace internal {

// The window's side, the rows that a thread loads at once, and the threads that a compute unit
// should hold.
template <int SIDE, int BATCH, int RESIDENT_THREADS>
struct SquareTile {
    static constexpr int side = SIDE, batch = BATCH, resident_threads = RESIDENT_THREADS;
};

constexpr int square_columns = 4, most_square_threads = 256;

// The parameters that are the same for every type.
struct SquaresTiling {
    Axis depth;
    int height, width;

    // In a turn, a team takes neighbouring slides in one strip of rows. A slide's digits, from the
    // fastest, are its columns, its plane and its sample.
    Divider strip_turns, packs, planes;
    int strip_rows, turns, samples;

    // A thread's digits are its place in its team and its plane of taps. A block's are its planes
    // of taps, its channel and its split.
    SmallDivider team;
    Divider tap_groups, channels;
    int tap_planes, splits;
    TeamSums teams;
};

template <class T>
struct WeightsSquaresParams : SquaresTiling {
    Stepped<const T> input, grad;
    WeightSums<T> sums;
};

// What a thread's number says.
struct SquareJob {
    int member, tap_plane, channel, split;
    bool exists;

    ORIEL_DEVICE SquareJob(const SquaresTiling &p, int thread) : split(block_in_grid()) {
        compute_now(thread); // It is cheaper to work this out again than to keep it in registers.
        member = p.team.take_digit(thread);
        tap_plane = p.tap_groups.take_digit(split) * p.tap_planes + thread;
        channel = p.channels.take_digit(split);
        exists = thread < p.tap_planes && tap_plane < p.depth.window;
    }
};

// A thread's last sum is that of its bias.
template <class Tile, class T>
class SquareSlide {
  public:
    static constexpr int side = Tile::side, taps = side * side;

    // A thread with no slide loads nothing, so that the whole block takes the same branches.
    ORIEL_DEVICE SquareSlide(const WeightsSquaresParams<T> &params, const SquareJob &job, int turn)
        : p(params) {
        int number = p.strip_turns.take_digit(turn) * p.team.value() + job.member;
        row = turn * p.strip_rows;
        end = least(row + p.strip_rows, p.height);
        Place place = {0, job.channel, {0, row, p.packs.take_digit(number) * square_columns}};
        place.at[ORIEL_D] = p.planes.take_digit(number);
        place.sample = number;
        grad = p.grad.at(place);
        place.at[ORIEL_D] = p.depth.start(place.at[ORIEL_D]) + job.tap_plane * p.depth.dilation;
        input = p.input.at(place);
        has_grad = job.exists && place.sample < p.samples;
        has_plane = has_grad && is_within(place.at[ORIEL_D], p.depth.in);
        has_left = has_plane && place.at[ORIEL_W] > 0;
        has_right = has_plane && place.at[ORIEL_W] + square_columns < p.width;
    }

    // `grads` starts `reach` rows above the batch.
    ORIEL_DEVICE void add_to(float *sums) {
        float grads[side - 1 + Tile::batch][square_columns];
        Run early[side - 1] = {};
        ORIEL_UNROLL
        for (int i = 0; i < side - 1; i++)
            load_grad(i - reach, early[i]);
        ORIEL_UNROLL
        for (int i = 0; i < side - 1; i++)
            copy_run(early[i], grads[i]);
        Row rows[Tile::batch] = {};
        ORIEL_NO_UNROLL
        for (; row < end; row += Tile::batch) {
            ORIEL_UNROLL
            for (int i = 0; i < Tile::batch; i++)
                load_row(i, rows[i]);
            ORIEL_UNROLL
            for (int i = 0; i < Tile::batch; i++) {
                copy_run(rows[i].grad, grads[side - 1 + i]);
                if (row + i < end)
                    add_row(row + i, rows[i], grads + i, sums);
            }
            ORIEL_UNROLL
            for (int i = 0; i < side - 1; i++)
                copy_run(grads[i + Tile::batch], grads[i]);
            input = p.input.along(ORIEL_H, Tile::batch, input);
            grad = p.grad.along(ORIEL_H, Tile::batch, grad);
        }
    }

  private:
    static constexpr int reach = side / 2, margin = next_power_of_two(reach);

    typedef Pack<T, square_columns> Run;

    // A row of the input, and the last of `grad` that meets it. The same loads fall in the padding
    // on every row, so their registers keep their zeros.
    struct Row {
        Pack<T, margin> left, right;
        Run middle, grad;

        // Counted from the first tap of the first column.
        ORIEL_DEVICE float input(int w) const {
            return w < reach                    ? left[(margin - reach + w) % margin]
                   : w < reach + square_columns ? middle[(w - reach) % square_columns]
                                                : right[(w - reach) % margin];
        }
    };

    const WeightsSquaresParams<T> &p;
    const T *input, *grad; // both at `row`
    int row, end;
    bool has_grad, has_plane, has_left, has_right;

    template <class From>
    ORIEL_DEVICE static void copy_run(const From &from, float *to) {
        ORIEL_UNROLL
        for (int w = 0; w < square_columns; w++)
            to[w] = from[w];
    }

    ORIEL_DEVICE void load_grad(int ahead, Run &run) const {
        load_if(Global(), has_grad && is_within(row + ahead, p.height), run,
                p.grad.along(ORIEL_H, ahead, grad));
    }

    ORIEL_DEVICE void load_row(int ahead, Row &loaded) const {
        const T *middle = p.input.along(ORIEL_H, ahead, input);
        const bool exists = row + ahead < end;
        load_if(Global(), exists && has_plane, loaded.middle, middle);
        load_if(Global(), exists && has_left, loaded.left, middle - margin);
        load_if(Global(), exists && has_right, loaded.right, middle + square_columns);
        load_grad(ahead + reach, loaded.grad);
    }

    // Row `h` of the input meets the first of `grads` under the last row of taps.
    ORIEL_DEVICE void add_row(int h, const Row &loaded, const float (*grads)[square_columns],
                              float *sums) const {
        float inputs[square_columns + side - 1];
        ORIEL_UNROLL
        for (int w = 0; w < square_columns + side - 1; w++)
            inputs[w] = loaded.input(w);
        ORIEL_UNROLL
        for (int i = 0; i < side; i++)
            if (i == reach || is_within(h - reach + i, p.height)) // Zero times a NaN would not do.
                add_taps(inputs, grads[i], sums + (side - 1 - i) * side);
        ORIEL_UNROLL
        for (int w = 0; w < square_columns; w++)
            sums[taps] += grads[reach][w];
    }

    ORIEL_DEVICE static void add_taps(const float *inputs, const float *grads, float *sums) {
        ORIEL_UNROLL
        for (int i = 0; i < square_columns * side; i++)
            sums[i % side] += grads[i / side] * inputs[i / side + i % side];
    }
};

template <int SIDE, class T>
struct SquareResults {
    const WeightsSquaresParams<T> &p;

    // Sum number `sum` of the team whose first thread this is.
    ORIEL_DEVICE void store(int thread, int sum, float total) const {
        const SquareJob job(p, thread);
        const Place weight = {job.channel, 0, {job.tap_plane, sum / SIDE, sum % SIDE}};
        if (job.exists && sum < SIDE * SIDE)
            p.sums.put_weight(p.sums.offset(job.split, weight), total);
        else if (job.tap_plane == 0)
            p.sums.put_bias(job.split, job.channel, total);
    }
};

template <class Tile, class T>
__global__ void ORIEL_LAUNCH_BOUNDS(most_square_threads,
                                    Tile::resident_threads / most_square_threads)
    weights_squares(const WeightsSquaresParams<T> params) {
    if (!follow_previous_kernel())
        return;
    const auto &p = read_when_needed(params);
    float sums[Tile::side * Tile::side + 1] = {};
    ORIEL_NO_UNROLL
    for (int turn = SquareJob(p, 0).split; turn < p.turns; turn += p.splits)
        SquareSlide<Tile, T>(p, SquareJob(p, thread_in_block()), turn).add_to(sums);
    p.teams.add_up(sums, SquareResults<Tile::side, T>{p});
}

} // namespace internal
} // namespace oriel

#endif
