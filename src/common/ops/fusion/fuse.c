/* vxk_fuse: checks a request, and fuses it whole if all is on hand, or else in blocks. */
#include "blocks.h"

#include "common/coherence/residence.h"
#include "common/runtime/pool.h"

static const char CALLER[] = "vxk_fuse";

static vxk_status check_sink(const vxki_fusion_job *job)
{
    vxk_status st = VXK_OK;
    const vxk_fusion *fusion = job->fusion;
    const vxk_image *dst = job->sink.image;
    VXKI_REQUIRE(!dst != !job->sink.write, VXK_ERR_ARG,
                 "%s: dst needs an image or a write function, and not both", CALLER);
    if (!dst)
        goto done;
    VXKI_TRY(vxki_check_type(CALLER, "dst", dst, (vxk_type)fusion->grid.type));
    const int64_t *size = vxki_size(dst), *wanted = job->part.size;
    VXKI_REQUIRE(!memcmp(size, wanted, sizeof job->part.size), VXK_ERR_ARG,
                 "%s: dst is %" PRId64 " x %" PRId64 " x %" PRId64 ", but the fusion gives %" PRId64
                 " x %" PRId64 " x %" PRId64,
                 CALLER, size[0], size[1], size[2], wanted[0], wanted[1], wanted[2]);
    for (const vxki_fused_view *view = fusion->views; view < fusion->views + fusion->count; view++)
        for (int l = 0; l < 2; l++) {
            const vxk_image *input = l ? view->weights.image : view->pixels.image;
            VXKI_REQUIRE(!input || !vxki_share_storage(dst, input), VXK_ERR_ARG,
                         "%s: dst shares its storage with %s; give an image of its own", CALLER,
                         view->name);
        }
done:
    return st;
}

/* The job as one block, whose pieces lie in their own images. */
typedef struct whole {
    vxki_piece *pieces;
    size_t count;
    bool converts;
    int64_t copied_cells;
    uint64_t new_bytes; /* On the device. */
} whole;

/* False if a view is no image, or the device lacks room. */
static bool plan_whole(vxk_context *ctx, const vxki_fusion_job *job, whole *w)
{
    w->count = vxki_list_pieces(job->fusion, &job->part, w->pieces);
    size_t views = 0;
    for (size_t i = 0; i < w->count; i++)
        views += w->pieces[i].layer == &w->pieces[i].view->pixels;
    w->converts = job->fusion->converts || views > FUSION_BUFFERS;
    uint64_t largest = w->new_bytes = vxki_bytes_to_place(ctx, job->sink.image);
    for (vxki_piece *piece = w->pieces; piece < w->pieces + w->count; piece++) {
        if (!piece->layer->image)
            return false;
        piece->held = vxki_held_in(piece->layer->image, piece->voxels.start);
        const uint64_t bytes = vxki_bytes_to_place(ctx, piece->layer->image);
        w->new_bytes += bytes;
        largest = VXKI_MAX(largest, bytes);
        if (vxki_is_copied(piece->view, piece->layer, w->converts))
            w->copied_cells += vxki_box_voxels(&piece->cells);
    }
    const uint64_t copies = (uint64_t)w->copied_cells * sizeof(float);
    w->new_bytes += copies;
    if (w->copied_cells > VXK_MAX_AXIS ||
        VXKI_MAX(largest, copies) > vxki_device_of(ctx)->info.max_buffer_bytes)
        return false;
    /* Asking the driver is slow, and needless in a loop whose images are in place. */
    uint64_t available = 0;
    return !w->new_bytes ||
           (vxki_available_bytes(ctx, &available) == VXK_OK && w->new_bytes <= available);
}

static vxk_status fuse_whole(vxk_context *ctx, const vxki_fusion_job *job, const whole *w,
                             bool *clamped)
{
    vxk_status st;
    vxki_fuser fuser = {.ctx = ctx, .fusion = job->fusion, .converts = w->converts};
    VXKI_TRY(vxki_fuser_open(&fuser, w->copied_cells));
    VXKI_TRY(vxki_fuse_block(&fuser, job->sink.image, &job->part, w->pieces, w->count));
    st = vxki_fuser_check_clamping(&fuser, clamped);
done:
    vxki_fuser_close(&fuser);
    return st;
}

static vxk_status store_plan(const vxki_fusion_layout *layout, vxk_block_plan *plan)
{
    vxk_block_plan ours = {.workers = layout->workers,
                           .device_bytes = layout->device_bytes,
                           .host_bytes = layout->host_bytes};
    memcpy(ours.count, layout->count, sizeof ours.count);
    memcpy(ours.core_size, layout->size, sizeof ours.core_size);
    memcpy(ours.block_size, layout->size, sizeof ours.block_size);
    return plan ? vxki_result_store(plan, &ours, sizeof ours) : VXK_OK;
}

static vxk_status plan_blocks(vxk_context *ctx, vxki_fusion_job *job)
{
    vxk_status st;
    const vxki_fusion_layout *layout = &job->layout;
    VXKI_TRY(vxki_budgets_load(CALLER, ctx, &job->opts, &job->budgets));
    VXKI_TRY(vxki_plan_fusion_blocks(job));
    vxk_log(VXK_LOG_INFO,
            "%s: %" PRId64 " x %" PRId64 " x %" PRId64 " blocks of %" PRId64 " x %" PRId64
            " x %" PRId64 "%s, %d at once, in %" PRIu64 " device and %" PRIu64 " host bytes",
            CALLER, layout->count[0], layout->count[1], layout->count[2], layout->size[0],
            layout->size[1], layout->size[2],
            layout->delivery == VXKI_AS_BOXES ? ", written as boxes" : "", layout->workers,
            layout->device_bytes, layout->host_bytes);
done:
    return st;
}

vxk_status vxk_fuse(vxk_context *ctx, const vxk_sink *dst, vxk_fusion *fusion,
                    const vxk_fusion_part *part, const vxk_block_opts *blocks, vxk_block_plan *plan)
{
    vxk_status st;
    vxki_fusion_job job = {.fusion = fusion};
    whole w = {0};
    bool clamped = false;
    VXKI_TRY(vxki_context_check(CALLER, ctx));
    VXKI_REQUIRE(fusion, VXK_ERR_ARG, "%s: the fusion is NULL", CALLER);
    VXKI_TRY(vxki_opts_load(&job.sink, sizeof job.sink, dst));
    VXKI_TRY(vxki_opts_load(&job.opts, sizeof job.opts, blocks));
    VXKI_TRY(vxki_load_part(CALLER, fusion, part, &job.part));
    VXKI_TRY(check_sink(&job));
    if (!job.opts.plan_only)
        VXKI_TRY(vxk_fusion_survey(ctx, fusion, blocks));
    if (!fusion->tile_depth)
        vxki_plan_fusion_tiles(fusion);

    VXKI_NEW(w.pieces, 2 * fusion->count);
    if (!blocks && job.sink.image && plan_whole(ctx, &job, &w)) {
        job.layout =
            (vxki_fusion_layout){.count = {1, 1, 1}, .workers = 1, .device_bytes = w.new_bytes};
        memcpy(job.layout.size, job.part.size, sizeof job.layout.size);
        VXKI_TRY(store_plan(&job.layout, plan));
        VXKI_TRY(fuse_whole(ctx, &job, &w, &clamped));
    } else {
        VXKI_TRY(plan_blocks(ctx, &job));
        VXKI_TRY(store_plan(&job.layout, plan));
        if (!job.opts.plan_only)
            VXKI_TRY(vxki_run_fusion_blocks(&job, &clamped));
    }
    if (clamped)
        vxk_log(VXK_LOG_WARNINGS, "fused values were clamped to fit %s; the type f32 keeps them",
                vxk_type_name((vxk_type)fusion->grid.type));
done:
    free(w.pieces);
    return st;
}
