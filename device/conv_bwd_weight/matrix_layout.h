// Internal. The taps, channels and box of `grad` that a block of `weights_matrix` takes. Planning
// tries a few of each, and keeps those that should be quickest.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_MATRIX_LAYOUT_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_MATRIX_LAYOUT_H

#include <oriel/device/conv_bwd_weight/weight_splits.h>
#include <oriel/device/core/estimate.h>
#include <oriel/grid/backward/gridwise_weights_matrix.h>

namespace oriel {
namespace internal {

// What the layouts of the portable kernel and of Hopper's both have.
struct WeightsBoxes {
    int taps[ORIEL_AXES], slices;
    int box[ORIEL_AXES], samples;

    HaloAxis halo_axis(const oriel_problem &p, int a) const {
        const int stride = box[a] > 1 ? int(p.axis[a].stride) : 0;
        const int dilation = taps[a] > 1 ? int(p.axis[a].dilation) : 0;
        const int spacing = most(int(oriel_common_divisor(stride, dilation)), 1);
        return {spacing, stride / spacing, dilation / spacing, 0};
    }

    int64_t halo_length(const oriel_problem &p, int a) const {
        const HaloAxis axis = halo_axis(p, a);
        return int64_t(box[a] - 1) * axis.step + int64_t(taps[a] - 1) * axis.tap_step + 1;
    }

    double halo_places(const oriel_problem &p) const {
        double places = samples;
        for (int a = 0; a < ORIEL_AXES; a++)
            places *= double(halo_length(p, a));
        return places;
    }

    int places() const {
        return int(oriel_round_up(int64_t(samples) * box[0] * box[1] * box[2], weights_step));
    }
    int row_slices() const { return taps[0] * taps[1] * taps[2] * slices; }

    static Lengths grad_shape(const oriel_problem &p) {
        return {1, p.samples, p.axis[ORIEL_D].out, p.axis[ORIEL_H].out, p.axis[ORIEL_W].out};
    }
    int64_t boxes(const oriel_problem &p) const { return count_boxes(grad_shape(p), box, samples); }
};

struct WeightsLayout : WeightsBoxes {
    int depth, columns; // the channels in a slice, and a block's output channels
    bool has_matrix_unit;
    double clocks; // of all the blocks, on one compute unit

    // Each slice's places have an odd pitch, which spreads the slices of a place over the banks.
    double shared_bytes(double halo) const {
        const double staged = 1 + slices * (halo + 1) + double(columns) / depth * (places() + 1);
        return 16 * (staged + double(weights_rows) / depth) + 8 * (halo + places()) + 4 * places();
    }

    int64_t column_blocks(const oriel_problem &p) const {
        return oriel_ceil_div(p.out_channels / p.groups, columns);
    }
    int64_t blocks(const oriel_problem &p) const {
        return count_boxes(weights_of_channel(p), taps, slices * depth) * column_blocks(p) *
               p.groups;
    }

    static WeightsLayout choose(const oriel_problem &p, int depth, int columns,
                                bool has_matrix_unit) {
        WeightsLayout best = {}, layout = {};
        best.clocks = INFINITY;
        layout.depth = depth;
        layout.columns = columns;
        layout.has_matrix_unit = has_matrix_unit;
        layout.try_taps(p, ORIEL_W, weights_rows / depth, best);
        return best;
    }

  private:
    // Axis `a` and those before it may still multiply the row slices by `room`.
    void try_taps(const oriel_problem &p, int a, int room, WeightsLayout &best) {
        if (a < 0) {
            slices = int(oriel_even_part(oriel_ceil_div(p.in_channels / p.groups, depth), room));
            return try_boxes(p, ORIEL_W, 256, best);
        }
        for (taps[a] = int(oriel_even_part(p.axis[a].window, room));;
             taps[a] = taps[a] > 3 ? ceil_div(taps[a], 2) : 1) {
            try_taps(p, a - 1, room / taps[a], best);
            if (taps[a] == 1)
                return;
        }
    }

    // Likewise for the places of the box.
    void try_boxes(const oriel_problem &p, int a, int room, WeightsLayout &best) {
        const int64_t length = a < 0 ? p.samples : p.axis[a].out;
        int &chosen = a < 0 ? samples : box[a];
        for (int64_t most_length = room;; most_length = chosen / 2) {
            chosen = int(oriel_even_part(length, most_length));
            if (a < 0)
                keep_if_better(p, best);
            else
                try_boxes(p, a - 1, room / chosen, best);
            const bool is_short = a == ORIEL_W ? chosen < 16 : a < 0 && places() < 64;
            if (chosen == 1 || (is_short && best.clocks < INFINITY))
                return;
        }
    }

    // The costs are counted from the source, and `slowdown` scales them to an H200's times for 730
    // layers in f16.
    void keep_if_better(const oriel_problem &p, WeightsLayout &best) {
        constexpr double slice_clocks = 0.6, box_clocks = 500, shared_bytes_per_clock = 128;
        constexpr double slowdown = 1.65;
        const double halo = halo_places(p);
        const double bytes = shared_bytes(halo);
        if (bytes > p.tuning.block_shared_bytes || starves(weights_threads, int(bytes), p))
            return;
        constexpr int wave_rows = weights_tiers * 16;
        const double waves = ceil_div(row_slices() * depth, wave_rows);
        const double operands = (wave_rows + columns) * 16.0 / depth / shared_bytes_per_clock;
        const double products = has_matrix_unit ? 0 : wave_rows * columns / 64.0;
        const double staged = slices * halo + double(columns) / depth * places();
        const bool has_short_rows =
            !oriel_is_channels_last(&p) && box[ORIEL_W] < least<int64_t>(p.axis[ORIEL_W].out, 16);
        clocks = slowdown * double(blocks(p)) * double(boxes(p)) *
                 (box_clocks + staged * slice_clocks * (has_short_rows ? 1.5 : 1) +
                  places() * waves * most(operands, products));
        if (clocks < best.clocks)
            best = *this;
    }
};

} // namespace internal
} // namespace oriel

#endif
