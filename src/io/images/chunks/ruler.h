/* The geometry of a chunked array whose axes are those of the world. */
#ifndef VXKI_IO_RULER_H
#define VXKI_IO_RULER_H

#include "volume.h"

/* Where the samples lie along each dimension of an array, in millimetres. */
typedef struct vxki_ruler {
    double step[VXKI_MOST_DIMENSIONS]; /* 0 where it is not known. May be negative. */
    double first[VXKI_MOST_DIMENSIONS];
} vxki_ruler;

/* Fills a ruler from an attribute with `count` voxel sizes in the array's order: one for each
 * dimension, or for each in space. Warns if it is unusable, or if `unit` is NULL. */
void vxki_ruler_from_sizes(const vxki_volume *volume, const char *path, const char *attribute,
                           const double *sizes, int count, const char *unit, vxki_ruler *ruler);

/* The attributes that programs use for that, but for element_size_um. NULL ends the list. */
extern const char *const vxki_voxel_size_names[];

vxk_status vxki_volume_place(const vxki_volume *volume, const vxki_ruler *ruler,
                             vxk_reader *reader);

#endif
