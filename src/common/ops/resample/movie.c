/* A whole movie through the B-spline warp, as a stream of frames. The device holds one at a time,
 * and the host reads the next while the kernels run. */
#include "warp.h"

#include "common/stream/ends.h"
#include "common/stream/stream.h"
#include "rounding.h"

static const char CALLER[] = "vxk_warp_movie";

typedef struct movie_job {
    vxk_context *ctx;
    vxk_warp_opts opts;
    vxk_source source;
    vxk_sink sink;
    vxk_shift_field field;
    vxki_sampling sampling;
    vxki_sampler sampler;
    vxk_image *in, *out, *total; /* One frame each. The last two are NULL if not wanted. */
    bool checks_rounding;
    vxki_tally rounded;
} movie_job;

static vxki_task_needs frame_needs(void *client, int64_t frame)
{
    (void)client;
    return (vxki_task_needs){.first_input = frame, .end_input = frame + 1, .output = frame};
}

static vxk_status read_frame(void *client, int64_t frame, int64_t *count)
{
    const movie_job *job = client;
    vxk_mapping map = {0};
    *count = 1;
    /* Waits for the upload of the frame before, and not for its kernels. */
    vxk_status st = vxk_image_map(job->in, VXK_WRITE, &map);
    if (st == VXK_OK)
        st = vxki_source_read(&job->source, frame, 1, map.pixels);
    vxk_image_unmap(&map);
    return st;
}

static vxk_status warp_frame(void *client, int worker, int64_t frame)
{
    (void)worker;
    const movie_job *job = client;
    return vxki_warp_frame(job->ctx, job->out, job->total, job->in, &job->sampling, job->sampler,
                           &job->field, frame);
}

static vxk_status write_frame(void *client, int64_t frame)
{
    vxk_status st;
    movie_job *job = client;
    if (job->checks_rounding)
        VXKI_TRY(vxki_tally_add(job->ctx, &job->rounded, job->out));
    st = vxki_sink_write(job->ctx, &job->sink, frame, job->out);
done:
    return st;
}

static vxk_status stream_frames(movie_job *job)
{
    const int64_t frames = job->field.frames;
    const vxki_stream stream = {.caller = CALLER,
                                .client = job,
                                .task_count = frames,
                                .needs = frame_needs,
                                .work = warp_frame,
                                .input_count = frames,
                                .input_room = 1,
                                .read = read_frame,
                                .output_count = job->out ? frames : 0,
                                .output_room = 1,
                                .write = write_frame,
                                .progress = job->opts.progress,
                                .progress_user = job->opts.progress_user};
    return vxki_stream_run(&stream);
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
    /* In place is safe, since a frame is read before it is written. */
    const bool overlaps_in_part =
        image && movie && vxki_images_overlap(image, movie) && !vxki_same_pixels(image, movie);
    VXKI_REQUIRE(!overlaps_in_part, VXK_ERR_ARG,
                 "%s: aligned overlaps the movie; use the movie itself, or other pixels", CALLER);
    int32_t type = job->opts.write_type ? job->opts.write_type : job->source.desc.type;
    if (image)
        type = (int32_t)vxki_type(image);
    st = create_frame(ctx, job, type, &job->out);
done:
    return st;
}

vxk_status vxk_warp_movie(vxk_context *ctx, const vxk_sink *aligned, vxk_image *sum,
                          const vxk_source *movie, const vxk_shift_field *field,
                          const vxk_warp_opts *opts)
{
    vxk_status st;
    movie_job job = {.ctx = ctx};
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

    job.sampling = vxki_warp_sampling(CALLER, &job.opts);
    /* The wider of the two outputs decides the precision. */
    const vxk_image *widest = !aligned || (sum && vxki_type(sum) == VXK_F64) ? sum : job.out;
    VXKI_TRY(vxki_sampler_plan(ctx, widest, job.in, &job.sampling, &job.sampler));
    job.checks_rounding = job.opts.check_rounding && aligned && vxki_rounds(job.out, &job.sampler);
    if (sum || job.checks_rounding) {
        VXKI_TRY(create_frame(NULL, &job, (int32_t)job.sampler.real, &job.total));
        VXKI_TRY(vxk_fill(ctx, job.total, 0));
    }
    VXKI_TRY(stream_frames(&job));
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
