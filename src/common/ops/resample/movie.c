/* A whole movie through the B-spline warp, frame by frame. */
#include "warp.h"

#include "common/blocks/blocks.h"
#include "rounding.h"

static const char CALLER[] = "vxk_warp_movie";

typedef struct movie_job {
    vxk_warp_opts opts;
    vxk_source source;
    vxk_sink sink;
    vxk_shift_field field;
    vxk_image *in, *out, *total; /* One frame each. The last two are NULL if not wanted. */
    bool checks_rounding;
    vxki_tally rounded;
} movie_job;

static size_t frame_bytes(const vxk_image *frame)
{
    return (size_t)vxki_voxels(frame) * vxk_type_size(vxki_type(frame));
}

static vxk_status crop_frame(const vxk_image *movie, int64_t frame, vxk_image **view)
{
    const int64_t *size = vxki_size(movie);
    return vxk_image_crop(movie, (int64_t[]){0, 0, frame}, (int64_t[]){size[0], size[1], 1}, view);
}

/* An image's frames go through the host too, so that the device never holds all of them. */
static vxk_status fetch_frame(const movie_job *job, int64_t frame)
{
    vxk_status st;
    vxk_mapping map = {0};
    vxk_image *view = NULL;
    VXKI_TRY(vxk_image_map(job->in, VXK_WRITE, &map));
    if (job->source.read) {
        st = job->source.read(job->source.user, frame, 1, map.pixels, frame_bytes(job->in));
    } else {
        VXKI_TRY(crop_frame(job->source.image, frame, &view));
        st = vxk_image_get_pixels(view, map.pixels, frame_bytes(job->in));
    }
done:
    vxk_image_unmap(&map);
    vxk_image_release(view);
    return st;
}

static vxk_status deliver_frame(const movie_job *job, int64_t frame)
{
    vxk_status st;
    vxk_mapping map = {0};
    vxk_image *view = NULL;
    VXKI_TRY(vxk_image_map(job->out, VXK_READ, &map));
    if (job->sink.write) {
        st = job->sink.write(job->sink.user, frame, 1, map.pixels, frame_bytes(job->out));
    } else {
        VXKI_TRY(crop_frame(job->sink.image, frame, &view));
        st = vxk_image_set_pixels(view, map.pixels, frame_bytes(job->out));
    }
done:
    vxk_image_unmap(&map);
    vxk_image_release(view);
    return st;
}

static vxk_status create_frame(vxk_context *ctx, const movie_job *job, int32_t type,
                               vxk_image **frame)
{
    const int64_t *size = job->source.desc.size;
    const vxk_image_desc desc = {.type = type, .size = {size[0], size[1], 1}};
    return vxk_image_create(ctx, &desc, frame);
}

static vxk_status load_field(movie_job *job, const vxk_shift_field *field)
{
    vxk_status st;
    const int64_t frames = job->source.desc.size[2];
    VXKI_TRY(vxki_shift_field_load(CALLER, field, &job->field));
    VXKI_REQUIRE(!job->field.frames || job->field.frames == frames, VXK_ERR_ARG,
                 "%s: the field is for %" PRId64 " frames, but the movie has %" PRId64, CALLER,
                 job->field.frames, frames);
    job->field.frames = frames;
    st = vxki_shift_field_check(CALLER, &job->field, 0, job->field.points[2]);
done:
    return st;
}

static vxk_status open_sink(vxk_context *ctx, movie_job *job, const vxk_sink *aligned)
{
    vxk_status st;
    VXKI_TRY(vxki_opts_load(&job->sink, sizeof job->sink, aligned));
    const vxk_image *image = job->sink.image, *movie = job->source.image;
    const int64_t *size = job->source.desc.size;
    VXKI_REQUIRE(!image != !job->sink.write, VXK_ERR_ARG,
                 "%s: aligned needs an image or a write function, and not both", CALLER);
    VXKI_REQUIRE(!image || !memcmp(vxki_size(image), size, 3 * sizeof *size), VXK_ERR_ARG,
                 "%s: aligned must be %" PRId64 " x %" PRId64 " x %" PRId64 ", like the movie",
                 CALLER, size[0], size[1], size[2]);
    VXKI_REQUIRE(!image || !movie || !vxki_images_overlap(image, movie) ||
                     vxki_same_pixels(image, movie),
                 VXK_ERR_ARG,
                 "%s: aligned overlaps the movie; use the movie itself, or other pixels", CALLER);
    const int32_t type = image                  ? (int32_t)vxki_type(image)
                         : job->opts.write_type ? job->opts.write_type
                                                : job->source.desc.type;
    st = create_frame(ctx, job, type, &job->out);
done:
    return st;
}

static vxk_status warp_frames(vxk_context *ctx, movie_job *job, const vxki_sampling *how,
                              vxki_sampler sampler)
{
    vxk_status st;
    const int64_t frames = job->field.frames;
    VXKI_TRY(fetch_frame(job, 0));
    for (int64_t t = 0; t < frames; t++) {
        VXKI_TRY(vxki_warp_frame(ctx, job->out, job->total, job->in, how, sampler, &job->field, t));
        if (t + 1 < frames) /* Waits for the upload, and not for the kernels. */
            VXKI_TRY(fetch_frame(job, t + 1));
        if (job->checks_rounding)
            VXKI_TRY(vxki_tally_add(ctx, &job->rounded, job->out));
        if (job->out)
            VXKI_TRY(deliver_frame(job, t));
        VXKI_TRY(vxki_progress(job->opts.progress, job->opts.progress_user,
                               (double)(t + 1) / (double)frames));
    }
done:
    return st;
}

vxk_status vxk_warp_movie(vxk_context *ctx, const vxk_sink *aligned, vxk_image *sum,
                          const vxk_source *movie, const vxk_shift_field *field,
                          const vxk_warp_opts *opts)
{
    vxk_status st;
    movie_job job = {0};
    vxki_sampler sampler;
    VXKI_TRY(vxki_context_check(CALLER, ctx));
    VXKI_TRY(vxki_opts_load(&job.opts, sizeof job.opts, opts));
    VXKI_REQUIRE(aligned || sum, VXK_ERR_ARG, "%s: aligned and sum are both NULL", CALLER);
    VXKI_TRY(vxki_source_load(CALLER, movie, &job.source));
    VXKI_TRY(load_field(&job, field));
    VXKI_TRY(create_frame(ctx, &job, job.source.desc.type, &job.in));
    if (aligned)
        VXKI_TRY(open_sink(ctx, &job, aligned));
    if (sum)
        VXKI_TRY(vxki_check_same_size(CALLER, "sum", sum, "a frame", job.in));

    /* The wider of the two outputs decides the precision. */
    const vxki_sampling how = vxki_warp_sampling(CALLER, &job.opts);
    const vxk_image *widest = !aligned || (sum && vxki_type(sum) == VXK_F64) ? sum : job.out;
    VXKI_TRY(vxki_sampler_plan(ctx, widest, job.in, &how, &sampler));
    job.checks_rounding = job.opts.check_rounding && aligned && vxki_rounds(job.out, &sampler);
    if (sum || job.checks_rounding) {
        VXKI_TRY(create_frame(NULL, &job, (int32_t)sampler.real, &job.total));
        VXKI_TRY(vxk_fill(ctx, job.total, 0));
    }
    VXKI_TRY(warp_frames(ctx, &job, &how, sampler));
    if (job.checks_rounding)
        VXKI_TRY(vxki_tally_judge(ctx, &job.rounded, job.total, vxki_type(job.out)));
    if (sum)
        st = vxk_copy(ctx, sum, job.total);
done:
    vxk_image_release(job.in);
    vxk_image_release(job.out);
    vxk_image_release(job.total);
    return st;
}
