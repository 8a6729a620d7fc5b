/* f64 pixels on a device without doubles. They are held as their bits, and converted with integer
 * arithmetic that rounds as IEEE 754 does. Kernels use the conversions of types.h. */
#ifndef VXK_DOUBLES_H
#define VXK_DOUBLES_H

#include "primitives/bits.h"

/* A struct, so that a plain cast fails to compile, and does not yield the bits as a number. */
typedef struct vxk_f64_bits {
    ulong bits;
} vxk_f64_bits;

#if !VXK_HAS_F64
typedef vxk_f64_bits vxk_f64;
#endif

#define F64_FRACTION_BITS 52
#define F64_BIAS 1023
#define F64_NOT_FINITE 0x7ff /* The exponent field of infinities and NaNs. */
#define F32_FRACTION_BITS 23
#define F32_BIAS 127
#define F32_NOT_FINITE 0xff

/* vxk_f64_to_fixed() saturates at 2 to this power, so two results can be subtracted in a long. */
#define F64_FIXED_BITS 61

VXK_FN int f64_exponent_field(vxk_f64_bits value)
{
    return (int)(value.bits >> F64_FRACTION_BITS) & F64_NOT_FINITE;
}

VXK_FN ulong f64_fraction(vxk_f64_bits value)
{
    return value.bits & ((1UL << F64_FRACTION_BITS) - 1);
}

VXK_FN bool vxk_f64_is_finite(vxk_f64_bits value)
{
    return f64_exponent_field(value) != F64_NOT_FINITE;
}

VXK_FN bool vxk_f64_is_nan(vxk_f64_bits value)
{
    return !vxk_f64_is_finite(value) && f64_fraction(value) != 0;
}

/* The magnitude is below 2 to the power of one more than this. */
VXK_FN int f64_exponent(vxk_f64_bits value)
{
    return max(f64_exponent_field(value), 1) - F64_BIAS;
}

/* |value| / 2^unit, rounded to the nearest integer with ties to even. It must fit in 63 bits. */
VXK_FN ulong f64_magnitude_in_units(vxk_f64_bits value, int unit)
{
    const ulong leading_one = (ulong)(f64_exponent_field(value) != 0) << F64_FRACTION_BITS;
    const ulong significand = leading_one | f64_fraction(value);
    const int dropped = unit - (f64_exponent(value) - F64_FRACTION_BITS);
    if (dropped <= 0)
        return significand << min(-dropped, 63);
    const int shift = min(dropped, 63);
    const ulong under_half = (1UL << (shift - 1)) - 1, is_odd = significand >> shift & 1;
    return (significand + under_half + is_odd) >> shift;
}

/* value / 2^unit as an integer: rounded with ties to even, saturated, and 0 for NaN. */
VXK_FN long vxk_f64_to_fixed(vxk_f64_bits value, int unit)
{
    if (vxk_f64_is_nan(value))
        return 0;
    const bool saturates =
        f64_exponent_field(value) != 0 && f64_exponent(value) - unit >= F64_FIXED_BITS;
    const long magnitude =
        saturates ? 1L << F64_FIXED_BITS : (long)f64_magnitude_in_units(value, unit);
    return value.bits >> 63 ? -magnitude : magnitude;
}

VXK_FN float vxk_f64_to_float(vxk_f64_bits value)
{
    const uint sign = (uint)(value.bits >> 63) << 31;
    const uint infinity = (uint)F32_NOT_FINITE << F32_FRACTION_BITS;
    if (vxk_f64_is_nan(value))
        return NAN;
    if (f64_exponent(value) > F32_BIAS)
        return as_float(sign | infinity);
    /* Subnormal floats have the exponent of the least normal one. The significand's leading 1, and
     * any carry from rounding it, add themselves to the exponent field. */
    const int exponent = max(f64_exponent(value), 1 - F32_BIAS);
    const uint significand = (uint)f64_magnitude_in_units(value, exponent - F32_FRACTION_BITS);
    return as_float(sign | (((uint)(exponent + F32_BIAS - 1) << F32_FRACTION_BITS) + significand));
}

/* Exactly magnitude * 2^unit, which must be 0 or normal. */
VXK_FN vxk_f64_bits f64_from_parts(bool negative, uint magnitude, int unit)
{
    vxk_f64_bits value = {(ulong)negative << 63};
    if (magnitude != 0) {
        const int top = highest_bit(magnitude);
        value.bits |= (ulong)(top + unit + F64_BIAS) << F64_FRACTION_BITS;
        value.bits |= (ulong)(magnitude ^ 1u << top) << (F64_FRACTION_BITS - top);
    }
    return value;
}

/* For the value of an integer pixel. */
VXK_FN vxk_f64_bits vxk_f64_from_integer(long value)
{
    /* Times its sign. The usual forms become an abs instruction, which Oclgrind lacks. */
    const long magnitude = value * (1 - 2 * (long)((ulong)value >> 63));
    return f64_from_parts(value < 0, (uint)magnitude, 0);
}

VXK_FN vxk_f64_bits vxk_f64_from_float(float value)
{
    const uint bits = as_uint(value), fraction = bits & ((1u << F32_FRACTION_BITS) - 1);
    const int exponent_field = (int)(bits >> F32_FRACTION_BITS) & F32_NOT_FINITE;
    const ulong sign = bits >> 31;
    if (exponent_field == F32_NOT_FINITE) {
        const vxk_f64_bits not_finite = {sign << 63 | (ulong)F64_NOT_FINITE << F64_FRACTION_BITS |
                                         (ulong)fraction
                                             << (F64_FRACTION_BITS - F32_FRACTION_BITS)};
        return not_finite;
    }
    const uint leading_one = (uint)(exponent_field != 0) << F32_FRACTION_BITS;
    return f64_from_parts(sign != 0, leading_one | fraction,
                          max(exponent_field, 1) - F32_BIAS - F32_FRACTION_BITS);
}

/* As == compares doubles. */
VXK_FN bool vxk_f64_equal(vxk_f64_bits a, vxk_f64_bits b)
{
    const bool both_zero = (a.bits | b.bits) << 1 == 0;
    return both_zero || (a.bits == b.bits && !vxk_f64_is_nan(a));
}

/* (value - offset) * scale, for a finite offset and a scale that is a normal power of two. It keeps
 * the digits in which the two differ, however large or small they are. */
VXK_FN float vxk_f64_rescaled(vxk_f64_bits value, vxk_f64_bits offset, vxk_f64_bits scale)
{
    if (!vxk_f64_is_finite(value))
        return vxk_f64_to_float(value);
    const int unit = max(f64_exponent(value), f64_exponent(offset)) + 1 - F64_FIXED_BITS;
    const long difference = vxk_f64_to_fixed(value, unit) - vxk_f64_to_fixed(offset, unit);
    return ldexp((float)difference, unit + f64_exponent(scale));
}

#endif
