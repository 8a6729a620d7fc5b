/* FDK's entry points, and the case in which everything fits the device. */
#include "fdk.h"
#include "common/ops/ahead/jobs.h"

/* The views in a batch, or 0 if the images and one view do not fit. */
static vxk_status resident_batch(vxk_context *ctx, const vxki_fdk_plan *plan, const vxk_image *dst,
                                 const vxk_image *src, int64_t *batch)
{
    uint64_t budget;
    const vxk_status st = vxki_fdk_budget(ctx, plan, &budget);
    const uint64_t view = vxki_fdk_view_bytes(plan);
    const uint64_t copy_of_src = vxki_images_overlap(dst, src) ? vxki_buffer_bytes_of(src) : 0;
    const uint64_t needed = vxki_bytes_to_place(ctx, dst) + vxki_bytes_to_place(ctx, src) +
                            copy_of_src + vxki_fdk_fixed_bytes(plan);
    const uint64_t largest = VXKI_MAX(vxki_buffer_bytes_of(dst), vxki_buffer_bytes_of(src));
    const bool fits = needed + view <= budget && !plan->opts.more_count &&
                      largest <= vxki_device_of(ctx)->info.max_buffer_bytes;
    *batch = fits ? vxki_batch_size(ctx, plan->stack.size[2], view, budget - needed) : 0;
    return st;
}

static vxk_status run_resident(vxk_context *ctx, const vxki_fdk_plan *plan, vxk_image *dst,
                               const vxk_image *src, int64_t batch)
{
    vxk_status st;
    vxki_fdk_worker worker = {0};
    vxki_probe probe = {.lattice = plan->lattice};
    vxk_image *apart = NULL, *views = NULL;
    const int64_t count = plan->stack.size[2];
    VXKI_TRY(vxki_require_finite(plan->caller, ctx, "the projections", src));
    VXKI_TRY(vxki_probe_stack(ctx, &probe, src));
    VXKI_TRY(vxki_apart_from(ctx, dst, src, &apart));
    VXKI_TRY(vxki_fdk_worker_create(ctx, plan, batch, &worker));
    for (int64_t first = 0, end; first < count; first = end) {
        end = VXKI_MIN(first + batch, count);
        vxk_image_release(views);
        VXKI_TRY(vxki_crop_slices(apart, first, end - first, &views));
        VXKI_TRY(vxki_fdk_add(&worker, dst, 0, views, first));
        if (first == 0) /* While the device is at work. */
            vxki_fdk_judge_views(&worker, &probe);
        if (plan->opts.progress)
            VXKI_TRY(vxk_context_finish(ctx));
        VXKI_TRY(vxki_progress(plan->opts.progress, plan->opts.progress_user,
                               (double)end / (double)count));
    }
done:
    vxk_image_release(views);
    vxk_image_release(apart);
    vxki_fdk_worker_release(&worker);
    return st;
}

vxk_status vxk_fdk(vxk_context *ctx, vxk_image *dst, const vxk_image *src, const vxk_scan *scan,
                   const vxk_fdk_opts *opts)
{
    static const char caller[] = "FDK";
    vxk_status st;
    vxki_fdk_plan plan = {0};
    int64_t batch;
    VXKI_TRY(vxki_check_image(caller, ctx, "dst", dst));
    VXKI_TRY(vxki_check_image(caller, ctx, "src", src));
    const vxk_image_desc volume = vxk_image_describe(dst), stack = vxk_image_describe(src);
    VXKI_TRY(vxki_fdk_plan_create(caller, &volume, &stack, scan, opts, &plan));
    VXKI_TRY(resident_batch(ctx, &plan, dst, src, &batch));
    const vxk_sink sink = {.image = dst};
    const vxk_source source = vxki_image_source(src);
    vxki_ahead *ahead = vxki_fdk_ahead(ctx, &stack, scan);
    st = batch ? run_resident(ctx, &plan, dst, src, batch)
               : vxki_fdk_stream(ctx, &plan, &sink, &source);
    vxki_ahead_end(ahead);
done:
    vxki_fdk_plan_release(&plan);
    return st;
}

/* The description of `image` if there is one, or else `given`, checked and with its defaults. */
static vxk_status settle_desc(const vxk_image *image, const vxk_image_desc *given,
                              vxk_image_desc *settled)
{
    vxk_image *empty = NULL;
    const vxk_status st = image ? VXK_OK : vxk_image_create(NULL, given, &empty);
    *settled = vxk_image_describe(image ? image : empty);
    vxk_image_release(empty);
    return st;
}

vxk_status vxk_fdk_streamed(vxk_context *ctx, const vxk_sink *dst, const vxk_image_desc *volume,
                            const vxk_source *src, const vxk_scan *scan, const vxk_fdk_opts *opts)
{
    static const char caller[] = "FDK";
    vxk_status st;
    vxki_fdk_plan plan = {0};
    vxk_sink sink;
    vxk_source source;
    vxk_image_desc settled_volume, stack;
    VXKI_TRY(vxki_opts_load(&sink, sizeof sink, dst));
    VXKI_TRY(vxki_opts_load(&source, sizeof source, src));
    VXKI_REQUIRE(sink.image || (sink.write && volume), VXK_ERR_ARG,
                 "%s: dst needs an image, or a write callback and a volume", caller);
    VXKI_REQUIRE(source.image || source.read, VXK_ERR_ARG,
                 "%s: src needs an image or a read callback", caller);
    VXKI_TRY(settle_desc(sink.image, volume, &settled_volume));
    VXKI_TRY(settle_desc(source.image, &source.desc, &stack));
    VXKI_TRY(vxki_fdk_plan_create(caller, &settled_volume, &stack, scan, opts, &plan));
    source.desc = stack;
    vxki_ahead *ahead = vxki_fdk_ahead(ctx, &stack, scan);
    st = vxki_fdk_stream(ctx, &plan, &sink, &source);
    vxki_ahead_end(ahead);
done:
    vxki_fdk_plan_release(&plan);
    return st;
}
