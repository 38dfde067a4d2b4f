// Internal. A tensor whose steps along the spatial axes take 32 bits, so that any number of them is
// one multiply-add. The tensor itself may have any size.
#ifndef ORIEL_GRID_BACKWARD_STEPPED_H
#define ORIEL_GRID_BACKWARD_STEPPED_H

#include <oriel/grid/common/memory.h>
#include <oriel/grid/common/place.h>

namespace oriel {
namespace internal {

template <class T>
struct Stepped {
    T *data;
    int64_t sample, channel; // in bytes, as are the steps
    int steps[ORIEL_AXES];

    ORIEL_DEVICE T *volume(int n, int c) const { return moved(moved(data, n, sample), c, channel); }
    ORIEL_DEVICE T *along(int a, int count, T *from) const {
        return stepped(from, count, steps[a]);
    }

    // In bytes.
    ORIEL_DEVICE int64_t offset(const Place &place) const {
        int64_t bytes = place.sample * sample + place.channel * channel;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            bytes += int64_t(place.at[a]) * steps[a];
        return bytes;
    }
    ORIEL_DEVICE T *at(const Place &place) const {
        T *element = volume(place.sample, place.channel);
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            element = along(a, place.at[a], element);
        return element;
    }
};

} // namespace internal
} // namespace oriel

#endif
