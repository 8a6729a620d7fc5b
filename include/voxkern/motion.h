/** @file
 *  Motion correction: each frame of a series is registered to one reference image. */
#ifndef VOXKERN_MOTION_H
#define VOXKERN_MOTION_H

#include "registration.h"
#include "resample.h"
#include "series.h"

VXK_BEGIN_DECLS

/** The metric for frames of one contrast, and the default where a function below is given no
 *  vxk_register_opts. Where the contrast changes, use VXK_METRIC_ORIENTATION or VXK_METRIC_MI. */
enum {
    VXK_MOTION_METRIC = VXK_METRIC_NCC
};

/** How one frame lies against the reference. */
typedef struct vxk_frame_motion {
    uint32_t struct_size;    /**< Set to sizeof(vxk_frame_motion) before the call. */
    int32_t verdict;         /**< A vxk_verdict. */
    uint64_t doubts;         /**< A bitwise or of vxk_doubt; 0 unless the frame is doubtful. */
    vxk_transform transform; /**< From points of the reference to points of the frame. */
    double shift[3];         /**< Of the middle of the reference's grid, in LPS millimetres. */
    /** About that point: the axis, times the angle in degrees. Any scale or shear is left out. */
    double rotation[3];
    /** How far `transform` moves the voxels of the reference: the root mean square, in mm. */
    double displacement;
    double step;       /**< The same for the change since the previous frame; 0 for the first. */
    double score;      /**< As in vxk_register_result; NaN if the frame could not be registered. */
    double background; /**< As there: the value with which to fill a resampling of the frame. */
} vxk_frame_motion;

/** Takes frames one at a time, for a series that is streamed. One thread at a time may use it. */
typedef struct vxk_tracker vxk_tracker;

/** Prepares `reference` as vxk_prepared_create() does.
 *  @param opts For every frame; its start and its moving mask are kept. */
VXK_API vxk_status vxk_tracker_create(vxk_context *ctx, const vxk_image *reference,
                                      const vxk_register_opts *opts, vxk_tracker **tracker);

/** Registers the next frame, with a full search, so that no frame's error reaches another. The very
 *  handle that was given as the reference gets the identity. A frame that cannot be registered,
 *  such as a blank one, is doubtful: it keeps the previous transform, and a warning says why. */
VXK_API vxk_status vxk_tracker_next(vxk_tracker *tracker, const vxk_image *frame,
                                    vxk_frame_motion *motion);

/** Frees it. */
VXK_API void vxk_tracker_release(vxk_tracker *tracker);

/** Options of vxk_correct_motion(). */
typedef struct vxk_motion_opts {
    uint32_t struct_size;  /**< Set to sizeof(vxk_motion_opts). */
    int32_t interpolation; /**< A vxk_interpolation. Default: linear. */
    int64_t channel;       /**< In which the motion is measured. All channels are corrected. */
    /** For every frame. Its progress covers the whole series. */
    const vxk_register_opts *registration;
    const double *fill; /**< The value where a frame ends. Default: its background. */
} vxk_motion_opts;

/** Tracks every frame of `src`, and resamples it onto the grid of `dst`. Doubtful frames are still
 *  VXK_OK: see their `doubts`.
 *  @param dst       With the frames and channels of `src`. May be `src` itself, or NULL.
 *  @param reference As a rule, one of the images of `src`.
 *  @param motions   One for each frame, of which the first has its struct_size set. */
VXK_API vxk_status vxk_correct_motion(vxk_context *ctx, vxk_series *dst, const vxk_series *src,
                                      const vxk_image *reference, const vxk_motion_opts *opts,
                                      vxk_frame_motion *motions);

VXK_END_DECLS
#endif
