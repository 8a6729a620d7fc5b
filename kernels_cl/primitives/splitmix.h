/* SplitMix64, the one source of seeded random numbers for kernels, host code and tests. */
#ifndef VXK_SPLITMIX_H
#define VXK_SPLITMIX_H

#ifdef VXK_FN
#define SPLITMIX_FN VXK_FN
#else
#define SPLITMIX_FN static inline
#endif

/* 2^64 over the golden ratio: state number n of a sequence is seed + n * SPLITMIX_STEP. */
#define SPLITMIX_STEP 0x9e3779b97f4a7c15UL

/* Enough for a caller that keeps only the upper half; the lower is not yet well mixed. */
SPLITMIX_FN unsigned long splitmix_scramble(unsigned long state)
{
    state = (state ^ (state >> 30)) * 0xbf58476d1ce4e5b9UL;
    return (state ^ (state >> 27)) * 0x94d049bb133111ebUL;
}

/* Advances `state`, and returns 64 random bits. */
SPLITMIX_FN unsigned long splitmix_next(unsigned long *state)
{
    *state += SPLITMIX_STEP;
    const unsigned long bits = splitmix_scramble(*state);
    return bits ^ (bits >> 31);
}

#ifndef VXK_FN
/* In [0, 1), from the upper 53 bits. For the host alone, as a device may lack doubles. */
static inline double splitmix_uniform(unsigned long *state)
{
    return (double)(long)(splitmix_next(state) >> 11) * 0x1p-53;
}
#endif

#endif
