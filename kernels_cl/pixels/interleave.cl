/* Moves a group of channels between their own images and one in which they are interleaved. T is an
 * unsigned integer of the pixel's size. The images past the group's `count` are null.
 * NVRTC check: -DT=uchar
 * NVRTC check: -DT=ulong */

VXK_KERNEL void deinterleave(VXK_GLOBAL T *VXK_RESTRICT a, vxk_layout a_l,
                             VXK_GLOBAL T *VXK_RESTRICT b, vxk_layout b_l,
                             VXK_GLOBAL T *VXK_RESTRICT c, vxk_layout c_l,
                             VXK_GLOBAL T *VXK_RESTRICT d, vxk_layout d_l,
                             VXK_GLOBAL const T *VXK_RESTRICT all, vxk_layout all_l, int channels,
                             int first, int count)
{
    VXK_FOR_ROWS (y, z, a_l) {
        VXK_GLOBAL const T *row = all + vxk_row(all_l, y, z) + first;
        VXK_FOR_X (x, a_l.nx) {
            VXK_GLOBAL const T *voxel = row + x * channels;
            a[vxk_row(a_l, y, z) + x] = voxel[0];
            if (count > 1)
                b[vxk_row(b_l, y, z) + x] = voxel[1];
            if (count > 2)
                c[vxk_row(c_l, y, z) + x] = voxel[2];
            if (count > 3)
                d[vxk_row(d_l, y, z) + x] = voxel[3];
        }
    }
}

VXK_KERNEL void interleave(VXK_GLOBAL const T *VXK_RESTRICT a, vxk_layout a_l,
                           VXK_GLOBAL const T *VXK_RESTRICT b, vxk_layout b_l,
                           VXK_GLOBAL const T *VXK_RESTRICT c, vxk_layout c_l,
                           VXK_GLOBAL const T *VXK_RESTRICT d, vxk_layout d_l,
                           VXK_GLOBAL T *VXK_RESTRICT all, vxk_layout all_l, int channels,
                           int first, int count)
{
    VXK_FOR_ROWS (y, z, a_l) {
        VXK_GLOBAL T *row = all + vxk_row(all_l, y, z) + first;
        VXK_FOR_X (x, a_l.nx) {
            VXK_GLOBAL T *voxel = row + x * channels;
            voxel[0] = a[vxk_row(a_l, y, z) + x];
            if (count > 1)
                voxel[1] = b[vxk_row(b_l, y, z) + x];
            if (count > 2)
                voxel[2] = c[vxk_row(c_l, y, z) + x];
            if (count > 3)
                voxel[3] = d[vxk_row(d_l, y, z) + x];
        }
    }
}
