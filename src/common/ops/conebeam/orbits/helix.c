/* Finds the helix in a scan, and back-projects along it; see back_helix.cl. */
#include "helix.h"

static const double WIDEST_STEP_DEGREES = 31;
static const double RADIUS_TOLERANCE = 0.02; /* Of the mean radius. */
/* Of the rows' height: how far the source may fall back, and move from one view to the next. */
static const double WOBBLE_SHARE = 0.05, LONGEST_STEP_SHARE = 0.25;
static const double LEAST_TILT = 1e-4; /* In voxels, over a whole column. */

/* Where the source stands for one view. */
typedef struct station {
    double bearing, angle; /* `angle` runs on from turn to turn. */
    double radius, height;
    int64_t view;
} station;

/* Also narrows the path's slopes to those that this view sees, and widens the field to its own. */
static station survey_view(const vxki_cone *cone, int64_t index, vxki_helix *helix)
{
    const vxk_scan_view *view = &cone->scan->views[index];
    const vxk_transform frame = vxki_view_frame(view);
    const bool parallel = view->sdd == 0;
    const double side = vxki_source_side(view);
    const vxki_ray middle = vxki_pixel_ray(cone, view, &frame, 0, 0);
    const double *source = parallel ? frame.m[2] : middle.point;
    const station s = {.bearing = atan2(source[0], source[2]),
                       .radius = parallel ? 0 : hypot(source[0], source[2]),
                       .height = middle.point[1],
                       .view = index};
    for (int column = -1; column <= 1; column++) {
        double slopes[2], blur = 0;
        for (int end = 0; end < 2; end++) {
            const vxki_ray ray =
                vxki_pixel_ray(cone, view, &frame, (2 * end - 1) * vxki_half_span(cone->pixels[0]),
                               column * vxki_half_span(cone->pixels[1]));
            const double *p = ray.point, *d = ray.direction, length = hypot(d[0], d[2]);
            const double depth = -side * (d[0] * sin(s.bearing) + d[2] * cos(s.bearing));
            helix->field = fmax(helix->field, fabs(p[0] * d[2] - p[2] * d[0]) / length);
            slopes[end] =
                parallel ? p[1] - s.height : side * d[1] / (helix->path.by_depth ? depth : length);
            if (parallel) /* A ray that climbs has no one height. */
                blur = helix->field * fabs(d[1]) / length;
        }
        helix->path.low = fmaxf(helix->path.low, (float)(fmin(slopes[0], slopes[1]) + blur));
        helix->path.high = fminf(helix->path.high, (float)(fmax(slopes[0], slopes[1]) - blur));
    }
    return s;
}

static int by_height(const void *a, const void *b)
{
    const station *first = a, *second = b;
    if (first->height != second->height)
        return first->height > second->height ? 1 : -1;
    return (first->view > second->view) - (first->view < second->view);
}

/* Gives the stations angles that rise from 0, turning the list round if need be. False if the
 * gantry jumps or turns back. */
static bool unwind(station *stations, int64_t count)
{
    double least = 0, most = 0;
    stations[0].angle = 0;
    for (int64_t i = 1; i < count; i++) {
        const double step = remainder(stations[i].bearing - stations[i - 1].bearing, 2 * VXKI_PI);
        stations[i].angle = stations[i - 1].angle + step;
        least = fmin(least, step);
        most = fmax(most, step);
    }
    if ((least < 0) == (most > 0) || most - least > vxki_radians(WIDEST_STEP_DEGREES))
        return false;
    for (int64_t i = 0; least < 0 && i < count / 2; i++) {
        const station early = stations[i];
        stations[i] = stations[count - 1 - i];
        stations[count - 1 - i] = early;
    }
    for (int64_t i = count - 1; i >= 0; i--)
        stations[i].angle -= stations[0].angle;
    return true;
}

/* The height that the rows cover at the axis. */
static double beam_height(const helix_path *path)
{
    return (double)(path->high - path->low) * (path->radius > 0 ? path->radius : 1);
}

static const char *find_obstacle(const helix_path *path, station *stations, int64_t count)
{
    if (!unwind(stations, count)) {
        qsort(stations, (size_t)count, sizeof *stations, by_height);
        if (!unwind(stations, count))
            return "its gantry does not turn one way about y in small steps";
    }
    if (!(path->high > path->low))
        return "its detector has one row, or does not move with the source";
    const double rise = copysign(1, stations[count - 1].height - stations[0].height);
    double furthest = rise * stations[0].height;
    for (int64_t i = 0; i < count; i++) {
        const double advance = rise * stations[i].height - furthest;
        if (fabs(stations[i].radius - path->radius) > RADIUS_TOLERANCE * path->radius)
            return "its source does not keep its distance from the axis";
        if (advance < -WOBBLE_SHARE * beam_height(path))
            return "it moves to and fro";
        if (advance > LONGEST_STEP_SHARE * beam_height(path))
            return "it moves in jumps";
        furthest += fmax(advance, 0);
    }
    return NULL;
}

static void sample_heights(vxki_helix *helix, const station *stations, int64_t count)
{
    const double arc = stations[count - 1].angle;
    helix->path.arc = (float)arc;
    helix->path.samples_per_radian = (float)((double)(count - 1) / arc);
    for (int64_t i = 0, next = 1; i <= count; i++) {
        const double angle = arc * (double)i / (double)(count - 1);
        while (next < count - 1 && stations[next].angle < angle)
            next++;
        const station *a = &stations[next - 1], *b = &stations[next];
        const double share = angle < b->angle ? (angle - a->angle) / (b->angle - a->angle) : 1;
        helix->heights[i] =
            (float)(isfinite(share) ? a->height + share * (b->height - a->height) : b->height);
    }
}

/* How far below and above the source a view sees, anywhere in the field. */
static void find_extent(const vxki_helix *helix, double *below, double *above)
{
    const helix_path *path = &helix->path;
    const double nearest = path->radius > 0 ? path->radius - helix->field : 1;
    const double furthest = path->radius > 0 ? path->radius + helix->field : 1;
    *below = fmin(path->low * nearest, path->low * furthest);
    *above = fmax(path->high * nearest, path->high * furthest);
}

static void find_reach(vxki_helix *helix, const station *stations, int64_t count)
{
    double below, above, widest = 0;
    find_extent(helix, &below, &above);
    const double apart = above - below + 2 * WOBBLE_SHARE * beam_height(&helix->path);
    for (int64_t i = 0, far = 0; i < count; i++) {
        while (far < count - 1 && fabs(stations[far].height - stations[i].height) <= apart)
            far++;
        widest = fmax(widest, stations[far].angle - stations[i].angle);
    }
    /* An opposite ray is up to half a turn early. */
    helix->path.reach = 2 * (int)ceil((widest / VXKI_PI + 1) / 2);
    helix->path.stride = 1;
}

/* A view's first end is towards the view before it in the scan, where that is its neighbour. */
static void share_path(vxki_helix *helix, const station *stations, int64_t count)
{
    double below, above;
    find_extent(helix, &below, &above);
    const double slack = LONGEST_STEP_SHARE * beam_height(&helix->path);
    const int64_t onwards = stations[count - 1].view > stations[0].view ? 1 : -1;
    for (int64_t i = 0; i < count; i++) {
        helix_view *view = &helix->views[stations[i].view];
        for (int end = 0; end < 2; end++) {
            const int64_t other = VXKI_MIN(VXKI_MAX(i + (end ? onwards : -onwards), 0), count - 1);
            const double angle = (stations[i].angle + stations[other].angle) / 2;
            view->angle[end] = (float)angle;
            view->sine[end] = (float)sin(stations[0].bearing + angle);
            view->cosine[end] = (float)cos(stations[0].bearing + angle);
        }
        view->lowest = (float)(stations[i].height + below - slack);
        view->highest = (float)(stations[i].height + above + slack);
    }
}

vxk_status vxki_helix_create(const vxki_cone *cone, vxki_helix *helix, const char **obstacle)
{
    vxk_status st = VXK_OK;
    const int64_t count = cone->scan->count;
    station *stations = NULL;
    double radii = 0;
    *helix = (vxki_helix){
        .path = {.low = -INFINITY, .high = INFINITY, .by_depth = cone->scan->detector_radius == 0}};
    *obstacle = NULL;
    VXKI_NEW(stations, count);
    for (int64_t i = 0; i < count; i++) {
        stations[i] = survey_view(cone, i, helix);
        radii += stations[i].radius;
    }
    helix->path.radius = (float)(radii / (double)count);
    *obstacle = find_obstacle(&helix->path, stations, count);
    if (*obstacle)
        goto done;
    VXKI_NEW(helix->heights, count + 1);
    VXKI_NEW(helix->views, count);
    sample_heights(helix, stations, count);
    find_reach(helix, stations, count);
    share_path(helix, stations, count);
    helix->first_bearing = stations[0].bearing;
done:
    free(stations);
    return st;
}

void vxki_helix_release(vxki_helix *helix)
{
    free(helix->views);
    free(helix->heights);
    *helix = (vxki_helix){0};
}

static helix_grid grid_of(const vxki_cone *cone, int run)
{
    const double(*m)[4] = cone->to_world.m;
    const bool is_upright = hypot(m[0][0], m[2][0]) * (double)cone->size[0] < LEAST_TILT * m[1][0];
    helix_grid grid = {.run = is_upright ? run : 1};
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 4; c++)
            grid.to_world[r][c] = (float)m[r][c];
    if (is_upright)
        grid.to_world[0][0] = grid.to_world[2][0] = 0;
    return grid;
}

static vxki_form form_of(const int n[3], int32_t lanes, int32_t columns, int run)
{
    return (vxki_form){
        .kernel = {.file = "conebeam/fdk/back_helix.cl", .name = "cone_back_helix"},
        .grid = {{vxki_ceil_div(n[1], columns), n[2], vxki_ceil_div(n[0], (int64_t)lanes * run)},
                 {lanes, columns, 1}}};
}

vxk_status vxki_helix_back(vxk_context *ctx, const vxki_cone *cone, const vxki_helix *helix,
                           const vxki_helix_pass *pass, const vxki_view_tables *tables,
                           int64_t first)
{
    const vxki_back_pass *back = &pass->back;
    const int *n = back->dst.box.size;
    const cone_back_plan plan = vxki_plan_back(cone, back, tables->upright);
    const vxki_form gpu =
        form_of(n, HELIX_GPU_LANES, HELIX_GPU_COLUMNS, grid_of(cone, HELIX_GPU_RUN).run);
    const bool on_gpu = vxki_takes_gpu_form(ctx, &gpu);
    const helix_grid grid = grid_of(cone, on_gpu ? HELIX_GPU_RUN : HELIX_CPU_RUN);
    const vxki_form cpu = form_of(n, 1, 1, grid.run);
    const vxki_arg args[] = {
        VXKI_IMAGE_ARG(VXKI_ARG_BUFFER, first ? VXK_READ_WRITE : VXK_WRITE, back->dst.image),
        vxki_struct(&back->dst.box),
        vxki_buffer_in(back->staged.image),
        vxki_buffer_in(pass->hilberts ? pass->hilberts : back->staged.image),
        vxki_struct(&back->staged.box),
        vxki_buffer_in(tables->matrices),
        vxki_buffer_in(pass->views),
        vxki_buffer_in(pass->heights),
        vxki_i32((int32_t)first),
        vxki_struct(&plan),
        vxki_struct(&helix->path),
        vxki_struct(&grid)};
    return on_gpu ? vxki_launch_gpu(ctx, &gpu, args, VXKI_COUNT(args))
                  : vxki_launch_cpu(ctx, &cpu, args, VXKI_COUNT(args));
}
