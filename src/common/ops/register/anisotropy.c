#include "anisotropy.h"

double vxki_chance_score(int rank, int exponent)
{
    double mean = 1;
    for (int n = 2; n <= exponent; n += 2)
        mean *= (double)(n - 1) / (n + rank - 2);
    return mean;
}

/* The slope of the line that best gives cos^N from cos^2. Second moments then serve for any N. */
static double slope_against_square(int rank, int exponent)
{
    const double covariance =
        vxki_chance_score(rank, exponent + 2) - vxki_chance_score(rank, exponent) / rank;
    return covariance / (vxki_chance_score(rank, 4) - 1.0 / (rank * rank));
}

/* The sum of g g' / (|g|^2 + softness), over the gradients whose strength is at least `least`. */
static void add_outer_products(const vxki_features *features, float least, float softness,
                               double sum[3][3])
{
    for (int i = 0; i < features->gradient_count; i++) {
        const float *g = features->gradients[i];
        const float strength = g[0] * g[0] + g[1] * g[1] + g[2] * g[2];
        if (strength < least || strength == 0)
            continue;
        const double weight = 1.0 / (strength + softness);
        for (int r = 0; r < 3; r++)
            for (int c = 0; c < 3; c++)
                sum[r][c] += weight * g[r] * g[c];
    }
}

vxki_anisotropy vxki_anisotropy_of(const vxki_features *sampled, float least,
                                   const vxki_scorer *scorer)
{
    vxki_anisotropy a = {0};
    const vxki_features *looked_up = scorer->features;
    const int rank = looked_up->grid.slice ? 3 : 2;
    add_outer_products(sampled, least, 0, a.sampled);
    add_outer_products(looked_up, 0, scorer->softness, a.looked_up);

    const double trace = a.looked_up[0][0] + a.looked_up[1][1] + a.looked_up[2][2];
    const double gain =
        slope_against_square(rank, scorer->exponent) / VXKI_MAX(looked_up->gradient_count, 1);
    for (int r = 0; r < 3; r++) {
        a.looked_up[r][r] -= trace / rank;
        for (int c = 0; c < 3; c++)
            a.looked_up[r][c] *= gain;
    }
    return a;
}

double vxki_anisotropy_bias(const vxki_anisotropy *anisotropy, const vxk_transform *pose)
{
    /* The sampled moments as the pose turns them, A S A', are brought to a trace of 1. Their
     * product with the looked-up ones, H, is the sum over the entries of (A S) times those of (H
     * A). */
    const double(*a)[4] = pose->m, (*s)[3] = anisotropy->sampled, (*h)[3] = anisotropy->looked_up;
    double product = 0, trace = 0;
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++) {
            const double as = a[r][0] * s[0][c] + a[r][1] * s[1][c] + a[r][2] * s[2][c];
            product += as * (h[r][0] * a[0][c] + h[r][1] * a[1][c] + h[r][2] * a[2][c]);
            trace += as * a[r][c];
        }
    return trace > 0 ? product / trace : 0;
}
