/* A frame warped by a shift field that is a cubic B-spline in x and y. An item takes a short
 * column, and so reduces the control points along x only once for each cell that it crosses.
 * In the float kernels the field is summed in integers: a shift of 10 in float is good to only
 * 1e-6, and the steep slopes of a noisy frame multiply that.
 * NVRTC check: -DOUT=vxk_f32 -DIN=vxk_f32 -DREAL=vxk_f32 -DORDER=3 -DDIMS=2 -DOFFSET=int
 * NVRTC check: -DOUT=vxk_f64 -DIN=vxk_u8 -DREAL=vxk_f64 -DORDER=1 -DDIMS=2 -DOFFSET=int */
#include "resample/interpolate.h"

#define COLUMNS (VXK_GPU ? 1 : SPLINE_WARP_CPU_COLUMNS) /* Of one item. */

/* A knot coordinate counts control points. An amount is a weight or a shift. */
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
/* A weight times 2^31, or a shift times 2^exponent plus SPLINE_WARP_BIAS. Four weights add up to
 * exactly 1, so the bias passes through unchanged. */
typedef uint amount;

#define WEIGHT_ONE 0x80000000u
#define WEIGHT_HALF 0x40000000

/* Of two fractions with 32 bits each. */
VXK_FN uint product(uint a, uint b)
{
    return (uint)((ulong)a * b >> 32);
}

/* cubic_weights() in integers. `t` has 32 bits and a weight 31, so each factor of t is halved. */
VXK_FN void field_weights(long knot, uint *weights)
{
    const uint t = (uint)knot, s = ~t, square = product(t, t), cube = product(square, t);
    const uint twelfth = 0x15555555, two_thirds = 0x55555555;
    weights[0] = product(product(product(s, s), s), twelfth);
    weights[1] = two_thirds - square / 2 + cube / 4;
    weights[3] = product(cube, twelfth);
    weights[2] = WEIGHT_ONE - weights[0] - weights[1] - weights[3];
}

#define FIELD_SUM(weights, a, b, c, d)                                                             \
    ((ulong)(weights)[0] * (a) + (ulong)(weights)[1] * (b) + (ulong)(weights)[2] * (c) +           \
     (ulong)(weights)[3] * (d))
/* A sum has 31 more bits than its terms. It is rounded back, or becomes a spline_coordinate. */
#define SUM_AS_AMOUNT(sum) (uint)(((sum) + WEIGHT_HALF) >> 31)
#define SUM_AS_SHIFT(sum, exponent)                                                                \
    ((long)((sum) - ((ulong)SPLINE_WARP_BIAS << 31)) >> ((exponent)-1))
#endif

typedef struct row_weights {
    amount of[4];
} VXK_ALIGNED row_weights;

/* Four rows of control points, each reduced along x. A point is its x shift, then its y shift. */
VXK_FN void reduce_rows(amount rows[2][4], VXK_GLOBAL const amount *VXK_RESTRICT points, int across,
                        spline_coordinate knot_x, int cell_y)
{
    amount weights[4];
    field_weights(knot_x, weights);
    points += 2 * (cell_y * across + cell_of(knot_x));
    VXK_UNROLL
    for (int i = 0; i < 8; i++) {
        const int row = i / 2, axis = i % 2;
        VXK_GLOBAL const amount *p = points + 2 * row * across + axis;
        rows[axis][row] = SUM_AS_AMOUNT(FIELD_SUM(weights, p[0], p[2], p[4], p[6]));
    }
}

/* The pixel's index stays apart from the shift, which keeps all its precision. */
VXK_FN site shifted_site(int x, int y, amount rows[2][4], const amount *weights, int exponent)
{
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
    VXK_LOCAL row_weights weights[SPLINE_WARP_ROWS];
    VXK_LOCAL int cells[SPLINE_WARP_ROWS];
    const int x0 = vxk_global_id(0) * COLUMNS, y0 = vxk_group_id(1) * SPLINE_WARP_ROWS;
    /* The weights along y are the same for every column, so the group finds them once. */
    for (int j = vxk_local_id(0); j < SPLINE_WARP_ROWS; j += vxk_group_size(0)) {
        const spline_coordinate knot = MAP_ROW(to_knots, 1, 0, y0 + j, 0);
        row_weights row;
        field_weights(knot, row.of);
        weights[j] = row;
        cells[j] = cell_of(knot);
    }
    VXK_BARRIER();

    const int width = min(COLUMNS, l.nx - x0), height = min(SPLINE_WARP_ROWS, l.ny - y0);
    long dst_at = vxk_row(dst_l, y0, 0) + x0, sum_at = vxk_row(sum_l, y0, 0) + x0;
    /* Each round takes the rows that lie in one cell of the control grid. */
    for (int j = 0; j < height && width > 0;) {
        const int cell = cells[j];
        amount rows[COLUMNS][2][4];
        for (int i = 0; i < COLUMNS && i < width; i++)
            reduce_rows(rows[i], points, across, MAP_ROW(to_knots, 0, x0 + i, 0, 0), cell);
#pragma unroll 1
        for (; j < height && cells[j] == cell; j++, dst_at += dst_l.row, sum_at += sum_l.row) {
            const row_weights row = weights[j];
            for (int i = 0; i < COLUMNS && i < width; i++) {
                const site s = shifted_site(x0 + i, y0 + j, rows[i], row.of, exponent);
                const bool interior = taps_fit(s.cell[0], l.nx) && taps_fit(s.cell[1], l.ny);
                const interpolated value =
                    interior ? interpolate_interior(src, l, s) : interpolate(src, l, s, border);
                if (dst_l.nx)
                    dst[dst_at + i] = output_pixel(value);
                if (sum_l.nx)
                    sum[sum_at + i] += VXK_TO_REAL(REAL, INTERPOLATED, value);
            }
        }
    }
}
