/* A symmetric filter A with a mirrored border is not its own adjoint, since it sees each outermost
 * voxel half as often as the others. With D halving those, the adjoint is D A D^-1. */
#ifndef VXKI_ADJOINT_FACES_H
#define VXKI_ADJOINT_FACES_H

#include "common/ops/op.h"

/* D^-1 and D along the first `dims` axes, in place, on an image of a type that `ctx` computes in.
 */
vxk_status vxki_double_faces(vxk_context *ctx, vxk_image *image, int dims);
vxk_status vxki_halve_faces(vxk_context *ctx, vxk_image *image, int dims);

#endif
