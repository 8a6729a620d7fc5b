/* A look at single fields of a MetaImage or NRRD header, which need not be a valid one. It makes no
 * file known to the guard, and logs nothing. */
#ifndef VXKI_IO_TEXT_HEADER_H
#define VXKI_IO_TEXT_HEADER_H

#include "io/support.h"

#include <limits.h>
#include <stdio.h>

typedef struct vxki_text_header {
    FILE *file;
    char line[PATH_MAX];
} vxki_text_header;

/* False unless `path` is a regular file that can be read. Close the header either way. */
bool vxki_text_header_open(const char *path, vxki_text_header *header);

/* The next line, trimmed, or NULL where the text ends. It lasts until the next call. */
char *vxki_text_header_line(vxki_text_header *header);

/* The value of the first field that has one of `keys` ("data file|datafile"), or NULL. It lasts
 * until the next call, and the following line is the next one. */
const char *vxki_text_header_find(vxki_text_header *header, const char *keys);

void vxki_text_header_close(vxki_text_header *header);

#endif
