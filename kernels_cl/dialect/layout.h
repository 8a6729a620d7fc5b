/* How an image reaches a kernel. The host includes this too. */
#ifndef VXK_LAYOUT_H
#define VXK_LAYOUT_H

/* Voxel (x, y, z) is element offset + x + y * row + z * slice of the buffer. */
typedef struct vxk_layout {
    long offset, row, slice;
    int nx, ny, nz;
    int rows_aligned; /* Non-zero if every row starts on a multiple of 16 bytes. */
} vxk_layout;

/* The share of an image that VXK_FOR_ROWS and VXK_FOR_X give to one group. */
#define VXK_CPU_ROWS 16  /* Whole rows, enough to outweigh the cost of starting a group. */
#define VXK_GPU_ROWS 4   /* Items along y, which makes 256 in all. */
#define VXK_GPU_LANES 64 /* Items along x: two of NVIDIA's warps, or one of AMD's wavefronts. */
#define VXK_GPU_STEPS 4  /* Voxels of one item, whose loads are in flight together. */

#endif
