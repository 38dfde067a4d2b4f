// Internal. The host side of gridwise_conv_gather.h.
#ifndef ORIEL_DEVICE_CONV_BWD_DATA_CONV_GATHER_H
#define ORIEL_DEVICE_CONV_BWD_DATA_CONV_GATHER_H

#include <oriel/device/backward/holders.h>
#include <oriel/device/conv_bwd_data/edges.h>
#include <oriel/grid/backward/gridwise_conv_gather.h>

namespace oriel {
namespace internal {

template <class Tile, class T, class Epilogue>
struct ConvGatherMethod : Method {
    static void label(Label &name) { name.start<T, Epilogue>("conv_bwd_gather"); }
    static const char *refusal(const oriel_problem &p) { return refuse_to_gather(p); }

    // No other kernel passes over the taps along W that have no gradient.
    static bool suits(const oriel_problem &p) {
        return p.in_channels / p.groups * (p.out_channels / p.groups) <= 4 &&
               idle_taps(p.axis[ORIEL_W]) > 8 && idle_taps(p) > most_idle_taps;
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        Launch<ConvGatherParams<T, Epilogue>> launch(schedule);
        auto &params = launch.params;
        lower_output_stage(oriel_reversed(&p), params.stage, launch);
        lower_stepped(grad_role(p), p.output, params.grad, launch);
        lower_stepped(ORIEL_WEIGHT, p.weight, params.weight, launch);
        params.group_inputs = divider(p.in_channels / p.groups);
        params.group_outputs = int(p.out_channels / p.groups);
        add_gathering<Tile>(p, conv_gather<Tile, T, Epilogue>, launch);
        redo_edges<T, Epilogue>(p, schedule);
    }
};

} // namespace internal
} // namespace oriel

#endif
