// Internal. A shorter way than dense_results.h from Hopper's sums to its outputs, for 16-bit runs
// that are all whole and aligned. Nothing overlaps this work there, so it is straight-line code,
// and the results are rounded before they cross the tray. A residual crosses it the other way.
#ifndef ORIEL_GRID_DENSE_DENSE_RESULTS_SM90_H
#define ORIEL_GRID_DENSE_DENSE_RESULTS_SM90_H

#include <oriel/grid/dense/dense_results.h>
#include <oriel/grid/dense/pipeline_sm90.h>

namespace oriel {
namespace internal {

template <class Tile, class T, class Epilogue>
struct WholeRuns {
    typedef DenseResults<Tile, T, Epilogue> General;
    typedef Form<ORIEL_MATRIX_MMA, T> Cells;
    static constexpr int column_tiles = General::column_tiles, lanes = hopper_wave_size;

    const General &general;
    Accumulators<Tile> &sums;

    ORIEL_DEVICE int lane() const { return int(general.thread % lanes); }

    // Calls `change(sum)` on each sum, where `change` is what `of_column` gives for its column.
    template <class OfColumn>
    ORIEL_DEVICE void change_columns(const OfColumn &of_column) const {
        ORIEL_UNROLL
        for (int i = 0; i < column_tiles * tile_sums; i++) {
            const int tile = i / tile_sums, sum = i % tile_sums;
            if (Cells::cell(0, sum).row != 0)
                continue; // it shares the column of the sum two before
            const auto change = of_column(tile * tile_columns + Cells::cell(lane(), sum).column);
            ORIEL_UNROLL
            for (auto &patch : sums) {
                patch[tile][sum] = change(patch[tile][sum]);
                patch[tile][sum + 2] = change(patch[tile][sum + 2]);
            }
        }
    }

    ORIEL_DEVICE void add_biases() const {
        const ColumnBlock &columns = general.job.columns;
        change_columns([&](int column) {
            const float bias = general.p.op.initial_sum_if(column < columns.count,
                                                           int64_t(columns.first) + column);
            return [=](float sum) { return sum + bias; };
        });
    }

    ORIEL_DEVICE void scale() const {
        const ColumnBlock &columns = general.job.columns;
        change_columns([&](int column) {
            return general.p.op.affine_of(columns.first + least(column, columns.count - 1));
        });
    }

    // Run r of lane l is the tray's slice 32 r + l. Every ninth is a gap, to spread the banks.
    // Column tiles use the tray's halves in turn.
    ORIEL_DEVICE Slice<T> *in_tray(int tile, int run, unsigned reader) const {
        return reinterpret_cast<Slice<T> *>(general.tray) + (tile % 2 * 2 + run) * (lanes / 8 * 9) +
               reader + reader / 8;
    }

    // Each lane gives the address for one row of one 8 x 8 quarter of the tile. The row is a run,
    // and goes to the slice of the lane that `start_of` gives that run to.
    template <bool ALONG_CHANNELS>
    ORIEL_DEVICE Slice<T> *row_in_tray(int patch, int tile) const {
        const int row = lane() % 8, lower = lane() / 8 % 2, right = lane() / 16;
        return ALONG_CHANNELS ? in_tray(tile, patch % 2, (lower * 8 + row) * 2 + right)
                              : in_tray(tile, right, row * 4 + lower * 2 + patch % 2);
    }

    // Calls `use(patch, at, left)` for the first of each pair of the warpgroup's patches. This
    // lane's runs start `at` there, in a tensor like the output, and have so many columns `left`.
    template <bool ALONG_CHANNELS, class Element, class Use>
    ORIEL_DEVICE void each_pair(Element *tensor, int warpgroup, const Use &use) const {
        const Place origin = general.origin(ALONG_CHANNELS);
        const int64_t offset = offset_of(general.p.op.output.strides, origin);
        const int columns =
            general.job.columns.count - (origin.channel - general.job.columns.first);
        ORIEL_UNROLL
        for (int patch = 0; patch < Tile::patches; patch += 2) {
            Element *at[General::runs];
            int left[General::runs];
            ORIEL_UNROLL
            for (int r = 0; r < General::runs; r++) {
                const auto run = general.locate(ALONG_CHANNELS, origin, offset,
                                                warpgroup * Tile::patches + patch, r);
                at[r] = tensor + run.offset;
                left[r] = run.places > 0 ? columns - (ALONG_CHANNELS ? 0 : 8 * r) : 0;
            }
            use(patch, at, left);
        }
    }

    template <bool ALONG_CHANNELS>
    ORIEL_DEVICE int64_t tile_step() const {
        return tile_columns * (ALONG_CHANNELS ? 1 : general.p.op.output.strides.channel);
    }

    template <bool ALONG_CHANNELS>
    ORIEL_DEVICE void add_tray(int patch, int tile) const {
        Pack<T, Slice<T>::depth> held;
        if (ALONG_CHANNELS)
            load_matrices<T>(held.words, row_in_tray<true>(patch, tile));
        else
            load_transposed_matrices<T>(held.words, row_in_tray<false>(patch, tile));
        ORIEL_UNROLL
        for (int i = 0; i < Slice<T>::depth; i++)
            sums[patch][tile][i] += held[i];
    }

    // One tile is copied to the tray while the one before it is added.
    template <bool ALONG_CHANNELS>
    struct AddResiduals {
        const WholeRuns &own;

        ORIEL_DEVICE void operator()(int patch, const T **from, const int *left) const {
            ORIEL_UNROLL
            for (int next = 0; next <= column_tiles; next++) {
                ORIEL_UNROLL
                for (int r = 0; r < General::runs && next < column_tiles; r++) {
                    copy_async<16>(own.in_tray(next, r, own.lane()), from[r],
                                   next * tile_columns < left[r]);
                    from[r] += own.tile_step<ALONG_CHANNELS>();
                }
                commit_copies();
                if (next == 0)
                    continue;
                wait_copies<1>();
                sync_wave();
                own.add_tray<ALONG_CHANNELS>(patch, next - 1);
                own.add_tray<ALONG_CHANNELS>(patch + 1, next - 1);
                sync_wave(); // before that half of the tray is filled again
            }
        }
    };

    template <bool ALONG_CHANNELS>
    ORIEL_DEVICE void fill_tray(int patch, int tile) const {
        store_matrices<!ALONG_CHANNELS>(row_in_tray<ALONG_CHANNELS>(patch, tile),
                                        pack_of<T, Slice<T>::depth>(sums[patch][tile]).words);
    }

    template <bool ALONG_CHANNELS>
    struct Store {
        const WholeRuns &own;

        ORIEL_DEVICE void operator()(int patch, T **to, const int *left) const {
            sync_wave();
            ORIEL_UNROLL
            for (int tile = 0; tile < column_tiles; tile++) {
                own.fill_tray<ALONG_CHANNELS>(patch, tile);
                own.fill_tray<ALONG_CHANNELS>(patch + 1, tile);
                sync_wave();
                ORIEL_UNROLL
                for (int r = 0; r < General::runs; r++) {
                    const T *run = own.in_tray(tile, r, own.lane())->values;
                    store_global_if(tile * tile_columns < left[r], to[r],
                                    load<Slice<T>::depth>(Shared(), run).words);
                    to[r] += own.tile_step<ALONG_CHANNELS>();
                }
            }
        }
    };

    template <template <bool> class Use, class Element>
    ORIEL_DEVICE void go_through(Element *tensor, int warpgroup) const {
        if (general.p.runs.along_channels)
            each_pair<true>(tensor, warpgroup, Use<true>{*this});
        else
            each_pair<false>(tensor, warpgroup, Use<false>{*this});
    }

    ORIEL_DEVICE void store(int warpgroup) const {
        const OutputStage<T, Epilogue> &stage = general.p.op;
        if (stage.is_long) {
            scale();
            if (stage.residual)
                go_through<AddResiduals>(stage.residual, warpgroup);
        } else if (stage.has_initial_sums()) {
            add_biases();
        }
        stage.template finish_briefly<sizeof sums / sizeof(float)>(sums[0][0]);
        go_through<Store>(stage.output.data, warpgroup);
    }
};

// As `store_results`, but it may change the sums.
template <class Tile, class T, class Epilogue>
ORIEL_DEVICE void store_results_sm90(const DenseParams<T, Epilogue> &p, const Job &job,
                                     Accumulators<Tile> &sums, int warpgroup, int offset) {
    if (sizeof(T) == 2 && p.runs.are_whole && is_rectifier(p.op.epilogue))
        WholeRuns<Tile, T, Epilogue>{results_of<Tile>(p, job, offset), sums}.store(warpgroup);
    else
        store_results<Tile>(p, job, sums, warpgroup, offset);
}

} // namespace internal
} // namespace oriel

#endif
