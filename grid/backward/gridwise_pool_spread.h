// Internal. The gradient of any average or sum, dilated ones among them. In each of a few rows, a
// thread owns a run of inputs along W. It takes a chunk of windows along W at a time, adds their
// gradients up along D, and spreads the totals over its rows and then its columns. The issuing of
// instructions bounds it, and they grow with the windows that overlap.
#ifndef ORIEL_GRID_BACKWARD_GRIDWISE_POOL_SPREAD_H
#define ORIEL_GRID_BACKWARD_GRIDWISE_POOL_SPREAD_H

#include <oriel/grid/backward/portion.h>

namespace oriel {
namespace internal {

template <class T>
struct SpreadTile {
    static constexpr int rows = 4, run = sizeof(T) == 8 ? 4 : 8, channels = 1;
    static constexpr int chunk = 4; // windows, and so loads in flight
};

template <class T>
struct SpreadParams {
    Stepped<const T> grad;
    Stepped<T> output;
    Holders axis[ORIEL_AXES];
    Portion<Real<T>> portions[ORIEL_AXES];
    Numbering items;
};

template <class T>
class Spreading {
    typedef SpreadTile<T> Tile;

  public:
    ORIEL_DEVICE Spreading(const SpreadParams<T> &params, int item)
        : p(params), place(p.items.place(item)) {}

    ORIEL_DEVICE void run() const {
        const Range<int> windows = holders(ORIEL_W, Tile::run);
        Real<T> sums[Tile::rows][Tile::run] = {};
        ORIEL_NO_UNROLL
        for (int first = windows.begin; first < windows.end; first += Tile::chunk) {
            Real<T> totals[Tile::rows][Tile::chunk] = {};
            spread_over_rows({first, windows.end}, totals);
            ORIEL_UNROLL
            for (int i = 0; i < Tile::chunk; i++)
                if (first + i < windows.end)
                    spread_over_columns(first + i, totals, i, sums);
        }
        T *to = p.output.at(place);
        ORIEL_UNROLL
        for (int r = 0; r < Tile::rows; r++) {
            if (r >= count(ORIEL_H, Tile::rows))
                break;
            store_row<Tile::run>(p.output.along(ORIEL_H, r, to),
                                 p.output.steps[ORIEL_W] / int(sizeof(T)), sums[r],
                                 count(ORIEL_W, Tile::run));
        }
    }

  private:
    const SpreadParams<T> &p;
    Place place;

    ORIEL_DEVICE int count(int a, int length) const {
        return least(length, p.axis[a].in - place.at[a]);
    }
    ORIEL_DEVICE Range<int> holders(int a, int length) const {
        return p.axis[a].of(place.at[a], place.at[a] + count(a, length) - 1);
    }

    // A chunk that passes the last window loads that one again.
    ORIEL_DEVICE void add_planes(const T *row, const Range<int> &chunk,
                                 Real<T> (&sums)[Tile::chunk]) const {
        const Holders &axis = p.axis[ORIEL_D];
        axis.each(place.at[ORIEL_D], [&](int d, int) {
            const T *from = p.grad.along(ORIEL_D, d, row);
            Pack<T, 1> grads[Tile::chunk];
            ORIEL_UNROLL
            for (int i = 0; i < Tile::chunk; i++)
                grads[i] = load<1>(
                    Global(), p.grad.along(ORIEL_W, least(chunk.begin + i, chunk.end - 1), from));
            const Real<T> portion = p.portions[ORIEL_D].of(axis, axis.span(d));
            ORIEL_UNROLL
            for (int i = 0; i < Tile::chunk; i++)
                sums[i] += portion * grads[i][0];
        });
    }

    ORIEL_DEVICE void spread_over_rows(const Range<int> &chunk,
                                       Real<T> (&totals)[Tile::rows][Tile::chunk]) const {
        const Holders &axis = p.axis[ORIEL_H];
        const Range<int> windows = holders(ORIEL_H, Tile::rows);
        ORIEL_NO_UNROLL
        for (int h = windows.begin; h < windows.end; h++) {
            Real<T> sums[Tile::chunk] = {};
            add_planes(p.grad.along(ORIEL_H, h, p.grad.volume(place.sample, place.channel)), chunk,
                       sums);
            const Range<int> window = axis.span(h);
            const uint32_t held = axis.held_bits<Tile::rows>(window, place.at[ORIEL_H]);
            const Real<T> portion = p.portions[ORIEL_H].of(axis, window);
            ORIEL_UNROLL
            for (int i = 0; i < Tile::rows * Tile::chunk; i++)
                add_product_if((held >> i / Tile::chunk & 1) != 0,
                               totals[i / Tile::chunk][i % Tile::chunk], portion,
                               sums[i % Tile::chunk]);
        }
    }

    // The totals of window `w` are in `column`.
    ORIEL_DEVICE void spread_over_columns(int w, const Real<T> (&totals)[Tile::rows][Tile::chunk],
                                          int column,
                                          Real<T> (&sums)[Tile::rows][Tile::run]) const {
        const Holders &axis = p.axis[ORIEL_W];
        const Range<int> window = axis.span(w);
        const uint32_t held = axis.held_bits<Tile::run>(window, place.at[ORIEL_W]);
        const Real<T> portion = p.portions[ORIEL_W].of(axis, window);
        ORIEL_UNROLL
        for (int i = 0; i < Tile::run * Tile::rows; i++) {
            const int r = i % Tile::rows, e = i / Tile::rows;
            add_product_if((held >> e & 1) != 0, sums[r][e], portion, totals[r][column]);
        }
    }
};

template <class T>
__global__ void ORIEL_LAUNCH_BOUNDS(gathering_threads, 2) pool_spread(const SpreadParams<T> p) {
    const int item = block_in_grid() * gathering_threads + thread_in_block();
    if (follow_previous_kernel() && item < p.items.count)
        Spreading<T>(p, item).run();
}

} // namespace internal
} // namespace oriel

#endif
