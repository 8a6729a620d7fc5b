/** @file
 *  CGLS and total variation. What reconstruction.h says of its input and warnings holds here too.
 *
 *  Below, f is the volume, p the projections, w the weights of their pixels, and A is
 *  vxk_forward_project() with VXK_EDGE_PADDED. The grid should contain the whole object.
 *
 *  If the work does not fit the device, or there are several devices, the volume is cut into slabs
 *  of z slices and the projections into batches of views. Those that do not fit wait in the host's
 *  memory. The result is that of one large device, but for rounding. */
#ifndef VOXKERN_SOLVERS_H
#define VOXKERN_SOLVERS_H

#include "reconstruction.h"

VXK_BEGIN_DECLS

/** Whether a solver keeps every voxel at 0 or above. */
typedef enum vxk_positivity {
    VXK_POSITIVITY_DEFAULT = 0, /**< On for vxk_tv(), and off for vxk_cgls(). */
    VXK_POSITIVITY_ON = 1,
    VXK_POSITIVITY_OFF = 2
} vxk_positivity;

/** Where a solver stands after an iteration. */
typedef struct vxk_solver_state {
    uint32_t struct_size; /**< For a result, set it to sizeof(vxk_solver_state). */
    int32_t iterations;   /**< Done so far. */
    double fraction;      /**< Of the most iterations; 1 after the last, whatever ended them. */
    double residual;      /**< sqrt(sum of w (A f - p)^2 / sum of w). */
    double change;        /**< The norm of the last step, over that of the volume. */
    double tv_weight;     /**< The lambda of vxk_tv(); 0 for vxk_cgls(). */
} vxk_solver_state;

/** Called after each iteration, on the thread that called the solver. Return non-zero to stop: the
 *  solver then fills in `dst` and its result as they stand, and returns VXK_ERR_CANCELLED. */
typedef int (*vxk_solver_progress_fn)(void *user, const vxk_solver_state *state);

/** Options of vxk_cgls() and vxk_tv(). */
typedef struct vxk_solver_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_solver_opts). */
    int32_t iterations;   /**< The most. Default: 20 for CGLS, and 200 for total variation. */
    int32_t positivity;   /**< A vxk_positivity. */
    int32_t reserved;     /**< Leave 0. */
    /** Stops once the state's `change` is at most this. A warning says if the iterations run out
     *  before a rule that is set here or below is met. */
    double tolerance;
    /** Stops once the state's `residual` is at most this, such as the projections' noise. */
    double target_residual;
    /** Lambda, for vxk_tv() alone. Default: found from the projections' noise and the geometry, so
     *  that it follows their units. */
    double tv_weight;
    double tv_strength; /**< Multiplies lambda; more is smoother. Default: 1. */
    /** Sized like `src`, finite and not negative; ideally 1 / variance. A pixel of weight 0 is left
     *  out, and may be NaN. Default: all 1. */
    const vxk_image *weights;
    const vxk_image *start; /**< The first estimate, sized like `dst`; may be `dst`. Default: 0. */
    /** The most memory to take on each device. Default: three quarters of what is free. */
    uint64_t device_bytes;
    /** Further devices, of either backend; up to VXK_MAX_BLOCK_DEVICES with the first. */
    vxk_context *const *more_contexts;
    size_t more_count;
    vxk_solver_progress_fn progress;
    void *progress_user;
} vxk_solver_opts;

/** Conjugate gradients for the least sum of w (A f - p)^2. The residual never rises. Late
 *  iterations fit the noise, so their number sets the smoothness. Each takes one projection and one
 *  adjoint, and positivity adds a projection.
 *  @param dst The volume, VXK_F32. @param result May be NULL. */
VXK_API vxk_status vxk_cgls(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                            const vxk_scan *scan, const vxk_solver_opts *opts,
                            vxk_solver_state *result);

/** Total variation, for few or noisy views. Chambolle and Pock's method for the least
 *
 *      1/2 sum over pixels of w (A f - p)^2 + lambda sum over voxels of |gradient of f|,
 *
 *  where the gradient is of forward differences, per millimetre. Each iteration takes one
 *  projection and one adjoint.
 *  @param dst The volume, VXK_F32. @param result May be NULL. */
VXK_API vxk_status vxk_tv(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                          const vxk_scan *scan, const vxk_solver_opts *opts,
                          vxk_solver_state *result);

VXK_END_DECLS
#endif
