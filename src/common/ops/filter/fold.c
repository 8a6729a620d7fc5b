/* Shortens a filter that is longer than the image. Beyond the edge the border rule repeats itself,
 * so taps that always read the same voxel can be added together. */
#include "separable.h"

#include "kernels_cl/filter/separable.h"

/* After how many voxels a line of `n` and its border repeat; 0 if the border is one value. */
static int64_t border_period(vxk_border border, int64_t n)
{
    switch (border) {
    case VXK_BORDER_MIRROR:
        return VXKI_MAX(2 * n - 2, 1);
    case VXK_BORDER_REFLECT:
        return 2 * n;
    case VXK_BORDER_WRAP:
        return n;
    default:
        return 0;
    }
}

/* The offset within `radius` that reads what `offset` reads, from every voxel of the line. */
static int64_t fold_offset(int64_t offset, int64_t radius, int64_t period)
{
    const int64_t excess = llabs(offset) - radius;
    if (excess <= 0)
        return offset;
    const int64_t shift = period ? vxki_ceil_div(excess, period) * period : excess;
    return offset > 0 ? offset - shift : offset + shift;
}

vxk_status vxki_separable_fold(vxki_separable *filter, int axis, int64_t n)
{
    vxk_status st = VXK_OK;
    const int64_t period = border_period(filter->border, n);
    /* A radius of n spans a period of any border. But the radius chooses the kernel, which
     * must not follow the image's size. */
    const int64_t radius = VXKI_MAX(n, SEPARABLE_FUSED_RADIUS + 1);
    const int64_t given_radius = filter->radius[axis];
    if (given_radius <= radius)
        return VXK_OK;

    float *taps = filter->taps[axis];
    double *sums = NULL;
    VXKI_NEW(sums, 2 * radius + 1);
    for (int64_t k = -given_radius; k <= given_radius; k++)
        sums[radius + fold_offset(k, radius, period)] += taps[given_radius + k];
    for (int64_t k = 0; k <= 2 * radius; k++)
        taps[k] = (float)sums[k];
    filter->radius[axis] = (int32_t)radius;
done:
    free(sums);
    return st;
}
