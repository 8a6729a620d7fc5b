/* Whether two images may be combined voxel by voxel. */
#ifndef VXKI_PAIRING_H
#define VXKI_PAIRING_H

#include "common/ops/op.h"

/* False for the default geometry, which is all that a bare array has. */
bool vxki_is_placed(const vxk_image *image);

/* The two have one size, and if both are placed, one grid. */
vxk_status vxki_check_pairing(const char *caller, const char *role, const vxk_image *image,
                              const char *other_role, const vxk_image *other);

#endif
