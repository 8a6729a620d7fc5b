/* Least-squares transforms from pairs of points. */
#include "common/base.h"

#include <math.h>
#include <voxkern/registration.h>

enum {
    JACOBI_SWEEPS = 16
};

/* Sums over the points, each counted from the centre of its set. */
typedef struct moments {
    double fixed_centre[3], moving_centre[3];
    vxk_transform fixed_fixed, moving_fixed; /* Outer products, in the linear parts. */
} moments;

static moments moments_of(const double *fixed, const double *moving, size_t count)
{
    moments s = {0};
    for (size_t i = 0; i < 3 * count; i++) {
        s.fixed_centre[i % 3] += fixed[i] / (double)count;
        s.moving_centre[i % 3] += moving[i] / (double)count;
    }
    for (const double *f = fixed, *m = moving; f < fixed + 3 * count; f += 3, m += 3)
        for (int r = 0; r < 3; r++)
            for (int c = 0; c < 3; c++) {
                s.fixed_fixed.m[r][c] += (f[r] - s.fixed_centre[r]) * (f[c] - s.fixed_centre[c]);
                s.moving_fixed.m[r][c] += (m[r] - s.moving_centre[r]) * (f[c] - s.fixed_centre[c]);
            }
    return s;
}

static void rotate_pair(double *p, double *q, double cosine, double sine)
{
    const double old = *p;
    *p = cosine * old - sine * *q;
    *q = sine * old + cosine * *q;
}

/* Jacobi's method: leaves the eigenvalues on the diagonal, and the eigenvectors in columns. */
static void diagonalise(double a[4][4], double vectors[4][4])
{
    for (int i = 0; i < 16; i++)
        vectors[i / 4][i % 4] = i / 4 == i % 4;
    for (int sweep = 0; sweep < JACOBI_SWEEPS; sweep++)
        for (int p = 0; p < 3; p++)
            for (int q = p + 1; q < 4; q++) {
                const double angle = atan2(2 * a[p][q], a[q][q] - a[p][p]) / 2;
                for (int k = 0; k < 4; k++) {
                    rotate_pair(&a[k][p], &a[k][q], cos(angle), sin(angle));
                    rotate_pair(&vectors[k][p], &vectors[k][q], cos(angle), sin(angle));
                }
                for (int k = 0; k < 4; k++)
                    rotate_pair(&a[p][k], &a[q][k], cos(angle), sin(angle));
            }
}

/* Horn's method: the best rotation's quaternion is the leading eigenvector of this matrix. */
static vxk_status fit_rotation(const moments *s, bool scaled, vxk_transform *linear)
{
    const double(*h)[4] = s->moving_fixed.m, (*f)[4] = s->fixed_fixed.m;
    const double trace = h[0][0] + h[1][1] + h[2][2];
    double a[4][4] = {{trace}}, vectors[4][4];
    for (int r = 0; r < 3; r++) {
        a[0][r + 1] = a[r + 1][0] = h[(r + 2) % 3][(r + 1) % 3] - h[(r + 1) % 3][(r + 2) % 3];
        for (int c = 0; c < 3; c++)
            a[r + 1][c + 1] = h[r][c] + h[c][r] - (r == c ? trace : 0);
    }
    diagonalise(a, vectors);
    int best = 0;
    for (int k = 1; k < 4; k++)
        best = a[k][k] > a[best][best] ? k : best;
    for (int k = 0; k < 4; k++)
        if (k != best && !(a[k][k] < a[best][best] * (1 - 1e-9)))
            return vxki_fail(VXK_ERR_DATA,
                             "the points fix no rotation: give 3 or more that are not on one line");

    const double sine = hypot(vectors[1][best], hypot(vectors[2][best], vectors[3][best]));
    const double zero[3] = {0}, angle = 2 * atan2(sine, vectors[0][best]);
    double rotation[3];
    for (int r = 0; r < 3; r++)
        rotation[r] = sine > 0 ? angle * vectors[r + 1][best] / sine : 0;
    *linear = vxk_transform_rigid(rotation, zero, zero);
    for (int i = 0; i < 9 && scaled; i++)
        linear->m[i / 3][i % 3] *= a[best][best] / (f[0][0] + f[1][1] + f[2][2]);
    return VXK_OK;
}

vxk_status vxk_transform_fit(vxk_model model, const double *fixed_points,
                             const double *moving_points, size_t count, vxk_transform *transform)
{
    vxk_status st;
    VXKI_REQUIRE(fixed_points && moving_points && transform, VXK_ERR_ARG,
                 "vxk_transform_fit: an argument is NULL");
    VXKI_REQUIRE((unsigned)model <= VXK_MODEL_AFFINE, VXK_ERR_ARG,
                 "vxk_transform_fit: model is %d, which is not a vxk_model", (int)model);
    for (size_t i = 0; i < 3 * count; i++)
        VXKI_REQUIRE(isfinite(fixed_points[i]) && isfinite(moving_points[i]), VXK_ERR_DATA,
                     "point %zu is not finite", i / 3 + 1);

    moments s = moments_of(fixed_points, moving_points, count);
    vxk_transform fitted;
    if (model == VXK_MODEL_AFFINE) {
        st = vxk_transform_invert(&s.fixed_fixed, &s.fixed_fixed);
        VXKI_REQUIRE(st == VXK_OK, VXK_ERR_DATA,
                     "the points fix no affine map: give 4 or more that are not in one plane");
        fitted = vxk_transform_compose(&s.moving_fixed, &s.fixed_fixed);
    } else {
        VXKI_TRY(fit_rotation(&s, model == VXK_MODEL_SIMILARITY, &fitted));
    }
    vxk_transform_point(&fitted, s.fixed_centre, s.fixed_centre);
    for (int r = 0; r < 3; r++)
        fitted.m[r][3] = s.moving_centre[r] - s.fixed_centre[r];
    *transform = fitted;
done:
    return st;
}
