// Internal. The host side of gridwise_conv_patches.h.
#ifndef ORIEL_DEVICE_CONV_BWD_DATA_CONV_PATCHES_H
#define ORIEL_DEVICE_CONV_BWD_DATA_CONV_PATCHES_H

#include <oriel/device/conv_bwd_data/edges.h>
#include <oriel/device/core/estimate.h>
#include <oriel/grid/backward/gridwise_conv_patches.h>

namespace oriel {
namespace internal {

struct PatchesCosts {
    static constexpr double start = 16000, byte = 1.1; // the second over that of a large copy
    static constexpr double flop_16_bit = 0.27, flop_tf32 = 0.5; // over one in f32
};

template <class T, class Epilogue>
struct ConvPatchesMethod : Method {
    static void label(Label &name) { name.start<T, Epilogue>("conv_bwd_patches"); }

    static TilingAxis tiling(const oriel_axis &given) {
        const Axis axis = lower_axis<int>(given);
        return {axis.pad / axis.window,
                (axis.pad + axis.in - 1) / axis.window,
                axis.out,
                axis.window,
                axis.pad,
                axis.in};
    }

    static Lengths rows(const oriel_problem &p) {
        const auto windows = [&](int a) {
            return tiling(p.axis[a]).last - tiling(p.axis[a]).first + 1;
        };
        return {p.samples, 1, windows(ORIEL_D), windows(ORIEL_H), windows(ORIEL_W)};
    }

    static const char *refusal(const oriel_problem &p) {
        if (const char *reason = refuse_to_list<T>(p))
            return reason;
        for (const oriel_axis &axis : p.axis)
            if (axis.dilation > 1 || (axis.stride != axis.window && axis.out > 1))
                return "a stride that is the window, and no dilation";
        const int64_t longest = oriel_max(count_boxes(rows(p), {1, 1, 1}, 0),
                                          count_boxes(weights_of_channel(p), {1, 1, 1}, 0));
        return longest > ORIEL_COORDINATE_LIMIT
                   ? "under 2^30 windows, and weights for each output channel"
                   : nullptr;
    }

    // Phases would write every other element, with channels first. The forward kernels multiply
    // faster, though, and that counts for more in a deep layer.
    static bool suits(const oriel_problem &p) {
        return idle_taps(p) > 1 || (!oriel_is_channels_last(&p) && p.axis[ORIEL_W].window > 1 &&
                                    p.out_channels / p.groups <= 512);
    }

    static double microseconds(const oriel_problem &p) {
        const double inputs = double(p.samples * p.in_channels * oriel_in_volume(&p));
        const double flop = sizeof(T) == 2 ? +PatchesCosts::flop_16_bit : +PatchesCosts::flop_tf32;
        return PatchesCosts::start / p.tuning.clocks_per_microsecond +
               roofline(p, PatchesCosts::byte * memory_bytes(p), 0, 0) +
               roofline(p, 0, flop * 2 * inputs * double(p.out_channels) / double(p.groups), 0);
    }

    static bool stores_pairs(const oriel_problem &p) {
        const oriel_axis &row = p.axis[ORIEL_W];
        if (oriel_is_channels_last(&p))
            return has_paired_channels(p);
        return oriel_rows_pack(&p, 2) && (row.window | row.pad_before) % 2 == 0;
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        Launch<PatchesParams<T, Epilogue>> launch(schedule);
        auto &params = launch.params;
        for (int a = 0; a < ORIEL_AXES; a++)
            params.axis[a] = tiling(p.axis[a]);
        params.rows = number_boxes(rows(p), {1, 1, 1}, 0);
        params.columns = number_boxes(weights_of_channel(p), {1, 1, 1}, oriel_is_channels_last(&p));
        params.stores_pairs = stores_pairs(p);
        lower_listed<T>(p, params.columns.count, launch);
        add_listed(conv_patches<T, Epilogue>, oriel_ceil_div(params.rows.count, listed_side),
                   launch);
        redo_edges<Exact<T>, Epilogue>(p, schedule);
    }
};

} // namespace internal
} // namespace oriel

#endif
