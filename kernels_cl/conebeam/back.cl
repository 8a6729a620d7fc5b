/* Voxel-driven back projection. An item sums CONE_BACK_VOXELS voxels of a column along a over all
 * the views, starting from `prior` or 0. With SART, it divides by how many views see each voxel and
 * adds that to dst; if `views` is null, `prior` has the sums already.
 * NVRTC check: -DSART=0
 * NVRTC check: -DSART=1 */
#include "conebeam/bend.h"
#include "conebeam/cells.h"

/* SART streams the volume in the order of its memory. With many views it is better that the groups
 * which run together share a band of the detector. */
#define GROUP_ALONG(axis) vxk_group_id(SART ? (axis) : ((axis) + 2) % 3)
#define FOR_EACH_VOXEL(i)                                                                          \
    VXK_UNROLL                                                                                     \
    for (int i = 0; i < CONE_BACK_VOXELS; i++)

/* SART needs more registers, for `seen`, so fewer of its groups fit. */
VXK_KERNEL_SIZED(CONE_GROUP_ITEMS, 1, SART ? 3 : 4)
void cone_back(VXK_GLOBAL float *dst, cone_box dst_box, VXK_GLOBAL const float *prior,
               cone_box prior_box, VXK_GLOBAL const float *VXK_RESTRICT views, cone_box views_box,
               VXK_GLOBAL const cone_matrix *VXK_RESTRICT matrices, int first, cone_back_plan plan)
{
    const int item = vxk_local_id(0), column = item / CONE_BACK_LANES;
    const int b = GROUP_ALONG(1) * CONE_BACK_WIDTH + column % CONE_BACK_WIDTH;
    const int c = GROUP_ALONG(2) * CONE_BACK_DEPTH + column / CONE_BACK_WIDTH;
    const int a0 = GROUP_ALONG(0) * CONE_BACK_LANES * CONE_BACK_VOXELS + item % CONE_BACK_LANES;
    if (a0 >= dst_box.size[0] || b >= dst_box.size[1] || c >= dst_box.size[2])
        return;

    const float at_b = plan.corner[1] + (float)b, at_c = plan.corner[2] + (float)c;
    float at_a[CONE_BACK_VOXELS], sums[CONE_BACK_VOXELS], seen[CONE_BACK_VOXELS];
    FOR_EACH_VOXEL (i) {
        const int a = a0 + i * CONE_BACK_LANES;
        at_a[i] = plan.corner[0] + (float)min(a, dst_box.size[0] - 1);
        sums[i] = prior && a < dst_box.size[0] ? prior[box_index(prior_box, a, b, c)] : 0;
        seen[i] = 0;
    }

    const float v_range = (float)(views_box.size[0] + CONE_LEAD);
    const float u_range = (float)(views_box.size[1] + CONE_LEAD);
    const int pitch = (int)views_box.step[1];
    /* Takes the bias out of both of cell_at()'s indices at once. */
    long origin = views_box.offset - (INDEX_BIAS + CONE_LEAD) * (pitch + 1);
    for (int view = 0; view < plan.count; view++, origin += views_box.step[2]) {
        VXK_GLOBAL const cone_matrix *m = matrices + first + view;
        const float v = row_at(m->v, at_b, at_c), u = row_at(m->u, at_b, at_c);
        const float w = row_at(m->w, at_b, at_c), v_per_a = m->v[0];
        if (plan.upright) {
            /* The whole column has one depth, and falls between the same two of the detector. */
            const float per_w = 1 / w, weight = plan.by_depth ? per_w * per_w : 1;
            float u_place = u * per_w, v_first = v * per_w, v_step = v_per_a * per_w;
            if (IS_CURVED(m->bend)) {
                const mapped_column bent = curved_place(&m->bend, u_place, v_range, u_range);
                u_place = bent.u;
                v_first = fma(v_first, bent.scale, bent.shift);
                v_step *= bent.scale;
            }
            const pixel_cell across = cell_at(u_place, u_range);
            const float far_weight = weight * across.fraction, near_weight = weight - far_weight;
            VXK_GLOBAL const float *near = views + (origin + (long)across.biased_index * pitch);
            VXK_GLOBAL const float *far = near + pitch;
            FOR_EACH_VOXEL (i) {
                const pixel_cell up = cell_at(fma(v_step, at_a[i], v_first), v_range);
                const long j = up.biased_index;
                if (!SART || views)
                    sums[i] =
                        fma(far_weight, blend(far[j], far[j + 1], up.fraction),
                            fma(near_weight, blend(near[j], near[j + 1], up.fraction), sums[i]));
                seen[i] = fma(across.coverage, up.coverage, seen[i]);
            }
        } else {
            const float u_per_a = m->u[0], w_per_a = m->w[0];
            FOR_EACH_VOXEL (i) {
                const float per_w = 1 / fma(w_per_a, at_a[i], w);
                float u_place = fma(u_per_a, at_a[i], u) * per_w;
                float v_place = fma(v_per_a, at_a[i], v) * per_w;
                if (IS_CURVED(m->bend)) {
                    const mapped_column bent = curved_place(&m->bend, u_place, v_range, u_range);
                    u_place = bent.u;
                    v_place = fma(v_place, bent.scale, bent.shift);
                }
                const pixel_cell across = cell_at(u_place, u_range), up = cell_at(v_place, v_range);
                VXK_GLOBAL const float *near =
                    views + (origin + (long)across.biased_index * pitch + up.biased_index);
                if (!SART || views)
                    sums[i] = fma(plan.by_depth ? per_w * per_w : 1,
                                  blend(blend(near[0], near[1], up.fraction),
                                        blend(near[pitch], near[pitch + 1], up.fraction),
                                        across.fraction),
                                  sums[i]);
                seen[i] = fma(across.coverage, up.coverage, seen[i]);
            }
        }
    }

    VXK_GLOBAL float *out = dst + box_index(dst_box, a0, b, c);
    const long out_step = CONE_BACK_LANES * dst_box.step[0];
#if SART
    FOR_EACH_VOXEL (i) /* All the loads before any store, so that they overlap. */
    {
        const float old = a0 + i * CONE_BACK_LANES < dst_box.size[0] ? out[i * out_step] : 0;
        sums[i] = fmax(old + sums[i] / fmax(seen[i], 1.0f), plan.positive ? 0 : -INFINITY);
    }
#endif
    FOR_EACH_VOXEL (i) {
        if (a0 + i * CONE_BACK_LANES < dst_box.size[0])
            out[i * out_step] = sums[i];
    }
}
