/* Header-only, so that the I/O library can share it. */
#ifndef VXKI_DETERMINANT_H
#define VXKI_DETERMINANT_H

#include <voxkern/transform.h>

/* Of the linear part. It is negative for a transform that mirrors. */
static inline double vxki_determinant(const vxk_transform *t)
{
    double sum = 0;
    for (int c = 0; c < 3; c++)
        sum += t->m[0][c] * (t->m[1][(c + 1) % 3] * t->m[2][(c + 2) % 3] -
                             t->m[1][(c + 2) % 3] * t->m[2][(c + 1) % 3]);
    return sum;
}

#endif
