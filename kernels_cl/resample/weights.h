/* The arithmetic of linear and cubic interpolation, in the precision that REAL names. */
#ifndef VXK_SPLINE_WEIGHTS_H
#define VXK_SPLINE_WEIGHTS_H

/* The cubic B-spline at the four taps around a fraction `t`. */
VXK_FN void cubic_weights(REAL t, REAL *weights)
{
    VXK_CUBIC_WEIGHTS(REAL, t, weights);
}

VXK_FN REAL weigh_four(const REAL *weights, REAL a, REAL b, REAL c, REAL d)
{
    return weights[0] * a + weights[1] * b + weights[2] * c + weights[3] * d;
}

VXK_FN REAL between(REAL a, REAL b, REAL t)
{
    return a + t * (b - a);
}

/* These combine TAP(i, j, k) along x, then y, then z, given the fractions `t` or the weights `w` of
 * each axis. TAP is a macro, since each kernel finds its taps in a place of its own. */
#define LINEAR_ROW(TAP, j, k, t) between((REAL)TAP(0, j, k), (REAL)TAP(1, j, k), (t)[0])
#define LINEAR_SLICE(TAP, k, t) between(LINEAR_ROW(TAP, 0, k, t), LINEAR_ROW(TAP, 1, k, t), (t)[1])
#define LINEAR_VOLUME(TAP, t) between(LINEAR_SLICE(TAP, 0, t), LINEAR_SLICE(TAP, 1, t), (t)[2])

#define CUBIC_ROW(TAP, j, k, w)                                                                    \
    weigh_four((w)[0], TAP(0, j, k), TAP(1, j, k), TAP(2, j, k), TAP(3, j, k))
#define CUBIC_SLICE(TAP, k, w)                                                                     \
    weigh_four((w)[1], CUBIC_ROW(TAP, 0, k, w), CUBIC_ROW(TAP, 1, k, w), CUBIC_ROW(TAP, 2, k, w),  \
               CUBIC_ROW(TAP, 3, k, w))
#define CUBIC_VOLUME(TAP, w)                                                                       \
    weigh_four((w)[2], CUBIC_SLICE(TAP, 0, w), CUBIC_SLICE(TAP, 1, w), CUBIC_SLICE(TAP, 2, w),     \
               CUBIC_SLICE(TAP, 3, w))

#endif
