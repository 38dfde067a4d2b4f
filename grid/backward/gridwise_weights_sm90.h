// Internal. The product of gridwise_weights_matrix.h on Hopper, for 16-bit types. A block's columns
// are output channels, and its rows are some input channels at each of a box of taps. Its producers
// bring box after box of `grad`, each with the halo of the input. Its two consumers share the rows,
// and load them from the halo into registers, so a tap may lie anywhere there.
//
// The matrix unit bounds it, or with up to 64 columns the loads from shared memory. A slot has the
// box, then the halo, and then where in the halo each place's window starts.
#ifndef ORIEL_GRID_BACKWARD_GRIDWISE_WEIGHTS_SM90_H
#define ORIEL_GRID_BACKWARD_GRIDWISE_WEIGHTS_SM90_H

#include <oriel/grid/backward/weights_results_sm90.h>
#include <oriel/grid/common/dispatch.h>

namespace oriel {
namespace internal {

// The whole block calls this.
template <class T>
ORIEL_DEVICE void list_windows(const HopperWeightsParams<T> &p) {
    ORIEL_NO_UNROLL
    for (int i = thread_in_block(); i < p.places; i += block_threads()) {
        Place place = p.box_places.place(least(i, p.box_places.count - 1));
        int offset = p.first_window + place.channel * p.sample_bytes;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            offset += place.at[a] * p.output_bytes[a];
        place.sample = i < p.box_places.count ? place.channel : Fields::longest;
        shared_at<ListedPlace>(p.window_table_at)[i] = {offset, Fields::of(place)};
    }
}

// Likewise. Rows that the block does not have repeat its last slice.
template <class T>
ORIEL_DEVICE void list_row_slices(const HopperWeightsParams<T> &p) {
    const Place weight = p.row_slices.place(least(thread_in_block(), p.row_slices.count - 1));
    int offset = weight.channel * int(sizeof(T));
    ORIEL_UNROLL
    for (int a = 0; a < ORIEL_AXES; a++)
        offset += weight.at[a] * p.tap_bytes[a];
    if (thread_in_block() < most_row_slices)
        shared_at<int>(row_table_at)[thread_in_block()] = offset;
}

template <class T>
struct WeightsProducer {
    const HopperWeightsParams<T> &p;
    int thread;
    WeightsJob job;

    ORIEL_DEVICE void produce_boxes() const {
        PipelineState state = {};
        ORIEL_NO_UNROLL
        for (int number = job.split; number < p.boxes.count; number += p.splits) {
            const Place box = p.boxes.place(number);
            wait_at(state.empty_barrier(), state.parity ^ 1);
            ORIEL_NO_UNROLL
            for (int which = 0; which < WEIGHTS_COPIES; which++)
                bring(which, box, p.pipeline.start + state.slot * p.pipeline.slot_bytes);
            expect_copies(state.full_barrier());
            arrive_as_wave(state.full_barrier());
            state.advance(p.pipeline);
        }
        commit_copies();
        wait_copies<0>(); // A thread must outlive its copies.
    }

    // The waves take `grad` in the other order, so that those with less of the halo get more of it.
    ORIEL_DEVICE void bring(int which, const Place &box, int slot) const {
        const bool is_halo = which == HALO_COPY;
        const BoxCopy<T> &copy = p.copies[which];
        Place first = {box.channel, is_halo ? job.first_input : job.first.sample, {}};
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            first.at[a] = box.at[a] * copy.axis[a].stride + copy.axis[a].start +
                          (is_halo ? job.first.at[a] * p.dilation[a] : 0);
        const BoxBounds bounds = copy.bounds(first);
        if (!is_halo)
            place_windows(slot, bounds);
        const BoxCopier<T> copier = {copy, moved(copy.tensor.data, 1, copy.tensor.offset(first)),
                                     bounds, is_halo ? job.inputs : job.columns, slot};
        copier.copy(is_halo ? thread : thread ^ (copying_threads - hopper_wave_size));
    }

    // A place past the end of `grad` gets a window far below the zeros.
    ORIEL_DEVICE void place_windows(int slot, const BoxBounds &bounds) const {
        ORIEL_NO_UNROLL
        for (int i = thread; i < p.places; i += copying_threads) {
            const ListedPlace window = shared_at<ListedPlace>(p.window_table_at)[i];
            shared_at<int>(slot + p.windows_at)[i] =
                bounds.hold(window.fields) ? slot + window.offset : INT32_MIN;
        }
    }
};

// The consumers take the block's tiers in turn, up to MOST_TIERS each.
template <int COLUMNS, int MOST_TIERS, class T>
struct WeightsConsumer {
    const HopperWeightsParams<T> &p;
    float sums[MOST_TIERS][COLUMNS / 2];
    BiasShare<COLUMNS> bias;
    int rows[MOST_TIERS]; // the slice that the lane names, in bytes from a window's start

    // It leaves the sums in shared memory.
    ORIEL_DEVICE void consume_boxes(int warpgroup, int split, bool adds_bias) {
        const int own_slice = int(threadIdx.x / 32 * 2 + threadIdx.x / 8 % 2);
        ORIEL_UNROLL
        for (int tier = 0; tier < MOST_TIERS; tier++)
            rows[tier] =
                shared_at<int>(row_table_at)[tier * warpgroups * tier_rows / 8 + own_slice];
        dispatch<Multiply, 1, MOST_TIERS>((p.tiers + 1 - warpgroup) / warpgroups, *this, split,
                                          adds_bias);
        sync_some<consumer_threads>(1);
        lay_down(sums, p.tiers);
        bias.lay_down(column_pitch(MOST_TIERS));
    }

    template <int TIERS>
    struct Multiply {
        ORIEL_DEVICE static void run(WeightsConsumer &own, int split, bool adds_bias) {
            own.template multiply<TIERS>(split, adds_bias);
        }
    };

    template <int TIERS>
    ORIEL_DEVICE void multiply(int split, bool adds_bias) {
        PipelineState state = {};
        ORIEL_NO_UNROLL
        for (int number = split; number < p.boxes.count; number += p.splits) {
            const int slot = p.pipeline.start + state.slot * p.pipeline.slot_bytes;
            wait_at(state.full_barrier(), state.parity);
            publish_shared_writes();
            multiply_box<TIERS>(slot);
            if (adds_bias)
                bias.add(p, slot);
            arrive_as_wave(state.empty_barrier());
            state.advance(p.pipeline);
        }
    }

    // Half of the tiers are loaded while the other half are multiplied. The last turn reads one
    // product's windows too many, for which a slot has room.
    template <int TIERS>
    ORIEL_DEVICE void multiply_box(int slot) {
        const int *windows =
            shared_at<int>(slot + p.windows_at) + threadIdx.x % 8 + threadIdx.x / 16 % 2 * 8;
        const Descriptor right = Descriptor::of_many_runs(
            slice_address(shared_at<Slice<T>>(slot)), p.copies[GRAD_COPY].eight_slices_bytes >> 4);
        uint32_t left[TIERS][4];
        int next_window = windows[0];
        assume(p.places > 0); // Without it, ptxas waits for each product.
        ORIEL_NO_UNROLL
        for (int place = 0; place < p.places; place += product_places) {
            const int window = next_window;
            next_window = windows[place + product_places];
            start_products<0, (TIERS + 1) / 2, (TIERS > 1)>(left, window, right.moved(place * 8));
            if (TIERS > 1)
                start_products<(TIERS + 1) / 2, TIERS, 1>(left, window, right.moved(place * 8));
        }
        finish_products<TIERS * COLUMNS / 2>(sums[0]);
    }

    template <int FIRST, int END, int PENDING>
    ORIEL_DEVICE void start_products(uint32_t (*left)[4], int window, uint64_t right) {
        wait_products<PENDING>();
        ORIEL_UNROLL
        for (int tier = FIRST; tier < END; tier++)
            load_transposed_matrices<T>(left[tier],
                                        shared_at<char>(most(window + rows[tier], zeros_at)));
        begin_products();
        ORIEL_UNROLL
        for (int tier = FIRST; tier < END; tier++)
            RegisterProduct<COLUMNS>::template start<T>(sums[tier], left[tier], right);
        commit_products();
    }
};

// Goes from the block's columns to the code for them.
template <class T>
struct WeightsConsumers {
    template <int UNITS>
    struct Columns {
        static constexpr int columns = UNITS * column_unit;
        typedef WeightsConsumer<columns, consumer_tiers(columns), T> Consumer;

        ORIEL_DEVICE static void run(const HopperWeightsParams<T> &p, int warpgroup, int split,
                                     bool adds_bias) {
            Consumer{p, {}, {}, {}}.consume_boxes(warpgroup, split, adds_bias);
        }
    };

    ORIEL_DEVICE static void consume(const HopperWeightsParams<T> &p, int warpgroup) {
        const WeightsJob job(p);
        dispatch<Columns, 1, most_weights_columns / column_unit>(
            p.columns / column_unit, p, warpgroup, job.split, p.wanted_bias && job.has_bias());
        sync_some<consumer_threads>(1);
        WeightsResults<T>(p).store();
    }
};

template <class T>
__global__ void ORIEL_SM90_LAUNCH_BOUNDS(consumer_threads + copying_threads)
    weights_sm90(const ORIEL_SM90_IN_PLACE HopperWeightsParams<T> p) {
#ifdef ORIEL_HAS_SM90A
    if (thread_in_block() == 0)
        store(Shared(), shared_at<T>(zeros_at), Pack<T, 8>{});
    ORIEL_NO_UNROLL
    for (const BoxCopy<T> &copy : p.copies)
        copy.list_places();
    list_windows(p);
    list_row_slices(p);
    open_pipeline(p.pipeline, copying_threads / hopper_wave_size);
    if (!follow_previous_kernel())
        return;
    const int warpgroup = first_thread_of_wave() / warpgroup_threads;
    if (warpgroup >= warpgroups) {
        change_registers<WeightsRegisters::first, WeightsRegisters::producer>();
        WeightsProducer<T>{p, thread_in_block() - consumer_threads, WeightsJob(p)}.produce_boxes();
    } else {
        change_registers<WeightsRegisters::first, WeightsRegisters::consumer>();
        WeightsConsumers<T>::consume(p, warpgroup);
    }
#else
    (void)p;
#endif
}

} // namespace internal
} // namespace oriel

#endif
