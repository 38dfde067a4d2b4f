// Internal. How the sums of gridwise_weights_sm90.h leave. They pass through shared memory, so that
// neighbouring threads store neighbouring weights in either layout.
#ifndef ORIEL_GRID_BACKWARD_WEIGHTS_RESULTS_SM90_H
#define ORIEL_GRID_BACKWARD_WEIGHTS_RESULTS_SM90_H

#include <oriel/grid/backward/weights_sm90.h>

namespace oriel {
namespace internal {

// A consumer's share of the bias: two columns, at every `parts`th place.
template <class Tile>
struct BiasShare {
    static constexpr int waves_across = ceil_div(Tile::columns, 64);
    static constexpr int parts = Pipeline::consumer_waves / waves_across;

    float sums[2];

    ORIEL_DEVICE static int column() { return int(threadIdx.x % (32 * waves_across) * 2); }
    ORIEL_DEVICE static int part() { return int(threadIdx.x / (32 * waves_across)); }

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
};

template <class Tile, class T>
class WeightsResults {
  public:
    typedef float Sums[Tile::patches][Tile::columns / 2];

    // All the consumers call this. It writes over the tables and the slots.
    ORIEL_DEVICE static void store(const HopperWeightsParams<T> &p, const Sums &sums,
                                   const BiasShare<Tile> &bias) {
        sync_some<consumer_threads>(1);
        lay_down(p, sums, bias);
        sync_some<consumer_threads>(1);
        const WeightsJob job(p, Tile::columns);
        const int items = p.rows.value() * ceil_div(job.columns, run);
        ORIEL_NO_UNROLL
        for (int item = thread_in_block(); item < items; item += consumer_threads)
            store_run(p, job, item);
        if (p.wanted_bias && job.has_bias() && thread_in_block() < job.columns)
            store_bias(p, job);
    }

    static constexpr int pitch = warpgroups * Tile::patches * patch_rows + spare_rows;
    static constexpr int shared_bytes = zeros_at + Tile::columns * pitch * int(sizeof(float));

  private:
    static constexpr int run = 32; // the columns of a row that a thread stores
    static constexpr int bias_row = pitch - spare_rows;

    ORIEL_DEVICE static float *cell(int row, int column) {
        return shared_at<float>(zeros_at) + column * pitch + row;
    }

    ORIEL_DEVICE static void lay_down(const HopperWeightsParams<T> &p, const Sums &sums,
                                      const BiasShare<Tile> &bias) {
        float *own = cell(int(threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4), threadIdx.x % 4 * 2);
        ORIEL_UNROLL
        for (int patch = 0; patch < Tile::patches; patch++) {
            if (patch * warpgroups >= p.patches)
                break;
            ORIEL_UNROLL
            for (int i = 0; i < Tile::columns / 2; i++)
                own[(i / 4 * 8 + i % 2) * pitch + patch * warpgroups * patch_rows + i / 2 % 2 * 8] =
                    sums[patch][i];
        }
        if (bias.column() < Tile::columns) {
            *cell(bias_row + bias.part(), bias.column()) = bias.sums[0];
            *cell(bias_row + bias.part(), bias.column() + 1) = bias.sums[1];
        }
    }

    // In a bundle, only the columns of a row's own group are weights.
    ORIEL_DEVICE static void store_run(const HopperWeightsParams<T> &p, const WeightsJob &job,
                                       int item) {
        Place weight = p.stored_rows.place(p.rows.take_digit(item));
        int row = weight.channel;
        bool exists = weight.channel < job.inputs;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++) {
            row += weight.at[a] * p.tap_rows[a];
            weight.at[a] += job.first.at[a];
            exists = exists && weight.at[a] < p.window[a];
        }
        int group = weight.channel + job.first.channel;
        weight.channel = p.group_inputs.take_digit(group);
        const int begin = most(group * p.group_outputs, item * run);
        const int end = least(least((group + 1) * p.group_outputs, (item + 1) * run), job.columns);
        if (!exists)
            return;
        weight.sample = job.first.sample + begin;
        const int64_t at = p.sums.offset(job.split, weight);
        if (p.sums.are_real)
            copy_run<float>(p, at, cell(row, begin), end - begin);
        else
            copy_run<T>(p, at, cell(row, begin), end - begin);
    }

    template <class Stored>
    ORIEL_DEVICE static void copy_run(const HopperWeightsParams<T> &p, int64_t at,
                                      const float *from, int count) {
        constexpr int batch = 8;
        Stored *to = reinterpret_cast<Stored *>(p.sums.weights) + at;
        ORIEL_NO_UNROLL
        for (; count >= batch; count -= batch, from += batch * pitch) {
            float values[batch];
            ORIEL_UNROLL
            for (int i = 0; i < batch; i++)
                values[i] = from[i * pitch];
            ORIEL_UNROLL
            for (int i = 0; i < batch; i++, to += p.sums.strides.sample)
                store_one(Global(), to, values[i]);
        }
        ORIEL_NO_UNROLL
        for (; count > 0; count--, from += pitch, to += p.sums.strides.sample)
            store_one(Global(), to, *from);
    }

    ORIEL_DEVICE static void store_bias(const HopperWeightsParams<T> &p, const WeightsJob &job) {
        float sum = 0;
        ORIEL_UNROLL
        for (int part = 0; part < BiasShare<Tile>::parts; part++)
            sum += *cell(bias_row + part, thread_in_block());
        p.sums.put_bias(job.split, job.first.sample + thread_in_block(), sum);
    }
};

} // namespace internal
} // namespace oriel

#endif
