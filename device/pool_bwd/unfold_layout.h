// Internal. The box of gridwise_pool_unfold.h, its passes, and its cost.
#ifndef ORIEL_DEVICE_POOL_BWD_UNFOLD_LAYOUT_H
#define ORIEL_DEVICE_POOL_BWD_UNFOLD_LAYOUT_H

#include <oriel/device/pool_bwd/box_layout.h>
#include <oriel/grid/backward/gridwise_pool_unfold.h>

namespace oriel {
namespace internal {

// See estimate.h.
struct UnfoldCosts {
    static constexpr double start = 240, item = 230, window = 32;
    static constexpr double fetch_waits = 1.3, pass_waits = 0.3, access_clocks = 1.3;
};

// A pass sees its buffers as `outer` slabs, with `inner` tallies for each place along its axis.
struct PassShape {
    int outer, windows, inputs, inner;

    // A thread's lines are spread over the slabs, unless spreading them within one makes fewer
    // items. Too few neighbours within one would meet in the banks.
    bool spreads_inside() const {
        const int neighbours = ceil_div(inner, unfolded_lines),
                  conflicts = neighbours >= 16 ? 1 : 2;
        return conflicts * outer * neighbours < ceil_div(outer, unfolded_lines) * inner;
    }
    int spread() const { return spreads_inside() ? inner : outer; }
    int spacing() const { return ceil_div(spread(), unfolded_lines); }
    // Where the first thread's line starts. One that would pass the end is moved back.
    int start(int line) const { return least(line * spacing(), spread() - spacing()); }
    int groups() const { return ceil_div(inputs, unfolded_inputs); }
    int items() const { return groups() * spacing() * (spreads_inside() ? outer : inner); }
};

struct UnfoldLayout : BoxLayout {
    typedef UnfoldCosts Cost;

    PassShape passes[ORIEL_AXES]; // all zeros if there is none
    int second_buffer, portions;  // bytes into shared memory

    static UnfoldLayout choose(const BoxProblem &p) { return best_of<UnfoldLayout>(p); }

    TourLayout fetching() const { return {*p, windows(), threads, Tour::fetched}; }

    bool measure() {
        time = INFINITY;
        if (!holds(inputs(), p->input) || !holds(windows(), p->output) || !shape_passes())
            return false;
        int items = 0;
        for (const PassShape &pass : passes)
            items = most(items, pass.items());
        set_threads(oriel_even_part(items, sides[thread_limit]));
        time = microseconds(count_work(), *p);
        return true;
    }

  private:
    // The two buffers come first, and then the portions. False if they do not fit.
    bool shape_passes() {
        const BoxShape box = inputs(), all = windows();
        BoxShape shape = all;
        int64_t tallies[2] = {all.size(), 0}, listed = 0;
        for (int a = 0, buffer = 0; a < ORIEL_AXES; a++) {
            passes[a] = {};
            if (ignores(*p, a))
                continue;
            shape.of[a] = box.of[a];
            const int64_t inner = shape.pitch(*p, a), outer = shape.size() / inner / box.of[a];
            passes[a] = {int(outer), int(all.of[a]), int(box.of[a]), int(inner)};
            buffer ^= 1;
            tallies[buffer] = oriel_max(tallies[buffer], shape.size());
            listed += all.of[a];
        }
        tallies[0] = oriel_round_up(tallies[0], ORIEL_PACK_BYTES / p->tally_bytes);
        if (tallies[0] + tallies[1] + listed > most_tallies())
            return false;
        second_buffer = int(tallies[0]) * p->tally_bytes;
        portions = second_buffer + int(tallies[1]) * p->tally_bytes;
        shared_bytes = portions + int(listed) * p->tally_bytes;
        return true;
    }

    Work count_work() const {
        Work work = common_work(Cost::start);
        fetching().count_fetch(work);
        work.waits *= Cost::fetch_waits;
        for (int a = 0; a < ORIEL_AXES; a++) {
            const double items = passes[a].items(), holders = double(most_holders(*p, p->axis[a]));
            const double accesses = (holders + 2 + unfolded_inputs) * unfolded_lines;
            work.add_loop(items, Cost::item + holders * Cost::window, p->device.wave_size);
            work.waits += work.turns(items) * Cost::pass_waits;
            work.l1_clocks += ceil(items / p->device.wave_size) * accesses * Cost::access_clocks;
        }
        return work;
    }
};

} // namespace internal
} // namespace oriel

#endif
