#include "conebeam.h"

static void turn_plane(double *p, double *q, double degrees)
{
    const double c = cos(degrees * M_PI / 180), s = sin(degrees * M_PI / 180), old = *p;
    *p = c * old - s * *q;
    *q = s * old + c * *q;
}

void ref_shadow(const vxk_scan_view *view, const double point[3], double uv[2])
{
    double p[3] = {point[0], point[1], point[2]};
    turn_plane(&p[2], &p[0], -view->gantry_angle);
    turn_plane(&p[1], &p[2], -view->out_of_plane_angle);
    turn_plane(&p[0], &p[1], -view->in_plane_angle);
    const double scale = view->sdd == 0 ? 1 : view->sdd / (view->sid - p[2]);
    for (int i = 0; i < 2; i++)
        uv[i] = scale * (p[i] - view->source_offset[i]) + view->source_offset[i] -
                view->detector_offset[i];
}

static void to_world(const vxk_scan_view *view, double p[3])
{
    turn_plane(&p[0], &p[1], view->in_plane_angle);
    turn_plane(&p[1], &p[2], view->out_of_plane_angle);
    turn_plane(&p[2], &p[0], view->gantry_angle);
}

/* Trilinear, with zeros outside. */
static double sample(const double *values, const int64_t n[3], const double at[3])
{
    double sum = 0;
    for (int corner = 0; corner < 8; corner++) {
        double weight = 1;
        int64_t index = 0;
        for (int a = 2; a >= 0; a--) {
            const int64_t i = (int64_t)floor(at[a]) + (corner >> a & 1);
            weight *= i >= 0 && i < n[a] ? 1 - fabs(at[a] - (double)i) : 0;
            index = index * n[a] + i;
        }
        sum += weight > 0 ? weight * values[index] : 0;
    }
    return sum;
}

/* Along the line from `from` to `to`, in voxel indices, per length of that segment. */
static double joseph(const double *values, const int64_t n[3], const double from[3],
                     const double to[3], vxk_volume_edge edge)
{
    double d[3], enter = -INFINITY, leave = INFINITY, sum = 0;
    for (int a = 0; a < 3; a++)
        d[a] = to[a] - from[a];
    int main_axis = 2; /* A tie goes to z, and then to x. */
    for (int a = 0; a < 2; a++)
        main_axis = fabs(d[a]) > 1.0001 * fabs(d[main_axis]) ? a : main_axis;
    for (int a = 0; a < 3; a++) {
        const double margin = n[a] == 1 ? 0.5 : a == main_axis ? 0 : 0.001;
        const double one = (-margin - from[a]) / d[a];
        const double other = ((double)n[a] - 1 + margin - from[a]) / d[a];
        enter = fmax(enter, fmin(one, other));
        leave = fmin(leave, fmax(one, other));
    }
    for (int64_t k = 0; k < n[main_axis]; k++) {
        const double t = ((double)k - from[main_axis]) / d[main_axis];
        const double half = 0.5 / fabs(d[main_axis]);
        const bool clips = edge == VXK_EDGE_CLIPPED;
        const double length = clips ? fmin(leave, t + half) - fmax(enter, t - half) : 2 * half;
        double at[3];
        for (int a = 0; a < 3; a++) {
            at[a] = from[a] + t * d[a];
            if (clips)
                at[a] = fmin(fmax(at[a], 0), (double)n[a] - 1);
        }
        sum += length > 0 ? length * sample(values, n, at) : 0;
    }
    return sum;
}

static void index_at(const int64_t n[3], size_t i, double index[3])
{
    for (int a = 0; a < 3; i /= (size_t)n[a++])
        index[a] = (double)(i % (size_t)n[a]);
}

double *ref_forward_project(const vxk_image *volume, const vxk_image_desc *stack,
                            const vxk_scan *scan, vxk_volume_edge edge)
{
    const vxk_image_desc desc = vxk_image_describe(volume);
    const vxk_transform to_detector = vxk_geometry_to_transform(&stack->geometry);
    vxk_transform to_index = vxk_geometry_to_transform(&desc.geometry);
    assert_ok(vxk_transform_invert(&to_index, &to_index));
    const size_t count = (size_t)(stack->size[0] * stack->size[1] * stack->size[2]);
    double *values = test_values(volume), *result = test_alloc(count, sizeof *result);
    for (size_t i = 0; i < count; i++) {
        double pixel[3];
        index_at(stack->size, i, pixel);
        const vxk_scan_view *view = &vxk_scan_views(scan)[(int)pixel[2]];
        vxk_transform_point(&to_detector, pixel, pixel);
        double to[3] = {pixel[0] + view->detector_offset[0], pixel[1] + view->detector_offset[1],
                        view->sid - view->sdd};
        const double radius = vxk_scan_detector_radius(scan), arc = to[0] / radius;
        if (radius > 0)
            to[0] = radius * sin(arc), to[2] += radius * (1 - cos(arc));
        double from[3] = {view->source_offset[0], view->source_offset[1], view->sid};
        if (view->sdd == 0)
            from[0] = to[0], from[1] = to[1], from[2] = to[2] + 1;
        const double length = hypot(hypot(to[0] - from[0], to[1] - from[1]), to[2] - from[2]);
        to_world(view, from);
        to_world(view, to);
        vxk_transform_point(&to_index, from, from);
        vxk_transform_point(&to_index, to, to);
        result[i] = length * joseph(values, desc.size, from, to, edge);
    }
    free(values);
    return result;
}

/* From the flat detector to the cylinder, by the triangle of the source, the hit and the centre. */
static void bend(const vxk_scan_view *view, double radius, double uv[2])
{
    const double *source = view->source_offset, *offset = view->detector_offset;
    const double fan = atan2(uv[0] + offset[0] - source[0], view->sdd);
    const double miss = source[0] * cos(fan) + (view->sdd - radius) * sin(fan);
    const double arc = fan + asin(fmax(fmin(miss / radius, 1), -1));
    const double depth = view->sdd - radius * (1 - cos(arc));
    uv[0] = radius * arc - offset[0];
    uv[1] = (uv[1] + offset[1] - source[1]) * depth / view->sdd + source[1] - offset[1];
}

double *ref_back_project(const vxk_image_desc *volume, const vxk_image *stack, const vxk_scan *scan)
{
    const vxk_image_desc desc = vxk_image_describe(stack);
    const vxk_transform to_point = vxk_geometry_to_transform(&volume->geometry);
    vxk_transform to_pixel = vxk_geometry_to_transform(&desc.geometry);
    assert_ok(vxk_transform_invert(&to_pixel, &to_pixel));
    const size_t count = (size_t)(volume->size[0] * volume->size[1] * volume->size[2]);
    double *values = test_values(stack), *result = test_alloc(count, sizeof *result);
    for (size_t i = 0; i < count; i++) {
        double point[3];
        index_at(volume->size, i, point);
        vxk_transform_point(&to_point, point, point);
        for (int64_t view = 0; view < desc.size[2]; view++) {
            double pixel[3] = {0};
            ref_shadow(&vxk_scan_views(scan)[view], point, pixel);
            if (vxk_scan_detector_radius(scan) > 0)
                bend(&vxk_scan_views(scan)[view], vxk_scan_detector_radius(scan), pixel);
            vxk_transform_point(&to_pixel, pixel, pixel);
            pixel[2] = (double)view;
            result[i] += sample(values, desc.size, pixel);
        }
    }
    free(values);
    return result;
}

vxk_image_desc test_turned(vxk_image_desc desc, const vxk_transform *turn)
{
    for (int r = 0; r < 3; r++) {
        desc.geometry.origin[r] = 0;
        for (int a = 0; a < 3; a++) {
            desc.geometry.direction[r][a] = turn->m[r][a];
            desc.geometry.origin[r] -=
                turn->m[r][a] * desc.geometry.spacing[a] * (double)(desc.size[a] - 1) / 2;
        }
    }
    return desc;
}

vxk_image_desc test_centred(int64_t nx, int64_t ny, int64_t nz, double spacing)
{
    const vxk_transform identity = vxk_transform_identity();
    return test_turned((vxk_image_desc){.type = VXK_F32,
                                        .size = {nx, ny, nz},
                                        .geometry = {.spacing = {spacing, spacing, spacing}}},
                       &identity);
}

vxk_scan *test_orbit(vxk_scan_view first, int64_t count, double arc)
{
    vxk_scan *scan;
    assert_ok(vxk_scan_create_orbit(&first, count, arc, NULL, &scan));
    return scan;
}

vxk_image *test_drawn(vxk_image_desc volume, const vxk_ellipsoid *ellipsoids, size_t count)
{
    vxk_image *image = test_image(NULL, volume, NULL);
    assert_ok(vxk_phantom_draw(image, ellipsoids, count));
    return image;
}

vxk_image *test_projected(vxk_image_desc stack, const vxk_ellipsoid *ellipsoids, size_t count,
                          const vxk_scan *scan)
{
    stack.size[2] = vxk_scan_count(scan);
    vxk_image *image = test_image(NULL, stack, NULL);
    assert_ok(vxk_phantom_project(image, ellipsoids, count, scan));
    return image;
}

double test_density_error(const vxk_image *volume, const vxk_ellipsoid *region, double density)
{
    vxk_image *mask = test_drawn(vxk_image_describe(volume), region, 1);
    double *inside = test_values(mask), *values = test_values(volume), error = -1;
    for (size_t i = 0; i < test_voxels(volume); i++)
        if (inside[i] != 0)
            error = isfinite(values[i]) ? fmax(error, fabs(values[i] - density)) : INFINITY;
    ck_assert_msg(error >= 0, "the region holds no voxel");
    free(inside);
    free(values);
    vxk_image_release(mask);
    return error;
}

void test_assert_same_bits(const vxk_image *a, const vxk_image *b)
{
    double *want = test_values(b);
    test_assert_close(a, want, 0);
    free(want);
}
