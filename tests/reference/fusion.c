#include "fusion.h"

static const double PI = 3.14159265358979323846;

static void index_in(const vxk_image_desc *desc, const double point[3], double index[3])
{
    vxk_transform to_index = vxk_geometry_to_transform(&desc->geometry);
    assert_ok(vxk_transform_invert(&to_index, &to_index));
    vxk_transform_point(&to_index, point, index);
}

/* Of the taps that are finite, if they have half the weight; edges repeat. */
static double interpolate(const double *values, const int64_t size[3], const double index[3])
{
    double sum = 0, total = 0;
    for (int corner = 0; corner < 8; corner++) {
        int64_t place = 0;
        double weight = 1;
        for (int a = 2; a >= 0; a--) {
            const double tap = floor(index[a]) + (corner >> a & 1);
            weight *= 1 - fabs(index[a] - tap);
            place = place * size[a] + (int64_t)fmin(fmax(tap, 0), (double)(size[a] - 1));
        }
        if (isfinite(values[place])) {
            sum += weight * values[place];
            total += weight;
        }
    }
    return total >= 0.5 ? sum / total : NAN;
}

static double blend_weight(const vxk_fusion_view *view, const double index[3], double width)
{
    const vxk_image_desc desc = vxk_image_describe(view->image);
    vxk_transform back = view->transform ? *view->transform : vxk_transform_identity();
    assert_ok(vxk_transform_invert(&back, &back));
    const vxk_transform own = vxk_geometry_to_transform(&desc.geometry);
    back = vxk_transform_compose(&back, &own);
    vxk_geometry fused;
    assert_ok(vxk_geometry_from_transform(&back, &fused));
    double finest = INFINITY, weight = 1;
    for (int a = 0; a < 3; a++)
        finest = desc.size[a] > 1 ? fmin(finest, fused.spacing[a]) : finest;
    for (int a = 0; a < 3; a++) {
        const double distance = fmin(index[a] + 0.5, (double)desc.size[a] - 0.5 - index[a]);
        if (distance < 0)
            return 0;
        if (desc.size[a] > 1 && width > 0)
            weight *= (1 - cos(PI * fmin(distance * fused.spacing[a] / (width * finest), 1))) / 2;
    }
    return weight;
}

static void add_view(const vxk_fusion_view *view, const vxk_image_desc *grid, double width,
                     double *sums, double *totals)
{
    const vxk_image_desc desc = vxk_image_describe(view->image);
    const vxk_image_desc weights_desc = vxk_image_describe(view->weights);
    double *values = test_values(view->image);
    double *weights = view->weights ? test_values(view->weights) : NULL;
    const vxk_transform to_world = vxk_geometry_to_transform(&grid->geometry);
    const int64_t *n = grid->size;
    for (int64_t i = 0; i < n[0] * n[1] * n[2]; i++) {
        const int64_t voxel[3] = {i % n[0], i / n[0] % n[1], i / n[0] / n[1]};
        double point[3] = {(double)voxel[0], (double)voxel[1], (double)voxel[2]}, index[3];
        vxk_transform_point(&to_world, point, point);
        if (view->transform)
            vxk_transform_point(view->transform, point, point);
        index_in(&desc, point, index);
        const double value = interpolate(values, desc.size, index);
        double weight = isnan(value) ? 0 : blend_weight(view, index, width);
        if (weights) {
            index_in(&weights_desc, point, index);
            weight *= interpolate(weights, weights_desc.size, index);
        }
        if (weight > 0) {
            sums[i] += weight * ((view->gain == 0 ? 1 : view->gain) * value + view->offset);
            totals[i] += weight;
        }
    }
    free(values);
    free(weights);
}

double *ref_fuse(const vxk_fusion_view *views, size_t count, const vxk_image_desc *grid,
                 double blend_width, double fill)
{
    const size_t voxels = (size_t)(grid->size[0] * grid->size[1] * grid->size[2]);
    double *sums = test_alloc(voxels, sizeof *sums), *totals = test_alloc(voxels, sizeof *totals);
    for (size_t v = 0; v < count; v++)
        add_view(&views[v], grid, blend_width, sums, totals);
    for (size_t i = 0; i < voxels; i++)
        sums[i] = totals[i] > 0 ? sums[i] / totals[i] : fill;
    free(totals);
    return sums;
}

double *ref_bin(const double *values, const int64_t size[3], const int64_t bin[3])
{
    int64_t n[3];
    for (int a = 0; a < 3; a++)
        n[a] = (size[a] + bin[a] - 1) / bin[a];
    const size_t cells = (size_t)(n[0] * n[1] * n[2]);
    double *sums = test_alloc(cells, sizeof *sums), *counts = test_alloc(2 * cells, sizeof *counts);
    for (int64_t i = 0; i < size[0] * size[1] * size[2]; i++) {
        const int64_t x = i % size[0], y = i / size[0] % size[1], z = i / size[0] / size[1];
        const int64_t cell = x / bin[0] + n[0] * (y / bin[1] + n[1] * (z / bin[2]));
        sums[cell] += isfinite(values[i]) ? values[i] : 0;
        counts[2 * cell] += isfinite(values[i]) ? 1 : 0;
        counts[2 * cell + 1]++;
    }
    for (size_t cell = 0; cell < cells; cell++)
        sums[cell] =
            2 * counts[2 * cell] >= counts[2 * cell + 1] ? sums[cell] / counts[2 * cell] : NAN;
    free(counts);
    return sums;
}
