/* All three axes in one pass, on a CPU. A worker takes tiles in turn, and keeps rings of the rows
 * and slices that it has filtered so far in its core's cache. */
#include "filter/separable.h"
#include "primitives/border.h"
#include "primitives/types.h"
#include "primitives/vectors.h"

/* out = the sum of taps[k] * (slot (oldest + k) mod count of the ring), over whole vectors. */
VXK_FN void weigh_ring(VXK_GLOBAL float *out, VXK_GLOBAL const float *ring, int stride, int oldest,
                       VXK_GLOBAL const float *taps, int count, int width)
{
    int x = 0;
    for (; x + 64 <= width; x += 64) { /* Four sums hide the latency of a multiply-add. */
        float16 a = 0, b = 0, c = 0, d = 0;
        VXK_GLOBAL const float *in = ring + oldest * stride + x;
        for (int k = 0, end = count - oldest; k < count; end = count, in = ring + x) {
            for (; k < end; k++, in += stride) {
                const float tap = taps[k];
                a = tap * vxk_load16(in) + a;
                b = tap * vxk_load16(in + 16) + b;
                c = tap * vxk_load16(in + 32) + c;
                d = tap * vxk_load16(in + 48) + d;
            }
        }
        vxk_store16(out + x, a);
        vxk_store16(out + x + 16, b);
        vxk_store16(out + x + 32, c);
        vxk_store16(out + x + 48, d);
    }
    for (; x < width; x += 16) {
        float16 a = 0;
        VXK_GLOBAL const float *in = ring + oldest * stride + x;
        for (int k = 0, end = count - oldest; k < count; end = count, in = ring + x)
            for (; k < end; k++, in += stride)
                a = taps[k] * vxk_load16(in) + a;
        vxk_store16(out + x, a);
    }
}

/* `count` floats of the padded row, from index `start`. A NULL row lies in the constant border. */
VXK_FN void load_line(VXK_GLOBAL float *VXK_RESTRICT line, VXK_GLOBAL const T *VXK_RESTRICT row,
                      int start, int count, int nx, int border, float border_value, float offset)
{
    const int begin = row ? min(max(-start, 0), count) : count, end = min(nx - start, count);
    VXK_STREAM
    for (int i = begin; i < end; i++)
        line[i] = VXK_TO_FLOAT(T, row[start + i]) - offset;
    for (int i = begin ? 0 : end; i < count; i = i + 1 == begin ? max(begin, end) : i + 1) {
        const int from = row ? border_index(start + i, nx, border) : -1;
        line[i] = (from < 0 ? border_value : VXK_TO_FLOAT(T, row[from])) - offset;
    }
}

/* The hardware's prefetcher needs longer runs than a tile's rows to get going. */
#define SHORT_ROW 1024
#define ROWS_AHEAD 2

VXK_FN void fetch_early(VXK_GLOBAL const T *row, int count)
{
#if defined(__x86_64__) || defined(__aarch64__)
    for (int x = 0; x < count; x += 64 / sizeof(T))
        __builtin_prefetch(row + x);
#endif
}

VXK_FN int next_slot(int slot, int count)
{
    return slot + 1 == count ? 0 : slot + 1;
}

VXK_FN void filter_tile(VXK_GLOBAL float *dst, vxk_layout dst_l, VXK_GLOBAL const T *src,
                        vxk_layout src_l, VXK_GLOBAL const float *taps, VXK_GLOBAL float *scratch,
                        separable_plan p, int x0, int y0, int z0)
{
    const int rx = p.radius[0], ry = p.radius[1], rz = p.radius[2];
    const int row_count = 2 * ry + 1, slice_count = 2 * rz + 1;
    const int width = min(p.tile[0], dst_l.nx - x0), height = min(p.tile[1], dst_l.ny - y0);
    const int depth = min(p.tile[2], dst_l.nz - z0), padded_width = (width + 15) / 16 * 16;
    VXK_GLOBAL const float *taps_y = taps + 2 * rx + 1, *taps_z = taps_y + row_count;
    VXK_GLOBAL float *rows = scratch + p.rows_at, *last = scratch + p.last_at;
    const bool along_z = rz > 0 || taps_z[0] != 1;

    for (int k = -rz, slice = 0; k < depth + rz; k++, slice = next_slot(slice, slice_count)) {
        const int z = border_index(z0 + k, src_l.nz, p.border);
        for (int j = -ry, row = 0; j < height + ry; j++, row = next_slot(row, row_count)) {
            const int y = border_index(y0 + j, src_l.ny, p.border);
            load_line(scratch, y < 0 || z < 0 ? 0 : src + vxk_row(src_l, y, z), x0 - rx,
                      padded_width + 2 * rx, src_l.nx, p.border, p.border_value, p.offset);
            if (z >= 0 && y >= 0 && y + ROWS_AHEAD < src_l.ny && width <= SHORT_ROW)
                fetch_early(src + vxk_row(src_l, y + ROWS_AHEAD, z) + x0, width);
            weigh_ring(rows + row * p.row_stride, scratch, 1, 0, taps, 2 * rx + 1, padded_width);
            if (j < ry)
                continue;

            VXK_GLOBAL float *out = dst + vxk_row(dst_l, y0 + j - ry, z0 + k - rz) + x0;
            VXK_GLOBAL float *result = width == padded_width && p.gain == 0 ? out : last;
            VXK_GLOBAL float *slices = scratch + p.slices_at + (rz ? (j - ry) * p.tile[0] : 0);
            weigh_ring(along_z ? slices + slice * p.slice_stride : result, rows, p.row_stride,
                       next_slot(row, row_count), taps_y, row_count, padded_width);
            if (k < rz)
                continue;
            if (along_z)
                weigh_ring(result, slices, p.slice_stride, next_slot(slice, slice_count), taps_z,
                           slice_count, padded_width);
            if (p.gain != 0) {
                VXK_STREAM
                for (int x = 0; x < width; x++)
                    out[x] = p.gain * (out[x] - last[x]);
            } else if (result == last) {
                VXK_STREAM
                for (int x = 0; x < width; x++)
                    out[x] = last[x];
            }
        }
    }
}

VXK_KERNEL_SIZED(1, 1, 1)
void separable_rows(VXK_GLOBAL float *dst, vxk_layout dst_l, VXK_GLOBAL const T *src,
                    vxk_layout src_l, VXK_GLOBAL const float *taps, VXK_GLOBAL float *scratch,
                    separable_plan p)
{
    const long across = (dst_l.nx + p.tile[0] - 1) / p.tile[0];
    const long down = (dst_l.ny + p.tile[1] - 1) / p.tile[1];
    const long tiles = across * down * ((dst_l.nz + p.tile[2] - 1) / p.tile[2]);
    for (long t = vxk_group_id(0); t < tiles; t += vxk_group_count(0))
        filter_tile(dst, dst_l, src, src_l, taps, scratch + (long)vxk_group_id(0) * p.worker_floats,
                    p, (int)(t % across) * p.tile[0], (int)(t / across % down) * p.tile[1],
                    (int)(t / across / down) * p.tile[2]);
}
