/** @file
 *  The integer lowpass filters of iLab's Envision, and image pyramids.
 *
 *  The integer filters read VXK_U8, VXK_I8, VXK_U16, VXK_I16 or VXK_I32, write VXK_I32, and treat
 *  each slice of a volume by itself. They give Envision's bits on every device and at every size.
 *  Their sums cannot overflow, so a result always lies within the range of its input. */
#ifndef VOXKERN_PYRAMID_H
#define VOXKERN_PYRAMID_H

#include "image.h"

VXK_BEGIN_DECLS

/** The most levels of a pyramid. */
#define VXK_MAX_DEPTH 32

/** The passes of an integer filter. */
typedef enum vxk_lowpass_axes {
    VXK_LOWPASS_XY = 0, /**< Along x, rounded to integers, then along y. */
    VXK_LOWPASS_X = 1,
    VXK_LOWPASS_Y = 2
} vxk_lowpass_axes;

/** What vxk_lowpass5() makes of `src`: VXK_I32, with max(1, floor(n / 2)) pixels along a filtered
 *  axis, and pixel i where pixel 2i of `src` is in the world. All zero for NULL. */
VXK_API vxk_image_desc vxk_lowpass5_describe(const vxk_image *src, vxk_lowpass_axes axes);

/** Filters and halves. Despite Envision's name for it, there are three taps, [1 2 1] / 4.
 *  @param dst Of the type and size that vxk_lowpass5_describe() gives. */
VXK_API vxk_status vxk_lowpass5(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                vxk_lowpass_axes axes);

/** Filters with the seven taps [8 28 56 72 56 28 8] / 256, or with the nine-tap binomial along an
 *  axis shorter than 9. Near an edge, the taps that fall inside are scaled to sum to 1.
 *  @param dst VXK_I32, sized like `src`. May be `src` itself. */
VXK_API vxk_status vxk_lowpass9(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                vxk_lowpass_axes axes);

/** How a pyramid gets from one level to the next. */
typedef enum vxk_pyramid_kind {
    VXK_PYRAMID_LOWPASS5 = 0, /**< vxk_lowpass5() along x and y, in VXK_I32. */
    /** A Gaussian with mirrored borders, then every second voxel along x, y and z, in VXK_F32. */
    VXK_PYRAMID_GAUSSIAN = 1,
    /** The same, but only along the axes whose spacing is at most sqrt(2) times the finest, so
     *  that the voxels approach cubes. An axis of one voxel does not count. */
    VXK_PYRAMID_ISOTROPIC = 2
} vxk_pyramid_kind;

/** The kind to use if nobody has chosen one, as the command and Python do: lowpass5 for integer
 *  pixels, and Gaussian for floats or with a sigma.
 *  @param sigma As in vxk_pyramid_opts: 0 if none is given. */
VXK_API vxk_pyramid_kind vxk_pyramid_default_kind(vxk_type type, double sigma);

/** Options of vxk_pyramid(). */
typedef struct vxk_pyramid_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_pyramid_opts). */
    int32_t kind;         /**< A vxk_pyramid_kind. Default: lowpass5, whatever the type. */
    int32_t first_level;  /**< The levels below it are not returned. Less than the depth. */
    int32_t reserved;     /**< Leave 0. */
    double sigma;         /**< Of the Gaussian, in voxels of the finer level. Default: 1. */
} vxk_pyramid_opts;

/** Makes a pyramid. Level 0 is a copy of `src`. Each further level has max(1, floor(n / 2)) voxels
 *  along a halved axis, and voxel i where voxel 2i of the level before is in the world.
 *  @param depth  The number of levels, counting level 0: from 1 to VXK_MAX_DEPTH.
 *  @param levels Receives `depth` new images for the caller to release, with NULL for those below
 *                `first_level`. After a failure there is nothing to release. */
VXK_API vxk_status vxk_pyramid(vxk_context *ctx, const vxk_image *src, int32_t depth,
                               const vxk_pyramid_opts *opts, vxk_image **levels);

VXK_END_DECLS
#endif
