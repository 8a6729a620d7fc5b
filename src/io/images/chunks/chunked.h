/* Arrays of several dimensions that are stored in chunks, as in HDF5 and Zarr. Dimensions are
 * listed from the slowest, as those formats list them. */
#ifndef VXKI_IO_CHUNKED_H
#define VXKI_IO_CHUNKED_H

#include "codecs.h"
#include "io/images/samples.h"

enum {
    VXKI_MOST_DIMENSIONS = 8
};

typedef struct vxki_selection {
    int64_t start[VXKI_MOST_DIMENSIONS];
    int64_t count[VXKI_MOST_DIMENSIONS];
} vxki_selection;

/* The part of a request that lies in one chunk. */
typedef struct vxki_piece {
    vxki_selection wanted;
    /* Where the wanted samples belong, if they lie there as stored and in C order. Or NULL. */
    void *target;
    vxki_chunk_buffers *buffers;

    /* The store's answer: the first wanted sample, or NULL if all have the fill value. */
    const void *samples;
    int64_t stride[VXKI_MOST_DIMENSIONS]; /* In samples. */
} vxki_piece;

/* A store has this as its first member. */
typedef struct vxki_chunked {
    int rank;
    int64_t shape[VXKI_MOST_DIMENSIONS];
    int64_t chunk[VXKI_MOST_DIMENSIONS];
    int64_t chunk_stride[VXKI_MOST_DIMENSIONS]; /* Of the samples in a decoded chunk. */
    size_t chunk_bytes;
    int type;        /* A stored type. */
    bool swapped;    /* Not in the host's byte order. */
    bool compressed; /* A part of a chunk costs as much as the whole. */
    bool serial;     /* Its reader holds a lock that other threads would wait for. */
    double fill;
    /* Answers for a piece. Several threads may call it at once. */
    vxk_status (*fetch)(struct vxki_chunked *array, vxki_piece *piece);
} vxki_chunked;

/* The vxk_type that holds its values best. */
static inline vxk_type vxki_chunked_natural_type(const vxki_chunked *array)
{
    return vxki_natural_type(&(vxki_encoding){.type = array->type});
}

/* Checks the shape and the chunk against the limits, and lays chunks out in C order. */
vxk_status vxki_chunked_complete(vxki_chunked *array);

/* A few bytes can claim terabytes of fill, so a large array must have at least this many chunks. */
int64_t vxki_fewest_chunks(const vxki_chunked *array);

/* Fails if that is more than `stored`. */
vxk_status vxki_check_stored_chunks(const vxki_chunked *array, int64_t stored);

/* The product of `rank` counts that are within the limits. */
int64_t vxki_product(const int64_t *counts, int rank);

/* The strides of a dense array in C order. */
void vxki_dense_strides(const int64_t *counts, int rank, int64_t *strides);

/* Numbers as in "12 x 20 x 30". */
typedef struct vxki_shape_text {
    char text[VXKI_MOST_DIMENSIONS * 24];
} vxki_shape_text;
vxki_shape_text vxki_name_shape(const int64_t *counts, int rank);

/* Answers with a chunk that is stored as `bytes` bytes in the front buffer. */
vxk_status vxki_piece_decode(const vxki_chunked *array, vxki_piece *piece,
                             const vxki_codec_list *codecs, size_t bytes);

/* Answers from a file that holds the samples as they are, with the first wanted one at `offset`. */
vxk_status vxki_piece_read(const vxki_chunked *array, vxki_piece *piece, int fd, int64_t offset,
                           const int64_t *strides);

/* How many samples of its chunk come before the piece's first. */
int64_t vxki_piece_offset(const vxki_chunked *array, const vxki_piece *piece);

/* Answers with room for the wanted samples in C order, which the store then fills. */
vxk_status vxki_piece_room(const vxki_chunked *array, vxki_piece *piece, void **room);

/* Where a selection goes. Rows run along `row_dimension`, whose stride is 1. */
typedef struct vxki_destination {
    void *pixels;
    vxk_type type;
    int row_dimension;
    int64_t stride[VXKI_MOST_DIMENSIONS]; /* In pixels. */
} vxki_destination;

/* Reads on several threads, and adds to `changed` the values that it rounded or clamped. */
vxk_status vxki_chunked_read(vxki_chunked *array, const vxki_selection *selection,
                             const vxki_destination *to, size_t *changed);

/* Sets `count` pixels to `value`. Returns how many that rounded or clamped. */
size_t vxki_fill_pixels(void *pixels, vxk_type type, double value, size_t count);

#endif
