/* The coherence of one device command that touches several images. */
#ifndef VXKI_COMMAND_H
#define VXKI_COMMAND_H

#include "image.h"

typedef struct vxki_use {
    const vxk_image *image;
    vxk_access access;
    vxki_device_copy *copy; /* Set by vxki_command_begin(). */
} vxki_use;

/* Locks the storages and brings them up to date on `ctx`. After a failure nothing is locked.
 * A written image may be the very pixels of another, but may not overlap it in part. */
vxk_status vxki_command_begin(const char *label, vxk_context *ctx, vxki_use *uses, size_t count);

/* Records the writes if `st`, the status of queueing the command, is VXK_OK. Unlocks, and
 * returns `st`. */
vxk_status vxki_command_end(vxki_use *uses, size_t count, vxk_status st);

/* The same for a command that only read its image, and was waited for. It needs no ticket, which
 * would make an idle queue look busy. */
vxk_status vxki_command_end_awaited(vxki_use *use, vxk_status st);

static inline void *vxki_use_handle(const vxki_use *use)
{
    return use->copy->buffer->memory.handle;
}

#endif
