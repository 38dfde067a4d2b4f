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
        if (const char *reason = refuse_huge(*p))
            return reason;
        if (const char *reason = Walk::refuse_layout(*p))
            return reason;
        if (const char *reason = Walk::refuse_size(oriented(*p)))
            return reason;
        const bool fits = lay_out(oriented(*p)).shared_bytes <= p->device.shared_bytes;
        return fits ? nullptr : "a block's filters to fit in shared memory";
    }

    static bool suits(const oriel_problem *p) { return Walk::suits(*p); }

    template <class Item>
    static void swap_depth_and_height(Item (&items)[ORIEL_AXES]) {
        const Item depth = items[ORIEL_D];
        items[ORIEL_D] = items[ORIEL_H];
        items[ORIEL_H] = depth;
    }

    // A 2D tile marches down the rows.
    static oriel_problem oriented(oriel_problem p) {
        if (Tile::depth == 1) {
            swap_depth_and_height(p.axis);
            swap_depth_and_height(p.input.axis);
            swap_depth_and_height(p.weight.axis);
            swap_depth_and_height(p.output.axis);
        }
        return p;
    }

    static int run_length(const oriel_problem &p) {
        return Walk::run_length(p, Tile::staged ? 8 : 16 * (Tile::window - Tile::stride));
    }

    static int block_channels(const oriel_problem &p, int run) {
        return int(oriel_min(p.out_channels, Tile::channels > 0 ? Tile::threads * Tile::channels
                                                                : Walk::block_volumes(p, run)));
    }

    static typename Walk::Layout lay_out(const oriel_problem &p) {
        const int run = run_length(p);
        return Walk::lay_out(p, run, block_channels(p, run) * filter_bytes);
    }

    static int launch(const oriel_call *given) {
        const oriel_problem p = oriented(*given->problem);
        oriel_call call = *given;
        call.problem = &p;
        const typename Walk::Layout layout = lay_out(p);
        ConvMarchParams<Convolution<T, Epilogue>> params = {
            {{}, layout.grid},
            int(p.out_channels),
            block_channels(p, layout.grid.patches.box[ORIEL_D])};
        lower(call, params.march.op);
        return launch_flat(conv_march<Tile, T, Epilogue>, layout.blocks, layout.threads,
                           layout.shared_bytes, call, params);
    }
};

} // namespace internal
} // namespace oriel

#endif
