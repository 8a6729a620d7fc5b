/* The integer filters on a CPU. An item takes a tile row by row, in loops that become vectors, and
 * keeps the rows that it has filtered along x in a ring. */
#include "pyramid/lowpass.h"
#include "pyramid/lowpass_rules.h"

#define WIDTH LOWPASS_CPU_TILE_X
#define HEIGHT LOWPASS_CPU_TILE_Y
/* The rings are powers of two, so that a mask finds a row's slot, even a negative row's. */
#define RING5_ROWS 4
#define RING9_ROWS 8
#define RING5(y) ring[(y) & (RING5_ROWS - 1)]
#define RING9(y) ring[(y) & (RING9_ROWS - 1)]
#define ROW_PADDING 16 /* Keeps the rows of a ring in different cache sets. */

VXK_FN void widen_row(int *VXK_RESTRICT out, VXK_GLOBAL const T *VXK_RESTRICT in, int count)
{
    VXK_STREAM
    for (int i = 0; i < count; i++)
        out[i] = in[i];
}

VXK_FN void store_row(VXK_GLOBAL int *VXK_RESTRICT out, const int *VXK_RESTRICT in, int count)
{
    VXK_STREAM
    for (int i = 0; i < count; i++)
        out[i] = in[i];
}

/* `count` outputs, from the one centred on pixel `x0` of a row of `n`. */
VXK_FN void halve_row(int *VXK_RESTRICT out, VXK_GLOBAL const T *VXK_RESTRICT row, int x0,
                      int count, int n)
{
    VXK_GLOBAL const T *in = row + x0;
    if (x0 == 0)
        out[0] = lowpass5_first(in[0], in[n > 1], n);
    VXK_STREAM
    for (long i = x0 == 0; i < count; i++)
        out[i] = lowpass5_inside(in[2 * i - 1], in[2 * i], in[2 * i + 1]);
}

/* `along_x` and `along_y` are 0 or 1, so a shift by one halves only a filtered axis. The input is
 * also copied to `copy`, unless that is empty. */
VXK_KERNEL_SIZED(1, 1, 1)
void lowpass5(VXK_GLOBAL int *VXK_RESTRICT dst, vxk_layout dst_l,
              VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l, int along_x, int along_y,
              VXK_GLOBAL int *VXK_RESTRICT copy, vxk_layout copy_l)
{
    int ring[RING5_ROWS][WIDTH];
    const int x0 = vxk_group_id(0) * WIDTH, y0 = vxk_group_id(1) * HEIGHT, z = vxk_group_id(2);
    const int out_x = x0 >> along_x, count = min(WIDTH >> along_x, dst_l.nx - out_x);
    for (int y = max(y0 - along_y, 0); y < min(y0 + HEIGHT, src_l.ny); y++) {
        VXK_GLOBAL const T *row = src + vxk_row(src_l, y, z);
        int *line = RING5(y);
        if (y >= y0 && copy_l.nx) {
            VXK_GLOBAL int *out = copy + vxk_row(copy_l, y, z) + x0;
            const int width = min(WIDTH, src_l.nx - x0);
            VXK_STREAM
            for (int i = 0; i < width; i++)
                out[i] = row[x0 + i];
        }
        if (along_x)
            halve_row(line, row, x0, count, src_l.nx);
        else
            widen_row(line, row + x0, count);

        VXK_GLOBAL int *out = dst + vxk_row(dst_l, y >> along_y, z) + out_x;
        const int *above = RING5(y - 2), *centre = RING5(y - 1);
        if (!along_y || src_l.ny == 1) {
            store_row(out, line, count);
        } else if (y == 1) {
            for (int i = 0; i < count; i++)
                out[i] = lowpass5_first(centre[i], line[i], src_l.ny);
        } else if (y > y0 && y % 2) { /* An odd row completes the output centred above it. */
            VXK_STREAM
            for (int i = 0; i < count; i++)
                out[i] = lowpass5_inside(above[i], centre[i], line[i]);
        }
    }
}

/* `count` outputs of lowpass9, from pixel `x0` of a row of `n`. */
VXK_FN void smooth_row(int *VXK_RESTRICT out, VXK_GLOBAL const T *VXK_RESTRICT row, int x0,
                       int count, int n)
{
    /* From `begin` to `end`, the outputs have all seven taps. */
    const int begin = n < LOWPASS9_LONG_LINE ? count : max(LOWPASS9_RADIUS - x0, 0);
    const int end = clamp(n - LOWPASS9_RADIUS - x0, begin, count);
    VXK_GLOBAL const T *in = row + x0;
    VXK_STREAM
    for (long i = begin; i < end; i++)
        out[i] = lowpass9_inside(in[i - 3], in[i - 2], in[i - 1], in[i], in[i + 1], in[i + 2],
                                 in[i + 3]);
    /* Those on both sides, in one loop that jumps over the stretch above. */
    for (int i = begin ? 0 : end; i < count; i = i + 1 == begin ? end : i + 1)
        out[i] = lowpass9_in_row(row, x0 + i, n);
}

/* Eight rows are enough for the ring: only an image of at most eight needs more than seven taps. */
VXK_KERNEL_SIZED(1, 1, 1)
void lowpass9(VXK_GLOBAL int *VXK_RESTRICT dst, vxk_layout dst_l,
              VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l, int along_x, int along_y)
{
    int ring[RING9_ROWS][WIDTH + ROW_PADDING];
    const int x0 = vxk_group_id(0) * WIDTH, y0 = vxk_group_id(1) * HEIGHT, z = vxk_group_id(2);
    const int count = min(WIDTH, src_l.nx - x0), ahead = along_y ? LOWPASS9_SHORT_LINE_RADIUS : 0;
    int next = max(y0 - ahead, 0); /* The first row that is not yet in the ring. */
    for (int y = y0; y < min(y0 + HEIGHT, src_l.ny); y++) {
        for (; next < min(y + ahead + 1, src_l.ny); next++) {
            VXK_GLOBAL const T *row = src + vxk_row(src_l, next, z);
            if (along_x)
                smooth_row(RING9(next), row, x0, count, src_l.nx);
            else
                widen_row(RING9(next), row + x0, count);
        }
        VXK_GLOBAL int *out = dst + vxk_row(dst_l, y, z) + x0;
#define ROW(k) RING9(y + (k))
        if (!along_y) {
            store_row(out, ROW(0), count);
        } else if (lowpass9_is_inside(y, src_l.ny)) {
            VXK_STREAM
            for (int i = 0; i < count; i++)
                out[i] = lowpass9_inside(ROW(-3)[i], ROW(-2)[i], ROW(-1)[i], ROW(0)[i], ROW(1)[i],
                                         ROW(2)[i], ROW(3)[i]);
        } else {
            for (int i = 0; i < count; i++)
                LOWPASS9_ANYWHERE(out[i], y, src_l.ny, k, ROW(k)[i]);
        }
    }
}
