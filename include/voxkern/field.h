/** @file
 *  Displacement fields, which move world point p to p + field(p).
 *
 *  As in ITK, a field is linear between its nodes, keeps its edge values for half a voxel, and is 0
 *  beyond. An operation fills `dst` on the grid that `dst` has, which is the input's only where it
 *  says so. `dst` may be an input. The work is in double if a field is VXK_F64 and the device has
 *  doubles, and otherwise in float. A vector that is not finite spoils every output that reads it.
 *  The terms of pixels.h apply. chain.h joins fields with linear transforms. */
#ifndef VOXKERN_FIELD_H
#define VOXKERN_FIELD_H

#include "filter.h"
#include "transform.h"

VXK_BEGIN_DECLS

/** Displacements along the world's x, y and, in 3-D, z, in LPS millimetres whatever the direction
 *  of their grid. Each component is an image with a storage of its own. Threads may share one. */
typedef struct vxk_field vxk_field;

/** Makes a field whose components are not yet written.
 *  @param ctx       As for vxk_image_create(); may be NULL.
 *  @param desc      The grid, and VXK_F32 or VXK_F64.
 *  @param dimension The number of components: 3, or 2 on a grid of one slice. */
VXK_API vxk_status vxk_field_create(vxk_context *ctx, const vxk_image_desc *desc, int32_t dimension,
                                    vxk_field **field);

/** Makes a field that shares the pixels of `dimension` images, which have one grid and one type,
 *  VXK_F32 or VXK_F64, and do not overlap. */
VXK_API vxk_status vxk_field_from_components(vxk_image *const *components, int32_t dimension,
                                             vxk_field **field);

/** Adds a reference, and returns `field`. */
VXK_API vxk_field *vxk_field_retain(const vxk_field *field);

/** Drops a reference. */
VXK_API void vxk_field_release(vxk_field *field);

/** The number of components, or 0 for NULL. */
VXK_API int32_t vxk_field_dimension(const vxk_field *field);

/** The component along `axis` (0 for x), or NULL if there is none, which vxk_resample_field() takes
 *  for 0. The image stays the field's: retain it to keep it longer, and do not graft it. */
VXK_API vxk_image *vxk_field_component(const vxk_field *field, int32_t axis);

/** How an input field is read. */
typedef struct vxk_field_opts {
    uint32_t struct_size;  /**< Set to sizeof(vxk_field_opts). */
    int32_t clamp_to_edge; /**< Non-zero keeps its edge values at any distance, in place of 0. */
} vxk_field_opts;

/** dst(p) = transform(p) - p. NULL is the identity, which gives zeros. */
VXK_API vxk_status vxk_field_from_transform(vxk_context *ctx, vxk_field *dst,
                                            const vxk_transform *transform);

/** `src` on the grid of `dst`. Nothing is smoothed. */
VXK_API vxk_status vxk_field_regrid(vxk_context *ctx, vxk_field *dst, const vxk_field *src,
                                    const vxk_field_opts *opts);

/** The field that moves a point by `inner` and then by `outer`, in one pass:
 *  dst(p) = inner(p) + outer(p + inner(p)). Resampling through it is resampling through `outer`,
 *  and then resampling the result through `inner`. The options apply to both. */
VXK_API vxk_status vxk_field_compose(vxk_context *ctx, vxk_field *dst, const vxk_field *outer,
                                     const vxk_field *inner, const vxk_field_opts *opts);

/** Options of vxk_field_invert(). */
typedef struct vxk_invert_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_invert_opts). */
    int32_t reserved;     /**< Leave 0. */
    /** The residual at which a node is solved, in millimetres. Default: 1/1000 of the finest
     *  spacing of `src`. It is never taken as less than the rounding error of the node's vector. */
    double tolerance;
    /** NULL, or a VXK_F32 image sized like `dst` that receives each node's residual: NaN for those
     *  that count as `outside`, and infinity where it is not finite. */
    vxk_image *residuals;
} vxk_invert_opts;

/** How well an inverse holds. The residual of node y is |w + src(y + w)|, with w = dst(y): how far
 *  from y a trip through the inverse and then the field ends, in millimetres. */
typedef struct vxk_invert_result {
    uint32_t struct_size; /**< Set to sizeof(vxk_invert_result) before the call. */
    uint32_t reserved;    /**< 0. */
    double max_residual;  /**< Over the nodes that are not `outside`; NaN if there are none. */
    double mean_residual; /**< Over those of them that are finite. */
    int64_t unsolved;     /**< Nodes left above the tolerance, as where `src` holds NaN. */
    /** Nodes that no point between the outermost nodes of `src` moves to. They hold the inverse of
     *  `src` continued from its edge with its mean slope, so that `dst` has no step. */
    int64_t outside;
    /** Nodes of `src` at which it folds: its Jacobian is 0, or lacks the sign of its mean. Several
     *  points then move to one, and `dst` leads to one of them, which may differ between devices.
     */
    int64_t folded;
} vxk_invert_result;

/** The inverse of `src`, in one pass. It may hold a linear part of any size, such as a half turn.
 *  Give `dst` the grid of the moving image to invert a registration.
 *  @param result If not NULL, the call waits to fill it, and warns of unsolved and folded nodes. */
VXK_API vxk_status vxk_field_invert(vxk_context *ctx, vxk_field *dst, const vxk_field *src,
                                    const vxk_invert_opts *opts, vxk_invert_result *result);

/** The most `steps` of vxk_field_exponentiate(). */
#define VXK_MAX_EXPONENTIAL_STEPS 24

/** Options of vxk_field_exponentiate(). */
typedef struct vxk_exponential_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_exponential_opts). */
    /** Passes. The first follows the flow for 2^(1 - steps) of the time by the midpoint rule, and
     *  each of the others doubles that. 1 or 2 serve a velocity of under a voxel. Default: 6. */
    int32_t steps;
    double time; /**< How long points flow. Default: 1. With -1 the result is the inverse. */
} vxk_exponential_opts;

/** Where points flow in the steady `velocity`, by scaling and squaring. The velocity keeps its edge
 *  values at any distance.
 *  @param dst On the grid of `velocity`. */
VXK_API vxk_status vxk_field_exponentiate(vxk_context *ctx, vxk_field *dst,
                                          const vxk_field *velocity,
                                          const vxk_exponential_opts *opts);

/** vxk_gaussian() of each component, which is in float.
 *  @param dst On the grid of `src`. */
VXK_API vxk_status vxk_field_smooth(vxk_context *ctx, vxk_field *dst, const vxk_field *src,
                                    const vxk_gaussian_opts *opts);

/** The determinant of the derivative of p + field(p) in world space, from central differences
 *  (one-sided on the faces): the factor by which volumes grow. The field folds where it is not
 *  positive.
 *  @param dst VXK_F32 or VXK_F64, sized like the field. */
VXK_API vxk_status vxk_field_jacobian(vxk_context *ctx, vxk_image *dst, const vxk_field *field);

/** Moves `count` world points, given as x, y, z, x, y, z ..., on the host and in double. It needs
 * no device, and waits for the field. A warning counts the points that lie outside, and so stay.
 *  `mapped` may be `points`. */
VXK_API vxk_status vxk_field_map_points(const vxk_field *field, const double *points, int64_t count,
                                        double *mapped);

VXK_END_DECLS
#endif
