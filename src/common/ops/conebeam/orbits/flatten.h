/* The flat detector on which FDK filters the views of a cylindrical one. */
#ifndef VXKI_CONE_FLATTEN_H
#define VXKI_CONE_FLATTEN_H

#include "../passes.h"

/* `flat` has the same pitch, the columns that every view measures, and all their rows. It borrows
 * `*flat_scan`, which the caller releases, after a failure too. */
vxk_status vxki_flat_cone_create(const char *caller, const vxki_cone *curved, vxki_cone *flat,
                                 vxk_scan **flat_scan);

/* A cone_bend for each view. */
vxk_status vxki_bends_create(vxk_context *ctx, const vxki_cone *curved, vxk_image **bends);

typedef struct vxki_flatten_pass {
    const vxki_cone *curved, *flat;
    vxki_boxed dst, src;
    const vxk_image *bends;
} vxki_flatten_pass;

vxk_status vxki_flatten_views(vxk_context *ctx, const vxki_flatten_pass *pass, int64_t first);

#endif
