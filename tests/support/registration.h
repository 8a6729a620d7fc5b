/* For tests of registration, on generated pairs whose true transform is known. */
#ifndef VOXKERN_TEST_REGISTRATION_H
#define VOXKERN_TEST_REGISTRATION_H

#include "harness.h"

enum {
    PHANTOM_SIZE = 48
};

typedef struct phantom_pair {
    vxk_context *ctx;
    vxk_image *ultrasound, *mr;
} phantom_pair;

phantom_pair phantom_pair_open(int backend);
void phantom_pair_close(phantom_pair *p);

/* A view whose header has been moved, so that `motion` is the transform to find. */
vxk_image *test_moved(const vxk_image *image, const vxk_transform *motion);

/* The largest disagreement at the corners of a cube of side 2 * `reach` around the origin. */
double test_transform_distance(const vxk_transform *a, const vxk_transform *b, double reach);

vxk_register_result test_register(vxk_context *ctx, const vxk_image *fixed, const vxk_image *moving,
                                  vxk_register_opts o);

#endif
