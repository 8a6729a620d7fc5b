/* What the adjoint of a symmetric filter does differently at the faces of an image.
 * NVRTC check: -DREAL=vxk_f32
 * NVRTC check: -DREAL=vxk_f64 */
#include "primitives/axes.h"

/* Multiplies each voxel by `gain` for each of the first `dims` axes along which it is outermost. */
VXK_KERNEL void weigh_faces(VXK_GLOBAL REAL *pixels, vxk_layout l, int dims, float gain)
{
    VXK_FOR_ROWS (y, z, l) {
        VXK_GLOBAL REAL *row = pixels + vxk_row(l, y, z);
        const float along_y = y == 0 || y == l.ny - 1 ? gain : 1;
        const float along_z = dims == 3 && (z == 0 || z == l.nz - 1) ? gain : 1;
        VXK_FOR_X (x, l.nx) {
            const float factor = (x == 0 || x == l.nx - 1 ? gain : 1) * along_y * along_z;
            if (factor != 1)
                row[x] *= factor;
        }
    }
}

/* Adds to both ends of each line along `axis` what a filter read beyond them. tails[i] is the sum
 * of the taps that lie beyond an end, for the output i voxels from it. `lines` is the image's size,
 * but 1 along the axis. */
VXK_KERNEL void add_tails(VXK_GLOBAL REAL *VXK_RESTRICT dst, vxk_layout dst_l,
                          VXK_GLOBAL const REAL *VXK_RESTRICT src, vxk_layout src_l,
                          VXK_GLOBAL const float *VXK_RESTRICT tails, int count, int axis,
                          vxk_layout lines)
{
    const int last = length_of(dst_l, axis) - 1;
    const long src_step = BY_AXIS(axis, 1, src_l.row, src_l.slice);
    const long dst_step = BY_AXIS(axis, 1, dst_l.row, dst_l.slice);
    VXK_FOR_ROWS (y, z, lines) {
        VXK_FOR_X (x, lines.nx) {
            VXK_GLOBAL const REAL *in = src + vxk_row(src_l, y, z) + x;
            VXK_GLOBAL REAL *out = dst + vxk_row(dst_l, y, z) + x;
            REAL before = 0, after = 0;
            for (int i = count - 1; i >= 0; i--) {
                before += tails[i] * in[i * src_step];
                after += tails[i] * in[(last - i) * src_step];
            }
            out[0] += before;
            out[last * dst_step] += after;
        }
    }
}
