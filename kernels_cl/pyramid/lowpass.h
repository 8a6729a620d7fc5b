/* The tiles of the integer filters. Shared by their kernels and the host. */
#ifndef VXK_LOWPASS_H
#define VXK_LOWPASS_H

/* On a GPU, a group is LOWPASS_LANES by LOWPASS_WARPS. Tiles count pixels of the source. */
#define LOWPASS_LANES 64
#define LOWPASS_WARPS 4
#define LOWPASS_ROWS 8 /* Of one thread. */
#define LOWPASS_TWICE_ROWS 4
#define LOWPASS5_TILE_X (4 * LOWPASS_LANES)
#define LOWPASS9_TILE_X LOWPASS_LANES
#define LOWPASS_TILE_Y (LOWPASS_WARPS * LOWPASS_ROWS)

#define LOWPASS_CPU_TILE_X 1024
#define LOWPASS_CPU_TILE_Y 128

#endif
