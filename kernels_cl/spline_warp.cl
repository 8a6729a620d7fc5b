/* A frame warped by a shift field that is a cubic B-spline in x and y. A thread takes a short
 * column, and so reduces the control points along x only once for each cell that it crosses.
 * In the float kernels the field is summed in integers: a shift of 10 in float is good to only
 * 1e-6, and the steep slopes of a noisy frame multiply that.
 * NVRTC check: -DOUT=vxk_f32 -DIN=vxk_f32 -DREAL=vxk_f32 -DORDER=3 -DDIMS=2 -DOFFSET=int
 * NVRTC check: -DOUT=vxk_f64 -DIN=vxk_u8 -DREAL=vxk_f64 -DORDER=1 -DDIMS=2 -DOFFSET=int */
#include "spline_interpolate.h"

#if IN_DOUBLE
typedef double amount;

VXK_FN void field_weights(double knot, double *weights)
{
    cubic_weights(fraction_of(knot), weights);
}

#define FIELD_SUM(weights, a, b, c, d) weigh_four(weights, a, b, c, d)
#define SUM_AS_AMOUNT(sum) (sum)
#define SUM_AS_SHIFT(sum, exponent) (sum)
#else
/* A weight times 2^31, or a shift times 2^exponent. */
typedef int amount;

VXK_FN uint product(uint a, uint b)
{
    return (uint)((ulong)a * b >> 32);
}

VXK_FN void field_weights(long knot, int *weights)
{
    const uint t = (uint)knot, s = ~t, square = product(t, t), cube = product(square, t);
    const uint twelfth = 0x15555555, two_thirds = 0x55555555;
    weights[0] = product(product(product(s, s), s), twelfth);
    weights[1] = two_thirds - square / 2 + cube / 4;
    weights[3] = product(cube, twelfth);
    weights[2] = 0x80000000u - weights[0] - weights[1] - weights[3];
}

#define FIELD_SUM(weights, a, b, c, d)                                                             \
    ((long)(weights)[0] * (a) + (long)(weights)[1] * (b) + (long)(weights)[2] * (c) +              \
     (long)(weights)[3] * (d))
#define SUM_AS_AMOUNT(sum) (int)(((sum) + 0x40000000) >> 31)
#define SUM_AS_SHIFT(sum, exponent) ((sum) >> ((exponent)-1))
#endif

/* Four rows of control points, each reduced along x. A point is its x shift, then its y shift. */
VXK_FN void reduce_rows(amount rows[2][4], VXK_GLOBAL const amount *VXK_RESTRICT points, int across,
                        position knot)
{
    amount weights[4];
    field_weights(knot.along[0], weights);
    points += 2 * (cell_of(knot.along[1]) * across + cell_of(knot.along[0]));
    VXK_UNROLL
    for (int i = 0; i < 8; i++) {
        VXK_GLOBAL const amount *p = points + 2 * (i / 2) * across + i % 2;
        rows[i % 2][i / 2] = SUM_AS_AMOUNT(FIELD_SUM(weights, p[0], p[2], p[4], p[6]));
    }
}

/* The pixel's index stays apart from the shift, which keeps all its precision. */
VXK_FN site shifted_site(int x, int y, amount rows[2][4], position knot, int exponent)
{
    amount weights[4];
    field_weights(knot.along[1], weights);
    position back = {{0}};
    VXK_UNROLL
    for (int a = 0; a < 2; a++)
        back.along[a] = SUM_AS_SHIFT(
            FIELD_SUM(weights, rows[a][0], rows[a][1], rows[a][2], rows[a][3]), exponent);
    site s = site_of(back);
    s.cell[0] += x;
    s.cell[1] += y;
    return s;
}

/* `points` holds the shifts negated. Either output may be absent, and then has an empty layout. */
VXK_KERNEL void spline_warp(VXK_GLOBAL OUT *VXK_RESTRICT dst, vxk_layout dst_l,
                            VXK_GLOBAL REAL *VXK_RESTRICT sum, vxk_layout sum_l,
                            VXK_GLOBAL const IN *VXK_RESTRICT src, vxk_layout l,
                            VXK_GLOBAL const amount *VXK_RESTRICT points, int across, int exponent,
                            spline_map to_knots, int border)
{
    const int y0 = vxk_global_id(1) * SPLINE_WARP_ROWS, y_end = min(y0 + SPLINE_WARP_ROWS, l.ny);
    const int x0 = vxk_global_id(0), x_end = VXK_GPU ? min(x0 + 1, l.nx) : l.nx;
    const position step = {{0, to_knots.m[1][1], 0}};
    for (int x = x0; x < x_end; x++) {
        const position first = MAP_VOXEL(to_knots, x, y0, 0);
        amount rows[2][4];
        int cell = -1;
#pragma unroll 1
        for (int y = y0; y < y_end; y++) {
            const position knot = advanced(first, step, y - y0);
            if (cell != cell_of(knot.along[1]))
                reduce_rows(rows, points, across, knot);
            cell = cell_of(knot.along[1]);

            const site s = shifted_site(x, y, rows, knot, exponent);
            const interpolated value = taps_fit(s.cell[0], l.nx) && taps_fit(s.cell[1], l.ny)
                                           ? interpolate_interior(src, l, s)
                                           : interpolate(src, l, s, border);
            if (dst_l.nx)
                dst[vxk_row(dst_l, y, 0) + x] = output_pixel(value);
            if (sum_l.nx)
                sum[vxk_row(sum_l, y, 0) + x] += value;
        }
    }
}
