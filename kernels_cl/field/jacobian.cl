/* The Jacobian determinant of p + field(p).
 * NVRTC check: -DOUT=vxk_f32 -DREAL=vxk_f32 -DCOMPONENTS=3 -DOFFSET=int
 * NVRTC check: -DOUT=vxk_f64 -DREAL=vxk_f64 -DCOMPONENTS=2 -DOFFSET=long */
#include "field/vectors.h"

/* From one node to the next: a central difference, one-sided at the ends of the axis. */
VXK_FN vector change_along(field f, OFFSET node, int i, int n, OFFSET stride)
{
    const bool has_before = i > 0, has_after = i < n - 1;
    const vector after = vector_at(f, has_after ? node + stride : node);
    const vector before = vector_at(f, has_before ? node - stride : node);
    return plus(no_vector(), has_before && has_after ? 0.5f : 1.0f, plus(after, -1, before));
}

/* Column a of `steps` leads from a node to the next along axis a, in the world. The field adds its
 * change to each, and the determinant is the volume that they then span over the one before.
 * Lengths are multiplied by `per_side`, which makes that volume 1 or -1, as `sign` says. */
VXK_KERNEL_SIZED(FIELD_ITEMS_X, FIELD_ITEMS_Y, FIELD_RESIDENT)
void field_jacobian(VXK_GLOBAL OUT *VXK_RESTRICT dst, vxk_layout dst_l,
                    FIELD_PARAMETERS(src, VXK_RESTRICT), field_matrix steps, field_number per_side,
                    float sign)
{
    const field f = FIELD_OF(src);
    const OFFSET strides[3] = {1, (OFFSET)src_l.row, (OFFSET)src_l.slice};
    FOR_NODES (x, y, z, dst_l) {
        const int index[3] = {x, y, z};
        const OFFSET node = node_offset(src_l, x, y, z);
        matrix moved = matrix_of(steps);
        FOR_COMPONENTS (a)
            moved.columns[a] =
                plus(moved.columns[a], per_side.value,
                     change_along(f, node, index[a], length_of(src_l, a), strides[a]));
        const REAL ratio = sign * determinant_of(moved);
        dst[node_offset(dst_l, x, y, z)] = VXK_FROM_REAL(OUT, ratio);
    }
}
