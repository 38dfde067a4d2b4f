// Internal. From a tile of lines.h to the parameters that describe it.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_LINES_TILING_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_LINES_TILING_H

#include <oriel/device/conv_fwd/filter/lines_shape.h>
#include <oriel/grid/filter/lines.h>

namespace oriel {
namespace internal {

inline void lower_tiles(const LinesShape &shape, LinesTiling &params) {
    const LinesProblem &p = *shape.p;
    const int *along = shape.sides;
    for (int a = 0; a < ORIEL_AXES; a++) {
        const PhasedAxis &axis = p.phased[a];
        params.tiling[a] = {
            divider(shape.bands(a)), divider(axis.phases), int(shape.tile_length(a)), shape.band[a],
            int(axis.step),          int(axis.spacing),    int(shape.skipped(a))};
    }
    params.samples = int(p.samples);
    params.channels = int(p.out_channels);
    params.inner_channels = small_divider(shape.inner_channels());
    params.outer_channels = small_divider(along[LinesShape::CHANNELS] / shape.inner_channels());
    const oriel_strides &to = p.output;
    order_digits({shape.tiles(ORIEL_D), shape.tiles(ORIEL_H), shape.tiles(ORIEL_W),
                  shape.channel_tiles(), shape.sample_tiles()},
                 {to.axis[ORIEL_D], to.axis[ORIEL_H], to.axis[ORIEL_W], to.channel, to.sample},
                 params.tiles);
    params.tile_samples = small_divider(along[LinesShape::SAMPLES]);

    params.columns = small_divider(along[LinesShape::COLUMNS]);
    params.rows = small_divider(shape.threads_along(LinesShape::ROWS));
    params.runs = small_divider(along[LinesShape::RUNS]);
    params.team = uint16_t(along[LinesShape::TEAM]);
    params.output_step = int(p.output_step(p.phased[ORIEL_D]));
}

inline void lower_lines(const LinesShape &shape, LinesTiling &params) {
    params.staged_columns = small_divider(shape.staged(ORIEL_W));
    params.staged_rows = small_divider(shape.staged(ORIEL_H));
    params.strands = small_divider(shape.strands());
    params.strand_taps = divider(shape.p->phased[ORIEL_D].step);
    params.lines = int(shape.lines());
    params.strand_length = shape.strand_length();
    params.strand_pitch = shape.strand_pitch();
    params.pitch = shape.pitch();
    params.column_pitch = shape.inner_channels() * params.pitch;
    params.row_pitch = int(shape.staged(ORIEL_W)) * params.column_pitch;
    params.tap_columns = int(shape.p->phased[ORIEL_W].tap_step);
    params.deals_columns = shape.deals_columns();
    params.first_odd = int(oriel_ceil_div(shape.staged(ORIEL_W), 2));
    params.depth_step = int(shape.p->input.axis[ORIEL_D] * shape.p->input_bytes);
}

inline void lower_weights(const LinesShape &shape, LinesTiling &params) {
    params.weight_packs = small_divider(shape.weight_packs());
    params.band_rows = small_divider(shape.band[ORIEL_H]);
    params.band_columns = small_divider(shape.band[ORIEL_W]);
    params.weight_items = shape.sides[LinesShape::CHANNELS] * shape.filter_numbers() / shape.pack();
    params.weight_row_pitch = shape.strands() * shape.weight_packs() * shape.pack();
    params.weight_column_pitch = shape.band[ORIEL_H] * params.weight_row_pitch;
    params.filter_pitch = shape.filter_pitch();
    params.filter_gap = params.filter_pitch - shape.filter_numbers();
}

inline void lower_tiling(const LinesShape &shape, LinesTiling &params) {
    lower_tiles(shape, params);
    lower_lines(shape, params);
    lower_weights(shape, params);
    lower_maps(*shape.p, params.maps);
    for (int a = 0; a < ORIEL_AXES; a++)
        params.skips_padding[a] = shape.skips_padding(a);
}

} // namespace internal
} // namespace oriel

#endif
