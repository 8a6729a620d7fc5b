/* What defines the two measures, in both their forms. The host includes this too. */
#ifndef VXK_DEFORMABLE_MEASURES_H
#define VXK_DEFORMABLE_MEASURES_H

/* Added to each variance of intensities that span 1, and to the mean distance of a voxel's pairs,
 * so that noise in flat places does not count as structure. */
#define VARIANCE_FLOOR 1e-4f
#define DISTANCE_FLOOR 1e-5f

#define PAIR_COUNT 12

/* Neighbours 0 to 5 lie along -x, +x, -y, +y, -z and +z. Channels 0 to 3 pair x with y, 4 to 7
 * pair x with z, and 8 to 11 pair y with z; the first neighbour's sign changes faster. */
#define PAIR_FIRST(i) (((i) < 8 ? 0 : 2) + ((i)&1))
#define PAIR_SECOND(i) (((i) < 4 ? 2 : 4) + ((i) >> 1 & 1))

#endif
