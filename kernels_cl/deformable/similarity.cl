/* The pointwise steps of the public measures; Gaussians come between them. Every array is dense,
 * with the layout `l`, and `planes` holds several of them one after the other.
 * NVRTC check: */
#include "deformable/measures.h"

#define FOR_VOXELS(at, l)                                                                          \
    VXK_FOR_ROWS (y, z, l)                                                                         \
        VXK_FOR_X (x, (l).nx)                                                                      \
            for (long at = vxk_row(l, y, z) + x, once = 1; once; once = 0)

VXK_FN long plane_of(vxk_layout l)
{
    return l.slice * l.nz;
}

VXK_FN bool is_selected(VXK_GLOBAL const float *mask, long at)
{
    return !mask || fabs(mask[at]) > 0;
}

VXK_FN bool is_finite(float value)
{
    return fabs(value) < INFINITY;
}

/* Writes the planes 1, F, J, F F, J J and F J, or zeros; and makes F NaN where they are zeros. */
VXK_KERNEL void correlation_products(VXK_GLOBAL float *VXK_RESTRICT planes,
                                     VXK_GLOBAL float *VXK_RESTRICT fixed, vxk_layout l,
                                     VXK_GLOBAL const float *VXK_RESTRICT moving,
                                     VXK_GLOBAL const float *VXK_RESTRICT mask)
{
    FOR_VOXELS(at, l)
    {
        const bool counts = is_finite(fixed[at]) && is_finite(moving[at]) && is_selected(mask, at);
        const float f = counts ? fixed[at] : 0, j = counts ? moving[at] : 0;
        const float products[6] = {counts ? 1.0f : 0.0f, f, j, f * f, j * j, f * j};
        VXK_UNROLL
        for (int i = 0; i < 6; i++)
            planes[i * plane_of(l) + at] = products[i];
        fixed[at] = counts ? f : NAN;
    }
}

/* From those planes, blurred, to the correlation and the three terms of correlation.cl. */
VXK_KERNEL void correlation_terms(VXK_GLOBAL float *VXK_RESTRICT map, vxk_layout l,
                                  VXK_GLOBAL float *VXK_RESTRICT planes,
                                  VXK_GLOBAL const float *VXK_RESTRICT fixed)
{
    FOR_VOXELS(at, l)
    {
        VXK_GLOBAL float *own = planes + at;
        const long plane = plane_of(l);
        const bool counts = is_finite(fixed[at]);
        const float share = counts ? 1 / own[0] : 0;
        const float mean_f = own[plane] * share, mean_j = own[2 * plane] * share;
        const float variance_f =
            fmax(own[3 * plane] * share - mean_f * mean_f, 0.0f) + VARIANCE_FLOOR;
        const float variance_j =
            fmax(own[4 * plane] * share - mean_j * mean_j, 0.0f) + VARIANCE_FLOOR;
        const float scale = 1 / sqrt(variance_f * variance_j);
        const float correlation = scale * (own[5 * plane] * share - mean_f * mean_j);
        const float a = scale * share, b = -correlation * share / variance_j;
        map[at] = counts ? correlation : NAN;
        own[0] = a;
        own[plane] = b;
        own[2 * plane] = a * mean_f + b * mean_j;
    }
}

VXK_KERNEL void correlation_derivative(VXK_GLOBAL float *VXK_RESTRICT derivative, vxk_layout l,
                                       VXK_GLOBAL const float *VXK_RESTRICT planes,
                                       VXK_GLOBAL const float *VXK_RESTRICT fixed,
                                       VXK_GLOBAL const float *VXK_RESTRICT moving)
{
    FOR_VOXELS(at, l)
    {
        const float slope = planes[at] * fixed[at] + planes[plane_of(l) + at] * moving[at] -
                            planes[2 * plane_of(l) + at];
        derivative[at] = is_finite(fixed[at]) ? slope : 0;
    }
}

VXK_FN float neighbour(VXK_GLOBAL const float *image, vxk_layout l, const int voxel[3], int which,
                       int distance)
{
    const int size[3] = {l.nx, l.ny, l.nz};
    int p[3];
    VXK_UNROLL
    for (int a = 0; a < 3; a++)
        p[a] = a == which / 2 ? clamp(voxel[a] + (which & 1 ? distance : -distance), 0, size[a] - 1)
                              : voxel[a];
    const float value = image[vxk_row(l, p[1], p[2]) + p[0]];
    return is_finite(value) ? value : NAN;
}

VXK_KERNEL void pair_distances(VXK_GLOBAL float *VXK_RESTRICT planes,
                               VXK_GLOBAL const float *VXK_RESTRICT image, vxk_layout l,
                               int distance)
{
    FOR_VOXELS(at, l)
    {
        const int voxel[3] = {x, y, z};
        float around[6];
        VXK_UNROLL
        for (int i = 0; i < 6; i++)
            around[i] = neighbour(image, l, voxel, i, distance);
        VXK_UNROLL
        for (int i = 0; i < PAIR_COUNT; i++) {
            const float step = around[PAIR_FIRST(i)] - around[PAIR_SECOND(i)];
            planes[i * plane_of(l) + at] = step * step;
        }
    }
}

/* A descriptor is exp(-rate * excess). One NaN among the distances makes the rate NaN. */
typedef struct excesses {
    float of[PAIR_COUNT], rate;
    int least;
} excesses;

VXK_FN excesses excesses_at(VXK_GLOBAL const float *distances, long plane)
{
    excesses e;
    float least = INFINITY, total = 0;
    e.least = 0;
    VXK_UNROLL
    for (int i = 0; i < PAIR_COUNT; i++) {
        e.of[i] = distances[i * plane];
        e.least = e.of[i] < least ? i : e.least;
        least = e.of[i] < least ? e.of[i] : least;
    }
    VXK_UNROLL
    for (int i = 0; i < PAIR_COUNT; i++) {
        e.of[i] -= least;
        total += e.of[i];
    }
    e.rate = 1 / (total / PAIR_COUNT + DISTANCE_FLOOR);
    return e;
}

/* In place, from blurred distances. `image` only gives the layout. */
VXK_KERNEL void describe_distances(VXK_GLOBAL float *VXK_RESTRICT planes,
                                   VXK_GLOBAL const float *image, vxk_layout l)
{
    FOR_VOXELS(at, l)
    {
        const excesses e = excesses_at(planes + at, plane_of(l));
        VXK_UNROLL
        for (int i = 0; i < PAIR_COUNT; i++)
            planes[i * plane_of(l) + at] = exp(-e.rate * e.of[i]);
    }
}

/* Both hold blurred distances. Those of `moving` are replaced by the term's derivative by them. */
VXK_KERNEL void compare_distances(VXK_GLOBAL float *VXK_RESTRICT map, vxk_layout l,
                                  VXK_GLOBAL const float *VXK_RESTRICT fixed,
                                  VXK_GLOBAL float *VXK_RESTRICT moving,
                                  VXK_GLOBAL const float *VXK_RESTRICT mask)
{
    FOR_VOXELS(at, l)
    {
        const excesses f = excesses_at(fixed + at, plane_of(l));
        const excesses m = excesses_at(moving + at, plane_of(l));
        float term = 0, by_excess[PAIR_COUNT], through_rate = 0, of_all = 0;
        VXK_UNROLL
        for (int i = 0; i < PAIR_COUNT; i++) {
            const float own = exp(-m.rate * m.of[i]), error = own - exp(-f.rate * f.of[i]);
            term += error * error / PAIR_COUNT;
            by_excess[i] = -2 * error * own * m.rate / PAIR_COUNT;
            through_rate -= by_excess[i] * m.of[i] * m.rate / PAIR_COUNT;
        }
        VXK_UNROLL
        for (int i = 0; i < PAIR_COUNT; i++) {
            by_excess[i] += through_rate;
            of_all += by_excess[i];
        }
        const bool counts = is_finite(term) && is_selected(mask, at);
        map[at] = counts ? term : NAN;
        VXK_UNROLL
        for (int i = 0; i < PAIR_COUNT; i++)
            moving[i * plane_of(l) + at] = counts ? by_excess[i] - (i == m.least ? of_all : 0) : 0;
    }
}

/* `planes` holds the derivative by each squared difference. A voxel gathers from those that have
 * it as a neighbour: one on each side, but several if it lies on an edge. */
VXK_KERNEL void distance_derivative(VXK_GLOBAL float *VXK_RESTRICT derivative, vxk_layout l,
                                    VXK_GLOBAL const float *VXK_RESTRICT planes,
                                    VXK_GLOBAL const float *VXK_RESTRICT image, int distance)
{
    const int size[3] = {l.nx, l.ny, l.nz};
    FOR_VOXELS(at, l)
    {
        float sum = 0;
        VXK_UNROLL
        for (int which = 0; which < 6; which++) {
            int user[3] = {x, y, z};
            const int axis = which / 2, own = user[axis], end = size[axis] - 1;
            const int from = own + (which & 1 ? -distance : distance);
            const int first = own == 0 && !(which & 1) ? 0 : max(from, 0);
            const int last = own == end && (which & 1) ? end : min(from, end);
            for (user[axis] = first; user[axis] <= last; user[axis]++) {
                const long row = vxk_row(l, user[1], user[2]) + user[0];
                VXK_UNROLL
                for (int i = 0; i < PAIR_COUNT; i++) {
                    if (PAIR_FIRST(i) != which && PAIR_SECOND(i) != which)
                        continue;
                    const int other = PAIR_FIRST(i) + PAIR_SECOND(i) - which;
                    const float step = image[at] - neighbour(image, l, user, other, distance);
                    sum += is_finite(step) ? 2 * step * planes[i * plane_of(l) + row] : 0;
                }
            }
        }
        derivative[at] = sum;
    }
}
