// Internal. The ways of bringing a line of a halo (dense_halo.h) to shared memory. Each is
// constructed for one column of the lines, starts its loads with `fetch`, and ends with `put`.
#ifndef ORIEL_GRID_DENSE_DENSE_LOADINGS_H
#define ORIEL_GRID_DENSE_DENSE_LOADINGS_H

#include <oriel/grid/dense/dense_halo.h>

namespace oriel {
namespace internal {

template <class T>
ORIEL_DEVICE const T *pointer_to(uintptr_t address) {
    return reinterpret_cast<const T *>(address); // NOLINT(performance-no-int-to-ptr)
}

template <bool IS_CACHED, class T>
ORIEL_DEVICE void copy_or_clear(Slice<T> *to, uintptr_t from, bool is_wanted) {
    copy_async<16, IS_CACHED>(to, pointer_to<T>(from), is_wanted);
    if (!is_wanted)
        store(Shared(), to->values, Pack<T, Slice<T>::depth>{});
}

struct WholeLines {
    ORIEL_DEVICE static int lines(const Halo &halo) { return halo.lines; }
};

// One slice of each line, where the channels are contiguous.
template <class T>
struct SliceColumn {
    static constexpr int depth = Slice<T>::depth;
    uintptr_t from;
    Slice<T> *to;
    int left; // a line whose depth is this or more has nothing for this thread

    ORIEL_DEVICE SliceColumn(const HaloStaging<T> &s, int load) {
        const int column = load / step_slices, half = load % step_slices;
        const int w = s.source(ORIEL_W, s.first_column + column * s.halo.spacing[ORIEL_W]);
        from = s.volume + s.bytes_to(ORIEL_W, w) + half * sizeof(Slice<T>);
        to = s.buffer + half * s.halo.slice_pitch + s.halo.place_of(column);
        left = is_within(w, s.axis[ORIEL_W].in) ? s.cut.depth() - half * depth : 0;
    }

    // Starts copying every chunk of `count` rows of one plane, the first of which reads row `h`.
    template <bool IS_CACHED>
    ORIEL_DEVICE void copy_rows(const HaloStaging<T> &s, Line<T> line, int h, int count) const {
        ORIEL_NO_UNROLL
        for (int chunk = 0; chunk < s.halo.line_chunks; chunk++, line.next_chunk(s.halo)) {
            const int height = line.is_inside && line.first < left ? s.axis[ORIEL_H].in : 0;
            const int spacing = s.halo.spacing[ORIEL_H];
            Slice<T> *row = to + line.to;
            uintptr_t address = from + line.from + uint64_t(int64_t(h)) * s.halo.steps[ORIEL_H];
            ORIEL_NO_UNROLL
            for (int at = h; at < h + count * spacing; at += spacing, row += s.halo.row_pitch) {
                copy_or_clear<IS_CACHED>(row, address, is_within(at, height));
                address += uint32_t(spacing) * s.halo.steps[ORIEL_H];
            }
        }
    }
};

// A thread's whole share of the slices, by asynchronous copies. Finding a line takes several times
// as long as starting its copy, so a thread takes neighbouring lines and finds each plane once.
template <class T>
ORIEL_DEVICE void copy_slices(const HaloStaging<T> &s, int thread) {
    const Halo &halo = s.halo;
    compute_now(thread);
    const int first_load = halo.across.take_digit(thread);
    const int begin = thread * halo.thread_lines,
              end = least(begin + halo.thread_lines, halo.lines);
    ORIEL_NO_UNROLL
    for (int load = first_load; load < halo.line_loads; load += halo.across.value()) {
        const SliceColumn<T> column(s, load);
        ORIEL_NO_UNROLL
        for (int number = begin, count = 0; number < end; number += count) {
            int plane = number;
            const int row = halo.rows.take_digit(plane);
            const int d = s.source(ORIEL_D, s.first_plane + plane * halo.spacing[ORIEL_D]);
            const Line<T> line = {
                is_within(d, s.axis[ORIEL_D].in), s.first_chunk * chunk_depth<T>(),
                s.bytes_to(ORIEL_D, d) + uint32_t(s.first_chunk) * halo.chunk_step,
                plane * halo.plane_pitch + row * halo.row_pitch};
            count = halo.maps[ORIEL_H].is_mapped ? 1 : least(halo.rows.value() - row, end - number);
            const int h = s.source(ORIEL_H, s.first_row + row * halo.spacing[ORIEL_H]);
            if (halo.caches_slices)
                column.template copy_rows<true>(s, line, h, count);
            else
                column.template copy_rows<false>(s, line, h, count);
        }
    }
}

// The same slices by way of registers, where tf32 is rounded. It takes each chunk of a line as a
// line of its own.
template <class T>
struct HeldSliceLoading : SliceColumn<T> {
    typedef Pack<T, Slice<T>::depth> Loaded;
    using SliceColumn<T>::SliceColumn;

    ORIEL_DEVICE static int lines(const Halo &halo) { return halo.lines * halo.line_chunks; }

    ORIEL_DEVICE void fetch(const Halo &, const Line<T> &line, Loaded &slice) const {
        slice = {};
        load_if(Global(), line.is_inside && line.first < this->left, slice,
                pointer_to<T>(this->from + line.from));
    }
    ORIEL_DEVICE void put(const Halo &, int line, const Loaded &slice) const {
        store(Shared(), this->to[line].values, as_operand(slice));
    }
};

// For patches of one row. A patch has 8 runs of each channel, in an order that differs from
// channel to channel (sm90.h).
template <class T>
struct RunLoading : WholeLines {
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
                copy_or_clear<false>(to + line.to + half * halo.slice_pitch,
                                     from + line.from + half * depth * halo.channel_step,
                                     line.is_inside && line.first + half * depth < left);
        }
    }
    ORIEL_DEVICE void put(const Halo &, int, const Loaded &) const {}
};

// Pairs start on even columns, so a line's first and last may each have one place too many.
// Half of the lanes store their second place first, which spreads a store over all the banks.
template <class T>
struct PairLoading : WholeLines {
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

// A bit for each of the live folded taps from column `w` on that lie within the row.
template <class T>
ORIEL_DEVICE uint64_t taps_inside(const HaloStaging<T> &s, int w) {
    const Range<int> live = s.cut.live_taps;
    const int begin = most(live.begin, -w), end = least(live.end, s.axis[ORIEL_W].in - w);
    return begin < end ? ~uint64_t(0) >> (64 - (end - begin)) << begin : 0;
}

// Windows start on even columns and rows end on one, so a word is inside or outside as a whole.
template <class T>
struct TapLoading : WholeLines {
    static constexpr int depth = Slice<T>::depth, words = 4;
    typedef Pack<T, 4 / sizeof(T)> Loaded[most_tap_slices][words];
    uintptr_t from;
    Slice<T> *to;
    uint32_t masks[words];
    int channels;

    ORIEL_DEVICE TapLoading(const HaloStaging<T> &s, int column) {
        const int w = s.first_column + column * s.halo.spacing[ORIEL_W];
        const int skipped = s.first_chunk * step_slices;
        from = s.volume + uint64_t(int64_t(w)) * sizeof(T) + skipped * s.halo.channel_step;
        to = s.buffer + column;
        channels = least(s.cut.groups.inputs - skipped, s.halo.line_chunks * step_slices);
        const uint64_t taps = taps_inside(s, w);
        ORIEL_UNROLL
        for (int i = 0; i < words; i++)
            masks[i] = (taps >> 2 * i & 1 ? 0xffff : 0) | (taps >> 2 * i & 2 ? 0xffff0000 : 0);
    }
    ORIEL_DEVICE void fetch(const Halo &halo, const Line<T> &line, Loaded &slices) const {
        uintptr_t address = from + line.from;
        ORIEL_UNROLL
        for (int c = 0; c < most_tap_slices; c++, address += halo.channel_step) {
            ORIEL_UNROLL
            for (int i = 0; i < words; i++) {
                slices[c][i] = {};
                load_if(Global(), line.is_inside && c < channels && masks[i], slices[c][i],
                        pointer_to<T>(address + i * sizeof(uint32_t)));
            }
        }
    }
    ORIEL_DEVICE void put(const Halo &halo, int line, const Loaded &slices) const {
        ORIEL_UNROLL
        for (int c = 0; c < most_tap_slices; c++) {
            Pack<T, depth> slice;
            ORIEL_UNROLL
            for (int i = 0; i < words; i++)
                slice.words[i] = slices[c][i].words[0] & masks[i];
            if (c < halo.line_chunks * step_slices)
                store(Shared(), to[line + c * halo.slice_pitch].values, slice);
        }
    }
};

// Loads elements one by one. A COUNT of less than a chunk promises that the product's whole depth
// is at most COUNT, which saves loads and registers.
template <class T, int COUNT = chunk_depth<T>()>
struct ElementLoading : WholeLines {
    static constexpr int depth = Slice<T>::depth, chunk = chunk_depth<T>();
    typedef Pack<T, 1> Loaded[chunk];
    uintptr_t from;
    Slice<T> *to;
    uint64_t inside; // a bit for each depth whose tap is within the row

    ORIEL_DEVICE ElementLoading(const HaloStaging<T> &s, int column) {
        const int w = s.source(ORIEL_W, s.first_column + column * s.halo.spacing[ORIEL_W]);
        from = s.volume + uint64_t(int64_t(w)) * s.halo.steps[ORIEL_W];
        to = s.buffer + s.halo.place_of(column);
        inside = taps_inside(s, w) * s.halo.first_taps;
    }

    // Without folding, what holds for the first chunk holds for all.
    ORIEL_DEVICE void fetch(const Halo &halo, const Line<T> &line, Loaded &elements) const {
        const int first = COUNT < chunk ? 0 : line.first;
        const int count = line.is_inside ? clamped(halo.depth - first, chunk + 1) : 0;
        const int skipped = halo.is_folded && first < halo.depth ? first : 0;
        const uint32_t wanted = uint32_t(inside >> skipped) & ((1U << count) - 1);
        const uint32_t starts = uint32_t(halo.first_taps >> skipped);
        uintptr_t address = from + line.from + halo.folded_chunk<T>(unsigned(skipped) / chunk);
        const uint64_t next_channel = halo.next_channel, next_tap = halo.steps[ORIEL_W];
        ORIEL_UNROLL
        for (int i = 0; i < chunk; i++) {
            elements[i] = {{i < COUNT ? halo.fill : 0}};
            if (i < COUNT)
                load_if(Global(), wanted & 1U << i, elements[i], pointer_to<T>(address));
            address += starts & 2U << i ? next_channel : next_tap;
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
