// Internal. A convolution as the dense kernels (grid/dense/dense.h) see it: an equal problem that
// has more places in a volume, or more depth in a tap, than the one that was asked for.
#ifndef ORIEL_DEVICE_CONV_FWD_DENSE_DENSE_PROBLEM_H
#define ORIEL_DEVICE_CONV_FWD_DENSE_DENSE_PROBLEM_H

#include <oriel/device/core/method.h>
#include <oriel/device/core/simplify.h>
#include <oriel/grid/dense/dense_halo.h>

namespace oriel {
namespace internal {

struct DenseProblem : oriel_problem {
    int64_t merged; // How many of the given groups make one (grid/dense/groups.h).
    int64_t group_inputs, group_outputs, folded_taps;
    Range<int> live_taps;
    bool has_tap_slices; // each channel's folded taps make one slice
    int sample_axis;     // the axis that the samples have taken, or -1

    // `chunk` is the depth of a step. With this one, no taps are folded.
    static constexpr int unfolded = 1;

    // Groups are merged as far as `widest` channels.
    DenseProblem(const oriel_problem &given, int chunk, int widest = 1)
        : oriel_problem(given), merged(groups_within(widest)),
          group_inputs(in_channels / groups * merged),
          group_outputs(out_channels / groups * merged), folded_taps(1), live_taps{0, 1},
          has_tap_slices(false), sample_axis(-1) {
        join_whole_volume_to_channels();
        move_samples_to_an_idle_axis();
        if (merged == 1)
            fold_columns(chunk);
    }

    int64_t merged_groups() const { return oriel_ceil_div(groups, merged); }

    Groups lower_groups() const {
        const int64_t own_inputs = group_inputs / merged;
        return {int(group_inputs),
                int(group_outputs),
                int(in_channels - group_inputs),
                int(out_channels),
                int(own_inputs),
                divider(group_outputs / merged),
                merged > 1 ? number_boxes(weights_of_channel(*this), {1, 1, 1}, 1) : Numbering()};
    }

    // Each group's outputs start on a multiple of `count`, and the last ends on one.
    bool outputs_divide(int count) const {
        return group_outputs % count == 0 && out_channels % count == 0;
    }

    int64_t depth() const { return group_inputs * folded_taps; }

    // The channels of a group, in a tensor with these strides, are whole and aligned slices.
    bool has_whole_slices(const oriel_strides &strides, int slice_depth) const {
        return folded_taps == 1 && strides.channel == 1 && group_inputs % slice_depth == 0 &&
               in_channels % slice_depth == 0 &&
               oriel_strides_divide(&strides, &strides.channel, slice_depth);
    }

    // A tensor of the given problem, as one of this.
    oriel_strides recast(oriel_strides strides) const {
        if (sample_axis >= 0) {
            strides.axis[sample_axis] = strides.sample;
            strides.sample = 0;
        }
        return strides;
    }

  private:
    int64_t groups_within(int widest) const {
        const int64_t width = oriel_max(in_channels, out_channels) / groups;
        return oriel_has_boundary(this) ? 1 : oriel_max(oriel_min(widest / width, groups), 1);
    }

    // A window over the whole volume makes a plain matrix product, if inputs and weights are packed
    // in one order. Patch embeddings are fed like that.
    void join_whole_volume_to_channels() {
        const int64_t volume = oriel_in_volume(this);
        const bool is_last = input.channel == 1;
        int64_t stride = is_last ? group_inputs : 1;
        for (int a = ORIEL_AXES - 1; a >= 0; stride *= axis[a--].in)
            if (!oriel_is_whole(&axis[a]) ||
                (axis[a].in > 1 && (input.axis[a] != stride || weight.axis[a] != stride)))
                return;
        if (groups > 1 || is_transposed || input.channel != weight.channel ||
            (!is_last && group_inputs > 1 && input.channel != volume))
            return;
        in_channels = group_inputs *= volume;
        input = {input.sample, 1, {}};
        weight = {weight.sample, 1, {}};
        for (oriel_axis &each : axis)
            each = oriel_unit_axis();
    }

    // The samples take the place of an axis of length 1, so that a tile can cover several small
    // images.
    void move_samples_to_an_idle_axis() {
        for (int a = 0; a < ORIEL_AXES && axis[a].in == 1 && oriel_is_pointwise(&axis[a]); a++)
            sample_axis = a;
        if (sample_axis < 0)
            return;
        axis[sample_axis].in = axis[sample_axis].out = samples;
        samples = 1;
        input = recast(input);
        output = recast(output);
    }

    void fold_columns(int chunk) {
        oriel_axis &row = axis[ORIEL_W];
        if (row.dilation > 1 || row.boundary != ORIEL_BOUNDARY_ZERO ||
            row.window > most_folded_depth / group_inputs ||
            oriel_ceil_div(row.window * group_inputs, chunk) >=
                row.window * oriel_ceil_div(group_inputs, chunk))
            return;
        folded_taps = row.window;
        live_taps.end = int(row.window);
        row.window = 1;
        fill_out_slices(chunk);
    }

    // Pads each channel's folded taps to a whole slice, which then loads as aligned words. That is
    // for stems with an even stride, and only where it takes no more steps.
    void fill_out_slices(int chunk) {
        constexpr int slice = Slice<f16>::depth;
        oriel_axis &row = axis[ORIEL_W];
        const int lead = int(row.pad_before % 2);
        has_tap_slices =
            chunk == step_slices * slice && group_inputs <= most_tap_slices &&
            depth() > few_elements && lead + folded_taps <= slice &&
            oriel_ceil_div(group_inputs, step_slices) == oriel_ceil_div(depth(), chunk) &&
            row.stride % 2 == 0 && oriel_rows_could_pack(this, 2);
        if (!has_tap_slices)
            return;
        row.pad_before += lead;
        live_taps = {lead, lead + int(folded_taps)};
        folded_taps = slice;
    }
};

} // namespace internal
} // namespace oriel

#endif
