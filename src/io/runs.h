/* A box of an array that lies in a file, read or written on several threads. */
#ifndef VXKI_IO_RUNS_H
#define VXKI_IO_RUNS_H

#include "support.h"

/* Runs of bytes that follow each other in memory. In the file, run i of group j starts at
 * offset + i step[0] + j step[1]. */
typedef struct vxki_runs {
    int64_t offset, bytes;
    int64_t count[2], step[2];
} vxki_runs;

/* Those of a box of an array of `full` elements, which starts at `offset`. */
vxki_runs vxki_runs_of_box(int64_t offset, size_t element, const int64_t full[3],
                           const int64_t start[3], const int64_t size[3]);

/* Neither moves the descriptor's place. */
vxk_status vxki_read_runs(int fd, const vxki_runs *runs, void *data);
vxk_status vxki_write_runs(int fd, const vxki_runs *runs, const void *data);

#endif
