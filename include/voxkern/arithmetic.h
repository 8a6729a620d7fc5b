/** @file
 *  Pixel-wise arithmetic, and statistics.
 *
 *  The images of a call have one size, and any types; the terms of pixels.h apply. The work is in
 *  float if `dst` is VXK_F32 and float holds the inputs exactly, and otherwise in double, where the
 *  device has it. The result is converted as by vxk_copy(), so integers round and saturate.
 *  Without doubles, a call on 32-bit integers waits, to warn if they are too large for a float. */
#ifndef VOXKERN_ARITHMETIC_H
#define VOXKERN_ARITHMETIC_H

#include "image.h"

VXK_BEGIN_DECLS

/** dst = a + b. */
VXK_API vxk_status vxk_add(vxk_context *ctx, vxk_image *dst, const vxk_image *a,
                           const vxk_image *b);

/** dst = a - b. */
VXK_API vxk_status vxk_subtract(vxk_context *ctx, vxk_image *dst, const vxk_image *a,
                                const vxk_image *b);

/** dst = a + gain * b, rounded once. */
VXK_API vxk_status vxk_add_scaled(vxk_context *ctx, vxk_image *dst, const vxk_image *a,
                                  const vxk_image *b, double gain);

/** dst = a * b. */
VXK_API vxk_status vxk_multiply(vxk_context *ctx, vxk_image *dst, const vxk_image *a,
                                const vxk_image *b);

/** dst = a / b. Dividing by 0 gives an infinity, or NaN for 0 / 0. */
VXK_API vxk_status vxk_divide(vxk_context *ctx, vxk_image *dst, const vxk_image *a,
                              const vxk_image *b);

/** dst = the lesser of a and b; NaN if either is. */
VXK_API vxk_status vxk_minimum(vxk_context *ctx, vxk_image *dst, const vxk_image *a,
                               const vxk_image *b);

/** dst = the greater of a and b; NaN if either is. */
VXK_API vxk_status vxk_maximum(vxk_context *ctx, vxk_image *dst, const vxk_image *a,
                               const vxk_image *b);

/** dst = gain * src + offset, rounded once. */
VXK_API vxk_status vxk_scale(vxk_context *ctx, vxk_image *dst, const vxk_image *src, double gain,
                             double offset);

/** dst = src, held between `low` and `high`, which may be infinite. NaN stays NaN. */
VXK_API vxk_status vxk_clamp(vxk_context *ctx, vxk_image *dst, const vxk_image *src, double low,
                             double high);

/** Statistics of an image's finite pixels. With none, the sum is 0 and the other doubles NaN. */
typedef struct vxk_statistics {
    uint32_t struct_size; /**< Set to sizeof(vxk_statistics) before the call. */
    uint32_t reserved;    /**< 0. */
    int64_t count;        /**< Finite pixels. */
    int64_t non_finite;   /**< NaNs and infinities. */
    double min;
    double max;
    double sum;
    double mean;
    double variance; /**< The mean squared distance from the mean; it divides by `count`. */
} vxk_statistics;

/** Measures the image on the device, and waits for the result. Sums are taken in a fixed order,
 *  in double, or in 64-bit fixed point on a device without doubles. For a region, pass a crop. */
VXK_API vxk_status vxk_image_statistics(vxk_context *ctx, const vxk_image *image,
                                        vxk_statistics *statistics);

VXK_END_DECLS
#endif
