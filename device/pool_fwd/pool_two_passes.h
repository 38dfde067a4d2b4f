// Internal. Pooling in two launches of gridwise_pool_separable.h. One reduces only the slowest axis
// of the window, so its tiles need no halo along the others, and the other's need none along that
// one. It pays where a window is large along all three.
//
// The slowest axis goes first, into the workspace. With no workspace it goes second, and works in
// place in the output, if that is as long as the input there and can hold the partial results.
#ifndef ORIEL_DEVICE_POOL_FWD_POOL_TWO_PASSES_H
#define ORIEL_DEVICE_POOL_FWD_POOL_TWO_PASSES_H

#include <oriel/device/pool_fwd/pool_separable.h>
#include <oriel/device/pool_fwd/two_poolings.h>

namespace oriel {
namespace internal {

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

// What passes between the two must hold the reducer's partial results exactly. It has the output's
// type, but for a sum of 16-bit floats, where it is f32. Each pass takes the quickest of the Tiles.
template <class T, class Reducer, class... Tiles>
struct PoolTwoPassesMethod : Method {
    typedef ResultOf<T, Reducer> Result;
    static constexpr bool widens = !is_exact<Reducer>() && sizeof(Result) < 4;
    typedef typename Choose<widens, float, Result>::Type Between;

    static void label(Label &name) { name.start<T, Reducer>("pool_two_passes"); }

    template <class Input, class Output>
    static PoolingPass pass(const oriel_problem &own, const oriel_axis *divided, bool is_in_place) {
        typedef typename Choose<widens, SumInto<Output>, Reducer>::Type Own;
        static const SeparableInstance instances[] = {
            {PoolSeparableMethod<Tiles, Input, Own>::refusal,
             PoolSeparableMethod<Tiles, Input, Own>::problem,
             PoolSeparableMethod<Tiles, Input, Own>::schedule_layout}...};
        return {own, divided, is_in_place, instances, int(sizeof...(Tiles))};
    }

    static TwoPoolings halves(const oriel_problem &p, bool is_in_place) {
        return {p, dtype_of(static_cast<const Between *>(nullptr)), is_in_place};
    }
    static PoolingPass first_of(const TwoPoolings &two) {
        return pass<T, Between>(two.first, two.first.axis, false);
    }
    static PoolingPass second_of(const TwoPoolings &two, bool is_in_place) {
        return pass<Between, Result>(two.second, two.divided, is_in_place);
    }

    static const char *refusal(const oriel_problem &p) {
        const oriel_axis &slowest = p.axis[TwoPoolings::slowest_axis(p)];
        if (slowest.window == 1 || slowest.in == 1 ||
            oriel_taps(&p) == oriel_min(slowest.window, slowest.in))
            return "a window along several axes";
        if (slowest.out > slowest.in) // which keeps the pieces few
            return "an output no longer than the input along the window's slowest axis";
        return refuse_huge(p);
    }

    static double estimate(const oriel_problem &p) {
        return remembered(p, [&] {
            const PoolingPieces pieces(p, sizeof(Between));
            const TwoPoolings two = halves(pieces.typical(p), false);
            return pieces.count(p) * (first_of(two).quickest(false).layout.time +
                                      second_of(two, false).quickest(false).layout.time);
        });
    }

    template <bool IS_IN_PLACE>
    static void schedule_passes(const oriel_problem &p, Address between, Address output,
                                Schedule &schedule) {
        const TwoPoolings two = halves(p, IS_IN_PLACE);
        const PoolingPass first = first_of(two), second = second_of(two, IS_IN_PLACE);
        first.schedule(remembered(p, [&] { return first.quickest(true); }),
                       schedule.buffer(ORIEL_INPUT), between, schedule);
        second.schedule(remembered(p, [&] { return second.quickest(true); }), between, output,
                        schedule);
    }

    static void schedule_slabs(const oriel_problem &p, int64_t planes, Schedule &schedule) {
        const int a = TwoPoolings::slowest_axis(p);
        const Address between = schedule.reserve(
            p.samples * planes * PoolingPieces::plane_elements(p) * int64_t(sizeof(Between)));
        for (int64_t start = 0; start < p.axis[a].out; start += planes) {
            const int64_t skipped = start * p.output.axis[a] * int64_t(sizeof(Result));
            schedule_passes<false>(PoolingPieces::slab(p, start, planes), between,
                                   advanced(schedule.buffer(ORIEL_OUTPUT), skipped), schedule);
        }
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        if (schedule.has_workspace()) {
            const PoolingPieces pieces(p, sizeof(Between));
            schedule.in_pieces(p, pieces.samples, [&](const oriel_problem &piece) {
                schedule_slabs(piece, pieces.planes, schedule);
            });
        } else if (!widens && TwoPoolings::can_work_in_place(p)) {
            const Address output = schedule.buffer(ORIEL_OUTPUT);
            schedule_passes<true>(p, output, output, schedule);
        } else {
            schedule.refuse("a workspace");
        }
    }
};

} // namespace internal
} // namespace oriel

#endif
