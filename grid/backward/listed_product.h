// Internal. A block's 128 by 128 part of a data gradient as a matrix product, whose depth is the
// channels of `grad`. Half of its threads each list where one row is read and written, and the
// other half one column. A wave owns one tile's rows.
#ifndef ORIEL_GRID_BACKWARD_LISTED_PRODUCT_H
#define ORIEL_GRID_BACKWARD_LISTED_PRODUCT_H

#include <oriel/grid/backward/place_slices.h>
#include <oriel/grid/common/output_stage.h>

namespace oriel {
namespace internal {

constexpr int listed_threads = 256, listed_side = listed_threads / 2;

// What a row or a column adds to the place of a result. Where their `cuts` have a bit in common,
// that place is not in the tensor.
struct __attribute__((aligned(16))) Target {
    int64_t offset;
    uint32_t cuts;
    float bias;
};

// The cuts of a row and of a column that do not exist. A kernel may use the bits above these.
constexpr uint32_t no_row = 1, no_column = 2;

template <class T, class Epilogue>
struct ListedParams {
    OutputStage<T, Epilogue> stage;
    Stepped<const T> grad, weight;
    Divider column_blocks, groups;
    int group_inputs, group_outputs;
    PlaceSlices grads, weights;
    int tables_at;     // in bytes into shared memory
    bool stores_pairs; // Each even column and the next are one aligned store.
};

template <class T, class Epilogue>
class ListedProduct {
  public:
    static constexpr int tiles = listed_side / tile_columns, depth = Slice<T>::depth;
    typedef float Sums[1][tiles][tile_sums];

    ORIEL_DEVICE explicit ListedProduct(const ListedParams<T, Epilogue> &params)
        : p(params), targets(shared_at<Target>(p.tables_at)),
          sources(shared_at<int64_t>(p.tables_at + listed_threads * int(sizeof(Target)))),
          row_block(block_in_grid()), column_block(p.column_blocks.take_digit(row_block)),
          group(p.groups.take_digit(row_block)) {}

    ORIEL_DEVICE int block_of_rows() const { return row_block; }

    // What this thread lists.
    ORIEL_DEVICE static bool has_row() { return thread_in_block() < listed_side; }
    ORIEL_DEVICE int row(int first_block = 0) const {
        return (row_block - first_block) * listed_side + thread_in_block();
    }
    ORIEL_DEVICE int column() const { return (column_block - 1) * listed_side + thread_in_block(); }

    // In bytes, or -1 for zeros. It may be listed again after each `add`.
    ORIEL_DEVICE void list_source(int64_t offset) const { sources[thread_in_block()] = offset; }

    ORIEL_DEVICE void list_row(const Place &place, bool exists, uint32_t cuts) const {
        targets[thread_in_block()] = {offset_of(p.stage.output.strides, place),
                                      cuts | no_column | (exists ? 0 : no_row), 0};
    }
    ORIEL_DEVICE void list_column(Place place, bool exists, uint32_t cuts) const {
        place.channel += group * p.group_inputs;
        targets[thread_in_block()] = {offset_of(p.stage.output.strides, place),
                                      cuts | no_row | (exists ? 0 : no_column),
                                      p.stage.initial_sum(place.channel)};
    }

    // Multiplies the sources that are listed.
    ORIEL_DEVICE void add(Sums &sums) const {
        const int stage_slices = p.grads.slices.value(), slices = p.group_outputs / depth;
        ORIEL_NO_UNROLL
        for (int first = 0; first < slices; first += stage_slices) {
            sync_block();
            stage(first * depth);
            sync_block();
            multiply(least(slices - first, stage_slices), sums);
        }
    }

    // NVIDIA's lanes hold pairs of neighbouring columns. The sums move down a tile at each turn, so
    // that there is only one copy of the output stage.
    ORIEL_DEVICE void store(Sums &sums) const {
        const bool by_pairs =
            matrix_unit() == ORIEL_MATRIX_MMA && (sizeof(T) == 2 || is_tf32(T())) && p.stores_pairs;
        ORIEL_NO_UNROLL
        for (int tile = 0; tile < tiles; tile += 2) {
            float *values = sums[0][0];
            const auto column = [&](int i) {
                return targets[listed_side + (tile + i / tile_sums) * tile_columns +
                               cell_of<T>(i % tile_sums).column];
            };
            ORIEL_UNROLL
            for (int i = 0; i < 2 * tile_sums; i++)
                values[i] += column(i).bias;
            p.stage.template finish<2 * tile_sums>(values, nullptr);
            if (by_pairs)
                write<2>(values, column);
            else
                write<1>(values, column);
            ORIEL_UNROLL
            for (int i = 2 * tile_sums; i < tiles * tile_sums; i++)
                values[i - 2 * tile_sums] = values[i];
        }
    }

  private:
    const ListedParams<T, Epilogue> &p;
    Target *targets;  // of the rows, and then of the columns
    int64_t *sources; // likewise
    int row_block, column_block, group;

    ORIEL_DEVICE static int first_row() { return thread_in_block() / wave_size() * tile_rows(); }

    ORIEL_DEVICE void stage(int first) const {
        const int channel = group * p.group_outputs + first, left = p.group_outputs - first;
        p.grads.template stage<listed_threads>(p.grad.volume(0, channel), int(p.grad.channel), left,
                                               sources, 0);
        p.weights.template stage<listed_threads>(p.weight.volume(channel, 0), int(p.weight.sample),
                                                 left, sources + listed_side, 0);
    }

    ORIEL_DEVICE void multiply(int slices, Sums &sums) const {
        const Slice<T> *cells = shared_memory<Slice<T>>();
        const Operand<T> left = {cells + p.grads.start, 8, p.grads.pitch, 0},
                         right = {cells + p.weights.start, 8, p.weights.pitch, 0};
        const int rows[] = {first_row()};
        ORIEL_NO_UNROLL
        for (int slice = 0; slice < slices; slice += step_slices)
            with_form<T>(TileStep<T, 1, tiles>{sums, rows, left.moved(slice * p.grads.pitch),
                                               right.moved(slice * p.weights.pitch)});
    }

    template <int WIDTH, class Column>
    ORIEL_DEVICE void write(const float *values, const Column &column_of) const {
        ORIEL_UNROLL
        for (int i = 0; i < 2 * tile_sums; i += WIDTH) {
            const Target row = targets[first_row() + cell_of<T>(i % tile_sums).row],
                         column = column_of(i);
            if ((row.cuts & column.cuts) == 0)
                store_packs<WIDTH, WIDTH>(
                    Global(), p.stage.output.data + (row.offset + column.offset), values + i);
        }
    }
};

} // namespace internal
} // namespace oriel

#endif
