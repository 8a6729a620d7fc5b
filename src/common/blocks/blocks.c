/* The scheduler's entry points, and the checks of their arguments. */
#include "blocks.h"

#include "common/runtime/pool.h"
#include "plan.h"
#include "run.h"
#include "tasks.h"

static vxk_status check_sink(const vxki_job *job, const vxk_image *like)
{
    vxk_status st = VXK_OK;
    const vxk_sink *sink = &job->sink;
    if (!job->op.dst_type) {
        VXKI_REQUIRE(!sink->image && !sink->write, VXK_ERR_ARG,
                     "%s: dst is given, but the operation has no dst_type", job->caller);
        return VXK_OK;
    }
    VXKI_REQUIRE(vxk_type_size((vxk_type)job->op.dst_type), VXK_ERR_ARG,
                 "%s: dst_type is %d, which is not a vxk_type", job->caller, job->op.dst_type);
    VXKI_REQUIRE(!sink->image != !sink->write, VXK_ERR_ARG,
                 "%s: dst needs an image or a write function, and not both", job->caller);
    if (sink->image) {
        VXKI_TRY(vxki_check_type(job->caller, "dst", sink->image, (vxk_type)job->op.dst_type));
        st = vxki_check_same_size(job->caller, "dst", sink->image, "src", like);
    }
done:
    return st;
}

static vxk_status check_halo(const vxki_job *job)
{
    vxk_status st = VXK_OK;
    for (int a = 0; a < 3; a++) {
        const char axis = "xyz"[a];
        VXKI_REQUIRE(job->op.halo[a] >= 0 && job->op.halo[a] <= VXK_MAX_AXIS, VXK_ERR_ARG,
                     "%s: the halo along %c is %" PRId64 "; use 0 to %" PRId64, job->caller, axis,
                     job->op.halo[a], VXK_MAX_AXIS);
    }
done:
    return st;
}

static vxk_block_plan describe_plan(const vxki_job *job)
{
    const vxki_block_layout *layout = &job->layout;
    vxk_block_plan plan = {.workers = vxki_job_workers(job, layout),
                           .source_passes = vxki_reading_sweeps(job),
                           .device_bytes = layout->device_bytes,
                           .host_bytes = layout->host_bytes};
    const vxk_source *source = &job->source;
    if (vxki_job_is_in_place(job))
        plan.host_bytes += vxki_bytes_of(source->desc.size, (vxk_type)source->desc.type);
    for (int a = 0; a < 3; a++) {
        plan.count[a] = layout->count[a];
        plan.core_size[a] = layout->core[a];
        plan.block_size[a] = layout->padded[a];
        plan.halo[a] = job->op.halo[a];
    }
    vxk_log(VXK_LOG_INFO,
            "%s: %" PRId64 " x %" PRId64 " x %" PRId64 " blocks of %" PRId64 " x %" PRId64
            " x %" PRId64 ", %d at once, in %" PRIu64 " device and %" PRIu64 " host bytes",
            job->caller, plan.count[0], plan.count[1], plan.count[2], plan.block_size[0],
            plan.block_size[1], plan.block_size[2], plan.workers, plan.device_bytes,
            plan.host_bytes);
    return plan;
}

vxk_status vxki_run_blocks(const char *caller, vxk_context *ctx, const vxk_sink *dst,
                           const vxk_source *source, const vxk_block_op *op,
                           const vxk_block_opts *opts, vxk_block_plan *plan)
{
    vxk_status st;
    vxk_image *like = NULL;
    vxki_job job = {.caller = caller, .source = *source, .op = *op};
    VXKI_TRY(vxki_opts_load(&job.sink, sizeof job.sink, dst));
    VXKI_TRY(vxki_opts_load(&job.opts, sizeof job.opts, opts));
    /* Stands for the source in the checks that take an image, and never gets memory. */
    VXKI_TRY(vxk_image_create(NULL, &source->desc, &like));
    VXKI_TRY(vxki_budgets_load(caller, ctx, &job.opts, &job.budgets));
    VXKI_TRY(check_sink(&job, like));
    VXKI_TRY(check_halo(&job));
    job.sink_is_pageable = job.sink.image && vxki_is_pageable(ctx, job.sink.image);
    VXKI_TRY(vxki_job_plan(&job));
    const vxk_block_plan described = describe_plan(&job);
    if (plan)
        VXKI_TRY(vxki_result_store(plan, &described, sizeof described));
    if (!job.opts.plan_only)
        st = vxki_job_run(&job);
done:
    vxk_image_release(like);
    return st;
}

vxk_status vxk_run_blocks(vxk_context *ctx, const vxk_sink *dst, const vxk_source *src,
                          const vxk_block_op *op, const vxk_block_opts *opts, vxk_block_plan *plan)
{
    vxk_status st;
    vxk_source source;
    vxk_block_op loaded;
    VXKI_TRY(vxki_source_load(__func__, src, &source));
    VXKI_TRY(vxki_opts_load(&loaded, sizeof loaded, op));
    VXKI_REQUIRE(loaded.run, VXK_ERR_ARG, "%s: op or its run function is NULL", __func__);
    st = vxki_run_blocks(__func__, ctx, dst, &source, &loaded, opts, plan);
done:
    return st;
}

bool vxki_fits_whole(vxk_context *ctx, const vxk_image *dst, const vxk_image *src,
                     uint64_t scratch_bytes)
{
    vxki_runtime *runtime = ctx->runtime;
    const bool has_own_output = dst && !vxki_share_storage(dst, src);
    const uint64_t in = vxki_bytes_to_place(ctx, src);
    const uint64_t out = has_own_output ? vxki_bytes_to_place(ctx, dst) : 0;
    /* No buffer of an operation's scratch is larger than its input in floats. */
    const uint64_t largest = VXKI_MAX(VXKI_MAX(in, out), vxki_bytes_of(vxki_size(src), VXK_F32));
    if (largest > runtime->device.info.max_buffer_bytes)
        return false;

    pthread_mutex_lock(&runtime->lock);
    uint64_t available = runtime->pool.budget - runtime->counters.bytes_in_use;
    const bool pooled = in + out + scratch_bytes <= runtime->counters.bytes_pooled;
    pthread_mutex_unlock(&runtime->lock);
    /* Asking the driver is slow, and needless in a loop whose memory comes from the pool. */
    if (!pooled && vxki_available_bytes(ctx, &available) != VXK_OK)
        return true;
    return in + out + scratch_bytes <= available;
}
