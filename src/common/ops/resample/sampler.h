/* What every resampling and warp starts from: an input that is ready to be interpolated. */
#ifndef VXKI_SAMPLER_H
#define VXKI_SAMPLER_H

#include "prefilter.h"

/* The caller's choices, with the operation's defaults. */
typedef struct vxki_sampling {
    const char *caller;
    int32_t interpolation, prefiltered; /* As the options give them. */
    vxk_interpolation usual_interpolation;
    vxk_spline_kind usual_kind;
    bool stack; /* Slices are separate images. */
    bool wrap;
    bool clamps; /* Positions outside move onto the outermost centres. */
} vxki_sampling;

typedef struct vxki_sampler {
    int order;         /* 0, 1 or 3. */
    int dims;          /* 2 if z is not interpolated, and else 3. */
    vxk_type real;     /* What it computes in. */
    vxk_border border; /* What a tap beyond the edge reads. */
    bool prefiltered, clamps;
    bool labels;       /* The taps of order 1 vote. */
    bool long_offsets; /* The kernel indexes another image with OFFSET, which needs 64 bits. */
    vxk_image *image;  /* Once loaded: samples or coefficients, apart from the output. */
} vxki_sampler;

/* Whether every output is one of the input's pixels. */
static inline bool vxki_copies_values(const vxki_sampler *sampler)
{
    return sampler->order == 0 || sampler->labels;
}

/* Offsets of 32 bits take fewer registers, wherever they can span the storage. */
static inline bool vxki_needs_long_offsets(const vxk_image *image)
{
    return vxki_box_voxels(&image->storage->whole) > INT32_MAX;
}

/* Checks the images and the choices, and queues nothing. */
vxk_status vxki_sampler_plan(const vxk_context *ctx, const vxk_image *dst, const vxk_image *src,
                             const vxki_sampling *how, vxki_sampler *sampler);

/* Prefilters or stages `src` where that is needed. Release `sampler->image` either way. */
vxk_status vxki_sampler_load(vxk_context *ctx, const vxk_image *dst, const vxk_image *src,
                             vxki_sampler *sampler);

/* A kernel that includes resample/interpolate.h, for a loaded sampler. */
vxki_kernel vxki_sampler_kernel(const vxki_sampler *sampler, const char *file, const char *name,
                                vxk_type output);

#endif
