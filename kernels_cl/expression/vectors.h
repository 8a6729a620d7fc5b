/* How the CPU form of evaluate.cl moves 16 pixels of any type to and from a vector of REAL. Where
 * fewer are left, they go one by one, and the formula still sees a whole vector. */
#ifndef VXK_EXPRESSION_VECTORS_H
#define VXK_EXPRESSION_VECTORS_H

#include "primitives/types.h"

#if !VXK_GPU
typedef VXK_PASTE(REAL, 16) real16;

#define LOAD_ONE_BY_ONE(type, pixels, left)                                                        \
    REAL values[16];                                                                               \
    for (int k = 0; k < 16; k++)                                                                   \
        values[k] = VXK_TO_REAL(REAL, type, (pixels)[k < (left) ? k : 0]);                         \
    return vload16(0, values)

/* As in primitives/vectors.h, the type allows any address of a pixel. */
#define DEFINE_LOAD(type)                                                                          \
    typedef type type##_VECTOR __attribute__((ext_vector_type(16), aligned(sizeof(type))));        \
    VXK_FN real16 load_##type(VXK_GLOBAL const type *pixels, int left)                             \
    {                                                                                              \
        if (left >= 16)                                                                            \
            return __builtin_convertvector(*(VXK_GLOBAL const type##_VECTOR *)pixels, real16);     \
        LOAD_ONE_BY_ONE(type, pixels, left);                                                       \
    }

DEFINE_LOAD(vxk_u8)
DEFINE_LOAD(vxk_i8)
DEFINE_LOAD(vxk_u16)
DEFINE_LOAD(vxk_i16)
DEFINE_LOAD(vxk_u32)
DEFINE_LOAD(vxk_i32)
DEFINE_LOAD(vxk_f32)
#if VXK_HAS_F64
DEFINE_LOAD(vxk_f64)
#else
VXK_FN real16 load_vxk_f64(VXK_GLOBAL const vxk_f64 *pixels, int left)
{
    LOAD_ONE_BY_ONE(vxk_f64, pixels, left);
}
#endif

VXK_FN void store_results(VXK_GLOBAL OUT *pixels, int left, real16 results)
{
/* Without doubles, REAL holds neither an f64 nor the bounds of a 32-bit integer. */
#if VXK_HAS_F64 || VXK_TRAIT(OUT, _BYTES) < 4 + VXK_TRAIT(OUT, _IS_REAL)
    if (left >= 16) {
#if !VXK_TRAIT(OUT, _IS_REAL)
        const real16 low = (REAL)VXK_TRAIT(OUT, _LOW), high = (REAL)VXK_TRAIT(OUT, _HIGH);
        results = results != results ? (real16)0 : results;
        results = rint(results < low ? low : results > high ? high : results);
#endif
        typedef VXK_TRAIT(OUT, _VECTOR) out16;
        *(VXK_GLOBAL out16 *)pixels = __builtin_convertvector(results, out16);
        return;
    }
#endif
    REAL values[16];
    vstore16(results, 0, values);
    for (int k = 0; k < 16 && k < left; k++)
        pixels[k] = VXK_FROM_REAL(OUT, values[k]);
}
#endif

#endif
