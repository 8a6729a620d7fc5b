/* The ways that give a method whole views: cleaned as FDK asks for them, or all held at once. */
#include "job.h"

enum {
    FEWEST_READ = 3 /* Views, for an outlier to have neighbours. */
};

typedef struct view_reader {
    vxk_ct_job *job;
    vxk_image *buffer;
    int64_t counted; /* The views whose repairs are in the job; FDK may ask for them again. */
} view_reader;

static vxk_status clean_batch(view_reader *reader, vxki_extent wanted, void *pixels)
{
    vxk_status st;
    vxk_ct_job *job = reader->job;
    vxk_image *raw = NULL, *clean = NULL;
    const int64_t *n = job->stack.size;
    const int64_t end = VXKI_MIN(VXKI_MAX(vxki_extent_end(wanted) + 1, FEWEST_READ), n[2]);
    const int64_t first = VXKI_MAX(VXKI_MIN(wanted.first - 1, end - FEWEST_READ), 0);
    const bool is_new = wanted.first == reader->counted;
    if (!reader->buffer)
        VXKI_TRY(vxki_create_raw(job->ctx, &job->projections, n[1],
                                 VXKI_MIN(job->batch_views + 2, n[2]), &reader->buffer));
    VXKI_TRY(vxki_crop_slices(reader->buffer, 0, end - first, &raw));
    VXKI_TRY(
        vxki_frames_read(&job->projections, job->rows, (vxki_extent){first, end - first}, raw));
    const vxki_raw_part part = {
        .pixels = raw, .fields = &job->fields, .first_view = first, .wanted = wanted};
    VXKI_TRY(vxki_ct_clean(job, &part, is_new ? &job->repairs : NULL, &clean));
    reader->counted += is_new ? wanted.count : 0;
    const vxk_mapping place = {.pixels = pixels, .row_stride = n[0], .slice_stride = n[0] * n[1]};
    st = vxki_download(job->ctx, &place, clean);
done:
    vxk_image_release(clean);
    vxk_image_release(raw);
    return st;
}

static vxk_status read_clean_views(void *user, int64_t first, int64_t count, void *pixels,
                                   size_t bytes)
{
    vxk_status st = VXK_OK;
    view_reader *reader = user;
    const int64_t batch = vxki_ceil_div(count, vxki_ceil_div(count, reader->job->batch_views));
    for (int64_t at = 0; at < count; at += batch)
        VXKI_TRY(clean_batch(reader, (vxki_extent){first + at, VXKI_MIN(batch, count - at)},
                             (char *)pixels + bytes / (size_t)count * (size_t)at));
done:
    return st;
}

vxk_fdk_opts vxki_ct_fdk_opts(const vxk_ct_job *job)
{
    return (vxk_fdk_opts){.struct_size = sizeof(vxk_fdk_opts),
                          .window = job->opts.window,
                          .more_contexts = job->more_contexts,
                          .more_count = job->opts.more_count,
                          .device_bytes = VXKI_MAX(job->solver_bytes, 1),
                          .progress = job->opts.progress,
                          .progress_user = job->opts.progress_user};
}

vxk_status vxki_ct_run_by_views(vxk_ct_job *job, const vxk_sink *sink)
{
    view_reader reader = {.job = job};
    const vxk_fdk_opts opts = vxki_ct_fdk_opts(job);
    const vxk_source source = {.struct_size = sizeof source,
                               .read = read_clean_views,
                               .user = &reader,
                               .desc = job->stack};
    const vxk_status st = vxk_fdk_streamed(job->ctx, sink, &job->volume, &source, job->scan, &opts);
    vxk_image_release(reader.buffer);
    return st;
}

/* `place` maps the whole stack. */
static vxk_status hold_band(vxk_ct_job *job, vxki_extent rows, vxk_mapping place)
{
    vxk_status st;
    vxk_image *raw = NULL, *clean = NULL;
    const vxki_extent views = {0, job->stack.size[2]};
    VXKI_TRY(vxki_create_raw(NULL, &job->projections, rows.count, views.count, &raw));
    VXKI_TRY(vxki_frames_read(&job->projections, rows, views, raw));
    VXKI_TRY(vxki_ct_clean_band(job, raw, rows, &clean));
    place.pixels = (float *)place.pixels + rows.first * place.row_stride;
    st = vxki_download(job->ctx, &place, clean);
done:
    vxk_image_release(clean);
    vxk_image_release(raw);
    return st;
}

static vxk_status hold_stack(vxk_ct_job *job, vxk_image **stack)
{
    vxk_status st;
    vxk_mapping map = {0};
    view_reader reader = {.job = job};
    const int64_t *n = job->stack.size;
    VXKI_TRY(vxk_image_create(NULL, &job->stack, stack));
    VXKI_TRY(vxk_image_map(*stack, VXK_WRITE, &map));
    if (job->opts.rings)
        for (int64_t first = 0; first < n[1]; first += job->band_rows)
            VXKI_TRY(
                hold_band(job, (vxki_extent){first, VXKI_MIN(job->band_rows, n[1] - first)}, map));
    else
        st = read_clean_views(&reader, 0, n[2], map.pixels, vxki_bytes_of(n, VXK_F32));
done:
    vxk_image_unmap(&map);
    vxk_image_release(reader.buffer);
    return st;
}

static int report_sart(void *user, const vxk_sart_state *state)
{
    const vxk_ct_opts *o = user;
    return o->progress(o->progress_user, state->fraction);
}

static int report_solver(void *user, const vxk_solver_state *state)
{
    const vxk_ct_opts *o = user;
    return o->progress(o->progress_user, state->fraction);
}

static vxk_status run_sart(vxk_ct_job *job, vxk_image *volume, const vxk_image *stack, bool reports)
{
    vxk_ct_opts *o = &job->opts;
    const vxk_sart_opts opts = {.struct_size = sizeof opts,
                                .iterations = o->iterations,
                                .device_bytes = VXKI_MAX(job->solver_bytes, 1),
                                .more_contexts = job->more_contexts,
                                .more_count = o->more_count,
                                .progress = reports ? report_sart : NULL,
                                .progress_user = o};
    return vxk_sart(job->ctx, volume, stack, job->scan, &opts);
}

vxk_status vxki_ct_solve(vxk_ct_job *job, vxk_image *volume, const vxk_image *stack)
{
    vxk_ct_opts *o = &job->opts;
    const bool reports = o->progress && job->way != VXKI_BY_BANDS;
    if (o->method == VXK_CT_SART)
        return run_sart(job, volume, stack, reports);
    vxk_solver_opts opts = job->solver;
    opts.struct_size = sizeof opts;
    opts.iterations = o->iterations;
    opts.device_bytes = VXKI_MAX(job->solver_bytes, 1);
    opts.more_contexts = job->more_contexts;
    opts.more_count = o->more_count;
    opts.progress = reports ? report_solver : NULL;
    opts.progress_user = o;
    return (o->method == VXK_CT_TV ? vxk_tv : vxk_cgls)(job->ctx, volume, stack, job->scan, &opts,
                                                        NULL);
}

vxk_status vxki_ct_run_at_once(vxk_ct_job *job, const vxk_sink *sink)
{
    vxk_status st;
    vxk_image *stack = NULL, *volume = NULL;
    VXKI_TRY(hold_stack(job, &stack));
    if (job->opts.method == VXK_CT_FDK) {
        const vxk_fdk_opts opts = vxki_ct_fdk_opts(job);
        const vxk_source source = vxki_image_source(stack);
        st = vxk_fdk_streamed(job->ctx, sink, &job->volume, &source, job->scan, &opts);
        goto done;
    }
    volume = vxk_image_retain(sink->image);
    if (!volume)
        VXKI_TRY(vxk_image_create(NULL, &job->volume, &volume));
    VXKI_TRY(vxki_ct_solve(job, volume, stack));
    if (!sink->image)
        st = vxki_sink_write(job->ctx, sink, 0, volume);
done:
    vxk_image_release(volume);
    vxk_image_release(stack);
    return st;
}
