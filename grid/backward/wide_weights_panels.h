// Internal. How a stage of gridwise_weights_wide_sm90.h gets ready. A slot has the panels of the
// block's rows, from `grad`, and then those of its columns, from the input. Each is one TMA copy.
#ifndef ORIEL_GRID_BACKWARD_WIDE_WEIGHTS_PANELS_H
#define ORIEL_GRID_BACKWARD_WIDE_WEIGHTS_PANELS_H

#include <oriel/grid/backward/wide_weights.h>
#include <oriel/grid/dense/turned_square.h>

namespace oriel {
namespace internal {

// A thread of the producers. It fetches one panel of each stage, or none.
template <class T>
class PanelProducer {
  public:
    ORIEL_DEVICE PanelProducer(const WideWeightsParams<T> &params, int wave)
        : p(params), job(p), number(wave + lane_in_wave() * waves) {
        const int column = number - p.row_units * Panel::in_unit;
        is_input = column >= 0;
        if (is_input) {
            tap = p.panels.place(job.first_panel + column);
            exists = column < p.column_units * Panel::in_unit && tap.sample == 0;
        } else {
            tap = {0, job.first_row + number * Panel::side, {}};
            exists = tap.channel < p.out_channels;
        }
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            tap.at[a] *= p.axis[a].dilation;
    }

    // Turning keeps behind fetching by all the slots but the two that the consumers may hold.
    ORIEL_DEVICE void produce_stages() const {
        const int lag = p.are_panels_turned() ? (p.pipeline.slots - 2) * p.splits : 0;
        PipelineState fetched = {}, turned = {};
        ORIEL_NO_UNROLL
        for (int stage = job.split; stage < p.stages + lag; stage += p.splits) {
            if (stage < p.stages)
                fetch_stage(stage, fetched);
            if (p.are_panels_turned() && stage >= lag)
                turn_stage(turned);
        }
    }

  private:
    typedef WeightsPanel<T> Panel;
    static constexpr int waves = WideWeightsTile::producer_waves;

    const WideWeightsParams<T> &p;
    WideWeightsJob job;
    int number;
    Place tap; // the panel's first channel, and how far into a window it lies
    bool is_input, exists;

    ORIEL_DEVICE void fetch_stage(int stage, PipelineState &state) const {
        const Place first = start_of(stage);
        wait_at(state.empty_barrier(), state.parity ^ 1);
        if (exists)
            fetch(first, shared_address(state.contents<T>(p.pipeline)) + number * Panel::bytes,
                  state.full_barrier());
        arrive_as_wave(state.full_barrier());
        state.advance(p.pipeline);
    }

    ORIEL_DEVICE void turn_stage(PipelineState &state) const {
        float *slot = state.contents<float>(p.pipeline)->values;
        sync_wave(); // The wave's own arrival may be the one that is awaited.
        wait_at(state.full_barrier(), state.parity);
        ORIEL_NO_UNROLL
        for (int at = number % waves * Panel::bytes; at < p.pipeline.slot_bytes;
             at += waves * Panel::bytes)
            turn_square<2>(moved(slot, 1, at), 0);
        publish_shared_writes();
        arrive_as_wave(turned_barrier(state.slot));
        state.advance(p.pipeline);
    }

    // The stage's first place, or where its window starts.
    ORIEL_DEVICE Place start_of(int stage) const {
        Place first = p.boxes.place(stage * p.stage_boxes);
        first.channel = tap.channel;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            first.at[a] = is_input ? p.axis[a].start(first.at[a]) : first.at[a];
        return first;
    }

    ORIEL_DEVICE void fetch(Place first, uint32_t to, uint32_t barrier) const {
        const TensorMap &map = is_input ? p.input_map : p.grad_map;
        expect_bytes(barrier, Panel::bytes);
        if (!p.has_channels_first)
            return im2col_load(to, map, p.is_planar, in_map_order(first, false),
                               in_map_order(tap, false), barrier);
        first.at[ORIEL_D] += tap.at[ORIEL_D];
        first.at[ORIEL_H] += tap.at[ORIEL_H];
        tma_load(to, map, in_map_order(first, true), barrier);
    }
};

} // namespace internal
} // namespace oriel

#endif
