// Internal. Single-channel and depthwise convolution with a small window that the compiler knows.
// A thread owns a patch of outputs (march.h). It keeps the weights, and one sum for each window
// that is open along D, in registers, and loads the next plane while it works on this one. A 2D
// problem arrives with H and D swapped, so that the march goes down its rows.
// Memory bounds it up to about 25 taps in f32 and 9 in f16; after that, multiply-adds do.
#ifndef ORIEL_GRID_GRIDWISE_CONV_MARCH_H
#define ORIEL_GRID_GRIDWISE_CONV_MARCH_H

#include <oriel/grid/march.h>

namespace oriel {
namespace internal {

// The window as the march sees it.
template <class Tile>
struct Filter {
    static constexpr int depth = Tile::down_rows ? Tile::window : Tile::depth;
    static constexpr int depth_stride = depth == 1 ? 1 : Tile::stride;
    static constexpr int rows = Tile::down_rows ? 1 : Tile::window;
    static constexpr int row_stride = rows == 1 ? 1 : Tile::stride;
    static constexpr int plane_taps = rows * Tile::window, taps = depth * plane_taps;

    // A block keeps to one channel, so its waves can hold the weights in their own registers.
    static constexpr bool is_uniform = Tile::channels == 0 && !Tile::staged;

    };

template <class Operands>
struct ConvMarchParams {
    MarchParams<Operands> march;
    int channels;
    int block_channels;     // the most that one block's patches cover
    Divider channel_blocks; // where that is one
};

template <class Tile, class T, class Epilogue>
struct ConvMarch {
    typedef SpaceOf<Tile> Space;
    typedef Filter<Tile> Shape;
    static constexpr int channels = Patch<Tile>::channels, width = Patch<Tile>::width;
    static constexpr int span = Patch<Tile>::span, outputs = Tile::rows * width;
    static constexpr int in_rows = (Tile::rows - 1) * Shape::row_stride + Shape::rows;
    static constexpr int stride = Shape::depth_stride, slots = ceil_div(Shape::depth, stride);
    typedef Real<T> Sums[outputs];
    typedef Real<T> Inputs[in_rows][span * channels];
    typedef Real<T> Weights[Shape::taps][channels];

    // `sums` becomes `before` plus one plane of inputs under one plane of weights.
    ORIEL_DEVICE static void add_plane(Sums &sums, const Sums &before, const Inputs &inputs,
                                       const Real<T> (*weights)[channels]) {
        ORIEL_UNROLL
        for (int tap = 0; tap < Shape::plane_taps; tap++) {
            ORIEL_UNROLL
            for (int i = 0; i < outputs; i++) {
                const int r = i / width, column = i % width / channels, c = i % channels;
                const Real<T> x = inputs[r * Shape::row_stride + tap / Tile::window]
                                        [(column * Tile::stride + tap % Tile::window) * channels + c];
                sums[i] = x * weights[tap][c] + (tap == 0 ? before : sums)[i];
            }
        }
    }

    template <class Reader>
    ORIEL_DEVICE static void add_rows(Sums (&sums)[slots], const Sums &bias, Reader &reader, bool wanted) {
        constexpr int pitch = (Tile::window + 3) / 4 * 4;
        ORIEL_UNROLL
        for (int r = 0; r < in_rows; r++) {
            Real<T> x[span];
            ORIEL_UNROLL
            for (int i = 0; i < span; i++)
                x[i] = reader.at(r, i, 0);
            if (Tile::rolling == 1)
                reader.read_row(r, wanted);
            ORIEL_UNROLL
            for (int s = slots - 1; s >= 0; s--) {
                ORIEL_UNROLL
                for (int o = 0; o < Tile::rows; o++) {
                    const int h = r - o;
                    if (h < 0 || h >= Tile::window) continue;
                    Pack<float, 4> w[pitch / 4] = {};
                    ORIEL_UNROLL
                    for (int i = 0; i < pitch / 4; i++)
                        load_if(Shared(), 1, w[i], shared_memory<float>() + (s * Tile::window + h) * pitch + 4 * i);
                    ORIEL_UNROLL
                    for (int i = 0; i < Tile::window * width; i++) {
                        const int t = i / width, c = i % width;
                        sums[s][o * width + c] = x[c + t] * w[t / 4][t % 4] + (h + t > 0 ? sums[s] : s > 0 ? sums[most(s - 1, 0)] : bias)[o * width + c];
                    }
                }
            }
            if (Tile::rolling == 2)
                reader.read_row(r, wanted);
        }
        if (Tile::rolling == 3)
            reader.read(wanted);
    }

    // `get_weights(weights)` is called once the first loads are on their way.
    template <class GetWeights>
    ORIEL_DEVICE static void march(const Convolution<T, Epilogue> &op, const Volume<const T, Space> &input,
                                   const Volume<T, Space> &output, const Place &place, int run,
                                   const GetWeights &get_weights) {
        PlaneReader<T, Tile, in_rows> reader(input, op.axis, place, 0);
        PlaneWriter<T, Tile> writer(output, op.axis, place, run);
        const int planes = Shape::depth == 1 ? 1 : (writer.count[ORIEL_D] - 1) * stride + Shape::depth;
        int step = 0;
        for (; step < slots - 1 && reader.first[ORIEL_D] <= -stride; step++) // padding adds nothing
            reader.advance(stride);
        reader.read(run > 0 && reader.is_inside());

        Weights weights;
        get_weights(weights);
        Sums bias, sums[slots];
        ORIEL_UNROLL
        for (int i = 0; i < outputs; i++)
            bias[i] = i < channels ? op.bias_of(place.channel + i) : bias[i % channels];
        ORIEL_UNROLL
        for (int i = 0; i < slots * outputs; i++)
            sums[i / outputs][i % outputs] = bias[i % outputs];
        if (run == 0)
            return;

        // At each step `sums[s]` is the output that began s steps ago. It moves up a slot as it
        // takes the step's first plane, which costs nothing: a multiply-add names its own target.
        ORIEL_NO_UNROLL
        for (; step * stride < planes; step++) {
            ORIEL_UNROLL
            for (int phase = 0; phase < stride; phase++) {
                if (Tile::rolling) { reader.advance(1); add_rows(sums, bias, reader, reader.is_inside() && step + 1 < planes); } else {
Inputs inputs;
 ORIEL_UNROLL
 for (int i = 0; i < in_rows * span * channels; i++) {
                    const int r = i / (span * channels), at = i % (span * channels);
                    inputs[r][at] = reader.at(r, at / channels, at % channels);
                }
                if (Shape::depth > 1) {
                    reader.advance(1);
                    reader.read(reader.is_inside() && step * stride + phase + 1 < planes);
                }
                ORIEL_UNROLL
                for (int s = slots - 1; s >= 0; s--) {
                    const int tap = s * stride + phase;
                    const Sums &before = phase > 0 ? sums[s] : s > 0 ? sums[most(s - 1, 0)] : bias;
                    if (tap < Shape::depth)
                        add_plane(sums[s], before, inputs, weights + tap * Shape::plane_taps);
                }
                }
if (phase == (Shape::depth - 1) % stride && step >= slots - 1) {
                    apply<outputs>(op.epilogue, sums[slots - 1]);
                    writer.write(sums[slots - 1]);
                }
                if (Shape::depth > 1 && !reader.is_inside()) {
                    reader.fill();
                    keep_branch<0>();
                }
            }
        }
    }
};

// Channels first: the grid goes through one channel's patches in every sample, then the next's.
template <class Tile, class T, class Epilogue>
ORIEL_DEVICE void march_one_channel(const ConvMarchParams<Convolution<T, Epilogue>> &p) {
    typedef ConvMarch<Tile, T, Epilogue> March;
    const Convolution<T, Epilogue> &op = p.march.op;
    const Numbering &patches = p.march.grid.patches;
    int channel = block_in_grid();
    const int patch = p.channel_blocks.take_digit(channel) * block_threads() + thread_in_block();
    Place place = patches.place(patch);
    place.channel = channel;
    const T *filter = op.weight.volume(channel, 0);
    March::march(op, volume_at<SpaceOf<Tile>>(op.input.volume(place.sample, op.input_channel(channel)), op.input.strides),
                 volume_at<SpaceOf<Tile>>(op.output.volume(place.sample, channel), op.output.strides), place,
                 patch < patches.count ? patches.box[ORIEL_D] : 0, [&](typename March::Weights &weights) {
 if (Tile::rolling) {
   for (int i = thread_in_block(); i < Filter<Tile>::taps; i += block_threads())
      shared_memory<float>()[i / Tile::window * ((Tile::window + 3) / 4 * 4) + i % Tile::window] = load_one(Global(), filter + i);
   sync_block();
   return;
 }
 ORIEL_UNROLL
 for (int tap = 0; tap < Filter<Tile>::taps; tap++)
                         weights[tap][0] = load_one(Global(), filter + tap);
                     ORIEL_UNROLL
                     for (int tap = 0; tap < Filter<Tile>::taps; tap++)
                         weights[tap][0] = float_of(wave_uniform(bits_of(weights[tap][0])));
                 });
}

// Otherwise lanes may each want a different filter. Read straight from global memory that would be
// a cache line for each weight, so the block copies its filters to shared memory first.
template <class Tile, class T, class Epilogue>
ORIEL_DEVICE void march_many_channels(const ConvMarchParams<Convolution<T, Epilogue>> &p) {
    typedef ConvMarch<Tile, T, Epilogue> March;
    typedef SpaceOf<Tile> Space;
    constexpr int taps = Filter<Tile>::taps, batch = 8;
    const Convolution<T, Epilogue> &op = p.march.op;
    const MarchGrid &grid = p.march.grid;
    const int first = p.block_channels == p.channels ? 0 : grid.patches.place(first_patch<Tile>(grid)).channel;
    Real<T> *filters = shared_memory<Real<T>>();

    ORIEL_NO_UNROLL
    for (int i = thread_in_block(); i < p.block_channels * taps; i += batch * block_threads()) {
        Pack<T, 1> loaded[batch] = {};
        ORIEL_UNROLL
        for (int j = 0; j < batch; j++) {
            const int at = i + j * block_threads(), channel = first + at / taps;
            load_if(Global(), at < p.block_channels * taps, loaded[j],
                    op.weight.volume(channel < p.channels ? channel : channel - p.channels, 0) + at % taps);
        }
        ORIEL_UNROLL
        for (int j = 0; j < batch; j++)
            if (i + j * block_threads() < p.block_channels * taps)
                filters[i + j * block_threads()] = loaded[j][0];
    }
    if (!Tile::staged) // a staged walk has a barrier of its own
        sync_block();

    walk<Tile>(Space(), p.march, [&](const Volume<const T, Space> &input, const Volume<T, Space> &output, const Place &place) {
        const Real<T> *mine = filters + (place.channel - first + (place.channel < first ? p.channels : 0)) * taps;
        March::march(op, input, output, place, grid.patches.box[ORIEL_D], [&](typename March::Weights &weights) {
            ORIEL_UNROLL
            for (int i = 0; i < taps * March::channels; i++)
                weights[i % taps][i / taps] = mine[i];
        });
    });
}

template <class Tile, class T, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(Tile::threads, Tile::resident_blocks)
    conv_march(const ConvMarchParams<Convolution<T, Epilogue>> p) {
    if (Filter<Tile>::is_uniform)
        march_one_channel<Tile>(p);
    else
        march_many_channels<Tile>(p);
}

} // namespace internal
} // namespace oriel

#endif
