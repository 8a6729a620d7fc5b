/** @file
 *  Phantoms made of ellipsoids, and their exact projections. These functions compute on the host
 *  in double precision, and need no device. */
#ifndef VOXKERN_PHANTOM_H
#define VOXKERN_PHANTOM_H

#include "image.h"
#include "scan.h"

VXK_BEGIN_DECLS

/** A uniform ellipsoid in world space. Where several overlap, their densities add. */
typedef struct vxk_ellipsoid {
    double density;
    double centre[3];
    double radii[3];    /**< Along x, y and z, before the rotation. Above 0. */
    double rotation[3]; /**< About the centre: the axis, times the angle in radians. */
} vxk_ellipsoid;

/** The number of ellipsoids in the Shepp-Logan head. */
#define VXK_SHEPP_LOGAN_COUNT 10

/** The densities of the Shepp-Logan head. */
typedef enum vxk_shepp_logan_kind {
    VXK_SHEPP_LOGAN_ORIGINAL = 0, /**< Skull 2, brain 1.02, features of 1 or 2%; as in RTK. */
    VXK_SHEPP_LOGAN_MODIFIED = 1  /**< Skull 1, brain 0.2, features of 0.1 or 0.2. */
} vxk_shepp_logan_kind;

/** The 3-D Shepp-Logan head, centred on the origin, with its slices across y. The radii of its
 *  skull are 0.69, 0.9 and 0.92 times `scale`. */
VXK_API vxk_status vxk_shepp_logan(vxk_shepp_logan_kind kind, double scale,
                                   vxk_ellipsoid ellipsoids[VXK_SHEPP_LOGAN_COUNT]);

/** Sets each voxel of `dst`, which is VXK_F32, to the density at its centre. */
VXK_API vxk_status vxk_phantom_draw(vxk_image *dst, const vxk_ellipsoid *ellipsoids, size_t count);

/** Sets each pixel of the stack `dst`, which is VXK_F32, to the integral of the density along the
 *  whole line through the source and the pixel's centre. */
VXK_API vxk_status vxk_phantom_project(vxk_image *dst, const vxk_ellipsoid *ellipsoids,
                                       size_t count, const vxk_scan *scan);

VXK_END_DECLS
#endif
