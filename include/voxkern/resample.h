/** @file
 *  Cubic B-spline coefficients, and resampling in world space or index space.
 *
 *  Images may have any pixel types, and `dst` may overlap `src`. Interpolation is in double if
 *  either is VXK_F64 and the device has doubles, and otherwise in float. Nearest-neighbour copies
 *  values exactly, so labels survive. Integer output is rounded and saturated as by vxk_copy().
 * Positions are good to 1e-7 voxel at any size, even on a device without doubles.
 *
 *  Where a map is one of simple fractions, but for the precision of floats or of six digits, a
 *  position that should lie on a tie or an edge is taken to lie there.
 *
 *  A NaN reaches every output that has it as a tap, even with a weight of 0. */
#ifndef VOXKERN_RESAMPLE_H
#define VOXKERN_RESAMPLE_H

#include "transform.h"

VXK_BEGIN_DECLS

/** The farthest that a transform may spread the output over the input, and the largest shift of
 *  a warp, in input voxels. */
#define VXK_MAX_REACH (INT64_C(1) << 29)

/** How values between voxel centres are found. */
typedef enum vxk_interpolation {
    /** For labels: of those at the taps of order 1, the one with the most weight, as by ITK's
     *  label-linear and ANTs' GenericLabel. A tie goes to the lowest. Values are copied exactly. */
    VXK_INTERPOLATE_LABELS = -2,
    VXK_INTERPOLATE_NEAREST = -1, /**< Order 0. A tie goes to the higher index. */
    VXK_INTERPOLATE_DEFAULT = 0,  /**< Each operation names its own. */
    VXK_INTERPOLATE_LINEAR = 1,   /**< Order 1. */
    VXK_INTERPOLATE_CUBIC = 3     /**< Order 3: the B-spline that passes through the samples. */
} vxk_interpolation;

/** How a cubic spline continues past the edge. The two differ only within a few voxels of it. */
typedef enum vxk_spline_kind {
    VXK_SPLINE_NONE = 0,    /**< In a `prefiltered` field: the image holds plain samples. */
    VXK_SPLINE_REFLECT = 1, /**< c b a | a b c, as in Xmipp. */
    VXK_SPLINE_MIRROR = 2   /**< d c b | a b c d, as in ITK. */
} vxk_spline_kind;

/** Options of vxk_spline_prefilter(). */
typedef struct vxk_spline_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_spline_opts). */
    int32_t kind;         /**< A vxk_spline_kind. Default: reflect. */
    int32_t stack;        /**< Non-zero treats each slice as a 2-D image of its own. */
    int32_t reserved;     /**< Leave 0. */
} vxk_spline_opts;

/** The coefficients of the cubic B-spline through the samples of `src`. To use them, or your own,
 *  pass them as the input of an operation, with their kind in its option `prefiltered`.
 *  A NaN spreads by at most 27 voxels along each axis in float, and 43 in double.
 *  @param dst VXK_F32 or VXK_F64, sized like `src`. May be `src` itself. */
VXK_API vxk_status vxk_spline_prefilter(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                        const vxk_spline_opts *opts);

/** Options of vxk_resample(), vxk_resample_field() and vxk_resample_chain(). */
typedef struct vxk_resample_opts {
    uint32_t struct_size;  /**< Set to sizeof(vxk_resample_opts). */
    int32_t interpolation; /**< A vxk_interpolation. Default: linear, or cubic if prefiltered. */
    double fill;           /**< The value outside `src`. May be NaN. */
    int32_t prefiltered;   /**< The vxk_spline_kind, if `src` holds coefficients. */
    int32_t reserved;      /**< Leave 0. */
    /** Non-zero warns if rounding to an integer `dst` changes the sum of the interpolated values by
     *  over 1%, as it does with sparse counts. The call then waits for a sample of them. */
    int64_t check_rounding;
    /** Non-zero moves a position beyond the outermost centres of `src` back onto them, along each
     *  of its axes, so that the edge values continue in place of `fill`. */
    int32_t clamp_to_edge;
    int32_t reserved_too; /**< Leave 0. */
} vxk_resample_opts;

/** Resamples onto the grid of `dst`, as ITK does: the voxel at world point p takes the value of
 *  `src` at transform(p). `src` ends half a voxel past its outermost centres. Cubic interpolation
 *  of plain samples uses VXK_SPLINE_MIRROR. Nothing is smoothed: blur before shrinking.
 *  @param transform NULL is the identity. A singular or non-finite one is VXK_ERR_ARG. */
VXK_API vxk_status vxk_resample(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                const vxk_transform *transform, const vxk_resample_opts *opts);

/** vxk_resample() at transform(p + field(p)). As in ITK, the field has a grid of its own, is
 *  interpolated linearly, and is 0 outside. A displacement that is not finite gives the fill value.
 *  @param field The world's x, y and z components, in millimetres, all on one grid. A NULL one is
 *               0. They are converted on each call unless they have the interpolation's type. */
VXK_API vxk_status vxk_resample_field(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                      const vxk_image *const field[3],
                                      const vxk_transform *transform,
                                      const vxk_resample_opts *opts);

/** The geometry that puts an image where vxk_resample() with `transform` would show it, with no
 *  change to its pixels. Use it with vxk_image_view(). `moved` may be `geometry`. */
VXK_API vxk_status vxk_geometry_move(const vxk_geometry *geometry, const vxk_transform *transform,
                                     vxk_geometry *moved);

/** A grid with the middle and the directions of `grid`, and as many voxels of `spacing` as come
 *  nearest to covering it. A spacing of 0 keeps that axis, and so does z of a 2-D grid.
 *  `result` may be `grid`. */
VXK_API vxk_status vxk_grid_with_spacing(const vxk_image_desc *grid, const double spacing[3],
                                         vxk_image_desc *result);

/** A grid of `size` voxels that covers exactly what `grid` does. A size of 0 keeps that axis.
 *  `result` may be `grid`. */
VXK_API vxk_status vxk_grid_with_size(const vxk_image_desc *grid, const int64_t size[3],
                                      vxk_image_desc *result);

/** Options of vxk_affine() and vxk_affine_stack(). */
typedef struct vxk_affine_opts {
    uint32_t struct_size;   /**< Set to sizeof(vxk_affine_opts). */
    int32_t interpolation;  /**< A vxk_interpolation. Default: cubic. */
    double fill;            /**< The value outside `src`, unless it wraps. May be NaN. */
    int32_t prefiltered;    /**< The vxk_spline_kind, if `src` holds coefficients. */
    int32_t inverse;        /**< Non-zero if the matrix maps output to input: Xmipp's isInv. */
    int32_t wrap;           /**< Non-zero folds outside positions back into `src`. */
    int32_t reserved;       /**< Leave 0. */
    int64_t check_rounding; /**< As in vxk_resample_opts. */
} vxk_affine_opts;

/** Xmipp's applyGeometry. `matrix` maps input to output in voxels, counted from index floor(n / 2)
 *  of each image; geometries are ignored, and `dst` may have any size. `src` ends 1e-6 past its
 *  outermost centres. Cubic interpolation of plain samples uses VXK_SPLINE_REFLECT.
 *  A singular or non-finite matrix is VXK_ERR_ARG. */
VXK_API vxk_status vxk_affine(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                              const vxk_transform *matrix, const vxk_affine_opts *opts);

/** The geometry for an output of vxk_affine() that has another `size` than its input: the same
 *  spacing and direction, with index floor(n / 2) of both at one point of the world. */
VXK_API vxk_geometry vxk_affine_geometry(const vxk_image_desc *input, const int64_t size[3]);

/** vxk_affine() on a stack of 2-D images, in one launch: slice k of `dst` is slice k of `src` (or
 *  its only slice) through `matrices[k]`, whose z row and column are ignored.
 *  @param count The number of matrices, which must be that of the slices of `dst`. */
VXK_API vxk_status vxk_affine_stack(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                    const vxk_transform *matrices, int64_t count,
                                    const vxk_affine_opts *opts);

/** The transform of a homogeneous matrix, given row by row. Its last row must be 0 ... 0 1.
 *  @param side 3 for a 2-D matrix, which leaves z alone, or 4. */
VXK_API vxk_status vxk_transform_from_matrix(const double *rows, int32_t side,
                                             vxk_transform *transform);

VXK_END_DECLS
#endif
