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
#define VXK_CPU_ROWS 16
#define VXK_GPU_ROWS 4
#define VXK_GPU_LANES 64
#define VXK_GPU_STEPS 4

#endif
