// Internal. Dense convolution on Hopper for wide (many-channel) channels-last layers, which reads
// the inputs and the weights as they lie. The product is that of dense.h, transposed: a warpgroup's
// 64 rows are output channels, and its columns are the places of a box, whose sides can be any that
// fit the output.
//
// A block stays on its multiprocessor and takes box after box. One producer thread fetches for its
// two consumer warpgroups by TMA, a step at a time: 64 input channels under one tap. In shared
// memory H is a box's slowest axis, so a band of taps along H shares one taller box of inputs. The
// matrix unit bounds it.
#ifndef ORIEL_GRID_DENSE_GRIDWISE_CONV_WIDE_SM90_H
#define ORIEL_GRID_DENSE_GRIDWISE_CONV_WIDE_SM90_H

#include <oriel/grid/common/dispatch.h>
#include <oriel/grid/dense/pipeline_sm90.h>
#include <oriel/grid/platform/tma.h>

namespace oriel {
namespace internal {

struct WideTile {
    static constexpr int depth = 64, row_slices = 8; // of a place, or of a filter's tap
    static constexpr int warpgroup_channels = 64, channels = warpgroups * warpgroup_channels;
    // With fewer places, shared memory could not feed the matrix unit.
    static constexpr int fewest_places = 128, most_places = 256, place_unit = 8;
    static constexpr int weight_bytes = channels * tma_row_bytes;
    static constexpr int threads = warpgroups * warpgroup_threads + hopper_wave_size;
};

template <class T, class Epilogue>
struct WideParams {
    TensorMap input, weight, output;
    Convolution<T, Epilogue> op;
    int out_channels;
    Numbering boxes;
    int places; // in a box, rounded up to a multiple of `place_unit`

    // A stage is the steps that share inputs.
    TapNumbering stages;
    int stage_count, band, tap_slices, input_bytes;

    // Only the weights' barriers are used. The inputs come with a stage's first step, and there are
    // enough slots for them that theirs is free when that step's is.
    Pipeline weights, inputs, trays;
};

// The order of the axes in every map. For weights, the sample is the output channel.
template <class Int>
ORIEL_HOST_DEVICE void order_for_tma(Int sample, Int channel, const Int (&along)[ORIEL_AXES],
                                     Int (&ordered)[tma_rank]) {
    ordered[0] = channel;
    ordered[1] = along[ORIEL_W];
    ordered[2] = along[ORIEL_D];
    ordered[3] = along[ORIEL_H];
    ordered[4] = sample;
}

ORIEL_DEVICE Corner corner_of(const Place &place) {
    Corner corner;
    order_for_tma(place.sample, place.channel, place.at, corner.at);
    return corner;
}

// A step's slot of weights, and its stage's slot of inputs.
struct WideState {
    PipelineState step, stage;
};

template <class T, class Epilogue>
ORIEL_DEVICE void produce_stage(const WideParams<T, Epilogue> &p, const Place &box, int stage,
                                WideState &state) {
    const Tap tap = p.stages.tap(stage);
    Place input = {box.sample, tap.chunk * WideTile::depth, {}};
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
        expect_bytes(full_barrier, WideTile::weight_bytes + (step == 0 ? p.input_bytes : 0));
        if (step == 0)
            tma_load(shared_address(state.stage.contents<T>(p.inputs)), p.input, corner_of(input),
                     full_barrier);
        tma_load(shared_address(state.step.contents<T>(p.weights)), p.weight, corner_of(weight),
                 full_barrier);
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
    static constexpr int tiles = WideTile::most_places / tile_columns;

    const WideParams<T, Epilogue> &p;
    int warpgroup;
    WideState state;
    float sums[tiles * tile_sums];

    template <int PLACES>
    ORIEL_DEVICE void start_step(int step, bool adds) {
        const Descriptor left =
            Descriptor::of_rows(slice_address(state.step.contents<T>(p.weights)) +
                                warpgroup * WideTile::warpgroup_channels * WideTile::row_slices);
        const Descriptor right = Descriptor::of_rows(
            slice_address(state.stage.contents<T>(p.inputs)) + step * p.tap_slices);
        begin_products();
        ORIEL_UNROLL
        for (int slice = 0; slice < WideTile::row_slices; slice += step_slices)
            Product<PLACES>::template start<T, false>(sums, left.moved(slice), right.moved(slice),
                                                      adds || slice > 0);
        commit_products();
    }

    // A slot is given back only once the next step is under way, so that the matrix unit always has
    // work.
    template <int PLACES>
    ORIEL_DEVICE void multiply() {
        const int steps = p.stage_count * p.band;
        PipelineState previous = state.step;
        assume(steps > 0); // Without it, ptxas waits for each product.
        ORIEL_NO_UNROLL
        for (int done = 0, step = 0; done < steps; done++) {
            wait_at(state.step.full_barrier(), state.step.parity);
            start_step<PLACES>(step, done > 0);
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
    struct Multiply {
        ORIEL_DEVICE static void run(WideConsumer &consumer) {
            consumer.template multiply<UNITS * WideTile::place_unit>();
        }
    };

    ORIEL_DEVICE unsigned member() const { return threadIdx.x % unsigned(warpgroup_threads); }

    // A lane's sums are in two channels, 8 apart.
    ORIEL_DEVICE void fetch_biases(int first_channel, float (&biases)[2]) const {
        const int own = first_channel + int(member() / hopper_wave_size * 16 + member() % 32 / 4);
        ORIEL_UNROLL
        for (int i = 0; i < 2; i++)
            biases[i] = own + 8 * i < p.out_channels ? p.op.initial_sum(own + 8 * i) : 0;
    }

    // In each matrix tile, a lane gives the tray's address for one slice of one place.
    ORIEL_DEVICE void fill_tray(Slice<T> *tray) const {
        const unsigned place = member() % 8 + member() / 16 % 2 * 8;
        const unsigned slice = member() / hopper_wave_size * 2 + member() / 8 % 2;
        Slice<T> *to = tray + place * WideTile::row_slices + (slice ^ place % 8);
        ORIEL_UNROLL
        for (int tile = 0; tile < tiles; tile++)
            if (tile * tile_columns < p.places)
                store_matrices<true>(to + tile * tile_columns * WideTile::row_slices,
                                     pack_of<T, tile_sums>(sums + tile * tile_sums).words);
    }

    ORIEL_DEVICE void store(const Place &box, const float (&biases)[2]) {
        ORIEL_UNROLL
        for (int i = 0; i < tiles * tile_sums; i++)
            sums[i] += biases[i / 2 % 2];
        if (p.op.is_brief()) {
            p.op.template finish_briefly<tiles * tile_sums>(sums);
        } else { // A tile at a time, or the branches of the activation would need copies of the
                 // sums.
            ORIEL_UNROLL
            for (int first = 0; first < tiles * tile_sums; first += tile_sums)
                p.op.template finish<tile_sums>(sums + first, nullptr);
        }

        Slice<T> *tray = PipelineState{warpgroup, 0}.contents<T>(p.trays);
        sync_some<warpgroup_threads>(1 + warpgroup); // The last box has left the tray.
        fill_tray(tray);
        publish_shared_writes();
        sync_some<warpgroup_threads>(1 + warpgroup);
        if (member() == 0)
            tma_store(p.output, corner_of(box), shared_address(tray));
    }

    ORIEL_DEVICE void consume_boxes() {
        constexpr int unit = WideTile::place_unit;
        ORIEL_NO_UNROLL
        for (int number = block_in_grid(); number < p.boxes.count; number += int(gridDim.x)) {
            Place box = p.boxes.place(number);
            box.channel += warpgroup * WideTile::warpgroup_channels;
            float biases[2];
            fetch_biases(box.channel, biases);
            dispatch<Multiply, WideTile::fewest_places / unit, WideTile::most_places / unit>(
                p.places / unit, *this);
            wait_tma_stores();
            store(box, biases);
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
