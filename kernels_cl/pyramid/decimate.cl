/* Keeps every voxel, or every second one, along each axis.
 * NVRTC check: */

VXK_KERNEL void decimate(VXK_GLOBAL float *VXK_RESTRICT dst, vxk_layout dst_l,
                         VXK_GLOBAL const float *VXK_RESTRICT src, vxk_layout src_l, int step_x,
                         int step_y, int step_z)
{
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_GLOBAL float *out = dst + vxk_row(dst_l, y, z);
        VXK_GLOBAL const float *in = src + vxk_row(src_l, step_y * y, step_z * z);
        VXK_FOR_X (x, dst_l.nx)
            out[x] = in[step_x * x];
    }
}
