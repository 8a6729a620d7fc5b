/* Cone-beam projectors in double precision, written from the definitions in world space, and the
 * scans and grids that their tests share. */
#ifndef VOXKERN_REFERENCE_CONEBEAM_H
#define VOXKERN_REFERENCE_CONEBEAM_H

#include "support/harness.h"

/* The detector's (u, v) for a world point. */
void ref_shadow(const vxk_scan_view *view, const double point[3], double uv[2]);

/* Each returns a dense array, for the caller to free. */
double *ref_forward_project(const vxk_image *volume, const vxk_image_desc *stack,
                            const vxk_scan *scan, vxk_volume_edge edge);
double *ref_back_project(const vxk_image_desc *volume, const vxk_image *stack,
                         const vxk_scan *scan);

/* A grid of floats whose middle is at the origin. */
vxk_image_desc test_centred(int64_t nx, int64_t ny, int64_t nz, double spacing);

/* The same grid with the direction of `turn`, and its middle at the origin again. */
vxk_image_desc test_turned(vxk_image_desc desc, const vxk_transform *turn);

vxk_scan *test_orbit(vxk_scan_view first, int64_t count, double arc);

vxk_image *test_drawn(vxk_image_desc volume, const vxk_ellipsoid *ellipsoids, size_t count);
vxk_image *test_projected(vxk_image_desc stack, const vxk_ellipsoid *ellipsoids, size_t count,
                          const vxk_scan *scan);

/* Over the voxels whose centres are within `region`, the largest difference from `density`. */
double test_density_error(const vxk_image *volume, const vxk_ellipsoid *region, double density);

void test_assert_same_bits(const vxk_image *a, const vxk_image *b);

#endif
