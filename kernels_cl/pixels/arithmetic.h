/* Shared by arithmetic.cl and the host. */
#ifndef VXK_ARITHMETIC_H
#define VXK_ARITHMETIC_H

/* Of pixels a and b, and numbers p and q. */
enum arithmetic_formula {
    ARITHMETIC_ADD_SCALED, /* a + p b */
    ARITHMETIC_MULTIPLY,
    ARITHMETIC_DIVIDE,
    ARITHMETIC_MINIMUM,
    ARITHMETIC_MAXIMUM,
    ARITHMETIC_SCALE, /* p a + q */
    ARITHMETIC_CLAMP  /* a, held between p and q */
};

#endif
