/** @file
 *  Adjoints and derivatives of the Gaussian and of resampling, for solvers and for automatic
 *  differentiation. That of the forward projection is in projection.h.
 *
 *  The adjoint A* of a linear operation A has sum(A(x) * y) = sum(x * A*(y)), as plain sums over
 *  voxels. It takes the derivative of a loss by A's output to that by A's input. A border or fill
 *  value adds a constant to A's output, and so has no part in it.
 *
 *  The terms of pixels.h apply. No call waits, and each gives the same bits on every run. */
#ifndef VOXKERN_ADJOINT_H
#define VOXKERN_ADJOINT_H

#include "chain.h"

VXK_BEGIN_DECLS

/** The adjoint of vxk_gaussian() with the same options. It is that blur itself, except with the
 *  borders mirror and nearest, where it differs within the radius of a face.
 *  @param dst VXK_F32, sized like `src`. May be `src` itself. */
VXK_API vxk_status vxk_gaussian_adjoint(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                        const vxk_gaussian_opts *opts);

/** The adjoint of vxk_resample_chain() with the same options: each voxel of `src` is spread over
 * the voxels of `dst` from which it would be interpolated. Labels are VXK_ERR_ARG.
 *
 *  The sums are kept in fixed point, in 8 bytes of scratch memory for each voxel of `dst`. With n
 *  voxels in `src`, each term is good to n / 2^58 of the largest of them. One that is not finite
 *  gives NaN in its taps.
 *  @param dst   VXK_F32 or VXK_F64, on the grid of the resampling's input.
 *  @param src   On the grid of the resampling's output.
 *  @param chain NULL moves nothing. */
VXK_API vxk_status vxk_resample_adjoint(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                        const vxk_chain *chain, const vxk_resample_opts *opts);

/** The derivatives of sum(weights * resampled) by the field and by the transform, where `resampled`
 *  is `src` at transform(p + field(p)) on the grid of `weights`. One pass gives both.
 *
 *  Interpolation is linear or cubic. Linear interpolation has a kink at each voxel's centre, where
 *  this takes the slope towards the higher index. A voxel that falls outside `src`, or whose weight
 *  is 0, adds nothing.
 *  @param by_field     On the grid of `field`, with as many components. NULL if it is not wanted.
 *  @param by_transform VXK_F32 or VXK_F64, of size 4 x 3: row r holds the derivatives by row r of
 *                      the transform's [A | b]. NULL if it is not wanted.
 *  @param weights      The derivative of the loss by `resampled`.
 *  @param field        NULL for none.
 *  @param transform    NULL is the identity. */
VXK_API vxk_status vxk_resample_derivatives(vxk_context *ctx, vxk_field *by_field,
                                            vxk_image *by_transform, const vxk_image *weights,
                                            const vxk_image *src, const vxk_field *field,
                                            const vxk_transform *transform,
                                            const vxk_resample_opts *opts);

VXK_END_DECLS
#endif
