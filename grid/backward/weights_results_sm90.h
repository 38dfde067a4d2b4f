// Internal. How the sums of gridwise_weights_sm90.h leave. They pass through shared memory, so that
// neighbouring threads store neighbouring weights in either layout.
#ifndef ORIEL_GRID_BACKWARD_WEIGHTS_RESULTS_SM90_H
#define ORIEL_GRID_BACKWARD_WEIGHTS_RESULTS_SM90_H

#include <oriel/grid/backward/weights_sm90.h>

namespace oriel {
namespace internal {

// Both the sums and the bias write over the tables and the slots.
ORIEL_DEVICE float *laid_sum(int row, int column, int pitch) {
    return shared_at<float>(zeros_at) + column * pitch + row;
}

// The consumers' waves share the places of a bias in this many parts.
ORIEL_HOST_DEVICE constexpr int bias_parts(int columns) {
    return Pipeline::consumer_waves / (columns > 64 ? 2 : 1);
}

// A thread's share of the bias: two columns, at the places of one part.
template <int COLUMNS>
struct BiasShare {
    static constexpr int parts = bias_parts(COLUMNS), across = consumer_threads / parts;

    float sums[2];

    ORIEL_DEVICE static int column() { return int(threadIdx.x % across * 2); }
    ORIEL_DEVICE static int part() { return int(threadIdx.x / across); }

    template <class T>
    ORIEL_DEVICE void add(const HopperWeightsParams<T> &p, int slot) {
        ORIEL_NO_UNROLL
        for (int first = part(); first < p.places; first += product_places) {
            ORIEL_UNROLL
            for (int place = 0; place < product_places; place += parts) {
                const int slice = slot + p.copies[GRAD_COPY].byte_of(first + place, column() / 8);
                const Pack<T, 2> pair = load<2>(Shared(), shared_at<T>(slice) + column() % 8);
                sums[0] += pair[0];
                sums[1] += pair[1];
            }
        }
    }

    ORIEL_DEVICE void lay_down(int pitch) const {
        if (column() >= COLUMNS)
            return;
        *laid_sum(pitch - spare_rows + part(), column(), pitch) = sums[0];
        *laid_sum(pitch - spare_rows + part(), column() + 1, pitch) = sums[1];
    }
};

// The block has `tiers` in all.
template <int TIERS, int SUMS>
ORIEL_DEVICE void lay_down(const float (&sums)[TIERS][SUMS], int tiers) {
    constexpr int pitch = column_pitch(TIERS);
    float *own = laid_sum(int(threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4),
                          int(threadIdx.x % 4 * 2), pitch);
    ORIEL_UNROLL
    for (int tier = 0; tier < TIERS; tier++, own += warpgroups * tier_rows) {
        if (tier * warpgroups >= tiers)
            return;
        ORIEL_UNROLL
        for (int i = 0; i < SUMS; i++)
            own[(i / 4 * 8 + i % 2) * pitch + i / 2 % 2 * 8] = sums[tier][i];
    }
}

// Takes what has been laid down to global memory.
template <class T>
class WeightsResults {
  public:
    ORIEL_DEVICE explicit WeightsResults(const HopperWeightsParams<T> &params)
        : p(params), job(p) {}

    // All the consumers call this.
    ORIEL_DEVICE void store() const {
        const int items = p.rows.value() * ceil_div(job.columns, run);
        ORIEL_NO_UNROLL
        for (int item = thread_in_block(); item < items; item += consumer_threads)
            store_run(item);
        if (p.wanted_bias && job.has_bias() && thread_in_block() < job.columns)
            store_bias(thread_in_block());
    }

  private:
    static constexpr int run = 32; // the columns of a row that a thread stores

    const HopperWeightsParams<T> &p;
    WeightsJob job;

    // If groups are merged, only the columns of a row's own group are weights.
    ORIEL_DEVICE void store_run(int item) const {
        Place weight = p.stored_rows.place(p.rows.take_digit(item));
        int row = weight.channel;
        bool exists = weight.channel < job.inputs;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++) {
            row += weight.at[a] * p.tap_rows[a];
            weight.at[a] += job.first.at[a];
            exists = exists && weight.at[a] < p.window[a];
        }
        if (!exists)
            return;
        int group = weight.channel + job.first.channel;
        weight.channel = p.own_inputs.take_digit(group);
        const int begin = most(group * p.own_outputs, item * run);
        const int end = least(least((group + 1) * p.own_outputs, (item + 1) * run), job.columns);
        weight.sample = job.first.sample + begin;
        const int64_t at = p.sums.offset(job.split, weight);
        const float *from = laid_sum(row, begin, p.column_pitch);
        if (p.sums.are_real)
            copy_run(reinterpret_cast<float *>(p.sums.weights) + at, from, end - begin);
        else
            copy_run(reinterpret_cast<T *>(p.sums.weights) + at, from, end - begin);
    }

    template <class Stored>
    ORIEL_DEVICE void copy_run(Stored *to, const float *from, int count) const {
        constexpr int batch = 8;
        ORIEL_NO_UNROLL
        for (; count >= batch; count -= batch) {
            float values[batch];
            ORIEL_UNROLL
            for (int i = 0; i < batch; i++, from += p.column_pitch)
                values[i] = *from;
            ORIEL_UNROLL
            for (int i = 0; i < batch; i++, to += p.sums.strides.sample)
                store_one(Global(), to, values[i]);
        }
        ORIEL_NO_UNROLL
        for (; count > 0; count--, from += p.column_pitch, to += p.sums.strides.sample)
            store_one(Global(), to, *from);
    }

    ORIEL_DEVICE void store_bias(int column) const {
        const float *parts = laid_sum(p.column_pitch - spare_rows, column, p.column_pitch);
        float sum = 0;
        ORIEL_NO_UNROLL
        for (int part = 0; part < bias_parts(p.columns); part++)
            sum += parts[part];
        p.sums.put_bias(job.split, job.first.sample + column, sum);
    }
};

} // namespace internal
} // namespace oriel

#endif
