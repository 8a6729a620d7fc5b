/** @file
 *  Linear transforms of world points. These functions need no device. */
#ifndef VOXKERN_TRANSFORM_H
#define VOXKERN_TRANSFORM_H

#include "image.h"

VXK_BEGIN_DECLS

/** The affine map p -> A p + b, stored as the rows of [A | b]. As in ITK, the transform of a
 *  registration or a resampling takes fixed (output) points to moving (input) points, in LPS mm. */
typedef struct vxk_transform {
    double m[3][4];
} vxk_transform;

/** The transform that moves nothing. */
VXK_API vxk_transform vxk_transform_identity(void);

/** Turns about `centre` by `rotation` (the axis, times the angle in radians), then translates. */
VXK_API vxk_transform vxk_transform_rigid(const double rotation[3], const double centre[3],
                                          const double translation[3]);

/** p -> outer(inner(p)). */
VXK_API vxk_transform vxk_transform_compose(const vxk_transform *outer, const vxk_transform *inner);

/** A singular or non-finite transform is VXK_ERR_ARG. `inverse` may be `transform`. */
VXK_API vxk_status vxk_transform_invert(const vxk_transform *transform, vxk_transform *inverse);

/** Maps one point. `mapped` may be `point`. */
VXK_API void vxk_transform_point(const vxk_transform *transform, const double point[3],
                                 double mapped[3]);

/** The map from voxel indices to world points. */
VXK_API vxk_transform vxk_geometry_to_transform(const vxk_geometry *geometry);

/** The geometry with this map from voxel indices to world points: spacings are the lengths of
 *  its columns. A singular or non-finite map is VXK_ERR_ARG. */
VXK_API vxk_status vxk_geometry_from_transform(const vxk_transform *index_to_world,
                                               vxk_geometry *geometry);

/** The geometry of `grid`, moved so that its middle, index (size - 1) / 2, is the world's origin.
 *  @param axes 3, or 2 to centre only x and y, as for a stack of projections. */
VXK_API vxk_geometry vxk_geometry_centred(const vxk_image_desc *grid, int32_t axes);

VXK_END_DECLS
#endif
