// Internal. The host side of gridwise_conv_bwd_tiled.h.
#ifndef ORIEL_DEVICE_CONV_BWD_DATA_CONV_TILED_H
#define ORIEL_DEVICE_CONV_BWD_DATA_CONV_TILED_H

#include <oriel/device/backward/naive_inputs.h>
#include <oriel/device/conv_bwd_data/listed_product.h>
#include <oriel/device/conv_bwd_data/reversed_weights.h>
#include <oriel/grid/backward/gridwise_conv_bwd_tiled.h>

namespace oriel {
namespace internal {

template <class T, class Epilogue>
struct TiledGradientMethod : Method {
    typedef TiledGradientParams<T, Epilogue> Params;

    // Up to about so many products for each that is needed, it beats plain multiply-adds.
    static constexpr double most_waste = sizeof(T) == 2 ? 128 : 16;

    static void label(Label &name) { name.start<T, Epilogue>("conv_bwd_tiled"); }

    static const char *refusal(const oriel_problem &p) {
        if (const char *reason = refuse_to_list<T>(p))
            return reason;
        if (p.samples * oriel_in_volume(&p) > ORIEL_COORDINATE_LIMIT)
            return "under 2^30 places";
        const int64_t columns = p.in_channels / p.groups;
        double waste = double(oriel_round_up(columns, listed_side)) / double(columns);
        for (const oriel_axis &axis : p.axis)
            waste *= most(double(axis.in) / double(axis.out), 1.0);
        return waste > most_waste ? "more input channels, or smaller strides" : nullptr;
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        add_regions(p, true, schedule);
    }

    static void redo_edges(const oriel_problem &p, Schedule &schedule) {
        add_regions(p, false, schedule);
    }

  private:
    static int64_t rows_of(const oriel_problem &p, const TermsAxis *axes, int region) {
        int64_t rows = p.samples;
        for (int a = ORIEL_AXES - 1; a >= 0; a--, region /= axis_regions) {
            const Range<int> range = axes[a].region(region % axis_regions);
            rows *= range.end - range.begin;
        }
        return rows;
    }

    // In that copy a slice is one load.
    static void read_reversed_weights(const oriel_problem &p, Launch<Params> &launch) {
        Params &params = launch.params;
        lower_stepped(ORIEL_WEIGHT, with_channels_swapped(reversed_strides(p)), params.weight,
                      launch);
        launch.bind(params.weight.data,
                    reverse<T>(p, launch.schedule.buffer(ORIEL_WEIGHT), launch.schedule));
        params.weights.moves_packs = true;
        for (int a = 0; a < ORIEL_AXES; a++) {
            params.first_tap += (p.axis[a].window - 1) * params.weight.steps[a];
            params.weight.steps[a] *= -1;
        }
    }

    static void add_regions(const oriel_problem &p, bool with_middle, Schedule &schedule) {
        Launch<Params> launch(schedule);
        auto &params = launch.params;
        for (int a = 0; a < ORIEL_AXES; a++) {
            const Range<int64_t> middle = unmapped_inputs(p.axis[a]);
            params.axis[a] = {lower_axis<int>(p.axis[a]),
                              lower_map(p.axis[a]),
                              divider(p.axis[a].stride),
                              {int(middle.begin), int(middle.end)}};
        }
        int64_t blocks = 0;
        for (int region = 0; region < all_regions; region++) {
            params.first_blocks[region] = int(blocks);
            if (with_middle || region != all_regions / 2)
                blocks += oriel_ceil_div(rows_of(p, params.axis, region), listed_side);
        }
        params.samples = int(p.samples);
        params.stores_pairs = has_paired_channels(p);
        if (blocks == 0)
            return;
        lower_listed<T>(p, p.in_channels / p.groups, launch);
        if (p.groups == 1 && count_weights(p) <= INT32_MAX / int64_t(sizeof(T)) &&
            schedule.has_workspace())
            read_reversed_weights(p, launch);
        add_listed(conv_bwd_tiled<T, Epilogue>, blocks, launch);
    }
};

} // namespace internal
} // namespace oriel

#endif
