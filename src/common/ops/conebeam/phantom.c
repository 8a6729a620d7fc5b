/* Ellipsoid phantoms. Each ellipsoid is handled in the frame where it is the unit sphere. */
#include "common/ops/op.h"
#include "scan.h"

#include <voxkern/phantom.h>

vxk_status vxk_shepp_logan(vxk_shepp_logan_kind kind, double scale,
                           vxk_ellipsoid ellipsoids[VXK_SHEPP_LOGAN_COUNT])
{
    /* From Kak and Slaney, Principles of Computerized Tomographic Imaging, with y and z traded. */
    static const struct {
        double density[2]; /* By vxk_shepp_logan_kind. */
        double centre[3], radii[3], degrees_about_y;
    } head[VXK_SHEPP_LOGAN_COUNT] = {
        {{2, 1}, {0, 0, 0}, {0.69, 0.9, 0.92}, 0},
        {{-0.98, -0.8}, {0, 0, 0}, {0.6624, 0.88, 0.874}, 0},
        {{-0.02, -0.2}, {-0.22, -0.25, 0}, {0.41, 0.21, 0.16}, -108},
        {{-0.02, -0.2}, {0.22, -0.25, 0}, {0.31, 0.22, 0.11}, -72},
        {{0.02, 0.2}, {0, -0.25, 0.35}, {0.21, 0.5, 0.25}, 0},
        {{0.02, 0.2}, {0, -0.25, 0.1}, {0.046, 0.046, 0.046}, 0},
        {{0.01, 0.1}, {-0.08, -0.25, -0.65}, {0.046, 0.02, 0.023}, 0},
        {{0.01, 0.1}, {0.06, -0.25, -0.65}, {0.046, 0.02, 0.023}, -90},
        {{0.02, 0.2}, {0.06, 0.625, -0.105}, {0.056, 0.1, 0.04}, -90},
        {{-0.02, -0.2}, {0, 0.625, 0.1}, {0.056, 0.1, 0.056}, 0},
    };
    if (!ellipsoids || (unsigned)kind > VXK_SHEPP_LOGAN_MODIFIED)
        return vxki_fail(VXK_ERR_ARG, "vxk_shepp_logan: ellipsoids is NULL, or %d is not a kind",
                         (int)kind);
    if (!(isfinite(scale) && scale > 0))
        return vxki_fail(VXK_ERR_ARG, "vxk_shepp_logan: the scale is %g; use a value above 0",
                         scale);
    for (int i = 0; i < VXK_SHEPP_LOGAN_COUNT; i++) {
        ellipsoids[i] = (vxk_ellipsoid){.density = head[i].density[kind],
                                        .rotation = {0, vxki_radians(head[i].degrees_about_y), 0}};
        for (int a = 0; a < 3; a++) {
            ellipsoids[i].centre[a] = scale * head[i].centre[a];
            ellipsoids[i].radii[a] = scale * head[i].radii[a];
        }
    }
    return VXK_OK;
}

typedef struct phantom {
    const vxk_ellipsoid *ellipsoids;
    vxk_transform *to_sphere;
    size_t count;
    vxk_image_desc desc;
    vxk_transform grid;
    const vxk_scan *scan; /* NULL to draw the volume. */
    double *row;          /* Sums one row before it is rounded to floats. */
} phantom;

static vxk_status find_sphere_frame(const char *caller, const vxk_ellipsoid *e, size_t index,
                                    vxk_transform *to_sphere)
{
    static const double origin[3] = {0};
    vxk_transform to_world = vxk_transform_rigid(e->rotation, origin, e->centre);
    for (int i = 0; i < 9; i++)
        to_world.m[i / 3][i % 3] *= e->radii[i % 3];
    if (isfinite(e->density) && e->radii[0] > 0 && e->radii[1] > 0 && e->radii[2] > 0 &&
        vxk_transform_invert(&to_world, to_sphere) == VXK_OK)
        return VXK_OK;
    return vxki_fail(VXK_ERR_ARG,
                     "%s: ellipsoid %zu has the radii %g, %g, %g; all must be above 0, and "
                     "every value finite",
                     caller, index, e->radii[0], e->radii[1], e->radii[2]);
}

static void map_ray(const vxk_transform *t, const vxki_ray *ray, vxki_ray *mapped)
{
    vxk_transform_point(t, ray->point, mapped->point);
    for (int r = 0; r < 3; r++)
        mapped->direction[r] = vxki_dot(t->m[r], ray->direction);
}

/* A row of voxels is a line, which is inside each ellipsoid for one span of x. */
static void draw_row(const phantom *p, int64_t y, int64_t z)
{
    vxki_ray index = {.point = {0, (double)y, (double)z}, .direction = {1, 0, 0}}, world, line;
    map_ray(&p->grid, &index, &world);
    for (size_t e = 0; e < p->count; e++) {
        map_ray(&p->to_sphere[e], &world, &line);
        const double a = vxki_dot(line.direction, line.direction);
        const double middle = -vxki_dot(line.point, line.direction) / a;
        const double half_squared = middle * middle - (vxki_dot(line.point, line.point) - 1) / a;
        if (!(half_squared >= 0))
            continue;
        const double half = sqrt(half_squared) + 1e-9; /* A centre on the surface is inside. */
        const double nx = (double)p->desc.size[0];
        const int64_t end = (int64_t)fmax(fmin(floor(middle + half) + 1, nx), 0);
        for (int64_t x = (int64_t)fmin(fmax(ceil(middle - half), 0), nx); x < end; x++)
            p->row[x] += p->ellipsoids[e].density;
    }
}

/* |at + x (next - at)|^2, as coefficients of 1, x and x^2. */
static void squared_norm(const double at[3], const double next[3], double terms[3])
{
    const double step[3] = {next[0] - at[0], next[1] - at[1], next[2] - at[2]};
    terms[0] = vxki_dot(at, at);
    terms[1] = 2 * vxki_dot(at, step);
    terms[2] = vxki_dot(step, step);
}

static double quadratic(const double terms[3], double x)
{
    return (terms[2] * x + terms[1]) * x + terms[0];
}

/* A line o + t d is in the unit sphere for a span of t of 2 sqrt(|d|^2 - |o x d|^2) / |d|^2. Along
 * a row, either o or d is constant, so o x d is affine too. */
static void project_row(const phantom *p, const vxk_transform *frame, int64_t y, int64_t z)
{
    vxki_ray world[2];
    for (int x = 0; x < 2; x++) {
        double place[3] = {x, (double)y, 0};
        vxk_transform_point(&p->grid, place, place);
        world[x] = vxki_view_ray(&p->scan->views[z], frame, place[0], place[1]);
    }
    double length[3];
    squared_norm(world[0].direction, world[1].direction, length);
    for (size_t e = 0; e < p->count; e++) {
        vxki_ray lines[2];
        double moments[2][3], speed[3], moment[3];
        for (int x = 0; x < 2; x++) {
            map_ray(&p->to_sphere[e], &world[x], &lines[x]);
            const double *o = lines[x].point, *d = lines[x].direction;
            for (int a = 0; a < 3; a++)
                moments[x][a] = o[(a + 1) % 3] * d[(a + 2) % 3] - o[(a + 2) % 3] * d[(a + 1) % 3];
        }
        squared_norm(lines[0].direction, lines[1].direction, speed);
        squared_norm(moments[0], moments[1], moment);
        const double inside[3] = {speed[0] - moment[0], speed[1] - moment[1], speed[2] - moment[2]};
        const bool row_misses = inside[2] < 0 && inside[1] * inside[1] < 4 * inside[0] * inside[2];
        if (row_misses)
            continue;
        for (int64_t i = 0; i < p->desc.size[0]; i++) {
            const double x = (double)i, square = quadratic(inside, x);
            if (square > 0)
                p->row[i] += 2 * p->ellipsoids[e].density * sqrt(square * quadratic(length, x)) /
                             quadratic(speed, x);
        }
    }
}

/* The same for a cylindrical detector, along which nothing is affine. */
static void project_curved_row(const phantom *p, const vxk_transform *frame, int64_t y, int64_t z)
{
    const vxk_scan_view *view = &p->scan->views[z];
    for (int64_t x = 0; x < p->desc.size[0]; x++) {
        double place[3] = {(double)x, (double)y, 0};
        vxk_transform_point(&p->grid, place, place);
        vxki_flatten_point(p->scan, view, place);
        const vxki_ray ray = vxki_view_ray(view, frame, place[0], place[1]);
        const double length = sqrt(vxki_dot(ray.direction, ray.direction));
        for (size_t e = 0; e < p->count; e++) {
            vxki_ray line;
            map_ray(&p->to_sphere[e], &ray, &line);
            const double speed = vxki_dot(line.direction, line.direction);
            const double along = vxki_dot(line.point, line.direction);
            const double square = along * along - speed * (vxki_dot(line.point, line.point) - 1);
            if (square > 0)
                p->row[x] += 2 * p->ellipsoids[e].density * sqrt(square) * length / speed;
        }
    }
}

static void fill_slice(const phantom *p, const vxk_mapping *map, int64_t z)
{
    const vxk_transform frame =
        p->scan ? vxki_view_frame(&p->scan->views[z]) : vxk_transform_identity();
    for (int64_t y = 0; y < p->desc.size[1]; y++) {
        float *out = (float *)map->pixels + y * map->row_stride + z * map->slice_stride;
        memset(p->row, 0, (size_t)p->desc.size[0] * sizeof *p->row);
        if (vxk_scan_detector_radius(p->scan) > 0)
            project_curved_row(p, &frame, y, z);
        else if (p->scan)
            project_row(p, &frame, y, z);
        else
            draw_row(p, y, z);
        for (int64_t x = 0; x < p->desc.size[0]; x++)
            out[x] = (float)p->row[x];
    }
}

static vxk_status fill(const char *caller, vxk_image *dst, const vxk_ellipsoid *ellipsoids,
                       size_t count, const vxk_scan *scan)
{
    vxk_status st;
    vxk_mapping map = {0};
    phantom p = {.ellipsoids = ellipsoids, .count = count, .scan = scan};
    VXKI_REQUIRE(dst, VXK_ERR_ARG, "%s: dst is NULL", caller);
    VXKI_REQUIRE(count == 0 || ellipsoids, VXK_ERR_ARG, "%s: ellipsoids is NULL", caller);
    VXKI_TRY(vxki_check_type(caller, "dst", dst, VXK_F32));
    p.desc = vxk_image_describe(dst);
    p.grid = vxk_geometry_to_transform(&p.desc.geometry);
    VXKI_NEW(p.to_sphere, count);
    VXKI_NEW(p.row, p.desc.size[0]);
    for (size_t e = 0; e < count; e++)
        VXKI_TRY(find_sphere_frame(caller, &ellipsoids[e], e, &p.to_sphere[e]));
    VXKI_TRY(vxk_image_map(dst, VXK_WRITE, &map));
    for (int64_t z = 0; z < p.desc.size[2]; z++)
        fill_slice(&p, &map, z);
done:
    vxk_image_unmap(&map);
    free(p.to_sphere);
    free(p.row);
    return st;
}

vxk_status vxk_phantom_draw(vxk_image *dst, const vxk_ellipsoid *ellipsoids, size_t count)
{
    return fill("phantom", dst, ellipsoids, count, NULL);
}

vxk_status vxk_phantom_project(vxk_image *dst, const vxk_ellipsoid *ellipsoids, size_t count,
                               const vxk_scan *scan)
{
    static const char caller[] = "phantom";
    const vxk_image_desc stack = vxk_image_describe(dst);
    const vxk_status st = dst ? vxki_check_stack(caller, scan, &stack, NULL) : VXK_OK;
    return st == VXK_OK ? fill(caller, dst, ellipsoids, count, scan) : st;
}
