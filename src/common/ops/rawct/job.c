/* The public calls of a job from raw counts to a volume. */
#include "job.h"
#include "common/coherence/residence.h"
#include "common/ops/ahead/jobs.h"

static const char CALLER[] = "reconstructing";
static const double MANY_DEAD = 0.05; /* Of the pixels. */

static vxk_status check_options(vxk_ct_opts *o, bool from_counts)
{
    vxk_status st;
    VXKI_REQUIRE(o->method >= 0 && o->method <= VXK_CT_TV, VXK_ERR_ARG,
                 "the method is %d, which is not a vxk_ct_method", o->method);
    VXKI_REQUIRE(!o->reserved, VXK_ERR_ARG, "the option reserved is %d; leave it 0", o->reserved);
    VXKI_REQUIRE(from_counts || !(o->darks || o->dark_value != 0), VXK_ERR_ARG,
                 "there are darks but no flats; give the counts with no object too (--flat or "
                 "--flat-value)");
    VXKI_REQUIRE(o->method == VXK_CT_FDK ? !o->iterations : !o->window, VXK_ERR_ARG,
                 "FDK has a window, and the other methods have iterations; choose the method that "
                 "the option is for");
    VXKI_REQUIRE(!o->solver || o->method == VXK_CT_CGLS || o->method == VXK_CT_TV, VXK_ERR_ARG,
                 "options of CGLS and total variation are given, but the method is neither");
    VXKI_REQUIRE(o->more_count < VXK_MAX_BLOCK_DEVICES && (o->more_contexts || !o->more_count),
                 VXK_ERR_ARG, "more_count is %zu; give up to %d contexts in more_contexts",
                 o->more_count, VXK_MAX_BLOCK_DEVICES - 1);
    VXKI_REQUIRE(!o->drift || !o->keep_drift, VXK_ERR_ARG,
                 "a drift to remove is given, and so is the option to keep it");
    VXKI_REQUIRE(o->rings || !o->ring_width, VXK_ERR_ARG,
                 "the ring filter has a width, but is not turned on");
    st = vxki_settle_ring_width(&o->ring_width);
done:
    return st;
}

/* Keeps what the run needs of the caller's options. */
static vxk_status keep_method(vxk_ct_job *job)
{
    vxk_solver_opts solver;
    const vxk_status st = vxki_opts_load(&solver, sizeof solver, job->opts.solver);
    if (st != VXK_OK)
        return st;
    job->solver = solver;
    job->solver.start = vxk_image_retain(solver.start);
    job->solver.weights = vxk_image_retain(solver.weights);
    for (size_t i = 0; i < job->opts.more_count; i++)
        job->more_contexts[i] = job->opts.more_contexts[i];
    return VXK_OK;
}

static vxk_status copy_drift(vxk_ct_job *job)
{
    vxk_status st = VXK_OK;
    VXKI_NEW(job->drift, job->stack.size[2]);
    memcpy(job->drift, job->opts.drift, (size_t)job->stack.size[2] * sizeof *job->drift);
done:
    return st;
}

vxk_status vxk_ct_job_create(vxk_context *ctx, const vxk_frames *projections,
                             const vxk_ct_opts *opts, vxk_ct_job **job)
{
    vxk_status st;
    vxk_ct_job *made = NULL;
    vxki_ahead *ahead = NULL;
    VXKI_REQUIRE(projections && job, VXK_ERR_ARG,
                 "%s: the projections or the place for the job is NULL", CALLER);
    *job = NULL;
    VXKI_TRY(vxki_context_check(CALLER, ctx));
    VXKI_NEW(made, 1);
    vxk_ct_opts *o = &made->opts;
    made->ctx = vxk_context_retain(ctx);
    VXKI_TRY(vxki_opts_load(o, sizeof *o, opts));
    made->from_counts = o->flats || o->flat_value != 0;
    VXKI_TRY(check_options(o, made->from_counts));
    VXKI_TRY(keep_method(made));
    VXKI_TRY(vxki_frames_load("the projections", projections, &made->projections));
    VXKI_TRY(vxki_ct_settle_geometry(made));
    VXKI_TRY(vxki_ct_divide_memory(made));
    if (o->drift)
        VXKI_TRY(copy_drift(made));
    ahead = vxki_raw_ct_ahead(ctx, &made->projections.given.desc, made->scan, o);
    VXKI_TRY(vxki_ct_calibrate(made));
    VXKI_TRY(vxki_ct_survey(made));
    *job = made;
    made = NULL;
done:
    vxki_ahead_end(ahead);
    vxk_ct_job_release(made);
    return st;
}

vxk_status vxk_ct_job_info(const vxk_ct_job *job, vxk_ct_info *info)
{
    if (!job)
        return vxki_fail(VXK_ERR_ARG, "vxk_ct_job_info: the job is NULL");
    const vxk_ct_info ours = {.from_counts = job->from_counts,
                              .volume = job->volume,
                              .scan = job->scan,
                              .axis = job->axis,
                              .mismatch = job->mismatch,
                              .drift = job->drift,
                              .repairs = job->repairs,
                              .angle_fault = (int32_t)job->angle_fault,
                              .doubtful = job->angle_fault || job->axis.doubtful};
    return vxki_result_store(info, &ours, sizeof ours);
}

/* Gives an image the volume's geometry, in a view that the caller releases. */
static vxk_status load_sink(const vxk_ct_job *job, const vxk_sink *theirs, vxk_sink *sink,
                            vxk_image **view)
{
    vxk_status st;
    VXKI_TRY(vxki_opts_load(sink, sizeof *sink, theirs));
    sink->struct_size = sizeof *sink;
    VXKI_REQUIRE(!sink->image != !sink->write, VXK_ERR_ARG,
                 "%s: dst needs an image or a write function, and not both", CALLER);
    if (!sink->image)
        goto done;
    const int64_t *n = vxki_size(sink->image), *wanted = job->volume.size;
    const vxk_image *source = job->projections.given.image;
    VXKI_TRY(vxki_check_type(CALLER, "dst", sink->image, VXK_F32));
    VXKI_REQUIRE(!memcmp(n, wanted, sizeof job->volume.size), VXK_ERR_ARG,
                 "%s: dst is %" PRId64 " x %" PRId64 " x %" PRId64 ", but the volume is %" PRId64
                 " x %" PRId64 " x %" PRId64,
                 CALLER, n[0], n[1], n[2], wanted[0], wanted[1], wanted[2]);
    VXKI_REQUIRE(!source || !vxki_share_storage(source, sink->image), VXK_ERR_ARG,
                 "%s: dst and the projections cannot share their storage", CALLER);
    VXKI_TRY(vxk_image_view(sink->image, &job->volume.geometry, view));
    sink->image = *view;
done:
    return st;
}

static void warn_of_repairs(const vxk_ct_job *job)
{
    const vxk_repairs *r = &job->repairs;
    const int64_t rows =
        job->way == VXKI_BY_BANDS ? vxki_ct_rows_of_all(job).count : job->rows.count;
    const double share = (double)r->dead / (double)(job->stack.size[0] * rows * job->stack.size[2]);
    if (r->lost)
        vxk_log(VXK_LOG_WARNINGS,
                "%" PRId64 " pixels of the views are dead or not finite, with no live one near "
                "them; they were taken as air, so slices through them may be wrong",
                r->lost);
    else if (r->dead && (!job->from_counts || share > MANY_DEAD))
        vxk_log(VXK_LOG_WARNINGS,
                "%" PRId64 " pixels of the views (%.2g%%) are dead or not finite, and were "
                "interpolated from their neighbours",
                r->dead, 100 * share);
}

vxk_status vxk_ct_job_run(vxk_ct_job *job, const vxk_sink *dst)
{
    vxk_status st;
    vxk_sink sink;
    vxk_image *view = NULL;
    VXKI_REQUIRE(job, VXK_ERR_ARG, "vxk_ct_job_run: the job is NULL");
    VXKI_TRY(load_sink(job, dst, &sink, &view));
    job->repairs = (vxk_repairs){0};
    if (job->way == VXKI_BY_BANDS)
        VXKI_TRY(vxki_ct_run_by_bands(job, &sink));
    else if (job->way == VXKI_BY_VIEWS)
        VXKI_TRY(vxki_ct_run_by_views(job, &sink));
    else
        VXKI_TRY(vxki_ct_run_at_once(job, &sink));
    warn_of_repairs(job);
done:
    vxk_image_release(view);
    return st;
}

void vxk_ct_job_release(vxk_ct_job *job)
{
    if (!job)
        return;
    vxki_frames_drop_cache(&job->projections);
    vxki_ct_release_fields(&job->fields);
    vxk_image_release((vxk_image *)job->solver.start);
    vxk_image_release((vxk_image *)job->solver.weights);
    vxk_scan_release(job->scan);
    vxk_context_release(job->ctx);
    free(job->mismatch);
    free(job->drift);
    free(job);
}
