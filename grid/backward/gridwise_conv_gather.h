// Internal. The data gradient of any convolution with plain multiply-adds, and no shared memory. A
// thread owns a run of inputs along W, and visits only the windows that hold them, so a stride
// costs no multiplications by inserted zeros. Its instructions bound it.
#ifndef ORIEL_GRID_BACKWARD_GRIDWISE_CONV_GATHER_H
#define ORIEL_GRID_BACKWARD_GRIDWISE_CONV_GATHER_H

#include <oriel/grid/backward/holders.h>
#include <oriel/grid/backward/row_results.h>

namespace oriel {
namespace internal {

struct ConvGatherTile {
    static constexpr int run = 4, rows = 1, channels = 1;
};

template <class T, class Epilogue>
struct ConvGatherParams {
    OutputStage<T, Epilogue> stage;
    Stepped<const T> grad, weight;
    Holders axis[ORIEL_AXES];
    Numbering items;
    Divider group_inputs;
    int group_outputs;

    // Adds what one channel of the gradient gives to the run of inputs from `place` on.
    template <int RUN>
    ORIEL_DEVICE void add_channel(const Place &place, const T *grads, const T *weights,
                                  Real<T> (&sums)[RUN]) const {
        axis[ORIEL_D].each(place.at[ORIEL_D], [&](int d, int tap_plane) {
            axis[ORIEL_H].each(place.at[ORIEL_H], [&](int h, int tap_row) {
                const T *grad_row = row_of(grad, grads, d, h),
                        *weight_row = row_of(weight, weights, tap_plane, tap_row);
                ORIEL_UNROLL
                for (int i = 0; i < RUN; i++)
                    axis[ORIEL_W].each(place.at[ORIEL_W] + i, [&](int w, int tap) {
                        sums[i] += load_one(Global(), grad.along(ORIEL_W, w, grad_row)) *
                                   load_one(Global(), weight.along(ORIEL_W, tap, weight_row));
                    });
            });
        });
    }

  private:
    ORIEL_DEVICE static const T *row_of(const Stepped<const T> &tensor, const T *volume, int d,
                                        int h) {
        return tensor.along(ORIEL_H, h, tensor.along(ORIEL_D, d, volume));
    }
};

template <class Tile, class T, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(gathering_threads, 2)
    conv_gather(const ConvGatherParams<T, Epilogue> p) {
    const int item = block_in_grid() * gathering_threads + thread_in_block();
    if (!follow_previous_kernel() || item >= p.items.count)
        return;
    const Place place = p.items.place(item);
    int group = place.channel;
    const int channel = p.group_inputs.take_digit(group);
    Real<T> sums[Tile::run] = {};
    ORIEL_NO_UNROLL
    for (int k = group * p.group_outputs; k < (group + 1) * p.group_outputs; k++)
        p.add_channel(place, p.grad.volume(place.sample, k), p.weight.volume(k, channel), sums);
    store_along_row<Tile::run>(p.stage, place, p.axis[ORIEL_W].in, sums);
}

} // namespace internal
} // namespace oriel

#endif
