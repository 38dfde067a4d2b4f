// Internal. Single-channel and depthwise convolution with any window, stride, dilation and
// boundary. A block owns a tile (tile.h). A thread owns 8 neighbouring columns in each of a few
// slots, which are successive planes, or successive rows if the window is flat. Each row of inputs
// that it reads from shared memory feeds every slot whose window holds that row, with weights that
// all lanes read together. Multiply-adds bound it.
#ifndef ORIEL_GRID_GRIDWISE_CONV_TILE_H
#define ORIEL_GRID_GRIDWISE_CONV_TILE_H

#include <oriel/grid/team.h>
#include <oriel/grid/tile.h>

namespace oriel {
namespace internal {

struct ConvTile {
    static constexpr int columns = 8;
    static constexpr int slots = 7; // odd, so that threads a slot's rows apart use different banks
    static constexpr int widest = 12; // the taps of one row that a thread takes in one go
    static constexpr int threads = 256, resident_blocks = 2; // at most
};

template <class Operands>
struct ConvTileParams {
    Operands op;
    Partials<typename Operands::Value> partials;
    Numbering tiles;
    TileAxis tiling[ORIEL_AXES];
    bool flat; // slots are rows
    int slots;
    Divider thread_rows; // lanes go down the rows, then across
    Spread input_spread, output_spread;

    // A stride along W is dealt out into that many dense lanes, for inputs and weights alike.
    Divider lanes, band_columns, band_rows;
    int lane_pitch, pitch;
    int weight_lane_pitch, weight_pitch;
    int output_pitch;
    int second_plane, weights, masks; // bytes into shared memory; results reuse it from 0
};

template <class Tile, class T, class Epilogue>
struct ConvTileBlock {
    typedef Real<T> Number;
    static constexpr int pack = full_pack<Number>();

    const ConvTileParams<Convolution<T, Epilogue>> &p;
    Place tile;
    Extent extent[ORIEL_AXES];
    int row, column; // the thread's first output within the tile
    StagedColumn<Number, T> share;
    Number sums[Tile::slots][Tile::columns];

    ORIEL_DEVICE void choose_band(int number) {
        ORIEL_UNROLL
        for (int a = ORIEL_AXES - 1; a >= 0; a--)
            extent[a] = extent_of(p.op.axis[a], p.tiling[a], tile.at[a],
                                  p.tiling[a].bands.take_digit(number));
    }

    // Along the slots' axis: the stride, the band's taps, and how far apart weights lie.
    ORIEL_DEVICE int slot_step() const {
        return p.flat ? p.tiling[ORIEL_H].step : p.tiling[ORIEL_D].step;
    }
    ORIEL_DEVICE int slot_taps() const {
        return p.flat ? extent[ORIEL_H].taps : extent[ORIEL_D].taps;
    }
    ORIEL_DEVICE int weight_plane() const { return p.weight_pitch * p.band_rows.value(); }
    ORIEL_DEVICE int live_slots() const { return p.flat ? p.slots : extent[ORIEL_D].outputs; }

    // The band's weights, and for each input along the slots' axis, a bit for each slot it feeds.
    ORIEL_DEVICE void stage_weights() const {
        const int taps = extent[ORIEL_D].taps * p.band_rows.value() * p.band_columns.value();
        for (int i = thread_in_block(); i < taps; i += block_threads()) {
            int d = i, w = p.band_columns.take_digit(d);
            const int line = d, h = p.band_rows.take_digit(d);
            if (h >= extent[ORIEL_H].taps || w >= extent[ORIEL_W].taps)
                continue;
            const Place tap = {tile.channel,
                               0,
                               {extent[ORIEL_D].first_tap + d, extent[ORIEL_H].first_tap + h,
                                extent[ORIEL_W].first_tap + w}};
            const int lane = p.lanes.take_digit(w);
            shared_at<Number>(p.weights)[line * p.weight_pitch + lane * p.weight_lane_pitch + w] =
                load_one(Global(), p.op.weight.at(tap));
        }
        for (int i = thread_in_block(); i < (p.slots - 1) * slot_step() + slot_taps();
             i += block_threads()) {
            uint32_t mask = 0;
            for (int s = 0; s < live_slots(); s++)
                mask |= uint32_t(is_within(i - s * slot_step(), slot_taps())) << s;
            shared_at<uint32_t>(p.masks)[i] = mask;
        }
    }

    // Which input plane is the band's `plane`th, or -1 if that one adds nothing.
    ORIEL_DEVICE int source_plane(int plane) const {
        const Axis &axis = p.op.axis[ORIEL_D];
        if (plane >= extent[ORIEL_D].inputs)
            return -1;
        return source_of(extent[ORIEL_D].first_input + plane * axis.dilation, axis.in,
                         p.op.boundary);
    }

    ORIEL_DEVICE Number *buffer(int plane) const {
        return shared_at<Number>(plane % 2 * p.second_plane);
    }

    // Plans this thread's share of the band, and writes its zeros into both buffers.
    ORIEL_DEVICE void prepare_staging() {
        const Axis &axis = p.op.axis[ORIEL_W];
        int i = p.input_spread.my_column();
        const bool has_column = i < extent[ORIEL_W].inputs;
        const int w = has_column ? source_of(extent[ORIEL_W].first_input + i * axis.dilation,
                                             axis.in, p.op.boundary)
                                 : -1;
        const int lane = p.lanes.take_digit(i);
        share.to = lane * p.lane_pitch + i;
        share.from =
            w < 0 ? nullptr
                  : p.op.input.at(Place{tile.sample, p.op.input_channel(tile.channel), {0, 0, w}});
        share.plan(p.input_spread, has_column, p.op.axis[ORIEL_H], extent[ORIEL_H]);
        if (p.op.boundary == ORIEL_BOUNDARY_ZERO)
            share.each_outer_row(extent[ORIEL_H], p.input_spread.down, [&](int r) {
                buffer(0)[r * p.pitch + share.to] = buffer(1)[r * p.pitch + share.to] = 0;
            });
    }

    ORIEL_DEVICE void stage_plane(int plane) const {
        const int depth = source_plane(plane);
        if (depth < 0)
            return;
        const Axis &axis = p.op.axis[ORIEL_H];
        const Extent &rows = extent[ORIEL_H];
        const int64_t row_stride = p.op.input.strides.axis[ORIEL_H];
        const int64_t offset = depth * p.op.input.strides.axis[ORIEL_D];
        share.template copy_inner_rows<1>(buffer(plane), p.pitch,
                                          offset + rows.first_input * row_stride,
                                          axis.dilation * row_stride, p.input_spread.down);
        if (p.op.boundary != ORIEL_BOUNDARY_ZERO)
            share.each_outer_row(rows, p.input_spread.down, [&](int r) {
                const int h =
                    source_of(rows.first_input + r * axis.dilation, axis.in, p.op.boundary);
                share.template copy<1>(buffer(plane) + r * p.pitch + share.to,
                                       share.from + offset + h * row_stride);
            });
        commit_copies();
    }

    template <int COUNT>
    ORIEL_DEVICE static void read(Number *to, const Number *from) {
        ORIEL_UNROLL
        for (int first = 0; first < COUNT; first += pack) {
            const Pack<Number, pack> values = load<pack>(Shared(), from + first);
            ORIEL_UNROLL
            for (int i = 0; i < least(pack, COUNT - first); i++)
                to[first + i] = values[i];
        }
    }

    // The inner loop: TAPS columns of the window, over all the rows of one plane. `weights` and
    // `masks` are those of the first row and the first slot.
    template <int TAPS>
    ORIEL_DEVICE void add_rows(const Number *inputs, const Number *weights, const uint32_t *masks) {
        const int rows = extent[ORIEL_H].taps + (p.flat ? (p.slots - 1) * slot_step() : 0);
        const int slot_pitch = slot_step() * (p.flat ? p.weight_pitch : weight_plane());
        ORIEL_NO_UNROLL
        for (int r = 0; r < rows;
             r++, inputs += p.pitch, weights += p.weight_pitch, masks += p.flat) {
            const uint32_t mask = *masks;
            Number x[Tile::columns + TAPS - 1];
            read<Tile::columns + TAPS - 1>(x, inputs);
            ORIEL_UNROLL
            for (int s = 0; s < Tile::slots; s++) {
                if ((mask >> s & 1) == 0)
                    continue;
                Number w[TAPS];
                read<TAPS>(w, weights - s * slot_pitch);
                ORIEL_UNROLL
                for (int i = 0; i < TAPS * Tile::columns; i++)
                    sums[s][i % Tile::columns] +=
                        x[i % Tile::columns + i / Tile::columns] * w[i / Tile::columns];
            }
        }
    }

    // Calls `add_rows<taps>`, where `taps` is from LOW to HIGH.
    template <int LOW, int HIGH>
    ORIEL_DEVICE void add_columns(int taps, const Number *inputs, const Number *weights,
                                  const uint32_t *masks) {
        constexpr int middle = (LOW + HIGH) / 2;
        if (LOW == HIGH)
            add_rows<LOW>(inputs, weights, masks);
        else if (taps <= middle)
            add_columns<LOW, middle>(taps, inputs, weights, masks);
        else
            add_columns<least(middle + 1, HIGH), HIGH>(taps, inputs, weights, masks);
    }

    ORIEL_DEVICE void add_plane(int plane) {
        const Number *inputs = buffer(plane) + row * p.tiling[ORIEL_H].step * p.pitch + column;
        const Number *weights = shared_at<Number>(p.weights) + plane * weight_plane();
        const uint32_t *masks = shared_at<uint32_t>(p.masks) + (p.flat ? 0 : plane);
        ORIEL_NO_UNROLL
        for (int lane = 0; lane < p.lanes.value(); lane++) {
            const int taps = p.lanes.quotient(extent[ORIEL_W].taps - lane + p.lanes.value() - 1);
            ORIEL_NO_UNROLL
            for (int first = 0, count; first < taps; first += count) {
                // A go starts on a whole pack, and the last one should not be a sliver.
                const int left = taps - first;
                count =
                    left <= Tile::widest ? left : Tile::widest - (left <= Tile::widest + 4 ? 4 : 0);
                add_columns<1, Tile::widest>(count, inputs + lane * p.lane_pitch + first,
                                             weights + lane * p.weight_lane_pitch + first, masks);
            }
        }
    }

    ORIEL_DEVICE bool has_outputs() const {
        return row < extent[ORIEL_H].outputs && column < extent[ORIEL_W].outputs;
    }

    // Plane -1 only stages plane 0; after that, each plane is staged while the one before is used.
    ORIEL_DEVICE void add_band() {
        prepare_staging();
        ORIEL_NO_UNROLL
        for (int plane = -1; plane < extent[ORIEL_D].inputs; plane++) {
            stage_plane(plane + 1);
            if (plane < 0)
                stage_weights();
            else if (has_outputs() && source_plane(plane) >= 0)
                add_plane(plane);
            wait_copies<0>();
            sync_block();
        }
    }

    // Results pass through shared memory, so that a wave stores whole rows at any alignment.
    ORIEL_DEVICE void write_results(int split) const {
        Number *results = shared_memory<Number>();
        const int plane_pitch = p.tiling[ORIEL_H].length * p.output_pitch;
        ORIEL_UNROLL
        for (int s = 0; s < Tile::slots; s++)
            if (has_outputs() && s < p.slots)
                store_packs<pack, Tile::columns>(Shared(),
                                                 results + row * p.output_pitch +
                                                     s * (p.flat ? p.output_pitch : plane_pitch) +
                                                     column,
                                                 sums[s]);
        sync_block();

        const int first_row = p.output_spread.my_row(), w = p.output_spread.my_column(),
                  down = p.output_spread.down;
        if (first_row >= down || w >= extent[ORIEL_W].outputs)
            return;
        const Number bias = p.op.bias_of(tile.channel);
        const int64_t apart = int64_t(down) * p.tiling[ORIEL_H].phases.value();
        ORIEL_NO_UNROLL
        for (int d = 0; d < extent[ORIEL_D].outputs; d++) {
            Place place = {tile.sample, tile.channel, {d, first_row, w}};
            ORIEL_UNROLL
            for (int a = 0; a < ORIEL_AXES; a++)
                place.at[a] = extent[a].first_output + place.at[a] * p.tiling[a].phases.value();
            const Number *from = results + d * plane_pitch + first_row * p.output_pitch + w;
            if (p.partials.are_used())
                copy_column(p.partials.of(split, place),
                            apart * p.partials.first.strides.axis[ORIEL_H], from, first_row,
                            [](Number *) {});
            else
                copy_column(p.op.output.at(place), apart * p.op.output.strides.axis[ORIEL_H], from,
                            first_row, [&](Number *values) {
                                ORIEL_UNROLL
                                for (int i = 0; i < copy_batch; i++)
                                    values[i] += bias;
                                apply<copy_batch>(p.op.epilogue, values);
                            });
        }
    }

    static constexpr int copy_batch = 4;

    template <class To, class Change>
    ORIEL_DEVICE void copy_column(To *to, int64_t to_step, const Number *from, int h,
                                  const Change &change) const {
        const int down = p.output_spread.down, rows = extent[ORIEL_H].outputs;
        ORIEL_NO_UNROLL
        for (; h < rows; h += copy_batch * down) {
            Number values[copy_batch];
            ORIEL_UNROLL
            for (int i = 0; i < copy_batch; i++, from += down * p.output_pitch)
                values[i] = h + i * down < rows ? *from : 0;
            change(values);
            ORIEL_UNROLL
            for (int i = 0; i < copy_batch; i++, to += to_step)
                if (h + i * down < rows)
                    store_one(Global(), to, values[i]);
        }
    }
};

template <class Tile, class T, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(Tile::threads, Tile::resident_blocks)
    conv_tile(const ConvTileParams<Convolution<T, Epilogue>> p) {
    int number = block_in_grid(), thread = thread_in_block();
    const int split = p.partials.splits.take_digit(number);
    const int row = p.thread_rows.take_digit(thread) * (p.flat ? p.slots : 1);
    ConvTileBlock<Tile, T, Epilogue> block = {
        p, p.tiles.place(number), {}, row, thread * Tile::columns, {}, {}};

    int bands = 1;
    ORIEL_UNROLL
    for (int a = 0; a < ORIEL_AXES; a++)
        bands *= p.tiling[a].bands.value();
    ORIEL_NO_UNROLL
    for (int band = split; band < bands; band += p.partials.splits.value()) {
        block.choose_band(band);
        block.add_band();
    }
    block.write_results(split);
}

} // namespace internal
} // namespace oriel

#endif
