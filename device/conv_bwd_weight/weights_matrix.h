// Internal. The host side of gridwise_weights_matrix.h.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHTS_MATRIX_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHTS_MATRIX_H

#include <oriel/device/conv_bwd_weight/matrix_layout.h>
#include <oriel/device/core/estimate.h>

namespace oriel {
namespace internal {

// What the instances for one type share, so that it is compiled once.
template <class T>
struct WeightsMatrix {
    static constexpr int depth = Slice<T>::depth;
    static constexpr bool has_matrix_unit = sizeof(T) == 2 || is_tf32(T());

    static const char *refusal(const oriel_problem &p) {
        if (const char *reason = refuse_inexact<T>(p))
            return reason;
        if (const char *reason = refuse_filter(p))
            return reason;
        if (!is_short_step(oriel_max(p.input.channel, p.output.channel), p.dtype))
            return "channel strides under 2^31 bytes";
        return refuse_weight_sums(p);
    }

    // A block's start and its stores cost about as much as three boxes.
    static int64_t wanted_splits(const oriel_problem &p, const WeightsLayout &layout) {
        const int64_t boxes = layout.boxes(p);
        return oriel_ceil_div(boxes, balanced_run(p, boxes, layout.blocks(p),
                                                  weights_resident_blocks(layout.columns), 3));
    }

    // The clocks of a start and of storing a column are fitted to an H200's times.
    ORIEL_OUTLINED static double estimate(const oriel_problem &p, int columns) {
        constexpr double start_clocks = 6000, column_clocks = 200;
        const WeightsLayout layout = WeightsLayout::choose(p, depth, columns, has_matrix_unit);
        const int64_t splits = wanted_splits(p, layout);
        const double blocks = double(layout.blocks(p) * splits), units = p.device.compute_units;
        const double clocks = start_clocks + layout.clocks / least(blocks, units) +
                              ceil(blocks / units) * columns * column_clocks;
        return roofline(p, memory_bytes(p), 0) + adding_microseconds(p, splits) +
               clocks / p.tuning.clocks_per_microsecond;
    }

    // Gives the bytes of shared memory.
    static int lower_staging(const oriel_problem &p, const WeightsLayout &layout,
                             WeightsMatrixParams<T> &params) {
        const int *box = layout.box;
        int halo = 1;
        for (int a = ORIEL_AXES - 1; a >= 0; halo *= int(layout.halo_length(p, a--))) {
            params.halo[a] = layout.halo_axis(p, a);
            params.halo[a].pitch = halo;
        }
        params.sample_pitch = halo;
        halo *= layout.samples;
        params.halo_places =
            number_boxes({1, layout.samples, layout.halo_length(p, ORIEL_D),
                          layout.halo_length(p, ORIEL_H), layout.halo_length(p, ORIEL_W)},
                         {1, 1, 1}, 0);
        params.box_places = number_boxes(
            {1, layout.samples, box[ORIEL_D], box[ORIEL_H], box[ORIEL_W]}, {1, 1, 1}, 0);

        const int places = layout.places();
        params.inputs = {divider(halo), divider(layout.slices), 1, halo | 1,
                         has_packed_channels(p, p.input, p.in_channels)};
        params.grads = {divider(places), divider(layout.columns / depth),
                        1 + layout.slices * params.inputs.pitch, places + 1,
                        has_packed_channels(p, p.output, p.out_channels)};
        params.rows_at = (params.grads.start + layout.columns / depth * params.grads.pitch) *
                         int(sizeof(Slice<T>));
        params.sources_at = params.rows_at + weights_rows / depth * int(sizeof(RowSlice));
        params.windows_at = params.sources_at + (halo + places) * int(sizeof(int64_t));
        return params.windows_at + places * int(sizeof(int));
    }

    ORIEL_OUTLINED static void schedule(const oriel_problem &p, int columns,
                                        void (*kernel)(WeightsMatrixParams<T>),
                                        Schedule &schedule) {
        const WeightsLayout layout = WeightsLayout::choose(p, depth, columns, has_matrix_unit);
        if (layout.boxes(p) > ORIEL_COORDINATE_LIMIT)
            return schedule.refuse("under 2^30 boxes");
        const WeightSplits<T> splits(p, wanted_splits(p, layout), weight_terms(p), schedule);

        Launch<WeightsMatrixParams<T>> launch(schedule);
        auto &params = launch.params;
        lower(p, params.terms, launch);
        splits.lower_sums(params.sums, launch);
        launch.bind(params.wanted_bias, ORIEL_BIAS_GRAD);
        params.row_boxes = number_boxes(weights_of_channel(p), layout.taps, layout.slices * depth);
        params.column_blocks = divider(layout.column_blocks(p));
        params.groups = divider(p.groups);
        params.group_inputs = int(p.in_channels / p.groups);
        params.group_outputs = int(p.out_channels / p.groups);
        params.splits = splits.count();
        params.row_slices = number_boxes({1, int64_t(layout.slices) * depth, layout.taps[ORIEL_D],
                                          layout.taps[ORIEL_H], layout.taps[ORIEL_W]},
                                         {1, 1, 1}, depth);
        params.boxes = number_boxes(WeightsLayout::grad_shape(p), layout.box, layout.samples);
        params.samples = int(p.samples);
        const int shared_bytes = lower_staging(p, layout, params);
        launch.may_start_early();
        launch.add(kernel, layout.blocks(p) * splits.count(), weights_threads, shared_bytes);
        splits.finish();
    }
};

template <int COLUMNS, class T>
struct WeightsMatrixMethod : Method {
    static void label(Label &name) {
        name.start<T>("conv_bwd_matrix").add("_", weights_rows).add("x", COLUMNS);
    }

    static const char *refusal(const oriel_problem &p) { return WeightsMatrix<T>::refusal(p); }
    static double estimate(const oriel_problem &p) {
        return WeightsMatrix<T>::estimate(p, COLUMNS);
    }
    static void schedule(const oriel_problem &p, Schedule &schedule) {
        WeightsMatrix<T>::schedule(p, COLUMNS, weights_matrix<T, COLUMNS>, schedule);
    }
};

} // namespace internal
} // namespace oriel

#endif
