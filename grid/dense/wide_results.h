// Internal. Turns a warpgroup's sums in gridwise_conv_wide_sm90.h into outputs. They go to a tray
// that is laid out as a box of the output, which TMA stores. A residual comes to that tray while
// the box is multiplied.
#ifndef ORIEL_GRID_DENSE_WIDE_RESULTS_H
#define ORIEL_GRID_DENSE_WIDE_RESULTS_H

#include <oriel/grid/common/dispatch.h>
#include <oriel/grid/dense/wide.h>

namespace oriel {
namespace internal {

ORIEL_DEVICE uint32_t residual_barrier(int warpgroup) {
    return shared_address(shared_at<char>(2 * WideTile::pipeline_barrier_bytes + 8 * warpgroup));
}

// A lane's sums are in this channel of its warpgroup's, and in the eighth after it.
ORIEL_DEVICE unsigned first_channel_of(unsigned member) {
    return member / hopper_wave_size * 16 + member % hopper_wave_size / 4;
}

// A lane's view of a tray, which it reads and writes a matrix tile at a time.
template <class T, bool IS_FIRST, bool IS_16_BIT = sizeof(T) == 2>
class WideTray {
  public:
    // In each matrix tile, a lane gives the address of one slice.
    ORIEL_DEVICE WideTray(Slice<T> *tray, unsigned member, int /*panel_pitch*/) {
        const unsigned channels = member / hopper_wave_size * 2 + member / 8 % 2;
        const unsigned places = member / 16 % 2;
        row = tray + ((IS_FIRST ? channels : places) * 8 + member % 8) * WideTile::row_slices;
        slice = (IS_FIRST ? places : channels) ^ member % 8;
    }

    ORIEL_DEVICE void add_to(float *sums, int tile) const {
        Pack<T, tile_sums> held;
        if (IS_FIRST)
            load_matrices<T>(held.words, at(tile));
        else
            load_transposed_matrices<T>(held.words, at(tile));
        ORIEL_UNROLL
        for (int i = 0; i < tile_sums; i++)
            sums[i] += held[i];
    }

    ORIEL_DEVICE void put(const float *sums, int tile) const {
        store_matrices<!IS_FIRST>(at(tile), pack_of<T, tile_sums>(sums).words);
    }

  private:
    Slice<T> *row;
    unsigned slice;

    ORIEL_DEVICE Slice<T> *at(int tile) const {
        constexpr int across = IS_FIRST ? row_elements<T>() / tile_columns : 1;
        constexpr int rows = IS_FIRST ? WideTile::warpgroup_channels : tile_columns;
        return row + tile / across * rows * WideTile::row_slices + (slice ^ tile % across * 2);
    }
};

template <class T, bool IS_FIRST>
class WideTray<T, IS_FIRST, false> {
  public:
    ORIEL_DEVICE WideTray(Slice<T> *tray, unsigned member, int panel_pitch) {
        const unsigned channel = first_channel_of(member), place = member % 4 * 2;
        row = reinterpret_cast<T *>(tray) +
              (IS_FIRST ? channel * depth : place * depth + channel / depth * (panel_pitch / 4));
        word = IS_FIRST ? place ^ channel % 8 * 4 : channel % depth ^ place * 4;
    }

    ORIEL_DEVICE void add_to(float *sums, int tile) const {
        ORIEL_UNROLL
        for (int i = 0; i < tile_sums; i += width) {
            const Pack<T, width> held = load<width>(Shared(), at(tile, i));
            ORIEL_UNROLL
            for (int j = 0; j < width; j++)
                sums[i + j] += held[j];
        }
    }

    ORIEL_DEVICE void put(const float *sums, int tile) const {
        ORIEL_UNROLL
        for (int i = 0; i < tile_sums; i += width)
            store_packs<width, width>(Shared(), at(tile, i), sums + i);
    }

  private:
    static constexpr int depth = row_elements<T>(), width = IS_FIRST ? 2 : 1;
    T *row;
    unsigned word;

    ORIEL_DEVICE T *at(int tile, int i) const {
        const int place = tile * tile_columns + i / 4 * 8 + i % 2, channel = i / 2 % 2 * 8;
        return IS_FIRST ? row + (place / depth * WideTile::warpgroup_channels + channel) * depth +
                              (word ^ place % depth)
                        : row + place * depth + (word ^ i % 4 * 4);
    }
};

template <class T, class Params>
class WideResults {
  public:
    static constexpr int tiles = WideTile::most_places(sizeof(T)) / tile_columns;
    typedef float Sums[tiles * tile_sums];

    ORIEL_DEVICE WideResults(const Params &params, int own_warpgroup)
        : p(params), warpgroup(own_warpgroup), parity(0), affines() {}

    // Starts the loads that the results of a box need.
    ORIEL_DEVICE void prepare(const Place &box) {
        ORIEL_UNROLL
        for (int i = 0; i < 2; i++) {
            const int channel =
                least(box.channel + int(first_channel_of(member())) + 8 * i, p.out_channels - 1);
            affines[i] = p.stage.is_long ? p.stage.affine_of(channel)
                                         : Affine{1, p.stage.initial_sum(channel)};
        }
        if (p.stage.residual && member() == 0)
            fetch_residual(box);
    }

    ORIEL_DEVICE void store(const Place &box, Sums &sums) {
        p.groups.template keep_apart<tiles * tile_sums>(box, sums, [](int i) {
            return WideCell{int(first_channel_of(member())) + i / 2 % 2 * 8,
                            i / 4 * 8 + int(member() % 4 * 2) + i % 2};
        });
        wait_tma_stores();
        sync_some<warpgroup_threads>(1 + warpgroup); // The last box has left the tray.
        if (p.stage.residual) {
            wait_at(residual_barrier(warpgroup), parity);
            parity ^= 1;
        }
        if (is_rectifier(p.stage.epilogue))
            put_batches(sums);
        else
            put_tiles(sums);
        publish_shared_writes();
        sync_some<warpgroup_threads>(1 + warpgroup);
        if (member() == 0)
            each_panel_of(box, [&](uint32_t from, const Corner &corner) {
                tma_store(p.output, corner, from);
            });
    }

  private:
    typedef typename Params::Stage::Affine Affine;

    // A batch is as many places as a row has elements. A small box skips whole ones.
    static constexpr int batch_tiles = row_elements<T>() / tile_columns;

    const Params &p;
    int warpgroup;
    uint32_t parity; // of the residual's barrier
    Affine affines[2];

    ORIEL_DEVICE static unsigned member() { return threadIdx.x % unsigned(warpgroup_threads); }
    ORIEL_DEVICE Slice<T> *tray() const { return PipelineState{warpgroup, 0}.contents<T>(p.trays); }

    template <class Copy>
    ORIEL_DEVICE void each_panel_of(const Place &box, const Copy &copy) const {
        each_panel<T>(p.output_panels, shared_address(tray()), corner_of(box, p.has_channels_first),
                      copy);
    }

    ORIEL_DEVICE void fetch_residual(const Place &box) const {
        const uint32_t barrier = residual_barrier(warpgroup);
        wait_tma_stores();
        arrive_expecting(barrier, p.output_panels.bytes);
        each_panel_of(box, [&](uint32_t to, const Corner &corner) {
            tma_load(to, p.residual, corner, barrier);
        });
    }

    enum Use { ADD, PUT };

    template <Use USE, int TILES, bool IS_FIRST>
    ORIEL_DEVICE void use_tray_as(float *values, int first) const {
        const WideTray<T, IS_FIRST> view(tray(), member(), p.output_panels.pitch);
        ORIEL_UNROLL
        for (int i = 0; i < TILES; i++) {
            const bool exists = IS_FIRST || i == 0 || (first + i) * tile_columns < p.places;
            if (exists && USE == ADD)
                view.add_to(values + i * tile_sums, first + i);
            else if (exists)
                view.put(values + i * tile_sums, first + i);
        }
    }

    template <Use USE, int TILES>
    ORIEL_DEVICE void use_tray(float *values, int first) const {
        if (p.has_channels_first)
            use_tray_as<USE, TILES, true>(values, first);
        else
            use_tray_as<USE, TILES, false>(values, first);
    }

    template <int TILES>
    ORIEL_DEVICE void scale_and_add(float *values, int first) const {
        ORIEL_UNROLL
        for (int i = 0; i < TILES * tile_sums; i++)
            values[i] = affines[i / 2 % 2](values[i]);
        if (p.stage.residual)
            use_tray<ADD, TILES>(values, first);
    }

    ORIEL_DEVICE void put_batches(Sums &sums) const {
        ORIEL_UNROLL
        for (int first = 0; first < tiles; first += batch_tiles) {
            if (first > 0 && first * tile_columns >= p.places)
                return;
            float *values = sums + first * tile_sums;
            scale_and_add<batch_tiles>(values, first);
            p.stage.template finish_briefly<batch_tiles * tile_sums>(values);
            use_tray<PUT, batch_tiles>(values, first);
        }
    }

    template <int TILE>
    struct Take {
        ORIEL_DEVICE static void run(const Sums &sums, float *values) {
            ORIEL_UNROLL
            for (int i = 0; i < tile_sums; i++)
                values[i] = sums[TILE * tile_sums + i];
            keep_branch<TILE>();
        }
    };

    // A loop, so that there is only one copy of a long activation.
    ORIEL_DEVICE void put_tiles(const Sums &sums) const {
        ORIEL_NO_UNROLL
        for (int tile = 0; tile * tile_columns < p.places; tile++) {
            float values[tile_sums];
            dispatch<Take, 0, tiles - 1>(tile, sums, values);
            scale_and_add<1>(values, tile);
            p.stage.template finish<tile_sums>(values, nullptr);
            use_tray<PUT, 1>(values, tile);
        }
    }
};

} // namespace internal
} // namespace oriel

#endif
