/* Random beads, and what a view sees of them. Lengths are in pixels. */
#ifndef VOXKERN_TEST_VIEWS_CLOUDS_H
#define VOXKERN_TEST_VIEWS_CLOUDS_H

#include "support/files.h"

enum {
    MOST_BEADS = 3000,
    SIZE = 100 /* Of a view. */
};

typedef struct cloud {
    size_t count;
    double points[MOST_BEADS][3];
    int64_t origins[MOST_BEADS]; /* The index of each among the true beads, or -1. */
} cloud;

/* Uniform in a box from the origin, whose height is a view's. */
static inline void scatter_beads(cloud *beads, size_t count, double width, double depth,
                                 uint64_t *state)
{
    const double size[3] = {width, SIZE, depth};
    beads->count = count;
    for (size_t i = 0; i < 3 * count; i++)
        beads->points[i / 3][i % 3] = size[i % 3] * test_uniform(state);
}

static inline void lay_lattice(cloud *beads, double step)
{
    const size_t side = (size_t)(SIZE / step);
    beads->count = side * side * side;
    for (size_t i = 0; i < beads->count; i++)
        for (size_t a = 0, rest = i; a < 3; a++, rest /= side)
            beads->points[i][a] = step * ((double)(rest % side) + 0.5);
}

/* Turns about the middle of a view by `degrees` about y, and a little about x; then stretches z. */
static inline vxk_transform pose_at(double degrees, double stretch)
{
    const double middle[3] = {SIZE / 2.0, SIZE / 2.0, SIZE / 2.0};
    vxk_transform pose = vxk_transform_rigid((double[]){0.01, degrees * M_PI / 180, 0}, middle,
                                             (double[]){1, -1, 0.5});
    for (int c = 0; c < 4; c++)
        pose.m[2][c] *= stretch;
    return pose;
}

static inline vxk_transform mirrored(vxk_transform pose)
{
    for (int c = 0; c < 4; c++)
        pose.m[1][c] = (c == 3) * SIZE - pose.m[1][c];
    return pose;
}

/* The beads that `pose` takes into a view, less a fifth, and with a false one for about every ten.
 * Each is off by up to `noise` along x and y, and by three times that along z. */
static inline void see_beads(cloud *seen, const cloud *beads, const vxk_transform *pose,
                             double noise, uint64_t *state)
{
    seen->count = 0;
    for (size_t i = 0; i < beads->count; i++) {
        const double luck = test_uniform(state);
        const bool is_false = luck < 0.08;
        double *at = seen->points[seen->count];
        bool is_seen = is_false || luck >= 0.2;
        vxk_transform_point(pose, beads->points[i], at);
        for (int a = 0; a < 3; a++) {
            const double random = test_uniform(state);
            is_seen = is_seen && at[a] >= 0 && at[a] < SIZE;
            at[a] = is_false ? SIZE * random : at[a] + (a == 2 ? 3 : 1) * noise * (2 * random - 1);
        }
        seen->origins[seen->count] = is_false ? -1 : (int64_t)i;
        seen->count += is_seen;
    }
}

/* The root mean square distance between where the two take the beads. */
static inline double pose_error(const vxk_transform *got, const vxk_transform *want,
                                const cloud *beads)
{
    double sum = 0;
    for (size_t i = 0; i < beads->count; i++) {
        double first[3], second[3];
        vxk_transform_point(got, beads->points[i], first);
        vxk_transform_point(want, beads->points[i], second);
        for (int a = 0; a < 3; a++)
            sum += pow(first[a] - second[a], 2);
    }
    return sqrt(sum / (double)beads->count);
}

#endif
