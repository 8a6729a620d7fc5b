/* Seeded random numbers, the same on every machine. */
#ifndef VXKI_REGISTRATION_RANDOM_H
#define VXKI_REGISTRATION_RANDOM_H

#include "kernels_cl/primitives/splitmix.h"

#include <stdint.h>

/* In [0, 1). */
static inline double vxki_uniform(uint64_t *state)
{
    return splitmix_uniform(state);
}

/* Uniform in the unit ball of the first `rank` axes; the others are 0. Returns its square length.
 */
static inline double vxki_in_ball(uint64_t *state, int rank, double point[3])
{
    double square;
    do {
        square = 0;
        for (int a = 0; a < 3; a++) {
            point[a] = a < rank ? 2 * vxki_uniform(state) - 1 : 0;
            square += point[a] * point[a];
        }
    } while (square >= 1 || square == 0);
    return square;
}

#endif
