/* Reading an image beyond its edges, and between its voxels. Users' kernels see all of this. */

/* What lies beyond the edge: the values of vxk_border. */
#define VXK_BORDER_MIRROR 0
#define VXK_BORDER_REFLECT 1
#define VXK_BORDER_NEAREST 2
#define VXK_BORDER_WRAP 3
#define VXK_BORDER_CONSTANT 4

/* After how many voxels a border that repeats the axis starts again. */
VXK_FN int vxk_border_period(int n, int border)
{
    if (border == VXK_BORDER_WRAP)
        return n;
    return border == VXK_BORDER_MIRROR ? 2 * n - 2 : 2 * n;
}

/* The index in 0 .. n-1 that `i` reads, however far outside it is; -1 for the constant. */
VXK_FN int vxk_border_index(int i, int n, int border)
{
    if ((uint)i < (uint)n) /* Unsigned, one comparison tests both ends. */
        return i;
    if (border == VXK_BORDER_CONSTANT)
        return -1;
    if (border == VXK_BORDER_NEAREST || n == 1)
        return i < 0 ? 0 : n - 1;
    const int period = vxk_border_period(n, border);
    int folded = i < 0 ? i + period : i;
    if ((uint)folded >= (uint)period) /* Rare, and a division is slow. */
        folded = (folded % period + period) % period;
    /* The second half of a period runs backwards. */
    return folded < n ? folded : period - folded - (border == VXK_BORDER_REFLECT);
}

/* Sets the four `weights` of the cubic B-spline, for the taps around a fraction `t`. */
#define VXK_CUBIC_WEIGHTS(real, t, weights)                                                        \
    do {                                                                                           \
        const real vxk_t = (t), vxk_s = 1 - vxk_t;                                                 \
        (weights)[0] = vxk_s * vxk_s * (vxk_s * ((real)1 / 6));                                    \
        (weights)[1] = vxk_t * vxk_t * (vxk_t * ((real)1 / 2) - 1) + (real)2 / 3;                  \
        (weights)[2] = vxk_s * vxk_s * (vxk_s * ((real)1 / 2) - 1) + (real)2 / 3;                  \
        (weights)[3] = vxk_t * vxk_t * (vxk_t * ((real)1 / 6));                                    \
    } while (0)

/* The order + 1 taps around position `q` of an axis of `n` voxels. */
VXK_FN void vxk_axis_taps(float q, int n, int order, int border, int *indices, float *weights)
{
    const float below = floor(q), t = q - below;
    if (order == 3) {
        VXK_CUBIC_WEIGHTS(float, t, weights);
    } else {
        weights[0] = order ? 1 - t : 1;
        weights[1] = t;
    }
    const int first = (int)below + (order ? -order / 2 : t >= 0.5f);
    VXK_UNROLL
    for (int i = 0; i < 4; i++)
        if (i <= order)
            indices[i] = vxk_border_index(first + i, n, border);
}

/* The value at (x, y, z), in voxels, by an `order` of 0, 1 or 3, which should be a constant. Order
 * 3 takes the pixels for B-spline coefficients. An image of one slice ignores z. `fill` is what
 * VXK_BORDER_CONSTANT reads, and the value at a position that is NaN or past 2^29. */
VXK_FN float vxk_interpolate(VXK_GLOBAL const float *pixels, vxk_layout layout, float x, float y,
                             float z, int order, int border, float fill)
{
    const bool is_flat = layout.nz == 1;
    if (!(fabs(x) <= 0x1p29f && fabs(y) <= 0x1p29f && (is_flat || fabs(z) <= 0x1p29f)))
        return fill;
    int indices[3][4];
    float weights[3][4];
    vxk_axis_taps(x, layout.nx, order, border, indices[0], weights[0]);
    vxk_axis_taps(y, layout.ny, order, border, indices[1], weights[1]);
    vxk_axis_taps(is_flat ? 0 : z, layout.nz, order, border, indices[2], weights[2]);
    float sum = 0;
    VXK_UNROLL
    for (int k = 0; k < 4; k++) {
        if (k > (is_flat ? 0 : order))
            continue;
        const int slice = is_flat ? 0 : indices[2][k];
        float of_slice = 0;
        VXK_UNROLL
        for (int j = 0; j < 4; j++) {
            if (j > order)
                continue;
            const long row = vxk_row(layout, indices[1][j], slice);
            float of_row = 0;
            VXK_UNROLL
            for (int i = 0; i < 4; i++) {
                if (i > order)
                    continue;
                const bool is_beyond =
                    border == VXK_BORDER_CONSTANT && (indices[0][i] | indices[1][j] | slice) < 0;
                of_row += weights[0][i] * (is_beyond ? fill : pixels[row + indices[0][i]]);
            }
            of_slice += weights[1][j] * of_row;
        }
        sum += is_flat ? of_slice : weights[2][k] * of_slice;
    }
    return sum;
}
