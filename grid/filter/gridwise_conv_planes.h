// Internal. The passes of a separable filter along H and along W, in one trip through memory.
// Either vector may be missing, and planning renames the axes so that it serves for D too.
//
// A thread owns a column of inputs and marches down it, 16 rows at a step. It keeps the rows that
// its windows still need in registers, and loads the next step's while it works on this one's.
// Lanes lie along the channels and W, so any pitch and alignment will do.
//
// A block owns neighbouring columns of a few planes, with a halo along W. For the second pass it
// turns a step's sums in shared memory, so that a thread has 16 outputs of one row, and then turns
// them back. Memory bounds it up to about 50 taps in all, and multiply-adds beyond that.
#ifndef ORIEL_GRID_FILTER_GRIDWISE_CONV_PLANES_H
#define ORIEL_GRID_FILTER_GRIDWISE_CONV_PLANES_H

#include <oriel/grid/filter/vectors.h>

namespace oriel {
namespace internal {

struct PlanesTile {
    static constexpr int longest = 17;                       // taps; see StagedVector
    static constexpr int threads = 320, resident_blocks = 2; // at most
};

// The rows of a step, and the outputs along W that a thread has in the second pass.
constexpr int planes_run = 16;

template <class Epilogue>
struct PlanesParams {
    VectorOperands<Epilogue> op;

    Digit channel_tile, column_tile, row_tile, plane_tile; // of a block's number
    int tile_columns, tile_rows, tile_planes;

    // Channels that are last in memory are inner ones. Others are a digit of a plane's number.
    Digit plane_depth, plane_channel, plane_sample;
    int inner_channels, planes;

    SmallDivider tile_channels, staged_columns, runs;
    int warming_rows; // of the steps that only fill the registers

    // Shared memory has both vectors, the input row of each row that the march passes, and a tray
    // of [row][sheet][column], where a sheet is one channel of one plane. These count words.
    int tray, tray_row_pitch, tray_sheet_pitch;
};

template <class Tile, class Epilogue>
struct PlanesBlock {
    typedef StagedVector<Tile::longest> Vector;
    static constexpr int run = planes_run, sources_at = 2 * Vector::words;
    static constexpr int kept = Tile::longest - 1; // rows, from one step to the next
    typedef uint32_t Loaded[run];
    typedef float Line[kept + run];
    typedef float Sums[run];

    const PlanesParams<Epilogue> &p;

    ORIEL_DEVICE Vector down() const { return {p.op.vectors[ORIEL_H], 0}; }
    ORIEL_DEVICE Vector across() const { return {p.op.vectors[ORIEL_W], Vector::words}; }

    // ---- What a thread owns

    ORIEL_DEVICE Range<int> rows() const {
        const int top = p.row_tile.of(block_in_grid()) * p.tile_rows;
        return {top, least(top + p.tile_rows, p.op.axis[ORIEL_H].out)};
    }

    struct Column {
        Place first;       // the output in row 0
        const char *input; // likewise
        int in_tray;
        bool is_staged, is_padding, has_outputs;
    };

    ORIEL_DEVICE Column my_column() const {
        const int tile = block_in_grid(), width = p.op.axis[ORIEL_W].out;
        int plane_in_tile = thread_in_block();
        const int channel_in_tile = p.tile_channels.take_digit(plane_in_tile);
        const int column_in_tile = p.staged_columns.take_digit(plane_in_tile);
        const int channel = p.channel_tile.of(tile) * p.tile_channels.value() + channel_in_tile;
        const int column = p.column_tile.of(tile) * p.tile_columns + column_in_tile;
        const int plane = p.plane_tile.of(tile) * p.tile_planes + plane_in_tile;
        const int at = column - p.op.axis[ORIEL_W].pad - p.op.vectors[ORIEL_W].first_term();

        Column mine;
        mine.first = {p.plane_sample.of(plane),
                      p.plane_channel.of(plane) + least(channel, p.inner_channels - 1),
                      {p.plane_depth.of(plane), 0, column}};
        Place source = mine.first;
        source.at[ORIEL_W] = p.op.source(ORIEL_W, at, {0, width});
        mine.input = p.op.input_at(source);
        const int sheet = plane_in_tile * p.tile_channels.value() + channel_in_tile;
        mine.in_tray = p.tray + sheet * p.tray_sheet_pitch + column_in_tile;
        compute_now(mine.in_tray);
        mine.is_staged = plane_in_tile < p.tile_planes;
        mine.is_padding = mine.is_staged && p.op.is_padding(ORIEL_W, at);
        mine.has_outputs = mine.is_staged && plane < p.planes && channel < p.inner_channels &&
                           column_in_tile < p.tile_columns && column < width;
        return mine;
    }

    // Where a thread's run along W starts in shared memory, or 0 if it has none.
    ORIEL_DEVICE int my_run() const {
        int sheet = thread_in_block() / run;
        const int column = p.runs.take_digit(sheet) * run, row = thread_in_block() % run;
        int start = sheet < p.tile_planes * p.tile_channels.value()
                        ? p.tray + row * p.tray_row_pitch + sheet * p.tray_sheet_pitch + column
                        : 0;
        compute_now(start);
        return start;
    }

    // ---- Along H

    // The first of the inputs that are new to the step whose outputs start at `row`.
    ORIEL_DEVICE int first_new_row(int row) const {
        return row - p.op.axis[ORIEL_H].pad + p.op.vectors[ORIEL_H].last_term;
    }

    ORIEL_DEVICE void stage_tables(Range<int> rows) const {
        const float down_weight = down().fetch_term(p.op.weight.data, true);
        const float across_weight = across().fetch_term(p.op.weight.data, false);
        const int first = first_new_row(rows.begin - p.warming_rows);
        ORIEL_NO_UNROLL
        for (int i = thread_in_block(); i < p.warming_rows + p.tile_rows; i += block_threads())
            shared_memory<uint32_t>()[sources_at + i] = p.op.source(ORIEL_H, first + i, rows);
        down().put_term(down_weight);
        across().put_term(across_weight);
    }

    ORIEL_DEVICE void fetch_step(Loaded &loaded, const Column &column, int step) const {
        p.op.fetch_rows(loaded, column.input, shared_memory<uint32_t>() + sources_at + step * run);
    }

    // Moves the line on to the step whose outputs start at `row`.
    ORIEL_DEVICE void advance(Line &line, const Loaded &loaded, int row) const {
        ORIEL_UNROLL
        for (int i = 0; i < kept; i++)
            line[i] = line[i + run];
        p.op.element.widen(line + kept, loaded);
        const int first = first_new_row(row), height = p.op.axis[ORIEL_H].in;
        if (p.op.maps[ORIEL_H].is_mapped || (first >= 0 && first + run <= height))
            return;
        keep_branch<1>();
        const float pad_value = p.op.pad_value; // Or hipcc chooses between addresses, in scratch.
        ORIEL_UNROLL
        for (int i = 0; i < run; i++)
            line[kept + i] = is_within(first + i, height) ? line[kept + i] : pad_value;
    }

    // ---- Along W

    ORIEL_DEVICE float &in_tray(const Column &column, int row) const {
        return shared_memory<float>()[column.in_tray + row * p.tray_row_pitch];
    }

    // Replaces the sums of each thread's column with those of the second pass.
    ORIEL_DEVICE void pass_across(Sums &sums, const Column &column, int run_at) const {
        if (column.is_staged) {
            ORIEL_UNROLL
            for (int i = 0; i < run; i++)
                in_tray(column, i) = sums[i];
        }
        if (column.is_padding) {
            ORIEL_NO_UNROLL
            for (int i = 0; i < run; i++)
                in_tray(column, i) = p.op.pad_value;
        }
        sync_block();
        float *mine = shared_memory<float>() + run_at;
        ORIEL_UNROLL
        for (float &sum : sums)
            sum = 0; // so that the old ones take no registers
        if (run_at > 0)
            across().slide_along(sums, mine);
        sync_block(); // before the results overwrite a neighbour's halo
        if (run_at > 0)
            store_packs<4, run>(Shared(), mine, sums);
        sync_block();
        if (column.has_outputs) {
            ORIEL_UNROLL
            for (int i = 0; i < run; i++)
                sums[i] = in_tray(column, i);
        }
    }

    ORIEL_DEVICE void store_rows(Sums &sums, const Column &column, Range<int> rows) const {
        OutputRun outputs = {column.first, ORIEL_H, rows.end - rows.begin, 1};
        outputs.first.at[ORIEL_H] = rows.begin;
        compute_now(outputs.first.channel); // or the output stage's pointers take registers
        finish_run(p.op, outputs, p.op.output_step, sums);
    }
};

template <class Tile, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(Tile::threads, Tile::resident_blocks)
    conv_planes(const PlanesParams<Epilogue> params) {
    if (!follow_previous_kernel())
        return;
    typedef PlanesBlock<Tile, Epilogue> Block;
    const auto &p = read_when_needed(params);
    const Block block = {p};
    const Range<int> rows = block.rows();
    block.stage_tables(rows);
    const typename Block::Column column = block.my_column();
    const int run_at = block.my_run();
    sync_block();

    typename Block::Line line = {};
    typename Block::Loaded loaded = {};
    int row = rows.begin - p.warming_rows - Block::run; // The first turn only starts the loads.
    ORIEL_NO_UNROLL
    for (int next_step = 0; row < rows.end; next_step++, row += Block::run) {
        block.advance(line, loaded, row);
        if (row + Block::run < rows.end)
            block.fetch_step(loaded, column, next_step);
        if (row < rows.begin)
            continue;
        typename Block::Sums sums;
        block.down().slide(sums, [&](int i, int term) { return line[Block::kept + i - term]; });
        if (p.op.vectors[ORIEL_W].exists())
            block.pass_across(sums, column, run_at);
        if (column.has_outputs)
            block.store_rows(sums, column, {row, rows.end});
    }
}

} // namespace internal
} // namespace oriel

#endif
