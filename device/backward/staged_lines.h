// Internal. The host side of grid/backward/staged_lines.h.
#ifndef ORIEL_DEVICE_BACKWARD_STAGED_LINES_H
#define ORIEL_DEVICE_BACKWARD_STAGED_LINES_H

#include <oriel/device/backward/stepped.h>
#include <oriel/device/core/simplify.h>
#include <oriel/device/core/tile_search.h>
#include <oriel/grid/backward/staged_lines.h>

namespace oriel {
namespace internal {

inline oriel_problem with_planes_as_rows(oriel_problem p) {
    oriel_swap_axes(&p, ORIEL_D, ORIEL_H);
    return p;
}

// A problem with only one plane gets its samples as planes. Lines may then lie along either of the
// two slower axes: if `is_swapped`, those change names.
ORIEL_OUTLINED oriel_problem for_lines(const oriel_problem &p, bool is_swapped) {
    const oriel_problem swapped = with_rows(with_planes_as_rows(p), false);
    return is_swapped ? swapped : with_planes_as_rows(swapped);
}

// The least pitch of at least `size` numbers that moves on by so many packs, as the banks of shared
// memory see it.
inline int banked_pitch(int size, int packs) {
    constexpr int banks = 8 * line_pack;
    return size + ((packs * line_pack - size) & (banks - 1));
}

inline int whole_units(int count, int unit) {
    return ceil_div(count, unit) * unit;
}

struct StagingCosts {
    static constexpr double segment = 86, element = 16, pair = 23; // instructions
    static constexpr double l1_line = 1.1, store = 1.1;            // clocks
    static constexpr double wait = 1.5, l2_byte = 0.85;
};

// A box of a tensor, and how it lies in shared memory.
struct LinesBox {
    oriel_strides strides;
    int64_t spacing[ORIEL_AXES];
    int channels, sides[ORIEL_AXES];
    bool is_last;
    int width, early_columns; // the elements of a load; the columns before those that are read
    LinePitches pitches;
    int segment, end;

    double numbers() const {
        return double(channels) * sides[ORIEL_D] * sides[ORIEL_H] * sides[ORIEL_W];
    }
    int lines() const { return channels * sides[ORIEL_D] * sides[ORIEL_W]; }
    int length() const { return whole_units(sides[ORIEL_H], line_pack); }
    int segments() const { return lines() / width * ceil_div(length(), segment); }

    // Loads pairs of channels if it can. The tensor is aligned, and has an even number of them.
    void pair_channels() {
        if (is_last && channels % 2 == 0 && oriel_strides_divide(&strides, &strides.channel, 2))
            width = 2;
    }

    // Likewise for columns. Every box starts an even number of them after `first`.
    void pair_columns(int64_t first) {
        const int64_t &step = strides.axis[ORIEL_W];
        if (is_last || step * spacing[ORIEL_W] != 1 || !oriel_strides_divide(&strides, &step, 2))
            return;
        width = 2;
        early_columns = int(first & 1);
        sides[ORIEL_W] = whole_units(sides[ORIEL_W] + early_columns, 2);
    }

    bool has_short_steps(oriel_dtype dtype) const {
        return is_short_step(strides.axis[ORIEL_H] * spacing[ORIEL_H], dtype);
    }

    // The readers of neighbouring planes, and of channels that are not last, are so many lanes
    // apart.
    void place(int start, int plane_lanes, int channel_lanes) {
        const int column = odd_pitch(length());
        int plane = sides[ORIEL_W] * column;
        if (sides[ORIEL_D] > 1 && !is_last)
            plane = banked_pitch(plane, plane_lanes);
        int channel = sides[ORIEL_D] * plane;
        if (channels > 1)
            channel = is_last ? odd_pitch(channel) : banked_pitch(channel, channel_lanes);
        pitches = {start + early_columns * column, channel, plane, column};
        end = start + channels * channel;
    }

    // Segments are as long as they can be while every thread has one.
    void cut(int threads, int most_packs) {
        const int packs = length() / line_pack;
        const int parts =
            most(ceil_div(packs, most_packs), least(threads * width / lines(), packs / 2));
        segment = ceil_div(packs, parts) * line_pack;
    }

    // What moving the box's elements costs the caches: those of `lanes` threads, or all of them.
    ORIEL_OUTLINED Traffic traffic(oriel_dtype dtype, double lanes = INFINITY) const {
        Footprint box(oriel_facts_of(dtype).bytes, lanes * width);
        const int order[] = {ORIEL_W, ORIEL_D, ORIEL_H};
        box.add(is_last ? channels : 1, strides.channel);
        for (const int a : order)
            box.add(a == ORIEL_H && lanes < INFINITY ? 1 : sides[a], strides.axis[a] * spacing[a]);
        return box.add(is_last ? 1 : channels, strides.channel).traffic();
    }

    ORIEL_OUTLINED void count_staging(const oriel_problem &p, Work &work) const {
        const int lanes = p.device.wave_size;
        const double loads = ceil(double(segments()) / lanes) * segment;
        const double each = width == 2 ? StagingCosts::pair : StagingCosts::element;
        work.add_loop(segments(), StagingCosts::segment + each * segment, lanes);
        work.waits += StagingCosts::wait * work.turns(segments());
        work.l1_clocks += loads * (StagingCosts::store * width +
                                   StagingCosts::l1_line * traffic(p.dtype, lanes).lines);
        work.l2_bytes += StagingCosts::l2_byte * traffic(p.dtype).bytes;
    }
};

// For the output of `p`, with zeros around it.
ORIEL_OUTLINED void lower_segments(const oriel_problem &p, const LinesBox &box,
                                   LineSegments &lines) {
    for (int a = 0; a < ORIEL_AXES; a++) {
        lines.lengths[a] = int(p.axis[a].out);
        lines.spacing[a] = divider(box.spacing[a]);
    }
    lines.line_step =
        int(box.strides.axis[ORIEL_H] * box.spacing[ORIEL_H] * oriel_facts_of(p.dtype).bytes);
    lines.channel_width = box.is_last ? box.width : 1;
    lines.column_width = box.is_last ? 1 : box.width;
    lines.first_column = -box.early_columns;
    lines.twin = (box.width - 1) * (box.is_last ? box.pitches.channel : box.pitches.column);
    lines.inner_channels = small_divider(box.is_last ? box.channels / box.width : 1);
    lines.columns = small_divider(box.sides[ORIEL_W] / lines.column_width);
    lines.planes = small_divider(box.sides[ORIEL_D]);
    lines.outer_channels = small_divider(box.is_last ? 1 : box.channels);
    lines.length = box.length();
    lines.segment = box.segment;
    lines.segments = box.segments();
    lines.pitches = box.pitches;
}

// For the input of `p`, with its boundary.
inline void lower_input_segments(const oriel_problem &p, const LinesBox &box, LineSegments &lines) {
    lower_segments(p, box, lines);
    lower_maps(p, lines.maps);
    for (int a = 0; a < ORIEL_AXES; a++) {
        lines.lengths[a] = int(p.axis[a].in);
        lines.is_mapped |= lines.maps[a].is_mapped;
    }
    lines.fill = float(p.pad_value);
}

// A problem in the form that `for_lines` gives, and the tile that a kernel would take it with.
template <class Tile>
struct StagedProblem : oriel_problem {
    Tile tile;

    StagedProblem(const oriel_problem &p, bool is_swapped, const Tile &own)
        : oriel_problem(for_lines(p, is_swapped)), tile(own) {}
};

struct LinesForm {
    bool is_swapped;
    double time;
};

// The quicker of the two forms of a problem. `tile` must follow from the Owner, which is a method.
template <class Layout, class Owner, class Tile>
LinesForm quicker_form(const oriel_problem &p, const Tile &tile) {
    return remembered(p, [&] {
        const double straight = Layout::choose({p, false, tile}).time;
        const double swapped = Layout::choose({p, true, tile}).time;
        return LinesForm{swapped < straight, least(swapped, straight)};
    });
}

} // namespace internal
} // namespace oriel

#endif
