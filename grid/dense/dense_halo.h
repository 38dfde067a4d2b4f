// Internal. Stages the inputs of a dense convolution (dense.h): for each slice of channels, the
// halo of places under a tile and a band of the window. Channels-first inputs are transposed on the
// way. A stride along W is dealt out into phases, so that a tap's 8 neighbouring rows stay
// together.
//
// A line is one row of one plane: all its chunks, or one if registers could not hold them. A thread
// takes the same column in each of its lines.
#ifndef ORIEL_GRID_DENSE_DENSE_HALO_H
#define ORIEL_GRID_DENSE_DENSE_HALO_H

#include <oriel/grid/common/boundary.h>
#include <oriel/grid/dense/dense.h>

namespace oriel {
namespace internal {

// What a thread loads from a line.
enum class Loading {
    SLICES,   // a slice, where the channels are contiguous and aligned
    PAIRS,    // a word from each channel, which is two neighbouring places
    ELEMENTS, // an element from each channel, wherever they lie
    FEW,      // likewise, where the whole depth is at most `few_elements`
    TAPS,     // a slice of folded taps from each channel, as four words
    RUNS      // 8 places from each of two channels, which are left for the product to transpose
};
constexpr int few_elements = 4, most_tap_slices = 4;

// Pitches and offsets in shared memory count slices. Steps through the input count bytes.
struct Halo {
    Loading loading;
    int start; // in a stage, where the weights come first
    int line_loads, lines, line_chunks;
    Divider across, rows, planes; // `across` threads share a line
    int down;                     // the lines that the threads take at once
    int thread_lines;             // and the most that one takes
    int spacing[ORIEL_AXES];      // of the staged inputs
    int width, depth;
    Divider phases;
    int phase_pitch, row_pitch, plane_pitch, slice_pitch;
    uint64_t steps[ORIEL_AXES], channel_step, chunk_step;
    bool is_folded, caches_slices;
    uint64_t folded_chunks[most_folded_depth / chunk_depth<float>()]; // from the first element
    uint64_t next_channel; // from a channel's last folded tap
    uint64_t first_taps;   // a bit for each depth that starts a channel, or for all with no folding

    int eight_rows; // the slices between rows 0 and 8 of a patch
    int patch_offsets[most_patches], step_offsets[most_steps];

    AxisMap maps[ORIEL_AXES];
    // What single elements are where none is loaded. Past the last channel it meets weights of 0.
    uint32_t fill;

    // `folded_chunks[number]`. On AMD an index that differs among lanes would be one more load to
    // wait for, so there it selects.
    template <class T>
    ORIEL_DEVICE uint64_t folded_chunk(unsigned number) const {
        if (!stages_through_registers())
            return folded_chunks[number];
        uint64_t offset = 0;
        ORIEL_UNROLL
        for (unsigned i = 0; i < most_folded_depth / chunk_depth<T>(); i++) {
            const uint64_t candidate = folded_chunks[i];
            offset = i == number ? candidate : offset;
        }
        return offset;
    }

    ORIEL_DEVICE int place_of(int column) const {
        const int phase = phases.take_digit(column);
        return phase * phase_pitch + column;
    }
};

template <class T>
struct Line {
    bool is_inside;
    int first; // where it starts in the product's depth
    uint64_t from;
    int to;

    ORIEL_DEVICE void next_chunk(const Halo &halo) {
        first += chunk_depth<T>();
        from += halo.chunk_step;
        to += step_slices * halo.slice_pitch;
    }
};

// Brings the inputs of one stage of one job to `buffer`.
template <class T>
struct HaloStaging {
    const Axis (&axis)[ORIEL_AXES];
    const DenseCut &cut;
    const Halo &halo;
    uintptr_t volume; // the group's first channel
    int first_chunk, first_plane, first_row, first_column;
    Slice<T> *buffer;

    ORIEL_DEVICE int source(int a, int at) const { return halo.maps[a].source(at); }

    // Addresses outside the input are never used, so they may wrap round.
    ORIEL_DEVICE uint64_t bytes_to(int a, int at) const { return uint32_t(at) * halo.steps[a]; }

    ORIEL_DEVICE Line<T> line(int number) const {
        const int row = halo.rows.take_digit(number), plane = halo.planes.take_digit(number);
        int d = first_plane + plane * halo.spacing[ORIEL_D];
        int h = first_row + row * halo.spacing[ORIEL_H];
        // A producer feels each jump, so the usual problem takes one past both maps.
        if (halo.maps[ORIEL_D].is_mapped || halo.maps[ORIEL_H].is_mapped) {
            d = source(ORIEL_D, d);
            h = source(ORIEL_H, h);
        }
        return {is_within(d, axis[ORIEL_D].in) && is_within(h, axis[ORIEL_H].in),
                (first_chunk + number) * chunk_depth<T>(),
                bytes_to(ORIEL_D, d) + bytes_to(ORIEL_H, h) +
                    uint32_t(first_chunk + number) * halo.chunk_step,
                number * step_slices * halo.slice_pitch + plane * halo.plane_pitch +
                    row * halo.row_pitch};
    }

    // Starts loading this thread's next BATCH lines, from line `number` on, and notes where in the
    // buffer each starts. `Kind` is from dense_loadings.h.
    template <class Kind, int BATCH>
    ORIEL_DEVICE void fetch(const Kind &kind, int number, typename Kind::Loaded (&loaded)[BATCH],
                            int (&offsets)[BATCH]) const {
        // On RDNA, working out an address may wait for the loads before it, so those come first.
        Line<T> own[BATCH];
        ORIEL_UNROLL
        for (int b = 0; b < (stages_through_registers() ? BATCH : 0); b++) {
            own[b] = line(number + b * halo.down);
            compute_now(own[b].from);
        }
        ORIEL_UNROLL
        for (int b = 0; b < BATCH; b++) {
            if (b > 0 && number + b * halo.down >= Kind::lines(halo))
                break;
            if (!stages_through_registers())
                own[b] = line(number + b * halo.down);
            offsets[b] = own[b].to;
            compute_now(offsets[b]);
            kind.fetch(halo, own[b], loaded[b]);
        }
    }

    template <class Kind, int BATCH>
    ORIEL_DEVICE void put(const Kind &kind, int number,
                          const typename Kind::Loaded (&loaded)[BATCH],
                          const int (&offsets)[BATCH]) const {
        ORIEL_UNROLL
        for (int b = 0; b < BATCH; b++)
            if (b == 0 || number + b * halo.down < Kind::lines(halo))
                kind.put(halo, offsets[b], loaded[b]);
    }

    // A thread's whole share, but for its first `batches_done`, which is 0 or 1. The copies may be
    // asynchronous.
    template <class Kind, int BATCH>
    ORIEL_DEVICE void stage(int thread, int batches_done = 0) const {
        compute_now(thread);
        const int first_load = halo.across.take_digit(thread);
        if (thread >= halo.down)
            return;
        ORIEL_NO_UNROLL
        for (int load = first_load; load < halo.line_loads;
             load += halo.across.value(), batches_done = 0) {
            const Kind kind(*this, load);
            ORIEL_NO_UNROLL
            for (int number = thread + batches_done * BATCH * halo.down; number < Kind::lines(halo);
                 number += BATCH * halo.down) {
                typename Kind::Loaded loaded[BATCH];
                int offsets[BATCH];
                fetch(kind, number, loaded, offsets);
                put(kind, number, loaded, offsets);
            }
        }
    }
};

template <class T, class Epilogue>
ORIEL_DEVICE HaloStaging<T> halo_of(const Convolution<T, Epilogue> &op, const DenseCut &cut,
                                    const Halo &halo, const Job &job, int stage, Slice<T> *buffer) {
    const Tap start = cut.start_of(stage);
    const auto first = [&](int a) {
        return op.axis[a].start(job.at[a]) + start.at[a] * op.axis[a].dilation;
    };
    const T *volume = op.input.volume(job.sample, cut.groups.first_input(job.columns.group));
    return {op.axis,        cut,
            halo,           reinterpret_cast<uintptr_t>(volume),
            start.chunk,    first(ORIEL_D),
            first(ORIEL_H), first(ORIEL_W),
            buffer};
}

} // namespace internal
} // namespace oriel

#endif
