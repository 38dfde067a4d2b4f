/* One problem on packed tensors, as a command line or a table states it. */
#ifndef EXAMPLE_PROBLEM_H
#define EXAMPLE_PROBLEM_H

#include "reference/reference.h"
#include "text.h"

typedef struct operation operation;

enum { COPY_BYTES = 1 << 29 }; /* See oriel_selection. */

/* As in the library's descriptors, zero means the default, and a gradient is described by its
 * forward problem. */
typedef struct problem {
    const operation *kind;
    oriel_dtype dtype;   /* Of the input. */
    oriel_layout layout; /* Of the input, the weights and the results alike. */
    numbers shape;       /* N, C, then the spatial axes. */
    numbers window, stride, dilation, pad_before, pad_after;
    oriel_padding padding;
    oriel_boundary boundary[REF_SPATIAL_AXES];
    double pad_value;

    oriel_pool_op op;
    bool ceil_mode;
    bool count_pad;
    double divisor;
    numbers adaptive;        /* If it is given, the window and the rest of the geometry are not. */
    oriel_dtype index_dtype; /* Default: no indices. */
    bool narrowest_indices;  /* Settling then sets `index_dtype`. */
    bool unpool;

    int64_t out_channels;
    int64_t groups;
    numbers separable;         /* As in the descriptor. The window is then 1 where this is 0. */
    int64_t weighted_channels; /* The input channels that a file of weights is for; see below. */
    oriel_math math;
    bool has_scale;
    bool has_residual;
    oriel_activation activation;
    numbers output_padding;
    oriel_dtype output_dtype; /* Of the gradient of the weights. */
    bool bias_grad;           /* The gradient of the bias is computed with it. */
} problem;

/* Indexed by the library's enums, and ended by NULL. */
extern const char *const pool_op_names[];
extern const char *const activation_names[];

bool parse_layout(const char *text, oriel_layout *layout, failure *why);
bool parse_math(const char *text, oriel_math *math, failure *why);

/* A type of indices, or "narrowest". */
bool parse_index_dtype(const char *text, problem *task, failure *why);

/* Calls `take` for each axis with its item of a list that has one item, or one for each axis. */
typedef bool (*axis_item_fn)(void *context, int axis, const char *item, failure *why);
bool parse_each_axis(const char *text, int axes, axis_item_fn take, void *context, failure *why);

/* One name, or one for each of `axes` axes. "zero" is the constant, since pooling's default is not.
 */
bool parse_boundaries(const char *text, int axes, oriel_boundary *boundaries, failure *why);

/* "D,H,W", "H,W" or "W". */
const char *spatial_axis_names(int axes);

static inline int problem_axes(const problem *task) {
    return task->shape.count - 2;
}

static inline int64_t problem_groups(const problem *task) {
    return task->groups ? task->groups : 1;
}

static inline int64_t problem_out_channels(const problem *task) {
    return task->out_channels ? task->out_channels : task->shape.values[1];
}

/* The problem that a gradient is of. Any other is its own. */
problem problem_forward(const problem *task);

/* Whether its indices are an operand, and not a result. */
bool problem_reads_indices(const problem *task);

oriel_tensor problem_input(const problem *task);

/* K, C/groups and the window; or C, K/groups and the window for an operation that scatters. If
 * `weighted_channels` is set, it takes the place of that C/groups or C, for planning to check. */
oriel_tensor problem_weight(const problem *task);

/* Call it when all that was given is in place, and before planning. */
bool problem_settle(problem *task, failure *why);

/* Refuses what planning would refuse, whether or not there is a device. */
bool problem_validate(const problem *task, failure *why);

/* `instance` may be NULL, for the library's own choice. */
bool problem_make_plan(const problem *task, const char *instance, oriel_plan **plan, failure *why);

bool problem_find_part(const problem *task, const oriel_box *wanted, oriel_part *part,
                       failure *why);

/* Prints them, unless the problem is a pooling with the default. */
void print_boundaries(const problem *task);

/* Prints the library's reasons for the plan's instance. */
bool print_explanation(const oriel_plan *plan, failure *why);

/* Only for a problem that planning has accepted. */
ref_problem problem_model(const problem *task);

/* N, C and the spatial lengths of what it computes. Likewise only for an accepted one. */
numbers problem_output_shape(const problem *task);

/* An equal problem with no default left in its geometry. Likewise only for an accepted one. */
problem problem_spelt_out(const problem *task);

/* The arithmetic operations on the taps of all the windows, which for a separable filter are those
 * of its passes. A gradient has as many as its forward problem. Only for an accepted problem. */
double problem_operations(const problem *task);

/* The sizes of these operands, which are zero if the problem has none. */
size_t problem_scale_bytes(const problem *task, const oriel_plan_info *info);
size_t problem_residual_bytes(const problem *task, const oriel_plan_info *info);

/* The least that a run must read and write. */
size_t problem_bytes(const problem *task, const oriel_plan_info *info);

#endif
