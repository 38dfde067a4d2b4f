// Internal. Turns the sums of a dense convolution (dense.h) into outputs. A wave passes two matrix
// tiles at a time through a tray of its own in shared memory. Each lane takes back two runs of 8
// results, along W or along the channels.
#ifndef ORIEL_GRID_DENSE_DENSE_RESULTS_H
#define ORIEL_GRID_DENSE_DENSE_RESULTS_H

#include <oriel/grid/common/dispatch.h>
#include <oriel/grid/common/row_taps.h>
#include <oriel/grid/dense/dense_halo.h>
#include <oriel/grid/dense/dense_weights.h>
#include <oriel/grid/dense/runs.h>

namespace oriel {
namespace internal {

struct Runs : RunShape {
    bool are_whole;                      // aligned outputs, and none is cut short
    int64_t patch_offsets[most_patches]; // in the output
};

template <class T, class Epilogue>
struct DenseParams {
    // Where the stages are split, the output has the strides of the partial sums, and no bias.
    Convolution<T, Epilogue> op;
    Partials<float> partials;
    DenseCut cut;
    DenseTiling tiling;
    DenseWeights<T> weights;
    Halo halo;
    Runs runs;

    ORIEL_DEVICE const Groups &groups() const { return cut.groups; }
    ORIEL_DEVICE const T *own_weight(const Job &job, int output, const Place &tap) const {
        return weights.element(cut, job, output, tap);
    }
};

// The floats before a column of a tray. The gaps keep writes and both kinds of read off each
// other's banks, and the middle one holds the tile's biases.
ORIEL_HOST_DEVICE constexpr int tray_column(int column, int lanes) {
    return column * (lanes + 4) + column / 8 * 16;
}

ORIEL_HOST_DEVICE constexpr int tray_bytes(int lanes) {
    return tray_column(tile_columns, lanes) * int(sizeof(float));
}

template <class Tile, class T, class Epilogue>
struct DenseResults {
    static constexpr int runs = 2, column_tiles = Tile::columns / tile_columns;

    const DenseParams<T, Epilogue> &p;
    const Job &job;
    unsigned thread;
    float *tray;

    // Where a run starts within two tiles. The second run is 8 columns or one patch further.
    struct Start {
        int patch, row, column;
    };

    ORIEL_DEVICE Start start_of(bool along_channels, int run) const {
        const unsigned lane = thread % wave_size(), across = wave_size() / run_length;
        if (along_channels)
            return {run, int(lane / 2), int(lane % 2) * run_length};
        return {int(lane % 2), int(lane % across / 2) * run_length,
                int(lane / across) + run * run_length};
    }

    // The place of one of this wave's rows and one of the block's columns, in the tile's first
    // patch.
    ORIEL_DEVICE Place place_of(int wave_row, int column) const {
        const unsigned row = first_row_of_wave(thread) + wave_row;
        Place place = {job.sample, job.columns.first + column, {job.at[0], job.at[1], job.at[2]}};
        place.at[ORIEL_H] += p.tiling.square_patches ? row / 8 : 0;
        place.at[ORIEL_W] += p.tiling.square_patches ? row % 8 : row;
        return place;
    }

    // The output of such a row and column in any of the tile's patches.
    ORIEL_DEVICE Output output_of(int patch, int wave_row, int column) const {
        Output output = {place_of(wave_row, column), column < job.columns.count};
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++) {
            output.place.at[a] += p.tiling.patch_at[patch][a];
            output.exists = output.exists && output.place.at[a] < p.op.axis[a].out;
        }
        return output;
    }

    // The place of this lane's first run in the tile's first patch.
    ORIEL_DEVICE Place origin(bool along_channels) const {
        const Start start = start_of(along_channels, 0);
        return place_of(start.row, start.column);
    }

    struct Run {
        int places; // from its first to the end of the row; none if that is outside the output
        int64_t offset;
    };

    ORIEL_DEVICE Run locate(bool along_channels, const Place &origin, int64_t offset,
                            int first_patch, int run) const {
        const int patch = first_patch + start_of(along_channels, run).patch;
        const auto left = [&](int a) {
            return p.op.axis[a].out - origin.at[a] - p.tiling.patch_at[patch][a];
        };
        return {least(left(ORIEL_D), left(ORIEL_H)) > 0 ? left(ORIEL_W) : 0,
                offset + p.runs.patch_offsets[patch] +
                    (along_channels ? 0 : run * run_length * p.op.output.strides.channel)};
    }

    // Registers cannot be indexed, so there is a branch for each pair of tiles.
    template <int PAIR>
    struct FillTray {
        ORIEL_DEVICE static void run(float *tray, const Accumulators<Tile> &sums) {
            ORIEL_UNROLL
            for (int i = 0; i < 2 * tile_sums; i++) {
                const int patch = i / tile_sums;
                const Cell cell = cell_of<T>(i % tile_sums);
                tray[tray_column(cell.column, wave_size()) + patch * tile_rows() + cell.row] =
                    sums[PAIR / column_tiles * 2 + patch][PAIR % column_tiles][i % tile_sums];
            }
            keep_branch<PAIR>();
        }
    };

    ORIEL_DEVICE float *biases() const { return tray + tray_column(8, wave_size()) - tile_columns; }

    ORIEL_DEVICE void fetch_biases(int first_column) const {
        int lane = int(thread % wave_size());
        compute_now(lane); // or its addresses would be kept in registers from tile to tile
        if (lane < least(job.columns.count - first_column, tile_columns))
            biases()[lane] = p.op.initial_sum(job.columns.first + first_column + lane);
    }

    // A lane's bias in each tile of columns that is still to come. AMD loads them all at the start,
    // since it has too few other waves to hide a wait for each.
    struct HeldBiases {
        float values[column_tiles];
    };

    ORIEL_DEVICE HeldBiases hold_biases() const {
        const int lane = int(thread % wave_size());
        HeldBiases held;
        ORIEL_UNROLL
        for (int tile = 0; tile < column_tiles; tile++) {
            const int column = tile * tile_columns + lane % tile_columns;
            held.values[tile] = p.op.initial_sum_if(column < job.columns.count,
                                                    int64_t(job.columns.first) + column);
        }
        return held;
    }

    ORIEL_DEVICE void put_next_biases(HeldBiases &held) const {
        if (thread % wave_size() < tile_columns)
            biases()[thread % wave_size()] = held.values[0];
        ORIEL_UNROLL
        for (int tile = 1; tile < column_tiles; tile++)
            held.values[tile - 1] = held.values[tile];
    }

    ORIEL_DEVICE void take(const Start &start, float *values) const {
        const float *from =
            tray + tray_column(start.column, wave_size()) + start.patch * tile_rows() + start.row;
        const float *bias = biases() + start.column;
        if (p.runs.along_channels) {
            ORIEL_UNROLL
            for (int i = 0; i < run_length; i++)
                values[i] = from[tray_column(i, wave_size())] + bias[i];
        } else {
            read_run<run_length>(values, from);
            ORIEL_UNROLL
            for (int i = 0; i < run_length; i++)
                values[i] += bias[0];
        }
    }

    // Nothing overlaps the loads of a residual, so they should find it in the L2.
    ORIEL_DEVICE void prefetch_residuals(int first_patch) const {
        const bool along_channels = p.runs.along_channels;
        const Place first = origin(along_channels);
        const int64_t offset = offset_of(p.op.output.strides, first);
        ORIEL_NO_UNROLL
        for (int r = 0; r < runs; r++) {
            const Run run = locate(along_channels, first, offset, first_patch, r);
            const int columns =
                run.places > 0 ? job.columns.count - start_of(along_channels, r).column : 0;
            ORIEL_NO_UNROLL
            for (int column = 0; column < columns; column += tile_columns)
                prefetch_global(p.op.residual + run.offset + column * p.op.output.strides.channel);
        }
    }

    ORIEL_DEVICE void finish(int number, const Run &run, int first_patch, int first_column) const {
        const Start start = start_of(p.runs.along_channels, number);
        const int columns = job.columns.count - first_column - start.column;
        if (least(columns, run.places) <= 0)
            return;
        const int count = p.runs.along_channels ? columns : run.places;
        float values[run_length];
        take(start, values);
        if (p.partials.are_used()) {
            p.runs.write(p.partials.first.data + run.offset, values, count);
        } else {
            const Output first =
                output_of(first_patch + start.patch, start.row, first_column + start.column);
            p.runs.finish(p.op, first.place, run.offset, values, count);
        }
    }

    // Stores the outputs of one pair of the warpgroup's patches.
    ORIEL_DEVICE void store(const Accumulators<Tile> &sums, int warpgroup, int pair) const {
        const Place first = origin(p.runs.along_channels);
        const int64_t offset =
            offset_of(p.op.output.strides, first) + int64_t(job.split) * p.partials.outputs;
        const int patch = warpgroup * Tile::patches + 2 * pair;
        Run own[runs] = {locate(p.runs.along_channels, first, offset, patch, 0),
                         locate(p.runs.along_channels, first, offset, patch, 1)};
        HeldBiases held =
            stages_through_registers() && p.op.has_initial_sums() ? hold_biases() : HeldBiases();
        ORIEL_NO_UNROLL
        for (int tile = 0; tile * tile_columns < job.columns.count; tile++) {
            if (stages_through_registers())
                put_next_biases(held);
            else
                fetch_biases(tile * tile_columns);
            dispatch<FillTray, 0, Tile::patches / 2 * column_tiles - 1>(pair * column_tiles + tile,
                                                                        tray, sums);
            sync_wave();
            ORIEL_UNROLL
            for (int r = 0; r < runs; r++) {
                finish(r, own[r], patch, tile * tile_columns);
                own[r].offset += tile_columns * p.op.output.strides.channel;
            }
            sync_wave();
        }
    }
};

// The trays start `offset` bytes into shared memory.
template <class Tile, class T, class Epilogue>
ORIEL_DEVICE DenseResults<Tile, T, Epilogue> results_of(const DenseParams<T, Epilogue> &p,
                                                        const Job &job, int offset) {
    int thread = thread_in_block();
    compute_now(thread);
    const int wave = int(unsigned(thread) / wave_size());
    return {p, job, unsigned(thread), shared_at<float>(offset + wave * tray_bytes(wave_size()))};
}

// A kernel calls this as early in a job as its registers allow.
template <class Tile, class T, class Epilogue>
ORIEL_DEVICE void prefetch_residuals(const DenseParams<T, Epilogue> &p, const Job &job,
                                     int warpgroup) {
    if (!p.op.residual || p.partials.are_used())
        return;
    ORIEL_NO_UNROLL
    for (int patch = 0; patch < Tile::patches; patch += 2)
        results_of<Tile>(p, job, 0).prefetch_residuals(warpgroup * Tile::patches + patch);
}

template <class Tile, class T, class Epilogue>
ORIEL_DEVICE void keep_groups_apart(const DenseParams<T, Epilogue> &p, const Job &job,
                                    Accumulators<Tile> &sums, int warpgroup) {
    if (!merges_groups<Tile>())
        return;
    const auto output_of = [&](int i) {
        const Cell cell = cell_of<T>(i % tile_sums);
        return results_of<Tile>(read_afresh(p), job, 0)
            .output_of(warpgroup * Tile::patches + i / tile_sums, cell.row, cell.column);
    };
    retake_nans<Tile::patches * tile_sums>(p, job, sums[0][0], output_of);
}

template <class Tile, class T, class Epilogue>
ORIEL_DEVICE void store_results(const DenseParams<T, Epilogue> &p, const Job &job,
                                const Accumulators<Tile> &sums, int warpgroup, int offset) {
    ORIEL_NO_UNROLL
    for (int pair = 0; pair < Tile::patches / 2; pair++)
        results_of<Tile>(p, job, offset).store(sums, warpgroup, pair);
}

} // namespace internal
} // namespace oriel

#endif
