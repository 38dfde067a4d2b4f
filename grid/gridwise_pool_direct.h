// Internal. Pooling for problems so small that starting the kernel is most of their time. A thread
// owns a few outputs and loads all their taps at once. Its code and its parameters are as short as
// they can be, because every cache line of either is a wait that nothing hides.
#ifndef ORIEL_GRID_GRIDWISE_POOL_DIRECT_H
#define ORIEL_GRID_GRIDWISE_POOL_DIRECT_H

#include <oriel/grid/memory.h>
#include <oriel/grid/place.h>
#include <oriel/grid/reducers.h>

namespace oriel {
namespace internal {

// The window is also the stride.
struct DirectTile {
    static constexpr int window = 2, depth = 2;
    static constexpr int outputs = 1; // of a thread, a block apart
    static constexpr int threads = 256;
};

// Both tensors are packed, and small enough for 32-bit offsets.
template <class T, class Reducer>
struct DirectParams {
    const T *input;
    T *output;
    int outputs;
    Reducer reducer;
    struct {
        Divider out;
        int in, pad;
    } axis[ORIEL_AXES];
    Range<int> counted[ORIEL_AXES];
};

template <class Tile, class T, class Reducer>
__global__ void __launch_bounds__(Tile::threads) pool_direct(const DirectParams<T, Reducer> p) {
    constexpr int first_axis = Tile::depth == 1 ? ORIEL_H : ORIEL_D;
    constexpr int taps = Tile::depth * Tile::window * Tile::window;
    const int first = block_in_grid() * Tile::threads * Tile::outputs + thread_in_block();
    Pack<T, 1> loaded[Tile::outputs][taps];
    Real<T> divisors[Tile::outputs];

    ORIEL_UNROLL
    for (int o = 0; o < Tile::outputs; o++) {
        int volume = least(first + o * Tile::threads, p.outputs - 1), start[ORIEL_AXES] = {};
        divisors[o] = 1;
        ORIEL_UNROLL
        for (int a = ORIEL_W; a >= first_axis; a--) {
            start[a] = p.axis[a].out.take_digit(volume) * Tile::window - p.axis[a].pad;
            const Range<int> counted = points_within(start[a], int(Tile::window), 1, p.counted[a]);
            divisors[o] *= Real<T>(most(counted.end - counted.begin, 1));
        }
        ORIEL_UNROLL
        for (int t = 0; t < taps; t++) {
            const int tap[] = {t / (Tile::window * Tile::window), t / Tile::window % Tile::window,
                               t % Tile::window};
            int row = volume;
            bool inside = is_within(start[ORIEL_W] + tap[ORIEL_W], p.axis[ORIEL_W].in);
            ORIEL_UNROLL
            for (int a = first_axis; a < ORIEL_W; a++) {
                row = row * p.axis[a].in + start[a] + tap[a];
                inside = inside && is_within(start[a] + tap[a], p.axis[a].in);
            }
            loaded[o][t] = shortened<1>(filler_of<T>(p.reducer.padding()));
            load_if(Global(), inside, loaded[o][t],
                    p.input + (row * p.axis[ORIEL_W].in + start[ORIEL_W]) + tap[ORIEL_W]);
        }
    }

    ORIEL_UNROLL
    for (int o = 0; o < Tile::outputs; o++) {
        ValueOf<Reducer> value = p.reducer.lift(loaded[o][0][0]);
        ORIEL_UNROLL
        for (int t = 1; t < taps; t++)
            value = p.reducer.combine(value, p.reducer.lift(loaded[o][t][0]));
        if (first + o * Tile::threads < p.outputs)
            store_one(Global(), p.output + first + o * Tile::threads,
                      p.reducer.finish(value, divisors[o]));
    }
}

} // namespace internal
} // namespace oriel

#endif
