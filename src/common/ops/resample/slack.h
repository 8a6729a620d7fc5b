/* Allowing for the precision of people's numbers. A map that was meant to put voxels exactly on
 * ties or edges, such as a quarter turn or a change from 3 mm to 0.5, misses them once its numbers
 * have been through a float or six digits of text. Half of those voxels would fall the wrong way.
 */
#ifndef VXKI_SLACK_H
#define VXKI_SLACK_H

#include "common/ops/op.h"

#define VXKI_MOST_SLACK 0.01 /* In voxels. */

typedef struct vxki_index_map {
    vxk_transform to_input; /* From the output's indices to the input's. */
    /* Along each axis of the input, in voxels: a position this near a tie or an edge is on it. */
    double slack[3];
} vxki_index_map;

/* How far `value` may lie from the number that was meant, going by the digits that it has. */
double vxki_storage_error(double value);

/* Finds the slack of a map onto an output of `size`. It is only that of our own arithmetic, unless
 * a row is evidently one of simple fractions, so maps in general position stay as they are.
 * `offset_error` is that of each row's offset, in voxels, from vxki_storage_error(). */
vxki_index_map vxki_with_slack(const vxk_transform *to_input, const int64_t size[3],
                               const double offset_error[3]);

#endif
