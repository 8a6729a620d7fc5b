/* Central differences, one-sided at the ends of an axis. */
#ifndef VXK_DIFFERENCE_H
#define VXK_DIFFERENCE_H

typedef struct stencil {
    long before, after; /* From the voxel, in elements. */
    float weight;
} stencil;

VXK_FN stencil stencil_at(int i, int n, long step)
{
    const bool has_before = i > 0, has_after = i < n - 1;
    const stencil s = {has_before ? -step : 0, has_after ? step : 0,
                       has_before && has_after ? 0.5f : 1.0f};
    return s;
}

VXK_FN float difference(VXK_GLOBAL const float *at, stencil s)
{
    return s.weight * (at[s.after] - at[s.before]);
}

/* One component in the world of a gradient whose differences are along the image's axes. */
#define IN_WORLD(basis, component, dx, dy, dz)                                                     \
    ((basis).m[component][0] * (dx) + (basis).m[component][1] * (dy) +                             \
     (basis).m[component][2] * (dz))

#endif
