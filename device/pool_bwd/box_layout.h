// Internal. The host side of tally_box.h: the box of inputs that a block owns, and what it costs to
// move a box between a tensor and shared memory.
#ifndef ORIEL_DEVICE_POOL_BWD_BOX_LAYOUT_H
#define ORIEL_DEVICE_POOL_BWD_BOX_LAYOUT_H

#include <oriel/device/backward/holders.h>
#include <oriel/device/core/tile_search.h>
#include <oriel/device/pool_bwd/lower.h>
#include <oriel/grid/backward/tally_box.h>

namespace oriel {
namespace internal {

// See estimate.h.
struct TourCosts {
    static constexpr double place = 41, batch = 8.2, access = 6.1, element = 0.78;
    static constexpr double line_clocks = 0.99, store_line_bytes = 19, kilobyte_waits = 0.12;
};

inline int64_t stride_along(const oriel_strides &strides, int a) {
    return a == channel_axis ? strides.channel : strides.axis[a];
}

// Whether each window along an axis is just one input.
inline bool ignores(const oriel_problem &p, int a) {
    return p.is_adaptive ? p.axis[a].in == p.axis[a].out : oriel_is_pointwise(&p.axis[a]);
}

struct BoxProblem : oriel_problem {
    int element_bytes, tally_bytes, pack;
    bool is_channels_last;
    int order[box_axes]; // the axes, from the innermost in memory
    int64_t lengths[box_axes];
    int64_t units[box_axes]; // A box is a multiple of these, or else a whole axis.

    explicit BoxProblem(const oriel_problem &p)
        : oriel_problem(p), element_bytes(int(oriel_facts_of(dtype).bytes)),
          tally_bytes(most(element_bytes, 4)), pack(ORIEL_PACK_BYTES / element_bytes),
          is_channels_last(oriel_is_channels_last(&p)) {
        for (int a = 0; a < box_axes; a++) {
            const bool is_spatial = a < ORIEL_AXES;
            order[a] = axis_in_memory(a, is_channels_last);
            lengths[a] = is_spatial ? axis[a].in : in_channels;
            // A box that starts where a window does meets one window fewer.
            units[a] = is_spatial && !is_adaptive && axis[a].stride <= 4 ? axis[a].stride : 1;
        }
        cut_between_packs();
        for (int a = 0; a < box_axes; a++)
            if (!is_short_step(oriel_min(units[a], lengths[a]) * stride_along(input, a), dtype))
                units[a] = 1;
    }

    // The most windows that meet a box of this length.
    int64_t windows(int a, int64_t length) const {
        if (a == channel_axis || ignores(*this, a))
            return length;
        const oriel_axis &own = axis[a];
        if (is_adaptive)
            return oriel_min(oriel_ceil_div(length * own.out, own.in) + 1, own.out);
        const int64_t extent = oriel_extent(&own), stride = own.stride;
        const int64_t lead = own.pad_before % stride;
        const int64_t met = length % stride == 0 ? (lead + length - 1) / stride +
                                                       (extent - 1 - lead + stride) / stride
                                                 : (length + extent - 2) / stride + 1;
        return oriel_min(own.out, oriel_max(met, 1));
    }

    // The fewest steps of `pitch` that make whole packs.
    int64_t steps_in_packs(int64_t pitch) const { return pack / oriel_common_divisor(pitch, pack); }

  private:
    // Short rows that are not whole packs may make them together.
    void cut_between_packs() {
        constexpr int64_t most_tallies = 8192;
        int64_t pitch = 1;
        for (const int a : order) {
            if (pitch * steps_in_packs(pitch) > most_tallies)
                return;
            if (pitch * lengths[a] % pack == 0) {
                units[a] *= steps_in_packs(pitch * units[a]);
                return;
            }
            pitch *= lengths[a];
        }
    }
};

struct BoxShape {
    int64_t of[box_axes];

    int64_t size() const { return of[0] * of[1] * of[2] * of[3]; }
    bool is_at_most(int64_t limit) const {
        return double(of[0]) * double(of[1]) * double(of[2]) * double(of[3]) <= double(limit);
    }

    // Whether a tour of it can step in 32 bits.
    bool is_near(const BoxProblem &p, const oriel_strides &strides) const {
        for (int a = 0; a < box_axes; a++)
            if (!is_short_step((of[a] - 1) * stride_along(strides, a), p.dtype))
                return false;
        return true;
    }

    // The tallies between neighbours along an axis.
    int64_t pitch(const BoxProblem &p, int a) const {
        int64_t inner = 1;
        for (int k = 0; p.order[k] != a; k++)
            inner *= of[p.order[k]];
        return inner;
    }

    Lengths lengths() const { return {1, of[channel_axis], of[ORIEL_D], of[ORIEL_H], of[ORIEL_W]}; }

    // With `lanes`, that of the box's first elements, which a wave touches at once.
    Traffic traffic(const BoxProblem &p, const oriel_strides &strides, int64_t bytes,
                    double lanes = INFINITY) const {
        Footprint footprint(bytes, lanes);
        for (const int a : p.order)
            footprint.add(of[a], stride_along(strides, a));
        return footprint.traffic();
    }
};

// The cheapest tour of a box.
class TourLayout {
  public:
    // With packs, the first `joined` axes in the order of memory are needed to make whole ones.
    TourLayout(const BoxProblem &problem, const BoxShape &whole, int threads, int batch,
               int joined = 0)
        : p(problem), box(whole), slab(whole), along(0), pack(joined > 0 ? p.pack : 1), batches(0),
          each(0) {
        double least_work = INFINITY;
        for (int k = box_axes - 1; k >= most(joined - 1, 0); k--) {
            const int a = p.order[k];
            const int64_t pitch = box.pitch(p, a), unit = pack > 1 ? p.steps_in_packs(pitch) : 1;
            const int64_t lanes = int64_t(threads) * pack, across = box.size() / box.of[a];
            const int64_t thinnest = oriel_ceil_div(int64_t(p.device.wave_size) * pack / 2, pitch);
            BoxShape own = box;
            own.of[a] =
                oriel_min(oriel_round_up(oriel_max(lanes / across, thinnest), unit), box.of[a]);
            const double own_batches = double(oriel_ceil_div(box.of[a], own.of[a] * batch));
            const double own_each =
                Cost::place +
                own_batches * (Cost::batch + batch * (Cost::access + pack * Cost::element));
            const double work = double(oriel_ceil_div(own.size(), lanes)) * own_each;
            if (work < least_work) {
                least_work = work;
                slab = own;
                along = a;
                batches = own_batches;
                each = own_each;
            }
        }
    }

    void count_fetch(Work &work) const {
        count(p.output, work);
        work.waits += work.turns(places()) * batches;
        work.l2_bytes += box.traffic(p, p.output, p.element_bytes).bytes;
    }

    void count_write(Work &work) const {
        count(p.input, work);
        const Traffic traffic = box.traffic(p, p.input, p.element_bytes);
        work.waits += traffic.bytes / 1024 * Cost::kilobyte_waits;
        work.l2_bytes += traffic.bytes + traffic.lines * Cost::store_line_bytes;
    }

    Tour lowered(const oriel_strides &strides) const {
        Tour tour = {};
        for (int k = 0; k < box_axes; k++) {
            const int a = p.order[k];
            tour.sides[k] = {small_divider(slab.of[a]), int(box.pitch(p, a)),
                             int(stride_along(strides, a) * p.element_bytes), a == along};
        }
        tour.is_channels_last = p.is_channels_last;
        tour.places = int(slab.size());
        tour.jump = small_divider(slab.of[along]);
        tour.jump_pitch = int(slab.of[along] * box.pitch(p, along));
        tour.jump_step = int(slab.of[along] * stride_along(strides, along) * p.element_bytes);
        return tour;
    }

  private:
    typedef TourCosts Cost;

    const BoxProblem &p;
    BoxShape box, slab;
    int along, pack;
    double batches, each; // for each place: how many, and their instructions

    double places() const { return double(slab.size()) / pack; }

    void count(const oriel_strides &strides, Work &work) const {
        const double lanes = double(p.device.wave_size) * pack, tallies = double(box.size());
        const double lines = slab.traffic(p, strides, p.element_bytes, lanes).lines;
        work.add_loop(places(), each, p.device.wave_size);
        work.l1_clocks +=
            tallies / lanes * lines * Cost::line_clocks + tallies * p.tally_bytes / 128;
    }
};

// The part of a Layout (tile_search.h) that the kernels with boxes share.
struct BoxLayout {
    static constexpr int thread_limit = box_axes, side_count = box_axes + 1;

    const BoxProblem *p;
    int sides[side_count]; // the units along each axis, and then the most threads
    int threads, shared_bytes;
    double time;

    int64_t whole(int side) const {
        return side == thread_limit ? box_threads
                                    : oriel_ceil_div(p->lengths[side], p->units[side]);
    }

    BoxShape inputs() const {
        BoxShape box;
        for (int a = 0; a < box_axes; a++)
            box.of[a] = oriel_min(sides[a] * p->units[a], p->lengths[a]);
        return box;
    }

    BoxShape windows() const {
        BoxShape box = inputs();
        for (int a = 0; a < box_axes; a++)
            box.of[a] = p->windows(a, box.of[a]);
        return box;
    }

    // A SmallDivider must be able to number them.
    int64_t most_tallies() const {
        return least(p->tuning.large_shared_bytes / p->tally_bytes, 1 << 15);
    }

    bool holds(const BoxShape &box, const oriel_strides &strides) const {
        return box.is_at_most(most_tallies()) && box.is_near(*p, strides);
    }

    int64_t blocks() const {
        int64_t count = p->samples;
        for (int a = 0; a < box_axes; a++)
            count *= oriel_ceil_div(whole(a), sides[a]);
        return count;
    }

    // The fewest of the innermost axes whose part of every box is whole aligned packs, or 0.
    int packed_axes() const {
        const BoxShape box = inputs();
        int64_t pitch = 1;
        for (int k = 0; k < box_axes && p->aligned; k++) {
            const int a = p->order[k];
            if (p->lengths[a] > 1 && stride_along(p->input, a) != pitch)
                break;
            int64_t steps = pitch * box.of[a] | pitch * p->lengths[a] | p->input.sample;
            for (int outer = k + 1; outer < box_axes; outer++)
                steps |= stride_along(p->input, p->order[outer]);
            if (steps % p->pack == 0)
                return k + 1;
            if (box.of[a] < p->lengths[a])
                break;
            pitch *= box.of[a];
        }
        return 0;
    }

    TourLayout writing() const { return {*p, inputs(), threads, Tour::written, packed_axes()}; }

    // Once `shared_bytes` is set: whole waves, and more than are busy if a compute unit needs them.
    void set_threads(int64_t busy) {
        threads = int(oriel_round_up(busy, p->device.wave_size));
        while (threads < box_threads && starves(threads, shared_bytes, *p))
            threads += p->device.wave_size;
    }

    // That of the write, and of the `start` instructions with which each thread finds its box.
    Work common_work(double start) const {
        Work work = {};
        work.blocks = double(blocks());
        work.threads = threads;
        work.shared_bytes = shared_bytes;
        work.resident_threads = box_threads * (p->tally_bytes < 8 ? 2 : 1);
        work.add_loop(threads, start, p->device.wave_size);
        writing().count_write(work);
        return work;
    }

    // While a box is small, its estimate says little of how often a window will be visited. So the
    // search also starts from a box that has grown with only that in mind.
    template <class Layout>
    static Layout best_of(const BoxProblem &p) {
        Layout layout = {};
        layout.p = &p;
        for (int &side : layout.sides)
            side = 1;
        layout.sides[thread_limit] = box_threads / 2;
        const Layout plain = grown(layout);
        layout.sides[thread_limit] = box_threads;
        while (layout.spare_visits()) {
        }
        const Layout sparing = layout.measure() ? grown(layout) : plain;
        return sparing.time < plain.time ? sparing : plain;
    }

    // Doubles the side that spares the most visits to windows. False if none does, or if the box is
    // large enough.
    bool spare_visits() {
        BoxLayout best = *this;
        for (const int a : p->order) {
            BoxLayout trial = *this;
            if (scale_side(trial, a, 2) && trial.inputs().is_at_most(most_tallies() / 2) &&
                trial.windows().is_at_most(most_windows()) && trial.visits() < best.visits())
                best = trial;
        }
        const bool has_grown = best.visits() < visits();
        *this = best;
        return has_grown;
    }

    double visits() const {
        double count = double(blocks());
        for (const int64_t length : windows().of)
            count *= double(length);
        return count;
    }

    // A sum stages its windows' gradients.
    int64_t most_windows() const { return oriel_has_indices(p) ? INT32_MAX : most_tallies() / 2; }

    template <class T>
    void lower(InputBoxes<T> &params, Bindings &launch) const {
        const BoxShape box = inputs();
        const int space[] = {int(box.of[ORIEL_D]), int(box.of[ORIEL_H]), int(box.of[ORIEL_W])};
        const int channels = int(box.of[channel_axis]);
        lower_pool_gradients(*p, params, launch);
        lower_holders(*p, params.axis);
        params.channels = int(p->in_channels);
        params.boxes = number_boxes(oriel_reversed(p), space,
                                    channels > 1 || p->is_channels_last ? channels : 0);
        params.writing = writing().lowered(p->input);
        params.writes_packs = packed_axes() > 0;
    }
};

} // namespace internal
} // namespace oriel

#endif
