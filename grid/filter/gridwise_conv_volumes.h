// Internal. All three passes of a separable filter with short vectors, in one trip through memory.
//
// A block owns a box of one volume, and marches through it along D. A thread owns 8 rows of one
// column of the halo, and keeps the windows that they have open along D in registers. Each plane
// that those end goes through shared memory for the pass along H, and again for that along W.
// Global accesses are of neighbouring single elements, so any pitch and alignment will do.
//
// Memory and the issue of instructions bound it about equally. Longer vectors would leave too few
// registers for a tile that is large beside its halo.
#ifndef ORIEL_GRID_FILTER_GRIDWISE_CONV_VOLUMES_H
#define ORIEL_GRID_FILTER_GRIDWISE_CONV_VOLUMES_H

#include <oriel/grid/filter/vectors.h>

namespace oriel {
namespace internal {

struct VolumesTile {
    static constexpr int longest = 9;                        // taps; see StagedVector
    static constexpr int threads = 512, resident_blocks = 1; // at most
};

// A thread's sums in each pass.
constexpr int volumes_run = 8;

// Eight threads turn their rows into columns through two half squares of 8 by 4. Each half has a
// spare pack, so that a wave reads from every bank.
constexpr int half_square_words = volumes_run * 4 + 4;

template <class Epilogue>
struct VolumesParams {
    VectorOperands<Epilogue> op;
    Numbering tiles;
    SmallDivider staged_columns, runs;
    int staged_rows, staged_planes;

    // Shared memory has the vectors, the sources of the staged rows and planes, a tray of columns
    // for the pass along H, a tray of rows for that along W, and the half squares. These count
    // words.
    int column_tray, column_pitch, row_tray, row_pitch, squares;
};

template <class Tile, class Epilogue>
struct VolumesBlock {
    typedef StagedVector<Tile::longest> Vector;
    static constexpr int run = volumes_run, open_windows = Tile::longest - 1;
    typedef uint32_t Loaded[run];
    typedef float Run[run];

    const VolumesParams<Epilogue> &p;
    const Place &corner; // the tile's first output

    ORIEL_DEVICE Vector vector(int a) const { return {p.op.vectors[a], a * Vector::words}; }
    ORIEL_DEVICE uint32_t *row_sources() const {
        return shared_memory<uint32_t>() + ORIEL_AXES * Vector::words;
    }
    ORIEL_DEVICE uint32_t *plane_sources() const { return row_sources() + p.staged_rows; }

    ORIEL_DEVICE Range<int> outputs(int a) const {
        return {corner.at[a], least(corner.at[a] + p.tiles.box[a], p.op.axis[a].out)};
    }

    // The input coordinate of a staged position. The vector along D is reversed, so the term that
    // it may skip lies after its taps.
    ORIEL_DEVICE int coordinate(int a, int position) const {
        const int skipped = a == ORIEL_D ? 0 : p.op.vectors[a].first_term();
        return corner.at[a] - p.op.axis[a].pad - skipped + position;
    }
    ORIEL_DEVICE int source(int a, int position) const {
        return p.op.source(a, coordinate(a, position), outputs(a));
    }
    ORIEL_DEVICE bool is_padding(int a, int position) const {
        return p.op.is_padding(a, coordinate(a, position));
    }

    ORIEL_DEVICE void stage_tables() const {
        float weights[ORIEL_AXES];
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            weights[a] = vector(a).fetch_term(p.op.weight.data, a == ORIEL_D);
        ORIEL_NO_UNROLL
        for (int i = thread_in_block(); i < p.staged_rows; i += block_threads())
            row_sources()[i] = source(ORIEL_H, i);
        ORIEL_NO_UNROLL
        for (int i = thread_in_block(); i < p.staged_planes; i += block_threads())
            plane_sources()[i] = source(ORIEL_D, i);
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            vector(a).put_term(weights[a]);
    }

    // ---- Along D and H

    struct Column {
        const char *input; // in row 0 of plane 0
        int row;           // its first, among those staged
        int in_columns, in_rows;
        int padding_rows; // a bit for each
        bool is_padding, is_staged, has_rows;
    };

    ORIEL_DEVICE Column my_column() const {
        int row = thread_in_block();
        const int column = p.staged_columns.take_digit(row);
        row *= run;
        Column mine;
        mine.input =
            p.op.input_at({corner.sample, corner.channel, {0, 0, source(ORIEL_W, column)}});
        mine.row = least(row, p.staged_rows - run);
        mine.in_columns = p.column_tray + column * p.column_pitch + row;
        mine.in_rows = p.row_tray + row * p.row_pitch + column;
        compute_now(mine.row);
        compute_now(mine.in_columns);
        compute_now(mine.in_rows);
        mine.padding_rows = 0;
        ORIEL_UNROLL
        for (int i = 0; i < run; i++)
            mine.padding_rows |= int(is_padding(ORIEL_H, row + i)) << i;
        mine.is_padding = is_padding(ORIEL_W, column);
        mine.is_staged = row < p.staged_rows;
        mine.has_rows = row < p.tiles.box[ORIEL_H];
        return mine;
    }

    ORIEL_DEVICE void fetch_plane(Loaded &loaded, const Column &column, int plane) const {
        const int64_t offset = plane_sources()[plane] * p.op.input.strides.axis[ORIEL_D];
        p.op.fetch_rows(loaded, column.input + offset, row_sources() + column.row);
    }

    // The values whose bits are set lie in the padding, which they seldom do.
    ORIEL_DEVICE void pad(Run &values, int bits) const {
        if (bits == 0)
            return;
        compute_now(bits);                      // or each bit has a register throughout the march
        const float pad_value = p.op.pad_value; // Or hipcc chooses between addresses, in scratch.
        ORIEL_UNROLL
        for (int i = 0; i < run; i++)
            values[i] = bits >> i & 1 ? pad_value : values[i];
    }

    // Adds a plane to every window that holds it, and gives the window that it ends. Each sum moves
    // one place towards the front as its tap is added. The one behind the newest is always 0.
    ORIEL_DEVICE void pass_deep(Run &ended, Run (&open)[open_windows + 1],
                                const Run &inputs) const {
        const float lone = vector(ORIEL_D).lone_weight();
        ORIEL_UNROLL
        for (int i = 0; i < run; i++)
            ended[i] = open[0][i] + inputs[i] * lone;
        if (p.op.vectors[ORIEL_D].first_term() > 0) {
            keep_branch<2>();
            ORIEL_UNROLL
            for (int i = 0; i < run; i++)
                ended[i] = open[0][i];
        }
        const auto add = [&](int term, float weight) {
            ORIEL_UNROLL
            for (int i = 0; i < run; i++)
                open[term - 1][i] = open[term][i] + inputs[i] * weight;
        };
        vector(ORIEL_D).for_paired_terms([](int) {}, add);
    }

    ORIEL_DEVICE void pass_down(const Column &column) const {
        Run sums;
        vector(ORIEL_H).slide_along(sums, shared_memory<float>() + column.in_columns);
        float *to = shared_memory<float>() + column.in_rows;
        pad(sums, column.is_padding ? ~0 : 0);
        ORIEL_UNROLL
        for (int i = 0; i < run; i++)
            to[i * p.row_pitch] = sums[i];
    }

    // ---- Along W

    // A thread has a row of a square of outputs while it sums them, and then a column to store.
    struct Square {
        int in_rows;
        int row, column; // of the first output that it stores
        bool is_in_busy_wave, has_outputs;
    };

    ORIEL_DEVICE Square my_square() const {
        const int member = thread_in_block() % run, rows = p.tiles.box[ORIEL_H];
        int row = thread_in_block() / run;
        const int column = p.runs.take_digit(row) * run;
        row *= run;
        Square mine;
        mine.in_rows = p.row_tray + (least(row, rows - run) + member) * p.row_pitch + column;
        mine.row = corner.at[ORIEL_H] + row;
        mine.column = corner.at[ORIEL_W] + column + member;
        compute_now(mine.in_rows);
        mine.is_in_busy_wave =
            thread_in_block() / wave_size() * wave_size() < rows * p.runs.value();
        mine.has_outputs = mine.row < outputs(ORIEL_H).end && mine.column < p.op.axis[ORIEL_W].out;
        return mine;
    }

    // The whole wave must call this.
    ORIEL_DEVICE void turn_square(Run &sums) const {
        float *halves = shared_memory<float>() + p.squares;
        const uint32_t thread = thread_in_block();
        float *row = halves + thread / run * 2 * half_square_words + thread % run * 4;
        store_packs<4, 4>(Shared(), row, sums);
        store_packs<4, 4>(Shared(), row + half_square_words, sums + 4);
        sync_wave();
        const float *column = halves + thread / 4 * half_square_words + thread % 4;
        ORIEL_UNROLL
        for (int i = 0; i < run; i++)
            sums[i] = column[i * 4];
    }

    ORIEL_DEVICE void pass_across(const Square &square, int depth) const {
        Run sums;
        vector(ORIEL_W).slide_along(sums, shared_memory<float>() + square.in_rows);
        turn_square(sums);
        const Place first = {corner.sample, corner.channel, {depth, square.row, square.column}};
        if (square.has_outputs)
            finish_run(p.op, OutputRun{first, ORIEL_H, p.op.axis[ORIEL_H].out - square.row, 1},
                       p.op.output_step, sums);
    }
};

template <class Tile, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(Tile::threads, Tile::resident_blocks)
    conv_volumes(const VolumesParams<Epilogue> params) {
    if (!follow_previous_kernel())
        return;
    typedef VolumesBlock<Tile, Epilogue> Block;
    const auto &p = read_when_needed(params);
    const Place corner = p.tiles.place(block_in_grid());
    const Block block = {p, corner};
    block.stage_tables();
    const typename Block::Column column = block.my_column();
    const typename Block::Square square = block.my_square();
    sync_block();

    const int lag = p.op.vectors[ORIEL_D].last_term; // planes before the first window ends
    const int planes = block.outputs(ORIEL_D).end - corner.at[ORIEL_D] + lag;
    typename Block::Run open[Block::open_windows + 1] = {};
    typename Block::Loaded loaded;
    block.fetch_plane(loaded, column, 0);
    ORIEL_NO_UNROLL
    for (int plane = 0; plane < planes; plane++) {
        typename Block::Run inputs, sums;
        p.op.element.widen(inputs, loaded);
        block.fetch_plane(loaded, column, least(plane + 1, planes - 1));
        block.pad(inputs, block.is_padding(ORIEL_D, plane) ? ~0 : 0);
        block.pass_deep(sums, open, inputs);
        if (plane < lag)
            continue;
        block.pad(sums, column.padding_rows);
        if (column.is_staged)
            store_packs<4, Block::run>(Shared(), shared_memory<float>() + column.in_columns, sums);
        sync_block();
        if (column.has_rows)
            block.pass_down(column);
        sync_block(); // before the rows are read, and the next plane's columns written
        if (square.is_in_busy_wave)
            block.pass_across(square, corner.at[ORIEL_D] + plane - lag);
    }
}

} // namespace internal
} // namespace oriel

#endif
