// Internal. The tile of `conv_spread`, and how long it should take.
#ifndef ORIEL_DEVICE_CONV_BWD_DATA_SPREAD_LAYOUT_H
#define ORIEL_DEVICE_CONV_BWD_DATA_SPREAD_LAYOUT_H

#include <oriel/device/backward/staged_lines.h>
#include <oriel/grid/backward/gridwise_conv_spread.h>

namespace oriel {
namespace internal {

// A ConvSpreadTile, for code that is compiled once.
struct ConvSpreadShape {
    int stride, run;
};

struct ConvSpreadCosts {
    static constexpr double thread = 110, run = 75, input = 4.6, channel = 76; // instructions
    static constexpr double weight_pack = 56, go = 9.6, tap = 1.2, product = 1.3;
    static constexpr double read = 0.57, l1_line = 0.84; // clocks
    static constexpr double l2_byte = 1.2;
    // The part of the time that is added each time a thread's planes are doubled.
    static constexpr double doubled_planes = 0.05;
    // A byte that shares a sector with a result: in one store, and at the edge of a tile.
    static constexpr double idle_byte = 0.53, edge_byte = 2.8;
};

struct ConvSpreadLayout {
    // A tile's threads along each axis and along the channels, and the planes of each thread.
    enum { channels = ORIEL_AXES, own_planes, side_count };

    const StagedProblem<ConvSpreadShape> *p;
    int sides[side_count];
    LinesBox grad, weights;
    double time;

    ORIEL_OUTLINED static ConvSpreadLayout choose(const StagedProblem<ConvSpreadShape> &p) {
        ConvSpreadLayout layout = {&p, {1, 1, 1, 1, 1}, {}, {}, INFINITY};
        const oriel_axis &line = p.axis[ORIEL_H];
        return line.stride == p.tile.stride ? grown(layout) : layout;
    }

    // The inputs of a thread.
    int own_inputs(int a) const {
        return a == ORIEL_H ? p->tile.run : a == ORIEL_D ? sides[own_planes] : 1;
    }

    int64_t whole(int side) const {
        if (side == own_planes)
            return p->out_channels > p->groups
                       ? 1
                       : oriel_ceil_div(p->axis[ORIEL_D].in, sides[ORIEL_D]);
        return side == channels ? p->in_channels
                                : oriel_ceil_div(p->axis[side].in, own_inputs(side));
    }

    int inputs(int a) const { return sides[a] * own_inputs(a); }
    int64_t tiles(int side) const { return oriel_ceil_div(whole(side), sides[side]); }
    int runs() const { return sides[ORIEL_D] * sides[ORIEL_H] * sides[ORIEL_W] * sides[channels]; }
    int threads() const { return whole_units(runs(), p->device.wave_size); }
    int shared_bytes() const { return weights.end * int(sizeof(float)); }
    int first_tap() const { return -int(p->axis[ORIEL_H].pad_before % p->tile.stride); }

    int goes() const {
        return ceil_div(int(p->axis[ORIEL_H].window) - first_tap(), line_pack * p->tile.stride);
    }

    // The staged windows before the last that holds a tile's first input. A run whose padding is
    // not a multiple of the stride counts from the window after that one.
    int lead(int a) const {
        if (a == ORIEL_H)
            return goes() * line_pack - 1 - (first_tap() < 0);
        return int((p->axis[a].window - 1) / p->axis[a].stride);
    }

    double blocks() const {
        double count = double(p->samples);
        for (int side = 0; side <= channels; side++)
            count *= double(tiles(side));
        return count;
    }

    ORIEL_OUTLINED bool measure() {
        if (runs() > conv_spread_threads || sides[own_planes] > 64 || !place_boxes())
            return false;
        time = microseconds(work(), *p) *
               (1 + ConvSpreadCosts::doubled_planes * log2(sides[own_planes]));
        return true;
    }

  private:
    int windows(int a) const {
        if (a == ORIEL_H)
            return inputs(a) / p->tile.stride + goes() * line_pack - 1;
        const int64_t stride = p->axis[a].stride;
        const bool starts_alike = inputs(a) % stride == 0 || tiles(a) == 1;
        const int64_t phase = starts_alike ? p->axis[a].pad_before % stride : stride - 1;
        return int((phase + inputs(a) - 1) / stride) + 1 + lead(a);
    }

    bool place_boxes() {
        grad.strides = p->output;
        grad.channels = weights.channels = sides[channels];
        grad.is_last = p->output.channel == 1 && oriel_out_volume(p) > 1;
        weights.is_last = true; // so that lanes in different channels use different banks
        grad.width = 1;
        for (int a = 0; a < ORIEL_AXES; a++) {
            grad.sides[a] = windows(a);
            grad.spacing[a] = 1;
            weights.sides[a] = int(p->axis[a].window);
        }
        weights.sides[ORIEL_H] = goes() * line_pack * p->tile.stride;
        const int budget = p->tuning.large_shared_bytes;
        if ((grad.numbers() + weights.numbers()) * sizeof(float) > budget)
            return false;
        grad.place(0, grad.sides[ORIEL_W], grad.sides[ORIEL_W]);
        grad.cut(threads(), conv_spread_segment_packs);
        weights.place(grad.end, 0, 0);
        return shared_bytes() <= budget;
    }

    // What each run costs for one output channel. The lanes of a wave are in every phase along W.
    void count_sums(Work &work) const {
        typedef ConvSpreadCosts Costs;
        const int run_windows = p->tile.run / p->tile.stride;
        const double lines = double(p->axis[ORIEL_D].window) / double(p->axis[ORIEL_D].stride) *
                             double(lead(ORIEL_W) + 1) * sides[own_planes];
        const double taps =
            double(p->axis[ORIEL_H].window) * (Costs::tap + Costs::product * run_windows);
        work.add_loop(runs(),
                      Costs::channel * sides[own_planes] + lines * (goes() * Costs::go + taps),
                      p->device.wave_size);
        work.l1_clocks +=
            Costs::read * lines * goes() * (run_windows + 2 * line_pack) * work.threads / 32;
    }

    // The bytes of other tiles in the sectors that this one writes.
    double edge_bytes() const {
        double bytes = double(oriel_facts_of(p->dtype).bytes) * sides[channels];
        Footprint tile(oriel_facts_of(p->dtype).bytes);
        tile.add(sides[channels], p->input.channel);
        for (int a = 0; a < ORIEL_AXES; a++) {
            const int64_t length = oriel_min(inputs(a), p->axis[a].in);
            tile.add(length, p->input.axis[a]);
            bytes *= double(length);
        }
        return most(tile.traffic().bytes - bytes, 0.0);
    }

    void count_stores(Work &work) const {
        typedef ConvSpreadCosts Costs;
        const int lanes = p->device.wave_size, run = p->tile.run;
        const Traffic store = Footprint(oriel_facts_of(p->dtype).bytes, lanes)
                                  .add(oriel_is_channels_last(p) ? sides[channels] : 1, 1)
                                  .add(sides[ORIEL_W], p->input.axis[ORIEL_W])
                                  .add(lanes, p->input.axis[ORIEL_H] * run)
                                  .traffic();
        const double stores = ceil(double(runs()) / lanes) * run * sides[own_planes];
        work.add_loop(runs(), Costs::thread + sides[own_planes] * (Costs::run + Costs::input * run),
                      lanes);
        work.l1_clocks += stores * store.lines * Costs::l1_line;
        const double idle = most(store.bytes - double(lanes * oriel_facts_of(p->dtype).bytes), 0.0);
        work.l2_bytes += stores * (Costs::l2_byte * store.bytes + Costs::idle_byte * idle);
        work.l2_bytes += Costs::edge_byte * edge_bytes();
    }

    Work work() const {
        const int resident = p->tile.run > 16 ? 640 : 1024; // at about 96 and 64 registers
        const double weight_packs = weights.numbers() / line_pack;
        const int64_t group_outputs = p->out_channels / p->groups;
        Work work = {blocks(), threads(), shared_bytes(), resident, 0, 0, 0, 0, 0};
        grad.count_staging(*p, work);
        work.add_loop(weight_packs, ConvSpreadCosts::weight_pack, p->device.wave_size);
        work.waits += work.turns(weight_packs);
        count_sums(work);
        work.repeat(double(group_outputs));
        count_stores(work);
        return work;
    }
};

} // namespace internal
} // namespace oriel

#endif
