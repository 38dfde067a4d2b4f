// Internal. Loads and stores of packs, in global and in shared memory.
#ifndef ORIEL_GRID_MEMORY_H
#define ORIEL_GRID_MEMORY_H

#include <oriel/grid/element.h>

namespace oriel {
namespace internal {

// The two memories. Shared memory is small, so its offsets need only 32 bits.
struct Global {
    typedef int64_t Offset;
};
struct Shared {
    typedef int Offset;
};

// BYTES of any memory, moved by one aligned access.
template <int BYTES>
struct __attribute__((may_alias, aligned(BYTES))) Access {
    typedef typename Choose<BYTES == 1, uint8_t, uint16_t>::Type Narrow;
    typedef typename Choose<(BYTES < 4), Narrow, uint32_t>::Type Unit;
    Unit units[(BYTES + 3) / 4];
};

template <int N, class T>
ORIEL_DEVICE Pack<T, N> load(Shared, const T *from) {
    Pack<T, N> pack;
    const Access<Pack<T, N>::bytes> access =
        *reinterpret_cast<const Access<Pack<T, N>::bytes> *>(from);
    ORIEL_UNROLL
    for (int w = 0; w < pack.size; w++)
        pack.words[w] = access.units[w];
    return pack;
}

template <int N, class T>
ORIEL_DEVICE void store(Shared, T *to, const Pack<T, N> &pack) {
    typedef Access<Pack<T, N>::bytes> Whole;
    Whole access;
    ORIEL_UNROLL
    for (int w = 0; w < pack.size; w++)
        access.units[w] = static_cast<typename Whole::Unit>(pack.words[w]);
    *reinterpret_cast<Whole *>(to) = access;
}

// Less than a word has no vector instruction to ask for, so a plain access serves.
template <int N, class T>
ORIEL_DEVICE Pack<T, N> load(Global, const T *from) {
    if (Pack<T, N>::bytes < 4)
        return load<N>(Shared(), from);
    Pack<T, N> pack;
    load_global(pack.words, from);
    return pack;
}

template <int N, class T>
ORIEL_DEVICE void store(Global, T *to, const Pack<T, N> &pack) {
    if (Pack<T, N>::bytes < 4)
        store(Shared(), to, pack);
    else
        store_global(to, pack.words);
}

template <class Space, class T>
ORIEL_DEVICE Real<T> load_one(Space space, const T *from) {
    return load<1>(space, from)[0];
}

template <class Space, class T>
ORIEL_DEVICE void store_one(Space space, T *to, Real<T> value) {
    store(space, to, pack_of<T, 1>(&value));
}

// COUNT values, as aligned packs of WIDTH.
template <int WIDTH, int COUNT, class Space, class T>
ORIEL_DEVICE void store_packs(Space space, T *to, const Real<T> *values) {
    ORIEL_UNROLL
    for (int i = 0; i < COUNT; i += WIDTH)
        store(space, to + i, pack_of<T, WIDTH>(values + i));
}

template <int WIDTH, class T>
ORIEL_DEVICE bool is_aligned(const T *pointer) {
    return reinterpret_cast<uintptr_t>(pointer) % (WIDTH * sizeof(T)) == 0;
}

// The first `count` of COUNT values, by the widest stores that the address allows.
template <int COUNT, class Space, class T>
ORIEL_DEVICE void store_run(Space space, T *to, const Real<T> *values, int count) {
    constexpr int wide = least(COUNT & -COUNT, full_pack<T>()), pair = least(wide, 2);
    if (wide > pair && count >= COUNT && is_aligned<wide>(to)) {
        store_packs<wide, COUNT>(space, to, values);
    } else if (pair > 1 && count >= COUNT && is_aligned<pair>(to)) {
        store_packs<pair, COUNT>(space, to, values);
    } else {
        ORIEL_UNROLL
        for (int i = 0; i < COUNT; i++)
            if (i == 0 || i < count)
                store_one(space, to + i, values[i]);
    }
}

// The block's shared memory from `offset` bytes on.
template <class T>
ORIEL_DEVICE T *shared_at(int offset) {
    return reinterpret_cast<T *>(shared_memory<char>() + offset);
}

} // namespace internal
} // namespace oriel

#endif
