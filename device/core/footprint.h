// Internal. What the caches move when a block or a wave touches a box of elements.
#ifndef ORIEL_DEVICE_CORE_FOOTPRINT_H
#define ORIEL_DEVICE_CORE_FOOTPRINT_H

#include <oriel/grid/common/element.h>

namespace oriel {
namespace internal {

// A cache moves whole sectors, and looks up one line at a time.
struct Traffic {
    double bytes, lines;
};

class Footprint {
  public:
    static constexpr double sector = 32, line = 128;

    // With `lanes`, the box stops growing at that many elements: it is what a wave touches at once.
    explicit Footprint(int64_t element_bytes, double lanes = INFINITY)
        : element(double(element_bytes)), room(lanes), sides(), count(0) {}

    // Lanes go along the sides in the order in which they are added.
    Footprint &add(int64_t length, int64_t stride) {
        const Side side = {least(double(length), room), double(stride) * element};
        room /= side.length;
        if (side.length <= 1 || stride == 0)
            return *this;
        int at = count++;
        for (; at > 0 && sides[at - 1].step > side.step; at--)
            sides[at] = sides[at - 1];
        sides[at] = side;
        return *this;
    }

    // The box is runs of nearly contiguous bytes. A run brings along more the less it is aligned.
    Traffic traffic() const {
        double run = element, runs = 1;
        uint64_t steps = 0;
        for (int i = 0; i < count; i++) {
            if (runs == 1 && sides[i].step < run + sector) {
                run += (sides[i].length - 1) * sides[i].step;
            } else {
                runs *= sides[i].length;
                steps |= uint64_t(least(sides[i].step, 1e18));
            }
        }
        steps |= uint64_t(least(run, 1e18)) | uint64_t(sector);
        const double slack = sector - double(steps & -steps);
        return {runs * (run + slack), runs * (1 + (run - element) / line)};
    }

  private:
    struct Side {
        double length, step;
    };
    double element, room;
    Side sides[8];
    int count;
};

} // namespace internal
} // namespace oriel

#endif
