// Internal. The columns and splits of `weights_wide_sm90`, and how long they should take.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_WIDE_LAYOUT_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_WIDE_LAYOUT_H

#include <oriel/device/conv_bwd_weight/weight_splits.h>
#include <oriel/device/core/estimate.h>
#include <oriel/grid/backward/wide_weights.h>

namespace oriel {
namespace internal {

// In clocks, or as factors on them. They are counted from the code, and not fitted to any times.
struct WideWeightsCosts {
    static constexpr double start = 5000, stage = 20, product = 1.1, operand = 1, turned = 2;
    static constexpr double fetch = 100, row = 2.2, ragged_row = 1, memory = 1;
    static constexpr double stored = 0.15, scattered = 0.5;
};

struct WideWeightsLayout : WideWeightsTile {
    typedef WideWeightsCosts Costs;

    const oriel_problem *p;
    int column_units, splits;
    double time;

    bool has_channels_first() const { return p->input.channel != 1; }
    int side() const { return tma_row_bytes / int(oriel_facts_of(p->dtype).bytes); } // of a panel

    int row_units() const { return p->out_channels > unit ? warpgroups : 1; }
    int64_t panels() const { return count_boxes(weights_of_channel(*p), {1, 1, 1}, side()); }
    int64_t row_blocks() const { return oriel_ceil_div(p->out_channels, rows); }
    int64_t column_blocks() const { return oriel_ceil_div(panels() * side(), column_units * unit); }
    int64_t owners() const { return row_blocks() * column_blocks(); } // the blocks of one split

    // With channels first a stage is one box, and otherwise a box is one place.
    int box_width() const { return has_channels_first() ? side() : 1; }
    int stage_boxes() const { return side() / box_width(); }
    Lengths places() const {
        Lengths shape(*p);
        shape.channels = 1;
        return shape;
    }
    int64_t stages() const {
        return oriel_ceil_div(count_boxes(places(), {1, 1, box_width()}, 0), stage_boxes());
    }

    static WideWeightsLayout choose(const oriel_problem &p) {
        WideWeightsLayout layout = {}, best = {};
        layout.p = &p;
        best.time = INFINITY;
        for (layout.column_units = 1; layout.column_units <= most_units; layout.column_units++)
            layout.try_splits(best);
        return best;
    }

  private:
    void try_splits(WideWeightsLayout &best) {
        constexpr int quarter_rounds[] = {0, 1, 2, 4, 8, 12};
        const int64_t most_parts = oriel_min(stages(), most_weight_parts(*p));
        for (const int quarters : quarter_rounds) {
            const int64_t wanted = quarters * p->device.compute_units / (4 * owners());
            splits = int(oriel_min(oriel_max(wanted, 1), most_parts));
            splits = int(oriel_ceil_div(stages(), oriel_ceil_div(stages(), splits)));
            time = microseconds();
            if (time < best.time)
                best = *this;
        }
    }

    // A stage's four products by each consumer, or what they and the copies take of shared memory.
    double product_clocks() const {
        const double products = 4.0 * row_units(), columns = column_units * unit;
        const bool turns = p->dtype == ORIEL_F32 && !has_channels_first();
        const double copies = (row_units() + column_units) * unit * (1 + turns * Costs::turned);
        return Costs::stage + overlapped(Costs::product * products * columns / 2,
                                         Costs::operand * (products * (16 + columns / 4) + copies));
    }

    // Rows that start within a line of the cache take longer.
    double fetching_clocks() const {
        const auto unit_clocks = [&](int64_t channels) {
            const int64_t length = has_channels_first() ? p->axis[ORIEL_W].in : channels;
            return unit * (Costs::row + (length % side() != 0) * Costs::ragged_row);
        };
        return Costs::fetch + row_units() * unit_clocks(p->out_channels) +
               column_units * unit_clocks(p->in_channels);
    }

    double storing_clocks() const {
        const double sums = double(oriel_min(p->out_channels, rows) * column_units * unit);
        return sums * (Costs::stored + (splits == 1 && p->weight.channel > 1) * Costs::scattered);
    }

    // A stride may leave inputs out.
    double memory_clocks() const {
        oriel_problem read = *p;
        for (oriel_axis &axis : read.axis)
            axis.in = oriel_min(axis.in, axis.out * axis.window);
        return Costs::memory * roofline(*p, memory_bytes(read), 0, 0) *
               p->tuning.clocks_per_microsecond;
    }

    double microseconds() const {
        const double rounds = double(oriel_ceil_div(owners() * splits, p->device.compute_units));
        const double block = double(oriel_ceil_div(stages(), splits)) *
                             overlapped(product_clocks(), fetching_clocks());
        const double clocks = overlapped(rounds * block, memory_clocks()) +
                              rounds * (Costs::start + storing_clocks());
        return clocks / p->tuning.clocks_per_microsecond + adding_microseconds(*p, splits);
    }
};

} // namespace internal
} // namespace oriel

#endif
