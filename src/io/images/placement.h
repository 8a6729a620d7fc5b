/* Where ITK would place an image. A transform joins two worlds, so it carries to ITK only if both
 * programs put the images at the same place. The rules are those of ITK 5.4. */
#ifndef VXKI_IO_PLACEMENT_H
#define VXKI_IO_PLACEMENT_H

#include "format.h"

/* Checks a placement option, and replaces it with the environment's where it leaves the choice. */
vxk_status vxki_resolve_placement(int32_t *placement);

/* Gives the reader ITK's geometry, or warns that ITK's differs, as its options ask. */
vxk_status vxki_settle_placement(vxk_reader *reader);

/* How far apart two maps put the corners of an image, at most, in the first's smallest spacing. */
double vxki_voxels_apart(const vxk_transform *first, const vxk_transform *second,
                         const int64_t size[3]);

#endif
