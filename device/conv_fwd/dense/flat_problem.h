// Internal. A convolution as a flat product (grid/dense/flat.h) sees it, whatever the tile.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_FLAT_PROBLEM_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_FLAT_PROBLEM_H

#include <oriel/device/conv_fwd/dense/dense_problem.h>
#include <oriel/grid/dense/flat.h>

namespace oriel {
namespace internal {

struct FlatProblem : DenseProblem {
    int element_bytes, slice_depth;
    int64_t places, taps, tap_slices, stages;
    bool packs_weights;
    int piece_places; // 1 if there are no pieces
    FlatLoading loading;
    RunShape runs;

    // Only 16-bit weights can be read as they lie, since tf32 must be rounded.
    FlatProblem(const oriel_problem &given, bool may_transpose, int widest_group)
        : DenseProblem(given, unfolded, widest_group),
          element_bytes(int(oriel_facts_of(dtype).bytes)),
          slice_depth(ORIEL_PACK_BYTES / element_bytes), places(samples * oriel_out_volume(this)),
          taps(axis[ORIEL_D].window * axis[ORIEL_H].window * axis[ORIEL_W].window),
          tap_slices(oriel_ceil_div(group_inputs, slice_depth)),
          stages(oriel_ceil_div(taps * tap_slices, flat_stage_slices)),
          packs_weights(element_bytes != 2 || merged > 1 || !has_whole_slices(weight, slice_depth)),
          piece_places(may_transpose ? longest_piece() : 1),
          loading(aligned && has_whole_slices(input, slice_depth) ? FlatLoading::SLICES
                  : piece_places > 1                              ? FlatLoading::PIECES
                                                                  : FlatLoading::ELEMENTS),
          runs(shape_runs()) {}

    int64_t packed_bytes() const { return out_channels * taps * tap_slices * ORIEL_PACK_BYTES; }

    oriel_strides packed_strides() const {
        oriel_strides strides = {0, 1, {}};
        strides.sample = tap_slices * slice_depth;
        for (int a = ORIEL_AXES - 1; a >= 0; strides.sample *= axis[a--].window)
            strides.axis[a] = strides.sample;
        return strides;
    }

    bool is_padded() const {
        for (const oriel_axis &each : axis)
            if (oriel_is_padded(&each))
                return true;
        return false;
    }

  private:
    // The places that follow one another `step` apart in a tensor, from the first on. `jumps` has
    // the bits of the strides that lead on from there.
    struct Stretch {
        int64_t places, step, jumps;
    };

    Stretch stretch_in(const oriel_strides &strides) const {
        Stretch stretch = {1, 0, 0};
        bool is_broken = false;
        for (int a = ORIEL_AXES - 1; a >= -1; a--) {
            const int64_t length = a < 0 ? samples : axis[a].out;
            const int64_t stride = a < 0 ? strides.sample : strides.axis[a];
            if (length == 1)
                continue;
            if (stretch.places == 1)
                stretch.step = stride;
            is_broken = is_broken || stride != stretch.step * stretch.places;
            stretch.places *= is_broken ? 1 : length;
            stretch.jumps |= is_broken ? stride : 0;
        }
        return stretch;
    }

    int longest_piece() const {
        for (const oriel_axis &each : axis)
            if (each.window > 1 || oriel_is_padded(&each))
                return 1;
        oriel_strides read = input;
        for (int a = 0; a < ORIEL_AXES; a++)
            read.axis[a] *= axis[a].stride;
        const Stretch stretch = stretch_in(read);
        const int64_t all = stretch.places | stretch.jumps | input.channel | slice_depth;
        return aligned && stretch.step == 1 ? int(all & -all) : 1;
    }

    // A run along the places must have one step throughout.
    RunShape shape_runs() const {
        const Stretch stretch = stretch_in(output);
        const bool may_follow_places = stretch.places % run_length == 0 || stretch.places == places;
        if (output.channel == 1) {
            const bool are_aligned = aligned &&
                                     oriel_strides_divide(&output, &output.channel, slice_depth) &&
                                     (groups == 1 || group_outputs % slice_depth == 0);
            if (are_aligned || !may_follow_places)
                return {are_aligned, true, 1};
            return {false, false, stretch.step};
        }
        if (aligned && may_follow_places && stretch.step == 1 &&
            (stretch.jumps | output.channel) % slice_depth == 0)
            return {true, false, 1};
        return {false, true, output.channel};
    }
};

} // namespace internal
} // namespace oriel

#endif
