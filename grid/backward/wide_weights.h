// Internal. What the parts of gridwise_weights_wide_sm90.h share: the sizes, the parameters, and
// which sums a block has.
#ifndef ORIEL_GRID_BACKWARD_WIDE_WEIGHTS_H
#define ORIEL_GRID_BACKWARD_WIDE_WEIGHTS_H

#include <oriel/grid/backward/weight_sums.h>
#include <oriel/grid/dense/pipeline_sm90.h>
#include <oriel/grid/platform/tma.h>

namespace oriel {
namespace internal {

struct WideWeightsTile {
    // A consumer has one unit of rows, and planning chooses the units of columns.
    static constexpr int unit = 64, rows = warpgroups * unit, most_units = 4;
    static constexpr int unit_bytes = unit * tma_row_bytes;        // of a stage
    static constexpr int steps = tma_row_bytes / 16 / step_slices; // the products of a stage
    static constexpr int producer_waves = 4,
                         threads = (Pipeline::consumer_waves + producer_waves) * hopper_wave_size;

    // After the pipeline's barriers come those of the turned stages, and an operand of ones.
    static constexpr int turned_barriers_at = Pipeline::barrier_bytes, ones_at = 512,
                         slots_at = 1024;

    // Of the tray, in floats. The spare ones put neighbouring rows in different banks.
    ORIEL_HOST_DEVICE static constexpr int tray_pitch(int units) { return units * unit + 8; }
};

// A panel is square: it has a stage's places, and as many channels.
template <class T>
struct WeightsPanel {
    static constexpr int side = tma_row_bytes / sizeof(T), bytes = side * tma_row_bytes;
    static constexpr int in_unit = WideWeightsTile::unit / side;
};

// A Place in the order of a map's axes.
ORIEL_DEVICE Corner in_map_order(const Place &place, bool has_channels_first) {
    const int w = place.at[ORIEL_W];
    return {{has_channels_first ? w : place.channel, has_channels_first ? place.channel : w,
             place.at[ORIEL_H], place.at[ORIEL_D], place.sample}};
}

template <class T>
struct WideWeightsParams {
    TensorMap grad_map, input_map;
    const T *grad, *input;
    WeightSums<Exact<T>> sums;
    const char *wanted_bias; // the caller's pointer, even if the sums go to the workspace
    Axis axis[ORIEL_AXES];
    int in_channels, out_channels;
    bool has_channels_first, is_planar;

    // A block's number is, from the fastest digit: its columns, its rows and its split.
    Divider column_blocks, row_blocks;
    int row_units, column_units, splits;
    Numbering panels; // of all the columns, by input channel and tap

    // A stage starts at every `stage_boxes`th box of `grad`.
    Numbering boxes;
    int stages, stage_boxes;
    Pipeline pipeline;

    // The products cannot transpose tf32.
    ORIEL_DEVICE bool are_panels_turned() const { return is_tf32(T()) && !has_channels_first; }
};

struct WideWeightsJob {
    int split, first_panel, first_row;

    template <class T>
    ORIEL_DEVICE explicit WideWeightsJob(const WideWeightsParams<T> &p)
        : split(block_in_grid()), first_panel(p.column_blocks.take_digit(split) * p.column_units *
                                              WeightsPanel<T>::in_unit),
          first_row(p.row_blocks.take_digit(split) * WideWeightsTile::rows) {}
};

ORIEL_DEVICE uint32_t turned_barrier(int slot) {
    return shared_address(shared_at<char>(WideWeightsTile::turned_barriers_at + 8 * slot));
}

} // namespace internal
} // namespace oriel

#endif
