// Internal. The host side of listed_product.h.
#ifndef ORIEL_DEVICE_CONV_BWD_DATA_LISTED_PRODUCT_H
#define ORIEL_DEVICE_CONV_BWD_DATA_LISTED_PRODUCT_H

#include <oriel/device/backward/phases.h>
#include <oriel/device/backward/stepped.h>
#include <oriel/device/conv_fwd/lower.h>
#include <oriel/grid/backward/listed_product.h>

namespace oriel {
namespace internal {

constexpr int listed_table_bytes = listed_threads * (sizeof(Target) + sizeof(int64_t));

template <class T>
const char *refuse_to_list(const oriel_problem &p) {
    const char *const reasons[] = {refuse_inexact<T>(p), refuse_long_stage(p),
                                   refuse_long_steps(p)};
    for (const char *reason : reasons)
        if (reason)
            return reason;
    if (p.out_channels / p.groups % (step_slices * Slice<T>::depth) != 0)
        return "whole chunks of output channels in each group";
    if (!is_short_step(oriel_max(p.output.channel, p.weight.sample), p.dtype))
        return "channel strides under 2^31 bytes";
    return oriel_max(p.in_channels, p.out_channels) > ORIEL_COORDINATE_LIMIT ? "under 2^30 channels"
                                                                             : nullptr;
}

inline bool has_paired_channels(const oriel_problem &p) {
    return oriel_channels_pack(&p, &p.input, 2) && p.in_channels / p.groups % 2 == 0;
}

// Fills in the ListedParams but for `stores_pairs`.
template <class T, class Params>
void lower_listed(const oriel_problem &p, int64_t columns, Launch<Params> &launch) {
    Params &params = launch.params;
    lower_output_stage(oriel_reversed(&p), params.stage, launch);
    lower_stepped(grad_role(p), p.output, params.grad, launch);
    lower_stepped(ORIEL_WEIGHT, p.weight, params.weight, launch);
    params.column_blocks = divider(oriel_ceil_div(columns, listed_side));
    params.groups = divider(p.groups);
    params.group_inputs = int(p.in_channels / p.groups);
    params.group_outputs = int(p.out_channels / p.groups);

    constexpr int pitch = listed_side + 1, slice_bytes = 2 * pitch * sizeof(Slice<T>);
    const int most_slices =
        8 * slice_bytes + listed_table_bytes <= p.tuning.block_shared_bytes ? 8 : 4;
    const int slices = least(params.group_outputs / Slice<T>::depth, most_slices);
    params.grads = {divider(listed_side), divider(slices), 0, pitch,
                    has_packed_channels(p, p.output, p.out_channels)};
    params.weights = {divider(listed_side), divider(slices), slices * pitch, pitch, false};
    params.tables_at = slices * slice_bytes;
}

template <class Params>
void add_listed(void (*kernel)(Params), int64_t row_blocks, Launch<Params> &launch) {
    const Params &params = launch.params;
    launch.may_start_early();
    launch.add(kernel, row_blocks * params.groups.value() * params.column_blocks.value(),
               listed_threads, params.tables_at + listed_table_bytes);
}

} // namespace internal
} // namespace oriel

#endif
