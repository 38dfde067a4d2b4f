// Internal. The host side of gridwise_conv_matrix.h.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_CONV_MATRIX_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_CONV_MATRIX_H

#include <oriel/device/conv_fwd/dense/dense.h>
#include <oriel/grid/dense/gridwise_conv_matrix.h>

namespace oriel {
namespace internal {

struct MatrixCosts {
    static constexpr double start = 3100, job = 1000, stage = 410, line = 2.2, weight_slice = 0.098;
    static constexpr double slices = 1.8, pairs = 1.8, taps = 2, runs = 1, few = 1.6, folded = 2.2;
    static constexpr double elements_first = 2.7, elements_last = 3.7;
    static constexpr double column = 0.74, step = 10, narrow_column = 0.41, alone = 0.43,
                            wait = 1200;
    static constexpr double whole_last = 9.5, whole_square = 11, whole_row = 8.5, partial = 8.5;
    static constexpr double single_last = 18, single_square = 17, single_row = 12;
    static constexpr double adding = 2500, added = 0.34, stored = 1.7, scattered = 2.8;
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
