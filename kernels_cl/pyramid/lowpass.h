/* The tiles of the integer filters. Shared by their kernels and the host. */
#ifndef VXK_LOWPASS_H
#define VXK_LOWPASS_H

/* A GPU's group, in items. Tiles count pixels of the input. */
#define LOWPASS_GROUP_X 64
#define LOWPASS_GROUP_Y 4
#define LOWPASS_ROWS 8       /* Of one item. */
#define LOWPASS_TWICE_ROWS 4 /* The same in lowpass5_twice, which holds two quads of each row. */
#define LOWPASS_TWICE_RESIDENT 4              /* Its groups that should share a compute unit. */
#define LOWPASS5_TILE_X (4 * LOWPASS_GROUP_X) /* An item loads four pixels at once. */
#define LOWPASS9_TILE_X LOWPASS_GROUP_X
#define LOWPASS_TILE_Y (LOWPASS_GROUP_Y * LOWPASS_ROWS)
#define LOWPASS_TWICE_TILE_Y (LOWPASS_GROUP_Y * LOWPASS_TWICE_ROWS)

/* On a CPU, a ring of such rows stays in the nearest caches, and the halo is a small share. */
#define LOWPASS_CPU_TILE_X 1024
#define LOWPASS_CPU_TILE_Y 128

#endif
