// Internal. The wide kernel for tensors that it cannot read as they lie. The weights are packed as
// channels last. If need be, the input is turned into that layout in the workspace, and the output
// back. Those trips through memory cost a deep layer less than loading single elements for each
// tap.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_CONV_TURNED_SM90_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_CONV_TURNED_SM90_H

#include <oriel/device/conv_fwd/dense/conv_flat_sm90.h>
#include <oriel/device/conv_fwd/dense/conv_wide_sm90.h>
#include <oriel/device/conv_fwd/dense/turned_tensors.h>

namespace oriel {
namespace internal {

// A problem with its weights packed, unless they are channels last already and no groups merge.
struct PackedProblem : oriel_problem {
    FlatProblem flat;
    bool packs_weights;

    PackedProblem(const oriel_problem &p, const FlatProblem &rewritten)
        : oriel_problem(p), flat(rewritten),
          packs_weights(flat.merged > 1 || !flat.has_whole_slices(weight, flat.slice_depth)) {
        if (packs_weights)
            weight = flat.packed_strides();
    }

    double packing_microseconds() const {
        return packs_weights
                   ? packing_clocks(*this, flat.packed_bytes() / 16) / tuning.clocks_per_microsecond
                   : 0;
    }
};

// `Flat` packs weights in the same way, and serves the runs that bring those and little else.
template <class Wide, class Flat, class T, class Epilogue>
struct ConvTurnedMethod : Method {
    typedef TurnedTensors<Wide, T> Turned;

    static void label(Label &name) { name.start<T, Epilogue>("conv_wide_sm90").add("_turned"); }

    // With one group and nothing to pack, that would only repeat the wide kernel's own instance.
    static bool may_go_unturned(const PackedProblem &p) { return p.packs_weights || p.groups > 1; }

    static double unturned_microseconds(const PackedProblem &p) {
        return may_go_unturned(p) ? microseconds_of<Wide>(p) : INFINITY;
    }

    // Runs with packed weights must be served at any alignment.
    static const char *refusal(oriel_problem given) {
        if (const char *reason = Flat::refusal(given))
            return reason;
        given.aligned = true;
        const PackedProblem p(given, Flat::rewritten(given));
        if (oriel_out_volume(&p) == 1)
            return "several places";
        if (!may_go_unturned(p))
            return Turned::refusal(p);
        const char *reason = Wide::refusal(p);
        return reason && oriel_is_packed(&p) ? Turned::refusal(p) : reason;
    }

    static double estimate(const oriel_problem &given) {
        const PackedProblem p(given, Flat::rewritten(given));
        return p.packing_microseconds() +
               least(unturned_microseconds(p), microseconds_of<Turned>(p));
    }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        const PackedProblem p(given, Flat::rewritten(given));
        const double unturned = unturned_microseconds(p);
        const bool turns = microseconds_of<Turned>(p) < unturned && schedule.has_workspace();
        if (!turns && unturned == INFINITY)
            return p.packs_weights ? Flat::schedule(given, schedule)
                                   : schedule.refuse("a workspace");
        Routes where = schedule.routes();
        if (p.packs_weights)
            where.of[ORIEL_WEIGHT] = pack_flatly<T>(p.flat, schedule);
        if (turns)
            schedule.append<Turned>(p, where);
        else
            schedule.append<Wide>(p, where);
    }
};

// A layer with groups, whose weights are packed if the groups merge.
template <class Portable, class T, class Epilogue>
struct ConvGroupedSm90Method
    : ConvTurnedMethod<WideMethod<T, Epilogue, WideForm::GROUPED>,
                       FlatMethod<HopperFlatKernel<T, Epilogue>, Portable, T, Epilogue,
                                  WideTile::warpgroup_channels>,
                       T, Epilogue> {
    static void label(Label &name) { name.start<T, Epilogue>("conv_wide_sm90").add("_grouped"); }
};

} // namespace internal
} // namespace oriel

#endif
