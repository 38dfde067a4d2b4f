// Internal. The host side of gridwise_conv_march.h.
#ifndef ORIEL_DEVICE_METHODS_CONV_MARCH_H
#define ORIEL_DEVICE_METHODS_CONV_MARCH_H

#include <oriel/device/methods/march.h>
#include <oriel/grid/gridwise_conv_march.h>

namespace oriel {
namespace internal {

template <class Tile, class T, class Epilogue>
struct ConvMarchMethod : WithoutWorkspace {
    typedef March<Tile, T> Walk;
    static constexpr int filter_bytes = Filter<Tile>::taps * int(sizeof(Real<T>));

    static void label(Label &name) { Walk::label(name.start<T, Epilogue>("conv_march")); }

    static const char *refusal(const oriel_problem *p) {
        const oriel_axis &depth = p->axis[ORIEL_D];
        if (!has_window(p->axis[ORIEL_H], Tile::window, Tile::stride) ||
            !has_window(p->axis[ORIEL_W], Tile::window, Tile::stride) ||
            !(Tile::depth == 1 ? has_window(depth, 1, 1)
                               : has_window(depth, Tile::window, Tile::stride)))
            return "the window and stride that its name gives";
        if (p->boundary != ORIEL_BOUNDARY_ZERO)
            return "the zero boundary";
        if (p->weight.axis[ORIEL_W] != 1 || p->weight.axis[ORIEL_H] != Tile::window ||
            (Tile::depth > 1 && p->weight.axis[ORIEL_D] != Tile::window * Tile::window))
            return "each filter packed";
        if (const char *reason = refuse_huge(*p))
            return reason;
        if (const char *reason = Walk::refuse_layout(*p))
            return reason;
        if (const char *reason = Walk::refuse_size(oriented(*p), Filter<Tile>::depth > 1)) return reason;
        const bool fits = lay_out(oriented(*p)).shared_bytes <= p->device.shared_bytes;
        return fits ? nullptr : "a block's filters to fit in shared memory";
    }

    // Where a block keeps to one channel, a channel should fill most of one.
    static bool suits(const oriel_problem *p) {
        return Walk::suits(*p) && (!Filter<Tile>::is_uniform || p->out_channels == 1 || Walk::patches(oriented(*p), 1) / p->out_channels >= Tile::threads / 2);
    }

    template <class Item>
    static void swap_depth_and_height(Item (&items)[ORIEL_AXES]) {
        const Item depth = items[ORIEL_D];
        items[ORIEL_D] = items[ORIEL_H];
        items[ORIEL_H] = depth;
    }

        static oriel_problem oriented(oriel_problem p) {
        if (Tile::down_rows) {
            swap_depth_and_height(p.axis);
            swap_depth_and_height(p.input.axis);
            swap_depth_and_height(p.output.axis);
        }
        return p;
    }

    static int run_length(const oriel_problem &p) {
        return Filter<Tile>::depth == 1 ? 1 : Walk::run_length(p, Tile::run);
    }

    static int block_channels(const oriel_problem &p, int run) {
        return int(oriel_min(p.out_channels, Tile::channels > 0 ? Tile::threads * Tile::channels
                                                                : Walk::block_volumes(p, run)));
    }

    static typename Walk::Layout lay_out(const oriel_problem &p) {
        const int run = run_length(p);
        if (!Filter<Tile>::is_uniform)
            return Walk::lay_out(p, run, block_channels(p, run) * filter_bytes);
        oriel_problem channel = p;
        channel.out_channels = 1;
        return Walk::lay_out(channel, run, Tile::rolling ? 2 * filter_bytes : 0);
    }

    static int launch(const oriel_call *given) {
        const oriel_problem p = oriented(*given->problem);
        oriel_call call = *given;
        call.problem = &p;
        const typename Walk::Layout layout = lay_out(p);
        ConvMarchParams<Convolution<T, Epilogue>> params = {
            {{}, layout.grid},
            int(p.out_channels),
            block_channels(p, layout.grid.patches.box[ORIEL_D]), divider(layout.blocks)};
const int64_t blocks = layout.blocks * (Filter<Tile>::is_uniform ? p.out_channels : 1);
        lower(call, params.march.op);
        return launch_flat(conv_march<Tile, T, Epilogue>, blocks, layout.threads,
                           layout.shared_bytes, call, params);
    }
};

} // namespace internal
} // namespace oriel

#endif
