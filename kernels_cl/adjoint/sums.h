/* Sums in fixed point, which come out the same in whatever order their terms arrive. A sum counts
 * in steps of 2, and its lowest bit says that a term was not finite. */
#ifndef VXK_ADJOINT_SUMS_H
#define VXK_ADJOINT_SUMS_H

#include "primitives/wide_sums.h"

/* Added to an exponent, so that the least of a double's is above the 0 that the table starts with.
 */
#define EXPONENT_BIAS 2048

/* The power of 2 that takes the largest term to under 2^bits. */
VXK_FN int sum_scale(VXK_GLOBAL const int *top_exponent, int bits)
{
    return bits - (*top_exponent - EXPONENT_BIAS + 1);
}

VXK_FN void add_terms(VXK_GLOBAL long *sum, long terms)
{
    if (terms)
        add_to_long(sum, 2 * terms);
}

VXK_FN void spoil_sum(VXK_GLOBAL long *sum)
{
    atomic_or((VXK_GLOBAL uint *)sum, 1u);
}

VXK_FN REAL sum_value(long sum, int scale)
{
    return sum & 1 ? (REAL)NAN : ldexp((REAL)(sum >> 1), -scale);
}

#endif
