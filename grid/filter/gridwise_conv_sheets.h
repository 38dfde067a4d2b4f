// Internal. Single-channel and depthwise convolution with a window of a few taps an axis, at any
// stride, dilation, layout and mapped boundary. A block marches along H, and stages one sheet at a
// time: the lines (lines.h) at one position along H. A thread owns a run of outputs along D for
// each window that is open along H, and applies each line that it reads to all of them. At the end
// of the march, the block may take another turn further along D.
//
// The block works out once where its lines come from, and keeps that in shared memory, so a sheet
// costs little more than its loads. Issuing instructions bounds it, and the L1 under a stride.
#ifndef ORIEL_GRID_FILTER_GRIDWISE_CONV_SHEETS_H
#define ORIEL_GRID_FILTER_GRIDWISE_CONV_SHEETS_H

#include <oriel/grid/common/dispatch.h>
#include <oriel/grid/filter/lines.h>

namespace oriel {
namespace internal {

struct SheetsTile {
    static constexpr int run = 16, open = 4; // a thread's outputs along D, and its most along H
    static constexpr int longest = 7;        // the taps along D that a thread takes in one go
    static constexpr int batch = 24;         // loads in flight while staging; a multiple of 4
    static constexpr int threads = 256, resident_blocks = 2; // at most
};

// Where a line comes from, in elements from the tile's first volume, and where it is staged. A line
// in the padding comes from -1.
struct alignas(8) LineRoute {
    int from, to;
};

struct SheetsStaging : LinesTiling {
    Divider row_step; // the sheets from one window to the next
    int turn_length;  // along D, between the corners of a block's turns
    int turns;

    // An item is one segment of one line, whose strands follow each other.
    SmallDivider line_numbers, strand_places;
    int items, segment_packs, line_length;

    // Bytes into shared memory: the coordinate along D of each place in a line, or a negative
    // number if it is not loaded; and each line's route.
    int depths, depth_count, routes;
};

template <class Operands>
struct SheetsParams : SheetsStaging {
    Operands op;
};

template <class Tile, class T, class Epilogue>
struct ConvSheets {
    typedef SheetsParams<Convolution<T, Epilogue>> Params;
    typedef LinesBlock<Tile, T, Params> Block;
    typedef float Sums[Tile::open][Tile::run]; // the oldest window first

    // ---- Staging

    ORIEL_DEVICE static const T *first_volume(const Block &block) {
        const Convolution<T, Epilogue> &op = block.p.op;
        return op.input.volume(block.corner.sample, op.input_channel(block.corner.channel));
    }

    ORIEL_DEVICE static void note_routes(const Block &block) {
        const Params &p = block.p;
        ORIEL_NO_UNROLL
        for (int number = thread_in_block(); number < p.lines; number += block_threads()) {
            int rest = number;
            typename Block::Line line = block.take_line(rest);
            line.source.at[ORIEL_H] = 0;
            const int from = int(p.op.input.at(line.source) - first_volume(block));
            shared_at<LineRoute>(p.routes)[number] = {line.is_inside ? from : -1, line.start};
        }
    }

    // No barrier need come first: the table was last read before the latest sheet's barrier.
    ORIEL_DEVICE static void note_depths(const Block &block) {
        const Params &p = block.p;
        ORIEL_NO_UNROLL
        for (int place = thread_in_block(); place < p.depth_count; place += block_threads()) {
            int strand = place;
            const int i = p.strand_places.take_digit(strand);
            const bool is_read = place < p.line_length && i < p.strand_length;
            const int depth =
                block.source(ORIEL_D, is_read ? strand + i * p.tiling[ORIEL_D].step : 0);
            shared_at<int>(p.depths)[place] = is_read ? depth : -1;
        }
    }

    template <int PACKS>
    struct StageSheet {
        ORIEL_DEVICE static void copy_segment(const Params &p, const T *sheet, LineRoute route,
                                              int first) {
            const T *line = sheet + route.from;
            const int length = route.from < 0 ? 0 : p.op.axis[ORIEL_D].in;
            Pack<T, 1> loaded[4 * PACKS] = {};
            ORIEL_UNROLL
            for (int i = 0; i < 4 * PACKS; i += 4) {
                const Pack<int, 4> depths = load<4>(Shared(), shared_at<int>(p.depths) + first + i);
                ORIEL_UNROLL
                for (int j = 0; j < 4; j++) {
                    const int depth = int(depths.words[j]);
                    load_if(Global(), is_within(depth, length), loaded[i + j],
                            stepped(line, depth, p.depth_step));
                }
            }
            ORIEL_UNROLL
            for (int i = 0; i < 4 * PACKS; i += 4)
                if (i == 0 || first + i < p.line_length)
                    store_widened(shared_memory<float>() + route.to + first + i, loaded + i);
        }

        ORIEL_DEVICE static void run(const Params &p, const T *sheet) {
            ORIEL_NO_UNROLL
            for (int item = thread_in_block(); item < p.items; item += block_threads()) {
                int segment = item;
                const int line = p.line_numbers.take_digit(segment);
                copy_segment(p, sheet, shared_at<LineRoute>(p.routes)[line], segment * 4 * PACKS);
            }
        }
    };

    // ---- Sums

    // `go.weights` are those of the oldest window. Each later one meets the sheet at an earlier
    // tap.
    template <int TAPS>
    struct AddLines {
        typedef float Line[Tile::run + TAPS - 1];

        template <int WINDOW>
        ORIEL_DEVICE static void add_line(const Line &line, const float *weights, int step,
                                          int windows, Sums &sums) {
            add_taps<TAPS>(sums[WINDOW], line, weights);
            if (WINDOW + 1 < Tile::open && WINDOW + 1 < windows)
                add_line<least(WINDOW + 1, Tile::open - 1)>(line, weights - step, step, windows,
                                                            sums);
        }

        ORIEL_DEVICE static void run(const Params &p, LinesGo<float> go, int windows, Sums &sums) {
            ORIEL_NO_UNROLL
            for (; go.columns > 0; go.columns--) {
                Line line;
                read_run<Tile::run + TAPS - 1>(line,
                                               go.inputs + p.slot_of(go.column) * p.column_pitch);
                add_line<0>(line, go.weights, p.row_step.value() * p.weight_row_pitch, windows,
                            sums);
                go.column += p.tap_columns;
                go.weights += p.weight_column_pitch;
            }
        }
    };

    // The sheet meets the oldest of the open `windows` at its tap `row`.
    ORIEL_DEVICE static void add_sheet(const Block &block, LinesGo<float> origin, int row,
                                       int windows, Sums &sums) {
        origin.weights += row * block.p.weight_row_pitch;
        ORIEL_NO_UNROLL
        for (int tap = 0; tap < block.band.count[ORIEL_D];) {
            const LinesGo<float> go = block.take_go(origin, tap);
            dispatch<AddLines, 1, Tile::longest>(go.taps, block.p, go, windows, sums);
        }
    }

    ORIEL_DEVICE static void drop_oldest(Sums &sums) {
        ORIEL_UNROLL
        for (int i = 0; i < Tile::open * Tile::run; i++) {
            const int next = i / Tile::run + 1;
            sums[next - 1][i % Tile::run] =
                next < Tile::open ? sums[least(next, Tile::open - 1)][i % Tile::run] : 0;
        }
    }

    // ---- The march

    // `row` is the oldest open window's next tap along H. Sheets of zero padding are skipped.
    ORIEL_DEVICE static void march(const Block &block, const LinesShare &share,
                                   const LinesGo<float> &origin) {
        const Params &p = block.p;
        const Axis &axis = p.op.axis[ORIEL_H];
        const LinesAxis &tiling = p.tiling[ORIEL_H];
        const int phases = tiling.phases.value();
        const int outputs =
            least(tiling.length,
                  tiling.phases.quotient(axis.out - block.corner.at[ORIEL_H] + phases - 1));
        const bool is_busy = block.has_outputs(share);
        OutputRun run = block.run_from(share.first);
        T *to = p.op.output.at(run.first);
        Sums sums = {};
        ORIEL_NO_UNROLL
        for (int done = 0, row = 0; done < outputs; done++, row = most(row - tiling.step, 0)) {
            ORIEL_NO_UNROLL
            for (; row < axis.window; row++) {
                const int h = block.source(ORIEL_H, done * tiling.step + row);
                if (!is_within(h, axis.in))
                    continue;
                sync_block(); // before this sheet overwrites the last
                dispatch<StageSheet, 2, Tile::batch / 4>(
                    p.segment_packs, p, first_volume(block) + h * p.op.input.strides.axis[ORIEL_H]);
                sync_block();
                if (is_busy)
                    add_sheet(block, origin, row,
                              least(p.row_step.quotient(row) + 1, outputs - done), sums);
            }
            if (is_busy)
                finish_run(p.op, run, to, p.output_step, sums[0]);
            run.first.at[ORIEL_H] += phases;
            to += phases * p.op.output.strides.axis[ORIEL_H];
            drop_oldest(sums);
        }
    }
};

template <class Tile, class T, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(Tile::threads, Tile::resident_blocks)
    conv_sheets(const SheetsParams<Convolution<T, Epilogue>> params) {
    if (!follow_previous_kernel())
        return;
    typedef ConvSheets<Tile, T, Epilogue> Kernel;
    const auto &p = read_when_needed(params);
    const Axis(&axis)[ORIEL_AXES] = p.op.axis;
    Place corner = p.corner_of(block_in_grid());
    const LinesBand window = {{},
                              {axis[ORIEL_D].window, axis[ORIEL_H].window, axis[ORIEL_W].window}};
    const typename Kernel::Block block = {p, corner, window};
    block.stage_weights();
    Kernel::note_routes(block);

    LinesShare share = block.my_share();
    const LinesGo<float> origin = block.origin_of(share);
    ORIEL_NO_UNROLL
    for (int turn = 0; turn < p.turns && corner.at[ORIEL_D] < axis[ORIEL_D].out; turn++) {
        Kernel::note_depths(block);
        Kernel::march(block, share, origin);
        corner.at[ORIEL_D] += p.turn_length;
        share.first.at[ORIEL_D] += p.turn_length;
    }
}

} // namespace internal
} // namespace oriel

#endif
