// Internal. The rows of a flat product's operands (flat.h). A warpgroup loads its own patch, in
// which a thread takes one slice of a stage from each of four rows. The whole block loads the
// weights.
#ifndef ORIEL_GRID_DENSE_FLAT_ROWS_H
#define ORIEL_GRID_DENSE_FLAT_ROWS_H

#include <oriel/grid/dense/flat.h>

namespace oriel {
namespace internal {

// The tap and the first channel of one slice of the depth. Past the end its sample is not 0.
template <class T, class Epilogue>
ORIEL_DEVICE Place tap_of(const FlatParams<T, Epilogue> &p, int stage, int slice) {
    int number = stage * flat_stage_slices + slice;
    const int channel = p.tap_slices.take_digit(number) * Slice<T>::depth;
    return p.taps.place(number, channel);
}

// The first of a thread's rows, and its slice of each.
struct Seat {
    int row, slice;

    ORIEL_DEVICE static Seat along_channels(unsigned thread) {
        return {int(thread / flat_stage_slices), int(thread % flat_stage_slices)};
    }
};

template <class T>
struct InputRows {
    static constexpr int count = 4, spacing = patch_places / count, depth = Slice<T>::depth;
    typedef Pack<T, depth> Slices[count];
    typedef Pack<T, 1> Elements[count][depth];

    uint32_t windows[count]; // where each starts in the input
    uint32_t inside[count];  // a bit for each tap along each axis that is not in the padding

    template <class Params>
    ORIEL_DEVICE static Seat seat(const Params &p) {
        const unsigned member = threadIdx.x % warpgroup_threads;
        return p.lanes_along_channels ? Seat::along_channels(member)
                                      : Seat{int(member % spacing), int(member / spacing)};
    }

    ORIEL_DEVICE static int first_place(const FlatJob &job) {
        return job.first_place + int(threadIdx.x / warpgroup_threads) * patch_places;
    }

    template <class Params>
    ORIEL_DEVICE void locate(const Params &p, const FlatJob &job) {
        ORIEL_UNROLL
        for (int i = 0; i < count; i++) {
            const int number = first_place(job) + seat(p).row + i * spacing;
            Place place = p.places.place(number, job.first_input);
            ORIEL_UNROLL
            for (int a = 0; a < ORIEL_AXES; a++)
                place.at[a] = p.op.axis[a].start(place.at[a]);
            windows[i] = p.input_strides.to(place);
            inside[i] = number < p.places.count ? taps_inside(p, place) : 0;
        }
    }

    // Calls `load(i, address, channels)` for each row. None of its channels exist in the padding.
    template <class Params, class Load>
    ORIEL_DEVICE void each(const Params &p, const Place &tap, const Load &load) const {
        const uint32_t offset = p.tap_strides.to(tap);
        const int channels = tap.sample == 0 ? p.tiling.groups.inputs - tap.channel : 0;
        uint32_t bits = 0;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            bits |= 1U << (p.first_bits[a] + tap.at[a]);
        ORIEL_UNROLL
        for (int i = 0; i < count; i++)
            load(i, bytes_on(p.op.input.data, windows[i] + offset),
                 (bits & ~inside[i]) == 0 ? channels : 0);
    }

    template <class Params>
    ORIEL_DEVICE void fetch(const Params &p, const Place &tap, Slices &slices) const {
        each(p, tap, [&](int i, const T *from, int channels) {
            slices[i] = {};
            load_if(Global(), channels > 0, slices[i], from);
        });
    }

    template <class Params>
    ORIEL_DEVICE void fetch(const Params &p, const Place &tap, Elements &elements) const {
        each(p, tap, [&](int i, const T *from, int channels) {
            ORIEL_UNROLL
            for (int c = 0; c < depth; c++) {
                const char *element = step_global(reinterpret_cast<const char *>(from), c,
                                                  int(p.input_strides.channel));
                elements[i][c] = {};
                load_if(Global(), c < channels, elements[i][c],
                        reinterpret_cast<const T *>(element));
            }
        });
    }

    // The rows go to slices that lie `step` apart.
    ORIEL_DEVICE static void put(Slice<T> *to, int step, const Slices &slices) {
        ORIEL_UNROLL
        for (int i = 0; i < count; i++, to += step)
            store(Shared(), to->values, as_operand(slices[i]));
    }

    ORIEL_DEVICE static void put(Slice<T> *to, int step, const Elements &elements) {
        ORIEL_UNROLL
        for (int i = 0; i < count; i++, to += step)
            store(Shared(), to->values, joined(elements[i]));
    }

  private:
    template <class Params>
    ORIEL_DEVICE static uint32_t taps_inside(const Params &p, const Place &start) {
        if (!p.is_padded)
            return ~0U;
        uint32_t bits = 0;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            bits |= bits_within(start.at[a], p.dilations[a], p.op.axis[a].in, p.op.axis[a].window)
                    << p.first_bits[a];
        return bits;
    }
};

} // namespace internal
} // namespace oriel

#endif
