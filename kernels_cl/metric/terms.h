/* What one sample adds to each metric. `per_sample` is a float on a GPU, and a vector on a CPU. */
#ifndef VXK_METRIC_TERMS_H
#define VXK_METRIC_TERMS_H

#include "metric/lookup.h"
#include "primitives/wide_sums.h"

#define TINY 1e-30f
#define NEGLIGIBLE 1e-9f /* Smaller powers would become denormals, which are slow on a CPU. */

/* A sample (f) and the moving feature map at its place (m), which is premultiplied by the weight.
 */
typedef struct pair {
    per_sample fx, fy, fz, mx, my, mz, weight;
} pair;

VXK_FN per_sample moving_intensity(pair p)
{
    return quotient(p.mx, p.weight + TINY);
}

#if SUMS == ORIENTATION_SUMS
VXK_FN void weigh_terms(per_sample *terms, pair p, affine_rows pose, score_plan plan)
{
    const per_sample hx = APPLY_COLUMN(pose, 0, p.mx, p.my, p.mz),
                     hy = APPLY_COLUMN(pose, 1, p.mx, p.my, p.mz);
    const per_sample hz = APPLY_COLUMN(pose, 2, p.mx, p.my, p.mz);
    const per_sample squared = hx * hx + hy * hy + hz * hz + TINY;
    per_sample power = (p.fx * hx + p.fy * hy + p.fz * hz) * rsqrt(squared), term = 1;
    for (int n = plan.exponent; n > 0; n >>= 1) {
        if (n & 1)
            term *= power;
        power *= power;
        power = power < NEGLIGIBLE ? (per_sample)0 : power;
    }
    if (plan.softness > 0)
        term = plan.chance + quotient((term - plan.chance) * squared, squared + plan.softness);
    terms[0] = p.weight;
    terms[1] = p.weight * term;
}
#else
VXK_FN void weigh_terms(per_sample *terms, pair p, affine_rows pose, score_plan plan)
{
    const per_sample m = moving_intensity(p);
    terms[0] = p.weight;
    terms[1] = p.weight * p.fx;
    terms[2] = p.mx;
    terms[3] = p.weight * p.fx * p.fx;
    terms[4] = p.mx * m;
    terms[5] = p.mx * p.fx;
}
#endif

#endif
