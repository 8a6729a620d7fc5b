/* Fills an image with multiples of one line, and tests whether one holds such multiples.
 * NVRTC check: */

/* Float x of a row. Lines along y and z are complex. */
VXK_FN float expected_at(VXK_GLOBAL const float *line, int axis, int x, int y, int z)
{
    const uint i = axis == 0 ? 0 : x / 2, j = axis == 1 ? 0 : y, k = axis == 2 ? 0 : z;
    const uint hash = i * 0x9e3779b9U + j * 0x7feb352dU + k * 0x846ca68bU;
    const float amplitude = 0.5F + (float)(hash >> 8) * 0x1p-24F;
    return amplitude * line[axis == 0 ? x : 2 * (axis == 1 ? y : z) + x % 2];
}

VXK_KERNEL void spread_line(VXK_GLOBAL float *dst, vxk_layout l, VXK_GLOBAL const float *line,
                            int axis)
{
    VXK_FOR_ROWS (y, z, l) {
        VXK_GLOBAL float *out = dst + vxk_row(l, y, z);
        VXK_FOR_X (x, l.nx)
            out[x] = expected_at(line, axis, x, y, z);
    }
}

VXK_KERNEL void compare_with_line(VXK_GLOBAL uint *wrong, VXK_GLOBAL const float *src, vxk_layout l,
                                  VXK_GLOBAL const float *line, int axis, float tolerance)
{
    VXK_FOR_ROWS (y, z, l) {
        VXK_GLOBAL const float *in = src + vxk_row(l, y, z);
        int differs = 0;
        VXK_FOR_X (x, l.nx)
            differs |= !(fabs(in[x] - expected_at(line, axis, x, y, z)) <= tolerance);
        if (differs)
            atomic_or(wrong, 1U);
    }
}
