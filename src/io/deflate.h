/* Encodes a gzip or zlib stream into a file. */
#ifndef VXKI_IO_DEFLATE_H
#define VXKI_IO_DEFLATE_H

#include "support.h"
#include <stdio.h>

typedef enum vxki_codec {
    VXKI_GZIP,
    VXKI_ZLIB
} vxki_codec;

/* Release it with free(). */
typedef struct vxki_deflater vxki_deflater;

/* Whether this build can compress. */
vxk_status vxki_check_deflate(void);

vxk_status vxki_deflater_create(vxki_codec codec, vxki_deflater **deflater);

/* `last` ends the stream. Returns false, with errno set, if the file cannot be written. */
bool vxki_deflate(vxki_deflater *deflater, FILE *file, const void *data, size_t bytes, bool last);

#endif
