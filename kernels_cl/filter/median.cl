/* The median of each window of a padded image of keys. For a small window the host defines its
 * size, and NETWORK as the ORDER(i, j) that sort it; the compiler drops those that do not lead to
 * the middle. Any other window takes a search.
 * NVRTC check: -DT=vxk_f32 -DSIZE_X=2 -DSIZE_Y=1 -DSIZE_Z=1 -DNETWORK=0
 * NVRTC check: -DT=vxk_f64
 * NVRTC check: -DT=vxk_u8 */
#include "filter/median.h"
#include "filter/median_keys.h"
#include "primitives/compilers.h"

/* rusticl takes minutes to compile a network of vectors. */
#if VXK_GPU || MAY_BE_RUSTICL
#define LANES 1
typedef pixel_key keys;
#define ONE_IF(condition) (condition)
#define ANY(condition) (condition)
#else
#define LANES MEDIAN_CPU_LANES
typedef pixel_key keys __attribute__((ext_vector_type(LANES), aligned(sizeof(pixel_key))));
#define ONE_IF(condition) (-(condition))
#define ANY(condition) any(condition)
#endif

/* Without library calls, which PoCL would not inline. */
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) < (b) ? (b) : (a))
#define KEYS_AT(i, j, k) (*(VXK_GLOBAL const keys *)(corner + (k)*l.slice + (j)*l.row + (i)))

#ifdef NETWORK
#define COUNT (SIZE_X * SIZE_Y * SIZE_Z)
#define ORDER(i, j)                                                                                \
    {                                                                                              \
        const keys lesser = LESSER(window[i], window[j]);                                          \
        window[j] = GREATER(window[i], window[j]);                                                 \
        window[i] = lesser;                                                                        \
    }

VXK_FN keys middle_of(VXK_GLOBAL const pixel_key *corner, vxk_layout l, const int *size,
                      keys *greatest)
{
    keys window[COUNT];
    VXK_UNROLL
    for (int n = 0; n < COUNT; n++)
        window[n] = KEYS_AT(n % SIZE_X, n / SIZE_X % SIZE_Y, n / SIZE_X / SIZE_Y);
    NETWORK;
    *greatest = window[COUNT - 1];
    return window[COUNT / 2];
}
#else
/* Halves the range of keys that the median can lie in, and draws it in to keys that are there. */
VXK_FN keys middle_of(VXK_GLOBAL const pixel_key *corner, vxk_layout l, const int *size,
                      keys *greatest)
{
    const pixel_key rank = size[0] * size[1] * size[2] / 2;
    keys low = KEYS_AT(0, 0, 0), high = low;
    for (int k = 0; k < size[2]; k++)
        for (int j = 0; j < size[1]; j++)
            for (int i = 0; i < size[0]; i++) {
                low = LESSER(low, KEYS_AT(i, j, k));
                high = GREATER(high, KEYS_AT(i, j, k));
            }
    *greatest = high;
    while (ANY(low < high)) {
        const keys middle = (low >> 1) + (high >> 1) + (low & high & 1);
        keys count = 0, below = low, above = high;
        for (int k = 0; k < size[2]; k++)
            for (int j = 0; j < size[1]; j++)
                for (int i = 0; i < size[0]; i++) {
                    const keys key = KEYS_AT(i, j, k);
                    count += ONE_IF(key <= middle);
                    below = key <= middle ? GREATER(below, key) : below;
                    above = key <= middle ? above : LESSER(above, key);
                }
        high = count > rank ? below : high;
        low = count > rank ? low : above;
    }
    return low;
}
#endif

VXK_FN void write_pixels(VXK_GLOBAL T *out, keys found, int count)
{
    for (int lane = 0; lane < count; lane++)
        out[lane] = pixel_of(((const pixel_key *)&found)[lane]);
}

VXK_KERNEL void median(VXK_GLOBAL T *VXK_RESTRICT dst, vxk_layout dst_l,
                       VXK_GLOBAL const pixel_key *VXK_RESTRICT padded, vxk_layout padded_l,
                       int size_x, int size_y, int size_z)
{
    const int size[3] = {size_x, size_y, size_z};
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_GLOBAL T *out = dst + vxk_row(dst_l, y, z);
        VXK_GLOBAL const pixel_key *in = padded + vxk_row(padded_l, y, z);
#if VXK_GPU
        /* As VXK_FOR_X, which would repeat the network in the code. */
        const int first = vxk_group_id(0) * VXK_GPU_LANES * VXK_GPU_STEPS;
        const int end = min(first + VXK_GPU_LANES * VXK_GPU_STEPS, dst_l.nx);
        _Pragma("unroll 1") for (int x = first + vxk_local_id(0); x < end; x += VXK_GPU_LANES)
#else
        for (int x = 0; x < dst_l.nx; x += LANES)
#endif
        {
            keys greatest, found = middle_of(in + x, padded_l, size, &greatest);
#if VXK_TRAIT(T, _IS_REAL)
            found = greatest == KEY_MOST ? greatest : found; /* NaN. */
#endif
            if (x + LANES <= dst_l.nx) /* A constant count makes one store of it. */
                write_pixels(out + x, found, LANES);
            else
                write_pixels(out + x, found, dst_l.nx - x);
        }
    }
}
