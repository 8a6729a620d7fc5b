/* An HDF5 dataset as an image: its axes and its geometry, as common writers record them. The caller
 * has entered the library. */
#ifndef VXKI_IO_HDF5_IMAGE_H
#define VXKI_IO_HDF5_IMAGE_H

#include "dataset.h"
#include "io/images/chunks/ruler.h"

#ifdef VXKI_HAVE_HDF5
typedef struct vxki_hdf5_image {
    vxki_hdf5_dataset *dataset; /* NULL if there is none. */
    vxki_volume volume;
    char labels[VXKI_MOST_DIMENSIONS][64]; /* Empty for a dimension that has none. */
} vxki_hdf5_image;

/* Leaves `image` empty if there is no link at `path`. Close it even if this fails. */
vxk_status vxki_hdf5_image_open(hid_t file, const char *path, vxki_hdf5_image *image);
void vxki_hdf5_image_close(vxki_hdf5_image *image);

/* Adds to `ruler` what the dataset's attributes and coordinates say. `name` is the file's. */
void vxki_hdf5_measure(hid_t file, const char *name, const vxki_hdf5_image *image,
                       vxki_ruler *ruler);
#endif

#endif
