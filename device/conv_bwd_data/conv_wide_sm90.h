// Internal. The data gradient on Hopper's wide kernel, with all its phases in one launch. Weights
// that the kernel cannot read as they lie are first copied. So are tensors, if the caller allows.
#ifndef ORIEL_DEVICE_CONV_BWD_DATA_CONV_WIDE_SM90_H
#define ORIEL_DEVICE_CONV_BWD_DATA_CONV_WIDE_SM90_H

#include <oriel/device/conv_bwd_data/edges.h>
#include <oriel/device/conv_bwd_data/reversed_weights.h>
#include <oriel/device/conv_fwd/dense/conv_wide_sm90.h>
#include <oriel/device/conv_fwd/dense/turned_tensors.h>

namespace oriel {
namespace internal {

// A data gradient with zero padding, in the form of wide_problem.h.
struct TransposedProblem : oriel_problem {
    bool copies_weights;
    oriel_problem to_reverse; // whose reversed weights are that copy
    int64_t first_weight;     // of those, in bytes

    TransposedProblem(const oriel_problem &p, bool has_aligned_weight)
        : oriel_problem(oriel_reversed(&p)), to_reverse(p), first_weight(0) {
        is_transposed = true;
        pad_value = 0;
        for (oriel_axis &each : axis)
            each.boundary = ORIEL_BOUNDARY_ZERO;
        weight = with_channels_swapped(p.weight);
        const WideProblem wide(*this);
        copies_weights = !has_aligned_weight || !MappedTensor::weight(wide).can_be_mapped();
        if (copies_weights)
            plan_copy(wide);
    }

  private:
    // Reversing swaps the channels and turns the window round. It is given a view that undoes the
    // second, and the first too for a kernel that transposes.
    void plan_copy(const WideProblem &wide) {
        if (wide.transposes_weights())
            to_reverse = *this;
        for (int a = 0; a < ORIEL_AXES; a++) {
            first_weight += (axis[a].window - 1) * weight.axis[a] * wide.element_bytes;
            to_reverse.weight.axis[a] = -weight.axis[a];
        }
        weight = reversed_strides(to_reverse);
        if (wide.transposes_weights())
            weight = with_channels_swapped(weight);
    }
};

template <class T, class Epilogue>
struct WideGradientMethod : Method {
    typedef WideMethod<T, Epilogue, WideForm::TRANSPOSED> Wide;
    typedef TurnedTensors<Wide, T> Turned;

    static void label(Label &name) { name.start<T, Epilogue>("conv_bwd_wide_sm90"); }

    static const char *refusal(const oriel_problem &given) {
        const char *reason = Wide::device_refusal(given);
        reason = reason ? reason : refuse_to_reverse(given);
        if (reason || given.groups > 1)
            return reason ? reason : "one group";
        for (const oriel_axis &axis : given.axis)
            if (axis.stride > longest_box_step)
                return "strides up to 8";
        const TransposedProblem p(given, true);
        reason = Wide::refusal(p);
        return reason && oriel_is_packed(&p) ? Turned::refusal(p) : reason;
    }

    static double microseconds(const oriel_problem &given) {
        const TransposedProblem p(given, true);
        return (p.copies_weights ? reversing_microseconds(given) : 0) +
               least(microseconds_of<Wide>(p), microseconds_of<Turned>(p));
    }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        const TransposedProblem p(given, schedule.has_aligned_weight());
        Routes where = schedule.routes();
        where.of[ORIEL_INPUT] = where.of[grad_role(given)];
        if (p.copies_weights)
            where.of[ORIEL_WEIGHT] = reverse<Exact<T>>(
                p.to_reverse, advanced(where.of[ORIEL_WEIGHT], p.first_weight), schedule);
        if (Wide::refusal(p) ||
            (microseconds_of<Turned>(p) < Wide::estimate(p) && schedule.has_workspace()))
            schedule.append<Turned>(p, where);
        else
            schedule.append<Wide>(p, where);
        redo_edges<Exact<T>, Epilogue>(given, schedule);
    }
};

} // namespace internal
} // namespace oriel

#endif
