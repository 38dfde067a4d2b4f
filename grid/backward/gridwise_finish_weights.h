// Internal. Adds up the parts of a weight gradient whose sums were split, in a fixed order. An item
// is WIDTH input channels of one tap and output channel, or WIDTH channels of the bias. A team
// (team.h) shares an item's parts, and lanes lie along the items. It reads from the L2.
#ifndef ORIEL_GRID_BACKWARD_GRIDWISE_FINISH_WEIGHTS_H
#define ORIEL_GRID_BACKWARD_GRIDWISE_FINISH_WEIGHTS_H

#include <oriel/grid/backward/weight_sums.h>

namespace oriel {
namespace internal {

// A thread has so many numbers in flight.
constexpr int finishing_batch = 16;

template <class T>
struct FinishWeightsParams {
    WeightSums<T> parts, sums;
    int part_count, out_channels;

    // An item's fastest digit is `inner_packs`, and the channels of `weights` count such groups.
    // After the weights come the items of the bias.
    Divider inner_packs;
    Numbering weights;
    int weight_items;
    SmallDivider block_items;
    int team;
};

template <class Number, int WIDTH>
struct SumOfPacks {
    Number values[WIDTH];

    template <class Other>
    ORIEL_DEVICE void add(const Other &other) {
        ORIEL_UNROLL
        for (int i = 0; i < WIDTH; i++)
            values[i] += other[i];
    }
};

template <class T, int WIDTH>
class FinishingThread {
  public:
    typedef SumOfPacks<Real<T>, WIDTH> Total;

    ORIEL_DEVICE explicit FinishingThread(const FinishWeightsParams<T> &params)
        : p(params), member(thread_in_block()) {
        int item = p.block_items.take_digit(member) + block_in_grid() * p.block_items.value();
        bias_channel = (item - p.weight_items) * WIDTH;
        const int pack = p.inner_packs.take_digit(item);
        weight = p.weights.place(item);
        weight.channel = (weight.channel * p.inner_packs.value() + pack) * WIDTH;
        first = int(p.parts.offset(0, weight));
        if (is_bias())
            first = p.weight_items * WIDTH + bias_channel;
        compute_now(first); // while the kernel before this one still runs
    }

    // The whole block calls this.
    ORIEL_DEVICE Total add_parts() const {
        constexpr int batch = finishing_batch / WIDTH;
        const bool exists = !is_bias() || (p.sums.bias && bias_channel < p.out_channels);
        const int count = exists ? p.part_count : 0, team = p.team;
        const int part_bytes = int(p.parts.split_stride * sizeof(Real<T>));
        const Real<T> *from = reinterpret_cast<const Real<T> *>(p.parts.weights) + first;
        Total total = {};
        ORIEL_NO_UNROLL
        for (int part = member; part < count; part += batch * team) {
            Pack<Real<T>, WIDTH> packs[batch] = {};
            ORIEL_UNROLL
            for (int i = 0; i < batch; i++)
                load_if(Global(), part + i * team < count, packs[i],
                        stepped(from, part + i * team, part_bytes));
            ORIEL_UNROLL
            for (int i = 0; i < batch; i++)
                total.add(packs[i]);
        }
        ORIEL_NO_UNROLL
        for (int distance = p.block_items.value(); distance < team_block_threads; distance *= 2)
            total.add(exchange(total, distance).values);
        return total;
    }

    ORIEL_DEVICE void store(const Total &total) const {
        if (member > 0)
            return;
        if (!is_bias())
            return p.sums.put_weights(p.sums.offset(0, weight),
                                      pack_of<Real<T>, WIDTH>(total.values));
        ORIEL_UNROLL
        for (int i = 0; i < WIDTH; i++)
            if (bias_channel + i < p.out_channels)
                p.sums.put_bias(0, bias_channel + i, total.values[i]);
    }

  private:
    const FinishWeightsParams<T> &p;
    int member, bias_channel, first; // The last is the item's offset in a part.
    Place weight;

    ORIEL_DEVICE bool is_bias() const { return bias_channel >= 0; }
};

template <class T, int WIDTH>
__global__ void __launch_bounds__(team_block_threads)
    finish_weights(const FinishWeightsParams<T> p) {
    const FinishingThread<T, WIDTH> thread(p);
    if (follow_previous_kernel())
        thread.store(thread.add_parts());
}

} // namespace internal
} // namespace oriel

#endif
