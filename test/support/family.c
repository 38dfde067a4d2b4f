#include "family.h"

#include "chance.h"
#include "suite.h"

/* ---- Parts ----------------------------------------------------------------------------------- */

static int64_t extent(const ref_axis *axis) {
    return (axis->dilation * (axis->window - 1)) + 1;
}

static ref_axis plain_axis(int64_t window, int64_t stride) {
    return (ref_axis){.window = window, .stride = stride, .dilation = 1};
}

/* Mostly none or half the window on every axis, as in real layers. Otherwise anything, up to
 * windows that lie wholly in the padding. */
static void draw_padding(ref_random *random, problem_sketch *sketch) {
    const bool centred = chance(random, 55);
    const bool any_before = chance(random, 12);
    const bool any_after = any_before || chance(random, 15);
    for (int i = 0; i < REF_SPATIAL_AXES; i++) {
        ref_axis *axis = &sketch->axes[i];
        const int64_t usual = centred ? extent(axis) / 2 : 0;
        axis->pad_before = any_before ? ref_random_int(random, 0, extent(axis) + 1) : usual;
        axis->pad_after = any_after ? ref_random_int(random, 0, extent(axis) + 1) : usual;
    }
}

/* Makes the input long enough for about that many outputs, with some left over. */
static void fit_outputs(ref_random *random, problem_sketch *sketch, int spatial, int64_t outputs) {
    const ref_axis *axis = &sketch->axes[spatial];
    const int64_t length = ((outputs - 1) * axis->stride) + extent(axis) - axis->pad_before -
                           axis->pad_after + ref_random_int(random, 0, axis->stride - 1);
    sketch->lengths[spatial] = length > 0 ? length : ref_random_int(random, 1, 3);
}

/* A few outputs on every axis, but on one or two enough to reach the edge of a tile. */
static void draw_tiled_lengths(ref_random *random, problem_sketch *sketch) {
    const int64_t long_axis = PICK(random, DEPTH, HEIGHT, WIDTH, WIDTH);
    for (int i = 0; i < REF_SPATIAL_AXES; i++) {
        int64_t outputs = ref_random_int(random, 1, i == DEPTH ? 4 : 10);
        if (i == DEPTH && i == long_axis) {
            outputs = ref_random_int(random, 5, 50);
        } else if (i != DEPTH && (i == long_axis || chance(random, 35))) {
            outputs = PICK(random, 16, 32, 64, 128);
            outputs += ref_random_int(random, -1, 5);
        }
        fit_outputs(random, sketch, i, outputs);
    }
}

/* Rows of a whole number of vectors, of each size in turn, or of none. */
static void round_width(ref_random *random, problem_sketch *sketch) {
    const int64_t multiple =
        sketch->layout == ORIEL_CHANNELS_LAST ? 1 : PICK(random, 1, 1, 2, 4, 8, 16, 32);
    sketch->lengths[WIDTH] = (sketch->lengths[WIDTH] + multiple - 1) / multiple * multiple;
}

/* The square windows that networks use, with a depth up to the same. */
static void draw_common_window(ref_random *random, problem_sketch *sketch) {
    static const struct {
        int window, stride;
    } common[] = {{2, 2}, {3, 2}, {3, 1}, {5, 1}, {7, 1}};
    const size_t choice = ref_random_bits(random) % COUNT_OF(common);
    const ref_axis square = plain_axis(common[choice].window, common[choice].stride);

    ref_axis depth = chance(random, 60) ? square : plain_axis(1, 1);
    if (chance(random, 30)) {
        depth.window = ref_random_int(random, 1, square.window);
        depth.stride = ref_random_int(random, 1, 2);
    }
    sketch->axes[DEPTH] = depth;
    sketch->axes[HEIGHT] = sketch->axes[WIDTH] = square;
    draw_padding(random, sketch);
}

static void draw_any_window(ref_random *random, problem_sketch *sketch, int64_t largest) {
    const bool dilated = chance(random, 25);
    const bool strided = chance(random, 50);
    const bool disjoint = chance(random, 15);
    for (int i = 0; i < REF_SPATIAL_AXES; i++) {
        ref_axis *axis = &sketch->axes[i];
        axis->window = ref_random_int(random, 1, largest);
        axis->stride = strided ? PICK(random, 1, 2, 2, 3, 5) : 1;
        axis->dilation = dilated ? PICK(random, 1, 2, 2, 3, 7) : 1;
        if (disjoint)
            axis->stride = axis->window;
    }
    if (chance(random, 35))
        sketch->axes[HEIGHT] = sketch->axes[WIDTH];
    draw_padding(random, sketch);
}

/* Many samples and channels of a small volume. */
static void draw_small_volumes(ref_random *random, problem_sketch *sketch) {
    sketch->lengths[DEPTH] = PICK(random, 1, 1, 2, 3, 4, 7, 8);
    sketch->lengths[HEIGHT] = PICK(random, 2, 4, 5, 7, 7, 8, 13, 14, 14, 20, 28);
    sketch->lengths[WIDTH] =
        chance(random, 60) ? sketch->lengths[HEIGHT] : ref_random_int(random, 1, 20);
    sketch->batch = ref_random_int(random, 1, 5);
    if (chance(random, 70)) {
        sketch->layout = ORIEL_CHANNELS_FIRST;
        sketch->channels = ref_random_int(random, 1, 40);
    }
}

static void draw_groups(ref_random *random, problem_sketch *sketch) {
    sketch->group_inputs = PICK(random, 1, 2, 3, 4, 8, 16, 17);
    sketch->group_outputs = PICK(random, 1, 2, 3, 5, 8, 16);
    sketch->channels = sketch->group_inputs * PICK(random, 1, 1, 1, 2, 3);
}

/* ---- Families -------------------------------------------------------------------------------- */

static void common_windows(ref_random *random, problem_sketch *sketch) {
    draw_common_window(random, sketch);
    draw_tiled_lengths(random, sketch);
    round_width(random, sketch);
}

/* Rows that span several waves or blocks even when each thread takes a vector. */
static void long_rows(ref_random *random, problem_sketch *sketch) {
    draw_common_window(random, sketch);
    for (int i = 0; i < REF_SPATIAL_AXES; i++)
        fit_outputs(random, sketch, i,
                    i == WIDTH ? ref_random_int(random, 200, 2200) : ref_random_int(random, 1, 4));
    round_width(random, sketch);
}

static void common_windows_on_small_volumes(ref_random *random, problem_sketch *sketch) {
    draw_common_window(random, sketch);
    draw_small_volumes(random, sketch);
}

static void any_window_on_small_volumes(ref_random *random, problem_sketch *sketch) {
    draw_any_window(random, sketch, PICK(random, 3, 5, 9, 14));
    draw_small_volumes(random, sketch);
}

static void any_window(ref_random *random, problem_sketch *sketch) {
    draw_any_window(random, sketch, PICK(random, 3, 4, 6, 9));
    draw_tiled_lengths(random, sketch);
    round_width(random, sketch);
}

/* Every width up to a little past 32 comes often; some windows are far longer on one axis. */
static void large_windows(ref_random *random, problem_sketch *sketch) {
    const int64_t stride = PICK(random, 1, 1, 1, 1, 2, 3);
    const int64_t width = ref_random_int(random, 1, chance(random, 80) ? 33 : 40);
    const int64_t height = chance(random, 40) ? width : ref_random_int(random, 1, 40);
    const int64_t depth = chance(random, 50) ? 1 : ref_random_int(random, 2, 20);
    sketch->axes[DEPTH] = plain_axis(depth, stride);
    sketch->axes[HEIGHT] = plain_axis(height, stride);
    sketch->axes[WIDTH] = plain_axis(width, stride);
    if (chance(random, 30)) {
        const int64_t long_axis = ref_random_int(random, DEPTH, WIDTH);
        for (int i = 0; i < REF_SPATIAL_AXES; i++)
            sketch->axes[i].window = ref_random_int(random, 1, i == long_axis ? 80 : 3);
    }
    draw_padding(random, sketch);
    draw_tiled_lengths(random, sketch);
    round_width(random, sketch);
}

/* Vectors of every length up to a little past each kernel's longest, as in a smoothing. */
static void smoothings(ref_random *random, problem_sketch *sketch) {
    const int64_t longest = PICK(random, 5, 9, 9, 14, 18, 18, 50, 98);
    for (int i = 0; i < REF_SPATIAL_AXES; i++) {
        const int64_t window = longest - ref_random_int(random, 0, PICK(random, 2, longest - 1));
        sketch->axes[i] = plain_axis(i == DEPTH && longest > 18 ? 1 + (window % 7) : window, 1);
    }
    draw_padding(random, sketch);
    draw_tiled_lengths(random, sketch);
    if (chance(random, 15))
        sketch->arrangement = chance(random, 50) ? ARRANGE_CROPPED : ARRANGE_SCRAMBLED;
}

/* A window that is the whole volume, or leaves room for only a few outputs. */
static void global_windows(ref_random *random, problem_sketch *sketch) {
    static const int64_t longest[][REF_SPATIAL_AXES] = {{4, 8, 8},     {16, 24, 24},  {50, 50, 50},
                                                        {1, 320, 320}, {2, 2, 50000}, {3000, 3, 3}};
    const int64_t *limits = longest[ref_random_bits(random) % COUNT_OF(longest)];
    for (int i = 0; i < REF_SPATIAL_AXES; i++)
        sketch->lengths[i] = ref_random_int(random, (limits[i] + 2) / 3, limits[i]);
    round_width(random, sketch);
    if (limits == longest[0])
        sketch->batch = ref_random_int(random, 1, 40);

    const bool whole = chance(random, sketch->operation->has_weight ? 20 : 60);
    const bool padded = !whole && chance(random, 30);
    for (int i = 0; i < REF_SPATIAL_AXES; i++) {
        ref_axis *axis = &sketch->axes[i];
        const int64_t window = sketch->lengths[i] - (whole ? 0 : ref_random_int(random, 0, 4));
        *axis = plain_axis(window > 1 ? window : 1, PICK(random, 1, 1, 2));
        axis->pad_before = padded ? ref_random_int(random, 0, 2) : 0;
        axis->pad_after = padded ? ref_random_int(random, 0, 2) : 0;
    }
}

/* Windows, strides and padding that dwarf the input. */
static void tiny_inputs(ref_random *random, problem_sketch *sketch) {
    for (int i = 0; i < REF_SPATIAL_AXES; i++) {
        ref_axis *axis = &sketch->axes[i];
        sketch->lengths[i] = ref_random_int(random, 1, 5);
        axis->window = ref_random_int(random, 1, 6);
        axis->stride = PICK(random, 1, 1, 2, 3, 7);
        axis->dilation = PICK(random, 1, 1, 1, 2, 6);
        axis->pad_before = ref_random_int(random, 0, 9);
        axis->pad_after = ref_random_int(random, 0, 9);
    }
}

static void strided_views(ref_random *random, problem_sketch *sketch) {
    if (chance(random, 50))
        draw_common_window(random, sketch);
    else
        draw_any_window(random, sketch, 4);
    for (int i = 0; i < REF_SPATIAL_AXES; i++)
        fit_outputs(random, sketch, i, ref_random_int(random, 1, i == DEPTH ? 4 : 12));
    round_width(random, sketch);
    sketch->arrangement = chance(random, 25) ? ARRANGE_CROPPED : ARRANGE_SCRAMBLED;
    if (sketch->operation->has_weight && chance(random, 30))
        draw_groups(random, sketch);
}

static void dense_and_grouped(ref_random *random, problem_sketch *sketch) {
    draw_any_window(random, sketch, 3);
    for (int i = 0; i < REF_SPATIAL_AXES; i++)
        fit_outputs(random, sketch, i, ref_random_int(random, 1, i == WIDTH ? 20 : 6));
    draw_groups(random, sketch);
}

/* Channels that fill whole slices of a matrix instruction, or leave part of one empty. */
static void draw_layer_channels(ref_random *random, problem_sketch *sketch) {
    const int64_t few = PICK(random, 1, 2, 3, 3, 4, 8, 8, 12, 16, 16, 24, 32, 45);
    const int64_t many = PICK(random, 3, 8, 16, 24, 32, 54, 64, 96, 150);
    /* Going backward, the inputs are what a kernel's tiles of results span. */
    const bool narrows = sketch->operation != &CONV_FWD && chance(random, 50);
    sketch->group_inputs = narrows ? many : few;
    sketch->group_outputs = narrows ? few : many;
    sketch->channels = sketch->group_inputs * PICK(random, 1, 1, 1, 1, 2);
}

/* The windows of networks, on planes that reach past a patch of 8 by 8, or along a row of 64. */
static void dense_layers(ref_random *random, problem_sketch *sketch) {
    const ref_axis square = plain_axis(PICK(random, 1, 3, 3, 3, 3, 2, 7), PICK(random, 1, 1, 1, 2));
    sketch->axes[HEIGHT] = sketch->axes[WIDTH] = square;
    sketch->axes[DEPTH] = chance(random, 50) && square.window <= 3 ? square : plain_axis(1, 1);
    if (chance(random, 20))
        sketch->axes[WIDTH] = plain_axis(1, 1);
    if (chance(random, 15))
        sketch->axes[ref_random_int(random, DEPTH, WIDTH)].dilation = PICK(random, 2, 3, 40);
    draw_padding(random, sketch);

    const bool is_long = chance(random, sketch->axes[WIDTH].window == 1 ? 60 : 15);
    fit_outputs(random, sketch, DEPTH, ref_random_int(random, 1, 5));
    fit_outputs(random, sketch, HEIGHT, ref_random_int(random, 1, is_long ? 2 : 20));
    fit_outputs(random, sketch, WIDTH, ref_random_int(random, 6, is_long ? 600 : 40));
    round_width(random, sketch);
    draw_layer_channels(random, sketch);
}

/* Pointwise layers on planes that may divide into pieces of 2, 4 or 8 places, and narrow groups. */
static void dense_and_flat(ref_random *random, problem_sketch *sketch) {
    const bool is_grouped = chance(random, 30);
    sketch->axes[DEPTH] = plain_axis(1, 1);
    sketch->axes[HEIGHT] = sketch->axes[WIDTH] =
        plain_axis(is_grouped ? 3 : 1, PICK(random, 1, 1, 1, 1, 2));
    if (is_grouped)
        draw_padding(random, sketch);
    for (int i = 0; i < REF_SPATIAL_AXES; i++)
        fit_outputs(random, sketch, i, i == DEPTH ? 1 : PICK(random, 1, 3, 4, 6, 7, 8));
    sketch->batch = ref_random_int(random, 1, 6);
    sketch->group_inputs = is_grouped ? PICK(random, 2, 4, 8) : PICK(random, 8, 24, 54, 72, 200);
    sketch->group_outputs =
        is_grouped ? PICK(random, 3, 4, 8) : ref_random_int(random, 1, 18) * PICK(random, 7, 8);
    sketch->channels = sketch->group_inputs * (is_grouped ? ref_random_int(random, 2, 9) : 1);
}

/* A few channels under a wide window, mostly with an even stride. */
static void dense_stems(ref_random *random, problem_sketch *sketch) {
    sketch->axes[WIDTH] = plain_axis(ref_random_int(random, 3, 9), 1);
    sketch->axes[WIDTH].stride = PICK(random, 1, 2, 2, 2, 2, 4);
    sketch->axes[HEIGHT] = plain_axis(PICK(random, 1, 3, 7, 40), 2);
    sketch->axes[DEPTH] = plain_axis(ref_random_int(random, 1, 2), 1);
    draw_padding(random, sketch);
    for (int i = 0; i < REF_SPATIAL_AXES; i++)
        fit_outputs(random, sketch, i, ref_random_int(random, 1, i == WIDTH ? 24 : 3));
    sketch->layout = ORIEL_CHANNELS_FIRST;
    sketch->lengths[WIDTH] += sketch->lengths[WIDTH] % 2;
    sketch->group_inputs = PICK(random, 1, 2, 3, 3, 3, 4);
    sketch->group_outputs = PICK(random, 8, 24);
    sketch->channels = sketch->group_inputs * PICK(random, 1, 1, 2);
}

/* So few outputs that the channels are split among blocks; or only one, as in a patch embedding. */
static void dense_and_deep(ref_random *random, problem_sketch *sketch) {
    const bool whole = chance(random, 40);
    for (int i = 0; i < REF_SPATIAL_AXES; i++) {
        sketch->axes[i] = plain_axis(ref_random_int(random, 1, 3), 1);
        fit_outputs(random, sketch, i, whole ? 1 : ref_random_int(random, 1, 4));
    }
    draw_layer_channels(random, sketch);
    sketch->channels = sketch->group_inputs *= 4;
    sketch->batch = ref_random_int(random, 1, whole ? 80 : 2);
}

/* Windows of hundreds of taps, on a box of outputs or a little more. */
static void cubes_on_small_volumes(ref_random *random, problem_sketch *sketch) {
    sketch->spatial_axes = REF_SPATIAL_AXES;
    for (int i = 0; i < REF_SPATIAL_AXES; i++)
        sketch->axes[i] = plain_axis(ref_random_int(random, 4, 12), 1);
    draw_padding(random, sketch);
    for (int i = 0; i < REF_SPATIAL_AXES; i++)
        fit_outputs(random, sketch, i, ref_random_int(random, 1, 12));
}

/* Windows that tile the input, as those of a U-Net's decoder do. Those at the ends may be cut. */
static void dense_patches(ref_random *random, problem_sketch *sketch) {
    const int64_t side = PICK(random, 1, 2, 2, 2, 3, 4);
    for (int i = 0; i < REF_SPATIAL_AXES; i++) {
        const int64_t window = i == DEPTH && chance(random, 50) ? 1 : side;
        sketch->axes[i] = plain_axis(window, window);
    }
    const bool is_cut = chance(random, 35);
    if (is_cut)
        draw_padding(random, sketch);
    for (int i = 0; i < REF_SPATIAL_AXES; i++) {
        const int64_t windows = ref_random_int(random, 1, i == WIDTH ? 24 : 5);
        sketch->lengths[i] = windows * sketch->axes[i].window;
        if (is_cut)
            fit_outputs(random, sketch, i, windows);
    }
    draw_layer_channels(random, sketch);
    if (chance(random, 70))
        sketch->group_outputs = PICK(random, 16, 16, 32, 48, 80);
}

/* A few weights, each with so many terms that its gradient is split among blocks. */
static void few_weights(ref_random *random, problem_sketch *sketch) {
    draw_any_window(random, sketch, PICK(random, 1, 2, 3));
    for (int i = 0; i < REF_SPATIAL_AXES; i++)
        fit_outputs(random, sketch, i, ref_random_int(random, 1, i == DEPTH ? 6 : 40));
    round_width(random, sketch);
    sketch->batch = ref_random_int(random, 4, 60);
    if (chance(random, 50))
        draw_groups(random, sketch);
}

/* The depthwise layers of networks, whose padding keeps a plane's size if the stride is 1. */
static void depthwise_layers(ref_random *random, problem_sketch *sketch) {
    const int64_t side = PICK(random, 3, 3, 5, 7), stride = PICK(random, 1, 1, 1, 2);
    draw_any_window(random, sketch, 3);
    fit_outputs(random, sketch, DEPTH, ref_random_int(random, 1, 4));
    ref_axis square = plain_axis(side, stride);
    square.pad_before = square.pad_after = side / 2;
    sketch->axes[HEIGHT] = sketch->axes[WIDTH] = square;
    sketch->lengths[HEIGHT] = ref_random_int(random, 1, 30);
    sketch->lengths[WIDTH] = 4 * ref_random_int(random, 1, 9);
    sketch->channels = PICK(random, 4, 8, 20);
}

/* Windows that divide an axis evenly or do not, one for all of it, and more than it has inputs. */
static void adaptive(ref_random *random, problem_sketch *sketch) {
    const int64_t longest = PICK(random, 6, 15, 40, 40, 150);
    const bool divides = chance(random, 15);
    for (int i = 0; i < REF_SPATIAL_AXES; i++) {
        const int64_t length = ref_random_int(random, 1, i == DEPTH ? 8 : longest);
        const int64_t fewer = ref_random_int(random, 1, length);
        const int64_t windows =
            PICK(random, 1, 2, 3, 7, fewer, fewer, fewer, length, length + fewer, 3 * length);
        sketch->axes[i] = (ref_axis){.window = 1, .adaptive = windows};
        sketch->lengths[i] = divides ? (length + windows - 1) / windows * windows : length;
    }
    if (chance(random, 15))
        sketch->arrangement = ARRANGE_SCRAMBLED;
}

#define POOL(family, count) {"pool_" #family, "pool", (family), &POOL_FWD, (count)}
#define CONV(family, count) {"conv_" #family, "conv", (family), &CONV_FWD, (count)}
#define SEPARABLE(family, count) {"separable_" #family, "conv", (family), &SEPARABLE_FWD, (count)}
#define DENSE(family, count, tags) {#family, "dense " tags, (family), &CONV_FWD, (count)}
#define POOL_GRAD(family, count) {"pool_bwd_" #family, "pool_bwd", (family), &POOL_BWD, (count)}
#define DATA_GRAD(family, count) {"data_" #family, "data", (family), &CONV_BWD_DATA, (count)}
#define TRANSPOSED(family, count, tags)                                                            \
    {"transposed_" #family, "data " tags, (family), &CONV_TRANSPOSED, (count)}
#define WEIGHT_GRAD(family, count, tags)                                                           \
    {"weight_" #family, "weight " tags, (family), &CONV_BWD_WEIGHT, (count)}

const problem_family FAMILIES[] = {
    POOL(common_windows, 250),
    POOL(long_rows, 25),
    POOL(common_windows_on_small_volumes, 100),
    POOL(any_window_on_small_volumes, 60),
    POOL(any_window, 120),
    POOL(large_windows, 60),
    POOL(global_windows, 80),
    POOL(tiny_inputs, 100),
    POOL(strided_views, 100),
    POOL(adaptive, 80),
    CONV(common_windows, 150),
    CONV(long_rows, 15),
    CONV(common_windows_on_small_volumes, 60),
    CONV(any_window_on_small_volumes, 40),
    CONV(any_window, 80),
    CONV(large_windows, 100),
    CONV(global_windows, 40),
    CONV(tiny_inputs, 80),
    CONV(strided_views, 80),
    CONV(cubes_on_small_volumes, 30),
    SEPARABLE(any_window, 60),
    SEPARABLE(large_windows, 20),
    SEPARABLE(tiny_inputs, 40),
    SEPARABLE(strided_views, 30),
    DENSE(dense_and_grouped, 30, ""),
    DENSE(dense_layers, 50, "units"),
    DENSE(dense_stems, 25, ""),
    DENSE(dense_and_deep, 15, ""),
    DENSE(dense_and_flat, 8, "units"),
    POOL_GRAD(common_windows, 100),
    POOL_GRAD(long_rows, 10),
    POOL_GRAD(common_windows_on_small_volumes, 40),
    POOL_GRAD(any_window, 60),
    POOL_GRAD(large_windows, 15),
    POOL_GRAD(global_windows, 25),
    POOL_GRAD(tiny_inputs, 60),
    POOL_GRAD(strided_views, 50),
    POOL_GRAD(adaptive, 60),
    DATA_GRAD(common_windows, 50),
    DATA_GRAD(common_windows_on_small_volumes, 25),
    DATA_GRAD(any_window, 40),
    DATA_GRAD(large_windows, 15),
    DATA_GRAD(tiny_inputs, 50),
    DATA_GRAD(strided_views, 40),
    DATA_GRAD(dense_and_grouped, 20),
    DATA_GRAD(dense_layers, 25),
    DATA_GRAD(dense_patches, 15),
    TRANSPOSED(any_window, 30, ""),
    TRANSPOSED(tiny_inputs, 30, ""),
    TRANSPOSED(strided_views, 25, ""),
    TRANSPOSED(dense_layers, 12, ""),
    TRANSPOSED(dense_patches, 20, "units"),
    WEIGHT_GRAD(common_windows, 35, ""),
    WEIGHT_GRAD(long_rows, 4, ""),
    WEIGHT_GRAD(common_windows_on_small_volumes, 15, ""),
    WEIGHT_GRAD(any_window, 30, ""),
    WEIGHT_GRAD(large_windows, 10, ""),
    WEIGHT_GRAD(tiny_inputs, 40, ""),
    WEIGHT_GRAD(strided_views, 40, ""),
    WEIGHT_GRAD(few_weights, 10, ""),
    WEIGHT_GRAD(dense_and_grouped, 20, ""),
    WEIGHT_GRAD(dense_layers, 20, "units"),
    WEIGHT_GRAD(dense_stems, 6, ""),
    WEIGHT_GRAD(dense_and_flat, 8, ""),
    WEIGHT_GRAD(depthwise_layers, 30, ""),
    SEPARABLE(smoothings, 40),
};
const int FAMILY_COUNT = COUNT_OF(FAMILIES);
