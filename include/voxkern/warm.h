/** @file
 *  Compiles kernels ahead of time, so that no job has to wait for them. */
#ifndef VOXKERN_WARM_H
#define VOXKERN_WARM_H

#include "context.h"
#include "image.h"

VXK_BEGIN_DECLS

/** Options of vxk_warm(). */
typedef struct vxk_warm_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_warm_opts). */
    /** The pixel types of the inputs, with the bit `1 << type` for each vxk_type. Default: u8, u16,
     *  i16 and f32. */
    uint32_t types;
    /** Names from vxk_warm_job(), with commas between; "" for none. Default: all. */
    const char *jobs;
    vxk_progress_fn progress; /**< Or NULL. */
    void *progress_user;
} vxk_warm_opts;

/** The name of job `index`, such as "blur"; NULL past the last. */
VXK_API const char *vxk_warm_job(int32_t index);

/** Runs the jobs on tiny images, on several threads if the driver can use them. Their programs then
 *  stay in the context, and in its cache on disk for other processes. Rarer options may still
 *  compile at their first use. For movies, whose programs follow their size, run a job on the
 *  result of vxk_simulate_movie().
 *  @return VXK_ERR_IO, before any work, if the cache's folder cannot be written. */
VXK_API vxk_status vxk_warm(vxk_context *ctx, const vxk_warm_opts *opts);

/** Makes a kernel, or runs an operation on a tiny image. It may be called on any thread. */
typedef void (*vxk_compile_fn)(void *user, size_t index);

/** Lets a program's own kernels compile side by side. It calls `compile` once for each index below
 *  `count`, lowest first, on the threads that voxkern compiles on, and waits for all.
 *  Where the driver compiles one program at a time it calls nothing, since a wrong guess would then
 *  cost time and a right one gain none. So make whatever is still missing at its first use, and
 *  report failures there. */
VXK_API vxk_status vxk_compile_ahead(vxk_context *ctx, size_t count, vxk_compile_fn compile,
                                     void *user);

VXK_END_DECLS
#endif
