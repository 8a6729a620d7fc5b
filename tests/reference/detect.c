#include "detect.h"

double *ref_dog(const vxk_image *image, const vxk_dog_opts *o)
{
    const vxk_image_desc desc = vxk_image_describe(image);
    double *blurs[2];
    for (int wide = 0; wide < 2; wide++) {
        double sigma[3];
        for (int a = 0; a < 3; a++) {
            const double total = o->sigma[a] * (wide ? o->ratio : 1);
            const double present = fmin(o->image_sigma[a], o->sigma[a]);
            sigma[a] = a == 2 && desc.size[2] == 1 ? 0 : sqrt(total * total - present * present);
        }
        blurs[wide] = test_values(image);
        ref_blur(blurs[wide], desc.size, sigma, (vxk_border)o->border, o->border_value);
    }
    for (size_t i = 0, count = test_voxels(image); i < count; i++)
        blurs[0][i] = (blurs[0][i] - blurs[1][i]) / (o->ratio - 1);
    free(blurs[1]);
    return blurs[0];
}

typedef struct volume {
    const double *values;
    const int64_t *size;
    int64_t step[3];
    int rank;
} volume;

static const double *voxel_of(const volume *f, const int32_t p[3])
{
    return f->values + p[0] + p[1] * f->step[1] + p[2] * f->step[2];
}

static bool is_interior(const volume *f, const int32_t p[3])
{
    for (int a = 0; a < f->rank; a++)
        if (p[a] < 1 || p[a] > f->size[a] - 2)
            return false;
    return true;
}

static double determinant(double m[3][3])
{
    double sum = 0;
    for (int i = 0; i < 3; i++)
        sum += m[0][i] *
               (m[1][(i + 1) % 3] * m[2][(i + 2) % 3] - m[1][(i + 2) % 3] * m[2][(i + 1) % 3]);
    return sum;
}

static double solve_quadratic(const volume *f, const double *d, double offset[3])
{
    double g[3] = {0}, h[3][3] = {[2][2] = 1}, value = d[0];
    for (int a = 0; a < f->rank; a++) {
        const int64_t i = f->step[a];
        g[a] = (d[i] - d[-i]) / 2;
        for (int b = 0; b < f->rank; b++) {
            const int64_t j = f->step[b];
            h[a][b] = a == b ? d[i] - 2 * d[0] + d[-i]
                             : (d[i + j] - d[-i + j] - d[i - j] + d[-i - j]) / 4;
        }
    }
    for (int a = 0; a < 3; a++) {
        double replaced[3][3];
        for (int i = 0; i < 9; i++)
            replaced[i / 3][i % 3] = i % 3 == a ? -g[i / 3] : h[i / 3][i % 3];
        offset[a] = determinant(replaced) / determinant(h);
        value += g[a] * offset[a] / 2;
    }
    return value;
}

static void fit(const volume *f, vxk_peak *peak)
{
    int32_t p[3] = {peak->voxel[0], peak->voxel[1], peak->voxel[2]};
    peak->fit = VXK_FIT_FAILED;
    for (int attempt = 1; attempt <= 11 && is_interior(f, p); attempt++) {
        double offset[3];
        const double value = solve_quadratic(f, voxel_of(f, p), offset);
        bool settled = true;
        for (int a = 0; a < 3; a++)
            if (fabs(offset[a]) > 0.5 + 0.01 * attempt) {
                p[a] += offset[a] > 0 ? 1 : -1;
                settled = false;
            }
        if (settled) {
            for (int a = 0; a < 3; a++) {
                peak->voxel[a] = p[a];
                peak->position[a] = p[a] + offset[a];
            }
            peak->value = (float)value;
            peak->fit = VXK_FIT_CONVERGED;
            return;
        }
    }
}

/* A vxk_peak_kind, or -1. */
static int32_t classify(const volume *f, const double *d)
{
    bool highest = true, lowest = true;
    for (int i = 0; i < 27; i++) {
        const double other = d[i % 3 - 1 + (i / 3 % 3 - 1) * f->step[1] + (i / 9 - 1) * f->step[2]];
        highest = highest && other <= *d;
        lowest = lowest && other >= *d;
    }
    return highest ? VXK_PEAK_BRIGHT : lowest ? VXK_PEAK_DARK : -1;
}

vxk_peak *ref_peaks(const double *dog, const int64_t size[3], double threshold, bool fits,
                    size_t *count)
{
    const int64_t slice = size[0] * size[1];
    const volume f = {dog, size, {1, size[0], size[2] > 1 ? slice : 0}, size[2] > 1 ? 3 : 2};
    vxk_peak *peaks = test_alloc((size_t)(slice * size[2]), sizeof *peaks);
    *count = 0;
    for (int64_t i = 0; i < slice * size[2]; i++) {
        const int32_t p[3] = {(int32_t)(i % size[0]), (int32_t)(i % slice / size[0]),
                              (int32_t)(i / slice)};
        if (!is_interior(&f, p) || fabs(dog[i]) < threshold / (fits ? 10 : 1))
            continue;
        vxk_peak peak = {.position = {p[0], p[1], p[2]},
                         .voxel = {p[0], p[1], p[2]},
                         .value = (float)dog[i],
                         .kind = classify(&f, dog + i),
                         .fit = VXK_FIT_SKIPPED};
        if (peak.kind >= 0 && fits)
            fit(&f, &peak);
        if (peak.kind >= 0 && fabsf(peak.value) > threshold)
            peaks[(*count)++] = peak;
    }
    return peaks;
}
