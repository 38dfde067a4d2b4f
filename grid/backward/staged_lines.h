// Internal. A box of a tensor in shared memory, as f32 lines along H. Lanes lie along the channels
// and W, so global loads are of neighbouring elements, whatever the layout and alignment.
#ifndef ORIEL_GRID_BACKWARD_STAGED_LINES_H
#define ORIEL_GRID_BACKWARD_STAGED_LINES_H

#include <oriel/grid/backward/stepped.h>
#include <oriel/grid/common/boundary.h>
#include <oriel/grid/common/row_taps.h>
#include <oriel/grid/filter/strided_runs.h>

namespace oriel {
namespace internal {

// The numbers in one access to shared memory. Lines start on whole packs.
constexpr int line_pack = full_pack<float>();

// Where the lines lie. These count numbers.
struct LinePitches {
    int start, channel, plane, column;

    ORIEL_DEVICE int offset(int c, int d, int w) const {
        return start + c * channel + d * plane + w * column;
    }
};

// The parameters of StagedLines that are the same for every type.
struct LineSegments {
    AxisMap maps[ORIEL_AXES];
    bool is_mapped; // any of them
    int lengths[ORIEL_AXES];
    Divider spacing[ORIEL_AXES]; // in the tensor, between the box's positions
    int line_step;               // the same along H, in bytes
    float fill;

    // The channels are a segment's fastest digit if they are last in memory, and otherwise a slow
    // one. The other divider is 1.
    SmallDivider inner_channels, columns, planes, outer_channels;
    int length, segment, segments;
    LinePitches pitches;

    // If `twin` is not 0, each load is an aligned pair of channels or of columns, and the second of
    // its lines lies so far after the first. The box may then start a column early.
    int twin, channel_width, column_width, first_column;
};

// A thread stages a segment of a line at a time, with all its PACKS of loads in flight. Only with
// PAIRS is there code for twins, and only if BOUNDED for the maps.
template <class T, int PACKS, bool PAIRS, bool BOUNDED>
struct StagedLines : LineSegments {
    Stepped<const T> tensor;

    // `corner` may be in the padding. A channel of the box that is under `channels` comes from the
    // tensor's `source_of(channel)`.
    template <class SourceOf>
    ORIEL_DEVICE void stage(const Place &corner, int channels, const SourceOf &source_of) const {
        ORIEL_NO_UNROLL
        for (int item = thread_in_block(); item < segments; item += block_threads()) {
            const Place own = place_of(item);
            Place first = {corner.sample, source_of(corner.channel + own.channel), {}};
            ORIEL_UNROLL
            for (int a = 0; a < ORIEL_AXES; a++)
                first.at[a] = corner.at[a] + own.at[a] * spacing[a].value();
            if (BOUNDED && is_mapped) {
                first.at[ORIEL_D] = maps[ORIEL_D].source(first.at[ORIEL_D]);
                first.at[ORIEL_W] = maps[ORIEL_W].source(first.at[ORIEL_W]);
            }
            const bool is_inside = corner.channel + own.channel < channels &&
                                   is_within(first.at[ORIEL_D], lengths[ORIEL_D]) &&
                                   is_within(first.at[ORIEL_W], lengths[ORIEL_W]);
            const int count = least(segment, length - own.at[ORIEL_H]);
            const uint32_t wanted = bits_within(first.at[ORIEL_H], spacing[ORIEL_H],
                                                is_inside ? lengths[ORIEL_H] : 0, count);
            float *to = shared_memory<float>() + own.at[ORIEL_H] +
                        pitches.offset(own.channel, own.at[ORIEL_D], own.at[ORIEL_W]);
            if (PAIRS && twin != 0)
                copy<(PAIRS ? 2 : 1)>(to, tensor.at(first), wanted, count);
            else
                copy<1>(to, tensor.at(first), wanted, count);
            if (BOUNDED && is_mapped && maps[ORIEL_H].is_mapped && is_inside)
                copy_mapped(to, first, wanted, count);
        }
    }

  private:
    // Where a segment starts in the box.
    ORIEL_DEVICE Place place_of(int item) const {
        Place place = {};
        place.channel = inner_channels.take_digit(item) * (PAIRS ? channel_width : 1);
        place.at[ORIEL_W] = columns.take_digit(item);
        if (PAIRS)
            place.at[ORIEL_W] = place.at[ORIEL_W] * column_width + first_column;
        place.at[ORIEL_D] = planes.take_digit(item);
        place.channel += outer_channels.take_digit(item);
        place.at[ORIEL_H] = item * segment;
        return place;
    }

    // Starts the loads of pack number PACK, copies the packs after it, and then stores it.
    template <int WIDTH, int PACK = 0>
    ORIEL_DEVICE void copy(float *to, const T *from, uint32_t wanted, int count) const {
        constexpr int first = PACK * line_pack;
        const float fills[] = {fill, fill};
        Pack<T, WIDTH> loaded[line_pack];
        ORIEL_UNROLL
        for (int i = 0; i < line_pack; i++) {
            loaded[i] = pack_of<T, WIDTH>(fills);
            load_if(Global(), wanted & 1U << (first + i), loaded[i],
                    stepped(from, first + i, line_step));
        }
        if (PACK + 1 < PACKS && first + line_pack < segment)
            copy<WIDTH, least(PACK + 1, PACKS - 1)>(to, from, wanted, count);
        if (PACK == 0 || first < count)
            put(to + first, loaded);
    }

    ORIEL_DEVICE static void put(float *to, const Pack<T, 1> *elements) {
        store_widened(to, elements);
    }

    // Lanes lie two lines apart, which uses half of the banks. So four of each eight store their
    // second line first.
    ORIEL_DEVICE void put(float *to, const Pack<T, 2> *pairs) const {
        const int is_swapped = thread_in_block() >> 2 & 1, shift = 16 * is_swapped;
        float early[line_pack], late[line_pack];
        ORIEL_UNROLL
        for (int i = 0; i < line_pack; i++) {
            Pack<T, 2> pair = pairs[i];
            pair.words[0] = uint32_t((uint64_t(pair.words[0]) << 32 | pair.words[0]) >> shift);
            early[i] = pair[0];
            late[i] = pair[1];
        }
        store_packs<line_pack, line_pack>(Shared(), to + is_swapped * twin, early);
        store_packs<line_pack, line_pack>(Shared(), to + (1 - is_swapped) * twin, late);
    }

    // Copies again the packs that reach beyond the ends of their line.
    ORIEL_DEVICE void copy_mapped(float *to, Place first, uint32_t inside, int count) const {
        const int start = first.at[ORIEL_H];
        first.at[ORIEL_H] = 0;
        const T *line = tensor.at(first);
        ORIEL_NO_UNROLL
        for (int done = 0; done < count; done += line_pack) {
            if ((~inside >> done & ((1U << line_pack) - 1)) == 0)
                continue;
            Pack<T, 1> loaded[line_pack];
            ORIEL_UNROLL
            for (int i = 0; i < line_pack; i++) {
                const int h = maps[ORIEL_H].folded(start + (done + i) * spacing[ORIEL_H].value());
                loaded[i] = load<1>(Global(), tensor.along(ORIEL_H, h, line));
            }
            put(to + done, loaded);
        }
    }
};

} // namespace internal
} // namespace oriel

#endif
