/** @file
 *  The two measures of deformable registration, voxel by voxel and with their derivatives, for
 *  optimisers of your own. Warp the moving image onto the fixed grid first. The derivative by a
 *  displacement is then the one by the voxel, times the moving image's gradient there.
 *
 *  Inputs have any pixel types, one size and, unless they have no geometry, one grid. Outputs are
 *  VXK_F32, and may overlap inputs. The work is in float. */
#ifndef VOXKERN_SIMILARITY_H
#define VOXKERN_SIMILARITY_H

#include "image.h"

VXK_BEGIN_DECLS

/** Sizes that callers need. */
enum {
    VXK_DESCRIPTOR_CHANNELS = 12 /**< Of a self-similarity descriptor. */
};

/** Options of the functions below. */
typedef struct vxk_similarity_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_similarity_opts). */
    /** For descriptors: how far a voxel's six neighbours are, from 1 to 64 voxels. Default: 2. */
    int32_t distance;
    /** Of the Gaussian window, in voxels along x, y and z; it ends at 3 sigmas. Default: 1 for the
     *  correlation, and 0.5 for descriptors. */
    double sigma[3];
    /** The intensities that count as 0 and 1, which sets what is too faint to matter. Default: the
     *  image's least and greatest, for which the call waits. The derivative takes them as constant,
     *  so give them in an optimiser. */
    double fixed_range[2];
    double moving_range[2]; /**< The same. */
    /** Selects the voxels where it is neither 0 nor NaN. Default: all. */
    const vxk_image *mask;
    vxk_image *map;        /**< NULL, or receives each voxel's term: NaN if it has none. */
    vxk_image *derivative; /**< NULL, or receives that of the sum by each voxel of `moving`. */
} vxk_similarity_opts;

/** The sum of cov / sqrt((var(fixed) + 1e-4) (var(moving) + 1e-4)), taken in the window around each
 *  voxel. Higher is better. A voxel that is masked, or not finite in either image, has no term and
 *  is in no window.
 *  @param sum If not NULL, the call waits to set it. */
VXK_API vxk_status vxk_local_correlation(vxk_context *ctx, const vxk_image *fixed,
                                         const vxk_image *moving, const vxk_similarity_opts *opts,
                                         double *sum);

/** Describes each voxel by how alike its neighbours are, which changes little with the modality.
 *  D is the squared difference of two perpendicular neighbours, averaged in the window, less the
 *  least of the 12. A channel is exp(-D / (mean D + 1e-5)), from 0 to 1. Channels 0 to 3 pair x
 *  with y, 4 to 7 x with z, and 8 to 11 y with z, with signs (-, -), (+, -), (-, +), (+, +).
 *  A neighbour past an edge is the voxel on it, and the window reflects. Descriptors that would
 *  read a voxel that is not finite are NaN.
 *  @param opts Only its `distance`, `sigma` and `fixed_range` are used. */
VXK_API vxk_status vxk_self_similarity(vxk_context *ctx,
                                       vxk_image *const descriptors[VXK_DESCRIPTOR_CHANNELS],
                                       const vxk_image *image, const vxk_similarity_opts *opts);

/** The sum over voxels of the mean squared difference of the two images' descriptors. Lower is
 *  better. A voxel that is masked, or whose descriptor is NaN, has no term.
 *  @param sum If not NULL, the call waits to set it. */
VXK_API vxk_status vxk_descriptor_distance(vxk_context *ctx, const vxk_image *fixed,
                                           const vxk_image *moving, const vxk_similarity_opts *opts,
                                           double *sum);

VXK_END_DECLS
#endif
