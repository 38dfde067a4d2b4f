// Internal. The taps, channels and box of `grad` that a block of `weights_sm90` takes, where they
// lie in shared memory, and how long that should take.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_SM90_LAYOUT_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_SM90_LAYOUT_H

#include <oriel/device/conv_bwd_weight/matrix_layout.h>
#include <oriel/device/core/estimate.h>
#include <oriel/grid/backward/weights_sm90.h>

namespace oriel {
namespace internal {

// The longest piece of a row that one load can take, or 0 if a load can take a slice.
inline int longest_piece(const oriel_problem &p, const oriel_strides &strides, int64_t channels,
                         int64_t width) {
    if (has_packed_channels(p, strides, channels))
        return 0;
    const int64_t *unit = &strides.axis[ORIEL_W];
    int piece = p.aligned && *unit == 1 ? 8 : 1;
    while (width % piece != 0 || !oriel_strides_divide(&strides, unit, piece))
        piece /= 2;
    return piece;
}

// A problem as blocks with so many columns see it. As many groups are merged as fill them.
struct MergedProblem : oriel_problem {
    int columns, most_tiers;
    int input_piece, grad_piece;
    int64_t most_splits;

    MergedProblem(const oriel_problem &given, int block_columns)
        : oriel_problem(given), columns(block_columns),
          most_tiers(warpgroups * consumer_tiers(columns)), most_splits(most_weight_parts(given)) {
        int64_t merged = oriel_max(columns / outputs(), 1);
        while (groups % merged != 0)
            merged--;
        groups /= merged;
        input_piece = longest_piece(*this, input, in_channels, axis[ORIEL_W].in);
        grad_piece = longest_piece(*this, output, out_channels, axis[ORIEL_W].out);
    }

    int64_t inputs() const { return in_channels / groups; }
    int64_t outputs() const { return out_channels / groups; }
    int64_t column_blocks() const { return oriel_ceil_div(outputs(), columns); }
};

// The places that one of the two copies brings.
struct CopiedBox {
    int lengths[ORIEL_AXES], spacings[ORIEL_AXES], samples;
    int piece, slices;

    int count() const { return samples * lengths[0] * lengths[1] * lengths[2]; }
    int strips() const { return ceil_div(count(), strip_places); }
    int listed() const {
        return piece ? strips() * strip_places / piece
                     : int(oriel_round_up(count(), product_places));
    }
    int staged() const { return listed() * most(piece, 1); }

    // Its table holds offsets of 32 bits.
    bool is_near(const oriel_strides &strides) const {
        double span = (samples - 1) * double(strides.sample);
        for (int a = 0; a < ORIEL_AXES; a++)
            span += (lengths[a] - 1.0) * spacings[a] * double(strides.axis[a]);
        return span < 1 << 30;
    }
};

// In clocks, but for the two that are named as bytes. They are fitted to an H200's times for 4600
// layouts of 730 layers, which they give to within about a tenth.
struct HopperWeightsCosts {
    static constexpr double start = 6700, box = 450, step = 136, product = 1.32, operand = 1.05;
    static constexpr double staged = 0.71, line = 0.91, passed = 3.45, passed_load = 1.19;
    static constexpr double filling = 1440, wait = 770, slice = 30, strip = 118, load = 7.4;
    static constexpr double bytes_per_clock = 38, lone_line = 0.45, last_slot = 500;
    static constexpr double stretch = 1.68, stretch_bytes = 72, stored_line = 4.5, apart = 1.24;
};

struct HopperWeightsLayout : WeightsBoxes {
    typedef HopperWeightsCosts Costs;

    CopiedBox halo, grad;
    int shift; // the places in a row of the halo before its first window
    int columns, slots, splits;
    double microseconds;

    // With one tier, the second consumer repeats its last slice.
    int tiers() const { return most(ceil_div(row_slices() * 8, tier_rows), int(warpgroups)); }
    int64_t blocks(const MergedProblem &p) const {
        return count_boxes(weights_of_channel(p), taps, slices * 8) * p.column_blocks() * p.groups;
    }

    // An odd number of slices spreads neighbouring places over the banks.
    int place_bytes() const { return (slices | 1) * 16; }
    int halo_at(const MergedProblem &p) const {
        return ceil_div(p.columns, 64) * grad.staged() * 128;
    }
    int windows_at(const MergedProblem &p) const {
        return halo_at(p) + halo.staged() * place_bytes();
    }
    int slot_bytes(const MergedProblem &p) const {
        return int(oriel_round_up(windows_at(p) + 4 * (places() + product_places), 1024));
    }
    int slots_at() const {
        const int listed = halo.listed() + grad.listed() + places();
        return int(oriel_round_up(place_tables_at + listed * int(sizeof(ListedPlace)), 1024));
    }

    static HopperWeightsLayout choose(const oriel_problem &p) {
        HopperWeightsLayout best = {}, layout = {};
        best.microseconds = INFINITY;
        for (layout.columns = column_unit;; layout.columns += column_unit) {
            layout.try_taps({p, layout.columns}, best);
            if (layout.columns >= oriel_min(p.out_channels, most_weights_columns))
                return best;
        }
    }

    // The estimate, with the sums in so many parts.
    double time_with(const MergedProblem &p, int parts) const {
        const double units = p.device.compute_units, clock = p.tuning.clocks_per_microsecond;
        const double rounds = ceil(double(blocks(p)) * parts / units);
        const double feed = feed_clocks(p), turns = ceil(double(boxes(p)) / parts);
        const double box_clocks = Costs::box + overlapped(product_clocks(p), feed);
        const double busy = rounds * turns * box_clocks / clock;
        const double waste = Costs::stretch_bytes * stretches(p) / fetched_bytes(p);
        return overlapped(busy, roofline(p, memory_bytes(p) * (1 + waste), 0, 0)) +
               rounds * (Costs::start + feed / 4 + store_clocks(p, parts)) / clock +
               adding_microseconds(p, parts);
    }

  private:
    // A block takes whole rows of taps before several rows, and whole planes before several planes.
    void try_taps(const MergedProblem &p, HopperWeightsLayout &best) {
        const int room = p.most_tiers * tier_rows / 8;
        taps[ORIEL_D] = taps[ORIEL_H] = taps[ORIEL_W] = 1;
        try_slices(p, room, best);
        for (int a = ORIEL_W, before = 1; a >= 0; before *= taps[a--]) {
            const int64_t window = p.axis[a].window;
            const int longest = int(oriel_even_part(window, room / before));
            for (taps[a] = longest; taps[a] > 1; taps[a] = taps[a] > 3 ? ceil_div(taps[a], 2) : 1)
                try_slices(p, room / (before * taps[a]), best);
            taps[a] = longest;
            if (longest < window)
                return;
        }
    }

    void try_slices(const MergedProblem &p, int room, HopperWeightsLayout &best) {
        const int64_t all = oriel_ceil_div(p.inputs(), 8);
        for (int tries = 0; tries < 4 && room > 0; tries++, room = slices * 2 / 3) {
            slices = int(oriel_even_part(all, room));
            try_boxes(p, ORIEL_W, 512, best);
        }
    }

    // Axis `a`, those before it and the samples may still multiply the box's places by `room`.
    void try_boxes(const MergedProblem &p, int a, int room, HopperWeightsLayout &best) {
        const int64_t length = a < 0 ? p.samples : p.axis[a].out;
        int &chosen = a < 0 ? samples : box[a];
        const int unit = a == ORIEL_W ? most(p.grad_piece, 1) : 1;
        for (int limit = a == ORIEL_W ? room : least(room, int(Fields::longest));;
             limit = next_power_of_two(chosen) / 2) {
            chosen = int(oriel_round_up(oriel_even_part(length, limit), least(unit, limit)));
            if (a < 0)
                keep_if_better(p, best);
            else
                try_boxes(p, a - 1, room / chosen, best);
            const bool is_short = a == ORIEL_W ? chosen <= 8 : a < 0 && places() <= 32;
            if (chosen == 1 || (is_short && best.microseconds < INFINITY))
                return;
        }
    }

    // Each box's halo must start at the same place in a piece. One that reaches past its box
    // takes shorter pieces, so that they are not mostly waste.
    int halo_piece(const MergedProblem &p) const {
        const oriel_axis &axis = p.axis[ORIEL_W];
        const int64_t advance = box[ORIEL_W] * axis.stride;
        int piece = halo_axis(p, ORIEL_W).spacing > 2 ? least(p.input_piece, 1) : p.input_piece;
        while (piece > 1 &&
               ((box[ORIEL_W] < axis.out && advance % piece != 0) ||
                (taps[ORIEL_W] < axis.window && taps[ORIEL_W] * axis.dilation % piece != 0) ||
                (axis.pad_before > 0 && piece > most<int64_t>(advance / 4, 2))))
            piece /= 2;
        return piece;
    }

    // Gives whether the coordinates fit their fields.
    bool shape_copies(const MergedProblem &p) {
        halo = {{}, {}, samples, halo_piece(p), slices};
        grad = {{box[0], box[1], box[2]},
                {1, 1, 1},
                samples,
                least(p.grad_piece, box[ORIEL_W] & -box[ORIEL_W]),
                int(oriel_ceil_div(oriel_min(p.outputs(), p.columns), 8))};
        shift = halo.piece > 1 ? int(-p.axis[ORIEL_W].pad_before & (halo.piece - 1)) : 0;
        for (int a = 0; a < ORIEL_AXES; a++) {
            int64_t length = halo_length(p, a);
            halo.spacings[a] = halo_axis(p, a).spacing;
            if (a == ORIEL_W && halo.piece > 1) {
                length = oriel_round_up(shift + (length - 1) * halo.spacings[a] + 1, halo.piece);
                halo.spacings[a] = 1;
            }
            if (length > (a == ORIEL_W ? int(Fields::longest_row) : int(Fields::longest)))
                return false;
            halo.lengths[a] = int(length);
        }
        return halo.count() < 1 << 13 && halo.is_near(p.input) && grad.is_near(p.output);
    }

    void keep_if_better(const MergedProblem &p, HopperWeightsLayout &best) {
        if (!shape_copies(p))
            return;
        slots =
            least((p.device.shared_bytes - slots_at()) / slot_bytes(p), int(Pipeline::most_slots));
        if (slots < 2)
            return;
        const int64_t most_parts = oriel_min(boxes(p), p.most_splits);
        const int64_t units = p.device.compute_units, twice_blocks = 2 * blocks(p);
        constexpr int half_rounds[] = {0, 1, 2, 4, 6};
        int tried = 0;
        for (const int halves : half_rounds) {
            splits = int(oriel_min(oriel_max(halves * units / twice_blocks, 1), most_parts));
            if (splits == tried)
                continue;
            tried = splits;
            microseconds = time_with(p, splits);
            if (microseconds < best.microseconds)
                best = *this;
        }
    }

    // How many turns the banks take over 8 places of the halo.
    double conflicts(const MergedProblem &p) const {
        const int step = int(p.axis[ORIEL_W].stride) / halo.spacings[ORIEL_W];
        const bool breaks =
            box[ORIEL_W] % 8 != 0 && (halo.lengths[ORIEL_W] - box[ORIEL_W]) % 8 != 0;
        return most<double>(least(step & -step, 8),
                            breaks ? 1 + least(7.0 / box[ORIEL_W], 1.0) : 1);
    }

    // What a copy takes of shared memory and the L1, through which a strip passes too.
    static double staging_clocks(const CopiedBox &copy) {
        const double rows = copy.staged() * copy.slices / 8.0;
        return copy.piece ? rows * (Costs::passed + Costs::passed_load * 8 / copy.piece)
                          : rows * Costs::staged + copy.staged() * Costs::line;
    }

    double product_clocks(const MergedProblem &p) const {
        const double steps = places() / double(product_places), products = steps * tiers();
        const double operands = products * (p.columns / 4.0 + 16 * conflicts(p)) +
                                staging_clocks(halo) + staging_clocks(grad);
        return most(most(products * p.columns / 2 * Costs::product, operands * Costs::operand),
                    steps * Costs::step);
    }

    static double copy_clocks(const CopiedBox &copy) {
        if (copy.piece == 0)
            return ceil_div(copy.listed(), copying_threads / copy.slices) * Costs::slice;
        const int batch = strip_batch(copy.piece);
        const int items = ceil_div(copy.strips(), batch) * ceil_div(copy.slices, 2);
        return most(double(items) * hopper_wave_size / copying_threads, 0.5) *
               (Costs::wait + 2 * batch * (Costs::strip + Costs::load * 8 / copy.piece));
    }

    // In whole sectors, of which a run that starts anywhere takes half a one more.
    static double fetched_bytes(const CopiedBox &copy, int64_t channels) {
        const auto sectors = [](int bytes) { return bytes % 32 == 0 ? bytes : bytes + 16; };
        if (copy.piece == 0)
            return copy.count() * double(sectors(copy.slices * 16));
        return double(oriel_min(channels, copy.slices * 8)) * copy.count() / copy.lengths[ORIEL_W] *
               sectors(2 * copy.lengths[ORIEL_W] * copy.spacings[ORIEL_W]);
    }

    double fetched_bytes(const MergedProblem &p) const {
        return fetched_bytes(halo, p.inputs()) + fetched_bytes(grad, p.outputs());
    }

    // With channels first, a copy reads so many stretches of neighbouring elements. Each costs the
    // L2 and the memory more than its bytes.
    double stretches(const MergedProblem &p, const CopiedBox &copy, int64_t channels) const {
        if (copy.piece == 0)
            return 0;
        int length = copy.lengths[ORIEL_W];
        for (int a = ORIEL_W; a > 0 && box[a] >= p.axis[a].out && copy.spacings[a - 1] == 1; a--)
            length *= copy.lengths[a - 1];
        return double(oriel_min(channels, copy.slices * 8)) * copy.count() / length;
    }

    double stretches(const MergedProblem &p) const {
        return stretches(p, halo, p.inputs()) + stretches(p, grad, p.outputs());
    }

    double feed_clocks(const MergedProblem &p) const {
        const double lines = halo.piece == 0 ? halo.count() * ceil_div(slices, 8) : 0;
        const double fetching = fetched_bytes(p) / Costs::bytes_per_clock +
                                lines * Costs::lone_line + stretches(p) * Costs::stretch;
        const bool waits = slots == 2 && (halo.piece == 0 || grad.piece == 0);
        return overlapped(Costs::filling + copy_clocks(halo) + copy_clocks(grad), fetching) +
               waits * Costs::last_slot;
    }

    // With channels first, a block's weights are neighbours only if it has all the taps.
    double store_clocks(const MergedProblem &p, int parts) const {
        const int64_t all_taps = count_boxes(weights_of_channel(p), {1, 1, 1}, 1) / p.inputs();
        const bool are_apart =
            parts == 1 && p.weight.channel > 1 && row_slices() < slices * all_taps;
        return row_slices() * grad.slices * 2 * Costs::stored_line * (are_apart ? Costs::apart : 1);
    }
};

} // namespace internal
} // namespace oriel

#endif
