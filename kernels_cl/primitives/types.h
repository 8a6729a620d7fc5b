/* Facts about the pixel types, and conversion between them. */
#ifndef VXK_TYPES_H
#define VXK_TYPES_H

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

/* A float or double variable as a pixel: integers round, saturate and take NaN as 0. The range is
 * tested first, since a cast from outside it differs between devices. */
#define VXK_FROM_REAL(type, value) VXK_PASTE(VXK_FROM_REAL_, VXK_TRAIT(type, _IS_REAL))(type, value)
#define VXK_FROM_REAL_1(type, value) ((type)(value))
#define VXK_FROM_REAL_0(type, value)                                                               \
    ((value) >= VXK_TRAIT(type, _HIGH) ? (type)VXK_TRAIT(type, _HIGH)                              \
     : (value) > VXK_TRAIT(type, _LOW) ? (type)rint(value)                                         \
     : (value) == (value)              ? (type)VXK_TRAIT(type, _LOW)                               \
                                       : (type)0)

/* The same, for a long. */
#define VXK_FROM_LONG(type, value) VXK_PASTE(VXK_FROM_LONG_, VXK_TRAIT(type, _IS_REAL))(type, value)
#define VXK_FROM_LONG_1(type, value) ((type)(value))
#define VXK_FROM_LONG_0(type, value)                                                               \
    ((type)clamp((long)(value), (long)VXK_TRAIT(type, _LOW), (long)VXK_TRAIT(type, _HIGH)))

#endif
