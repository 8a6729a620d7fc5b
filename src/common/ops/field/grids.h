/* Comparing the grids of images. */
#ifndef VXKI_FIELD_GRIDS_H
#define VXKI_FIELD_GRIDS_H

#include "common/ops/op.h"

/* Fails, and describes both grids, unless every node of one lies on that of the other, but for the
 * precision of a file's header. */
vxk_status vxki_check_same_grid(const char *caller, const char *role, const vxk_image *image,
                                const char *other_role, const vxk_image *other);

#endif
