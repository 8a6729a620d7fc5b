/* What the median's host code and kernels agree on. */
#ifndef VXK_MEDIAN_H
#define VXK_MEDIAN_H

#define MEDIAN_CPU_LANES 16 /* Voxels that a CPU takes at once. Padded rows have room for them. */

/* The tile of a group of median_3x3. Each item takes one column. */
#define MEDIAN_3X3_COLUMNS 128
#define MEDIAN_3X3_ROWS 8

#endif
