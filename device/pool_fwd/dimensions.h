// Internal. A pooling problem as a list of dimensions in the order of memory. Pooling treats
// samples and channels as it does an axis that the window ignores, so both layouts become one case.
#ifndef ORIEL_DEVICE_POOL_FWD_DIMENSIONS_H
#define ORIEL_DEVICE_POOL_FWD_DIMENSIONS_H

#include <oriel/device/core/simplify.h>

namespace oriel {
namespace internal {

struct Dimension {
    oriel_axis axis;
    oriel_axis
        divided; // the window that an average divides by, which an earlier pass may have summed
    int64_t input, output, indices; // strides
    int64_t position;               // what a step along it adds to an index
    int64_t tap_number;             // and what a tap along it adds to a compact one
    int64_t faster_taps;            // the window's, along the axes after this one

    bool is_pointwise() const { return oriel_is_pointwise(&axis); }
    bool is_plain() const { return is_pointwise() && oriel_is_pointwise(&divided); }
    bool is_padded() const { return oriel_is_padded(&axis); }

    // Whether some of an average's windows have fewer taps to divide by along it than others.
    bool divisor_varies(const oriel_problem &p) const {
        const int64_t after = oriel_reach_after(&divided);
        return p.divisor == 0 && divided.boundary == ORIEL_BOUNDARY_ZERO &&
               (p.count_pad ? after > divided.pad_after : divided.pad_before > 0 || after > 0);
    }

    // `slower` continues this one in every tensor, and the window ignores both.
    bool joins(const Dimension &slower) const {
        const int64_t length = axis.in;
        return is_plain() && slower.is_plain() && slower.input == input * length &&
               slower.output == output * length && slower.indices == indices * length &&
               slower.position == position * length &&
               slower.axis.in < ORIEL_COORDINATE_LIMIT / length;
    }

    // Its steps are under 2^31 bytes.
    bool is_near(int64_t element_bytes) const {
        return oriel_max(oriel_max(input, output) * element_bytes, indices * 8) <= INT32_MAX;
    }
};

inline Dimension plain_dimension(int64_t length, int64_t input, int64_t output, int64_t indices) {
    return {oriel_plain_axis(length), oriel_unit_axis(), input, output, indices, 0, 0, 1};
}

// From the fastest to the slowest, without those of length 1.
struct Dimensions {
    Dimension of[ORIEL_MAX_RANK];
    int count;

    Dimensions(const oriel_problem &p, const oriel_axis *divided) : of(), count(0) {
        int64_t position = oriel_has_indices(&p) ? 1 : 0;
        double taps = 1;
        for (int a = ORIEL_AXES - 1; a >= 0; a--) {
            insert({p.axis[a], divided[a], p.input.axis[a], p.output.axis[a], p.indices.axis[a],
                    position, p.weight.axis[a], int64_t(least(taps, 1e18))});
            position *= p.axis[a].in;
            taps *= double(p.axis[a].window);
        }
        insert(
            plain_dimension(p.in_channels, p.input.channel, p.output.channel, p.indices.channel));
        insert(plain_dimension(p.samples, p.input.sample, p.output.sample, p.indices.sample));
        for (int d = count - 1; d > 0; d--) {
            if (of[d - 1].joins(of[d]))
                of[d - 1].axis.in = of[d - 1].axis.out *= remove(d).axis.in;
        }
    }

    const char *refuse_packs(const oriel_problem &p, int64_t pack) const {
        bool can = p.aligned && count > 0 && of[0].is_plain() && of[0].input == 1 &&
                   of[0].output == 1 && of[0].indices == int(oriel_has_indices(&p)) &&
                   of[0].axis.in % pack == 0;
        for (int d = 1; d < count; d++)
            can &= of[d].input % pack == 0 && of[d].output % pack == 0 && of[d].indices % pack == 0;
        return can || pack == 1 ? nullptr
                                : "whole aligned packs along a dimension that the window ignores";
    }

    // From now on an element is a pack of neighbours along the fastest dimension.
    void count_in_packs(int64_t pack) {
        if (pack == 1)
            return;
        of[0].axis.in = of[0].axis.out /= pack;
        of[0].position *= pack;
        for (int d = 1; d < count; d++) {
            of[d].input /= pack;
            of[d].output /= pack;
            of[d].indices /= pack;
        }
    }

    Dimension remove(int d) {
        const Dimension removed = of[d];
        for (count--; d < count; d++)
            of[d] = of[d + 1];
        return removed;
    }

  private:
    void insert(const Dimension &dimension) {
        if (dimension.is_plain() && dimension.axis.in == 1)
            return;
        int d = count++;
        for (; d > 0 && of[d - 1].input > dimension.input; d--)
            of[d] = of[d - 1];
        of[d] = dimension;
    }
};

} // namespace internal
} // namespace oriel

#endif
