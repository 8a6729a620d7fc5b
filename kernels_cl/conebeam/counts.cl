/* Raw counts to line integrals. `flat` and `dark` are dense images of one slice.
 * NVRTC check: */
VXK_KERNEL void mean_of_slices(VXK_GLOBAL float *dst, vxk_layout dst_l, VXK_GLOBAL const float *src,
                               vxk_layout src_l)
{
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_FOR_X (x, dst_l.nx) {
            const float first = src[vxk_row(src_l, y, 0) + x];
            float excess = 0; /* Small, so many slices lose no digits. */
            for (int slice = 1; slice < src_l.nz; slice++)
                excess += src[vxk_row(src_l, y, slice) + x] - first;
            dst[vxk_row(dst_l, y, z) + x] = first + excess / (float)src_l.nz;
        }
    }
}

VXK_KERNEL void line_integrals(VXK_GLOBAL float *dst, vxk_layout dst_l, VXK_GLOBAL const float *src,
                               vxk_layout src_l, VXK_GLOBAL const float *flat,
                               VXK_GLOBAL const float *dark, float least)
{
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_FOR_X (x, dst_l.nx) {
            const long pixel = (long)y * dst_l.nx + x;
            const float beam = flat[pixel] - dark[pixel];
            const float ratio = (src[vxk_row(src_l, y, z) + x] - dark[pixel]) / beam;
            dst[vxk_row(dst_l, y, z) + x] = beam > 0 ? -log(ratio < least ? least : ratio) : 0;
        }
    }
}
