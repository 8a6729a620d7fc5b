/* What back.cl does for SART, when the subset is one upright view of a flat detector. That is bound
 * by memory, so a warp takes a run of one column, and asks for its voxels before it looks at the
 * view.
 * NVRTC check: */
#include "conebeam/cells.h"
#include "solvers/sart_view.h"

#define FOR_EACH_VOXEL(i)                                                                          \
    VXK_UNROLL                                                                                     \
    for (int i = 0; i < SART_VIEW_VOXELS; i++)

VXK_KERNEL_SIZED(CONE_RAY_LANES, CONE_RAY_ROWS, SART_VIEW_RESIDENT)
void sart_view(VXK_GLOBAL float *VXK_RESTRICT volume, cone_box box,
               VXK_GLOBAL const float *VXK_RESTRICT view, cone_box view_box,
               VXK_GLOBAL const cone_matrix *VXK_RESTRICT matrices, int first, cone_back_plan plan)
{
    const int a0 = vxk_group_id(0) * CONE_RAY_LANES * SART_VIEW_VOXELS + vxk_local_id(0);
    const int b = vxk_group_id(1) * CONE_RAY_ROWS + vxk_local_id(1), c = vxk_group_id(2);
    if (b >= box.size[1])
        return;
    const int left = box.size[0] - a0;
    VXK_GLOBAL float *column = volume + (box_index(box, 0, b, c) + a0);
    float voxels[SART_VIEW_VOXELS];
    FOR_EACH_VOXEL (i) {
        voxels[i] = i * CONE_RAY_LANES < left ? column[i * CONE_RAY_LANES] : 0;
    }

    VXK_GLOBAL const cone_matrix *m = matrices + first;
    const float at_b = plan.corner[1] + (float)b, at_c = plan.corner[2] + (float)c;
    const float per_w = 1 / row_at(m->w, at_b, at_c);
    const float v = row_at(m->v, at_b, at_c) * per_w, v_per_a = m->v[0] * per_w;
    const float v_range = (float)(view_box.size[0] + CONE_LEAD);
    const pixel_cell across =
        cell_at(row_at(m->u, at_b, at_c) * per_w, (float)(view_box.size[1] + CONE_LEAD));
    /* Wraps round, and takes the bias out of both of cell_at()'s indices at once. */
    const uint pitch = (uint)view_box.step[1], bias = (uint)INDEX_BIAS + CONE_LEAD;
    const uint origin = (uint)view_box.offset + (across.biased_index - bias) * pitch - bias;
    const float at_a = plan.corner[0] + (float)a0, least = plan.positive ? 0 : -INFINITY;
    FOR_EACH_VOXEL (i) {
        const pixel_cell up = cell_at(fma(v_per_a, at_a + i * CONE_RAY_LANES, v), v_range);
        VXK_GLOBAL const float *near = view + (origin + up.biased_index);
        VXK_GLOBAL const float *far = view + (origin + pitch + up.biased_index);
        const float sample =
            fma(across.fraction, blend(far[0], far[1], up.fraction),
                fma(1 - across.fraction, blend(near[0], near[1], up.fraction), 0.0f));
        voxels[i] = fmax(voxels[i] + sample, least);
    }
    FOR_EACH_VOXEL (i) {
        if (i * CONE_RAY_LANES < left)
            column[i * CONE_RAY_LANES] = voxels[i];
    }
}
