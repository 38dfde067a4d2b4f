// Internal. The problems into which pool_two_passes.h cuts a pooling.
#ifndef ORIEL_DEVICE_POOL_FWD_TWO_POOLINGS_H
#define ORIEL_DEVICE_POOL_FWD_TWO_POOLINGS_H

#include <oriel/device/core/simplify.h>
#include <oriel/device/pool_fwd/operation.h>

namespace oriel {
namespace internal {

// The two problems. An average is still a sum after the first, and the second divides by the whole
// window.
struct TwoPoolings {
    oriel_problem first, second;
    oriel_axis divided[ORIEL_AXES];

    static int slowest_axis(const oriel_problem &p) {
        return p.axis[ORIEL_D].window > 1 ? ORIEL_D : ORIEL_H;
    }

    // A block holds whole lines along that axis, and needs a few sectors' worth of them.
    static bool can_work_in_place(const oriel_problem &p) {
        const oriel_axis &slowest = p.axis[slowest_axis(p)];
        return slowest.out == slowest.in &&
               slowest.in + oriel_extent(&slowest) <= p.tuning.large_shared_bytes / 64;
    }

    TwoPoolings(const oriel_problem &p, oriel_dtype between, bool is_in_place)
        : first(p), second(p), divided() {
        for (int a = 0; a < ORIEL_AXES; a++) {
            divided[a] = p.axis[a];
            if ((a == slowest_axis(p)) == is_in_place) {
                first.axis[a] = oriel_plain_axis(p.axis[a].in);
                continue;
            }
            second.axis[a] = oriel_plain_axis(p.axis[a].out);
            if (oriel_pool_adds(p.op)) // The padding is summed too.
                second.pad_value *= double(p.axis[a].window);
        }
        if (!is_in_place)
            first.output = oriel_packed_output(&first, oriel_is_channels_last(&p));
        first.op = p.op == ORIEL_POOL_AVG ? ORIEL_POOL_SUM : p.op;
        second.input = first.output;
        second.dtype = first.result_dtype = between;
    }
};

// What lies between the passes may take no more bytes than the input would in the output's type. If
// it is wider than that, they take a few samples at a time, or else a few of the output's planes
// along the slowest axis. That axis must have two inputs or more.
struct PoolingPieces {
    int64_t samples, planes; // of one piece

    PoolingPieces(const oriel_problem &p, size_t between_bytes) {
        const oriel_axis &slowest = p.axis[TwoPoolings::slowest_axis(p)];
        const int64_t widening = int64_t(between_bytes / oriel_facts_of(p.result_dtype).bytes);
        const int64_t room = p.samples * slowest.in / widening; // in planes
        samples = oriel_even_part(p.samples, oriel_max(room / slowest.out, 1));
        planes = oriel_even_part(slowest.out, room);
    }

    // Of one sample.
    static int64_t plane_elements(const oriel_problem &p) {
        return p.in_channels * oriel_in_volume(&p) / p.axis[TwoPoolings::slowest_axis(p)].in;
    }

    // The outputs of up to so many planes from `start` on. Its padding before them may be negative.
    static oriel_problem slab(oriel_problem p, int64_t start, int64_t planes) {
        oriel_axis &slowest = p.axis[TwoPoolings::slowest_axis(p)];
        slowest.pad_before -= start * slowest.stride;
        slowest.out = oriel_min(planes, slowest.out - start);
        return p;
    }

    oriel_problem typical(oriel_problem p) const {
        p.samples = samples;
        return slab(p, 0, planes);
    }

    double count(const oriel_problem &p) const {
        return double(oriel_ceil_div(p.samples, samples) *
                      oriel_ceil_div(p.axis[TwoPoolings::slowest_axis(p)].out, planes));
    }
};

} // namespace internal
} // namespace oriel

#endif
