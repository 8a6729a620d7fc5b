/* An HDF5 dataset that holds its own samples. */
#ifndef VXKI_IO_HDF5_STORED_H
#define VXKI_IO_HDF5_STORED_H

#include "objects.h"

#ifdef VXKI_HAVE_HDF5
typedef struct vxki_hdf5_stored {
    vxki_chunked samples;
    hid_t id;
    hid_t memory_type; /* What `samples` describes. */
    char *name;        /* For messages. */
    bool has_gaps;     /* Parts were never written. */

    vxki_codec_list codecs; /* If we decode its chunks. */

    /* If it is one run of the file, which we then read ourselves. */
    int fd;
    int64_t offset;
    int64_t stride[VXKI_MOST_DIMENSIONS];
} vxki_hdf5_stored;

/* Finds the shape, type and fill value of `id`, whose creation properties are `properties`. */
vxk_status vxki_hdf5_describe(vxki_hdf5_stored *dataset, hid_t properties);

/* Then checks its size, its filters and its storage, and chooses how to read it. */
vxk_status vxki_hdf5_prepare(vxki_hdf5_stored *dataset, hid_t properties);

/* Gives a dataset without chunks of its own a grid by which to share out the work. */
vxk_status vxki_hdf5_invent_chunks(vxki_chunked *samples);

/* A `fetch` that leaves everything to the library. */
vxk_status vxki_hdf5_fetch_by_library(vxki_chunked *samples, vxki_piece *piece);
#endif

#endif
