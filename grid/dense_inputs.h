// Internal. Stages the inputs of a dense convolution (dense.h): for each slice of channels, the
// halo of places under a tile and a band of the window. Channels-first inputs are transposed on the
// way. A stride along W is dealt out into phases, so that a tap's 8 neighbouring rows stay
// together.
//
// A line is one row of one plane: one chunk of it if that passes through registers, or else all. A
// thread keeps to its place across the lines.
#ifndef ORIEL_GRID_DENSE_INPUTS_H
#define ORIEL_GRID_DENSE_INPUTS_H

#include <oriel/grid/dense_weights.h>

namespace oriel {
namespace internal {

// What a thread loads from a line.
enum class Loading {
    SLICES,   // a slice, where the channels are contiguous and aligned
    PAIRS,    // a word from each channel, which is two neighbouring places
    ELEMENTS, // an element from each channel, wherever they lie
    FEW,      // likewise, where the whole depth is at most `few_elements`
    RUNS      // 8 places from each of two channels, which are left for the product to transpose
};
constexpr int few_elements = 4;

// Its pitches and offsets count slices. The input's steps count bytes.
struct Halo {
    Loading loading;
    int start; // after the stage's weights
    int line_loads, lines, line_chunks;
    Divider across, rows, planes; // `across` threads share a line
    int down;                     // the lines that the threads take at once
    int spacing[ORIEL_AXES];      // of the staged inputs
    int width;
    int bounce; // beyond an edge: -1 carries on, 0 stays there, and 1 comes back
    Divider phases;
    int phase_pitch, row_pitch, plane_pitch, slice_pitch;
    uint64_t steps[ORIEL_AXES], channel_step, chunk_step;
    bool is_folded;
    uint64_t folded_steps[most_folded_depth]; // from the first element, by depth

    int eight_rows;
    int patch_offsets[most_patches], step_offsets[most_steps];

    ORIEL_DEVICE int place_of(int column) const {
        const int phase = phases.take_digit(column);
        return phase * phase_pitch + column;
    }
};

template <class T, class Epilogue>
struct HaloStaging {
    static constexpr int depth = Slice<T>::depth, chunk = chunk_depth<T>();

    const Convolution<T, Epilogue> &op;
    const DenseCut &cut;
    const Halo &halo;
    uintptr_t volume; // the group's first channel
    int first_chunk, first_plane, first_row, first_column;
    Slice<T> *buffer;

    ORIEL_DEVICE int source(int a, int at) const {
        const int edge = clamped(at, op.axis[a].in);
        return edge + halo.bounce * (edge - at);
    }

    // Addresses outside the input are never used, so they may wrap round.
    ORIEL_DEVICE uint64_t bytes_to(int a, int at) const { return uint32_t(at) * halo.steps[a]; }
    ORIEL_DEVICE static const T *pointer(uintptr_t address) {
        return reinterpret_cast<const T *>(address); // NOLINT(performance-no-int-to-ptr)
    }

    ORIEL_DEVICE static void copy_or_clear(Slice<T> *to, uintptr_t from, bool is_wanted) {
        copy_async<16>(to, pointer(from), is_wanted);
        if (!is_wanted)
            store(Shared(), to->values, Pack<T, depth>{});
    }

    struct Line {
        bool is_inside;
        int first; // its depth
        uint64_t from;
        int to;

        ORIEL_DEVICE void next_chunk(const Halo &halo) {
            first += chunk;
            from += halo.chunk_step;
            to += step_slices * halo.slice_pitch;
        }
    };

    ORIEL_DEVICE Line line(int number) const {
        const int row = halo.rows.take_digit(number), plane = halo.planes.take_digit(number);
        const int d = source(ORIEL_D, first_plane + plane * halo.spacing[ORIEL_D]),
                  h = source(ORIEL_H, first_row + row * halo.spacing[ORIEL_H]);
        return {is_within(d, op.axis[ORIEL_D].in) && is_within(h, op.axis[ORIEL_H].in),
                (first_chunk + number) * chunk,
                bytes_to(ORIEL_D, d) + bytes_to(ORIEL_H, h) +
                    uint32_t(first_chunk + number) * halo.chunk_step,
                number * step_slices * halo.slice_pitch + plane * halo.plane_pitch +
                    row * halo.row_pitch};
    }

    // Each kind of loading knows its place across, starts its loads with `fetch`, and ends with
    // `put`.
    struct Slices {
        struct Loaded {};
        uintptr_t from;
        Slice<T> *to;
        int left; // a line whose depth is this or more has nothing for this thread

        ORIEL_DEVICE Slices(const HaloStaging &s, int load) {
            const int column = load / step_slices, half = load % step_slices;
            const int w = s.source(ORIEL_W, s.first_column + column * s.halo.spacing[ORIEL_W]);
            from = s.volume + s.bytes_to(ORIEL_W, w) + half * sizeof(Slice<T>);
            to = s.buffer + half * s.halo.slice_pitch + s.halo.place_of(column);
            left = is_within(w, s.op.axis[ORIEL_W].in) ? s.cut.depth() - half * depth : 0;
        }
        ORIEL_DEVICE void fetch(const Halo &halo, Line line, Loaded &) const {
            ORIEL_NO_UNROLL
            for (int i = 0; i < halo.line_chunks; i++, line.next_chunk(halo))
                copy_or_clear(to + line.to, from + line.from, line.is_inside && line.first < left);
        }
        ORIEL_DEVICE void put(const Halo &, int, const Loaded &) const {}
    };

    // For patches of one row. A patch has 8 runs of each channel, in an order that differs from
    // channel to channel (nvidia_sm90.h).
    struct Runs {
        struct Loaded {};
        uintptr_t from;
        Slice<T> *to;
        int left;

        ORIEL_DEVICE Runs(const HaloStaging &s, unsigned load) {
            const int run = int(load % 8), channel = int(load / 8 % 8);
            const int w = s.first_column + int(load / patch_places) * patch_places + run * depth;
            from = s.volume + s.bytes_to(ORIEL_W, w) + channel * s.halo.channel_step;
            to = s.buffer + (load ^ channel);
            left = is_within(w, s.op.axis[ORIEL_W].in) ? s.cut.depth() - channel : 0;
        }
        ORIEL_DEVICE void fetch(const Halo &halo, Line line, Loaded &) const {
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
    struct Pairs {

        typedef Pack<T, 4 / sizeof(T)> Loaded[chunk];
        uintptr_t from;
        Slice<T> *buffer;
        int places[2], left;
        bool is_swapped;

        ORIEL_DEVICE Pairs(const HaloStaging &s, int load)
            : buffer(s.buffer), is_swapped(s.halo.phases.value() == 1 && (load & 4)) {
            const int column = 2 * load - (s.first_column & 1), w = s.first_column + column;
            from = s.volume + s.bytes_to(ORIEL_W, w);
            left = is_within(w, s.op.axis[ORIEL_W].in) ? s.cut.depth() : 0;
            ORIEL_UNROLL
            for (int turn = 0; turn < 2; turn++) {
                const int own = column + is_second(turn);
                places[turn] = is_within(own, s.halo.width) ? s.halo.place_of(most(own, 0)) : -1;
            }
        }
        ORIEL_DEVICE bool is_second(int turn) const { return is_swapped == (turn == 0); }

        ORIEL_DEVICE void fetch(const Halo &halo, const Line &line, Loaded &words) const {
            const int channels = line.is_inside ? left - line.first : 0;
            uintptr_t address = from + line.from;
            ORIEL_UNROLL
            for (int i = 0; i < chunk; i++, address += halo.channel_step) {
                words[i] = {};
                load_if(Global(), i < channels, words[i], pointer(address));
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
    template <int COUNT>
    struct Elements {
        typedef Pack<T, 1> Loaded[chunk];
        uintptr_t from;
        Slice<T> *to;
        Range<int> inside; // the depths whose tap is

        ORIEL_DEVICE Elements(const HaloStaging &s, int column) {
            const int w = s.source(ORIEL_W, s.first_column + column * s.halo.spacing[ORIEL_W]);
            const Range<int> taps =
                points_within(w, s.cut.folded_taps, 1, {0, s.op.axis[ORIEL_W].in});
            from = s.volume + uint64_t(int64_t(w)) * s.halo.steps[ORIEL_W];
            to = s.buffer + s.halo.place_of(column);
            inside = {taps.begin * s.cut.channels.value(), taps.end * s.cut.channels.value()};
        }

        // Without folding, the table's first entries serve every chunk.
        ORIEL_DEVICE void fetch(const Halo &halo, const Line &line, Loaded &elements) const {
            const Range<int> own = points_within(line.first, int(chunk), 1, inside);
            const uint32_t wanted =
                line.is_inside ? ((1U << own.end) - 1) >> own.begin << own.begin : 0;
            const uint64_t *steps = halo.folded_steps + (halo.is_folded && wanted ? line.first : 0);
            const uintptr_t address = from + line.from;
            ORIEL_UNROLL
            for (int i = 0; i < chunk; i++) {
                elements[i] = {};
                if (i < COUNT)
                    load_if(Global(), wanted & 1U << i, elements[i], pointer(address + steps[i]));
            }
        }
        ORIEL_DEVICE void put(const Halo &halo, int line, const Loaded &elements) const {
            store(Shared(), to[line].values, joined(elements));
            store(Shared(), to[line + halo.slice_pitch].values, joined(elements + depth));
        }
    };

    // BATCH lines are in registers at a time. The copies may be asynchronous.
    template <class Kind, int BATCH>
    ORIEL_DEVICE void stage(int thread) const {
        compute_now(thread);
        const int first_load = halo.across.take_digit(thread);
        if (thread >= halo.down)
            return;
        ORIEL_NO_UNROLL
        for (int load = first_load; load < halo.line_loads; load += halo.across.value()) {
            const Kind kind(*this, load);
            ORIEL_NO_UNROLL
            for (int number = thread; number < halo.lines; number += BATCH * halo.down) {
                typename Kind::Loaded loaded[BATCH];
                int places[BATCH];
                ORIEL_UNROLL
                for (int b = 0; b < BATCH; b++) {
                    if (b > 0 && number + b * halo.down >= halo.lines)
                        break;
                    const Line own = line(number + b * halo.down);
                    places[b] = own.to;
                    compute_now(places[b]);
                    kind.fetch(halo, own, loaded[b]);
                }
                ORIEL_UNROLL
                for (int b = 0; b < BATCH; b++)
                    if (b == 0 || number + b * halo.down < halo.lines)
                        kind.put(halo, places[b], loaded[b]);
            }
        }
    }
};

template <class T, class Epilogue>
ORIEL_DEVICE HaloStaging<T, Epilogue> halo_of(const Convolution<T, Epilogue> &op,
                                              const DenseCut &cut, const Halo &halo, const Job &job,
                                              int stage, Slice<T> *buffer) {
    const Tap start = cut.start_of(stage);
    const auto first = [&](int a) {
        return op.axis[a].start(job.at[a]) + start.at[a] * op.axis[a].dilation;
    };
    const T *volume = op.input.volume(job.sample, job.columns.group * cut.channels.value());
    return {op,
            cut,
            halo,
            reinterpret_cast<uintptr_t>(volume),
            start.chunk,
            first(ORIEL_D),
            first(ORIEL_H),
            first(ORIEL_W),
            buffer};
}

} // namespace internal
} // namespace oriel

#endif
