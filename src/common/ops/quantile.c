#include "quantile.h"

/* Hoare's selection, since sorting would show beside a search on a GPU. */
double vxki_quantile(double *values, int count, double share)
{
    const int wanted = (int)(share * (count - 1));
    for (int first = 0, last = count - 1; first < last;) {
        const double pivot = values[wanted];
        int up = first, down = last;
        while (up <= down) {
            while (values[up] < pivot)
                up++;
            while (values[down] > pivot)
                down--;
            if (up <= down) {
                const double lower = values[down];
                values[down--] = values[up];
                values[up++] = lower;
            }
        }
        if (down < wanted)
            first = up;
        if (up > wanted)
            last = down;
    }
    return values[wanted];
}
