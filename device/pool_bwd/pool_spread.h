// Internal. The host side of gridwise_pool_spread.h.
#ifndef ORIEL_DEVICE_POOL_BWD_POOL_SPREAD_H
#define ORIEL_DEVICE_POOL_BWD_POOL_SPREAD_H

#include <oriel/device/backward/holders.h>
#include <oriel/device/pool_bwd/lower.h>
#include <oriel/grid/backward/gridwise_pool_spread.h>

namespace oriel {
namespace internal {

template <class T>
struct PoolSpreadMethod : Method {
    static void label(Label &name) { name.start<T>("pool_bwd_spread"); }

    static const char *refusal(const oriel_problem &p) {
        if (oriel_has_indices(&p))
            return "an average or a sum";
        return refuse_to_gather(p);
    }

    // It tries every window whose span holds an input, and most of them miss if the dilation is
    // long.
    static bool suits(const oriel_problem &p) {
        return most_holders(p, p.axis[ORIEL_W]) <= 256 * p.axis[ORIEL_W].window || p.is_adaptive;
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        const oriel_problem rows = with_rows(p, !oriel_is_channels_last(&p) && p.in_channels > 1);
        Launch<SpreadParams<T>> launch(schedule);
        lower_pool_gradients(rows, launch.params, launch);
        for (int a = 0; a < ORIEL_AXES; a++)
            launch.params.portions[a] = lower_portion<T>(rows, a, ORIEL_W);
        add_gathering<SpreadTile<T>>(rows, pool_spread<T>, launch);
        NaivePoolGradient<T>::redo_edges(p, schedule);
    }
};

} // namespace internal
} // namespace oriel

#endif
