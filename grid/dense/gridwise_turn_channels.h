// Internal. Copies a tensor to a packed channels-last one, or back, bit for bit. Zeros fill out
// its last slice. A block turns 64 places by 8 slices of channels in shared memory. Lanes lie along
// the places on one side, where any pitch and alignment will do, and along the slices on the other.
// Memory bounds it.
#ifndef ORIEL_GRID_DENSE_GRIDWISE_TURN_CHANNELS_H
#define ORIEL_GRID_DENSE_GRIDWISE_TURN_CHANNELS_H

#include <oriel/grid/dense/flat_rows.h>

namespace oriel {
namespace internal {

struct TurningTile {
    static constexpr int places = 64, slices = flat_stage_slices, threads = 128;
    static constexpr int own_slices = places * slices / threads;
    static constexpr int pitch = slices + 1; // It is odd, to spread the banks.
    static constexpr int shared_bytes = places * pitch * 16;
};

template <class T>
struct TurningParams {
    T *spread;
    ShortStrides strides;
    Slice<T> *packed;
    FlatNumbering places;
    int channels, slices; // of a place
    Divider slice_tiles;
    bool is_back;
};

template <class T>
class TurningBlock : TurningTile {
  public:
    ORIEL_DEVICE explicit TurningBlock(const TurningParams<T> &params)
        : p(params), first_place(block_in_grid()),
          first_slice(p.slice_tiles.take_digit(first_place) * slices) {
        first_place *= places;
    }

    ORIEL_DEVICE void pack() const {
        Pack<T, 1> elements[own_slices][depth] = {};
        each_element([&](bool exists, int i, int c, const T *from) {
            load_if(Global(), exists, elements[i][c], from);
        });
        ORIEL_UNROLL
        for (int i = 0; i < own_slices; i++)
            store(Shared(), in_tray(along_places(i)), joined(elements[i]));
        sync_block();
        each_slice([&](int i, T *to) {
            store(Global(), to, load<depth>(Shared(), in_tray(along_slices(i))));
        });
    }

    ORIEL_DEVICE void unpack() const {
        Pack<T, depth> held[own_slices] = {};
        each_slice([&](int i, const T *from) { held[i] = load<depth>(Global(), from); });
        ORIEL_UNROLL
        for (int i = 0; i < own_slices; i++)
            store(Shared(), in_tray(along_slices(i)), held[i]);
        sync_block();
        ORIEL_UNROLL
        for (int i = 0; i < own_slices; i++)
            held[i] = load<depth>(Shared(), in_tray(along_places(i)));
        each_element([&](bool exists, int i, int c, T *to) {
            const Pack<T, 1> element = {{held[i].words[c * 4 / depth] >> c * sizeof(T) % 4 * 8}};
            if (exists)
                store(Global(), to, element);
        });
    }

  private:
    static constexpr int depth = Slice<T>::depth;

    const TurningParams<T> &p;
    int first_place, first_slice;

    // Slice i of a thread, on each side.
    ORIEL_DEVICE static Seat along_places(int i) {
        return {int(threadIdx.x % places), int(threadIdx.x / places) * own_slices + i};
    }
    ORIEL_DEVICE static Seat along_slices(int i) {
        return Seat::along_channels(threadIdx.x + i * threads);
    }

    ORIEL_DEVICE bool exists(Seat seat) const {
        return first_place + seat.row < p.places.count && first_slice + seat.slice < p.slices;
    }
    ORIEL_DEVICE static T *in_tray(Seat seat) {
        return shared_memory<Slice<T>>()[seat.row * pitch + seat.slice].values;
    }

    template <class Visit>
    ORIEL_DEVICE void each_element(const Visit &visit) const {
        const Seat seat = along_places(0);
        const Place place =
            p.places.place(first_place + seat.row, (first_slice + seat.slice) * depth);
        const int channels = exists(seat) ? p.channels - place.channel : 0;
        T *first = moved(p.spread, 1, p.strides.to(place));
        ORIEL_UNROLL
        for (int i = 0; i < own_slices * depth; i++)
            visit(i < channels, i / depth, i % depth, stepped(first, i, int(p.strides.channel)));
    }

    template <class Visit>
    ORIEL_DEVICE void each_slice(const Visit &visit) const {
        ORIEL_UNROLL
        for (int i = 0; i < own_slices; i++) {
            const Seat seat = along_slices(i);
            if (exists(seat))
                visit(i, p.packed[(first_place + seat.row) * p.slices + first_slice + seat.slice]
                             .values);
        }
    }
};

template <class T>
__global__ void __launch_bounds__(TurningTile::threads) turn_channels(const TurningParams<T> p) {
    const TurningBlock<T> block(p);
    if (!follow_previous_kernel())
        return;
    if (p.is_back)
        block.unpack();
    else
        block.pack();
}

} // namespace internal
} // namespace oriel

#endif
