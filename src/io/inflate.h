/* Decodes a gzip or zlib stream from a file. */
#ifndef VXKI_IO_INFLATE_H
#define VXKI_IO_INFLATE_H

#include "support.h"

/* Release it with free(). */
typedef struct vxki_inflater vxki_inflater;

/* The stream begins at byte `start` of `fd`, which stays the caller's. */
vxk_status vxki_inflater_create(int fd, int64_t start, vxki_inflater **inflater);

/* `got` is less than `bytes` only at the proper end of the stream, or after a failure. */
vxk_status vxki_inflate(vxki_inflater *inflater, void *data, size_t bytes, size_t *got);

/* Remembers the present state, as that of inflated byte `offset`. */
void vxki_inflater_mark(vxki_inflater *inflater, int64_t offset);

/* Returns to the mark if it is not past `offset`, or else to the start. Gives the offset reached.
 */
int64_t vxki_inflater_go_back(vxki_inflater *inflater, int64_t offset);

#endif
