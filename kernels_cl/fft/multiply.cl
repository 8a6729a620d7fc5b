/* The product of complex images, of which the second repeats along its axes of length 1. That one
 * has `b_parts` floats for a number, and `sign` multiplies its imaginary part. A crop may start at
 * an odd float, so there are no vector loads.
 * NVRTC check: */
VXK_KERNEL void multiply_spectra(VXK_GLOBAL float *dst, vxk_layout dst_l, VXK_GLOBAL const float *a,
                                 vxk_layout a_l, VXK_GLOBAL const float *b, vxk_layout b_l,
                                 int b_parts, float sign)
{
    const int b_step = b_l.nx > b_parts ? b_parts : 0;
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_GLOBAL float *out = dst + vxk_row(dst_l, y, z);
        VXK_GLOBAL const float *first = a + vxk_row(a_l, y, z);
        VXK_GLOBAL const float *second = b + vxk_row(b_l, min(y, b_l.ny - 1), min(z, b_l.nz - 1));
        VXK_FOR_X (x, dst_l.nx / 2) {
            const float a_real = first[2 * x], a_imaginary = first[2 * x + 1];
            const float b_real = second[b_step * x];
            const float b_imaginary = b_parts == 2 ? sign * second[b_step * x + 1] : 0;
            out[2 * x] = a_real * b_real - a_imaginary * b_imaginary;
            out[2 * x + 1] = a_real * b_imaginary + a_imaginary * b_real;
        }
    }
}
