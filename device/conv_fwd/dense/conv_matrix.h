// Internal. The host side of gridwise_conv_matrix.h.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_CONV_MATRIX_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_CONV_MATRIX_H

#include <oriel/device/conv_fwd/dense/dense.h>
#include <oriel/grid/dense/gridwise_conv_matrix.h>

namespace oriel {
namespace internal {

struct MatrixCosts {
    static constexpr double start = 3300, job = 1100, stage = 400, line = 1.7, weight_slice = 0.092;
    static constexpr double slices = 1.8, pairs = 1.8, taps = 2, runs = 1, few = 1.5, folded = 2.2;
    static constexpr double elements_first = 2.7, elements_last = 3.7;
    static constexpr double column = 0.74, step = 10, narrow_column = 0.42, alone = 0.37,
                            wait = 1600;
    static constexpr double whole_last = 9.1, whole_square = 11, whole_row = 8, partial = 5.2;
    static constexpr double single_last = 18, single_square = 16, single_row = 11;
    static constexpr double halved_output = 0.52, torn_output = 0.95;
    static constexpr double adding = 2400, added = 0.45, stored = 1.7, scattered = 2.6;
};

inline double matrix_microseconds(const DenseLayout &layout) {
    constexpr double exact_slowness = 7; // of multiply-adds in f32, beside a matrix unit
    const HaloClocks<MatrixCosts> job(layout);
    const int64_t jobs = layout.tiles() * layout.splits();
    const double busy =
        job.staging + job.results + job.products * (layout.kernel.is_exact ? exact_slowness : 1);
    const double lasting =
        busy * (1 + MatrixCosts::alone) + MatrixCosts::wait * double(layout.split_stages());
    return halo_microseconds<MatrixCosts>(
        layout, overlapped(double(oriel_ceil_div(jobs, layout.p->device.compute_units)) * busy,
                           double(oriel_ceil_div(jobs, layout.blocks_at_once())) * lasting));
}

template <class Tile, class T, class Epilogue>
struct MatrixKernel {
    typedef DenseParams<T, Epilogue> Params;
    typedef MatrixCosts Costs;
    static constexpr int resident_blocks = matrix_resident_blocks;
    static constexpr bool transposes = false, needs_packed_weight = false;

    static const char *name() { return "conv_matrix"; }
    static const char *refusal(const oriel_problem &) { return nullptr; }

    static double microseconds(const DenseLayout &layout) { return matrix_microseconds(layout); }
    static int stage_bytes(const oriel_problem &p) { return p.tuning.dense_stage_bytes; }

    // The hook of a launch that is repeated for every `jobs` jobs, or is not if that is 0.
    struct NextJobs {
        int jobs;

        int operator()(Params &params, int64_t piece) const {
            params.tiling.first_job += int(piece * jobs);
            return CheckWeightAlignment()(params, piece);
        }
    };

    // A problem with more threads than a grid may have takes several launches.
    static void add(const DenseLayout &layout, Launch<Params> &launch) {
        const oriel_device_limits &device = layout.p->device;
        const int shared_bytes = most(int(layout.stage_bytes()), matrix_threads / device.wave_size *
                                                                     tray_bytes(device.wave_size));
        const auto add_blocks = [&](int blocks, NextJobs hook) {
            launch.add(conv_matrix<Tile, T, Epilogue>, blocks, matrix_threads, shared_bytes, hook);
        };
        lower_halo(layout, matrix_threads, launch.params.halo);
        DenseTiling &tiling = launch.params.tiling;
        const int most_blocks =
            int(oriel_min(device.most_grid_threads / matrix_threads, INT32_MAX));
        const int full = (tiling.jobs - 1) / most_blocks;
        if (full > 0)
            launch.schedule.repeat(full,
                                   [&] { add_blocks(most_blocks, {full > 1 ? most_blocks : 0}); });
        tiling.first_job = full * most_blocks;
        add_blocks(tiling.jobs - tiling.first_job, {0});
    }
};

template <class Tile, class T, class Epilogue>
using ConvMatrixMethod = DenseMethod<MatrixKernel<Tile, T, Epilogue>, Tile, T, Epilogue>;

} // namespace internal
} // namespace oriel

#endif
