// Internal. The host side of gridwise_naive_inputs.h.
#ifndef ORIEL_DEVICE_BACKWARD_NAIVE_INPUTS_H
#define ORIEL_DEVICE_BACKWARD_NAIVE_INPUTS_H

#include <oriel/device/core/method.h>
#include <oriel/grid/backward/gridwise_naive_inputs.h>

namespace oriel {
namespace internal {

// How far in from an end the taps read that lie up to `reach` outside the input.
inline int64_t depth_read(const oriel_axis &axis, int64_t reach) {
    if (reach == 0 || axis.boundary == ORIEL_BOUNDARY_REPLICATE)
        return oriel_min(reach, 1);
    return oriel_min(reach + (axis.boundary == ORIEL_BOUNDARY_REFLECT), axis.in);
}

// The middle of an axis, which no tap outside the input reads.
inline Range<int64_t> unmapped_inputs(const oriel_axis &axis) {
    if (!oriel_is_mapped(&axis))
        return {0, axis.in};
    const bool wraps = axis.boundary == ORIEL_BOUNDARY_WRAP;
    const int64_t before = axis.pad_before, after = oriel_reach_after(&axis);
    const int64_t low = depth_read(axis, wraps ? after : before),
                  high = depth_read(axis, wraps ? before : after);
    return {low, oriel_max(axis.in - high, low)};
}

// `Lowering` has the kernel's `Operands`, and a static `lower` that fills them in.
template <class Lowering>
struct NaiveInputs : Method {
    typedef typename Lowering::Operands Operands;

    static void label(Label &name) { name.add("naive"); }
    static const char *refusal(const oriel_problem &) { return nullptr; }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        const Slab all = {ORIEL_D, {0, p.axis[ORIEL_D].in}};
        add_slabs(p, &all, 1, schedule);
    }

    // After a kernel that left out the taps outside the input: the inputs that those taps read.
    static void redo_edges(const oriel_problem &p, Schedule &schedule) {
        Slab slabs[2 * ORIEL_AXES];
        int count = 0;
        for (int a = 0; a < ORIEL_AXES; a++) {
            const Range<int64_t> middle = unmapped_inputs(p.axis[a]);
            if (middle.begin > 0)
                slabs[count++] = {a, {0, middle.begin}};
            if (middle.end < p.axis[a].in)
                slabs[count++] = {a, {middle.end, p.axis[a].in}};
        }
        if (count > 0)
            add_slabs(p, slabs, count, schedule);
    }

  private:
    static void add_slabs(const oriel_problem &p, const Slab *slabs, int count,
                          Schedule &schedule) {
        Launch<NaiveInputsParams<Operands>> launch(schedule);
        auto &params = launch.params;
        Lowering::lower(p, params.op, launch);
        params.samples = p.samples;
        params.channels = p.in_channels;
        params.group_inputs = p.in_channels / p.groups;
        params.group_outputs = p.out_channels / p.groups;
        for (int a = 0; a < ORIEL_AXES; a++)
            params.boundaries[a] = p.axis[a].boundary;
        params.is_adaptive = p.is_adaptive;
        params.is_channels_last = oriel_is_channels_last(&p);

        const int64_t inputs = p.samples * p.in_channels * oriel_in_volume(&p);
        int64_t largest = 0;
        for (int i = 0; i < count; i++) {
            const Slab slab = params.slabs[i] = slabs[i];
            largest = oriel_max(largest, inputs / p.axis[slab.axis].in *
                                             (slab.range.end - slab.range.begin));
        }
        const int64_t blocks = oriel_min(oriel_ceil_div(largest, naive_gradient_threads), 1 << 20);
        launch.add(naive_inputs<Operands>, {{blocks, count, 1}, {naive_gradient_threads, 1, 1}, 0});
    }
};

} // namespace internal
} // namespace oriel

#endif
