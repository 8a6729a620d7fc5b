/* Between real rows, complex rows and half spectra. Complex rows are twice as many floats.
 * NVRTC check: */

VXK_KERNEL void make_complex(VXK_GLOBAL float *dst, vxk_layout dst_l, VXK_GLOBAL const float *src,
                             vxk_layout src_l)
{
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_GLOBAL float2 *out = (VXK_GLOBAL float2 *)(dst + vxk_row(dst_l, y, z));
        VXK_GLOBAL const float *in = src + vxk_row(src_l, y, z);
        VXK_FOR_X (x, src_l.nx)
            out[x] = vxk_float2(in[x], 0);
    }
}

VXK_KERNEL void real_part(VXK_GLOBAL float *dst, vxk_layout dst_l, VXK_GLOBAL const float *src,
                          vxk_layout src_l)
{
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_GLOBAL float *out = dst + vxk_row(dst_l, y, z);
        VXK_GLOBAL const float *in = src + vxk_row(src_l, y, z);
        VXK_FOR_X (x, dst_l.nx)
            out[x] = in[2 * x];
    }
}

/* The whole spectrum of a real row, from its first half. */
VXK_KERNEL void mirror_half(VXK_GLOBAL float *dst, vxk_layout dst_l, VXK_GLOBAL const float *src,
                            vxk_layout src_l)
{
    const int n = dst_l.nx / 2;
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_GLOBAL float2 *out = (VXK_GLOBAL float2 *)(dst + vxk_row(dst_l, y, z));
        VXK_GLOBAL const float *in = src + vxk_row(src_l, y, z);
        VXK_FOR_X (x, n) {
            const int k = min(x, n - x);
            const float imaginary = x == 0 || 2 * x == n ? 0 : in[2 * k + 1];
            out[x] = vxk_float2(in[2 * k], k == x ? imaginary : -imaginary);
        }
    }
}

/* In the half spectrum of a real row of `n`, frequencies 0 and n / 2 are their own mirror images.
 * The grid is ny x nz x 1, so that the lanes of a GPU are not idle. */
VXK_KERNEL void make_ends_real(VXK_GLOBAL float *spectrum, vxk_layout l, int n)
{
    vxk_layout rows = l;
    rows.ny = l.nz;
    VXK_FOR_ROWS (z, unused, rows) {
        VXK_FOR_X (y, l.ny) {
            VXK_GLOBAL float *row = spectrum + vxk_row(l, y, z);
            row[1] = 0;
            if (n % 2 == 0)
                row[n + 1] = 0;
        }
    }
}
