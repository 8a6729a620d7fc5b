/* A file read as a stream of bytes, inflated if it is compressed. */
#ifndef VXKI_IO_INPUT_H
#define VXKI_IO_INPUT_H

#include "support.h"
#include <stdio.h>

typedef struct vxki_input vxki_input;

/* Checks that `path` is a regular file, and not empty, and makes it known to the guard. */
vxk_status vxki_check_input(const char *path, int64_t *length);

/* Creates an empty file under TMPDIR. The caller closes it, unlinks it and frees the path. */
vxk_status vxki_create_scratch_file(char **path, FILE **file);

/* The failure, with errno's reason, to create or write such a file. */
vxk_status vxki_fail_scratch_file(void);

/* Opens a regular file. */
vxk_status vxki_input_open(const char *path, vxki_input **input);

/* Takes over an open stream of `length` bytes, at its present place. Closes it on failure. */
vxk_status vxki_input_adopt(FILE *file, int64_t length, vxki_input **input);

/* Opens a regular file, and inflates it if it starts as gzip does. */
vxk_status vxki_input_open_gzip(const char *path, vxki_input **input);

/* From here on the file is a gzip or zlib stream, and offsets count its inflated bytes. */
vxk_status vxki_input_inflate(vxki_input *input);

void vxki_input_close(vxki_input *input);

bool vxki_input_compressed(const vxki_input *input);

/* The length of the stream; for a compressed one, the most that it could be. */
int64_t vxki_input_capacity(const vxki_input *input);

int64_t vxki_input_tell(const vxki_input *input);

/* Fails unless the stream could hold `bytes` from `offset`. */
vxk_status vxki_input_require(const vxki_input *input, int64_t offset, int64_t bytes);

/* Fails unless `bytes` of pixels could be deflated into what the stream holds. */
vxk_status vxki_input_require_deflated(const vxki_input *input, int64_t bytes);

/* Reads exactly `bytes`. */
vxk_status vxki_input_read(vxki_input *input, void *data, size_t bytes);

/* Reads `bytes`, or as many as the stream has left. */
vxk_status vxki_input_read_some(vxki_input *input, void *data, size_t bytes, size_t *got);

/* The next byte of an uncompressed stream, or a negative number at its end. */
int vxki_input_byte(vxki_input *input);

vxk_status vxki_input_seek(vxki_input *input, int64_t offset);

/* Where the last `bytes` of the stream start, or 0 if it is shorter. Decodes a compressed one. */
vxk_status vxki_input_offset_of_last(vxki_input *input, int64_t bytes, int64_t *offset);

/* Makes seeks back to this place cheap, until the next mark. */
void vxki_input_mark(vxki_input *input);

/* Decodes the rest of a compressed stream, to check its sum and that it is `length` or longer. */
vxk_status vxki_input_verify(vxki_input *input, int64_t length);

#endif
