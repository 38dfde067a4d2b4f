// Internal. The host side of gridwise_conv_march.h.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_CONV_MARCH_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_CONV_MARCH_H

#include <oriel/device/conv_fwd/lower.h>
#include <oriel/device/core/march.h>
#include <oriel/grid/filter/gridwise_conv_march.h>

namespace oriel {
namespace internal {

template <class Tile, class T, class Epilogue, bool IS_UNIFORM = FilterShape<Tile>::is_uniform>
struct ConvMarchBlocks;

// The grid of one channel, repeated for each.
template <class Tile, class T, class Epilogue>
struct ConvMarchBlocks<Tile, T, Epilogue, true> {
    typedef FilterShape<Tile> Shape;

    static MarchLayout lay_out(oriel_problem p, int run,
                               ConvMarchParams<Convolution<T, Epilogue>> &params) {
        const int64_t channels = p.out_channels;
        p.out_channels = 1;
        MarchLayout layout = March<Tile, T>::lay_out(
            p, run, Shape::fits_registers ? 0 : 4 * Shape::depth * Shape::rows * Shape::row_pitch);
        params.channel_blocks = divider(layout.blocks);
        layout.blocks *= channels;
        return layout;
    }

    static void add(const MarchLayout &layout,
                    Launch<ConvMarchParams<Convolution<T, Epilogue>>> &launch) {
        launch.add(conv_march_one_channel<Tile, T, Epilogue>, layout.blocks, layout.threads,
                   layout.shared_bytes);
    }
};

template <class Tile, class T, class Epilogue>
struct ConvMarchBlocks<Tile, T, Epilogue, false> {
    static MarchLayout lay_out(const oriel_problem &p, int run,
                               ConvMarchParams<Convolution<T, Epilogue>> &params) {
        const int covered =
            Tile::staged ? March<Tile, T>::block_volumes(p, run) : Tile::threads * Tile::channels;
        params.channels = int(p.out_channels);
        params.block_channels = least(params.channels, covered);
        return March<Tile, T>::lay_out(p, run, 4 * params.block_channels * FilterShape<Tile>::taps);
    }

    static void add(const MarchLayout &layout,
                    Launch<ConvMarchParams<Convolution<T, Epilogue>>> &launch) {
        launch.add(conv_march_many_channels<Tile, T, Epilogue>, layout.blocks, layout.threads,
                   layout.shared_bytes);
    }
};

template <class Tile, class T, class Epilogue>
struct ConvMarchMethod : Method {
    typedef March<Tile, T> Walk;
    typedef FilterShape<Tile> Shape;
    typedef ConvMarchBlocks<Tile, T, Epilogue> Blocks;
    typedef ConvMarchParams<Convolution<T, Epilogue>> Params;
    static_assert(sizeof(Real<T>) == 4, "march convolutions add in f32");

    static void label(Label &name) { Walk::label(name.start<T, Epilogue>("conv_march")); }

    template <class Item>
    static void swap_depth_and_height(Item (&items)[ORIEL_AXES]) {
        const Item depth = items[ORIEL_D];
        items[ORIEL_D] = items[ORIEL_H];
        items[ORIEL_H] = depth;
    }

    // The problem with the axis that the tile marches along as its depth.
    static oriel_problem oriented(oriel_problem p) {
        if (Tile::down_rows) {
            swap_depth_and_height(p.axis);
            swap_depth_and_height(p.input.axis);
            swap_depth_and_height(p.output.axis);
        }
        return p;
    }

    static MarchLayout lay_out(const oriel_problem &p, Params &params) {
        return Blocks::lay_out(p, Shape::depth == 1 ? 1 : Walk::run_length(p, Tile::run), params);
    }

    static const char *refusal(const oriel_problem &p) {
        if (const char *reason = refuse_long_stage(p))
            return reason;
        if (!has_window(p.axis[ORIEL_H], Tile::window, Tile::stride) ||
            !has_window(p.axis[ORIEL_W], Tile::window, Tile::stride) ||
            !has_window(p.axis[ORIEL_D], Tile::depth, Tile::depth == 1 ? 1 : Tile::stride))
            return "the window and stride that its name gives";
        if (p.weight.axis[ORIEL_W] != 1 || p.weight.axis[ORIEL_H] != Tile::window ||
            (Tile::depth > 1 && p.weight.axis[ORIEL_D] != Tile::window * Tile::window))
            return "each filter packed";
        if (const char *reason = Walk::refuse_padding(p))
            return reason;
        if (const char *reason = Walk::refuse_layout(p))
            return reason;
        return Walk::refuse_size(oriented(p), Shape::depth > 1);
    }

    // A kernel that takes many steps to its first output needs a problem large enough for long
    // runs, and each of its channels must fill a block of its own.
    static bool can_march(const oriel_problem &p) {
        const int64_t patches = Walk::patches(oriented(p), Shape::open_windows);
        return patches >= int64_t(p.device.compute_units) * p.tuning.deep_march_threads &&
               (!Shape::is_uniform || patches / p.out_channels >= 2 * Tile::threads);
    }

    // Whether runs as long as their start still give half the threads that a march would like.
    static bool has_threads(const oriel_problem &p) {
        return 2 * Walk::patches(p, Shape::open_windows) >=
               int64_t(p.device.compute_units) * p.tuning.march_threads;
    }

    // With channels last, a thread that owns one patch of an image may stage a filter only for
    // itself. It can afford that if it loads many bytes for each weight, or if its patch is large
    // and hardly overhangs.
    static bool can_take_patch(const oriel_problem &p) {
        constexpr int places = Tile::rows * Tile::columns;
        const bool shares_filters =
            p.out_channels < Tile::threads * Tile::channels || p.out_channels % 4 != 0;
        if (places <= 16)
            return shares_filters ||
                   places * Tile::stride * Tile::stride * int(sizeof(T)) > 12 * Shape::taps;
        const double covered = double(Walk::patches(p, 1)) * places * Tile::channels;
        return has_threads(p) &&
               double(oriel_outputs(&p)) >= (shares_filters ? 0.75 : 0.9) * covered;
    }

    // With channels last, a march down the rows needs few idle columns. Under a window of up to 5
    // it also needs whole sectors of channels, and so many threads that its runs stay long.
    static bool can_go_down(const oriel_problem &p) {
        const int64_t width = p.axis[ORIEL_W].out, units = p.device.compute_units;
        if (5 * width < 4 * oriel_round_up(width, Tile::columns))
            return false;
        const int64_t threads = Tile::run > 0 ? 3 * Walk::patches(oriented(p), Tile::run)
                                              : Walk::patches(oriented(p), Shape::open_windows);
        return Tile::window > 5 || (p.out_channels * int64_t(sizeof(T)) >= 32 &&
                                    threads >= units * p.tuning.march_threads);
    }

    static bool suits_channels_last(const oriel_problem &p) {
        if (Tile::down_rows)
            return can_go_down(p);
        return Shape::depth == 1 ? can_take_patch(p) : Tile::stride == 1 || has_threads(p);
    }

    static bool suits(const oriel_problem &p) {
        Params unused;
        return Walk::suits(p, lay_out(oriented(p), unused)) &&
               (Shape::open_windows <= 3 || can_march(p)) &&
               (Tile::channels == 0 || suits_channels_last(p));
    }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        const oriel_problem p = oriented(given);
        Launch<Params> launch(schedule);
        launch.may_start_early();
        const MarchLayout layout = lay_out(p, launch.params);
        launch.params.march.grid = layout.grid;
        lower(p, launch.params.march.op, launch);
        Blocks::add(layout, launch);
    }
};

} // namespace internal
} // namespace oriel

#endif
