// Internal. The box that gridwise_conv_wide_sm90.h takes at a time.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_WIDE_LAYOUT_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_WIDE_LAYOUT_H

#include <oriel/device/conv_fwd/dense/dense_estimate.h>
#include <oriel/grid/dense/gridwise_conv_wide_sm90.h>

namespace oriel {
namespace internal {

struct WideCosts {
    static constexpr double start = 3000, box = 500, stored_place = 4;
    static constexpr double step = 100, step_place = 3.8, input_place = 0.7, ragged_place = 0.5;
};

struct WideLayout {
    // Two slots of so many inputs leave room for the trays and four of weights.
    static constexpr int most_input_places = 384;

    const DenseProblem *p;
    int box[ORIEL_AXES];
    int band; // the whole window along H, or 1

    int row_places() const { return box[ORIEL_D] * box[ORIEL_W]; }
    int places() const {
        return most(int(oriel_round_up(row_places() * box[ORIEL_H], WideTile::place_unit)),
                    int(WideTile::fewest_places));
    }
    int64_t extra_rows() const { return (band - 1) * p->axis[ORIEL_H].dilation; }
    int64_t input_places() const { return places() + extra_rows() * row_places(); }

    int64_t chunks() const { return oriel_ceil_div(p->in_channels, WideTile::depth); }
    int64_t bands(int a) const { return a == ORIEL_H && band > 1 ? 1 : p->axis[a].window; }
    int64_t stages() const { return chunks() * bands(ORIEL_D) * bands(ORIEL_H) * bands(ORIEL_W); }
    int64_t rounds() const {
        return oriel_ceil_div(count_boxes(*p, box, WideTile::channels), p->device.compute_units);
    }

    // About the clocks of an H100. A step takes 4 for each place, and each row fetched slows it.
    double cost() const {
        const int64_t stage = band * (4 * places() + WideTile::channels) + input_places();
        return double(rounds()) * double(stages() * stage + 4 * places() + 512);
    }

    // Rows of inputs that start within a line of the cache take longer to fetch.
    double microseconds() const {
        const bool is_ragged = p->in_channels % WideTile::depth != 0;
        const double stage =
            band * (WideCosts::step + WideCosts::step_place * places()) +
            double(input_places()) * (WideCosts::input_place + is_ragged * WideCosts::ragged_place);
        const double each =
            double(stages()) * stage + WideCosts::box + WideCosts::stored_place * places();
        return (WideCosts::start + overlapped(double(rounds()) * each, memory_clocks(*p))) /
               p->tuning.clocks_per_microsecond;
    }

    // The length of equal parts of an axis, each at most `limit` and within a map's reach.
    int64_t part(int a, int64_t limit) const {
        return oriel_even_part(p->axis[a].out, oriel_min(limit, longest_box / p->axis[a].stride));
    }

    void grow_from(int64_t width, int64_t limit) {
        const oriel_axis &column = p->axis[ORIEL_H];
        box[ORIEL_W] = int(width);
        box[ORIEL_H] = int(part(ORIEL_H, limit / width));
        box[ORIEL_D] = int(part(ORIEL_D, limit / (width * box[ORIEL_H])));
        band = int(column.window);
        if (column.stride > 1 || input_places() > most_input_places ||
            box[ORIEL_H] + extra_rows() > longest_box)
            band = 1;
    }

    // Smaller boxes may share the work more evenly, and narrower ones share more inputs.
    static WideLayout choose(const DenseProblem &p) {
        WideLayout layout = {&p, {}, 1}, best = layout;
        double lowest = INFINITY;
        for (int limit = WideTile::most_places; limit >= WideTile::fewest_places; limit -= 32) {
            for (int64_t width = layout.part(ORIEL_W, limit);;
                 width = layout.part(ORIEL_W, width - 1)) {
                layout.grow_from(width, limit);
                const double cost = layout.cost();
                if (cost < lowest) {
                    lowest = cost;
                    best = layout;
                }
                if (width <= 8 || layout.box[ORIEL_D] * layout.box[ORIEL_H] ==
                                      p.axis[ORIEL_D].out * p.axis[ORIEL_H].out)
                    break;
            }
        }
        return best;
    }
};

} // namespace internal
} // namespace oriel

#endif
