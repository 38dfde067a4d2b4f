// Internal. The host side of gridwise_conv_dot.h.
#ifndef ORIEL_DEVICE_METHODS_CONV_DOT_H
#define ORIEL_DEVICE_METHODS_CONV_DOT_H

#include <oriel/device/methods/splits.h>
#include <oriel/grid/gridwise_conv_dot.h>

namespace oriel {
namespace internal {

template <class Tile, class T, class Epilogue>
struct ConvDotMethod {
    typedef Convolution<T, Epilogue> Operands;

    static void label(Label &name) {
        name.start<T, Epilogue>("conv_dot").add("_", Tile::rows).add("x", Tile::taps);
    }

    static int64_t columns(const oriel_problem &p) { return count_boxes(p, {1, Tile::rows, 1}, 0); }
    static int64_t blocks(const oriel_problem &p) {
        return oriel_ceil_div(columns(p), team_block_threads / Tile::team);
    }
    static int64_t window_strips(const oriel_problem &p) {
        return oriel_ceil_div(p.axis[ORIEL_H].window, Tile::taps);
    }
    static int64_t strips(const oriel_problem &p) {
        return p.axis[ORIEL_D].window * window_strips(p) * p.axis[ORIEL_W].window;
    }

    static const char *refusal(const oriel_problem *p) {
        const oriel_axis &rows = p->axis[ORIEL_H];
        if (const char *reason = refuse_huge(*p))
            return reason;
        if (p->boundary != ORIEL_BOUNDARY_ZERO || rows.dilation > 1 ||
            (rows.stride > 1 && rows.out > 1))
            return "the zero boundary, and no stride or dilation along H";
        if (columns(*p) > most_threads / Tile::team || strips(*p) > ORIEL_COORDINATE_LIMIT)
            return "under 2^31 threads, and under 2^30 taps";
        return nullptr;
    }

    // Planes of outputs too small for a wave of the tile kernel, under windows worth a team.
    static bool suits(const oriel_problem *p) {
        const int64_t tile_threads = p->axis[ORIEL_H].out * oriel_ceil_div(p->axis[ORIEL_W].out, 8);
        return tile_threads <= 8 && p->axis[ORIEL_W].out <= 8 && strips(*p) >= 2 * Tile::team;
    }

    static int splits(const oriel_problem &p) {
        const int64_t rounds = oriel_ceil_div(strips(p), Tile::team);
        const int64_t wanted =
            oriel_min(int64_t(p.device.compute_units) * KNOB(0, 4) / blocks(p), rounds);
        return wanted < 4 ? 1 : int(oriel_ceil_div(rounds, oriel_ceil_div(rounds, wanted)));
    }

    static size_t workspace_bytes(const oriel_problem *p) {
        return Splits<Operands>::bytes(*p, splits(*p));
    }

    static int launch(const oriel_call *call) {
        const oriel_problem &p = *call->problem;
        DotParams<Operands> params = {};
        lower(*call, params.op);
        params.partials =
            Splits<Operands>::partials(*call, call->buffers->workspace ? splits(p) : 1);
        params.columns = number_boxes(p, {1, Tile::rows, 1}, 0);
        params.window_columns = divider(p.axis[ORIEL_W].window);
        params.window_strips = divider(window_strips(p));
        params.strips = int(strips(p));
        const int error =
            launch_flat(conv_dot<Tile, T, Epilogue>, blocks(p) * params.partials.splits.value(),
                        team_block_threads, 0, *call, params);
        return Splits<Operands>::finish(error, *call, params.op, params.partials);
    }
};

} // namespace internal
} // namespace oriel

#endif
