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
    return max(min(three[0], three[1]), min(max(three[0], three[1]), three[2]));
}

VXK_KERNEL_SIZED(MEDIAN_3X3_COLUMNS, 1, 1)
void median_3x3(VXK_GLOBAL T *VXK_RESTRICT dst, vxk_layout dst_l,
                VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l, int border, T border_value)
{
    const int x = vxk_global_id(0), top = vxk_group_id(1) * ROWS, z = vxk_group_id(2);
    if (x >= dst_l.nx)
        return;
    const int columns[3] = {border_index(x - 1, src_l.nx, border), x,
                            border_index(x + 1, src_l.nx, border)};
    /* Without a branch between them, all the loads are in flight at once. */
    const int above = border_index(top - 1, src_l.ny, border);
    const int past_last = border_index(src_l.ny, src_l.ny, border);

    pixel_key lows[ROWS + 2], middles[ROWS + 2], highs[ROWS + 2];
    VXK_UNROLL
    for (int j = 0; j < ROWS + 2; j++) {
        const int y = j == 0 ? above : top + j - 1 < src_l.ny ? top + j - 1 : past_last;
        VXK_GLOBAL const T *in = src + vxk_row(src_l, max(y, 0), z);
        pixel_key keys[3];
        VXK_UNROLL
        for (int i = 0; i < 3; i++) {
            const T pixel = in[max(columns[i], 0)];
            keys[i] = key_with_nan_last((columns[i] | y) < 0 ? border_value : pixel);
        }
        lows[j] = least_of(keys);
        middles[j] = middle_of(keys);
        highs[j] = greatest_of(keys);
    }
    VXK_UNROLL
    for (int j = 0; j < ROWS; j++) {
        const pixel_key candidates[3] = {greatest_of(lows + j), middle_of(middles + j),
                                         least_of(highs + j)};
        const bool has_nan = VXK_TRAIT(T, _IS_REAL) && greatest_of(highs + j) == KEY_MOST;
        if (top + j < dst_l.ny)
            dst[vxk_row(dst_l, top + j, z) + x] =
                pixel_of(has_nan ? KEY_MOST : middle_of(candidates));
    }
}
