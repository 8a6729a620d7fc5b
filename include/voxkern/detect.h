/** @file
 *  Finding beads and spots: the peaks of a difference of Gaussians, as in Fiji's SPIM Registration.
 *
 *  The image is scaled so that its range becomes 0 to 1, and filtered as by vxk_dog() with a ratio
 *  of 2^(1/4). A voxel off the faces that no neighbour surpasses is an extremum, and a quadratic
 *  fit then places it between voxels. An image with one slice is searched in 2-D, and a stack that
 *  is thinner than the filter in its first and last slice too.
 *
 *  Unless a range is given, what would hide the beads is left out of it, with a warning: hot and
 *  dead pixels, a filler value, voxels that are not finite, and a few far brighter objects. */
#ifndef VOXKERN_DETECT_H
#define VOXKERN_DETECT_H

#include "filter.h"

VXK_BEGIN_DECLS

/** Kinds of peak. */
typedef enum vxk_peak_kind {
    VXK_PEAK_BRIGHT = 0, /**< A maximum of the difference of Gaussians. */
    VXK_PEAK_DARK = 1,   /**< A minimum. */
    VXK_PEAK_BOTH = 2    /**< Only as an option. */
} vxk_peak_kind;

/** What became of a peak's sub-voxel fit. */
typedef enum vxk_peak_fit {
    VXK_FIT_CONVERGED = 0,
    VXK_FIT_FAILED =
        1, /**< The peak has the position and value of the voxel where the fit began. */
    VXK_FIT_SKIPPED = 2 /**< The same, because of `skip_fit`. */
} vxk_peak_fit;

/** One peak. */
typedef struct vxk_peak {
    double position[3]; /**< In voxels, counted from 0. */
    double world[3];    /**< In LPS millimetres. */
    int32_t voxel[3];   /**< Where the fit ended; within 0.61 of `position` along each axis. */
    float value;        /**< Of the difference of Gaussians: positive for a bright blob. */
    int32_t kind;       /**< A vxk_peak_kind. */
    int32_t fit;        /**< A vxk_peak_fit. */
} vxk_peak;

/** The result of a detection. Only the library makes one. */
typedef struct vxk_peaks {
    size_t count;
    vxk_peak *peaks; /**< Sorted by the z, y and x of `voxel`, then by kind. */
    double range[2]; /**< The intensities that were scaled to 0 and 1. */
} vxk_peaks;

/** Options of vxk_detect(). The defaults are Fiji's. */
typedef struct vxk_detect_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_detect_opts). */
    int32_t border;       /**< A vxk_border. Default: mirror. */
    /** The scale of the blobs along x, y, z. Along z it may be 0, for no blur between slices; a 2-D
     *  image ignores it. Default, if all are 0: 1.8 voxels. */
    double sigma[3];
    /** The blur that the image has already, in voxels; negative for none. Default: 0.5. */
    double image_sigma[3];
    double threshold; /**< A peak's absolute value must be above it. Default: 0.008. */
    /** The intensities to scale to 0 and 1. If they are equal, or one is not finite, the least and
     *  greatest finite pixel are measured, which takes one more pass over the image. With a range
     *  of your own, there are no peaks within the filter's radius of a voxel that is not finite. */
    double range[2];
    double border_value; /**< For VXK_BORDER_CONSTANT, as an intensity of the image. */
    /** Reports only the peaks whose `voxel` lies in this box. With vxk_detect_halo() around each
     *  core and one `range` for all, chunks of a volume give exactly the peaks of the whole. */
    int64_t core_start[3];
    int64_t core_size[3]; /**< Default: up to the end of the axis. */
    int32_t units;        /**< A vxk_units, for `sigma`. Default: voxels. */
    int32_t find;         /**< A vxk_peak_kind. Default: bright. */
    int32_t skip_fit;     /**< Non-zero leaves peaks on their voxels, each of a plateau too. */
    int32_t reserved;     /**< Leave 0. */
} vxk_detect_opts;

/** Finds peaks, and waits for them; nothing else comes back from the device. Fits of one kind that
 *  end within half a voxel of each other are merged into the strongest. An image that does not fit
 *  the device is searched in blocks.
 *  @param peaks Receives the result, for vxk_peaks_release(); NULL after a failure. */
VXK_API vxk_status vxk_detect(vxk_context *ctx, const vxk_image *src, const vxk_detect_opts *opts,
                              vxk_peaks **peaks);

/** vxk_detect() in blocks, with the arguments of vxk_run_blocks().
 *  @param peaks Receives NULL if `blocks` asks only for the plan. */
VXK_API vxk_status vxk_detect_blocks(vxk_context *ctx, const vxk_source *src,
                                     const vxk_detect_opts *opts, const vxk_block_opts *blocks,
                                     vxk_peaks **peaks, vxk_block_plan *plan);

/** How many voxels a chunk needs on each side of its core, except at the faces of the volume
 *  `desc`. Needs no device. */
VXK_API vxk_status vxk_detect_halo(const vxk_image_desc *desc, const vxk_detect_opts *opts,
                                   int64_t halo[3]);

/** For chunks, which are searched with a `core_size` and with the volume's extremes as `range`. If
 *  its sum over the chunks is above 0, their peaks are those that a search of the whole without a
 *  range gives. If not, something may have to be left out of the range, which takes
 *  vxk_detect_blocks(). 0 for other searches. */
VXK_API double vxk_peaks_range_support(const vxk_peaks *peaks);

/** Frees a result. */
VXK_API void vxk_peaks_release(vxk_peaks *peaks);

VXK_END_DECLS
#endif
