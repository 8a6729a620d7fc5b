/* What each operation of a formula does. `type` is float or double, or on a CPU a vector of them.
 * The arguments are plain variables, so repeating one costs nothing. */
#ifndef VXK_EXPRESSION_OPERATIONS_H
#define VXK_EXPRESSION_OPERATIONS_H

#define CHOOSE(type, test, a, b) ((test) ? (type)(a) : (type)(b))
#define TRUTH(type, test) CHOOSE(type, test, 1, 0)

#if VXK_CUDA
#define OVERLOADED
#else
#define OVERLOADED __attribute__((overloadable))
#endif

/* Each product is rounded, as in NumPy. Fused with a sum, a * a - b * b would not be 0 for equal a
 * and b, and its square root would be NaN on some devices only. */
#if VXK_CUDA
VXK_FN float rounded_product(float a, float b)
{
    return __fmul_rn(a, b);
}

#if VXK_HAS_F64
VXK_FN double rounded_product(double a, double b)
{
    return __dmul_rn(a, b);
}
#endif
#else
#pragma OPENCL FP_CONTRACT OFF
#define rounded_product(a, b) ((a) * (b))
#endif

/* OpenCL lets a GPU be a few ulps off in these two, even for 6 / 3, which floor() and == would
 * show. One of Newton's steps makes the exact cases exact. */
#if VXK_GPU && !VXK_CUDA
VXK_FN OVERLOADED float quotient(float a, float b)
{
    const float rough = a / b, better = fma(fma(-rough, b, a), 1 / b, rough);
    return rough != 0 && isfinite(better) ? better : rough;
}

VXK_FN OVERLOADED float root(float a)
{
    const float rough = sqrt(a), better = fma(fma(-rough, rough, a), 0.5f / rough, rough);
    return isfinite(better) ? better : rough;
}

#if VXK_HAS_F64
VXK_FN OVERLOADED double quotient(double a, double b)
{
    return a / b;
}

VXK_FN OVERLOADED double root(double a)
{
    return sqrt(a);
}
#endif
#else
#define quotient(a, b) ((a) / (b))
#define root(a) sqrt(a)
#endif

/* With the sign of b, as in Python. PoCL's fmod() is wrong on vectors, or never returns. Each round
 * here is exact, and takes off the leading digits of the quotient: three reach 1e20 in float. */
#define DEFINE_REMAINDER(type)                                                                     \
    VXK_FN OVERLOADED type floored_remainder(type a, type b)                                       \
    {                                                                                              \
        type rest = a;                                                                             \
        for (int round = 0; round < 3; round++)                                                    \
            rest =                                                                                 \
                CHOOSE(type, fabs(rest) < fabs(b), rest, fma(-rint(quotient(rest, b)), b, rest));  \
        rest = CHOOSE(type, fabs(rest) < fabs(b), rest, NAN);                                      \
        return CHOOSE(type, rest != 0 && (rest < 0) != (b < 0), rest + b, rest);                   \
    }

DEFINE_REMAINDER(float)
#if VXK_HAS_F64
DEFINE_REMAINDER(double)
#endif
#if !VXK_GPU
DEFINE_REMAINDER(float16)
#if VXK_HAS_F64
DEFINE_REMAINDER(double16)
#endif
#endif

#define OP_ADD(type, a, b) (a + b)
#define OP_SUBTRACT(type, a, b) (a - b)
#define OP_MULTIPLY(type, a, b) rounded_product(a, b)
#define OP_DIVIDE(type, a, b) quotient(a, b)
#define OP_NEGATE(type, a) (-a)
#define OP_POWER(type, a, b) pow(a, b)
#define OP_SQUARE(type, a) rounded_product(a, a)
#define OP_REMAINDER(type, a, b) floored_remainder(a, b)

#define OP_LESS(type, a, b) TRUTH(type, a < b)
#define OP_AT_MOST(type, a, b) TRUTH(type, a <= b)
#define OP_GREATER(type, a, b) TRUTH(type, a > b)
#define OP_AT_LEAST(type, a, b) TRUTH(type, a >= b)
#define OP_EQUAL(type, a, b) TRUTH(type, a == b)
#define OP_UNEQUAL(type, a, b) TRUTH(type, a != b)
#define OP_AND(type, a, b) TRUTH(type, a != 0 && b != 0)
#define OP_OR(type, a, b) TRUTH(type, a != 0 || b != 0)
#define OP_NOT(type, a) TRUTH(type, a == 0)
#define OP_ISNAN(type, a) TRUTH(type, a != a)
#define OP_ISFINITE(type, a) TRUTH(type, a - a == 0)
#define OP_WHERE(type, test, a, b) CHOOSE(type, test != 0, a, b)

#define OP_MIN(type, a, b) VXK_LESSER(a, b)
#define OP_MAX(type, a, b) VXK_GREATER(a, b)
#define OP_CLAMP(type, a, low, high) VXK_LESSER(VXK_GREATER(a, low), high)
#define OP_SIGN(type, a) CHOOSE(type, a > 0, 1, CHOOSE(type, a < 0, -1, a))
#define OP_ABS(type, a) fabs(a)
#define OP_FLOOR(type, a) floor(a)
#define OP_CEIL(type, a) ceil(a)
#define OP_ROUND(type, a) rint(a)
#define OP_SQRT(type, a) root(a)
#define OP_HYPOT(type, a, b) hypot(a, b)
#define OP_EXP(type, a) exp(a)
#define OP_LOG(type, a) log(a)
#define OP_LOG2(type, a) log2(a)
#define OP_LOG10(type, a) log10(a)
#define OP_SIN(type, a) sin(a)
#define OP_COS(type, a) cos(a)
#define OP_TAN(type, a) tan(a)
#define OP_ASIN(type, a) asin(a)
#define OP_ACOS(type, a) acos(a)
#define OP_ATAN(type, a) atan(a)
#define OP_ATAN2(type, y, x) atan2(y, x)
#define OP_TANH(type, a) tanh(a)

#endif
