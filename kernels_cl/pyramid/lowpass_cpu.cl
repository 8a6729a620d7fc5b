/* The integer filters on a CPU. An item takes a tile row by row, in loops that become vectors, and
 * keeps the rows that it has filtered along x in a ring. */
#include "pyramid/lowpass.h"
#include "pyramid/lowpass_rules.h"

#define WIDTH LOWPASS_CPU_TILE_X
#define HEIGHT LOWPASS_CPU_TILE_Y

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
    VXK_GLOBAL const T *s = row + x0;
    if (x0 == 0)
        out[0] = lowpass5_first(s[0], s[n > 1], n);
    VXK_STREAM
    for (long i = x0 == 0; i < count; i++)
        out[i] = lowpass5_inside(s[2 * i - 1], s[2 * i], s[2 * i + 1]);
}

VXK_KERNEL_SIZED(1, 1, 1)
void lowpass5(VXK_GLOBAL int *VXK_RESTRICT dst, vxk_layout dst_l,
              VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l, int along_x, int along_y,
              VXK_GLOBAL int *VXK_RESTRICT copy, vxk_layout copy_l)
{
    int ring[4][WIDTH];
    const int x0 = vxk_group_id(0) * WIDTH, y0 = vxk_group_id(1) * HEIGHT, z = vxk_group_id(2);
    const int out_x = x0 >> along_x, count = min(WIDTH >> along_x, dst_l.nx - out_x);
    for (int y = max(y0 - along_y, 0); y < min(y0 + HEIGHT, src_l.ny); y++) {
        VXK_GLOBAL const T *row = src + vxk_row(src_l, y, z);
        int *line = ring[y & 3];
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
        const int *above = ring[(y - 2) & 3], *centre = ring[(y - 1) & 3];
        if (!along_y || src_l.ny == 1) {
            store_row(out, line, count);
        } else if (y == 1) {
            for (int i = 0; i < count; i++)
                out[i] = lowpass5_first(centre[i], line[i], src_l.ny);
        } else if (y > y0 && y % 2) {
            VXK_STREAM
            for (int i = 0; i < count; i++)
                out[i] = lowpass5_inside(above[i], centre[i], line[i]);
        }
    }
}

VXK_FN void smooth_row(int *VXK_RESTRICT out, VXK_GLOBAL const T *VXK_RESTRICT row, int x0,
                       int count, int n)
{
    const int begin = n < 9 ? count : max(3 - x0, 0), end = clamp(n - 3 - x0, begin, count);
    VXK_GLOBAL const T *s = row + x0;
    VXK_STREAM
    for (long i = begin; i < end; i++)
        out[i] = lowpass9_inside(s[i - 3], s[i - 2], s[i - 1], s[i], s[i + 1], s[i + 2], s[i + 3]);
    for (int i = begin ? 0 : end; i < count; i = i + 1 == begin ? end : i + 1)
        out[i] = lowpass9_in_row(row, x0 + i, n);
}

/* Eight rows are enough for the ring: only an image of at most eight needs more than seven taps. */
VXK_KERNEL_SIZED(1, 1, 1)
void lowpass9(VXK_GLOBAL int *VXK_RESTRICT dst, vxk_layout dst_l,
              VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l, int along_x, int along_y)
{
    int ring[8][WIDTH + 16];
    const int x0 = vxk_group_id(0) * WIDTH, y0 = vxk_group_id(1) * HEIGHT, z = vxk_group_id(2);
    const int count = min(WIDTH, src_l.nx - x0), ahead = along_y ? 4 : 0;
    int next = max(y0 - ahead, 0);
    for (int y = y0; y < min(y0 + HEIGHT, src_l.ny); y++) {
        for (; next < min(y + ahead + 1, src_l.ny); next++) {
            VXK_GLOBAL const T *row = src + vxk_row(src_l, next, z);
            if (along_x)
                smooth_row(ring[next & 7], row, x0, count, src_l.nx);
            else
                widen_row(ring[next & 7], row + x0, count);
        }
        VXK_GLOBAL int *out = dst + vxk_row(dst_l, y, z) + x0;
#define ROW(k) ring[(y + (k)) & 7]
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
