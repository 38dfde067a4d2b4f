// Internal. Pooling in two launches of gridwise_pool_separable.h. One reduces only the slowest axis
// of the window, so its tiles need no halo along the others, and the other's need none along that
// one. It pays where a window is large along all three.
//
// The slowest axis goes first, into the workspace. With no workspace it goes second, and works in
// place in the output, if that is as long as the input there.
#ifndef ORIEL_DEVICE_POOL_FWD_POOL_TWO_PASSES_H
#define ORIEL_DEVICE_POOL_FWD_POOL_TWO_PASSES_H

#include <oriel/device/pool_fwd/pool_separable.h>

namespace oriel {
namespace internal {

// The two problems. An average is still a sum after the first, and the second divides by the whole
// window.
struct TwoPoolings {
    oriel_problem first, second;

    static int slowest_axis(const oriel_problem &p) {
        return p.axis[ORIEL_D].window > 1 ? ORIEL_D : ORIEL_H;
    }

    // A block holds whole lines along that axis, and needs a few sectors' worth of them.
    static bool can_work_in_place(const oriel_problem &p) {
        const oriel_axis &slowest = p.axis[slowest_axis(p)];
        return slowest.out == slowest.in &&
               slowest.in + oriel_extent(&slowest) <= p.tuning.large_shared_bytes / 64;
    }

    TwoPoolings(const oriel_problem &p, bool is_in_place) : first(p), second(p) {
        for (int a = 0; a < ORIEL_AXES; a++) {
            if ((a == slowest_axis(p)) == is_in_place) {
                first.axis[a] = oriel_plain_axis(p.axis[a].in);
                continue;
            }
            second.axis[a] = oriel_plain_axis(p.axis[a].out);
            if (p.op == ORIEL_POOL_AVG || p.op == ORIEL_POOL_SUM) // The padding is summed too.
                second.pad_value *= double(p.axis[a].window);
        }
        if (!is_in_place)
            first.output = oriel_packed_output(&first, oriel_is_channels_last(&p));
        first.op = p.op == ORIEL_POOL_AVG ? ORIEL_POOL_SUM : p.op;
        second.input = first.output;
        second.dtype = p.result_dtype;
    }
};

// One instance of pool_separable, as a pass sees it.
struct SeparableInstance {
    const char *(*refusal)(const oriel_problem &, const oriel_axis *divided);
    SeparableProblem (*problem)(const oriel_problem &, const oriel_axis *divided);
    void (*schedule)(const SeparableLayout &, Address from, Address to, Schedule &);
};

struct PoolingPass {
    const oriel_problem &problem;
    const oriel_axis *divided;
    bool is_in_place;
    const SeparableInstance *instances;
    int count;

    struct Choice {
        int instance;
        SeparableLayout layout; // whose time is infinite if no instance serves
    };

    SeparableProblem problem_for(int instance) const {
        SeparableProblem own = instances[instance].problem(problem, divided);
        if (is_in_place)
            own.work_in_place();
        return own;
    }

    Choice quickest(bool is_refined) const {
        Choice best = {};
        best.layout.time = INFINITY;
        for (int i = 0; i < count; i++) {
            if (instances[i].refusal(problem, divided))
                continue;
            const SeparableProblem own = problem_for(i);
            const SeparableLayout layout = SeparableLayout::choose(own);
            if (layout.time < best.layout.time)
                best = {i, layout};
        }
        if (is_refined && best.layout.time < INFINITY) {
            const SeparableProblem own = problem_for(best.instance);
            best.layout.p = &own;
            best.layout = refined(best.layout);
        }
        best.layout.p = nullptr;
        return best;
    }

    void schedule(Choice choice, Address from, Address to, Schedule &written) const {
        if (choice.layout.time == INFINITY)
            return written.refuse("passes that pool_separable supports");
        const SeparableProblem own = problem_for(choice.instance);
        choice.layout.p = &own;
        instances[choice.instance].schedule(choice.layout, from, to, written);
    }
};

// What passes between the two has the output's type, so this is only for reducers whose partial
// results that holds exactly. Each pass takes the quickest of the Tiles.
template <class T, class Reducer, class... Tiles>
struct PoolTwoPassesMethod : Method {
    typedef ResultOf<T, Reducer> Result;

    static void label(Label &name) { name.start<T, Reducer>("pool_two_passes"); }

    template <class Input>
    static PoolingPass pass(const oriel_problem &own, const oriel_axis *divided, bool is_in_place) {
        static const SeparableInstance instances[] = {
            {PoolSeparableMethod<Tiles, Input, Reducer>::refusal,
             PoolSeparableMethod<Tiles, Input, Reducer>::problem,
             PoolSeparableMethod<Tiles, Input, Reducer>::schedule_layout}...};
        return {own, divided, is_in_place, instances, int(sizeof...(Tiles))};
    }

    static const char *refusal(const oriel_problem &p) {
        const oriel_axis &slowest = p.axis[TwoPoolings::slowest_axis(p)];
        if (slowest.window == 1 || oriel_taps(&p) == oriel_min(slowest.window, slowest.in))
            return "a window along several axes";
        if (slowest.out > slowest.in) // which keeps the workspace to the elements of the input
            return "an output no longer than the input along the window's slowest axis";
        return refuse_huge(p);
    }

    static double estimate(const oriel_problem &p) {
        return remembered(p, [&] {
            const TwoPoolings two(p, false);
            return pass<T>(two.first, two.first.axis, false).quickest(false).layout.time +
                   pass<Result>(two.second, p.axis, false).quickest(false).layout.time;
        });
    }

    template <bool IS_IN_PLACE>
    static void schedule_passes(const oriel_problem &p, Schedule &schedule) {
        const TwoPoolings two(p, IS_IN_PLACE);
        const PoolingPass first = pass<T>(two.first, two.first.axis, false),
                          second = pass<Result>(two.second, p.axis, IS_IN_PLACE);
        const Address output = schedule.buffer(ORIEL_OUTPUT);
        const Address between =
            IS_IN_PLACE ? output
                        : schedule.reserve(oriel_outputs(&two.first) * int64_t(sizeof(Result)));
        first.schedule(remembered(p, [&] { return first.quickest(true); }),
                       schedule.buffer(ORIEL_INPUT), between, schedule);
        second.schedule(remembered(p, [&] { return second.quickest(true); }), between, output,
                        schedule);
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        if (schedule.has_workspace())
            schedule_passes<false>(p, schedule);
        else if (TwoPoolings::can_work_in_place(p))
            schedule_passes<true>(p, schedule);
        else
            schedule.refuse("a workspace");
    }
};

} // namespace internal
} // namespace oriel

#endif
