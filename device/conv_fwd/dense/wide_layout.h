// Internal. The block of gridwise_conv_wide_sm90.h, and the box that it takes at a time.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_WIDE_LAYOUT_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_WIDE_LAYOUT_H

#include <oriel/device/conv_fwd/dense/wide_problem.h>

namespace oriel {
namespace internal {

struct WideLayout {
    int consumers, resident_blocks;
    int box[ORIEL_AXES];
    int band; // all the taps along H, or 1
    int weight_slots, input_slots;
    bool keeps_weights;
    double time;

    int channels() const { return consumers * WideTile::warpgroup_channels; }
    int row_places() const { return box[ORIEL_D] * box[ORIEL_W]; }
    int box_places() const { return row_places() * box[ORIEL_H]; }
    int places() const { return WideTile::rounded_up(box_places()); }
    int64_t channel_tiles(const WideProblem &p) const {
        return oriel_ceil_div(p.out_channels, channels());
    }
    int64_t boxes(const WideProblem &p) const {
        return count_boxes(p.largest_phase(), box, channels());
    }
    int64_t blocks(const WideProblem &p) const {
        const int64_t idle = keeps_weights ? most_blocks(p) % channel_tiles(p) : 0;
        return oriel_min(boxes(p) * p.phases, most_blocks(p) - idle);
    }

    int64_t extra_rows(const WideProblem &p) const {
        return (band - 1) * p.phased[ORIEL_H].dilation;
    }
    int input_rows(const WideProblem &p) const { // of shared memory, that a stage fills
        return box_places() + int(extra_rows(p)) * row_places();
    }

    // TMA is slow to fill in rows that lie outside a tensor, and no output needs these.
    int weight_rows(const WideProblem &p) const {
        return p.transposes_weights() ? channels() : int(oriel_min(p.out_channels, channels()));
    }

    // In shared memory, each slot starts on a multiple of 8 rows, the period of the swizzle.
    Pipeline trays(const WideProblem &p) const {
        const int tray_places = int(oriel_round_up(places(), tile_columns));
        return {WideTile::barrier_bytes, consumers,
                tray_places * WideTile::warpgroup_channels * p.element_bytes};
    }
    Pipeline weights(const WideProblem &p) const {
        return {trays(p).end(), weight_slots, channels() * tma_row_bytes};
    }
    Pipeline inputs(const WideProblem &p) const {
        const int rows_read = input_rows(p) + places() - box_places();
        return {weights(p).end(), input_slots, int(oriel_round_up(rows_read, 8)) * tma_row_bytes};
    }

    // Takes a box of this width and at most `limit` places. False if it does not fit.
    bool grow_from(const WideProblem &p, int64_t width, int64_t limit) {
        const AxisPhases &column = p.phased[ORIEL_H];
        box[ORIEL_W] = int(width);
        box[ORIEL_H] = int(part(column, limit / width));
        box[ORIEL_D] = int(part(p.phased[ORIEL_D], limit / (width * box[ORIEL_H])));
        band = int(column.taps);
        // Taps cannot move from panel to panel.
        const bool may_band = band > 1 && column.input_step == 1 &&
                              column.dilation <= box[ORIEL_H] &&
                              box[ORIEL_H] + extra_rows(p) <= longest_box &&
                              !(p.has_channels_first() && width > p.row_elements);
        if (may_band && (takes_all_weights(p, 2) || takes_slots(p, 4)))
            return true;
        band = 1;
        return takes_all_weights(p, 3) || takes_slots(p, 3);
    }

    // The widest box that is narrower than `width`, or 0 if none is worth a try.
    static int64_t narrower(const WideProblem &p, int64_t width) {
        if (p.has_channels_first())
            return oriel_min(width - 1, p.axis[ORIEL_W].out + p.row_elements - 1) / p.row_elements *
                   p.row_elements;
        return width > 1 ? part(p.phased[ORIEL_W], width - 1) : 0;
    }

  private:
    // The length of equal parts of an axis, each at most `limit` and within a map's reach.
    static int64_t part(const AxisPhases &axis, int64_t limit) {
        return oriel_even_part(
            axis.places, oriel_min(limit, longest_box / (axis.input_step * axis.output_step)));
    }

    int most_blocks(const WideProblem &p) const { return resident_blocks * p.device.compute_units; }

    int room(const WideProblem &p) const {
        return least(p.tuning.unit_shared_bytes / resident_blocks - 1024, p.device.shared_bytes);
    }

    // The L2 is slow to give every block the same ragged rows. So such weights get a slot for each
    // step and stay there, if they leave room for the `fewest` slots of inputs. All of a block's
    // jobs must then have the same output channels, so a few blocks may have to be left out.
    bool takes_all_weights(const WideProblem &p, int fewest) {
        const int64_t steps =
            p.chunks() * p.axis[ORIEL_D].window * p.axis[ORIEL_H].window * p.axis[ORIEL_W].window;
        keeps_weights = false;
        if (p.contiguous_weights() % p.row_elements == 0 || p.phases > 1 ||
            steps > WideTile::most_slots || boxes(p) <= most_blocks(p) ||
            most_blocks(p) % channel_tiles(p) > most_blocks(p) / 16)
            return false;
        weight_slots = int(steps);
        input_slots =
            least((room(p) - weights(p).end()) / inputs(p).slot_bytes, int(WideTile::most_slots));
        return keeps_weights = input_slots >= fewest;
    }

    // As many slots of weights as fit, with one of inputs for each stage that their steps can
    // touch. False if that is under `fewest`.
    bool takes_slots(const WideProblem &p, int fewest) {
        weight_slots = input_slots = 1;
        const int weight_bytes = weights(p).slot_bytes, input_bytes = inputs(p).slot_bytes;
        const int spare = most(room(p) - inputs(p).end(), 0);
        const int stage_bytes = band * weight_bytes + input_bytes;
        const int steps =
            spare / stage_bytes * band + most(spare % stage_bytes - input_bytes, 0) / weight_bytes;
        weight_slots = least(1 + steps, int(WideTile::most_slots));
        input_slots = ceil_div(weight_slots - 1, band) + 1;
        return weight_slots >= fewest;
    }
};

} // namespace internal
} // namespace oriel

#endif
