// Internal. The host side of gridwise_conv_tile.h: a block's shape, and its shared memory.
#ifndef ORIEL_DEVICE_METHODS_CONV_TILE_H
#define ORIEL_DEVICE_METHODS_CONV_TILE_H

#include <oriel/device/methods/splits.h>
#include <oriel/device/methods/tile.h>
#include <oriel/grid/gridwise_conv_tile.h>

namespace oriel {
namespace internal {

template <class Tile, class T, class Epilogue>
struct ConvTileMethod {
    typedef Convolution<T, Epilogue> Operands;
    static constexpr int64_t number_bytes = sizeof(Real<T>), pack = full_pack<Real<T>>();

    // Four blocks of this size share a compute unit on an H100, and it is within AMD's limit.
    static constexpr int budget = 56 * 1024;

    static void label(Label &name) {
        name.start<T, Epilogue>("conv_tile").add("_", Tile::slots).add("x", Tile::columns);
    }

    struct Layout {
        Tiling tiling;
        bool flat;
        int64_t slots, splits;

        const AxisTiling &along_slots() const { return tiling[flat ? ORIEL_H : ORIEL_D]; }
        int64_t row_unit() const { return flat ? slots : 1; }
        int64_t thread_rows() const { return oriel_ceil_div(tiling[ORIEL_H].length, row_unit()); }
        int64_t thread_columns() const {
            return oriel_ceil_div(tiling[ORIEL_W].length, Tile::columns);
        }
        int threads(const oriel_problem &p) const {
            const int64_t busy =
                oriel_max(thread_rows() * thread_columns(), tiling[ORIEL_W].span());
            return int(oriel_round_up(busy, p.device.wave_size));
        }
        int64_t bands() const {
            return tiling[ORIEL_D].bands() * tiling[ORIEL_H].bands() * tiling[ORIEL_W].bands();
        }

        int64_t lanes() const { return tiling[ORIEL_W].step; }
        int64_t lane_taps() const { return oriel_ceil_div(tiling[ORIEL_W].band, lanes()); }
        int64_t lane_pitch() const {
            return oriel_round_up(thread_columns() * Tile::columns + lane_taps() - 1, pack);
        }
        int64_t pitch() const { return odd_pitch(lanes() * lane_pitch(), pack); }
        int64_t weight_lane_pitch() const { return oriel_round_up(lane_taps(), pack); }
        int64_t weight_pitch() const { return lanes() * weight_lane_pitch(); }
        int64_t output_pitch() const { return odd_pitch(thread_columns() * Tile::columns, pack); }

        int64_t plane_bytes() const {
            return tiling[ORIEL_H].span(row_unit()) * pitch() * number_bytes;
        }
        int64_t weights_at() const { return (tiling[ORIEL_D].span() > 1 ? 2 : 1) * plane_bytes(); }
        int64_t weight_bytes() const {
            return tiling[ORIEL_D].band * tiling[ORIEL_H].band * weight_pitch() * number_bytes;
        }
        int64_t masks_at() const { return weights_at() + weight_bytes(); }
        int64_t bytes() const {
            const int64_t masks = (slots - 1) * along_slots().step + along_slots().band;
            return oriel_max(masks_at() + 4 * masks,
                             thread_rows() * slots * output_pitch() * number_bytes);
        }

        // A thread stages one column.
        bool is_too_wide() const { return tiling[ORIEL_W].span() > Tile::threads; }
        bool fits() const { return bytes() <= budget && !is_too_wide(); }

        void shape(int64_t columns, int64_t threads) {
            AxisTiling &rows = tiling[ORIEL_H], &row = tiling[ORIEL_W];
            row.length = oriel_min(columns * Tile::columns, row.outputs);
            rows.length =
                oriel_even_part(oriel_ceil_div(rows.outputs, row_unit()), threads / columns) *
                row_unit();
            tiling[ORIEL_D].length = flat ? 1 : slots;
        }

        // Instructions issued: a thread's multiply-adds, idle or not, and about 6 to stage an
        // input.
        double cost(const oriel_problem &p) const {
            const AxisTiling &rows = tiling[ORIEL_H], &row = tiling[ORIEL_W];
            const double sums = double(threads(p) * Tile::columns * slots) *
                                double(tiling[ORIEL_D].band) * double(rows.band * row.band);
            const double staged =
                double(tiling[ORIEL_D].span()) * double(rows.span() * (row.span() + 16));
            return double(rows.tiles() * row.tiles()) * (sums + 6 * staged);
        }

        // Halves whichever takes the most room: the weights, or a side's taps or outputs.
        bool shrink() {
            if (!is_too_wide() && 2 * weight_bytes() > weights_at() && tiling[ORIEL_D].band > 1) {
                tiling[ORIEL_D].limit_band((tiling[ORIEL_D].band + 1) / 2);
                return true;
            }
            const bool tall = !is_too_wide() && tiling[ORIEL_H].span() >= tiling[ORIEL_W].span();
            AxisTiling &side = tiling[tall ? ORIEL_H : ORIEL_W];
            const int64_t unit = tall ? row_unit() : Tile::columns;
            if (side.length > unit && side.band <= side.length * side.step)
                side.length = oriel_round_up(side.length / 2, unit);
            else if (side.band > 1)
                side.limit_band((side.band + 1) / 2);
            else
                return false;
            return true;
        }
    };

    static void choose_shape(const oriel_problem &p, Layout &layout) {
        const int64_t groups = oriel_ceil_div(layout.tiling[ORIEL_W].outputs, Tile::columns);
        const int64_t rows = oriel_ceil_div(layout.tiling[ORIEL_H].outputs, layout.row_unit());
        // Blocks of half the limit balance better, unless one larger block covers the plane.
        const int64_t threads =
            groups * rows <= Tile::threads ? Tile::threads : KNOB(0, Tile::threads / 2);
        const int64_t widths[] = {4, 8, 16, threads / oriel_min(rows, threads)};
        Layout best = layout;
        double lowest = INFINITY;
        for (const int64_t most_columns : widths) {
            layout.shape(oriel_even_part(groups, KNOB(3, most_columns)), threads);
            if (layout.cost(p) < lowest) {
                lowest = layout.cost(p);
                best = layout;
            }
        }
        layout = best;
    }

    static int64_t waves(const oriel_problem &p, const Layout &layout) {
        return layout.tiling.blocks(p, 0) * layout.splits *
               (layout.threads(p) / p.device.wave_size);
    }

    static Layout lay_out(const oriel_problem &p, bool has_workspace) {
        Layout layout = {Tiling(p), p.axis[ORIEL_D].window == 1, 1, 1};
        Tiling &tiling = layout.tiling;
        for (AxisTiling &side : tiling.axis)
            side.limit_band(256);

        // A small problem gives up reuse for more threads: fewer slots, or a share of the window.
        const int64_t enough_waves = int64_t(p.device.compute_units) * KNOB(1, 8);
        const bool can_split = has_workspace && oriel_taps(&p) >= KNOB(4, 2048);
        layout.slots = oriel_even_part(layout.along_slots().outputs, KNOB(2, Tile::slots));
        for (choose_shape(p, layout);
             layout.slots > (can_split ? 4 : 1) && waves(p, layout) < enough_waves;
             choose_shape(p, layout))
            layout.slots = oriel_even_part(layout.along_slots().outputs, (layout.slots + 1) / 2);
        while (!layout.fits() && layout.shrink()) {
        }
        while (can_split && waves(p, layout) < enough_waves) {
            AxisTiling &side =
                tiling[tiling[ORIEL_D].band > tiling[ORIEL_H].band ? ORIEL_D : ORIEL_H];
            if (layout.splits >= layout.bands() && side.band <= 4)
                break;
            if (layout.splits >= layout.bands())
                side.limit_band((side.band + 1) / 2);
            layout.splits = oriel_min(2 * layout.splits, layout.bands());
        }
        return layout;
    }

    static const char *refusal(const oriel_problem *p) {
        if (const char *reason = refuse_tiling(*p))
            return reason;
        const Layout layout = lay_out(*p, false);
        if (!layout.fits() || layout.bands() > most_threads)
            return "a tile that fits in shared memory";
        return refuse_blocks(layout.tiling.blocks(*p, 0), layout.threads(*p));
    }

    static bool suits(const oriel_problem *) { return true; }

    static size_t workspace_bytes(const oriel_problem *p) {
        return Splits<Operands>::bytes(*p, int(lay_out(*p, true).splits));
    }

    static int launch(const oriel_call *call) {
        const oriel_problem &p = *call->problem;
        const Layout layout = lay_out(p, call->buffers->workspace != nullptr);
        const Tiling &tiling = layout.tiling;
        const int threads = layout.threads(p);
        ConvTileParams<Operands> params = {};
        lower(*call, params.op);
        params.partials = Splits<Operands>::partials(*call, int(layout.splits));
        params.tiles = tiling.lower(p, 0, params.tiling);
        params.flat = layout.flat;
        params.slots = int(layout.slots);
        params.thread_rows = divider(layout.thread_rows());
        params.input_spread = spread_over(tiling[ORIEL_W].span(), threads);
        params.output_spread = spread_over(tiling[ORIEL_W].length, threads);
        params.lanes = divider(layout.lanes());
        params.band_columns = divider(tiling[ORIEL_W].band);
        params.band_rows = divider(tiling[ORIEL_H].band);
        params.lane_pitch = int(layout.lane_pitch());
        params.pitch = int(layout.pitch());
        params.weight_lane_pitch = int(layout.weight_lane_pitch());
        params.weight_pitch = int(layout.weight_pitch());
        params.output_pitch = int(layout.output_pitch());
        params.second_plane = int(layout.weights_at() - layout.plane_bytes());
        params.weights = int(layout.weights_at());
        params.masks = int(layout.masks_at());
        const int error =
            launch_flat(conv_tile<Tile, T, Epilogue>, params.tiles.count * layout.splits, threads,
                        int(layout.bytes()), *call, params);
        return Splits<Operands>::finish(error, *call, params.op, params.partials);
    }
};

} // namespace internal
} // namespace oriel

#endif
