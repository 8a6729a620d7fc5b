/* Bit counting that both kernel languages can do. */
#ifndef VXK_BITS_H
#define VXK_BITS_H

/* The index of the lowest bit that is set, read from a float's exponent. */
VXK_FN int lowest_bit(uint bits)
{
    return (as_int((float)(bits & -bits)) >> 23) - 127;
}

#endif
