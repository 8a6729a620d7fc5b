/* What the steps of preprocess.h offer the job beyond their public forms. */
#ifndef VXKI_RAWCT_STEPS_H
#define VXKI_RAWCT_STEPS_H

#include "common/ops/conebeam/passes.h"
#include "kernels_cl/rawct/plan.h"

#include <voxkern/preprocess.h>

/* vxk_repair_pixels() for the views of `src` from `first_view`, which `dst` has room for. `src` is
 * VXK_F32 and apart from `dst`. Adds to `repairs`, if that is not NULL. */
vxk_status vxki_repair_views(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                             int64_t first_view, bool keep_outliers, vxk_repairs *repairs);

/* Fills in the default, or refuses. */
vxk_status vxki_settle_ring_width(int32_t *width);

/* orbit.c */

/* The views in the order of their angles, from the end of the widest gap. */
typedef struct vxki_orbit {
    int64_t count;
    float *angles; /* Degrees from the first. */
    int32_t *views;
    double span; /* The last of `angles`. */
    double step; /* Between distinct angles, on average. */
} vxki_orbit;

/* Refuses angles that are not finite, all alike, or in radians. Release the orbit either way. */
vxk_status vxki_orbit_create(const double *degrees, int64_t count, vxki_orbit *orbit);

/* If the angles rise or fall steadily, starts at the lowest and keeps the turns apart. */
void vxki_orbit_unwind(const double *degrees, vxki_orbit *orbit);

void vxki_orbit_release(vxki_orbit *orbit);

/* axis.c */

/* Whether vxk_find_axis() takes such a scan. */
bool vxki_can_find_axis(const vxki_orbit *orbit, int64_t columns);

#endif
