/* A Zarr that appears whole or not at all: it is built in a hidden folder beside its target, and
 * renamed at the commit. */
#ifndef VXKI_IO_ZARR_DESTINATION_H
#define VXKI_IO_ZARR_DESTINATION_H

#include "io/support.h"

/* Checks that `path` can be written, and that it is absent, an empty folder or a Zarr with nothing
 * else in it. Claims it from the guard. Names the file in its errors. */
vxk_status vxki_claim_zarr(const char *path);

/* Start from zero. */
typedef struct vxki_zarr_destination {
    char *target;    /* With links followed. */
    char *temporary; /* NULL unless it exists and is ours; `folder` is then open on it. */
    int folder;
} vxki_zarr_destination;

/* Names the file in its errors. */
vxk_status vxki_zarr_destination_create(const char *path, vxki_zarr_destination *destination);

/* Writes one file, and makes its folders. Several threads may call it at once. */
vxk_status vxki_zarr_destination_put(const vxki_zarr_destination *destination, const char *name,
                                     const void *data, size_t bytes);

vxk_status vxki_zarr_destination_commit(vxki_zarr_destination *destination);

/* Without a commit, this deletes what was written. */
void vxki_zarr_destination_release(vxki_zarr_destination *destination);

#endif
