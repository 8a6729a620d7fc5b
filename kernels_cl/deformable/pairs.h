/* The self-similarity descriptor's channels. The host includes this too. */
#ifndef VXK_DEFORMABLE_PAIRS_H
#define VXK_DEFORMABLE_PAIRS_H

#define PAIR_COUNT 12

/* Neighbours 0 to 5 lie along -x, +x, -y, +y, -z and +z. Channels 0 to 3 pair x with y, 4 to 7
 * pair x with z, and 8 to 11 pair y with z; the first neighbour's sign changes faster. */
#define PAIR_FIRST(i) (((i) < 8 ? 0 : 2) + ((i)&1))
#define PAIR_SECOND(i) (((i) < 4 ? 2 : 4) + ((i) >> 1 & 1))

#endif
