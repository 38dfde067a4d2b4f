// Internal. The flat product (flat.h) on Hopper. A block has one to four warpgroups, each with a
// patch, and up to 128 columns; planning chooses both, so that a small layer still fills the GPU.
// It takes job after job. Every thread both multiplies and loads, and its loads run ahead through
// a ring of slots, into the next job if need be. The L2 bounds it, or latency in a small layer.
//
// A slot has the patches and then the weights, all in the swizzled rows of sm90.h.
#ifndef ORIEL_GRID_DENSE_GRIDWISE_CONV_FLAT_SM90_H
#define ORIEL_GRID_DENSE_GRIDWISE_CONV_FLAT_SM90_H

#include <oriel/grid/dense/flat_results.h>
#include <oriel/grid/dense/flat_rows.h>
#include <oriel/grid/dense/pipeline_sm90.h>

namespace oriel {
namespace internal {

struct HopperFlatTile {
    static constexpr int most_patches = 4, most_columns = 128, most_slots = 8;
};

ORIEL_DEVICE int swizzled_bytes(Seat seat) {
    return seat.row * flat_row_bytes + (seat.slice ^ (seat.row & 7)) * 16;
}

// Brings the stages of a block's jobs to shared memory, one after another.
template <class T, class Epilogue>
class FlatFeed {
  public:
    ORIEL_DEVICE FlatFeed(const FlatParams<T, Epilogue> &params, int own_patch)
        : p(params), patch(own_patch), number(block_in_grid()) {
        begin_job();
    }

    // The next stage, if there is one, goes to the slot that starts at this byte. Either way it
    // makes one group of copies.
    ORIEL_DEVICE void bring(int slot) {
        if (stages.begin == stages.end && number < p.tiling.jobs)
            begin_job();
        if (stages.begin < stages.end) {
            const Place tap = tap_of(p, stages.begin, int(threadIdx.x % flat_stage_slices));
            copy_weights(tap, slot + p.tiling.patches * flat_patch_bytes);
            bring_inputs(tap, slot + patch * flat_patch_bytes);
            stages.begin++;
        }
        commit_copies();
    }

  private:
    typedef InputRows<T> Rows;

    const FlatParams<T, Epilogue> &p;
    int patch, number; // of the next job
    Range<int> stages;
    int first_column, columns;
    Rows rows;

    ORIEL_DEVICE bool has_pieces() const {
        return sizeof(T) == 2 && p.loading == FlatLoading::PIECES;
    }

    ORIEL_DEVICE void begin_job() {
        const FlatJob job = p.tiling.job(number);
        number += int(gridDim.x);
        stages = job.stages;
        first_column = job.first_column;
        columns = job.columns;
        if (has_pieces())
            locate_piece(job);
        else
            rows.locate(p, job);
    }

    ORIEL_DEVICE static uint32_t address_of(int byte) {
        return shared_address(shared_at<char>(byte));
    }

    ORIEL_DEVICE void copy_weights(const Place &tap, int start) const {
        const Seat seat = Seat::along_channels(threadIdx.x);
        const int spacing = block_threads() / flat_stage_slices;
        const T *from = p.weight(first_column + seat.row, tap);
        uint32_t to = address_of(start + swizzled_bytes(seat));
        ORIEL_NO_UNROLL
        for (int column = seat.row; column < columns; column += spacing) {
            copy_or_zero<16>(to, from, tap.sample == 0);
            from = bytes_on(from, spacing * p.weight_strides.sample);
            to += spacing * flat_row_bytes;
        }
    }

    // `tap` is that of the thread's slice of the weights.
    ORIEL_DEVICE void bring_inputs(const Place &tap, int start) const {
        if (has_pieces()) {
            if (p.piece_places == 8)
                copy_pieces<8>(start);
            else if (p.piece_places == 4)
                copy_pieces<4>(start);
            else
                copy_pieces<2>(start);
        } else if (p.loading == FlatLoading::ELEMENTS) {
            pass_through<typename Rows::Elements>(tap_of(p, stages.begin, rows.seat(p).slice),
                                                  start);
        } else if (is_tf32(T())) {
            pass_through<typename Rows::Slices>(tap, start);
        } else {
            const uint32_t to = address_of(start + swizzled_bytes(rows.seat(p)));
            rows.each(p, tap, [&](int i, const T *from, int channels) {
                copy_or_zero<16>(to + i * rows.spacing * flat_row_bytes, from, channels > 0);
            });
        }
    }

    // By way of registers, which join elements and round tf32.
    template <class Loaded>
    ORIEL_DEVICE void pass_through(const Place &tap, int start) const {
        Loaded loaded;
        rows.fetch(p, tap, loaded);
        rows.put(shared_at<Slice<T>>(start + swizzled_bytes(rows.seat(p))),
                 rows.spacing * flat_stage_slices, loaded);
    }

    // With pieces, a row in shared memory is one channel of the whole patch. A thread has the same
    // piece in each of its rows, and keeps it as the first of `rows`.
    ORIEL_DEVICE void locate_piece(const FlatJob &job) {
        const int place = rows.first_place(job) + int(threadIdx.x * p.piece_places % patch_places);
        rows.windows[0] = p.input_strides.to(p.places.place(place, job.first_input));
        rows.inside[0] = place < p.places.count;
    }

    template <int PLACES>
    ORIEL_DEVICE void copy_pieces(int start) const {
        constexpr int across = patch_places / PLACES, spacing = warpgroup_threads / across;
        constexpr int depth = flat_stage_slices * Slice<T>::depth;
        const unsigned member = threadIdx.x % warpgroup_threads, place = member % across * PLACES;
        const int row = int(member / across), channel = stages.begin * depth + row;
        const int left = rows.inside[0] ? p.tiling.groups.inputs - channel : 0;
        const char *from = reinterpret_cast<const char *>(
            bytes_on(p.op.input.data, rows.windows[0] + channel * p.input_strides.channel));
        const uint32_t to = address_of(start + int(place % 8 * 2));
        const int first = swizzled_bytes({row, int(place / 8)});
        ORIEL_UNROLL
        for (int i = 0; i < depth; i += spacing)
            copy_or_zero<2 * PLACES>(to + (first ^ i % 8 * 16) + i * flat_row_bytes,
                                     step_global(from, i, int(p.input_strides.channel)), i < left);
    }
};

template <class T, class Epilogue>
class FlatWarpgroup {
  public:
    ORIEL_DEVICE explicit FlatWarpgroup(const FlatParams<T, Epilogue> &params)
        : p(params), patch(first_thread_of_wave() / warpgroup_threads), feed(p, patch), slot(0),
          spent(0), sums() {}

    ORIEL_DEVICE void take_jobs() {
        ORIEL_NO_UNROLL
        for (int i = 1; i < p.slots; i++, spent += p.slot_bytes)
            feed.bring(spent);
        ORIEL_NO_UNROLL
        for (int number = block_in_grid(); number < p.tiling.jobs; number += int(gridDim.x)) {
            const FlatJob job = p.tiling.job(number);
            const Pack<T, 1> bias = Results::fetch_bias(p, job);
            assume(job.stages.begin < job.stages.end); // Without it, ptxas waits for each product.
            ORIEL_NO_UNROLL
            for (int stage = job.stages.begin; stage < job.stages.end; stage++)
                multiply_stage(stage > job.stages.begin);
            compute_now(number); // The job is worked out again, since registers are short.
            Results::store(p, p.tiling.job(number), sums, bias[0],
                           shared_at<float>(spent + patch * flat_patch_bytes),
                           [&] { sync_some<warpgroup_threads>(1 + patch); });
        }
    }

  private:
    typedef FlatResults<HopperFlatTile::most_columns, T, Epilogue> Results;

    const FlatParams<T, Epilogue> &p;
    int patch;
    FlatFeed<T, Epilogue> feed;
    int slot, spent; // the first bytes of the slot to multiply next, and of the one before
    typename Results::Sums sums;

    template <int PENDING>
    struct Wait {
        ORIEL_DEVICE static void run() { wait_copies<PENDING>(); }
    };

    template <bool TRANSPOSES, int COLUMNS>
    ORIEL_DEVICE void start_products(bool adds) {
        constexpr int eight_rows = 8 * flat_stage_slices;
        const uint32_t first = slice_address(shared_at<Slice<T>>(slot));
        const uint32_t inputs = first + patch * (flat_patch_bytes / 16);
        const Descriptor left =
            TRANSPOSES ? Descriptor::of_runs(inputs, eight_rows) : Descriptor::of_rows(inputs);
        const Descriptor right =
            Descriptor::of_rows(first + p.tiling.patches * (flat_patch_bytes / 16));
        begin_products();
        ORIEL_UNROLL
        for (int slice = 0; slice < flat_stage_slices; slice += step_slices)
            Product<COLUMNS>::template start<T, TRANSPOSES>(
                sums[0], left.moved(slice * (TRANSPOSES ? eight_rows : 1)), right.moved(slice),
                adds || slice > 0);
        commit_products();
    }

    template <int TILES>
    struct Start {
        ORIEL_DEVICE static void run(FlatWarpgroup &own, bool adds) {
            if (sizeof(T) == 2 && own.p.loading == FlatLoading::PIECES)
                own.template start_products<sizeof(T) == 2, TILES * tile_columns>(adds);
            else
                own.template start_products<false, TILES * tile_columns>(adds);
        }
    };

    // Past the barrier, this slot is full and nobody reads the one before.
    ORIEL_DEVICE void multiply_stage(bool adds) {
        dispatch<Wait, 0, HopperFlatTile::most_slots - 2>(p.slots - 2);
        publish_shared_writes();
        sync_block();
        dispatch<Start, 1, HopperFlatTile::most_columns / tile_columns>(
            p.tiling.columns / tile_columns, *this, adds);
        feed.bring(spent);
        finish_products<sizeof sums / sizeof(float)>(sums[0]);
        spent = slot;
        slot = slot == (p.slots - 1) * p.slot_bytes ? 0 : slot + p.slot_bytes;
    }
};

template <class T, class Epilogue>
__global__ void ORIEL_SM90_LAUNCH_BOUNDS(HopperFlatTile::most_patches *warpgroup_threads)
    conv_flat_sm90(const FlatParams<T, Epilogue> p) {
#ifdef ORIEL_HAS_SM90A
    FlatWarpgroup<T, Epilogue> warpgroup(p);
    if (follow_previous_kernel())
        warpgroup.take_jobs();
#else
    (void)p;
#endif
}

} // namespace internal
} // namespace oriel

#endif
