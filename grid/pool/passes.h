// Internal. A block reduces one axis of an array in shared memory. The array is rows of parts, and
// the taps of a window lie a fixed distance apart within a row, so the same code serves every axis.
#ifndef ORIEL_GRID_POOL_PASSES_H
#define ORIEL_GRID_POOL_PASSES_H

#include <oriel/grid/common/memory.h>
#include <oriel/grid/common/place.h>

namespace oriel {
namespace internal {

// As many of CELLS cells as one access to shared memory moves.
template <class Cell, int CELLS>
struct alignas(16 % sizeof(Cell) == 0 ? least<size_t>(CELLS * sizeof(Cell), 16) : alignof(Cell))
    Part {
    static constexpr int size = 16 % sizeof(Cell) == 0 ? least<int>(16 / sizeof(Cell), CELLS) : 1;
    Cell cells[size];
};

// A thread takes a group of overlapping windows. These sizes are odd, so that neighbouring groups
// start in different banks. All the windows of a group must share a tap.
constexpr int small_group = 3, middle_group = 5, large_group = 7;

// Distances count parts.
struct Pass {
    int group, items;            // the windows in a group, and the threads that all groups take
    SmallDivider across, groups; // interleaved groups, and their sets in one row
    int row_inputs, row_outputs;
    int window, stride;
    int tap_step, group_step; // between taps, and between successive sets of groups
};

template <class Ops, class Piece>
ORIEL_DEVICE Piece combined(const Ops &ops, Piece a, const Piece &b) {
    ORIEL_UNROLL
    for (int c = 0; c < Piece::size; c++)
        a.cells[c] = ops.combine(a.cells[c], b.cells[c]);
    return a;
}

// One thread's windows, in bytes of shared memory. It has those that lie at most `room` past `to`.
template <class Ops, class Piece>
struct WindowGroup {
    const Ops &ops;
    int first, to;
    int window, stride, tap_step, output_step, room;

    ORIEL_DEVICE static Piece tap(int at) { return *shared_at<Piece>(at); }

    ORIEL_DEVICE void put(int distance, const Piece &result) const {
        *shared_at<Piece>(to + distance) = result;
    }

    // Adds the COUNT taps from `at` on to `total`, and moves `at` past them.
    template <int COUNT>
    ORIEL_DEVICE void add_few(Piece &total, int &at, int step) const {
        ORIEL_UNROLL
        for (int i = 0; i < COUNT; i++, at += step)
            total = combined(ops, total, tap(at));
    }

    // Likewise for `count` taps, AT_ONCE of them in a turn.
    template <int AT_ONCE>
    ORIEL_DEVICE void add(Piece &total, int &at, int step, int count) const {
        ORIEL_NO_UNROLL
        for (; count >= AT_ONCE; count -= AT_ONCE)
            add_few<AT_ONCE>(total, at, step);
        if (AT_ONCE > 2 && (count & 2) != 0)
            add_few<2>(total, at, step);
        if (AT_ONCE > 1 && (count & 1) != 0)
            add_few<1>(total, at, step);
    }

    // Each window is a suffix of the first window, and a prefix of what follows that.
    template <int GROUP>
    ORIEL_DEVICE void reduce_strided() const {
        const int last = first + (window - 1) * tap_step;
        int before = last - tap_step, after = last + tap_step;
        Piece suffixes[GROUP], total = tap(last);
        add<2>(total, before, -tap_step, window - 1 - (GROUP - 1) * stride);
        suffixes[GROUP - 1] = total;
        ORIEL_UNROLL
        for (int i = GROUP - 2; i >= 0; i--) {
            add<1>(total, before, -tap_step, stride);
            suffixes[i] = total;
        }
        put(0, total);
        ORIEL_UNROLL
        for (int i = 1; i < GROUP; i++) {
            if (i * output_step > room)
                return;
            if (i == 1) {
                total = tap(after);
                after += tap_step;
            }
            add<1>(total, after, tap_step, stride - (i == 1));
            put(i * output_step, combined(ops, suffixes[i], total));
        }
    }

    // The same with a stride of 1, where outputs lie as far apart as taps. No branch comes between
    // the reads, so they overlap: a window that does not exist reads the row's last input instead.
    template <int GROUP>
    ORIEL_DEVICE void reduce() const {
        int after = first + GROUP * tap_step;
        Piece suffixes[GROUP];
        suffixes[GROUP - 1] = tap(after - tap_step);
        add<sizeof(Piece) < 16 ? 4 : 2>(suffixes[GROUP - 1], after, tap_step, window - GROUP);
        ORIEL_UNROLL
        for (int i = GROUP - 2; i >= 0; i--)
            suffixes[i] = combined(ops, tap(first + i * tap_step), suffixes[i + 1]);
        put(0, suffixes[0]);

        const int end = after - tap_step + room;
        Piece prefix = {}, next = tap(least(after, end));
        ORIEL_UNROLL
        for (int i = 1; i < GROUP; i++) {
            prefix = i == 1 ? next : combined(ops, prefix, next);
            if (i + 1 < GROUP)
                next = tap(least(after + i * tap_step, end));
            if (i * tap_step <= room)
                put(i * tap_step, combined(ops, suffixes[i], prefix));
        }
    }
};

// There are few large groups, so two threads share each, if its parts can be halved.
ORIEL_HOST_DEVICE constexpr int threads_of_group(int group, int cells) {
    return group == large_group && cells > 1 ? 2 : 1;
}

template <int GROUP, bool IS_STRIDED, class Piece, class Ops>
ORIEL_DEVICE void reduce_groups(const Ops &ops, const Pass &pass, int missing, int from, int to) {
    constexpr int shares = threads_of_group(GROUP, Piece::size), bytes = sizeof(Piece);
    typedef Part<typename Ops::Cell, Piece::size / shares> Share;
    ORIEL_NO_UNROLL
    for (int item = thread_in_block(); item < pass.items; item += block_threads()) {
        compute_now(item);
        int row = int(unsigned(item) / shares);
        const int offset = pass.across.take_digit(row), set = pass.groups.take_digit(row);
        const int input = row * pass.row_inputs + set * pass.group_step + offset;
        const int output = set * GROUP * pass.across.value() + offset;
        const int share = int(unsigned(item) % shares * sizeof(Share));
        WindowGroup<Ops, Share> group = {ops,
                                         from + input * bytes + share,
                                         to + (row * pass.row_outputs + output) * bytes + share,
                                         pass.window - missing,
                                         pass.stride,
                                         pass.tap_step * bytes,
                                         pass.across.value() * bytes,
                                         (pass.row_outputs - 1 - output) * bytes};
        if (group.room < 0)
            continue;
        // Without this, the compiler takes each address apart, and keeps the pieces in registers.
        compute_now(group.first);
        compute_now(group.to);
        compute_now(group.room);
        if (IS_STRIDED)
            group.template reduce_strided<GROUP>();
        else
            group.template reduce<GROUP>();
    }
}

// From one buffer to another, which start so many bytes into shared memory. The whole block calls,
// and synchronises before it reads the result. In a short band, one of the window's taps is
// `missing`.
template <class Piece, class Ops>
ORIEL_DEVICE void run_pass(const Ops &ops, const Pass &pass, int missing, int from, int to) {
    if (pass.group == large_group)
        reduce_groups<large_group, false, Piece>(ops, pass, missing, from, to);
    else if (pass.group == middle_group)
        reduce_groups<middle_group, false, Piece>(ops, pass, missing, from, to);
    else if (pass.group == 1)
        reduce_groups<1, true, Piece>(ops, pass, missing, from, to);
    else if (pass.stride == 1)
        reduce_groups<small_group, false, Piece>(ops, pass, missing, from, to);
    else
        reduce_groups<small_group, true, Piece>(ops, pass, missing, from, to);
}

} // namespace internal
} // namespace oriel

#endif
