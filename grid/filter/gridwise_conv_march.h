// Internal. Single-channel and depthwise convolution with a small window that the compiler knows.
// A thread owns a patch of outputs (march.h). It keeps one sum for each window that is open along
// D in registers, and loads the next plane while it works on this one (filters.h).
// Memory bounds it up to about 27 taps in f32 and 9 in f16; after that, multiply-adds do.
#ifndef ORIEL_GRID_FILTER_GRIDWISE_CONV_MARCH_H
#define ORIEL_GRID_FILTER_GRIDWISE_CONV_MARCH_H

#include <oriel/grid/filter/filters.h>

namespace oriel {
namespace internal {

template <class Operands>
struct ConvMarchParams {
    MarchParams<Operands> march;
    int channels;
    int block_channels;     // the most that one block's patches cover
    Divider channel_blocks; // the blocks for each channel, where a block keeps to one
};

// `get_filter()` is called once the first loads are on their way, even with a `run` of 0.
template <class Tile, class T, class Epilogue, class GetFilter>
ORIEL_DEVICE void convolve_patch(const MarchParams<Convolution<T, Epilogue>> &p,
                                 const Volume<const T, SpaceOf<Tile>> &input,
                                 const Volume<T, SpaceOf<Tile>> &output, const Place &place,
                                 int run, const GetFilter &get_filter) {
    typedef FilterShape<Tile> Shape;
    constexpr int channels = Patch<Tile>::channels, oldest = Shape::open_windows - 1;
    PlaneReader<T, Tile, Shape::in_rows> reader(input, p.op.axis, p.grid.maps, place, 0);
    PlaneWriter<T, Tile> writer(output, p.op.axis, place, run);
    const int planes =
        Shape::depth == 1 ? 1 : (writer.count[ORIEL_D] - 1) * Shape::step + Shape::depth;
    int step = 0;
    for (; step < oldest && reader.plane <= -Shape::step; step++) // zero padding adds nothing
        reader.advance(Shape::step);
    reader.read(run > 0 && reader.is_inside());
    if (Shape::depth > 1 && !Tile::staged)
        reader.prefetch(run > 0 ? p.grid.early_planes : 0);

    const auto filter = get_filter();
    float bias[channels], accumulators[Shape::open_windows][Shape::outputs];
    ORIEL_UNROLL
    for (int c = 0; c < channels; c++)
        bias[c] = p.op.initial_sum(place.channel + c);
    ORIEL_UNROLL
    for (int i = 0; i < Shape::open_windows * Shape::outputs; i++)
        accumulators[i / Shape::outputs][i % Shape::outputs] = bias[i % channels];
    MarchSums<Tile> sums = {accumulators, bias};
    if (run == 0)
        return;

    ORIEL_NO_UNROLL
    for (; step * Shape::step < planes; step++) {
        ORIEL_UNROLL
        for (int phase = 0; phase < Shape::step; phase++) {
            reader.advance(1);
            filter.apply(sums, reader, phase,
                         reader.is_inside() && step * Shape::step + phase + 1 < planes);
            if (phase == (Shape::depth - 1) % Shape::step && step >= oldest) {
                p.op.template finish<Shape::outputs>(accumulators[oldest], [&](int i) {
                    return writer.output_of(place, step - oldest, i);
                });
                writer.write(accumulators[oldest]);
            }
            if (Shape::depth > 1 && !reader.is_inside()) {
                reader.fill();
                keep_branch<0>();
            }
        }
    }
    if (Shape::depth > 1)
        reader.keep_words_whole();
}

// Channels first: the grid goes through one channel's patches in every sample, then the next's.
template <class Tile, class T, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(Tile::threads, Tile::resident_blocks)
    conv_march_one_channel(const ConvMarchParams<Convolution<T, Epilogue>> params) {
    if (!follow_previous_kernel())
        return;
    const auto &p = read_when_needed(params);
    typedef typename Choose<FilterShape<Tile>::fits_registers, RegisterFilter<Tile>,
                            SharedFilter<Tile>>::Type Filter;
    const Convolution<T, Epilogue> &op = p.march.op;
    const Numbering &patches = p.march.grid.patches;
    int channel = block_in_grid();
    const int patch = p.channel_blocks.take_digit(channel) * block_threads() + thread_in_block();
    const bool has_patch = patch < patches.count;
    Place place = patches.place(has_patch ? patch : 0);
    place.channel = channel;
    convolve_patch<Tile>(
        p.march,
        volume_at<Global>(op.input.volume(place.sample, op.input_channel(channel)),
                          op.input.strides),
        volume_at<Global>(op.output.volume(place.sample, channel), op.output.strides), place,
        has_patch ? patches.box[ORIEL_D] : 0, [&]() -> Filter {
            Filter filter;
            filter.load_uniform(op.weight.volume(channel, 0));
            return filter;
        });
}

// With channels last or staged volumes, lanes may each want a different filter. Read straight from
// global memory that would be a cache line for each weight, so the block copies its filters to
// shared memory first.
template <class Tile, class T, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(Tile::threads, Tile::resident_blocks)
    conv_march_many_channels(const ConvMarchParams<Convolution<T, Epilogue>> params) {
    if (!follow_previous_kernel())
        return;
    const auto &p = read_when_needed(params);
    typedef SpaceOf<Tile> Space;
    constexpr int taps = FilterShape<Tile>::taps, batch = 8; // loads in flight
    const MarchGrid &grid = p.march.grid;
    const int first =
        p.block_channels == p.channels ? 0 : grid.patches.place(first_patch<Tile>(grid)).channel;
    const int count = p.block_channels * taps;
    float *filters = shared_memory<float>();

    ORIEL_NO_UNROLL
    for (int i = thread_in_block(); i < count; i += batch * block_threads()) {
        Pack<T, 1> loaded[batch] = {};
        ORIEL_UNROLL
        for (int j = 0; j < batch; j++) {
            const int at = i + j * block_threads(), channel = first + at / taps;
            const T *filter =
                p.march.op.weight.volume(channel - (channel < p.channels ? 0 : p.channels), 0);
            load_if(Global(), at < count, loaded[j], filter + at % taps);
        }
        ORIEL_UNROLL
        for (int j = 0; j < batch; j++)
            if (i + j * block_threads() < count)
                filters[i + j * block_threads()] = loaded[j][0];
    }
    if (!Tile::staged) // a staged walk has a barrier of its own
        sync_block();

    walk<Tile>(Space(), p.march,
               [&](const Volume<const T, Space> &input, const Volume<T, Space> &output,
                   const Place &place) {
                   convolve_patch<Tile>(
                       p.march, input, output, place, grid.patches.box[ORIEL_D],
                       [&]() -> RegisterFilter<Tile> {
                           RegisterFilter<Tile> filter;
                           filter.load_own(filters + (place.channel - first +
                                                      (place.channel < first ? p.channels : 0)) *
                                                         taps);
                           return filter;
                       });
               });
}

} // namespace internal
} // namespace oriel

#endif
