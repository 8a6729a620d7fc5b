/* From a blurred image and its blurred weight to a feature map, and the strength of each gradient.
 * NVRTC check: */
#include "filter/gradient.h"
#include "metric/scatter.h"
#include "primitives/difference.h"

#define ROUNDING_NOISE 2e-6f /* Of a blur of values in [0, 1]. Smaller steps have no direction. */
#define LEAST_NEIGHBOUR_WEIGHT 0.25f

/* Normalised convolution: dividing by the blurred weight undoes the fade towards padding. */
VXK_FN float slope(VXK_GLOBAL const float *value, VXK_GLOBAL const float *weight, stencil s,
                   bool *usable)
{
    const float before = weight[s.before], after = weight[s.after];
    *usable &= (before > LEAST_NEIGHBOUR_WEIGHT) & (after > LEAST_NEIGHBOUR_WEIGHT);
    return quotient(s.weight * (value[s.after] * before - value[s.before] * after), before * after);
}

VXK_KERNEL void make_features(VXK_GLOBAL float4 *VXK_RESTRICT features, feature_grid grid,
                              VXK_GLOBAL float *VXK_RESTRICT strength, vxk_layout l,
                              VXK_GLOBAL const float *VXK_RESTRICT value,
                              VXK_GLOBAL const float *VXK_RESTRICT weight,
                              VXK_GLOBAL const float *VXK_RESTRICT mask, gradient_basis basis,
                              float least_weight, int holds_intensity)
{
    VXK_FOR_ROWS (y, z, l) {
        const stencil sy = stencil_at(y, l.ny, l.row), sz = stencil_at(z, l.nz, l.slice);
        VXK_FOR_X (x, l.nx) {
            const long at = vxk_row(l, y, z) + x;
            bool usable = weight[at] >= least_weight && (!mask || mask[at] >= 0.5f);
            float4 entry = vxk_float4(0, 0, 0, 0);
            float squared = -1;
            if (usable) {
                const float dx = slope(value + at, weight + at, stencil_at(x, l.nx, 1), &usable);
                const float dy = slope(value + at, weight + at, sy, &usable);
                const float dz = slope(value + at, weight + at, sz, &usable);
                if (usable) {
                    entry.w = 1;
                    if (dx * dx + dy * dy + dz * dz > ROUNDING_NOISE * ROUNDING_NOISE)
                        entry = vxk_float4(IN_WORLD(basis, 0, dx, dy, dz),
                                           IN_WORLD(basis, 1, dx, dy, dz),
                                           IN_WORLD(basis, 2, dx, dy, dz), 1);
                    squared = entry.x * entry.x + entry.y * entry.y + entry.z * entry.z;
                    if (holds_intensity)
                        entry = vxk_float4(quotient(value[at], weight[at]), 0, 0, 1);
                }
            }
            features[grid.first + x + y * grid.row + z * grid.slice] = entry;
            strength[at] = squared;
        }
    }
}

/* Copies the entries of SURVEY_PROBES scattered voxels. */
VXK_KERNEL void survey_features(VXK_GLOBAL float4 *VXK_RESTRICT probes, vxk_layout probes_l,
                                VXK_GLOBAL const float4 *VXK_RESTRICT features, feature_grid grid,
                                int nx, int ny, int nz)
{
    VXK_FOR_ROWS (only_row, only_slice, probes_l)
        VXK_FOR_X (i, SURVEY_PROBES)
            probes[i] = features[grid.first + scattered(i, 0, nx) + scattered(i, 1, ny) * grid.row +
                                 scattered(i, 2, nz) * grid.slice];
}
