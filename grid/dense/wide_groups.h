// Internal. The groups of a layer in gridwise_conv_wide_sm90.h. Narrow ones are merged (groups.h)
// until they fill a warpgroup's channels and a row of inputs, so TMA copies whole lines of the
// cache. Channels are last.
#ifndef ORIEL_GRID_DENSE_WIDE_GROUPS_H
#define ORIEL_GRID_DENSE_WIDE_GROUPS_H

#include <oriel/grid/dense/groups.h>

namespace oriel {
namespace internal {

// Where one of a lane's sums lies among the channels of its warpgroup and the places of a box.
struct WideCell {
    int channel, place;
};

struct OneWideGroup {
    ORIEL_DEVICE int first_input(int /*output*/) const { return 0; }

    template <int COUNT, class CellOfSum>
    ORIEL_DEVICE void keep_apart(const Place &, float *, const CellOfSum &) const {}
};

template <class T>
struct WideGroups {
    Groups channels;
    Divider group_outputs;
    Divider box_width, box_depth;
    int box_places;
    struct {
        Tensor<const T> input, weight;
        AxisOf<int> axis[ORIEL_AXES];
    } op;

    ORIEL_DEVICE int first_input(int output) const {
        return channels.first_input(group_outputs.quotient(output));
    }

    // Sums past a box's last place come from stale shared memory. They are cleared, since a NaN
    // among them would send every job the slow way.
    template <int COUNT, class CellOfSum>
    ORIEL_DEVICE void keep_apart(const Place &box, float *sums, const CellOfSum &cell_of) const {
        if (!channels.are_merged())
            return;
        ORIEL_UNROLL
        for (int i = 0; i < COUNT; i++)
            sums[i] = cell_of(i).place < box_places ? sums[i] : 0;
        retake_nans<COUNT>(*this, group_outputs.quotient(box.channel), sums,
                           [&](int i) { return output_at(box, cell_of(i)); });
    }

    // These two are for `retake_nans`.
    ORIEL_DEVICE const Groups &groups() const { return channels; }
    ORIEL_DEVICE const T *own_weight(int group, int output, Place tap) const {
        tap.sample = output;
        tap.channel += channels.skipped_by(group, output);
        return op.weight.at(tap);
    }

  private:
    ORIEL_DEVICE Output output_at(Place place, WideCell cell) const {
        place.channel += cell.channel;
        place.at[ORIEL_W] += box_width.take_digit(cell.place);
        place.at[ORIEL_D] += box_depth.take_digit(cell.place);
        place.at[ORIEL_H] += cell.place;
        bool exists = place.channel < channels.all_outputs;
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++)
            exists &= place.at[a] < op.axis[a].out;
        return {place, exists};
    }
};

} // namespace internal
} // namespace oriel

#endif
