/* RELION's model of motion, for pictures, simulations and benchmarks. */
#include "movie.h"

#include <math.h>

enum {
    POINTS = 9 /* Along each side, at which two motions are compared. */
};

void movie_shift_at(const vxk_movie_motion *motion, int64_t time, double x, double y,
                    double shift[2])
{
    const double terms[6] = {1, x, x * x, y, y * y, x * y}, t = (double)time;
    for (int a = 0; a < 2; a++) {
        shift[a] = motion->shifts[2 * time + a];
        for (int i = 0; i < 6; i++) {
            const double *powers = motion->local[a][i];
            shift[a] += terms[i] * t * (powers[0] + t * (powers[1] + t * powers[2]));
        }
    }
}

void movie_make_motion(vxk_movie_motion *motion, double *shifts)
{
    static const double drift[2] = {7, -10}, jitter = 0.25;
    static const double doming[2][6] = {{0, -3, 1, 0.5, -1, 1.5}, {0, 0.5, -1, -2.5, 1.5, -1}};
    static const double slowing[3] = {3, -3, 1}; /* 1 - (1 - t)^3. */
    const double last = (double)motion->size[2] - 1;
    for (int a = 0; a < 2; a++) {
        for (int64_t time = 0; time < motion->size[2]; time++) {
            const double t = (double)time;
            shifts[2 * time + a] =
                drift[a] * (1 - exp(-2 * t / last)) / (1 - exp(-2)) + jitter * sin((2 + a) * t * t);
        }
        for (int i = 0; i < 6 * 3; i++)
            motion->local[a][i / 3][i % 3] =
                doming[a][i / 3] * slowing[i % 3] / pow(last, 1 + i % 3);
    }
    motion->shifts = shifts;
}

double movie_motion_distance(const vxk_movie_motion *a, const vxk_movie_motion *b)
{
    const double frames = (double)a->size[2];
    double variance = 0;
    for (int point = 0; point < POINTS * POINTS; point++) {
        const int column = point % POINTS, row = point / POINTS;
        const double x = (column + 0.5) / POINTS - 0.5, y = (row + 0.5) / POINTS - 0.5;
        double mean[2] = {0};
        for (int64_t time = 0; time < a->size[2]; time++) {
            double first[2], second[2];
            movie_shift_at(a, time, x, y, first);
            movie_shift_at(b, time, x, y, second);
            for (int i = 0; i < 2; i++) {
                mean[i] += (first[i] - second[i]) / frames;
                variance += pow(first[i] - second[i], 2) / frames;
            }
        }
        variance -= mean[0] * mean[0] + mean[1] * mean[1];
    }
    return sqrt(fmax(variance, 0) / (POINTS * POINTS));
}
