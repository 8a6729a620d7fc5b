/* Decodes chunks that are in memory. */
#ifndef VXKI_IO_CODECS_H
#define VXKI_IO_CODECS_H

#include "io/support.h"

typedef enum vxki_chunk_codec {
    VXKI_CODEC_DEFLATE, /* In a gzip or a zlib stream. */
    VXKI_CODEC_ZSTD,
    VXKI_CODEC_BLOSC,
    VXKI_CODEC_SHUFFLE,
    VXKI_CODEC_CRC32C,
    VXKI_CODEC_FLETCHER32
} vxki_chunk_codec;

enum {
    VXKI_MOST_CODECS = 8
};

/* In the order in which a writer applies them. */
typedef struct vxki_codec_list {
    int count;
    struct {
        vxki_chunk_codec codec;
        size_t element_size; /* For the shuffle. */
    } steps[VXKI_MOST_CODECS];
} vxki_codec_list;

/* Appends a step, and loads its library. */
vxk_status vxki_add_codec(vxki_codec_list *list, vxki_chunk_codec codec, size_t element_size);

/* Loads a codec's library. */
vxk_status vxki_load_codec(vxki_chunk_codec codec);

/* One worker's memory. Each step reads the front buffer, writes the other, and swaps them. */
typedef struct vxki_chunk_buffers {
    struct {
        void *data;
        size_t capacity;
    } front, back;
} vxki_chunk_buffers;

/* Gives the front buffer, with room for `bytes`. What it held may be lost. */
vxk_status vxki_front_buffer(vxki_chunk_buffers *buffers, size_t bytes, void **data);

void vxki_free_chunk_buffers(vxki_chunk_buffers *buffers);

/* The same for a chunk of `chunk_bytes` that claims to be stored in `bytes`, if that can be so. */
vxk_status vxki_stored_chunk_buffer(vxki_chunk_buffers *buffers, uint64_t bytes, size_t chunk_bytes,
                                    void **data);

/* Decodes `bytes` of the front buffer into exactly `chunk_bytes`. `chunk` is then in the buffers,
 * or is `target` if that is given and saves a copy. */
vxk_status vxki_decode_chunk(const vxki_codec_list *list, vxki_chunk_buffers *buffers, size_t bytes,
                             size_t chunk_bytes, void *target, const void **chunk);

/* Reads exactly `bytes`. Several threads may share `fd`. */
vxk_status vxki_read_at(int fd, int64_t offset, void *data, size_t bytes);

static inline uint64_t vxki_little_endian(const void *data, int bytes)
{
    uint64_t value = 0;
    while (bytes--)
        value = value << 8 | ((const uint8_t *)data)[bytes];
    return value;
}

#endif
