/* back.cl for an upright scan, without SART. A group takes a brick of voxels, a column for
 * each item, and copies the patch that the brick shades in each view to local memory, which
 * serves scattered loads faster than the cache. A patch that is too large is read in place.
 * NVRTC check: */
#include "conebeam/cells.h"

/* Two patches and the list of them must fit 32 KiB of local memory. */
#define PATCH_HEIGHT 64
#define PATCH_WIDTH 48
/* 32 items span about ten columns and three rows, which this puts in different banks. */
#define PATCH_PITCH (PATCH_HEIGHT + 3)
#define WARP 32
#define WARPS (CONE_GROUP_ITEMS / WARP)
#define COLUMNS_AT_ONCE 4    /* Of a patch, that a warp has in flight. */
#define ROUNDING_SLACK 0.05f /* In pixels. */
/* A warp takes 8 x 4 columns of the brick, whose shadows lie closer than those of 16 x 2. */
#define WARP_WIDTH 8
#define FOR_EACH_VOXEL(i)                                                                          \
    VXK_UNROLL                                                                                     \
    for (int i = 0; i < CONE_BRICK_HEIGHT; i++)

/* In the indices of cell_at(), without their bias. */
typedef struct VXK_ALIGNED patch {
    int v, u, height, width;
} patch;

VXK_FN bool patch_fits(patch p)
{
    return p.height <= PATCH_HEIGHT && p.width <= PATCH_WIDTH;
}

/* These two leave room for rounding. */
VXK_FN int first_index(float place, float range)
{
    const float at = bounded(place, 0, 1) * range;
    return at < 0.5f ? -1 : (int)(at - ROUNDING_SLACK);
}

VXK_FN int end_index(float place, float range)
{
    return (int)(bounded(place, 0, 1) * range + ROUNDING_SLACK) + 2;
}

/* The pixels that the box of voxels from `low` to `high` can touch in one view. */
VXK_FN patch patch_of(VXK_GLOBAL const cone_matrix *m, const float low[3], const float high[3],
                      float v_range, float u_range)
{
    float v_low = INFINITY, v_high = -INFINITY, u_low = INFINITY, u_high = -INFINITY;
    VXK_UNROLL
    for (int corner = 0; corner < 8; corner++) {
        const float b = corner & 2 ? high[1] : low[1], c = corner & 4 ? high[2] : low[2];
        const float per_w = 1 / row_at(m->w, b, c), u = row_at(m->u, b, c) * per_w;
        const float v = fma(m->v[0], corner & 1 ? high[0] : low[0], row_at(m->v, b, c)) * per_w;
        v_low = fmin(v_low, v), v_high = fmax(v_high, v);
        u_low = fmin(u_low, u), u_high = fmax(u_high, u);
    }
    const int v = first_index(v_low, v_range), u = first_index(u_low, u_range);
    const patch p = {v, u, end_index(v_high, v_range) - v, end_index(u_high, u_range) - u};
    return p;
}

/* The warps take the columns in turn, and start several loads before they store any. A column is
 * two warps high, so load i is half i % 2 of column i / 2. */
VXK_FN void copy_patch(VXK_LOCAL_POINTER float *copy, VXK_GLOBAL const float *view, int pitch,
                       patch p)
{
    const int lane = vxk_local_id(0) % WARP;
    for (int u = vxk_local_id(0) / WARP; u < p.width; u += WARPS * COLUMNS_AT_ONCE) {
        VXK_GLOBAL const float *from = view + ((p.u + u) * pitch + p.v + lane);
        float pixels[2 * COLUMNS_AT_ONCE];
        VXK_UNROLL
        for (int i = 0; i < 2 * COLUMNS_AT_ONCE; i++)
            pixels[i] = u + i / 2 * WARPS < p.width && lane + i % 2 * WARP < p.height
                            ? from[i / 2 * WARPS * pitch + i % 2 * WARP]
                            : 0;
        VXK_UNROLL
        for (int i = 0; i < 2 * COLUMNS_AT_ONCE; i++)
            if (u + i / 2 * WARPS < p.width && lane + i % 2 * WARP < p.height)
                copy[(u + i / 2 * WARPS) * PATCH_PITCH + lane + i % 2 * WARP] = pixels[i];
    }
}

/* A macro, since `pixels` is in either address space. `start` removes the index's bias. */
#define ADD_COLUMN(pixels, start, pitch)                                                           \
    FOR_EACH_VOXEL (i) {                                                                           \
        const pixel_cell up = cell_at(fma(v_step, (float)i, v_first), v_range);                    \
        const int j = (int)(up.biased_index + (start));                                            \
        const float near = blend((pixels)[j], (pixels)[j + 1], up.fraction);                       \
        const float far = blend((pixels)[j + (pitch)], (pixels)[j + (pitch) + 1], up.fraction);    \
        sums[i] = fma(far_weight, far, fma(near_weight, near, sums[i]));                           \
    }

VXK_KERNEL_SIZED(CONE_GROUP_ITEMS, 1, 3)
void cone_back_bricks(VXK_GLOBAL float *dst, cone_box dst_box, VXK_GLOBAL const float *prior,
                      cone_box prior_box, VXK_GLOBAL const float *VXK_RESTRICT views,
                      cone_box views_box, VXK_GLOBAL const cone_matrix *VXK_RESTRICT matrices,
                      int first, cone_back_plan plan)
{
    VXK_LOCAL patch patches[CONE_GPU_BATCH];
    VXK_LOCAL float copies[2][PATCH_WIDTH * PATCH_PITCH];
    const int item = vxk_local_id(0), a0 = vxk_group_id(2) * CONE_BRICK_HEIGHT - plan.lead;
    const int b0 = vxk_group_id(0) * CONE_BRICK_SIDE, c0 = vxk_group_id(1) * CONE_BRICK_SIDE;
    const int b_last = min(b0 + CONE_BRICK_SIDE, dst_box.size[1]) - 1;
    const int c_last = min(c0 + CONE_BRICK_SIDE, dst_box.size[2]) - 1;
    const int b = b0 + item % WARP_WIDTH + item / (WARP_WIDTH * CONE_BRICK_SIDE) * WARP_WIDTH;
    const int c = c0 + item / WARP_WIDTH % CONE_BRICK_SIDE;
    const bool inside = b <= b_last && c <= c_last;
    const float at_a = plan.corner[0] + (float)a0;
    const float at_b = plan.corner[1] + (float)min(b, b_last);
    const float at_c = plan.corner[2] + (float)min(c, c_last);
    const float v_range = (float)(views_box.size[0] + CONE_LEAD);
    const float u_range = (float)(views_box.size[1] + CONE_LEAD);
    const int pitch = (int)views_box.step[1];

    /* An item finds one view's patch for the whole group. */
    if (item < plan.count) {
        const float low[3] = {at_a, plan.corner[1] + (float)b0, plan.corner[2] + (float)c0};
        const float high[3] = {at_a + (CONE_BRICK_HEIGHT - 1), plan.corner[1] + (float)b_last,
                               plan.corner[2] + (float)c_last};
        patches[item] = patch_of(matrices + first + item, low, high, v_range, u_range);
    }
    float sums[CONE_BRICK_HEIGHT];
    FOR_EACH_VOXEL (i) {
        const bool present = prior && inside && (uint)(a0 + i) < (uint)dst_box.size[0];
        sums[i] = present ? prior[box_index(prior_box, a0 + i, b, c)] : 0;
    }
    VXK_BARRIER();

    /* With two copies in turn, one barrier for each view is enough. */
    for (int view = 0; view < plan.count; view++) {
        const patch p = patches[view];
        VXK_GLOBAL const float *pixels = views + box_index(views_box, -CONE_LEAD, -CONE_LEAD, view);
        VXK_LOCAL_POINTER float *copy = copies[view % 2];
        if (patch_fits(p))
            copy_patch(copy, pixels, pitch, p);

        VXK_GLOBAL const cone_matrix *m = matrices + first + view;
        const float per_w = 1 / row_at(m->w, at_b, at_c), v_step = m->v[0] * per_w;
        const float v_first = fma(v_step, at_a, row_at(m->v, at_b, at_c) * per_w);
        const pixel_cell across = cell_at(row_at(m->u, at_b, at_c) * per_w, u_range);
        const float weight = plan.by_depth ? per_w * per_w : 1;
        const float far_weight = weight * across.fraction;
        const float near_weight = fma(-weight, across.fraction, weight);
        const int u = (int)(across.biased_index - INDEX_BIAS);
        VXK_BARRIER();
        if (patch_fits(p)) {
            ADD_COLUMN(copy, (uint)((u - p.u) * PATCH_PITCH - p.v - INDEX_BIAS), PATCH_PITCH)
        } else {
            ADD_COLUMN(pixels, (uint)(u * pitch - INDEX_BIAS), pitch)
        }
    }

    FOR_EACH_VOXEL (i) {
        if (inside && (uint)(a0 + i) < (uint)dst_box.size[0])
            dst[box_index(dst_box, a0 + i, b, c)] = sums[i];
    }
}
