// Internal. The ways of bringing a line of a halo (dense_halo.h) to shared memory. Each is made for
// a thread's place across the lines, starts its loads with `fetch`, and ends with `put`.
#ifndef ORIEL_GRID_DENSE_LOADINGS_H
#define ORIEL_GRID_DENSE_LOADINGS_H

#include <oriel/grid/dense_halo.h>

namespace oriel {
namespace internal {

template <class T>
ORIEL_DEVICE const T *pointer_to(uintptr_t address) {
    return reinterpret_cast<const T *>(address); // NOLINT(performance-no-int-to-ptr)
}

template <class T>
ORIEL_DEVICE void copy_or_clear(Slice<T> *to, uintptr_t from, bool is_wanted) {
    copy_async<16>(to, pointer_to<T>(from), is_wanted);
    if (!is_wanted)
        store(Shared(), to->values, Pack<T, Slice<T>::depth>{});
}

template <class T>
struct SliceLoading {
    static constexpr int depth = Slice<T>::depth;
    struct Loaded {};
    uintptr_t from;
    Slice<T> *to;
    int left; // a line whose depth is this or more has nothing for this thread

    ORIEL_DEVICE SliceLoading(const HaloStaging<T> &s, int load) {
        const int column = load / step_slices, half = load % step_slices;
        const int w = s.source(ORIEL_W, s.first_column + column * s.halo.spacing[ORIEL_W]);
        from = s.volume + s.bytes_to(ORIEL_W, w) + half * sizeof(Slice<T>);
        to = s.buffer + half * s.halo.slice_pitch + s.halo.place_of(column);
        left = is_within(w, s.axis[ORIEL_W].in) ? s.cut.depth() - half * depth : 0;
    }
    ORIEL_DEVICE void fetch(const Halo &halo, Line<T> line, Loaded &) const {
        ORIEL_NO_UNROLL
        for (int i = 0; i < halo.line_chunks; i++, line.next_chunk(halo))
            copy_or_clear(to + line.to, from + line.from, line.is_inside && line.first < left);
    }
    ORIEL_DEVICE void put(const Halo &, int, const Loaded &) const {}
};

// For patches of one row. A patch has 8 runs of each channel, in an order that differs from
// channel to channel (nvidia_sm90.h).
template <class T>
struct RunLoading {
    static constexpr int depth = Slice<T>::depth;
    struct Loaded {};
    uintptr_t from;
    Slice<T> *to;
    int left;

    ORIEL_DEVICE RunLoading(const HaloStaging<T> &s, unsigned load) {
        const int run = int(load % 8), channel = int(load / 8 % 8);
        const int w = s.first_column + int(load / patch_places) * patch_places + run * depth;
        from = s.volume + s.bytes_to(ORIEL_W, w) + channel * s.halo.channel_step;
        to = s.buffer + (load ^ channel);
        left = is_within(w, s.axis[ORIEL_W].in) ? s.cut.depth() - channel : 0;
    }
    ORIEL_DEVICE void fetch(const Halo &halo, Line<T> line, Loaded &) const {
        ORIEL_NO_UNROLL
        for (int i = 0; i < halo.line_chunks; i++, line.next_chunk(halo)) {
            ORIEL_UNROLL
            for (int half = 0; half < step_slices; half++)
                copy_or_clear(to + line.to + half * halo.slice_pitch,
                              from + line.from + half * depth * halo.channel_step,
                              line.is_inside && line.first + half * depth < left);
        }
    }
    ORIEL_DEVICE void put(const Halo &, int, const Loaded &) const {}
};

// Pairs start on even columns, so a line's first and last may each have one place too many.
// Half of the lanes store their second place first, which spreads a store over all the banks.
template <class T>
struct PairLoading {
    static constexpr int depth = Slice<T>::depth, chunk = chunk_depth<T>();
    typedef Pack<T, 4 / sizeof(T)> Loaded[chunk];
    uintptr_t from;
    Slice<T> *buffer;
    int places[2], left;
    bool is_swapped;

    ORIEL_DEVICE PairLoading(const HaloStaging<T> &s, int load)
        : buffer(s.buffer), is_swapped(s.halo.phases.value() == 1 && (load & 4)) {
        const int column = 2 * load - (s.first_column & 1), w = s.first_column + column;
        from = s.volume + s.bytes_to(ORIEL_W, w);
        left = is_within(w, s.axis[ORIEL_W].in) ? s.cut.depth() : 0;
        ORIEL_UNROLL
        for (int turn = 0; turn < 2; turn++) {
            const int own = column + is_second(turn);
            places[turn] = is_within(own, s.halo.width) ? s.halo.place_of(most(own, 0)) : -1;
        }
    }
    ORIEL_DEVICE bool is_second(int turn) const { return is_swapped == (turn == 0); }

    ORIEL_DEVICE void fetch(const Halo &halo, const Line<T> &line, Loaded &words) const {
        const int channels = line.is_inside ? left - line.first : 0;
        uintptr_t address = from + line.from;
        ORIEL_UNROLL
        for (int i = 0; i < chunk; i++, address += halo.channel_step) {
            words[i] = {};
            load_if(Global(), i < channels, words[i], pointer_to<T>(address));
        }
    }
    ORIEL_DEVICE void put(const Halo &halo, int line, const Loaded &words) const {
        ORIEL_UNROLL
        for (int i = 0; i < 2 * step_slices; i++) {
            const int turn = i / step_slices, half = i % step_slices;
            Pack<T, depth> slice = {};
            ORIEL_UNROLL
            for (int w = 0; w < depth / 2; w++)
                slice.words[w] =
                    pick_halves(words[half * depth + 2 * w].words[0],
                                words[half * depth + 2 * w + 1].words[0], is_second(turn));
            if (places[turn] >= 0)
                store(Shared(), buffer[line + places[turn] + half * halo.slice_pitch].values,
                      slice);
        }
    }
};

// It loads the first COUNT of a chunk, and the rest are 0.
template <class T, int COUNT = chunk_depth<T>()>
struct ElementLoading {
    static constexpr int depth = Slice<T>::depth, chunk = chunk_depth<T>();
    typedef Pack<T, 1> Loaded[chunk];
    uintptr_t from;
    Slice<T> *to;
    Range<int> inside; // the depths whose taps are within the row

    ORIEL_DEVICE ElementLoading(const HaloStaging<T> &s, int column) {
        const int w = s.source(ORIEL_W, s.first_column + column * s.halo.spacing[ORIEL_W]);
        const Range<int> taps = points_within(w, s.cut.folded_taps, 1, {0, s.axis[ORIEL_W].in});
        from = s.volume + uint64_t(int64_t(w)) * s.halo.steps[ORIEL_W];
        to = s.buffer + s.halo.place_of(column);
        inside = {taps.begin * s.cut.channels.value(), taps.end * s.cut.channels.value()};
    }

    // Without folding, the table's first entries serve every chunk.
    ORIEL_DEVICE void fetch(const Halo &halo, const Line<T> &line, Loaded &elements) const {
        const Range<int> own = points_within(line.first, int(chunk), 1, inside);
        const uint32_t wanted =
            line.is_inside ? ((1U << own.end) - 1) >> own.begin << own.begin : 0;
        const uint64_t *steps = halo.folded_steps + (halo.is_folded && wanted ? line.first : 0);
        const uintptr_t address = from + line.from;
        ORIEL_UNROLL
        for (int i = 0; i < chunk; i++) {
            elements[i] = {};
            if (i < COUNT)
                load_if(Global(), wanted & 1U << i, elements[i], pointer_to<T>(address + steps[i]));
        }
    }
    ORIEL_DEVICE void put(const Halo &halo, int line, const Loaded &elements) const {
        store(Shared(), to[line].values, joined(elements));
        store(Shared(), to[line + halo.slice_pitch].values, joined(elements + depth));
    }
};

} // namespace internal
} // namespace oriel

#endif
