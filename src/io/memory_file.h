/* Fast writing to memory-backed storage, such as /dev/shm. */
#ifndef VXKI_IO_MEMORY_FILE_H
#define VXKI_IO_MEMORY_FILE_H

#include <stdbool.h>
#include <stdio.h>

/* Appends a large block to a file of that kind, which is open for reading too. Returns false, with
 * the file at the same place, if the block is for fwrite(), which also reports any failure. */
bool vxki_append_in_parallel(FILE *file, const void *data, size_t bytes);

#endif
