// Internal. The wide kernel for channels-first tensors that it cannot read as they lie. Both are
// first turned into channels last, in the workspace.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHTS_TURNED_SM90_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHTS_TURNED_SM90_H

#include <oriel/device/conv_bwd_weight/weights_wide_sm90.h>
#include <oriel/device/conv_fwd/dense/turned_tensors.h>

namespace oriel {
namespace internal {

template <class T>
struct WeightsTurnedMethod : TurnedTensors<WeightsWideMethod<T>, T> {
    typedef WeightsWideMethod<T> Wide;
    typedef TurnedTensors<Wide, T> Turned;

    static void label(Label &name) { name.start<T>("conv_bwd_panels_sm90").add("_turned"); }

    static const char *refusal(const oriel_problem &given) {
        if (given.input.channel == 1)
            return "channels first";
        if (const char *reason = Turned::refusal(given))
            return reason;
        const TurnedProblem p(given);
        const int64_t part_bytes = numbers_in_part(p) * int64_t(sizeof(float));
        const int64_t bytes = p.input_bytes + p.output_bytes + Wide::lay_out(p).splits * part_bytes;
        return bytes > most_weights_workspace ? "copies and parts that fit in 256 MB" : nullptr;
    }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        const TurnedProblem p(given);
        Routes where = schedule.routes();
        const Address input = where.of[ORIEL_INPUT] = schedule.reserve(p.input_bytes);
        const Address grad = where.of[ORIEL_GRAD] = schedule.reserve(p.output_bytes);
        Turned::turn(p, ORIEL_INPUT, p.gathered, input, schedule);
        Turned::turn(p, ORIEL_GRAD, given.output, grad, schedule);
        schedule.append<Wide>(p, where);
    }
};

} // namespace internal
} // namespace oriel

#endif
