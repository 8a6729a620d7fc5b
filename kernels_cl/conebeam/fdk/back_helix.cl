/* FDK's back projection for a helix. A voxel is seen along one line, as viewed from above, by
 * several views, each at another slope. Each gets a window of that slope, divided by the sum of all
 * their windows. Such a weight w depends on the voxel, and so must follow the filter. That is exact
 * for a fan beam in the derivative-Hilbert formula (Noo and others, 2002), which by parts becomes
 *
 *     the sum over views of  w * ramp-filtered / depth^2  -  dw * Hilbert-filtered / depth,
 *
 * where dw is the change of w over the view's stretch of the path.
 * NVRTC check: */
#include "conebeam/common.h"
#include "conebeam/fdk/plan.h"

#if VXK_GPU
#include "conebeam/cells.h"
#define LANES HELIX_GPU_LANES
#define RUN HELIX_GPU_RUN
#define FOR_EACH_VOXEL(i)                                                                          \
    VXK_UNROLL                                                                                     \
    for (int i = 0; i < RUN; i++)
#else
#include "conebeam/columns.h"
#define LANES 1
#define RUN HELIX_CPU_RUN
#define FOR_EACH_VOXEL(i) _Pragma("clang loop vectorize(enable)") for (int i = 0; i < RUN; i++)
#endif

#define WINDOW_TAPER 0.3f /* Of the rows, at the top and at the bottom. */
#define LEAST_TOTAL 1e-30f
#define END_TAPER 0.5f /* Radians, at each end of the path. */

VXK_FN float smooth_step(float t)
{
    t = VXK_GPU ? saturated(t) : bounded(t, 0, 1);
    return t * t * (3 - 2 * t);
}

/* An item's voxels, in the world. They share x and z. */
typedef struct voxel_column {
    float x, z, y[RUN];
    float lowest, highest;
} voxel_column;

/* Adds the windows of the source at `angle`, which is `distance` away. False if they are all 0. */
VXK_FN bool add_windows(float *sums, const voxel_column *column, helix_path path,
                        VXK_GLOBAL const float *VXK_RESTRICT heights, float angle, float distance)
{
    if (!(angle > 0 && angle < path.arc && distance > 0))
        return false;
    const float at = angle * path.samples_per_radian;
    const float source = blend(heights[(int)at], heights[(int)at + 1], at - (float)(int)at);
    const float bottom = fma(path.low, distance, source), top = fma(path.high, distance, source);
    if (column->highest <= bottom || column->lowest >= top)
        return false;
    const float per_taper = reciprocal(WINDOW_TAPER * (top - bottom));
    const float gain = smooth_step(fmin(angle, path.arc - angle) * (1 / END_TAPER));
    const float middle = 0.5f * (bottom + top);
    FOR_EACH_VOXEL (i) {
        const float inside = fma(fabs(column->y[i] - middle), -per_taper, 0.5f / WINDOW_TAPER);
        sums[i] = fma(gain, smooth_step(inside), sums[i]);
    }
    return true;
}

/* The voxels' weights at one end of a view's stretch. False if they are all 0. */
VXK_FN bool find_weights(float *weights, const voxel_column *column, helix_path path,
                         VXK_GLOBAL const float *VXK_RESTRICT heights,
                         VXK_GLOBAL const helix_view *view, int end)
{
    const float angle = view->angle[end], sine = view->sine[end], cosine = view->cosine[end];
    const float across = column->x * cosine - column->z * sine;
    const float depth = path.radius - column->x * sine - column->z * cosine;
    float near = 1, far = 1; /* From this source, and from the one at the line's other end. */
    if (path.radius > 0) {
        const float square = fma(across, across, depth * depth);
        const float scale = path.by_depth ? depth * reciprocal(square) : rsqrt(square);
        near = scale * square;
        far = scale * (2 * path.radius * depth - square);
    }
    float totals[RUN];
    FOR_EACH_VOXEL (i) {
        weights[i] = totals[i] = 0;
    }
    if (!add_windows(weights, column, path, heights, angle, near))
        return false;
    const float fan = path.radius > 0 ? atan(across * reciprocal(depth)) : 0;
    for (int turn = -path.reach; turn <= path.reach; turn += path.stride) {
        const bool is_opposite = turn & 1;
        if (turn)
            add_windows(totals, column, path, heights,
                        fma((float)turn, M_PI_F, is_opposite ? angle - 2 * fan : angle),
                        is_opposite ? far : near);
    }
    FOR_EACH_VOXEL (i) {
        weights[i] *= reciprocal(weights[i] + totals[i] + LEAST_TOTAL);
    }
    return true;
}

VXK_FN float row_at_voxel(VXK_GLOBAL const float *row, float a, float b, float c)
{
    return fma(row[0], a, fma(row[1], b, fma(row[2], c, row[3])));
}

VXK_FN float sample_at(VXK_GLOBAL const float *VXK_RESTRICT pixels, int pitch, float v, float u)
{
    const int index = (int)u * pitch + (int)v;
    const float up = v - (float)(int)v;
    return blend(blend(pixels[index], pixels[index + 1], up),
                 blend(pixels[index + pitch], pixels[index + pitch + 1], up), u - (float)(int)u);
}

/* One view as an item's voxels see it. */
typedef struct helix_shadow {
    VXK_GLOBAL const float *ramps, *hilberts; /* At place (0, 0). */
    VXK_GLOBAL const cone_matrix *m;
    int pitch;
    float v_range, u_range;
    float ramp_gain, hilbert_gain; /* Of the sum of the two weights, and of their difference. */
} helix_shadow;

VXK_FN void add_tilted(float *sums, helix_shadow s, const float *before, const float *after,
                       const float *at_a, float at_b, float at_c)
{
    FOR_EACH_VOXEL (i) {
        const float per_w = 1 / row_at_voxel(s.m->w, at_a[i], at_b, at_c);
        const float v =
            bounded(row_at_voxel(s.m->v, at_a[i], at_b, at_c) * per_w, 0, 1) * s.v_range;
        const float u =
            bounded(row_at_voxel(s.m->u, at_a[i], at_b, at_c) * per_w, 0, 1) * s.u_range;
        const float ramp_gain = (before[i] + after[i]) * s.ramp_gain * per_w * per_w;
        const float hilbert_gain = (after[i] - before[i]) * s.hilbert_gain * per_w;
        sums[i] = fma(ramp_gain, sample_at(s.ramps, s.pitch, v, u),
                      fma(hilbert_gain, sample_at(s.hilberts, s.pitch, v, u), sums[i]));
    }
}

/* The same where the voxels share their depth and their two columns of the detector. */
VXK_FN void add_upright(float *sums, helix_shadow s, const float *before, const float *after,
                        const float *at_a, float at_b, float at_c)
{
    const float per_w = reciprocal(row_at_voxel(s.m->w, 0, at_b, at_c));
    const float u_share = row_at_voxel(s.m->u, 0, at_b, at_c) * per_w;
    const float v_share = row_at_voxel(s.m->v, 0, at_b, at_c) * per_w, v_step = s.m->v[0] * per_w;
    const float ramp_gain = s.ramp_gain * per_w * per_w, hilbert_gain = s.hilbert_gain * per_w;
#if VXK_GPU
    const pixel_cell across = cell_at(u_share, s.u_range);
    const long near = (across.biased_index - INDEX_BIAS) * s.pitch - INDEX_BIAS;
    VXK_GLOBAL const float *ramp = s.ramps + near, *hilbert = s.hilberts + near;
    VXK_GLOBAL const float *far_ramp = ramp + s.pitch, *far_hilbert = hilbert + s.pitch;
    FOR_EACH_VOXEL (i) {
        const pixel_cell up = cell_at(fma(v_step, at_a[i], v_share), s.v_range);
        const long j = up.biased_index;
        const float filtered =
            blend(blend(ramp[j], ramp[j + 1], up.fraction),
                  blend(far_ramp[j], far_ramp[j + 1], up.fraction), across.fraction);
        const float integral =
            blend(blend(hilbert[j], hilbert[j + 1], up.fraction),
                  blend(far_hilbert[j], far_hilbert[j + 1], up.fraction), across.fraction);
        sums[i] = fma((before[i] + after[i]) * ramp_gain, filtered,
                      fma((after[i] - before[i]) * hilbert_gain, integral, sums[i]));
    }
#else
    const float u = bounded(u_share, 0, 1) * s.u_range;
    const float v = v_share * s.v_range, spacing = v_step * s.v_range;
    const float far = u - (float)(int)u;
    const bool close = fabs(spacing) <= WINDOW_SPACING;
    VXK_GLOBAL const float *ramp = s.ramps + (int)u * s.pitch;
    VXK_GLOBAL const float *hilbert = s.hilberts + (int)u * s.pitch;
    for (int i = 0; i < RUN; i += 8) {
        const float8 from = *(const loose8 *)(before + i), to = *(const loose8 *)(after + i);
        const float8 places = bounded8(spacing * *(const loose8 *)(at_a + i) + v, 0, s.v_range);
        *(loose8 *)(sums + i) +=
            (from + to) * ramp_gain *
                columns_sample(ramp, ramp + s.pitch, 1 - far, far, places, close) +
            (to - from) * hilbert_gain *
                columns_sample(hilbert, hilbert + s.pitch, 1 - far, far, places, close);
    }
#endif
}

/* `hilberts` is laid out like `ramps`, and may be the same if every hilbert_gain is 0. */
VXK_KERNEL void cone_back_helix(VXK_GLOBAL float *dst, cone_box dst_box,
                                VXK_GLOBAL const float *VXK_RESTRICT ramps,
                                VXK_GLOBAL const float *VXK_RESTRICT hilberts, cone_box views_box,
                                VXK_GLOBAL const cone_matrix *VXK_RESTRICT matrices,
                                VXK_GLOBAL const helix_view *VXK_RESTRICT views,
                                VXK_GLOBAL const float *VXK_RESTRICT heights, int first,
                                cone_back_plan plan, helix_path path, helix_grid grid)
{
    const int b = vxk_group_id(0) * vxk_group_size(1) + vxk_local_id(1), c = vxk_group_id(1);
    const int a0 = vxk_group_id(2) * LANES * grid.run + vxk_local_id(0);
    if (a0 >= dst_box.size[0] || b >= dst_box.size[1])
        return;
    const int count = min(grid.run, (dst_box.size[0] - a0 + LANES - 1) / LANES);
    const float at_b = plan.corner[1] + (float)b, at_c = plan.corner[2] + (float)c;
    float at_a[RUN], sums[RUN], base[3];
    VXK_UNROLL
    for (int r = 0; r < 3; r++)
        base[r] =
            fma(grid.to_world[r][1], at_b, fma(grid.to_world[r][2], at_c, grid.to_world[r][3]));
    voxel_column column;
    FOR_EACH_VOXEL (i) {
        const int a = a0 + (i < count ? i : count - 1) * LANES;
        at_a[i] = plan.corner[0] + (float)a;
        column.y[i] = fma(grid.to_world[1][0], at_a[i], base[1]);
        sums[i] = first ? dst[box_index(dst_box, a, b, c)] : 0;
    }
    column.x = fma(grid.to_world[0][0], at_a[0], base[0]);
    column.z = fma(grid.to_world[2][0], at_a[0], base[2]);
    column.lowest = fmin(column.y[0], column.y[RUN - 1]);
    column.highest = fmax(column.y[0], column.y[RUN - 1]);

    helix_shadow shadow;
    shadow.pitch = (int)views_box.step[1];
    shadow.v_range = (float)(views_box.size[0] + CONE_LEAD);
    shadow.u_range = (float)(views_box.size[1] + CONE_LEAD);
    float before[RUN], after[RUN] = {0}, after_angle = -1;
    bool is_seen_before = false, is_seen_after = false;
    for (int index = 0; index < plan.count; index++) {
        VXK_GLOBAL const helix_view *view = views + first + index;
        if (column.highest <= view->lowest || column.lowest >= view->highest)
            continue;
            /* A stretch usually starts where the last one ended. */
#pragma unroll 1
        for (int end = view->angle[0] == after_angle; end < 2; end++) {
            FOR_EACH_VOXEL (i) {
                before[i] = after[i];
            }
            is_seen_before = is_seen_after;
            is_seen_after = find_weights(after, &column, path, heights, view, end);
        }
        after_angle = view->angle[1];
        if (!is_seen_before && !is_seen_after)
            continue;

        const long origin = box_index(views_box, -CONE_LEAD, -CONE_LEAD, index);
        shadow.ramps = ramps + origin;
        shadow.hilberts = hilberts + origin;
        shadow.m = matrices + first + index;
        shadow.ramp_gain = fabs(view->angle[1] - view->angle[0]) / 2;
        shadow.hilbert_gain = view->hilbert_gain;
        if (plan.upright)
            add_upright(sums, shadow, before, after, at_a, at_b, at_c);
        else
            add_tilted(sums, shadow, before, after, at_a, at_b, at_c);
    }
    VXK_UNROLL
    for (int i = 0; i < RUN; i++)
        if (i < count)
            dst[box_index(dst_box, a0 + i * LANES, b, c)] = sums[i];
}
