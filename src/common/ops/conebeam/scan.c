/* The scan object, and the geometry of one view. */
#include "scan.h"

#include <inttypes.h>
#include <math.h>

static const double LEAST_AREA = 1e-3; /* A slice with less lies edge-on to the detector. */
static const double PITCH_TOLERANCE = 1e-4, DIRECTION_TOLERANCE = 1e-6;
/* Of a cylindrical detector: along its arc, and of its rays to the central one and to its normal.
 */
static const double WIDEST_DEGREES = 60;

static vxk_status check_view(const vxk_scan_view *view, int64_t index, const vxk_scan_view *first)
{
    /* The sum is finite only if every term is. */
    const double sum = view->sid + view->sdd + view->gantry_angle + view->out_of_plane_angle +
                       view->in_plane_angle + view->detector_offset[0] + view->detector_offset[1] +
                       view->source_offset[0] + view->source_offset[1];
    if (!isfinite(sum))
        return vxki_fail(VXK_ERR_ARG, "view %" PRId64 " has a value that is not finite", index);
    if (view->sdd != 0 && view->sid == 0)
        return vxki_fail(VXK_ERR_ARG,
                         "view %" PRId64 " has a source-to-isocentre distance of 0; a cone beam "
                         "needs its source away from the isocentre",
                         index);
    if (view->sdd != 0 && (view->sdd < 0) != (view->sid < 0))
        return vxki_fail(
            VXK_ERR_ARG,
            "view %" PRId64
            " has a source-to-detector distance of %g and a source-to-isocentre distance of %g, "
            "which puts the detector behind the source; give both the same sign",
            index, view->sdd, view->sid);
    if ((view->sdd == 0) != (first->sdd == 0))
        return vxki_fail(VXK_ERR_ARG,
                         "view %" PRId64 " has a source-to-detector distance of %g, and view 0 of "
                         "%g; a scan cannot mix cone-beam and parallel views",
                         index, view->sdd, first->sdd);
    return VXK_OK;
}

vxk_status vxki_check_new_scan(const void *views, int64_t count, vxk_scan **scan)
{
    vxk_status st = VXK_OK;
    VXKI_REQUIRE(scan, VXK_ERR_ARG, "the place for the new scan is NULL");
    *scan = NULL;
    VXKI_REQUIRE(count >= 1 && count <= VXK_SCAN_MAX_VIEWS, VXK_ERR_ARG,
                 "a scan has from 1 to %d views, not %" PRId64, VXK_SCAN_MAX_VIEWS, count);
    VXKI_REQUIRE(views, VXK_ERR_ARG, "the views of the new scan are NULL");
done:
    return st;
}

/* With an `arc`, `views` is the first view of an orbit. */
static vxk_status create(const vxk_scan_view *views, int64_t count, const double *arc,
                         const vxk_scan_opts *opts, vxk_scan **scan)
{
    vxk_status st;
    vxk_scan_opts o;
    vxk_scan *s = NULL;
    VXKI_TRY(vxki_check_new_scan(views, count, scan));
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_REQUIRE(isfinite(o.detector_radius) && o.detector_radius >= 0, VXK_ERR_ARG,
                 "the detector's radius is %g; use a value above 0, or 0 for a flat one",
                 o.detector_radius);
    const double *pitch = o.pixel_pitch;
    VXKI_REQUIRE((pitch[0] == 0 && pitch[1] == 0) ||
                     (isfinite(pitch[0] + pitch[1]) && pitch[0] > 0 && pitch[1] > 0),
                 VXK_ERR_ARG, "the pixel pitch is %g x %g; give both above 0, or neither", pitch[0],
                 pitch[1]);

    s = malloc(sizeof *s + (size_t)count * sizeof *views);
    VXKI_REQUIRE(s, VXK_ERR_MEMORY, "out of host memory for %" PRId64 " views", count);
    s->count = count;
    s->detector_radius = o.detector_radius;
    memcpy(s->pitch, pitch, sizeof s->pitch);
    for (int64_t i = 0; i < count; i++) {
        s->views[i] = views[arc ? 0 : i];
        if (arc)
            s->views[i].gantry_angle += (double)i * *arc / (double)count;
        VXKI_TRY(check_view(&s->views[i], i, views));
    }
    *scan = s;
    s = NULL;
done:
    free(s);
    return st;
}

vxk_status vxk_scan_create(const vxk_scan_view *views, int64_t count, const vxk_scan_opts *opts,
                           vxk_scan **scan)
{
    return create(views, count, NULL, opts, scan);
}

vxk_status vxk_scan_create_orbit(const vxk_scan_view *first, int64_t count, double arc,
                                 const vxk_scan_opts *opts, vxk_scan **scan)
{
    return create(first, count, &arc, opts, scan);
}

void vxk_scan_release(vxk_scan *scan)
{
    free(scan);
}

int64_t vxk_scan_count(const vxk_scan *scan)
{
    return scan ? scan->count : 0;
}

const vxk_scan_view *vxk_scan_views(const vxk_scan *scan)
{
    return scan ? scan->views : NULL;
}

double vxk_scan_detector_radius(const vxk_scan *scan)
{
    return scan ? scan->detector_radius : 0;
}

double vxk_scan_pixel_pitch(const vxk_scan *scan, int32_t axis)
{
    return scan && (axis == 0 || axis == 1) ? scan->pitch[axis] : 0;
}

static vxk_transform turn_about(int axis, double degrees)
{
    const double angle = vxki_radians(fmod(degrees, 360));
    const int p = (axis + 1) % 3, q = (axis + 2) % 3;
    vxk_transform turn = vxk_transform_identity();
    turn.m[p][p] = turn.m[q][q] = cos(angle);
    turn.m[q][p] = sin(angle);
    turn.m[p][q] = -sin(angle);
    return turn;
}

vxk_transform vxki_view_frame(const vxk_scan_view *view)
{
    const vxk_transform gantry = turn_about(1, -view->gantry_angle);
    const vxk_transform out_of_plane = turn_about(0, -view->out_of_plane_angle);
    const vxk_transform in_plane = turn_about(2, -view->in_plane_angle);
    const vxk_transform tilted = vxk_transform_compose(&out_of_plane, &gantry);
    return vxk_transform_compose(&in_plane, &tilted);
}

void vxk_scan_view_matrix(const vxk_scan_view *view, double matrix[3][4])
{
    const vxk_transform frame = vxki_view_frame(view);
    const bool parallel = view->sdd == 0;
    const double scale = parallel ? 1 : -view->sdd;
    /* The last row gives w: z' - sid in a cone beam, and 1 for parallel rays. */
    for (int c = 0; c < 3; c++)
        matrix[2][c] = parallel ? 0 : frame.m[2][c];
    matrix[2][3] = parallel ? 1 : -view->sid;
    for (int r = 0; r < 2; r++) {
        const double about_source[4] = {frame.m[r][0], frame.m[r][1], frame.m[r][2],
                                        -view->source_offset[r]};
        const double shift = view->source_offset[r] - view->detector_offset[r];
        for (int c = 0; c < 4; c++)
            matrix[r][c] = scale * about_source[c] + shift * matrix[2][c];
    }
}

vxki_ray vxki_view_ray(const vxk_scan_view *view, const vxk_transform *frame, double u, double v)
{
    const double x = u + view->detector_offset[0], y = v + view->detector_offset[1];
    const double *source = view->source_offset;
    vxki_ray primed = {.point = {x, y, 0}, .direction = {0, 0, -1}}, ray;
    if (view->sdd != 0)
        primed =
            (vxki_ray){.point = {source[0], source[1], view->sid},
                       .direction = {(x - source[0]) / view->sdd, (y - source[1]) / view->sdd, -1}};
    /* Back to the world, by the transpose of the frame. */
    for (int c = 0; c < 3; c++) {
        const double column[3] = {frame->m[0][c], frame->m[1][c], frame->m[2][c]};
        ray.point[c] = vxki_dot(column, primed.point);
        ray.direction[c] = vxki_dot(column, primed.direction);
    }
    return ray;
}

void vxki_flatten_point(const vxk_scan *scan, const vxk_scan_view *view, double uv[2])
{
    const double radius = scan->detector_radius;
    if (radius == 0)
        return;
    const double angle = (uv[0] + view->detector_offset[0]) / radius;
    const double place[2] = {radius * sin(angle), uv[1] + view->detector_offset[1]};
    const double scale = view->sdd / (view->sdd - 2 * radius * pow(sin(angle / 2), 2));
    for (int r = 0; r < 2; r++)
        uv[r] = view->source_offset[r] + scale * (place[r] - view->source_offset[r]) -
                view->detector_offset[r];
}

static vxk_status check_pitch(const char *caller, const vxk_scan *scan, const vxk_geometry *stack)
{
    vxk_status st = VXK_OK;
    for (int a = 0; a < 2 && scan->pitch[0] > 0; a++) {
        VXKI_REQUIRE(fabs(stack->spacing[a] / scan->pitch[a] - 1) <= PITCH_TOLERANCE, VXK_ERR_ARG,
                     "%s: the geometry has pixels of %g x %g, but the projections have "
                     "%g x %g; give the projections that pitch, centred",
                     caller, scan->pitch[0], scan->pitch[1], stack->spacing[0], stack->spacing[1]);
        VXKI_REQUIRE(stack->direction[a][a] > 1 - DIRECTION_TOLERANCE, VXK_ERR_ARG,
                     "%s: the geometry gives the directions of the pixels, but the "
                     "projections have a direction matrix that turns or flips them too",
                     caller);
    }
done:
    return st;
}

/* `u` is at a side of the detector. */
static vxk_status check_curved_view(const char *caller, const vxk_scan *scan, int64_t index,
                                    double u)
{
    vxk_status st = VXK_OK;
    const vxk_scan_view *view = &scan->views[index];
    const double radius = scan->detector_radius, arc = (u + view->detector_offset[0]) / radius;
    VXKI_REQUIRE(view->sdd > 0, VXK_ERR_UNSUPPORTED,
                 "%s: a cylindrical detector needs a cone beam with distances above 0, but view "
                 "%" PRId64 " has a source-to-detector distance of %g",
                 caller, index, view->sdd);
    const double fan =
        atan2(radius * sin(arc) - view->source_offset[0], view->sdd - radius * (1 - cos(arc)));
    const double widest = fmax(fmax(fabs(arc), fabs(fan)), fabs(arc - fan)) * (180 / VXKI_PI);
    VXKI_REQUIRE(widest <= WIDEST_DEGREES, VXK_ERR_UNSUPPORTED,
                 "%s: in view %" PRId64 " the cylindrical detector, of radius %g mm, reaches %.1f "
                 "degrees from its middle, but the limit is %g; check the radius and the pitch",
                 caller, index, radius, widest, WIDEST_DEGREES);
done:
    return st;
}

static vxk_status check_cylinder(const char *caller, const vxk_scan *scan,
                                 const vxk_image_desc *stack, const int64_t *views)
{
    vxk_status st = VXK_OK;
    const double(*d)[3] = stack->geometry.direction;
    VXKI_REQUIRE(fmin(fabs(d[0][1]) + fabs(d[1][0]), fabs(d[0][0]) + fabs(d[1][1])) <
                     DIRECTION_TOLERANCE,
                 VXK_ERR_UNSUPPORTED,
                 "%s: the direction matrix of the projections lays their pixels askew on the "
                 "cylindrical detector; their x and y must each run along u or v",
                 caller);
    const int along = fabs(d[0][1]) > fabs(d[0][0]);
    const double step = d[0][along] * stack->geometry.spacing[along];
    /* The kernels look a few pixels past each side. */
    const double sides[2] = {-VXKI_BEND_MARGIN,
                             (double)(stack->size[along] - 1) + VXKI_BEND_MARGIN};
    for (int64_t i = 0; i < 2 * stack->size[2]; i++)
        VXKI_TRY(check_curved_view(caller, scan, views ? views[i / 2] : i / 2,
                                   stack->geometry.origin[0] + sides[i % 2] * step));
done:
    return st;
}

vxk_status vxki_check_stack(const char *caller, const vxk_scan *scan, const vxk_image_desc *stack,
                            const int64_t *views)
{
    vxk_status st = VXK_OK;
    const int64_t slices = stack->size[2];
    const double(*d)[3] = stack->geometry.direction;
    /* Of a unit square of the stack's x and y, on the detector. */
    const double area = fabs(d[0][0] * d[1][1] - d[0][1] * d[1][0]);
    VXKI_REQUIRE(scan, VXK_ERR_ARG, "%s: scan is NULL", caller);
    VXKI_REQUIRE(views || slices == scan->count, VXK_ERR_ARG,
                 "%s: the projections have %" PRId64 " views, but the geometry has %" PRId64
                 "; the counts must match",
                 caller, slices, scan->count);
    VXKI_REQUIRE(slices <= VXK_SCAN_MAX_VIEWS, VXK_ERR_ARG,
                 "%s: the projections have %" PRId64 " views; the limit is %d", caller, slices,
                 VXK_SCAN_MAX_VIEWS);
    for (int64_t i = 0; views && i < slices; i++)
        VXKI_REQUIRE(views[i] >= 0 && views[i] < scan->count, VXK_ERR_ARG,
                     "%s: views[%" PRId64 "] is %" PRId64 "; the scan has views 0 to %" PRId64,
                     caller, i, views[i], scan->count - 1);
    VXKI_REQUIRE(area > LEAST_AREA, VXK_ERR_ARG,
                 "%s: the direction matrix of the projections turns their slices out of the "
                 "detector's plane; their x and y must lie along u and v",
                 caller);
    VXKI_TRY(check_pitch(caller, scan, &stack->geometry));
    if (scan->detector_radius > 0)
        st = check_cylinder(caller, scan, stack, views);
done:
    return st;
}
