// Internal. Brings some channels of a box of a 16-bit tensor to Hopper's shared memory, with zeros
// for what lies outside the tensor. There a slice holds neighbouring channels of one place,
// whatever the tensor's layout. All boxes have one shape, so a table that is made once says where
// each place lies.
#ifndef ORIEL_GRID_BACKWARD_BOX_COPIES_SM90_H
#define ORIEL_GRID_BACKWARD_BOX_COPIES_SM90_H

#include <oriel/grid/backward/stepped.h>
#include <oriel/grid/dense/pipeline_sm90.h>

namespace oriel {
namespace internal {

// A place's coordinates in its box are the fields of one word: W, H, D and the sample. The top bit
// of each field is spare, so that one addition compares them all.
struct Fields {
    static constexpr uint32_t spare_bits = 1U << 10 | 1U << 17 | 1U << 24 | 1U << 31;
    static constexpr int longest_row = 1023, longest = 63; // along W, and along the others

    ORIEL_DEVICE static uint32_t of(const Place &place) {
        return uint32_t(place.sample << 25 | place.at[ORIEL_D] << 18 | place.at[ORIEL_H] << 11 |
                        place.at[ORIEL_W]);
    }
};

// The part of a box that lies inside its tensor.
struct BoxBounds {
    uint32_t below, above;

    ORIEL_DEVICE static BoxBounds between(const Place &begin, const Place &end) {
        const uint32_t ones = Fields::of({1, 0, {1, 1, 1}});
        return {Fields::spare_bits - Fields::of(begin),
                Fields::spare_bits - ones + Fields::of(end)};
    }
    ORIEL_DEVICE bool hold(uint32_t fields) const {
        return ((below + fields) & (above - fields) & Fields::spare_bits) == Fields::spare_bits;
    }
};

struct alignas(8) ListedPlace {
    int offset; // in bytes, from the box's first place
    uint32_t fields;
};

// Along one axis, the box for output `at` starts at input `at * stride + start`.
struct BoxAxis {
    int length, spacing; // of its places
    int stride, start, tensor_length;
};

// A wave transposes one slice of so many places at a time.
constexpr int strip_places = 32;

template <class T>
struct BoxCopy {
    Stepped<const T> tensor;
    BoxAxis axis[ORIEL_AXES];
    int samples, tensor_samples;

    // One load takes this many places of a channel, along W. With 0 it takes a slice.
    int piece;
    Numbering pieces; // or places. The box's samples are its channels.
    int listed, table_at;

    Divider slices, slice_pairs;
    int spacing; // from a thread's slice to its next, in places, which keeps the swizzle
    int start, place_bytes, eight_slices_bytes; // in a slot
    int swizzle;                                // 7 for the rows of `Descriptor`, or else 0

    ORIEL_DEVICE int byte_of(int place, int slice) const {
        return start + place * place_bytes + (slice >> 3) * eight_slices_bytes +
               ((slice & 7) ^ (place & swizzle)) * 16;
    }

    // The whole block calls this. The entries past the box's last place lie outside all bounds.
    ORIEL_DEVICE void list_places() const {
        ORIEL_NO_UNROLL
        for (int i = thread_in_block(); i < listed; i += block_threads()) {
            Place place = pieces.place(least(i, pieces.count - 1));
            int offset = int(place.channel * tensor.sample);
            ORIEL_UNROLL
            for (int a = 0; a < ORIEL_AXES; a++)
                offset += place.at[a] * axis[a].spacing * tensor.steps[a];
            place.sample = i < pieces.count ? place.channel : Fields::longest;
            shared_at<ListedPlace>(table_at)[i] = {offset, Fields::of(place)};
        }
    }

    ORIEL_DEVICE BoxBounds bounds(const Place &first) const {
        Place begin = {}, end = {least(tensor_samples - first.sample, samples), 0, {}};
        ORIEL_UNROLL
        for (int a = 0; a < ORIEL_AXES; a++) {
            const Range<int> inside = points_within(first.at[a], axis[a].length, axis[a].spacing,
                                                    {0, axis[a].tensor_length});
            begin.at[a] = inside.begin;
            end.at[a] = inside.end;
        }
        return BoxBounds::between(begin, end);
    }
};

// A wave has two slices of so many strips under way, which is what a producer's registers hold.
ORIEL_HOST_DEVICE constexpr int strip_batch(int piece) {
    return piece == 1 ? 1 : piece == 2 ? 2 : 3;
}

constexpr int copying_threads = 2 * warpgroup_threads;

// The copy of one box, which `copying_threads` share.
template <class T>
struct BoxCopier {
    const BoxCopy<T> &p;
    const T *from; // the box's first element, which may lie in the padding
    BoxBounds bounds;
    int channels, slot;

    // Slices are copied asynchronously.
    ORIEL_DEVICE void copy(int thread) const {
        if (p.piece == 0)
            copy_slices(thread);
        else if (p.piece == 8)
            transpose<8>(thread);
        else if (p.piece == 4)
            transpose<4>(thread);
        else if (p.piece == 2)
            transpose<2>(thread);
        else
            transpose<1>(thread);
    }

  private:
    ORIEL_DEVICE const ListedPlace *table() const { return shared_at<ListedPlace>(p.table_at); }

    // A thread has the same slice in each of its places.
    ORIEL_DEVICE void copy_slices(int thread) const {
        constexpr int batch = 4;
        const int slice = p.slices.take_digit(thread), spacing = p.spacing, listed = p.listed;
        if (thread >= spacing || slice * 8 >= channels)
            return;
        const int step = spacing * p.place_bytes;
        uint32_t to = shared_address(shared_at<char>(slot + p.byte_of(thread, slice)));
        ORIEL_NO_UNROLL
        for (int first = thread; first < listed; first += batch * spacing) {
            ListedPlace places[batch];
            ORIEL_UNROLL
            for (int i = 0; i < batch; i++)
                places[i] = table()[least(first + i * spacing, listed - 1)];
            ORIEL_UNROLL
            for (int i = 0; i < batch; i++, to += step)
                if (first + i * spacing < listed)
                    copy_or_zero<16>(to, moved(from + slice * 8, 1, places[i].offset),
                                     bounds.hold(places[i].fields));
        }
    }

    // What a lane has of a strip: four pairs of places, in one channel. Four lanes have a channel.
    template <int PIECE>
    struct StripShare {
        static constexpr int pairs = most(PIECE / 2, 1); // that a lane has side by side

        Pack<T, PIECE> pieces[8 / PIECE];

        // Pair `i` of the lane that is `member` of its four starts at this place.
        ORIEL_DEVICE static int place_of(int member, int i) {
            return 2 * ((i / pairs * 4 + member) * pairs + i % pairs);
        }
        // Word `i` has pair `i ^ turn`, which spreads the rows of a matrix over the banks.
        ORIEL_DEVICE static int turn(int member) { return member * pairs / 4; }

        ORIEL_DEVICE uint32_t pair(int i) const {
            return PIECE == 1 ? joined_halves(2 * i % (8 / PIECE))
                              : pieces[i / pairs].words[i % pairs];
        }
        ORIEL_DEVICE uint32_t joined_halves(int i) const {
            return pieces[i].words[0] | pieces[(i + 1) % (8 / PIECE)].words[0] << 16;
        }
        ORIEL_DEVICE void store(int member, void *row) const {
            uint32_t half_turned[4], words[4];
            ORIEL_UNROLL
            for (int i = 0; i < 4; i++)
                half_turned[i] = turn(member) & 1 ? pair(i ^ 1) : pair(i);
            ORIEL_UNROLL
            for (int i = 0; i < 4; i++)
                words[i] = turn(member) & 2 ? half_turned[i ^ 2] : half_turned[i];
            store_matrices<true>(row, words);
        }
    };

    // One strip of the lane's channel, and of the one in the next slice.
    template <int PIECE>
    ORIEL_DEVICE void fetch(StripShare<PIECE> (&shares)[2], int strip, int channel, int member,
                            bool exists) const {
        const int channel_bytes = int(p.tensor.channel);
        const int wanted = exists ? least(channels, 8 * p.slices.value()) : 0;
        ORIEL_UNROLL
        for (int i = 0; i < 8 / PIECE; i++) {
            const int own = PIECE == 1 ? shares[0].place_of(member, i / 2) + i % 2 : 4 * i + member;
            ListedPlace place = {};
            if (exists)
                place = table()[strip * (strip_places / PIECE) + own];
            ORIEL_UNROLL
            for (int s = 0; s < 2; s++)
                load_if(Global(), (channel + 8 * s < wanted) & bounds.hold(place.fields),
                        shares[s].pieces[i],
                        moved(stepped(from, channel + 8 * s, channel_bytes), 1, place.offset));
        }
    }

    template <int PIECE>
    ORIEL_DEVICE void transpose(int thread) const {
        typedef StripShare<PIECE> Share;
        constexpr int waves = copying_threads / hopper_wave_size, batch = strip_batch(PIECE);
        const int lane = thread & 31, owner = lane >> 1 & 3;
        const int row = Share::place_of(owner, lane >> 3 ^ Share::turn(owner)) + (lane & 1);
        const int strips = p.listed / (strip_places / PIECE);
        const int items = ceil_div(strips, batch) * p.slice_pairs.value();
        ORIEL_NO_UNROLL
        for (int item = int(wave_uniform(thread >> 5)); item < items; item += waves) {
            int first = item;
            const int slice = 2 * p.slice_pairs.take_digit(first);
            first *= batch;
            Share shares[batch][2] = {};
            ORIEL_UNROLL
            for (int i = 0; i < batch; i++)
                fetch(shares[i], first + i, slice * 8 + (lane >> 2), lane & 3, first + i < strips);
            ORIEL_UNROLL
            for (int s = 0; s < 2; s++) {
                char *to = shared_at<char>(slot + p.byte_of(first * strip_places + row, slice + s));
                ORIEL_UNROLL
                for (int i = 0; i < batch; i++, to += strip_places * p.place_bytes)
                    if (slice + s < p.slices.value() && first + i < strips)
                        shares[i][s].store(lane & 3, to);
            }
        }
    }
};

} // namespace internal
} // namespace oriel

#endif
