/* The metadata of one folder of a Zarr, which is a group or an array. */
#ifndef VXKI_IO_ZARR_NODE_H
#define VXKI_IO_ZARR_NODE_H

#include "io/support.h"

/* Whether `name` is that of a file of metadata. */
bool vxki_is_zarr_metadata(const char *name);

/* Whether `folder` holds one. */
bool vxki_has_zarr_metadata(const char *folder);

#ifdef VXKI_HAVE_JANSSON
#include "imports/jansson.h"

typedef struct vxki_zarr_node {
    int version; /* 2 or 3. */
    bool is_array;
    json_t *metadata;         /* NULL for a group of Zarr 2 that has only attributes. */
    json_t *separate;         /* Zarr 2's file of attributes, or NULL. */
    const json_t *attributes; /* In one of those, or NULL. */
} vxki_zarr_node;

/* Close the node even if this fails. */
vxk_status vxki_zarr_node_open(const char *folder, vxki_zarr_node *node);
void vxki_zarr_node_close(vxki_zarr_node *node);

/* The member that is a string, or "" if there is none. */
const char *vxki_json_text(const json_t *object, const char *key);

/* Whether `list` is exactly `count` numbers. */
bool vxki_json_numbers(const json_t *list, size_t count, double *values);

/* The same for whole numbers that are not negative. `count` is at most VXKI_MOST_DIMENSIONS. */
bool vxki_json_counts(const json_t *list, size_t count, int64_t *values);
#endif

#endif
