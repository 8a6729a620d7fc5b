/** @file
 *  FDK, its steps, and SART. What projection.h says of types and volumes holds here too.
 *
 *  The size and geometry of `dst` choose the grid to reconstruct. Projections are line integrals,
 *  one slice for each view of the scan; NaN or infinity in them is VXK_ERR_DATA. Input that
 *  cannot be right gets a warning in the log: truncated or negative views, raw counts, angles in
 *  radians, mismatched units, a volume outside the field of view, and for FDK an orbit that leaves
 *  voxels unseen from some direction. */
#ifndef VOXKERN_RECONSTRUCTION_H
#define VOXKERN_RECONSTRUCTION_H

#include "blocks.h"
#include "projection.h"

VXK_BEGIN_DECLS

/** What multiplies the ramp at the frequency f, as a fraction of the cutoff. Later ones are
 *  smoother. */
typedef enum vxk_ramp_window {
    VXK_WINDOW_NONE = 0,        /**< 1 */
    VXK_WINDOW_SHEPP_LOGAN = 1, /**< sin(pi f / 2) / (pi f / 2) */
    VXK_WINDOW_COSINE = 2,      /**< cos(pi f / 2) */
    VXK_WINDOW_HAMMING = 3,     /**< 0.54 + 0.46 cos(pi f) */
    VXK_WINDOW_HANN = 4         /**< 0.5 + 0.5 cos(pi f) */
} vxk_ramp_window;

/** What the ramp filter takes to lie beyond the ends of a row. */
typedef enum vxk_row_ends {
    /** A row that ends inside the object goes on as an ellipse's projection would, fitted to its
     *  nearer half. One that ends in air, within its noise or below 8% of the view's peak, goes
     * on as zeros. */
    VXK_ROW_ENDS_EXTENDED = 0,
    VXK_ROW_ENDS_ZERO = 1 /**< Zeros, which keeps the filter linear. */
} vxk_row_ends;

/** How FDK shares a ray between the views that measure it. */
typedef enum vxk_redundancy {
    /** Short scan if the widest gap in the orbit is over 20 degrees and over twice any other; or
     *  else displaced if the axis is over 5% of the detector's width from its middle. */
    VXK_REDUNDANCY_AUTO = 0,
    VXK_REDUNDANCY_FULL = 1,       /**< Every ray is measured twice, and weighs a half. */
    VXK_REDUNDANCY_SHORT_SCAN = 2, /**< Parker's weights, for 180 degrees plus the fan or more. */
    VXK_REDUNDANCY_DISPLACED = 3   /**< Wang's weights, for a whole turn of an offset detector. */
} vxk_redundancy;

/** Options of vxk_fdk() and vxk_fdk_streamed(). */
typedef struct vxk_fdk_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_fdk_opts). */
    int32_t window;       /**< A vxk_ramp_window. Default: none. */
    double cutoff;        /**< A fraction of the Nyquist frequency, up to 1. Default: 1. */
    int32_t redundancy;   /**< A vxk_redundancy. Default: auto. */
    int32_t reserved;     /**< Leave 0. */
    /** Says that the projections are raw counts, to be converted as by vxk_line_integrals(). */
    const vxk_counts_opts *counts;
    /** The most memory to take on each device. Default: three quarters of what is free. */
    uint64_t device_bytes;
    /** Further devices, of either backend; up to VXK_MAX_BLOCK_DEVICES with the first. */
    vxk_context *const *more_contexts;
    size_t more_count;
    vxk_progress_fn progress;
    void *progress_user;
    int32_t row_ends;  /**< A vxk_row_ends. Default: extended. */
    int32_t reserved2; /**< Leave 0. */
} vxk_fdk_opts;

/** Feldkamp, Davis and Kress's filtered back projection. Angles may come in any order, unevenly
 *  spaced or repeated; an orbit with too little arc gets a warning in the log. In a helix, each
 *  voxel has its own weights, which add up to 1 over the views that see it along one line; a pitch
 *  that is too high, or a volume that passes the ends, gets a warning. If the images do not
 *  fit the device, or there are several devices, they stay on the host and pass through as in
 *  vxk_fdk_streamed(). On one kind of device, that gives the same bits.
 *  @param dst The volume, VXK_F32. Undefined after a cancellation. */
VXK_API vxk_status vxk_fdk(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                           const vxk_scan *scan, const vxk_fdk_opts *opts);

/** vxk_fdk() for projections and volumes that need not be in memory. It works in rounds: in each,
 *  every context takes an equal slab of z slices, as thick as their memory allows, and all the
 *  views pass through them in batches. Returns when the work is done.
 *  @param volume Describes what a `write` callback gets, in VXK_F32. Ignored if `dst` is an image.
 */
VXK_API vxk_status vxk_fdk_streamed(vxk_context *ctx, const vxk_sink *dst,
                                    const vxk_image_desc *volume, const vxk_source *src,
                                    const vxk_scan *scan, const vxk_fdk_opts *opts);

/** Options of vxk_ramp_filter(), which mean what they do in vxk_fdk_opts. */
typedef struct vxk_ramp_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_ramp_opts). */
    int32_t window;       /**< A vxk_ramp_window. Default: none. */
    double cutoff;        /**< A fraction of the Nyquist frequency, up to 1. Default: 1. */
    int32_t row_ends;     /**< A vxk_row_ends. Default: extended. */
    int32_t reserved;     /**< Leave 0. */
} vxk_ramp_opts;

/** FDK's filter alone: multiplies the spectrum of each row along x by |f|, in cycles per millimetre
 *  of the x spacing, and by the window. Rows do not wrap round. Long ones go through FFTs, in which
 *  NaN or infinity spreads to one other row.
 *  @param dst VXK_F32, sized like `src`. May be `src` itself. */
VXK_API vxk_status vxk_ramp_filter(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                   const vxk_ramp_opts *opts);

/** Options of vxk_redundancy_weights(). */
typedef struct vxk_redundancy_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_redundancy_opts). */
    int32_t redundancy;   /**< A vxk_redundancy. Default: auto. */
    /** If not NULL, gets each view's share of the orbit, in radians: half of the gaps beside it,
     *  divided among the views that repeat it. Opposite parallel views repeat each other, unless
     *  the detector is displaced. */
    double *view_shares;
} vxk_redundancy_opts;

/** The weights with which FDK shares a line between a ray and its opposite: they add up to 1, and
 *  so at the axis their sum over the views, each times its share, is pi. A scan that moves along
 *  the axis is VXK_ERR_UNSUPPORTED, since its weights belong to voxels and not to pixels.
 *  @param dst VXK_F32, with the size and geometry of the projections. */
VXK_API vxk_status vxk_redundancy_weights(vxk_context *ctx, vxk_image *dst, const vxk_scan *scan,
                                          const vxk_redundancy_opts *opts);

/** How far SART has come. The library owns it, and may add fields at the end. */
typedef struct vxk_sart_state {
    double fraction; /**< Of all the work, up to 1. */
    /** The root mean square of measured minus projected pixels over this iteration's views so far,
     *  each taken just before its own update. */
    double residual;
    int32_t iteration;      /**< From 0. */
    int32_t iteration_ends; /**< Non-zero in the last call of each iteration. */
} vxk_sart_state;

/** Called a few times in each iteration, on the thread that called vxk_sart(). Return non-zero to
 *  stop: vxk_sart() then puts the volume so far in `dst`, and returns VXK_ERR_CANCELLED. */
typedef int (*vxk_sart_progress_fn)(void *user, const vxk_sart_state *state);

/** Options of vxk_sart(). */
typedef struct vxk_sart_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_sart_opts). */
    int32_t iterations;   /**< Passes over all the views. Default: 3. */
    double relaxation;    /**< Lambda, above 0 and below 2. Default: 0.3. */
    int64_t subset_size;  /**< Views in each update. Default: 1. All of them make it SIRT. */
    uint64_t seed;        /**< Of the order of the views, which are shuffled once. */
    int32_t positive;     /**< Non-zero sets negative voxels to 0 after each update. */
    /** Non-zero back-projects with vxk_forward_project_adjoint(), not vxk_back_project(). That is
     *  slower, and takes two more volumes of scratch memory. */
    int32_t matched;
    /** For each view of the scan, a factor from 0 to 1 on its correction. A view of weight 0 is
     *  left out. Default: all 1. */
    const double *view_weights;
    const vxk_image *start; /**< The first estimate, sized like `dst`; may be `dst`. Default: 0. */
    vxk_sart_progress_fn progress;
    void *progress_user;
    /** The most memory to take on each device. Default: what is free, or three quarters of that if
     *  the work must be cut up. */
    uint64_t device_bytes;
    /** Further devices, of either backend; up to VXK_MAX_BLOCK_DEVICES with the first. */
    vxk_context *const *more_contexts;
    size_t more_count;
} vxk_sart_opts;

/** SART and its ordered-subsets form. For each subset of the views, with p the projections and L
 *  the length of each ray in the volume f,
 *
 *      f += relaxation * Back(weight * (p - Forward(f)) / L) / Back(1).
 *
 *  The loop stays on the device. Its scratch memory is one volume and a few views. If that does
 *  not fit, or there are several devices, it works in slabs as solvers.h says. Each subset then
 *  moves the slabs that do not fit to a device and back, so large subsets are much faster.
 *  @param dst The volume, VXK_F32. */
VXK_API vxk_status vxk_sart(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                            const vxk_scan *scan, const vxk_sart_opts *opts);

VXK_END_DECLS
#endif
