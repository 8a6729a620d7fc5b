/* Retracing a resampling: where each of its outputs lay in its input. */
#ifndef VXKI_ADJOINT_RETRACE_H
#define VXKI_ADJOINT_RETRACE_H

#include "common/ops/field/route.h"

typedef struct vxki_retrace {
    vxki_sampler sampler;
    vxki_route route;
    vxk_transform to_voxels; /* From the input's world to its indices. */
    /* As the kernels take them. */
    field_route encoded;
    spline_map map;
    spline_edges edges;
} vxki_retrace;

/* Checks the images and the options of a resampling from `input` to `output`, and loads the fields
 * of `chain`. Release it even after a failure. */
vxk_status vxki_retrace_load(const char *caller, vxk_context *ctx, const vxk_image *output,
                             const vxk_image *input, const vxk_chain *chain,
                             const vxk_resample_opts *opts, vxki_retrace *retrace);

void vxki_retrace_release(vxki_retrace *retrace);

/* A kernel that includes adjoint/taps.h, reads an input like `input`, and writes the real type. */
vxki_kernel vxki_retrace_kernel(const vxki_retrace *retrace, const vxk_image *input,
                                const char *file, const char *name);

/* A new reference to `image` if it has the type `real`, and otherwise a converted copy. */
vxk_status vxki_in_type(vxk_context *ctx, const vxk_image *image, vxk_type real,
                        vxk_image **converted);

/* The reverse, for an output: a new reference to `dst`, or a scratch image to copy into it. */
vxk_status vxki_stand_in(vxk_image *dst, vxk_type real, vxk_image **stand_in);

#endif
