// Internal. The host side of gridwise_conv_channels.h.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_CONV_CHANNELS_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_CONV_CHANNELS_H

#include <oriel/device/conv_fwd/filter/channels_layout.h>
#include <oriel/grid/filter/gridwise_conv_channels.h>

namespace oriel {
namespace internal {

template <class Tile, class T, class Epilogue>
struct ConvChannelsMethod : Method {
    static void label(Label &name) {
        name.start<T, Epilogue>("conv_channels").add("_", Tile::run).add("_last", Tile::channels);
        name.add(Tile::bounded ? "_bounded" : "");
    }

    static const char *refusal(const oriel_problem &p) {
        if (const char *reason = refuse_huge_filter(p))
            return reason;
        if (p.in_channels != p.out_channels || !oriel_channels_pack(&p, &p.input, Tile::channels) ||
            !oriel_channels_pack(&p, &p.output, Tile::channels))
            return "channels last, in whole aligned packs";
        return refuse_all_but_maps<Tile>(p);
    }

    static ChannelsProblem problem(const OrientedFilter &p) {
        return {p,
                {Tile::channels, Tile::run, Tile::longest, Tile::threads, Tile::resident_blocks}};
    }

    static Orientation orient(const oriel_problem &p) {
        return quickest_orientation(p, [](const OrientedFilter &oriented) {
            return ChannelsLayout::choose(problem(oriented)).time;
        });
    }

    static double estimate(const oriel_problem &p) { return orient(p).time; }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        const ChannelsProblem p = problem({given, orient(given).number});
        const ChannelsLayout layout = best_tile<ChannelsLayout, ConvChannelsMethod>(given, p);
        if (layout.time == INFINITY)
            return schedule.refuse("filters that fit in shared memory, and steps under 2^31 bytes");
        Launch<ChannelsParams<Convolution<T, Epilogue>>> launch(schedule);
        launch.may_start_early();
        auto &params = launch.params;
        p.lower_operands(params.op, launch);
        params.channels = int(p.out_channels);
        params.pack_groups = divider(layout.pack_groups());
        params.packs = small_divider(layout.packs());
        params.runs = int(layout.runs());
        params.block_runs = layout.block_runs();
        params.turns = layout.turns();
        params.strip = divider(layout.strip());
        params.phases = divider(p.depth.phases);
        order_digits({p.depth_runs(), layout.strips(), p.axis[ORIEL_W].out, p.samples},
                     {p.output.axis[ORIEL_D], p.output.axis[ORIEL_H], p.output.axis[ORIEL_W],
                      p.output.sample},
                     params.digits);
        params.strands = divider(p.strands());
        params.spacing = divider(p.depth.step * p.depth.spacing);
        params.input_step = int(p.input_step(p.depth));
        params.output_step = int(p.output_step(p.depth));
        params.column_step = int(p.column_step());
        for (int a = 0; a < ORIEL_AXES; a++)
            params.window[a] = small_divider(p.axis[a].window);
        params.weight_items = int(p.taps()) * layout.packs();
        params.tap_pitch = layout.tap_pitch();
        lower_maps(p, params.maps);
        params.depth_step = int(p.input.axis[ORIEL_D] * p.element_bytes);
        params.width_step = int(p.input.axis[ORIEL_W] * p.element_bytes);
        launch.add(conv_channels<Tile, T, Epilogue>, layout.blocks(), layout.threads(),
                   layout.shared_bytes());
    }
};

} // namespace internal
} // namespace oriel

#endif
