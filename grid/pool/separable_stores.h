// Internal. The last step of gridwise_pool_separable.h: from the last buffer to global memory.
#ifndef ORIEL_GRID_POOL_SEPARABLE_STORES_H
#define ORIEL_GRID_POOL_SEPARABLE_STORES_H

#include <oriel/grid/pool/bundles.h>

namespace oriel {
namespace internal {

template <class Tile, class T, class Reducer>
struct SeparableStores {
    typedef Bundles<Tile, T, Reducer> Bundle;
    typedef typename Bundle::Ops Ops;
    typedef typename Ops::Cell Cell;
    typedef typename Bundle::Piece Piece;
    static constexpr int cells = Bundle::cells, parts = Bundle::parts;

    const SeparableParams<T, Reducer> &p;
    const Ops &ops;
    const TileCorner &corner;

    ORIEL_DEVICE const TileDimension &along(int d) const { return p.dimensions[d]; }

    // Calls `store(i)` for each output of a bundle that lies inside the tensor.
    template <class Store>
    ORIEL_DEVICE void each_output(int first, const Store &store) const {
        const int room = along(bundled).axis.out - first;
        if ((Tile::bundle - 1) * p.output_steps.within < room) {
            ORIEL_UNROLL
            for (int i = 0; i < Tile::bundle; i++)
                store(i);
        } else {
            ORIEL_UNROLL
            for (int i = 0; i < Tile::bundle - 1; i++)
                if (i * p.output_steps.within < room)
                    store(i);
        }
    }

    template <class Index>
    ORIEL_DEVICE void store_indices(Index *to, const int (&at)[tile_rank],
                                    const Cell (&bundle)[cells]) const {
        to = moved(to, corner.outermost, p.outermost.indices);
        ORIEL_UNROLL
        for (int d = 0; d < tile_rank; d++)
            to = stepped(to, at[d], along(d).steps.indices);
        const int step = p.output_steps.within * along(bundled).steps.indices;
        each_output(at[bundled], [&](int i) {
            store_one(Global(), stepped(to, i, step), Index(index_of(bundle[i % cells])));
        });
    }

    typedef Pack<ResultOf<T, Reducer>, Tile::pack> Result;

    ORIEL_DEVICE void finish_bundle(const int (&at)[tile_rank], const Cell (&bundle)[cells],
                                    Result (&results)[Tile::bundle]) const {
        const Real<T> divisor = p.divisor_at(at);
        const int last = least(at[bundled] + (Tile::bundle - 1) * p.output_steps.within,
                               along(bundled).axis.out - 1);
        if (is_exact<Reducer>() || along(bundled).counts_every_tap(at[bundled], last)) {
            ORIEL_UNROLL
            for (int i = 0; i < Tile::bundle; i++)
                results[i] = ops.finish(bundle[i % cells], i / cells, divisor * p.bundled_taps);
            return;
        }
        Real<T> taps[Tile::bundle];
        if (along(bundled).divided.dilation == 1)
            count_each<false>(at[bundled], taps);
        else
            count_each<true>(at[bundled], taps);
        ORIEL_UNROLL
        for (int i = 0; i < Tile::bundle; i++)
            results[i] = ops.finish(bundle[i % cells], i / cells, divisor * taps[i]);
    }

    template <bool IS_DILATED>
    ORIEL_DEVICE void count_each(int first, Real<T> (&taps)[Tile::bundle]) const {
        ORIEL_UNROLL
        for (int i = 0; i < Tile::bundle; i++)
            taps[i] = Real<T>(along(bundled).template counted_taps<IS_DILATED>(
                first + i * p.output_steps.within));
    }

    ORIEL_DEVICE void store_bundle(const int (&at)[tile_rank], const Cell (&bundle)[cells]) const {
        Result results[Tile::bundle];
        finish_bundle(at, bundle, results);
        ResultOf<T, Reducer> *to = moved(p.output, corner.outermost, p.outermost.output);
        ORIEL_UNROLL
        for (int d = 0; d < tile_rank; d++)
            to = stepped(to, at[d], along(d).steps.output);
        const int step = p.output_steps.within * along(bundled).steps.output;
        each_output(at[bundled], [&](int i) { store(Global(), stepped(to, i, step), results[i]); });
        if (has_indices<Reducer>() && p.indices64)
            store_indices(p.indices64, at, bundle);
        else if (has_indices<Reducer>())
            store_indices(p.indices32, at, bundle);
    }

    ORIEL_DEVICE void gather(const Piece *row, Cell (&bundle)[cells]) const {
        int firsts[parts];
        ORIEL_UNROLL
        for (int part = 0; part < parts; part++)
            firsts[part] = part * p.part_step;
        Piece pieces[parts];
        gather_parts(ops, p, row, firsts, pieces);
        ORIEL_UNROLL
        for (int i = 0; i < cells; i++)
            bundle[i] = pieces[i / Piece::size].cells[i % Piece::size];
    }

    ORIEL_DEVICE void store_tile(const Piece *buffer) const {
        ORIEL_NO_UNROLL
        for (int number = thread_in_block(); number < p.finished; number += block_threads()) {
            int rest = number;
            FinishedPlace place(p, corner, rest);
            place.at[bundled] = corner.first_output[bundled] + rest * p.output_steps.between;
            if (!place.is_inside || place.at[bundled] >= along(bundled).axis.out)
                continue;
            Cell bundle[cells];
            gather(buffer + place.first_tap + rest * along(bundled).buffer_step, bundle);
            store_bundle(place.at, bundle);
        }
    }
};

} // namespace internal
} // namespace oriel

#endif
