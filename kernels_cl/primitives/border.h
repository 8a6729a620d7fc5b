/* What a filter reads beyond the edge. The values are those of vxk_border. */
#ifndef VXK_BORDER_H
#define VXK_BORDER_H

#define BORDER_MIRROR 0
#define BORDER_REFLECT 1
#define BORDER_NEAREST 2
#define BORDER_WRAP 3
#define BORDER_CONSTANT 4

/* After how many voxels a border that repeats the axis starts again. */
VXK_FN int border_period(int n, int border)
{
    if (border == BORDER_WRAP)
        return n;
    return border == BORDER_MIRROR ? 2 * n - 2 : 2 * n;
}

/* The index in 0 .. n-1 that `i` reads, however far outside it is; -1 for the constant. */
VXK_FN int border_index(int i, int n, int border)
{
    if ((uint)i < (uint)n) /* Unsigned, one comparison tests both ends. */
        return i;
    if (border == BORDER_CONSTANT)
        return -1;
    if (border == BORDER_NEAREST || n == 1)
        return i < 0 ? 0 : n - 1;
    const int period = border_period(n, border);
    int folded = i < 0 ? i + period : i;
    if ((uint)folded >= (uint)period) /* Rare, and a division is slow. */
        folded = (folded % period + period) % period;
    /* The second half of a period runs backwards. */
    return folded < n ? folded : period - folded - (border == BORDER_REFLECT);
}

#endif
