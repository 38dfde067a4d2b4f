// Internal. The tile and the parameters of gridwise_conv_wide_sm90.h.
#ifndef ORIEL_GRID_DENSE_WIDE_H
#define ORIEL_GRID_DENSE_WIDE_H

#include <oriel/grid/dense/pipeline_sm90.h>
#include <oriel/grid/dense/wide_groups.h>
#include <oriel/grid/platform/tma.h>

namespace oriel {
namespace internal {

struct WideTile {
    static constexpr int row_slices = 8; // of a row in shared memory
    static constexpr int warpgroup_channels = 64,
                         warpgroup_waves = warpgroup_threads / hopper_wave_size;
    static constexpr int producer_threads = 2 * hopper_wave_size;
    static constexpr int most_threads = warpgroups * warpgroup_threads + producer_threads;

    // Shared memory starts with the barriers of two pipelines, and then those of the residuals.
    static constexpr int most_slots = 12, pipeline_barrier_bytes = 16 * most_slots;
    static constexpr int barrier_bytes = 1024; // the period of the swizzle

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

// A row holds so many channels of one place or, with channels first, places of one channel.
template <class T>
ORIEL_HOST_DEVICE constexpr int row_elements() {
    return tma_row_bytes / int(sizeof(T));
}

// A copy's rows are 128 bytes long, so a box with longer ones is copied in panels.
struct Panels {
    int count, pitch; // The pitch counts bytes of shared memory.
    int bytes;        // of them all
};

struct WidePipeline {
    Pipeline slots;
    int first_barrier; // in bytes
    Panels panels;     // of what a slot holds
};

// A PipelineState that keeps its addresses, since working them out takes as long as a small step.
struct WideCursor {
    PipelineState state;
    uint32_t barriers, first_slot;

    ORIEL_DEVICE explicit WideCursor(const WidePipeline &pipeline)
        : state(), barriers(wave_uniform(shared_address(shared_at<char>(pipeline.first_barrier)))),
          first_slot(wave_uniform(shared_address(shared_at<char>(pipeline.slots.start)))) {}

    ORIEL_DEVICE uint32_t full_barrier() const { return barriers + 16 * state.slot; }
    ORIEL_DEVICE uint32_t empty_barrier() const { return full_barrier() + 8; }
};

// Along one axis, outputs that lie `output_step` apart and have the same taps. A forward
// convolution has one such phase. In a transposed one, some may have no taps.
struct WidePhase {
    int first_output, first_input, first_tap, taps;
};

template <bool IS_TRANSPOSED>
struct WideAxis {
    int output_step, input_step; // from one place of a phase to the next
    int dilation, tap_step;      // from one of its taps to the next, in the input and the weights
    Divider phase_count;
    WidePhase phases[IS_TRANSPOSED ? longest_box_step : 1]; // those with the most taps first
};

// One phase of one box.
struct WideJob {
    Place output, input, weight; // where each starts
    int bands[ORIEL_AXES], band; // A band is the taps that share inputs.
};

enum class WideForm { FORWARD, GROUPED, TRANSPOSED };

template <class T, class Epilogue, WideForm FORM>
struct WideParams {
    typedef OutputStage<Summed<T>, Epilogue> Stage;

    static constexpr bool is_grouped = FORM == WideForm::GROUPED;
    static constexpr bool is_transposed = FORM == WideForm::TRANSPOSED;

    // In 16 bits the product can transpose, so a transposed convolution reads the channels-last
    // weights of its forward one as they lie.
    static constexpr bool transposes_weights = is_transposed && sizeof(T) == 2;

    TensorMap input, weight, output, residual;
    Stage stage;
    const T *input_data, *weight_data; // which only the maps need
    int out_channels, chunks;
    int consumers; // warpgroups
    int places;    // in a box, rounded up
    bool has_channels_first, is_banded;
    bool keeps_weights; // A block's jobs all have the same ones, and each step has its own slot.
    int tap_slices;     // from one tap of a band to the next

    WidePipeline weights, inputs;
    Pipeline trays;
    Panels output_panels;

    // A sweep is all the phases of one box for each block, or of fewer in the last. Its jobs go
    // through the boxes first, so that the longest come first.
    Numbering boxes;
    int jobs, full_sweeps;
    Divider sweep_jobs, sweep_boxes, last_sweep_boxes;
    WideAxis<is_transposed> axis[ORIEL_AXES];
    typename Choose<is_grouped, WideGroups<T>, OneWideGroup>::Type groups;

    ORIEL_DEVICE WideJob job(int number) const {
        int phases = 0;
        if (is_transposed) {
            phases = sweep_jobs.take_digit(number);
            const Divider in_sweep = number < full_sweeps ? sweep_boxes : last_sweep_boxes;
            number = number * sweep_boxes.value() + in_sweep.take_digit(phases);
        }
        const Place box = boxes.place(number);
        WideJob job = {
            box, {box.sample, groups.first_input(box.channel), {}}, {box.channel, 0, {}}, {}, 1};
        ORIEL_UNROLL
        for (int a = ORIEL_AXES - 1; a >= 0; a--) {
            const WidePhase phase =
                axis[a].phases[is_transposed ? axis[a].phase_count.take_digit(phases) : 0];
            job.output.at[a] = box.at[a] * axis[a].output_step + phase.first_output;
            job.input.at[a] = box.at[a] * axis[a].input_step + phase.first_input;
            job.weight.at[a] = phase.first_tap;
            job.bands[a] = phase.taps;
        }
        job.band = is_banded ? job.bands[ORIEL_H] : 1;
        job.bands[ORIEL_H] = is_banded ? least(job.band, 1) : job.bands[ORIEL_H];
        return job;
    }

    // Calls `visit(job)` for each of this block's jobs, once the kernel before has finished. Blocks
    // take turns to go first, which evens out jobs of different lengths.
    template <class Visit>
    ORIEL_DEVICE void each_job(Visit &&visit) const {
        const int blocks = int(gridDim.x);
        ORIEL_NO_UNROLL
        for (int first = 0, turn = block_in_grid(); first + turn < jobs; first += blocks) {
            const WideJob own = job(first + turn);
            if (first == 0 && !follow_previous_kernel())
                return;
            visit(own);
            turn = is_transposed && !keeps_weights ? blocks - 1 - turn : turn;
        }
    }
};

// The order of the axes in every map. For weights, the channel is the one that is contiguous.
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

// Calls `copy(address, corner)` for each panel of a box that starts at `address` in shared memory.
template <class T, class Copy>
ORIEL_DEVICE void each_panel(const Panels &panels, uint32_t address, Corner corner,
                             const Copy &copy) {
    assume(panels.count > 0);
    ORIEL_NO_UNROLL
    for (int i = 0; i < panels.count; i++, corner.at[0] += row_elements<T>())
        copy(address + i * panels.pitch, corner);
}

} // namespace internal
} // namespace oriel

#endif
