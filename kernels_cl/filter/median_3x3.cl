/* The commonest median, for a GPU, in one pass. Each row of three is sorted once, and serves three
 * windows. A window's median is that of its greatest low, its middle middle and its least high.
 * NVRTC check: -DT=vxk_f32
 * NVRTC check: -DT=vxk_f64
 * NVRTC check: -DT=vxk_u16 */
#include "filter/median.h"
#include "filter/median_keys.h"
#include "primitives/border.h"

#define ROWS MEDIAN_3X3_ROWS

VXK_FN pixel_key least_of(const pixel_key *three)
{
    return min(min(three[0], three[1]), three[2]);
}

VXK_FN pixel_key greatest_of(const pixel_key *three)
{
    return max(max(three[0], three[1]), three[2]);
}

VXK_FN pixel_key middle_of(const pixel_key *three)
{
    return three[0] ^ three[1] ^ three[2] ^ least_of(three) ^ greatest_of(three);
}

/* An item's outputs, from the keys of its column and of those beside it. */
VXK_FN void write_medians(VXK_GLOBAL T *out, long row, int count, pixel_key (*keys)[3])
{
    pixel_key lows[ROWS + 2], middles[ROWS + 2], highs[ROWS + 2];
    VXK_UNROLL
    for (int j = 0; j < ROWS + 2; j++) {
        lows[j] = least_of(keys[j]);
        middles[j] = middle_of(keys[j]);
        highs[j] = greatest_of(keys[j]);
    }
    VXK_UNROLL
    for (int j = 0; j < ROWS; j++, out += row) {
        const pixel_key candidates[3] = {greatest_of(lows + j), middle_of(middles + j),
                                         least_of(highs + j)};
        const bool has_nan = VXK_TRAIT(T, _IS_REAL) && greatest_of(highs + j) == KEY_MOST;
        if (j < count)
            *out = pixel_of(max(middle_of(candidates), has_nan ? KEY_MOST : KEY_LEAST));
    }
}

VXK_KERNEL_SIZED(MEDIAN_3X3_COLUMNS, 1, VXK_RESIDENT)
void median_3x3(VXK_GLOBAL T *VXK_RESTRICT dst, vxk_layout dst_l,
                VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l, int border, T border_value)
{
    const int x = vxk_global_id(0), top = vxk_group_id(1) * ROWS, z = vxk_group_id(2);
    if (x >= dst_l.nx)
        return;
    VXK_GLOBAL T *out = dst + vxk_row(dst_l, top, z) + x;
    pixel_key keys[ROWS + 2][3];
    /* Integer arithmetic is the bound, and the border's would double it. */
    if (x > 0 && x + 1 < src_l.nx && top > 0 && top + ROWS < src_l.ny) {
        VXK_GLOBAL const T *in = src + vxk_row(src_l, top - 1, z) + x;
        VXK_UNROLL
        for (int j = 0; j < ROWS + 2; j++, in += src_l.row) {
            VXK_UNROLL
            for (int i = 0; i < 3; i++)
                keys[j][i] = key_with_nan_last(in[i - 1]);
        }
        write_medians(out, dst_l.row, ROWS, keys);
        return;
    }
    const int columns[3] = {border_index(x - 1, src_l.nx, border), x,
                            border_index(x + 1, src_l.nx, border)};
    const int above = border_index(top - 1, src_l.ny, border);
    const int past_last = border_index(src_l.ny, src_l.ny, border);
    VXK_UNROLL
    for (int j = 0; j < ROWS + 2; j++) {
        const int y = j == 0 ? above : top + j - 1 < src_l.ny ? top + j - 1 : past_last;
        VXK_GLOBAL const T *in = src + vxk_row(src_l, max(y, 0), z);
        VXK_UNROLL
        for (int i = 0; i < 3; i++) {
            const T pixel = in[max(columns[i], 0)];
            keys[j][i] = key_with_nan_last((columns[i] | y) < 0 ? border_value : pixel);
        }
    }
    write_medians(out, dst_l.row, dst_l.ny - top, keys);
}
