/* FDK as a stream. In each round every device takes a slab of the volume, and all the views pass
 * through those slabs in batches. A task adds one batch; it only queues commands, so one thread
 * feeds every device. */
#include "common/stream/stream.h"
#include "fdk.h"

enum {
    /* A batch is read into one host buffer while the devices still use the other. */
    HOST_BUFFERS = 2,
    /* Batches get a quarter of the memory and slabs the rest, since each further round reads and
     * filters every view again. */
    BATCH_SHARE_DIVISOR = 4
};

typedef struct device {
    vxk_context *ctx;
    vxki_fdk_worker worker;
    vxk_image *slab;
} device;

typedef struct fdk_run {
    const vxki_fdk_plan *plan;
    const vxk_sink *sink;
    const vxk_source *source;
    device devices[VXK_MAX_BLOCK_DEVICES];
    int device_count;
    vxk_image *buffers[HOST_BUFFERS];
    int64_t batch_views, batches; /* The batches of one round. */
    int64_t slab_slices, rounds;
    vxki_probe probe; /* Of the views, as they pass in the first round. */
} fdk_run;

/* The memory and the largest buffer that every device can give. */
static vxk_status find_least_memory(const fdk_run *run, uint64_t *budget, uint64_t *buffer)
{
    vxk_status st = VXK_OK;
    *budget = *buffer = UINT64_MAX;
    for (int d = 0; d < run->device_count; d++) {
        vxk_context *ctx = run->devices[d].ctx;
        uint64_t own, sharers = 0; /* A context that is given twice holds two slabs. */
        VXKI_TRY(vxki_context_check(run->plan->caller, ctx));
        VXKI_TRY(vxki_fdk_budget(ctx, run->plan, &own));
        for (int other = 0; other < run->device_count; other++)
            sharers += run->devices[other].ctx == ctx;
        *budget = VXKI_MIN(*budget, own / VXKI_MAX(sharers, 1));
        *buffer = VXKI_MIN(*buffer, vxki_device_of(ctx)->info.max_buffer_bytes);
    }
done:
    return st;
}

/* Takes the fewest rounds that slabs of up to `fitting` slices allow, and evens the slabs out. */
static void choose_slabs(fdk_run *run, int64_t fitting)
{
    const int64_t slices = run->plan->volume.size[2], devices = run->device_count;
    const int64_t slabs = vxki_ceil_div(slices, fitting * devices) * devices;
    run->slab_slices = vxki_ceil_div(slices, slabs);
    run->rounds = vxki_ceil_div(slices, run->slab_slices * devices);
    run->device_count = (int)VXKI_MIN(devices, vxki_ceil_div(slices, run->slab_slices));
}

static vxk_status divide_memory(fdk_run *run)
{
    vxk_status st;
    const vxki_fdk_plan *plan = run->plan;
    const uint64_t view = vxki_fdk_view_bytes(plan) + vxki_slab_bytes(&plan->stack, HOST_BUFFERS);
    const uint64_t fixed = vxki_fdk_fixed_bytes(plan), slice = vxki_slab_bytes(&plan->volume, 1);
    uint64_t budget, buffer;
    VXKI_TRY(find_least_memory(run, &budget, &buffer));
    VXKI_REQUIRE(budget >= fixed + view + slice, VXK_ERR_MEMORY,
                 "%s: one view and one slice need %" PRIu64
                 " bytes, but the memory allowed is %" PRIu64,
                 plan->caller, fixed + view + slice, budget);

    const uint64_t for_batch = VXKI_MIN((budget - fixed - slice) / BATCH_SHARE_DIVISOR, buffer);
    run->batch_views = vxki_batch_size(run->devices[0].ctx, plan->stack.size[2], view, for_batch);
    run->batches = vxki_ceil_div(plan->stack.size[2], run->batch_views);
    const uint64_t for_slab = VXKI_MIN(budget - fixed - (uint64_t)run->batch_views * view, buffer);
    const uint64_t fitting = VXKI_MAX(for_slab / slice, 1);
    choose_slabs(run, (int64_t)VXKI_MIN(fitting, (uint64_t)plan->volume.size[2]));
    vxk_log(VXK_LOG_INFO,
            "FDK in %" PRId64 " rounds on %d devices, with slabs of %" PRId64
            " slices and batches of %" PRId64 " views",
            run->rounds, run->device_count, run->slab_slices, run->batch_views);
done:
    return st;
}

static vxk_status create_buffers(fdk_run *run)
{
    vxk_status st;
    const vxki_fdk_plan *plan = run->plan;
    const int64_t *size = plan->volume.size;
    vxk_image_desc batch = plan->stack;
    batch.size[2] = run->batch_views;
    for (int i = 0; i < HOST_BUFFERS; i++)
        VXKI_TRY(vxk_image_create(run->devices[0].ctx, &batch, &run->buffers[i]));
    for (int d = 0; d < run->device_count; d++) {
        device *dev = &run->devices[d];
        VXKI_TRY(vxki_check_image(plan->caller, dev->ctx, "src", run->buffers[0]));
        VXKI_TRY(vxki_fdk_worker_create(dev->ctx, plan, run->batch_views, &dev->worker));
        VXKI_TRY(vxki_scratch(VXK_F32, size[0], size[1], run->slab_slices, &dev->slab));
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

/* Batches are numbered over all rounds. */
static int64_t first_view_of(const fdk_run *run, int64_t batch)
{
    return batch % run->batches * run->batch_views;
}

static vxk_status views_of(const fdk_run *run, int64_t batch, vxk_image **views)
{
    const int64_t left = run->plan->stack.size[2] - first_view_of(run, batch);
    return vxki_crop_slices(run->buffers[batch % HOST_BUFFERS], 0, VXKI_MIN(run->batch_views, left),
                            views);
}

static int64_t first_slice_of(const fdk_run *run, int64_t round, int d)
{
    return (round * run->device_count + d) * run->slab_slices;
}

/* The last round may have no slab for some devices. */
static bool has_slab(const fdk_run *run, int64_t round, int d)
{
    return d < run->device_count && first_slice_of(run, round, d) < run->plan->volume.size[2];
}

static vxk_status slab_of(const fdk_run *run, int64_t round, int d, vxk_image **slab)
{
    const int64_t left = run->plan->volume.size[2] - first_slice_of(run, round, d);
    return vxki_crop_slices(run->devices[d].slab, 0, VXKI_MIN(run->slab_slices, left), slab);
}

static vxki_task_needs batch_needs(void *client, int64_t batch)
{
    const fdk_run *run = client;
    return (vxki_task_needs){
        .first_input = batch, .end_input = batch + 1, .output = batch / run->batches};
}

static vxk_status read_batch(void *client, int64_t batch, int64_t *count)
{
    vxk_status st;
    const fdk_run *run = client;
    const int64_t first = first_view_of(run, batch);
    vxk_image *views = NULL;
    vxk_mapping map = {0};
    *count = 1;
    VXKI_TRY(views_of(run, batch, &views));
    VXKI_TRY(vxk_image_map(views, VXK_WRITE, &map));
    VXKI_TRY(vxki_source_read(run->source, first, vxki_size(views)[2], map.pixels));
    st = check_views(run->plan, map.pixels, first, vxki_size(views)[2]);
done:
    vxk_image_unmap(&map);
    vxk_image_release(views);
    return st;
}

static vxk_status add_batch(void *client, int worker, int64_t batch)
{
    (void)worker;
    vxk_status st;
    fdk_run *run = client;
    const int64_t round = batch / run->batches, first = first_view_of(run, batch);
    vxk_image *views = NULL, *slab = NULL;
    VXKI_TRY(views_of(run, batch, &views));
    if (round == 0)
        VXKI_TRY(vxki_probe_add(run->devices[0].ctx, &run->probe, views, first));
    for (int d = 0; has_slab(run, round, d); d++) {
        vxk_image_release(slab);
        VXKI_TRY(slab_of(run, round, d, &slab));
        VXKI_TRY(vxki_fdk_add(&run->devices[d].worker, slab, first_slice_of(run, round, d), views,
                              first));
    }
done:
    vxk_image_release(slab);
    vxk_image_release(views);
    return st;
}

static vxk_status write_round(void *client, int64_t round)
{
    vxk_status st = VXK_OK;
    fdk_run *run = client;
    vxk_image *slab = NULL;
    if (round == 0) {
        VXKI_TRY(vxki_probe_finish(run->devices[0].ctx, &run->probe));
        vxki_fdk_judge_views(&run->devices[0].worker, &run->probe);
    }
    for (int d = 0; has_slab(run, round, d); d++) {
        vxk_image_release(slab);
        VXKI_TRY(slab_of(run, round, d, &slab));
        VXKI_TRY(
            vxki_sink_write(run->devices[d].ctx, run->sink, first_slice_of(run, round, d), slab));
    }
done:
    vxk_image_release(slab);
    return st;
}

vxk_status vxki_fdk_stream(vxk_context *ctx, const vxki_fdk_plan *plan, const vxk_sink *dst,
                           const vxk_source *src)
{
    vxk_status st;
    const vxk_fdk_opts *o = &plan->opts;
    fdk_run run = {.plan = plan,
                   .sink = dst,
                   .source = src,
                   .devices = {{.ctx = ctx}},
                   .device_count = 1,
                   .probe.lattice = plan->lattice};
    for (size_t i = 0; i < o->more_count; i++)
        run.devices[run.device_count++].ctx = o->more_contexts[i];
    VXKI_REQUIRE(!src->image || !dst->image || !vxki_share_storage(src->image, dst->image),
                 VXK_ERR_ARG, "%s: in slabs, dst and src cannot share their storage", plan->caller);
    VXKI_TRY(divide_memory(&run));
    VXKI_TRY(create_buffers(&run));
    VXKI_TRY(vxki_progress(o->progress, o->progress_user, 0));

    /* The room is one batch: a queued task still uses the other buffer, so to read further ahead
     * would be to wait for it. */
    const vxki_stream stream = {.caller = plan->caller,
                                .client = &run,
                                .task_count = run.rounds * run.batches,
                                .needs = batch_needs,
                                .work = add_batch,
                                .input_count = run.rounds * run.batches,
                                .input_room = 1,
                                .read = read_batch,
                                .output_count = run.rounds,
                                .output_room = 1,
                                .write = write_round,
                                .progress = o->progress,
                                .progress_user = o->progress_user};
    st = vxki_stream_run(&stream);
done:
    for (int d = 0; d < run.device_count; d++) {
        vxki_fdk_worker_release(&run.devices[d].worker);
        vxk_image_release(run.devices[d].slab);
    }
    vxk_image_release(run.probe.table);
    for (int i = 0; i < HOST_BUFFERS; i++)
        vxk_image_release(run.buffers[i]);
    return st;
}
