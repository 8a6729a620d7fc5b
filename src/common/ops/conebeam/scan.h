/* A scan's views as frames and rays in world space. */
#ifndef VXKI_SCAN_H
#define VXKI_SCAN_H

#include "common/base.h"

#include <voxkern/scan.h>
#include <voxkern/transform.h>

/* Pixels past the sides of a cylindrical detector, over which its map to the flat one holds. */
#define VXKI_BEND_MARGIN 2

struct vxk_scan {
    int64_t count;
    double detector_radius;
    double pitch[2]; /* That the stack must have, or 0. */
    vxk_scan_view views[];
};

static inline double vxki_dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline double vxki_radians(double degrees)
{
    return degrees * (VXKI_PI / 180);
}

static inline bool vxki_scan_is_parallel(const vxk_scan *scan)
{
    return scan->views[0].sdd == 0;
}

/* 1 if the source lies towards +z', as usual, and -1 for RTK's negative distances. */
static inline double vxki_source_side(const vxk_scan_view *view)
{
    return view->sdd < 0 ? -1 : 1;
}

/* The rotation from the world to the view's frame; its rows are x', y' and z'. */
vxk_transform vxki_view_frame(const vxk_scan_view *view);

typedef struct vxki_ray {
    double point[3];     /* The source; or for a parallel ray, where z' is 0. */
    double direction[3]; /* Per millimetre along -z', whichever side the source is on. */
} vxki_ray;

/* The ray of the flat detector's point (u, v). It is affine in both. */
vxki_ray vxki_view_ray(const vxk_scan_view *view, const vxk_transform *frame, double u, double v);

/* Moves a point (u, v) of the scan's detector along its ray to the flat one, if they differ. */
void vxki_flatten_point(const vxk_scan *scan, const vxk_scan_view *view, double uv[2]);

/* Checks the arguments that every maker of a scan has, and sets `*scan` to NULL. */
vxk_status vxki_check_new_scan(const void *views, int64_t count, vxk_scan **scan);

/* The scan has a view for each slice of the stack: `views[slice]`, or the
 * slice's own number if `views` is NULL. The stack's x and y span the detector. */
vxk_status vxki_check_stack(const char *caller, const vxk_scan *scan, const vxk_image_desc *stack,
                            const int64_t *views);

#endif
