/* Envision's rules for one output sample. Interior samples round down, and those at an edge round
 * toward zero. In both kernel languages, shifting a negative number right rounds down. */
#ifndef VXK_LOWPASS_RULES_H
#define VXK_LOWPASS_RULES_H

/* lowpass9 has seven taps along a line at least this long, and else nine. */
#define LOWPASS9_LONG_LINE 9
#define LOWPASS9_RADIUS 3
#define LOWPASS9_SHORT_LINE_RADIUS 4

/* floor((a + b) / 2): the bits that both have, and half of the others. */
VXK_FN int half_sum(int a, int b)
{
    return (a & b) + ((a ^ b) >> 1);
}

/* floor((a + 2 b + c) / 4), without a sum that could overflow. */
VXK_FN int lowpass5_inside(int a, int b, int c)
{
    return half_sum(half_sum(a, c), b);
}

/* Sample 0 of a line of `n`. If that is 1, `b` must repeat `a`. */
VXK_FN int lowpass5_first(int a, int b, int n)
{
    return (int)(n < 4 ? (3L * a + 2L * b) / 5 : (2L * a + b) / 3);
}

/* Whether sample `i` of a line of `n` has all seven taps. */
VXK_FN bool lowpass9_is_inside(int i, int n)
{
    return n >= LOWPASS9_LONG_LINE && i >= LOWPASS9_RADIUS && i < n - LOWPASS9_RADIUS;
}

#define LOWPASS9_SUM(part, a, b, c, d, e, f, g)                                                    \
    (2 * (part(a) + part(g)) + 7 * (part(b) + part(f)) + 14 * (part(c) + part(e)) + 18 * part(d))
#define LOWPASS9_HIGH(value) ((value) >> 6)
#define LOWPASS9_LOW(value) ((value)&63)

/* The taps are [2 7 14 18 14 7 2] / 64. A GPU multiplies into 64 bits at little cost. A CPU sums
 * the low six bits apart, which keeps its vectors in 32. */
VXK_FN int lowpass9_inside(int a, int b, int c, int d, int e, int f, int g)
{
#if VXK_GPU
    return (int)((2L * a + 7L * b + 14L * c + 18L * d + 14L * e + 7L * f + 2L * g) >> 6);
#else
    return LOWPASS9_SUM(LOWPASS9_HIGH, a, b, c, d, e, f, g) +
           (LOWPASS9_SUM(LOWPASS9_LOW, a, b, c, d, e, f, g) >> 6);
#endif
}

/* In 256ths. The seven taps are the nine with their two ends moved to the centre. */
VXK_FN int lowpass9_tap(int distance, int n)
{
    const int centre = n >= LOWPASS9_LONG_LINE ? 72 : 70, end = n >= LOWPASS9_LONG_LINE ? 0 : 1;
    return distance == 0   ? centre
           : distance == 1 ? 56
           : distance == 2 ? 28
           : distance == 3 ? 8
                           : end;
}

/* Sets `result` to sample `i` of a line of `n`, wherever it lies. `sample` reads sample i + k.
 * The loop has fixed bounds: with bounds from min() and max(), it overran on an NVIDIA H200. */
#define LOWPASS9_ANYWHERE(result, i, n, k, sample)                                                 \
    do {                                                                                           \
        long sum = 0;                                                                              \
        int weight = 0;                                                                            \
        for (int k = -LOWPASS9_SHORT_LINE_RADIUS; k <= LOWPASS9_SHORT_LINE_RADIUS; k++) {          \
            const int tap = lowpass9_tap(max(k, -k), n);                                           \
            if (tap && (uint)((i) + k) < (uint)(n)) {                                              \
                sum += tap * (long)(sample);                                                       \
                weight += tap;                                                                     \
            }                                                                                      \
        }                                                                                          \
        const bool has_all_taps = weight == 256;                                                   \
        (result) = (int)(has_all_taps ? sum >> 8 : sum / weight);                                  \
    } while (0)

/* Sample `x` of a row of `n`, wherever it lies. */
VXK_FN int lowpass9_in_row(VXK_GLOBAL const T *VXK_RESTRICT row, int x, int n)
{
    VXK_GLOBAL const T *centre = row + x;
    int result;
    LOWPASS9_ANYWHERE(result, x, n, k, centre[k]);
    return result;
}

#endif
