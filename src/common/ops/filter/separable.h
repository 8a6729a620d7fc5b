/* Separable correlation, which the linear filters are built on. */
#ifndef VXKI_SEPARABLE_H
#define VXKI_SEPARABLE_H

#include "common/blocks/blocks.h"
#include "common/ops/ahead/ahead.h"

#include <voxkern/filter.h>

/* Along each axis, out[i] is the sum over k of taps[k] * in[i + k - radius], in that order and
 * wherever the voxel lies, so a block gives the same bits as the whole image. */
typedef struct vxki_separable {
    int32_t radius[3];
    float *taps[3]; /* 2 * radius + 1 each, from malloc. NULL, with radius 0, skips the axis. */
    vxk_border border;
    float border_value; /* The image is padded with it once, before all three axes. */
} vxki_separable;

static inline size_t vxki_tap_count(int32_t radius)
{
    return 2 * (size_t)radius + 1;
}

/* Of a table that holds the taps of all three axes; a skipped axis has the one tap 1. */
static inline size_t vxki_tap_table_count(const int32_t radius[3])
{
    return vxki_tap_count(radius[0]) + vxki_tap_count(radius[1]) + vxki_tap_count(radius[2]);
}

/* The length of a voxel along `axis`, in the vxk_units `units`. */
static inline double vxki_voxel_length(const vxk_image_desc *desc, int32_t units, int axis)
{
    return units == VXK_UNITS_WORLD ? desc->geometry.spacing[axis] : 1;
}

vxk_status vxki_check_border(const char *caller, int32_t border);

void vxki_separable_free(vxki_separable *filter);

/* Shortens the taps of an axis that is `n` voxels long to a radius of `n`, or the least that is
 * not fused, with the same result. The filter then suits only images of that size, and their
 * blocks. */
vxk_status vxki_separable_fold(vxki_separable *filter, int axis, int64_t n);

/* `dst` is float and sized like `src`, which it may overlap. */
vxk_status vxki_separable_apply(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                const vxki_separable *filter);

/* The most device memory that vxki_separable_apply() takes beside images that do or do not
 * overlap. */
uint64_t vxki_separable_scratch_bytes(const vxk_context *ctx, const vxki_separable *filter,
                                      const int64_t size[3], bool overlap);

/* vxki_separable_apply(), or the same in blocks if the images do not fit the device. */
vxk_status vxki_separable_run(const char *caller, vxk_context *ctx, vxk_image *dst,
                              const vxk_image *src, const vxki_separable *filter);

vxk_status vxki_separable_blocks(const char *caller, vxk_context *ctx, const vxk_sink *dst,
                                 const vxk_source *source, const vxki_separable *filter,
                                 const vxk_block_opts *blocks, vxk_block_plan *plan);

/* One launch, over images that do not overlap. Either one axis has taps, or no radius is past
 * SEPARABLE_FUSED_RADIUS. */
vxk_status vxki_separable_pass(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                               const vxki_separable *filter);

/* Queues its program, for an input of this type and size. */
void vxki_separable_pass_ahead(vxki_ahead *ahead, const vxk_context *ctx, vxk_type type,
                               const int64_t size[3], const vxki_separable *filter);

/* The same, unless a radius is past SEPARABLE_FUSED_RADIUS. `second` is NULL, or the narrow radii
 * of a difference of Gaussians. */
void vxki_fused_ahead(vxki_ahead *ahead, const vxk_context *ctx, vxk_type type, int64_t nz,
                      const int32_t radius[3], const int32_t *second);

/* The CPU form of vxki_separable_pass(). */
vxk_status vxki_separable_pass_cpu(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                   const vxki_separable *filter);

/* The scratch memory of one pass of the CPU variant, without its taps. */
uint64_t vxki_separable_rings_bytes(const vxk_context *ctx, const int64_t size[3],
                                    const int32_t radius[3]);

/* Checks the options, and makes the Gaussian for an image like `desc`. Free it either way. */
vxk_status vxki_gaussian_filter(const char *caller, const vxk_image_desc *desc,
                                const vxk_gaussian_opts *opts, vxki_separable *filter);

/* vxk_gaussian(), for checked images and loaded options. */
vxk_status vxki_gaussian(const char *caller, vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                         const vxk_gaussian_opts *opts);

#endif
