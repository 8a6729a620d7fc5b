/* What the format writers need from an output, beyond its public functions. Like those, and unlike
 * the rest of the library's internals, these name the file in their errors. */
#ifndef VXKI_IO_OUTPUT_H
#define VXKI_IO_OUTPUT_H

#include "deflate.h"

/* vxk_check_output() without the guard. */
vxk_status vxki_check_writable(const char *path);

/* vxk_output_create() for a library that opens the file itself, by the name in `temporary`. */
vxk_status vxki_output_create_named(const char *path, vxk_output **output, const char **temporary);

/* The file, for a library that writes to it directly. It stays the output's. */
int vxki_output_fd(const vxk_output *output);

/* Whether it is a regular file whose bytes are written as they are, so that any may be sought. */
bool vxki_output_is_plain(const vxk_output *output);

/* Compresses all that is written from here until the flush. */
vxk_status vxki_output_deflate(vxk_output *output, vxki_codec codec);

/* vxk_output_create(), and gzip if the name ends in .gz. */
vxk_status vxki_output_create_gzip(const char *path, vxk_output **output);

/* Ends any compression, and hands everything written so far to the system. */
vxk_status vxki_output_flush(vxk_output *output);

/* The length of the file so far. */
int64_t vxki_output_tell(const vxk_output *output);

/* Flushes, and overwrites earlier bytes. */
vxk_status vxki_output_patch(vxk_output *output, int64_t offset, const void *data, size_t bytes);

/* Makes sure, as far as the file system can, that the file may grow to `bytes`. The commit gives
 * back what was not used. */
vxk_status vxki_output_reserve(vxk_output *output, int64_t bytes);

/* Commits two files, doing all that may fail to both before either moves. `second` may be NULL. */
vxk_status vxki_output_commit_pair(vxk_output *first, vxk_output *second);

/* The fewest digits that read back as `value`, for a thread in the C locale. */
typedef struct vxki_digits {
    char text[32];
} vxki_digits;
vxki_digits vxki_exact(double value);

/* Appends numbers in that form, each after `separator`. */
void vxki_output_numbers(vxk_output *output, const char *separator, const double *values,
                         size_t count);

#endif
