/* Facts about the pixel types, and conversion between them. */
#ifndef VXK_TYPES_H
#define VXK_TYPES_H

#include "primitives/doubles.h"

/* For a macro T that names a type, as in VXK_TRAIT(T, _IS_REAL). */
#define VXK_TRAIT(type, trait) VXK_PASTE(type, trait)

#define vxk_u8_IS_REAL 0
#define vxk_i8_IS_REAL 0
#define vxk_u16_IS_REAL 0
#define vxk_i16_IS_REAL 0
#define vxk_u32_IS_REAL 0
#define vxk_i32_IS_REAL 0
#define vxk_f32_IS_REAL 1
#define vxk_f64_IS_REAL 1

#define vxk_u8_BYTES 1
#define vxk_i8_BYTES 1
#define vxk_u16_BYTES 2
#define vxk_i16_BYTES 2
#define vxk_u32_BYTES 4
#define vxk_i32_BYTES 4
#define vxk_f32_BYTES 4
#define vxk_f64_BYTES 8

#define vxk_u8_LOW 0
#define vxk_i8_LOW (-128)
#define vxk_u16_LOW 0
#define vxk_i16_LOW (-32768)
#define vxk_u32_LOW 0
#define vxk_i32_LOW (-2147483647 - 1)

#define vxk_u8_HIGH 255
#define vxk_i8_HIGH 127
#define vxk_u16_HIGH 65535
#define vxk_i16_HIGH 32767
#define vxk_u32_HIGH 4294967295L
#define vxk_i32_HIGH 2147483647

/* How a device holds each type. The conversions below paste these names. */
#define vxk_u8_HELD_AS INTEGER
#define vxk_i8_HELD_AS INTEGER
#define vxk_u16_HELD_AS INTEGER
#define vxk_i16_HELD_AS INTEGER
#define vxk_u32_HELD_AS INTEGER
#define vxk_i32_HELD_AS INTEGER
#define vxk_f32_HELD_AS FLOATING
#define vxk_f64_bits_HELD_AS F64_BITS
#if VXK_HAS_F64
#define vxk_f64_HELD_AS FLOATING
#else
#define vxk_f64_HELD_AS F64_BITS
#endif
#define VXK_BY_HOLDING(prefix, type) VXK_PASTE(prefix, VXK_TRAIT(type, _HELD_AS))
#define VXK_HELD_AS_BITS(type) (VXK_TRAIT(type, _BYTES) == 8 && !VXK_HAS_F64)

/* A pixel of `type`, as a float. Kernels that take any type read with this, and not with a cast,
 * so that they can read f64 on a device without doubles. */
#define VXK_TO_FLOAT(type, pixel) VXK_TO_REAL(float, type, pixel)

/* The same as `real`, which may be double where the device has it. */
#define VXK_TO_REAL(real, type, pixel) ((real)VXK_BY_HOLDING(VXK_NUMBER_OF_, type)(pixel))
#define VXK_NUMBER_OF_INTEGER(pixel) (pixel)
#define VXK_NUMBER_OF_FLOATING(pixel) (pixel)
#define VXK_NUMBER_OF_F64_BITS(pixel) vxk_f64_to_float(pixel)

/* A float or double variable as a pixel: integers round, saturate and take NaN as 0. The range is
 * tested first, since a cast from outside it differs between devices. */
#define VXK_FROM_REAL(type, value) VXK_BY_HOLDING(VXK_REAL_TO_, type)(type, value)
#define VXK_REAL_TO_FLOATING(type, value) ((type)(value))
#define VXK_REAL_TO_F64_BITS(type, value) vxk_f64_from_float(value)
#define VXK_REAL_TO_INTEGER(type, value)                                                           \
    ((value) >= VXK_TRAIT(type, _HIGH) ? (type)VXK_TRAIT(type, _HIGH)                              \
     : (value) > VXK_TRAIT(type, _LOW) ? (type)rint(value)                                         \
     : (value) == (value)              ? (type)VXK_TRAIT(type, _LOW)                               \
                                       : (type)0)

/* The same, for an integer. */
#define VXK_FROM_LONG(type, value) VXK_BY_HOLDING(VXK_LONG_TO_, type)(type, value)
#define VXK_LONG_TO_FLOATING(type, value) ((type)(value))
#define VXK_LONG_TO_F64_BITS(type, value) vxk_f64_from_integer(value)
#define VXK_LONG_TO_INTEGER(type, value)                                                           \
    ((type)clamp((long)(value), (long)VXK_TRAIT(type, _LOW), (long)VXK_TRAIT(type, _HIGH)))

/* The same, for the bits of an f64. No float lies between, so the value is rounded only once. */
#define VXK_FROM_BITS(type, value) VXK_BY_HOLDING(VXK_BITS_TO_, type)(type, value)
#define VXK_BITS_TO_FLOATING(type, value) vxk_f64_to_float(value)
#define VXK_BITS_TO_F64_BITS(type, value) (value)
#define VXK_BITS_TO_INTEGER(type, value) VXK_LONG_TO_INTEGER(type, vxk_f64_to_fixed(value, 0))

/* A pixel of type `from` as one of type `to`, as vxk_copy() converts it. */
#define VXK_CONVERT(to, from, pixel) VXK_BY_HOLDING(VXK_CONVERT_, from)(to, pixel)
#define VXK_CONVERT_INTEGER(to, pixel) VXK_FROM_LONG(to, pixel)
#define VXK_CONVERT_FLOATING(to, pixel) VXK_FROM_REAL(to, pixel)
#define VXK_CONVERT_F64_BITS(to, pixel) VXK_FROM_BITS(to, pixel)

#endif
