// Internal. Hopper's product in tf32 cannot transpose its operands, so waves turn them where they
// lie: in squares of 32 by 32 words, whose slices are swizzled as TMA leaves them.
#ifndef ORIEL_GRID_DENSE_TURNED_SQUARE_H
#define ORIEL_GRID_DENSE_TURNED_SQUARE_H

#include <oriel/grid/dense/matrix.h>

namespace oriel {
namespace internal {

// A wave turns HALVES halves of a square, from half `first` on. In each, a lane takes 4 by 4 words,
// and eight lanes take a diagonal of those, which puts them in different banks both ways.
template <int HALVES>
ORIEL_DEVICE void turn_square(float *square, int first) {
    constexpr int side = 4, slices = 8;
    const int column = lane_in_wave() % slices;
    const auto row = [&](int half) { return column ^ (lane_in_wave() / 8 + 4 * (first + half)); };
    const auto at = [&](int line, int slice) {
        return square + (line * slices + (slice ^ line % slices)) * side;
    };
    Pack<float, side> lines[HALVES][side], turned;
    ORIEL_UNROLL
    for (int i = 0; i < HALVES * side; i++)
        lines[i / side][i % side] =
            load<side>(Shared(), at(side * row(i / side) + i % side, column));
    sync_wave();
    ORIEL_UNROLL
    for (int i = 0; i < HALVES * side; i++) {
        ORIEL_UNROLL
        for (int j = 0; j < side; j++)
            turned.words[j] = lines[i / side][j].words[i % side];
        store(Shared(), at(side * column + i % side, row(i / side)), turned);
    }
}

} // namespace internal
} // namespace oriel

#endif
