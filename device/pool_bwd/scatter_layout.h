// Internal. The box of gridwise_pool_scatter.h, its threads' shares of the windows, and its cost.
#ifndef ORIEL_DEVICE_POOL_BWD_SCATTER_LAYOUT_H
#define ORIEL_DEVICE_POOL_BWD_SCATTER_LAYOUT_H

#include <oriel/device/pool_bwd/box_layout.h>
#include <oriel/grid/backward/gridwise_pool_scatter.h>

namespace oriel {
namespace internal {

// See estimate.h.
struct ScatterCosts {
    static constexpr double start = 240, clear = 4.7, column = 20, batch = 180, beat = 24;
    static constexpr double irregular_batch = 430;
    static constexpr double batch_waits = 1.1, beat_waits = 0.34;
    static constexpr double line_clocks = 0.77, add_clocks = 3.8;
    static constexpr double reload = 1.1, crowded_bytes = 690000;
};

// Whether each input in a window's span is a tap, and all spans are alike.
inline bool is_regular(const oriel_problem &p) {
    bool is_dilated = false;
    for (const oriel_axis &axis : p.axis)
        is_dilated |= axis.dilation > 1;
    return !p.is_adaptive && !is_dilated;
}

struct ScatterLayout : BoxLayout {
    typedef ScatterCosts Cost;

    int share[ORIEL_AXES]; // a thread's windows
    BoxShape shares;       // how many threads have one
    int beats;
    bool may_meet; // Some threads have windows that overlap.

    static ScatterLayout choose(const BoxProblem &p) { return best_of<ScatterLayout>(p); }

    double steps() const { return double(share[0]) * share[1] * share[2] * beats; }

    // Tries the narrowest shares, and those that are wide enough to need only one beat.
    bool measure() {
        time = INFINITY;
        if (!holds(inputs(), p->input) || inputs().of[channel_axis] > sides[thread_limit])
            return false;
        shared_bytes = int(oriel_round_up(inputs().size() * p->tally_bytes, ORIEL_PACK_BYTES));
        share_out(1);
        if (beats > 1) {
            ScatterLayout wide = *this;
            wide.share_out(most_holders(*p, p->axis[ORIEL_W]));
            if (wide.time < time)
                *this = wide;
        }
        return true;
    }

  private:
    void share_out(int64_t least_width) {
        const BoxShape all = windows();
        int64_t room = sides[thread_limit] / all.of[channel_axis];
        shares = all;
        may_meet = false;
        for (int a = ORIEL_AXES - 1; a >= 0; a--) {
            const int64_t holders = most_holders(*p, p->axis[a]);
            const int64_t length =
                oriel_max(a == ORIEL_W ? least_width : holders, oriel_ceil_div(all.of[a], room));
            share[a] =
                int(oriel_min(oriel_round_up(length, a == ORIEL_H ? scatter_batch : 1), all.of[a]));
            shares.of[a] = oriel_ceil_div(all.of[a], share[a]);
            room /= shares.of[a];
            may_meet |= holders > 1 && shares.of[a] > 1;
        }
        beats = int(oriel_min(oriel_ceil_div(most_holders(*p, p->axis[ORIEL_W]), share[ORIEL_W]),
                              shares.of[ORIEL_W]));
        // Threads that have no share still help to clear and to write.
        const int64_t writers = oriel_min(inputs().size() / 64, sides[thread_limit]);
        set_threads(oriel_max(shares.size(), writers));
        time = microseconds(count_work(), *p);
    }

    // A thread finishes one column of its share before it starts the next, which is in the same
    // sectors. This is the part of them that is loaded again, because the L1 has lost it by then.
    double reloaded(const Work &work) const {
        const double window_bytes = p->element_bytes + double(oriel_facts_of(p->index_dtype).bytes);
        const double loaded = window_bytes * threads * share[ORIEL_H] * share[ORIEL_W];
        const double bytes = resident_blocks(work, p->tuning) * (loaded + shared_bytes);
        const double crowding = least(bytes / Cost::crowded_bytes, 1.0);
        return Cost::reload * crowding * crowding;
    }

    // Of one load by a wave, and of all the block's.
    void count_loads(oriel_strides strides, int64_t bytes, double loads, Work &work) const {
        const int64_t in_sector =
            int64_t(Footprint::sector) / oriel_max(strides.axis[ORIEL_W] * bytes, 1);
        const double later_columns = double(oriel_max(oriel_min(share[ORIEL_W], in_sector) - 1, 0));
        work.l2_bytes +=
            windows().traffic(*p, strides, bytes).bytes * (1 + later_columns * reloaded(work));
        for (int a = 0; a < ORIEL_AXES; a++)
            strides.axis[a] *= share[a];
        const double lines = shares.traffic(*p, strides, bytes, p->device.wave_size).lines;
        work.l1_clocks += loads * lines * Cost::line_clocks;
    }

    Work count_work() const {
        Work work = common_work(Cost::start);
        const int lanes = p->device.wave_size;
        const double columns = double(share[ORIEL_D]) * share[ORIEL_W];
        const double batches = columns * ceil_div(share[ORIEL_H], scatter_batch);
        const double batch = is_regular(*p) ? +Cost::batch : +Cost::irregular_batch;
        const double loads = batches * scatter_batch * threads / lanes;
        work.add_loop(double(shared_bytes) / ORIEL_PACK_BYTES, Cost::clear, lanes);
        work.add_loop(threads, columns * Cost::column + batches * (batch + beats * Cost::beat),
                      lanes);
        work.waits += batches * (Cost::batch_waits + (may_meet ? beats * Cost::beat_waits : 0));
        work.l1_clocks += shared_bytes / 128.0 + loads * (Cost::add_clocks + 2 * beats);
        count_loads(p->output, p->element_bytes, loads, work);
        count_loads(p->indices, int64_t(oriel_facts_of(p->index_dtype).bytes), loads, work);
        return work;
    }
};

} // namespace internal
} // namespace oriel

#endif
