// Internal. Pooling by a block that marches along one dimension, whatever the pitch and boundary.
//
// A block owns a tile of the other dimensions, and a run of outputs along the marched one, which
// tile.h calls bundled. A step takes four planes, or eight if a cell holds two outputs, and the
// planes of one place make one part in shared memory. A thread keeps to the same few places
// throughout, so it works out their addresses once.
//
//  1. It stages the planes of its fetched places, and starts the loads of the next step.
//  2. The block reduces the other axes of the window, as gridwise_pool_separable.h does.
//  3. It adds the planes of its finished places to the windows that are open along the march, which
//     stay in registers, and stores those that end.
//
// A run loads each of its planes once, so a long window costs little more than a short one. Memory
// bounds it for 32-bit types, and the issuing of instructions does for narrower ones.
#ifndef ORIEL_GRID_POOL_GRIDWISE_POOL_VOLUMES_H
#define ORIEL_GRID_POOL_GRIDWISE_POOL_VOLUMES_H

#include <oriel/grid/common/dispatch.h>
#include <oriel/grid/pool/tile.h>

namespace oriel {
namespace internal {

struct PoolVolumesTile {
    static constexpr int fetches = 4, finishes = 3;          // the places of a thread
    static constexpr int longest = 9;                        // window along the march
    static constexpr int threads = 512, resident_blocks = 1; // at most
};

struct PoolVolumesTiling : PoolTiling {
    int finishers; // the threads that have finished places
};

template <class T, class Reducer>
using PoolVolumesParams = PoolTileParams<PoolVolumesTiling, T, Reducer>;

// The planes of one place in a step. Cell i has plane i, and if it has two, plane i + 4.
template <class T, class Reducer>
struct Planes {
    typedef Cells<T, Reducer> Ops;
    static constexpr int cells = 4, count = cells * Ops::outputs;
    typedef Part<typename Ops::Cell, cells> Piece;
};

// A thread's fetched places, and their planes on the way from global to shared memory.
template <class Tile, class T, class Reducer>
struct FetchedPlanes {
    typedef Planes<T, Reducer> Step;

    const PoolVolumesParams<T, Reducer> &p;
    const T *lines[Tile::fetches]; // coordinate 0 along the march
    bool is_inside[Tile::fetches];
    Pack<T, 1> taps[Tile::fetches][Step::count];

    ORIEL_DEVICE FetchedPlanes(const PoolVolumesParams<T, Reducer> &params,
                               const TileCorner &corner)
        : p(params) {
        ORIEL_UNROLL
        for (int f = 0; f < Tile::fetches; f++) {
            int rest = number(f);
            is_inside[f] = rest < p.fetched;
            lines[f] = moved(p.input, corner.outermost, p.outermost.input);
            ORIEL_UNROLL
            for (int d = tile_rank - 1; d > bundled; d--) {
                const TileDimension &along = p.dimensions[d];
                const int at =
                    p.maps[d].source(along.axis.start(corner.first_output[d]) +
                                     along.fetched.take_digit(rest) * along.phases.value());
                is_inside[f] &= is_within(at, along.axis.in);
                lines[f] = stepped(lines[f], at, along.steps.input);
            }
        }
        ORIEL_UNROLL
        for (int i = 0; i < Step::count; i++)
            pad(i);
    }

    ORIEL_DEVICE static int number(int f) { return thread_in_block() + f * block_threads(); }

    ORIEL_DEVICE void pad(int plane) {
        const Real<T> fill = p.has_constant ? p.pad_value : p.reducer.padding();
        ORIEL_UNROLL
        for (int f = 0; f < Tile::fetches; f++)
            taps[f][plane] = pack_of<T, 1>(&fill);
    }

    // A place in the padding is never loaded, and so keeps its fill.
    ORIEL_DEVICE void load_plane(int plane, int at, bool exists) {
        ORIEL_UNROLL
        for (int f = 0; f < Tile::fetches; f++)
            load_if(Global(), exists && is_inside[f], taps[f][plane],
                    stepped(lines[f], at, p.dimensions[bundled].steps.input));
    }

    ORIEL_DEVICE void load_from(int first) {
        const int step = p.dimensions[bundled].phases.value();
        const int length = p.dimensions[bundled].axis.in;
        // Given two ways, AMD's compiler waits in the second for the loads of the first.
        if (!stages_through_registers() && first >= 0 &&
            first + (Step::count - 1) * step < length) {
            ORIEL_UNROLL
            for (int i = 0; i < Step::count; i++)
                load_plane(i, first + i * step, true);
            return;
        }
        ORIEL_UNROLL
        for (int i = 0; i < Step::count; i++) {
            const int at = p.maps[bundled].source(first + i * step);
            if (!is_within(at, length))
                pad(i);
            load_plane(i, at, is_within(at, length));
        }
    }

    ORIEL_DEVICE void stage(const typename Step::Ops &ops, typename Step::Piece *buffer) const {
        finish_loads();
        ORIEL_UNROLL
        for (int f = 0; f < Tile::fetches; f++) {
            typename Step::Piece piece;
            ORIEL_UNROLL
            for (int i = 0; i < Step::cells; i++)
                piece.cells[i] = ops.lift(taps[f][i], taps[f][i + Step::count - Step::cells], 0);
            if (number(f) < p.fetched)
                buffer[number(f)] = piece;
        }
    }
};

// A thread's finished places, and their windows that are open along the march.
template <class Tile, class T, class Reducer>
struct OpenWindows {
    typedef Planes<T, Reducer> Step;
    typedef typename Step::Ops Ops;
    typedef typename Step::Piece Piece;
    typedef typename Ops::Cell Cell;
    static constexpr int places = Tile::finishes, cells = Step::cells;

    const PoolVolumesParams<T, Reducer> &p;
    ResultOf<T, Reducer> *lines[places]; // coordinate 0 along the march
    bool is_inside[places];
    int first_taps[places];
    Real<T> divisors[places];
    Cell open[places][Tile::longest - 1]; // window w lacks w + 1 planes
    int next, end, lacking;               // the next output to store, and the planes that it lacks

    ORIEL_DEVICE const TileDimension &march() const { return p.dimensions[bundled]; }

    ORIEL_DEVICE OpenWindows(const PoolVolumesParams<T, Reducer> &params, const TileCorner &corner)
        : p(params), open(), next(corner.first_output[bundled]),
          end(least(next + march().tile_outputs * march().phases.value(), march().axis.out)),
          lacking(march().axis.window) {
        ORIEL_UNROLL
        for (int g = 0; g < places; g++) {
            int rest = thread_in_block() + g * p.finishers;
            const FinishedPlace place(p, corner, rest);
            is_inside[g] = place.is_inside && rest == 0;
            first_taps[g] = place.first_tap;
            divisors[g] = p.divisor_at(place.at);
            lines[g] = moved(p.output, corner.outermost, p.outermost.output);
            ORIEL_UNROLL
            for (int d = bundled + 1; d < tile_rank; d++)
                lines[g] = stepped(lines[g], place.at[d], p.dimensions[d].steps.output);
        }
    }

    // Adds four planes to every window that holds one, and replaces them by the windows that they
    // end. The compiler shares the sums of the planes, of which there are six.
    template <int WINDOW>
    struct Advance {
        ORIEL_DEVICE static void run(const Ops &ops, Cell (&open)[places][Tile::longest - 1],
                                     Piece (&pieces)[places]) {
            ORIEL_UNROLL
            for (int g = 0; g < places; g++) {
                const Piece planes = pieces[g];
                ORIEL_UNROLL
                for (int w = 0; w < WINDOW - 1 + cells; w++) {
                    const int first = most(w - (WINDOW - 1), 0);
                    Cell total = planes.cells[first];
                    ORIEL_UNROLL
                    for (int i = 1; i < cells; i++)
                        if (i > first && i <= w)
                            total = ops.combine(total, planes.cells[i]);
                    if (w < WINDOW - 1)
                        total = ops.combine(open[g][w], total);
                    if (w < cells)
                        pieces[g].cells[w] = total;
                    else
                        open[g][w - cells] = total;
                }
            }
        }
    };

    // Stores the next COUNT outputs of each place, which are its windows from `first` on.
    template <int COUNT>
    ORIEL_DEVICE void store_next(const Ops &ops, const Piece (&windows)[places], int first,
                                 Real<T> taps) {
        const int bytes = march().steps.output, step = march().phases.value();
        ORIEL_UNROLL
        for (int g = 0; g < places; g++) {
            if (!is_inside[g])
                continue;
            ORIEL_UNROLL
            for (int i = 0; i < COUNT; i++)
                store(Global(), stepped(lines[g], next + i * step, bytes),
                      ops.finish(windows[g].cells[first + i], 0, divisors[g] * taps));
        }
        next += COUNT * step;
    }

    // Most steps with a stride of 1 end four whole windows.
    ORIEL_DEVICE bool ends_whole_windows() const {
        const Axis &axis = march().axis;
        const int last = next + (cells - 1) * march().phases.value();
        return axis.stride == 1 && lacking == 1 && last < end &&
               (is_exact<Reducer>() || march().counts_every_tap(next, last));
    }

    ORIEL_DEVICE void store_ended(const Ops &ops, const Piece (&windows)[places]) {
        if (ends_whole_windows())
            return store_next<cells>(ops, windows, 0, p.bundled_taps);
        ORIEL_UNROLL
        for (int i = 0; i < cells; i++) {
            if (--lacking > 0 || next >= end)
                continue;
            store_next<1>(ops, windows, i,
                          !is_exact<Reducer>() && march().divisor_varies
                              ? Real<T>(march().template counted_taps<true>(next))
                              : p.bundled_taps);
            lacking = march().axis.stride;
        }
    }

    ORIEL_DEVICE void add_step(const Ops &ops, const Piece *buffer) {
        Piece gathered[places];
        gather_parts(ops, p, buffer, first_taps, gathered);
        ORIEL_NO_UNROLL
        for (int output = 0; output < Ops::outputs; output++) {
            Piece pieces[places];
            ORIEL_UNROLL
            for (int i = 0; i < places * cells; i++)
                pieces[i / cells].cells[i % cells] =
                    ops.starting_with(gathered[i / cells].cells[i % cells], output);
            dispatch<Advance, 1, Tile::longest>(march().axis.window, ops, open, pieces);
            store_ended(ops, pieces);
        }
    }
};

template <class Tile, class T, class Reducer>
__global__ void ORIEL_LAUNCH_BOUNDS(Tile::threads, Tile::resident_blocks)
    pool_volumes(const PoolVolumesParams<T, Reducer> params) {
    if (!follow_previous_kernel())
        return;
    typedef Planes<T, Reducer> Step;
    typedef typename Step::Piece Piece;
    const auto &p = read_when_needed(params);
    const typename Step::Ops ops(p.reducer);
    const TileCorner corner(p);
    const TileDimension &march = p.dimensions[bundled];

    int plane = march.axis.start(corner.first_output[bundled]);
    FetchedPlanes<Tile, T, Reducer> fetched(p, corner);
    fetched.load_from(plane);
    OpenWindows<Tile, T, Reducer> windows(p, corner);
    const int last_plane =
        march.axis.start(windows.end - 1) + (march.axis.window - 1) * march.axis.dilation;

    // Each write goes to the buffer that is not being read, so one barrier after it is enough.
    int buffer = 0;
    ORIEL_NO_UNROLL
    while (plane <= last_plane) {
        buffer = p.second_buffer - buffer;
        fetched.stage(ops, shared_at<Piece>(buffer));
        plane += Step::count * march.phases.value();
        if (plane <= last_plane)
            fetched.load_from(plane);
        sync_block();
        ORIEL_NO_UNROLL
        for (int i = 0; i < p.pass_count; i++) {
            run_pass<Piece>(ops, p.passes[i], 0, buffer, p.second_buffer - buffer);
            buffer = p.second_buffer - buffer;
            sync_block();
        }
        if (thread_in_block() < p.finishers)
            windows.add_step(ops, shared_at<Piece>(buffer));
    }
}

} // namespace internal
} // namespace oriel

#endif
