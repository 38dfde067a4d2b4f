// Internal. The host side of team.h: the workspace of a split window, and the kernel that ends it.
#ifndef ORIEL_DEVICE_CORE_SPLITS_H
#define ORIEL_DEVICE_CORE_SPLITS_H

#include <oriel/device/core/method.h>
#include <oriel/grid/common/team.h>

namespace oriel {
namespace internal {

// The partial results of a problem whose windows are each split into `count` parts.
template <class Operands>
class Splits {
  public:
    typedef typename Operands::Value Value;

    // A run with no workspace does not split.
    Splits(const oriel_problem &problem, int64_t wanted, Schedule &written)
        : p(problem), schedule(written),
          parts(wanted > 1 && schedule.has_workspace() ? int(wanted) : 1),
          sums(parts > 1 ? schedule.reserve(parts * oriel_outputs(&p) * int64_t(sizeof(Value)))
                         : no_buffer()) {}

    int count() const { return parts; }
    Address address() const { return sums; }

    void lower_partials(Partials<Value> &partials, Bindings &launch) const {
        const int64_t row = p.axis[ORIEL_W].out, plane = row * p.axis[ORIEL_H].out;
        const int64_t volume = oriel_out_volume(&p);
        lower_tensor(sums, {volume * p.out_channels, volume, {plane, row, 1}}, partials.first,
                     launch);
        partials.outputs = parts > 1 ? int(oriel_outputs(&p)) : 0;
        partials.splits = divider(parts);
    }

    // Appends the kernel that combines the parts, if there are several.
    void finish() const {
        if (parts == 1)
            return;
        // A lane loads 8 parts at a time, and a team within 32 lanes needs no shared memory.
        const int team = least(next_power_of_two(ceil_div(parts, 8)), 32);
        Launch<FinishParams<Operands>> launch(schedule);
        launch.may_start_early();
        lower(p, launch.params.op, launch);
        lower_partials(launch.params.partials, launch);
        launch.params.outputs = number_boxes(p, {1, 1, 1}, 0);
        launch.params.team = divider(team);
        launch.add(finish_splits<Operands>,
                   oriel_ceil_div(oriel_outputs(&p) * team, team_block_threads), team_block_threads,
                   0);
    }

  private:
    const oriel_problem &p;
    Schedule &schedule;
    int parts;
    Address sums;
};

} // namespace internal
} // namespace oriel

#endif
