// Internal. What methods ask about a problem's size, and how they share it out over a GPU.
#ifndef ORIEL_DEVICE_CORE_SIZING_H
#define ORIEL_DEVICE_CORE_SIZING_H

#include <oriel/device/core/problem.h>
#include <oriel/grid/common/element.h>

namespace oriel {
namespace internal {

// A start for a method's `estimate`: the microseconds of `launches` kernels that fill the GPU, and
// that together move `bytes` of memory and do `flops` operations in f32.
inline double roofline(const oriel_problem &p, double bytes, double flops, int64_t launches = 1) {
    const oriel_tuning &t = p.tuning;
    const double one_unit = most(bytes / t.bytes_per_microsecond, flops / t.flops_per_microsecond);
    return double(launches) * t.launch_microseconds + one_unit / p.device.compute_units;
}

// For a kernel that memory does not bound: the run along D that finishes soonest. Each run takes
// `blocks` blocks and costs `overhead` planes more than its outputs. Too few runs leave compute
// units idle, at the start or in the last round; too many pay that overhead too often.
ORIEL_OUTLINED int64_t balanced_run(const oriel_problem &p, int64_t depth, int64_t blocks,
                                    int resident, int64_t overhead) {
    const int64_t units = p.device.compute_units, places = units * most(resident, 1);
    int64_t best = depth;
    double soonest = INFINITY;
    for (int64_t runs = 1; runs <= depth && (runs - 1) * blocks < 12 * places;
         runs += 1 + runs / 8) {
        const int64_t run = oriel_ceil_div(depth, runs), all = oriel_ceil_div(depth, run) * blocks;
        // A thin last round is quicker than a full one, but not in proportion.
        const int64_t turns = oriel_ceil_div(all, units) + 2 * oriel_round_up(all, places) / units;
        const double time = double(turns) * double(run + overhead);
        if (time < soonest) {
            soonest = time;
            best = run;
        }
    }
    return best;
}

inline bool has_window(const oriel_axis &axis, int window, int stride) {
    return axis.window == window && axis.stride == stride && axis.dilation == 1;
}

// Whether latency takes longer than moving the outputs.
template <class T>
bool is_small(const oriel_problem &p) {
    return oriel_outputs(&p) * int64_t(sizeof(T)) <
           int64_t(p.device.compute_units) * p.tuning.small_output_bytes;
}

// The pitch of rows of at least so many words: an odd number of packs, so that neighbouring rows
// start in different banks.
inline int odd_pitch(int words) {
    return (ceil_div(words, 4) | 1) * 4;
}

// Threads are numbered in 31 bits, with room for the idle ones in the last block.
constexpr int64_t most_threads = INT32_MAX - 1024;

// What every tuned kernel needs.
inline const char *refuse_long_axes(const oriel_problem &p) {
    if (!oriel_has_small_coordinates(&p))
        return p.is_adaptive ? "an input's length times the output's under 2^30"
                             : "each padded axis under 2^30 long, or 2^29 with a boundary";
    const int64_t most_positions = oriel_has_compact_indices(&p) ? INT32_MAX : UINT32_MAX - 16;
    if (oriel_has_indices(&p) && oriel_in_volume(&p) > most_positions)
        return "indices that fit in 32 bits";
    return nullptr;
}

// And what the usual pooling kernel or filter does.
ORIEL_OUTLINED const char *refuse_huge(const oriel_problem &p) {
    if (p.is_adaptive)
        return "windows of one size";
    if (const char *reason = refuse_long_axes(p))
        return reason;
    if (p.groups != p.in_channels)
        return "one input channel in each group";
    return nullptr;
}

// For the kernels of dense layers.
inline const char *refuse_filter(const oriel_problem &p) {
    return p.in_channels == p.groups && p.out_channels / p.groups < 8
               ? "several input channels in each group, or 8 output channels"
               : nullptr;
}

// For a kernel on a matrix unit.
template <class T>
const char *refuse_inexact(const oriel_problem &p) {
    if (!is_tf32(T()))
        return nullptr;
    if (p.math != ORIEL_MATH_TF32)
        return "math that allows TF32";
    return p.device.has_tf32 ? nullptr : "a GPU with TF32";
}

// For a kernel that leaves out the taps outside the input.
ORIEL_OUTLINED const char *refuse_boundary(const oriel_problem &p) {
    return oriel_has_boundary(&p) ? "the default boundary" : refuse_huge(p);
}

// For the kernels whose only fill is that of the default boundary.
inline const char *refuse_constant(const oriel_problem &p) {
    return oriel_has_constant(&p) ? "a boundary that is no constant" : nullptr;
}

// A Bounded tile is for the problems that its plain twin refuses.
template <class Tile>
const char *refuse_other_boundary(const oriel_problem &p) {
    if (oriel_has_boundary(&p) == Tile::bounded)
        return nullptr;
    return Tile::bounded ? "a boundary other than the default" : "the default boundary";
}

// Likewise, for a kernel that takes no constant.
template <class Tile>
const char *refuse_all_but_maps(const oriel_problem &p) {
    const char *reason = refuse_constant(p);
    return reason ? reason : refuse_other_boundary<Tile>(p);
}

} // namespace internal
} // namespace oriel

#endif
