// What an emulated thread has started in the background, and has not yet waited for.
#ifndef ORIEL_GRID_PLATFORM_EMULATOR_QUEUES_H
#define ORIEL_GRID_PLATFORM_EMULATOR_QUEUES_H

#include <stdint.h>
#include <stdlib.h>

namespace oriel {
namespace internal {
namespace cpu {

[[noreturn]] void fault(const char *what);

// Oldest first. A zeroed one is empty.
template <class Item>
struct Queue {
    Item *items;
    int64_t *groups;
    int count, capacity;
    int64_t open_group;

    Item &append() {
        if (count == capacity) {
            capacity = 2 * capacity + 8;
            grow(items);
            grow(groups);
        }
        groups[count] = open_group;
        return items[count++];
    }

    void close_group() { ++open_group; }

    // How many items come before the latest `pending` closed groups.
    int due(int pending) const {
        int first_pending = 0;
        while (first_pending < count && groups[first_pending] < open_group - pending)
            ++first_pending;
        return first_pending;
    }

    void drop(int oldest) {
        count -= oldest;
        for (int i = 0; i < count; ++i) {
            items[i] = items[oldest + i];
            groups[i] = groups[oldest + i];
        }
    }

  private:
    template <class Element>
    void grow(Element *&array) const {
        void *grown = realloc(array, sizeof(Element) * static_cast<size_t>(capacity));
        if (!grown)
            fault("no memory for its work in the background");
        array = static_cast<Element *>(grown);
    }
};

struct AsyncCopy {
    void *to;
    unsigned char data[16];
    int bytes;
};

// These two are Hopper's.
// What a matrix unit multiplies.
enum class Factor : uint8_t { f16, bf16, tf32 };

struct AsyncProduct {
    float *sums;
    uint64_t left, right;
    int columns;
    Factor factor;
    bool transposes_left, transposes_right, adds;
    const uint32_t *left_words; // of a RegisterProduct, or else null
};

struct AsyncStore {
    uint32_t from;
    int bytes;
    uint64_t checksum;
};

} // namespace cpu
} // namespace internal
} // namespace oriel

#endif
