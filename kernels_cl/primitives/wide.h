/* Numbers with a double's precision and range on every device. Where there are no doubles they are
 * made of integers, which unlike pairs of floats can hold the square of any pixel. */
#ifndef VXK_WIDE_H
#define VXK_WIDE_H

#include "primitives/types.h"

#if VXK_CUDA
#define as_long(value) __double_as_longlong(value)
#define as_double(bits) __longlong_as_double(bits)
#define leading_zeros(bits) __clzll(bits)
#define high_product(a, b) ((long)__mul64hi(a, b))
#else
#define leading_zeros(bits) ((int)clz(bits))
#define high_product(a, b) mul_hi(a, b)
#endif

#if VXK_HAS_F64
typedef double wide;

#define WIDE_OF(type, pixel) ((double)(pixel))
#define f64_to_long_bits(pixel) as_long(pixel)
#define f64_from_long_bits(bits) as_double(bits)

/* value * 2^exponent, for an exponent that a float can hold. */
VXK_FN wide wide_scaled(long value, int exponent)
{
    return (double)value * (double)as_float((uint)(exponent + F32_BIAS) << F32_FRACTION_BITS);
}

VXK_FN wide wide_add(wide a, wide b)
{
    return a + b;
}

VXK_FN wide wide_multiply(wide a, wide b)
{
    return a * b;
}

VXK_FN wide wide_sqrt(wide a)
{
    return sqrt(a);
}

VXK_FN vxk_f64 wide_to_f64(wide a)
{
    return a;
}
#else
#define WIDE_BITS 62
#define WIDE_EXPONENT_OF_ZERO (-100000) /* Below all others, so adding 0 drops no digit. */

/* digits * 2^exponent + not_finite. The digits are 0, or have WIDE_BITS besides their sign. */
typedef struct wide {
    long digits;
    int exponent;
    float not_finite; /* 0, an infinity or NaN. */
} wide;

#define WIDE_OF(type, pixel) VXK_BY_HOLDING(WIDE_OF_, type)(pixel)
#define WIDE_OF_INTEGER(pixel) wide_scaled(pixel, 0)
#define WIDE_OF_FLOATING(pixel) wide_from_float(pixel)
#define WIDE_OF_F64_BITS(pixel) wide_from_f64(pixel)
#define f64_to_long_bits(pixel) ((long)(pixel).bits)

VXK_FN vxk_f64 f64_from_long_bits(long bits)
{
    const vxk_f64 value = {(ulong)bits};
    return value;
}

VXK_FN wide wide_scaled(long value, int exponent)
{
    const int spare = leading_zeros(value ^ value >> 63) - (64 - WIDE_BITS);
    const wide result = {spare < 0 ? value >> 1 : (long)((ulong)value << spare),
                         value == 0 ? WIDE_EXPONENT_OF_ZERO : exponent - spare, 0};
    return result;
}

VXK_FN wide wide_from_float(float value)
{
    const int bits = as_int(value), field = bits >> F32_FRACTION_BITS & F32_NOT_FINITE;
    const int leading_one = (field != 0) << F32_FRACTION_BITS;
    const int significand = leading_one | (bits & ((1 << F32_FRACTION_BITS) - 1));
    wide result =
        wide_scaled(significand * (1 | bits >> 31), max(field, 1) - F32_BIAS - F32_FRACTION_BITS);
    result.not_finite = field == F32_NOT_FINITE ? value : 0;
    return result;
}

VXK_FN wide wide_from_f64(vxk_f64 value)
{
    const int unit = f64_exponent(value) - F64_FRACTION_BITS;
    wide result = wide_scaled(vxk_f64_to_fixed(value, unit), unit);
    result.not_finite = vxk_f64_is_finite(value) ? 0 : vxk_f64_to_float(value);
    return result;
}

/* Rounded, since dropping the low bits would make a long sum drift downwards. */
VXK_FN long wide_digits_at(wide a, int exponent)
{
    const int dropped = min(exponent - a.exponent, 63);
    return (a.digits + (long)(1UL << dropped >> 1)) >> dropped;
}

VXK_FN wide wide_add(wide a, wide b)
{
    const int exponent = max(a.exponent, b.exponent);
    wide sum = wide_scaled(wide_digits_at(a, exponent) + wide_digits_at(b, exponent), exponent);
    sum.not_finite = a.not_finite + b.not_finite;
    return sum;
}

/* All that matters of a factor when the other is not finite. */
VXK_FN float wide_sign_or_infinity(wide a)
{
    return a.not_finite != 0 ? a.not_finite : (float)((a.digits > 0) - (a.digits < 0));
}

VXK_FN wide wide_multiply(wide a, wide b)
{
    wide product = wide_scaled(high_product(a.digits, b.digits), a.exponent + b.exponent + 64);
    if (a.not_finite != 0 || b.not_finite != 0)
        product.not_finite = wide_sign_or_infinity(a) * wide_sign_or_infinity(b);
    return product;
}

/* Of a number that is not negative. Two of Newton's steps refine a float's inverse root. */
VXK_FN wide wide_sqrt(wide a)
{
    if (a.not_finite != 0 || a.digits == 0)
        return a;
    const int odd = a.exponent & 1;
    wide inverse = wide_from_float(rsqrt((float)(a.digits << odd)));
    inverse.exponent -= (a.exponent - odd) / 2;
    for (int step = 0; step < 2; step++) {
        const wide nearly_one = wide_multiply(wide_multiply(a, inverse), inverse);
        const wide excess = wide_add(nearly_one, wide_scaled(-1, 0));
        const wide change = wide_multiply(wide_multiply(excess, inverse), wide_scaled(-1, -1));
        inverse = wide_add(inverse, change);
    }
    return wide_multiply(a, inverse);
}

VXK_FN vxk_f64 wide_to_f64(wide a)
{
    if (a.not_finite != 0 || a.digits == 0)
        return vxk_f64_from_float(a.not_finite);
    const ulong sign = (ulong)a.digits >> 63;
    /* A negative number's complement is 1 short, in a digit that is rounded away. */
    const wide magnitude = {a.digits ^ a.digits >> 63, a.exponent, 0};
    /* Subnormal doubles have the exponent of the least normal one. The significand's leading 1, and
     * any carry from rounding it, add themselves to the exponent field. */
    const int exponent = max(magnitude.exponent + WIDE_BITS - 1, 1 - F64_BIAS);
    const ulong significand = (ulong)wide_digits_at(magnitude, exponent - F64_FRACTION_BITS);
    const ulong bits = exponent > F64_BIAS
                           ? (ulong)F64_NOT_FINITE << F64_FRACTION_BITS
                           : ((ulong)(exponent + F64_BIAS - 1) << F64_FRACTION_BITS) + significand;
    return f64_from_long_bits((long)(sign << 63 | bits));
}
#endif

#define WIDE_ZERO wide_scaled(0, 0)
#define WIDE_NAN WIDE_OF(vxk_f32, NAN)

#endif
