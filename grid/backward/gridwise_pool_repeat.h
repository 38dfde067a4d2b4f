// Internal. The gradient of an average or a sum whose windows do not overlap and have one divisor.
// Each input gets a part of one gradient, or 0. In each of a few rows, a thread owns the inputs of
// one store: a run along W, or a pack of channels. Memory bounds it.
#ifndef ORIEL_GRID_BACKWARD_GRIDWISE_POOL_REPEAT_H
#define ORIEL_GRID_BACKWARD_GRIDWISE_POOL_REPEAT_H

#include <oriel/grid/backward/holders.h>

namespace oriel {
namespace internal {

struct RepeatTile {
    static constexpr int rows = 4;
    static constexpr int run = 1, channels = 1; // At least one of them is 1.
};

struct DisjointAxis {
    // Where no window holds an input, `window` is still one that exists.
    struct Holder {
        int window;
        bool holds;
    };

    Divider period;
    int pad, taps, last_window;

    ORIEL_DEVICE Holder holder_of(int input) const {
        int window = input + pad;
        const int tap = period.take_digit(window);
        return {least(window, last_window), tap < taps && window <= last_window};
    }
};

template <class T>
struct RepeatParams {
    Stepped<const T> grad;
    Stepped<T> output;
    DisjointAxis axis[ORIEL_AXES];
    Numbering items;
    int height, row_spacing; // A thread's rows lie apart, so that lanes go on from row to row.
    Real<T> portion;
};

template <class Tile, class T>
ORIEL_DEVICE void repeat_gradients(const RepeatParams<T> &p, const Place &place) {
    constexpr int width = Tile::run * Tile::channels;
    const DisjointAxis::Holder plane = p.axis[ORIEL_D].holder_of(place.at[ORIEL_D]);
    const T *from = p.grad.along(ORIEL_D, plane.window, p.grad.volume(place.sample, place.channel));
    DisjointAxis::Holder rows[Tile::rows], columns[Tile::run];
    ORIEL_UNROLL
    for (int i = 0; i < Tile::run; i++)
        columns[i] = p.axis[ORIEL_W].holder_of(place.at[ORIEL_W] + i);

    Pack<T, Tile::channels> grads[Tile::rows][Tile::run];
    ORIEL_UNROLL
    for (int r = 0; r < Tile::rows; r++) {
        rows[r] = p.axis[ORIEL_H].holder_of(place.at[ORIEL_H] + r * p.row_spacing);
        const T *row = p.grad.along(ORIEL_H, rows[r].window, from);
        ORIEL_UNROLL
        for (int i = 0; i < Tile::run; i++)
            grads[r][i] =
                load<Tile::channels>(Global(), p.grad.along(ORIEL_W, columns[i].window, row));
    }

    T *to = p.output.at(place);
    ORIEL_UNROLL
    for (int r = 0; r < Tile::rows; r++) {
        Real<T> values[width];
        ORIEL_UNROLL
        for (int i = 0; i < width; i++) {
            const Real<T> value = p.portion * grads[r][i % Tile::run][i % Tile::channels];
            values[i] = plane.holds && rows[r].holds && columns[i % Tile::run].holds ? value : 0;
        }
        const Pack<T, width> pack = pack_of<T, width>(values);
        if (place.at[ORIEL_H] + r * p.row_spacing < p.height)
            store(Global(), p.output.along(ORIEL_H, r * p.row_spacing, to), pack);
    }
}

template <class Tile, class T>
__global__ void ORIEL_LAUNCH_BOUNDS(gathering_threads, 4) pool_repeat(const RepeatParams<T> p) {
    const int item = block_in_grid() * gathering_threads + thread_in_block();
    if (follow_previous_kernel() && item < p.items.count)
        repeat_gradients<Tile>(p, p.items.place(item));
}

} // namespace internal
} // namespace oriel

#endif
