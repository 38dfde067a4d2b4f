// Internal. From a thread's number to its place in a tensor, and from a place to its window.
#ifndef ORIEL_GRID_COMMON_PLACE_H
#define ORIEL_GRID_COMMON_PLACE_H

#include <oriel/grid/common/element.h>
#include <oriel/grid/common/geometry.h>

namespace oriel {
namespace internal {

// Divides numbers under 2^31 by a multiply and a shift, which the host works out.
struct Divider {
    uint32_t divisor, multiplier, shift;

    ORIEL_DEVICE int quotient(int n) const {
        const uint32_t u = static_cast<uint32_t>(n);
        return static_cast<int>((mul_high(u, multiplier) + u) >> shift);
    }
    // Takes the lowest digit off `n`, in base `divisor`.
    ORIEL_DEVICE int take_digit(int &n) const {
        const int rest = quotient(n), digit = n - rest * value();
        n = rest;
        return digit;
    }
    ORIEL_DEVICE int remainder(int n) const { return take_digit(n); }
    ORIEL_HOST_DEVICE int value() const { return static_cast<int>(divisor); }
};

ORIEL_OUTLINED Divider divider(int64_t divisor) {
    const uint64_t d = static_cast<uint64_t>(divisor);
    const uint32_t shift = d <= 1 ? 0 : static_cast<uint32_t>(64 - __builtin_clzll(d - 1));
    const uint64_t multiplier = (((uint64_t(1) << shift) - d) << 32) / d + 1;
    return {static_cast<uint32_t>(d), static_cast<uint32_t>(multiplier), shift};
}

// Likewise for numbers and divisors up to 2^15, such as those within a tile, in fewer instructions.
struct SmallDivider {
    int negated;
    uint32_t multiplier, shift;

    ORIEL_DEVICE int take_digit(int &n) const {
        const int rest = int(uint32_t(n) * multiplier >> shift), digit = n + rest * negated;
        n = rest;
        return digit;
    }
    ORIEL_HOST_DEVICE int value() const { return -negated; }
};

ORIEL_OUTLINED SmallDivider small_divider(int64_t divisor) {
    const uint32_t shift = 15 + divider(divisor).shift;
    return {-int(divisor), uint32_t(ceil_div(int64_t(1) << shift, divisor)), shift};
}

// One digit of a number whose digits are in an order that planning chooses.
struct Digit {
    Divider below, base; // `below` is the product of the bases of the faster digits

    ORIEL_DEVICE int of(int number) const { return base.remainder(below.quotient(number)); }
};

// Digit i counts to `bases[i]`. Those with the smaller strides are the faster, so that numbers
// follow the order of memory.
template <int COUNT>
void order_digits(const int64_t (&bases)[COUNT], const int64_t (&strides)[COUNT],
                  Digit (&digits)[COUNT]) {
    for (int i = 0; i < COUNT; i++) {
        int64_t below = 1;
        for (int j = 0; j < COUNT; j++)
            if (strides[j] < strides[i] || (strides[j] == strides[i] && j < i))
                below = least<int64_t>(below * bases[j], INT32_MAX);
        digits[i] = {divider(below), divider(bases[i])};
    }
}

// Tuned kernels count in `int`; only the naive ones need `int64_t`.
template <class Int>
struct PlaceOf {
    Int sample, channel, at[ORIEL_AXES];
};
typedef PlaceOf<int> Place;

template <class Int>
ORIEL_DEVICE int64_t volume_offset(const oriel_strides &strides, Int sample, Int channel) {
    return sample * strides.sample + channel * strides.channel;
}

template <class Int>
ORIEL_DEVICE int64_t offset_of(const oriel_strides &strides, const PlaceOf<Int> &place) {
    int64_t offset = volume_offset(strides, place.sample, place.channel);
    ORIEL_UNROLL
    for (int a = 0; a < ORIEL_AXES; a++)
        offset += place.at[a] * strides.axis[a];
    return offset;
}

template <class T>
struct Tensor {
    T *data;
    oriel_strides strides;

    template <class Int>
    ORIEL_DEVICE T *volume(Int sample, Int channel) const {
        return data + volume_offset(strides, sample, channel);
    }
    template <class Int>
    ORIEL_DEVICE T *at(const PlaceOf<Int> &place) const {
        return data + offset_of(strides, place);
    }
};

// Numbers the boxes that cover an output, so that neighbours in memory are neighbours in number.
// The channels are either the fastest digit or the slowest but one; the other divider is 1.
struct Numbering {
    Divider inner_channels, boxes[ORIEL_AXES], outer_channels;
    int box_channels, box[ORIEL_AXES];
    int count;

    // The first output of box `number`.
    ORIEL_DEVICE Place place(int number) const {
        Place place;
        place.channel = inner_channels.take_digit(number) * box_channels;
        ORIEL_UNROLL
        for (int a = ORIEL_AXES - 1; a >= 0; a--)
            place.at[a] = boxes[a].take_digit(number) * box[a];
        place.channel += outer_channels.take_digit(number);
        place.sample = number;
        return place;
    }
};

ORIEL_DEVICE int thread_in_block() {
    return static_cast<int>(threadIdx.x);
}

ORIEL_DEVICE int block_threads() {
    return static_cast<int>(blockDim.x);
}

ORIEL_DEVICE int block_in_grid() {
    return static_cast<int>(blockIdx.x);
}

template <class Int>
struct Range {
    Int begin, end;
};

// Of `count` points that start at `first` and lie `step` apart, those within `bounds`.
template <class Int>
ORIEL_DEVICE Range<Int> points_within(Int first, Int count, Int step, Range<Int> bounds) {
    Int begin = most<Int>(bounds.begin - first, 0), end = most<Int>(bounds.end - first, 0);
    if (step != 1) {
        begin = ceil_div(begin, step);
        end = ceil_div(end, step);
    }
    return {least(begin, count), least(end, count)};
}

template <class Int>
struct AxisOf {
    Int in, out, window, stride, dilation, pad;

    // Where the window of output `at` starts, which may be in the padding.
    ORIEL_DEVICE Int start(Int at) const { return at * stride - pad; }
    ORIEL_DEVICE Range<Int> taps_inside(Int at) const {
        return points_within<Int>(start(at), window, dilation, {0, in});
    }

    // In adaptive pooling: the inputs of an output's window, and the outputs whose windows hold an
    // input.
    ORIEL_DEVICE Range<Int> adaptive_window(Int at) const { return scaled(at, in, out); }
    ORIEL_DEVICE Range<Int> adaptive_holders(Int at) const { return scaled(at, out, in); }

    ORIEL_DEVICE static Range<Int> scaled(Int at, Int times, Int over) {
        return {at * times / over, ceil_div((at + 1) * times, over)};
    }
};
typedef AxisOf<int> Axis;

ORIEL_DEVICE bool is_within(int at, int length) {
    return static_cast<uint32_t>(at) < static_cast<uint32_t>(length);
}

// As the other `points_within`, with no division, and bounds of 0 and `length`.
ORIEL_DEVICE Range<int> points_within(int first, const Divider &step, int length, int count) {
    const int begin = step.quotient(most(step.value() - 1 - first, 0));
    const int end = step.quotient(most(length - first + step.value() - 1, 0));
    return {least(begin, count), least(end, count)};
}

// A bit for each of those points, of which there are under 32.
ORIEL_DEVICE uint32_t bits_within(int first, const Divider &step, int length, int count) {
    const Range<int> points = points_within(first, step, length, count);
    return (1U << points.end) - (1U << points.begin);
}

ORIEL_DEVICE int clamped(int at, int length) {
    return least(most(at, 0), length - 1);
}

} // namespace internal
} // namespace oriel

#endif
