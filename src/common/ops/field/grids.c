#include "grids.h"

/* In voxels. A header of floats, or of six digits, moves a corner by less. */
static const double SAME_PLACE = 0.01;

/* The farthest that a node of `image` lies from that of `other`, along an axis and in voxels. */
static double distance_between(const vxk_image *image, const vxk_image *other)
{
    const vxk_transform to_world = vxk_geometry_to_transform(&image->geometry);
    vxk_transform to_other = vxk_geometry_to_transform(&other->geometry);
    if (vxk_transform_invert(&to_other, &to_other) != VXK_OK)
        return INFINITY;
    const vxk_transform map = vxk_transform_compose(&to_other, &to_world);
    double farthest = 0;
    for (int a = 0; a < 3; a++) {
        double low = map.m[a][3], high = low;
        for (int c = 0; c < 3; c++) {
            const double drift = (map.m[a][c] - (a == c)) * (double)(vxki_size(image)[c] - 1);
            low += fmin(drift, 0);
            high += fmax(drift, 0);
        }
        farthest = fmax(farthest, fmax(-low, high));
    }
    return farthest;
}

vxk_status vxki_check_same_grid(const char *caller, const char *role, const vxk_image *image,
                                const char *other_role, const vxk_image *other)
{
    const vxk_status st = vxki_check_same_size(caller, role, image, other_role, other);
    if (st != VXK_OK)
        return st;
    const double distance = distance_between(image, other);
    if (distance <= SAME_PLACE)
        return VXK_OK;
    const vxk_geometry *a = &image->geometry, *b = &other->geometry;
    return vxki_fail(
        VXK_ERR_ARG,
        "%s: %s (origin %g, %g, %g; spacing %g, %g, %g) lies up to %.3g voxels from %s "
        "(origin %g, %g, %g; spacing %g, %g, %g); the origins, spacings and directions "
        "must match",
        caller, role, a->origin[0], a->origin[1], a->origin[2], a->spacing[0], a->spacing[1],
        a->spacing[2], distance, other_role, b->origin[0], b->origin[1], b->origin[2],
        b->spacing[0], b->spacing[1], b->spacing[2]);
}
