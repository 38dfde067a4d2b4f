// Internal. How long gridwise_conv_wide_sm90.h should take, and the layout for which that is least.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_WIDE_ESTIMATE_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_WIDE_ESTIMATE_H

#include <oriel/device/conv_fwd/dense/dense_estimate.h>
#include <oriel/device/conv_fwd/dense/wide_layout.h>

namespace oriel {
namespace internal {

struct WideCosts {
    static constexpr double start = 2100, crowded = 930, first_row = 7.1;
    static constexpr double step = 120, stage = 130, wait = 1200, product = 83, place = 1.9;
    static constexpr double turned_stage = 390, turned_row = 4;
    static constexpr double job = 750, put_place = 4.6, second_put_place = 4.4;
    static constexpr double tray_wait = 890, shared_job = 290;

    // For each row that TMA copies. A row is ragged if its tensor's rows are not whole lines of the
    // cache, short if they are under one, and odd if they are not even whole sectors.
    static constexpr double weight_row = 0.61, input_row = 1.3;
    static constexpr double ragged_row = 0.96, cut_row = 1.2, missing_row = 5;
    static constexpr double output_row = 3.5, full_output_row = 1.8, odd_output_row = 3.2;
    static constexpr double cached_row = 2.1, odd_input_row = 2.4;
    static constexpr double short_weight_row = 2.9, odd_weight_row = 5.7;

    static constexpr double contention = 0.16;    // the part of the L2's time that nothing hides
    static constexpr double grouped = 1.14;       // over one group that has the same steps
    static constexpr double beside_others = 0.94; // The other dense estimates run so much too low.
};

// What follows from the problem is worked out once, for all the layouts that are tried.
class WideEstimate {
    typedef WideCosts Costs;

  public:
    explicit WideEstimate(const WideProblem &problem)
        : p(problem), steps(double(p.chunks())), most_steps(steps), memory(memory_clocks(p)),
          inputs(p, p.has_channels_first() ? p.axis[ORIEL_W].in : p.in_channels),
          weights(p, p.contiguous_weights()),
          outputs(p, p.has_channels_first() ? p.axis[ORIEL_W].out : p.out_channels) {
        for (int a = 0; a < ORIEL_AXES; a++) {
            steps *= double(p.axis[a].window) / double(p.phased[a].phases);
            most_steps *= double(p.phased[a].taps);
        }
    }

    // Blocks that leave half the GPU free can get ready while those of a like launch still run.
    double microseconds(const WideLayout &layout) const {
        const double jobs = double(layout.boxes(p) * p.phases), units = p.device.compute_units;
        const double blocks = double(layout.blocks(p)), rounds = ceil(jobs / blocks);
        const Step step = step_of(layout, rounds);
        const double unit = blocks > units ? ceil(jobs / units) * shared_clocks(layout, step) : 0;
        const double cache = jobs / units * steps * step.cache;
        const double busiest = overlapped(overlapped(block_clocks(layout, step, rounds), unit),
                                          overlapped(cache, memory));
        const double start = Costs::start + Costs::first_row * layout.input_rows(p) +
                             (2 * blocks > layout.resident_blocks * units) * Costs::crowded;
        return Costs::beside_others * (p.groups > 1 ? Costs::grouped : 1) *
               (start + Costs::contention * cache + busiest) / p.tuning.clocks_per_microsecond;
    }

  private:
    // Of a tensor that has so many contiguous elements.
    struct Rows {
        double ragged_clocks;
        bool are_short, are_odd;

        Rows(const WideProblem &p, int64_t length)
            : ragged_clocks(length % p.row_elements == 0
                                ? 0
                                : Costs::ragged_row +
                                      Costs::cut_row /
                                          double(oriel_ceil_div(length, p.row_elements))),
              are_short(length < p.row_elements), are_odd(length * p.element_bytes % 32 != 0) {}
    };

    // The clocks that it takes of the matrix unit, of TMA and of the L2; and of its block.
    struct Step {
        double products, fetching, cache, alone;
    };

    const WideProblem &p;
    double steps, most_steps; // of a job: the mean over the phases, and the most
    double memory;
    Rows inputs, weights, outputs;

    // The part of whole tiles that `length` fills.
    static double filled(int64_t length, int tile) {
        return double(length) / double(oriel_round_up(length, tile));
    }

    Step step_of(const WideLayout &layout, double rounds) const {
        const double stages = layout.band == 1 ? 1
                                               : double(p.phased[ORIEL_H].read_phases) /
                                                     double(p.axis[ORIEL_H].window);
        const double input_rows = stages * layout.input_rows(p);
        const double weight_rows = layout.weight_rows(p) / (layout.keeps_weights ? rounds : 1);
        const double missing =
            1 - (p.transposes_weights() ? filled(p.in_channels, p.row_elements)
                                        : filled(p.out_channels, layout.weight_rows(p)));
        const bool turns = p.has_channels_first() && p.element_bytes == 4;
        Step step;
        step.products =
            layout.consumers * overlapped(Costs::place * layout.places(), Costs::product) +
            turns * Costs::turned_row * input_rows;
        step.fetching = input_rows * (Costs::input_row + inputs.ragged_clocks) +
                        weight_rows * (Costs::weight_row + weights.ragged_clocks +
                                       Costs::missing_row * missing);
        step.cache =
            input_rows * (Costs::cached_row + inputs.are_odd * Costs::odd_input_row) +
            weight_rows * (Costs::cached_row + weights.are_short * Costs::short_weight_row +
                           weights.are_odd * Costs::odd_weight_row);
        const double issuing = Costs::step + stages * (Costs::stage + turns * Costs::turned_stage);
        const double waiting = stages * Costs::wait / (layout.input_slots - 1);
        step.alone =
            overlapped(overlapped(step.products, step.fetching), overlapped(issuing, waiting));
        return step;
    }

    double storing_clocks(const WideLayout &layout) const {
        return layout.box_places() * layout.consumers * p.element_bytes / 2.0 *
               (Costs::output_row + outputs.are_odd * Costs::odd_output_row +
                Costs::full_output_row * filled(p.out_channels, layout.channels()));
    }

    // Of a block that has its multiprocessor to itself.
    double block_clocks(const WideLayout &layout, const Step &step, double rounds) const {
        const double place = Costs::put_place + Costs::second_put_place * (layout.consumers - 1);
        const double putting = Costs::job + place * layout.places() * p.element_bytes / 2;
        const double job =
            overlapped(steps * step.alone + putting, storing_clocks(layout) + Costs::tray_wait);
        return most(rounds * job, most_steps * step.alone + putting);
    }

    // What a job takes of a multiprocessor that two blocks share.
    double shared_clocks(const WideLayout &layout, const Step &step) const {
        return overlapped(steps * step.products,
                          steps * step.fetching + storing_clocks(layout) + Costs::shared_job);
    }
};

// Smaller boxes may share the work more evenly, and narrower ones share more inputs.
inline void try_wide_boxes(const WideProblem &p, int consumers, int resident_blocks,
                           WideLayout &best) {
    const WideEstimate estimate(p);
    WideLayout layout = {};
    layout.consumers = consumers;
    layout.resident_blocks = resident_blocks;
    for (int limit = WideTile::most_places(p.element_bytes); limit > 0;
         limit -= limit > 64 ? 32 : 16) {
        for (int64_t width = WideLayout::narrower(p, limit + 1); width > 0;
             width = width > 8 ? WideLayout::narrower(p, width) : 0) {
            if (!layout.grow_from(p, width, limit))
                continue;
            layout.time = estimate.microseconds(layout);
            if (layout.time < best.time)
                best = layout;
        }
    }
}

inline WideLayout choose_wide_layout(const WideProblem &p) {
    WideLayout best = {};
    best.time = INFINITY;
    if (p.out_channels > WideTile::warpgroup_channels &&
        p.keeps_to_a_group(warpgroups * WideTile::warpgroup_channels))
        try_wide_boxes(p, warpgroups, 1, best);
    try_wide_boxes(p, 1, 2, best);
    try_wide_boxes(p, 1, 1, best);
    return best;
}

} // namespace internal
} // namespace oriel

#endif
