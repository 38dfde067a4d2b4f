/* Internal. Rewrites a problem into an equal one with longer rows, which kernels prefer. */
#ifndef ORIEL_DEVICE_CORE_SIMPLIFY_H
#define ORIEL_DEVICE_CORE_SIMPLIFY_H

#include <oriel/device/core/problem.h>

/* One that the window ignores. */
static inline oriel_axis oriel_plain_axis(int64_t length) {
    const oriel_axis axis = {length, length, 1, 1, 1, 0, 0, ORIEL_BOUNDARY_ZERO, 0};
    return axis;
}

static inline oriel_axis oriel_unit_axis(void) {
    return oriel_plain_axis(1);
}

/* Stepping along H continues the row, which has `width` elements. */
static inline bool oriel_rows_join(const oriel_strides *strides, int64_t height, int64_t width) {
    return height == 1 || width == 1 || strides->axis[ORIEL_H] == strides->axis[ORIEL_W] * width;
}

/* H and W act as one axis if the window ignores both, or if it covers the whole of both and
 * `taps_are_alike`: the result does not depend on where in the window a tap lies. */
static inline bool oriel_can_join_rows(const oriel_problem *p, bool taps_are_alike) {
    const oriel_axis *h = &p->axis[ORIEL_H], *w = &p->axis[ORIEL_W];
    const bool pointwise = oriel_is_pointwise(h) && oriel_is_pointwise(w);
    const bool whole = taps_are_alike && oriel_is_whole(h) && oriel_is_whole(w);
    return (pointwise || whole) && h->in * w->in < ORIEL_COORDINATE_LIMIT &&
           oriel_rows_join(&p->input, h->in, w->in) &&
           oriel_rows_join(&p->output, h->out, w->out) &&
           oriel_rows_join(&p->indices, h->out, w->out) &&
           oriel_rows_join(&p->weight, h->window, w->window);
}

static inline void oriel_join_strides(oriel_strides *strides, int64_t width) {
    if (width == 1)
        strides->axis[ORIEL_W] = strides->axis[ORIEL_H];
    strides->axis[ORIEL_H] = strides->axis[ORIEL_D];
    strides->axis[ORIEL_D] = 0;
}

/* Joins H to W and moves D down. Flat positions, and so indices, stay as they were. */
static inline void oriel_join_rows(oriel_problem *p) {
    oriel_axis *h = &p->axis[ORIEL_H], *w = &p->axis[ORIEL_W];
    oriel_join_strides(&p->input, w->in);
    oriel_join_strides(&p->output, w->out);
    oriel_join_strides(&p->indices, w->out);
    oriel_join_strides(&p->weight, w->window);
    w->in *= h->in;
    w->out *= h->out;
    w->window *= h->window;
    w->stride = 1;
    w->pad_after = 0;
    *h = p->axis[ORIEL_D];
    p->axis[ORIEL_D] = oriel_unit_axis();
}

static inline void oriel_swap_strides(oriel_strides *strides, int a, int b) {
    const int64_t kept = strides->axis[a];
    strides->axis[a] = strides->axis[b];
    strides->axis[b] = kept;
}

/* Renames two axes of a convolution. */
static inline void oriel_swap_axes(oriel_problem *p, int a, int b) {
    const oriel_axis kept = p->axis[a];
    p->axis[a] = p->axis[b];
    p->axis[b] = kept;
    oriel_swap_strides(&p->input, a, b);
    oriel_swap_strides(&p->output, a, b);
    oriel_swap_strides(&p->weight, a, b);
}

/* In ceil mode a window may overhang the padding by up to a stride. Once a lone window's stride is
 * gone, nothing would bound it, so it loses those taps, which count for nothing. */
static inline void oriel_trim_overhang(oriel_axis *axis) {
    const int64_t padded = axis->pad_before + axis->in + axis->pad_after;
    axis->window = oriel_min(axis->window, (padded - 1) / axis->dilation + 1);
}

static inline void oriel_simplify_axes(oriel_problem *p, bool taps_are_alike) {
    for (int a = 0; a < ORIEL_AXES; a++) {
        oriel_axis *axis = &p->axis[a];
        if (axis->out == 1)
            oriel_trim_overhang(axis);
        if (axis->window == 1)
            axis->dilation = 1;
        if (axis->out == 1 && (axis->stride > axis->window || oriel_is_whole(axis)))
            axis->stride = 1;
    }
    for (int joins = 1; joins < ORIEL_AXES && oriel_can_join_rows(p, taps_are_alike); joins++)
        oriel_join_rows(p);
}

#endif
