/* What the median's host code and kernels agree on. */
#ifndef VXK_MEDIAN_H
#define VXK_MEDIAN_H

#define MEDIAN_CPU_LANES 16 /* Voxels that a CPU takes at once. Padded rows have room for them. */

#endif
