// Internal. Pooling with a window of few taps, straight from global memory, at any stride, dilation
// and pitch.
//
// A thread owns a run of outputs along one dimension, and takes them a bundle at a time. Lanes lie
// along the other dimensions in the order of memory, and threads exchange nothing. Planning lists
// the taps, so that a load costs one addition, and one test if it may fall in the padding.
//
// Memory bounds it while windows overlap little. Where they overlap much, the L1 and the issuing of
// instructions do, since each window loads all its taps.
#ifndef ORIEL_GRID_POOL_GRIDWISE_POOL_TAPS_H
#define ORIEL_GRID_POOL_GRIDWISE_POOL_TAPS_H

#include <oriel/grid/common/dispatch.h>
#include <oriel/grid/pool/listed_taps.h>

namespace oriel {
namespace internal {

struct TapsTile {
    static constexpr int pack = 1;   // neighbours taken as one, where the window is 1 long
    static constexpr int bundle = 4; // outputs
    static constexpr int batch = 4;  // the taps of each that are loaded at once
    static constexpr int threads = 256, resident_blocks = 4;
};

// The windows of a bundle.
template <class Tile, class T, class Reducer>
struct BundleWindows {
    typedef CellsInOrder<T, Reducer, Tile::pack> Ops;
    typedef Pack<T, Tile::pack> Tap;
    static constexpr int cells = Tile::bundle / Ops::outputs;
    static constexpr int indexed = has_indices<Reducer>() ? +Tile::pack : 1; // of a pack

    const TapsParams<T, Reducer> &p;
    const Ops &ops;
    const Tap padding;
    const T *first_taps[Tile::bundle];
    uint32_t outside[Tile::bundle];
    typename Ops::Cell totals[cells]; // cell i has output i, and if it has two, output i + `cells`

    ORIEL_DEVICE BundleWindows(const TapsParams<T, Reducer> &params, const Ops &given,
                               const TapsRun<T, Reducer> &run)
        : p(params), ops(given), padding(repeated<T, Tile::pack>(p.reducer.padding())) {
        ORIEL_UNROLL
        for (int i = 0; i < Tile::bundle; i++) {
            first_taps[i] =
                stepped(run.input, p.run.axis.start(run.output_at(i)), p.run.steps.input);
            outside[i] = run.outside;
            totals[i % cells] = ops.lift(padding, padding, nowhere<uint32_t>());
        }
        if (p.run.is_padded && p.run.reaches_outside(run.at, run.output_at(Tile::bundle - 1))) {
            ORIEL_UNROLL
            for (int i = 0; i < Tile::bundle; i++)
                outside[i] |= p.run.outside(run.output_at(i));
        }
    }

    template <bool IS_PADDED, int COUNT>
    ORIEL_DEVICE void add_taps(int first) {
        Tap taps[COUNT][Tile::bundle];
        ORIEL_UNROLL
        for (int i = 0; i < COUNT * Tile::bundle; i++) {
            const int t = i / Tile::bundle, b = i % Tile::bundle;
            const ListedTap &listed = p.taps[first + t];
            const T *from = stepped(first_taps[b], listed.offset, p.tap_bytes);
            taps[t][b] = IS_PADDED ? padding : load<Tile::pack>(Global(), from);
            if (IS_PADDED)
                load_if(Global(), (outside[b] & listed.coordinates) == 0, taps[t][b], from);
        }
        ORIEL_UNROLL
        for (int i = 0; i < COUNT * cells; i++) {
            const int t = i / cells, c = i % cells;
            totals[c] =
                ops.combine(totals[c], ops.lift(taps[t][c], taps[t][c + Tile::bundle - cells],
                                                p.label(first + t)));
        }
    }

    template <int COUNT>
    struct AddTaps {
        ORIEL_DEVICE static void run(BundleWindows &windows, int first) {
            if (windows.p.is_padded)
                windows.template add_taps<true, COUNT>(first);
            else
                windows.template add_taps<false, COUNT>(first);
        }
    };

    ORIEL_DEVICE void reduce() {
        ORIEL_NO_UNROLL
        for (int first = 0; first < p.tap_count; first += Tile::batch)
            dispatch<AddTaps, 1, Tile::batch>(p.tap_count - first, *this, first);
    }

    // No tap has won a window whose taps all equal the padding. Its index names the first of them.
    ORIEL_DEVICE void settle_ties(int (&labels)[Tile::bundle * indexed]) const {
        ORIEL_NO_UNROLL
        for (int t = 0; t < p.tap_count; t++) {
            ORIEL_UNROLL
            for (int i = 0; i < Tile::bundle * indexed; i++)
                if (labels[i] < 0 && (outside[i / indexed] & p.taps[t].coordinates) == 0)
                    labels[i] = int(p.label(t));
        }
    }

    ORIEL_DEVICE void store_indices(const TapsRun<T, Reducer> &run) const {
        int indices[Tile::bundle * indexed], any = 0;
        ORIEL_UNROLL
        for (int i = 0; i < Tile::bundle * indexed; i++)
            any |= indices[i] = int(ops.label_of(totals[i / indexed % cells], i % indexed));
        if (any < 0)
            settle_ties(indices);
        ORIEL_UNROLL
        for (int i = 0; i < Tile::bundle * indexed; i++) {
            // Past the end of the run this may wrap round.
            const uint32_t first =
                uint32_t(run.at + i / indexed) * p.run.axis.stride - p.run.axis.pad;
            const uint32_t start = run.position + uint32_t(i % indexed) * p.element_position +
                                   first * p.run.steps.position;
            indices[i] = indices[i] < 0 ? -1 : int(start + uint32_t(indices[i]));
        }
        if (p.index_bytes == 8)
            store_as<int64_t>(run, indices);
        else if (p.index_bytes == 4)
            store_as<uint32_t>(run, indices);
        else if (p.index_bytes == 2)
            store_as<uint16_t>(run, indices);
        else
            store_as<uint8_t>(run, indices);
    }

    template <class Index>
    ORIEL_DEVICE void store_as(const TapsRun<T, Reducer> &run, const int *indices) const {
        Index *first = reinterpret_cast<Index *>(stepped(run.indices, run.at, p.run.steps.indices));
        ORIEL_UNROLL
        for (int i = 0; i < Tile::bundle; i++)
            if (run.has(i))
                store(Global(), stepped(first, i, p.run.steps.indices),
                      pack_indices<Index, indexed>(indices + i * indexed));
    }

    ORIEL_DEVICE void store_outputs(const TapsRun<T, Reducer> &run) const {
        Real<T> divisors[Tile::bundle];
        ORIEL_UNROLL
        for (Real<T> &divisor : divisors)
            divisor = run.divisor;
        if (!is_exact<Reducer>() && p.run.divisor_varies) {
            ORIEL_UNROLL
            for (int i = 0; i < Tile::bundle; i++)
                divisors[i] *= Real<T>(p.run.counted_taps(run.output_at(i)));
        }
        ResultOf<T, Reducer> *first = stepped(run.output, run.at, p.run.steps.output);
        ORIEL_UNROLL
        for (int i = 0; i < Tile::bundle; i++)
            if (run.has(i))
                store(Global(), stepped(first, i, p.run.steps.output),
                      ops.finish(totals[i % cells], i / cells, divisors[i]));
    }
};

template <class Tile, class T, class Reducer>
__global__ void ORIEL_LAUNCH_BOUNDS(Tile::threads, Tile::resident_blocks)
    pool_taps(const TapsParams<T, Reducer> params) {
    if (!follow_previous_kernel())
        return;
    typedef BundleWindows<Tile, T, Reducer> Windows;
    const auto &p = read_when_needed(params);
    const int number = block_in_grid() * Tile::threads + thread_in_block();
    if (number >= p.runs)
        return;
    const typename Windows::Ops ops(p.reducer);
    ORIEL_NO_UNROLL
    for (TapsRun<T, Reducer> run(p, number); run.at < run.end; run.at += Tile::bundle) {
        Windows windows(p, ops, run);
        windows.reduce();
        windows.store_outputs(run);
        if (has_indices<Reducer>())
            windows.store_indices(run);
    }
}

} // namespace internal
} // namespace oriel

#endif
