// Internal. Dense convolution on Hopper for wide (many-channel) layers, which reads the inputs and
// the weights as they lie. The product is that of dense.h, transposed: a warpgroup's 64 rows are
// output channels, and its columns are the places of a box, whose sides can be any that fit the
// output. Channels are last; or first, in 16 bits and with no window along W, and the product then
// transposes the inputs.
//
// A block stays on its multiprocessor and takes box after box. One producer thread fetches for its
// two consumer warpgroups by TMA, a step at a time: 128 bytes of input channels under one tap. In
// shared memory H is a box's slowest axis, so a band of taps along H shares one taller box of
// inputs. The matrix unit bounds it, or the L2 in a small box.
#ifndef ORIEL_GRID_DENSE_GRIDWISE_CONV_WIDE_SM90_H
#define ORIEL_GRID_DENSE_GRIDWISE_CONV_WIDE_SM90_H

#include <oriel/grid/common/dispatch.h>
#include <oriel/grid/dense/wide_results.h>

namespace oriel {
namespace internal {

// A step's slot of weights, and its stage's slot of inputs.
struct WideState {
    PipelineState step, stage;
};

template <class T, class Epilogue>
ORIEL_DEVICE void produce_stage(const WideParams<T, Epilogue> &p, const Place &box, int stage,
                                WideState &state) {
    const Tap tap = p.stages.tap(stage);
    Place input = {box.sample, tap.chunk * WideTile::row_slices * Slice<T>::depth, {}};
    Place weight = {box.channel, input.channel, {}};
    ORIEL_UNROLL
    for (int a = 0; a < ORIEL_AXES; a++) {
        input.at[a] = p.op.axis[a].start(box.at[a]) + tap.at[a] * p.op.axis[a].dilation;
        weight.at[a] = tap.at[a];
    }

    ORIEL_NO_UNROLL
    for (int step = 0; step < p.band; step++, weight.at[ORIEL_H]++) {
        const uint32_t full_barrier = state.step.full_barrier();
        wait_at(state.step.empty_barrier(), state.step.parity ^ 1);
        expect_bytes(full_barrier, p.weight_bytes + (step == 0 ? p.input_panels.bytes : 0));
        if (step == 0)
            each_panel(p.input_panels, state.stage.contents<T>(p.inputs),
                       corner_of(input, p.is_first()), [&](uint32_t to, const Corner &corner) {
                           tma_load(to, p.input, corner, full_barrier);
                       });
        tma_load(shared_address(state.step.contents<T>(p.weights)), p.weight,
                 corner_of(weight, false), full_barrier);
        arrive_at(full_barrier);
        state.step.advance(p.weights);
    }
    state.stage.advance(p.inputs);
}

template <class T, class Epilogue>
ORIEL_DEVICE void produce_boxes(const WideParams<T, Epilogue> &p) {
    WideState state = {};
    ORIEL_NO_UNROLL
    for (int number = block_in_grid(); number < p.boxes.count; number += int(gridDim.x)) {
        const Place box = p.boxes.place(number);
        ORIEL_NO_UNROLL
        for (int stage = 0; stage < p.stage_count; stage++)
            produce_stage(p, box, stage, state);
    }
}

template <class T, class Epilogue>
struct WideConsumer {
    static constexpr int most_places = WideTile::most_places(sizeof(T));

    const WideParams<T, Epilogue> &p;
    int warpgroup;
    WideState state;
    typename WideResults<T, Epilogue>::Sums sums;

    template <int PLACES, bool IS_FIRST>
    ORIEL_DEVICE void start_step(int step) {
        constexpr int eight_rows = 8 * WideTile::row_slices;
        const Descriptor left =
            Descriptor::of_rows(slice_address(state.step.contents<T>(p.weights)) +
                                warpgroup * WideTile::warpgroup_channels * WideTile::row_slices);
        const uint32_t inputs =
            slice_address(state.stage.contents<T>(p.inputs)) + step * p.tap_slices;
        const Descriptor right = IS_FIRST ? Descriptor::of_runs(inputs, eight_rows, 8 * eight_rows)
                                          : Descriptor::of_rows(inputs);
        begin_products();
        ORIEL_UNROLL
        for (int slice = 0; slice < WideTile::row_slices; slice += step_slices)
            Product<PLACES>::template start<T, false, IS_FIRST>(
                sums, left.moved(slice), right.moved(slice * (IS_FIRST ? eight_rows : 1)), true);
        commit_products();
    }

    // A slot is given back only once the next step is under way, so that the matrix unit always has
    // work.
    template <int PLACES, bool IS_FIRST>
    ORIEL_DEVICE void multiply() {
        const int steps = p.stage_count * p.band;
        PipelineState previous = state.step;
        assume(steps > 0); // Without it, ptxas waits for each product.
        ORIEL_NO_UNROLL
        for (int done = 0, step = 0; done < steps; done++) {
            wait_at(state.step.full_barrier(), state.step.parity);
            start_step<PLACES, IS_FIRST>(step);
            wait_products<1>();
            if (done > 0)
                arrive_as_wave(previous.empty_barrier());
            previous = state.step;
            state.step.advance(p.weights);
            if (++step == p.band) {
                step = 0;
                state.stage.advance(p.inputs);
            }
        }
        finish_products<PLACES / 2>(sums);
        arrive_as_wave(previous.empty_barrier());
    }

    template <int UNITS>
    struct MultiplyLast {
        ORIEL_DEVICE static void run(WideConsumer &own) {
            constexpr int places = WideTile::rounded_up(UNITS * WideTile::place_unit);
            assume(places == UNITS * WideTile::place_unit); // which leaves out the other sizes
            own.template multiply<places, false>();
        }
    };

    template <int ROWS>
    struct MultiplyFirst {
        ORIEL_DEVICE static void run(WideConsumer &own) {
            own.template multiply<ROWS * WideTile::row_places, sizeof(T) == 2>();
        }
    };

    ORIEL_DEVICE void consume_boxes() {
        constexpr int unit = WideTile::place_unit, row = WideTile::row_places;
        WideResults<T, Epilogue> results(p, warpgroup);
        ORIEL_NO_UNROLL
        for (int number = block_in_grid(); number < p.boxes.count; number += int(gridDim.x)) {
            Place box = p.boxes.place(number);
            box.channel += warpgroup * WideTile::warpgroup_channels;
            results.prepare(box);
            ORIEL_UNROLL
            for (float &sum : sums)
                sum = 0; // With the last box's still live, ptxas would wait for each product.
            if (p.is_first())
                dispatch<MultiplyFirst, 1, most_places / row>(p.places / row, *this);
            else
                dispatch<MultiplyLast, 2, most_places / unit>(p.places / unit, *this);
            results.store(box, sums);
        }
        wait_tma_stores();
    }
};

template <class T, class Epilogue>
__global__ void ORIEL_SM90_LAUNCH_BOUNDS(WideTile::threads)
    conv_wide_sm90(const ORIEL_SM90_IN_PLACE WideParams<T, Epilogue> p) {
#ifdef ORIEL_HAS_SM90A
    if (thread_in_block() == WideTile::threads - 1) {
        prefetch_map(p.input);
        prefetch_map(p.weight);
        prefetch_map(p.output);
    }
    if (thread_in_block() < warpgroups)
        create_barrier(residual_barrier(thread_in_block()), 1);
    open_pipeline(p.weights, 1);
    if (!follow_previous_kernel())
        return;
    const int warpgroup = first_thread_of_wave() / warpgroup_threads;
    if (warpgroup < warpgroups)
        WideConsumer<T, Epilogue>{p, warpgroup, {}, {}}.consume_boxes();
    else if (lane_in_wave() == 0)
        produce_boxes(p);
#else
    (void)p;
#endif
}

} // namespace internal
} // namespace oriel

#endif
