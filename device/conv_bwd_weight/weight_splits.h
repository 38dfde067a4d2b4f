// Internal. How the long sums of a weight gradient are split through the workspace, and the host
// side of gridwise_finish_weights.h. A part has the weights, with their channels last, and then the
// bias.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHT_SPLITS_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_WEIGHT_SPLITS_H

#include <oriel/device/conv_bwd_weight/lower.h>
#include <oriel/grid/backward/gridwise_finish_weights.h>

namespace oriel {
namespace internal {

constexpr int64_t most_weights_workspace = 256 << 20; // bytes

// Each part starts on a line of the cache.
inline int64_t numbers_in_part(const oriel_problem &p) {
    return oriel_round_up(p.out_channels * weight_row(p), 32);
}

inline int64_t most_weight_parts(const oriel_problem &p) {
    const int64_t number_bytes = p.result_dtype == ORIEL_F64 ? 8 : 4;
    return oriel_max(most_weights_workspace / (numbers_in_part(p) * number_bytes), 1);
}

// In clocks. The last three are for each weight. They are counted from the code, and not fitted to
// any times.
struct AddingCosts {
    static constexpr double start = 3500, part = 0.3, stored = 0.1, scattered = 0.1;
};

// The time of the kernel that adds up so many parts, if there are several.
inline double adding_microseconds(const oriel_problem &p, int64_t parts) {
    typedef AddingCosts Costs;
    if (parts == 1)
        return 0;
    const double each =
        Costs::stored + double(parts) * Costs::part + (p.weight.channel > 1) * Costs::scattered;
    return (Costs::start + double(numbers_in_part(p)) * each / p.device.compute_units) /
           p.tuning.clocks_per_microsecond;
}

// T is the type of `grad`.
template <class T>
class WeightSplits {
  public:
    // Each sum gets about `wanted` parts. Unsplit, an accumulator would take `terms`. A run with no
    // workspace does not split.
    WeightSplits(const oriel_problem &problem, int64_t wanted, int64_t terms, Schedule &written)
        : p(problem), schedule(written), parts(1), workspace(no_buffer()) {
        constexpr int64_t most_terms = 1 << 20; // With more, an accumulator would lose accuracy.
        wanted = oriel_max(wanted, oriel_ceil_div(terms, most_terms));
        wanted = oriel_min(wanted, most_weight_parts(p));
        if (wanted > 1 && schedule.has_workspace()) {
            parts = int(wanted);
            workspace = schedule.reserve(parts * numbers_in_part(p) * number_bytes);
        }
        if (terms / parts > 4 * most_terms)
            schedule.refuse("a workspace that keeps each part of a sum under 2^22 terms");
    }

    int count() const { return parts; }

    // Where the kernel that takes the sums puts them.
    void lower_sums(WeightSums<T> &sums, Bindings &launch) const {
        if (parts == 1)
            return lower(p, sums, launch);
        const int64_t row = weight_row(p) - 1, line = channels() * p.axis[ORIEL_W].window;
        launch.bind(sums.weights, workspace);
        launch.bind(sums.bias, advanced(workspace, p.out_channels * row * number_bytes));
        sums.strides = {row, 1, {line * p.axis[ORIEL_H].window, line, channels()}};
        sums.split_stride = numbers_in_part(p);
        sums.are_real = true;
        sums.are_packed = channels() % pack == 0;
    }

    // Appends the kernel that adds up the parts, if there are several.
    void finish() const {
        if (parts == 1)
            return;
        if (channels() % pack == 0)
            finish(pack, finish_weights<T, pack>);
        else
            finish(1, finish_weights<T, 1>);
    }

  private:
    static constexpr int number_bytes = sizeof(Real<T>), pack = full_pack<Real<T>>();

    const oriel_problem &p;
    Schedule &schedule;
    int parts;
    Address workspace;

    int64_t channels() const { return p.in_channels / p.groups; }

    // If the weights' channels are first, lanes go along the taps once they have read a sector.
    int64_t inner_packs(int width) const {
        const int64_t packs = channels() / width;
        return p.weight.channel == 1 || width == 1 ? packs : oriel_common_divisor(packs, 2);
    }

    // A team loads all its parts at once, unless a smaller one fills the GPU.
    int team_for(int64_t items, int width) const {
        const int64_t filling = oriel_ceil_div(p.device.compute_units * int64_t(1024), items);
        const int team = int(oriel_min(ceil_div(parts, finishing_batch / width), filling));
        return next_power_of_two(least(team, team_block_threads));
    }

    void finish(int width, void (*kernel)(FinishWeightsParams<T>)) const {
        Launch<FinishWeightsParams<T>> launch(schedule);
        auto &params = launch.params;
        lower_sums(params.parts, launch);
        lower(p, params.sums, launch);
        params.part_count = parts;
        params.out_channels = int(p.out_channels);

        Lengths groups = weights_of_channel(p);
        groups.channels /= width * inner_packs(width);
        params.inner_packs = divider(inner_packs(width));
        params.weights = number_boxes(groups, {1, 1, 1}, 0);
        params.weight_items = int(p.out_channels * (weight_row(p) - 1) / width);
        const int items = params.weight_items + ceil_div(params.out_channels, width);
        params.team = team_for(items, width);
        params.block_items = small_divider(team_block_threads / params.team);
        launch.may_start_early();
        launch.add(kernel, ceil_div(items, params.block_items.value()), team_block_threads,
                   params.team > 1 ? team_block_threads * width * number_bytes : 0);
    }
};

} // namespace internal
} // namespace oriel

#endif
