/* A chunked array seen as volumes: which dimension is which, and reading by slabs and bands. */
#ifndef VXKI_IO_VOLUME_H
#define VXKI_IO_VOLUME_H

#include "chunked.h"
#include "io/images/format.h"

typedef enum vxki_role {
    VXKI_ROLE_X,
    VXKI_ROLE_Y,
    VXKI_ROLE_Z,
    VXKI_ROLE_CHANNEL,
    VXKI_ROLE_FRAME,
    VXKI_ROLE_COUNT,
    VXKI_ROLE_UNNAMED = VXKI_ROLE_COUNT,
    VXKI_ROLE_NOT_SPACE /* A channel or a frame, whichever is free. */
} vxki_role;

/* What a dimension of this name is. The name may be NULL. */
vxki_role vxki_role_of_name(const char *name);

typedef struct vxki_volume {
    vxki_chunked *array;
    int dimension[VXKI_ROLE_COUNT]; /* -1 for a role that the array lacks. */
    int64_t size[VXKI_ROLE_COUNT];
    /* Optional: the rising indices along z of the slices that count. size[] then counts those. */
    const int64_t *slices;

    /* Slices that were decoded along with earlier ones, in the array's natural type. */
    struct {
        void *pixels;
        size_t capacity;
        int64_t first, end, frame, channel;
    } window;
    int64_t next; /* The index along z after the last one delivered. */
} vxki_volume;

/* Unnamed dimensions become x, y and z from the last; of two more, frames and then channels.
 * `roles` has one for each dimension. */
vxk_status vxki_volume_init(vxki_volume *volume, vxki_chunked *array, const vxki_role *roles);

void vxki_volume_free(vxki_volume *volume);

/* Sets all that the reader needs but the geometry. */
void vxki_volume_describe(const vxki_volume *volume, vxk_reader *reader);

/* The `read` of a format. */
vxk_status vxki_volume_read(vxki_volume *volume, vxk_reader *reader, int64_t first, int64_t count,
                            void *pixels);

/* Reads a box that has been checked, of the reader's frame and channel. */
vxk_status vxki_volume_read_box(const vxki_volume *volume, vxk_reader *reader,
                                const int64_t start[3], const int64_t size[3], vxk_type type,
                                void *pixels);

/* Reads a band that has been checked and has no defaults left, of the reader's frame and channel.
 */
vxk_status vxki_volume_read_band(const vxki_volume *volume, vxk_reader *reader,
                                 const vxk_band *band, void *pixels);

#endif
