/* A job's orbit, detector and grid, from what a lab's user knows. */
#include "job.h"

static const double ON_A_ROW = 1e-4; /* Rows. A slice this near to one needs no other. */

static bool is_length(double value)
{
    return isfinite(value) && value >= 0;
}

static vxk_status check_options(const vxk_ct_opts *o)
{
    vxk_status st = VXK_OK;
    const int angle_sources = (o->angles != NULL) + (o->angle_step != 0) + (o->arc != 0);
    const bool has_distances = o->source_to_axis != 0 || o->source_to_detector != 0;
    VXKI_REQUIRE(
        !o->scan || !(angle_sources || o->first_angle != 0 || has_distances || o->tilt != 0),
        VXK_ERR_ARG, "the geometry has its own angles, distances and tilt; give it or them");
    VXKI_REQUIRE(
        o->scan || angle_sources, VXK_ERR_ARG,
        "the views' angles are not known; give a list of them (--angles), the step between "
        "views (--angle-step), or the arc that the views divide evenly (--arc 180)");
    VXKI_REQUIRE(angle_sources <= 1 && !(o->angles && o->first_angle != 0), VXK_ERR_ARG,
                 "the angles are given twice; take a list (or the file's own), or else a first "
                 "angle with a step or an arc");
    VXKI_REQUIRE(!has_distances || (is_length(o->source_to_detector) && o->source_to_axis > 0 &&
                                    o->source_to_detector >= o->source_to_axis),
                 VXK_ERR_ARG,
                 "the source is %g mm from the axis and %g mm from the detector; give both, with "
                 "the detector no nearer than the axis",
                 o->source_to_axis, o->source_to_detector);
    VXKI_REQUIRE(is_length(o->pitch[0]) && is_length(o->pitch[1]), VXK_ERR_ARG,
                 "the pitch is %g by %g; give lengths above 0", o->pitch[0], o->pitch[1]);
    VXKI_REQUIRE(fabs(o->tilt) < 45, VXK_ERR_ARG, "the tilt is %g; give less than 45 degrees",
                 o->tilt);
    for (int a = 0; a < 3; a++) {
        VXKI_REQUIRE(o->size[a] >= 0 && is_length(o->voxel[a]), VXK_ERR_ARG,
                     "the grid has %" PRId64 " voxels of %g mm along an axis; give both above 0",
                     o->size[a], o->voxel[a]);
        VXKI_REQUIRE(!o->grid || !(o->size[a] || o->voxel[a] != 0 || o->across), VXK_ERR_ARG,
                     "a whole grid is given, so it takes no size, voxel or turn across the axis");
    }
done:
    return st;
}

static vxk_status create_scan(vxk_ct_job *job)
{
    vxk_status st;
    const vxk_ct_opts *o = &job->opts;
    const int64_t count = job->stack.size[2];
    const int64_t given = o->scan ? vxk_scan_count(o->scan) : o->angles ? o->angle_count : count;
    vxk_scan_view *views = NULL;
    double *degrees = NULL;
    vxki_orbit orbit = {0};
    VXKI_REQUIRE(given == count, VXK_ERR_ARG,
                 "there are %" PRId64 " angles for %" PRId64 " views (of %" PRId64 " x %" PRId64
                 " pixels); give one for each, and keep flats and darks out of the views",
                 given, count, job->stack.size[0], job->stack.size[1]);
    VXKI_NEW(views, count);
    VXKI_NEW(degrees, count);
    const double step = o->angle_step != 0 ? o->angle_step : o->arc / (double)count;
    for (int64_t i = 0; i < count; i++) {
        const double angle = o->angles ? o->angles[i] : o->first_angle + (double)i * step;
        const vxk_scan_view own = {.sid = o->source_to_axis,
                                   .sdd = o->source_to_detector,
                                   .gantry_angle = angle,
                                   .in_plane_angle = o->tilt};
        views[i] = o->scan ? vxk_scan_views(o->scan)[i] : own;
        degrees[i] = views[i].gantry_angle;
    }
    if (!o->scan) /* A whole geometry may move in other ways, and its methods judge it. */
        VXKI_TRY(vxki_orbit_create(degrees, count, &orbit));
    const vxk_scan_opts shape = {
        .struct_size = sizeof shape,
        .detector_radius = vxk_scan_detector_radius(o->scan),
        .pixel_pitch = {vxk_scan_pixel_pitch(o->scan, 0), vxk_scan_pixel_pitch(o->scan, 1)}};
    st = vxk_scan_create(views, count, &shape, &job->scan);
done:
    vxki_orbit_release(&orbit);
    free(degrees);
    free(views);
    return st;
}

/* Whether only the gantry turns, about a detector that faces the source squarely. */
static bool is_plain_orbit(const vxk_scan *scan)
{
    for (int64_t i = 0; i < vxk_scan_count(scan); i++) {
        const vxk_scan_view *v = &vxk_scan_views(scan)[i];
        if (v->out_of_plane_angle != 0 || v->in_plane_angle != 0 || v->sdd < 0 ||
            v->detector_offset[0] != 0 || v->detector_offset[1] != 0 || v->source_offset[0] != 0 ||
            v->source_offset[1] != 0)
            return false;
    }
    return true;
}

static double middle_of(int64_t count, double spacing)
{
    return vxki_half_span(count) * spacing;
}

static void centre_detector(vxk_ct_job *job)
{
    const double *pitch = job->opts.pitch, *own = job->stack.geometry.spacing;
    const double across = pitch[0] > 0 ? pitch[0] : own[0];
    const double along = pitch[1] > 0 ? pitch[1] : pitch[0] > 0 ? pitch[0] : own[1];
    job->stack.geometry = (vxk_geometry){
        .origin = {-middle_of(job->stack.size[0], across), -middle_of(job->stack.size[1], along)},
        .spacing = {across, along, 1},
        .direction = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
}

/* Where the isocentre's shadow falls in the first view. */
static double axis_column(const vxk_ct_job *job)
{
    const vxk_geometry *g = &job->stack.geometry;
    double matrix[3][4];
    vxk_scan_view_matrix(vxk_scan_views(job->scan), matrix);
    const double u = matrix[0][3] / matrix[2][3] - g->origin[0];
    const double v = matrix[1][3] / matrix[2][3] - g->origin[1];
    const double(*d)[3] = g->direction;
    return (u * d[1][1] - v * d[0][1]) / (d[0][0] * d[1][1] - d[0][1] * d[1][0]) / g->spacing[0];
}

vxk_status vxki_ct_place_axis(vxk_ct_job *job, double column)
{
    vxk_geometry *g = &job->stack.geometry;
    const int64_t last = job->stack.size[0] - 1;
    if (!(column >= 0 && column <= (double)last))
        return vxki_fail(
            VXK_ERR_ARG,
            "the axis is at column %g, off the detector, whose columns are 0 to %" PRId64
            "; count it from the first column, and not from the middle",
            column, last);
    const double shift = (axis_column(job) - column) * g->spacing[0];
    for (int a = 0; a < 2; a++)
        g->origin[a] += shift * g->direction[a][0];
    job->axis.column = column;
    return VXK_OK;
}

/* The least and the greatest height of the source: the ends of a helix. */
static void find_heights(const vxk_scan *scan, double heights[2])
{
    heights[0] = INFINITY;
    heights[1] = -INFINITY;
    for (int64_t i = 0; i < vxk_scan_count(scan); i++) {
        heights[0] = fmin(heights[0], vxk_scan_views(scan)[i].source_offset[1]);
        heights[1] = fmax(heights[1], vxk_scan_views(scan)[i].source_offset[1]);
    }
}

static vxk_image_desc default_grid(const vxk_ct_job *job)
{
    static const double upright[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    static const double across[3][3] = {{1, 0, 0}, {0, 0, 1}, {0, -1, 0}};
    const vxk_ct_opts *o = &job->opts;
    const vxk_scan_view *view = vxk_scan_views(job->scan);
    const double shrink = view->sdd != 0 ? view->sid / view->sdd : 1;
    double heights[2];
    find_heights(job->scan, heights);
    vxk_image_desc grid = {.type = VXK_F32};
    memcpy(grid.geometry.direction, o->across ? across : upright, sizeof upright);
    for (int a = 0; a < 3; a++) {
        const int side = a == (o->across ? 2 : 1); /* Of the detector: its columns or its rows. */
        const double pixel = job->stack.geometry.spacing[side] * shrink;
        const double travel = side ? heights[1] - heights[0] : 0;
        const double voxel = o->voxel[a] > 0 ? o->voxel[a] : pixel;
        const double fitting = round(((double)job->stack.size[side] * pixel + travel) / voxel);
        grid.geometry.spacing[a] = voxel;
        grid.size[a] = o->size[a] ? o->size[a] : (int64_t)fmin(fmax(fitting, 1), 1e15);
    }
    grid.geometry = vxk_geometry_centred(&grid, 3);
    grid.geometry.origin[1] += (heights[0] + heights[1]) / 2;
    return grid;
}

static vxk_status settle_volume(vxk_ct_job *job)
{
    vxk_status st;
    vxk_image *empty = NULL;
    vxk_image_desc grid = job->opts.grid ? *job->opts.grid : default_grid(job);
    grid.type = VXK_F32;
    for (int a = 0; a < 3; a++)
        VXKI_REQUIRE(grid.size[a] <= VXK_SCAN_MAX_AXIS, VXK_ERR_ARG,
                     "the volume would be %" PRId64 " voxels of %g mm long, but can be at most %d",
                     grid.size[a], grid.geometry.spacing[a], VXK_SCAN_MAX_AXIS);
    VXKI_TRY(vxk_image_create(NULL, &grid, &empty));
    job->volume = vxk_image_describe(empty);
done:
    vxk_image_release(empty);
    return st;
}

vxk_status vxki_ct_settle_geometry(vxk_ct_job *job)
{
    vxk_status st;
    const vxk_ct_opts *o = &job->opts;
    job->stack = job->projections.given.desc;
    job->stack.type = VXK_F32;
    const int64_t *n = job->stack.size;
    VXKI_REQUIRE(n[2] > 1, VXK_ERR_ARG,
                 "the projections are one view of %" PRId64 " x %" PRId64
                 " pixels; give a stack or a folder of views, and a sinogram as views of one row",
                 n[0], n[1]);
    VXKI_TRY(check_options(o));
    VXKI_REQUIRE(VXKI_MAX(n[0], n[1]) <= VXK_SCAN_MAX_AXIS && n[2] <= VXK_SCAN_MAX_VIEWS,
                 VXK_ERR_ARG,
                 "there are %" PRId64 " views of %" PRId64 " x %" PRId64
                 " pixels, but the most are %d, with sides of %d",
                 n[2], n[0], n[1], VXK_SCAN_MAX_VIEWS, VXK_SCAN_MAX_AXIS);
    VXKI_TRY(create_scan(job));

    /* ASTRA's vectors place the detector, and give it a pitch if it has none. */
    double *spacing = job->stack.geometry.spacing;
    const bool has_vectors = vxk_scan_pixel_pitch(o->scan, 0) > 0;
    if (has_vectors && spacing[0] == 1 && spacing[1] == 1)
        memcpy(spacing, job->scan->pitch, sizeof job->scan->pitch);

    /* A file without a geometry has its origin in a corner. */
    const double *origin = job->stack.geometry.origin;
    const bool has_pitch = o->pitch[0] > 0 || o->pitch[1] > 0;
    const bool lacks_place = has_pitch || (origin[0] == 0 && origin[1] == 0);
    const bool axis_is_open = !o->scan || (lacks_place && !has_vectors && is_plain_orbit(o->scan));
    if (axis_is_open || has_pitch || has_vectors)
        centre_detector(job);
    job->finds_axis = axis_is_open && !o->axis_given;
    job->axis.column = axis_column(job);
    if (o->axis_given)
        VXKI_TRY(vxki_ct_place_axis(job, o->axis));
    st = settle_volume(job);
done:
    return st;
}

int vxki_ct_axis_along_rows(const vxk_ct_job *job)
{
    const double(*detector)[3] = job->stack.geometry.direction;
    const double *heights = job->volume.geometry.direction[1];
    const bool rows_are_level = vxk_scan_views(job->scan)->sdd == 0 && is_plain_orbit(job->scan) &&
                                detector[0][1] == 0 && detector[1][0] == 0;
    for (int a = 0; rows_are_level && a < 3; a++)
        if (heights[(a + 1) % 3] == 0 && heights[(a + 2) % 3] == 0)
            return a;
    return -1;
}

static double row_of(const vxk_ct_job *job, int64_t slice)
{
    const vxk_geometry *grid = &job->volume.geometry, *detector = &job->stack.geometry;
    const int a = job->band_axis;
    const double y = grid->origin[1] + (double)slice * grid->spacing[a] * grid->direction[1][a];
    const double row =
        (y - detector->origin[1]) / (detector->spacing[1] * detector->direction[1][1]);
    return fmin(fmax(row, 0), (double)(job->stack.size[1] - 1));
}

vxki_extent vxki_ct_rows_of(const vxk_ct_job *job, vxki_extent slices)
{
    const double one = row_of(job, slices.first), other = row_of(job, vxki_extent_end(slices) - 1);
    const int64_t first = (int64_t)floor(fmin(one, other) + ON_A_ROW);
    return (vxki_extent){first, (int64_t)ceil(fmax(one, other) - ON_A_ROW) - first + 1};
}
