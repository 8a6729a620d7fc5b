/* FDK in slabs. One thread feeds every device: while they work on one batch of views, it reads the
 * next into the other of two buffers. */
#include "fdk.h"

typedef struct stream {
    const vxki_fdk_plan *plan;
    const vxk_sink *dst;
    const vxk_source *src;
    vxk_mapping src_pixels; /* If the source is an image. */
    int devices;
    vxk_context *contexts[VXK_MAX_BLOCK_DEVICES];
    vxki_fdk_worker workers[VXK_MAX_BLOCK_DEVICES];
    vxk_image *slabs[VXK_MAX_BLOCK_DEVICES];
    vxk_image *buffers[2];
    int64_t batch, thickness, rounds, batches_read;
    vxki_probe probe; /* Of the views, as they pass in the first round. */
} stream;

static size_t slice_bytes(const vxk_image_desc *desc)
{
    return (size_t)(desc->size[0] * desc->size[1]) * vxk_type_size((vxk_type)desc->type);
}

/* Batches get a quarter of the least budget, and slabs the rest. */
static vxk_status divide_memory(stream *s)
{
    vxk_status st;
    const vxki_fdk_plan *plan = s->plan;
    const uint64_t view = vxki_fdk_view_bytes(plan) + 2 * slice_bytes(&plan->stack);
    const uint64_t fixed = vxki_fdk_fixed_bytes(plan), slice = slice_bytes(&plan->volume);
    uint64_t budget = UINT64_MAX, buffer = UINT64_MAX;
    for (int d = 0; d < s->devices; d++) {
        uint64_t own, sharers = 0;
        VXKI_TRY(vxki_context_check(plan->caller, s->contexts[d]));
        VXKI_TRY(vxki_fdk_budget(s->contexts[d], plan, &own));
        for (int other = 0; other < s->devices; other++)
            sharers += s->contexts[other] == s->contexts[d];
        budget = VXKI_MIN(budget, own / VXKI_MAX(sharers, 1));
        buffer = VXKI_MIN(buffer, vxki_device_of(s->contexts[d])->info.max_buffer_bytes);
    }
    VXKI_REQUIRE(budget >= fixed + view + slice, VXK_ERR_MEMORY,
                 "%s: one view and one slice need %" PRIu64
                 " bytes, but the memory allowed is %" PRIu64,
                 plan->caller, fixed + view + slice, budget);

    s->batch = vxki_batch_size(s->contexts[0], plan->stack.size[2], view,
                               VXKI_MIN((budget - fixed - slice) / 4, buffer));
    const uint64_t room = VXKI_MIN(budget - fixed - (uint64_t)s->batch * view, buffer);
    const int64_t slices = plan->volume.size[2];
    const int64_t fitting = (int64_t)VXKI_MIN(VXKI_MAX(room / slice, 1), (uint64_t)slices);
    s->thickness = vxki_ceil_div(slices, vxki_ceil_div(slices, fitting * s->devices) * s->devices);
    s->rounds = vxki_ceil_div(slices, s->thickness * s->devices);
    s->devices = (int)VXKI_MIN(s->devices, vxki_ceil_div(slices, s->thickness));
    vxk_log(VXK_LOG_INFO,
            "FDK in %" PRId64 " rounds on %d devices, with slabs of %" PRId64
            " slices and batches of %" PRId64 " views",
            s->rounds, s->devices, s->thickness, s->batch);
    st = VXK_OK;
done:
    return st;
}

static vxk_status create_buffers(stream *s)
{
    vxk_status st;
    vxk_image_desc batch = s->plan->stack;
    const int64_t *n = s->plan->volume.size;
    batch.size[2] = s->batch;
    for (int i = 0; i < 2; i++)
        VXKI_TRY(vxk_image_create(s->contexts[0], &batch, &s->buffers[i]));
    for (int d = 0; d < s->devices; d++) {
        VXKI_TRY(vxki_check_image(s->plan->caller, s->contexts[d], "src", s->buffers[0]));
        VXKI_TRY(vxki_fdk_worker_create(s->contexts[d], s->plan, s->batch, &s->workers[d]));
        VXKI_TRY(vxki_scratch(VXK_F32, n[0], n[1], s->thickness, &s->slabs[d]));
    }
done:
    return st;
}

/* On the host, where it costs the devices no wait. */
static vxk_status check_views(const vxki_fdk_plan *plan, const void *pixels, int64_t first,
                              int64_t count)
{
    const int64_t *n = plan->stack.size, total = n[0] * n[1] * count;
    int64_t i = 0;
    if (plan->stack.type == VXK_F32)
        while (i < total && isfinite(((const float *)pixels)[i]))
            i++;
    else if (plan->stack.type == VXK_F64)
        while (i < total && isfinite((float)((const double *)pixels)[i]))
            i++;
    else
        return VXK_OK;
    if (i == total)
        return VXK_OK;
    return vxki_fail(VXK_ERR_DATA,
                     "%s: the projections have NaN or infinity, first at pixel (%" PRId64
                     ", %" PRId64 ") of view %" PRId64 "; replace such pixels first",
                     plan->caller, i % n[0], i / n[0] % n[1], first + i / (n[0] * n[1]));
}

static void copy_views(const stream *s, char *dense, int64_t first, int64_t count)
{
    const vxk_mapping *from = &s->src_pixels;
    const int64_t *n = s->plan->stack.size;
    const size_t pixel = vxk_type_size((vxk_type)s->plan->stack.type), row = (size_t)n[0] * pixel;
    for (int64_t z = first; z < first + count; z++)
        for (int64_t y = 0; y < n[1]; y++, dense += row)
            memcpy(dense,
                   (const char *)from->pixels +
                       (size_t)(y * from->row_stride + z * from->slice_stride) * pixel,
                   row);
}

static vxk_status read_batch(stream *s, int64_t first, vxk_image **views)
{
    vxk_status st;
    vxk_mapping map = {0};
    const int64_t count = VXKI_MIN(s->batch, s->plan->stack.size[2] - first);
    VXKI_TRY(vxki_crop_slices(s->buffers[s->batches_read++ % 2], 0, count, views));
    VXKI_TRY(vxk_image_map(*views, VXK_WRITE, &map));
    if (s->src->image)
        copy_views(s, map.pixels, first, count);
    else
        VXKI_TRY(s->src->read(s->src->user, first, count, map.pixels,
                              (size_t)count * slice_bytes(&s->plan->stack)));
    st = check_views(s->plan, map.pixels, first, count);
done:
    vxk_image_unmap(&map);
    return st;
}

static vxk_status write_slab(const stream *s, vxk_context *ctx, const vxk_image *slab,
                             int64_t first)
{
    vxk_status st;
    vxk_mapping map = {0};
    vxk_image *place = NULL;
    const int64_t count = vxki_size(slab)[2];
    if (s->dst->image) {
        VXKI_TRY(vxki_crop_slices(s->dst->image, first, count, &place));
        VXKI_TRY(vxk_image_map(place, VXK_WRITE, &map));
        st = vxki_download(ctx, &map, slab);
    } else {
        VXKI_TRY(vxk_image_map(slab, VXK_READ, &map));
        st = s->dst->write(s->dst->user, first, count, map.pixels,
                           (size_t)count * slice_bytes(&s->plan->volume));
    }
done:
    vxk_image_unmap(&map);
    vxk_image_release(place);
    return st;
}

static vxk_status run_round(stream *s, int64_t round)
{
    vxk_status st = VXK_OK;
    vxk_image *slabs[VXK_MAX_BLOCK_DEVICES] = {NULL}, *views = NULL;
    const vxk_fdk_opts *o = &s->plan->opts;
    const int64_t count = s->plan->stack.size[2], slices = s->plan->volume.size[2];
    const int64_t base = round * s->devices * s->thickness;
    const int busy = (int)VXKI_MIN(s->devices, vxki_ceil_div(slices - base, s->thickness));
    for (int d = 0; d < busy; d++)
        VXKI_TRY(vxki_crop_slices(
            s->slabs[d], 0, VXKI_MIN(s->thickness, slices - base - d * s->thickness), &slabs[d]));

    for (int64_t first = 0; first < count; first += s->batch) {
        VXKI_TRY(vxki_progress(o->progress, o->progress_user,
                               (double)(round * count + first) / (double)(s->rounds * count)));
        VXKI_TRY(read_batch(s, first, &views));
        if (round == 0)
            VXKI_TRY(vxki_probe_add(s->contexts[0], &s->probe, views, first));
        for (int d = 0; d < busy; d++)
            VXKI_TRY(vxki_fdk_add(&s->workers[d], slabs[d], base + d * s->thickness, views, first));
        vxk_image_release(views);
        views = NULL;
    }
    if (round == 0) {
        VXKI_TRY(vxki_probe_finish(s->contexts[0], &s->probe));
        vxki_fdk_judge_views(&s->workers[0], &s->probe);
    }
    for (int d = 0; d < busy; d++)
        VXKI_TRY(write_slab(s, s->contexts[d], slabs[d], base + d * s->thickness));
done:
    vxk_image_release(views);
    for (int d = 0; d < busy; d++)
        vxk_image_release(slabs[d]);
    return st;
}

vxk_status vxki_fdk_stream(vxk_context *ctx, const vxki_fdk_plan *plan, const vxk_sink *dst,
                           const vxk_source *src)
{
    vxk_status st;
    stream s = {.plan = plan,
                .dst = dst,
                .src = src,
                .devices = 1,
                .contexts = {ctx},
                .probe.lattice = plan->lattice};
    for (size_t i = 0; i < plan->opts.more_count; i++)
        s.contexts[s.devices++] = plan->opts.more_contexts[i];
    VXKI_REQUIRE(!src->image || !dst->image || src->image->storage != dst->image->storage,
                 VXK_ERR_ARG, "%s: in slabs, dst and src cannot share their storage", plan->caller);
    VXKI_TRY(divide_memory(&s));
    if (src->image)
        VXKI_TRY(vxk_image_map(src->image, VXK_READ, &s.src_pixels));
    VXKI_TRY(create_buffers(&s));
    for (int64_t round = 0; round < s.rounds; round++)
        VXKI_TRY(run_round(&s, round));
    st = vxki_progress(plan->opts.progress, plan->opts.progress_user, 1);
done:
    vxk_image_unmap(&s.src_pixels);
    for (int d = 0; d < s.devices; d++) {
        vxki_fdk_worker_release(&s.workers[d]);
        vxk_image_release(s.slabs[d]);
    }
    vxk_image_release(s.probe.table);
    vxk_image_release(s.buffers[0]);
    vxk_image_release(s.buffers[1]);
    return st;
}
