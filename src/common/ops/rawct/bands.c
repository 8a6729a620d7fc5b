/* Parallel rays, as a stream: a band of rows from every view gives a slab of slices. One thread
 * drives the device, while the caller's reads the next band and writes the last slab.
 *
 * A sink that takes only z slices cannot take slabs across another axis. Those are gathered on the
 * host, in as many passes over the scan as the budget needs. */
#include "common/runtime/log.h"
#include "common/stream/stream.h"
#include "job.h"

#include <time.h>

enum {
    SLOTS = 2
};

typedef struct band_run {
    vxk_ct_job *job;
    const vxk_sink *sink;
    vxk_image *gathered; /* Where the slabs are put; NULL if a callback takes them as they come. */
    vxk_mapping place;   /* Of `gathered`. */
    int64_t bands;       /* In each pass. A task is one band of one pass. */
    int64_t passes, pass_depth;
    vxk_image *raw[SLOTS], *slabs[SLOTS];
    vxki_held_warnings warnings[SLOTS];
    double reading, working, writing; /* Seconds, to show which of them limits the run. */
} band_run;

typedef struct volume_box {
    int64_t start[3], size[3];
} volume_box;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void cut_box(volume_box *box, int axis, int64_t thickness, int64_t index)
{
    box->start[axis] += index * thickness;
    box->size[axis] = VXKI_MIN(thickness, box->size[axis] - index * thickness);
}

static volume_box box_of(const band_run *run, int64_t task)
{
    volume_box box = {0};
    memcpy(box.size, run->job->volume.size, sizeof box.size);
    cut_box(&box, 2, run->pass_depth, task / run->bands);
    cut_box(&box, run->job->band_axis, run->job->band_slices, task % run->bands);
    return box;
}

static vxki_extent rows_of(const band_run *run, int64_t task)
{
    const volume_box box = box_of(run, task);
    const int axis = run->job->band_axis;
    return vxki_ct_rows_of(run->job, (vxki_extent){box.start[axis], box.size[axis]});
}

static vxki_task_needs band_needs(void *client, int64_t task)
{
    (void)client;
    return (vxki_task_needs){.first_input = task, .end_input = task + 1, .output = task};
}

static vxk_status read_band(void *client, int64_t task, int64_t *count)
{
    vxk_status st;
    band_run *run = client;
    vxk_ct_job *job = run->job;
    vxk_image **raw = &run->raw[task % SLOTS];
    const vxki_extent rows = rows_of(run, task), views = {0, job->stack.size[2]};
    const double start = now();
    *count = 1;
    if (!*raw || vxki_size(*raw)[1] != rows.count) {
        vxk_image_release(*raw);
        VXKI_TRY(vxki_create_raw(job->ctx, &job->projections, rows.count, views.count, raw));
    }
    st = vxki_frames_read(&job->projections, rows, views, *raw);
done:
    run->reading += now() - start;
    return st;
}

/* The task's slot, dense and in its place in the world. */
static vxk_status place_slab(band_run *run, int64_t task, vxk_image **slab)
{
    vxk_status st;
    const volume_box box = box_of(run, task);
    vxk_image **slot = &run->slabs[task % SLOTS];
    vxk_image_desc desc = run->job->volume;
    vxk_geometry *g = &desc.geometry;
    memcpy(desc.size, box.size, sizeof desc.size);
    for (int axis = 0; axis < 3; axis++)
        for (int a = 0; a < 3; a++)
            g->origin[a] += (double)box.start[axis] * g->spacing[axis] * g->direction[a][axis];
    if (!*slot || memcmp(vxki_size(*slot), box.size, sizeof box.size) != 0) {
        vxk_image_release(*slot);
        VXKI_TRY(vxk_image_create(run->job->ctx, &desc, slot));
    }
    st = vxk_image_view(*slot, g, slab);
done:
    return st;
}

static vxk_status reconstruct_band(void *client, int worker, int64_t task)
{
    (void)worker;
    vxk_status st;
    band_run *run = client;
    vxk_ct_job *job = run->job;
    vxk_image *clean = NULL, *slab = NULL;
    vxk_mapping map = {0};
    vxk_fdk_opts fdk = vxki_ct_fdk_opts(job);
    const double start = now();
    fdk.progress = NULL;
    run->warnings[task % SLOTS].count = 0;
    vxki_hold_warnings(&run->warnings[task % SLOTS]);
    if (task % run->bands == 0) /* Each pass makes the same repairs. */
        job->repairs = (vxk_repairs){0};
    VXKI_TRY(vxki_ct_clean_band(job, run->raw[task % SLOTS], rows_of(run, task), &clean));
    VXKI_TRY(place_slab(run, task, &slab));
    VXKI_TRY(job->opts.method == VXK_CT_FDK ? vxk_fdk(job->ctx, slab, clean, job->scan, &fdk)
                                            : vxki_ct_solve(job, slab, clean));
    /* Here, so that the thread that writes never waits for the device. */
    st = vxk_image_map(slab, VXK_READ, &map);
done:
    run->working += now() - start;
    vxki_hold_warnings(NULL);
    vxk_image_unmap(&map);
    vxk_image_release(slab);
    vxk_image_release(clean);
    return st;
}

/* `gathered` starts at the pass's first slice. */
static void gather(const band_run *run, const volume_box *box, const float *slab)
{
    const vxk_mapping *place = &run->place;
    float *to = (float *)place->pixels + box->start[0] + box->start[1] * place->row_stride +
                box->start[2] % run->pass_depth * place->slice_stride;
    for (int64_t z = 0; z < box->size[2]; z++)
        for (int64_t y = 0; y < box->size[1]; y++, slab += box->size[0])
            memcpy(to + y * place->row_stride + z * place->slice_stride, slab,
                   (size_t)box->size[0] * sizeof *to);
}

static vxk_status give_to_sink(const band_run *run, int64_t task, const float *slab)
{
    const vxk_sink *sink = run->sink;
    const volume_box box = box_of(run, task);
    const int64_t first = box.start[2], count = box.size[2];
    const size_t slices_bytes = vxki_slab_bytes(&run->job->volume, count);
    if (run->gathered) {
        gather(run, &box, slab);
        const bool is_due = sink->write && task % run->bands == run->bands - 1;
        return is_due ? sink->write(sink->user, first, count, run->place.pixels, slices_bytes)
                      : VXK_OK;
    }
    if (run->job->band_axis == 2)
        return sink->write(sink->user, first, count, slab, slices_bytes);
    return sink->write_box(sink->user, box.start, box.size, slab, vxki_bytes_of(box.size, VXK_F32));
}

static vxk_status write_slab(void *client, int64_t task)
{
    band_run *run = client;
    vxk_mapping map = {0};
    const double start = now();
    /* The middle one speaks for all, so that each warning comes once. */
    if (task == run->passes / 2 * run->bands + run->bands / 2)
        vxki_pass_on_warnings(&run->warnings[task % SLOTS]);
    vxk_status st = vxk_image_map(run->slabs[task % SLOTS], VXK_READ, &map);
    if (st == VXK_OK)
        st = give_to_sink(run, task, map.pixels);
    vxk_image_unmap(&map);
    run->writing += now() - start;
    return st;
}

vxk_status vxki_ct_run_by_bands(vxk_ct_job *job, const vxk_sink *sink)
{
    vxk_status st;
    const int64_t *n = job->volume.size;
    band_run run = {.job = job,
                    .sink = sink,
                    .gathered = vxk_image_retain(sink->image),
                    .bands = vxki_ceil_div(n[job->band_axis], job->band_slices),
                    .passes = 1,
                    .pass_depth = n[2]};
    if (!sink->image && !sink->write_box && job->band_axis != 2) {
        run.pass_depth = vxki_ceil_div(n[2], vxki_ceil_div(n[2], job->gathered_slices));
        run.passes = vxki_ceil_div(n[2], run.pass_depth);
        const vxk_image_desc part = {.type = VXK_F32, .size = {n[0], n[1], run.pass_depth}};
        VXKI_TRY(vxk_image_create(NULL, &part, &run.gathered));
    }
    if (run.gathered)
        VXKI_TRY(vxk_image_map(run.gathered, VXK_WRITE, &run.place));
    const int64_t tasks = run.passes * run.bands;
    const vxki_stream stream = {.caller = "reconstructing",
                                .client = &run,
                                .task_count = tasks,
                                .needs = band_needs,
                                .work = reconstruct_band,
                                .threads = 1,
                                .input_count = tasks,
                                .input_room = SLOTS,
                                .read = read_band,
                                .output_count = tasks,
                                .output_room = SLOTS,
                                .write = write_slab,
                                .progress = job->opts.progress,
                                .progress_user = job->opts.progress_user};
    st = vxki_stream_run(&stream);
    vxk_log(VXK_LOG_INFO,
            "%" PRId64 " bands of up to %" PRId64
            " rows took %.2f s on the device, beside %.2f s of reading and %.2f s of writing",
            tasks, job->band_rows, run.working, run.reading, run.writing);
done:
    vxk_image_unmap(&run.place);
    vxk_image_release(run.gathered);
    for (int i = 0; i < SLOTS; i++) {
        vxk_image_release(run.raw[i]);
        vxk_image_release(run.slabs[i]);
    }
    return st;
}
