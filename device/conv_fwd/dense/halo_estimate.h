// Internal. How long the kernels that stage a halo take over a layout (dense_layout.h).
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_HALO_ESTIMATE_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_HALO_ESTIMATE_H

#include <oriel/device/conv_fwd/dense/dense_estimate.h>
#include <oriel/device/conv_fwd/dense/dense_params.h>

namespace oriel {
namespace internal {

// The clocks of one compute unit for one job. `Costs` is the kernel's.
template <class Costs>
struct HaloClocks {
    double staging, products, results;

    explicit HaloClocks(const DenseLayout &layout) {
        const DenseProblem &p = *layout.p;
        const double stages = double(layout.split_stages());
        const int patches = layout.kernel.patches, columns = layout.kernel.columns;
        const double lines = double(layout.chunks * layout.span(ORIEL_D) * layout.span(ORIEL_H));
        staging =
            stages * (Costs::stage + Costs::weight_slice * double(layout.weight_slices()) +
                      lines * (Costs::line + double(layout.span(ORIEL_W)) * of_place(layout)));
        products = stages * double(layout.steps()) * patches *
                   most(Costs::column * columns, Costs::step + Costs::narrow_column * columns);
        const double slowness = (p.dtype == ORIEL_F32 ? +DenseCosts::f32_store : 1) *
                                (layout.has_short_rows() ? +DenseCosts::short_row : 1);
        const double outputs = double(p.group_outputs) / double(layout.group_blocks());
        results = Costs::job + patches * outputs * of_column(layout) * slowness;
    }

  private:
    static bool is_rounded(const DenseLayout &layout) {
        return layout.p->dtype == ORIEL_F32 && !layout.kernel.is_exact;
    }

    // For one chunk of one place of the halo.
    static double of_place(const DenseLayout &layout) {
        const bool is_last = layout.p->input.channel == 1;
        switch (choose_loading(layout)) {
        case Loading::SLICES:
            return Costs::slices * (is_rounded(layout) ? +DenseCosts::tf32_slices : 1);
        case Loading::PAIRS:
            return Costs::pairs;
        case Loading::TAPS:
            return Costs::taps;
        case Loading::RUNS:
            return Costs::runs;
        case Loading::FEW:
            return Costs::few;
        case Loading::ELEMENTS:
            break;
        }
        return layout.p->folded_taps > 1 ? Costs::folded
               : is_last                 ? Costs::elements_last
                                         : Costs::elements_first;
    }

    // For one column of one patch.
    static double of_column(const DenseLayout &layout) {
        Runs runs;
        lower_runs(layout, layout.p->output, layout.p->aligned, runs);
        if (layout.splits() > 1)
            return Costs::partial;
        const bool is_last = layout.p->output.channel == 1;
        if (runs.are_whole)
            return is_last                 ? Costs::whole_last
                   : layout.square_patches ? Costs::whole_square
                                           : Costs::whole_row;
        return is_last                 ? Costs::single_last
               : layout.square_patches ? Costs::single_square
                                       : Costs::single_row;
    }
};

// The L2 is slow to take the parts of a sector at different times. That is a floor of its own.
template <class Costs>
double torn_clocks(const DenseLayout &layout) {
    const DenseProblem &p = *layout.p;
    if (!layout.tears_sectors() || layout.splits() > 1)
        return 0;
    const bool has_halves = p.output.axis[ORIEL_H] % run_length == 0;
    return double(oriel_outputs(&p)) / p.device.compute_units *
           (has_halves ? +Costs::halved_output : +Costs::torn_output);
}

// `work` is the clocks of the busiest compute unit.
template <class Costs>
double halo_microseconds(const DenseLayout &layout, double work) {
    const DenseProblem &p = *layout.p;
    const double outputs = double(oriel_outputs(&p)) / p.device.compute_units;
    const double adding = layout.splits() == 1
                              ? 0
                              : Costs::adding + outputs * (Costs::added * double(layout.splits()) +
                                                           (p.output.channel == 1 ? Costs::scattered
                                                                                  : Costs::stored));
    return (Costs::start + packing_clocks(p, layout.packed_slices()) +
            most(overlapped(work, memory_clocks(p)), torn_clocks<Costs>(layout)) + adding) /
           p.tuning.clocks_per_microsecond;
}

} // namespace internal
} // namespace oriel

#endif
