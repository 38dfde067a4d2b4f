// Internal. The instances for convolutions with one input channel in a group, and `naive`. Each
// tile's figures were the fastest of those tried on an H100.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_TABLE_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_TABLE_H

#include <oriel/device/conv_fwd/filter/conv_channels.h>
#include <oriel/device/conv_fwd/filter/conv_direct.h>
#include <oriel/device/conv_fwd/filter/conv_dot.h>
#include <oriel/device/conv_fwd/filter/conv_lines.h>
#include <oriel/device/conv_fwd/filter/conv_march.h>
#include <oriel/device/conv_fwd/filter/conv_sheets.h>
#include <oriel/device/conv_fwd/filter/separable_table.h>
#include <oriel/device/core/march_tiles.h>
#include <oriel/device/core/naive.h>
#include <oriel/device/core/table.h>

namespace oriel {
namespace internal {

// These take every filter. A thread's run should divide the length of an axis, or nearly.
template <class T, class Epilogue>
struct LinesTable {
    static constexpr bool tuned = is_tuned<T>(), narrow = sizeof(Real<T>) == 4;

    struct Short : LinesTile {
        static constexpr int run = 8, batch = 12, threads = narrow ? 512 : 384;
        static constexpr bool can_split = tuned;
    };
    struct Middle : LinesTile { // Widening signed bytes takes more registers.
        static constexpr int batch =
            dtype_of(static_cast<const T *>(nullptr)) == ORIEL_I8 ? 16 : 20;
    };
    struct Long : LinesTile {
        static constexpr int run = 32, threads = 384;
    };

    // clang-format off
    typedef Table<
        If<tuned,  ConvLinesMethod<Long, T, Epilogue>>,
        If<narrow, ConvLinesMethod<Middle, T, Epilogue>>,
        ConvLinesMethod<Short, T, Epilogue>
    > Rows;
    // clang-format on
};

template <class T, class Epilogue>
using LinesRows = typename LinesTable<T, Epilogue>::Rows;

template <class T, class Epilogue>
struct FilterTable {
    static constexpr int wide = full_pack<T>();
    static constexpr bool tuned = is_tuned<T>(), half = tuned && sizeof(T) == 2;
    static constexpr bool real = !is_small_integer<T>();

    // ---- Channels first, aligned rows: a thread takes one or two 16-byte loads from each row.
    struct Image3 : Square<3> {
        static constexpr int columns = wide, rows = 4, resident_blocks = 4;
    };
    struct Image5 : Square<5> {
        static constexpr int columns = wide, rows = 32 / wide, resident_blocks = 3;
    };
    struct Image7 : Square<7> {
        static constexpr int columns = 8, rows = 1, run = 0, resident_blocks = 4;
        static constexpr bool down_rows = true;
    };
    struct Volume3 : Cube<3> {
        static constexpr int columns = wide, rows = 16 / wide, run = half ? 0 : 4,
                             resident_blocks = half ? 4 : 3;
    };
    struct Volume5 : Cube<5> {
        static constexpr int columns = wide, rows = half ? 1 : 3, run = 0,
                             resident_blocks = half ? 4 : 3;
    };
    struct Volume7 : Cube<7> {
        static constexpr int columns = 8, rows = 1, run = 0, resident_blocks = 2;
    };
    struct ImageDown3 : Square<3, 2> {
        static constexpr int columns = wide / 2, rows = 4, resident_blocks = 4;
    };
    struct VolumeDown3 : Cube<3, 2> {
        static constexpr int columns = wide / 2, rows = 2, resident_blocks = 4;
    };

    // ---- Any pitch, alignment and padding.
    struct AnyImage3 : Square<3> {
        static constexpr int columns = 2, rows = 4, resident_blocks = 6;
    };
    struct AnyImage5 : Square<5> {
        static constexpr int columns = 2, rows = 8, resident_blocks = 3;
    };
    struct AnyImageDown5 : Square<5, 2> {
        static constexpr int columns = 2, rows = 4, resident_blocks = 3;
    };
    struct AnyImageDown3 : Square<3, 2> {
        static constexpr int columns = 2, rows = 4, resident_blocks = 4;
    };
    struct AnyVolume3 : Cube<3> {
        static constexpr int columns = 2, rows = 4, run = 0, resident_blocks = 4;
    };
    struct AnyVolume5 : Cube<5> {
        static constexpr int columns = 4, rows = 2, run = 0, resident_blocks = 3;
    };
    struct AnyVolumeDown3 : Cube<3, 2> {
        static constexpr int columns = 1, rows = 4, resident_blocks = 4;
    };
    struct MappedVolumeDown3 : AnyVolumeDown3 { // a boundary takes registers
        static constexpr int resident_blocks = 3;
    };

    // ---- Small planes. Networks make them 7, 14 and 28 wide.
    struct SmallVolume3 : Cube<3> {
        static constexpr int columns = 7, rows = 1, threads = 64, resident_blocks = 8;
        static constexpr bool staged = true;
    };
    struct SmallImage7 : Square<7> {
        static constexpr int columns = 7, rows = 1, threads = 64, resident_blocks = 6;
        static constexpr bool staged = true, down_rows = true;
    };

    // ---- Channels last. Each lane has filters of its own, which limits it to 4 bytes of channels.
    struct LastImage3 : Square<3> {
        static constexpr int channels = wide / 4, columns = 4, rows = 4, resident_blocks = 4;
    };
    struct TallImage3 : LastImage3 {
        static constexpr int rows = 8, resident_blocks = 3;
    };
    struct LastRows3 : Square<3> {
        static constexpr int channels = 2, columns = 7, rows = 1, run = 8, resident_blocks = 4;
        static constexpr bool down_rows = true;
    };
    struct LastImageDown3 : Square<3, 2> {
        static constexpr int channels = wide / 4, columns = 2, rows = 4,
                             resident_blocks = half ? 5 : 6;
    };
    struct WideImageDown3 : Square<3, 2> { // for more channels than a block of that one covers
        static constexpr int channels = 4, columns = 4, rows = 2, resident_blocks = 3;
    };
    struct LastRows5 : Square<5> {
        static constexpr int channels = 2, columns = 6, rows = 1, run = 0, resident_blocks = 3;
        static constexpr bool down_rows = true;
    };
    struct LastRowsDown5 : LastRows5 {
        static constexpr int stride = 2, columns = 4;
    };
    struct LastImage7 : Square<7> {
        static constexpr int channels = 1, columns = 7, rows = 1, run = 0, resident_blocks = 3;
        static constexpr bool down_rows = true;
    };
    struct LastVolume3 : Cube<3> {
        static constexpr int channels = wide / 4, columns = 4, rows = 2, run = 0,
                             resident_blocks = half ? 2 : 3;
    };
    struct LastVolumeDown3 : Cube<3, 2> {
        static constexpr int channels = wide / 4, columns = 2, rows = 2, run = 0,
                             resident_blocks = half ? 3 : 4;
    };

    // ---- Any window. A thread's run should divide the length of an axis, or nearly.
    struct Channels : ChannelsTile {
        static constexpr int channels = wide / 2, resident_blocks = half ? 2 : 3;
    };
    struct ShortChannels : Channels {
        static constexpr int run = 7;
    };
    struct MappedChannels : Bounded<Channels> { // a go's sources take registers
        static constexpr int longest = 5, threads = half ? 256 : 320, resident_blocks = 2;
    };
    struct LongDirect : DirectConvTile {
        static constexpr int run = 8;
    };
    struct ShortDirect : DirectConvTile {
        static constexpr int resident_blocks = tuned ? 2 : 1;
    };
    struct LongSheets : SheetsTile {
        static constexpr int run = 20, open = 3;
    };
    struct DeepSheets : SheetsTile {
        static constexpr int run = 12, open = 5;
    };
    typedef typename LinesTable<T, Epilogue>::Short ShortLines;

    template <class Tile>
    using Marching = ConvMarchMethod<Tile, T, Epilogue>;

    // In the order of preference (selection.h). Filters without padding are nearly always f32.
    // Only the marches that a boundary would otherwise slow the most have a Bounded twin.
    // clang-format off
    typedef Table<
        If<tuned,          Marching<Same<Image3, wide>>>,
        If<tuned,          Marching<Same<Image5, wide>>>,
        If<tuned,          Marching<Same<Image7, wide>>>,
        If<tuned,          Marching<Same<Volume3, wide>>>,
        If<tuned,          Marching<Same<Volume5, wide>>>,
        If<tuned,          Marching<Same<ImageDown3, wide>>>,
        If<tuned,          Marching<Same<VolumeDown3, wide>>>,
        If<tuned && !half, Marching<Valid<Image3, wide>>>,
        If<tuned && !half, Marching<Valid<Image5, wide>>>,
        If<tuned && !half, Marching<Valid<Image7, wide>>>,
        If<tuned && !half, Marching<Valid<Volume3, wide>>>,
        If<tuned && !half, Marching<Valid<Volume5, wide>>>,
        If<tuned && !half, Marching<Valid<Volume7, wide>>>,
        If<tuned,          Marching<SmallVolume3>>,
        If<tuned,          Marching<SmallImage7>>,
        If<half,           Marching<TallImage3>>,
        If<half,           Marching<LastRows3>>,
        If<tuned,          Marching<LastImage3>>,
        If<tuned,          Marching<LastImageDown3>>,
        If<half,           Marching<WideImageDown3>>,
        If<half,           Marching<LastRows5>>,
        If<half,           Marching<LastRowsDown5>>,
        If<tuned,          Marching<LastImage7>>,
        If<tuned,          Marching<LastVolume3>>,
        If<tuned,          Marching<LastVolumeDown3>>,
        If<tuned,          Marching<AnyImage3>>,
        If<tuned,          Marching<AnyImage5>>,
        If<tuned,          Marching<AnyImageDown3>>,
        If<tuned,          Marching<AnyImageDown5>>,
        If<tuned,          Marching<AnyVolume3>>,
        If<tuned && !half, Marching<AnyVolume5>>,
        If<tuned,          Marching<AnyVolumeDown3>>,
        If<tuned,          Marching<Bounded<Same<Image3, wide>>>>,
        If<tuned,          Marching<Bounded<Same<Volume3, wide>>>>,
        If<half,           Marching<Bounded<Same<VolumeDown3, wide>>>>,
        If<tuned,          Marching<Bounded<LastVolume3>>>,
        If<tuned,          Marching<Bounded<AnyImage3>>>,
        If<tuned,          Marching<Bounded<AnyVolume3>>>,
        If<tuned,          Marching<Bounded<MappedVolumeDown3>>>,
        If<tuned,          ConvChannelsMethod<Channels, T, Epilogue>>,
        If<tuned,          ConvChannelsMethod<ShortChannels, T, Epilogue>>,
        If<tuned,          ConvChannelsMethod<MappedChannels, T, Epilogue>>,
        If<tuned && !half, ConvDotMethod<DotTile, T, Epilogue>>,
        If<tuned,          ConvDirectMethod<LongDirect, T, Epilogue>>,
        If<real,           ConvDirectMethod<ShortDirect, T, Epilogue>>,
        If<tuned,          ConvDirectMethod<Bounded<ShortDirect>, T, Epilogue>>,
        If<tuned,          ConvSheetsMethod<LongSheets, T, Epilogue>>,
        If<tuned,          ConvSheetsMethod<SheetsTile, T, Epilogue>>,
        If<tuned && !half, ConvSheetsMethod<DeepSheets, T, Epilogue>>,
        LinesRows<T, Epilogue>,
        If<tuned,          ConvLinesMethod<ShortLines, T, Epilogue, true>>,
        Naive<Convolution<T, Epilogue, int64_t>>
    > Rows;
    // clang-format on

    typedef SeparableTable<LinesRows, T, Epilogue> SeparableRows;
};

template <class T, class Epilogue = Activation<Real<T>>>
oriel_instance_list filter_instances(bool is_separable) {
    typedef FilterTable<T, Epilogue> Filters;
    return is_separable ? instances_of<typename Filters::SeparableRows>()
                        : instances_of<typename Filters::Rows>();
}

} // namespace internal
} // namespace oriel

#endif
