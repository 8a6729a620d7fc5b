/** @file
 *  The steps from a CT detector's counts to clean line integrals, and the search for the rotation
 *  axis. raw_ct.h runs them all, in this order.
 *
 *  A stack is columns x rows x views, and the rotation axis runs along its columns. Inputs may have
 *  any pixel type. Outputs are VXK_F32, and may overlap the inputs. Geometry is ignored. */
#ifndef VOXKERN_PREPROCESS_H
#define VOXKERN_PREPROCESS_H

#include "image.h"

VXK_BEGIN_DECLS

/** The most frames that vxk_median_frame() takes. */
#define VXK_MAX_MEDIAN_FRAMES 65536

/** Each pixel's median over the slices of `src`, which unlike a mean keeps no trace of a zinger.
 *  Values that are not finite are left out, and a pixel that has no others gives 0.
 *  @param dst One slice, with the x and y sizes of `src`. */
VXK_API vxk_status vxk_median_frame(vxk_context *ctx, vxk_image *dst, const vxk_image *src);

/** Options of vxk_flat_field(). Each image is one slice, with the x and y sizes of the stack. */
typedef struct vxk_flat_field_opts {
    uint32_t struct_size;  /**< Set to sizeof(vxk_flat_field_opts). */
    int32_t reserved;      /**< Must be 0. */
    const vxk_image *flat; /**< The counts with no object, dark counts included. */
    const vxk_image *dark; /**< The counts with no beam. */
    double flat_value;     /**< For every pixel, if `flat` is NULL. One of the two is needed. */
    double dark_value;     /**< For every pixel, if `dark` is NULL. */
    /** A second flat field. Each view gets a blend of the two, by its place between them. */
    const vxk_image *later_flat;
    /** When the two were taken, on the scale of the stack's z. Default: its first and last view. */
    double flat_times[2];
} vxk_flat_field_opts;

/** dst = -log((src - dark) / (flat - dark)), with NaN at dead pixels for vxk_repair_pixels().
 *  A pixel is dead if it gets under a fifth of the beam that the pixels on both sides get, or if it
 *  counts nothing between pixels that count well. No counts behind a dense object are taken as
 *  half a count. Unlike vxk_line_integrals(), it neither waits nor judges its input. */
VXK_API vxk_status vxk_flat_field(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                  const vxk_flat_field_opts *opts);

/** Options of vxk_repair_pixels(). */
typedef struct vxk_repair_opts {
    uint32_t struct_size;  /**< Set to sizeof(vxk_repair_opts). */
    int32_t keep_outliers; /**< Non-zero replaces only what is not finite. */
} vxk_repair_opts;

/** How many pixels were replaced, over all views. */
typedef struct vxk_repairs {
    int64_t dead;    /**< Not finite, stuck, or far too dark. */
    int64_t zingers; /**< Far too bright in one view. */
    int64_t lost;    /**< Those of the dead that had no live neighbour, and became 0. */
} vxk_repairs;

/** Replaces the bad pixels of line integrals. A dead one is interpolated along its row, or failing
 *  that between rows or views. So is a zinger: up to three pixels that are brighter than their
 *  row and the views before and after, by much more than those vary.
 *  @param repairs May be NULL. Otherwise the call waits. */
VXK_API vxk_status vxk_repair_pixels(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                     const vxk_repair_opts *opts, vxk_repairs *repairs);

/** Measures the drift of the beam: each view's line integral in the open beam at the ends of its
 *  rows. It waits.
 *  @param drift Receives a number for each view; all 0 if no end is in the open beam.
 *  @param found Receives whether one is. May be NULL. */
VXK_API vxk_status vxk_measure_drift(vxk_context *ctx, const vxk_image *src, double *drift,
                                     int32_t *found);

/** Subtracts from each view of line integrals its number in `drift`. */
VXK_API vxk_status vxk_remove_drift(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                    const double *drift);

/** Options of vxk_remove_rings(). */
typedef struct vxk_rings_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_rings_opts). */
    /** The columns in the median: odd, and over twice the widest stripe. Default: 21. */
    int32_t width;
} vxk_rings_opts;

/** Removes the stripes that become rings (Vo, Atwood and Drakopoulos, 2018): sorts each pixel over
 *  the views, takes a median across columns, and undoes the sort. That also erases true structure
 *  which is concentric with the axis. `src` must be finite. Takes three stacks of scratch memory.
 */
VXK_API vxk_status vxk_remove_rings(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                    const vxk_rings_opts *opts);

/** Options of vxk_find_axis(). */
typedef struct vxk_axis_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_axis_opts). */
    int32_t reserved;     /**< Must be 0. */
    /** For a fan or a cone: from the source to the detector, in columns. Default: parallel rays. */
    double source_distance;
    /** For each row of the stack, its height above the detector's middle, in columns. Default: the
     *  rows are neighbours, and the pixels square. */
    const double *heights;
    /** Receives 2 * columns - 1 numbers: for an axis at column i / 2, how much opposite rays
     * differ. 0 is a perfect match, and 1 is chance. May be NULL. */
    double *mismatch;
} vxk_axis_opts;

/** Where the rotation axis lies, and how sure that is. */
typedef struct vxk_axis {
    double column;      /**< At the detector's middle height. Pixel centres count from 0. */
    double uncertainty; /**< A standard error, in columns. */
    /** From 0 to 1. It is low if opposite rays match nearly as well at another place or by chance,
     *  or match much worse than views a few degrees apart do. */
    double confidence;
    /** Degrees by which the axis leans towards higher columns as the row grows. */
    double tilt;
    int32_t tilted;   /**< Non-zero if that is sure, and moves the axis by over half a column. */
    int32_t doubtful; /**< Non-zero if `column` should not be trusted. */
    /** Non-zero if a fan's rays match clearly better with the angles' signs changed. That is
     *  doubtful too. */
    int32_t reversed;
    int32_t reserved; /**< 0. */
} vxk_axis;

/** Finds the column about which opposite rays match. A whole turn has many such pairs; half a turn
 *  has them where its two ends meet. A few rows are enough, and for a cone they should lie near
 *  the plane of the source. It waits.
 *  @param src     Finite line integrals, of at least 12 columns.
 *  @param degrees The gantry angle of each view, in any order.
 *  @return VXK_ERR_DATA if the angles span too little of an orbit, or seem to be radians. */
VXK_API vxk_status vxk_find_axis(vxk_context *ctx, const vxk_image *src, const double *degrees,
                                 const vxk_axis_opts *opts, vxk_axis *axis);

VXK_END_DECLS
#endif
