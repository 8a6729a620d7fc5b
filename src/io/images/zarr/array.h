/* An array of Zarr 2 or 3 in a local folder. */
#ifndef VXKI_IO_ZARR_ARRAY_H
#define VXKI_IO_ZARR_ARRAY_H

#include "layout.h"

#ifdef VXKI_HAVE_JANSSON
#include <stdatomic.h>

enum {
    VXKI_REMEMBERED_SHARDS = 1021 /* A prime, so that a row of shards spreads over the table. */
};

typedef struct vxki_zarr_array {
    vxki_zarr_layout layout;
    char *path; /* NULL until `folder` is open. */
    int folder;
    atomic_bool warned_of_absence;
    /* Each is 1 more than the number of a shard whose index has passed its checksum, or 0. */
    _Atomic int64_t verified_shards[VXKI_REMEMBERED_SHARDS];
} vxki_zarr_array;

/* `array` starts as zeros. Close it even if this fails. */
vxk_status vxki_zarr_array_open(const char *path, const vxki_zarr_node *node,
                                vxki_zarr_array *array);
void vxki_zarr_array_close(vxki_zarr_array *array);
#endif

#endif
