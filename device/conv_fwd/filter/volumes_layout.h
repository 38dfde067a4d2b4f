// Internal. The tile of gridwise_conv_volumes.h: its shape, and what it costs.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_VOLUMES_LAYOUT_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_VOLUMES_LAYOUT_H

#include <oriel/device/conv_fwd/filter/vectors.h>
#include <oriel/grid/filter/gridwise_conv_volumes.h>

namespace oriel {
namespace internal {

// See estimate.h. They count instructions, unless their names give another unit.
struct VolumesCosts {
    static constexpr double thread = 400, start_waits = 1.5, plane_waits = 1.1;
    static constexpr double deep = 70, down = 26, across = 75, multiply_add = 1.7;
    static constexpr double line_clocks = 1;
};

struct VolumesLayout {
    typedef VolumesCosts Cost;
    static constexpr int run = volumes_run, side_count = ORIEL_AXES;
    static constexpr int most_planes = 512; // Each takes shared memory for its source.

    const VectorsProblem *p;
    int sides[side_count]; // in planes along D, and in runs along H and W
    double time;

    static int unit(int a) { return a == ORIEL_D ? 1 : run; }
    int64_t whole(int a) const { return oriel_ceil_div(p->axis[a].out, unit(a)); }
    int length(int a) const { return sides[a] * unit(a); }
    int64_t blocks() const {
        return count_boxes(*p, {length(ORIEL_D), length(ORIEL_H), length(ORIEL_W)}, 0);
    }

    int staged_planes() const { return length(ORIEL_D) + p->last_term(ORIEL_D); }
    int staged_rows() const { return length(ORIEL_H) + ceil_div(p->last_term(ORIEL_H), run) * run; }
    int staged_columns() const { return length(ORIEL_W) + p->last_term(ORIEL_W); }
    int threads() const { return p->block_threads(staged_rows() / run * staged_columns()); }
    int squares_threads() const { return p->block_threads(length(ORIEL_H) * sides[ORIEL_W]); }

    // ---- Shared memory, in words

    int column_tray() const {
        return ORIEL_AXES * p->vector_words() + staged_rows() + ceil_div(staged_planes(), 4) * 4;
    }
    int column_pitch() const { return odd_pitch(staged_rows()); }
    int row_tray() const { return column_tray() + staged_columns() * column_pitch(); }
    int row_pitch() const { return odd_pitch(p->row_words(length(ORIEL_W))); }
    int squares() const { return row_tray() + length(ORIEL_H) * row_pitch(); }
    int shared_bytes() const { return 4 * (squares() + squares_threads() / 4 * half_square_words); }

    // ---- Cost

    double pass_instructions(int a, double others) const {
        return others + double(p->axis[a].window) * run * Cost::multiply_add;
    }

    bool measure() {
        time = INFINITY;
        if (sides[ORIEL_D] > most_planes || threads() > p->most_threads ||
            shared_bytes() > p->tuning.block_shared_bytes)
            return false;
        const int lanes = p->device.wave_size;
        const double depth = length(ORIEL_D), planes = staged_planes();
        Work work = {};
        work.blocks = double(blocks());
        work.threads = threads();
        work.shared_bytes = shared_bytes();
        work.resident_threads = p->most_threads * p->resident_blocks;
        work.add_loop(work.threads, Cost::thread + planes * pass_instructions(ORIEL_D, Cost::deep),
                      lanes);
        work.add_loop(sides[ORIEL_H] * staged_columns(),
                      depth * pass_instructions(ORIEL_H, Cost::down), lanes);
        work.add_loop(squares_threads(), depth * pass_instructions(ORIEL_W, Cost::across), lanes);
        work.waits = Cost::start_waits + planes * Cost::plane_waits;

        const Traffic inputs = p->input_traffic(1, staged_columns());
        const Traffic outputs = p->output_traffic(1, length(ORIEL_W));
        const double input_rows = planes * (length(ORIEL_H) + p->last_term(ORIEL_H));
        const double rows = depth * length(ORIEL_H);
        work.l2_bytes = input_rows * inputs.bytes + rows * outputs.bytes;
        work.l1_clocks = Cost::line_clocks * (input_rows * inputs.lines + rows * outputs.lines);
        time = microseconds(work, *p);
        return true;
    }

    static VolumesLayout choose(const VectorsProblem &p) {
        return grown(VolumesLayout{&p, {1, 1, 1}, INFINITY});
    }
};

} // namespace internal
} // namespace oriel

#endif
