/* The arithmetic of linear transforms. It is inline, since a registration on a GPU spends more time
 * making poses than scoring them, and so that the I/O library can share it. */
#ifndef VXKI_LINEAR_H
#define VXKI_LINEAR_H

#include <math.h>
#include <voxkern/transform.h>

/* Of the linear part. It is negative for a transform that mirrors. */
static inline double vxki_determinant(const vxk_transform *t)
{
    double sum = 0;
    for (int c = 0; c < 3; c++)
        sum += t->m[0][c] * (t->m[1][(c + 1) % 3] * t->m[2][(c + 2) % 3] -
                             t->m[1][(c + 2) % 3] * t->m[2][(c + 1) % 3]);
    return sum;
}

static inline void vxki_map_point(const vxk_transform *transform, const double point[3],
                                  double mapped[3])
{
    const double x = point[0], y = point[1], z = point[2];
#pragma GCC unroll 3
    for (int r = 0; r < 3; r++) {
        const double *row = transform->m[r];
        mapped[r] = row[0] * x + row[1] * y + row[2] * z + row[3];
    }
}

static inline vxk_transform vxki_compose(const vxk_transform *outer, const vxk_transform *inner)
{
    vxk_transform t;
#pragma GCC unroll 3
    for (int r = 0; r < 3; r++) {
        const double *row = outer->m[r];
#pragma GCC unroll 4
        for (int c = 0; c < 4; c++)
            t.m[r][c] = row[0] * inner->m[0][c] + row[1] * inner->m[1][c] + row[2] * inner->m[2][c];
        t.m[r][3] += row[3];
    }
    return t;
}

/* As vxk_transform_rigid(). */
static inline vxk_transform vxki_rigid(const double rotation[3], const double centre[3],
                                       const double translation[3])
{
    const double x = rotation[0], y = rotation[1], z = rotation[2];
    const double angle = sqrt(x * x + y * y + z * z);
    /* Rodrigues' formula, with half angles so that small turns keep their precision. */
    const double half = angle > 0 ? sin(angle / 2) / angle : 0.5;
    const double sine = 2 * half * cos(angle / 2); /* sin(angle) / angle */
    const double versine = 2 * half * half;        /* (1 - cos(angle)) / angle^2 */
    const double cosine = 1 - versine * angle * angle;
    const double xy = versine * x * y, xz = versine * x * z, yz = versine * y * z;
    vxk_transform t = {.m = {{cosine + versine * x * x, xy - sine * z, xz + sine * y, 0},
                             {xy + sine * z, cosine + versine * y * y, yz - sine * x, 0},
                             {xz - sine * y, yz + sine * x, cosine + versine * z * z, 0}}};
    double turned[3];
    vxki_map_point(&t, centre, turned);
#pragma GCC unroll 3
    for (int r = 0; r < 3; r++)
        t.m[r][3] = centre[r] - turned[r] + translation[r];
    return t;
}

#endif
