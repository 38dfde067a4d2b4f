// Internal. The host side of gridwise_reverse_weights.h.
#ifndef ORIEL_DEVICE_CONV_BWD_DATA_REVERSED_WEIGHTS_H
#define ORIEL_DEVICE_CONV_BWD_DATA_REVERSED_WEIGHTS_H

#include <oriel/device/core/method.h>
#include <oriel/grid/backward/gridwise_reverse_weights.h>

namespace oriel {
namespace internal {

struct ReversingCosts {
    static constexpr double launch = 3200, byte = 0.9; // the second over that of a large copy
};

// Of the copy, whose samples are its output channels.
inline Lengths reversed_lengths(const oriel_problem &p) {
    return {p.in_channels, p.out_channels / p.groups, p.axis[ORIEL_D].window,
            p.axis[ORIEL_H].window, p.axis[ORIEL_W].window};
}

inline oriel_strides reversed_strides(const oriel_problem &p) {
    const Lengths shape = reversed_lengths(p);
    oriel_strides strides = {0, shape.channels > 1, {}};
    int64_t stride = shape.channels;
    for (int a = ORIEL_AXES - 1; a >= 0; stride *= shape.lengths[a--])
        strides.axis[a] = stride;
    strides.sample = shape.samples > 1 ? stride : 0;
    return strides;
}

inline int64_t count_weights(const oriel_problem &p) {
    return count_boxes(reversed_lengths(p), {1, 1, 1}, 1);
}

inline const char *refuse_to_reverse(const oriel_problem &p) {
    return count_weights(p) > most_threads ? "under 2^31 weights" : refuse_long_axes(p);
}

inline double reversing_microseconds(const oriel_problem &p) {
    const double bytes = 2 * double(count_weights(p)) * double(oriel_facts_of(p.dtype).bytes);
    return ReversingCosts::launch / p.tuning.clocks_per_microsecond +
           ReversingCosts::byte * roofline(p, bytes, 0, 0);
}

// Gives the place of the copy, in the workspace.
template <class T>
Address reverse(const oriel_problem &p, Address weight, Schedule &schedule) {
    Launch<ReversingParams<T>> launch(schedule);
    auto &params = launch.params;
    params.rows = int(p.out_channels);
    params.columns = number_boxes(weights_of_channel(p), {1, 1, 1}, p.weight.channel == 1);
    params.column_tiles = divider(oriel_ceil_div(params.columns.count, ReversingTile::columns));
    params.group_outputs = divider(p.out_channels / p.groups);
    const Address reversed = schedule.reserve(count_weights(p) * int64_t(sizeof(T)));
    lower_tensor(weight, p.weight, params.weight, launch);
    launch.bind(params.reversed, reversed);
    launch.may_start_early();
    launch.add(reverse_weights<T>,
               oriel_ceil_div(params.rows, ReversingTile::rows) * params.column_tiles.value(),
               ReversingTile::threads, sizeof(ReversingRoom<T>));
    return reversed;
}

} // namespace internal
} // namespace oriel

#endif
