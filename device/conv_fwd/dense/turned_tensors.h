// Internal. The host side of gridwise_turn_channels.h. A method runs on channels-last copies of the
// input and the output, which lie in the workspace.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_TURNED_TENSORS_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_TURNED_TENSORS_H

#include <oriel/device/conv_fwd/dense/conv_flat.h>
#include <oriel/grid/dense/gridwise_turn_channels.h>

namespace oriel {
namespace internal {

struct TurningCosts {
    static constexpr double launch = 2300, byte = 1.2; // the second over that of a large copy
};

// The problem of the copies.
struct TurnedProblem : oriel_problem {
    oriel_strides gathered; // of the given input, but only the places that are read
    int64_t input_bytes, output_bytes;

    explicit TurnedProblem(const oriel_problem &given) : oriel_problem(given), gathered(input) {
        const int64_t element_bytes = int64_t(oriel_facts_of(dtype).bytes);
        const int64_t pack = ORIEL_PACK_BYTES / element_bytes;
        input = {oriel_round_up(in_channels, pack), 1, {}};
        output = {oriel_round_up(out_channels, pack), 1, {}};
        for (int a = ORIEL_AXES - 1; a >= 0; a--) {
            if (!is_transposed && axis[a].window == 1 && !oriel_is_padded(&axis[a])) {
                gathered.axis[a] *= axis[a].stride;
                axis[a] = oriel_plain_axis(axis[a].out);
            }
            input.axis[a] = input.sample;
            input.sample *= axis[a].in;
            output.axis[a] = output.sample;
            output.sample *= axis[a].out;
        }
        aligned = has_filled_packs = true;
        input_bytes = samples * input.sample * element_bytes;
        output_bytes = samples * output.sample * element_bytes;
    }
};

template <class Inner, class T>
struct TurnedTensors : Method {
    // Packed tensors leave out a gradient's phases, which would each turn the same input.
    static const char *refusal(const oriel_problem &given) {
        const TurnedProblem p(given);
        const int64_t given_bytes =
            p.samples * p.in_channels * oriel_in_volume(&given) * int64_t(sizeof(T));
        if (!oriel_is_packed(&given) || given_bytes > INT32_MAX ||
            size_t(p.input_bytes + p.output_bytes) > least(p.copy_bytes, size_t(INT32_MAX)))
            return "packed channels-first tensors, and the selection.copy_bytes to copy them";
        return Inner::refusal(p);
    }

    static double estimate(const oriel_problem &given) {
        const TurnedProblem p(given);
        const double bytes = double(p.input_bytes + p.output_bytes * (1 + p.has_residual));
        return Inner::estimate(p) +
               (2 + p.has_residual) * TurningCosts::launch / p.tuning.clocks_per_microsecond +
               TurningCosts::byte * roofline(p, 2 * bytes, 0, 0);
    }

    // Copies a tensor that has the lengths of one side of `p`.
    static void turn(const TurnedProblem &p, oriel_role role, const oriel_strides &strides,
                     Address packed, Schedule &schedule) {
        typedef typename Choose<sizeof(T) == 2, f16, float>::Type Bits;
        const bool is_input = role == ORIEL_INPUT;
        const int64_t places = p.samples * (is_input ? oriel_in_volume(&p) : oriel_out_volume(&p));
        Launch<TurningParams<Bits>> launch(schedule);
        auto &params = launch.params;
        launch.bind(params.spread, role);
        launch.bind(params.packed, packed);
        params.strides = in_bytes(strides, sizeof(T));
        params.places = number_flatly(p, is_input ? &oriel_axis::in : &oriel_axis::out, places);
        params.channels = int(is_input ? p.in_channels : p.out_channels);
        params.slices = ceil_div(params.channels, int(Slice<T>::depth));
        params.slice_tiles = divider(ceil_div(params.slices, TurningTile::slices));
        params.is_back = role == ORIEL_OUTPUT;
        launch.may_start_early();
        launch.add(turn_channels<Bits>,
                   oriel_ceil_div(places, TurningTile::places) * params.slice_tiles.value(),
                   TurningTile::threads, TurningTile::shared_bytes);
    }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        const TurnedProblem p(given);
        Routes where = schedule.routes();
        const Address input = where.of[ORIEL_INPUT] = schedule.reserve(p.input_bytes);
        const Address output = where.of[ORIEL_OUTPUT] = schedule.reserve(p.output_bytes);
        turn(p, ORIEL_INPUT, p.gathered, input, schedule);
        if (p.has_residual)
            turn(p, ORIEL_RESIDUAL, given.output, where.of[ORIEL_RESIDUAL] = output, schedule);
        schedule.append<Inner>(p, where);
        turn(p, ORIEL_OUTPUT, given.output, output, schedule);
    }
};

// A method's estimate, which is infinite for a problem that it refuses.
template <class Method>
double microseconds_of(const oriel_problem &p) {
    return Method::refusal(p) ? INFINITY : Method::estimate(p);
}

} // namespace internal
} // namespace oriel

#endif
