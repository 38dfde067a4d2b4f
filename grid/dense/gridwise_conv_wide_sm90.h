// Internal. Dense convolution on Hopper for wide (many-channel) layers, forward or transposed,
// which reads the inputs and the weights as they lie. The product is that of dense.h, transposed: a
// warpgroup's 64 rows are output channels, and its columns are the places of a box, whose sides can
// be any that fit the output. Channels are last; or first, with no window along W.
//
// A block stays on its multiprocessor and takes job after job. It has two consumer warpgroups, or
// one, and two such blocks can then share a multiprocessor. A step multiplies 128 bytes of input
// channels under one tap. In shared memory H is a box's slowest axis, so a band of taps along H
// shares one taller box of inputs. The matrix unit bounds it, or the L2 in a small box.
#ifndef ORIEL_GRID_DENSE_GRIDWISE_CONV_WIDE_SM90_H
#define ORIEL_GRID_DENSE_GRIDWISE_CONV_WIDE_SM90_H

#include <oriel/grid/common/dispatch.h>
#include <oriel/grid/dense/turned_square.h>
#include <oriel/grid/dense/wide_producers.h>
#include <oriel/grid/dense/wide_results.h>

namespace oriel {
namespace internal {

template <class T, class Epilogue, WideForm FORM>
class WideConsumer {
  public:
    typedef WideParams<T, Epilogue, FORM> Params;

    ORIEL_DEVICE WideConsumer(const Params &params, int own_wave)
        : p(params), wave(own_wave), warpgroup(wave / WideTile::warpgroup_waves),
          weights(p.weights), inputs(p.inputs), results(p, warpgroup) {}

    ORIEL_DEVICE void consume() {
        p.each_job(*this);
        wait_tma_stores();
    }

    // As a lambda this would not be inlined, and the sums would lie in memory.
    ORIEL_DEVICE void operator()(const WideJob &job) {
        constexpr int unit = WideTile::place_unit, row = row_elements<T>();
        Place box = job.output;
        box.channel += warpgroup * WideTile::warpgroup_channels;
        results.prepare(box);
        if (p.keeps_weights)
            weights.state.parity = 0; // Their slots are filled only once.
        Sums sums;
        const int stages = p.chunks * job.bands[ORIEL_D] * job.bands[ORIEL_H] * job.bands[ORIEL_W];
        if (Params::is_transposed && stages == 0)
            clear<most_places>(sums);
        else if (is_16_bit && !Params::is_grouped && p.has_channels_first)
            dispatch<MultiplyFirst, 1, most_places / row>(p.places / row, *this, stages, job.band,
                                                          sums);
        else
            dispatch<MultiplyLast, 2, most_places / unit>(p.places / unit, *this, stages, job.band,
                                                          sums);
        results.store(box, sums);
    }

  private:
    typedef typename WideResults<T, Params>::Sums Sums;

    static constexpr bool is_16_bit = sizeof(T) == 2;
    static constexpr int most_places = WideTile::most_places(sizeof(T));
    static constexpr int eight_rows = 8 * WideTile::row_slices;

    const Params &p;
    int wave, warpgroup;
    WideCursor weights, inputs;
    WideResults<T, Params> results;

    // As far as the results read them. A zero that ptxas knows of would take two instructions.
    template <int PLACES>
    ORIEL_DEVICE static void clear(Sums &sums) {
        constexpr int batch = row_elements<T>();
        const float zero = float(threadIdx.y);
        ORIEL_UNROLL
        for (int i = 0; i < (PLACES + batch - 1) / batch * batch / 2; i++)
            sums[i] = zero;
    }

    ORIEL_DEVICE void turn_inputs() const {
        constexpr int square_slices = row_elements<float>() * WideTile::row_slices;
        constexpr int half_bytes = square_slices * int(sizeof(Slice<float>)) / 2;
        ORIEL_NO_UNROLL
        for (int half = wave; half * half_bytes < p.inputs.panels.bytes;
             half += p.consumers * WideTile::warpgroup_waves)
            turn_square<1>(
                inputs.state.contents<float>(p.inputs.slots)[half / 2 * square_slices].values,
                half % 2);
        publish_shared_writes();
        if (p.consumers == 1)
            sync_some<warpgroup_threads>(1);
        else
            sync_some<warpgroups * warpgroup_threads>(1 + warpgroups);
    }

    template <bool TRANSPOSES>
    ORIEL_DEVICE static Descriptor operand_at(uint32_t address) {
        return TRANSPOSES ? Descriptor::of_runs(address / 16, eight_rows, 8 * eight_rows)
                          : Descriptor::of_rows(address / 16);
    }

    template <int PLACES, bool TRANSPOSES_INPUTS>
    ORIEL_DEVICE void start_step(int input_slices, Sums &sums) {
        constexpr bool transposes_weights = Params::transposes_weights;
        const Descriptor left = operand_at<transposes_weights>(
                             weights.first_slot +
                             warpgroup * WideTile::warpgroup_channels * tma_row_bytes),
                         right = operand_at<TRANSPOSES_INPUTS>(inputs.first_slot);
        const int weight_slices = weights.state.slot * (p.weights.slots.slot_bytes >> 4);
        begin_products();
        ORIEL_UNROLL
        for (int slice = 0; slice < WideTile::row_slices; slice += step_slices)
            Product<PLACES>::template start<T, transposes_weights, TRANSPOSES_INPUTS>(
                sums, left.moved(weight_slices + slice * (transposes_weights ? eight_rows : 1)),
                right.moved(input_slices + slice * (TRANSPOSES_INPUTS ? eight_rows : 1)), true);
        commit_products();
    }

    ORIEL_DEVICE static void give_back(uint32_t empty_barrier) {
        sync_wave();
        if (empty_barrier != 0)
            arrive_at(empty_barrier);
    }

    // A slot is given back only once the next step is under way, so that the matrix unit always has
    // work. Lane 0 gives back the weights, and lane 1 the inputs.
    template <int PLACES, bool TRANSPOSES_INPUTS>
    ORIEL_DEVICE void multiply(int stages, int band, Sums &sums) {
        clear<PLACES>(sums);
        uint32_t used = 0;
        assume(stages > 0); // Without these, ptxas waits for each product.
        assume(band > 0);
        ORIEL_NO_UNROLL
        for (int stage = 0; stage < stages; stage++) {
            wait_at(inputs.full_barrier(), inputs.state.parity);
            if (!is_16_bit && PLACES % row_elements<T>() == 0 && p.has_channels_first)
                turn_inputs();
            int input_slices = inputs.state.slot * (p.inputs.slots.slot_bytes >> 4);
            ORIEL_NO_UNROLL
            for (int step = 0; step < band; step++, input_slices += p.tap_slices) {
                wait_at(weights.full_barrier(), weights.state.parity);
                start_step<PLACES, TRANSPOSES_INPUTS>(input_slices, sums);
                wait_products<1>();
                give_back(used);
                used = lane_in_wave() == 0 ? weights.empty_barrier() : 0;
                weights.state.advance(p.weights.slots);
            }
            used = lane_in_wave() == 1 ? inputs.empty_barrier() : used;
            inputs.state.advance(p.inputs.slots);
        }
        finish_products<PLACES / 2>(sums);
        give_back(used);
    }

    template <int UNITS>
    struct MultiplyLast {
        ORIEL_DEVICE static void run(WideConsumer &own, int stages, int band, Sums &sums) {
            constexpr int places = WideTile::rounded_up(UNITS * WideTile::place_unit);
            assume(places == UNITS * WideTile::place_unit); // which leaves out the other sizes
            own.template multiply<places, false>(stages, band, sums);
        }
    };

    template <int ROWS>
    struct MultiplyFirst {
        ORIEL_DEVICE static void run(WideConsumer &own, int stages, int band, Sums &sums) {
            own.template multiply<ROWS * row_elements<T>(), is_16_bit>(stages, band, sums);
        }
    };
};

// Creating a barrier is slow, and lanes take turns at it, so the waves share them out.
ORIEL_DEVICE void create_barriers(const WidePipeline &pipeline, int consumers, int wave) {
    const uint32_t first = shared_address(shared_at<char>(pipeline.first_barrier));
    ORIEL_NO_UNROLL
    for (int slot = wave; slot < pipeline.slots.slots; slot += block_threads() / hopper_wave_size) {
        create_barrier(first + 16 * slot, 1);
        create_barrier(first + 16 * slot + 8, consumers * WideTile::warpgroup_waves);
    }
}

template <class T, class Epilogue, WideForm FORM>
__global__ void ORIEL_SM90_LAUNCH_BOUNDS(WideTile::most_threads)
    conv_wide_sm90(const ORIEL_SM90_IN_PLACE WideParams<T, Epilogue, FORM> p) {
#ifdef ORIEL_HAS_SM90A
    const int wave = first_thread_of_wave() / hopper_wave_size;
    if (leads_wave()) {
        create_barriers(p.weights, p.consumers, wave);
        create_barriers(p.inputs, p.consumers, wave);
        if (wave < p.consumers)
            create_barrier(residual_barrier(wave), 1);
        publish_shared_writes();
    }
    sync_block();
    if (wave < p.consumers * WideTile::warpgroup_waves)
        WideConsumer<T, Epilogue, FORM>(p, wave).consume();
    else if (wave % 2 == 0)
        produce_inputs<T>(p);
    else
        produce_weights<T>(p);
#else
    (void)p;
#endif
}

} // namespace internal
} // namespace oriel

#endif
