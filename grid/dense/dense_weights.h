// Internal. The weights of a dense convolution (dense.h), in the order that a stage wants them in
// shared memory: by step, then slice, then column, with zeros past the last channel and column.
// Packed weights are those stages one after another, so that staging is a plain copy.
#ifndef ORIEL_GRID_DENSE_DENSE_WEIGHTS_H
#define ORIEL_GRID_DENSE_DENSE_WEIGHTS_H

#include <oriel/grid/dense/dense.h>

namespace oriel {
namespace internal {

template <class T>
struct DenseWeights {
    Tensor<const T> tensor;
    const Slice<T> *packed; // or null
    bool has_whole_slices;  // the tensor's channels are contiguous and aligned
    // Neighbouring threads take neighbouring steps if those are close in the tensor, and then this
    // is the number of steps. Otherwise it is 1, and they take neighbouring columns.
    Divider inner_steps;

    // Reads one of a stage's slices from the tensor, and puts it in its place after `to`.
    template <class Space>
    ORIEL_DEVICE void gather(const DenseCut &cut, const ColumnBlock &columns, int stage, int number,
                             Slice<T> *to) const {
        constexpr int depth = Slice<T>::depth;
        const int odd_column = number % 2; // so that two threads fill a sector
        number /= 2;
        int step = inner_steps.take_digit(number);
        const int half = number % step_slices;
        number = number / step_slices * 2 + odd_column;
        const int column = cut.columns.take_digit(number);
        step += number;

        const Tap start = cut.start_of(stage), tap = cut.steps.tap(step);
        const int first = (start.chunk + tap.chunk) * chunk_depth<T>() + half * depth;
        const int count = column < columns.count ? cut.depth() - first : 0;
        Place place = {columns.first + least(column, columns.count - 1), 0, {}};
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            place.at[a] = start.at[a] + tap.at[a];
        const T *filter = tensor.at(place);

        Pack<T, depth> slice = {};
        if (has_whole_slices) {
            load_if(Global(), count > 0, slice, filter + first);
            slice = as_operand(slice);
        } else {
            const Groups &groups = read_afresh(cut.groups);
            const int skipped = groups.skipped_by(columns.group, place.sample);
            Pack<T, 1> elements[depth] = {};
            ORIEL_UNROLL
            for (int i = 0; i < depth; i++) {
                int channel = first + i;
                const int folded = cut.folded_taps.take_digit(channel);
                channel -= skipped;
                load_if(Global(),
                        i < count && is_within(channel, groups.own_inputs) &&
                            folded >= cut.live_taps.begin && folded < cut.live_taps.end,
                        elements[i],
                        filter + channel * tensor.strides.channel +
                            (folded - cut.live_taps.begin) * tensor.strides.axis[ORIEL_W]);
            }
            slice = joined(elements);
        }
        store(Space(), to[(step * step_slices + half) * cut.columns.value() + column].values,
              slice);
    }

    ORIEL_DEVICE const Slice<T> *packed_stage(const DenseCut &cut, const Job &job,
                                              int stage) const {
        return packed + (job.columns.number * cut.stage_count.value() + stage) * cut.stage_slices();
    }

    // One weight of a merged group. The tap's channel counts within the output's own group.
    ORIEL_DEVICE const T *element(const DenseCut &cut, const Job &job, int output,
                                  Place tap) const {
        tap.sample = output;
        if (!packed)
            return tensor.at(tap);
        int stage = 0, step = 0;
        const auto add_digit = [&](const Divider &stages, const Divider &steps, int at) {
            step = step * steps.value() + steps.take_digit(at);
            stage = stage * stages.value() + at;
        };
        const int channel = cut.groups.skipped_by(job.columns.group, output) + tap.channel;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            add_digit(cut.stages.along[a], cut.steps.along[a], tap.at[a]);
        add_digit(cut.stages.chunks, cut.steps.chunks, channel / chunk_depth<T>());
        const int slice = step * step_slices + channel / Slice<T>::depth % step_slices;
        return packed_stage(cut, job,
                            stage)[slice * cut.columns.value() + output - job.columns.first]
                   .values +
               channel % Slice<T>::depth;
    }

    // THREADS threads bring a stage to shared memory, perhaps by asynchronous copies.
    template <int THREADS>
    ORIEL_DEVICE void stage(const DenseCut &cut, const Job &job, int stage, int thread,
                            Slice<T> *to) const {
        compute_now(thread);
        ORIEL_NO_UNROLL
        for (int i = thread; i < cut.stage_slices(); i += THREADS) {
            if (packed)
                copy_async<16>(to + i, packed_stage(cut, job, stage) + i);
            else
                gather<Shared>(cut, job.columns, stage, i, to);
        }
    }
};

constexpr int packing_threads = 256;

template <class T>
struct PackingParams {
    DenseCut cut;
    DenseWeights<T> weights;
    Slice<T> *packed;
    Divider stage_slices;
    int slices;
};

// A thread for each slice.
template <class T>
__global__ void __launch_bounds__(packing_threads) pack_weights(const PackingParams<T> p) {
    int block = block_in_grid() * packing_threads + thread_in_block();
    if (!follow_previous_kernel() || block >= p.slices)
        return;
    const int number = p.stage_slices.take_digit(block);
    Slice<T> *to = p.packed + block * p.stage_slices.value();
    const int stage = p.cut.stage_count.take_digit(block);
    p.weights.template gather<Global>(p.cut, ColumnBlock::of(p.cut, block), stage, number, to);
}

} // namespace internal
} // namespace oriel

#endif
