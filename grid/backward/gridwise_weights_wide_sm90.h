// Internal. The gradient of the weights of wide (many-channel) layers on Hopper, as a plain matrix
// product of operands that TMA copies. A block's rows are 128 output channels, and its columns are
// up to 256 of the input channels of one tap after another. The depth is the places of all the
// samples, which im2col numbers straight through, so any plane fills its stages. With channels
// first there is no window along W, and a stage is part of one row.
//
// Two warpgroups multiply, and a third fetches. In TF32 that one also turns the panels, if their
// channels are last. By count, the matrix unit or the L2 bounds it, and in TF32 shared memory.
#ifndef ORIEL_GRID_BACKWARD_GRIDWISE_WEIGHTS_WIDE_SM90_H
#define ORIEL_GRID_BACKWARD_GRIDWISE_WEIGHTS_WIDE_SM90_H

#include <oriel/grid/backward/wide_weights_panels.h>
#include <oriel/grid/common/dispatch.h>

namespace oriel {
namespace internal {

// The panels from slice `first` on. They are transposed if their rows are places.
template <bool IS_TRANSPOSED>
struct PanelOperand {
    static constexpr bool is_transposed = IS_TRANSPOSED;

    uint32_t first;

    ORIEL_DEVICE uint64_t at(int step) const {
        constexpr int unit_slices = WideWeightsTile::unit_bytes / 16;
        return IS_TRANSPOSED ? Descriptor::of_many_runs(first, unit_slices)
                                   .moved(step * unit_slices / WideWeightsTile::steps)
                             : Descriptor::of_rows(first).moved(step * step_slices);
    }
};

struct OperandOfOnes {
    static constexpr bool is_transposed = false;

    ORIEL_DEVICE static uint64_t at(int /*step*/) {
        const uint32_t first = shared_address(shared_at<char>(WideWeightsTile::ones_at)) / 16;
        return Descriptor::of(first, 8, 16).moved(0);
    }
};

template <class T>
class WideWeightsConsumer : WideWeightsTile {
  public:
    ORIEL_DEVICE WideWeightsConsumer(const WideWeightsParams<T> &params, int own_warpgroup)
        : p(params), job(p), warpgroup(own_warpgroup) {}

    ORIEL_DEVICE void consume() const {
        if (job.first_row + warpgroup * unit >= p.out_channels)
            return pass_stages();
        dispatch<Multiply, 1, most_units>(p.column_units, *this);
        sync_wave();
        store_weights();
    }

  private:
    static constexpr int wave_rows = 16, bias_columns = 16;

    const WideWeightsParams<T> &p;
    WideWeightsJob job;
    int warpgroup;

    ORIEL_DEVICE static int first_row_of_wave() {
        return thread_in_block() / hopper_wave_size * wave_rows;
    }

    // The tray takes the place of the slots, so the consumers first wait for each other.
    ORIEL_DEVICE static void clear_slots() { sync_some<warpgroups * warpgroup_threads>(1); }

    ORIEL_DEVICE void wait_for_stage(const PipelineState &state) const {
        wait_at(p.are_panels_turned() ? turned_barrier(state.slot) : state.full_barrier(),
                state.parity);
    }

    // For a consumer that has no rows.
    ORIEL_DEVICE void pass_stages() const {
        PipelineState state = {};
        ORIEL_NO_UNROLL
        for (int stage = job.split; stage < p.stages; stage += p.splits) {
            wait_for_stage(state);
            arrive_as_wave(state.empty_barrier());
            state.advance(p.pipeline);
        }
        clear_slots();
    }

    template <int UNITS>
    struct Multiply {
        ORIEL_DEVICE static void run(const WideWeightsConsumer &own) {
            if (is_tf32(T()) || own.p.has_channels_first)
                own.template multiply<UNITS, false>();
            else
                own.template multiply<UNITS, true>();
        }
    };

    // It leaves the sums in the tray. The block that has the first columns also multiplies its rows
    // by ones, which gives the bias. A slot is given back only once the next is under way, so that
    // the matrix unit always has work.
    template <int UNITS, bool TRANSPOSES>
    ORIEL_DEVICE void multiply() const {
        const bool adds_bias = p.wanted_bias && job.first_panel == 0;
        float sums[UNITS * unit / 2] = {}, bias[bias_columns / 2] = {};
        PipelineState state = {}, previous = {};
        assume(job.split < p.stages); // Without it, ptxas waits for each product.
        ORIEL_NO_UNROLL
        for (int stage = job.split; stage < p.stages; stage += p.splits) {
            const PanelOperand<TRANSPOSES> own_rows = operand<TRANSPOSES>(state, warpgroup);
            wait_for_stage(state);
            if (adds_bias)
                start_products<bias_columns>(bias, own_rows, OperandOfOnes());
            start_products<UNITS * unit>(sums, own_rows, operand<TRANSPOSES>(state, p.row_units));
            wait_products<1>();
            if (stage > job.split)
                arrive_as_wave(previous.empty_barrier());
            previous = state;
            state.advance(p.pipeline);
        }
        finish_products<UNITS * unit / 2>(sums);
        finish_products<bias_columns / 2>(bias);
        if (adds_bias)
            store_bias(bias);
        clear_slots();
        lay_down<UNITS>(sums);
    }

    template <bool TRANSPOSES>
    ORIEL_DEVICE PanelOperand<TRANSPOSES> operand(const PipelineState &state,
                                                  int first_unit) const {
        return {slice_address(state.contents<T>(p.pipeline)) + first_unit * unit_bytes / 16};
    }

    template <int COLUMNS, class Left, class Right>
    ORIEL_DEVICE static void start_products(float *sums, const Left &left, const Right &right) {
        begin_products();
        ORIEL_UNROLL
        for (int step = 0; step < steps; step++)
            Product<COLUMNS>::template start<T, Left::is_transposed, Right::is_transposed>(
                sums, left.at(step), right.at(step), true);
        commit_products();
    }

    ORIEL_DEVICE void store_bias(const float *bias) const {
        ORIEL_UNROLL
        for (int half = 0; half < 2; half++) {
            const int row = job.first_row + first_row_of_wave() + lane_in_wave() / 4 + 8 * half;
            if (lane_in_wave() % 4 == 0 && row < p.out_channels)
                p.sums.put_bias(job.split, row, bias[2 * half]);
        }
    }

    template <int UNITS>
    ORIEL_DEVICE static void lay_down(const float *sums) {
        constexpr int pitch = tray_pitch(UNITS);
        float *own = shared_at<float>(slots_at) +
                     (first_row_of_wave() + lane_in_wave() / 4) * pitch + lane_in_wave() % 4 * 2;
        ORIEL_UNROLL
        for (int i = 0; i < UNITS * unit / 2; i += 2)
            store_packs<2, 2>(Shared(), own + i / 2 % 2 * 8 * pitch + i / 4 * 8, sums + i);
    }

    // A wave takes its own rows from the tray, with its lanes along the columns.
    ORIEL_DEVICE void store_weights() const {
        constexpr int pack = full_pack<float>(), side = WeightsPanel<T>::side;
        const int pitch = tray_pitch(p.column_units);
        ORIEL_NO_UNROLL
        for (int column = lane_in_wave() * pack; column < p.column_units * unit;
             column += hopper_wave_size * pack) {
            Place weight = p.panels.place(job.first_panel + column / side);
            weight.channel += column % side;
            if (weight.sample > 0 || weight.channel >= p.in_channels)
                continue;
            weight.sample = job.first_row + first_row_of_wave();
            store_rows(shared_at<float>(slots_at) + first_row_of_wave() * pitch + column, pitch,
                       p.sums.offset(job.split, weight),
                       least(p.out_channels - weight.sample, +wave_rows));
        }
    }

    ORIEL_DEVICE void store_rows(const float *from, int pitch, int64_t at, int count) const {
        constexpr int batch = 4, pack = full_pack<float>();
        ORIEL_NO_UNROLL
        for (; count > 0; count -= batch) {
            Pack<float, pack> packs[batch];
            ORIEL_UNROLL
            for (int i = 0; i < batch; i++, from += pitch)
                packs[i] = load<pack>(Shared(), from);
            ORIEL_UNROLL
            for (int i = 0; i < batch; i++, at += p.sums.strides.sample)
                if (i < count)
                    p.sums.put_weights(at, packs[i]);
        }
    }
};

// The whole block calls this.
template <class T>
ORIEL_DEVICE void open_wide_weights(const WideWeightsParams<T> &p) {
    typedef WideWeightsTile Tile;
    const int thread = thread_in_block();
    if (thread == block_threads() - 1) {
        prefetch_map(p.grad_map);
        prefetch_map(p.input_map);
    }
    if (thread < p.pipeline.slots)
        create_barrier(turned_barrier(thread), Tile::producer_waves);
    if (thread < (Tile::slots_at - Tile::ones_at) / 16) {
        store(Shared(), shared_at<Slice<T>>(Tile::ones_at)[thread].values, filler_of<T>(1));
        publish_shared_writes();
    }
    open_pipeline(p.pipeline, Tile::producer_waves);
}

template <class T>
__global__ void ORIEL_SM90_LAUNCH_BOUNDS(WideWeightsTile::threads)
    weights_wide_sm90(const ORIEL_SM90_IN_PLACE WideWeightsParams<T> p) {
#ifdef ORIEL_HAS_SM90A
    open_wide_weights(p);
    if (!follow_previous_kernel())
        return;
    const int wave = first_thread_of_wave() / hopper_wave_size;
    if (wave < Pipeline::consumer_waves)
        WideWeightsConsumer<T>(p, first_thread_of_wave() / warpgroup_threads).consume();
    else
        PanelProducer<T>(p, wave - Pipeline::consumer_waves).produce_stages();
#else
    (void)p;
#endif
}

} // namespace internal
} // namespace oriel

#endif
