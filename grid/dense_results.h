// Internal. Turns the sums of a dense convolution (dense.h) into outputs. A wave passes two matrix
// tiles at a time through a tray of its own in shared memory. Each lane takes back two runs of 8
// results, along W or along the channels.
#ifndef ORIEL_GRID_DENSE_RESULTS_H
#define ORIEL_GRID_DENSE_RESULTS_H

#include <oriel/grid/dense_inputs.h>
#include <oriel/grid/row_taps.h>

namespace oriel {
namespace internal {

// Aligned runs lie along whichever is contiguous, and are stored whole. Others lie along the other,
// so that it is the lanes that store neighbours.
struct Runs {
    bool are_aligned, along_channels;
    int64_t step, patch_offsets[most_patches]; // in the output
};

template <class T, class Epilogue>
struct DenseParams {
    // Where the stages are split, the output has the strides of the partial sums.
    Convolution<T, Epilogue> op;
    Partials<float> partials;
    DenseCut cut;
    DenseTiling tiling;
    DenseWeights<T> weights;
    Halo halo;
    Runs runs;
};

// The floats before a column of a tray. The gaps keep writes and both kinds of read off each
// other's banks.
ORIEL_HOST_DEVICE constexpr int tray_column(int column, int lanes) {
    return column * (lanes + 4) + column / 8 * 16;
}

ORIEL_HOST_DEVICE constexpr int tray_bytes(int lanes) {
    return tray_column(tile_columns, lanes) * int(sizeof(float));
}

// The first of a patch's rows that this thread's wave has.
ORIEL_DEVICE int first_row_of_wave() {
    return thread_in_block() % crew_threads / wave_size() * tile_rows();
}

template <class Tile, class T, class Epilogue>
struct DenseResults {
    static constexpr int run_length = 8, runs = 2, column_tiles = Tile::columns / tile_columns;

    const DenseParams<T, Epilogue> &p;
    const Job &job;
    float *tray;

    // Where a run starts within two tiles. The second run is 8 columns or one patch further.
    struct Start {
        int patch, row, column;
    };

    ORIEL_DEVICE Start start_of(int run) const {
        const unsigned lane = lane_in_wave(), across = wave_size() / run_length;
        if (p.runs.along_channels)
            return {run, int(lane / 2), int(lane % 2) * run_length};
        return {int(lane % 2), int(lane % across / 2) * run_length,
                int(lane / across) + run * run_length};
    }

    // The place of this lane's runs in the tile's first patch.
    ORIEL_DEVICE Place origin() const {
        const unsigned row = first_row_of_wave() + start_of(0).row;
        Place place = {job.sample, job.columns.first, {job.at[0], job.at[1], job.at[2]}};
        place.at[ORIEL_H] += p.tiling.square_patches ? row / 8 : 0;
        place.at[ORIEL_W] += p.tiling.square_patches ? row % 8 : row;
        return place;
    }

    struct Run {
        int places; // from its first to the end of the row; none if that is outside the output
        int64_t offset;
    };

    ORIEL_DEVICE Run locate(const Place &origin, int64_t offset, int first_patch, int run) const {
        const int patch = first_patch + start_of(run).patch;
        const auto left = [&](int a) {
            return p.op.axis[a].out - origin.at[a] - p.tiling.patch_at[patch][a];
        };
        return {least(left(ORIEL_D), left(ORIEL_H)) > 0 ? left(ORIEL_W) : 0,
                offset + p.runs.patch_offsets[patch] +
                    start_of(run).column * p.op.output.strides.channel};
    }

    template <int PAIR>
    ORIEL_DEVICE void fill_tray_with(const CrewSums<Tile> &sums) const {
        ORIEL_UNROLL
        for (int i = 0; i < 2 * tile_sums; i++) {
            const int patch = i / tile_sums;
            const Cell cell = cell_of<T>(i % tile_sums);
            tray[tray_column(cell.column, wave_size()) + patch * tile_rows() + cell.row] =
                sums[PAIR / column_tiles * 2 + patch][PAIR % column_tiles][i % tile_sums];
        }
        keep_branch<PAIR>();
    }

    // Registers cannot be indexed, so there is a branch for each pair of tiles.
    template <int LOW, int HIGH>
    ORIEL_DEVICE void fill_tray(const CrewSums<Tile> &sums, int pair) const {
        constexpr int middle = (LOW + HIGH) / 2;
        if (LOW == HIGH)
            fill_tray_with<LOW>(sums);
        else if (pair <= middle)
            fill_tray<LOW, middle>(sums, pair);
        else
            fill_tray<least(middle + 1, HIGH), HIGH>(sums, pair);
    }

    ORIEL_DEVICE void take(int run, float *values) const {
        const Start start = start_of(run);
        const float *from =
            tray + tray_column(start.column, wave_size()) + start.patch * tile_rows() + start.row;
        if (p.runs.along_channels) {
            ORIEL_UNROLL
            for (int i = 0; i < run_length; i++)
                values[i] = from[tray_column(i, wave_size())];
        } else {
            read_run<run_length>(values, from);
        }
    }

    ORIEL_DEVICE void add_bias(int column, float *values) const {
        ORIEL_UNROLL
        for (int i = 0; i < run_length; i++) {
            const int own = least(column + (p.runs.along_channels ? i : 0), job.columns.count - 1);
            values[i] += load_one(Global(), p.op.bias + job.columns.first + own);
        }
    }

    template <class Result>
    ORIEL_DEVICE void write(Result *output, const Run (&own)[runs], int first_column,
                            const float *values) const {
        ORIEL_UNROLL
        for (int r = 0; r < runs; r++, values += run_length) {
            const int columns = job.columns.count - first_column - start_of(r).column;
            const int count = p.runs.along_channels ? columns : own[r].places;
            if (least(columns, own[r].places) <= 0)
                continue;
            if (p.runs.are_aligned && count >= run_length)
                store_packs<full_pack<Result>(), run_length>(Global(), output + own[r].offset,
                                                             values);
            else
                store_column<run_length>(output + own[r].offset, p.runs.step, values, count);
        }
    }

    ORIEL_DEVICE void finish(const Run (&own)[runs], int first_column, float *values) const {
        if (p.partials.are_used()) {
            write(p.partials.first.data, own, first_column, values);
            return;
        }
        if (p.op.bias) {
            ORIEL_UNROLL
            for (int r = 0; r < runs; r++)
                add_bias(first_column + start_of(r).column, values + r * run_length);
        }
        apply<runs * run_length>(p.op.epilogue, values);
        write(p.op.output.data, own, first_column, values);
    }

    ORIEL_DEVICE void store(const CrewSums<Tile> &sums, int crew) const {
        const Place first = origin();
        const int64_t offset =
            offset_of(p.op.output.strides, first) + int64_t(job.split) * p.partials.outputs;
        ORIEL_NO_UNROLL
        for (int pair = 0; pair < Tile::patches / 2; pair++) {
            const int patch = crew * Tile::patches + 2 * pair;
            Run own[runs] = {locate(first, offset, patch, 0), locate(first, offset, patch, 1)};
            ORIEL_NO_UNROLL
            for (int tile = 0; tile * tile_columns < job.columns.count; tile++) {
                fill_tray<0, Tile::patches / 2 * column_tiles - 1>(sums,
                                                                   pair * column_tiles + tile);
                sync_wave();
                float values[runs * run_length];
                ORIEL_UNROLL
                for (int r = 0; r < runs; r++)
                    take(r, values + r * run_length);
                sync_wave();
                finish(own, tile * tile_columns, values);
                ORIEL_UNROLL
                for (Run &run : own)
                    run.offset += tile_columns * p.op.output.strides.channel;
            }
        }
    }
};

// The trays start `offset` bytes into shared memory.
template <class Tile, class T, class Epilogue>
ORIEL_DEVICE void store_results(const DenseParams<T, Epilogue> &p, const Job &job,
                                const CrewSums<Tile> &sums, int crew, int offset) {
    const int wave = thread_in_block() / wave_size();
    const DenseResults<Tile, T, Epilogue> results = {
        p, job, shared_at<float>(offset + wave * tray_bytes(wave_size()))};
    results.store(sums, crew);
}

} // namespace internal
} // namespace oriel

#endif
