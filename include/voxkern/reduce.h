/** @file
 *  Reductions: sums, extremes, histograms and percentiles.
 *
 *  - They take any pixel types, and give the same bits on every run on one device.
 *  - Sums are kept in double, or to the same precision in integers on a device without doubles.
 *  - The last parameters receive the result on the host, and the call waits for it. If they are
 *    NULL it only queues its work, and the result goes to the options' `output` alone. From there
 *    it can feed vxk_evaluate(), so that a solver's loop never waits.
 *  - As in NumPy, one NaN makes the result NaN, unless `finite_only` is set.
 *  - If no pixel is selected, sums are 0, and extremes and percentiles are NaN. A call that waits
 *    for those two then returns VXK_ERR_DATA.
 *  - The images of a call must lie on one grid, to a hundredth of a voxel; the default geometry
 *    matches any. For a box, pass a crop. */
#ifndef VOXKERN_REDUCE_H
#define VOXKERN_REDUCE_H

#include "image.h"

VXK_BEGIN_DECLS

/** The most bins of a histogram. */
#define VXK_MAX_BINS 65536

/** Options of every reduction. */
typedef struct vxk_reduce_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_reduce_opts). */
    int32_t finite_only;  /**< Non-zero leaves out the pixels that are NaN or infinite. */
    /** Selects the pixels where it is neither 0 nor NaN. Default: all. */
    const vxk_image *mask;
    /** Receives the result on the device, converted as by vxk_copy(). It has one voxel, unless the
     *  call says otherwise. VXK_F64 suits every device. */
    vxk_image *output;
} vxk_reduce_opts;

/** The sum of the pixels. */
VXK_API vxk_status vxk_sum(vxk_context *ctx, const vxk_image *image, const vxk_reduce_opts *opts,
                           double *sum);

/** The sum of a * b. With `finite_only`, both pixels must be finite. */
VXK_API vxk_status vxk_dot(vxk_context *ctx, const vxk_image *a, const vxk_image *b,
                           const vxk_reduce_opts *opts, double *dot);

/** The square root of the sum of the squares. */
VXK_API vxk_status vxk_norm(vxk_context *ctx, const vxk_image *image, const vxk_reduce_opts *opts,
                            double *norm);

/** A least or greatest pixel. */
typedef struct vxk_extremum {
    double value;
    int64_t voxel[3]; /**< The x, y and z of the first pixel with that value, with x fastest. */
} vxk_extremum;

/** The least and the greatest pixel. Either of `min` and `max` may be NULL.
 *  `output` is 2 x 1 x 1, and gets the two values; a crop of it gives one. */
VXK_API vxk_status vxk_extremes(vxk_context *ctx, const vxk_image *image,
                                const vxk_reduce_opts *opts, vxk_extremum *min, vxk_extremum *max);

/** Counts the pixels in `bins` equal bins, as NumPy does. Bin k starts at the edge
 *  low + k * ((high - low) / bins), which is rounded to float for a VXK_F32 image, and ends before
 *  the next. The last bin includes `high`. Other pixels, and NaN, are not counted.
 *  `output` is `bins` x 1 x 1.
 *  @param counts Has room for `bins`. */
VXK_API vxk_status vxk_histogram(vxk_context *ctx, const vxk_image *image, double low, double high,
                                 int32_t bins, const vxk_reduce_opts *opts, int64_t *counts);

/** NumPy's default percentile: of n sorted pixels, the value at place (n - 1) * percent / 100,
 *  interpolated linearly. The two pixels around that place are found exactly, without sorting.
 *  @param percent From 0 to 100; 50 gives the median. */
VXK_API vxk_status vxk_percentile(vxk_context *ctx, const vxk_image *image, double percent,
                                  const vxk_reduce_opts *opts, double *percentile);

VXK_END_DECLS
#endif
