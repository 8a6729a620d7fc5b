/* Arithmetic on points in three dimensions. */
#ifndef VXKI_VIEWS_VECTOR_H
#define VXKI_VIEWS_VECTOR_H

#include "common/linear.h"

typedef struct vxki_point {
    double at[3];
} vxki_point;

static inline vxki_point vxki_minus(vxki_point a, vxki_point b)
{
    return (vxki_point){{a.at[0] - b.at[0], a.at[1] - b.at[1], a.at[2] - b.at[2]}};
}

static inline vxki_point vxki_times(vxki_point a, double factor)
{
    return (vxki_point){{factor * a.at[0], factor * a.at[1], factor * a.at[2]}};
}

static inline double vxki_inner(vxki_point a, vxki_point b)
{
    return a.at[0] * b.at[0] + a.at[1] * b.at[1] + a.at[2] * b.at[2];
}

static inline vxki_point vxki_across(vxki_point a, vxki_point b)
{
    return (vxki_point){{a.at[1] * b.at[2] - a.at[2] * b.at[1],
                         a.at[2] * b.at[0] - a.at[0] * b.at[2],
                         a.at[0] * b.at[1] - a.at[1] * b.at[0]}};
}

static inline double vxki_norm(vxki_point a)
{
    return sqrt(vxki_inner(a, a));
}

static inline double vxki_apart(vxki_point a, vxki_point b)
{
    return vxki_norm(vxki_minus(a, b));
}

static inline vxki_point vxki_mapped(const vxk_transform *transform, vxki_point point)
{
    vxki_map_point(transform, point.at, point.at);
    return point;
}

/* By the linear part alone. */
static inline vxki_point vxki_turned(const vxk_transform *transform, vxki_point direction)
{
    vxki_point turned;
    for (int r = 0; r < 3; r++) {
        const double *row = transform->m[r];
        turned.at[r] = vxki_inner((vxki_point){{row[0], row[1], row[2]}}, direction);
    }
    return turned;
}

/* Changes the translation, so that `from` goes to `to`. */
static inline void vxki_pin(vxk_transform *transform, vxki_point from, vxki_point to)
{
    const vxki_point shift = vxki_minus(to, vxki_turned(transform, from));
    for (int r = 0; r < 3; r++)
        transform->m[r][3] = shift.at[r];
}

/* An element of Green's strain, (A A' - I) / 2, which is 0 for a rigid map. */
static inline double vxki_strain(const vxk_transform *transform, int row, int column)
{
    const double *a = transform->m[row], *b = transform->m[column];
    return (a[0] * b[0] + a[1] * b[1] + a[2] * b[2] - (row == column)) / 2;
}

/* What stands for a transform that was not found, so that no use of it can pass unseen. */
static inline vxk_transform vxki_no_transform(void)
{
    vxk_transform none;
    for (int i = 0; i < 12; i++)
        none.m[i / 4][i % 4] = NAN;
    return none;
}

#endif
