// Internal. Turns the sums of a flat product (flat.h) into outputs. A warpgroup passes its patch
// through a tray in shared memory, 32 columns in each round, and a thread takes back two runs.
// Where the stages are split, it leaves those in the workspace for its twin in a second kernel.
#ifndef ORIEL_GRID_DENSE_FLAT_RESULTS_H
#define ORIEL_GRID_DENSE_FLAT_RESULTS_H

#include <oriel/grid/common/dispatch.h>
#include <oriel/grid/common/row_taps.h>
#include <oriel/grid/dense/flat.h>

namespace oriel {
namespace internal {

constexpr int round_columns = 32, round_runs = 2, round_sums = round_columns * patch_places;

// The floats before a column of a tray. The gaps keep writes and reads off each other's banks. The
// round's biases follow the last column.
ORIEL_HOST_DEVICE constexpr int flat_tray_column(int column) {
    return column * (patch_places + 4) + column / 8 * 8;
}
static_assert(flat_tray_column(round_columns) + round_columns <= flat_patch_bytes / 4, "it fits");

// One of a thread's runs, which has the same place in every round.
template <class T, class Epilogue>
class FlatRun {
  public:
    int row, column; // in a round

    // `number` counts the runs of a round.
    ORIEL_DEVICE FlatRun(const FlatParams<T, Epilogue> &params, const FlatJob &job, int patch,
                         unsigned number)
        : p(params) {
        constexpr unsigned across = round_columns / run_length, down = patch_places / run_length;
        if (p.runs.along_channels) {
            row = int(p.runs.are_aligned ? number / across : number % patch_places);
            column = int(p.runs.are_aligned ? number % across : number / patch_places) * run_length;
        } else {
            row = int(p.runs.are_aligned ? number % down : number / round_columns) * run_length;
            column = int(p.runs.are_aligned ? number / down : number % round_columns);
        }
        place = job.first_place + patch * patch_places + row;
        offset = offset_of(p.op.output.strides, p.places.place(place, job.first_column + column));
        columns = place < p.places.count ? job.columns - column : 0;
    }

    ORIEL_DEVICE bool exists(int round) const { return round * round_columns < columns; }

    ORIEL_DEVICE void prefetch_residuals() const {
        ORIEL_NO_UNROLL
        for (int round = 1; exists(round); round++)
            prefetch_global(p.op.residual + offset_in(round));
    }

    ORIEL_DEVICE void finish(const FlatJob &job, int round, float *values) const {
        const int skipped = round * round_columns;
        const int count = p.runs.along_channels ? columns - skipped : p.places.count - place;
        p.runs.finish(p.op, p.places.place(place, job.first_column + column + skipped),
                      offset_in(round), values, count);
    }

  private:
    const FlatParams<T, Epilogue> &p;
    int place, columns; // the latter from its first to the last that exists
    int64_t offset;

    ORIEL_DEVICE int64_t offset_in(int round) const {
        return offset + int64_t(round * round_columns) * p.op.output.strides.channel;
    }
};

ORIEL_HOST_DEVICE int rounds_of(const FlatTiling &tiling) {
    return ceil_div(tiling.columns, round_columns);
}

// A run's first partial sums. Those of the next split are `round_sums` further.
template <class T, class Epilogue>
ORIEL_DEVICE float *partials_of(const FlatParams<T, Epilogue> &p, const FlatJob &job, int patch,
                                int round, int run) {
    const int number = (job.tile * p.tiling.patches + patch) * rounds_of(p.tiling) + round;
    return p.partials + (number * p.tiling.splits.value() + job.split) * round_sums +
           run * run_length;
}

template <int COLUMNS, class T, class Epilogue>
struct FlatResults {
    typedef float Sums[COLUMNS / tile_columns][tile_sums];
    typedef FlatRun<T, Epilogue> Run;

    // Each thread of a warpgroup holds that of one column, from before the first stage.
    ORIEL_DEVICE static Pack<T, 1> fetch_bias(const FlatParams<T, Epilogue> &p,
                                              const FlatJob &job) {
        const int column = int(threadIdx.x % warpgroup_threads);
        Pack<T, 1> bias = {};
        load_if(Global(), p.op.has_initial_sums() && job.split == 0 && column < job.columns, bias,
                p.op.bias + job.first_column + column);
        return bias;
    }

    // Registers cannot be indexed, so there is a branch for each round.
    template <int ROUND>
    struct FillTray {
        ORIEL_DEVICE static void run(float *rows, const Sums &sums) {
            ORIEL_UNROLL
            for (int i = 0; i < 2 * tile_sums; i++) {
                const Cell cell = cell_of<T>(i % tile_sums);
                rows[flat_tray_column(i / tile_sums * tile_columns) +
                     flat_tray_column(cell.column) + cell.row] =
                    sums[2 * ROUND + i / tile_sums][i % tile_sums];
            }
            keep_branch<ROUND>();
        }
    };

    ORIEL_DEVICE static void take(const FlatParams<T, Epilogue> &p, const Run &run,
                                  const float *tray, float *values) {
        const float *from = tray + flat_tray_column(run.column) + run.row;
        const float *biases = tray + flat_tray_column(round_columns) + run.column;
        if (p.runs.along_channels) {
            read_run<run_length>(values, biases);
            ORIEL_UNROLL
            for (int i = 0; i < run_length; i++)
                values[i] += from[flat_tray_column(i)];
        } else {
            read_run<run_length>(values, from);
            ORIEL_UNROLL
            for (int i = 0; i < run_length; i++)
                values[i] += biases[0];
        }
    }

    ORIEL_DEVICE static void keep_groups_apart(const FlatParams<T, Epilogue> &p, const FlatJob &job,
                                               Sums &sums, int first_row) {
        const auto output_of = [&](int i) {
            const Cell cell = cell_of<T>(i % tile_sums);
            const int place = job.first_place + first_row + cell.row;
            const int column = i / tile_sums * tile_columns + cell.column;
            return Output{p.places.place(place, job.first_column + column),
                          place < p.places.count && column < job.columns};
        };
        retake_nans<widest_merged_group / tile_columns * tile_sums>(p, job, sums[0], output_of);
    }

    // `sync()` is a barrier for at least this warpgroup.
    template <class Sync>
    ORIEL_DEVICE static void store(const FlatParams<T, Epilogue> &p, const FlatJob &job, Sums &sums,
                                   float bias, float *tray, const Sync &sync) {
        int thread = thread_in_block();
        compute_now(thread); // or what follows from it would take registers from the products
        const int patch = int(unsigned(thread) / warpgroup_threads),
                  member = int(unsigned(thread) % warpgroup_threads);
        keep_groups_apart(p, job, sums, patch * patch_places + first_row_of_wave(thread));
        const Run runs[round_runs] = {Run(p, job, patch, member),
                                      Run(p, job, patch, member + warpgroup_threads)};
        if (p.op.residual) {
            runs[0].prefetch_residuals();
            runs[1].prefetch_residuals();
        }
        ORIEL_NO_UNROLL
        for (int round = 0; round * round_columns < job.columns; round++) {
            sync();
            dispatch<FillTray, 0, COLUMNS / round_columns - 1>(
                round, tray + first_row_of_wave(thread), sums);
            if (member / round_columns == round)
                tray[flat_tray_column(round_columns) + member % round_columns] = bias;
            sync();
            ORIEL_UNROLL
            for (int r = 0; r < round_runs; r++) {
                float values[run_length];
                take(p, runs[r], tray, values);
                if (!runs[r].exists(round))
                    continue;
                if (p.partials)
                    store_packs<4, run_length>(
                        Global(), partials_of(p, job, patch, round, member + r * warpgroup_threads),
                        values);
                else
                    runs[r].finish(job, round, values);
            }
        }
    }
};

// A block for each round of each patch, and a thread for each run.
template <class T, class Epilogue>
__global__ void ORIEL_LAUNCH_BOUNDS(round_sums / run_length, 3)
    finish_flat_splits(const FlatParams<T, Epilogue> p) {
    constexpr int batch = 4; // of splits, whose loads are in flight together
    const int splits = p.tiling.splits.value(), round = int(blockIdx.y), patch = int(blockIdx.z);
    const FlatJob job = p.tiling.job(block_in_grid() * splits);
    const FlatRun<T, Epilogue> run(p, job, patch, threadIdx.x);
    if (!follow_previous_kernel() || !run.exists(round))
        return;

    const float *from = partials_of(p, job, patch, round, thread_in_block());
    float values[run_length] = {};
    ORIEL_NO_UNROLL
    for (int split = 0; split < splits; split += batch, from += batch * round_sums) {
        Pack<float, 4> parts[2 * batch] = {};
        ORIEL_UNROLL
        for (int i = 0; i < 2 * batch; i++)
            load_if(Global(), split + i / 2 < splits, parts[i],
                    from + i / 2 * round_sums + i % 2 * 4);
        ORIEL_UNROLL
        for (int i = 0; i < batch * run_length; i++)
            values[i % run_length] += parts[i / 4][i % 4];
    }
    run.finish(job, round, values);
}

} // namespace internal
} // namespace oriel

#endif
