/* Joseph's rays, as the forward projector and its adjoint both see them. */
#ifndef VXK_CONE_RAYS_H
#define VXK_CONE_RAYS_H

#include "conebeam/bend.h"

/* A ray crosses plane k of its main axis at (p + k p_slope, q + k q_slope) along the other two, in
 * their order. It is inside the volume from k = enter to leave, which are both 0 if it misses. */
typedef struct VXK_ALIGNED cone_ray {
    float p, q, p_slope, q_slope;
    float enter, leave;
    float step; /* Millimetres from plane to plane. */
    int axis;
} cone_ray;

/* The element of a triple for the main axis, p or q. These select rather than index, since a
 * variable index would move the triple out of a GPU's registers. */
#define ALONG_MAIN(axis, of) ((axis) == 0 ? (of)[0] : (axis) == 1 ? (of)[1] : (of)[2])
#define ALONG_P(axis, of) ((axis) == 0 ? (of)[1] : (of)[0])
#define ALONG_Q(axis, of) ((axis) == 2 ? (of)[1] : (of)[2])

/* A view by itself finds no voxel in the cache, so its rays keep more loads in flight. */
#ifndef LONE_VIEW
#define LONE_VIEW 0
#endif

#define LEAST_SLOPE 1e-20f /* Stands for 0, and keeps the reciprocal finite. */

/* Shortens the ray to where `at + k slope` is within an axis of `count` voxels. */
VXK_FN cone_ray ray_clipped(cone_ray ray, float at, float slope, int count)
{
    const float margin = count == 1 ? 0.5f : CONE_GRAZE;
    const float per_slope = 1 / (fabs(slope) < LEAST_SLOPE ? LEAST_SLOPE : slope);
    const float one = (-margin - at) * per_slope;
    const float other = ((float)(count - 1) + margin - at) * per_slope;
    const float first = one < other ? one : other, last = one < other ? other : one;
    ray.enter = first > ray.enter ? first : ray.enter;
    ray.leave = last < ray.leave ? last : ray.leave;
    return ray;
}

/* The ray of the pixel at (v, u) about the detector's centre. */
VXK_FN cone_ray ray_through(VXK_GLOBAL const cone_fan *fan, float v, float u, cone_box volume)
{
    if (IS_CURVED(fan->bend)) {
        const mapped_column column = flat_column(&fan->bend, u);
        u = column.u;
        v = fma(v, column.scale, column.shift);
    }
    float point[3], direction[3];
    VXK_UNROLL
    for (int i = 0; i < 3; i++) {
        point[i] = CONE_AFFINE(fan->point, [i], v, u);
        direction[i] = CONE_AFFINE(fan->direction, [i], v, u);
    }
    int axis = fabs(direction[1]) > CONE_TIE * fabs(direction[2]) ? 1 : 2;
    axis = fabs(direction[0]) > CONE_TIE * fabs(ALONG_MAIN(axis, direction)) ? 0 : axis;

    const float across = CONE_AFFINE(fan->tangent, [0], v, u);
    const float up = CONE_AFFINE(fan->tangent, [1], v, u);
    const float depth_per_plane = 1 / ALONG_MAIN(axis, direction);
    const int planes = ALONG_MAIN(axis, volume.size);
    cone_ray ray;
    ray.axis = axis;
    ray.step = sqrt(fma(across, across, fma(up, up, 1.0f))) * fabs(depth_per_plane);
    ray.p_slope = ALONG_P(axis, direction) * depth_per_plane;
    ray.q_slope = ALONG_Q(axis, direction) * depth_per_plane;
    ray.p = fma(-ALONG_MAIN(axis, point), ray.p_slope, ALONG_P(axis, point));
    ray.q = fma(-ALONG_MAIN(axis, point), ray.q_slope, ALONG_Q(axis, point));
    /* An axis of one voxel is one voxel thick, so that a fan beam has something to cross. */
    ray.enter = planes == 1 ? -0.5f : 0;
    ray.leave = planes == 1 ? 0.5f : (float)(planes - 1);
    ray = ray_clipped(ray, ray.p, ray.p_slope, ALONG_P(axis, volume.size));
    ray = ray_clipped(ray, ray.q, ray.q_slope, ALONG_Q(axis, volume.size));
    if (!(ray.leave > ray.enter))
        ray.enter = ray.leave = 0;
    return ray;
}

VXK_FN int ray_first_plane(cone_ray ray)
{
    return (int)(ray.enter + 0.5f);
}

/* Before the first, if the ray misses. */
VXK_FN int ray_last_plane(cone_ray ray)
{
    return ray.leave > ray.enter ? (int)ceil(ray.leave - 0.5f) : -1;
}

/* The part of a step that a ray spends in the volume within half a voxel of plane k. */
VXK_FN float share_of_step(float enter, float leave, float k)
{
    return bounded(leave - k, -0.5f, 0.5f) - bounded(enter - k, -0.5f, 0.5f);
}

VXK_FN float ray_share(cone_ray ray, float k)
{
    return share_of_step(ray.enter, ray.leave, k);
}

/* Where it crosses plane k along one axis, moved onto the volume if its end is just outside. */
VXK_FN float ray_crossing(float at, float slope, float k, int count)
{
    return bounded(fma(slope, k, at), 0, (float)(count - 1));
}

VXK_FN float tent(float distance)
{
    return saturated(1 - fabs(distance));
}

typedef struct ray_cell {
    int index;
    float fraction; /* From 0 to 1, both included. */
} ray_cell;

/* Floats near 1.5 * 2^23 are whole numbers, and their bits count up by one. */
#define ROUNDER 0x1.8p23f
#define ROUNDER_BITS 0x4B400000

/* Rounds by adding that, since GPUs convert between floats and integers slowly. */
VXK_FN ray_cell ray_cell_at(float crossing)
{
    const float shifted = crossing - 0.5f + ROUNDER;
    const ray_cell cell = {as_int(shifted) - ROUNDER_BITS, crossing - (shifted - ROUNDER)};
    return cell;
}

VXK_FN float plane_sample(VXK_GLOBAL const float *VXK_RESTRICT plane, int p_step, int q_step,
                          float p_crossing, float q_crossing)
{
    const ray_cell p = ray_cell_at(p_crossing), q = ray_cell_at(q_crossing);
    VXK_GLOBAL const float *near = plane + (long)p.index * p_step + (long)q.index * q_step;
    return blend(blend(near[0], near[p_step], p.fraction),
                 blend(near[q_step], near[(long)q_step + p_step], p.fraction), q.fraction);
}

/* Adds the planes from `first` to `last` to `sum`. */
VXK_FN float march_planes(float sum, cone_ray ray, int first, int last,
                          VXK_GLOBAL const float *VXK_RESTRICT voxels, cone_box volume, int p_step)
{
    const int p_count = ALONG_P(ray.axis, volume.size), q_count = ALONG_Q(ray.axis, volume.size);
    const int q_step = (int)ALONG_Q(ray.axis, volume.step);
    const long main_step = ALONG_MAIN(ray.axis, volume.step);
    float k = (float)first;
    VXK_GLOBAL const float *plane = voxels + volume.offset + first * main_step;
#pragma unroll 2
    for (int left = last - first; left >= 0; left--, k++, plane += main_step) {
        const float sample =
            plane_sample(plane, p_step, q_step, ray_crossing(ray.p, ray.p_slope, k, p_count),
                         ray_crossing(ray.q, ray.q_slope, k, q_count));
        sum = fma(ray_share(ray, k), sample, sum);
    }
    return sum;
}

/* The same in little over half the instructions, for whole steps that need no clamping, in a volume
 * of under 2^32 voxels. */
VXK_FN float march_inside(float sum, cone_ray ray, int first, int last,
                          VXK_GLOBAL const float *VXK_RESTRICT voxels, cone_box volume, uint p_step)
{
    const uint q_step = (uint)ALONG_Q(ray.axis, volume.step);
    const uint main_step = (uint)ALONG_MAIN(ray.axis, volume.step);
    uint plane = (uint)volume.offset + first * main_step;
    float k = (float)first;
#if LONE_VIEW
#pragma unroll 16
#else
#pragma unroll 4
#endif
    for (int left = last - first; left >= 0; left--, k++, plane += main_step) {
        const ray_cell p = ray_cell_at(fma(ray.p_slope, k, ray.p));
        const ray_cell q = ray_cell_at(fma(ray.q_slope, k, ray.q));
        const uint index = plane + (uint)p.index * p_step + (uint)q.index * q_step;
        VXK_GLOBAL const float *near = voxels + index, *far = voxels + (index + q_step);
        sum += blend(blend(near[0], near[p_step], p.fraction),
                     blend(far[0], far[p_step], p.fraction), q.fraction);
    }
    return sum;
}

/* A ray that grazes a face may lie a little outside it all along. */
VXK_FN bool crosses_inside(cone_ray ray, int plane, cone_box volume)
{
    const float p = fma(ray.p_slope, (float)plane, ray.p),
                q = fma(ray.q_slope, (float)plane, ray.q);
    return p >= 0 && p <= (float)(ALONG_P(ray.axis, volume.size) - 1) && q >= 0 &&
           q <= (float)(ALONG_Q(ray.axis, volume.size) - 1);
}

VXK_FN float ray_march(cone_ray ray, VXK_GLOBAL const float *VXK_RESTRICT voxels, cone_box volume,
                       int p_step)
{
    int first = ray_first_plane(ray);
    const int last = ray_last_plane(ray);
    const bool is_small = volume.offset + volume.step[2] * (volume.size[2] + 1) < 1L << 32;
    float sum = 0;
    if (is_small && last - first > 1 && crosses_inside(ray, first + 1, volume) &&
        crosses_inside(ray, last - 1, volume)) {
        sum = march_planes(sum, ray, first, first, voxels, volume, p_step);
        sum = march_inside(sum, ray, first + 1, last - 1, voxels, volume, (uint)p_step);
        first = last;
    }
    return march_planes(sum, ray, first, last, voxels, volume, p_step);
}

/* In steps. The volume has step[0] = 1, and a spare voxel at the end of each axis. */
VXK_FN float ray_sum(cone_ray ray, VXK_GLOBAL const float *VXK_RESTRICT voxels, cone_box volume)
{
    /* Two copies, so that the usual one is compiled with a step of 1. */
    return ray.axis ? ray_march(ray, voxels, volume, 1)
                    : ray_march(ray, voxels, volume, (int)volume.step[1]);
}

/* SART's correction per unit of difference: 1 / length, but fading to 0 for rays shorter than a
 * step, which would amplify noise without bound. */
VXK_FN float ray_correction(cone_ray ray)
{
    const float steps = ray.leave - ray.enter;
    return (steps < 1 ? steps : 1 / steps) / ray.step;
}

/* Stores a ray's integral, or adds it to dst. With `measured`, stores SART's
 * correction instead, and adds the squared difference to `squares`, which is laid out like dst. */
VXK_FN void ray_store(VXK_GLOBAL float *dst, long index, int accumulate,
                      VXK_GLOBAL const float *measured, VXK_GLOBAL float *squares, float gain,
                      cone_ray ray, float sum)
{
    if (!measured) {
        dst[index] = fma(sum, ray.step, accumulate ? dst[index] : 0);
        return;
    }
    const float difference = fma(-sum, ray.step, *measured);
    dst[index] = gain * difference * ray_correction(ray);
    if (squares)
        squares[index] = fma(difference, difference, squares[index]);
}

#endif
