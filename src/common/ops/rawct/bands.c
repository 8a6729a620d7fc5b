/* Parallel rays, as a stream: a band of rows from every view gives a slab of slices. One thread
 * drives the device, while the caller's reads the next band and writes the last slab. */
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
    vxk_image *whole;  /* Where the slabs are put; NULL if the sink's callback can take them. */
    vxk_mapping place; /* Of `whole`. */
    int64_t count;
    vxk_image *raw[SLOTS], *slabs[SLOTS];
    vxki_held_warnings warnings[SLOTS];
    double reading, working, writing; /* Seconds, to show which of them limits the run. */
} band_run;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static vxki_extent slices_of(const band_run *run, int64_t band)
{
    const int64_t thickness = run->job->band_slices, first = band * thickness;
    return (vxki_extent){first,
                         VXKI_MIN(thickness, run->job->volume.size[run->job->band_axis] - first)};
}

static vxki_task_needs band_needs(void *client, int64_t band)
{
    (void)client;
    return (vxki_task_needs){.first_input = band, .end_input = band + 1, .output = band};
}

static vxk_status read_band(void *client, int64_t band, int64_t *count)
{
    vxk_status st;
    band_run *run = client;
    vxk_ct_job *job = run->job;
    vxk_image **raw = &run->raw[band % SLOTS];
    const vxki_extent rows = vxki_ct_rows_of(job, slices_of(run, band));
    const vxki_extent views = {0, job->stack.size[2]};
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

static vxk_status crop_slices(const vxk_image *image, int axis, vxki_extent slices,
                              vxk_image **part)
{
    int64_t start[3] = {0}, size[3];
    memcpy(size, vxki_size(image), sizeof size);
    start[axis] = slices.first;
    size[axis] = slices.count;
    return vxk_image_crop(image, start, size, part);
}

/* The band's part of its slot, in its place in the world. */
static vxk_status slab_of(const band_run *run, int64_t band, vxk_image **slab)
{
    const vxki_extent slices = slices_of(run, band);
    const int axis = run->job->band_axis;
    vxk_geometry place = run->job->volume.geometry;
    for (int a = 0; a < 3; a++)
        place.origin[a] += (double)slices.first * place.spacing[axis] * place.direction[a][axis];
    vxk_image *part = NULL;
    vxk_status st =
        crop_slices(run->slabs[band % SLOTS], axis, (vxki_extent){0, slices.count}, &part);
    if (st == VXK_OK)
        st = vxk_image_view(part, &place, slab);
    vxk_image_release(part);
    return st;
}

static vxk_status reconstruct_band(void *client, int worker, int64_t band)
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
    run->warnings[band % SLOTS].count = 0;
    vxki_hold_warnings(&run->warnings[band % SLOTS]);
    VXKI_TRY(vxki_ct_clean_band(job, run->raw[band % SLOTS],
                                vxki_ct_rows_of(job, slices_of(run, band)), &clean));
    VXKI_TRY(slab_of(run, band, &slab));
    VXKI_TRY(vxk_fdk(job->ctx, slab, clean, job->scan, &fdk));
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

/* On the host, which has the slab already. */
static vxk_status put_in_place(const band_run *run, int64_t first, const vxk_image *slab)
{
    vxk_mapping from = {0};
    const int64_t *n = vxki_size(slab),
                  steps[3] = {1, run->place.row_stride, run->place.slice_stride};
    float *to = (float *)run->place.pixels + first * steps[run->job->band_axis];
    const vxk_status st = vxk_image_map(slab, VXK_READ, &from);
    for (int64_t z = 0; st == VXK_OK && z < n[2]; z++)
        for (int64_t y = 0; y < n[1]; y++)
            memcpy(to + y * steps[1] + z * steps[2],
                   (const float *)from.pixels + y * from.row_stride + z * from.slice_stride,
                   (size_t)n[0] * sizeof *to);
    vxk_image_unmap(&from);
    return st;
}

static vxk_status write_slab(void *client, int64_t band)
{
    vxk_status st;
    band_run *run = client;
    vxk_image *slab = NULL;
    const vxki_extent slices = slices_of(run, band);
    const double start = now();
    if (band == run->count / 2) /* It speaks for all, so that each warning comes once. */
        vxki_pass_on_warnings(&run->warnings[band % SLOTS]);
    VXKI_TRY(slab_of(run, band, &slab));
    VXKI_TRY(run->whole ? put_in_place(run, slices.first, slab)
                        : vxki_sink_write(run->job->ctx, run->sink, slices.first, slab));
    if (band == run->count - 1 && run->whole && run->sink->write)
        st = run->sink->write(run->sink->user, 0, run->job->volume.size[2], run->place.pixels,
                              vxki_bytes_of(run->job->volume.size, VXK_F32));
done:
    run->writing += now() - start;
    vxk_image_release(slab);
    return st;
}

vxk_status vxki_ct_run_by_bands(vxk_ct_job *job, const vxk_sink *sink)
{
    vxk_status st;
    band_run run = {.job = job,
                    .sink = sink,
                    .whole = vxk_image_retain(sink->image),
                    .count = vxki_ceil_div(job->volume.size[job->band_axis], job->band_slices)};
    vxk_image_desc slab = job->volume;
    slab.size[job->band_axis] = job->band_slices;
    if (!run.whole && job->band_axis != 2)
        VXKI_TRY(vxk_image_create(NULL, &job->volume, &run.whole));
    if (run.whole)
        VXKI_TRY(vxk_image_map(run.whole, VXK_WRITE, &run.place));
    for (int i = 0; i < SLOTS; i++)
        VXKI_TRY(vxk_image_create(job->ctx, &slab, &run.slabs[i]));
    const vxki_stream stream = {.caller = "reconstructing",
                                .client = &run,
                                .task_count = run.count,
                                .needs = band_needs,
                                .work = reconstruct_band,
                                .threads = 1,
                                .input_count = run.count,
                                .input_room = SLOTS,
                                .read = read_band,
                                .output_count = run.count,
                                .output_room = SLOTS,
                                .write = write_slab,
                                .progress = job->opts.progress,
                                .progress_user = job->opts.progress_user};
    st = vxki_stream_run(&stream);
    vxk_log(VXK_LOG_INFO,
            "%" PRId64 " bands of up to %" PRId64
            " rows took %.2f s on the device, beside %.2f s of reading and %.2f s of writing",
            run.count, job->band_rows, run.working, run.reading, run.writing);
done:
    vxk_image_unmap(&run.place);
    vxk_image_release(run.whole);
    for (int i = 0; i < SLOTS; i++) {
        vxk_image_release(run.raw[i]);
        vxk_image_release(run.slabs[i]);
    }
    return st;
}
