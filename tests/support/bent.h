/* Images of a seeded texture that is known at every point of the world, and so can be bent exactly.
 */
#ifndef VOXKERN_TEST_BENT_H
#define VOXKERN_TEST_BENT_H

#include "harness.h"

/* From a fixed point to its partner. */
typedef void (*test_mapping)(const double p[3], double q[3]);

/* From about -1 to 1, with waves from 6 to 20 mm long. */
double test_texture(uint64_t seed, const double p[3]);

/* A grid with its middle at the origin. */
vxk_image_desc test_centred_grid(vxk_image_desc grid);

/* The texture at `mapping` of each voxel, through `shade`. Either may be NULL. */
vxk_image *test_textured(vxk_image_desc grid, uint64_t seed, test_mapping mapping,
                         double (*shade)(double value, const double p[3]));

/* A bump of up to 4 mm around the origin. It keeps the plane z = 0. */
void test_bump(const double p[3], double q[3]);

/* The mean distance from `mapping`, over the voxels within `radius` of the origin. */
double test_field_error(const vxk_field *field, test_mapping mapping, double radius);

#endif
