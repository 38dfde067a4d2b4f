// Internal. Copies a convolution's weights into those of its data gradient: each window is
// reversed, and within each group the input and output channels change places. The weights are a
// matrix with a row for each output channel. A block transposes one tile of it through shared
// memory, so that it both reads and writes runs.
#ifndef ORIEL_GRID_BACKWARD_GRIDWISE_REVERSE_WEIGHTS_H
#define ORIEL_GRID_BACKWARD_GRIDWISE_REVERSE_WEIGHTS_H

#include <oriel/grid/common/memory.h>
#include <oriel/grid/common/place.h>

namespace oriel {
namespace internal {

struct ReversingTile {
    static constexpr int rows = 64, columns = 32, threads = 256, share = rows * columns / threads;
};

template <class T>
struct ReversingRoom {
    int targets[ReversingTile::columns]; // what each column adds to a place in the copy, or -1
    T cells[ReversingTile::rows][ReversingTile::columns + 1];
};

// The copy is packed, with its input channels innermost.
template <class T>
struct ReversingParams {
    Tensor<const T> weight;
    T *reversed;
    Numbering columns; // in the order of memory
    Divider column_tiles, group_outputs;
    int rows;

    ORIEL_DEVICE int column_target(const Place &weight_place) const {
        int target = weight_place.channel;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            target = (target + 1) * columns.boxes[a].value() - 1 - weight_place.at[a];
        return target * group_outputs.value();
    }
    ORIEL_DEVICE int row_target(int row) const {
        const int output = group_outputs.take_digit(row);
        return row * columns.count * group_outputs.value() + output;
    }
};

template <class T>
ORIEL_DEVICE void read_tile(const ReversingParams<T> &p, int first_row, int first_column) {
    typedef ReversingTile Tile;
    ReversingRoom<T> &room = *shared_memory<ReversingRoom<T>>();
    const int column = int(threadIdx.x % Tile::columns);
    const int row = int(threadIdx.x / Tile::columns) * Tile::share;
    Place place = p.columns.place(least(first_column + column, p.columns.count - 1));
    Pack<T, 1> weights[Tile::share];
    ORIEL_UNROLL
    for (int i = 0; i < Tile::share; i++) {
        place.sample = least(first_row + row + i, p.rows - 1);
        weights[i] = load<1>(Global(), p.weight.at(place));
    }
    if (row == 0)
        room.targets[column] =
            first_column + column < p.columns.count ? p.column_target(place) : -1;
    ORIEL_UNROLL
    for (int i = 0; i < Tile::share; i++)
        store(Shared(), &room.cells[row + i][column], weights[i]);
}

template <class T>
ORIEL_DEVICE void write_tile(const ReversingParams<T> &p, int first_row) {
    typedef ReversingTile Tile;
    const ReversingRoom<T> &room = *shared_memory<ReversingRoom<T>>();
    const int row = int(threadIdx.x % Tile::rows),
              first = int(threadIdx.x / Tile::rows) * Tile::share;
    if (first_row + row >= p.rows)
        return;
    T *to = p.reversed + p.row_target(first_row + row);
    ORIEL_UNROLL
    for (int i = 0; i < Tile::share; i++)
        if (room.targets[first + i] >= 0)
            store(Global(), to + room.targets[first + i],
                  load<1>(Shared(), &room.cells[row][first + i]));
}

template <class T>
__global__ void __launch_bounds__(ReversingTile::threads)
    reverse_weights(const ReversingParams<T> p) {
    if (!follow_previous_kernel())
        return;
    int row_tile = block_in_grid();
    const int column_tile = p.column_tiles.take_digit(row_tile);
    read_tile(p, row_tile * ReversingTile::rows, column_tile * ReversingTile::columns);
    sync_block();
    write_tile(p, row_tile * ReversingTile::rows);
}

} // namespace internal
} // namespace oriel

#endif
