// Internal. What the methods of the weight gradient share: their operands, and how their long sums
// are split through the workspace.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_LOWER_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_LOWER_H

#include <oriel/device/backward/stepped.h>
#include <oriel/device/core/splits.h>
#include <oriel/grid/backward/weight_sums.h>

namespace oriel {
namespace internal {

// The weights of one output channel, and its bias.
inline int64_t weight_row(const oriel_problem &p) {
    return count_boxes(weights_of_channel(p), {1, 1, 1}, 1) + 1;
}

// Of each sum.
inline int64_t weight_terms(const oriel_problem &p) {
    return p.samples * oriel_out_volume(&p);
}

template <class T>
void lower(const oriel_problem &p, WeightTerms<T> &terms, Bindings &launch) {
    lower_stepped(ORIEL_INPUT, p.input, terms.input, launch);
    lower_stepped(ORIEL_GRAD, p.output, terms.grad, launch);
    lower_axes(p, terms.axis);
    lower_maps(p, terms.maps);
    terms.pad_value = Real<T>(p.pad_value);
}

template <class T>
void lower(const oriel_problem &p, WeightSums<T> &sums, Bindings &launch) {
    launch.bind(sums.weights, ORIEL_OUTPUT);
    launch.bind(sums.bias, ORIEL_BIAS_GRAD);
    sums.strides = p.weight;
    sums.bias_stride = 1;
    sums.are_real = p.gradient_dtype != p.result_dtype;
}

template <class T>
void lower(const oriel_problem &p, WeightRows<T> &rows, Bindings &launch) {
    lower(p, rows.sums, launch);
    rows.row = number_boxes(weights_of_channel(p), {1, 1, 1}, 1);
}

// What the tuned kernels all need.
inline const char *refuse_weight_sums(const oriel_problem &p) {
    if (weight_terms(p) == 0)
        return "a batch that is not empty";
    if (const char *reason = refuse_long_steps(p))
        return reason;
    for (const oriel_axis &axis : p.axis)
        if (axis.stride * axis.dilation > 1 << 18)
            return "a stride times a dilation up to 2^18";
    return most(double(p.out_channels) * double(weight_row(p)), double(p.samples)) > 1 << 28
               ? "under 2^28 weights and samples"
               : nullptr;
}

// Splits each sum into at most `wanted` parts. T is the type of `grad`.
template <class T>
class WeightSplits {
  public:
    // With more terms than these, an accumulator would lose accuracy.
    static constexpr int64_t most_terms = 1 << 20;

    static int64_t most_parts(const oriel_problem &p) {
        constexpr int64_t most_bytes = 256 << 20;
        return oriel_max(most_bytes / (p.out_channels * weight_row(p) * int64_t(sizeof(Real<T>))),
                         1);
    }

    // Unsplit, an accumulator would take `terms`.
    WeightSplits(const oriel_problem &p, int64_t wanted, int64_t terms, Schedule &schedule)
        : rows(rows_of(p)),
          splits(rows,
                 oriel_min(oriel_max(wanted, oriel_ceil_div(terms, most_terms)), most_parts(p)),
                 schedule) {
        if (terms / count() > 4 * most_terms)
            schedule.refuse("a workspace that keeps each part of a sum under 2^22 terms");
    }

    int count() const { return splits.count(); }

    void lower_sums(WeightSums<T> &sums, Bindings &launch) const {
        lower(rows, sums, launch);
        if (count() == 1)
            return;
        const int64_t row = weight_row(rows), channels = rows.in_channels / rows.groups;
        const int64_t line = channels * rows.axis[ORIEL_W].window;
        launch.bind(sums.weights, splits.address());
        launch.bind(sums.bias, advanced(splits.address(), (row - 1) * int64_t(sizeof(Real<T>))));
        sums.strides = {row, 1, {line * rows.axis[ORIEL_H].window, line, channels}};
        sums.bias_stride = row;
        sums.split_stride = row * rows.out_channels;
        sums.are_real = true;
    }

    // The members of a team read different sectors, so it is no larger than fills the GPU.
    void finish() const {
        const int64_t team = rows.device.compute_units * int64_t(1024) / oriel_outputs(&rows);
        splits.finish(next_power_of_two(int(oriel_min(team + 1, 32))));
    }

  private:
    oriel_problem rows;
    Splits<WeightRows<T>> splits;

    // The problem whose output is the rows of WeightRows.
    static oriel_problem rows_of(oriel_problem p) {
        p.samples = p.axis[ORIEL_D].out = p.axis[ORIEL_H].out = 1;
        p.axis[ORIEL_W].out = weight_row(p);
        return p;
    }
};

} // namespace internal
} // namespace oriel

#endif
