/* A cylindrical detector, as a map to and from the flat one that touches it. Columns stay columns,
 * and the rows of each are only scaled, so all else in the kernels works on the flat detector. */
#ifndef VXK_CONE_BEND_H
#define VXK_CONE_BEND_H

#include "conebeam/common.h"

/* The host sets FLAT for the kernels in which even the test would cost time. */
#ifndef FLAT
#define FLAT 0
#endif
#define IS_CURVED(bend) (!FLAT && (bend).radius != 0)

/* A column on the other detector, where row v becomes v scale + shift. */
typedef struct mapped_column {
    float u, scale, shift;
} mapped_column;

/* In pixels about the centre. Products are fused by hand, so that every kernel rounds alike. */
VXK_FN mapped_column flat_column(VXK_GLOBAL const cone_bend *b, float u)
{
    const float angle = fma(u, b->pitch, b->centre) / b->radius, half_sine = sin(0.5f * angle);
    const float scale = b->sdd / fma(-2 * b->radius * half_sine, half_sine, b->sdd);
    const float x = fma(scale, fma(b->radius, sin(angle), -b->source), b->source - b->centre);
    const mapped_column column = {x / b->pitch, scale, fma(-scale, b->level, b->level)};
    return column;
}

/* Its inverse. What misses the detector stays just beside it. */
VXK_FN mapped_column curved_column(VXK_GLOBAL const cone_bend *b, float u)
{
    const float x = fma(bounded(u, b->first, b->last), b->pitch, b->centre);
    const float tangent = (x - b->source) / b->sdd, half_slope = fma(tangent, x, b->radius);
    /* How far before the flat detector the ray meets the cylinder: a quadratic's smaller root. */
    const float sagitta =
        x * x / (half_slope + sqrt(half_slope * half_slope - fma(tangent, tangent, 1.0f) * x * x));
    const float along = b->radius * atan(fma(-tangent, sagitta, x) / (b->radius - sagitta));
    const float shrink = sagitta / b->sdd;
    const mapped_column column = {(along - b->centre) / b->pitch, 1 - shrink, b->level * shrink};
    return column;
}

/* The same in the places of cone_matrix, which run from 0 to 1 over these ranges of pixels. */
VXK_FN mapped_column curved_place(VXK_GLOBAL const cone_bend *b, float u, float v_range,
                                  float u_range)
{
    const float u_middle = 0.5f * (u_range + (CONE_LEAD - 1));
    const float v_middle = 0.5f * (v_range + (CONE_LEAD - 1));
    mapped_column column = curved_column(b, fma(u, u_range, -u_middle));
    column.u = (column.u + u_middle) / u_range;
    column.shift = fma(1 - column.scale, v_middle, column.shift) / v_range;
    return column;
}

#endif
