/* A NaN, an infinity or a huge value changes only the outputs whose window covers it. A running
 * sum that subtracts fails this, and so do weights padded with zeros to fit a kernel. */
#include "support/example.h"

#include <math.h>
#include <string.h>

static const int64_t LENGTHS[REF_RANK] = {1, 1, 7, 14, 32};
static const int64_t PLACE[REF_SPATIAL_AXES] = {3, 6, 15};
enum { VOLUME = 7 * 14 * 32 };

static const int64_t WINDOWS[][REF_SPATIAL_AXES] = {{1, 3, 3}, {3, 3, 3}, {1, 5, 5}, {2, 7, 7},
                                                    {1, 4, 6}, {3, 5, 9}, {3, 1, 1}, {1, 2, 13}};
static const double SPECIALS[] = {NAN, INFINITY, -0x1p100};

/* The sums of a volume of ones with `special` at PLACE. Gives how many there are. */
static size_t write_sums(const int64_t window[REF_SPATIAL_AXES], double special, double sums[]) {
    ref_tensor shape = {.lengths = {1, 1}};
    for (int axis = 0; axis < REF_SPATIAL_AXES; axis++)
        shape.lengths[REF_FIRST_SPATIAL + axis] =
            LENGTHS[REF_FIRST_SPATIAL + axis] - window[axis] + 1;

    size_t count = 0;
    int64_t at[REF_RANK] = {0};
    do {
        bool covered = true;
        for (int axis = 0; axis < REF_SPATIAL_AXES; axis++) {
            const int64_t tap = PLACE[axis] - at[REF_FIRST_SPATIAL + axis];
            covered = covered && tap >= 0 && tap < window[axis];
        }
        sums[count++] = covered ? special : (double)(window[0] * window[1] * window[2]);
    } while (ref_advance(&shape, at));
    return count;
}

/* `example` sums whatever window is put in `window`. */
static void check_stays_local(test_example *example, int64_t window[REF_SPATIAL_AXES]) {
    static double input[VOLUME];
    static double sums[VOLUME];
    for (int i = 0; i < VOLUME; i++)
        input[i] = 1;
    example->input = (example_values){.list = input, .count = VOLUME};
    example->output.list = sums;

    for (size_t w = 0; w < COUNT_OF(WINDOWS); w++) {
        memcpy(window, WINDOWS[w], sizeof WINDOWS[w]);
        for (size_t s = 0; s < COUNT_OF(SPECIALS); s++) {
            input[(((PLACE[0] * LENGTHS[3]) + PLACE[1]) * LENGTHS[4]) + PLACE[2]] = SPECIALS[s];
            example->output.count = write_sums(window, SPECIALS[s], sums);
            check_example(example);
        }
    }
}

START_TEST(special_value_stays_local_in_convolution) {
    test_example example = {.conv.weight.lengths = {1, 1}, .weight = VALUES(1)};
    memcpy(example.conv.input.lengths, LENGTHS, sizeof LENGTHS);
    check_stays_local(&example, &example.conv.weight.lengths[REF_FIRST_SPATIAL]);
}

START_TEST(special_value_stays_local_in_sum_pooling) {
    test_example example = {.pool = {.op = ORIEL_POOL_SUM, .stride = {1, 1, 1}}};
    memcpy(example.pool.input.lengths, LENGTHS, sizeof LENGTHS);
    check_stays_local(&example, example.pool.window);
}

int main(void) {
    return RUN_TESTS("locality", special_value_stays_local_in_convolution,
                     special_value_stays_local_in_sum_pooling);
}
