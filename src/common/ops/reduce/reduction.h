/* The host's side of reduce/template.h: one reduction's images, its passes and its result. */
#ifndef VXKI_REDUCTION_H
#define VXKI_REDUCTION_H

#include "common/ops/pixels/runs.h"
#include "kernels_cl/reduce/tables.h"

#include <voxkern/reduce.h>

enum {
    /* The most groups of vxki_reduction_of_finite(), whose parts the host reads. */
    VXKI_MOST_PARTS = VXKI_RANGE_SCRATCH_BYTES / sizeof(range_part)
};

typedef struct vxki_reduction {
    const char *caller;
    vxk_context *ctx;
    const vxk_image *image, *second; /* The second may be NULL. */
    vxk_reduce_opts opts;
    run_plan plan;
    int32_t groups;
} vxki_reduction;

/* What a public call was given. */
typedef struct vxki_reduce_call {
    const char *caller;
    vxk_context *ctx;
    const vxk_image *image, *second;
    const vxk_reduce_opts *opts;
    int64_t result_count; /* The voxels that its output must have. */
    bool waits;           /* It has somewhere on the host to put the result. */
} vxki_reduce_call;

/* Checks the call, and plans it. */
vxk_status vxki_reduction_plan(const vxki_reduce_call *call, vxki_reduction *r);

/* Of all the finite pixels of an image that is known to be valid. */
vxki_reduction vxki_reduction_of_finite(vxk_context *ctx, const vxk_image *image);

/* A kernel on the template, for the reduction's pixel types. */
vxki_kernel vxki_reduction_kernel(const vxki_reduction *r, const char *file, const char *name,
                                  const char *more_defines);

/* Launches `groups` x `layers` groups of it, with `args` after the template's own. */
vxk_status vxki_reduction_launch(const vxki_reduction *r, const vxki_kernel *kernel, int32_t groups,
                                 int32_t layers, const vxki_arg *args, size_t count);

/* Launches one group of a kernel that reads no pixels, and takes only `args`. */
vxk_status vxki_launch_last_step(const vxki_reduction *r, const vxki_kernel *kernel,
                                 const vxki_arg *args, size_t count);

/* Runs a kernel that takes a table of parts, and `extra` if that is not NULL. */
vxk_status vxki_make_parts(const vxki_reduction *r, const vxki_kernel *kernel,
                           const vxki_arg *extra, size_t part_bytes, vxk_image **parts);

/* The same, and waits to read them into `parts`, which has room for VXKI_MOST_PARTS. */
vxk_status vxki_read_parts(const vxki_reduction *r, const char *file, const char *name,
                           const vxki_arg *extra, size_t part_bytes, void *parts);

/* The VXK_F64 image of `count` voxels for the last kernel to write: the output itself if it can. */
vxk_status vxki_result_create(const vxki_reduction *r, int64_t count, vxk_image **result);

/* Hands it to the output, if there is one. If `value` is not NULL, waits to read its one voxel. */
vxk_status vxki_result_deliver(const vxki_reduction *r, const vxk_image *result, double *value);

/* The error for a reduction that has no answer, since it selected no pixel. */
vxk_status vxki_fail_empty(const vxki_reduction *r);

#endif
