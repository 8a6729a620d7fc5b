/* Which checks of the angles suit a job, and what its user is told. */
#include "../job.h"
#include "angles.h"

#include <stdio.h>

/* Off the source's plane, a cone's opposite rays cross different parts of the object. */
static const double WIDEST_CONE_DEGREES = 2;
static const double MOST_LEAN = 0.01; /* Of the width: how far a tilt may move the axis. */

bool vxki_ct_only_turns(const vxk_ct_job *job)
{
    const vxk_scan_view *views = vxk_scan_views(job->scan), *first = views;
    for (const vxk_scan_view *v = views; v < views + vxk_scan_count(job->scan); v++) {
        bool is_alike = v->sid == first->sid && v->sdd == first->sdd &&
                        v->out_of_plane_angle == 0 && v->in_plane_angle == first->in_plane_angle;
        for (int a = 0; a < 2; a++)
            is_alike = is_alike && v->source_offset[a] == first->source_offset[a] &&
                       v->detector_offset[a] == first->detector_offset[a];
        if (!is_alike)
            return false;
    }
    return job->stack.geometry.direction[0][1] == 0 && fabs(first->in_plane_angle) < 45;
}

bool vxki_ct_has_opposite_rays(const vxk_ct_job *job)
{
    const vxk_scan_view *view = vxk_scan_views(job->scan);
    const vxk_geometry *g = &job->stack.geometry;
    const double middle_row = (double)job->rows.first + vxki_half_span(job->rows.count);
    const double height = g->origin[1] + middle_row * g->spacing[1] * g->direction[1][1] +
                          view->detector_offset[1] - view->source_offset[1];
    return view->sdd == 0 || (vxk_scan_detector_radius(job->scan) == 0 && g->direction[0][0] > 0 &&
                              fabs(height) < view->sdd * tan(vxki_radians(WIDEST_CONE_DEGREES)));
}

static bool leans_too_far(const vxk_ct_job *job, const vxk_axis *found)
{
    const double *pitch = job->stack.geometry.spacing;
    const double tilt = found->tilted ? found->tilt : vxk_scan_views(job->scan)->in_plane_angle;
    return fabs(tan(vxki_radians(tilt))) * vxki_half_span(job->stack.size[1]) * pitch[1] >
           MOST_LEAN * (double)job->stack.size[0] * pitch[0];
}

static void warn_of_link(const vxki_angle_finding *f)
{
    char more[48] = "";
    if (f->count > 1)
        snprintf(more, sizeof more, ", and so do %" PRId64 " more pairs", f->count - 1);
    const bool jumps = f->fault == VXK_ANGLES_JUMP;
    vxk_log(VXK_LOG_WARNINGS,
            "the angles do not match the views: views %d and %d (from 0) differ much %s than their "
            "angles say%s. %s",
            f->views[0], f->views[1], jumps ? "more" : "less", more,
            jumps ? "A view may be missing, misplaced or spoilt, or the object may have slipped"
                  : "A view may have been stored twice, or the stage may have stalled");
}

static void warn_of_arc(const vxki_angle_finding *f, const vxki_orbit *orbit)
{
    const double arc = orbit->span + orbit->step;
    if (f->half_turn > 0)
        vxk_log(VXK_LOG_WARNINGS,
                "the angles do not match the views: those that mirror each other are %.1f degrees "
                "apart, and not 180. So the arc seems to be about %.0f degrees, and not %.4g",
                f->half_turn, arc * 180 / f->half_turn, arc);
    else
        vxk_log(
            VXK_LOG_WARNINGS,
            "the angles do not match the views: those 180 degrees apart do not mirror each "
            "other. The arc may be less than the %.4g degrees given, or the object may have moved",
            arc);
}

static void warn(const vxki_angle_finding *f, const vxki_orbit *orbit)
{
    if (f->fault == VXK_ANGLES_DISORDERED)
        vxk_log(
            VXK_LOG_WARNINGS,
            "the angles do not match the views: views at neighbouring angles do not follow each "
            "other. Check the order of both; an interlaced or golden-angle scan needs each "
            "view's own angle");
    else if (f->fault == VXK_ANGLES_JUMP || f->fault == VXK_ANGLES_STALL)
        warn_of_link(f);
    else if (f->fault == VXK_ANGLES_WRONG_ARC)
        warn_of_arc(f, orbit);
    else if (f->fault == VXK_ANGLES_REVERSED)
        vxk_log(VXK_LOG_WARNINGS, "the orbit seems to turn the other way: opposite rays match "
                                  "better so; change the sign of the angles, as in --arc -360");
}

vxk_status vxki_ct_judge_angles(vxk_ct_job *job, const vxk_image *rows, const vxki_orbit *orbit,
                                const vxk_axis *found)
{
    vxk_status st;
    vxk_mapping map = {0};
    vxki_profiles binned = {0};
    vxki_angle_finding finding = {0};
    const bool is_found = found->confidence > 0 && !found->doubtful;
    const double axis = is_found ? found->column : job->finds_axis ? NAN : job->axis.column;
    const double source_distance = vxk_scan_views(job->scan)->sdd / job->stack.geometry.spacing[0];
    VXKI_TRY(vxk_image_map(rows, VXK_READ, &map));
    VXKI_TRY(vxki_bin_views(&map, vxki_size(rows), orbit, &binned));
    VXKI_TRY(vxki_check_order(&binned, orbit, &finding));
    if (!finding.fault && vxki_ct_has_opposite_rays(job) && !leans_too_far(job, found))
        VXKI_TRY(vxki_check_arc(&binned, orbit, axis, source_distance, &finding));
    const bool is_unexplained = finding.fault == VXK_ANGLES_WRONG_ARC && finding.half_turn == 0;
    if (found->reversed && (!finding.fault || is_unexplained))
        finding.fault = VXK_ANGLES_REVERSED;
    job->angle_fault = finding.fault;
    warn(&finding, orbit);
done:
    free(binned.values);
    vxk_image_unmap(&map);
    return st;
}
