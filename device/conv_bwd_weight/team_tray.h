// Internal. The host side of team_sums.h, and the splits of the kernels that end with it.
#ifndef ORIEL_DEVICE_CONV_BWD_WEIGHT_TEAM_TRAY_H
#define ORIEL_DEVICE_CONV_BWD_WEIGHT_TEAM_TRAY_H

#include <oriel/device/conv_bwd_weight/weight_splits.h>
#include <oriel/device/core/estimate.h>
#include <oriel/grid/backward/team_sums.h>

namespace oriel {
namespace internal {

struct TeamTrayCosts {
    static constexpr double share = 250, member = 22; // instructions
};

struct TeamTray {
    int block_threads, teams, team, spacing, sums;

    // As many as the block has threads for, within any wave.
    int sharers() const {
        const int room = least(least(block_threads / (teams * sums), team / 4), 32);
        return next_power_of_two(room / 2 + 1);
    }
    int shares() const { return teams * sums * sharers(); }
    int pitch() const { return block_threads + sharers(); }
    int bytes() const { return sums * pitch() * int(sizeof(float)); }
    double share_instructions() const {
        return TeamTrayCosts::share + TeamTrayCosts::member * ceil_div(team, sharers());
    }

    TeamSums lowered() const {
        return {teams * team,
                team,
                small_divider(spacing),
                small_divider(sums),
                small_divider(sharers()),
                shares(),
                pitch()};
    }
};

// In rows. A longer one would save nothing, and could not be split.
constexpr int longest_slide = 1024;

// Were its sums not split, each of `owners` blocks would do the work of `turn` so many times, and
// then add up its tray.
struct BlockTurns {
    Work turn;
    int64_t turns, owners;
    TeamTray tray;

    double time_with(const oriel_problem &p, int64_t splits) const {
        Work work = turn;
        work.repeat(double(oriel_ceil_div(turns, splits)));
        work.blocks = double(splits) * double(owners);
        work.add_loop(tray.shares(), tray.share_instructions(), p.device.wave_size);
        return microseconds(work, p) + adding_microseconds(p, splits);
    }

    // Sets `splits` to fill the GPU once or a few times over, and gives the time.
    ORIEL_OUTLINED double split(const oriel_problem &p, int64_t &splits) const {
        const int64_t round = int64_t(resident_blocks(turn, p.tuning)) * p.device.compute_units;
        double lowest = INFINITY;
        for (int rounds = 1; rounds <= 4; rounds *= 4) {
            const int64_t wanted = oriel_min(rounds * round / owners, most_weight_parts(p));
            const int64_t parts =
                oriel_ceil_div(turns, oriel_ceil_div(turns, oriel_max(wanted, 1)));
            const double time = time_with(p, parts);
            if (time < lowest) {
                lowest = time;
                splits = parts;
            }
        }
        return lowest;
    }
};

} // namespace internal
} // namespace oriel

#endif
