/* The least and greatest finite pixel of type T. Comparing integer keys vectorises, where float
 * comparisons would not.
 * NVRTC check: -DT=vxk_f32
 * NVRTC check: -DT=vxk_f64
 * NVRTC check: -DT=vxk_u32 */
#include "pixels/runs.h"
#include "primitives/types.h"

#if !VXK_TRAIT(T, _IS_REAL)
typedef T key;
#define KEY_LOW VXK_TRAIT(T, _LOW)
#define KEY_HIGH VXK_TRAIT(T, _HIGH)
#elif VXK_TRAIT(T, _BYTES) == 4
typedef int key;
#define KEY_HIGH 0x7fffffff
#define EXPONENT 0x7f800000
#else
typedef long key;
#define KEY_HIGH 0x7fffffffffffffffL
#define EXPONENT 0x7ff0000000000000L
#endif

/* A float's bits sort as it does once those of a negative one, short of the sign, are flipped. */
#ifdef EXPONENT
#define KEY_LOW (-KEY_HIGH - 1)
#define IS_FINITE(bits) (((bits)&EXPONENT) != EXPONENT)
#define KEY_OF(bits) ((bits) < 0 ? (bits) ^ KEY_HIGH : (bits))
#else
#define IS_FINITE(bits) 1
#define KEY_OF(bits) (bits)
#endif

VXK_KERNEL_SIZED(ITEMS, 1, 1)
void find_range(VXK_GLOBAL range_part *parts, VXK_GLOBAL const key *VXK_RESTRICT src, vxk_layout l)
{
    const int item = vxk_local_id(0);
    key low = KEY_HIGH, high = KEY_LOW;
    long non_finite = 0;
    for (long run = first_run(); run < run_count(l); run += run_step()) {
        int count;
        VXK_GLOBAL const key *in = src + run_start(l, run, &count);
        int skipped = 0;
        VXK_STREAM
        for (int x = item % LANES; x < count; x += LANES) {
            const key bits = in[x];
            /* A pixel that is not finite offers keys that can never win. */
            const key for_low = IS_FINITE(bits) ? KEY_OF(bits) : KEY_HIGH;
            const key for_high = IS_FINITE(bits) ? KEY_OF(bits) : KEY_LOW;
            low = for_low < low ? for_low : low;
            high = for_high > high ? for_high : high;
            skipped += !IS_FINITE(bits);
        }
        non_finite += skipped;
    }

    range_part part = {low, high, non_finite};
#if VXK_GPU
    VXK_LOCAL range_part shared[ITEMS];
    /* In each round, the upper half of the items that remain hand their parts to the lower. */
    for (int half_count = ITEMS / 2; half_count > 0; half_count /= 2) {
        if (item >= half_count && item < 2 * half_count)
            shared[item] = part;
        VXK_BARRIER();
        if (item < half_count) {
            part.low = min(part.low, shared[item + half_count].low);
            part.high = max(part.high, shared[item + half_count].high);
            part.non_finite += shared[item + half_count].non_finite;
        }
    }
#endif
    if (item == 0)
        parts[vxk_group_id(0)] = part;
}
