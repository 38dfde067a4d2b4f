// Internal. The gradient of a max or a min. A block owns a box of inputs, whose sums it keeps in
// shared memory. A thread owns a box of the windows that meet it, its share, and adds each window's
// gradient to the one input that the index names. So the work does not grow with the window's taps.
//
// All threads go through their shares in step. Along D and H, a share is at least as long as the
// windows that overlap. Along W it may be shorter, so that lanes load neighbours, and threads whose
// windows overlap then add on different beats. No two threads can meet at an input, and every sum
// has one order. Memory bounds it, until so many windows overlap that the barriers do.
#ifndef ORIEL_GRID_BACKWARD_GRIDWISE_POOL_SCATTER_H
#define ORIEL_GRID_BACKWARD_GRIDWISE_POOL_SCATTER_H

#include <oriel/grid/backward/tally_box.h>

namespace oriel {
namespace internal {

constexpr int scatter_batch = 4; // windows along H whose loads are in flight at once

template <class T>
struct ScatterParams : InputBoxes<T> {
    Stepped<const char> indices;
    Numbering shares;
    Divider beat_period; // the windows along W after which the beats repeat
    Divider share_width;
    int beats; // 0 if no windows overlap
    int tallies;
    int pitches[box_axes]; // of the sums, in bytes
    Divider plane, row;    // what a step along D and along H adds to an index
    int index_bytes;
    uint32_t taps;   // Compact indices from this on name no input.
    bool is_regular; // neither adaptive nor dilated
    bool may_meet;   // Some threads have windows that overlap.
};

template <class T>
class ScatterBlock {
  public:
    ORIEL_DEVICE explicit ScatterBlock(const ScatterParams<T> &params)
        : p(params), inputs(p.inputs_of_block()) {}

    ORIEL_DEVICE void clear() const {
        constexpr int wide = full_pack<Real<T>>();
        for (int tally = thread_in_block() * wide; tally < p.tallies;
             tally += block_threads() * wide)
            store(Shared(), shared_memory<Real<T>>() + tally, Pack<Real<T>, wide>{});
    }

    // Each batch is added while the loads of the next are in flight.
    template <class Index>
    ORIEL_DEVICE void add_share() const {
        const Share share = find_share();
        Terms terms = {};
        ORIEL_NO_UNROLL
        for (int d = 0; d < p.shares.box[ORIEL_D]; d++) {
            ORIEL_NO_UNROLL
            for (int w = 0; w < p.shares.box[ORIEL_W]; w++) {
                const Column column = find_column(share, d, w);
                ORIEL_NO_UNROLL
                for (int h = 0; h < p.shares.box[ORIEL_H]; h += scatter_batch) {
                    const Batch<Index> batch = fetch<Index>(column, share.first[ORIEL_H] + h);
                    if (d + w + h > 0)
                        add(terms, share.beat);
                    terms = terms_of(batch, share, column, share.first[ORIEL_H] + h);
                }
            }
        }
        add(terms, share.beat);
    }

    ORIEL_DEVICE void write() const { p.write(inputs, shared_memory<Real<T>>()); }

  private:
    struct Share {
        const T *grads; // of its volume
        const char *indices;
        int first[ORIEL_AXES], end_row;
        int beat;
        uint32_t origin; // the tally that input 0 would have, which may wrap round
    };

    // Along one axis: where a window starts, and the inputs of the box that it spans.
    struct Reach {
        int start, first, count;
    };

    // The windows of a share that differ only along H.
    struct Column {
        const T *grads;
        const char *indices;
        int at[ORIEL_AXES];
    };

    template <class Index>
    struct Batch {
        Pack<T, 1> grads[scatter_batch];
        Pack<Index, 1> indices[scatter_batch];
    };

    struct Terms {
        Real<T> values[scatter_batch];
        Real<T> *sums[scatter_batch];
        uint32_t wanted; // a bit for each that goes to a sum
    };

    const ScatterParams<T> &p;
    Box inputs;

    ORIEL_DEVICE Share find_share() const {
        const Place place = p.shares.place(thread_in_block());
        const Box windows = p.windows_of(inputs);
        const bool exists = place.sample == 0 && place.channel < inputs.lengths[channel_axis];
        const int channel = inputs.corner.channel + (exists ? place.channel : 0);
        Share share;
        share.grads = p.grad.volume(inputs.corner.sample, channel);
        share.indices = p.indices.volume(inputs.corner.sample, channel);
        share.origin = uint32_t(place.channel * p.pitches[channel_axis]);
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++) {
            share.first[a] = windows.corner.at[a] + place.at[a];
            share.origin -= uint32_t(inputs.corner.at[a]) * uint32_t(p.pitches[a]);
        }
        const int rows = least(place.at[ORIEL_H] + p.shares.box[ORIEL_H], windows.lengths[ORIEL_H]);
        share.end_row = exists ? windows.corner.at[ORIEL_H] + rows : 0;
        share.beat = p.share_width.quotient(p.beat_period.remainder(place.at[ORIEL_W]));
        return share;
    }

    // A window that does not exist loads the tensor's last in its place.
    ORIEL_DEVICE int loaded(int a, int window) const { return least(window, p.axis[a].out - 1); }

    ORIEL_DEVICE Column find_column(const Share &share, int d, int w) const {
        Column column = {
            share.grads, share.indices, {share.first[ORIEL_D] + d, 0, share.first[ORIEL_W] + w}};
        ORIEL_UNROLL
        for (int a = ORIEL_D; a < ORIEL_AXES; a += ORIEL_W - ORIEL_D) {
            column.grads = p.grad.along(a, loaded(a, column.at[a]), column.grads);
            column.indices = p.indices.along(a, loaded(a, column.at[a]), column.indices);
        }
        return column;
    }

    template <class Index>
    ORIEL_DEVICE Batch<Index> fetch(const Column &column, int first_row) const {
        Batch<Index> batch;
        ORIEL_UNROLL
        for (int i = 0; i < scatter_batch; i++) {
            const int row = loaded(ORIEL_H, first_row + i);
            const char *index = p.indices.along(ORIEL_H, row, column.indices);
            batch.grads[i] = load<1>(Global(), p.grad.along(ORIEL_H, row, column.grads));
            batch.indices[i] = load<1>(Global(), reinterpret_cast<const Index *>(index));
        }
        return batch;
    }

    // What follows from the result cannot be worked out early, and kept in registers.
    ORIEL_DEVICE static Column held_back(Column column) {
        compute_now(column.at[ORIEL_D]);
        compute_now(column.at[ORIEL_W]);
        return column;
    }

    template <class Index>
    ORIEL_DEVICE Terms terms_of(const Batch<Index> &batch, const Share &share, const Column &column,
                                int first_row) const {
        int tallies[scatter_batch];
        if (is_compact<Index>() || p.is_regular)
            find_tallies<true>(batch, share, column, first_row, tallies);
        else
            find_tallies<false>(batch, share, held_back(column), first_row, tallies);
        Terms terms = {};
        ORIEL_UNROLL
        for (int i = 0; i < scatter_batch; i++) {
            terms.values[i] = batch.grads[i][0];
            terms.sums[i] = shared_at<Real<T>>(tallies[i]);
            terms.wanted |= uint32_t(tallies[i] >= 0) << i;
        }
        return terms;
    }

    template <bool IS_REGULAR, class Index>
    ORIEL_DEVICE void find_tallies(const Batch<Index> &batch, const Share &share,
                                   const Column &column, int first_row,
                                   int (&tallies)[scatter_batch]) const {
        const bool has_column =
            column.at[ORIEL_D] < p.axis[ORIEL_D].out && column.at[ORIEL_W] < p.axis[ORIEL_W].out;
        const int rows = has_column ? share.end_row - first_row : 0;
        ORIEL_UNROLL
        for (int i = 0; i < scatter_batch; i++) {
            Reach reaches[ORIEL_AXES];
            ORIEL_UNROLL
            for (int a = 0; a < ORIEL_AXES; a++) {
                const int window = loaded(a, a == ORIEL_H ? first_row + i : column.at[a]);
                const Range<int> span =
                    IS_REGULAR ? p.axis[a].regular_span(window) : p.axis[a].span(window);
                const int first = most(span.begin, inputs.corner.at[a]);
                const int end = least(span.end, inputs.corner.at[a] + inputs.lengths[a]);
                reaches[a] = {span.begin, first, most(end - first, 0)};
            }
            tallies[i] = tally_named(batch.indices[i], reaches, share.origin, i < rows);
            if (!IS_REGULAR && tallies[i] >= 0 && !is_on_tap(batch.indices[i], reaches))
                tallies[i] = -1;
        }
    }

    ORIEL_DEVICE void add(const Terms &terms, int own_beat) const {
        if (p.beats == 0) {
            ORIEL_UNROLL
            for (int i = 0; i < scatter_batch; i++)
                if (terms.wanted & 1U << i)
                    *terms.sums[i] = terms.values[i];
            return;
        }
        ORIEL_NO_UNROLL
        for (int beat = 0; beat < p.beats; beat++) {
            const uint32_t wanted = beat == own_beat ? terms.wanted : 0;
            ORIEL_UNROLL
            for (int i = 0; i < scatter_batch; i++) {
                if (wanted & 1U << i)
                    *terms.sums[i] += terms.values[i];
                if (p.may_meet)
                    sync_block();
            }
        }
    }

    template <class Index>
    ORIEL_DEVICE static constexpr bool is_compact() {
        return sizeof(Index) <= 2;
    }

    // A quotient is wrong from 2^31 on. The digits still make up the index, so one of them is then
    // out of its range.
    ORIEL_DEVICE void split(uint32_t index, uint32_t (&digits)[ORIEL_AXES]) const {
        digits[ORIEL_D] = uint32_t(p.plane.quotient(int(index)));
        index -= digits[ORIEL_D] * p.plane.divisor;
        digits[ORIEL_H] = uint32_t(p.row.quotient(int(index)));
        digits[ORIEL_W] = index - digits[ORIEL_H] * p.row.divisor;
    }

    // The tally that an index names, or -1 if that is not in both the box and the window's span.
    template <class Index>
    ORIEL_DEVICE int tally_named(const Pack<Index, 1> &index, const Reach (&reaches)[ORIEL_AXES],
                                 uint32_t tally, bool is_inside) const {
        is_inside &= is_compact<Index>() ? index.words[0] < p.taps
                                         : sizeof(Index) < 8 || index.words[index.size - 1] == 0;
        uint32_t at[ORIEL_AXES];
        split(index.words[0], at);
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++) {
            if (is_compact<Index>())
                at[a] = at[a] * p.axis[a].dilation.divisor + uint32_t(reaches[a].start);
            is_inside &= at[a] - uint32_t(reaches[a].first) < uint32_t(reaches[a].count);
            tally += at[a] * uint32_t(p.pitches[a]);
        }
        return is_inside ? int(tally) : -1;
    }

    // Whether a position within the window's span is not in a gap of its dilation.
    template <class Index>
    ORIEL_DEVICE bool is_on_tap(const Pack<Index, 1> &index,
                                const Reach (&reaches)[ORIEL_AXES]) const {
        uint32_t at[ORIEL_AXES];
        split(index.words[0], at);
        int misses = 0;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            misses |= p.axis[a].dilation.remainder(int(at[a]) - reaches[a].start);
        return misses == 0;
    }
};

template <class T>
__global__ void ORIEL_LAUNCH_BOUNDS(box_threads, sizeof(T) < 8 ? 2 : 1)
    pool_scatter(const ScatterParams<T> params) {
    if (!follow_previous_kernel())
        return;
    const auto &p = read_when_needed(params);
    const ScatterBlock<T> block(p);
    block.clear();
    sync_block();
    if (p.index_bytes == 1)
        block.template add_share<uint8_t>();
    else if (p.index_bytes == 2)
        block.template add_share<uint16_t>();
    else if (p.index_bytes == 4)
        block.template add_share<uint32_t>();
    else
        block.template add_share<int64_t>();
    sync_block();
    block.write();
}

} // namespace internal
} // namespace oriel

#endif
