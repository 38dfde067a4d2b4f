// Internal. The parameters of gridwise_pool_taps.h, and how a thread finds its run in them.
#ifndef ORIEL_GRID_POOL_LISTED_TAPS_H
#define ORIEL_GRID_POOL_LISTED_TAPS_H

#include <oriel/grid/pool/tile.h>

namespace oriel {
namespace internal {

// Along each padded axis, each input that a window spans has a bit of one word. A tap has one of
// those bits for each such axis, and lies in the padding if any of its `coordinates` does.
struct alignas(8) ListedTap {
    int offset; // from the window's first tap
    uint32_t coordinates;
};
constexpr int most_listed_taps = 125, most_listed_coordinates = 31;

struct TapsDimension {
    Divider count; // of its outputs, or of its runs
    Axis axis;
    Divider dilation;
    Range<int> counted; // the coordinates that an average's divisor counts
    DimensionSteps<int> steps;
    int extent, first_bit;
    bool is_padded, divisor_varies;

    ORIEL_DEVICE bool reaches_outside(int first, int last) const {
        return axis.start(first) < 0 || axis.start(last) + extent > axis.in;
    }

    // The bits of the coordinates that lie in the padding, in an output's window.
    ORIEL_DEVICE uint32_t outside(int at) const {
        const uint32_t first = 1U << first_bit;
        const int begin = clamped(-axis.start(at), extent + 1);
        const int end = clamped(axis.in - axis.start(at), extent + 1);
        return (first << begin) - (first << end) + ((first << extent) - first);
    }

    ORIEL_DEVICE int counted_taps(int at) const {
        const Range<int> taps = points_within(axis.start(at) - counted.begin, dilation,
                                              counted.end - counted.begin, axis.window);
        return most(taps.end - taps.begin, 1);
    }
};

// The parameters that are the same for every type and reducer.
struct TapsListing {
    static constexpr int most_others = ORIEL_AXES + 1;

    TapsDimension run, others[most_others]; // the others are from the fastest
    int other_count, faster_count;          // the second are faster than the run's dimension
    int runs, run_length;
    bool is_padded;
    int tap_count, tap_bytes, index_bytes; // an offset counts `tap_bytes`
    uint32_t element_position;             // what the next element of a pack adds to an index
    ListedTap taps[most_listed_taps];
};

template <class T, class Reducer>
struct TapsParams : TapsListing {
    const T *input;
    ResultOf<T, Reducer> *output;
    char *indices;
    Reducer reducer;
    Real<T> divisor; // of an average, but for the factors that vary

    // What each tap adds to the index of the window's first. A compact index is only that.
    uint32_t labels[has_indices<Reducer>() ? most_listed_taps : 1];

    ORIEL_DEVICE uint32_t label(int tap) const { return has_indices<Reducer>() ? labels[tap] : 0; }
};

// A thread's outputs from `at` up to `end`. The other members are those of coordinate 0 along the
// run's dimension.
template <class T, class Reducer>
struct TapsRun {
    int at, end;
    const T *input; // at the window's first tap
    ResultOf<T, Reducer> *output;
    char *indices;
    uint32_t position, outside;
    Real<T> divisor;

    ORIEL_DEVICE TapsRun(const TapsParams<T, Reducer> &p, int number)
        : at(0), input(p.input), output(p.output), indices(p.indices), position(0), outside(0),
          divisor(p.divisor) {
        ORIEL_UNROLL
        for (int d = 0; d < p.most_others; d++) {
            if (d == p.faster_count)
                at = p.run.count.take_digit(number);
            if (d < p.other_count)
                move(p.others[d], p.others[d].count.take_digit(number));
        }
        at = (at + number) * p.run_length; // What is left is 0, unless the run is the slowest.
        end = least(at + p.run_length, p.run.axis.out);
    }

    // Of the outputs from `at` on. One that the run does not have takes the window of its last.
    ORIEL_DEVICE bool has(int i) const { return i == 0 || i < end - at; }
    ORIEL_DEVICE int output_at(int i) const { return i == 0 ? at : least(at + i, end - 1); }

  private:
    ORIEL_DEVICE void move(const TapsDimension &along, int to) {
        input = stepped(input, along.axis.start(to), along.steps.input);
        output = stepped(output, to, along.steps.output);
        if (has_indices<Reducer>()) {
            indices = stepped(indices, to, along.steps.indices);
            position += uint32_t(along.axis.start(to)) * along.steps.position;
        }
        if (along.is_padded) {
            outside |= along.outside(to);
            if (!is_exact<Reducer>() && along.divisor_varies)
                divisor *= Real<T>(along.counted_taps(to));
        }
    }
};

} // namespace internal
} // namespace oriel

#endif
