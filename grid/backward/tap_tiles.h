// Internal. The inner loop of `weights_lines`: a thread adds the products of four rows of `grad` to
// the sums of a tile of taps.
#ifndef ORIEL_GRID_BACKWARD_TAP_TILES_H
#define ORIEL_GRID_BACKWARD_TAP_TILES_H

#include <oriel/grid/backward/staged_lines.h>

namespace oriel {
namespace internal {

// A slide in shared memory. `inputs` is what the first tap reads for the first of `grads`.
struct StagedSlide {
    const float *inputs, *grads;
    const LinePitches &input_pitches;
    int grad_pitch, rows, columns;
};

// A thread's taps along each axis. Its first sum is the bias's, and in the others D is the fastest
// digit and W the slowest.
template <int PLANES, int ROWS, int COLUMNS>
class TapTile {
  public:
    static constexpr int planes = PLANES, rows = ROWS, columns = COLUMNS;
    static constexpr int taps = PLANES * ROWS * COLUMNS;

    // The lines of inputs go round a ring of registers, so the loop is unrolled by its length.
    ORIEL_DEVICE static void add(StagedSlide slide, float *sums) {
        Column ring[COLUMNS];
        ORIEL_UNROLL
        for (int w = 0; w < COLUMNS - 1; w++)
            read_next(slide, ring[w]);
        ORIEL_NO_UNROLL
        do {
            ORIEL_UNROLL
            for (int oldest = 0; oldest < COLUMNS; oldest++) {
                float grads[line_pack];
                read_run<line_pack>(grads, slide.grads);
                read_next(slide, ring[(oldest + COLUMNS - 1) % COLUMNS]);
                add_column(ring, oldest, grads, slide.rows, sums);
                slide.grads += slide.grad_pitch;
                if (--slide.columns == 0)
                    break;
            }
        } while (slide.columns > 0);
    }

  private:
    static constexpr int span = line_pack + ROWS - 1;
    typedef float Column[PLANES][span];

    ORIEL_DEVICE static void read_next(StagedSlide &slide, Column &column) {
        ORIEL_UNROLL
        for (int d = 0; d < PLANES; d++)
            read_run<span>(column[d], slide.inputs + d * slide.input_pitches.plane);
        slide.inputs += slide.input_pitches.column;
    }

    ORIEL_DEVICE static void add_column(const Column *ring, int oldest, const float *grads,
                                        int count, float *sums) {
        ORIEL_UNROLL
        for (int row = 0; row < line_pack; row++) {
            if (row > 0 && row >= count) // Zero times a NaN would not do.
                break;
            sums[0] += grads[row];
            ORIEL_UNROLL
            for (int tap = 0; tap < taps; tap++) {
                const int d = tap % PLANES, h = tap / PLANES % ROWS, w = tap / (PLANES * ROWS);
                sums[1 + tap] += grads[row] * ring[(oldest + w) % COLUMNS][d][h + row];
            }
        }
    }
};

// Tiles that share a kernel, and so the time that it takes to compile.
template <class... Tiles>
struct TapTiles {
    static constexpr int sums = 0;

    ORIEL_DEVICE static void add(int, const StagedSlide &, float *) {}
};

template <class First, class... Rest>
struct TapTiles<First, Rest...> {
    typedef TapTiles<Rest...> Others;
    static constexpr int sums = most(First::taps + 1, +Others::sums);

    // A tile's number is how many follow it.
    static constexpr int number_of(First) { return sizeof...(Rest); }
    template <class Tile>
    static constexpr int number_of(Tile tile) {
        return Others::number_of(tile);
    }

    ORIEL_DEVICE static void add(int number, const StagedSlide &slide, float *totals) {
        if (sizeof...(Rest) == 0 || number == int(sizeof...(Rest)))
            First::add(slide, totals);
        else
            Others::add(number, slide, totals);
    }
};

} // namespace internal
} // namespace oriel

#endif
