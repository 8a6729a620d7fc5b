#include "resample.h"

/* An image as a function of continuous indices. */
typedef struct interpolant {
    double *values;
    int64_t size[3];
    int order, dims;
    vxk_border border;
} interpolant;

static double basis(double t)
{
    t = fabs(t);
    return t < 1 ? 2. / 3 - t * t + t * t * t / 2 : t < 2 ? (2 - t) * (2 - t) * (2 - t) / 6 : 0;
}

static int64_t extended(int64_t i, int64_t n, vxk_border border)
{
    if (i >= 0 && i < n)
        return i;
    if (border == VXK_BORDER_WRAP || n == 1)
        return (i % n + n) % n;
    if (border == VXK_BORDER_MIRROR) {
        i = llabs(i) % (2 * n - 2);
        return i < n ? i : 2 * n - 2 - i;
    }
    i = (i < 0 ? -i - 1 : i) % (2 * n);
    return i < n ? i : 2 * n - 1 - i;
}

static vxk_border border_of(int32_t kind)
{
    return kind == VXK_SPLINE_MIRROR ? VXK_BORDER_MIRROR : VXK_BORDER_REFLECT;
}

/* (c[k-1] + 4 c[k] + c[k+1]) / 6 = f[k], in place. */
static void solve_line(double *line, int64_t n, int64_t step, vxk_border border, double *upper)
{
    for (int64_t k = 0; k < n; k++) {
        double row[3] = {0, 4, 0};
        row[extended(k - 1, n, border) - k + 1] += 1;
        row[extended(k + 1, n, border) - k + 1] += 1;
        const double pivot = row[1] - (k ? row[0] * upper[k - 1] : 0);
        upper[k] = row[2] / pivot;
        line[k * step] = (6 * line[k * step] - (k ? row[0] * line[(k - 1) * step] : 0)) / pivot;
    }
    for (int64_t k = n - 2; k >= 0; k--)
        line[k * step] -= upper[k] * line[(k + 1) * step];
}

double *ref_prefilter(const vxk_image *src, int dims, int32_t kind)
{
    const vxk_image_desc desc = vxk_image_describe(src);
    double *values = test_values(src);
    int64_t step = 1;
    for (int a = 0; a < dims; step *= desc.size[a++]) {
        double *upper = test_alloc((size_t)desc.size[a], sizeof *upper);
        for (int64_t i = 0, count = (int64_t)test_voxels(src); i < count; i++)
            if (i / step % desc.size[a] == 0)
                solve_line(values + i, desc.size[a], step, border_of(kind), upper);
        free(upper);
    }
    return values;
}

static interpolant interpolant_of(const vxk_image *src, int32_t interpolation, int dims,
                                  int32_t kind, bool wrap)
{
    interpolant f = {.order = interpolation < 0 ? 0 : interpolation, .dims = dims};
    memcpy(f.size, vxk_image_describe(src).size, sizeof f.size);
    f.values = f.order == 3 ? ref_prefilter(src, dims, kind) : test_values(src);
    f.border = f.order == 3 ? border_of(kind) : wrap ? VXK_BORDER_WRAP : VXK_BORDER_REFLECT;
    return f;
}

/* At `whole` + `q`, which are kept apart so that a large index costs no precision. */
static double value_at(const interpolant *f, const int64_t whole[3], const double q[3])
{
    int64_t index[3][4];
    double weight[3][4], sum = 0;
    int taps[3];
    for (int a = 0; a < 3; a++) {
        const int order = a < f->dims ? f->order : 0;
        const double first = order ? floor(q[a]) - (order == 3) : floor(q[a] + 0.5);
        taps[a] = order + 1;
        for (int i = 0; i <= order; i++) {
            const double distance = q[a] - (first + i);
            index[a][i] = extended(whole[a] + (int64_t)first + i, f->size[a], f->border);
            weight[a][i] = order == 3 ? basis(distance) : order ? 1 - fabs(distance) : 1;
        }
    }
    for (int k = 0; k < taps[2]; k++)
        for (int j = 0; j < taps[1]; j++)
            for (int i = 0; i < taps[0]; i++)
                sum +=
                    weight[0][i] * weight[1][j] * weight[2][k] *
                    f->values[(index[2][k] * f->size[1] + index[1][j]) * f->size[0] + index[0][i]];
    return sum;
}

static double value_or(const interpolant *f, const double q[3], double margin, double outside)
{
    for (int a = 0; a < 3; a++)
        if (!(q[a] >= -margin && q[a] < (double)f->size[a] - 1 + margin))
            return outside;
    return value_at(f, (const int64_t[3]){0}, q);
}

static void index_of(const vxk_image_desc *desc, size_t voxel, double index[3])
{
    for (int a = 0; a < 3; voxel /= (size_t)desc->size[a++])
        index[a] = (double)(voxel % (size_t)desc->size[a]);
}

static vxk_transform from_world(const vxk_image *image)
{
    const vxk_image_desc desc = vxk_image_describe(image);
    vxk_transform map = vxk_geometry_to_transform(&desc.geometry);
    assert_ok(vxk_transform_invert(&map, &map));
    return map;
}

static void displace(double (*points)[3], size_t count, const vxk_image *const *field)
{
    double(*before)[3] = memcpy(test_alloc(count, sizeof *before), points, count * sizeof *before);
    for (int a = 0; a < 3; a++) {
        if (!field[a])
            continue;
        const interpolant f = interpolant_of(field[a], VXK_INTERPOLATE_LINEAR, 3, 0, false);
        const vxk_transform to_field = from_world(field[a]);
        for (size_t i = 0; i < count; i++) {
            double q[3];
            vxk_transform_point(&to_field, before[i], q);
            points[i][a] += value_or(&f, q, 0.5, 0);
        }
        free(f.values);
    }
    free(before);
}

double *ref_resample(const vxk_image *dst, const vxk_image *src, const vxk_image *const *field,
                     const vxk_transform *transform, const vxk_resample_opts *opts)
{
    const vxk_image_desc desc = vxk_image_describe(dst);
    const vxk_transform to_world = vxk_geometry_to_transform(&desc.geometry);
    const vxk_transform to_src = from_world(src);
    const size_t count = test_voxels(dst);
    const interpolant f = interpolant_of(src, opts->interpolation, 3, VXK_SPLINE_MIRROR, false);
    double(*points)[3] = test_alloc(count, sizeof *points), *out = test_alloc(count, sizeof *out);
    for (size_t i = 0; i < count; i++) {
        index_of(&desc, i, points[i]);
        vxk_transform_point(&to_world, points[i], points[i]);
    }
    if (field)
        displace(points, count, field);
    for (size_t i = 0; i < count; i++) {
        if (transform)
            vxk_transform_point(transform, points[i], points[i]);
        vxk_transform_point(&to_src, points[i], points[i]);
        for (int a = 0; a < 3 && opts->clamp_to_edge; a++)
            points[i][a] = fmin(fmax(points[i][a], 0), (double)f.size[a] - 1);
        out[i] = value_or(&f, points[i], 0.5, opts->fill);
    }
    free(points);
    free(f.values);
    return out;
}

double *ref_affine(const vxk_image *dst, const vxk_image *src, const vxk_transform *matrices,
                   bool stack, const vxk_affine_opts *opts)
{
    const vxk_image_desc desc = vxk_image_describe(dst);
    const size_t count = test_voxels(dst);
    const interpolant f =
        interpolant_of(src, opts->interpolation, stack ? 2 : 3, VXK_SPLINE_REFLECT, opts->wrap);
    double *out = test_alloc(count, sizeof *out);
    for (size_t i = 0; i < count; i++) {
        double q[3];
        index_of(&desc, i, q);
        const double slice = q[2];
        vxk_transform matrix = matrices[stack ? (size_t)slice : 0];
        if (!opts->inverse && vxk_transform_invert(&matrix, &matrix) != VXK_OK)
            abort();
        for (int a = 0; a < 3; a++)
            q[a] -= floor((double)desc.size[a] / 2);
        vxk_transform_point(&matrix, q, q);
        for (int a = 0; a < 3; a++) {
            const double n = (double)f.size[a];
            q[a] += floor(n / 2);
            q[a] -= opts->wrap ? n * floor((q[a] + 0.5) / n) : 0;
        }
        q[2] = !stack ? q[2] : f.size[2] > 1 ? slice : 0;
        out[i] = value_or(&f, q, opts->wrap ? 1 : 1e-6, opts->fill);
    }
    free(f.values);
    return out;
}

static double knot_weight(int64_t at, int64_t length, int64_t point, int64_t points)
{
    return basis((double)(at * (points - 3) - (point - 1) * length) / (double)length);
}

double *ref_warp(const vxk_image *src, const vxk_shift_field *field, int64_t frame,
                 int32_t interpolation)
{
    const interpolant f = interpolant_of(src, interpolation, 2, VXK_SPLINE_REFLECT, false);
    const int64_t *points = field->points, nx = f.size[0], ny = f.size[1];
    double *out = test_alloc((size_t)(nx * ny), sizeof *out);
    for (int64_t i = 0; i < nx * ny; i++) {
        const int64_t at[3] = {i % nx, i / nx, 0};
        double back[3] = {0};
        for (int64_t row = 0; row < points[1] * points[2]; row++) {
            const double outer = knot_weight(at[1], ny, row % points[1], points[1]) *
                                 knot_weight(frame, field->frames, row / points[1], points[2]);
            for (int64_t p = 0; outer > 0 && p < points[0]; p++) {
                const double weight = outer * knot_weight(at[0], nx, p, points[0]);
                back[0] -= weight * field->x[row * points[0] + p];
                back[1] -= weight * field->y[row * points[0] + p];
            }
        }
        out[i] = value_at(&f, at, back);
    }
    free(f.values);
    return out;
}
