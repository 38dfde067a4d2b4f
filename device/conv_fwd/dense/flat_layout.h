// Internal. The tile of a flat product (grid/dense/flat.h), and how its work is shared out.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_FLAT_LAYOUT_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_FLAT_LAYOUT_H

#include <oriel/device/conv_fwd/dense/dense_estimate.h>
#include <oriel/device/conv_fwd/dense/flat_problem.h>

#include <oriel/grid/dense/flat_results.h>

namespace oriel {
namespace internal {

struct FlatLayout {
    int patches, columns, splits;
    int resident_blocks;

    int64_t group_blocks(const FlatProblem &p) const {
        return oriel_ceil_div(p.group_outputs, columns);
    }
    int64_t tiles(const FlatProblem &p) const {
        return oriel_ceil_div(p.places, patches * patch_places) * p.merged_groups() *
               group_blocks(p);
    }
    int64_t jobs(const FlatProblem &p) const { return tiles(p) * splits; }
    int64_t split_stages(const FlatProblem &p) const { return oriel_ceil_div(p.stages, splits); }
    int slot_bytes() const { return patches * flat_patch_bytes + columns * flat_row_bytes; }

    // A compute unit is `busy` for so long with each job, and a job that has it alone `lasts` so
    // long. `Costs` is the kernel's.
    template <class Costs>
    double microseconds(const FlatProblem &p) const {
        const int64_t units = p.device.compute_units;
        const double stages = double(split_stages(p)), rounds = ceil_div(columns, round_columns);
        const double loads = loading_clocks<Costs>(p), stores = storing_clocks<Costs>(p);
        const bool waits = p.loading == FlatLoading::ELEMENTS || p.element_bytes != 2;
        const double locating = p.is_padded() ? Costs::padded_job : Costs::job;
        const double busy = stages * (patches * overlapped(loads, Costs::product * columns) +
                                      Costs::weights * columns) +
                            patches * (locating + rounds * stores);
        const double lasts =
            stages * (Costs::stage + waits * Costs::wait + Costs::lone_load * loads +
                      columns * (Costs::lone_product + Costs::lone_weights / patches)) +
            Costs::lone_job * locating + rounds * (Costs::round + Costs::lone_store * stores);
        const double work = overlapped(
            double(oriel_ceil_div(jobs(p), units)) * busy,
            double(oriel_ceil_div(jobs(p), units * resident_blocks)) *
                (lasts +
                 Costs::crowding * busy *
                     double(oriel_min(oriel_ceil_div(jobs(p), units), resident_blocks) - 1)));
        const double parts = double(jobs(p)) * patches * rounds / double(units);
        const double adding = Costs::adding + Costs::added * parts + Costs::split * splits;
        return (Costs::start + (p.packs_weights ? packing_clocks(p, p.packed_bytes() / 16) : 0) +
                overlapped(work, memory_clocks(p)) + (splits > 1 ? adding : 0)) /
               p.tuning.clocks_per_microsecond;
    }

    // Tries each number of splits that leaves no block waiting for a place, and keeps the best
    // layout so far. The kernel that adds them up could not keep merged groups apart.
    template <class Costs>
    void compete(const FlatProblem &p, int most_resident, FlatLayout &best, double &lowest) {
        const int64_t units = p.device.compute_units;
        const int64_t most_splits =
            p.merged > 1 ? 1
                         : oriel_min(units * most_resident / tiles(p), oriel_min(p.stages / 2, 64));
        for (int64_t wanted = 1; wanted == 1 || wanted <= most_splits; wanted += 1 + wanted / 8) {
            splits = int(oriel_ceil_div(p.stages, oriel_ceil_div(p.stages, wanted)));
            resident_blocks = int(oriel_min(oriel_ceil_div(jobs(p), units), most_resident));
            const double time = microseconds<Costs>(p);
            if (time < lowest) {
                lowest = time;
                best = *this;
            }
        }
    }

  private:
    // For one stage of one patch.
    template <class Costs>
    static double loading_clocks(const FlatProblem &p) {
        switch (p.loading) {
        case FlatLoading::SLICES:
            return p.tap_slices % flat_stage_slices == 0 ? Costs::slices : Costs::ragged_slices;
        case FlatLoading::PIECES:
            return Costs::pieces + Costs::piece / p.piece_places;
        case FlatLoading::ELEMENTS:
            break;
        }
        return p.input.channel == 1         ? Costs::elements_last
               : p.axis[ORIEL_W].stride > 1 ? Costs::elements_apart
                                            : Costs::elements_first;
    }

    // For one round of one patch.
    template <class Costs>
    double storing_clocks(const FlatProblem &p) const {
        return splits > 1              ? Costs::partial
               : p.runs.are_aligned    ? Costs::whole
               : p.output.channel == 1 ? Costs::single_last
                                       : Costs::single_first;
    }
};

} // namespace internal
} // namespace oriel

#endif
