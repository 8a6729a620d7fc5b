/* Small datasets that describe an image. The caller has entered the library. */
#ifndef VXKI_IO_HDF5_LIST_H
#define VXKI_IO_HDF5_LIST_H

#include "objects.h"

#ifdef VXKI_HAVE_HDF5
/* The numbers of a dataset of any shape. */
typedef struct vxki_hdf5_list {
    double *values; /* For the caller to free. NULL if there is no such link. */
    int64_t count;
    vxki_hdf5_unit unit;
} vxki_hdf5_list;

vxk_status vxki_hdf5_read_list(hid_t place, const char *path, vxki_hdf5_list *list);
#endif

#endif
