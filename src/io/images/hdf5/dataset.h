/* An HDF5 dataset of numbers, stored or virtual. The caller has entered the library. */
#ifndef VXKI_IO_HDF5_DATASET_H
#define VXKI_IO_HDF5_DATASET_H

#include "stored.h"

#ifdef VXKI_HAVE_HDF5
typedef struct vxki_hdf5_mapping vxki_hdf5_mapping;

typedef struct vxki_hdf5_dataset {
    vxki_hdf5_stored stored;

    /* For a virtual one. */
    vxki_hdf5_mapping *mappings;
    size_t mapping_count;
    int open_sources;
    int nesting; /* How many virtual datasets lie above it. */
} vxki_hdf5_dataset;

/* Gives NULL if there is no link at `path`. */
vxk_status vxki_hdf5_dataset_open(hid_t place, const char *path, vxki_hdf5_dataset **dataset);

void vxki_hdf5_dataset_release(vxki_hdf5_dataset *dataset);
#endif

#endif
