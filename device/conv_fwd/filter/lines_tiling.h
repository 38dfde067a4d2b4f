// Internal. From a tile of gridwise_conv_lines.h to the parameters that describe it.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_LINES_TILING_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_LINES_TILING_H

#include <oriel/device/conv_fwd/filter/lines_layout.h>
#include <oriel/grid/filter/gridwise_conv_lines.h>

namespace oriel {
namespace internal {

inline void lower_tiles(const LinesLayout &layout, LinesTiling &params) {
    const LinesProblem &p = *layout.p;
    const int *along = layout.sides;
    params.bands = 1;
    for (int a = 0; a < ORIEL_AXES; a++) {
        const PhasedAxis &axis = p.phased[a];
        params.tiling[a] = {divider(layout.bands(a)), divider(axis.phases), layout.length(a),
                            layout.band[a],           int(axis.step),       int(axis.spacing),
                            int(layout.skipped(a))};
        params.bands *= int(layout.bands(a));
    }
    params.samples = int(p.samples);
    params.channels = int(p.out_channels);
    params.inner_channels = small_divider(layout.inner_channels());
    params.outer_channels = small_divider(along[LinesLayout::CHANNELS] / layout.inner_channels());
    const oriel_strides &to = p.output;
    order_digits({layout.tiles(ORIEL_D), layout.tiles(ORIEL_H), layout.tiles(ORIEL_W),
                  layout.channel_tiles(), layout.sample_tiles()},
                 {to.axis[ORIEL_D], to.axis[ORIEL_H], to.axis[ORIEL_W], to.channel, to.sample},
                 params.tiles);
    params.tile_samples = small_divider(along[LinesLayout::SAMPLES]);

    params.columns = small_divider(along[LinesLayout::COLUMNS]);
    params.rows = small_divider(along[LinesLayout::ROWS]);
    params.runs = small_divider(along[LinesLayout::RUNS]);
    params.team = uint16_t(along[LinesLayout::TEAM]);
    params.team_spacing = uint16_t(layout.busy_threads() / params.team);
    params.output_step = int(p.output_step(p.phased[ORIEL_D]));
}

inline void lower_lines(const LinesLayout &layout, LinesTiling &params) {
    const PhasedAxis &depth = layout.p->phased[ORIEL_D];
    params.staged_columns = small_divider(layout.staged(ORIEL_W));
    params.staged_rows = small_divider(layout.staged(ORIEL_H));
    params.strands = small_divider(layout.strands());
    params.strand_taps = divider(depth.step);
    params.strand_spacing = divider(depth.step * depth.spacing);
    params.lines = int(layout.lines());
    params.segment = layout.segment();
    params.segments = layout.strands() * layout.segments();
    params.sharers = layout.sharers;
    params.strand_length = layout.strand_length();
    params.strand_pitch = layout.strand_pitch();
    params.pitch = layout.pitch();
    params.column_pitch = layout.inner_channels() * params.pitch;
    params.row_pitch = int(layout.staged(ORIEL_W)) * params.column_pitch;
    params.tap_columns = int(layout.p->phased[ORIEL_W].tap_step);
    params.deals_columns = layout.deals_columns();
    params.first_odd = int(oriel_ceil_div(layout.staged(ORIEL_W), 2));
    params.input_step = int(layout.p->input_step(depth));
}

inline void lower_weights(const LinesLayout &layout, LinesTiling &params) {
    params.weight_packs = small_divider(layout.weight_packs());
    params.band_rows = small_divider(layout.band[ORIEL_H]);
    params.band_columns = small_divider(layout.band[ORIEL_W]);
    params.weight_items =
        layout.sides[LinesLayout::CHANNELS] * layout.filter_numbers() / layout.pack();
    params.weight_row_pitch = layout.strands() * layout.weight_packs() * layout.pack();
    params.weight_column_pitch = layout.band[ORIEL_H] * params.weight_row_pitch;
    params.filter_pitch = layout.odd_pitch(layout.filter_numbers());
    params.filter_gap = params.filter_pitch - layout.filter_numbers();
}

inline void lower_tiling(const LinesLayout &layout, LinesTiling &params) {
    lower_tiles(layout, params);
    lower_lines(layout, params);
    lower_weights(layout, params);
    lower_maps(*layout.p, params.maps);
    for (int a = 0; a < ORIEL_AXES; a++)
        params.skips_padding[a] = layout.skips_padding(a);
}

} // namespace internal
} // namespace oriel

#endif
