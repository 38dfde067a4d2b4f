// Internal. The two threads that fetch for gridwise_conv_wide_sm90.h by TMA: one the inputs, and
// one the weights. A lone thread takes several clocks for each instruction, so these loops only
// count, and never divide.
#ifndef ORIEL_GRID_DENSE_WIDE_PRODUCERS_H
#define ORIEL_GRID_DENSE_WIDE_PRODUCERS_H

#include <oriel/grid/dense/wide.h>

namespace oriel {
namespace internal {

// Calls `visit(channel, bands)` for each stage of a job: a row of input channels under one band.
template <class T, class Visit>
ORIEL_DEVICE void each_stage(const WideJob &job, int chunks, const Visit &visit) {
    assume(chunks > 0);
    ORIEL_NO_UNROLL
    for (int d = 0; d < job.bands[ORIEL_D]; d++) {
        ORIEL_NO_UNROLL
        for (int h = 0; h < job.bands[ORIEL_H]; h++) {
            ORIEL_NO_UNROLL
            for (int w = 0; w < job.bands[ORIEL_W]; w++) {
                const int bands[] = {d, h, w};
                ORIEL_NO_UNROLL
                for (int chunk = 0; chunk < chunks; chunk++)
                    visit(chunk * row_elements<T>(), bands);
            }
        }
    }
}

template <class T>
ORIEL_DEVICE void fill_slot(const WidePipeline &pipeline, WideCursor &next, const TensorMap &map,
                            const Corner &corner) {
    const uint32_t barrier = next.full_barrier();
    wait_at(next.empty_barrier(), next.state.parity ^ 1);
    arrive_expecting(barrier, pipeline.panels.bytes);
    each_panel<T>(pipeline.panels, next.first_slot + next.state.slot * pipeline.slots.slot_bytes,
                  corner,
                  [&](uint32_t to, const Corner &from) { tma_load(to, map, from, barrier); });
    next.state.advance(pipeline.slots);
}

template <class T, class Params>
ORIEL_DEVICE void produce_inputs(const Params &p) {
    WideCursor next(p.inputs);
    if (!leads_wave())
        return;
    prefetch_map(p.input);
    prefetch_map(p.output);
    p.each_job([&](const WideJob &job) {
        each_stage<T>(job, p.chunks, [&](int channel, const int *bands) {
            Place input = job.input;
            input.channel += channel;
            ORIEL_UNROLL
            for (int a = 0; a < ORIEL_AXES; a++)
                input.at[a] += bands[a] * p.axis[a].dilation;
            fill_slot<T>(p.inputs, next, p.input, corner_of(input, p.has_channels_first));
        });
    });
}

template <class T, class Params>
ORIEL_DEVICE void produce_weights(const Params &p) {
    WideCursor next(p.weights);
    if (!leads_wave())
        return;
    prefetch_map(p.weight);
    WidePipeline pipeline = p.weights;
    if (!Params::transposes_weights)
        pipeline.panels.count = 1; // It is, and the compiler can now drop that loop.
    bool is_done = false;
    p.each_job([&](const WideJob &job) {
        if (is_done)
            return;
        is_done = p.keeps_weights;
        each_stage<T>(job, p.chunks, [&](int channel, const int *bands) {
            Place weight = job.weight;
            weight.sample = Params::transposes_weights ? channel : job.output.channel;
            weight.channel = Params::transposes_weights ? job.output.channel : channel;
            ORIEL_UNROLL
            for (int a = 0; a < ORIEL_AXES; a++)
                weight.at[a] += bands[a] * p.axis[a].tap_step;
            assume(job.band > 0);
            ORIEL_NO_UNROLL
            for (int step = 0; step < job.band; step++) {
                fill_slot<T>(pipeline, next, p.weight, corner_of(weight, false));
                weight.at[ORIEL_H] += p.axis[ORIEL_H].tap_step;
            }
        });
    });
}

} // namespace internal
} // namespace oriel

#endif
