// Internal. Loads and stores of packs, in global and in shared memory.
#ifndef ORIEL_GRID_COMMON_MEMORY_H
#define ORIEL_GRID_COMMON_MEMORY_H

#include <oriel/grid/common/element.h>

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

// Leaves `pack` as it is, and touches no memory, unless the load is wanted.
template <class T, int N>
ORIEL_DEVICE void load_if(Global, uint32_t wanted, Pack<T, N> &pack, const T *from) {
    if (Pack<T, N>::bytes > 1)
        load_global_if<most(int(Pack<T, N>::bytes), 2)>(wanted, pack.words, from);
    else if (wanted)
        pack = load<N>(Global(), from);
}

template <class T, int N>
ORIEL_DEVICE void load_if(Shared, uint32_t wanted, Pack<T, N> &pack, const T *from) {
    if (Pack<T, N>::bytes > 1)
        load_shared_if<most(int(Pack<T, N>::bytes), 2)>(wanted, pack.words, from);
    else if (wanted)
        pack = load<N>(Shared(), from);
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

// Stores the first `count` of COUNT values by the widest stores that the addresses allow. It
// decides once, for a run at `first` and all others that lie multiples of `steps` from it.
template <class T, int COUNT>
struct RunStore {
    static constexpr int widest = least(COUNT & -COUNT, full_pack<T>()), pair = least(widest, 2);
    int count, width;

    ORIEL_DEVICE RunStore(const T *first, uint32_t steps, int available)
        : count(available), width(1) {
        const uint32_t places = uint32_t(reinterpret_cast<uintptr_t>(first) / sizeof(T)) | steps;
        if (count >= COUNT && places % pair == 0)
            width = places % widest == 0 ? widest : pair;
    }

    // The first `rows` of ROWS runs, which lie `step` apart.
    template <int ROWS, class Space>
    ORIEL_DEVICE void write(Space space, T *to, int step, const Real<T> *values, int rows) const {
        if (widest > pair && width == widest)
            write_by<widest, ROWS>(space, to, step, values, rows, COUNT);
        else if (pair > 1 && width == pair)
            write_by<pair, ROWS>(space, to, step, values, rows, COUNT);
        else
            write_by<1, ROWS>(space, to, step, values, rows, count);
    }

    template <int WIDTH, int ROWS, class Space>
    ORIEL_DEVICE static void write_by(Space space, T *to, int step, const Real<T> *values, int rows,
                                      int columns) {
        ORIEL_UNROLL
        for (int i = 0; i < ROWS * COUNT; i += WIDTH) {
            const int row = i / COUNT, column = i % COUNT;
            if ((row == 0 || row < rows) && (column == 0 || column < columns))
                store(space, to + row * step + column, pack_of<T, WIDTH>(values + i));
        }
    }
};

template <int COUNT, class Space, class T>
ORIEL_DEVICE void store_run(Space space, T *to, const Real<T> *values, int count) {
    RunStore<T, COUNT>(to, 0, count).template write<1>(space, to, 0, values, 1);
}

// The first `count` of COUNT values, `step` apart.
template <int COUNT, class T>
ORIEL_DEVICE void store_column(T *to, int64_t step, const Real<T> *values, int count) {
    ORIEL_UNROLL
    for (int i = 0; i < COUNT; i++, to += step)
        if (i < count)
            store_one(Global(), to, values[i]);
}

// Likewise, by wide stores if they are neighbours.
template <int COUNT, class T>
ORIEL_DEVICE void store_row(T *to, int64_t step, const Real<T> *values, int count) {
    if (step == 1)
        store_run<COUNT>(Global(), to, values, count);
    else
        store_column<COUNT>(to, step, values, count);
}

// A thread's next few packs of a copy from global to shared memory, held in registers so that all
// their loads are in flight at once. They start at the elements `first`, `first + step` and so on,
// up to but not including `end`. The first must exist: it is copied again in place of any that do
// not, since a branch around a load or a store makes AMD's compiler wait for all the loads.
template <class T>
struct PackBatch {
    static constexpr int size = 4;
    Pack<T, full_pack<T>()> packs[size];

    ORIEL_DEVICE void fetch(const T *from, int first, int end, int step) {
        ORIEL_UNROLL
        for (int i = 0, at = first; i < size; i++, at += step)
            packs[i] = load<full_pack<T>()>(Global(), from + (at < end ? at : first));
    }
    ORIEL_DEVICE void put(T *to, int first, int end, int step) const {
        ORIEL_UNROLL
        for (int i = 0, at = first; i < size; i++, at += step)
            store(Shared(), to + (at < end ? at : first), packs[i]);
    }
};

// All of such a copy, a batch at a time.
template <class T>
ORIEL_DEVICE void copy_in_batches(T *to, const T *from, int first, int end, int step) {
    ORIEL_NO_UNROLL
    for (; first < end; first += PackBatch<T>::size * step) {
        PackBatch<T> batch;
        batch.fetch(from, first, end, step);
        batch.put(to, first, end, step);
    }
}

// `pointer`, moved on by `count` steps of so many bytes.
template <class T>
ORIEL_DEVICE T *moved(T *pointer, int count, int64_t bytes) {
    const char *start = reinterpret_cast<const char *>(pointer);
    return reinterpret_cast<T *>(const_cast<char *>(start) + count * bytes);
}

// Likewise in global memory, where steps of 32 bits make it one multiply-add.
template <class T>
ORIEL_DEVICE T *stepped(T *from, int count, int bytes) {
    return reinterpret_cast<T *>(
        const_cast<char *>(step_global(reinterpret_cast<const char *>(from), count, bytes)));
}
template <class T>
ORIEL_DEVICE T *stepped(T *from, int count, int64_t bytes) {
    return moved(from, count, bytes);
}

// The block's shared memory from `offset` bytes on.
template <class T>
ORIEL_DEVICE T *shared_at(int offset) {
    return reinterpret_cast<T *>(shared_memory<char>() + offset);
}

} // namespace internal
} // namespace oriel

#endif
