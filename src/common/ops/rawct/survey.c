/* What a job learns from a few rows of every view. */
#include "job.h"

enum {
    MOST_ROWS = 16,
    FEWEST_ROWS = 4,        /* If the detector and the budget have them. */
    ENOUGH_PIXELS = 1 << 25 /* Large scans give fewer rows. */
};

/* Further from the source's plane, a cone's opposite rays cross different parts of the object. */
static const double WIDEST_CONE_DEGREES = 1;

/* For the search to contradict an axis that is given. Methods differ by about a column. */
static const double SURE_CONFIDENCE = 0.8, SURE_ERRORS = 4, HARMLESS_COLUMNS = 2;

typedef struct survey {
    int64_t rows[MOST_ROWS], count;
    vxk_image *raw, *clean;
    vxki_ct_fields fields;
} survey;

static void choose_rows(const vxk_ct_job *job, survey *s)
{
    const int64_t *n = job->stack.size;
    const double sdd = fabs(vxk_scan_views(job->scan)->sdd);
    const double cone =
        2 * sdd * tan(vxki_radians(WIDEST_CONE_DEGREES)) / job->stack.geometry.spacing[1];
    const double all = (double)job->rows.count;
    const double height = sdd > 0 ? fmin(fmax(cone, 1), all) : all;
    const uint64_t room = VXKI_MIN(VXKI_MIN(job->opts.device_bytes, job->opts.host_bytes),
                                   vxki_device_of(job->ctx)->info.max_buffer_bytes);
    const int64_t fitting = (int64_t)(room / (vxki_ct_line_bytes(job) * (uint64_t)n[2]));
    const int64_t wanted =
        VXKI_MIN(VXKI_MAX(ENOUGH_PIXELS / (n[0] * n[2]), FEWEST_ROWS), MOST_ROWS);
    s->count = VXKI_MAX(VXKI_MIN(VXKI_MIN(wanted, fitting), (int64_t)height), 1);
    for (int64_t i = 0; i < s->count; i++) {
        const double share = ((double)i + 0.5) / (double)s->count;
        s->rows[i] = job->rows.first + (int64_t)((all - height) / 2 + share * height);
    }
}

static vxk_status gather_field(const vxk_ct_job *job, const survey *s, const vxk_image *field,
                               vxk_image **gathered)
{
    vxk_status st;
    vxk_image *from = NULL, *to = NULL;
    VXKI_TRY(vxki_scratch(VXK_F32, job->stack.size[0], s->count, 1, gathered));
    for (int64_t i = 0; i < s->count; i++) {
        vxk_image_release(from);
        vxk_image_release(to);
        to = NULL;
        VXKI_TRY(vxki_crop_rows(field, (vxki_extent){s->rows[i] - job->rows.first, 1}, &from));
        VXKI_TRY(vxki_crop_rows(*gathered, (vxki_extent){i, 1}, &to));
        VXKI_TRY(vxk_copy(job->ctx, to, from));
    }
done:
    vxk_image_release(to);
    vxk_image_release(from);
    return st;
}

/* The plain conversion refuses or warns of flats, darks and counts that cannot belong together. */
static vxk_status judge_counts(const vxk_ct_job *job, const survey *s)
{
    vxk_image *unused = NULL;
    const vxk_counts_opts counts = {.struct_size = sizeof counts,
                                    .flat = s->fields.of[VXKI_EARLY_FLAT],
                                    .dark = s->fields.of[VXKI_DARK],
                                    .flat_value = job->opts.flat_value,
                                    .dark_value = job->opts.dark_value};
    vxk_status st = vxki_scratch_like(s->raw, VXK_F32, &unused);
    if (st == VXK_OK)
        st = vxk_line_integrals(job->ctx, unused, s->raw, &counts);
    vxk_image_release(unused);
    return st;
}

static vxk_status measure_drift(vxk_ct_job *job, const survey *s)
{
    vxk_status st;
    int32_t found;
    VXKI_NEW(job->drift, job->stack.size[2]);
    VXKI_TRY(vxk_measure_drift(job->ctx, s->clean, job->drift, &found));
    if (!found) {
        vxk_log(VXK_LOG_INFO,
                "no side of the detector sees the open beam, so its drift is left in");
        free(job->drift);
        job->drift = NULL;
    }
done:
    return st;
}

static void warn_of_axis(const vxk_ct_job *job)
{
    const vxk_axis *axis = &job->axis;
    const bool is_cone = vxk_scan_views(job->scan)->sdd != 0;
    if (axis->doubtful)
        vxk_log(VXK_LOG_WARNINGS,
                "the axis found, column %.2f +- %.2f, is doubtful (confidence %.2f): opposite rays "
                "match poorly, or as well elsewhere. The angles may not be those of the views%s, "
                "the object may have moved or lack detail, or the axis may be off the detector; "
                "check them, or give the axis",
                axis->column, axis->uncertainty, axis->confidence,
                is_cone ? ", the distances may be wrong" : "");
    else if (axis->tilted && job->opts.tilt == 0)
        vxk_log(VXK_LOG_WARNINGS,
                "the axis is tilted by %.3f degrees, which moves it %.1f columns at the first and "
                "last rows and blurs their slices; correct that with --tilt %.3f",
                axis->tilt,
                fabs(tan(vxki_radians(axis->tilt))) * vxki_half_span(job->stack.size[1]) *
                    job->stack.geometry.spacing[1] / job->stack.geometry.spacing[0],
                axis->tilt);
}

static vxk_status search_axis(const vxk_ct_job *job, const survey *s, const double *degrees,
                              vxk_axis *found)
{
    double heights[MOST_ROWS];
    const double *pitch = job->stack.geometry.spacing;
    for (int64_t i = 0; i < s->count; i++)
        heights[i] =
            ((double)s->rows[i] - vxki_half_span(job->stack.size[1])) * pitch[1] / pitch[0];
    const vxk_axis_opts opts = {.struct_size = sizeof opts,
                                .source_distance = vxk_scan_views(job->scan)->sdd / pitch[0],
                                .heights = heights,
                                .mismatch = job->mismatch};
    return vxk_find_axis(job->ctx, s->clean, degrees, &opts, found);
}

static void warn_of_given_axis(const vxk_ct_job *job, const vxk_axis *found)
{
    const double apart = fabs(found->column - job->axis.column);
    if (found->confidence > SURE_CONFIDENCE && !found->doubtful && !found->tilted &&
        vxk_scan_views(job->scan)->in_plane_angle == 0 &&
        apart > HARMLESS_COLUMNS + SURE_ERRORS * found->uncertainty)
        vxk_log(VXK_LOG_WARNINGS,
                "the axis is given at column %.2f, but opposite rays match at column %.2f +- %.2f",
                job->axis.column, found->column, found->uncertainty);
}

/* With an axis that is given, the search still shows which way a fan turns. */
static vxk_status survey_orbit(vxk_ct_job *job, const survey *s, bool checks_angles)
{
    vxk_status st;
    double *degrees = NULL;
    vxki_orbit orbit = {0};
    vxk_axis found = {0};
    const int64_t *n = job->stack.size;
    VXKI_NEW(degrees, n[2]);
    for (int64_t i = 0; i < n[2]; i++)
        degrees[i] = vxk_scan_views(job->scan)[i].gantry_angle;
    st = vxki_orbit_create(degrees, n[2], &orbit);
    if (st == VXK_ERR_DATA && !job->finds_axis) { /* The method warns of such a geometry. */
        st = VXK_OK;
        goto done;
    }
    VXKI_TRY(st);
    if (job->finds_axis)
        VXKI_NEW(job->mismatch, 2 * n[0] - 1);
    if (job->finds_axis || (vxki_can_find_axis(&orbit, n[0]) && vxki_ct_has_opposite_rays(job)))
        VXKI_TRY(search_axis(job, s, degrees, &found));
    vxki_orbit_unwind(degrees, &orbit);
    if (checks_angles)
        VXKI_TRY(vxki_ct_judge_angles(job, s->clean, &orbit, &found));
    if (job->finds_axis) {
        job->axis = found;
        job->axis.doubtful = found.doubtful || job->angle_fault;
        VXKI_TRY(vxki_ct_place_axis(job, found.column));
    }
    if (job->finds_axis && !job->angle_fault)
        warn_of_axis(job);
    else if (!job->angle_fault)
        warn_of_given_axis(job, &found);
done:
    vxki_orbit_release(&orbit);
    free(degrees);
    return st;
}

vxk_status vxki_ct_survey(vxk_ct_job *job)
{
    const bool checks_angles = !job->opts.trust_angles && vxki_ct_only_turns(job);
    const bool surveys_orbit = checks_angles || job->finds_axis;
    if (!job->from_counts && !surveys_orbit)
        return VXK_OK;
    vxk_status st;
    survey s = {0};
    const int64_t views = job->stack.size[2];
    choose_rows(job, &s);
    VXKI_TRY(vxki_create_raw(NULL, &job->projections, s.count, views, &s.raw));
    VXKI_TRY(vxki_frames_gather(&job->projections, s.rows, s.raw));
    for (int i = 0; i < VXKI_CT_FIELDS; i++)
        if (job->fields.of[i])
            VXKI_TRY(gather_field(job, &s, job->fields.of[i], &s.fields.of[i]));
    if (job->from_counts)
        VXKI_TRY(judge_counts(job, &s));

    const bool measures_drift = job->from_counts && !job->drift && !job->opts.keep_drift;
    const vxki_raw_part part = {.pixels = s.raw, .fields = &s.fields, .wanted = {0, views}};
    if (measures_drift || surveys_orbit)
        VXKI_TRY(vxki_ct_clean(job, &part, NULL, &s.clean));
    if (measures_drift)
        VXKI_TRY(measure_drift(job, &s));
    if (surveys_orbit)
        VXKI_TRY(survey_orbit(job, &s, checks_angles));
done:
    vxki_ct_release_fields(&s.fields);
    vxk_image_release(s.clean);
    vxk_image_release(s.raw);
    return st;
}
