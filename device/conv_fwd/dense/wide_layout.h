// Internal. The box that gridwise_conv_wide_sm90.h takes at a time.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_WIDE_LAYOUT_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_WIDE_LAYOUT_H

#include <oriel/device/conv_fwd/dense/dense_estimate.h>
#include <oriel/grid/dense/wide.h>

namespace oriel {
namespace internal {

struct WideCosts {
    static constexpr double start = 3100, crowded = 1800, box = 1600, stored_place = 5;
    static constexpr double step = 15, step_place = 3.8, input_place = 0.67;
    static constexpr double fetch = 280, weight_row = 0.14, input_row = 0.95, ragged_row = 1.9,
                            skipped_row = 0.44, missing_row = 1.6;
};

struct WideLayout {
    const DenseProblem *p;
    int box[ORIEL_AXES];
    int band; // the whole window along H, or 1

    int element_bytes() const { return int(oriel_facts_of(p->dtype).bytes); }
    int depth() const { return tma_row_bytes / element_bytes(); } // of a step
    bool has_channels_first() const { return p->input.channel != 1; }

    int row_places() const { return box[ORIEL_D] * box[ORIEL_W]; }
    int places() const { return WideTile::rounded_up(row_places() * box[ORIEL_H]); }
    int64_t extra_rows() const { return (band - 1) * p->axis[ORIEL_H].dilation; }
    int64_t input_places() const { return places() + extra_rows() * row_places(); }

    // TMA is slow to fill in rows that lie outside a tensor, and no output needs these.
    int weight_rows() const { return int(oriel_min(p->out_channels, WideTile::channels)); }

    int64_t chunks() const { return oriel_ceil_div(p->in_channels, depth()); }
    int64_t bands(int a) const { return a == ORIEL_H && band > 1 ? 1 : p->axis[a].window; }
    int64_t stages() const { return chunks() * bands(ORIEL_D) * bands(ORIEL_H) * bands(ORIEL_W); }
    int64_t boxes() const { return count_boxes(*p, box, WideTile::channels); }

    // Rows of inputs that start within a line of the cache take longer to fetch.
    double fetching_clocks() const {
        const int64_t row = has_channels_first() ? p->axis[ORIEL_W].in : p->in_channels;
        const double input_row = WideCosts::input_row +
                                 (row % depth() != 0) * WideCosts::ragged_row +
                                 double(p->axis[ORIEL_W].stride - 1) * WideCosts::skipped_row;
        const int64_t missing = oriel_round_up(p->out_channels, weight_rows()) - p->out_channels;
        return band * (WideCosts::fetch + WideCosts::weight_row * weight_rows() +
                       WideCosts::missing_row * double(missing)) +
               input_row * double(input_places());
    }

    // Blocks that take under half the GPU can get ready while those of a like launch still run.
    double microseconds() const {
        const double products = band * (WideCosts::step + WideCosts::step_place * places()) +
                                WideCosts::input_place * double(input_places());
        const double each = double(stages()) * overlapped(products, fetching_clocks()) +
                            WideCosts::box +
                            WideCosts::stored_place * places() * element_bytes() / 2;
        const double start =
            WideCosts::start + (2 * boxes() > p->device.compute_units) * WideCosts::crowded;
        const double rounds = double(oriel_ceil_div(boxes(), p->device.compute_units));
        return (start + overlapped(rounds * each, memory_clocks(*p))) /
               p->tuning.clocks_per_microsecond;
    }

    // The length of equal parts of an axis, each at most `limit` and within a map's reach.
    int64_t part(int a, int64_t limit) const {
        return oriel_even_part(p->axis[a].out, oriel_min(limit, longest_box / p->axis[a].stride));
    }

    // Two slots of inputs must leave room for the trays and four of weights. Taps cannot move from
    // panel to panel.
    void grow_from(int64_t width, int64_t limit) {
        const oriel_axis &column = p->axis[ORIEL_H];
        box[ORIEL_W] = int(width);
        box[ORIEL_H] = int(part(ORIEL_H, limit / width));
        box[ORIEL_D] = int(part(ORIEL_D, limit / (width * box[ORIEL_H])));
        band = int(column.window);
        if (column.stride > 1 || input_places() > (element_bytes() == 2 ? 384 : 320) ||
            box[ORIEL_H] + extra_rows() > longest_box ||
            (has_channels_first() && width > WideTile::row_places))
            band = 1;
    }

    // The widest box that is narrower than `width`, or 0 if none is worth a try.
    int64_t narrower(int64_t width) const {
        if (has_channels_first())
            return (width - 1) / WideTile::row_places * WideTile::row_places;
        return width > 1 ? part(ORIEL_W, width - 1) : 0;
    }

    // Smaller boxes may share the work more evenly, and narrower ones share more inputs.
    static WideLayout choose(const DenseProblem &p) {
        WideLayout layout = {&p, {}, 1}, best = layout;
        double lowest = INFINITY;
        for (int limit = WideTile::most_places(layout.element_bytes()); limit > 0;
             limit -= limit > 64 ? 32 : 16) {
            for (int64_t width = layout.narrower(limit + 1); width > 0;
                 width = layout.narrower(width)) {
                layout.grow_from(width, limit);
                const double cost = layout.microseconds();
                if (cost < lowest) {
                    lowest = cost;
                    best = layout;
                }
                if (width <= 8)
                    break;
            }
        }
        return best;
    }
};

} // namespace internal
} // namespace oriel

#endif
