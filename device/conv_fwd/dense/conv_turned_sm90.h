// Internal. The wide kernel for tensors that it cannot read as they lie. The weights are packed as
// channels last. If need be, the input is turned into that layout in the workspace, and the output
// back. Those trips through memory cost a deep layer less than loading single elements for each
// tap.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_CONV_TURNED_SM90_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_CONV_TURNED_SM90_H

#include <oriel/device/conv_fwd/dense/conv_flat.h>
#include <oriel/device/conv_fwd/dense/conv_wide_sm90.h>
#include <oriel/grid/dense/gridwise_turn_channels.h>

namespace oriel {
namespace internal {

struct TurningCosts {
    static constexpr double launch = 2400, byte = 1.2; // the second over that of a large copy
};

// The given problem, and the two that the wide kernel may get in its place.
struct TurnedProblem : oriel_problem {
    FlatProblem flat;
    bool packs_weights;
    oriel_problem unturned, turned;
    oriel_strides gathered; // of the given input, but only the places that are read

    explicit TurnedProblem(const oriel_problem &p)
        : oriel_problem(p), flat(p, false),
          packs_weights(!flat.has_whole_slices(weight, flat.slice_depth)), unturned(p),
          gathered(input) {
        if (packs_weights)
            unturned.weight = flat.packed_strides();
        turned = unturned;
        turned.aligned = true;
        int64_t stride = in_channels;
        for (int a = ORIEL_AXES - 1; a >= 0; stride *= turned.axis[a--].in) {
            if (axis[a].window == 1 && axis[a].pad_before == 0 &&
                oriel_reach_after(&axis[a]) == 0) {
                gathered.axis[a] *= axis[a].stride;
                turned.axis[a] = oriel_plain_axis(axis[a].out);
            }
            turned.input.axis[a] = stride;
        }
        turned.input.channel = 1;
        turned.input.sample = stride;
        turned.output = oriel_packed_output(&turned, true);
    }

    int64_t input_bytes() const { return samples * turned.input.sample * flat.element_bytes; }
    int64_t output_bytes() const { return oriel_outputs(this) * flat.element_bytes; }

    // Packed tensors leave out a gradient's phases, which would each turn the same input.
    bool can_turn() const {
        return oriel_is_packed(this) &&
               size_t(input_bytes() + output_bytes()) <= least(copy_bytes, size_t(INT32_MAX));
    }

    double turning_microseconds() const {
        const double bytes = double(input_bytes() + output_bytes() * (1 + has_residual));
        return (2 + has_residual) * TurningCosts::launch / tuning.clocks_per_microsecond +
               TurningCosts::byte * 2 * bytes /
                   (device.compute_units * tuning.bytes_per_microsecond);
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
    static void label(Label &name) { name.start<T, Epilogue>("conv_wide_sm90").add("_turned"); }

    static double unturned_microseconds(const TurnedProblem &p) {
        return !p.packs_weights || Wide::refusal(p.unturned) ? INFINITY
                                                             : Wide::estimate(p.unturned);
    }

    static double turned_microseconds(const TurnedProblem &p) {
        return !p.can_turn() || Wide::refusal(p.turned)
                   ? INFINITY
                   : p.turning_microseconds() + Wide::estimate(p.turned);
    }

    // Runs with packed weights must be served at any alignment.
    static const char *refusal(oriel_problem given) {
        if (const char *reason = Flat::refusal(given))
            return reason;
        given.aligned = true;
        const TurnedProblem p(given);
        if (p.groups > 1 || oriel_out_volume(&p) == 1 || p.in_channels % p.flat.slice_depth != 0)
            return "one group, several places, and channels in whole packs";
        return estimate(given) < INFINITY
                   ? nullptr
                   : "weights that are not channels last, or packed channels-first tensors and the "
                     "selection.copy_bytes to copy them";
    }

    static double estimate(const oriel_problem &given) {
        const TurnedProblem p(given);
        return p.packing_microseconds() + least(unturned_microseconds(p), turned_microseconds(p));
    }

    // Copies a tensor that has the lengths of one side of `p.turned`.
    static void turn(const TurnedProblem &p, oriel_role role, Address packed, Schedule &schedule) {
        typedef typename Choose<sizeof(T) == 2, f16, float>::Type Bits;
        const bool is_input = role == ORIEL_INPUT;
        const int64_t places =
            p.samples * (is_input ? oriel_in_volume(&p.turned) : oriel_out_volume(&p));
        Launch<TurningParams<Bits>> launch(schedule);
        auto &params = launch.params;
        launch.bind(params.spread, role);
        launch.bind(params.packed, packed);
        params.strides = in_bytes(is_input ? p.gathered : p.output, sizeof(T));
        params.places =
            number_flatly(p.turned, is_input ? &oriel_axis::in : &oriel_axis::out, places);
        params.slices = int(is_input ? p.in_channels : p.out_channels) / Slice<T>::depth;
        params.slice_tiles = divider(ceil_div(params.slices, TurningTile::slices));
        params.is_back = role == ORIEL_OUTPUT;
        launch.may_start_early();
        launch.add(turn_channels<Bits>,
                   oriel_ceil_div(places, TurningTile::places) * params.slice_tiles.value(),
                   TurningTile::threads, TurningTile::shared_bytes);
    }

    static void schedule_turned(const TurnedProblem &p, Routes where, Schedule &schedule) {
        const Address input = where.of[ORIEL_INPUT] = schedule.reserve(p.input_bytes());
        const Address output = where.of[ORIEL_OUTPUT] = schedule.reserve(p.output_bytes());
        turn(p, ORIEL_INPUT, input, schedule);
        if (p.has_residual)
            turn(p, ORIEL_RESIDUAL, where.of[ORIEL_RESIDUAL] = output, schedule);
        schedule.append<Wide>(p.turned, where);
        turn(p, ORIEL_OUTPUT, output, schedule);
    }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        const TurnedProblem p(given);
        const double unturned = unturned_microseconds(p), turned = turned_microseconds(p);
        const bool turns = turned < unturned && schedule.has_workspace();
        if (!turns && unturned == INFINITY)
            return p.packs_weights ? Flat::schedule(given, schedule)
                                   : schedule.refuse("a workspace");
        Routes where = schedule.routes();
        if (p.packs_weights)
            where.of[ORIEL_WEIGHT] = pack_flatly<T>(p.flat, schedule);
        if (turns)
            schedule_turned(p, where, schedule);
        else
            schedule.append<Wide>(p.unturned, where);
    }
};

} // namespace internal
} // namespace oriel

#endif
