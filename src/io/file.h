/* A file read as a stream of bytes, inflated if it is compressed. */
#ifndef VXKI_IO_FILE_H
#define VXKI_IO_FILE_H

#include "support.h"
#include <stdio.h>

typedef struct vxki_file vxki_file;

/* Checks that `path` is a regular file, and not empty, and makes it known to the guard. */
vxk_status vxki_check_readable(const char *path, int64_t *length);

/* Creates an empty file under TMPDIR. The caller closes it, unlinks it and frees the path. */
vxk_status vxki_create_scratch_file(char **path, FILE **file);

/* The same as a descriptor. */
vxk_status vxki_create_scratch_descriptor(char **path, int *fd);

/* The failure, with errno's reason, to create or write such a file. */
vxk_status vxki_fail_scratch_file(void);

/* Opens a regular file. */
vxk_status vxki_file_open(const char *path, vxki_file **input);

/* Takes over an open stream of `length` bytes, at its present place. Closes it on failure. */
vxk_status vxki_file_adopt(FILE *file, int64_t length, vxki_file **input);

/* Opens a regular file, and inflates it if it starts as gzip does. */
vxk_status vxki_file_open_gzip(const char *path, vxki_file **input);

/* From here on the file is a gzip or zlib stream, and offsets count its inflated bytes. */
vxk_status vxki_file_inflate(vxki_file *input);

void vxki_file_close(vxki_file *input);

bool vxki_file_compressed(const vxki_file *input);

/* The length of the stream; for a compressed one, the most that it could be. */
int64_t vxki_file_capacity(const vxki_file *input);

/* For reads that name their offset, if it is not compressed. It stays the file's. */
int vxki_file_descriptor(const vxki_file *input);

int64_t vxki_file_tell(const vxki_file *input);

/* Fails unless the stream could hold `bytes` from `offset`. */
vxk_status vxki_file_require(const vxki_file *input, int64_t offset, int64_t bytes);

/* Fails unless `bytes` of pixels could be deflated into what the stream holds. */
vxk_status vxki_file_require_deflated(const vxki_file *input, int64_t bytes);

/* Reads exactly `bytes`. */
vxk_status vxki_file_read(vxki_file *input, void *data, size_t bytes);

/* Reads `bytes`, or as many as the stream has left. */
vxk_status vxki_file_read_some(vxki_file *input, void *data, size_t bytes, size_t *got);

/* The next byte of an uncompressed stream, or a negative number at its end. */
int vxki_file_byte(vxki_file *input);

vxk_status vxki_file_seek(vxki_file *input, int64_t offset);

/* Where the last `bytes` of the stream start, or 0 if it is shorter. Decodes a compressed one. */
vxk_status vxki_file_offset_of_last(vxki_file *input, int64_t bytes, int64_t *offset);

/* Makes seeks back to this place cheap, until the next mark. */
void vxki_file_mark(vxki_file *input);

/* Decodes the rest of a compressed stream, to check its sum and that it is `length` or longer. */
vxk_status vxki_file_verify(vxki_file *input, int64_t length);

#endif
