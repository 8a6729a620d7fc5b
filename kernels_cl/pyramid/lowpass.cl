/* The integer filters on a GPU. Each does both passes with one read of the input.
 * NVRTC check: -DT=vxk_i32
 * NVRTC check: -DT=vxk_u8 */
#include "primitives/compilers.h"
#include "pyramid/lowpass.h"
#include "pyramid/lowpass_rules.h"

#define ROWS LOWPASS_ROWS
#define TWICE_ROWS LOWPASS_TWICE_ROWS
#define TWICE_HALO 3 /* Rows before an item's own: one for level 1, and two more for level 2. */
#define TWICE_HEIGHT (TWICE_ROWS + TWICE_HALO)
#define TILE9_ROWS (LOWPASS_TILE_Y + 2 * LOWPASS9_RADIUS)

/* Groups that should share a compute unit: lowpass5 holds its rows in registers, while lowpass9
 * needs few. */
#define LOWPASS5_RESIDENT 3
#define LOWPASS9_RESIDENT 8

/* Real vectors, since NVIDIA's OpenCL moves a struct one member at a time. */
typedef uchar4 vxk_u8_quad;
typedef char4 vxk_i8_quad;
typedef ushort4 vxk_u16_quad;
typedef short4 vxk_i16_quad;
typedef int4 vxk_i32_quad;
typedef VXK_PASTE(T, _quad) input_quad;

typedef struct int_quad {
    int at[4];
} int_quad;

VXK_FN VXK_GLOBAL const T *nearest_row(VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout l, int y)
{
    return src + vxk_row(l, clamp(y, 0, l.ny - 1), vxk_group_id(2));
}

VXK_FN int_quad widened(input_quad quad)
{
    const int_quad wide = {{quad.x, quad.y, quad.z, quad.w}};
    return wide;
}

/* Four pixels from each of `count` rows. Past an edge, the last pixel repeats. */
VXK_FN void load_quads(int_quad *quads, int count, VXK_GLOBAL const T *VXK_RESTRICT src,
                       vxk_layout l, int x, int y)
{
#if !MAY_BE_RUSTICL /* Seen in 25.0: these loads of whole vectors give zeros. */
    if (l.rows_aligned && x + 4 <= l.nx) {
        VXK_UNROLL
        for (int j = 0; j < count; j++)
            quads[j] = widened(*(VXK_GLOBAL const input_quad *)(nearest_row(src, l, y + j) + x));
        return;
    }
#endif
    VXK_UNROLL
    for (int j = 0; j < count; j++) {
        VXK_UNROLL
        for (int i = 0; i < 4; i++)
            quads[j].at[i] = nearest_row(src, l, y + j)[min(x + i, l.nx - 1)];
    }
}

/* Stores the first `count` (1, 2 or 4) values at (x, y), but none outside the image. */
VXK_FN void store_run(VXK_GLOBAL int *dst, vxk_layout l, int x, int y, int_quad values, int count)
{
    if (y >= l.ny)
        return;
    VXK_GLOBAL int *out = dst + vxk_row(l, y, vxk_group_id(2)) + x;
    if (count == 1 || !l.rows_aligned || x + count > l.nx) {
        VXK_UNROLL
        for (int i = 0; i < 4; i++)
            if (i < count && x + i < l.nx)
                out[i] = values.at[i];
    } else if (count == 4) {
        const int4 quad = {values.at[0], values.at[1], values.at[2], values.at[3]};
        *(VXK_GLOBAL int4 *)out = quad;
    } else {
        const int2 pair = {values.at[0], values.at[1]};
        *(VXK_GLOBAL int2 *)out = pair;
    }
}

/* One output of lowpass5 along a line of `n`. The first has no sample before it. */
VXK_FN int halve(int before, int centre, int after, bool first, int n)
{
    return first ? lowpass5_first(centre, after, n) : lowpass5_inside(before, centre, after);
}

/* An item takes 4 by ROWS input pixels, with the column and the row before them. It also copies
 * them to `copy`, unless that is empty, which saves a pyramid one read of level 0. */
VXK_KERNEL_SIZED(LOWPASS_GROUP_X, LOWPASS_GROUP_Y, LOWPASS5_RESIDENT)
void lowpass5(VXK_GLOBAL int *VXK_RESTRICT dst, vxk_layout dst_l,
              VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l, int along_x, int along_y,
              VXK_GLOBAL int *VXK_RESTRICT copy, vxk_layout copy_l)
{
    const int x = 4 * vxk_global_id(0), y = ROWS * vxk_global_id(1);
    if (x >= src_l.nx || y >= src_l.ny)
        return;
    int_quad rows[ROWS + 1];
    int before[ROWS + 1];
    load_quads(rows, ROWS + 1, src, src_l, x, y - 1);
    VXK_UNROLL
    for (int j = 0; j <= ROWS; j++)
        before[j] = nearest_row(src, src_l, y + j - 1)[max(x - 1, 0)];

    /* Along x, in place: the two outputs take the front of each quad. */
    VXK_UNROLL
    for (int j = 0; j <= ROWS; j++) {
        if (j > 0)
            store_run(copy, copy_l, x, y + j - 1, rows[j], 4);
        if (along_x) {
            const int_quad pixels = rows[j];
            rows[j].at[0] = halve(before[j], pixels.at[0], pixels.at[1], x == 0, src_l.nx);
            rows[j].at[1] = lowpass5_inside(pixels.at[1], pixels.at[2], pixels.at[3]);
        }
    }

    /* Along y. */
    const int out_x = along_x ? x / 2 : x, count = along_x ? 2 : 4;
    VXK_UNROLL
    for (int j = 0; j < ROWS; j++) {
        if (!along_y) {
            store_run(dst, dst_l, out_x, y + j, rows[j + 1], count);
        } else if (j % 2 == 0) {
            int_quad out;
            VXK_UNROLL
            for (int i = 0; i < 4; i++)
                out.at[i] = halve(rows[j].at[i], rows[j + 1].at[i], rows[j + 2].at[i],
                                  j == 0 && y == 0, src_l.ny);
            store_run(dst, dst_l, out_x, (y + j) / 2, out, count);
        }
    }
}

/* Two levels of a pyramid from one read, for an input of at least 4 x 4. An item also makes the
 * column and the row of `next` that come before its own. `copy` and `next` may be empty. */
VXK_KERNEL_SIZED(LOWPASS_GROUP_X, LOWPASS_GROUP_Y, LOWPASS_TWICE_RESIDENT)
void lowpass5_twice(VXK_GLOBAL int *VXK_RESTRICT dst, vxk_layout dst_l,
                    VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l,
                    VXK_GLOBAL int *VXK_RESTRICT next, vxk_layout next_l,
                    VXK_GLOBAL int *VXK_RESTRICT copy, vxk_layout copy_l)
{
    const int x = 4 * vxk_global_id(0), y = TWICE_ROWS * vxk_global_id(1);
    if (x >= src_l.nx || y >= src_l.ny)
        return;
    int_quad left[TWICE_HEIGHT], own[TWICE_HEIGHT];
    load_quads(own, TWICE_HEIGHT, src, src_l, x, y - TWICE_HALO);
    load_quads(left, TWICE_HEIGHT, src, src_l, max(x - 4, 0), y - TWICE_HALO);

    /* Level 1 along x: the column before this item's two, and those. */
    int narrow[TWICE_HEIGHT][3], column[TWICE_ROWS / 2 + 1];
    VXK_UNROLL
    for (int j = 0; j < TWICE_HEIGHT; j++) {
        if (j >= TWICE_HALO)
            store_run(copy, copy_l, x, y + j - TWICE_HALO, own[j], 4);
        narrow[j][0] = lowpass5_inside(left[j].at[1], left[j].at[2], left[j].at[3]);
        narrow[j][1] = halve(left[j].at[3], own[j].at[0], own[j].at[1], x == 0, src_l.nx);
        narrow[j][2] = lowpass5_inside(own[j].at[1], own[j].at[2], own[j].at[3]);
    }
    /* Level 1 along y, and from each of its rows level 2 along x. */
    VXK_UNROLL
    for (int j = 0; j <= TWICE_ROWS / 2; j++) {
        int row[3];
        VXK_UNROLL
        for (int i = 0; i < 3; i++)
            row[i] = halve(narrow[2 * j][i], narrow[2 * j + 1][i], narrow[2 * j + 2][i],
                           j == 1 && y == 0, src_l.ny);
        const int_quad pair = {{row[1], row[2]}};
        if (j > 0)
            store_run(next, next_l, x / 2, y / 2 + j - 1, pair, 2);
        column[j] = halve(row[0], row[1], row[2], x == 0, src_l.nx / 2);
    }
    /* Level 2 along y. */
    VXK_UNROLL
    for (int j = 0; j < TWICE_ROWS / 4; j++) {
        const int_quad one = {{halve(column[2 * j], column[2 * j + 1], column[2 * j + 2],
                                     j == 0 && y == 0, src_l.ny / 2)}};
        store_run(dst, dst_l, x / 4, y / 4 + j, one, 1);
    }
}

/* A group filters its tile along x into local memory, with three more rows above and below. An
 * image short enough for the nine taps lies within one tile. */
VXK_KERNEL_SIZED(LOWPASS_GROUP_X, LOWPASS_GROUP_Y, LOWPASS9_RESIDENT)
void lowpass9(VXK_GLOBAL int *VXK_RESTRICT dst, vxk_layout dst_l,
              VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l, int along_x, int along_y)
{
    VXK_LOCAL int tile[TILE9_ROWS][LOWPASS9_TILE_X];
    const int column = vxk_local_id(0), x = vxk_global_id(0), z = vxk_group_id(2);
    const int top = vxk_group_id(1) * LOWPASS_TILE_Y - LOWPASS9_RADIUS;
    const int first = vxk_local_id(1) * ROWS;
    const bool interior = top >= 0 && top + TILE9_ROWS <= src_l.ny;
    if (along_x && interior && lowpass9_is_inside(x, src_l.nx)) {
        VXK_UNROLL
        for (int step = 0; step < TILE9_ROWS; step += LOWPASS_GROUP_Y) {
            /* The last step loads even where it stores nothing, so that no branch holds up the
             * loads. */
            const int j = min(step + vxk_local_id(1), TILE9_ROWS - 1);
            VXK_GLOBAL const T *in = src + vxk_row(src_l, top + j, z) + x;
            const int sample = lowpass9_inside(in[-3], in[-2], in[-1], in[0], in[1], in[2], in[3]);
            if (step + vxk_local_id(1) < TILE9_ROWS)
                tile[j][column] = sample;
        }
    } else if (x < src_l.nx) {
        for (int j = vxk_local_id(1); j < TILE9_ROWS; j += LOWPASS_GROUP_Y) {
            VXK_GLOBAL const T *row = src + vxk_row(src_l, clamp(top + j, 0, src_l.ny - 1), z);
            tile[j][column] = along_x ? lowpass9_in_row(row, x, src_l.nx) : row[x];
        }
    }
    VXK_BARRIER();

    if (x >= dst_l.nx)
        return;
    const int y0 = top + LOWPASS9_RADIUS + first;
    VXK_GLOBAL int *out = dst + vxk_row(dst_l, y0, z) + x;
#define BELOW(k) tile[first + j + LOWPASS9_RADIUS + (k)][column]
    if (along_y && interior) {
        VXK_UNROLL
        for (int j = 0; j < ROWS; j++)
            out[j * dst_l.row] = lowpass9_inside(BELOW(-3), BELOW(-2), BELOW(-1), BELOW(0),
                                                 BELOW(1), BELOW(2), BELOW(3));
        return;
    }
    for (int j = 0; j < ROWS && y0 + j < dst_l.ny; j++) {
        int result = BELOW(0);
        if (along_y)
            LOWPASS9_ANYWHERE(result, y0 + j, src_l.ny, k, BELOW(k));
        out[j * dst_l.row] = result;
    }
}
