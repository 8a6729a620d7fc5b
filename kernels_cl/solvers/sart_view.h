/* Shared by sart_view.cl and the host. */
#ifndef VXK_SOLVERS_SART_VIEW_H
#define VXK_SOLVERS_SART_VIEW_H

/* An item's voxels are few, so that a compute unit is full of groups. */
#define SART_VIEW_VOXELS 4
#define SART_VIEW_RESIDENT 8

#endif
