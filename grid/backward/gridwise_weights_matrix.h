// Internal. The gradient of the weights as a matrix product, whose depth is the places of `grad`. A
// block's columns are output channels, and its rows are some input channels at each of a box of
// taps. It goes through boxes of `grad`. For each it stages that box and the halo of the input,
// once for all its taps, and then multiplies. A wave owns three tiles' rows and all the columns.
// The loads from shared memory bound it.
#ifndef ORIEL_GRID_BACKWARD_GRIDWISE_WEIGHTS_MATRIX_H
#define ORIEL_GRID_BACKWARD_GRIDWISE_WEIGHTS_MATRIX_H

#include <oriel/grid/backward/place_slices.h>
#include <oriel/grid/backward/weight_sums.h>
#include <oriel/grid/dense/crosswise.h>

namespace oriel {
namespace internal {

// 288 rows are nine taps of 32 channels.
constexpr int weights_threads = 192, weights_tiers = 3,
              weights_rows = weights_threads / 2 * weights_tiers;

// The places of a box are padded to a multiple of the deepest form's depth.
constexpr int weights_step = 16;

// As many rows as a slice has channels.
struct RowSlice {
    int64_t target; // the offset of the first row's sum in the first column
    int offset;     // in the halo, in elements, from the first tap of a window
    int rows;       // how many exist
};

// Along one axis, the halo's places lie `spacing` apart in the input. From one output to the next
// is `step` of them, and from one tap to the next `tap_step`.
struct HaloAxis {
    int spacing, step, tap_step, pitch;
};

// The first slice of shared memory holds zeros, which the places past the end of `grad` read.
template <class T>
struct WeightsMatrixParams {
    WeightTerms<T> terms;
    WeightSums<T> sums;
    const char *wanted_bias; // the caller's pointer, even if the sums go to the workspace

    // A block's number is, from the fastest digit: its rows, its columns, its group and its split.
    Numbering row_boxes; // boxes of input channels and taps; its samples are the other digits
    Divider column_blocks, groups;
    int group_inputs, group_outputs, splits;
    Numbering row_slices; // within a block

    Numbering boxes;                   // of `grad`, with the samples as channels
    Numbering box_places, halo_places; // likewise, within a box
    int samples, sample_pitch;
    HaloAxis halo[ORIEL_AXES];
    PlaceSlices inputs, grads;
    int sources_at, rows_at, windows_at; // the tables, in bytes into shared memory
};

template <class T, int COLUMNS>
class WeightsBlock {
  public:
    typedef float Sums[weights_tiers][COLUMNS / tile_columns][tile_sums];

    int split;

    ORIEL_DEVICE explicit WeightsBlock(const WeightsMatrixParams<T> &params)
        : p(params), first(p.row_boxes.place(block_in_grid())) {
        split = first.sample;
        const int column = p.column_blocks.take_digit(split) * COLUMNS;
        group = p.groups.take_digit(split);
        columns = least(p.group_outputs - column, COLUMNS);
        first.sample = group * p.group_outputs + column;
    }

    ORIEL_DEVICE void list_rows() const {
        const int number = thread_in_block();
        if (number == 0)
            store(Shared(), shared_memory<T>(), Pack<T, depth>{});
        if (number >= weights_rows / depth)
            return;
        Place weight = p.row_slices.place(number < p.row_slices.count ? number : 0);
        int offset = p.inputs.start + weight.channel / depth * p.inputs.pitch;
        bool exists = number < p.row_slices.count;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++) {
            offset += weight.at[a] * p.halo[a].tap_step * p.halo[a].pitch;
            weight.at[a] += first.at[a];
            exists = exists && weight.at[a] < p.terms.axis[a].window;
        }
        weight.sample = first.sample;
        weight.channel += first.channel;
        shared_at<RowSlice>(p.rows_at)[number] = {p.sums.offset(split, weight), offset * depth,
                                                  exists ? p.group_inputs - weight.channel : 0};
    }

    // Where each place of the halo, and then of the box, lies in its tensor.
    ORIEL_DEVICE void list_sources(const Place &box) const {
        int64_t *sources = shared_at<int64_t>(p.sources_at);
        for (int i = thread_in_block(); i < p.halo_places.count; i += weights_threads) {
            Place place = p.halo_places.place(i);
            place = {box.channel + place.channel,
                     0,
                     {place.at[ORIEL_D], place.at[ORIEL_H], place.at[ORIEL_W]}};
            bool exists = place.sample < p.samples;
            ORIEL_UNROLL
            for (int a = 0; a < ORIEL_AXES; a++) {
                const Axis &axis = p.terms.axis[a];
                place.at[a] =
                    p.terms.maps[a].source(axis.start(box.at[a]) + first.at[a] * axis.dilation +
                                           place.at[a] * p.halo[a].spacing);
                exists = exists && is_within(place.at[a], axis.in);
            }
            sources[i] = exists ? p.terms.input.offset(place) : -1;
        }
        sources += p.halo_places.count;
        for (int i = thread_in_block(); i < p.grads.places.value(); i += weights_threads) {
            Place place = p.box_places.place(i);
            bool exists = place.sample == 0 && box.channel + place.channel < p.samples;
            place.sample = box.channel + place.channel;
            place.channel = 0;
            ORIEL_UNROLL
            for (int a = 0; a < ORIEL_AXES; a++) {
                place.at[a] += box.at[a];
                exists = exists && place.at[a] < p.terms.axis[a].out;
            }
            sources[i] = exists ? p.terms.grad.offset(place) : -1;
        }
    }

    // Where in the halo the window of each place starts. The sign is left for `stage` to set.
    ORIEL_DEVICE void list_windows() const {
        for (int i = thread_in_block(); i < p.grads.places.value(); i += weights_threads) {
            const Place place = p.box_places.place(i);
            int offset = place.channel * p.sample_pitch;
            ORIEL_UNROLL
            for (int a = 0; a < ORIEL_AXES; a++)
                offset += place.at[a] * p.halo[a].step * p.halo[a].pitch;
            shared_at<int>(p.windows_at)[i] = offset * depth;
        }
    }

    ORIEL_DEVICE void stage() const {
        const int64_t *sources = shared_at<int64_t>(p.sources_at),
                      *grad_sources = sources + p.halo_places.count;
        const Stepped<const T> &input = p.terms.input, &grad = p.terms.grad;
        p.inputs.template stage<weights_threads>(
            input.volume(0, group * p.group_inputs + first.channel), int(input.channel),
            p.group_inputs - first.channel, sources, p.terms.pad_value);
        p.grads.template stage<weights_threads>(grad.volume(0, first.sample), int(grad.channel),
                                                columns, grad_sources, 0);
        ORIEL_NO_UNROLL
        for (int i = thread_in_block(); i < p.grads.places.value(); i += weights_threads) {
            int &window = shared_at<int>(p.windows_at)[i];
            window = grad_sources[i] < 0 ? window | INT32_MIN : window & INT32_MAX;
        }
    }

    struct Multiply {
        const WeightsMatrixParams<T> &p;
        Sums &sums;

        template <class Form>
        ORIEL_DEVICE void operator()(Form) const {
            typedef Crosswise<Form> Lanes;
            const int lane = lane_in_wave();
            int rows[weights_tiers][Lanes::rows], starts[Lanes::columns];
            ORIEL_UNROLL
            for (int i = 0; i < weights_tiers * Lanes::rows; i++) {
                const int row = first_row(i / Lanes::rows) + Lanes::row(lane, i % Lanes::rows);
                rows[i / Lanes::rows][i % Lanes::rows] =
                    shared_at<RowSlice>(p.rows_at)[row / depth].offset + row % depth;
            }
            ORIEL_UNROLL
            for (int i = 0; i < Lanes::columns; i++)
                starts[i] = grad_offset(p, Lanes::column(lane, i), Lanes::right_step(lane, 0));

            const T *cells = shared_memory<T>();
            ORIEL_NO_UNROLL
            for (int place = 0; place < p.grads.places.value(); place += Form::depth) {
                int windows[Lanes::steps];
                ORIEL_UNROLL
                for (int i = 0; i < Lanes::steps; i++)
                    windows[i] = shared_at<int>(p.windows_at)[place + Lanes::left_step(lane, i)];
                typename Form::Left left[weights_tiers];
                ORIEL_UNROLL
                for (int r = 0; r < weights_tiers; r++)
                    left[r] = Lanes::template left<typename Form::Left>([&](int line, int i) {
                        return cells + most(windows[i] + rows[r][line], 0);
                    });
                ORIEL_UNROLL
                for (int c = 0; c < COLUMNS / tile_columns; c++) {
                    const T *tile = cells + c * tile_columns * p.grads.pitch + place * depth;
                    const typename Form::Right right = Lanes::template right<typename Form::Right>(
                        [&](int line, int i) { return tile + starts[line] + i * depth; });
                    ORIEL_UNROLL
                    for (int r = 0; r < weights_tiers; r++)
                        Form::multiply(sums[r][c], left[r], right);
                }
            }
        }
    };

    ORIEL_DEVICE void multiply(Sums &sums) const {
        if (first_row(0) < p.row_slices.count * depth)
            with_form<T>(Multiply{p, sums});
    }

    // Of the blocks that stage the same columns, the first adds them up for the bias.
    ORIEL_DEVICE bool has_bias() const {
        return (first.channel | first.at[ORIEL_D] | first.at[ORIEL_H] | first.at[ORIEL_W]) == 0;
    }

    ORIEL_DEVICE void add_bias(float &sum) const {
        const int thread = thread_in_block();
        for (int place = thread / COLUMNS; place < p.grads.places.value();
             place += weights_threads / COLUMNS)
            sum += load_one(Shared(), shared_memory<T>() + grad_offset(p, thread % COLUMNS, place));
    }

    // The whole block calls this, once no thread reads the staged operands.
    ORIEL_DEVICE void store_bias(float sum) const {
        float *parts = shared_memory<float>();
        parts[thread_in_block()] = sum;
        sync_block();
        if (thread_in_block() >= columns)
            return;
        for (int part = COLUMNS; part < weights_threads; part += COLUMNS)
            sum += parts[thread_in_block() + part];
        p.sums.put_bias(split, first.sample + thread_in_block(), sum);
    }

    ORIEL_DEVICE void store_weights(const Sums &sums) const {
        ORIEL_UNROLL
        for (int i = 0; i < weights_tiers * tile_sums; i++) {
            const Cell cell = crosswise_cell_of<T>(i % tile_sums);
            const int row = first_row(i / tile_sums) + cell.row;
            const RowSlice slice = shared_at<RowSlice>(p.rows_at)[row / depth];
            const int64_t target = slice.target + row % depth * p.sums.strides.channel;
            ORIEL_UNROLL
            for (int c = 0; c < COLUMNS / tile_columns; c++) {
                const int column = c * tile_columns + cell.column;
                if (row % depth < slice.rows && column < columns)
                    p.sums.put_weight(target + column * p.sums.strides.sample,
                                      sums[i / tile_sums][c][i % tile_sums]);
            }
        }
    }

  private:
    static constexpr int depth = Slice<T>::depth;

    const WeightsMatrixParams<T> &p;
    Place first; // of the block's weights
    int group, columns;

    ORIEL_DEVICE static int first_row(int tier) {
        return (thread_in_block() / wave_size() * weights_tiers + tier) * tile_rows();
    }

    ORIEL_DEVICE static int grad_offset(const WeightsMatrixParams<T> &p, int column, int place) {
        return (p.grads.start + column / depth * p.grads.pitch + place) * depth + column % depth;
    }
};

constexpr int weights_resident_blocks(int columns) {
    return columns > 16 ? 2 : 3;
}

template <class T, int COLUMNS>
__global__ void ORIEL_LAUNCH_BOUNDS(weights_threads, weights_resident_blocks(COLUMNS))
    weights_matrix(const WeightsMatrixParams<T> params) {
    if (!follow_previous_kernel())
        return;
    const auto &p = read_when_needed(params);
    const WeightsBlock<T, COLUMNS> block(p);
    block.list_rows();
    block.list_windows();
    typename WeightsBlock<T, COLUMNS>::Sums sums = {};
    float bias = 0;
    ORIEL_NO_UNROLL
    for (int box = block.split; box < p.boxes.count; box += p.splits) {
        block.list_sources(p.boxes.place(box));
        sync_block();
        block.stage();
        sync_block();
        block.multiply(sums);
        if (p.wanted_bias && block.has_bias())
            block.add_bias(bias);
    }
    block.store_weights(sums);
    sync_block();
    if (block.has_bias())
        block.store_bias(bias);
}

} // namespace internal
} // namespace oriel

#endif
