// Internal. The box of gridwise_pool_unfold.h, its passes, and its cost.
#ifndef ORIEL_DEVICE_POOL_BWD_UNFOLD_LAYOUT_H
#define ORIEL_DEVICE_POOL_BWD_UNFOLD_LAYOUT_H

#include <oriel/device/pool_bwd/box_layout.h>
#include <oriel/grid/backward/gridwise_pool_unfold.h>

namespace oriel {
namespace internal {

// See estimate.h. They count instructions, and come from the code and not from a fit.
struct UnfoldCosts {
    static constexpr double start = 260, item = 250, window = 31;
    static constexpr double fetch_waits = 1.4, pass_waits = 0.3, access_clocks = 1.3;
};

// A pass sees its buffers as `outer` slabs, each with `inner` cells for each place along its axis.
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
    int groups() const { return ceil_div(inputs, unfolded_inputs); }
    int items() const { return groups() * spacing() * (spreads_inside() ? outer : inner); }
};

struct UnfoldLayout : BoxLayout {
    typedef UnfoldCosts Cost;

    PassShape passes[ORIEL_AXES]; // all zeros if there is none
    int second_buffer, portions;  // bytes into shared memory

    static UnfoldLayout choose(const BoxProblem &p) { return best_of<UnfoldLayout>(p); }

    SweepLayout fetching() const { return {*p, windows(), threads, Sweep::fetched}; }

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
        int64_t cells[2] = {all.cells(), 0}, listed = 0;
        for (int a = 0, buffer = 0; a < ORIEL_AXES; a++) {
            passes[a] = {};
            if (ignores(*p, a))
                continue;
            shape.of[a] = box.of[a];
            const int64_t inner = shape.pitch(*p, a), outer = shape.cells() / inner / box.of[a];
            passes[a] = {int(outer), int(all.of[a]), int(box.of[a]), int(inner)};
            buffer ^= 1;
            cells[buffer] = oriel_max(cells[buffer], shape.cells());
            listed += all.of[a];
        }
        cells[0] = oriel_round_up(cells[0], ORIEL_PACK_BYTES / p->cell_bytes);
        if (cells[0] + cells[1] + listed > most_cells())
            return false;
        second_buffer = int(cells[0]) * p->cell_bytes;
        portions = second_buffer + int(cells[1]) * p->cell_bytes;
        shared_bytes = portions + int(listed) * p->cell_bytes;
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
