/* Keys are signed integers that sort as the pixels of type T do. Comparing them vectorises, needs
 * no doubles, and is exact where a device flushes tiny floats to 0. ops/reduce/keys.c has the same
 * rules. */
#ifndef VXK_REDUCE_KEYS_H
#define VXK_REDUCE_KEYS_H

#include "primitives/wide.h"

#define PIXEL_BITS (8 * VXK_TRAIT(T, _BYTES))

#if PIXEL_BITS == 64
typedef long pixel_key;
typedef ulong key_distance;
#define KEY_MOST 0x7fffffffffffffffL
#define KEY_OF_INFINITY 0x7ff0000000000000L
#define BITS_OF(pixel) f64_to_long_bits(pixel)
#define PIXEL_OF(bits) f64_from_long_bits(bits)
#else
typedef int pixel_key;
typedef uint key_distance;
#define KEY_MOST 0x7fffffff
#define KEY_OF_INFINITY 0x7f800000
#define BITS_OF(pixel) as_int(pixel)
#define PIXEL_OF(bits) as_float((uint)(bits))
#endif
#define KEY_LEAST (-KEY_MOST - 1)

#if VXK_TRAIT(T, _IS_REAL)
/* The bits of the magnitude, with the float's sign. Both zeros have one key. */
VXK_FN pixel_key key_of(T pixel)
{
    const pixel_key bits = BITS_OF(pixel);
    return bits < 0 ? KEY_LEAST - bits : bits;
}

VXK_FN bool is_nan(T pixel)
{
    return (BITS_OF(pixel) & KEY_MOST) > KEY_OF_INFINITY;
}

VXK_FN wide value_of(pixel_key key)
{
    const T pixel = PIXEL_OF(key < 0 ? KEY_LEAST - key : key);
    return WIDE_OF(T, pixel);
}
#else
/* The type's least value has the least key, so that u32 fits. */
#define KEY_OFFSET ((long)KEY_LEAST - VXK_TRAIT(T, _LOW))

VXK_FN pixel_key key_of(T pixel)
{
    return (pixel_key)((uint)pixel + (uint)KEY_OFFSET);
}

VXK_FN bool is_nan(T pixel)
{
    return false;
}

VXK_FN wide value_of(pixel_key key)
{
    return wide_scaled(key - KEY_OFFSET, 0);
}
#endif

#endif
