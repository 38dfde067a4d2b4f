// Internal. Adds up the many sums of each of a block's teams, in a fixed order. They change hands
// in a tray, and a few lanes share the adding of each.
#ifndef ORIEL_GRID_BACKWARD_TEAM_SUMS_H
#define ORIEL_GRID_BACKWARD_TEAM_SUMS_H

#include <oriel/grid/common/team.h>

namespace oriel {
namespace internal {

struct TeamSums {
    int threads, team;    // those that are in any team, and those in one
    SmallDivider spacing; // between a team's members
    SmallDivider sums, sharers;
    int shares, pitch; // of all the sums of all the teams; of the tray

    // The whole block calls this, once it has no other use for shared memory. It calls
    // `results.store(thread, sum, total)` for each sum of each team, with the team's first thread.
    template <int MOST_SUMS, class Results>
    ORIEL_DEVICE void add_up(const float (&own)[MOST_SUMS], const Results &results) const {
        float *tray = shared_memory<float>();
        ORIEL_UNROLL
        for (int i = 0; i < MOST_SUMS; i++)
            if (i < sums.value())
                tray[i * pitch + thread_in_block()] = own[i];
        sync_block();
        ORIEL_NO_UNROLL
        for (int done = 0; done < shares; done += block_threads()) {
            int share = done + thread_in_block();
            const int members = share < shares ? team : 0;
            const int sharer = sharers.take_digit(share), sum = sums.take_digit(share);
            const int inner = spacing.take_digit(share);
            const int first = share * team * spacing.value() + inner;
            float total = 0;
            for (int member = sharer; member < members; member += sharers.value())
                total += tray[sum * pitch + first + member * spacing.value()];
            combine_team<1>(Sum<float>(), &total, sharers.value(), 1);
            if (sharer == 0 && members > 0)
                results.store(first, sum, total);
        }
    }
};

} // namespace internal
} // namespace oriel

#endif
