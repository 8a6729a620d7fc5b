#include "spectra.h"

static const double RIVAL_SHARE = 0.8; /* Of the highest peak. */

static bool is_local_maximum(const float *at, int side)
{
    for (int i = 0; i < 9; i++)
        if (at[(i / 3 - 1) * side + i % 3 - 1] > *at)
            return false;
    return true;
}

vxki_summit vxki_find_summit(const float *map, int reach)
{
    const int side = 2 * reach + 1;
    int best[2] = {reach, reach};
    const float *top = map + reach * side + reach;
    for (int y = 1; y < side - 1; y++)
        for (int x = 1; x < side - 1; x++)
            if (map[y * side + x] > *top) {
                top = map + y * side + x;
                best[0] = x;
                best[1] = y;
            }
    vxki_summit found = {.height = *top};
    for (int a = 0; a < 2; a++) {
        const double before = top[a ? -side : -1], after = top[a ? side : 1];
        const double bend = before - 2. * *top + after;
        const double fraction = bend < 0 ? (before - after) / (2 * bend) : 0;
        found.offset[a] = best[a] - reach + fmax(-1, fmin(fraction, 1));
    }
    const float rivalling = (float)RIVAL_SHARE * *top;
    for (int y = 1; y < side - 1; y++)
        for (int x = 1; x < side - 1; x++)
            if (map[y * side + x] > rivalling && (abs(x - best[0]) > 1 || abs(y - best[1]) > 1))
                found.has_rival |= is_local_maximum(map + y * side + x, side);
    return found;
}
