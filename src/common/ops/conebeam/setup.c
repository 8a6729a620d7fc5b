/* Turns a scan, a volume and a stack into the kernels' axes and tables, in double precision. */
#include "setup.h"

/* A tilt that moves nothing by more than this many voxels or pixels is rounding in a header. */
static const double NEGLIGIBLE = 1e-4;

static const vxk_scan_view *view_at(const vxk_scan *scan, const int64_t *views, int64_t i)
{
    return &scan->views[views ? views[i] : i];
}

/* Gives each of a, b and c the free axis of the volume that is nearest to its own in the world. */
static void choose_volume_axes(vxki_cone *cone, const vxk_image_desc *volume)
{
    static const int world_axes[3] = {1, 0, 2}; /* The gantry turns about y. */
    const vxk_transform to_world = vxk_geometry_to_transform(&volume->geometry);
    const double(*direction)[3] = volume->geometry.direction;
    bool taken[3] = {false};
    for (int a = 0; a < 3; a++) {
        const double *along = direction[world_axes[a]];
        int best = -1;
        for (int i = 0; i < 3; i++)
            if (!taken[i] && (best < 0 || fabs(along[i]) > fabs(along[best])))
                best = i;
        taken[best] = true;
        cone->axis[a] = best;
        cone->flipped[a] = along[best] < 0;
        cone->size[a] = volume->size[best];
        for (int r = 0; r < 3; r++)
            cone->to_world.m[r][a] = (cone->flipped[a] ? -1 : 1) * to_world.m[r][best];
    }
    double centre[3];
    for (int i = 0; i < 3; i++)
        centre[i] = vxki_half_span(volume->size[i]);
    vxk_transform_point(&to_world, centre, centre);
    for (int r = 0; r < 3; r++)
        cone->to_world.m[r][3] = centre[r];
}

static void choose_detector_axes(vxki_cone *cone, const vxk_image_desc *stack)
{
    const vxk_transform to_detector = vxk_geometry_to_transform(&stack->geometry);
    const double(*direction)[3] = stack->geometry.direction;
    const double turn = vxki_radians(cone->scan->views[0].in_plane_angle);
    /* How far the stack's x and y each run along the rotation axis. */
    const double x_along_axis = sin(turn) * direction[0][0] + cos(turn) * direction[1][0];
    const double y_along_axis = sin(turn) * direction[0][1] + cos(turn) * direction[1][1];
    /* The kernels' columns are the straight lines of a cylinder. */
    cone->transposed = cone->scan->detector_radius > 0
                           ? fabs(direction[1][0]) > fabs(direction[1][1])
                           : fabs(x_along_axis) > fabs(y_along_axis);
    const int v = !cone->transposed, u = cone->transposed;
    cone->pixels[0] = stack->size[v];
    cone->pixels[1] = stack->size[u];
    for (int r = 0; r < 2; r++) {
        const double *row = to_detector.m[r];
        cone->detector.centre[r] = row[3] + row[0] * vxki_half_span(stack->size[0]) +
                                   row[1] * vxki_half_span(stack->size[1]);
        cone->detector.next_row[r] = row[v];
        cone->detector.next_column[r] = row[u];
    }
}

/* A linear function of world points, as one of places about the volume's centre. */
static void pull_back(const vxki_cone *cone, const double world[4], double place[4])
{
    const double(*m)[4] = cone->to_world.m;
    for (int c = 0; c < 4; c++)
        place[c] = world[0] * m[0][c] + world[1] * m[1][c] + world[2] * m[2][c];
    place[3] += world[3];
}

/* The kernels divide by the depth of each voxel, and of points up to one voxel from it. */
static vxk_status check_source(const char *caller, const vxki_cone *cone, const vxk_scan_view *view)
{
    double matrix[3][4], w[4], reach = 0;
    vxk_scan_view_matrix(view, matrix);
    pull_back(cone, matrix[2], w);
    for (int a = 0; a < 3; a++)
        reach += fabs(w[a]) * (vxki_half_span(cone->size[a]) + 1);
    const double clearance = -vxki_source_side(view) * w[3] - reach;
    if (view->sdd == 0 || clearance > 0)
        return VXK_OK;
    return vxki_fail(VXK_ERR_ARG,
                     "%s: the source of view %td is inside the volume, or level with part of it: "
                     "the source is %g mm from the isocentre, and the volume reaches %g mm towards "
                     "it; check the distances, and the volume's size, spacing and origin",
                     caller, view - cone->scan->views, fabs(view->sid),
                     fabs(view->sid) - clearance);
}

vxk_status vxki_check_lengths(const char *caller, const char *role, const int64_t *size, int axes)
{
    for (int a = 0; a < axes; a++)
        if (size[a] > VXK_SCAN_MAX_AXIS)
            return vxki_fail(VXK_ERR_ARG,
                             "%s: the size of the %s along %c is %" PRId64 "; the limit is %d",
                             caller, role, "xyz"[a], size[a], VXK_SCAN_MAX_AXIS);
    return VXK_OK;
}

vxk_status vxki_detector_init(const char *caller, vxki_cone *cone, const vxk_scan *scan,
                              const vxk_image_desc *stack, const int64_t *views)
{
    vxk_status st;
    VXKI_TRY(vxki_check_stack(caller, scan, stack, views));
    VXKI_TRY(vxki_check_lengths(caller, "projections", stack->size, 2));
    *cone = (vxki_cone){.scan = scan};
    choose_detector_axes(cone, stack);
done:
    return st;
}

vxk_status vxki_cone_init(const char *caller, vxki_cone *cone, const vxk_scan *scan,
                          const vxk_image_desc *volume, const vxk_image_desc *stack,
                          const int64_t *views)
{
    vxk_status st;
    VXKI_TRY(vxki_detector_init(caller, cone, scan, stack, views));
    VXKI_TRY(vxki_check_lengths(caller, "volume", volume->size, 3));
    choose_volume_axes(cone, volume);
    for (int64_t i = 0; i < stack->size[2]; i++)
        VXKI_TRY(check_source(caller, cone, view_at(scan, views, i)));
done:
    return st;
}

void vxki_cone_pad(vxki_cone *cone)
{
    cone->margin = CONE_RIM;
    for (int a = 0; a < 3; a++)
        cone->size[a] += 2 * CONE_RIM;
}

cone_box vxki_volume_box(const vxki_cone *cone, const vxk_image *volume)
{
    const vxk_layout layout = vxki_layout(volume);
    const long steps[3] = {1, layout.row, layout.slice};
    cone_box box = {.offset = layout.offset};
    for (int a = 0; a < 3; a++) {
        box.size[a] = (int)vxki_size(volume)[cone->axis[a]];
        box.step[a] = steps[cone->axis[a]];
        if (cone->flipped[a]) {
            box.offset += (box.size[a] - 1) * box.step[a];
            box.step[a] = -box.step[a];
        }
    }
    return box;
}

cone_box vxki_stack_box(const vxki_cone *cone, const vxk_image *stack, int64_t first, int64_t count)
{
    const vxk_layout l = vxki_layout(stack);
    return (cone_box){.offset = l.offset + first * l.slice,
                      .step = {cone->transposed ? 1 : l.row, cone->transposed ? l.row : 1, l.slice},
                      .size = {(int)cone->pixels[0], (int)cone->pixels[1], (int)count}};
}

void vxki_cone_rays(const vxki_cone *cone, const vxk_scan_view *view, vxki_ray rays[3])
{
    const vxk_transform frame = vxki_view_frame(view);
    const double u = cone->detector.centre[0], v = cone->detector.centre[1];
    const double *row = cone->detector.next_row, *column = cone->detector.next_column;
    rays[0] = vxki_view_ray(view, &frame, u, v);
    rays[1] = vxki_view_ray(view, &frame, u + row[0], v + row[1]);
    rays[2] = vxki_view_ray(view, &frame, u + column[0], v + column[1]);
}

/* Where the ray of a pixel meets the flat detector. */
static void flat_point(const vxki_cone *cone, const vxk_scan_view *view, double row, double column,
                       double uv[2])
{
    const vxki_detector *detector = &cone->detector;
    for (int r = 0; r < 2; r++)
        uv[r] =
            detector->centre[r] + row * detector->next_row[r] + column * detector->next_column[r];
    vxki_flatten_point(cone->scan, view, uv);
}

vxki_ray vxki_pixel_ray(const vxki_cone *cone, const vxk_scan_view *view,
                        const vxk_transform *frame, double row, double column)
{
    double uv[2];
    flat_point(cone, view, row, column, uv);
    return vxki_view_ray(view, frame, uv[0], uv[1]);
}

static double flat_column(const vxki_cone *cone, const vxk_scan_view *view, double column)
{
    double uv[2];
    flat_point(cone, view, 0, column, uv);
    return (uv[0] - cone->detector.centre[0]) / cone->detector.next_column[0];
}

vxki_pixel_box vxki_flat_extent(const vxki_cone *cone, const vxk_scan_view *view)
{
    const double rows = vxki_half_span(cone->pixels[0]), columns = vxki_half_span(cone->pixels[1]);
    vxki_pixel_box box = {.rows = {-rows, rows}, .columns = {-columns, columns}};
    for (int corner = 0; corner < 4 && cone->scan->detector_radius > 0; corner++) {
        const int side = corner / 2;
        const double column = side ? columns : -columns;
        double uv[2];
        flat_point(cone, view, corner % 2 ? rows : -rows, column, uv);
        const double row = (uv[1] - cone->detector.centre[1]) / cone->detector.next_row[1];
        box.rows[0] = fmin(box.rows[0], row);
        box.rows[1] = fmax(box.rows[1], row);
        box.columns[side] = flat_column(cone, view, column);
    }
    return box;
}

cone_bend vxki_bend_of(const vxki_cone *cone, const vxk_scan_view *view)
{
    if (cone->scan->detector_radius == 0)
        return (cone_bend){0};
    const vxki_detector *detector = &cone->detector;
    const double level = view->source_offset[1] - view->detector_offset[1] - detector->centre[1];
    const double beyond = vxki_half_span(cone->pixels[1]) + VXKI_BEND_MARGIN;
    return (cone_bend){.radius = (float)cone->scan->detector_radius,
                       .sdd = (float)view->sdd,
                       .centre = (float)(detector->centre[0] + view->detector_offset[0]),
                       .pitch = (float)detector->next_column[0],
                       .source = (float)view->source_offset[0],
                       .level = (float)(level / detector->next_row[1]),
                       .first = (float)flat_column(cone, view, -beyond),
                       .last = (float)flat_column(cone, view, beyond)};
}

/* Makes the rays of an upright column exactly coplanar. */
static void straighten_fan(const vxki_cone *cone, cone_fan *fan)
{
    const double rows = (double)cone->pixels[0];
    const double depth = (double)VXKI_MAX(cone->size[1], cone->size[2]) /
                         hypotf(fan->direction[0][1], fan->direction[0][2]);
    for (int a = 1; a < 3; a++)
        if (rows * (fabsf(fan->point[1][a]) + depth * fabsf(fan->direction[1][a])) < NEGLIGIBLE)
            fan->point[1][a] = fan->direction[1][a] = 0;
}

static bool is_coplanar(const cone_fan *fan)
{
    return fan->point[1][1] == 0 && fan->point[1][2] == 0 && fan->direction[1][1] == 0 &&
           fan->direction[1][2] == 0;
}

/* For cone_fan. An axis is left out if the other clearly leads, in one sense, at both ends of the
 * middle row; directions are linear, so it then leads between them. */
static int main_axes_of(const vxki_pixel_box *extent, const cone_fan *fan)
{
    const double clear_lead = 1.01;
    for (int axis = 1; axis < 3; axis++) {
        bool leads = true;
        for (int end = 0; end < 2; end++) {
            const double u = extent->columns[end];
            const double own = fan->direction[0][axis] + u * fan->direction[2][axis];
            const double other = fan->direction[0][3 - axis] + u * fan->direction[2][3 - axis];
            leads = leads && copysign(1, fan->direction[0][axis]) * own > clear_lead * fabs(other);
        }
        if (leads)
            return 1 << axis;
    }
    return 1 << 1 | 1 << 2;
}

/* Each ray's point is level with the volume's centre, so a far source costs no precision. */
static cone_fan fan_of(const vxki_cone *cone, const vxk_transform *to_place,
                       const vxk_scan_view *view)
{
    const vxk_transform frame = vxki_view_frame(view);
    const double(*m)[4] = cone->to_world.m;
    const double centre[3] = {m[0][3], m[1][3], m[2][3]};
    double point[3][3], direction[3][3], tangent[2][3];
    vxki_ray rays[3];
    vxki_cone_rays(cone, view, rays);
    for (int i = 0; i < 3; i++) {
        const double depth = vxki_dot(frame.m[2], rays[i].point) - vxki_dot(frame.m[2], centre);
        for (int a = 0; a < 3; a++) {
            direction[a][i] = vxki_dot(to_place->m[a], rays[i].direction);
            point[a][i] = vxki_dot(to_place->m[a], rays[i].point) + to_place->m[a][3] +
                          depth * direction[a][i] + vxki_half_span(cone->size[a]);
        }
        for (int a = 0; a < 2; a++)
            tangent[a][i] = vxki_dot(frame.m[a], rays[i].direction);
    }

    cone_fan fan = {.slice = (int)(view - cone->scan->views), .bend = vxki_bend_of(cone, view)};
    for (int term = 0; term < 3; term++)
        for (int a = 0; a < 3; a++) {
            fan.point[term][a] = vxki_affine_term(point[a], term);
            fan.direction[term][a] = vxki_affine_term(direction[a], term);
            if (a < 2)
                fan.tangent[term][a] = vxki_affine_term(tangent[a], term);
        }
    straighten_fan(cone, &fan);
    const vxki_pixel_box extent = vxki_flat_extent(cone, view);
    fan.main_axes = main_axes_of(&extent, &fan);
    return fan;
}

/* Compares a with a lower bound of b and c. Both are linear, so the detector's corners decide. */
static bool is_steep(vxki_pixel_box extent, const cone_fan *fan)
{
    const float *middle = fan->direction[0];
    for (int corner = 0; corner < 4; corner++) {
        const double v = extent.rows[corner % 2], u = extent.columns[corner / 2];
        double d[3];
        for (int a = 0; a < 3; a++)
            d[a] = middle[a] + v * fan->direction[1][a] + u * fan->direction[2][a];
        if (fabs(d[0]) * (fabsf(middle[1]) + fabsf(middle[2])) >=
            d[1] * middle[1] + d[2] * middle[2])
            return true;
    }
    return false;
}

/* From pixels about the centre to cone_matrix's range of 0 to 1; both are times the depth `w`. */
static float share_of_range(double pixel, double w, int64_t count)
{
    return (float)((pixel + (vxki_half_span(count) + CONE_LEAD) * w) / (double)(count + CONE_LEAD));
}

static cone_matrix matrix_of(const vxki_cone *cone, const vxk_scan_view *view)
{
    double world[3][4], rows[3][4];
    vxk_scan_view_matrix(view, world);
    for (int r = 0; r < 3; r++)
        pull_back(cone, world[r], rows[r]);

    const double *centre = cone->detector.centre, *v = cone->detector.next_row,
                 *u = cone->detector.next_column;
    const double area = v[0] * u[1] - v[1] * u[0];
    cone_matrix matrix = {.bend = vxki_bend_of(cone, view)};
    for (int c = 0; c < 4; c++) {
        /* The divisor is the isocentre's depth. x and y are about the detector's centre. */
        const double w = rows[2][c] / world[2][3];
        const double x = rows[0][c] / world[2][3] - centre[0] * w;
        const double y = rows[1][c] / world[2][3] - centre[1] * w;
        const double pixel[2] = {(x * u[1] - y * u[0]) / area, (v[0] * y - v[1] * x) / area};
        matrix.v[c] = share_of_range(pixel[0], w, cone->pixels[0]);
        matrix.u[c] = share_of_range(pixel[1], w, cone->pixels[1]);
        matrix.w[c] = (float)w;
    }
    return matrix;
}

/* The volume lies in front of the source, so its corners bound its shadow. */
vxki_row_range vxki_rows_in_use(const vxki_cone *cone, int block)
{
    const double rows = (double)cone->pixels[0], slack = 0.5;
    double low = rows - 1, high = 0;
    for (int64_t view = 0; view < cone->scan->count; view++) {
        const cone_matrix m = matrix_of(cone, &cone->scan->views[view]);
        for (int corner = 0; corner < 8; corner++) {
            double v = m.v[3], w = m.w[3];
            for (int a = 0; a < 3; a++) {
                const double place = (corner >> a & 1 ? 1 : -1) * vxki_half_span(cone->size[a]);
                v += m.v[a] * place;
                w += m.w[a] * place;
            }
            const double row = v / w * (rows + CONE_LEAD) - CONE_LEAD;
            low = fmin(low, floor(row - slack));
            high = fmax(high, ceil(row + slack));
        }
    }
    const int first = (int)fmax(low, 0) / block * block;
    const int end = ((int)fmin(high, rows - 1) / block + 1) * block;
    return (vxki_row_range){first, VXKI_MIN(end, (int)cone->pixels[0]) - first};
}

/* Whether u and the depth stay the same along a whole column of voxels. */
static bool is_upright(const vxki_cone *cone, const cone_matrix *m)
{
    const double pixels = (double)(VXKI_MAX(cone->pixels[0], cone->pixels[1]) + CONE_LEAD);
    return (fabsf(m->u[0]) + fabsf(m->w[0])) * vxki_half_span(cone->size[0]) * pixels <
           NEGLIGIBLE * m->w[3];
}

static bool is_level(const vxki_cone *cone, const cone_matrix *m)
{
    const double climb = fabsf(m->v[1]) * vxki_half_span(cone->size[1]) +
                         fabsf(m->v[2]) * vxki_half_span(cone->size[2]);
    const double span = fabsf(m->u[1]) + fabsf(m->u[2]);
    return is_upright(cone, m) && climb * (double)(cone->pixels[0] + CONE_LEAD) < NEGLIGIBLE &&
           span * (double)(cone->pixels[1] + CONE_LEAD) <= CONE_LEVEL_SPAN;
}

vxk_status vxki_view_tables_create(vxk_context *ctx, const vxki_cone *cone, const int64_t *views,
                                   int64_t count, const double *gains, vxki_view_tables *tables)
{
    vxk_status st;
    cone_fan *fans = NULL;
    cone_matrix *matrices = NULL;
    vxk_transform to_place;
    *tables = (vxki_view_tables){
        .flat = cone->scan->detector_radius == 0, .upright = true, .level = true, .coplanar = true};
    VXKI_NEW(fans, count);
    VXKI_NEW(matrices, count);
    VXKI_TRY(vxk_transform_invert(&cone->to_world, &to_place));
    for (int64_t i = 0; i < count; i++) {
        const vxk_scan_view *view = view_at(cone->scan, views, i);
        fans[i] = fan_of(cone, &to_place, view);
        fans[i].gain = gains ? (float)gains[fans[i].slice] : 1;
        matrices[i] = matrix_of(cone, view);
        tables->upright = tables->upright && is_upright(cone, &matrices[i]);
        tables->level = tables->level && view->sdd == 0 && is_level(cone, &matrices[i]);
        tables->coplanar = tables->coplanar && is_coplanar(&fans[i]);
        tables->steep = tables->steep || is_steep(vxki_flat_extent(cone, view), &fans[i]);
    }
    VXKI_TRY(vxki_table_create(ctx, fans, (size_t)count * sizeof *fans, &tables->fans));
    st = vxki_table_create(ctx, matrices, (size_t)count * sizeof *matrices, &tables->matrices);
done:
    free(fans);
    free(matrices);
    return st;
}

void vxki_view_tables_release(vxki_view_tables *tables)
{
    vxk_image_release(tables->fans);
    vxk_image_release(tables->matrices);
    *tables = (vxki_view_tables){0};
}
