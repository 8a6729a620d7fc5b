/* Parallel rays, as a stream: a band of rows from every view gives a slab of slices. One thread
 * drives the device, while the caller's reads the next band and writes the last slab. */
#include "common/runtime/log.h"
#include "common/stream/stream.h"
#include "job.h"

enum {
    SLOTS = 2
};

typedef struct band_run {
    vxk_ct_job *job;
    const vxk_sink *sink;
    int64_t count;
    vxk_image *raw[SLOTS], *slabs[SLOTS];
    vxki_held_warnings warnings[SLOTS];
} band_run;

static vxki_extent slices_of(const band_run *run, int64_t band)
{
    const int64_t thickness = run->job->band_slices, first = band * thickness;
    return (vxki_extent){first, VXKI_MIN(thickness, run->job->volume.size[2] - first)};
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
    *count = 1;
    if (!*raw || vxki_size(*raw)[1] != rows.count) {
        vxk_image_release(*raw);
        VXKI_TRY(vxki_create_raw(job->ctx, &job->projections, rows.count, views.count, raw));
    }
    st = vxki_frames_read(&job->projections, rows, views, *raw);
done:
    return st;
}

/* The band's part of its slot, in its place in the world. */
static vxk_status slab_of(const band_run *run, int64_t band, vxk_image **slab)
{
    const vxki_extent slices = slices_of(run, band);
    vxk_geometry place = run->job->volume.geometry;
    for (int a = 0; a < 3; a++)
        place.origin[a] += (double)slices.first * place.spacing[2] * place.direction[a][2];
    vxk_image *part = NULL;
    vxk_status st = vxki_crop_slices(run->slabs[band % SLOTS], 0, slices.count, &part);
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
    fdk.progress = NULL;
    run->warnings[band % SLOTS].count = 0;
    vxki_hold_warnings(&run->warnings[band % SLOTS]);
    VXKI_TRY(vxki_ct_clean_band(job, run->raw[band % SLOTS],
                                vxki_ct_rows_of(job, slices_of(run, band)), &clean));
    VXKI_TRY(slab_of(run, band, &slab));
    VXKI_TRY(vxk_fdk(job->ctx, slab, clean, job->scan, &fdk));
    /* Here, so that the thread that writes never waits for the device. */
    if (run->sink->write)
        st = vxk_image_map(slab, VXK_READ, &map);
done:
    vxki_hold_warnings(NULL);
    vxk_image_unmap(&map);
    vxk_image_release(slab);
    vxk_image_release(clean);
    return st;
}

static vxk_status write_slab(void *client, int64_t band)
{
    const band_run *run = client;
    vxk_image *slab = NULL;
    if (band == run->count / 2) /* It speaks for all, so that each warning comes once. */
        vxki_pass_on_warnings(&run->warnings[band % SLOTS]);
    vxk_status st = slab_of(run, band, &slab);
    if (st == VXK_OK)
        st = vxki_sink_write(run->job->ctx, run->sink, slices_of(run, band).first, slab);
    vxk_image_release(slab);
    return st;
}

vxk_status vxki_ct_run_by_bands(vxk_ct_job *job, const vxk_sink *sink)
{
    vxk_status st;
    band_run run = {
        .job = job, .sink = sink, .count = vxki_ceil_div(job->volume.size[2], job->band_slices)};
    vxk_image_desc slab = job->volume;
    slab.size[2] = job->band_slices;
    for (int i = 0; i < SLOTS; i++)
        VXKI_TRY(vxk_image_create(job->ctx, &slab, &run.slabs[i]));
    vxk_log(VXK_LOG_INFO, "reconstructing in %" PRId64 " bands of up to %" PRId64 " rows",
            run.count, job->band_rows);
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
done:
    for (int i = 0; i < SLOTS; i++) {
        vxk_image_release(run.raw[i]);
        vxk_image_release(run.slabs[i]);
    }
    return st;
}
