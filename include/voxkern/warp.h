/** @file
 *  Movie frames warped by a shift field that is a cubic B-spline in x, y and time: Xmipp's
 *  applyBSplineTransform. Pixel types and precision are as in resample.h. */
#ifndef VOXKERN_WARP_H
#define VOXKERN_WARP_H

#include "blocks.h"
#include "resample.h"

VXK_BEGIN_DECLS

/** The most control points along x times along y. */
#define VXK_MAX_CONTROL_POINTS (INT64_C(1) << 24)

/** The control points of a shift field. Along an axis of n pixels or frames with L points, point
 *  i lies at (i - 1) n / (L - 3). Read only during the call. */
typedef struct vxk_shift_field {
    uint32_t struct_size; /**< Set to sizeof(vxk_shift_field). */
    uint32_t reserved;    /**< Leave 0. */
    int64_t points[3];    /**< Along x, y and time; at least 4 each. */
    int64_t frames;       /**< Of the movie. vxk_warp_movie() takes 0 for that of its source. */
    /** A shift for each point, in pixels, with x fastest and time slowest. A positive one moves the
     *  content to a higher x. */
    const double *x;
    const double *y; /**< The same along y. */
} vxk_shift_field;

/** The control points that shift each whole frame by its own amount.
 *  @param shifts The x and y of each frame.
 *  @param x,y    Get those of a field of 4 x 4 x (`frames` + 3) points. */
VXK_API vxk_status vxk_shifts_to_control_points(const double *shifts, int64_t frames, double *x,
                                                double *y);

/** Options of vxk_warp() and vxk_warp_movie(). */
typedef struct vxk_warp_opts {
    uint32_t struct_size;  /**< Set to sizeof(vxk_warp_opts). */
    int32_t interpolation; /**< A vxk_interpolation, for the image. Default: cubic. */
    int32_t prefiltered;   /**< The vxk_spline_kind, if each frame holds 2-D coefficients. */
    /** The vxk_type that a sink's `write` gets. Default: the movie's own. */
    int32_t write_type;
    vxk_progress_fn progress; /**< For a movie. */
    void *progress_user;
    /** Non-zero warns if rounding the warped frames to integers changes their sum by over 1%, as it
     *  does with sparse counts. It takes a frame of floats more, and makes vxk_warp() wait. */
    int64_t check_rounding;
} vxk_warp_opts;

/** Warps frame number `frame`, from 0: dst(x, y) = src(x - sx, y - sy). Beyond its edge the frame
 *  is reflected (c b a | a b c), as often as it takes.
 *  @param dst Sized like `src`, which has one slice. May be `src` itself. */
VXK_API vxk_status vxk_warp(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                            const vxk_shift_field *field, int64_t frame, const vxk_warp_opts *opts);

/** Warps each slice of `movie` as a frame, and adds them up. Frames pass through the device one by
 *  one, while the next is read, so memory does not grow with their number. Returns when the sink
 *  has every frame.
 *  @param aligned Takes the warped frames. May be NULL.
 *  @param sum     Sized like a frame, and of any type; gets the sum of the warped frames, taken
 *                 before they are rounded. May be NULL. */
VXK_API vxk_status vxk_warp_movie(vxk_context *ctx, const vxk_sink *aligned, vxk_image *sum,
                                  const vxk_source *movie, const vxk_shift_field *field,
                                  const vxk_warp_opts *opts);

VXK_END_DECLS
#endif
