/* Internal. Validates how a descriptor pads its input, and with what. */
#ifndef ORIEL_DEVICE_CORE_PADDING_H
#define ORIEL_DEVICE_CORE_PADDING_H

#include <oriel/device/core/problem.h>

#include <math.h>

/* The fields of a descriptor that say so. */
typedef struct oriel_padding_desc {
    oriel_boundary boundary;
    const oriel_boundary *axis_boundary;
    oriel_padding padding;
    double pad_value;
    bool default_is_zeros; /* so that it will do for a constant of 0 */
} oriel_padding_desc;

static inline oriel_status oriel_check_pad_value(double value, oriel_dtype dtype,
                                                 oriel_reason *why) {
    const oriel_dtype_facts type = oriel_facts_of(dtype);
    const bool in_range = value >= type.lowest && value <= type.highest;
    if (oriel_is_float(dtype) ? in_range || !__builtin_isfinite(value)
                              : in_range && value == (double)(int32_t)value)
        return ORIEL_OK;
    return oriel_explain(why, ORIEL_INVALID,
                         "pad_value is %g, which the input's type, %s, cannot hold", value,
                         type.name);
}

/* For the 16-bit floats, which the host has no conversion to. Ties go to even. */
static inline double oriel_rounded(double value, oriel_dtype dtype) {
    if ((dtype != ORIEL_F16 && dtype != ORIEL_BF16) || value == 0 || !__builtin_isfinite(value))
        return value;
    const int fraction_bits = dtype == ORIEL_F16 ? 10 : 7,
              least_exponent = dtype == ORIEL_F16 ? -14 : -126;
    const int last_bit = (int)oriel_max(ilogb(value), least_exponent) - fraction_bits;
    return ldexp(nearbyint(ldexp(value, -last_bit)), last_bit);
}

/* Sets the boundaries of the last `used` axes, and the constant. */
static inline oriel_status oriel_describe_boundaries(const oriel_padding_desc *desc, int used,
                                                     oriel_problem *p, oriel_reason *why) {
    static const char *const names[] = {"axis_boundary[0]", "axis_boundary[1]", "axis_boundary[2]"};
    ORIEL_TRY(oriel_check_enum("boundary", (int)desc->boundary, ORIEL_BOUNDARY_CONSTANT, why));
    bool has_constant = false;
    for (int i = 0; i < ORIEL_AXES; i++) {
        const oriel_boundary own = desc->axis_boundary[i];
        ORIEL_TRY(oriel_check_enum(names[i], (int)own, ORIEL_BOUNDARY_CONSTANT, why));
        if (i >= used && own != ORIEL_BOUNDARY_DEFAULT)
            return oriel_explain(why, ORIEL_INVALID, "%s is %d, but spatial_axes is %d", names[i],
                                 (int)own, used);
        if (i >= used)
            continue;
        oriel_axis *axis = &p->axis[ORIEL_AXES - used + i];
        axis->boundary = own != ORIEL_BOUNDARY_DEFAULT ? own : desc->boundary;
        has_constant = has_constant || axis->boundary == ORIEL_BOUNDARY_CONSTANT;
        if (axis->boundary == ORIEL_BOUNDARY_CONSTANT && desc->default_is_zeros &&
            desc->pad_value == 0)
            axis->boundary = ORIEL_BOUNDARY_ZERO;
    }
    if (desc->pad_value != 0 && !has_constant)
        return oriel_explain(why, ORIEL_INVALID,
                             "pad_value is %g, but no axis has the constant boundary",
                             desc->pad_value);
    p->pad_value = oriel_rounded(desc->pad_value, p->dtype);
    return oriel_check_pad_value(desc->pad_value, p->dtype, why);
}

/* Pads an axis so that its output is `in / stride` long, rounded up. `extent` is its window's. */
static inline oriel_status oriel_pad_same(oriel_axis *axis, char name, int64_t extent,
                                          oriel_reason *why) {
    if (axis->pad_before != 0 || axis->pad_after != 0)
        return oriel_explain(why, ORIEL_INVALID,
                             "padding is ORIEL_PADDING_SAME, but along %c pad_before is %" PRId64
                             " and pad_after is %" PRId64,
                             name, axis->pad_before, axis->pad_after);
    const int64_t last_start = (axis->in - 1) / axis->stride * axis->stride;
    const int64_t total = oriel_max(last_start + extent - axis->in, 0);
    axis->pad_before = total / 2;
    axis->pad_after = total - axis->pad_before;
    return ORIEL_OK;
}

/* A boundary that no tap reaches is dropped, and one that ceil mode overhangs is lengthened. What
 * is left has one fill, so that no corner is both left out and a constant. */
static inline oriel_status oriel_settle_boundaries(oriel_problem *p, oriel_reason *why) {
    char left_out = 0, constant = 0;
    for (int a = 0; a < ORIEL_AXES; a++) {
        oriel_axis *axis = &p->axis[a];
        if (!oriel_is_padded(axis))
            axis->boundary = ORIEL_BOUNDARY_ZERO;
        else if (axis->boundary == ORIEL_BOUNDARY_ZERO)
            left_out = "DHW"[a];
        else
            axis->pad_after = oriel_max(axis->pad_after, oriel_reach_after(axis));
        if (axis->boundary == ORIEL_BOUNDARY_CONSTANT)
            constant = "DHW"[a];
    }
    if (left_out && constant)
        return oriel_explain(why, ORIEL_UNSUPPORTED,
                             "%c is padded with the constant boundary and %c with the default, "
                             "which leaves their corners undefined",
                             constant, left_out);
    if (!constant)
        p->pad_value = 0;
    return ORIEL_OK;
}

#endif
