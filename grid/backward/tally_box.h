// Internal. A box of a tensor that a block keeps in shared memory, with a tally for each element.
// Tallies are sums, in the order of the tensor's layout and with no gaps.
#ifndef ORIEL_GRID_BACKWARD_TALLY_BOX_H
#define ORIEL_GRID_BACKWARD_TALLY_BOX_H

#include <oriel/grid/backward/holders.h>
#include <oriel/grid/common/output_stage.h>

namespace oriel {
namespace internal {

constexpr int box_axes = ORIEL_AXES + 1; // D, H, W and `channel_axis`
constexpr int box_threads = 512;         // at most

// The axis that is number `k` from the innermost.
ORIEL_HOST_DEVICE constexpr int axis_in_memory(int k, bool is_channels_last) {
    return (box_axes + ORIEL_W + is_channels_last - k) % box_axes;
}

// The part of a box that is inside its tensor.
struct Box {
    Place corner;
    int lengths[box_axes];
};

// How a block goes through a box. Each thread finds a place in a slab of it, and goes on from there
// in jumps of the slab's thickness.
struct Tour {
    static constexpr int fetched = 8, written = 4; // the jumps of one batch

    struct Side {
        SmallDivider places; // of the slab
        int pitch, step;     // in tallies, and in the tensor's bytes
        int is_along;        // 1 for the side of the jumps, and otherwise 0
    };
    Side sides[box_axes]; // from the innermost in memory
    bool is_channels_last;
    int places;
    SmallDivider jump;
    int jump_pitch, jump_step;

    // Calls `move(element, tally, last)` for each batch. The jumps up to `last` stay in the box.
    template <int PACK, int BATCH, class T, class Move>
    ORIEL_DEVICE void each_batch(const Stepped<T> &tensor, const Box &box, const Move &move) const {
        T *const corner = tensor.at(box.corner);
        ORIEL_NO_UNROLL
        for (int number = thread_in_block() * PACK; number < places;
             number += block_threads() * PACK) {
            T *element = corner;
            int rest = number, tally = 0, last = 0;
            bool exists = true;
            ORIEL_UNROLL
            for (int k = 0; k < box_axes; k++) {
                const int at = k == box_axes - 1 ? rest : sides[k].places.take_digit(rest);
                // Older clangs would choose between their addresses, and keep the box in scratch.
                const int if_last = box.lengths[axis_in_memory(k, true)],
                          if_first = box.lengths[axis_in_memory(k, false)];
                const int room = (is_channels_last ? if_last : if_first) - 1 - at;
                element = stepped(element, at, sides[k].step);
                tally += at * sides[k].pitch;
                last += room * sides[k].is_along;
                exists &= room >= 0;
            }
            if (!exists)
                continue;
            jump.take_digit(last);
            ORIEL_NO_UNROLL
            for (; last >= 0; last -= BATCH, tally += BATCH * jump_pitch,
                              element = stepped(element, BATCH, jump_step))
                move(element, tally, last);
        }
    }

    // A batch that passes the last jump copies that one again.
    template <class T>
    ORIEL_DEVICE void fetch(const Stepped<const T> &tensor, const Box &box,
                            Real<T> *tallies) const {
        each_batch<1, fetched>(tensor, box, [&](const T *from, int tally, int last) {
            Pack<T, 1> values[fetched];
            ORIEL_UNROLL
            for (int i = 0; i < fetched; i++)
                values[i] = load<1>(Global(), stepped(from, least(i, last), jump_step));
            ORIEL_UNROLL
            for (int i = 0; i < fetched; i++)
                tallies[tally + least(i, last) * jump_pitch] = values[i][0];
        });
    }

    template <int PACK, class T>
    ORIEL_DEVICE void write(const Stepped<T> &tensor, const Box &box,
                            const Real<T> *tallies) const {
        constexpr int part = least(PACK, full_pack<Real<T>>());
        each_batch<PACK, written>(tensor, box, [&](T *to, int tally, int last) {
            Real<T> values[written][PACK];
            ORIEL_UNROLL
            for (int i = 0; i < written * PACK; i += part) {
                const Real<T> *from = tallies + tally + least(i / PACK, last) * jump_pitch;
                const auto loaded = load<part>(Shared(), from + i % PACK);
                __builtin_memcpy(&values[i / PACK][i % PACK], &loaded, sizeof loaded);
            }
            ORIEL_UNROLL
            for (int i = 0; i < written; i++)
                if (i <= last)
                    store_packs<PACK, PACK>(Global(), stepped(to, i, jump_step), values[i]);
        });
    }
};

// What the kernels have in common whose blocks each own a box of inputs.
template <class T>
struct InputBoxes {
    Stepped<const T> grad;
    Stepped<T> output;
    Holders axis[ORIEL_AXES];
    int channels;
    Numbering boxes;
    Tour writing;
    bool writes_packs;

    ORIEL_DEVICE Box inputs_of_block() const {
        Box box = {boxes.place(block_in_grid()), {}};
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            box.lengths[a] = least(boxes.box[a], axis[a].in - box.corner.at[a]);
        box.lengths[channel_axis] =
            least(most(boxes.box_channels, 1), channels - box.corner.channel);
        return box;
    }

    // Those whose spans meet the inputs.
    ORIEL_DEVICE Box windows_of(Box box) const {
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++) {
            const int first = box.corner.at[a];
            const Range<int> windows = axis[a].of(first, first + box.lengths[a] - 1);
            box.corner.at[a] = least(windows.begin, windows.end);
            box.lengths[a] = windows.end - box.corner.at[a];
        }
        return box;
    }

    ORIEL_DEVICE void write(const Box &inputs, const Real<T> *tallies) const {
        if (writes_packs)
            writing.write<full_pack<T>()>(output, inputs, tallies);
        else
            writing.write<1>(output, inputs, tallies);
    }
};

} // namespace internal
} // namespace oriel

#endif
