// Internal. The pooling instances. Each tile's figures were the fastest of those tried on an H100.
#ifndef ORIEL_DEVICE_POOL_FWD_TABLE_H
#define ORIEL_DEVICE_POOL_FWD_TABLE_H

#include <oriel/device/core/march_tiles.h>
#include <oriel/device/core/naive.h>
#include <oriel/device/core/table.h>
#include <oriel/device/pool_fwd/pool_direct.h>
#include <oriel/device/pool_fwd/pool_gather.h>
#include <oriel/device/pool_fwd/pool_march.h>
#include <oriel/device/pool_fwd/pool_rows.h>
#include <oriel/device/pool_fwd/pool_taps.h>
#include <oriel/device/pool_fwd/pool_two_passes.h>
#include <oriel/device/pool_fwd/pool_volumes.h>

namespace oriel {
namespace internal {

template <class T, class Reducer>
struct PoolTable {
    static constexpr int wide = full_pack<T>();
    static constexpr bool tuned = is_tuned<T>(), half = sizeof(T) == 2;
    // Without indices. They double the registers that a partial result takes.
    static constexpr bool plain = !has_indices<Reducer>();
    static constexpr bool widens = sizeof(ResultOf<T, Reducer>) > sizeof(T),
                          labels = dtype_of(static_cast<const T *>(nullptr)) == ORIEL_I32;

    // ---- Channels first, aligned rows: a thread takes one 16-byte load from each row.
    struct Halving : Cube<2, 2> {
        static constexpr int columns = wide / 2, rows = 2, resident_blocks = 6;
    };
    struct Stem : Cube<3, 2> {
        static constexpr int columns = wide / 2, rows = plain ? 2 : 1,
                             run = half || !plain ? 16 : 1, resident_blocks = 5;
    };
    struct Smooth : Cube<3> {
        static constexpr int columns = 4, rows = half ? 4 : 2, run = half ? 8 : 4,
                             resident_blocks = half ? 4 : 5;
    };
    struct MappedSmooth : Smooth { // a boundary takes registers
        static constexpr int resident_blocks = Smooth::resident_blocks - 1;
    };
    struct FlatSmooth : Square<3> {
        static constexpr int columns = wide, rows = 4, resident_blocks = 4;
    };
    struct Pyramid : Square<5> {
        static constexpr int columns = 4, rows = 4, resident_blocks = 4;
    };

    // ---- Any pitch, alignment and padding.
    struct AnyStem : Cube<3, 2> {
        static constexpr int columns = half ? 2 : 1, rows = 4, resident_blocks = 4;
    };
    struct AnySmooth : Cube<3> {
        static constexpr int columns = plain ? 2 : 1, rows = 4, run = half ? 16 : 4,
                             resident_blocks = 4;
    };

    // ---- Small planes. Networks make them 7, 14 and 28 high.
    struct SmallSmooth : Cube<3> {
        static constexpr int rows = 7, run = 8, resident_blocks = 4;
        static constexpr bool staged = true;
    };
    struct SmallSmoothPairs : SmallSmooth {
        static constexpr int columns = 2;
    };
    struct SmallPyramid : Square<5> {
        static constexpr int rows = 7, resident_blocks = 4;
        static constexpr bool staged = true;
    };

    // ---- Channels last.
    struct LastStem : Cube<3, 2> {
        static constexpr int channels = wide, columns = 2, rows = 1, resident_blocks = 3;
    };
    struct LastSmooth : Cube<3> {
        static constexpr int channels = 4, columns = 2, rows = 2, run = 8,
                             resident_blocks = half ? 4 : 3;
    };

    // ---- Any window.
    struct GatherRows : GatherTile {
        static constexpr int pack = wide;
    };
    struct GatherOneRow : GatherRows { // as a global window is, once its axes are joined
        static constexpr int outer = ORIEL_W, resident_blocks = 6; // 8 would spill registers
    };
    struct GatherChannels : GatherTile {
        static constexpr int channels = least(int(wide), 8);
        // Left to itself, ptxas spills a sum.
        static constexpr int resident_blocks = tuned && !is_exact<Reducer>() ? 4 : 0;
    };

    template <class Tile>
    struct Adaptive : Tile {
        static constexpr bool adaptive = true;
    };

    // ---- Any window, one axis at a time. Each has the most threads whose registers do not spill.
    // A compact partial result takes one register, or for a pair of narrow values half of one.
    static constexpr bool exact = is_exact<Reducer>(),
                          compact = sizeof(typename Cells<T, Reducer>::Cell) == 4;
    static constexpr bool in_pairs = Cells<T, Reducer>::outputs == 2;
    static constexpr bool packs = compact && sizeof(T) > 1 && !widens && !labels;

    struct BytePairs : SeparableTile {
        static constexpr int bundle = 16, batch = 1;
    };
    struct ShortPairs : SeparableTile {
        static constexpr int batch = 1;
    };
    struct ExactWords : SeparableTile {
        static constexpr int batch = 1, threads = 576;
    };
    struct Sums : SeparableTile {
        static constexpr int batch = half || widens ? 1 : 2, threads = half || widens ? 512 : 384;
    };
    struct Bulky : SeparableTile { // for partial results that are not compact
        static constexpr int bundle = 4, batch = 1,
                             threads = sizeof(Real<T>) == 8 ? 384
                                       : exact && tuned     ? 640
                                                            : 512;
    };
    template <bool WANTED, class First, class Second>
    using Either = typename Choose<WANTED, First, Second>::Type;

    // The usual tile for this type and reducer. It loads single elements.
    typedef Either<sizeof(T) == 1, BytePairs, Either<tuned, SeparableTile, ShortPairs>> Pairs;
    typedef Either<!compact, Bulky, Either<in_pairs, Pairs, Either<exact, ExactWords, Sums>>>
        Single;

    struct BoundedSingle : Bounded<Single> {
        static constexpr int batch = in_pairs ? 1 : +Single::batch,
                             threads = plain ? +Single::threads : least(+Single::threads, 512);
    };

    // Fewer loads for each output, and fewer waits for them, where a window is long.
    static constexpr bool slides_far = compact && exact;
    struct Long : SeparableTile {
        static constexpr int bundle = 16, batch = 1, longest = 15, threads = 384;
    };

    struct LongSums : Long {
        static constexpr int threads = 320;
    };

    // For windows that shared memory cannot hold, where two passes cannot serve. It takes any
    // boundary.
    struct Banded : Either<slides_far, Long, Single> {
        static constexpr int batch = 1, threads = sizeof(Real<T>) == 8      ? 256
                                                  : slides_far && !in_pairs ? 320
                                                                            : 384;
        static constexpr bool banded = true, bounded = true;
    };

    // Mostly for channels last: a thread takes a pack of channels as one element.
    struct Packs : SeparableTile {
        static constexpr int pack = in_pairs ? 8 : 4, bundle = 4, batch = 1, longest = 5,
                             threads = tuned ? 512 : 448;
    };

    // ---- Any window, by a block that marches. Pairs load twice as many planes at once.
    static constexpr bool marches = compact && !labels;
    struct ShortMarch : PoolVolumesTile {
        static constexpr int finishes = 3, longest = in_pairs ? 9 : 11;
    };
    struct LongMarch : PoolVolumesTile {
        static constexpr int fetches = in_pairs ? 3 : 4, finishes = 2, longest = 21;
    };

    // ---- Few taps, straight from global memory.
    static constexpr bool lists = tuned || in_pairs, packs_taps = packs || !plain;
    struct FewOutputs : TapsTile {
        static constexpr int bundle = in_pairs ? 2 : 1, batch = 8, resident_blocks = 6;
    };
    struct TapsOfPacks : TapsTile { // Two indices of i64 fill an access.
        static constexpr int pack = plain ? +wide : 2, bundle = plain ? 2 : 4,
                             batch = plain ? 3 : 2;
    };

    // Only a built-in reducer's partial results are known to be numbers that a tensor can hold.
    static constexpr bool can_pause = plain && ReducerTraits<Reducer>::is_built_in;

    static constexpr bool has_packs = tuned || (plain && !widens); // for pool_gather

    template <class Tile>
    using Direct = PoolDirectMethod<Tile, T, Reducer>;
    template <class Tile>
    using Marching = PoolMarchMethod<Tile, T, Reducer>;
    template <class Tile>
    using Gathering = PoolGatherMethod<Tile, T, Reducer>;
    template <class Tile>
    using Listing = PoolTapsMethod<Tile, T, Reducer>;
    template <class Tile>
    using Separable = PoolSeparableMethod<Tile, T, Reducer>;
    template <class Tile>
    using Volumes = PoolVolumesMethod<Tile, T, Reducer>;

    // The passes of a 16-bit sum are kernels of their own, so they have fewer tiles.
    typedef PoolTwoPassesMethod<
        T, Reducer, Single, Either<slides_far, Long, Either<compact && tuned, LongSums, Single>>,
        Either<packs, Packs, Single>, BoundedSingle,
        Either<packs && tuned && (exact || !half), Bounded<Packs>, BoundedSingle>>
        TwoPasses;

    // These take up to 1536 of the 4096 bytes of a kernel's parameters, which the reducer shares.
    // clang-format off
    typedef Table<
        If<lists && packs_taps,            Listing<TapsOfPacks>>,
        If<lists,                          Listing<TapsTile>>,
        If<lists,                          Listing<FewOutputs>>,
        If<packs,                          Separable<Packs>>,
        If<slides_far,                     Separable<Long>>,
        If<compact && !exact && tuned,     Separable<LongSums>>,
        Separable<Single>,
        If<packs && tuned,                 Separable<Bounded<Packs>>>,
        Separable<BoundedSingle>,
        Separable<Banded>,
        If<marches,                        Volumes<ShortMarch>>,
        If<marches,                        Volumes<LongMarch>>,
        If<can_pause,                      TwoPasses>
    > LongParameters;

    // In the order of preference (selection.h).
    typedef Table<
        If<tuned && plain,                 Direct<DirectTile<2>>>,
        If<tuned && plain,                 Direct<DirectTile<1>>>,
        If<tuned && plain,                 Marching<Valid<Halving, wide>>>,
        If<tuned,                          Marching<Same<Stem, wide>>>,
        If<tuned && plain,                 Marching<LastStem>>,
        If<tuned && plain,                 Marching<Valid<Stem, wide>>>,
        If<tuned && plain && !half,        Marching<Valid<FlatSmooth, wide>>>,
        If<tuned && plain,                 Marching<Same<FlatSmooth, wide>>>,
        If<tuned && plain,                 Marching<Same<Pyramid, 4>>>,
        If<tuned && plain,                 Marching<LastSmooth>>,
        If<tuned && plain,                 Marching<Same<Smooth, 4>>>,
        If<tuned && plain && half,         Marching<Same<SmallSmoothPairs, 2>>>,
        If<tuned && plain,                 Marching<SmallSmooth>>,
        If<tuned && plain,                 Marching<SmallPyramid>>,
        If<tuned && plain,                 Marching<AnyStem>>,
        If<tuned,                          Marching<AnySmooth>>,
        If<tuned && plain,                 Marching<Bounded<Same<Stem, wide>>>>,
        If<tuned && plain,                 Marching<Bounded<Same<FlatSmooth, wide>>>>,
        If<tuned && plain,                 Marching<Bounded<Same<MappedSmooth, 4>>>>,
        If<tuned && plain,                 Gathering<GatherOneRow>>,
        If<tuned,                          Gathering<GatherRows>>,
        If<has_packs,                      Gathering<GatherChannels>>,
        Gathering<GatherTile>,
        If<tuned && plain,                 Gathering<Adaptive<GatherChannels>>>,
        Gathering<Adaptive<GatherTile>>,
        If<tuned,                          PoolRowsMethod<T, Reducer>>,
        If<sizeof(Reducer) <= 2560,        LongParameters>,
        Naive<Pooling<T, Reducer, int64_t>>
    > Rows;
    // clang-format on
};

// The library's instances for one type. Labels have no sums.
template <class T>
oriel_instance_list pool_instances(oriel_reducer reducer) {
    switch (reducer) {
    case ORIEL_REDUCER_MINMAX:
        return instances_of<typename PoolTable<T, MinMax<Real<T>>>::Rows>();
    case ORIEL_REDUCER_MINMAX_INDICES:
        return instances_of<typename PoolTable<T, MinMaxIndices<Real<T>>>::Rows>();
    case ORIEL_REDUCER_SUM:
        break;
    }
    typedef PoolTable<T, Sum<Real<T>>> Sums;
    return instances_of<If<!Sums::labels, typename Sums::Rows>>();
}

} // namespace internal
} // namespace oriel

#endif
