/* Central differences, one-sided at the ends of an axis. */
#ifndef VXK_DIFFERENCE_H
#define VXK_DIFFERENCE_H

typedef struct stencil {
    long before, after; /* From the voxel, in elements. */
    float weight;
} stencil;

VXK_FN stencil stencil_at(int i, int n, long step)
{
    const stencil s = {i > 0 ? -step : 0, i < n - 1 ? step : 0, i > 0 && i < n - 1 ? 0.5f : 1.0f};
    return s;
}

VXK_FN float difference(VXK_GLOBAL const float *at, stencil s)
{
    return s.weight * (at[s.after] - at[s.before]);
}

#define IN_WORLD(basis, component, dx, dy, dz)                                                     \
    ((basis).m[component][0] * (dx) + (basis).m[component][1] * (dy) +                             \
     (basis).m[component][2] * (dz))

#endif
