// Internal. A block of gridwise_conv_channels.h: its channels, its runs, and what it costs.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_CHANNELS_LAYOUT_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_CHANNELS_LAYOUT_H

#include <oriel/device/conv_fwd/filter/oriented.h>

namespace oriel {
namespace internal {

// What a layout needs to know of its kernel.
struct ChannelsKernel {
    int channels, run, longest, threads, resident_blocks;
};

struct ChannelsProblem : OrientedFilter {
    ChannelsKernel kernel;
    PhasedAxis depth;

    ChannelsProblem(const OrientedFilter &given, const ChannelsKernel &own)
        : OrientedFilter(given), kernel(own), depth(PhasedAxis::of(axis[ORIEL_D])) {}

    int fastest_axis() const {
        int fastest = 0;
        for (int a = 1; a < ORIEL_AXES; a++)
            if (axis[fastest].out == 1 ||
                (axis[a].out > 1 && output.axis[a] < output.axis[fastest]))
                fastest = a;
        return fastest;
    }
    int64_t packs() const { return out_channels / kernel.channels; }
    int64_t taps() const {
        return axis[ORIEL_D].window * axis[ORIEL_H].window * axis[ORIEL_W].window;
    }
    int64_t strands() const { return oriel_min(depth.step, axis[ORIEL_D].window); }
    int64_t depth_runs() const { return depth.phases * oriel_ceil_div(depth.outputs, kernel.run); }
    int64_t column_step() const {
        return axis[ORIEL_W].dilation * input.axis[ORIEL_W] * element_bytes;
    }
    bool is_near() const {
        return has_near_runs(depth) &&
               double(axis[ORIEL_W].dilation) * double(input.axis[ORIEL_W] * element_bytes) <=
                   INT32_MAX;
    }
};

// See estimate.h. They count instructions, unless their names give another unit.
struct ChannelsCosts {
    // A go is the taps along D that a thread takes at once.
    static constexpr double run = 370, go = 86, line = 13, load = 2.8, widen = 2.7, weight = 1.9;
    static constexpr double mapped_go = 56, mapped_line = 12; // more, with a boundary
    static constexpr double multiply_add = 0.86, store = 2.9, staged_pack = 55;
    static constexpr double overlapped_share = 0.25; // of a run's, which add no latency
    static constexpr double go_waits = 1.4, line_waits = 0.63, staging_waits = 0.51;
    static constexpr double load_line_clocks = 1.1, weight_clocks = 0.53, store_line_clocks = 1.8;
    static constexpr double store_l2_share = 0.78;
    static constexpr double miss_share =
        0.061; // of all loads, if the blocks' inputs just fill the L1
};

struct ChannelsLayout {
    typedef ChannelsCosts Cost;

    // A block's packs of channels; the rows of a strip; the runs that a thread takes in turn; and
    // whether the block has one half or both halves of the most threads.
    enum Side { PACKS, STRIP, TURNS, HALVES };
    static constexpr int side_count = HALVES + 1, most_turns = 4;

    const ChannelsProblem *p;
    int sides[side_count];
    double time;

    int packs() const { return sides[PACKS]; }
    int strip() const { return sides[STRIP]; }
    int turns() const { return sides[TURNS]; }
    int thread_limit() const { return sides[HALVES] * p->kernel.threads / 2; }

    int block_runs() const { return thread_limit() / packs(); }
    int threads() const { return int(oriel_round_up(block_runs() * packs(), p->device.wave_size)); }
    int64_t strips() const { return oriel_ceil_div(p->axis[ORIEL_H].out, strip()); }
    int64_t runs() const {
        return p->samples * p->depth_runs() * strips() * strip() * p->axis[ORIEL_W].out;
    }
    int64_t pack_groups() const { return oriel_ceil_div(p->packs(), packs()); }
    int64_t blocks() const {
        return pack_groups() * oriel_ceil_div(runs(), turns() * block_runs());
    }

    // Odd, so that the lanes which stage neighbouring taps write to different banks.
    int tap_pitch() const { return (packs() | 1) * p->kernel.channels; }
    int64_t shared_bytes() const { return p->taps() * tap_pitch() * int64_t(sizeof(float)); }

    // The box of outputs that a block has at one time, as runs along each axis.
    void block_box(int64_t (&box)[ORIEL_AXES]) const {
        const int64_t whole[] = {p->depth_runs(), strips(), p->axis[ORIEL_W].out};
        for (int a = 0; a < ORIEL_AXES; a++) {
            int64_t left = ceil_div(block_runs(), strip());
            for (int faster = 0; faster < ORIEL_AXES; faster++)
                if (p->output.axis[faster] < p->output.axis[a])
                    left = oriel_ceil_div(left, whole[faster]);
            box[a] = oriel_min(left, whole[a]) * (a == ORIEL_H ? strip() : 1);
        }
    }

    // The bytes of input under that box.
    double block_input_bytes() const {
        int64_t box[ORIEL_AXES];
        block_box(box);
        box[ORIEL_D] *= p->kernel.run;
        double bytes = double(oriel_round_up(packs() * p->kernel.channels * p->element_bytes, 32));
        for (int a = 0; a < ORIEL_AXES; a++) {
            const oriel_axis &axis = p->axis[a];
            const int64_t extent = a == ORIEL_D ? axis.window : oriel_extent(&axis);
            const int64_t span = (box[a] - 1) * axis.stride + extent;
            bytes *= double(oriel_min(oriel_min(span, box[a] * axis.window), axis.in));
        }
        return packs() == p->packs()
                   ? bytes * least(double(p->out_channels * p->element_bytes) / 32, 1.0)
                   : bytes;
    }

    // What one access of a wave touches.
    Traffic at_once(const oriel_strides &strides, bool is_input) const {
        const int channels = p->kernel.channels;
        int64_t box[ORIEL_AXES], steps[ORIEL_AXES];
        block_box(box);
        for (int a = 0; a < ORIEL_AXES; a++)
            steps[a] = strides.axis[a] / channels * (is_input ? p->axis[a].stride : 1);
        Footprint wave(channels * p->element_bytes, p->device.wave_size);
        wave.add(packs(), 1).add(strip(), steps[ORIEL_H]);
        steps[ORIEL_D] *= p->depth.phases > 1 ? 1 : p->kernel.run;
        steps[ORIEL_H] *= strip();
        box[ORIEL_H] /= strip();
        const int fastest = p->fastest_axis();
        for (int i = 0; i < ORIEL_AXES; i++)
            wave.add(box[(fastest + i) % ORIEL_AXES], steps[(fastest + i) % ORIEL_AXES]);
        return wave.traffic();
    }

    // Each thread's work on one run.
    void count_run(Work &work) const {
        const int run = p->kernel.run, channels = p->kernel.channels, lanes = p->device.wave_size;
        const double taps = double(p->axis[ORIEL_D].window);
        const double goes =
            double(p->strands()) * ceil(taps / double(p->strands() * p->kernel.longest));
        const double lines =
            double(p->taps()) / taps * p->share_inside(ORIEL_H) * p->share_inside(ORIEL_W);
        const double loads = goes * (run - 1) + taps;
        const double load = Cost::load + (p->element_bytes == 2) * channels * Cost::widen;
        const double mapped = oriel_has_boundary(p);
        const double line = goes * (Cost::line + mapped * Cost::mapped_line) + loads * load +
                            taps * (run * channels * Cost::multiply_add + Cost::weight);
        const double each = Cost::run + goes * (Cost::go + mapped * Cost::mapped_go) +
                            run * channels * Cost::store + lines * line;
        work.add_loop(work.threads, each, lanes);
        work.longest -= each * Cost::overlapped_share;
        work.waits = goes * (Cost::go_waits + lines * Cost::line_waits);

        const Traffic loaded = at_once(p->input, true), stored = at_once(p->output, false);
        const double waves = double(work.threads) / lanes, once = block_input_bytes();
        const double line_clocks =
            loads * loaded.lines * Cost::load_line_clocks + taps * channels * Cost::weight_clocks;
        work.l1_clocks =
            waves * (lines * line_clocks + run * stored.lines * Cost::store_line_clocks);
        // Shared memory takes its room from the L1.
        const double crowding = double(work.resident_threads) / work.threads *
                                (once + work.shared_bytes) / p->tuning.unit_shared_bytes;
        const double missed =
            lines * loads * loaded.bytes * least(crowding, 4.0) * Cost::miss_share;
        work.l2_bytes = once + waves * (missed + run * stored.bytes * Cost::store_l2_share);
    }

    // Sets `time`, which is infinite if the block does not fit.
    bool measure() {
        time = INFINITY;
        if (packs() * strip() > thread_limit() || shared_bytes() > p->tuning.large_shared_bytes ||
            runs() > most_threads / 2)
            return false;
        Work work = {};
        work.blocks = double(blocks());
        work.threads = threads();
        work.shared_bytes = int(shared_bytes());
        work.resident_threads = p->kernel.threads * p->kernel.resident_blocks;
        count_run(work);
        work.repeat(turns());
        const double items = double(packs() * p->taps());
        work.add_loop(items, Cost::staged_pack, p->device.wave_size);
        work.waits += work.turns(items) * Cost::staging_waits;
        time = microseconds(work, *p);
        return true;
    }

    int64_t whole(int side) const {
        const int64_t wholes[] = {p->packs(), p->axis[ORIEL_H].out, most_turns, 2};
        return wholes[side];
    }

    static ChannelsLayout choose(const ChannelsProblem &p) {
        const ChannelsLayout smallest = {&p, {1, 1, 1, 1}, INFINITY};
        return p.is_near() ? grown(smallest) : smallest;
    }
};

} // namespace internal
} // namespace oriel

#endif
