/* Shared by the separable kernels and the host. */
#ifndef VXK_SEPARABLE_H
#define VXK_SEPARABLE_H

/* Up to this radius, one pass filters all three axes. Past it, a GPU's item would run out of
 * registers for the sums of the slices in flight. */
#define SEPARABLE_FUSED_RADIUS 12
#define SEPARABLE_ITEMS 256 /* Of a group, in both GPU kernels. */

/* The tile of separable_long: lines that lie side by side, and outputs along each. */
#define SEPARABLE_LONG_LINES 32
#define SEPARABLE_LONG_OUTPUTS 128
#define SEPARABLE_LONG_RESIDENT 4 /* Groups that should share a compute unit. */

#define SEPARABLE_FUSED_RUN 8 /* Outputs along x that an item makes from one window. */

/* The narrow radius of a difference of Gaussians with the default ratio, for most sigmas. */
#define SEPARABLE_USUAL_SECOND(radius) ((radius) - ((radius) + 2) / 6)

/* The local memory of separable_fused, which the host must know exactly. A quad is a float4. Rows
 * hold an odd number of them, so that items in neighbouring rows use different banks. */
#define SEPARABLE_RAW_QUADS(width) (((width) + 3) / 4 | 1) /* Of a row as read, with its halo. */
#define SEPARABLE_ROW_QUADS(tile_x) ((tile_x) / 4 + 1)     /* Of a row filtered along x. */
/* A tile, whose size here includes its halo, is read by teams with an item for each column. */
#define SEPARABLE_TEAMS(width) (SEPARABLE_ITEMS / (width))
#define SEPARABLE_LOADS(width, height)                                                             \
    (((height) + SEPARABLE_TEAMS(width) - 1) / SEPARABLE_TEAMS(width))
#define SEPARABLE_LISTED_ROWS(loads) (((loads) + 3) / 4 * 4) /* Of a team: whole quads. */

/* Passed by value, so that a GPU reads the taps as constants. Each tap lies in the slot that it
 * would have in a filter of the compiled radius R. Along x and y the middle one is in slot R. Along
 * z, the wider filter's last one is in slot 2 RZ, and the other has the same middle. */
typedef struct separable_taps {
    float along[3][2 * SEPARABLE_FUSED_RADIUS + 1];
    int radius[3];
} separable_taps;

#define SEPARABLE_CPU_LANES 16 /* Of a float16. */

/* For the CPU variant. A worker's scratch is a padded line, a ring of rows, a ring of slices and
 * a last row; the places and strides count floats. */
typedef struct separable_plan {
    int radius[3], tile[3];
    int border;
    float border_value;
    float offset; /* Taken from each pixel as it is read. */
    float gain;   /* Unless 0, dst becomes gain * (dst - the result). */
    int rows_at, row_stride, slices_at, slice_stride, last_at, worker_floats;
} separable_plan;

#endif
