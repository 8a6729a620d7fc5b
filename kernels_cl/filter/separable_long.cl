/* One axis, with any radius. A group copies a stretch of some lines to local memory, and each
 * item slides a window of registers along one of them, so that a load feeds many outputs. Memory
 * is always read and written along x.
 * NVRTC check: -DT=vxk_f32 -DAXIS=0
 * NVRTC check: -DT=vxk_u16 -DAXIS=2 */
#include "filter/separable.h"
#include "primitives/border.h"
#include "primitives/types.h"

#define LINES SEPARABLE_LONG_LINES
#define OUTPUTS SEPARABLE_LONG_OUTPUTS
#define TEAMS (SEPARABLE_ITEMS / LINES) /* A team is a row of the group: an item for each line. */
#define RUN (OUTPUTS / TEAMS)           /* Outputs of one item. */
#define RESIDENT SEPARABLE_LONG_RESIDENT

/* A longer filter takes several rounds. With more at once, RESIDENT tiles would crowd a compute
 * unit's local memory; and POSITIONS must not exceed the group's items. */
#define TAPS_AT_ONCE 96
#define POSITIONS (OUTPUTS + TAPS_AT_ONCE) /* Along a line, that the tile holds. */
#define PITCH                                                                                      \
    (LINES + 1) /* Odd, so that the tile can be walked both ways without bank conflicts. */

#define ACROSS (AXIS == 0 ? 1 : 0) /* The axis along which the lines lie side by side. */
#define THIRD_AXIS (3 - AXIS - ACROSS)
#define SIZE(l, axis) ((axis) == 0 ? (l).nx : (axis) == 1 ? (l).ny : (l).nz)
#define STRIDE(l, axis) ((axis) == 0 ? 1 : (axis) == 1 ? (l).row : (l).slice)

/* Where this item's `i`th access to global memory lies in the tile. The group covers the tile in
 * squares of LINES by LINES, each team a row along x at a time. */
#define SQUARE_OF(i) ((i) / (LINES / TEAMS))
#define ROW_OF(i) (vxk_local_id(1) + (i) % (LINES / TEAMS) * TEAMS)
#if AXIS == 0
#define POSITION(i) (SQUARE_OF(i) * LINES + vxk_local_id(0))
#define LINE(i) ROW_OF(i)
#else
#define POSITION(i) (SQUARE_OF(i) * LINES + ROW_OF(i))
#define LINE(i) vxk_local_id(0)
#endif

/* The start of the group's first line. */
VXK_FN long first_line(vxk_layout l)
{
    return l.offset + vxk_group_id(ACROSS) * LINES * STRIDE(l, ACROSS) +
           vxk_group_id(THIRD_AXIS) * STRIDE(l, THIRD_AXIS);
}

/* Each position reads the voxel that `from` names, or `border_value` for -1. */
VXK_FN void load_tile(VXK_LOCAL_POINTER float *tile, VXK_LOCAL_POINTER const int *from,
                      VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout l, float border_value)
{
    const int last_line = SIZE(l, ACROSS) - 1 - vxk_group_id(ACROSS) * LINES;
    float values[POSITIONS / TEAMS]; /* All loads are under way before the first is stored. */
    src += first_line(l);
    VXK_UNROLL
    for (int i = 0; i < POSITIONS / TEAMS; i++) {
        VXK_GLOBAL const T *line = src + min(LINE(i), last_line) * STRIDE(l, ACROSS);
        const int at = from[POSITION(i)];
        values[i] = at < 0 ? border_value : VXK_TO_FLOAT(T, line[at * STRIDE(l, AXIS)]);
    }
    VXK_UNROLL
    for (int i = 0; i < POSITIONS / TEAMS; i++)
        tile[POSITION(i) * PITCH + LINE(i)] = values[i];
}

/* Adds `count` taps to RUN sums, RUN taps at a time from one window of the line. */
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

VXK_KERNEL_SIZED(LINES, TEAMS, RESIDENT)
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
        /* The lines share the border rule, so it is worked out once for each position. */
        if (item < POSITIONS) {
            const bool is_read = item < OUTPUTS + count - 1;
            from[item] =
                is_read ? border_index(first - radius + tap + item, SIZE(src_l, AXIS), border) : -1;
        }
        VXK_BARRIER();
        load_tile(tile, from, src, src_l, border_value);
        VXK_BARRIER();
        if (vxk_local_id(1) * RUN < outputs)
            add_taps(sums, own, taps + tap, count);
        VXK_BARRIER();
    }

    dst += first_line(dst_l) + first * STRIDE(dst_l, AXIS);
#if AXIS == 0
    /* The sums go back through the tile, so that neighbouring items write neighbouring voxels. */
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
