#include "pairs.h"

#include <voxkern/registration.h>

/* What an affine fit expects of each element of the matrix, beyond the rigid one. */
static const double LIKELY_STRETCH = 0.05;
/* A share of the points' extent, under which a length is only rounding. */
static const double NEGLIGIBLE = 1e-5;
/* Coplanar points are thinner than this many residuals, or than this share of their extent. */
static const double FLAT_RESIDUALS = 2, FLAT_SHARE = 1e-3;

vxk_status vxki_pairs_make(int capacity, vxki_pairs *pairs)
{
    vxk_status st = VXK_OK;
    *pairs = (vxki_pairs){0};
    VXKI_NEW(pairs->indices, capacity);
    VXKI_NEW(pairs->fixed, capacity);
    VXKI_NEW(pairs->moving, capacity);
done:
    return st;
}

void vxki_pairs_copy(vxki_pairs *to, const vxki_pairs *from)
{
    const size_t count = (size_t)from->count;
    to->count = from->count;
    memcpy(to->indices, from->indices, count * sizeof *to->indices);
    memcpy(to->fixed, from->fixed, count * sizeof *to->fixed);
    memcpy(to->moving, from->moving, count * sizeof *to->moving);
}

void vxki_pairs_release(vxki_pairs *pairs)
{
    free(pairs->indices);
    free(pairs->fixed);
    free(pairs->moving);
    *pairs = (vxki_pairs){0};
}

double vxki_pairs_residual(const vxki_pairs *pairs, const vxk_transform *map)
{
    double sum = 0;
    for (int i = 0; i < pairs->count; i++) {
        const double distance = vxki_pair_distance(pairs, i, map);
        sum += distance * distance;
    }
    return sqrt(sum / pairs->count);
}

static void flip_fixed_points(const vxki_pairs *pairs)
{
    for (int i = 0; i < pairs->count; i++)
        pairs->fixed[i].at[0] = -pairs->fixed[i].at[0];
}

bool vxki_fit_rigid(const vxki_pairs *pairs, bool mirrored, vxk_transform *map)
{
    if (mirrored)
        flip_fixed_points(pairs);
    const bool fits =
        vxk_transform_fit(VXK_MODEL_RIGID, (const double *)pairs->fixed,
                          (const double *)pairs->moving, (size_t)pairs->count, map) == VXK_OK;
    if (mirrored)
        flip_fixed_points(pairs);
    for (int r = 0; r < 3 && mirrored; r++)
        map->m[r][0] = -map->m[r][0];
    return fits;
}

static vxki_point centre_of(const vxki_point *points, int count)
{
    vxki_point sum = {{0}};
    for (int i = 0; i < count; i++)
        for (int a = 0; a < 3; a++)
            sum.at[a] += points[i].at[a];
    return vxki_times(sum, 1.0 / count);
}

/* The sum of the outer products about the centres, as a linear part. */
static vxk_transform scatter_of(const vxki_point *left, const vxki_point *right, int count)
{
    const vxki_point left_centre = centre_of(left, count), right_centre = centre_of(right, count);
    vxk_transform sum = {0};
    for (int i = 0; i < count; i++) {
        const vxki_point l = vxki_minus(left[i], left_centre),
                         r = vxki_minus(right[i], right_centre);
        for (int k = 0; k < 9; k++)
            sum.m[k / 3][k % 3] += l.at[k / 3] * r.at[k % 3];
    }
    return sum;
}

static double trace_of(const vxk_transform *matrix)
{
    return matrix->m[0][0] + matrix->m[1][1] + matrix->m[2][2];
}

bool vxki_fit_affine(const vxki_pairs *pairs, bool mirrored, vxk_transform *map)
{
    vxk_transform rigid;
    if (!vxki_fit_rigid(pairs, mirrored, &rigid))
        return false;
    const int count = pairs->count;
    const vxk_transform fixed_fixed = scatter_of(pairs->fixed, pairs->fixed, count);
    const vxk_transform moving_fixed = scatter_of(pairs->moving, pairs->fixed, count);
    *map = rigid;
    /* Ridge regression. The first round's residual still holds the stretch; the second's is noise.
     */
    for (int round = 0; round < 2; round++) {
        const double scatter = vxki_pairs_residual(pairs, map) / sqrt(3) / LIKELY_STRETCH;
        const double ridge =
            fmax(scatter * scatter, NEGLIGIBLE * NEGLIGIBLE * trace_of(&fixed_fixed));
        vxk_transform normal = fixed_fixed, right = moving_fixed;
        for (int k = 0; k < 9; k++) {
            normal.m[k / 3][k % 3] += k / 3 == k % 3 ? ridge : 0;
            right.m[k / 3][k % 3] += ridge * rigid.m[k / 3][k % 3];
        }
        if (vxk_transform_invert(&normal, &normal) != VXK_OK)
            break;
        *map = vxki_compose(&right, &normal);
        vxki_pin(map, centre_of(pairs->fixed, count), centre_of(pairs->moving, count));
    }
    return true;
}

bool vxki_pairs_are_coplanar(const vxki_pairs *pairs, double residual)
{
    const vxk_transform scatter = scatter_of(pairs->fixed, pairs->fixed, pairs->count);
    vxk_transform inverse;
    if (vxk_transform_invert(&scatter, &inverse) != VXK_OK)
        return true;
    /* The least eigenvalue rules the inverse's trace. */
    const double thickness = sqrt(1 / trace_of(&inverse) / pairs->count);
    const double extent = sqrt(trace_of(&scatter) / pairs->count);
    return !(thickness > fmax(FLAT_RESIDUALS * residual, FLAT_SHARE * extent));
}
