/* Trilinear lookup in a feature map, one point at a time. */
#ifndef VXK_METRIC_LOOKUP_H
#define VXK_METRIC_LOOKUP_H

#include "metric/metric.h"
#include "metric/rounding.h"

#define APPLY_ROW(a, r, x, y, z)                                                                   \
    ((a).m[r][0] * (x) + (a).m[r][1] * (y) + (a).m[r][2] * (z) + (a).m[r][3])

/* Component `c` of the transpose of a's linear part, times the vector. */
#define APPLY_COLUMN(a, c, x, y, z) ((a).m[0][c] * (x) + (a).m[1][c] * (y) + (a).m[2][c] * (z))

VXK_FN affine_rows compose(affine_rows outer, affine_rows inner)
{
    affine_rows both;
    VXK_UNROLL
    for (int r = 0; r < 3; r++) {
        VXK_UNROLL
        for (int c = 0; c < 4; c++)
            both.m[r][c] = APPLY_COLUMN(inner, c, outer.m[r][0], outer.m[r][1], outer.m[r][2]) +
                           (c == 3 ? outer.m[r][3] : 0.0f);
    }
    return both;
}

VXK_FN float4 blend(float4 a, float4 b, float t)
{
    return a + t * (b - a);
}

/* Zeros outside the feature map. */
VXK_FN float4 look_up(VXK_GLOBAL const float4 *VXK_RESTRICT features, feature_grid grid,
                      affine_rows to_index, float x, float y, float z)
{
    const float qx = APPLY_ROW(to_index, 0, x, y, z), qy = APPLY_ROW(to_index, 1, x, y, z);
    const float qz = APPLY_ROW(to_index, 2, x, y, z);
    if (!(qx >= 0 && qx < grid.limit[0] && qy >= 0 && qy < grid.limit[1] && qz >= 0 &&
          qz < grid.limit[2]))
        return vxk_float4(0, 0, 0, 0);
    const int ix = (int)qx, iy = (int)qy, iz = (int)qz;
    const float tx = qx - ix, ty = qy - iy;
    VXK_GLOBAL const float4 *a = features + (ix + iy * grid.row + iz * grid.slice),
                            *b = a + grid.slice;
    return blend(blend(blend(a[0], a[1], tx), blend(a[grid.row], a[grid.row + 1], tx), ty),
                 blend(blend(b[0], b[1], tx), blend(b[grid.row], b[grid.row + 1], tx), ty),
                 qz - iz);
}

#endif
