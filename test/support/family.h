/* Families of random problems. Each is aimed at the shapes that one kind of kernel takes, since a
 * uniform draw would almost never meet a specialised instance. */
#ifndef ORIEL_TEST_FAMILY_H
#define ORIEL_TEST_FAMILY_H

#include "problem.h"
#include "reference/random.h"

enum { DEPTH, HEIGHT, WIDTH };

typedef enum tensor_arrangement {
    ARRANGE_PACKED,
    ARRANGE_CROPPED,  /* The layout's order, with gaps: a crop or a channel slice. */
    ARRANGE_SCRAMBLED /* Each tensor in an order of its own, with gaps or zero strides. */
} tensor_arrangement;

/* The shape of a problem, in three spatial axes whatever `spatial_axes` says. It reaches a family
 * with a few channels and, for a convolution, depthwise; the family draws the axes and lengths,
 * and may change the rest. */
typedef struct problem_sketch {
    bool is_conv;
    int spatial_axes;
    oriel_layout layout;
    tensor_arrangement arrangement;
    int64_t batch;
    int64_t channels;
    int64_t group_inputs; /* Convolution: the channels that one group reads and writes. */
    int64_t group_outputs;
    int64_t lengths[REF_SPATIAL_AXES];
    ref_axis axes[REF_SPATIAL_AXES];
} problem_sketch;

typedef struct problem_family {
    const char *name;
    const char *tag; /* ctest runs the families of each tag as a job of its own. */
    void (*draw)(ref_random *random, problem_sketch *sketch);
    bool is_conv;
    int rounds; /* How many problems an ordinary run draws. */
} problem_family;

extern const problem_family FAMILIES[];
extern const int FAMILY_COUNT;

/* A valid problem that is quick to check, with a random type, operation and options. */
test_problem draw_problem(const problem_family *family, ref_random *random);

#endif
