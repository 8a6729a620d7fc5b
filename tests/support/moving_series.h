/* A series of blobs in known motion, computed from their formula. */
#ifndef VOXKERN_TEST_MOVING_SERIES_H
#define VOXKERN_TEST_MOVING_SERIES_H

#include "harness.h"

/* About the middle of the grid, in millimetres and degrees. */
typedef struct test_pose {
    double shift[3], degrees[3];
} test_pose;

/* Of 40 x 36 x 32 voxels on an oblique grid. The second of its two channels is 3 times the first,
 * which is 1 in the background and up to about 100. */
vxk_series *test_moving_series(const test_pose *poses, int64_t frames);

#endif
