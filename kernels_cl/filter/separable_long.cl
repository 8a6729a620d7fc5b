/* One axis, with any radius. A group copies a stretch of some lines to local memory, and each
 * thread slides a window of registers along one of them, so that a load feeds many outputs. Memory
 * is always read and written along x.
 * NVRTC check: -DT=vxk_f32 -DAXIS=0
 * NVRTC check: -DT=vxk_u16 -DAXIS=2 */
#include "filter/separable.h"
#include "primitives/border.h"
#include "primitives/types.h"

#define LINES SEPARABLE_LONG_LINES
#define OUTPUTS SEPARABLE_LONG_OUTPUTS
#define WARPS 8
#define RUN (OUTPUTS / WARPS) /* Outputs of one thread. */
#define TAPS_AT_ONCE 96
#define PITCH (LINES + 1)
#define ACROSS (AXIS == 0) /* The axis along which the lines lie side by side. */

#define SIZE(l, axis) ((axis) == 0 ? (l).nx : (axis) == 1 ? (l).ny : (l).nz)
#define STRIDE(l, axis) ((axis) == 0 ? 1 : (axis) == 1 ? (l).row : (l).slice)
#define POSITIONS (OUTPUTS + TAPS_AT_ONCE)
/* Where this thread's `i`th access lies in the tile. */
#define ROW_OF(i) (vxk_local_id(1) + (i) % (LINES / WARPS) * WARPS)
#define POSITION(i) ((i) / (LINES / WARPS) * LINES + (AXIS == 0 ? vxk_local_id(0) : ROW_OF(i)))
#define LINE(i) (AXIS == 0 ? ROW_OF(i) : vxk_local_id(0))

/* The start of the group's first line. */
VXK_FN long first_line(vxk_layout l)
{
    return l.offset + vxk_group_id(ACROSS) * LINES * STRIDE(l, ACROSS) +
           vxk_group_id(3 - AXIS - ACROSS) * STRIDE(l, 3 - AXIS - ACROSS);
}

/* Each position reads the voxel that `from` names, or `border_value` for -1. */
VXK_FN void load_tile(VXK_LOCAL_POINTER float *tile, VXK_LOCAL_POINTER const int *from,
                      VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout l, float border_value)
{
    const int last_line = SIZE(l, ACROSS) - 1 - vxk_group_id(ACROSS) * LINES;
    float values[POSITIONS / WARPS];
    src += first_line(l);
    VXK_UNROLL
    for (int i = 0; i < POSITIONS / WARPS; i++) {
        VXK_GLOBAL const T *line = src + min(LINE(i), last_line) * STRIDE(l, ACROSS);
        const int at = from[POSITION(i)];
        values[i] = at < 0 ? border_value : VXK_TO_FLOAT(T, line[at * STRIDE(l, AXIS)]);
    }
    VXK_UNROLL
    for (int i = 0; i < POSITIONS / WARPS; i++)
        tile[POSITION(i) * PITCH + LINE(i)] = values[i];
}

VXK_FN void add_taps(float *sums, VXK_LOCAL_POINTER const float *in,
                     VXK_GLOBAL const float *VXK_RESTRICT taps, int count)
{
    for (int base = 0; base < count; base += RUN) {
        float window[2 * RUN - 1], weights[RUN];
        VXK_UNROLL
        for (int i = 0; i < 2 * RUN - 1; i++)
            window[i] = in[(base + i) * PITCH];
        VXK_UNROLL
        for (int k = 0; k < RUN; k++)
            weights[k] = base + k < count ? taps[base + k] : 0;
        VXK_UNROLL
        for (int k = 0; k < RUN; k++) {
            if (base + k >= count) /* A tap of 0 would still spread a NaN. */
                break;
            VXK_UNROLL
            for (int i = 0; i < RUN; i++)
                sums[i] = fma(weights[k], window[k + i], sums[i]);
        }
    }
}

VXK_KERNEL_SIZED(LINES, WARPS, 4)
void separable_long(VXK_GLOBAL float *VXK_RESTRICT dst, vxk_layout dst_l,
                    VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l,
                    VXK_GLOBAL const float *VXK_RESTRICT taps, int radius, int border,
                    float border_value)
{
    VXK_LOCAL float tile[POSITIONS * PITCH];
    VXK_LOCAL int from[POSITIONS];
    const int item = vxk_local_id(1) * LINES + vxk_local_id(0);
    VXK_LOCAL_POINTER float *own = tile + vxk_local_id(1) * RUN * PITCH + vxk_local_id(0);
    const int first = vxk_group_id(AXIS) * OUTPUTS;
    const int outputs = SIZE(dst_l, AXIS) - first;
    const int lines = SIZE(dst_l, ACROSS) - vxk_group_id(ACROSS) * LINES;
    float sums[RUN] = {0};
    for (int tap = 0; tap <= 2 * radius; tap += TAPS_AT_ONCE) {
        const int count = min(2 * radius + 1 - tap, TAPS_AT_ONCE);
        if (item < POSITIONS)
            from[item] = item < OUTPUTS + count - 1
                             ? border_index(first - radius + tap + item, SIZE(src_l, AXIS), border)
                             : -1;
        VXK_BARRIER();
        load_tile(tile, from, src, src_l, border_value);
        VXK_BARRIER();
        if (vxk_local_id(1) * RUN < outputs)
            add_taps(sums, own, taps + tap, count);
        VXK_BARRIER();
    }

    dst += first_line(dst_l) + first * STRIDE(dst_l, AXIS);
#if AXIS == 0
    VXK_UNROLL
    for (int i = 0; i < RUN; i++)
        own[i * PITCH] = sums[i];
    VXK_BARRIER();
    VXK_UNROLL
    for (int i = 0; i < RUN; i++)
        if (POSITION(i) < outputs && LINE(i) < lines)
            dst[LINE(i) * dst_l.row + POSITION(i)] = tile[POSITION(i) * PITCH + LINE(i)];
#else
    VXK_UNROLL
    for (int i = 0; i < RUN; i++) {
        const int position = vxk_local_id(1) * RUN + i;
        if (position < outputs && vxk_local_id(0) < lines)
            dst[position * STRIDE(dst_l, AXIS) + vxk_local_id(0)] = sums[i];
    }
#endif
}
