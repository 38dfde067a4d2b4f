// Internal. The host side of gridwise_pool_taps.h.
#ifndef ORIEL_DEVICE_POOL_FWD_POOL_TAPS_H
#define ORIEL_DEVICE_POOL_FWD_POOL_TAPS_H

#include <oriel/device/pool_fwd/lower.h>
#include <oriel/device/pool_fwd/taps_layout.h>
#include <oriel/grid/pool/gridwise_pool_taps.h>

namespace oriel {
namespace internal {

// Of a dimension, in ListedTap::coordinates.
inline int64_t first_bit(const Dimensions &all, int d) {
    int64_t bit = 0;
    for (int faster = 0; faster < d; faster++)
        bit += all.of[faster].is_padded() ? oriel_extent(&all.of[faster].axis) : 0;
    return bit;
}

inline const char *refuse_listing(const oriel_problem &p, int pack) {
    if (const char *reason = refuse_boundary(p))
        return reason;
    double taps = 1, reach = 0, padded_volume = 1;
    for (int a = 0; a < ORIEL_AXES; a++) {
        padded_volume *= double(oriel_max(p.axis[a].in, oriel_extent(&p.axis[a])));
        taps *= double(p.axis[a].window);
        reach += double(oriel_extent(&p.axis[a]) - 1) * double(p.input.axis[a]);
    }
    if (taps > most_listed_taps || reach > INT32_MAX)
        return "at most 125 taps, within 2^31 elements";
    if (oriel_has_indices(&p) && padded_volume >= INT32_MAX)
        return "indices under 2^31, even with the padding";
    const Dimensions all(p, p.axis);
    for (int d = 0; d < all.count; d++)
        if (!all.of[d].is_near(int64_t(oriel_facts_of(p.result_dtype).bytes)) ||
            all.of[d].axis.in > ORIEL_COORDINATE_LIMIT)
            return "steps under 2^31 bytes";
    if (first_bit(all, all.count) > most_listed_coordinates)
        return "a window whose extents along the padded axes add up to at most 31";
    return all.refuse_packs(p, pack);
}

inline TapsDimension lower_dimension(const PoolTapsProblem &p, const PoolTapsLayout &layout,
                                     int d) {
    const Dimension &own = p.all.of[d];
    return {divider(layout.threads_along(p, d)),
            lower_axis<int>(own.axis),
            divider(own.axis.dilation),
            counted_range<int>(p, own.axis),
            {int(own.input * p.kernel.input_bytes), int(own.output * p.kernel.output_bytes),
             int(own.indices * p.kernel.pack * p.index_bytes), uint32_t(p.position(d))},
            int(oriel_extent(&own.axis)),
            int(first_bit(p.all, d)),
            own.is_padded(),
            p.divisor_varies(d)};
}

inline void lower_runs(const PoolTapsProblem &p, const PoolTapsLayout &layout,
                       TapsListing &params) {
    params.run = lower_dimension(p, layout, layout.along);
    for (int d = 0; d < p.all.count; d++)
        if (d != layout.along)
            params.others[params.other_count++] = lower_dimension(p, layout, d);
    params.faster_count = layout.along;
    params.runs = int(layout.runs(p));
    params.run_length = layout.length;
    params.is_padded = p.is_padded();
    params.index_bytes = p.index_bytes;
    params.element_position = uint32_t(p.position(0) / p.kernel.pack);
}

// The taps are in the order of their positions, which a view's strides may not follow.
template <class T, class Reducer>
void list_taps(const PoolTapsProblem &p, TapsParams<T, Reducer> &params) {
    params.tap_count = p.taps();
    params.tap_bytes = p.kernel.input_bytes;
    for (int t = 0; t < p.taps(); t++) {
        int64_t label = 0;
        for (int d = 0; d < p.all.count; d++) {
            const Dimension &own = p.all.of[d];
            const int64_t digit = t / own.faster_taps % own.axis.window;
            const int64_t distance = digit * own.axis.dilation;
            params.taps[t].offset += int(distance * own.input);
            if (own.is_padded())
                params.taps[t].coordinates |= 1U << (first_bit(p.all, d) + distance);
            label +=
                oriel_has_compact_indices(&p) ? digit * own.tap_number : distance * own.position;
        }
        params.labels[has_indices<Reducer>() ? t : 0] = uint32_t(label);
    }
}

template <class Tile, class T, class Reducer>
struct PoolTapsMethod : Method {
    static void label(Label &name) {
        name.start<T, Reducer>("pool_taps").add("_", Tile::bundle).add("x", Tile::batch);
        if (Tile::pack > 1)
            name.add("_pack", Tile::pack);
    }

    static PoolTapsProblem problem(const oriel_problem &p) {
        typedef typename BundleWindows<Tile, T, Reducer>::Ops Ops;
        constexpr double words = sizeof(typename Ops::Cell) / (has_indices<Reducer>() ? 8.0 : 4.0);
        return {p,
                {Tile::pack, Tile::bundle, Tile::batch, Tile::threads, Tile::resident_blocks,
                 Tile::pack * sizeof(T), Tile::pack * sizeof(ResultOf<T, Reducer>),
                 words / Ops::outputs},
                may_divide<Reducer>(p)};
    }

    static const char *refusal(const oriel_problem &p) { return refuse_listing(p, Tile::pack); }

    static PoolTapsLayout lay_out(const oriel_problem &p) {
        return remembered(p, [&] { return PoolTapsLayout::choose(problem(p)); });
    }

    static double estimate(const oriel_problem &p) { return lay_out(p).time; }

    static void schedule(const oriel_problem &given, Schedule &schedule) {
        const PoolTapsProblem p = problem(given);
        const PoolTapsLayout layout = lay_out(given);
        if (layout.time == INFINITY)
            return schedule.refuse("under 2^31 threads");
        Launch<TapsParams<T, Reducer>> launch(schedule);
        launch.may_start_early();
        auto &params = launch.params;
        launch.bind(params.input, ORIEL_INPUT);
        launch.bind(params.output, ORIEL_OUTPUT);
        if (has_indices<Reducer>())
            launch.bind(params.indices, ORIEL_INDICES);
        lower_functor(p, params.reducer, launch);
        params.divisor = given_divisor<T>(p);
        for (int d = 0; d < p.all.count; d++)
            if (p.divisor == 0 && !p.divisor_varies(d))
                params.divisor *= Real<T>(p.all.of[d].axis.window);
        lower_runs(p, layout, params);
        list_taps(p, params);
        launch.add(pool_taps<Tile, T, Reducer>, ceil_div(params.runs, int(Tile::threads)),
                   Tile::threads, 0);
    }
};

} // namespace internal
} // namespace oriel

#endif
