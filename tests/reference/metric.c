#include "metric.h"

#include "filter.h"

static bool neighbours_hold_data(const double *weight, const int64_t size[3], int64_t v)
{
    for (int64_t a = 0, step = 1; a < 3; step *= size[a++]) {
        const int64_t i = v / step % size[a];
        if ((i > 0 && weight[v - step] <= 0.25) || (i < size[a] - 1 && weight[v + step] <= 0.25))
            return false;
    }
    return true;
}

/* A step of under 2e-6 of the range, per voxel, counts as no gradient. */
static void drop_faint_gradients(ref_features *f, size_t count)
{
    const vxk_image_desc in_voxels = {
        .size = {f->desc.size[0], f->desc.size[1], f->desc.size[2]},
        .geometry = {.spacing = {1, 1, 1}, .direction = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}};
    double *steps = ref_differentiate(f->intensity, &in_voxels);
    for (size_t v = 0; v < count; v++)
        if (hypot(steps[3 * v], hypot(steps[3 * v + 1], steps[3 * v + 2])) <= 2e-6)
            memset(f->gradient + 3 * v, 0, 3 * sizeof(double));
    free(steps);
}

ref_features ref_field_create(const vxk_image *image, const vxk_image *mask,
                              const vxk_metric_opts *o)
{
    ref_features f = {.desc = vxk_image_describe(image), .intensity = test_values(image)};
    f.to_index = vxk_geometry_to_transform(&f.desc.geometry);
    assert_ok(vxk_transform_invert(&f.to_index, &f.to_index));
    const size_t count = test_voxels(image);
    double *value = f.intensity, *weight = test_alloc(count, sizeof *weight);
    double low = INFINITY, high = -INFINITY, sigma[3];
    for (size_t v = 0; v < count; v++) {
        low = fmin(low, value[v]);
        high = fmax(high, value[v]);
    }
    for (size_t v = 0; v < count; v++) {
        weight[v] = o->padding == VXK_PADDING_ZERO    ? value[v] != 0
                    : o->padding == VXK_PADDING_BELOW ? value[v] >= o->threshold
                                                      : 1;
        value[v] = weight[v] * (value[v] - low) / (high - low);
    }
    for (int a = 0; a < 3; a++)
        sigma[a] = o->sigma / f.desc.geometry.spacing[a];
    ref_blur(value, f.desc.size, sigma, VXK_BORDER_NEAREST, 0);
    ref_blur(weight, f.desc.size, sigma, VXK_BORDER_NEAREST, 0);

    double *inside = mask ? test_values(mask) : NULL;
    f.usable = test_alloc(count, sizeof *f.usable);
    for (size_t v = 0; v < count; v++) {
        value[v] = weight[v] > 0 ? value[v] / weight[v] : 0;
        f.usable[v] = weight[v] >= 0.98 && (!inside || inside[v] != 0) &&
                      neighbours_hold_data(weight, f.desc.size, (int64_t)v);
    }
    f.gradient = ref_differentiate(value, &f.desc);
    drop_faint_gradients(&f, count);
    free(inside);
    free(weight);
    return f;
}

void ref_features_free(ref_features *field)
{
    free(field->intensity);
    free(field->gradient);
    free(field->usable);
}

size_t ref_voxel_at(const ref_features *field, const double point[3])
{
    double q[3];
    vxk_transform_point(&field->to_index, point, q);
    int64_t voxel = 0;
    for (int a = 2; a >= 0; a--) {
        /* A ck_assert that holds costs a system call, and this is the inner loop. */
        if (!(fabs(q[a] - round(q[a])) < 1e-4 && q[a] > -0.5 &&
              q[a] < (double)field->desc.size[a] - 0.5))
            ck_abort_msg("a sample is not at the centre of a voxel");
        voxel = voxel * field->desc.size[a] + lround(q[a]);
    }
    return (size_t)voxel;
}

static double dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

double ref_strength(const ref_features *field, size_t voxel)
{
    return sqrt(dot(field->gradient + 3 * voxel, field->gradient + 3 * voxel));
}

typedef struct lookup {
    double weight, intensity, gradient[3];
} lookup;

static lookup look_up(const ref_features *field, const double point[3])
{
    const int64_t *n = field->desc.size;
    double q[3];
    vxk_transform_point(&field->to_index, point, q);
    q[2] = n[2] > 1 ? q[2] : 0;
    lookup sum = {0};
    for (int corner = 0; corner < 8; corner++) {
        double share = 1;
        int64_t voxel = 0;
        for (int a = 2; a >= 0; a--) {
            const double i = floor(q[a]) + (corner >> a & 1);
            share *= i >= 0 && i < (double)n[a] ? 1 - fabs(q[a] - i) : 0;
            voxel = voxel * n[a] + (int64_t)i;
        }
        if (share == 0 || !field->usable[voxel])
            continue;
        sum.weight += share;
        sum.intensity += share * field->intensity[voxel];
        for (int c = 0; c < 3; c++)
            sum.gradient[c] += share * field->gradient[3 * voxel + c];
    }
    sum.intensity = sum.weight > 0 ? sum.intensity / sum.weight : 0;
    return sum;
}

static double cosine(const double f[3], const double g[3], const vxk_transform *t)
{
    double h[3];
    for (int c = 0; c < 3; c++)
        h[c] = t->m[0][c] * g[0] + t->m[1][c] * g[1] + t->m[2][c] * g[2];
    return dot(h, h) > 0 ? dot(f, h) / sqrt(dot(f, f) * dot(h, h)) : 0;
}

static double information(const double *joint, int bins, double total)
{
    double rows[64] = {0}, columns[64] = {0}, sum = 0;
    for (int i = 0; i < bins * bins; i++) {
        rows[i / bins] += joint[i] / total;
        columns[i % bins] += joint[i] / total;
    }
    for (int i = 0; i < bins * bins; i++)
        if (joint[i] > 0)
            sum += joint[i] / total * log(joint[i] / total / (rows[i / bins] * columns[i % bins]));
    return sum;
}

double ref_metric(const ref_features *fixed, const ref_features *moving, const double *points,
                  size_t count, const vxk_transform *transform, const vxk_metric_opts *o,
                  double *overlap)
{
    double total = 0, terms = 0, f = 0, m = 0, ff = 0, mm = 0, fm = 0, joint[64 * 64] = {0};
    for (size_t s = 0; s < count; s++) {
        double moved[3];
        vxk_transform_point(transform, points + 3 * s, moved);
        const size_t voxel = ref_voxel_at(fixed, points + 3 * s);
        const lookup at = look_up(moving, moved);
        const double w = at.weight, own = fixed->intensity[voxel];
        total += w;
        terms += w * pow(cosine(fixed->gradient + 3 * voxel, at.gradient, transform), o->exponent);
        f += w * own;
        m += w * at.intensity;
        ff += w * own * own;
        mm += w * at.intensity * at.intensity;
        fm += w * own * at.intensity;
        for (int b = 0; b < o->bins; b++)
            joint[lround(own * (o->bins - 1)) * o->bins + b] +=
                w * fmax(0, 1 - fabs(at.intensity * (o->bins - 1) - b));
    }
    *overlap = total / (double)count;
    if (o->kind == VXK_METRIC_ORIENTATION || total == 0)
        return terms / (double)count;
    if (o->kind == VXK_METRIC_MI)
        return information(joint, o->bins, total);
    return (total * fm - f * m) / sqrt((total * ff - f * f) * (total * mm - m * m));
}
