/* The steps of Bluestein's transform along one axis of packed complex images.
 * NVRTC check: */

#define ALONG(axis, x, y, z) ((axis) == 0 ? (x) : (axis) == 1 ? (y) : (z))

VXK_FN float2 load(VXK_GLOBAL const float *numbers, long index)
{
    return vxk_float2(numbers[2 * index], numbers[2 * index + 1]);
}

VXK_FN float2 times(float2 a, float2 b)
{
    return vxk_float2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

/* Multiplies each line by `weights`, and cuts it or pads it with zeros to the length of `dst`. */
VXK_KERNEL void weigh_lines(VXK_GLOBAL float *dst, vxk_layout dst_l, VXK_GLOBAL const float *src,
                            vxk_layout src_l, VXK_GLOBAL const float *weights, int axis,
                            int conjugate_input, int conjugate_output, float scale)
{
    const int length = ALONG(axis, src_l.nx / 2, src_l.ny, src_l.nz);
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_GLOBAL float *out = dst + vxk_row(dst_l, y, z);
        VXK_FOR_X (x, dst_l.nx / 2) {
            const int j = ALONG(axis, x, y, z);
            float2 value = vxk_float2(0, 0);
            if (j < length) {
                value = load(src + vxk_row(src_l, y, z), x);
                value.y = conjugate_input ? -value.y : value.y;
                value = times(value, load(weights, j));
            }
            out[2 * x] = scale * value.x;
            out[2 * x + 1] = scale * (conjugate_output ? -value.y : value.y);
        }
    }
}

/* One radix-2 step in Stockham's order: from transforms of `span` numbers to those of twice that.
 */
VXK_KERNEL void join_halves(VXK_GLOBAL float *dst, vxk_layout l, VXK_GLOBAL const float *src,
                            VXK_GLOBAL const float *twiddles, int axis, int span)
{
    const int half_length = ALONG(axis, l.nx / 2, l.ny, l.nz) / 2;
    const int twiddle_step = half_length / span;
    const long stride = ALONG(axis, 1, l.row / 2, l.slice / 2);
    VXK_FOR_ROWS (y, z, l) {
        const long row = vxk_row(l, y, z) / 2;
        VXK_FOR_X (x, l.nx / 2) {
            const int j = ALONG(axis, x, y, z), k = j & (2 * span - 1);
            const int from = (j - k) / 2 + (k & (span - 1));
            const long first = row + x + (from - j) * stride;
            const float2 even = load(src, first);
            const float2 odd =
                times(load(src, first + half_length * stride), load(twiddles, k * twiddle_step));
            dst[2 * (row + x)] = even.x + odd.x;
            dst[2 * (row + x) + 1] = even.y + odd.y;
        }
    }
}
