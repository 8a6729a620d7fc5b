/* Pixel-wise formulas from types A and B to type OUT, worked in REAL. The output may be an input.
 * NVRTC check: -DOUT=vxk_f32 -DA=vxk_f32 -DB=vxk_u8 -DREAL=float
 * NVRTC check: -DOUT=vxk_i16 -DA=vxk_u32 -DB=vxk_f64 -DREAL=double */
#include "pixels/arithmetic.h"
#include "primitives/types.h"

/* EACH_PIXEL() stores `expression` of the pixels `a` and B_PIXEL all along a row. */
#if VXK_GPU
/* All loads come before the first store, which might alias them and so hold them back. */
#define EACH_PIXEL(expression)                                                                     \
    REAL results[VXK_GPU_STEPS];                                                                   \
    VXK_FOR_X (x, dst_l.nx) {                                                                      \
        const REAL a = VXK_TO_REAL(REAL, A, a_row[x]);                                             \
        results[vxk_step] = (expression);                                                          \
    }                                                                                              \
    VXK_FOR_X (x, dst_l.nx)                                                                        \
    out[x] = VXK_FROM_REAL(OUT, results[vxk_step])
#else
/* Without the promise, work in place would fail the compiler's overlap test and run unvectorised.
 */
#define EACH_PIXEL(expression)                                                                     \
    _Pragma("clang loop vectorize(assume_safety)") VXK_FOR_X (x, dst_l.nx)                         \
    {                                                                                              \
        const REAL a = VXK_TO_REAL(REAL, A, a_row[x]), result = (expression);                      \
        out[x] = VXK_FROM_REAL(OUT, result);                                                       \
    }
#endif

#define B_PIXEL VXK_TO_REAL(REAL, B, b_row[x])

/* Unlike fmin() and fmax(), these keep a NaN. */
VXK_FN REAL lesser(REAL a, REAL b)
{
    return b < a || b != b ? b : a;
}

VXK_FN REAL greater(REAL a, REAL b)
{
    return b > a || b != b ? b : a;
}

VXK_KERNEL void arithmetic(VXK_GLOBAL OUT *dst, vxk_layout dst_l, VXK_GLOBAL const A *a_pixels,
                           vxk_layout a_l, VXK_GLOBAL const B *b_pixels, vxk_layout b_l,
                           int formula, REAL p, REAL q)
{
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_GLOBAL OUT *out = dst + vxk_row(dst_l, y, z);
        VXK_GLOBAL const A *a_row = a_pixels + vxk_row(a_l, y, z);
        VXK_GLOBAL const B *b_row = b_pixels + vxk_row(b_l, y, z);
        if (formula == ARITHMETIC_ADD_SCALED) {
            EACH_PIXEL(fma(p, B_PIXEL, a));
        } else if (formula == ARITHMETIC_MULTIPLY) {
            EACH_PIXEL(a * B_PIXEL);
        } else if (formula == ARITHMETIC_DIVIDE) {
            EACH_PIXEL(a / B_PIXEL);
        } else if (formula == ARITHMETIC_MINIMUM) {
            EACH_PIXEL(lesser(a, B_PIXEL));
        } else if (formula == ARITHMETIC_MAXIMUM) {
            EACH_PIXEL(greater(a, B_PIXEL));
        } else if (formula == ARITHMETIC_SCALE) {
            EACH_PIXEL(fma(p, a, q));
        } else {
            EACH_PIXEL(lesser(greater(a, p), q));
        }
    }
}
