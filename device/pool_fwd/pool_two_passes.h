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

// What passes between them has the output's type, so this is only for reducers whose partial
// results that holds exactly. Each pass takes the quickest of the Tiles.
template <class T, class Reducer, class... Tiles>
struct PoolTwoPassesMethod : Method {
    typedef ResultOf<T, Reducer> Result;

    static void label(Label &name) { name.start<T, Reducer>("pool_two_passes"); }

    template <bool IS_FIRST, bool IS_IN_PLACE>
    struct Half {
        const oriel_problem &whole;
        oriel_problem problem;

        explicit Half(const oriel_problem &p)
            : whole(p), problem(IS_FIRST ? TwoPoolings(p, IS_IN_PLACE).first
                                         : TwoPoolings(p, IS_IN_PLACE).second) {}

        template <class OwnTile>
        using Separable =
            PoolSeparableMethod<OwnTile, typename Choose<IS_FIRST, T, Result>::Type, Reducer>;

        const oriel_axis *divided() const { return IS_FIRST ? problem.axis : whole.axis; }

        template <class OwnTile>
        SeparableProblem problem_for() const {
            SeparableProblem own = Separable<OwnTile>::problem(problem, divided());
            if (IS_IN_PLACE && !IS_FIRST)
                own.work_in_place();
            return own;
        }

        template <class OwnTile>
        double time() const {
            if (Separable<OwnTile>::refusal(problem, divided()))
                return INFINITY;
            const SeparableProblem own = problem_for<OwnTile>();
            return remembered(whole, [&] { return SeparableLayout::choose(own).time; });
        }

        template <class OwnTile>
        void schedule_with(Address from, Address to, Schedule &schedule) const {
            if (const char *reason = Separable<OwnTile>::refusal(problem, divided()))
                return schedule.refuse(reason);
            const SeparableProblem own = problem_for<OwnTile>();
            Separable<OwnTile>::schedule_layout(best_tile<SeparableLayout, Half>(whole, own), from,
                                                to, schedule);
        }

        struct Option {
            double time;
            void (Half::*schedule)(Address, Address, Schedule &) const;
        };
        Option quickest() const {
            const Option options[] = {{time<Tiles>(), &Half::schedule_with<Tiles>}...};
            Option best = options[0];
            for (const Option &option : options)
                best = option.time < best.time ? option : best;
            return best;
        }
        void schedule(Address from, Address to, Schedule &schedule) const {
            (this->*quickest().schedule)(from, to, schedule);
        }
    };

    static const char *refusal(const oriel_problem &p) {
        const oriel_axis &slowest = p.axis[TwoPoolings::slowest_axis(p)];
        if (slowest.window == 1 || oriel_taps(&p) == oriel_min(slowest.window, slowest.in))
            return "a window along several axes";
        if (slowest.out > slowest.in) // which keeps the workspace to the elements of the input
            return "an output no longer than the input along the window's slowest axis";
        return refuse_huge(p);
    }

    static double estimate(const oriel_problem &p) {
        return Half<true, false>(p).quickest().time + Half<false, false>(p).quickest().time;
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        const Address input = schedule.buffer(ORIEL_INPUT), output = schedule.buffer(ORIEL_OUTPUT);
        if (!schedule.has_workspace() && TwoPoolings::can_work_in_place(p)) {
            Half<true, true>(p).schedule(input, output, schedule);
            return Half<false, true>(p).schedule(output, output, schedule);
        }
        const Half<true, false> first(p);
        const Address between =
            schedule.reserve(oriel_outputs(&first.problem) * int64_t(sizeof(Result)));
        if (!schedule.has_workspace())
            return;
        first.schedule(input, between, schedule);
        Half<false, false>(p).schedule(between, output, schedule);
    }
};

} // namespace internal
} // namespace oriel

#endif
