/* To and from the keys that the median compares. */
#ifndef VXK_MEDIAN_KEYS_H
#define VXK_MEDIAN_KEYS_H

#include "reduce/keys.h"

VXK_FN pixel_key key_with_nan_last(T pixel)
{
    return is_nan(pixel) ? KEY_MOST : key_of(pixel);
}

VXK_FN T pixel_of(pixel_key key)
{
#if VXK_TRAIT(T, _IS_REAL)
    return PIXEL_OF(key < 0 ? KEY_LEAST - key : key);
#else
    return (T)((uint)key - (uint)KEY_OFFSET);
#endif
}

#endif
