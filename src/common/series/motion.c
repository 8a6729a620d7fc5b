/* Motion correction: a prepared reference, and one registration for each frame. */
#include "parameters.h"

#include "common/base.h"

#include <inttypes.h>
#include <math.h>

struct vxk_tracker {
    vxk_prepared *prepared;
    vxk_image *reference, *moving_mask;
    vxk_register_opts opts; /* Points only to what the tracker keeps. */
    vxk_transform start;
    vxk_frame_motion previous;
    int64_t frames_done;
};

static vxk_status load_registration(vxk_register_opts *ours, const vxk_register_opts *theirs)
{
    const vxk_status st = vxki_opts_load(ours, sizeof *ours, theirs);
    ours->struct_size = sizeof *ours;
    if (!theirs)
        ours->metric = VXK_MOTION_METRIC;
    return st;
}

vxk_status vxk_tracker_create(vxk_context *ctx, const vxk_image *reference,
                              const vxk_register_opts *opts, vxk_tracker **tracker)
{
    vxk_status st;
    vxk_tracker *t = NULL;

    VXKI_REQUIRE(tracker, VXK_ERR_ARG, "vxk_tracker_create: the place for the tracker is NULL");
    *tracker = NULL;
    VXKI_NEW(t, 1);
    VXKI_TRY(load_registration(&t->opts, opts));
    VXKI_TRY(vxk_prepared_create(ctx, reference, &t->opts, &t->prepared));
    t->reference = vxk_image_retain(reference);
    t->moving_mask = vxk_image_retain(t->opts.moving_mask);
    t->start = t->opts.start ? *t->opts.start : vxk_transform_identity();
    t->opts.start = &t->start;
    t->opts.fixed_mask = NULL;
    t->previous.transform = t->start;
    *tracker = t;
    t = NULL;
done:
    vxk_tracker_release(t);
    return st;
}

static vxk_status register_frame(const vxk_tracker *t, const vxk_image *frame,
                                 vxk_frame_motion *motion)
{
    vxk_register_result found = {.struct_size = sizeof found};
    const vxk_status st = vxk_register_prepared(t->prepared, frame, &t->opts, &found);
    if (st == VXK_ERR_DATA) {
        vxk_log(VXK_LOG_WARNINGS, "frame %" PRId64 " cannot be registered: %s", t->frames_done,
                vxk_last_error());
        *motion = (vxk_frame_motion){.verdict = VXK_VERDICT_AMBIGUOUS,
                                     .doubts = VXK_DOUBT_CHANCE,
                                     .transform = t->previous.transform,
                                     .score = NAN,
                                     .background = t->previous.background};
        return VXK_OK;
    }
    *motion = (vxk_frame_motion){.verdict = VXK_VERDICT_TRUSTED,
                                 .transform = vxk_transform_identity(),
                                 .score = found.score,
                                 .background = found.background};
    if (frame != t->reference) {
        motion->verdict = found.verdict;
        motion->doubts = found.doubts;
        motion->transform = found.transform;
    }
    return st;
}

vxk_status vxk_tracker_next(vxk_tracker *tracker, const vxk_image *frame, vxk_frame_motion *motion)
{
    vxk_status st;
    vxk_frame_motion found = {0};

    VXKI_REQUIRE(tracker && frame, VXK_ERR_ARG, "vxk_tracker_next: the tracker or frame is NULL");
    VXKI_TRY(vxki_result_store(motion, &found, sizeof found));
    VXKI_TRY(register_frame(tracker, frame, &found));
    const vxk_image_desc grid = vxk_image_describe(tracker->reference);
    const vxk_frame_motion *before = tracker->frames_done ? &tracker->previous : &found;
    VXKI_TRY(vxki_describe_motion(&grid, &before->transform, &found));
    tracker->previous = found;
    tracker->frames_done++;
    st = vxki_result_store(motion, &found, sizeof found);
done:
    return st;
}

void vxk_tracker_release(vxk_tracker *tracker)
{
    if (!tracker)
        return;
    vxk_prepared_release(tracker->prepared);
    vxk_image_release(tracker->reference);
    vxk_image_release(tracker->moving_mask);
    free(tracker);
}

/* A whole series */

typedef struct series_progress {
    vxk_progress_fn report;
    void *user;
    int64_t frame, frames;
} series_progress;

static int report_within_frame(void *user, double fraction)
{
    const series_progress *p = user;
    return p->report && p->report(p->user, ((double)p->frame + fraction) / (double)p->frames);
}

static vxk_status check_request(const vxk_series *dst, const vxk_series_desc *src,
                                const vxk_motion_opts *o, const vxk_frame_motion *motions)
{
    vxk_status st = VXK_OK;
    vxk_series_desc out = *src;
    if (dst)
        VXKI_TRY(vxk_series_describe(dst, &out));
    VXKI_REQUIRE(out.frames == src->frames && out.channels == src->channels, VXK_ERR_ARG,
                 "vxk_correct_motion: dst has %" PRId64 " frames of %" PRId64
                 " channels, but src has %" PRId64 " of %" PRId64,
                 out.frames, out.channels, src->frames, src->channels);
    VXKI_REQUIRE(o->channel >= 0 && o->channel < src->channels, VXK_ERR_ARG,
                 "vxk_correct_motion: there is no channel %" PRId64
                 "; the series has channels 0 to %" PRId64,
                 o->channel, src->channels - 1);
    VXKI_REQUIRE(motions && vxki_is_struct_size(motions->struct_size), VXK_ERR_ARG,
                 "vxk_correct_motion: motions is NULL, or the first has no struct_size");
done:
    return st;
}

static vxk_status resample_channels(vxk_context *ctx, vxk_series *dst, const vxk_series *src,
                                    int64_t frame, const vxk_motion_opts *o,
                                    const vxk_frame_motion *motion)
{
    vxk_status st = VXK_OK;
    const vxk_resample_opts how = {.struct_size = sizeof how,
                                   .interpolation = o->interpolation,
                                   .fill = o->fill ? *o->fill : motion->background,
                                   .check_rounding = 1};
    for (int64_t c = 0; vxk_series_image(dst, frame, c) && st == VXK_OK; c++)
        st = vxk_resample(ctx, vxk_series_image(dst, frame, c), vxk_series_image(src, frame, c),
                          &motion->transform, &how);
    return st;
}

/* The caller's array is of structs of its own release. */
static vxk_status store_motion(vxk_frame_motion *motions, int64_t frame,
                               const vxk_frame_motion *motion)
{
    char *theirs = (char *)motions + (size_t)frame * motions->struct_size;
    memmove(theirs, &motions->struct_size, sizeof motions->struct_size);
    return vxki_result_store(theirs, motion, sizeof *motion);
}

vxk_status vxk_correct_motion(vxk_context *ctx, vxk_series *dst, const vxk_series *src,
                              const vxk_image *reference, const vxk_motion_opts *opts,
                              vxk_frame_motion *motions)
{
    vxk_status st;
    vxk_motion_opts o;
    vxk_register_opts registration;
    vxk_series_desc desc = {.struct_size = sizeof desc};
    vxk_tracker *tracker = NULL;

    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(load_registration(&registration, o.registration));
    VXKI_TRY(vxk_series_describe(src, &desc));
    VXKI_TRY(check_request(dst, &desc, &o, motions));
    series_progress progress = {
        .report = registration.progress, .user = registration.progress_user, .frames = desc.frames};
    registration.progress = report_within_frame;
    registration.progress_user = &progress;
    VXKI_TRY(vxk_tracker_create(ctx, reference, &registration, &tracker));
    for (; progress.frame < desc.frames; progress.frame++) {
        const int64_t frame = progress.frame;
        vxk_frame_motion motion = {.struct_size = sizeof motion};
        VXKI_TRY(vxk_tracker_next(tracker, vxk_series_image(src, frame, o.channel), &motion));
        VXKI_TRY(resample_channels(ctx, dst, src, frame, &o, &motion));
        VXKI_TRY(store_motion(motions, frame, &motion));
    }
done:
    vxk_tracker_release(tracker);
    return st;
}
