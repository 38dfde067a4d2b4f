// Internal. The gradient of an average or a sum, one axis at a time. A block owns a box of inputs,
// and fetches the gradients of the windows that meet it. Then a pass for each axis turns that
// axis's windows into its inputs, from one buffer of shared memory into the other. So the work
// grows with the window's sides, and not with its volume.
//
// In a pass, a thread owns three neighbouring inputs on each of a few lines. They share most of
// their windows, and an odd number keeps the lanes in different banks. Memory bounds it while
// windows overlap little, and otherwise the issuing of instructions does.
#ifndef ORIEL_GRID_BACKWARD_GRIDWISE_POOL_UNFOLD_H
#define ORIEL_GRID_BACKWARD_GRIDWISE_POOL_UNFOLD_H

#include <oriel/grid/backward/portion.h>
#include <oriel/grid/backward/tally_box.h>

namespace oriel {
namespace internal {

constexpr int unfolded_inputs = 3, unfolded_lines = 8;

// One of the two buffers of a pass. Offsets into shared memory are in bytes.
struct UnfoldBuffer {
    int lines[unfolded_lines]; // where those of the first thread start
    int outer_step;            // along the axes that are slower than the pass's
};

struct UnfoldPass {
    int items; // 0 if the window ignores the axis
    SmallDivider inner, groups;
    int step; // along the axis
    UnfoldBuffer from, to;
    // A line that would pass the end is moved back, onto those of other threads. So a thread writes
    // a line only if its position, which is `inner` or `outer`, is at least this.
    int first_positions[unfolded_lines];
    bool spreads_inside;
    int portions; // where the list of the windows' portions starts
};

template <class T>
struct UnfoldParams : InputBoxes<T> {
    Tour fetching;
    Portion<Real<T>> portions[ORIEL_AXES];
    UnfoldPass passes[ORIEL_AXES];
    int results; // where the last buffer starts
};

template <class T>
class UnfoldBlock {
  public:
    ORIEL_DEVICE explicit UnfoldBlock(const UnfoldParams<T> &params)
        : p(params), inputs(p.inputs_of_block()), windows(p.windows_of(inputs)) {}

    ORIEL_DEVICE void run() const {
        p.fetching.fetch(p.grad, windows, shared_memory<Real<T>>());
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            if (p.passes[a].items > 0)
                list_portions(a);
        sync_block();
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++) {
            if (p.passes[a].items == 0)
                continue;
            ORIEL_NO_UNROLL
            for (int item = thread_in_block(); item < p.passes[a].items; item += block_threads())
                unfold(a, item);
            sync_block();
        }
        p.write(inputs, shared_at<Real<T>>(p.results));
    }

  private:
    struct Lines {
        Real<T> sums[unfolded_lines];
    };

    const UnfoldParams<T> &p;
    Box inputs, windows;

    ORIEL_DEVICE void list_portions(int a) const {
        ORIEL_NO_UNROLL
        for (int i = thread_in_block(); i < windows.lengths[a]; i += block_threads())
            shared_at<Real<T>>(p.passes[a].portions)[i] =
                p.portions[a].of(p.axis[a], p.axis[a].span(windows.corner.at[a] + i));
    }

    // The windows that hold an input, counted from the box's first.
    ORIEL_DEVICE Range<int> holders(int a, int input) const {
        const Range<int> all = p.axis[a].to_windows.of(input, input);
        return {least(all.begin - windows.corner.at[a], windows.lengths[a]),
                least(all.end - windows.corner.at[a], windows.lengths[a])};
    }

    ORIEL_DEVICE static Real<T> &tally(const UnfoldBuffer &buffer, int line, int offset) {
        return *moved(shared_at<Real<T>>(buffer.lines[line]), 1, offset);
    }

    ORIEL_DEVICE static void add(const UnfoldPass &pass, int from, int window, Lines &lines) {
        const Real<T> portion = shared_at<Real<T>>(pass.portions)[window];
        ORIEL_UNROLL
        for (int i = 0; i < unfolded_lines; i++)
            lines.sums[i] += portion * tally(pass.from, i, from + window * pass.step);
    }

    ORIEL_DEVICE static void put(const UnfoldPass &pass, int to, int position, const Lines &lines) {
        ORIEL_UNROLL
        for (int i = 0; i < unfolded_lines; i++)
            if (i == 0 || position >= pass.first_positions[i])
                tally(pass.to, i, to) = lines.sums[i];
    }

    // From one input to the next, at most one window ends and one begins. No window has only the
    // middle input. Nothing is subtracted, so a NaN reaches only the inputs of its window.
    ORIEL_DEVICE void unfold(int a, int item) const {
        const UnfoldPass &pass = p.passes[a];
        const int inner = pass.inner.take_digit(item) * int(sizeof(Real<T>));
        const int at = pass.groups.take_digit(item) * unfolded_inputs, outer = item;
        const int count = inputs.lengths[a] - at, input = inputs.corner.at[a] + at;
        if (count <= 0)
            return;
        const int from = outer * pass.from.outer_step + inner;
        const int to = outer * pass.to.outer_step + at * pass.step + inner;
        const Range<int> first = holders(a, input), middle = holders(a, input + 1),
                         last = holders(a, input + 2);
        const int position = pass.spreads_inside ? inner : outer;
        Lines left = {};
        ORIEL_NO_UNROLL
        for (int window = last.begin; window < first.end; window++)
            add(pass, from, window, left);
        Lines right = left;
        if (middle.begin < last.begin)
            add(pass, from, middle.begin, left);
        Lines centre = left;
        if (first.begin < middle.begin)
            add(pass, from, first.begin, left);
        put(pass, to, position, left);
        if (first.end < middle.end) {
            add(pass, from, first.end, centre);
            add(pass, from, first.end, right);
        }
        if (middle.end < last.end)
            add(pass, from, middle.end, right);
        if (count > 1)
            put(pass, to + pass.step, position, centre);
        if (count > 2)
            put(pass, to + 2 * pass.step, position, right);
    }
};

template <class T>
__global__ void ORIEL_LAUNCH_BOUNDS(box_threads, sizeof(T) < 8 ? 2 : 1)
    pool_unfold(const UnfoldParams<T> params) {
    if (follow_previous_kernel())
        UnfoldBlock<T>(read_when_needed(params)).run();
}

} // namespace internal
} // namespace oriel

#endif
