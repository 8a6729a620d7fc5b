/* Bit counting that both kernel languages can do. */
#ifndef VXK_BITS_H
#define VXK_BITS_H

/* floor(log2(value)), read from the exponent field of a positive float. */
VXK_FN int float_exponent(float value)
{
    return (as_int(value) >> 23) - 127;
}

/* The index of the lowest bit that is set. */
VXK_FN int lowest_bit(uint bits)
{
    return float_exponent((float)(bits & -bits));
}

/* The index of the highest. The bit below it is cleared, so the float cannot round up past it. */
VXK_FN int highest_bit(uint bits)
{
    return float_exponent((float)(bits & ~(bits >> 1)));
}

#endif
