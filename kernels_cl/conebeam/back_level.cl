/* back.cl for parallel rays that run level, so that all slices share their weights. A group takes a
 * tile of voxels, and copies the columns that it shades in each view to local memory, already
 * blended to the slices' heights. An item sums 2 x 2 columns of voxels, which fall among four of
 * the detector; so a voxel costs one float from local memory, whose rate is the limit.
 * NVRTC check: */
#include "conebeam/cells.h"

#define QUADS (CONE_LEVEL_HEIGHT / 4)
#define TAPS 4
#define PATCH_WIDTH 48
#define PATCH_BEFORE 23 /* Of its columns lie before the one on which the tile's middle falls. */
#define PATCH_PITCH (PATCH_WIDTH + 2) /* Which spreads a warp's stores over all banks. */
#define COLUMNS_AT_ONCE (CONE_GROUP_ITEMS / CONE_LEVEL_HEIGHT)
#define LOADS (PATCH_WIDTH / COLUMNS_AT_ONCE)
/* Is added to places on the detector, so that all which matter are above their first tap's index,
 * and their distances from it are exact. A voxel's bits then do not depend on its tile. */
#define PLACE_BIAS 4
#define FAR_AWAY 1e6f
#define FOR_COMPONENTS(i, count)                                                                   \
    VXK_UNROLL                                                                                     \
    for (int i = 0; i < (count); i++)

/* A view as one tile sees it. A voxel falls at u + b u_per_b + c u_per_c, in biased pixels. */
typedef struct VXK_ALIGNED level_view {
    float u, u_per_b, u_per_c;
    int first_column; /* Of the patch. */
} level_view;

typedef union patch {
    float4 quads[QUADS][PATCH_PITCH];
    float each[QUADS][PATCH_PITCH][4];
} patch;

VXK_FN float place_in(level_view view, float b, float c)
{
    return fma(view.u_per_b, b, fma(view.u_per_c, c, view.u));
}

VXK_FN level_view level_view_of(VXK_GLOBAL const cone_matrix *m, float u_range, float middle_b,
                                float middle_c)
{
    level_view view = {fma(m->u[3], u_range, (float)PLACE_BIAS), m->u[1] * u_range,
                       m->u[2] * u_range, 0};
    const float middle = bounded(place_in(view, middle_b, middle_c), -FAR_AWAY, FAR_AWAY);
    view.first_column = (int)floor(middle) - PATCH_BEFORE;
    return view;
}

/* The rest of the view: a slice falls at v + a v_per_a, as in cone_matrix. */
typedef struct VXK_ALIGNED level_rows {
    float v, v_per_a;
    int first_column, unused; /* Without the bias. */
} level_rows;

/* An item's part of a patch, between its loads and its stores. */
typedef struct patch_part {
    float below[LOADS], above[LOADS], fraction;
} patch_part;

/* `pixels` is at place (0, 0). Columns off either side are taken from the frame past the last. */
VXK_FN patch_part load_part(VXK_GLOBAL const float *VXK_RESTRICT pixels, cone_box box,
                            level_rows rows, float at_a)
{
    const float v_range = (float)(box.size[0] + CONE_LEAD);
    const pixel_cell up = cell_at(fma(rows.v_per_a, at_a, rows.v), v_range);
    const uint row = up.biased_index - (uint)INDEX_BIAS + 1, pitch = (uint)box.step[1];
    const uint column = (uint)rows.first_column + (uint)vxk_local_id(0) / CONE_LEVEL_HEIGHT;
    patch_part part;
    part.fraction = up.fraction;
    FOR_COMPONENTS (i, LOADS) {
        const uint framed = min(column + i * COLUMNS_AT_ONCE, (uint)(box.size[1] + CONE_LEAD));
        VXK_GLOBAL const float *above = pixels + (framed * pitch + row);
        part.below[i] = above[-1];
        part.above[i] = above[0];
    }
    return part;
}

VXK_FN void store_part(VXK_LOCAL_POINTER patch *to, patch_part part)
{
    const int slice = vxk_local_id(0) % CONE_LEVEL_HEIGHT;
    const int column = vxk_local_id(0) / CONE_LEVEL_HEIGHT;
    FOR_COMPONENTS (i, LOADS)
        to->each[slice / 4][column + i * COLUMNS_AT_ONCE][slice % 4] =
            blend(part.below[i], part.above[i], part.fraction);
}

/* Corner k of the item's square is at (b + k % 2, c + k / 2). */
VXK_FN void add_view(float sums[4][CONE_LEVEL_HEIGHT], VXK_LOCAL_POINTER const patch *pixels,
                     level_view view, float b, float c)
{
    float places[4], weights[4][TAPS];
    FOR_COMPONENTS (k, 4)
        places[k] = place_in(view, b + (float)(k % 2), c + (float)(k / 2));
    const float lowest = floor(fmin(fmin(places[0], places[1]), fmin(places[2], places[3])));
    const uint column = min((uint)((int)lowest - view.first_column), (uint)(PATCH_WIDTH - TAPS));
    FOR_COMPONENTS (k, 4) {
        const float t = places[k] - lowest;
        weights[k][0] = saturated(1 - t);
        weights[k][1] = saturated(1 - fabs(t - 1));
        weights[k][2] = saturated(1 - fabs(t - 2));
        weights[k][3] = saturated(t - 2);
    }
    FOR_COMPONENTS (quad, QUADS) {
        FOR_COMPONENTS (tap, TAPS) {
            const float4 four = pixels->quads[quad][column + tap];
            const float values[4] = {four.x, four.y, four.z, four.w};
            FOR_COMPONENTS (k, 4) {
                FOR_COMPONENTS (i, 4)
                    sums[k][4 * quad + i] = fma(weights[k][tap], values[i], sums[k][4 * quad + i]);
            }
        }
    }
}

/* How many voxels of corner k's column lie in the box. */
VXK_FN int voxels_of(cone_box box, int a0, int b, int c, int k)
{
    return b + k % 2 < box.size[1] && c + k / 2 < box.size[2] ? box.size[0] - a0 : 0;
}

VXK_KERNEL_SIZED(CONE_GROUP_ITEMS, 1, CONE_LEVEL_RESIDENT)
void cone_back_level(VXK_GLOBAL float *dst, cone_box dst_box, VXK_GLOBAL const float *prior,
                     cone_box prior_box, VXK_GLOBAL const float *VXK_RESTRICT views,
                     cone_box views_box, VXK_GLOBAL const cone_matrix *VXK_RESTRICT matrices,
                     int first, cone_back_plan plan)
{
    VXK_LOCAL level_view seen[CONE_GPU_BATCH];
    VXK_LOCAL level_rows rows[CONE_GPU_BATCH];
    VXK_LOCAL patch patches[2];
    const int item = vxk_local_id(0), a0 = vxk_group_id(2) * CONE_LEVEL_HEIGHT;
    const int b0 = vxk_group_id(0) * CONE_LEVEL_SIDE, c0 = vxk_group_id(1) * CONE_LEVEL_SIDE;
    /* Eight neighbouring items take 4 x 2 squares, whose taps lie in different banks. */
    const int b = b0 + 2 * (item % 4 + item / 8 % 4 * 4);
    const int c = c0 + 2 * (item / 4 % 2 + item / 32 * 2);
    const float at_a = plan.corner[0] + (float)(a0 + item % CONE_LEVEL_HEIGHT);
    const float at_b = plan.corner[1] + (float)b, at_c = plan.corner[2] + (float)c;

    if (item < plan.count) {
        VXK_GLOBAL const cone_matrix *m = matrices + first + item;
        const float to_middle = 0.5f * (CONE_LEVEL_SIDE - 1);
        const level_view view = level_view_of(m, (float)(views_box.size[1] + CONE_LEAD),
                                              plan.corner[1] + (float)b0 + to_middle,
                                              plan.corner[2] + (float)c0 + to_middle);
        const level_rows its_rows = {m->v[3], m->v[0], view.first_column - PLACE_BIAS, 0};
        seen[item] = view;
        rows[item] = its_rows;
    }
    float sums[4][CONE_LEVEL_HEIGHT];
    FOR_COMPONENTS (k, 4) {
        const int voxels = prior ? voxels_of(dst_box, a0, b, c, k) : 0;
        const long at = box_index(prior_box, a0, b + k % 2, c + k / 2);
        FOR_COMPONENTS (i, CONE_LEVEL_HEIGHT)
            sums[k][i] = i < voxels ? prior[at + i * prior_box.step[0]] : 0;
    }
    VXK_BARRIER();

    /* The next view's pixels are on their way while this one is added. */
    VXK_GLOBAL const float *pixels = views + box_index(views_box, -CONE_LEAD, -CONE_LEAD, 0);
    patch_part part = load_part(pixels, views_box, rows[0], at_a);
    for (int view = 0; view < plan.count; view++) {
        store_part(patches + (view & 1), part);
        if (view + 1 < plan.count) {
            pixels += views_box.step[2];
            part = load_part(pixels, views_box, rows[view + 1], at_a);
        }
        VXK_BARRIER();
        add_view(sums, patches + (view & 1), seen[view], at_b, at_c);
    }

    FOR_COMPONENTS (k, 4) {
        const int voxels = voxels_of(dst_box, a0, b, c, k);
        const long at = box_index(dst_box, a0, b + k % 2, c + k / 2);
        FOR_COMPONENTS (i, CONE_LEVEL_HEIGHT) {
            if (i < voxels)
                dst[at + i * dst_box.step[0]] = sums[k][i];
        }
    }
}
