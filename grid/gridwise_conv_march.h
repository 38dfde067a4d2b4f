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

template <class Tile>
struct Filter {
    static constexpr int rows = Tile::depth == 1 ? 1 : Tile::window;
    static constexpr int row_stride = Tile::depth == 1 ? 1 : Tile::stride;
    static constexpr int plane_taps = rows * Tile::window, taps = Tile::window * plane_taps;
};

template <class Operands>
struct ConvMarchParams {
    MarchParams<Operands> march;
    int channels;
    int block_channels; // the most that one block's patches cover
};

template <class Tile, class T, class Epilogue>
struct ConvMarch {
    typedef SpaceOf<Tile> Space;
    typedef Filter<Tile> Shape;
    static constexpr int channels = Patch<Tile>::channels, width = Patch<Tile>::width;
    static constexpr int span = Patch<Tile>::span;
    static constexpr int in_rows = (Tile::rows - 1) * Shape::row_stride + Shape::rows;
    static constexpr int slots = ceil_div(Tile::window, Tile::stride);
    static constexpr int outputs = Tile::rows * width;
    typedef Real<T> Sums[outputs];
    typedef Real<T> Inputs[in_rows][span * channels];

    const Convolution<T, Epilogue> &op;
    int run, all_channels, first_channel;

    // Threads of one wave may each want a different filter. Read straight from global memory that
    // would be a cache line for each weight, so the block copies its filters first.
    ORIEL_DEVICE void stage_filters(int count) const {
        for (int i = thread_in_block(); i < count * Shape::taps; i += block_threads()) {
            const int channel = first_channel + i / Shape::taps, tap = i % Shape::taps;
            const Place place = {
                channel < all_channels ? channel : channel - all_channels,
                0,
                {tap / Shape::plane_taps, tap / Tile::window % Shape::rows, tap % Tile::window}};
            shared_memory<Real<T>>()[i] = load_one(Global(), op.weight.at(place));
        }
    }

    // `sums` becomes `before` plus one plane of inputs under one plane of weights.
    ORIEL_DEVICE static void add_plane(Sums &sums, const Sums &before, const Inputs &inputs,
                                       const Real<T> (*weights)[channels]) {
        ORIEL_UNROLL
        for (int tap = 0; tap < Shape::plane_taps; tap++) {
            ORIEL_UNROLL
            for (int i = 0; i < outputs; i++) {
                const int r = i / width, column = i % width / channels, c = i % channels;
                const Real<T> x =
                    inputs[r * Shape::row_stride + tap / Tile::window]
                          [(column * Tile::stride + tap % Tile::window) * channels + c];
                sums[i] = x * weights[tap][c] + (tap == 0 ? before : sums)[i];
            }
        }
    }

    ORIEL_DEVICE void operator()(const Volume<const T, Space> &input,
                                 const Volume<T, Space> &output, const Place &place) const {
        PlaneReader<T, Tile, in_rows> reader(input, op.axis, place, 0);
        PlaneWriter<T, Tile> writer(output, op.axis, place, run);
        reader.read(reader.is_inside());

        const int filter =
            place.channel - first_channel + (place.channel < first_channel ? all_channels : 0);
        Real<T> weights[Shape::taps][channels];
        ORIEL_UNROLL
        for (int i = 0; i < Shape::taps * channels; i++)
            weights[i % Shape::taps][i / Shape::taps] =
                shared_memory<Real<T>>()[filter * Shape::taps + i];
        Sums bias;
        ORIEL_UNROLL
        for (int i = 0; i < outputs; i++)
            bias[i] = i < channels ? op.bias_of(place.channel + i) : bias[i % channels];

        // At each step `sums[s]` is the output that began s steps ago. It moves up a slot as it
        // takes the step's first plane, which costs nothing: a multiply-add names its own target.
        Sums sums[slots] = {};
        const int planes = (writer.count[ORIEL_D] - 1) * Tile::stride + Tile::window;
        ORIEL_NO_UNROLL
        for (int step = 0; step * Tile::stride < planes; step++) {
            ORIEL_UNROLL
            for (int phase = 0; phase < Tile::stride; phase++) {
                Inputs inputs;
                ORIEL_UNROLL
                for (int i = 0; i < in_rows * span * channels; i++) {
                    const int r = i / (span * channels), at = i % (span * channels);
                    inputs[r][at] = reader.at(r, at / channels, at % channels);
                }
                const bool is_inside = reader.is_inside();
                reader.advance();
                reader.read(reader.is_inside() && step * Tile::stride + phase + 1 < planes);

                const auto before = [&](int s) -> const Sums & {
                    return phase > 0 ? sums[s] : s > 0 ? sums[most(s - 1, 0)] : bias;
                };
                if (is_inside) {
                    ORIEL_UNROLL
                    for (int s = slots - 1; s >= 0; s--) {
                        const int tap = s * Tile::stride + phase;
                        if (tap < Tile::window && (!Tile::skip || is_within(step - s, run)))
                            add_plane(sums[s], before(s), inputs,
                                      weights + tap * Shape::plane_taps);
                    }
                } else {
                    ORIEL_UNROLL
                    for (int i = slots * outputs - 1; i >= 0; i--)
                        sums[i / outputs][i % outputs] = before(i / outputs)[i % outputs];
                }
                if (phase == (Tile::window - 1) % Tile::stride && step >= slots - 1) {
                    apply<outputs>(op.epilogue, sums[slots - 1]);
                    writer.write(sums[slots - 1]);
                }
            }
        }
    }
};

template <class Tile, class T, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(Tile::threads, Tile::resident_blocks)
    conv_march(const ConvMarchParams<Convolution<T, Epilogue>> p) {
    const MarchGrid &grid = p.march.grid;
    const int first_channel = grid.patches.place(first_patch<Tile>(grid)).channel;
    const ConvMarch<Tile, T, Epilogue> march = {p.march.op, grid.patches.box[ORIEL_D], p.channels,
                                                first_channel};
    march.stage_filters(p.block_channels);
    if (!Tile::staged) // a staged walk has a barrier of its own
        sync_block();
    walk<Tile>(SpaceOf<Tile>(), p.march, march);
}

} // namespace internal
} // namespace oriel

#endif
