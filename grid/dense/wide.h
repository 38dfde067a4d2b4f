// Internal. The tile and the parameters of gridwise_conv_wide_sm90.h.
#ifndef ORIEL_GRID_DENSE_WIDE_H
#define ORIEL_GRID_DENSE_WIDE_H

#include <oriel/grid/dense/pipeline_sm90.h>
#include <oriel/grid/platform/tma.h>

namespace oriel {
namespace internal {

struct WideTile {
    static constexpr int row_slices = 8; // of a row in shared memory
    static constexpr int warpgroup_channels = 64, channels = warpgroups * warpgroup_channels;
    static constexpr int threads = warpgroups * warpgroup_threads + hopper_wave_size;

    // With channels first, a row is so many places of one channel.
    static constexpr int row_places = 64;

    // Results of four bytes take twice the tray.
    ORIEL_HOST_DEVICE static constexpr int most_places(int element_bytes) {
        return element_bytes == 2 ? 256 : 160;
    }

    // The sizes that there are products for.
    static constexpr int place_unit = 8;
    ORIEL_HOST_DEVICE static constexpr int rounded_up(int places) {
        return places <= 128 ? (places + 15) / 16 * 16 : (places + 7) / 8 * 8;
    }
};

// A copy's rows are 128 bytes long, so a box with longer ones is copied in panels.
struct Panels {
    int count, pitch; // The pitch counts bytes of shared memory.
    int bytes;        // of them all
};

template <class T, class Epilogue>
struct WideParams {
    TensorMap input, weight, output, residual;
    Convolution<T, Epilogue> op;
    int out_channels;
    Numbering boxes;
    int places; // in a box, rounded up
    bool has_channels_first;
    Panels input_panels, output_panels;

    // A stage is the steps that share inputs.
    TapNumbering stages;
    int stage_count, band, tap_slices, weight_bytes;

    // The inputs' barriers are not used. They come with a stage's first step, and there are enough
    // slots for them that theirs is free when that step's is.
    Pipeline weights, inputs, trays;

    ORIEL_DEVICE bool is_first() const { return sizeof(T) == 2 && has_channels_first; }
};

// The order of the axes in every map. For weights, the sample is the output channel.
template <class Int>
ORIEL_HOST_DEVICE void order_for_tma(bool has_channels_first, Int sample, Int channel,
                                     const Int (&along)[ORIEL_AXES], Int (&ordered)[tma_rank]) {
    ordered[0] = has_channels_first ? along[ORIEL_W] : channel;
    ordered[1] = has_channels_first ? channel : along[ORIEL_W];
    ordered[2] = along[ORIEL_D];
    ordered[3] = along[ORIEL_H];
    ordered[4] = sample;
}

ORIEL_DEVICE Corner corner_of(const Place &place, bool has_channels_first) {
    Corner corner;
    order_for_tma(has_channels_first, place.sample, place.channel, place.at, corner.at);
    return corner;
}

// Calls `copy(address, corner)` for each panel of a box that starts at `slices` in shared memory.
template <class T, class Copy>
ORIEL_DEVICE void each_panel(const Panels &panels, const Slice<T> *slices, Corner corner,
                             const Copy &copy) {
    ORIEL_NO_UNROLL
    for (int i = 0; i < panels.count; i++, corner.at[0] += tma_row_bytes / int(sizeof(T)))
        copy(shared_address(slices) + i * panels.pitch, corner);
}

} // namespace internal
} // namespace oriel

#endif
