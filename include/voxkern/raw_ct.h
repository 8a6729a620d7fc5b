/** @file
 *  From what a CT instrument recorded to a volume: the steps of preprocess.h and a reconstruction,
 *  streamed under a memory budget. io/tomography.h starts one from a file.
 *
 *  vxk_ct_job_create() surveys a few rows of every view, and settles the axis, the drift and the
 *  grid. vxk_ct_job_run() then takes one of three ways:
 *
 *  - FDK of parallel rays, on one device, goes by bands of detector rows. Unless the volume's z
 *    runs along the rotation axis, their slabs go to the sink's `write_box`. If it has only
 * `write`, they are gathered within `host_bytes`, and the scan is read once for each part that
 * fits.
 *    SART goes so too if each slice lies on a row, and so does CGLS, with no start or weights, if
 *    the whole does not fit `host_bytes`. Each band then takes its own steps.
 *  - Any other FDK goes by batches of views, as in vxk_fdk_streamed().
 *  - Otherwise, for rings or an iterative method, the line integrals must fit `host_bytes`. */
#ifndef VOXKERN_RAW_CT_H
#define VOXKERN_RAW_CT_H

#include "preprocess.h"
#include "solvers.h"

VXK_BEGIN_DECLS

/** Reads the same `rows` rows of `count` frames into a dense array of `bytes` bytes. It runs on the
 *  thread that made the call, and may be asked for any part, more than once. */
typedef vxk_status (*vxk_read_rows_fn)(void *user, int64_t first_row, int64_t rows, int64_t first,
                                       int64_t count, void *pixels, size_t bytes);

/** Frames of a detector, as columns x rows x frames. Set `image`, or else `read` and `desc`. The
 *  image, or what `user` points to, must last as long as the job. */
typedef struct vxk_frames {
    uint32_t struct_size; /**< Set to sizeof(vxk_frames). */
    uint32_t reserved;    /**< Must be 0. */
    const vxk_image *image;
    vxk_read_rows_fn read;
    void *user;          /**< For `read`. */
    vxk_image_desc desc; /**< What `read` delivers. */
    /** Reading any row costs as much as reading its whole block of this many. Default: 1. */
    int64_t band_rows;
} vxk_frames;

/** How to reconstruct. */
typedef enum vxk_ct_method {
    VXK_CT_FDK = 0,
    VXK_CT_SART = 1,
    VXK_CT_CGLS = 2,
    VXK_CT_TV = 3
} vxk_ct_method;

/** How the angles fail to match the views. */
typedef enum vxk_angle_fault {
    VXK_ANGLES_PLAUSIBLE = 0,  /**< No fault was found, or none was sought. */
    VXK_ANGLES_DISORDERED = 1, /**< Views at neighbouring angles do not follow each other. */
    VXK_ANGLES_JUMP = 2,       /**< Two of them differ too much: views are missing or misplaced. */
    VXK_ANGLES_STALL = 3,      /**< Two of them differ too little: a view is repeated. */
    VXK_ANGLES_WRONG_ARC = 4,  /**< Views half a turn apart do not mirror each other. */
    VXK_ANGLES_REVERSED = 5    /**< A fan turns the other way. */
} vxk_angle_fault;

/** Options of vxk_ct_job_create(). Lengths are millimetres, and angles degrees. */
typedef struct vxk_ct_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_ct_opts). */
    int32_t method;       /**< A vxk_ct_method. Default: FDK. */

    /** Frames with no object, of which the median is taken. With neither these nor `flat_value`,
     *  the projections are line integrals, and keep their drift and their outliers. */
    const vxk_frames *flats;
    const vxk_frames *darks; /**< Frames with no beam. */
    double flat_value;       /**< For every pixel, in place of `flats`. */
    double dark_value;       /**< For every pixel, in place of `darks`. */
    /** For each flat, how many views were taken before it. Those of the scan's first half and those
     *  of its second make two fields, between which each view gets a blend. Default: one field. */
    const int64_t *views_before_flat;
    const double *drift;   /**< For each view, as vxk_measure_drift() gives. Default: measured. */
    int32_t keep_drift;    /**< Non-zero leaves the drift in. */
    int32_t keep_outliers; /**< As in vxk_repair_opts. */
    int32_t rings;         /**< Non-zero removes rings. */
    int32_t ring_width;    /**< As in vxk_rings_opts. */

    /** The whole geometry, in place of the angles, the distances and the tilt. The projections' own
     *  origin then places the axis, unless it is 0 with no offset in the scan, or `pitch` is set.
     */
    const vxk_scan *scan;
    const double *angles;      /**< The gantry angle of each view. */
    int64_t angle_count;       /**< How many `angles` holds. */
    double first_angle;        /**< Without `angles`: that of view 0, ... */
    double angle_step;         /**< and the step from each view to the next, ... */
    double arc;                /**< or that step times the number of views. */
    double source_to_axis;     /**< Default: parallel rays. */
    double source_to_detector; /**< Needed with `source_to_axis`. */
    double pitch[2];           /**< Of the columns and the rows. Default: the projections' own. */
    double axis;               /**< The axis's column at the detector's middle height, from 0. */
    double tilt;               /**< As in vxk_axis. It is corrected only if it is given here. */
    int32_t axis_given;        /**< Non-zero takes `axis`. Default: the axis is found. */

    /** Non-zero turns the grid so that its slices lie across the rotation axis: its x, y and z run
     *  along the world's x, -z and y. `size` and `voxel` are then in that order too. */
    int32_t across;
    /** The volume's size and geometry, in place of `across`, `size` and `voxel`. */
    const vxk_image_desc *grid;
    /** Default: what the detector spans at the axis. The grid is centred on the axis. */
    int64_t size[3];
    double voxel[3]; /**< Default: the pitch, as it appears at the axis. */

    int32_t window;     /**< For FDK: a vxk_ramp_window. */
    int32_t iterations; /**< For the other methods. Default: the method's own. */
    /** For CGLS and total variation: their other options. Its iterations, budget, devices and
     *  progress are replaced by those here. */
    const vxk_solver_opts *solver;

    uint64_t device_bytes; /**< The most to take. Default: three quarters of what is free. */
    uint64_t host_bytes;   /**< For pixels. Default: half of the host's or container's memory. */
    /** Further devices for the method, which must last as long as the job. */
    vxk_context *const *more_contexts;
    size_t more_count;
    vxk_progress_fn progress; /**< Of vxk_ct_job_run(). */
    void *progress_user;

    /** Non-zero skips the checks of the angles, and of an axis that is given, against the views. */
    int32_t trust_angles;
    int32_t reserved; /**< Must be 0. */
} vxk_ct_opts;

/** A surveyed scan, ready to be reconstructed. One thread at a time may use it. */
typedef struct vxk_ct_job vxk_ct_job;

/** What a job has settled. The pointers last as long as the job. */
typedef struct vxk_ct_info {
    uint32_t struct_size;   /**< Set to sizeof(vxk_ct_info) before the call. */
    int32_t from_counts;    /**< Non-zero if the projections are taken as raw counts. */
    vxk_image_desc volume;  /**< What vxk_ct_job_run() makes. */
    const vxk_scan *scan;   /**< The orbit. */
    vxk_axis axis;          /**< If it was not searched for, only its column is set. */
    const double *mismatch; /**< As in vxk_axis_opts; NULL if the axis was not searched for. */
    const double *drift;    /**< For each view; NULL if none is removed. */
    vxk_repairs repairs;    /**< In the latest run. */
    int32_t angle_fault;    /**< A vxk_angle_fault. */
    int32_t doubtful; /**< Non-zero if there is one, or the axis that was found is doubtful. */
} vxk_ct_info;

/** Checks the options, takes the medians of the flats and darks, and surveys the projections.
 *  A doubtful or tilted axis, angles that the views contradict, and counts that cannot be right,
 *  get a warning in the log.
 *  @return VXK_ERR_ARG if the angles are missing or not as many as the views, or the axis is off
 * the detector; VXK_ERR_MEMORY, with the ways out, if the budgets do not allow the run. */
VXK_API vxk_status vxk_ct_job_create(vxk_context *ctx, const vxk_frames *projections,
                                     const vxk_ct_opts *opts, vxk_ct_job **job);

/** Describes the job. */
VXK_API vxk_status vxk_ct_job_info(const vxk_ct_job *job, vxk_ct_info *info);

/** Reconstructs, and returns when the work is done.
 *  @param dst An image of VXK_F32 and of the volume's size, or a callback for its slabs. */
VXK_API vxk_status vxk_ct_job_run(vxk_ct_job *job, const vxk_sink *dst);

/** Frees the job. */
VXK_API void vxk_ct_job_release(vxk_ct_job *job);

VXK_END_DECLS
#endif
