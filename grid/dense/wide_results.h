// Internal. Turns a warpgroup's sums in gridwise_conv_wide_sm90.h into outputs. They go to a tray
// that is laid out as a box of the output, which TMA stores. A residual comes to that tray while
// the box is multiplied.
#ifndef ORIEL_GRID_DENSE_WIDE_RESULTS_H
#define ORIEL_GRID_DENSE_WIDE_RESULTS_H

#include <oriel/grid/dense/wide.h>

namespace oriel {
namespace internal {

// Its barrier follows those of the pipeline.
ORIEL_DEVICE uint32_t residual_barrier(int warpgroup) {
    return PipelineState{Pipeline::most_slots + warpgroup, 0}.full_barrier();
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
        constexpr int across = IS_FIRST ? WideTile::row_places / tile_columns : 1;
        constexpr int rows = IS_FIRST ? WideTile::warpgroup_channels : tile_columns;
        return row + tile / across * rows * WideTile::row_slices + (slice ^ tile % across * 2);
    }
};

template <class T, bool IS_FIRST>
class WideTray<T, IS_FIRST, false> {
  public:
    ORIEL_DEVICE WideTray(Slice<T> *tray, unsigned member, int panel_pitch) {
        const unsigned channel = first_channel_of(member), place = member % 4 * 2;
        row = reinterpret_cast<T *>(tray + place * WideTile::row_slices) +
              channel / depth * (panel_pitch / 4);
        word = channel % depth ^ place * 4;
    }

    ORIEL_DEVICE void add_to(float *sums, int tile) const {
        ORIEL_UNROLL
        for (int i = 0; i < tile_sums; i++)
            sums[i] += load_one(Shared(), at(tile, i));
    }

    ORIEL_DEVICE void put(const float *sums, int tile) const {
        ORIEL_UNROLL
        for (int i = 0; i < tile_sums; i++)
            store_one(Shared(), at(tile, i), sums[i]);
    }

  private:
    static constexpr int depth = tma_row_bytes / 4;
    T *row;
    unsigned word;

    ORIEL_DEVICE T *at(int tile, int i) const {
        return row + (tile * tile_columns + i / 4 * 8 + i % 2) * depth + (word ^ i % 4 * 4);
    }
};

template <class T, class Epilogue>
class WideResults {
  public:
    static constexpr int tiles = WideTile::most_places(sizeof(T)) / tile_columns;
    typedef float Sums[tiles * tile_sums];

    ORIEL_DEVICE WideResults(const WideParams<T, Epilogue> &params, int own_warpgroup)
        : p(params), warpgroup(own_warpgroup), parity(0), affines() {}

    // Starts the loads that the results of a box need.
    ORIEL_DEVICE void prepare(const Place &box) {
        ORIEL_UNROLL
        for (int i = 0; i < 2; i++) {
            const int channel =
                least(box.channel + int(first_channel_of(member())) + 8 * i, p.out_channels - 1);
            affines[i] =
                p.op.is_long ? p.op.affine_of(channel) : Affine{1, p.op.initial_sum(channel)};
        }
        if (p.op.residual && member() == 0)
            fetch_residual(box);
    }

    ORIEL_DEVICE void store(const Place &box, Sums &sums) {
        wait_tma_stores();
        sync_some<warpgroup_threads>(1 + warpgroup); // The last box has left the tray.
        ORIEL_UNROLL
        for (int i = 0; i < tiles * tile_sums; i++)
            sums[i] = affines[i / 2 % 2](sums[i]);
        if (p.op.residual) {
            wait_at(residual_barrier(warpgroup), parity);
            parity ^= 1;
            each_tile<ADD>(sums);
        }
        activate(sums);
        each_tile<PUT>(sums);
        publish_shared_writes();
        sync_some<warpgroup_threads>(1 + warpgroup);
        if (member() == 0)
            each_panel(
                p.output_panels, tray(), corner_of(box, p.is_first()),
                [&](uint32_t from, const Corner &corner) { tma_store(p.output, corner, from); });
    }

  private:
    typedef typename OutputStage<T, Epilogue>::Affine Affine;

    const WideParams<T, Epilogue> &p;
    int warpgroup;
    uint32_t parity; // of the residual's barrier
    Affine affines[2];

    ORIEL_DEVICE static unsigned member() { return threadIdx.x % unsigned(warpgroup_threads); }
    ORIEL_DEVICE Slice<T> *tray() const { return PipelineState{warpgroup, 0}.contents<T>(p.trays); }

    ORIEL_DEVICE void fetch_residual(const Place &box) const {
        const uint32_t barrier = residual_barrier(warpgroup);
        wait_tma_stores();
        expect_bytes(barrier, p.output_panels.bytes);
        each_panel(
            p.output_panels, tray(), corner_of(box, p.is_first()),
            [&](uint32_t to, const Corner &corner) { tma_load(to, p.residual, corner, barrier); });
        arrive_at(barrier);
    }

    ORIEL_DEVICE void activate(Sums &sums) const {
        if (is_rectifier(p.op.epilogue))
            return p.op.template finish_briefly<tiles * tile_sums>(sums);
        // A tile at a time, or the branches of the activation would need copies of the sums.
        ORIEL_UNROLL
        for (int tile = 0; tile < tiles; tile++)
            if (tile * tile_columns < p.places)
                p.op.template finish<tile_sums>(sums + tile * tile_sums, nullptr);
    }

    enum Use { ADD, PUT };

    template <Use USE, bool IS_FIRST>
    ORIEL_DEVICE void each_tile_of(Sums &sums) const {
        const WideTray<T, IS_FIRST> view(tray(), member(), p.output_panels.pitch);
        ORIEL_UNROLL
        for (int tile = 0; tile < tiles; tile++) {
            if (tile * tile_columns < p.places && USE == ADD)
                view.add_to(sums + tile * tile_sums, tile);
            else if (tile * tile_columns < p.places)
                view.put(sums + tile * tile_sums, tile);
        }
    }

    template <Use USE>
    ORIEL_DEVICE void each_tile(Sums &sums) const {
        if (p.is_first())
            each_tile_of<USE, sizeof(T) == 2>(sums);
        else
            each_tile_of<USE, false>(sums);
    }
};

} // namespace internal
} // namespace oriel

#endif
