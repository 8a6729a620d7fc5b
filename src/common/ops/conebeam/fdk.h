/* FDK: a plan that the host makes once, and workers that run it on batches of views. */
#ifndef VXKI_FDK_H
#define VXKI_FDK_H

#include "common/coherence/residence.h"
#include "common/stream/ends.h"
#include "counts.h"
#include "filter/rows.h"
#include "orbits/flatten.h"
#include "orbits/helix.h"

#include <voxkern/reconstruction.h>

typedef struct vxki_fdk_plan {
    const char *caller;
    vxk_fdk_opts opts;
    vxk_image_desc volume, stack;
    /* The views as they come, and on a flat detector. These differ only for a cylindrical one, and
     * the second then borrows `flat_scan`. */
    vxki_cone measured, cone;
    vxk_scan *flat_scan;
    /* The filtered views. Those of a displaced detector reach as far on the narrow side as on the
     * wide one, and so may start `lead` columns before the measured ones. */
    vxki_cone filtered;
    int64_t lead;
    vxki_row_range rows;   /* Those that the volume needs. No others are weighed or filtered. */
    cone_weights *weights; /* By view. */
    cone_redundancy redundancy;
    bool is_half_turn; /* Parallel rays, whose opposites count as the same view. */
    vxki_helix helix;
    probe_lattice lattice;
    bool has_odd_geometry; /* A warning has said so, and the views are not judged by it. */
} vxki_fdk_plan;

/* Release the plan after a failure too. */
vxk_status vxki_fdk_plan_create(const char *caller, const vxk_image_desc *volume,
                                const vxk_image_desc *stack, const vxk_scan *scan,
                                const vxk_fdk_opts *opts, vxki_fdk_plan *plan);

void vxki_fdk_plan_release(vxki_fdk_plan *plan);

/* Fills in the plan's filtered views, weights and redundancy. `shares` is NULL, or as in
 * vxk_redundancy_opts. */
vxk_status vxki_fdk_weigh_orbit(vxki_fdk_plan *plan, double *shares);

typedef struct vxki_fdk_worker {
    vxk_context *ctx;
    const vxki_fdk_plan *plan;
    vxki_view_tables tables;
    vxki_calibration calibration;
    vxk_image *weights;
    vxki_row_filter ramp, hilbert; /* Only a helix may need the second. */
    vxk_image *helix_views, *helix_heights;
    vxk_image *floats; /* A batch of line integrals, if the views come as anything else. */
    vxki_boxed weighed, filtered; /* A batch before the ramp, and after it. */
    vxki_boxed hilbert_filtered;
    vxk_image *bends; /* These two are for a cylindrical detector. */
    vxki_boxed flattened;
} vxki_fdk_worker;

/* The memory that `ctx` may take. */
vxk_status vxki_fdk_budget(vxk_context *ctx, const vxki_fdk_plan *plan, uint64_t *bytes);

/* What a worker takes is at most the first of these, plus the second for each view of a batch. */
uint64_t vxki_fdk_fixed_bytes(const vxki_fdk_plan *plan);
uint64_t vxki_fdk_view_bytes(const vxki_fdk_plan *plan);

/* Release the worker after a failure too. */
vxk_status vxki_fdk_worker_create(vxk_context *ctx, const vxki_fdk_plan *plan, int64_t batch,
                                  vxki_fdk_worker *worker);

void vxki_fdk_worker_release(vxki_fdk_worker *worker);

/* Adds a batch of views to a slab of the volume. The batch with view 0 overwrites it. */
vxk_status vxki_fdk_add(const vxki_fdk_worker *worker, vxk_image *slab, int64_t first_slice,
                        const vxk_image *views, int64_t first_view);

/* Warns if a probe of the views shows that they cannot be right. */
void vxki_fdk_judge_views(const vxki_fdk_worker *worker, vxki_probe *probe);

/* Runs the plan in slabs, on `ctx` and the further contexts of its options. `src` has its `desc`.
 */
vxk_status vxki_fdk_stream(vxk_context *ctx, const vxki_fdk_plan *plan, const vxk_sink *dst,
                           const vxk_source *src);

#endif
