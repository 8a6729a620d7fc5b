/* Envision's rules for one output sample. Interior samples round down, and those at an edge round
 * toward zero. In both kernel languages, shifting a negative number right rounds down. */
#ifndef VXK_LOWPASS_RULES_H
#define VXK_LOWPASS_RULES_H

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

VXK_FN bool lowpass9_is_inside(int i, int n)
{
    return n >= 9 && i >= 3 && i < n - 3;
}

#define LOWPASS9_SUM(part, a, b, c, d, e, f, g)                                                    \
    (2 * (part(a) + part(g)) + 7 * (part(b) + part(f)) + 14 * (part(c) + part(e)) + 18 * part(d))
#define LOWPASS9_HIGH(value) ((value) >> 6)
#define LOWPASS9_LOW(value) ((value)&63)

/* The taps are [2 7 14 18 14 7 2] / 64. Summing the low six bits apart keeps all within 32. */
VXK_FN int lowpass9_inside(int a, int b, int c, int d, int e, int f, int g)
{
    return LOWPASS9_SUM(LOWPASS9_HIGH, a, b, c, d, e, f, g) +
           (LOWPASS9_SUM(LOWPASS9_LOW, a, b, c, d, e, f, g) >> 6);
}

VXK_FN int lowpass9_tap(int distance, int n)
{
    const int centre = n >= 9 ? 72 : 70, end = n >= 9 ? 0 : 1;
    return distance == 0   ? centre
           : distance == 1 ? 56
           : distance == 2 ? 28
           : distance == 3 ? 8
                           : end;
}

/* Sets `result` to sample `i` of a line of `n` near its ends. `sample` reads sample i + k. */
#define LOWPASS9_EDGE(result, i, n, k, sample)                                                     \
    do {                                                                                           \
        const int reach = (n) >= 9 ? 3 : 4;                                                        \
        long sum = 0;                                                                              \
        int weight = 0;                                                                            \
        for (int k = max(-reach, -(i)); k <= min(reach, (n)-1 - (i)); k++) {                       \
            const int tap = lowpass9_tap(k < 0 ? -k : k, n);                                       \
            sum += tap * (long)(sample);                                                           \
            weight += tap;                                                                         \
        }                                                                                          \
        (result) = (int)(sum / weight);                                                            \
    } while (0)

/* Sample `x` of a row of `n`, wherever it lies. */
VXK_FN int lowpass9_in_row(VXK_GLOBAL const T *VXK_RESTRICT row, int x, int n)
{
    VXK_GLOBAL const T *s = row + x;
    if (lowpass9_is_inside(x, n))
        return lowpass9_inside(s[-3], s[-2], s[-1], s[0], s[1], s[2], s[3]);
    int result;
    LOWPASS9_EDGE(result, x, n, k, s[k]);
    return result;
}

#endif
