/* What an array's metadata says of its samples and of the files that hold them. */
#ifndef VXKI_IO_ZARR_LAYOUT_H
#define VXKI_IO_ZARR_LAYOUT_H

#include "io/images/chunks/chunked.h"
#include "node.h"

/* Zarr 3's name for a stored type. */
const char *vxki_zarr_type_name(int type);

/* NumPy's letter for its kind. */
char vxki_zarr_type_letter(int type);

#ifdef VXKI_HAVE_JANSSON
typedef struct vxki_zarr_layout {
    vxki_chunked samples; /* Without `fetch`. */
    vxki_codec_list codecs;
    bool keys_start_with_c;
    char separator; /* Of the indices in a file's name. */

    int64_t file_shape[VXKI_MOST_DIMENSIONS]; /* That of a chunk, or of a shard. */
    bool sharded;
    bool index_first;
    size_t index_bytes; /* Without the checksum. */
    vxki_codec_list index_codecs;
} vxki_zarr_layout;

enum {
    VXKI_SHARD_ENTRY_BYTES = 16 /* A chunk's offset and its length. */
};

/* `layout` starts as zeros. */
vxk_status vxki_zarr_parse_layout(const vxki_zarr_node *node, vxki_zarr_layout *layout);
#endif

#endif
