/* All three axes in one pass, on a CPU. A worker takes tiles in turn, and keeps rings of the rows
 * and slices that it has filtered so far in its core's cache. */
#include "filter/separable.h"
#include "primitives/border.h"
#include "primitives/types.h"
#include "primitives/vectors.h"

#define LANES SEPARABLE_CPU_LANES

/* out = the sum of taps[k] * (slot (oldest + k) mod count of the ring), over whole vectors.
 * The taps come in two stretches: up to the end of the ring, and from its start. */
VXK_FN void weigh_ring(VXK_GLOBAL float *out, VXK_GLOBAL const float *ring, int stride, int oldest,
                       VXK_GLOBAL const float *taps, int count, int width)
{
    int x = 0;
    for (; x + 4 * LANES <= width;
         x += 4 * LANES) { /* Four sums hide the latency of a multiply-add. */
        float16 a = 0, b = 0, c = 0, d = 0;
        VXK_GLOBAL const float *in = ring + oldest * stride + x;
        for (int k = 0, end = count - oldest; k < count; end = count, in = ring + x) {
            for (; k < end; k++, in += stride) {
                const float tap = taps[k];
                a = tap * vxk_load16(in) + a;
                b = tap * vxk_load16(in + LANES) + b;
                c = tap * vxk_load16(in + 2 * LANES) + c;
                d = tap * vxk_load16(in + 3 * LANES) + d;
            }
        }
        vxk_store16(out + x, a);
        vxk_store16(out + x + LANES, b);
        vxk_store16(out + x + 2 * LANES, c);
        vxk_store16(out + x + 3 * LANES, d);
    }
    for (; x < width; x += LANES) {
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
    /* From `begin` to `end`, the line lies within the row. */
    const int begin = row ? min(max(-start, 0), count) : count;
    const int end = min(nx - start, count);
    VXK_STREAM
    for (int i = begin; i < end; i++)
        line[i] = VXK_TO_FLOAT(T, row[start + i]) - offset;
    /* The border on both sides, in one loop that jumps over the stretch above. */
    for (int i = begin ? 0 : end; i < count; i = i + 1 == begin ? max(begin, end) : i + 1) {
        const int from = row ? border_index(start + i, nx, border) : -1;
        line[i] = (from < 0 ? border_value : VXK_TO_FLOAT(T, row[from])) - offset;
    }
}

/* The hardware's prefetcher needs longer runs than a tile's rows to get going. */
#define SHORT_ROW 1024
#define ROWS_AHEAD 2
#define CACHE_LINE_BYTES 64

VXK_FN void fetch_early(VXK_GLOBAL const T *row, int count)
{
#if defined(__x86_64__) || defined(__aarch64__)
    for (int x = 0; x < count; x += CACHE_LINE_BYTES / sizeof(T))
        __builtin_prefetch(row + x);
#endif
}

VXK_FN int next_slot(int slot, int count)
{
    return slot + 1 == count ? 0 : slot + 1;
}

/* Each row is filtered along x as it is read. As soon as the ring of rows is full, each further row
 * gives one along y; and as soon as the ring of slices is, each of those gives a row of `dst`. */
VXK_FN void filter_tile(VXK_GLOBAL float *dst, vxk_layout dst_l, VXK_GLOBAL const T *src,
                        vxk_layout src_l, VXK_GLOBAL const float *taps, VXK_GLOBAL float *scratch,
                        separable_plan plan, int x0, int y0, int z0)
{
    const int rx = plan.radius[0], ry = plan.radius[1], rz = plan.radius[2];
    const int row_count = 2 * ry + 1, slice_count = 2 * rz + 1;
    const int width = min(plan.tile[0], dst_l.nx - x0), height = min(plan.tile[1], dst_l.ny - y0);
    const int depth = min(plan.tile[2], dst_l.nz - z0),
              padded_width = (width + LANES - 1) / LANES * LANES;
    VXK_GLOBAL const float *taps_y = taps + 2 * rx + 1, *taps_z = taps_y + row_count;
    VXK_GLOBAL float *rows = scratch + plan.rows_at, *last = scratch + plan.last_at;
    const bool along_z = rz > 0 || taps_z[0] != 1; /* A skipped axis has the one tap 1. */

    for (int k = -rz, slice = 0; k < depth + rz; k++, slice = next_slot(slice, slice_count)) {
        const int z = border_index(z0 + k, src_l.nz, plan.border);
        for (int j = -ry, row = 0; j < height + ry; j++, row = next_slot(row, row_count)) {
            const int y = border_index(y0 + j, src_l.ny, plan.border);
            const bool in_border = y < 0 || z < 0;
            load_line(scratch, in_border ? 0 : src + vxk_row(src_l, y, z), x0 - rx,
                      padded_width + 2 * rx, src_l.nx, plan.border, plan.border_value, plan.offset);
            if (z >= 0 && y >= 0 && y + ROWS_AHEAD < src_l.ny && width <= SHORT_ROW)
                fetch_early(src + vxk_row(src_l, y + ROWS_AHEAD, z) + x0, width);
            /* Along x, the line is a ring whose slots start one float apart. */
            weigh_ring(rows + row * plan.row_stride, scratch, 1, 0, taps, 2 * rx + 1, padded_width);
            if (j < ry)
                continue;

            VXK_GLOBAL float *out = dst + vxk_row(dst_l, y0 + j - ry, z0 + k - rz) + x0;
            /* Whole vectors would overrun a ragged row, and a gain needs what `dst` holds. */
            const bool writes_directly = width == padded_width && plan.gain == 0;
            VXK_GLOBAL float *result = writes_directly ? out : last;
            VXK_GLOBAL float *slices =
                scratch + plan.slices_at + (rz ? (j - ry) * plan.tile[0] : 0);
            weigh_ring(along_z ? slices + slice * plan.slice_stride : result, rows, plan.row_stride,
                       next_slot(row, row_count), taps_y, row_count, padded_width);
            if (k < rz)
                continue;
            if (along_z)
                weigh_ring(result, slices, plan.slice_stride, next_slot(slice, slice_count), taps_z,
                           slice_count, padded_width);
            if (plan.gain != 0) {
                VXK_STREAM
                for (int x = 0; x < width; x++)
                    out[x] = plan.gain * (out[x] - last[x]);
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
                    separable_plan plan)
{
    const long across = (dst_l.nx + plan.tile[0] - 1) / plan.tile[0];
    const long down = (dst_l.ny + plan.tile[1] - 1) / plan.tile[1];
    const long tiles = across * down * ((dst_l.nz + plan.tile[2] - 1) / plan.tile[2]);
    for (long tile = vxk_group_id(0); tile < tiles; tile += vxk_group_count(0)) {
        VXK_GLOBAL float *own_scratch = scratch + (long)vxk_group_id(0) * plan.worker_floats;
        const int x0 = (int)(tile % across) * plan.tile[0];
        const int y0 = (int)(tile / across % down) * plan.tile[1];
        const int z0 = (int)(tile / across / down) * plan.tile[2];
        filter_tile(dst, dst_l, src, src_l, taps, own_scratch, plan, x0, y0, z0);
    }
}
